"""The Measure dock. It works on any Labels layer, and needs no other part of the plugin."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import napari
from qtpy.QtWidgets import QPushButton, QTabWidget, QVBoxLayout, QWidget

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job
from napari_synthseg.widgets.docking import Dock
from napari_synthseg.widgets.measure.layers import optional_volume, snapshot
from napari_synthseg.widgets.measure.objects import ObjectsTab
from napari_synthseg.widgets.measure.options import Options
from napari_synthseg.widgets.measure.phases import PhasesTab
from napari_synthseg.widgets.measure.plots import PlotsTab
from napari_synthseg.widgets.measure.report import ReportTab
from napari_synthseg.widgets.measure.series import SeriesTab
from napari_synthseg.widgets.measure.status import Status

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from napari_synthseg.analysis.measurements import Measurements
    from napari_synthseg.analysis.series import Series


class MeasureDock(Dock):
    def __init__(self, viewer: napari.viewer.Viewer) -> None:
        super().__init__(viewer)
        self.found: Measurements | None = None
        self._layer: Any = None
        self.status, self.options = Status(), Options(viewer)
        self.phases, self.objects = PhasesTab(viewer), ObjectsTab(viewer, self.status)
        self.plots, self.series = PlotsTab(self.status), SeriesTab(viewer, self.options, self.status)
        self.report = ReportTab(viewer, self.options, self.status)
        self.button, self.tabs = QPushButton("Measure"), QTabWidget()
        for name in "options", "phases", "objects", "plots", "series", "report":
            self.tabs.addTab(getattr(self, name), name.title())
        self._enable(self.phases, self.objects, self.plots, self.report, enabled=False)
        layout = QVBoxLayout(self)
        layout.addLayout(self.options.main)
        layout.addWidget(self.button)
        layout.addWidget(self.tabs, 1)
        layout.addWidget(self.status)
        self.tabs.setUsesScrollButtons(False)
        self.button.clicked.connect(self.measure)
        self.series.compared.connect(self._show_series)

    def shut_down(self) -> None:
        self.status.runner.stop()

    def measure(self) -> None:
        layer, mask_layer = self.options.labels.layer, self.options.mask_choice.layer
        try:
            labels, settings, mask = self.options.volume(), self.options.settings(), optional_volume(mask_layer)
        except InputError as error:
            self.status.say(str(error))
            return

        def job() -> Job[tuple[Measurements, dict[str, Figure]]]:
            from napari_synthseg.analysis.report.plots import measurement_plots
            from napari_synthseg.workflow.measure import measure_volume

            found = yield from measure_volume(snapshot(labels), settings, mask and snapshot(mask))
            return found, dict(measurement_plots(found))

        self.status.run(job, lambda result: self._show(result[0], result[1], layer, mask_layer))

    def _show(self, found: Measurements, figures: dict[str, Figure], layer: Any, mask_layer: Any) -> None:
        if self._layer is not None:
            self._layer.events.disconnect(self)
        self.found, self._layer = found, layer
        for event in layer.events.paint, layer.events.data:
            event.connect(self._outdated)
        self.options.offer_phases(found.specimen.names)
        self.phases.show_results(found, layer)
        self.objects.show_results(found, layer)
        self.plots.show_figures(figures)
        self.report.show_measurements(found, layer, mask_layer)
        self._enable(self.phases, self.objects, self.plots, self.report)
        if self.tabs.currentWidget() in (self.options, self.series):
            self.tabs.setCurrentWidget(self.phases)
        self.status.say(f"Measured {layer.name}. {found.excluded:.1%} of it is outside the sample.")

    def _show_series(self, series: Series, figures: dict[str, Figure], inputs: list[Path]) -> None:
        self.plots.show_figures(figures)
        self.report.show_series(series, inputs)
        self._enable(self.plots, self.report)

    def _outdated(self) -> None:
        self.status.say(f"{self._layer.name} has changed since it was measured. Measure again.")

    def _enable(self, *tabs: QWidget, enabled: bool = True) -> None:
        for tab in tabs:
            self.tabs.setTabEnabled(self.tabs.indexOf(tab), enabled)
