"""The Report tab."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from napari.layers import Labels
from qtpy.QtCore import QUrl
from qtpy.QtGui import QDesktopServices
from qtpy.QtWidgets import QFileDialog, QFormLayout, QHBoxLayout, QLineEdit, QPushButton, QWidget

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job
from napari_synthseg.widgets.measure.layers import LayerChoice, optional_volume
from napari_synthseg.widgets.measure.options import Options
from napari_synthseg.widgets.measure.status import Status, note
from napari_synthseg.workflow.run_folder import model_of

if TYPE_CHECKING:
    from napari_synthseg.analysis.measurements import Measurements
    from napari_synthseg.analysis.series import Series


class ReportTab(QWidget):
    """Writes whichever came last: the measurements of a layer, or a series."""

    def __init__(self, viewer: Any, options: Options, status: Status) -> None:
        super().__init__()
        self._options, self._status = options, status
        self._results: Measurements | Series
        self._sources: dict[str, object] = {}
        self._inputs: list[Path] = []
        self._page, self._title = Path(), ""
        self.subject, self.truth, self.model = note(), LayerChoice(viewer, Labels, "none"), QLineEdit()
        browse, self.write, self.open = QPushButton("…"), QPushButton("Write the report…"), QPushButton("Open it")
        self.truth.setToolTip("Painted or published labels, for scores and error maps. 0 is not scored.")
        self.model.setPlaceholderText("for its recipe, seed and hash")
        model_row = QHBoxLayout()
        model_row.addWidget(self.model)
        model_row.addWidget(browse)
        self._form = QFormLayout(self)
        self._form.addRow(self.subject)
        self._form.addRow("Truth", self.truth)
        self._form.addRow("Model", model_row)
        self._form.addRow(self.write)
        self._form.addRow(self.open)
        browse.clicked.connect(self._browse)
        self.write.clicked.connect(self._write)
        self.open.clicked.connect(self._open)

    def show_measurements(self, found: Measurements, layer: Any, mask: Any) -> None:
        self._show(found, f"the measurements of {layer.name}", [])
        self._form.setRowVisible(self.truth, True)
        self._sources = {"labels": _source(layer), "mask": _source(mask)}
        self._title = f"Measurements of {layer.name}"
        self.model.setText(str(model_of(layer.source.path) or ""))

    def show_series(self, series: Series, inputs: list[Path]) -> None:
        self._show(series, f"the series of {len(series.scans)} scans", inputs)
        self._form.setRowVisible(self.truth, False)

    def _show(self, results: Measurements | Series, subject: str, inputs: list[Path]) -> None:
        self._results, self._inputs = results, inputs
        self.subject.setText(f"One HTML page, CSV files and plots of {subject}.")
        self.open.setEnabled(False)

    def _browse(self) -> None:
        path, _ = QFileDialog.getOpenFileName(self, "The model that made the labels", "", "Models (*.safetensors)")
        self.model.setText(path or self.model.text())

    def _write(self) -> None:
        if not (folder := QFileDialog.getExistingDirectory(self, "A folder for the report")):
            return
        results, model, inputs, title = self._results, self.model.text().strip() or None, self._inputs, self._title
        layers = {"scan": self._options.scan.layer, "truth": self.truth.layer}
        sources = self._sources | {role: _source(layer) for role, layer in layers.items()}
        try:
            scan, truth = map(optional_volume, layers.values())
        except InputError as error:
            self._status.say(str(error))
            return

        def write() -> Job[Path]:
            from napari_synthseg.analysis.series import Series
            from napari_synthseg.workflow.report import write_report, write_series_report

            if isinstance(results, Series):
                return write_series_report(folder, results, model=model, inputs=inputs)
            return write_report(folder, results, title=title, scan=scan, truth=truth, model=model, sources=sources)

        self._status.run(write, self._written)

    def _written(self, page: Path) -> None:
        self._page = page
        self.open.setEnabled(True)
        self._status.say(f"Wrote {page}")

    def _open(self) -> None:
        QDesktopServices.openUrl(QUrl.fromLocalFile(str(self._page)))


def _source(layer: Any) -> str | None:
    return None if layer is None else f"the layer {layer.name}"
