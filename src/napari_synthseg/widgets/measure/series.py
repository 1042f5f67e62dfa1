"""The Series tab: a list of scans with a condition each, compared with a reference."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from napari.layers import Layer
from napari.utils.colormaps import DirectLabelColormap
from qtpy.QtCore import Signal
from qtpy.QtWidgets import (
    QComboBox,
    QFileDialog,
    QGridLayout,
    QLineEdit,
    QPushButton,
    QTableWidget,
    QTableWidgetItem,
    QWidget,
)

from napari_synthseg.analysis.tables import readable
from napari_synthseg.errors import InputError
from napari_synthseg.plugin.layers import layer_data
from napari_synthseg.progress import Job
from napari_synthseg.volumes import Volume
from napari_synthseg.widgets.measure.layers import optional_volume, placed_like, shaped_like, snapshot
from napari_synthseg.widgets.measure.options import Options
from napari_synthseg.widgets.measure.status import Status
from napari_synthseg.widgets.measure.table import FrameView

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from napari_synthseg.analysis.series import Series

_OUTLINE = "#d55e00"


class _Row(NamedTuple):
    """`layer` is None for a row from a CSV file, which may bring further conditions."""

    labels: Volume
    scan: Volume | None
    layer: Any
    conditions: Mapping[str, object]


class SeriesTab(QWidget):
    compared = Signal(object, object, object)  # the series, its plots, and the files that a report must spare

    def __init__(self, viewer: Any, options: Options, status: Status) -> None:
        super().__init__()
        self._viewer, self._options, self._status = viewer, options, status
        self._rows: list[_Row] = []
        self._inputs: list[Path] = []
        self._reference: _Row
        self.series: Series | None = None
        self.members, self.condition, self.table = QTableWidget(0, 2), QLineEdit(), FrameView()
        self.reference = QComboBox()
        self.reference.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.members.itemChanged.connect(self._list_references)
        self.members.setHorizontalHeaderLabels(["name", "condition"])
        self.members.setSelectionBehavior(QTableWidget.SelectionBehavior.SelectRows)
        self.members.setColumnWidth(0, 170)
        self.members.setMaximumHeight(110)
        self.condition.setPlaceholderText("the condition's name, such as humidity (%)")
        actions = [
            ("Add layer", "Add the Labels and Scan that are chosen above.", self._add_layer),
            ("Open CSV…", "A table with the columns labels, scan, name and any conditions.", self._open),
            ("Remove", "Take the selected scan off the list.", self._remove),
            ("Compare", "Measure all. Changes are against the reference.", self._compare),
            ("Outline", "Lay the selected result's phase over the reference, rigidly aligned.", self._outline),
        ]
        self.buttons = {text: QPushButton(text) for text, _, _ in actions}
        layout = QGridLayout(self)
        places = (0, 0, 1, 1), (0, 1, 1, 1), (0, 2, 1, 1), (3, 2, 1, 1), (5, 0, 1, 3)
        for (text, tip, action), place in zip(actions, places, strict=True):
            self.buttons[text].setToolTip(tip)
            self.buttons[text].clicked.connect(action)
            layout.addWidget(self.buttons[text], *place)
        layout.addWidget(self.members, 1, 0, 1, 3)
        layout.addWidget(self.condition, 2, 0, 1, 3)
        layout.addWidget(self.reference, 3, 0, 1, 2)
        layout.addWidget(self.table, 4, 0, 1, 3)

    def _add_layer(self) -> None:
        layer = self._options.labels.layer
        try:
            self._add(
                _Row(self._options.volume(), optional_volume(self._options.scan.layer), layer, {}), layer.name, ""
            )
        except InputError as error:
            self._status.say(str(error))

    def _open(self) -> None:
        from napari_synthseg.workflow.series import read_series

        path, _ = QFileDialog.getOpenFileName(self, "A series", "", "Tables (*.csv)")
        if not path:
            return
        try:
            members = read_series(path)
        except (InputError, OSError) as error:
            self._status.say(str(error))
            return
        self._inputs.append(Path(path))
        for member in members:
            (name, value), *others = member.conditions.items() or [(self.condition.text(), "")]
            self.condition.setText(name)
            self._add(_Row(member.labels, member.scan, None, dict(others)), member.name, str(value))

    def _add(self, row: _Row, name: str, condition: str) -> None:
        self._rows.append(row)
        self.members.setRowCount(len(self._rows))
        for column, text in enumerate((name, condition)):
            self.members.setItem(len(self._rows) - 1, column, QTableWidgetItem(text))
        self.members.resizeRowsToContents()

    def _remove(self) -> None:
        if (index := self.members.currentRow()) >= 0:
            del self._rows[index]
            self.members.removeRow(index)
            self.reference.removeItem(index)

    def _list_references(self) -> None:
        chosen = max(self.reference.currentIndex(), 0)
        self.reference.clear()
        self.reference.addItems([f"against {self._text(row, 0)}" for row in range(len(self._rows))])
        self.reference.setCurrentIndex(chosen)

    def _text(self, row: int, column: int) -> str:
        item = self.members.item(row, column)
        return item.text().strip() if item else ""

    def _compare(self) -> None:
        try:
            settings = self._options.settings()
        except InputError as error:
            self._status.say(str(error))
            return
        rows, condition = list(self._rows), self.condition.text().strip() or "condition"
        names, values = ([self._text(row, column) for row in range(len(rows))] for column in (0, 1))
        chosen = self.reference.currentIndex()

        def compare() -> Job[tuple[Series, dict[str, Figure], _Row]]:
            from napari_synthseg.analysis.report.plots import series_plots
            from napari_synthseg.analysis.series import SeriesScan
            from napari_synthseg.workflow.series import measure_series

            members = [
                SeriesScan(
                    name,
                    snapshot(row.labels),
                    row.scan,
                    {**({condition: value} if any(values) else {}), **row.conditions},
                )
                for row, name, value in zip(rows, names, values, strict=True)
            ]
            series = yield from measure_series(members, settings, reference=names[chosen] if names else None)
            return series, dict(series_plots(series)), rows[chosen]

        self._status.run(compare, self._show)

    def _show(self, result: tuple[Series, dict[str, Figure], _Row]) -> None:
        from napari_synthseg.analysis.report.chapters import blur_text

        series, figures, self._reference = result
        self.series = series
        first = ["scan", "phase", "section_area_change"]
        table = series.table[[*first, *series.table.columns.drop(first)]]
        self.table.show_text(readable(table, series.specimen, verbatim=list(series.conditions)))
        self.compared.emit(series, figures, self._inputs)
        self._status.say(f"Changes are against {series.reference}. {blur_text(series)}")

    def _outline(self) -> None:
        index, series = self.table.currentIndex().row(), self.series
        if not series or index < 0 or series.table["scan"].iloc[index] == series.reference:
            self._status.say("Select a row of the results, for a scan other than the reference.")
            return
        name, phase = series.table[["scan", "phase"]].iloc[index]
        if self._reference.layer is None:
            shown = self._reference.scan or series.specimen.volume
            layer = self._viewer.add_layer(Layer.create(*layer_data(shown, series.reference)))
            self._reference = self._reference._replace(layer=layer)
        layer = self._reference.layer
        corner = np.subtract(series.specimen.volume.offset, self._reference.labels.offset)
        colours = {None: "transparent", series.specimens[name].code(phase): _OUTLINE}
        outline = self._viewer.add_labels(
            shaped_like(layer, series.aligned(name).data),
            name=f"{phase} of {name}, aligned",
            colormap=DirectLabelColormap(color_dict=colours),
            opacity=1,
            **placed_like(layer, corner),
        )
        outline.contour = 1
        self._status.say(
            f"{name} matches {series.reference} with a correlation of {series.alignments[name].match:.2f}."
        )
