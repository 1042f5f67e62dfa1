"""Reading a slab of detector rows as sinograms of attenuation."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.tomography import paganin
from napari_synthseg.tomography.detector import Detector
from napari_synthseg.volumes import Array

_BLOCK_PIXELS = 2**22
_OPAQUE = 1e-6


def read_sinograms(
    images: Array, detector: Detector, rows: range, out: np.ndarray, *, decay_length: float = 0, threads: int = 1
) -> Iterator[int]:
    """Fill `out` (row, angle, column), and yield how many projections have been read.

    Phase retrieval reads the rows around the slab too, so that slabs meet without a seam.
    """
    count, height, width = images.shape
    wanted = detector.stand_ins[rows.start : rows.stop]
    lit = wanted >= 0
    out[~lit] = 0
    if not lit.any():
        return
    halo = math.ceil(paganin.REACH * decay_length)
    near = detector.stand_ins[max(0, rows.start - halo) : min(height, rows.stop + halo)]
    skipped = int((near[: min(halo, rows.start)] >= 0).sum())
    near = near[near >= 0]
    span, step = slice(int(near[0]), int(near[-1]) + 1), max(1, _BLOCK_PIXELS // (len(near) * width))

    def read(first: int) -> int:
        block = detector.transmission(images[first : first + step, span], span)[:, near - span.start]
        if decay_length:
            block = paganin.retrieve(block, decay_length)
        block = block[:, skipped : skipped + lit.sum()]
        out[lit, first : first + step] = -np.log(np.maximum(block, _OPAQUE)).swapaxes(0, 1)
        return first + len(block)

    with ThreadPoolExecutor(threads) as pool, closing(pool.map(read, range(0, count, step))) as done:  # type: ignore[type-var]
        yield from done
    for row, sinogram in zip(rows, out, strict=True):
        _fill_blank_views(sinogram, row)


def _fill_blank_views(sinogram: np.ndarray, row: int) -> None:
    """A frame that the camera dropped becomes the mean of those on either side."""
    blank = np.isnan(sinogram).any(axis=1)
    if blank.mean() > 0.1:
        raise InputError(
            f"{blank.sum()} of the {len(blank)} projections are blank in row {row}. Was the scan cut short?"
        )
    known = np.flatnonzero(~blank)
    after = np.searchsorted(known, np.flatnonzero(blank))
    sinogram[blank] = (sinogram[known.take(after - 1, mode="clip")] + sinogram[known.take(after, mode="clip")]) / 2
