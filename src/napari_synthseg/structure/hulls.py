"""Seeded repositories of convex hulls."""

from functools import cache

import numpy as np
from scipy.spatial import ConvexHull

from napari_synthseg.structure.compiled import Floats
from napari_synthseg.structure.orientation import normalised
from napari_synthseg.structure.solids import NO_MASKS, Repository

HULLS = 160


@cache
def hulls(points: tuple[int, int], *, in_prism: bool) -> tuple[Repository, Floats]:
    """Hulls of a number of random points in that range, and each one's thickness as a share of its cube's side.

    The points lie anywhere in the cube, as in Tsamos et al., or on its sphere, which gives no slivers.
    """
    rng = np.random.default_rng(points)
    planes, volumes, thicknesses = np.zeros((HULLS, 2 * points[1], 4)), np.zeros(HULLS), np.zeros(HULLS)
    for index in range(HULLS):
        hull = _hull_about_origin(int(rng.integers(points[0], points[1] + 1)), in_prism, rng)
        planes[index, : len(hull.equations)] = hull.equations * [1, 1, 1, -1]
        volumes[index], thicknesses[index] = hull.volume, 3 * hull.volume / hull.area
    return Repository(planes, NO_MASKS, volumes), thicknesses


def _hull_about_origin(count: int, in_prism: bool, rng: np.random.Generator) -> ConvexHull:
    while True:
        hull = ConvexHull(rng.uniform(-1, 1, (count, 3)) if in_prism else normalised(rng.standard_normal((count, 3))))
        if hull.equations[:, 3].max() < -0.1:
            return hull
