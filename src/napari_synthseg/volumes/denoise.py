"""Non-local-means conditioning, slice by slice, as a scan is read."""

from dataclasses import replace

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.recipe.method import MAX_SIGMA
from napari_synthseg.volumes.eight_bits import grey_window
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.mask import SampleMask
from napari_synthseg.volumes.volume import Box, Volume

_PATCH = 5  # pixels
_SEARCH = 10  # pixels each way
_STRENGTH = 0.4  # of sigma
_REACH = _SEARCH + _PATCH


def denoised(scan: Volume, sigma: float | None, mask: SampleMask = SampleMask()) -> Volume:  # noqa: B008
    """`sigma` is the noise's deviation in 8-bit greys; other types count on their 8-bit window. None does nothing.

    The type is kept, and what lies outside the mask keeps its greys, so that the mask still knows it.
    """
    if sigma is None:
        return scan
    if not 0 < sigma <= MAX_SIGMA:
        raise InputError(f"The denoising's sigma must be above 0 and at most {MAX_SIGMA}, not {sigma:g}.")
    from skimage.restoration import denoise_nl_means

    low, high = grey_window(scan, mask)
    level, dtype = (high - low) / 255, scan.data.dtype

    def load(box: Box) -> np.ndarray:
        y, x = (
            slice(max(span.start - _REACH, 0), min(span.stop + _REACH, length))
            for span, length in zip(box[1:], scan.shape[1:], strict=True)
        )
        greys = np.array(scan.read((box[0], y, x)))
        for plane, inside in zip(greys, mask.inside((box[0], y, x), greys), strict=True):
            levels = np.where(inside, (plane.astype(np.float64) - low) / level, 0)
            smooth = denoise_nl_means(levels, _PATCH, _SEARCH, _STRENGTH * sigma, sigma=sigma) * level + low
            plane[inside] = (smooth if dtype.kind == "f" else smooth.round()).reshape(plane.shape)[inside]
        rows, columns = (slice(a.start - b.start, a.stop - b.start, a.step) for a, b in ((box[1], y), (box[2], x)))
        return greys[:, rows, columns]

    return replace(scan, data=LazyArray("the scan", scan.shape, dtype, load))
