import errno
import signal
import subprocess
import sys

import numpy as np
import pytest
import tifffile
import zarr

from napari_synthseg.errors import InputError
from napari_synthseg.progress import finish
from napari_synthseg.volumes import PhaseKey, Volume, check_output, read_volume, slabs, write_volume
from napari_synthseg.volumes.formats import tiff

NAMES = ["out.tif", "out.ome.tif", "out", "out.raw", "out.mhd", "out.ome.zarr"]
PHASES = (PhaseKey('孔隙 = <"pore">\n&', "#ff8000"), PhaseKey("Al₂O₃", "#0010fe"))


def labels(shape=(5, 6, 7), seed=0):
    data = np.random.default_rng(seed).integers(0, 3, shape).astype("u1")
    return Volume(data, (1.5, 0.65, 0.325), PHASES, (4, 0, 17))


def assert_same(path, volume):
    read = read_volume(path)
    np.testing.assert_array_equal(read.read(), volume.read(), strict=True)
    assert (read.voxel_size, read.phases, read.offset) == (volume.voxel_size, volume.phases, volume.offset)


@pytest.mark.parametrize("shape", [(1, 6, 7), (3, 6, 7), (4, 6, 3), (9, 1, 4), (2, 5, 1), (1, 1, 1), (1, 1, 5)])
@pytest.mark.parametrize("name", NAMES)
def test_labels_survive_a_round_trip(tmp_path, monkeypatch, name, shape):
    monkeypatch.setattr(slabs, "SLAB_BYTES", 90)
    finish(write_volume(tmp_path / name, labels(shape)))
    assert_same(tmp_path / name, labels(shape))


@pytest.mark.parametrize("code", ["u1", "u2", "i2", "i4", "f4", "f8"])
@pytest.mark.parametrize("name", NAMES)
def test_greys_survive_a_round_trip(tmp_path, name, code):
    greys = np.random.default_rng(0).uniform(0, 100, (3, 5, 4)).astype(code)
    finish(write_volume(tmp_path / name, Volume(greys.astype(">" + code))))
    assert_same(tmp_path / name, Volume(greys))


