"""Faults of the reconstruction that are the same in every slice: cupping, rings and streaks."""

import math

import numpy as np
from scipy import ndimage

from napari_synthseg.imaging.appearance import Appearance

_LINE_WIDTHS = (0.7, 4.0)  # voxels


def artefacts(appearance: Appearance, height: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """What to add to each slice of each image, as (image, 1, y, x)."""
    planes = np.zeros((len(appearance.axis), 1, height, width), dtype=np.float32)
    y, x = np.ogrid[-height / 2 : height / 2, -width / 2 : width / 2]
    for plane, (axis_y, axis_x), cupping, rings, streaks in zip(
        planes, appearance.axis * width, appearance.cupping, appearance.rings, appearance.streaks, strict=True
    ):
        if cupping or rings:
            radius = np.hypot(y - axis_y, x - axis_x)
            plane += cupping * (radius / max(math.hypot(axis_y, axis_x), width / 2)) ** 2 + rings * _lines(radius, rng)
        if streaks:
            angle = rng.uniform(0, math.pi)
            plane += streaks * _lines(y * math.cos(angle) + x * math.sin(angle), rng)
    return planes


def _lines(position: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random profile of unit deviation, read off at each position. A few of its lines are much the strongest."""
    grid = np.arange(position.min() - 1, position.max() + 8)
    profile = ndimage.gaussian_filter1d(rng.laplace(size=len(grid)), rng.uniform(*_LINE_WIDTHS))
    lines: np.ndarray = np.interp(position, grid, (profile - profile.mean()) / profile.std())
    return lines
