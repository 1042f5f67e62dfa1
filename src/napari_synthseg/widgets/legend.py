"""Colours, and what they stand for."""

from collections.abc import Sequence
from html import escape

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel

from napari_synthseg.volumes import PhaseKey


class Legend(QLabel):
    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.RichText)
        self.setWordWrap(True)
        self.setMinimumWidth(1)

    def show_keys(self, keys: Sequence[PhaseKey]) -> None:
        entries = [
            f'<span style="color: {escape(colour)}">■</span>&nbsp;{escape(name).replace(" ", "&nbsp;")}'
            for name, colour in keys
        ]
        self.setText(" &nbsp; ".join(entries))
        self.setVisible(bool(keys))
