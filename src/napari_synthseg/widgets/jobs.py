"""The one way in which docks run work in the background."""

import logging
import threading
from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QCoreApplication, QObject, Signal

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job

logger = logging.getLogger(__name__)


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
        self._relayed.connect(self._deliver)
        if application := QCoreApplication.instance():
            application.aboutToQuit.connect(self.stop)

    @property
    def busy(self) -> bool:
        return self._stop is not None

    def start(self, make_job: Callable[[], Job[Any]]) -> None:
        """`make_job` is called on the thread, so it may import slow libraries. It must not touch widgets."""
        self.stop()
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._work, args=(make_job, self._stop, self._thread))
        self._thread.start()

    def stop(self) -> None:
        """End the job at its next yield."""
        if self._stop:
            self._stop.set()

    def _work(self, make_job: Callable[[], Job[Any]], stop: threading.Event, older: threading.Thread | None) -> None:
        if older:
            older.join()
        try:
            job = make_job()
            while not stop.is_set() and threading.main_thread().is_alive():
                self._relay(stop, "progressed", next(job))
            job.close()
            self._relay(stop, "stopped")
        except StopIteration as end:
            self._relay(stop, "returned", end.value)
        except (InputError, OSError) as error:
            self._relay(stop, "failed", str(error))
        except Exception as error:
            logger.exception("A background job failed")
            self._relay(stop, "failed", f"{type(error).__name__}: {error}")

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
