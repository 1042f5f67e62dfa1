import re

import numpy as np
import pytest
from scipy import ndimage
from scipy.spatial import KDTree

from napari_synthseg.errors import InputError

SPHERES = {"shape": "sphere", "size": 10, "fraction": 0.15}
BALL = np.pi / 6 * 10**3


def all_whole(objects):
    assert len(objects) > 30
    return min(len(voxels) for voxels in objects) > 0.95 * BALL


@pytest.mark.parametrize("hard_core", [False, True])
def test_hard_cores_keep_a_phase_from_overlapping_itself(build, whole_objects, hard_core):
    assert all_whole(whole_objects(build(SPHERES | {"hard_core": hard_core}))) == hard_core


@pytest.mark.parametrize(("first", "second", "whole"), [([], [], False), ([], ["a"], True), (["b"], [], True)])
def test_avoidance_holds_whichever_phase_asks_for_it(build, whole_objects, first, second, whole):
    structure = build(SPHERES | {"avoid": first, "priority": 1}, SPHERES | {"avoid": second, "hard_core": True})
    assert all_whole(whole_objects(structure, 2)) == whole


def test_a_phase_may_overlap_itself_and_still_avoid_another(build, whole_objects):
    structure = build(SPHERES | {"priority": 1}, SPHERES | {"avoid": "a", "hard_core": False, "gap": 1})
    assert not all_whole(whole_objects(structure, 2))
    assert not (ndimage.binary_dilation(structure.labels == 1) & (structure.labels == 2)).any()


@pytest.mark.parametrize("name", ["fibre", "particle", "dendrite"])
def test_the_gap_is_the_least_distance_between_objects(build, name):
    structure = build({"shape": name, "size": (3, 5), "fraction": 0.04, "gap": 3}, shape=(64, 64, 64))
    voxels, numbers = np.argwhere(structure.labels == 1), structure.objects[structure.labels == 1]
    for distance, any_pair in [(3, False), (4, True)]:
        pairs = numbers[KDTree(voxels).query_pairs(distance, output_type="ndarray")]
        assert (pairs[:, 0] != pairs[:, 1]).any() == any_pair


@pytest.mark.parametrize("name", ["particle", "blob"])
def test_the_gap_holds_between_phases(build, name):
    labels = build(SPHERES | {"fraction": 0.05, "gap": 3, "avoid": "b"}, {"shape": name, "fraction": 0.1}).labels
    assert 3 < ndimage.distance_transform_edt(labels != 1)[labels == 2].min() < 4


@pytest.mark.parametrize(
    "phase",
    [
        {"shape": "sphere", "size": 10, "fraction": 0.25},
        {"shape": "sphere", "size": 10, "fraction": 0.5},
        {"shape": "fibre", "size": 4, "fraction": 0.1, "length": 30},
        {"shape": "particle", "size": 7, "fraction": 0.25},
        {"shape": "platelet", "size": 4, "fraction": 0.2},
        {"shape": "dendrite", "size": 3, "fraction": 0.1},
        {"shape": "grain", "size": 10, "fraction": 0.6},
    ],
    ids=lambda phase: phase["shape"],
)
def test_the_borders_are_as_full_as_the_middle(build, phase):
    masks = np.array([build(phase, shape=(64, 64, 64), seed=seed).labels == 1 for seed in range(10)])
    faces = np.mean([masks.take([0, -1], axis).mean() for axis in (1, 2, 3)])
    assert faces == pytest.approx(phase["fraction"], rel=0.08)


@pytest.mark.parametrize(
    ("phase", "least"),
    [
        ({"shape": "sphere"}, 0.55),
        ({"shape": "fibre", "orientation": "z"}, 0.7),
        ({"shape": "fibre"}, 0.15),
        ({"shape": "particle", "hard_core": True}, 0.25),
    ],
)
def test_a_fraction_that_cannot_be_packed_reports_the_one_reached(build, phase, least):
    with pytest.raises(InputError, match=r"'a' cannot be packed to a fraction of 0\.95") as error:
        build(phase | {"size": 8, "fraction": 0.95}, shape=(64, 64, 64))
    assert least < float(re.search(r"reached (0\.\d+)", str(error.value))[1]) < 0.9


def test_dense_spheres_stay_whole(build, whole_objects):
    structure = build(SPHERES | {"fraction": 0.58, "hard_core": True})
    assert (structure.labels == 1).mean() == pytest.approx(0.58, rel=0.01)
    assert all_whole(whole_objects(structure))


@pytest.mark.parametrize(("size_by", "weight"), [("number", 0), ("volume", 3)])
def test_sizes_are_spread_evenly_by_number_or_by_volume(build, whole_objects, size_by, weight):
    structure = build(SPHERES | {"size": (4, 10), "size_by": size_by}, shape=(128, 128, 128))
    diameters = np.cbrt([6 / np.pi * len(voxels) for voxels in whole_objects(structure)])
    quartiles = np.quantile(diameters, [0.25, 0.5, 0.75], weights=diameters**weight, method="inverted_cdf")
    assert quartiles == pytest.approx([5.5, 7, 8.5], abs=0.4)


@pytest.mark.parametrize("name", ["sphere", "platelet", "blob", "grain"])
def test_clustering_leaves_empty_regions(build, name):
    def empty_blocks(clustering):
        phase = {"shape": name, "size": 4, "fraction": 0.15, "clustering": clustering, "cluster_size": 100}
        blocks = (build(phase, shape=(1, 512, 512)).labels == 1).reshape(16, 32, 16, 32)
        return (blocks.mean(axis=(1, 3)) < 0.03).mean()

    assert empty_blocks(0) < 0.1
    assert empty_blocks(1) > 0.25


def test_clustered_phases_share_their_dense_regions(build):
    phase = {"size": 4, "fraction": 0.1, "clustering": 1, "cluster_size": 100}
    labels = build(phase | {"shape": "sphere"}, phase | {"shape": "platelet"}, shape=(1, 512, 512)).labels
    local = [(labels == label).reshape(16, 32, 16, 32).mean(axis=(1, 3)).ravel() for label in (1, 2)]
    assert np.corrcoef(local)[0, 1] > 0.7
