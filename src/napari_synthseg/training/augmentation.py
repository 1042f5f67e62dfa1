"""The papers' augmentations: four of the greys (Tsamos et al.), and five rotations (Arzola-Villegas et al.)."""

from collections.abc import Callable

import numpy as np
import torch
from scipy import ndimage

from napari_synthseg.fitting.survey import Survey
from napari_synthseg.fitting.windows import Window
from napari_synthseg.inference.views import turn
from napari_synthseg.volumes import Volume
from napari_synthseg.volumes.eight_bits import grey_window

ROTATIONS = 5

_CHANGE = 0.1  # of brightness and of contrast, either way
_NOISE = 8 / 255  # of the way from black to white
_BLUR = 1.0  # voxels


def black_and_white(survey: Survey) -> tuple[float, float]:
    """Where the greys 0 and 255 lie on the network's scale, or would if the scan were converted to 8 bits."""
    if survey.scan.data.dtype == np.uint8:
        return -survey.scale.centre / survey.scale.width, (255 - survey.scale.centre) / survey.scale.width
    return grey_window(Volume(survey.greys[survey.inside][None, None]))


def disturbed(greys: np.ndarray, black: float, white: float, rng: np.random.Generator) -> np.ndarray:
    """Brightness, contrast, noise and blur, of random strengths and in a random order."""
    brightness, contrast = rng.uniform(1 - _CHANGE, 1 + _CHANGE, 2).tolist()
    noise, blur, middle = rng.uniform(0, _NOISE) * (white - black), rng.uniform(0, _BLUR), (black + white) / 2
    changes: tuple[Callable[[np.ndarray], np.ndarray], ...] = (
        lambda image: black + (image - black) * brightness,
        lambda image: middle + (image - middle) * contrast,
        lambda image: image + noise * rng.standard_normal(image.shape, dtype=np.float32),
        lambda image: ndimage.gaussian_filter(image, blur),
    )
    for index in rng.permutation(len(changes)):
        greys = changes[index](greys)
    return greys


def rotated(window: Window, rotation: int, *, square_pixels: bool) -> Window:
    """MultiView's four turns, and as the fifth 45°, which only square pixels allow."""
    if rotation < ROTATIONS - 1 or not square_pixels:
        view = rotation % (ROTATIONS - 1)
        return Window(*(turn(torch.tensor(array), view, square_pixels=square_pixels).numpy() for array in window))
    greys = ndimage.rotate(window.greys, 45, (1, 2), reshape=False, order=3, mode="reflect")
    return Window(greys, ndimage.rotate(window.labels, 45, (1, 2), reshape=False, order=0))
