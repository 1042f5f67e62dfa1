"""From counts to transmission: flats, darks, and the pixels that do not work."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress
from napari_synthseg.tomography.projections import Projections
from napari_synthseg.volumes import Array

_SAMPLED_VIEWS = 8
_UNLIT = 0.01  # of the beam's bright part
_DEAD = 0.2  # of the neighbours' gain
_STUCK = 0.1  # in transmission, from the neighbours
_MAX_TRANSMISSION = 3  # of the median pixel: anything brighter was not divided by the right flat
_BRIDGED_ROWS = 2


@dataclass(frozen=True, eq=False)
class Detector:
    dark: np.ndarray
    gain: np.ndarray
    """Flat less dark, and NaN where a pixel cannot be used."""
    stand_ins: np.ndarray
    """The row to read for each row: itself, a neighbour of a dead row, or -1 outside the beam."""
    busiest_row: int
    """Where the projections change most as the specimen turns."""

    def transmission(self, counts: np.ndarray, rows: slice) -> np.ndarray:
        """For `rows` of some projections, with bad pixels filled in from their row. A blank row is left as NaN."""
        images: np.ndarray = (counts.astype(np.float32) - self.dark[rows]) / self.gain[rows]
        good = np.isfinite(images) & (images > 0)
        for view, row in np.argwhere(~good.all(axis=2)):
            line, known = images[view, row], good[view, row]
            usable = known.mean() > 0.1
            line[~known] = np.interp(np.flatnonzero(~known), np.flatnonzero(known), line[known]) if usable else np.nan
        return images


def calibrate(projections: Projections) -> Job[Detector]:
    count, height, width = projections.images.shape
    dark, flat = np.zeros((height, width), np.float32), np.ones((height, width), np.float32)
    if not projections.normalised:
        flat = yield from _mean(projections.flats, "Averaging flats")
        if projections.darks:
            dark = yield from _mean(projections.darks, "Averaging darks")
    gain = np.nan_to_num(flat - dark, posinf=0, neginf=0)
    lit = gain > _UNLIT * max(0, np.quantile(gain, 0.9))
    live_rows = lit.mean(axis=1) > 0.25
    if not live_rows.any() or gain.mean() <= _UNLIT * np.nanmean(dark):
        raise InputError("The flats are no brighter than the darks: they are blank, or the two are swapped.")
    gain[~lit | (gain < _DEAD * ndimage.median_filter(gain, (1, 7)))] = np.nan

    views = np.linspace(0, count - 1, _SAMPLED_VIEWS, dtype=int)
    sampled = np.nan_to_num((np.stack([projections.images[view] for view in views]) - dark) / gain, posinf=0, neginf=0)
    _check_scale(float(np.median(sampled[:, live_rows, ::4])), projections.normalised)
    change, first = np.ptp(sampled, axis=0), sampled[0]
    gain[(change == 0) & (np.abs(first - ndimage.median_filter(first, (1, 7))) > _STUCK)] = np.nan

    distance, (nearest,) = ndimage.distance_transform_edt(~live_rows, return_indices=True)
    busiest = np.argmax(np.where(live_rows, np.minimum(change, 1).mean(axis=1), -1))
    return Detector(dark, gain, np.where(distance <= _BRIDGED_ROWS, nearest, -1), int(busiest))


def _mean(stacks: Sequence[Array], stage: str) -> Job[np.ndarray]:
    frames = [(stack, index) for stack in stacks for index in range(stack.shape[0])]
    total, used = np.zeros(stacks[0].shape[1:]), 0
    for done, (stack, index) in enumerate(frames, 1):
        frame = stack[index]
        total += frame
        used += bool(frame.any())  # a frame that was never exposed is stored as zeros
        yield Progress(stage, done, len(frames))
    return (total / max(1, used)).astype(np.float32)


def _check_scale(median: float, normalised: bool) -> None:
    if median <= 0:
        raise InputError("Most of the projections are no brighter than the darks, so there is nothing to reconstruct.")
    if median > _MAX_TRANSMISSION:
        cause = "they have not been normalised" if normalised else "the flats do not belong to them"
        raise InputError(f"The projections' typical transmission is {median:.3g}, but should be below 1: {cause}.")
