import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import ConvexHull, Delaunay, KDTree

from napari_synthseg.structure.alpha_shapes import automaton
from napari_synthseg.structure.distance import distance_to

SECTION = (1, 384, 384)


def principal_axes(voxels):
    """Standard deviations and directions, longest first."""
    variances, directions = np.linalg.eigh(np.cov(voxels.T))
    return np.sqrt(variances[::-1]), directions.T[::-1]


def convexity(voxels):
    """The share of the voxels in an object's convex hull that are its own."""
    corners = voxels[ConvexHull(voxels).vertices]
    box = np.argwhere(np.ones(np.ptp(voxels, axis=0) + 1)) + voxels.min(axis=0)
    return len(voxels) / (Delaunay(corners).find_simplex(box) >= 0).sum()


def chords(mask):
    """The mean run of the mask along each axis."""
    return np.array([2 * mask.sum() / max(1, np.diff(mask, axis=axis).sum()) for axis in range(3)])


@pytest.mark.parametrize(
    "phase",
    [
        *({"shape": name, "fraction": 0.15} for name in ("sphere", "fibre", "particle", "platelet", "dendrite")),
        *({"shape": "blob", "fraction": fraction} for fraction in (0.05, 0.3, 0.7)),
        *({"shape": "grain", "fraction": fraction} for fraction in (0.65, 0.85)),
        {"shape": "dendrite", "fraction": 0.3, "variant": "alpha-shape"},
        {"shape": "cell", "fraction": 0.5, "variant": "wood"},
        {"shape": "cell", "fraction": 0.4, "variant": "closed-foam"},
        {"shape": "cell", "fraction": 0.15, "variant": "open-foam"},
        {"shape": "crack", "fraction": 0.15},
    ],
    ids=lambda phase: "-".join(map(str, phase.values())),
)
def test_size_is_local_thickness(build, median_thickness, phase):
    assert 6 <= median_thickness(build(phase | {"size": (6, 10)}).labels == 1) <= 10


def test_sizes_are_in_the_unit_of_the_spacing(build, whole_objects):
    spacing = (2.0, 1.0, 0.5)
    structure = build({"shape": "sphere", "size": 20, "fraction": 0.1}, shape=(60, 120, 240), spacing=spacing)
    deviations = np.mean([voxels.std(axis=0) for voxels in whole_objects(structure)], axis=0)
    assert deviations * spacing == pytest.approx([10 / np.sqrt(5)] * 3, rel=0.02)


def test_a_section_cuts_spheres_at_every_height(build):
    objects = build({"shape": "sphere", "size": 16, "fraction": 0.2}, shape=(1, 1024, 1024)).objects
    assert np.bincount(objects.ravel())[1:].mean() == pytest.approx(2 / 3 * np.pi * 8**2, rel=0.06)


def test_fibres_have_their_length_and_diameter(build, whole_objects):
    fibres = whole_objects(build({"shape": "fibre", "size": 6, "length": 30, "fraction": 0.05}))
    deviations = np.mean([principal_axes(voxels)[0] for voxels in fibres], axis=0)
    assert deviations == pytest.approx([30 / np.sqrt(12), 1.5, 1.5], rel=0.03)


@pytest.mark.parametrize(("orientation", "squares"), [(None, [1 / 3] * 3), ("y", [0, 1, 0]), ("xz", [0.5, 0, 0.5])])
@pytest.mark.parametrize("name", ["fibre", "particle", "sphere"])
def test_long_directions_follow_the_orientation(build, whole_objects, name, orientation, squares):
    phase = {"shape": name, "size": 3, "aspect": 5, "fraction": 0.06, "orientation": orientation}
    directions = np.array([principal_axes(voxels)[1][0] for voxels in whole_objects(build(phase, shape=(112,) * 3))])
    assert (directions**2).mean(axis=0) == pytest.approx(squares, abs=0.2 if name == "particle" else 0.08)


def test_spread_is_the_deviation_of_the_tilt(build, whole_objects):
    phase = {"shape": "fibre", "size": 3, "length": 20, "fraction": 0.04, "orientation": "xy", "spread": 12}
    tilts = np.arcsin([principal_axes(voxels)[1][0, 0] for voxels in whole_objects(build(phase, shape=(112,) * 3))])
    assert np.degrees(np.sqrt(np.mean(tilts**2))) == pytest.approx(12, rel=0.12)


@pytest.mark.parametrize("name", ["platelet", "crack", "blob", "cell"])
def test_sheets_and_networks_lie_in_their_plane(build, name):
    z, y, x = chords(build({"shape": name, "size": 3, "fraction": 0.2, "orientation": "xz"}).labels == 1)
    assert min(z, x) > 1.15 * y


@pytest.mark.parametrize(
    ("phase", "low", "high"),
    [
        ({"shape": "particle", "size": 8}, 0.99, 1.01),
        ({"shape": "dendrite", "size": 4}, 0.1, 0.5),
        ({"shape": "dendrite", "variant": "alpha-shape", "resize": [24, 24, 24]}, 0.1, 0.7),
    ],
)
def test_particles_are_convex_and_dendrites_are_not(build, whole_objects, phase, low, high):
    objects = whole_objects(build(phase | {"fraction": 0.02, "hard_core": True}, shape=(112,) * 3))
    assert low < np.median([convexity(voxels) for voxels in objects[:8]]) < high


def test_resizing_sets_the_box_that_a_hull_fills(build, whole_objects):
    phase = {"shape": "platelet", "resize": [30, 20, 6], "points": 200, "orientation": "xy", "spread": 0}
    objects = whole_objects(build(phase | {"fraction": 0.05, "hard_core": True}))
    deviations = np.mean([principal_axes(voxels)[0] for voxels in objects], axis=0)
    # A hull of 200 points loses the box's corners, which takes about a tenth off each deviation.
    assert deviations * np.sqrt(12) / [30, 20, 6] == pytest.approx([0.9] * 3, abs=0.04)


