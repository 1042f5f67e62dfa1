import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from napari.components import ViewerModel
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

from napari_synthseg.widgets.measure.dock import MeasureDock
from napari_synthseg.widgets.measure.objects import MARKER


@pytest.fixture
def viewer():
    """A binary layer from elsewhere, with a hollow box and a rod, placed and scaled as napari users do."""
    voxels = np.zeros((20, 30, 30), np.int64)
    voxels[10:17, 15:22, 15:22], voxels[11:16, 16:21, 16:21], voxels[2:18, 6:8, 6:8] = 1, 0, 1
    viewer = ViewerModel()
    viewer.add_labels(voxels, name="binary", scale=(2, 0.5, 0.5), translate=(10, 20, 30))
    return viewer


@pytest.fixture
def dock(qtbot, viewer):
    dock = MeasureDock(viewer)
    qtbot.addWidget(dock)
    dock.options.zero.setCurrentIndex(2)
    return dock


@pytest.fixture
def after(qtbot, dock):
    def run(action):
        with qtbot.waitSignal(dock.status.runner.ended, timeout=120_000):
            action()
        return dock.status.message.text()

    return run


def test_opening_loads_neither_torch_nor_the_measures():
    code = "import sys, napari_synthseg.widgets.measure.dock; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "napari_synthseg.analysis.objects"} & set(loaded)


def test_it_asks_what_zero_means_and_then_measures_in_the_layers_scale(dock, after):
    dock.options.zero.setCurrentIndex(0)
    assert "Say what 0 means" in after(dock.button.click)
    dock.options.zero.setCurrentIndex(2)
    after(dock.button.click)
    assert dock.phases.table.rows.frame.set_index("")["label 1"]["volume (µm³)"] == "141"


def test_without_labels_it_says_what_to_do(dock, viewer):
    viewer.layers.clear()
    dock.button.click()
    assert "no Labels layer" in dock.status.message.text()


def test_a_click_on_a_sorted_row_goes_into_that_object(qtbot, dock, viewer, after):
    dock.options.region.setText("1:20,3:30,4:30")
    after(dock.button.click)
    table = dock.objects.table
    dock.objects.phase.setCurrentIndex(2)
    dock.objects.choose()
    table.sortByColumn(table.rows.frame.columns.get_loc("aspect"), Qt.SortOrder.AscendingOrder)
    place = table.visualRect(table.rows.index(0, 0)).center()
    after(lambda: qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=place))
    layer = viewer.layers["binary"]
    z, y, x = np.round(layer.world_to_data([viewer.dims.point[0], *viewer.scene.camera.center[1:]])).astype(int)
    assert layer.data[z, y, x] == 1
    assert (z, y > 10) == (13, True)  # on the box's wall, not in its hollow or on the rod
    assert viewer.layers[MARKER].data.tolist() == [[z, y, x]]


def test_chosen_objects_become_a_layer_in_place_and_in_3d(dock, viewer, after):
    dock.options.region.setText("1:20,3:30,4:30")
    after(dock.button.click)
    layer = viewer.layers["binary"]
    layer.paint((9, 6, 6), 0)
    assert "has changed" in dock.status.message.text()
    dock.objects.where.setText("aspect > 10, angle_z < 5")
    dock.objects.in_3d.setChecked(True)
    after(dock.objects.make.click)
    chosen = viewer.layers[-1]
    assert chosen.data.sum() == 64  # as it was measured
    assert chosen.data_to_world(np.argwhere(chosen.data)[0]) == pytest.approx(layer.data_to_world((2, 6, 6)))
    assert viewer.dims.ndisplay == 3


def test_thickness_of_an_image_becomes_a_map(dock, viewer, after):
    dock.options.labels.choose(viewer.add_labels(np.tile(np.uint8([1] * 8 + [2] * 4 + [1] * 8), (20, 1))))
    dock.options.thickness.setEditText("2")
    after(dock.button.click)
    dock.phases.map.click()
    assert viewer.layers[-1].data[10, 7:13] == pytest.approx([0, 4, 4, 4, 4, 0], abs=0.1)


def test_a_region_is_offered_before_memory_runs_out(dock, monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=200_000))
    dock.options.thickness.setEditText("1")
    assert "in memory" in dock.options.memory.text()
    dock.options.offer.click()
    assert dock.options.region.text() == "5:15,10:20,10:20"
    assert dock.options.offer.isHidden()


def test_a_series_of_layers_with_its_outline_plot_and_report(dock, viewer, after, monkeypatch, tmp_path):
    first, series = viewer.layers[0], dock.series
    second = viewer.add_labels(np.roll(first.data, 3, axis=2), name="moved", scale=first.scale)
    for row, layer in enumerate([first, second]):
        dock.options.labels.choose(layer)
        series.buttons["Add layer"].click()
        series.members.item(row, 1).setText(str(25 + 60 * row))
        series.members.setCurrentCell(row, 1)
    dock.options.zero.setCurrentIndex(2)
    series.condition.setText("humidity")
    assert "against binary" in after(series.buttons["Compare"].click)
    series.table.selectRow(3)
    series.buttons["Outline"].click()
    assert np.array_equal(viewer.layers[-1].data[:] == 2, first.data == 1)

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "plot.svg"), ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    dock.plots.save.click()
    assert ">humidity<" in (tmp_path / "plot.svg").read_text(encoding="utf-8")
    assert after(dock.report.write.click) == f"Wrote {tmp_path / 'report.html'}"


def test_the_dock_fits_a_small_screen(dock, after):
    after(dock.button.click)
    assert dock.minimumSizeHint().height() < 620
    assert dock.minimumSizeHint().width() < 480
