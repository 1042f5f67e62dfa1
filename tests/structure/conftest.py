import numpy as np
import pytest
from scipy import ndimage

from napari_synthseg.recipe.geometry import Geometry
from napari_synthseg.structure import build_structure


@pytest.fixture(scope="session")
def build():
    """Build phases given as dicts. They are named a, b, c and labelled 1, 2, 3, and a matrix follows them."""

    def _build(*phases, shape=(80, 80, 80), seed=0, **options):
        named = [Geometry(name=name, **phase) for name, phase in zip("abcdef", phases, strict=False)]
        matrix = Geometry(name="matrix", shape="matrix")
        return build_structure([*named, matrix], shape, rng=np.random.default_rng(seed), **options)

    return _build


@pytest.fixture(scope="session")
def median_thickness():
    """The largest diameter whose balls still cover half of the mask: the median of its local thickness."""

    def _median_thickness(mask):
        depth = ndimage.distance_transform_edt(mask)
        low, high = 0.0, depth.max()
        for _ in range(5):
            radius = (low + high) / 2
            # The half voxel makes up for centres that lie between voxels.
            covered = ndimage.distance_transform_edt(depth < radius) <= radius + 0.5
            low, high = (radius, high) if covered[mask].mean() > 0.5 else (low, radius)
        return low + high

    return _median_thickness


@pytest.fixture(scope="session")
def whole_objects():
    """The (n, 3) voxels of each object of a label that does not touch the volume's border."""

    def _whole_objects(structure, label=1):
        objects = np.where(structure.labels == label, structure.objects, 0)
        return [
            np.argwhere(objects[box] == number) + [side.start for side in box]
            for number, box in enumerate(ndimage.find_objects(objects), 1)
            if box and all(side.start > 0 and side.stop < end for side, end in zip(box, objects.shape, strict=True))
        ]

    return _whole_objects
