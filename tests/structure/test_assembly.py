import numpy as np
import pytest

from napari_synthseg.errors import InputError
from napari_synthseg.recipe import preset_names, read_recipe
from napari_synthseg.recipe.geometry import Geometry, with_defaults
from napari_synthseg.structure import build_structure
from napari_synthseg.structure.shapes import SHAPES


def fractions(structure, count):
    return np.bincount(structure.labels.ravel(), minlength=count + 1)[1 : count + 1] / structure.labels.size


@pytest.mark.parametrize("shape", [(64, 72, 80), (1, 300, 260)])
@pytest.mark.parametrize("seed", range(12))
def test_random_recipes_meet_their_fractions_in_the_finished_volume(build, shape, seed):
    rng = np.random.default_rng(seed)
    phases = [
        {
            "shape": str(name),
            "size": tuple(rng.uniform(3, 10, 2)),
            "fraction": rng.uniform(0.02, 0.12),
            "orientation": rng.choice([None, "x", "z", "xy", "yz"]),
            "clustering": rng.choice([None, 0.6]),
        }
        for name in rng.choice(list(SHAPES), 3)
    ]
    structure = build(*phases, shape=shape, seed=seed)
    assert structure.labels.shape == shape
    assert fractions(structure, 3) == pytest.approx([phase["fraction"] for phase in phases], rel=0.02)
    assert structure.labels.min() == 1
    assert np.array_equal(structure.objects == 0, structure.labels == 4)


@pytest.mark.parametrize("shape", [(32, 32, 32), (1, 128, 128), (3, 1, 40)])
@pytest.mark.parametrize("size", [0.2, 6, 500])
@pytest.mark.parametrize("name", SHAPES)
def test_without_strictness_any_size_comes_near_nine_tenths(build, name, size, shape):
    structure = build({"shape": name, "size": size, "fraction": 0.9}, shape=shape, strict=False)
    assert fractions(structure, 1)[0] == pytest.approx(0.9, abs=0.25 if size > 100 else 0.02)


@pytest.mark.parametrize("name", preset_names())
def test_presets_meet_their_fractions(name):
    phases = with_defaults(read_recipe(name).merged().phases)
    structure = build_structure(phases, (128, 128, 128), rng=np.random.default_rng(0))
    assert fractions(structure, len(phases)) == pytest.approx([phase.fraction for phase in phases], rel=0.02)


@pytest.mark.parametrize("name", SHAPES)
def test_the_seed_decides_the_structure(build, name):
    first, again, other = (build({"shape": name}, shape=(1, 128, 128), seed=seed) for seed in (1, 1, 2))
    assert np.array_equal(first.labels, again.labels)
    assert np.array_equal(first.objects, again.objects)
    assert not np.array_equal(first.labels, other.labels)


def test_the_order_of_phases_changes_only_their_labels():
    phases = [Geometry(name=name, shape=name) for name in ("blob", "matrix", "particle", "sphere", "fibre")]
    forward, backward = (
        build_structure(order, (48, 48, 48), rng=np.random.default_rng(0)).labels for order in (phases, phases[::-1])
    )
    assert np.array_equal(forward, 6 - backward)


@pytest.mark.parametrize("winner", [1, 2])
def test_the_phase_of_higher_priority_keeps_its_objects_whole(build, whole_objects, winner):
    spheres = {"shape": "sphere", "size": 12, "fraction": 0.15, "hard_core": True, "avoid": []}
    structure = build(spheres | {"priority": winner}, spheres | {"priority": 3 - winner})
    won, lost = ([len(voxels) for voxels in whole_objects(structure, label)] for label in (winner, 3 - winner))
    assert won == pytest.approx([np.pi / 6 * 12**3] * len(won), rel=0.04)
    assert min(lost) < 0.6 * min(won)


def test_without_a_matrix_the_largest_phase_takes_the_rest():
    phases = [Geometry(name="a", shape="sphere", fraction=0.1), Geometry(name="b", shape="blob", fraction=0.5)]
    structure = build_structure(phases, (48, 48, 48), rng=np.random.default_rng(0))
    assert fractions(structure, 2) == pytest.approx([0.1, 0.9], rel=0.02)


@pytest.mark.parametrize(
    ("phases", "message"),
    [
        ([{"shape": "matrix"}], "Only one phase can be the matrix"),
        ([{"shape": "blob", "fraction": 0.7}, {"shape": "grain", "fraction": 0.6}], "add up to 1.3"),
        ([{"shape": "sphere", "avoid": "z"}], "'a' avoids 'z'"),
        ([{"shape": "blob", "coats": "matrix"}], "'a' coats 'matrix'"),
        ([{"shape": "blob", "coats": "b"}, {"shape": "blob", "coats": "a"}], "coats itself"),
    ],
)
def test_impossible_recipes_name_their_fault(build, phases, message):
    with pytest.raises(InputError, match=message):
        build(*phases)


@pytest.mark.parametrize(
    ("keys", "message"),
    [({"shape": "fibre", "variant": "wood"}, "no variant 'wood'"), ({"shape": "grain", "coats": "b"}, "blob")],
)
def test_keys_that_contradict_the_shape_are_refused(keys, message):
    with pytest.raises(ValueError, match=message):
        Geometry(name="a", **keys)


def test_defaults_keep_what_is_given_and_share_what_is_left():
    matrix, given, first, second = with_defaults(
        [
            Geometry(name="m", shape="matrix", fraction=0.2),
            Geometry(name="a", shape="fibre", size=3, fraction=0.5),
            Geometry(name="b", shape="sphere"),
            Geometry(name="c", shape="particle"),
        ],
        voxel_size=0.5,
    )
    assert [p.fraction for p in (matrix, given, first, second)] == pytest.approx([0.2, 0.5, 0.15, 0.15])
    assert (given.size, first.size) == ((3, 3), (4, 10))
