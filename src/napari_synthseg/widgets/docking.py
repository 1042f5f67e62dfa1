"""What a widget must know about living in napari's window."""

from collections.abc import Callable
from functools import partial
from typing import Any

from napari.components.overlays import BrushCircleOverlay
from qtpy.QtCore import QEvent, QObject, Qt, QTimer
from qtpy.QtWidgets import QMainWindow, QOpenGLWidget, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from napari_synthseg.widgets.layers import unwrapped
from napari_synthseg.widgets.stalls import SHORT_PAUSES

WIDTH = 410  # pixels


class Dock(QWidget):
    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.viewer = unwrapped(viewer)
        SHORT_PAUSES.begin(token := object(), self.viewer)
        self._end_short_pauses = partial(SHORT_PAUSES.end, token)
        self.destroyed.connect(lambda *_, end=self._end_short_pauses: end())
        self.setMinimumWidth(WIDTH)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)

    def shut_down(self) -> None:
        """End every job, and stop listening to the viewer."""
        raise NotImplementedError

    def event(self, event: QEvent | None) -> bool:
        # A dock's X takes the widget from its parent, and sends no close event. Hiding it must not end a job.
        if event and event.type() == QEvent.Type.ParentChange and self.parent() is None:
            self.shut_down()
            self._end_short_pauses()
        elif event and event.type() == QEvent.Type.Show:
            self._guard_canvas()
        return super().event(event)

    def _guard_canvas(self) -> None:
        window: QWidget = self
        while parent := window.parentWidget():
            window = parent
        centre = window.centralWidget() if isinstance(window, QMainWindow) else None
        canvas = centre and centre.findChild(QOpenGLWidget)
        if canvas and not canvas.findChild(_ContextGuard):
            self.viewer.layers.events.removing.connect(_ContextGuard(canvas).make_current)
            for overlay in self.viewer.canvas.overlays.values():
                if isinstance(overlay, BrushCircleOverlay):
                    overlay.box = False  # or napari 0.10 leaves a small square on the scan where the brush last was


class _ContextGuard(QObject):
    """napari 0.10 frees a removed layer's buffers in whichever OpenGL context is current, which is often Qt's own.

    The canvas's context then points at freed memory, and Mesa crashes on the next draw.
    """

    def make_current(self) -> None:
        canvas: Any = self.parent()
        canvas.makeCurrent()


def deferred(action: Callable[[], None], parent: QObject, milliseconds: int = 0) -> QTimer:
    """A timer that acts once, however often it is started meanwhile."""
    timer = QTimer(parent)
    timer.setSingleShot(True)
    timer.setInterval(milliseconds)
    timer.timeout.connect(action)
    return timer


def scrolling(page: QWidget, *, fill: bool = False) -> QScrollArea:
    """The page keeps its own height, unless it is to `fill` the room."""
    area = QScrollArea()
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    content = QWidget()
    layout = QVBoxLayout(content)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.addWidget(page, stretch=fill)
    layout.addStretch(not fill)
    area.setWidget(content)
    return area
