"""From 16 or 32 bits to 8, with one window for the whole scan, so that a grey means the same in every slice."""

from dataclasses import replace

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress, finish
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.mask import SampleMask
from napari_synthseg.volumes.survey import read_slice, slice_box, survey_slices
from napari_synthseg.volumes.volume import Box, Volume

_CLIPPED = 1e-4  # the share of voxels beyond each end of the window, so that a hot pixel does not set it
_A_SLICE = 250_000  # voxels that are looked at


def grey_window(scan: Volume, mask: SampleMask = SampleMask()) -> tuple[float, float]:  # noqa: B008
    return finish(find_window(scan, mask))


def find_window(scan: Volume, mask: SampleMask) -> Job[tuple[float, float]]:
    """The greys that become 0 and 255, from slices spread over the scan. 8-bit scans keep their greys."""
    if scan.data.dtype == np.uint8:
        return 0, 255
    samples, slices = [], survey_slices(scan.shape)
    for z in slices:
        greys = read_slice(scan, z)[None]
        greys = greys[mask.inside(slice_box(scan.shape, z), greys)]
        samples.append(greys[:: greys.size // _A_SLICE + 1].astype(np.float64))
        yield Progress("Finding the range of greys", len(samples), len(slices))
    sample = np.concatenate(samples)
    if not sample.size or sample.min() == sample.max():
        raise InputError("The scan is one flat grey, so it has no range of greys.")
    low, high = np.quantile(sample, [_CLIPPED, 1 - _CLIPPED])
    return (float(low), float(high)) if low < high else (float(sample.min()), float(sample.max()))


def eight_bits(scan: Volume, window: tuple[float, float]) -> Volume:
    """The scan in uint8, converted as it is read. What is not a number becomes 0."""
    low, high = window
    if not -np.inf < low < high < np.inf:
        raise InputError(f"The window must run from a lower grey to a higher one, not from {low:g} to {high:g}.")

    def load(box: Box) -> np.ndarray:
        levels = (scan.read(box).astype(np.float64) - low) * (255 / (high - low))
        return np.asarray(np.nan_to_num(levels).clip(0, 255).round(), dtype=np.uint8)

    return replace(scan, data=LazyArray("the scan", scan.shape, np.dtype(np.uint8), load))
