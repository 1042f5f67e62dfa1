"""Finding the rotation axis by Vo's measure of how well a sinogram joins its mirror (Opt. Express 22, 19078, 2014)."""

import math

import numpy as np
from algotom.prep.calculation import fine_search_cor
from scipy.interpolate import make_interp_spline
from skimage.transform import downscale_local_mean

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress

_STAGE = "Finding the centre"
_COARSE_SIDE = 320
_ADVICE = "Give it with --centre; the Reconstruct dock's preview helps to find it."


def find_centre(sinogram: np.ndarray, angles: np.ndarray, threads: int = 1) -> Job[float]:
    """The axis's column, to a quarter of a pixel, within the middle half of the detector."""
    yield Progress(_STAGE, 0, 3)
    half_turn = _even_half_turn(sinogram, angles)
    down, across = (math.ceil(side / _COARSE_SIDE) for side in half_turn.shape)
    whole = half_turn[: len(half_turn) // down * down, : half_turn.shape[1] // across * across]
    coarse = downscale_local_mean(whole, (down, across))
    middle, reach = coarse.shape[1] // 2, coarse.shape[1] // 4
    found = fine_search_cor(coarse, middle, reach, 1, ncore=threads)
    if abs(found - middle) >= reach:
        raise InputError(f"No rotation centre was found in the middle half of the detector. {_ADVICE}")
    centre = round(found * across + (across - 1) / 2)
    for done, (radius, step) in enumerate([(2 * across, 0.5), (0.25, 0.25)], 1):
        yield Progress(_STAGE, done, 3)
        centre = fine_search_cor(half_turn, centre, radius, step, ncore=threads)
    yield Progress(_STAGE, 3, 3)
    return float(centre)


def _even_half_turn(sinogram: np.ndarray, angles: np.ndarray) -> np.ndarray:
    turned, views = np.unique(angles - angles.min(), return_index=True)
    step = float(np.median(np.diff(turned)))
    if turned[-1] < np.pi - max(2 * step, np.radians(3)):
        raise InputError(
            f"The centre cannot be found from only {np.degrees(turned[-1]):.0f}° of projections. {_ADVICE}"
        )
    even = np.linspace(0, np.pi, min(round(np.pi / step), 2 * len(turned)), endpoint=False)
    return np.asarray(make_interp_spline(turned, sinogram[views], k=1)(np.minimum(even, turned[-1])), np.float32)
