"""Unsaved work goes to a recovery folder within seconds, and is offered again when the same scan is next opened."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import Any

from napari.utils.events import disconnect_events
from qtpy.QtCore import QObject, QTimer

from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import Volume
from napari_synthseg.widgets.jobs import JobRunner
from napari_synthseg.widgets.session import Session
from napari_synthseg.widgets.work import Work
from napari_synthseg.workflow.project import PAINT_NAMES, Project, write_project
from napari_synthseg.workflow.project_recovery import new_recovery, recoveries

INTERVAL_MS = 2000


class Autosave(QObject):
    """It looks for changes on a timer, because undo and scripts change paint without a word."""

    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._session = session
        self.offer: Path | None = None
        self._writer, self._finder = JobRunner(self), JobRunner(self)
        self._writer.failed.connect(self._on_failure)
        self._finder.returned.connect(self._on_found)
        self._failed = False
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._save)
        self._timer.start(INTERVAL_MS)
        session.leaving.connect(self.flush)
        session.scan_chosen.connect(self._look)
        self._losing = False
        session.viewer.layers.events.removing.connect(self._before_removal)
        session.viewer.layers.events.removed.connect(self._after_removal)

    def close(self) -> None:
        self._timer.stop()
        self._finder.cancel()
        disconnect_events(self._session.viewer.layers.events, self)

    def flush(self) -> None:
        """A project that has only half arrived is not work to keep."""
        if not self._session.arriving.busy:
            self.write_now()

    def write_now(self) -> None:
        self._writer.wait()
        if project := self._unwritten():
            with self._session.activity.reporting():
                _write(self._session.work, project, self._session.volume())

    def forget(self) -> None:
        """The work is safe in a project."""
        self._writer.wait()
        work = self._session.work
        if work.recovery:
            shutil.rmtree(work.recovery, ignore_errors=True)
        work.recovery = work.autosaved = None

    def discard_offer(self) -> None:
        if self.offer:
            shutil.rmtree(self.offer, ignore_errors=True)
        self._on_found(None)

    def _unwritten(self) -> Project | None:
        session = self._session
        if session.scan is None:
            return None
        project = _own(session.project())
        worth_keeping = project.clicks or project.paint or project.model
        last = session.work.autosaved or session.work.saved
        return project if worth_keeping and not (last and project.same_work(_own(last))) else None

    def _save(self) -> None:
        if not (self._writer.busy or self._session.arriving.busy) and (project := self._unwritten()):
            work, scan = self._session.work, self._session.volume()

            def job() -> Job[None]:
                _write(work, project, scan)
                yield Progress("Saved")

            self._writer.start(job)

    def _before_removal(self, event: Any) -> None:
        session = self._session
        self._losing = session.viewer.layers[event.index] in session.overlays.each("clicks", *PAINT_NAMES)
        if self._losing:
            self.flush()

    def _after_removal(self) -> None:
        """Closing the viewer deletes layers too. What they held is set aside, where no later save overwrites it."""
        work = self._session.work
        if self._losing and not (work.autosaved and work.autosaved.same_work(_own(self._session.project()))):
            self.offer = work.recovery or self.offer
            work.recovery, work.autosaved = None, _own(self._session.project())

    def _look(self) -> None:
        self.offer = None
        self._finder.cancel()
        if self._session.scan is not None and not (self._session.work.recovery or self._session.work.folder):
            scan = self._session.volume()

            def job() -> Job[Path | None]:
                yield Progress("Looking")
                return next(iter(recoveries(scan)), None)

            self._finder.start(job)

    def _on_found(self, folder: Path | None) -> None:
        self.offer = folder
        self._session.changed.emit()

    def _on_failure(self, message: str) -> None:
        if not self._failed:
            self._session.activity.warn(f"Your work cannot be kept safe from a crash, so save it soon. {message}")
        self._failed = True


def _own(project: Project) -> Project:
    """Borrowed layers may be too large to write every few seconds."""
    return replace(project, borrowed={})


def _write(work: Work, project: Project, scan: Volume) -> None:
    work.recovery = work.recovery or new_recovery(scan)
    write_project(work.recovery, project, scan, None, written=work.autosaved if work.recovery.exists() else None)
    work.autosaved = project
