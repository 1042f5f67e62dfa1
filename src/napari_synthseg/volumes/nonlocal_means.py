"""Non-local means of one image, with the weights of scikit-image's fast mode, in loops that vectorise."""

import numpy as np
from numba import njit

_SEARCH = 10  # pixels each way
_STRENGTH = 0.4  # of sigma
# For a patch size of 5, scikit-image sums over the 4 x 4 pixels from -1 to 2, and divides by 5 x 5.
_SUMMED, _DIVISOR = 16, 25
_CUTOFF = np.float32(5)  # a patch that is further away has no weight
_RUN = 1024  # pixels whose sums stay in the processor's first cache

REACH = _SEARCH + 2


def corrections(padded: np.ndarray, sigma: float) -> np.ndarray:
    """What denoising adds to each pixel of an image that comes with a margin of `REACH` on all sides."""
    height, width = padded.shape
    # Taken as one long row, even a narrow image fills the vectors. What is computed in the margins is dropped.
    pixels = np.ascontiguousarray(padded, np.float32).ravel()
    result = np.zeros((height - 2 * REACH, width), np.float32)
    noise, gain = 2 * _SUMMED * sigma**2, min(1 / (_DIVISOR * _STRENGTH**2) / sigma / sigma, 1e30)
    _correct(pixels, width, np.float32(noise), np.float32(gain), result.ravel()[: -2 * REACH])
    return result[:, : -2 * REACH]


@njit(nogil=True, cache=True, error_model="numpy", fastmath={"contract"})
def _correct(pixels: np.ndarray, width: int, noise: np.float32, gain: np.float32, result: np.ndarray) -> None:
    columns, weights = np.empty(_RUN + 3, np.float32), np.empty(_RUN, np.float32)
    for start in range(0, len(result), _RUN):
        sums, here = result[start : start + _RUN], start + REACH * (width + 1)
        for i in range(len(sums)):
            weights[i] = 0
        for down in range(-_SEARCH, _SEARCH + 1):
            for there in range(here + down * width - _SEARCH, here + down * width + _SEARCH + 1):
                own, other = pixels[here - width - 1 :], pixels[there - width - 1 :]
                own1, own2, own3 = own[width:], own[2 * width :], own[3 * width :]
                other1, other2, other3 = other[width:], other[2 * width :], other[3 * width :]
                for i in range(len(sums) + 3):
                    a, b, c, d = own[i] - other[i], own1[i] - other1[i], own2[i] - other2[i], own3[i] - other3[i]
                    columns[i] = a * a + b * b + c * c + d * d
                for i in range(len(sums)):
                    weight = _weight((columns[i] + columns[i + 1] + columns[i + 2] + columns[i + 3] - noise) * gain)
                    weights[i] += weight
                    sums[i] += weight * (other1[i + 1] - own1[i + 1])
        for i in range(len(sums)):
            sums[i] /= weights[i]


@njit(nogil=True, cache=True, fastmath={"contract"})
def _weight(distance: np.float32) -> np.float32:
    """exp(-distance) to within 1%, as the 16th power of a cubic. A call to `exp` would not vectorise."""
    x = distance if distance > 0 else np.float32(0)
    root = np.float32(1) - x * (np.float32(1 / 16) - x * (np.float32(1 / 512) - x * np.float32(1 / 24576)))
    root = root if x <= _CUTOFF else np.float32(0)
    for _ in range(4):
        root *= root
    return root
