"""A matrix that was once liquid runs between the loose objects in it, so that they seldom share a face."""

from collections.abc import Sequence

import numpy as np

from napari_synthseg.recipe.geometry import Geometry
from napari_synthseg.structure.assembly import SOLID_SHAPES, Structure

_LOOSE = (*SOLID_SHAPES, "platelet")


def wetted(structure: Structure, phases: Sequence[Geometry]) -> Structure:
    """Wherever two loose objects touch, the one that was drawn later gives a voxel to the matrix."""
    shapes = [phase.shape for phase in phases]
    if "matrix" not in shapes:
        return structure
    is_loose = np.array([False, *(phase.shape in _LOOSE and phase.hard_core is not False for phase in phases)])
    loose = is_loose[structure.labels]
    earliest = np.where(loose, structure.objects, np.iinfo(structure.objects.dtype).max)
    for axis in range(3):  # ten times as fast as scipy's minimum filter
        source, target = (np.moveaxis(array, axis, 0) for array in (earliest.copy(), earliest))
        np.minimum(target[1:], source[:-1], out=target[1:])
        np.minimum(target[:-1], source[1:], out=target[:-1])
    film = loose & (earliest < structure.objects)
    return Structure(np.where(film, shapes.index("matrix") + 1, structure.labels), structure.objects * ~film)
