"""The Plots tab."""

from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING

from qtpy.QtWidgets import QComboBox, QFileDialog, QGridLayout, QPushButton, QWidget

from napari_synthseg.files import replacing
from napari_synthseg.widgets.measure.status import Status

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class PlotsTab(QWidget):
    def __init__(self, status: Status) -> None:
        super().__init__()
        self._status = status
        self._figures: dict[str, Figure] = {}
        self.choice, self.save, self.canvas = QComboBox(), QPushButton("Save…"), QWidget()
        self._layout = QGridLayout(self)
        self._layout.addWidget(self.choice, 0, 0)
        self._layout.addWidget(self.save, 0, 1)
        self._layout.addWidget(self.canvas, 1, 0, 1, 2)
        self._layout.setColumnStretch(0, 1)
        self.choice.currentTextChanged.connect(self._draw)
        self.save.clicked.connect(self._save)

    def show_figures(self, figures: dict[str, Figure]) -> None:
        self._figures = figures
        self.choice.clear()
        self.choice.addItems(list(figures))

    def _draw(self, name: str) -> None:
        from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg

        if name:
            # A copy, since the canvas gives its figure the dock's size, which a saved plot should not have.
            old = self.canvas
            self.canvas = FigureCanvasQTAgg(deepcopy(self._figures[name]))  # type: ignore[no-untyped-call]
            self._layout.replaceWidget(old, self.canvas)
            old.hide()
            old.deleteLater()

    def _save(self) -> None:
        from napari_synthseg.analysis.report.figures import save_figure

        name = self.choice.currentText()
        chosen, _ = QFileDialog.getSaveFileName(self, "Save the plot", f"{name}.svg", "SVG or PNG (*.svg *.png)")
        if not chosen:
            return
        if Path(chosen).suffix.lower() not in (".svg", ".png"):
            self._status.say(f"Nothing was saved: end the name {Path(chosen).name} in .svg or .png.")
            return
        try:
            with replacing(chosen) as unfinished:
                save_figure(self._figures[name], unfinished)
        except OSError as error:
            self._status.say(f"Cannot write {chosen}: {error}")
        else:
            self._status.say(f"Wrote {chosen}")
