"""What every page of the main dock has."""

from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from qtpy.QtWidgets import QVBoxLayout, QWidget

from napari_synthseg.widgets.controls import Button
from napari_synthseg.widgets.docking import scrolling
from napari_synthseg.widgets.layers import Role, source_of
from napari_synthseg.widgets.session import Session


class Step(QWidget):
    title: ClassVar[str]
    shows: ClassVar[tuple[Role, ...]]
    """The overlays that are visible during this step."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session

    def advice(self) -> str:
        """What to do now."""
        raise NotImplementedError

    def done(self) -> bool:
        """Whether going on to the next step is the thing to do."""
        return True

    def refresh(self) -> None:
        """Show the session as it now is."""

    def enter(self) -> None:
        """The step has been opened, or the scan under it has changed."""

    def leave(self) -> None:
        """Put away what only this step needs."""

    def button(self, text: str, action: Callable[[], object], tip: str = "") -> Button:
        return Button(text, action, self.session.activity, tip)

    def lay_out(self, *parts: QWidget, below: QWidget | None = None) -> None:
        """What goes `below` scrolls on its own, so that the rest stays in sight."""
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 2, 0)
        layout.setSpacing(6)
        for part in parts:
            layout.addWidget(part)
        if below:
            layout.addWidget(scrolling(below), stretch=1)
        else:
            layout.addStretch()

    def beside_scan(self, ending: str) -> Path:
        """A name to suggest for a file."""
        source = source_of(self.session.scan)
        return source.with_name(source.stem + ending) if source else Path.cwd() / f"scan{ending}"
