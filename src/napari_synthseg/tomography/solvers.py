"""From a sinogram to a slice of attenuation per pixel."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy import fft
from scipy.sparse.linalg import LinearOperator, lsqr

from napari_synthseg.tomography.angles import shares_of_half_turn
from napari_synthseg.tomography.projector import Projector, disc

# CGLS solves for a wider disc than it returns. Matter outside the view would otherwise pile up in a bright rim.
CGLS_MARGIN = 0.1  # of the width, on each side

_WINDOWS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "ramp": np.ones_like,
    "shepp-logan": np.sinc,
    "hann": lambda frequency: np.cos(np.pi * frequency) ** 2,
}


def fbp(sinogram: np.ndarray, projector: Projector, window: str = "ramp") -> np.ndarray:
    """Filtered back-projection."""
    columns = projector.covering().columns
    length = fft.next_fast_len(2 * columns, real=True)
    spare, before = (length - columns) // 2, projector.overhang[0]
    # Edge values, not zeros: a step at the detector's end would ring through the slice.
    padded = np.pad(sinogram, ((0, 0), (spare + before, length - spare - before - projector.columns)), mode="edge")
    response = (_ramp(length) * _WINDOWS[window](fft.rfftfreq(length))).astype(np.float32)
    filtered = fft.irfft(fft.rfft(padded.astype(np.float32)) * response, length)[:, spare : spare + columns]
    filtered *= shares_of_half_turn(projector.angles)[:, None]
    return projector.covering().back_project(filtered)


def cgls(
    sinogram: np.ndarray, projector: Projector, iterations: int, on_iteration: Callable[[], None] = lambda: None
) -> np.ndarray:
    """Least squares by LSQR, whose iterates are those of CGLS with less rounding error."""
    size, margin = projector.size, math.ceil(CGLS_MARGIN * projector.size)
    wide = replace(projector, size=size + 2 * margin)
    # Pixels that only some views see would take up whatever the rest cannot explain. So the data are continued past
    # the detector's ends, and fall to nothing at the disc's edge, as any disc's shadow must.
    sinogram, wide = np.pad(sinogram, ((0, 0), wide.overhang), mode="edge"), wide.covering()
    beyond = np.abs(np.arange(wide.columns) - wide.centre) - size // 2
    sinogram = sinogram * np.sqrt(np.clip(1 - beyond / margin, 0, 1), dtype=np.float32)

    def project(image: np.ndarray) -> np.ndarray:
        on_iteration()
        return wide.project(image.reshape(wide.size, wide.size)).ravel()

    def back_project(residual: np.ndarray) -> np.ndarray:
        return wide.back_project(residual.reshape(sinogram.shape)).ravel()

    operator = LinearOperator((sinogram.size, wide.size**2), project, back_project, dtype=np.float32)
    solution = lsqr(operator, sinogram.ravel(), atol=0, btol=0, conlim=0, iter_lim=iterations)[0]
    image = solution.reshape(wide.size, wide.size)[margin : margin + size, margin : margin + size]
    return np.where(disc(size), image, 0).astype(np.float32)


def _ramp(length: int) -> np.ndarray:
    """The transform of the sampled Ram-Lak kernel. Sampling |frequency| itself would shift every grey."""
    distance = np.minimum(np.arange(length), length - np.arange(length))
    kernel = np.where(distance % 2, -1 / (np.pi * np.maximum(distance, 1)) ** 2, 0)
    kernel[0] = 0.25
    response: np.ndarray = fft.rfft(kernel).real
    return response
