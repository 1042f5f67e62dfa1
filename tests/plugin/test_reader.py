import subprocess
import sys

import numpy as np
import pytest
from napari.components import ViewerModel
from npe2 import PluginManifest

from napari_synthseg.errors import InputError
from napari_synthseg.plugin.layers import volume_of
from napari_synthseg.plugin.reader import get_reader
from napari_synthseg.progress import finish
from napari_synthseg.volumes import PhaseKey, Volume, write_volume
from napari_synthseg.volumes.reading import SUFFIXES

PHASES = (PhaseKey("pore", "#ff0000"), PhaseKey("Al₂O₃", "#0000ff"))
GREYS = np.random.default_rng(0).uniform(1e-4, 3e-4, (5, 40, 3)).astype("f4")


@pytest.fixture(autouse=True)
def registered(npe2pm):
    npe2pm.register(PluginManifest.from_distribution("napari-synthseg"))


def opened(path, volume):
    finish(write_volume(path, volume))
    (layer,) = ViewerModel().open(path, plugin="napari-synthseg")
    return layer


@pytest.mark.parametrize("name", ["scan.tif", "scan", "scan.raw", "scan.ome.zarr"])
def test_a_scan_opens_lazily_in_micrometres(tmp_path, name):
    layer = opened(tmp_path / name, Volume(GREYS, (2, 0.5, 0.25), offset=(1, 2, 4)))
    assert (layer.name, layer.ndim) == ("scan", 3)
    assert not isinstance(layer.data, np.ndarray)
    assert layer.data_to_world((1, 1, 1)) == (4, 1.5, 1.25)
    assert {str(unit) for unit in layer.units} == {"micrometer"}
    assert layer.contrast_limits == pytest.approx([1e-4, 3e-4], rel=0.05)
    np.testing.assert_array_equal(volume_of(layer).read(), GREYS)


@pytest.mark.parametrize("depth", [1, 3])
def test_labels_open_in_their_colours_and_can_be_painted(tmp_path, depth):
    layer = opened(tmp_path / "a.tif", Volume(np.ones((depth, 4, 5), "u1"), (2, 0.5, 0.25), PHASES, (7, 2, 4)))
    assert layer.ndim == (2 if depth == 1 else 3)
    assert layer.colormap.map(np.arange(3, dtype="u1")).tolist() == [[0, 0, 0, 0], [1, 0, 0, 1], [0, 0, 1, 1]]
    layer.fill((0,) * layer.ndim, 2)
    volume = volume_of(layer)
    assert (volume.read()[0] == 2).all()
    assert (volume.voxel_size, volume.phases, volume.offset) == ((2, 0.5, 0.25), PHASES, (7, 2, 4))


@pytest.mark.parametrize("grey", [0, 1e30, np.nan])
def test_a_blank_scan_opens(tmp_path, grey):
    layer = opened(tmp_path / "a.tif", Volume(np.full((2, 4, 5), grey, "f4")))
    assert volume_of(layer).voxel_size is None


def test_files_chosen_as_a_stack(tmp_path):
    finish(write_volume(tmp_path / "scan", Volume(GREYS)))
    paths = sorted((tmp_path / "scan").iterdir(), reverse=True)
    (layer,) = ViewerModel().open(paths[:3], stack=True, plugin="napari-synthseg")
    np.testing.assert_array_equal(layer.data[...], GREYS[2:])


def test_layers_from_other_readers():
    viewer = ViewerModel()
    pyramid = viewer.add_image([GREYS[None], GREYS[None, :, ::2]], rgb=False, scale=(1, 30, 20, 10), units=("nm",) * 4)
    np.testing.assert_array_equal(volume_of(pyramid).read(), GREYS)
    assert volume_of(pyramid).voxel_size == (0.03, 0.02, 0.01)
    with pytest.raises(InputError, match="colour"):
        volume_of(ViewerModel().add_image(GREYS, rgb=True))


def test_the_manifest_offers_every_format_and_the_reader_declines_others():
    (reader,) = PluginManifest.from_distribution("napari-synthseg").contributions.readers
    assert set(reader.filename_patterns) >= {f"*{suffix}" for suffix in SUFFIXES}
    assert get_reader("clicks.csv") is None


def test_opening_a_file_does_not_load_torch():
    code = "import sys, napari_synthseg.plugin.reader; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
