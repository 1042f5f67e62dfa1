"""The foot of the dock: the latest message, and the job under way."""

from qtpy.QtWidgets import QProgressBar, QVBoxLayout, QWidget

from napari_synthseg.progress import Progress
from napari_synthseg.widgets.activity import Activity
from napari_synthseg.widgets.controls import Button, Note, column, row


def time_left(seconds: float) -> str:
    """Coarse enough not to flicker."""
    if seconds < 55:
        return f"about {max(5, round(seconds / 5) * 5)} s left"
    minutes = round(seconds / 60)
    return f"about {minutes} min left" if minutes < 90 else f"about {minutes / 60:.1f} h left"


class Footer(QWidget):
    def __init__(self, activity: Activity) -> None:
        super().__init__()
        self._activity = activity
        self.message, self.stage = Note(), Note("Working")
        self.bar = QProgressBar()
        self.stop = Button("Stop", self._stop, activity)
        self.stop.setFixedWidth(70)
        self._job = column(self.stage, row(self.bar, self.stop))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.message)
        layout.addWidget(self._job)
        activity.said.connect(self.message.tell)
        activity.progressed.connect(self._on_progress)
        activity.changed.connect(self._on_change)
        self._on_change()

    def _stop(self) -> None:
        self._activity.stop()
        self.stop.setEnabled(False)

    def _on_progress(self, progress: Progress, seconds: float | None) -> None:
        self.stage.setText(progress.stage if seconds is None else f"{progress.stage}, {time_left(seconds)}")
        self.bar.setRange(0, progress.total)
        self.bar.setValue(progress.done)

    def _on_change(self) -> None:
        self._job.setVisible(self._activity.busy)
        self.stop.setEnabled(True)
