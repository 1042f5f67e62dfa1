import numpy as np
import pytest

from napari_synthseg.analysis import passes


@pytest.fixture
def thin_slabs(monkeypatch):
    """Cut even a small volume into slabs of eight slices."""
    monkeypatch.setattr(passes, "SLAB_VOXELS", 1)


@pytest.fixture
def places():
    """The (z, y, x) of each voxel in a box of some lengths, from a point near its middle that is off the grid."""

    def grid(lengths, spacing=(1, 1, 1)):
        axes = [
            (np.arange(round(length / step)) + 0.5) * step - length / 2
            for length, step in zip(lengths, spacing, strict=True)
        ]
        return np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1) - (0.31, 0.17, 0.43)

    return grid
