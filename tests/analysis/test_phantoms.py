"""Known answers: volumes within 1%, areas and thickness within 5%, and directions within 2°, across slab borders."""

import numpy as np
import pytest
from numpy import pi
from numpy.linalg import norm

from napari_synthseg.api.analysis import measure

pytestmark = pytest.mark.usefixtures("thin_slabs")
spacings = pytest.mark.parametrize("spacing", [(0.5, 0.5, 0.5), (1, 0.5, 0.5), (0.4, 0.9, 0.6)])


def measured(solid, spacing=(1, 1, 1), **settings):
    return measure(solid, zero="phase", voxel_size=spacing, **settings)


def assert_reads(found, volume, area, thickness):
    solid = found.phases.iloc[1]
    assert solid["volume"] == pytest.approx(volume, rel=0.01)
    assert found.interfaces["interface"].item() == pytest.approx(area, rel=0.05)
    assert solid["thickness_mean"] == pytest.approx(thickness, rel=0.05)


def rod(at, direction, radius, length):
    along = at @ direction
    return (norm(at, axis=-1) ** 2 - along**2 < radius**2) & (abs(along) < length / 2)


@spacings
def test_sphere(places, spacing):
    found = measured(norm(places((18, 18, 18), spacing), axis=-1) < 7, spacing, thickness=1)
    assert_reads(found, 4 / 3 * pi * 7**3, 4 * pi * 7**2, 14)
    (_, sphere), *others = found.choose(1).iterrows()
    assert not others
    assert not sphere["touches_border"]
    assert sphere[["diameter", "sphericity", "aspect"]].tolist() == pytest.approx([14, 1, 1], rel=0.025)
    assert sphere["centre_y"] == pytest.approx(9 + 0.17 - spacing[1] / 2, abs=0.05)


@spacings
def test_tube(places, spacing):
    radius = norm(places((12, 36, 36), spacing)[..., 1:], axis=-1)
    found = measured((radius > 11) & (radius < 15), spacing, thickness=1)
    assert_reads(found, pi * (15**2 - 11**2) * 12, 2 * pi * 26 * 12, 4)
    assert found.phases["section_area"][1] == pytest.approx(pi * (15**2 - 11**2), rel=0.01)
    assert found.phases.filter(like="connects").iloc[1].tolist() == [True, False, False]


@spacings
@pytest.mark.parametrize("normal", [(0.93, 0.21, 0.3), (0.13, 0.37, 0.92)])
def test_tilted_slab(places, spacing, normal):
    normal = normal / norm(normal)
    found = measured(abs(places((18, 18, 18), spacing) @ normal) < 2, spacing, thickness=1)
    area = 18**2 / normal.max()
    assert_reads(found, 4 * area, 2 * area, 4)


@pytest.mark.parametrize("voxels", [1, 2, 3, 4, 9, 10])
def test_walls_of_odd_and_even_width(voxels):
    solid = np.zeros((24, 12, 12), bool)
    solid[6 : 6 + voxels] = True
    found = measured(solid, (2, 2, 2), thickness=1)
    assert_reads(found, 24**2 * 2 * voxels, 2 * 24**2, 2 * voxels)
    assert found.thickness["label 1"].std < 0.1
    assert found.phases["half_voxel_shift"][1] == pytest.approx(1 / 24, rel=0.01)


@spacings
@pytest.mark.parametrize("direction", [(1, 0, 0), (1, 2, 3), (3, -1, 0.5)])
def test_fibre_direction(places, spacing, direction):
    direction = direction / norm(direction)
    found = measured(rod(places((36, 36, 36), spacing), direction, 2, 32), spacing)
    angles = np.degrees(np.arccos(abs(direction)))
    fibre = found.choose(1).iloc[0]
    assert fibre.filter(like="angle").tolist() == pytest.approx(angles, abs=2)
    assert fibre["aspect"] == pytest.approx(32 / np.sqrt(12) / (2 / 2), rel=0.1)
    by_objects, by_surface = (row for _, row in found.orientation.query("phase == 'label 1'").iterrows())
    assert by_objects.filter(like="a_").tolist() == pytest.approx(
        np.outer(direction, direction)[np.triu_indices(3)], abs=0.01
    )
    assert by_surface.filter(like="angle").tolist() == pytest.approx(angles, abs=2)


def test_the_tensor_of_touching_fibres_comes_from_their_surface(places):
    at = places((60, 60, 30))
    crossed = rod(at - (0, 0, 3.9), (1, 0, 0), 4, 99) | rod(at + np.array([0, 0, 3.9]), (0, 1, 0), 4, 99)
    found = measured(crossed)
    assert len(found.choose(1)) == 1
    row = found.orientation.set_index(["phase", "method"]).loc["label 1", "surface normals"]
    assert row[["a_zz", "a_yy", "a_xx"]].tolist() == pytest.approx([0.5, 0.5, 0], abs=0.05)


def test_separate_slices_are_measured_in_2d(places):
    radius = norm(places((3, 60, 60))[..., 1:], axis=-1)
    found = measured((radius > 18) & (radius < 23), (7, 2, 2), dimensions=2, thickness=1)
    rings = found.choose(1)
    assert rings["area"].tolist() == pytest.approx([4 * pi * (23**2 - 18**2)] * 3, rel=0.01)
    assert rings["perimeter"].tolist() == pytest.approx([2 * 2 * pi * 41] * 3, rel=0.03)
    assert not rings["touches_border"].any()
    assert found.phases["thickness_mean"][1] == pytest.approx(10, rel=0.05)


def test_each_pair_of_three_phases_has_its_own_interface():
    labels = np.ones((20, 30, 40), np.uint8)
    labels[:, :10, 25:], labels[:, 10:, 25:] = 2, 3
    assert measure(labels).interfaces["interface"].tolist() == pytest.approx([200, 400, 300], rel=0.03)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (2, 1, 1)])
def test_touching_spheres_are_split_and_a_fibre_is_not(places, spacing):
    at = places((48, 44, 44), spacing)
    pair = (norm(at - (8.5, 0, 10), axis=-1) < 9) | (norm(at - (-8.5, 0, 10), axis=-1) < 9)
    solid = pair | rod(at - (0, 0, -12), (0.8, 0.6, 0), 4, 40)
    assert len(measured(solid, spacing).choose(1)) == 2
    objects = measured(solid, spacing, split=1).choose(1).sort_values("aspect")
    assert len(objects) == 3
    assert objects["diameter"].tolist()[:2] == pytest.approx([18, 18], rel=0.02)
    assert objects["voxels"].sum() == solid.sum()
