"""The angles of the projections: as users give them, and whether the projections bear them out."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike
from napari_synthseg.volumes.lazy import reading

type AnglesLike = PathLike | Sequence[float] | np.ndarray

MAX_GAP = 60  # degrees of the half turn that may lack projections
_CLEARLY = 5  # how many times better one account of the last projection must fit than the other


def as_radians(given: AnglesLike, count: int) -> np.ndarray:
    """The angles of `count` projections, from numbers, a text file of them, or "FIRST:LAST"."""
    values = _parse(given, count)
    if values.shape != (count,):
        raise InputError(f"There are {values.size} angles for {count} projections. Give one angle for each.")
    if not np.isfinite(values).all():
        raise InputError(f"The angle of projection {np.argmin(np.isfinite(values))} is not a number.")
    # Files often name the wrong unit, and no scan turns by just six degrees.
    angles: np.ndarray = np.unwrap(values if np.ptp(values) < 2.02 * np.pi else np.radians(values))
    if (gap := np.degrees(_gaps(np.sort(angles % np.pi)).max())) > MAX_GAP:
        raise InputError(
            f"The angles run from {values.min():g} to {values.max():g}, which leaves {gap:.0f}° of the half turn "
            f"without projections. At most {MAX_GAP}° may be missing."
        )
    return angles


def even_angles(count: int, turn: int) -> np.ndarray:
    """Even steps from 0 that stop one short of `turn` degrees."""
    return np.linspace(0, np.radians(turn), count, endpoint=False)


def shares_of_half_turn(angles: np.ndarray) -> np.ndarray:
    """Each projection's weight in radians, so that uneven steps and repeated views count rightly."""
    order = np.argsort(angles % np.pi, kind="stable")
    gaps = _gaps((angles % np.pi)[order])
    gaps = np.minimum(gaps, 4 * np.quantile(gaps, 0.9) or np.pi)  # the views beside a missing wedge cannot fill it
    shares = np.empty(len(angles))
    shares[order] = gaps + np.roll(gaps, 1)
    return shares * (np.pi / float(shares.sum()))


def stated_turn(angles: np.ndarray) -> int | None:
    """180 or 360, if the angles end within about a step of that many degrees."""
    span = np.degrees(np.ptp(angles))
    return next((turn for turn in (180, 360) if abs(span - turn) <= 1.5 * span / (len(angles) - 1)), None)


def seen_turn(sinogram: np.ndarray) -> int | None:
    """180 if the last projection clearly mirrors the first, and 360 if it clearly repeats it."""
    first, last, width = sinogram[0], sinogram[-1], sinogram.shape[1]
    mirrored = np.lib.stride_tricks.sliding_window_view(np.pad(last[::-1], width // 2, mode="edge"), width)
    as_mirror, as_repeat = np.var(mirrored - first, axis=1).min(), np.var(last - first)
    # What a step of the angle, or of a column, changes anyway.
    slack = np.var(sinogram[1] - first) + np.var(np.diff(first))
    if as_repeat > _CLEARLY * (as_mirror + slack):
        return 180
    return 360 if as_mirror > _CLEARLY * (as_repeat + slack) else None


def _gaps(folded: np.ndarray) -> np.ndarray:
    return np.diff(folded, append=folded[0] + np.pi)


def _parse(given: AnglesLike, count: int) -> np.ndarray:
    if isinstance(given, str) and (ends := re.fullmatch(r"\s*(-?\d+\.?\d*)\s*:\s*(-?\d+\.?\d*)\s*", given)):
        return np.linspace(float(ends[1]), float(ends[2]), count)
    if isinstance(given, Sequence | np.ndarray) and not isinstance(given, str):
        return np.asarray(given, float).ravel()
    path = Path(given).expanduser()
    if not path.is_file():
        raise InputError(f"The angles {str(given)!r} are neither a file nor FIRST:LAST in degrees, such as 0:180.")
    with reading(f"the angles in {path}"):
        return np.array(path.read_text("utf-8-sig").replace(",", " ").split(), float)
