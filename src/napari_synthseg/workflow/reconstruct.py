"""Reconstruct: projections to a volume, slab by slab."""

import importlib.util
import math
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

import numba
import numpy as np
import psutil

from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike
from napari_synthseg.progress import Job, Progress
from napari_synthseg.tomography import angles as turning
from napari_synthseg.tomography import paganin, solvers
from napari_synthseg.tomography.detector import Detector, calibrate
from napari_synthseg.tomography.projections import Projections
from napari_synthseg.tomography.projector import Projector
from napari_synthseg.tomography.settings import Settings
from napari_synthseg.tomography.sinograms import read_sinograms
from napari_synthseg.volumes import Array, Shape, Volume, check_output, read_volume, write_volume

SLAB_BYTES = 2**30  # of sinograms and slices
_STAGE = "Reconstructing"
_CENTRE_ROWS = 2  # on each side of the busiest, averaged against noise
_TIMED_VIEWS = 32
_POLL_SECONDS = 0.2


@dataclass(frozen=True, eq=False)
class Plan:
    """A reconstruction with everything found and checked. `notes` say what was found or assumed."""

    projections: Projections
    settings: Settings
    detector: Detector
    projector: Projector
    rows: range
    notes: tuple[str, ...]

    @property
    def shape(self) -> Shape:
        return len(self.rows), self.projector.size, self.projector.size

    @property
    def passes(self) -> int:
        """The steps of progress in one slice."""
        return self.settings.iterations if self.settings.method == "cgls" else 1


def prepare(projections: Projections, settings: Settings) -> Job[Plan]:
    count, height, width = projections.images.shape
    settings = settings.model_copy(update={"pixel_size": settings.pixel_size or projections.pixel_size})
    rows, centre = settings.rows(height), settings.centre
    threads = settings.threads or numba.config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]
    notes = _check(projections, settings)
    detector = yield from calibrate(projections)
    if dead := int(np.isnan(detector.gain[detector.stand_ins >= 0]).sum()):
        notes.append(f"Dead or stuck pixels, filled in from their neighbours: {dead:,}.")
    if unlit := int((detector.stand_ins[rows] < 0).sum()):
        notes.append(f"Rows outside the beam, whose slices are left at 0: {unlit:,}.")

    telling = range(max(0, detector.busiest_row - _CENTRE_ROWS), min(height, detector.busiest_row + _CENTRE_ROWS + 1))
    slab = np.empty((len(telling), count, width), np.float32)
    for done in read_sinograms(projections.images, detector, telling, slab, threads=threads):
        yield Progress("Looking at the projections", done, count)
    sinogram = slab.mean(axis=0)
    angles = _checked_angles(projections.angles, sinogram, notes)
    if centre is None:
        from napari_synthseg.tomography.centre import find_centre

        centre = yield from find_centre(sinogram, angles, threads)
        notes.append(f"Found the rotation centre at column {centre:g}.")
    return Plan(projections, settings, detector, Projector(angles, width, centre, width, threads), rows, tuple(notes))


def describe(plan: Plan) -> str:
    """The size of the result, and the time that it will take to compute, from a trial on a few angles."""
    count = len(plan.projector.angles)
    trial = replace(plan.projector, angles=plan.projector.angles[:: math.ceil(count / _TIMED_VIEWS)])
    sinogram = np.ones((len(trial.angles), trial.columns), np.float32)

    def one_pass() -> float:
        began = time.perf_counter()
        if plan.settings.method == "cgls":
            wide = replace(trial, size=round(trial.size * (1 + 2 * solvers.CGLS_MARGIN)))
            wide.project(wide.back_project(sinogram))
        else:
            solvers.fbp(sinogram, trial)
        return time.perf_counter() - began

    seconds = min(one_pass(), one_pass()) * count / len(trial.angles) * plan.passes * len(plan.rows)  # one compiles
    unit, length = ("h", 3600) if seconds > 7200 else ("min", 60) if seconds > 120 else ("s", 1)
    size = " × ".join(map(str, plan.shape))
    return f"{size} voxels by {plan.settings.method.upper()} will take about {math.ceil(seconds / length)} {unit}."


def reconstruct(plan: Plan) -> Job[Volume]:
    """The volume in memory, as attenuation per voxel."""
    if (needed := 4 * math.prod(plan.shape)) > psutil.virtual_memory().available:
        raise InputError(f"The volume needs {needed / 1e9:.1f} GB, more than is free. Write it to a file instead.")
    voxels = np.empty(plan.shape, np.float32)
    places = iter(voxels)
    yield from _stream(plan, lambda image: np.copyto(next(places), image))
    return _volume(plan, voxels)


def preview(plan: Plan, row: int | None = None) -> Job[Volume]:
    """One slice by FBP, at the busiest row unless another is given."""
    row, height = plan.detector.busiest_row if row is None else row, plan.projections.images.shape[1]
    if not 0 <= row < height:
        raise InputError(f"There is no row {row}: the detector's rows are 0 to {height - 1}.")
    settings = plan.settings.model_copy(update={"method": "fbp"})
    return reconstruct(replace(plan, settings=settings, rows=range(row, row + 1)))


