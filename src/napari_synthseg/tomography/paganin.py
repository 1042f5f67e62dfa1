"""Paganin's phase retrieval for a specimen of one material (J. Microsc. 206, 33, 2002)."""

import math

import numpy as np
from scipy import fft

from napari_synthseg.errors import InputError
from napari_synthseg.tomography.settings import Settings

REACH = 8  # decay lengths, beyond which the filter's kernel holds about a thousandth of its weight

_KEV_MICROMETRES = 1.23984198e-3  # Planck's constant times the speed of light


def wavelength(energy: float) -> float:
    """In µm, of photons of `energy` keV."""
    return _KEV_MICROMETRES / energy


def decay_length(settings: Settings) -> float:
    """The width of the filter's kernel in pixels, or 0 if no retrieval is asked for."""
    ratio, energy, distance, pixel_size = settings.delta_beta, settings.energy, settings.distance, settings.pixel_size
    if not (ratio or energy or distance):
        return 0
    if not (ratio and energy and distance and pixel_size):
        needed = {"δ/β": ratio, "the energy": energy, "the distance": distance, "the pixel size": pixel_size}
        raise InputError(f"Phase retrieval also needs {' and '.join(name for name in needed if not needed[name])}.")
    return math.sqrt(ratio * wavelength(energy) * distance * 1000 / (4 * math.pi)) / pixel_size


def retrieve(transmission: np.ndarray, length: float) -> np.ndarray:
    """The transmission that a detector touching the specimen would have seen, on the last two axes."""
    # A cosine transform mirrors the image at its edges, so it needs no padding.
    down, across = (np.pi * np.arange(side, dtype=np.float32) / side for side in transmission.shape[-2:])
    spectrum = fft.dctn(transmission, axes=(-2, -1)) / (1 + length**2 * (down[:, None] ** 2 + across**2))
    retrieved: np.ndarray = fft.idctn(spectrum, axes=(-2, -1))
    return retrieved
