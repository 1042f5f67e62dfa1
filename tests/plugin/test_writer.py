import napari
import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Layer
from npe2 import PluginManifest

from napari_synthseg.errors import InputError
from napari_synthseg.plugin.layers import layer_data
from napari_synthseg.plugin.writer import write_labels
from napari_synthseg.progress import finish
from napari_synthseg.volumes import PhaseKey, Volume, read_volume, write_volume

LABELS = np.random.default_rng(0).integers(0, 3, (3, 4, 5)).astype("u1")


@pytest.fixture(autouse=True)
def registered(npe2pm):
    npe2pm.register(PluginManifest.from_distribution("napari-synthseg"))


@pytest.mark.parametrize("phases", [(), (PhaseKey("pore", "#ff0000"), PhaseKey("Al₂O₃", "#0000ff"))])
@pytest.mark.parametrize("depth", [1, 3])
@pytest.mark.parametrize("name", ["a.tif", "a.zarr", "a.mhd"])
def test_a_layer_is_saved_with_all_that_is_known_of_it(tmp_path, name, depth, phases):
    layer = Layer.create(*layer_data(Volume(LABELS[:depth], (2, 0.65, 0.3), phases, (5, 6, 7)), "a"))
    layer.save(str(tmp_path / name), plugin="napari-synthseg")
    saved = read_volume(tmp_path / name)
    np.testing.assert_array_equal(saved.read(), LABELS[:depth], strict=True)
    assert (saved.voxel_size, saved.phases, saved.offset) == ((2, 0.65, 0.3), phases, (5, 6, 7))


@pytest.mark.parametrize(("factor", "dtype"), [(1, "u1"), (300, "u2")])
def test_naparis_wide_labels_get_the_narrowest_type(tmp_path, factor, dtype):
    labels = LABELS.astype("i8") * factor
    ViewerModel().add_labels(labels).save(str(tmp_path / "a.tif"), plugin="napari-synthseg")
    np.testing.assert_array_equal(read_volume(tmp_path / "a.tif").read(), labels.astype(dtype), strict=True)


def test_an_open_scan_is_not_overwritten(tmp_path, monkeypatch):
    path, viewer = tmp_path / "scan.tif", ViewerModel()
    finish(write_volume(path, Volume(LABELS * 50)))
    viewer.open(path, plugin="napari-synthseg")
    monkeypatch.setattr(napari, "current_viewer", lambda: viewer)
    with pytest.raises(InputError, match="would change the input"):
        write_labels(str(path), *viewer.add_labels(LABELS).as_layer_data_tuple()[:2])
    np.testing.assert_array_equal(read_volume(path).read(), LABELS * 50)