def reconstruct_to(path: PathLike, plan: Plan) -> Job[Volume]:
    """Write the volume, and return it as it lies on disk."""
    check_output(path, plan.projections.files)
    folder = next(parent for parent in Path(path).expanduser().absolute().parents if parent.exists())
    if (needed := 8 * math.prod(plan.shape)) > shutil.disk_usage(folder).free:
        raise InputError(f"The volume and its working copy need {needed / 1e9:.1f} GB, more than is free in {folder}.")
    # Writers pull voxels in blocks of their own choosing, inside which hours of CGLS could neither report nor stop.
    with tempfile.TemporaryFile(dir=folder) as working_copy:
        yield from _stream(plan, lambda image: working_copy.write(image.data))
        working_copy.flush()
        yield from write_volume(path, _volume(plan, np.memmap(working_copy, np.float32, "r", shape=plan.shape)))
    return read_volume(path)


def _check(projections: Projections, settings: Settings) -> list[str]:
    """Refuse what cannot work before anything is read, and return notes on the rest."""
    count, _, width = projections.images.shape
    if (settings.centre is None or settings.stripes) and not importlib.util.find_spec("algotom"):
        raise InputError('Finding the centre and removing stripes need: pip install "napari-synthseg[tomography]"')
    if settings.centre is not None and not 0 <= settings.centre <= width - 1:
        raise InputError(f"The centre {settings.centre:g} is not on the detector, whose columns are 0 to {width - 1}.")
    paganin.decay_length(settings)
    notes = [] if projections.darks or projections.normalised else ["There are no darks, so none were subtracted."]
    if settings.stripes:
        from napari_synthseg.tomography.stripes import usable_level

        if (level := usable_level((count, width), settings)) < settings.level:
            notes.append(f"Stripe removal uses level {level}, the most that sinograms of this size allow.")
    return notes


def _checked_angles(angles: np.ndarray | None, sinogram: np.ndarray, notes: list[str]) -> np.ndarray:
    if angles is None:
        turn = turning.seen_turn(sinogram) or 180
        notes.append(f"No angles were given, so even steps of {turn / len(sinogram):.6g}° over {turn}° are assumed.")
        return turning.even_angles(len(sinogram), turn)
    stated, seen = turning.stated_turn(angles), turning.seen_turn(sinogram[np.argsort(angles)])
    if stated and seen and stated != seen:
        raise InputError(
            f"The angles cover {stated}°, but the last projection {'repeats' if seen == 360 else 'mirrors'} the first, "
            f"as after {seen}°. Give the right ones with --angles."
        )
    return angles


def _stream(plan: Plan, keep: Callable[[np.ndarray], object]) -> Job[None]:
    """Hand each slice to `keep`, in order."""
    images, threads = plan.projections.images, plan.projector.threads
    count, _, width = images.shape
    step = max(1, SLAB_BYTES // (4 * width * (count + width)))
    total, length = len(plan.rows) * plan.passes, paganin.decay_length(plan.settings)
    for start in range(0, len(plan.rows), step):
        rows, done = plan.rows[start : start + step], start * plan.passes
        slab = np.empty((len(rows), count, width), np.float32)
        for _ in read_sinograms(images, plan.detector, rows, slab, decay_length=length, threads=threads):
            yield Progress(_STAGE, done, total)
        yield from _solve_slab(plan, slab, keep, Progress(_STAGE, done, total))
    yield Progress(_STAGE, total, total)


def _solve_slab(plan: Plan, slab: np.ndarray, keep: Callable[[np.ndarray], object], before: Progress) -> Job[None]:
    workers = min(len(slab), plan.projector.threads)
    order = np.argsort(plan.projector.angles, kind="stable")  # stripe removal wants neighbouring views side by side
    projector = replace(plan.projector, angles=plan.projector.angles[order], threads=plan.projector.threads // workers)
    settings, passes, stop = plan.settings, [0] * len(slab), threading.Event()

    def solve(index: int) -> np.ndarray:
        def count_pass() -> None:
            if stop.is_set():
                raise CancelledError
            passes[index] += 1

        sinogram = slab[index, order]
        if settings.stripes:
            from napari_synthseg.tomography.stripes import remove_stripes

            sinogram = remove_stripes(sinogram, settings)
        if settings.method == "cgls":
            return solvers.cgls(sinogram, projector, settings.iterations, count_pass)
        count_pass()
        return solvers.fbp(sinogram, projector, settings.window)

    pool = ThreadPoolExecutor(workers)
    try:
        for future in [pool.submit(solve, index) for index in range(len(slab))]:
            while wait([future], _POLL_SECONDS).not_done:
                yield replace(before, done=before.done + sum(passes))
            keep(future.result())
            yield replace(before, done=before.done + sum(passes))
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _volume(plan: Plan, voxels: Array) -> Volume:
    side = plan.settings.pixel_size
    return Volume(voxels, (side, side, side) if side else None, offset=(plan.rows.start, 0, 0))
