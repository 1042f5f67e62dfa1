"""Wavelet-Fourier removal of the stripes that become rings (Münch et al., Opt. Express 17, 8567, 2009)."""

import math

import numpy as np
import pywt
from algotom.prep.removal import remove_stripe_based_wavelet_fft

from napari_synthseg.errors import InputError
from napari_synthseg.tomography.settings import Settings


def usable_level(shape: tuple[int, int], settings: Settings) -> int:
    """The level that algotom will use on a sinogram of this shape. It caps the one asked for without a word."""
    if settings.wavelet not in pywt.wavelist(kind="discrete"):
        raise InputError(f"There is no wavelet {settings.wavelet!r}. Use one like db5, sym8 or coif3.")
    padded = min(shape) + 2 * min(150, int(0.1 * min(shape)))
    most = min(math.floor(math.log2(padded / 16)), pywt.dwt_max_level(padded, settings.wavelet))
    if most < 1:
        raise InputError(f"{shape[0]} projections of {shape[1]} columns are too few for stripe removal.")
    return min(settings.level, int(most))


def remove_stripes(sinogram: np.ndarray, settings: Settings) -> np.ndarray:
    level = usable_level(sinogram.shape, settings)
    cleaned = remove_stripe_based_wavelet_fft(sinogram, level, settings.sigma, settings.wavelet)
    return np.asarray(cleaned, np.float32)
