import numpy as np
import pytest
from scipy import ndimage

from napari_synthseg.recipe.geometry import Geometry
from napari_synthseg.structure import Structure, build_structure
from napari_synthseg.structure.wetting import wetted

MATRIX = Geometry(name="matrix", shape="matrix")
FIBRE = Geometry(name="fibre", shape="fibre", fraction=0.15)
PLATELET = Geometry(name="platelet", shape="platelet", fraction=0.3)


@pytest.mark.parametrize(
    ("second", "expected"),
    [
        (PLATELET, [1, 1, 3, 2, 2, 3]),
        (PLATELET.model_copy(update={"hard_core": False}), [1, 1, 2, 2, 2, 3]),
        (Geometry(name="blob", shape="blob"), [1, 1, 2, 2, 2, 3]),
    ],
)
def test_the_later_of_two_loose_objects_gives_way(second, expected):
    row = Structure(np.array([[[1, 1, 2, 2, 2, 3]]], np.uint8), np.array([[[1, 1, 2, 2, 2, 0]]], np.uint16))
    assert wetted(row, [FIBRE, second, MATRIX]).labels.ravel().tolist() == expected


@pytest.mark.parametrize("shape", [(40, 48, 56), (1, 160, 160)])
@pytest.mark.parametrize("seed", range(3))
def test_no_wetted_objects_touch_and_only_the_matrix_grows(shape, seed):
    phases = [PLATELET, MATRIX, FIBRE]
    dry = build_structure(phases, shape, rng=np.random.default_rng(seed), strict=False)
    wet = wetted(dry, phases)

    def touching(structure):
        return (structure.objects > 0) & (ndimage.maximum_filter(structure.objects, 3) > structure.objects)

    assert touching(dry).any() and not touching(wet).any()
    assert wet.labels.dtype == np.uint8 and (wet.labels[wet.labels != dry.labels] == 2).all()
    assert ((wet.objects == 0) == (wet.labels == 2)).all()
