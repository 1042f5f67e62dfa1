"""Dense and sparse regions. Clustered phases share them, as when a growing matrix pushes everything else aside."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from napari_synthseg.structure.compiled import Field, Floats, compiled
from napari_synthseg.structure.noise import smooth_noise

CELLS_ACROSS = 8  # of the coarse grid, in one dense region
EDGE = 0.04  # how gradually a dense region ends, as a share of the volume


class Density(NamedTuple):
    """How likely an object is to be kept at each place, from 0 to 1, on a coarse grid."""

    grid: Field
    cells_per_voxel: Floats

    def at(self, voxels: Floats) -> Field:
        """Interpolated at (n, 3) positions."""
        cells = (voxels * self.cells_per_voxel).T
        return np.asarray(ndimage.map_coordinates(self.grid, cells, order=1, mode="nearest"))


EVEN = Density(np.ones((1, 1, 1), np.float32), np.zeros(3))


class Regions:
    def __init__(self, shape: tuple[int, ...], width: Floats, crowd: float, rng: np.random.Generator) -> None:
        """Regions `width` voxels wide, with room for phases that fill `crowd` of the volume."""
        self.cells_per_voxel = np.minimum(1.0, CELLS_ACROSS / width)
        cells = tuple(np.ceil((np.array(shape) - 1) * self.cells_per_voxel).astype(int) + 1)
        noise = smooth_noise(cells, width * self.cells_per_voxel / 4, rng)
        self.rank = special.ndtr((noise - noise.mean()) / (noise.std() + 1e-6))
        self.dense_share = np.clip(1.4 * crowd, 0.4, 0.9)

    def density(self, clustering: float) -> Density:
        sparse = (1 - clustering) ** 2
        grid = sparse + (1 - sparse) * special.expit((self.dense_share - self.rank) / EDGE)
        return Density((grid / grid.max()).astype(np.float32), self.cells_per_voxel)


@compiled
def density_near(density: Density, z: float, y: float, x: float) -> float:
    grid, scale = density
    k = min(max(int(z * scale[0] + 0.5), 0), grid.shape[0] - 1)
    j = min(max(int(y * scale[1] + 0.5), 0), grid.shape[1] - 1)
    i = min(max(int(x * scale[2] + 0.5), 0), grid.shape[2] - 1)
    return float(grid[k, j, i])


def density_field(density: Density, shape: tuple[int, ...]) -> Field:
    """Interpolated at every voxel."""
    field = density.grid
    for axis in (2, 1, 0):
        position = np.arange(shape[axis]) * density.cells_per_voxel[axis]
        below = position.astype(int)
        weight = (position - below).astype(np.float32).reshape(-1, *[1] * (2 - axis))
        field = field.take(below, axis) * (1 - weight) + field.take(below + 1, axis, mode="clip") * weight
    return field
