"""Bringing a scan, a sample, a project or recovered work into the session."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

from qtpy.QtCore import QObject, Signal
from qtpy.QtWidgets import QWidget

from napari_synthseg.plugin.layers import LayerData, layer_data
from napari_synthseg.plugin.reader import read_layers
from napari_synthseg.plugin.sample import composite_3d
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Volume
from napari_synthseg.widgets import controls
from napari_synthseg.widgets.activity import Task
from napari_synthseg.widgets.autosave import Autosave
from napari_synthseg.widgets.borrowing import lender_data
from napari_synthseg.widgets.jobs import Steps
from napari_synthseg.widgets.layers import add_layer_data, added_gently, layer_of, set_voxel_size
from napari_synthseg.widgets.segmentation import Segmenting
from napari_synthseg.widgets.session import Session
from napari_synthseg.widgets.work import Trained
from napari_synthseg.workflow.paint import Paint
from napari_synthseg.workflow.project import (
    INDEX,
    PAINT_NAMES,
    Project,
    ScanNotFoundError,
    Use,
    find_scan,
    read_project,
)


class Opened(NamedTuple):
    scan_file: Path
    layer: LayerData
    project: Project
    lenders: dict[Use, LayerData]


def _read_layers(path: Path | None) -> Job[list[LayerData]]:
    yield Progress("Opening", 0, 0)
    return read_layers(str(path)) if path else composite_3d()


def _read_project(folder: Path, elsewhere: Path | None) -> Job[Opened | ScanNotFoundError]:
    yield Progress("Opening", 0, 0)
    try:
        path, scan = find_scan(folder, elsewhere)
    except ScanNotFoundError as error:
        return error
    project = read_project(folder, scan.shape)
    lenders = {use: lender_data(borrowed) for use, borrowed in project.borrowed.items()}
    return Opened(path, layer_data(scan, path.stem), project, lenders)


def _read_recovery(folder: Path, scan: Volume) -> Job[Project]:
    yield Progress("Restoring", 0, 0)
    return read_project(folder, scan.shape)


class Opening(QObject):
    restored = Signal()

    def __init__(self, dock: QWidget, session: Session, segmenting: Segmenting, autosave: Autosave) -> None:
        super().__init__(dock)
        self._dock, self._session, self._segmenting, self._autosave = dock, session, segmenting, autosave

    def ask_for_scan(self) -> None:
        if path := controls.ask_to_open(self._dock, "Open a scan"):
            self.open_scan(path)

    def ask_for_project(self) -> None:
        if path := controls.ask_to_open(self._dock, "Open a project", f"Projects ({INDEX})"):
            self.open_project(path.parent)

    def open_scan(self, path: Path | None = None) -> None:
        """Without a path, the sample."""
        self._session.activity.start(Task("Opening", partial(_read_layers, path), partial(self._on_layers, path)))

    def open_project(self, folder: Path, elsewhere: Path | None = None) -> None:
        folder = folder.absolute()
        job = partial(_read_project, folder, elsewhere)
        self._session.activity.start(Task("Opening", job, partial(self._on_project, folder)))

    def restore(self) -> None:
        session, folder = self._session, self._autosave.offer
        begun = session.work.recovery or not (session.work.saved and session.project().same_work(session.work.saved))
        if folder and (not begun or controls.confirm(self._dock, "Replace the present clicks, paint and model?")):
            job = partial(_read_recovery, folder, session.volume())
            session.activity.start(Task("Restoring", job, self._on_recovery))

    def _on_layers(self, path: Path | None, layers: list[LayerData]) -> None:
        self._arrive(self._add(path, layers))

    def _on_project(self, folder: Path, opened: Opened | ScanNotFoundError) -> None:
        session = self._session
        if isinstance(opened, ScanNotFoundError):
            session.activity.warn(str(opened))
            if path := controls.ask_to_open(self._dock, "Where is the project's scan now?"):
                self.open_project(folder, path)
            return
        self._arrive(self._add_project(folder, opened))

    def _on_recovery(self, project: Project) -> None:
        self._arrive(self._recover(project))

    def _arrive(self, steps: Steps) -> None:
        def reported() -> Steps:
            with self._session.activity.reporting():
                yield from steps

        self._autosave.flush()  # it rests while layers arrive
        self._session.arriving.start(reported())

    def _add(self, path: Path | None, layers: list[LayerData]) -> Steps:
        session, added = self._session, [layer_of(layer, path) for layer in layers]
        for layer in added:
            yield
            yield from added_gently(session.viewer, layer)
        yield
        if added[0] in session.candidates():
            session.choose(added[0])
            session.viewer.reset_view()
        elif layers[0][2] == "labels":
            session.activity.say("That file is a segmentation, so it was opened as labels.")

    def _add_project(self, folder: Path, opened: Opened) -> Steps:
        session, before = self._session, self._session.scan
        yield from self._add(opened.scan_file, [opened.layer])
        if session.scan is not before:
            for use, layer in opened.lenders.items():
                yield
                session.borrow(use, add_layer_data(session.viewer, layer))
            yield from self._take(opened.project, "The model is from the project.")
            work = session.work
            work.folder, work.scan_file, work.saved = folder, opened.scan_file, session.project()
            session.activity.say(f"Opened {folder.name}.")
            session.changed.emit()

    def _recover(self, project: Project) -> Steps:
        yield from self._take(project, "The model was restored with your work.")
        self._autosave.write_now()
        if self._session.work.recovery:
            self._autosave.discard_offer()
        self._session.activity.say("Your work is restored. Save it as a project to keep it.")

    def _take(self, project: Project, origin: str) -> Steps:
        yield
        session, work = self._session, self._session.work
        work.recipe, work.choices, work.run, session.phase = project.recipe, project.choices, None, 0
        work.trained = Trained(project.model, origin) if project.model else None
        own = session.volume().voxel_size
        if (size := project.recipe.voxel_size or own or project.recipe.estimates.voxel_size) and size != own:
            set_voxel_size(session.scan, size)
            session.viewer.reset_view()
        session.marks.set_clicks(project.clicks)
        session.marks.show_clicks()
        for name in PAINT_NAMES:
            if name in project.paint or session.overlays.get(name) is not None:
                yield
                session.marks.start_paint(name, project.paint.get(name, Paint(session.volume().shape)))
        yield
        self.restored.emit()
        if work.trained and work.trained.fits(work.recipe):
            yield
            self._segmenting.first_look()