@pytest.mark.parametrize(("depth", "axes"), [(1, "YX"), (3, "ZYX"), (4, "ZYX")])
def test_imagej_gets_slices_a_colour_table_and_the_voxel_size(tmp_path, depth, axes):
    finish(write_volume(tmp_path / "a.tif", labels((depth, 6, 7))))
    with tifffile.TiffFile(tmp_path / "a.tif") as file:
        assert file.series[0].axes == axes
        assert (file.pages[0].colormap[:, :3].T // 256).tolist() == [[0, 0, 0], [255, 128, 0], [0, 16, 254]]
        assert (file.imagej_metadata["spacing"], file.imagej_metadata["unit"]) == (1.5, "um")
        assert file.pages[0].resolution == pytest.approx((1 / 0.325, 1 / 0.65))


@pytest.mark.parametrize("name", ["a.tif", "a.ome.tif"])
def test_the_layout_for_files_over_4_gb(tmp_path, monkeypatch, name):
    monkeypatch.setattr(tiff, "_CLASSIC_BYTES", 0)
    finish(write_volume(tmp_path / name, labels()))
    assert_same(tmp_path / name, labels())
    np.testing.assert_array_equal(tifffile.imread(tmp_path / name), labels().data)


def test_the_pyramid_picks_labels_and_averages_greys(tmp_path):
    volume = labels((35, 3, 601))
    finish(write_volume(tmp_path / "labels.zarr", volume))
    group = zarr.open(tmp_path / "labels.zarr", mode="r")
    np.testing.assert_array_equal(group["2"], volume.data[::2, :, ::4])
    level = group.attrs["multiscales"][0]["datasets"][2]
    assert level["coordinateTransformations"][0]["scale"] == [3, 0.65, 1.3]
    finish(write_volume(tmp_path / "greys.zarr", Volume(np.arange(301.0).reshape(1, 1, -1))))
    assert zarr.open(tmp_path / "greys.zarr", mode="r")["1"][0, 0].tolist() == [*np.arange(0.5, 300, 2), 300]


def test_wide_labels_are_stored_as_bytes_unless_that_would_change_them(tmp_path):
    wide = labels().data.astype("i8")
    finish(write_volume(tmp_path / "a.tif", Volume(wide, phases=PHASES)))
    assert_same(tmp_path / "a.tif", Volume(labels().data, phases=PHASES))
    with pytest.raises(InputError, match="0 to 255"):
        finish(write_volume(tmp_path / "a.tif", Volume(wide * 200, phases=PHASES)))


@pytest.mark.parametrize("name", NAMES)
def test_an_old_result_outlives_a_stop_or_a_full_disk_and_is_then_replaced(tmp_path, name):
    class Failing:
        shape, dtype = (5, 6, 7), np.dtype("u1")

        def __getitem__(self, box):
            raise OSError(errno.ENOSPC, "No space left on device")

    finish(write_volume(tmp_path / name, labels()))
    before = sorted(tmp_path.iterdir())
    stopped = write_volume(tmp_path / name, labels(seed=1))
    next(stopped)
    assert_same(tmp_path / name, labels())
    stopped.close()
    with pytest.raises(InputError, match="No space"):
        finish(write_volume(tmp_path / name, Volume(Failing())))
    assert_same(tmp_path / name, labels())
    finish(write_volume(tmp_path / name, labels((2, 3, 3))))
    assert_same(tmp_path / name, labels((2, 3, 3)))
    assert sorted(tmp_path.iterdir()) == before


KILLED_HALF_WAY = """
import os, signal, sys
import numpy as np
from napari_synthseg.volumes import Volume, slabs, write_volume
slabs.SLAB_BYTES = 1
jobs = [write_volume(path, Volume(np.ones((70, 64, 64), "u1"))) for path in sys.argv[1:]]
assert all(next(job) and next(job).done == 2 for job in jobs)
os.kill(os.getpid(), signal.SIGKILL)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="it needs SIGKILL")
def test_an_old_result_outlives_a_kill(tmp_path):
    paths = [tmp_path / str(index) / name for index, name in enumerate(NAMES)]
    for path in paths:
        finish(write_volume(path, labels()))
    assert subprocess.run([sys.executable, "-c", KILLED_HALF_WAY, *paths], check=False).returncode == -signal.SIGKILL
    for path in paths:
        assert list(path.parent.glob(".unfinished-*/*"))
        assert_same(path, labels())
        finish(write_volume(path, labels(seed=1)))
        assert_same(path, labels(seed=1))


@pytest.mark.parametrize("name", NAMES)
def test_an_old_result_outlives_a_write_that_the_system_refuses(tmp_path, name):
    resource = pytest.importorskip("resource")
    finish(write_volume(tmp_path / name, labels()))
    before, limits = sorted(tmp_path.iterdir()), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, limits[1]))
    try:
        with pytest.raises(InputError, match=f"Cannot write .*{name}"):
            finish(write_volume(tmp_path / name, labels((40, 256, 256))))
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert_same(tmp_path / name, labels())
    assert sorted(tmp_path.iterdir()) == before


@pytest.mark.parametrize("name", ["out", "out.zarr"])
def test_a_folder_with_other_files_is_never_replaced(tmp_path, name):
    finish(write_volume(tmp_path / name, labels()))
    (tmp_path / name / "thesis.txt").write_text("mine")
    with pytest.raises(InputError, match="would be replaced"):
        finish(write_volume(tmp_path / name, labels()))
    assert (tmp_path / name / "thesis.txt").read_text() == "mine"


@pytest.mark.parametrize(
    ("output", "source"),
    [
        ("scan.tif", "scan.tif"),
        ("link.tif", "scan.tif"),
        ("slices/../scan.tif", "link.tif"),
        ("slices/new/labels.tif", "slices"),
        ("slices", "slices/slice_0000.tif"),
        ("slices/slice_0001.tif", "slices/slice_*.tif"),
        ("scan.mhd", "scan.raw"),
        ("scan.raw", "other.mhd"),
    ],
)
def test_no_output_may_touch_an_input(tmp_path, output, source):
    for name in ("scan.tif", "slices", "scan.raw"):
        finish(write_volume(tmp_path / name, labels()))
    (tmp_path / "scan.mhd").rename(tmp_path / "other.mhd")
    (tmp_path / "link.tif").hardlink_to(tmp_path / "scan.tif")
    with pytest.raises(InputError, match="would change the input"):
        check_output(tmp_path / output, [tmp_path / source])
    check_output(tmp_path / "new/labels.tif", [tmp_path / source])
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize(
    ("name", "message"),
    [("a.png", "format"), ("file/a.tif", "Cannot write"), ("file", "a file has"), ("d.tif", "folder")],
)
def test_places_that_cannot_be_written(tmp_path, name, message):
    (tmp_path / "file").touch()
    (tmp_path / "d.tif").mkdir()
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name, [])


def test_notes_from_a_newer_version_are_refused(tmp_path):
    finish(write_volume(tmp_path / "a.mhd", labels()))
    (tmp_path / "a.mhd").write_text((tmp_path / "a.mhd").read_text().replace('"version": 1', '"version": 2'))
    with pytest.raises(InputError, match="newer"):
        read_volume(tmp_path / "a.mhd")
