"""Training in the background, with the slice in view segmented now and then as it goes."""

import threading
import time
from contextlib import closing
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from qtpy.QtCore import QObject, Signal

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Box, Volume
from napari_synthseg.widgets.activity import Task
from napari_synthseg.widgets.segmentation import Segmenting, stoppable
from napari_synthseg.widgets.session import Session
from napari_synthseg.widgets.view import region_in_view
from napari_synthseg.widgets.work import Trained, with_recipe
from napari_synthseg.workflow.editing import restyled
from napari_synthseg.workflow.paint import Paint
from napari_synthseg.workflow.project import Project

if TYPE_CHECKING:
    from napari_synthseg.networks.model import Model
    from napari_synthseg.workflow.train import AnyTrainer

_GLIMPSE_EDGES = {2: 768, 3: 256}
_GLIMPSE_SHARE = 0.1  # of the time
_GLIMPSE_SECONDS = 1.5  # at least, between two


@dataclass(frozen=True, kw_only=True)
class Glimpse(Progress):
    box: Box
    labels: np.ndarray


@dataclass(eq=False)
class Run:
    """One training, which may be stopped and taken up again."""

    scan: Volume
    project: Project
    start: Model | None
    """The model to refine, if it is not a new one."""
    lesson: object
    outlook: object
    in_view: Box
    trainer: AnyTrainer | None = None
    losses: list[float] = field(default_factory=list)
    share: float = 0.0
    """Of the work, that is done."""
    device: str = ""
    finished: bool = False
    kept: Trained | None = None
    """The model as it stood at the last stop."""

    _lock: threading.Lock = field(default_factory=threading.Lock)

    def go(self) -> Job[Trained]:
        with self._lock:  # the thread of a dock that was closed may still be in its last step
            try:
                return (yield from self._train())
            except Exception:
                self.trainer, self.losses = None, []  # a step that broke off may have left the network half changed
                raise

    def _train(self) -> Job[Trained]:
        from napari_synthseg.workflow.train import prepare_refinement, prepare_training

        scan, project, choices = self.scan, self.project, self.project.choices
        if self.trainer is None:
            marks, mask = (scan, project.clicks, project.strokes()), project.mask(scan)
            shared: dict[str, Any] = {"seed": choices.seed, "mask": mask, "geometry": project.lent("geometry")}
            self.trainer = yield from (
                prepare_refinement(self.start, *marks, **shared)
                if self.start
                else prepare_training(project.recipe, *marks, effort=choices.effort, method=choices.method, **shared)
            )
        due = time.monotonic() + _GLIMPSE_SECONDS
        with closing(self.trainer.run()) as steps:
            for progress in steps:
                if (loss := getattr(progress, "loss", None)) is not None:
                    self.losses.append(loss)
                    self.share, self.device = progress.done / progress.total, getattr(progress, "device", "")
                yield progress
                if loss is not None and (began := time.monotonic()) > due:
                    yield from self._glimpse(progress)
                    due = time.monotonic() + max(_GLIMPSE_SECONDS, (time.monotonic() - began) / _GLIMPSE_SHARE)
        self.finished = True
        return (yield from self.keep())

    def keep(self) -> Job[Trained]:
        """The model as it stands."""
        from napari_synthseg.workflow.segment import Match

        assert self.trainer is not None
        yield Progress("Keeping the model", 0, 0)
        origin = f"The model was {'refined' if self.start else 'trained'} on {self.device}"
        origin += "." if self.finished else f", and stopped at {self.share:.0%}."
        findings = self.trainer.findings() if self.finished else ()
        match = Match(self.trainer.survey.scale, self.trainer.survey.mask)
        return Trained(self.trainer.model(), origin, self.lesson, findings, match, self.outlook)

    def _glimpse(self, at: Progress) -> Job[None]:
        from napari_synthseg.workflow.segment import Match, TileDone, segment_tiles

        assert self.trainer is not None
        match = Match(self.trainer.survey.scale, self.trainer.survey.mask)
        for tile in segment_tiles(self.scan, stoppable(self.trainer.model()), match, views=1, region=self.in_view):
            if isinstance(tile, TileDone):
                yield Glimpse(at.stage, at.done, at.total, box=tile.box, labels=tile.labels)
            else:
                yield Progress(at.stage, at.done, at.total)


