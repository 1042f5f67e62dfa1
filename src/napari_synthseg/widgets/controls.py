"""The small parts that the steps are built from."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from qtpy.QtCore import QSignalBlocker, Qt
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QHBoxLayout,
    QLabel,
    QMessageBox,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from napari_synthseg.widgets.activity import Activity

# One blue that carries white text in both of napari's themes.
_MAIN = "QPushButton:enabled { background: #0b6fb3; color: white; } QPushButton:hover { background: #1382cc; }"


class Note(QLabel):
    """Wrapped text that takes no room while it is empty. It is never read as HTML, for it may hold users' names."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)  # a long path must not widen the dock
        self.setText(text)
        if not text:
            self.hide()

    def tell(self, text: str, warning: bool = False) -> None:
        self.setText(text)
        style = "QLabel { border-left: 3px solid #e69f00; padding-left: 5px; }" if warning else ""
        if style != self.styleSheet():
            self.setStyleSheet(style)
        self.setVisible(bool(text))


class Button(QPushButton):
    """Bad input that its action meets becomes a message."""

    def __init__(self, text: str, action: Callable[[], object], activity: Activity, tip: str = "") -> None:
        super().__init__(text)
        self._action, self._activity = action, activity
        self.setToolTip(tip)
        self.clicked.connect(self._act)

    def stand_out(self, main: bool = True) -> Button:
        """Mark it as the thing to press next."""
        if bool(self.styleSheet()) != main:
            self.setStyleSheet(_MAIN if main else "")
        return self

    def _act(self) -> None:
        with self._activity.reporting():
            self._action()


class Choice(QComboBox):
    """A list of values with captions. Only the user's choices are signalled, by `activated`."""

    def __init__(self, options: Sequence[tuple[str, Any]] = (), tip: str = "") -> None:
        super().__init__()
        self._options: list[tuple[str, Any]] = []
        self.setToolTip(tip)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Fixed)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.offer(options)

    @property
    def value(self) -> Any:
        return self._options[self.currentIndex()][1] if self.currentIndex() >= 0 else None

    def offer(self, options: Sequence[tuple[str, Any]]) -> None:
        """The chosen value stays, if it is still among them."""
        if list(options) != self._options:
            value, self._options = self.value, list(options)
            with QSignalBlocker(self):
                self.clear()
                self.addItems([caption for caption, _ in options])
            self.show_value(value)

    def show_value(self, value: Any) -> None:
        values = [value for _, value in self._options]
        self.setCurrentIndex(values.index(value) if value in values else min(0, len(values) - 1))

    def wheelEvent(self, event: Any) -> None:
        event.ignore()  # scrolling the page must not change a setting on the way


class Fold(QWidget):
    """Parts that stay out of sight until they are asked for."""

    def __init__(self, title: str, *parts: QWidget | str) -> None:
        super().__init__()
        self._title, self._parts = title, column(*parts)
        self.toggle = QPushButton()
        self.toggle.setStyleSheet("QPushButton { background: transparent; text-align: left; }")
        self.toggle.clicked.connect(self._flip)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.toggle)
        layout.addWidget(self._parts)
        self._show_parts(False)

    def _flip(self) -> None:
        self._show_parts(self._parts.isHidden())

    def _show_parts(self, shown: bool) -> None:
        self._parts.setVisible(shown)
        self.toggle.setText(f"{'▾' if shown else '▸'} {self._title}")


def row(*parts: QWidget | str) -> QWidget:
    return _boxed(QHBoxLayout(), parts)


def column(*parts: QWidget | str) -> QWidget:
    return _boxed(QVBoxLayout(), parts)


def _boxed(layout: QHBoxLayout | QVBoxLayout, parts: Sequence[QWidget | str]) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for part in parts:
        layout.addWidget(QLabel(part) if isinstance(part, str) else part)
    return box


def ask_to_open(parent: QWidget, title: str, kinds: str = "") -> Path | None:
    name, _ = QFileDialog.getOpenFileName(parent, title, "", kinds)
    return Path(name) if name else None


def ask_to_save(parent: QWidget, title: str, suggestion: Path, kinds: str) -> Path | None:
    """A name that is typed without a suffix gets the suggestion's."""
    name, _ = QFileDialog.getSaveFileName(parent, title, str(suggestion), kinds)
    if not name:
        return None
    path = Path(name)
    if path.suffix:
        return path
    path = path.with_suffix(suggestion.suffix)
    return path if not path.exists() or confirm(parent, f"{path.name} exists. Replace it?") else None


def confirm(parent: QWidget, question: str) -> bool:
    buttons = QMessageBox.StandardButton
    box = QMessageBox(QMessageBox.Icon.Question, "SynthSeg", question, buttons.Yes | buttons.Cancel, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(buttons.Cancel)
    answer = box.exec()
    box.deleteLater()
    return bool(answer == buttons.Yes)
