"""The scan's histogram, its mask and the greys under the clicks, kept up to date in the background."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from qtpy.QtCore import QObject

from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Box, PhaseKey, SampleMask, Shape, Volume, find_mask
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.survey import slice_box, survey_slices
from napari_synthseg.widgets.jobs import JobRunner
from napari_synthseg.widgets.session import Session
from napari_synthseg.workflow.editing import with_values
from napari_synthseg.workflow.project import Project

_BINS = 96
_VOXELS_A_SLICE = 100_000
_SHIFT = 4  # voxels
_OUTSIDE = (PhaseKey("outside the sample", "#882255"),)


@dataclass(frozen=True, eq=False)
class Greys:
    mask: SampleMask
    edges: np.ndarray
    counts: np.ndarray
    span: tuple[float, float]
    """The greys that the bins cover."""
    unrelated: bool = False
    """Whether the slices look like separate images."""
    clicked: dict[Shape, float] = field(default_factory=dict)

    def histogram(self, greys: np.ndarray) -> np.ndarray:
        """Shares in the scan's own bins."""
        return np.asarray(np.histogram(greys, self.edges)[0] / greys.size)


def look_at(scan: Volume, project: Project, known: Greys | None) -> Job[Greys]:
    """What is `known` is kept, unless a click shows that the automatic mask left out a part of the sample."""
    from napari_synthseg.fitting.marks import grey_under

    voxels = [(z or 0, y, x) for _, z, y, x in project.clicks]
    new = [voxel for voxel in voxels if not known or voxel not in known.clicked]
    if not known or (project.choices.mask == "auto" and not all(_inside(scan, known.mask, voxel) for voxel in new)):
        flat = project.recipe.dimensions == 2
        mask = project.mask(scan) or find_mask(scan, keep=np.array(voxels), separate_slices=flat)
        known = replace((yield from _histogram(scan, mask)), unrelated=_unrelated(scan))
    clicked = {}
    for voxel in voxels:
        yield Progress("Reading the clicks")
        old = known.clicked.get(voxel)
        clicked[voxel] = grey_under(scan, voxel, project.recipe.dimensions) if old is None else old
    return replace(known, clicked=clicked)


def _inside(scan: Volume, mask: SampleMask, voxel: Shape) -> bool:
    z, y, x = (slice(at, at + 1) for at in voxel)
    return bool(mask.inside((z, y, x), scan.read((z, y, x))).all())


def _unrelated(scan: Volume) -> bool:
    """In a volume the next slice is about as like a slice as that is like itself, moved by a few voxels."""
    depth, height, width = scan.shape
    if depth < 2 or width < 8 * _SHIFT:
        return False
    rows, columns = (slice(max(length // 2 - 128, 0), length // 2 + 128) for length in (height, width))
    apart = []
    for z in np.linspace(0, depth - 2, 5).astype(int):
        one, next_one = np.nan_to_num(scan.read((slice(z, z + 2), rows, columns)).astype(float), posinf=0, neginf=0)
        apart.append(np.std(one - next_one) > 1.2 * np.std(one[:, _SHIFT:] - one[:, :-_SHIFT]))
    return bool(np.mean(apart) > 0.5)


def _histogram(scan: Volume, mask: SampleMask) -> Job[Greys]:
    parts = []
    for z in survey_slices(scan.shape, 9):
        box = slice_box(scan.shape, z)
        plane = scan.read(box)
        parts.append(plane[mask.inside(box, plane)][:: plane.size // _VOXELS_A_SLICE + 1])
        yield Progress("Reading the scan")
    greys = np.concatenate(parts).astype(float)
    low, high = span = np.quantile(greys, [0.0005, 0.9995], method="nearest") if greys.size else (0, 1)
    width = (high - low) / _BINS or 1
    if scan.data.dtype.kind != "f":  # bins that hold unequal numbers of levels would draw a comb
        low, width = round(low) - 0.5, np.ceil(width)
    edges = low + width * np.arange((high - low) / width + 1.5)
    return Greys(mask, edges, np.histogram(greys, edges)[0] / max(greys.size, 1), (span[0], span[1]))


class GreyWatch(QObject):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.greys: Greys | None = None
        self.fault = ""
        self._view: object = None
        self._marks: object = None
        self._runner = JobRunner(self)
        self._runner.returned.connect(self._on_return)
        self._runner.failed.connect(self._on_failure)
        session.changed.connect(self._update)
        session.scan_chosen.connect(self.close)
        for turns in session.arriving, session.marks.taking_up:
            turns.ended.connect(session.catch_up)

    def close(self) -> None:
        self._runner.cancel()
        self.greys, self.fault, self._view = None, "", None

    def by_phase(self) -> list[list[float]]:
        clicked = self.greys.clicked if self.greys else {}
        found = [(phase, clicked.get((z or 0, y, x))) for phase, z, y, x in self._session.marks.clicks()]
        names = self._session.recipe.names
        return [[grey for phase, grey in found if phase == name and grey is not None] for name in names]

    def typical(self) -> dict[int, float]:
        """The median grey under the clicks of each label that has any."""
        return {label: float(np.median(greys)) for label, greys in enumerate(self.by_phase(), start=1) if greys}

    def _update(self) -> None:
        session = self._session
        if session.scan is None:
            return
        project = session.project()
        view, marks = (session.outlook(), project.recipe.dimensions), {click[1:] for click in project.clicks}
        if (view, marks) != (self._view, self._marks):
            self.greys = self.greys if view == self._view else None
            if session.arriving.busy or session.marks.taking_up.busy:  # reading now would slow the window by half
                self._runner.cancel()
                self._marks = None
                return
            self._view, self._marks = view, marks
            self._runner.start(partial(look_at, session.volume(), project, self.greys))

    def _on_return(self, greys: Greys) -> None:
        session = self._session
        old, self.greys, self.fault = self.greys, greys, ""
        fresh, session.work.looked_at = not session.work.looked_at, True
        if fresh and greys.unrelated and session.recipe.dimensions == 3 and not session.marks.clicks():
            session.activity.say("Each slice looks unlike the next, so they are taken as separate images.")
            session.work.recipe = with_values(session.recipe, dimensions=2)
        if old is None or old.mask is not greys.mask:
            if greys.mask.excluded:
                options = {"name": "Outside the sample", "opacity": 0.4, "visible": "outside" in session.shown}
                session.overlays.show_labels("outside", _outside(session.volume(), greys.mask), _OUTSIDE, **options)
            else:
                session.overlays.remove("outside")
        session.changed.emit()

    def _on_failure(self, message: str) -> None:
        self.fault = message
        self._session.overlays.remove("outside")
        self._session.changed.emit()


def _outside(scan: Volume, mask: SampleMask) -> LazyArray:
    def load(box: Box) -> np.ndarray:
        return ~mask.inside(box, scan.read(box))

    return LazyArray("The mask", scan.shape, np.dtype(np.uint8), load)