class Training(QObject):
    """A run changes the model only when it ends well or is stopped. The model before it is kept, to go back to."""

    advanced = Signal()

    def __init__(self, session: Session, segmenting: Segmenting) -> None:
        super().__init__(session)
        self._session, self._segmenting = session, segmenting
        self._looked = 0.0

    @property
    def can_go_on(self) -> bool:
        run = self._session.work.run
        return bool(run and run.losses and not run.finished and run.lesson == self._session.lesson())

    def train(self) -> None:
        project = self._session.project()
        marked = self._session.marks.marked(project.recipe.names)
        bare = [phase.name for phase in project.recipe.phases if phase.name not in marked and not phase.grey]
        if bare and not (project.choices.method.labels_only or project.lent("labels")):
            raise InputError(f"Click on {bare[0]} in the scan first, in the Sample step.")
        self._begin(project, None)

    def refine(self) -> None:
        """The model starts from what it has learnt and estimated, but of the material as it is now described."""
        project, model = self._session.project(), self._session.trained().model
        said = {key: getattr(project.recipe, key) for key in ("phases", "imaging", "unit")}
        if not model.recipe.known_voxel_size:
            estimates = model.recipe.estimates.model_copy(update={"voxel_size": project.recipe.known_voxel_size})
            said |= {"voxel_size": project.recipe.voxel_size, "estimates": estimates}
        self._begin(project, with_recipe(model, model.recipe.model_copy(update=said)))

    def go_on(self) -> None:
        assert self._session.work.run is not None
        self._run(self._session.work.run)

    def go_back(self) -> None:
        """Swap the model for the one before it."""
        if previous := self._session.work.previous:
            self._session.work.run = None
            self._session.adopt(previous)
            self._session.activity.say("The previous model is in use again.")
            self.show_result()

    def _begin(self, project: Project, start: Model | None) -> None:
        session = self._session
        if project.recipe.unit == "um" and not project.recipe.known_voxel_size:
            raise InputError("The sizes are in µm, so the voxel size is needed. Type it in the Sample step.")
        self._run(Run(session.volume(), project, start, session.lesson(), session.outlook(), self._in_view()))

    def _run(self, run: Run) -> None:
        self._segmenting.reserve_layer()
        self._session.activity.start(Task("Training", run.go, self._take, self._on_progress, self._on_stop))
        self._session.work.run = run
        self._session.activity.say("")
        self._session.changed.emit()

    def _in_view(self) -> Box:
        session = self._session
        return region_in_view(session.viewer, session.scan, edge=_GLIMPSE_EDGES[session.recipe.dimensions])

    def _on_progress(self, progress: Progress) -> None:
        run = self._session.work.run
        assert run is not None
        if isinstance(progress, Glimpse):
            paint = Paint(run.scan.shape)
            paint[progress.box] = progress.labels
            self._segmenting.show_glimpse(paint)
        if time.monotonic() > self._looked + 0.2:
            self._looked, run.in_view = time.monotonic(), self._in_view()
            self.advanced.emit()

    def _on_stop(self) -> None:
        run = self._session.work.run
        if run and run.losses:
            self._session.activity.start(Task("Training", run.keep, self._take, None, self._on_stop))

    def _take(self, trained: Trained) -> None:
        session, work = self._session, self._session.work
        assert work.run is not None
        trained.restyle(session.recipe)
        if work.run.lesson == session.lesson():  # the preview now shows what training found
            work.recipe = work.recipe.with_estimates(restyled(trained.model.recipe, work.recipe).estimates)
        if work.trained and work.trained is work.run.kept:
            work.trained = work.previous
        work.run.kept = trained
        session.adopt(trained)
        session.activity.say("Training has finished." if work.run.finished else "Stopped. The model is kept as it is.")
        self.show_result()

    def show_result(self) -> None:
        """A refinement redoes what was on screen before it. Otherwise the slice in view is enough to judge by."""
        work = self._session.work
        if work.run and work.run.start and work.run.finished and work.result and work.result.complete:
            self._segmenting.everything()
        else:
            self._segmenting.first_look()
