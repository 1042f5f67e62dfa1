"""Non-local-means conditioning, slice by slice, as a scan is read."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import product

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.recipe.method import MAX_SIGMA
from napari_synthseg.volumes.eight_bits import grey_window
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.mask import SampleMask
from napari_synthseg.volumes.volume import Box, Volume

_AT_ONCE = 2**21  # voxels that a job reads between two looks at Stop
_BAND = 2**16  # pixels in a thread's turn
_FARTHEST = 1e12  # levels, whose squares still fit in float32


def check_sigma(sigma: float | None) -> None:
    if sigma is not None and not 0 < sigma <= MAX_SIGMA:
        raise InputError(f"The denoising's sigma must be above 0 and at most {MAX_SIGMA}, not {sigma:g}.")


def denoised(
    scan: Volume,
    sigma: float | None,
    mask: SampleMask = SampleMask(),  # noqa: B008
    window: tuple[float, float] | None = None,
) -> Volume:
    """`sigma` is the noise's deviation in 8-bit greys; other types count on their 8-bit window. None does nothing.

    The type is kept, and what lies outside the mask keeps its greys, so that the mask still knows it.
    """
    if sigma is None:
        return scan
    check_sigma(sigma)
    import torch

    from napari_synthseg.volumes.nonlocal_means import REACH, corrections

    low, high = window or grey_window(scan, mask)
    level, dtype = (high - low) / 255, scan.data.dtype

    def load(box: Box) -> np.ndarray:
        (y, rows), (x, columns) = (_mirrored(box[axis], scan.shape[axis], REACH) for axis in (1, 2))
        greys = scan.read((box[0], y, x))
        inside = mask.inside((box[0], y, x), greys)
        result = np.empty((len(greys), len(rows) - 2 * REACH, len(columns) - 2 * REACH), dtype)
        height = max(_BAND // len(columns), REACH)

        def fill(band: tuple[int, int]) -> None:
            z, top = band
            around, core = rows[top : top + height + 2 * REACH], np.s_[REACH:-REACH, REACH:-REACH]
            plane, counts = (each[z][around].take(columns, axis=1) for each in (greys, inside))
            levels = np.where(counts, (plane.astype(np.float64) - low) / level, 0).clip(-_FARTHEST, _FARTHEST)
            smooth = plane[core] + corrections(levels, sigma).astype(np.float64) * level
            smooth = smooth if dtype.kind == "f" else smooth.round()
            result[z, top : top + height] = np.where(counts[core], smooth, plane[core])

        with ThreadPoolExecutor(torch.get_num_threads()) as threads:  # on Ctrl+C, `map` drops the bands not yet begun
            list(threads.map(fill, product(range(len(greys)), range(0, result.shape[1], height))))
        return result[:, :: box[1].step, :: box[2].step]

    data = LazyArray("the scan", scan.shape, dtype, load)
    data.voxels_at_once = _AT_ONCE
    return replace(scan, data=data)


def _mirrored(span: slice, length: int, margin: int) -> tuple[slice, np.ndarray]:
    """What to read for a span with its margins, and where each of their pixels lies in that."""
    places = np.pad(np.arange(length), margin, mode="reflect")[span.start : span.stop + 2 * margin]
    return slice(int(places.min()), int(places.max()) + 1), places - places.min()