def test_the_automaton_follows_the_papers_limits():
    alive = start = np.random.default_rng(0).random((20, 20, 20)) < 0.52
    for _ in range(5):
        neighbours = ndimage.convolve(alive.astype(int), np.ones((3, 3, 3), int), mode="wrap") - alive
        alive = np.where(alive, neighbours >= 13, neighbours > 14)
    assert np.array_equal(automaton(start), alive)


@pytest.mark.parametrize("keys", [{}, {"bend": 20}, {"bundle": 40}, {"length": (60, 100)}], ids=str)
def test_parallel_fibres_pack_to_six_tenths_and_stay_whole(build, keys):
    phase = {"shape": "fibre", "size": 10, "fraction": 0.6, "orientation": "z"} | keys
    structure = build(phase, shape=(60, 160, 160))
    assert (structure.labels == 1).mean() == pytest.approx(0.6, rel=0.01)
    section = structure.objects[30]
    inner = np.setdiff1d(section, np.concatenate([section[[0, -1]].ravel(), section[:, [0, -1]].ravel(), [0]]))
    areas = np.bincount(section.ravel())[inner]
    assert areas == pytest.approx(np.full(len(areas), np.pi * 25), rel=0.08)
    through = np.isin(inner, structure.objects[0]) & np.isin(inner, structure.objects[-1])
    assert through.mean() < 0.5 if "length" in keys else through.mean() > 0.85


def test_packed_fibres_form_no_lattice(build):
    objects = build({"shape": "fibre", "size": 9, "fraction": 0.6, "orientation": "z"}, shape=SECTION).objects[0]
    centres = np.array(ndimage.center_of_mass(objects > 0, objects, np.unique(objects)[1:]))
    bonds = centres[KDTree(centres).query(centres, range(2, 8))[1]] - centres[:, None]
    sixfold_order = np.exp(6j * np.arctan2(bonds[..., 0], bonds[..., 1])).mean(axis=1)
    assert np.abs(sixfold_order).mean() < 0.55
    assert abs(sixfold_order.mean()) < 0.1


def test_bent_fibres_are_curved_and_unbroken(build, whole_objects):
    phase = {"shape": "fibre", "size": 4, "length": 50, "fraction": 0.02, "bend": 60, "hard_core": True}
    fibres = whole_objects(build(phase, shape=(112,) * 3))
    assert np.median([principal_axes(voxels)[0][1] for voxels in fibres]) > 1.5  # a straight one has 1
    assert np.mean([len(voxels) for voxels in fibres]) == pytest.approx(np.pi * 4 * 50, rel=0.08)


def test_a_loose_bundle_holds_that_many_separate_fibres(build, whole_objects):
    phase = {"shape": "fibre", "size": 4, "length": 20, "fraction": 0.03, "bundle": 7, "hard_core": True}
    volumes = [len(voxels) for voxels in whole_objects(build(phase, shape=(112,) * 3))]
    assert np.mean(volumes) == pytest.approx(7 * np.pi * 4 * 20, rel=0.02)


def test_tows_leave_wider_channels_of_matrix(build):
    phase = {"shape": "fibre", "size": 6, "fraction": 0.5, "orientation": "z"}
    even, in_tows = (
        np.quantile(ndimage.distance_transform_edt(build(phase | keys, shape=SECTION).labels[0] == 2), 0.97)
        for keys in ({}, {"bundle": 150})
    )
    assert in_tows > 2 * even


@pytest.mark.parametrize(("variant", "low", "high"), [("closed-foam", 0, 0.1), ("open-foam", 0.99, 1)])
def test_the_gas_is_connected_only_in_open_foam(build, variant, low, high):
    pieces, _ = ndimage.label(build({"shape": "cell", "variant": variant, "size": 3, "fraction": 0.3}).labels == 2)
    volumes = np.bincount(pieces.ravel())[1:]
    assert low < volumes.max() / volumes.sum() <= high


def test_wood_has_long_lumens_that_pits_join(build):
    air = build({"shape": "cell", "orientation": "z", "size": 3, "fraction": 0.35}, shape=(128,) * 3).labels == 2
    z, y, x = chords(air)
    assert z > 5 * max(y, x)
    lumens = ndimage.label(air[64])[1]
    assert lumens > 30
    assert len(np.unique(ndimage.label(air)[0][64])) < 0.75 * lumens


def test_a_coating_without_a_fraction_is_a_whole_shell(build):
    labels = build({"shape": "blob", "coats": "b", "size": 3}, {"shape": "particle"}).labels
    distance = ndimage.distance_transform_edt(labels != 2)
    assert np.array_equal(labels == 1, (distance > 0) & (distance <= 3))


def test_a_small_fraction_makes_a_coating_patchy_but_no_thinner(build):
    labels = build({"shape": "blob", "coats": "b", "size": 3, "fraction": 0.04}, {"shape": "sphere"}).labels
    distance = ndimage.distance_transform_edt(labels != 2)
    assert distance[labels == 1].max() == 3
    assert 0.1 < (labels[distance == 1] == 1).mean() < 0.6


def test_distances_agree_with_the_full_transform():
    mask, spacing = np.random.default_rng(0).random((12, 20, 30)) < 0.004, np.array([2, 1, 0.7])
    expected = ndimage.distance_transform_edt(~mask, spacing)
    assert np.minimum(distance_to(mask, spacing, 5), 5) == pytest.approx(np.minimum(expected, 5), rel=1e-5)
