"""Scores, measurements and reports. Each function takes files, arrays or volumes, and blocks until it is done."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from napari_synthseg.analysis.measurements import Measurements
from napari_synthseg.analysis.scores import Scores
from napari_synthseg.analysis.series import Series, SeriesScan
from napari_synthseg.analysis.settings import MeasureSettings
from napari_synthseg.api.inputs import VolumeLike, as_volume
from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike
from napari_synthseg.progress import finish
from napari_synthseg.volumes import Volume
from napari_synthseg.workflow.measure import measure_volume
from napari_synthseg.workflow.report import write_report, write_series_report
from napari_synthseg.workflow.score import error_volume, score_volumes
from napari_synthseg.workflow.series import measure_series, read_series


def score(labels: VolumeLike, truth: VolumeLike) -> Scores:
    """Dice, IoU and accuracy over the voxels where the truth is not 0."""
    return finish(score_volumes(as_volume(labels), as_volume(truth)))


def error_map(labels: VolumeLike, truth: VolumeLike, label: int, *, by_true_phase: bool = False) -> Volume:
    """One phase's true positives as 1, false positives as 2 and false negatives as 3.

    With `by_true_phase`, its false positives alone, each with its true label.
    """
    return error_volume(as_volume(labels), as_volume(truth), label, by_true_phase=by_true_phase)


def measure(labels: VolumeLike, *, mask: VolumeLike | None = None, **settings: Any) -> Measurements:
    """Tables of phases, interfaces, profiles, objects and orientation, within a mask that is 0 outside.

    The settings are those of `MeasureSettings`: zero, voxel_size, dimensions, region, objects, remove_specks, split
    and thickness.
    """
    return finish(measure_volume(as_volume(labels), MeasureSettings.of(**settings), _optional(mask)))


def series(
    scans: PathLike | Sequence[Mapping[str, Any]],
    *,
    reference: str | None = None,
    phase: str | None = None,
    **settings: Any,
) -> Series:
    """Measure and compare the rows of a CSV file, or dicts with the same keys: labels, scan, name and conditions."""
    if isinstance(scans, str | os.PathLike):
        members = read_series(scans)
    else:
        members = [_member(number, **row) for number, row in enumerate(scans, 1)]
    return finish(measure_series(members, MeasureSettings.of(**settings), reference=reference, phase=phase))


def report(
    folder: PathLike,
    results: Measurements | Series,
    *,
    scan: VolumeLike | None = None,
    truth: VolumeLike | None = None,
    model: PathLike | None = None,
) -> Path:
    """Write report.html, CSV files and plots. `scan` adds overlays, `truth` scores, and `model` its recipe and seed."""
    if isinstance(results, Measurements):
        return finish(write_report(folder, results, scan=_optional(scan), truth=_optional(truth), model=model))
    if scan is not None or truth is not None:
        raise InputError("The report of a series takes no scan or truth. Give each scan in its row of the series.")
    return finish(write_series_report(folder, results, model=model))


def _member(
    number: int, /, labels: VolumeLike, scan: VolumeLike | None = None, name: str = "", **conditions: object
) -> SeriesScan:
    return SeriesScan(name or f"scan {number}", as_volume(labels), _optional(scan), conditions)


def _optional(volume: VolumeLike | None) -> Volume | None:
    return None if volume is None else as_volume(volume)
