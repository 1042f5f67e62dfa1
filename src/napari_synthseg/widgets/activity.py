"""The dock's one long job, and what the user is told."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from qtpy.QtCore import QObject, Signal

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress
from napari_synthseg.widgets.jobs import JobRunner, explain


@dataclass(frozen=True)
class Task:
    """`job` is made and run on a thread. The others are called on the GUI thread."""

    name: str
    job: Callable[[], Job[Any]]
    returned: Callable[[Any], None]
    progressed: Callable[[Progress], None] | None = None
    stopped: Callable[[], None] | None = None
    fills: str | None = None
    """The role of a layer without which the job is pointless."""


class Activity(QObject):
    said = Signal(str, bool)  # the message, and whether it is a warning
    progressed = Signal(object, object)  # the progress, and the seconds left in its stage where they can be told
    changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.task: Task | None = None
        self._stage_began = Progress(""), 0.0
        self._runner = JobRunner(self)
        self._runner.progressed.connect(self._on_progress)
        self._runner.returned.connect(self._on_return)
        self._runner.stopped.connect(self._on_stop)
        self._runner.failed.connect(self._on_failure)

    @property
    def busy(self) -> bool:
        return self.task is not None

    def say(self, message: str) -> None:
        self.said.emit(message, False)

    def warn(self, message: str) -> None:
        self.said.emit(message, True)

    @contextmanager
    def reporting(self) -> Iterator[None]:
        """Turn what the user can mend into a message."""
        try:
            yield
        except (InputError, OSError, MemoryError) as error:
            self.warn(explain(error))

    def start(self, task: Task) -> None:
        if self.task:
            raise InputError(f"{self.task.name} is under way. Wait for it, or press Stop.")
        self.task = task
        self._stage_began = Progress(""), 0.0
        self._runner.start(task.job)
        self.progressed.emit(Progress(task.name, 0, 0), None)
        self.changed.emit()

    def stop(self) -> None:
        self._runner.stop()

    def cancel(self, because: str) -> None:
        """Drop the job and all that it has yet to report."""
        if self.task:
            self._runner.cancel()
            with self._ending() as task:
                self.warn(f"{task.name} was stopped because {because}.")

    def _on_progress(self, progress: Progress) -> None:
        first, began = self._stage_began
        if first.stage != progress.stage:
            first, began = self._stage_began = progress, time.monotonic()
        elapsed, done = time.monotonic() - began, progress.done - first.done
        left = elapsed / done * (progress.total - progress.done) if done > 0 and elapsed > 2 else None
        self.progressed.emit(progress, left)
        if self.task and self.task.progressed:
            self.task.progressed(progress)

    def _on_return(self, result: object) -> None:
        with self._ending() as task:
            task.returned(result)

    def _on_stop(self) -> None:
        with self._ending() as task:
            self.say(f"{task.name} was stopped.")
            if task.stopped:
                task.stopped()

    def _on_failure(self, message: str) -> None:
        with self._ending() as task:
            self.warn(f"{task.name} failed. {message}")

    @contextmanager
    def _ending(self) -> Iterator[Task]:
        task, self.task = self.task, None
        assert task is not None
        with self.reporting():
            yield task
        self.changed.emit()
