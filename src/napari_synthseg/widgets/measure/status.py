"""The line at the foot of the dock, through which every tab runs its work."""

from collections.abc import Callable
from typing import Any

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QGridLayout, QLabel, QProgressBar, QPushButton, QWidget

from napari_synthseg.progress import Job, Progress
from napari_synthseg.widgets.jobs import JobRunner


def note() -> QLabel:
    """A label in which a phase's name stays text."""
    label = QLabel()
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
    label.setWordWrap(True)
    return label


class Status(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.runner, self.message = JobRunner(self), note()
        self._bar, self._stop = QProgressBar(), QPushButton("Stop")
        self._then: Callable[[Any], object] = self.say
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.message, 0, 0, 1, 2)
        layout.addWidget(self._bar, 1, 0)
        layout.addWidget(self._stop, 1, 1)
        self._stop.clicked.connect(self.runner.stop)
        self.runner.progressed.connect(self._progressed)
        self.runner.returned.connect(self._returned)
        self.runner.failed.connect(self.say)
        self.runner.stopped.connect(self._stopped)
        self.runner.ended.connect(self._show_bar)
        self._show_bar()

    def say(self, text: str) -> None:
        self.message.setText(text)

    def run(self, make_job: Callable[[], Job[Any]], then: Callable[[Any], object]) -> None:
        """`then` gets the result on the GUI thread. Work under way is never dropped for a stray click."""
        if self.runner.busy:
            return
        self._then = then
        self.runner.start(make_job)
        self._progressed(Progress("Starting"))
        self._show_bar()

    def _progressed(self, progress: Progress) -> None:
        self.say(f"{progress.stage}…")
        self._bar.setValue(100 * progress.done // progress.total)

    def _returned(self, result: object) -> None:
        self.say("")
        self._then(result)

    def _stopped(self) -> None:
        self.say("Stopped.")

    def _show_bar(self) -> None:
        self._bar.setVisible(self.runner.busy)
        self._stop.setVisible(self.runner.busy)
