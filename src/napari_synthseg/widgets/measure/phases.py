"""The Phases tab: the short tables, and the thickness map."""

from typing import TYPE_CHECKING, Any

from qtpy.QtWidgets import QComboBox, QPushButton, QVBoxLayout, QWidget

from napari_synthseg.analysis.tables import by_phase, readable
from napari_synthseg.widgets.measure.layers import placed_like, shaped_like
from napari_synthseg.widgets.measure.table import FrameView

if TYPE_CHECKING:
    from napari_synthseg.analysis.measurements import Measurements


class PhasesTab(QWidget):
    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self._viewer = viewer
        self._found: Measurements
        self._layer: Any = None
        self.choice, self.table, self.map = QComboBox(), FrameView(), QPushButton("Show the thickness map")
        layout = QVBoxLayout(self)
        for widget in self.choice, self.table, self.map:
            layout.addWidget(widget)
        self.choice.currentTextChanged.connect(self._show_table)
        self.map.clicked.connect(self._add_maps)

    def show_results(self, found: Measurements, layer: Any) -> None:
        self._found, self._layer = found, layer
        others = {"Interfaces": found.interfaces, "Orientation": found.orientation, "Specks removed": found.specks}
        self._tables = {"Phases": by_phase(found.phases, found.specimen)} | {
            name: readable(table, found.specimen) for name, table in others.items() if table is not None and len(table)
        }
        self.choice.clear()
        self.choice.addItems(list(self._tables))
        self.map.setVisible(bool(found.thickness))

    def _show_table(self, name: str) -> None:
        if name:
            self.table.show_text(self._tables[name])

    def _add_maps(self) -> None:
        for phase, thickness in self._found.thickness.items():
            self._viewer.add_image(
                shaped_like(self._layer, thickness.values),
                name=f"thickness of {phase} ({self._found.specimen.unit(1)})",
                colormap="inferno",
                contrast_limits=(0, thickness.edges[-1]),
                rgb=False,
                **placed_like(self._layer, self._found.corner),
            )
