import h5py
import numpy as np
import pytest
from napari.components import ViewerModel
from qtpy.QtWidgets import QFileDialog

from napari_synthseg import read_volume
from napari_synthseg.plugin.sample import latewood
from napari_synthseg.widgets.reconstruct import ReconstructDock


@pytest.fixture
def viewer():
    return ViewerModel()


@pytest.fixture
def dock(qtbot, viewer, tmp_path):
    """At a rod of attenuation 0.02, which turns about column 35."""
    offsets = np.arange(64) - 35 - 8 * np.cos(np.radians(np.arange(0, 180, 2)))[:, None, None] + np.zeros((2, 1))
    with h5py.File(tmp_path / "rod.h5", "w") as file:
        file["exchange/data"] = np.exp(-0.04 * np.sqrt(np.maximum(0, 100 - offsets**2)))
        file["exchange/data_white"] = np.ones((1, 2, 64))
    dock = ReconstructDock(viewer)
    qtbot.addWidget(dock)
    dock.source.setText(str(tmp_path / "rod.h5"))
    return dock


@pytest.fixture
def press(qtbot, dock):
    def click(button):
        button.click()
        qtbot.waitUntil(lambda: not dock.activity.busy, timeout=60_000)
        return dock.footer.message.text()

    return click


def test_preview_nudge_and_reconstruct(dock, viewer, press, tmp_path, monkeypatch):
    press(dock.preview)
    (layer,) = viewer.layers
    found = layer.data
    assert layer.name.endswith("centre 35") and "will take about" in dock.summary.text()
    press(dock.right)
    assert list(viewer.layers) == [layer] and layer.name.endswith("centre 35.5")
    assert not np.allclose(layer.data, found, atol=1e-3)
    press(dock.left)

    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "rod.tif"), ""))
    assert "Wrote" in press(dock.start)
    assert [layer.name for layer in viewer.layers] == ["rod"]
    assert read_volume(tmp_path / "rod.tif").read()[:, 29:36, 37:44].mean() == pytest.approx(0.02, rel=0.02)


def test_a_mistyped_setting_is_refused_and_a_new_scan_drops_the_centre(dock, viewer, press):
    dock.fields["centre"].value = "35,5"
    assert "centre cannot be '35,5'" in press(dock.preview)
    dock.source.setText("nowhere.h5")
    assert dock.fields["centre"].value == ""
    assert "no file or folder" in press(dock.preview)
    assert not viewer.layers and dock.preview.isEnabled()


def test_the_wood_sample_is_called_simulated_and_opens_ready_to_train(seat):
    session = seat(layers=latewood()).dock.session
    assert session.scan.name == "Simulated latewood"
    assert [click.phase for click in session.project().clicks] == ["air"] * 10 + ["cell wall"] * 10
