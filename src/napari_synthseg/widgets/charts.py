"""Small charts and pictures, drawn with Qt in the colours of the theme."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QImage, QPainter, QPen, QPolygonF
from qtpy.QtWidgets import QSizePolicy, QWidget

_CAPTION = 16  # pixels
_BLUE = "#3d9be0"


class Trace(NamedTuple):
    """Heights from 0 to 1 at even steps, over the first `reach` of the width. Without a colour it is filled in grey."""

    heights: np.ndarray
    colour: str | None = None
    reach: float = 1.0


def histogram_trace(counts: np.ndarray, tallest: float, colour: str | None = None) -> Trace:
    """On a square-root scale, so that a rare phase still shows."""
    return Trace(np.sqrt(counts / (tallest or 1)), colour)


def loss_trace(losses: Sequence[float], share: float) -> Trace:
    parts = np.array_split(np.nan_to_num(losses), min(len(losses), 120))
    heights = np.array([part.mean() for part in parts])
    return Trace(heights / (heights.max() or 1), _BLUE, share)


class Chart(QWidget):
    def __init__(self, height: int, tip: str) -> None:
        super().__init__()
        self.traces: Sequence[Trace] = ()
        self._captions = ("", "", "")
        self.setFixedHeight(height)
        self.setToolTip(tip)

    def plot(self, traces: Sequence[Trace], left: str = "", middle: str = "", right: str = "") -> None:
        self.traces, self._captions = traces, (left, middle, right)
        self.update()

    def paintEvent(self, event: Any) -> None:
        ink = self.palette().windowText().color()
        area = QRectF(self.rect()).adjusted(1, 2, -1, -_CAPTION)
        painter = QPainter(self)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.fillRect(area, _faint(ink, 14))
        for heights, colour, reach in self.traces:
            xs = area.left() + np.linspace(0, reach, len(heights)) * area.width()
            ys = area.bottom() - np.clip(heights, 0, 1) * (area.height() - 2)
            line = [QPointF(x, y) for x, y in zip(xs.tolist(), ys.tolist(), strict=True)]
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(_faint(QColor(colour), 40) if colour else _faint(ink, 80))
            painter.drawPolygon(QPolygonF([area.bottomLeft(), *line, QPointF(xs[-1], area.bottom())]))
            if colour:
                painter.setPen(QPen(QColor(colour), 1.6))
                painter.drawPolyline(QPolygonF(line))
        painter.setPen(_faint(ink, 190))
        flags = Qt.AlignmentFlag
        for caption, side in zip(self._captions, (flags.AlignLeft, flags.AlignHCenter, flags.AlignRight), strict=True):
            painter.drawText(self.rect(), side | flags.AlignBottom, caption)
        painter.end()


class Picture(QWidget):
    """Greys with a caption, with every voxel a sharp square."""

    def __init__(self, caption: str) -> None:
        super().__init__()
        self.pixels: np.ndarray | None = None
        self._caption = caption
        self.setFixedHeight(176 + _CAPTION)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)

    def display(self, greys: np.ndarray | None, limits: Sequence[float] = (0, 1), gamma: float = 1) -> None:
        self.pixels = None
        if greys is not None:
            shares = np.nan_to_num((greys.astype(float) - limits[0]) / (limits[1] - limits[0])).clip(0, 1)
            self.pixels = np.ascontiguousarray(255 * shares**gamma, dtype=np.uint8)
        self.update()

    def paintEvent(self, event: Any) -> None:
        ink = self.palette().windowText().color()
        edge = min(self.width(), self.height() - _CAPTION)
        area = QRectF((self.width() - edge) / 2, 0, edge, edge)
        painter = QPainter(self)
        painter.fillRect(area, _faint(ink, 14))
        if self.pixels is not None:
            height, width = self.pixels.shape
            zoom = edge / max(height, width)
            voxels = self.pixels.tobytes()
            image = QImage(voxels, width, height, width, QImage.Format.Format_Grayscale8)
            painter.drawImage(QRectF(area.left(), 0, width * zoom, height * zoom), image)
        painter.setPen(ink)
        painter.drawText(self.rect(), Qt.AlignmentFlag.AlignHCenter | Qt.AlignmentFlag.AlignBottom, self._caption)
        painter.end()


def _faint(colour: QColor, alpha: int) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), alpha)
