"""The one way in which docks run work in the background."""

import inspect
import logging
import threading
import time
from collections.abc import Callable, Generator
from contextlib import closing
from typing import Any

from qtpy.QtCore import QCoreApplication, QObject, QTimer, Signal

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress
from napari_synthseg.widgets.stalls import warm_up

type Steps = Generator[None]

logger = logging.getLogger(__name__)

_OUT_OF_MEMORY = "There was not enough memory. Close other programs or layers, or work on a smaller region."
_OUT_OF_MEMORY_SIGNS = ("out of memory", "can't allocate memory", "not enough memory")  # torch's, as RuntimeError
_REPORT_SECONDS = 0.05  # at least, between two plain reports of a stage: a progress bar redraws for each
_WAIT_MS, _MOST_WAITS = 25, 4
_DRAW_MS, _MOST_DRAWING = 10, 0.3  # the second is in seconds

_running = threading.local()


class _StoppedError(BaseException):
    """Not an Exception, so that no library on the way mistakes it for a failure."""


def check_stop() -> None:
    """End the calling job here if it has been told to stop. It is for work that is long between two yields."""
    if (stop := getattr(_running, "stop", None)) and stop.is_set():
        raise _StoppedError


def explain(error: Exception) -> str:
    """A failure in words for the user. What is not their input's fault is logged as well."""
    if isinstance(error, InputError | OSError):
        return str(error)
    if isinstance(error, MemoryError) or any(sign in str(error) for sign in _OUT_OF_MEMORY_SIGNS):
        return _OUT_OF_MEMORY
    logger.error("A job failed", exc_info=error)
    return f"{type(error).__name__}: {error}"


class JobRunner(QObject):
    """Runs one job at a time and reports on the GUI thread. A newer job silences and replaces an older one.

    It uses plain threads: superqt's generator workers swallow RuntimeError, which is what torch raises, and share a
    pool in which two long jobs starve the preview.
    """

    progressed = Signal(object)
    returned = Signal(object)
    failed = Signal(str)
    stopped = Signal()
    ended = Signal()  # after whichever of the last three applies

    _relayed = Signal(object, str, object)

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self._stop: threading.Event | None = None
        self._thread: threading.Thread | None = None
        self._drawn = threading.Event()
        self._relayed.connect(self._deliver)
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.stop)

    @property
    def busy(self) -> bool:
        return self._stop is not None

    def start(self, make_job: Callable[[], Job[Any]]) -> None:
        """`make_job` is called on the thread, so it may import slow libraries. It must not touch widgets."""
        self.stop()
        self._stop, self._drawn = threading.Event(), threading.Event()
        QTimer.singleShot(_DRAW_MS, self._drawn.set)
        self._thread = threading.Thread(target=self._work, args=(make_job, self._stop, self._thread))
        self._thread.start()

    def stop(self) -> None:
        """End the job at its next yield."""
        if self._stop:
            self._stop.set()

    def cancel(self) -> None:
        """Stop the job, and report nothing more of it."""
        self.stop()
        self._stop = None

    def wait(self) -> None:
        """Block until the thread has ended."""
        if self._thread:
            self._drawn.set()
            self._thread.join()

    def _work(self, make_job: Callable[[], Job[Any]], stop: threading.Event, older: threading.Thread | None) -> None:
        if older:
            older.join()
        self._drawn.wait(_MOST_DRAWING)  # what the press changed is drawn first, or the two would share the GIL
        _running.stop = stop
        try:
            warm_up()
            check_stop()
            with closing(make_job()) as job:
                stage, due = "", 0.0
                while not stop.is_set() and threading.main_thread().is_alive():
                    progress = next(job)
                    if type(progress) is not Progress or progress.stage != stage or time.monotonic() > due:
                        stage, due = getattr(progress, "stage", ""), time.monotonic() + _REPORT_SECONDS
                        self._relay(stop, "progressed", progress)
            self._relay(stop, "stopped")
        except StopIteration as end:
            self._relay(stop, "returned", end.value)
        except _StoppedError:
            self._relay(stop, "stopped")
        except Exception as error:
            self._relay(stop, "failed", explain(error))

    def _relay(self, stop: threading.Event, signal: str, *values: object) -> None:
        try:
            self._relayed.emit(stop, signal, values)
        except RuntimeError:  # the dock has been deleted, so nobody wants the result
            stop.set()

    def _deliver(self, stop: threading.Event, signal: str, values: tuple[object, ...]) -> None:
        if stop is not self._stop:
            return
        last = signal != "progressed"
        if last:
            self._stop = None
        getattr(self, signal).emit(*values)
        if last:
            self.ended.emit()


class Turns(QObject):
    """Work that needs the GUI thread, such as adding several layers. At each yield the window catches up."""

    ended = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._work: Steps | None = None
        self._timer = QTimer(self)
        self._timer.setSingleShot(True)
        self._timer.timeout.connect(self._on_time)
        self._waiting_since, self._waits = 0.0, 0

    @property
    def busy(self) -> bool:
        return self._work is not None

    def start(self, work: Steps) -> None:
        """In place of any other. Its first turn is taken at once."""
        self._work = work
        self._take_turn()

    def cancel(self) -> None:
        """The work's own doings do not cancel it."""
        if self._work and inspect.getgeneratorstate(self._work) != inspect.GEN_RUNNING:
            self._work = None
            self.ended.emit()

    def _wait(self, count: int) -> None:
        self._waiting_since, self._waits = time.monotonic(), count
        self._timer.start(_WAIT_MS)

    def _on_time(self) -> None:
        """A late timer shows that the window was still drawing the last turn's changes, so it has had no rest."""
        if 1000 * (time.monotonic() - self._waiting_since) > 2 * _WAIT_MS and self._waits < _MOST_WAITS:
            self._wait(self._waits + 1)
        else:
            self._take_turn()

    def _take_turn(self) -> None:
        if work := self._work:
            more = False
            try:
                more = next(work, False) is None
            finally:
                if more:
                    self._wait(1)
                elif self._work is work:
                    self._work = None
                    self.ended.emit()
