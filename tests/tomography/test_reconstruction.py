import subprocess
import sys
import threading
from types import SimpleNamespace

import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

from napari_synthseg import InputError, read_volume, reconstruct
from napari_synthseg.cli import app
from napari_synthseg.progress import finish
from napari_synthseg.tomography.projections import read_projections
from napari_synthseg.tomography.settings import Settings
from napari_synthseg.workflow import reconstruct as workflow

PHASE = {"delta_beta": 10, "energy": 25, "distance": 100, "pixel_size": 0.65}


@pytest.mark.parametrize("settings", [{}, {"window": "hann"}, {"method": "cgls", "iterations": 15}, {"stripes": True}])
def test_attenuation_comes_back_within_two_percent_on_any_threads(phantom, settings):
    one, many = (reconstruct(**phantom.given(**settings, threads=threads)).read() for threads in (1, 7))
    assert np.array_equal(one, many)
    if settings.get("stripes"):
        assert one[1][phantom.clear].mean() == pytest.approx(phantom.truth[phantom.clear].mean(), rel=0.02)
    else:
        phantom.check(one[1])


TURNS = {
    "half": np.arange(0, 180, 1.5),
    "both ends": np.linspace(-90, 90, 121),
    "backwards": np.arange(180, 0, -1.5),
    "full": np.arange(0, 360, 1.5),
    "wrapping": np.arange(270, 450, 1.5) % 360,
    "interlaced": np.r_[0:180:3, 1.5:180:3],
    "uneven": np.r_[0:90:0.5, 90:180:2],
}


@pytest.mark.parametrize(("turn", "centre"), list(zip(TURNS, (50.5, 41, 47.5, 55.25, 48, 44.75, 52), strict=True)))
def test_the_centre_is_found_for_any_order_of_angles(make_phantom, turn, centre):
    phantom = make_phantom(TURNS[turn], centre)
    projections = read_projections(phantom.images, flats=phantom.flats, darks=phantom.darks, angles=phantom.degrees)
    plan = finish(workflow.prepare(projections, Settings()))
    assert plan.projector.centre == pytest.approx(centre, abs=0.25)
    phantom.check(finish(workflow.preview(plan)).read()[0])


@pytest.mark.parametrize("turn", ["half", "full"])
def test_missing_angles_are_told_from_the_projections(make_phantom, turn):
    phantom = make_phantom(TURNS[turn])
    phantom.check(reconstruct(**phantom.given(angles=None)).read()[0])


def test_stripe_removal_weakens_planted_rings(phantom):
    drift = np.ones(96)
    drift[[30, 41, 58, 66]] = 0.96, 1.04, 0.95, 1.03

    def rings(stripes):
        clean, marred = (reconstruct(**phantom.given(flats=phantom.flats * by, stripes=stripes)) for by in (1, drift))
        return np.std(marred.read() - clean.read())

    assert rings(True) < 0.3 * rings(False)


def test_dead_pixels_dead_rows_and_dropped_frames_leave_no_trace(make_phantom):
    phantom = make_phantom(rows=5)
    images, flats = phantom.images.astype(np.float32), phantom.flats.copy()
    images[:, 1, 40] = flats[:, 1, 40] = 0
    images[:, 1, 60] = 65535
    images[:, 1, 45], images[7, 1, 52], images[9, 1, 30] = 0, np.nan, np.inf
    images[:, 3] = flats[:, 3] = 100
    images[50] = flats[1] = 0
    for image in reconstruct(**phantom.given(source=images, flats=flats)).read():
        phantom.check(image)


def test_rows_outside_the_beam_are_empty_slices(make_phantom):
    phantom = make_phantom(rows=8)
    phantom.images[:, :4] = phantom.flats[:, :4] = 100
    volume = reconstruct(**phantom.given()).read()
    assert not volume[:2].any()
    phantom.check(volume[4])


def test_slabs_meet_without_a_seam_under_phase_retrieval(make_phantom, monkeypatch):
    phantom = make_phantom(np.arange(0, 180, 6), rows=60)
    phantom.images[:, 28:31] //= 2
    whole = reconstruct(**phantom.given(**PHASE)).read()[24:36]
    monkeypatch.setattr(workflow, "SLAB_BYTES", 250_000)
    pieces = reconstruct(**phantom.given(**PHASE, slices="24:36"))
    assert pieces.offset == (24, 0, 0)
    assert np.abs(pieces.read() - whole).max() < 1e-3 * whole.max()


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"flats": None}, "no flats"),
        ({"flats": np.zeros((3, 96))}, "no brighter than the darks"),
        ({"flats": np.ones((3, 90))}, "flats are 3 × 90"),
        ({"flats": np.full((3, 96), 500)}, "flats do not belong"),
        ({"normalised": True}, "not been normalised"),
        ({"angles": np.arange(119)}, "119 angles for 120"),
        ({"angles": np.zeros(120)}, "without projections"),
        ({"angles": np.full(120, np.nan)}, "not a number"),
        ({"angles": "0:357"}, "as after 180°"),
        ({"angles": "0-180"}, "FIRST:LAST"),
        ({"angles": "0:150", "centre": None}, "only 150°"),
        ({"centre": 96}, "not on the detector"),
        ({"slices": "2:4"}, "rows 0:3"),
        ({"iterations": 0}, "iterations"),
        ({"stripes": True, "wavelet": "db"}, "no wavelet"),
        ({"delta_beta": 100, "energy": 25}, "the distance and the pixel size"),
    ],
)
def test_bad_input_is_named_and_writes_nothing(phantom, tmp_path, changes, cause):
    with pytest.raises(InputError, match=cause):
        reconstruct(**phantom.given(**changes), out=tmp_path / "volume.tif")
    assert not list(tmp_path.iterdir())


def test_a_full_turn_called_a_half_is_refused(make_phantom):
    with pytest.raises(InputError, match="as after 360°"):
        reconstruct(**make_phantom(TURNS["full"]).given(angles="0:180"))


def test_a_scan_that_was_cut_short_is_refused(phantom):
    phantom.images[90:] = 0
    with pytest.raises(InputError, match="30 of the 120 projections are blank"):
        reconstruct(**phantom.given())


def test_a_full_disk_is_refused_before_the_work(phantom, tmp_path, monkeypatch):
    monkeypatch.setattr(workflow.shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(InputError, match="more than is free"):
        reconstruct(**phantom.given(), out=tmp_path / "volume.tif")


def test_stopping_inside_cgls_leaves_no_file_and_no_thread(phantom, tmp_path):
    settings = Settings(method="cgls", iterations=10_000, centre=phantom.centre)
    plan = finish(workflow.prepare(read_projections(phantom.save(tmp_path / "scan.h5")), settings))
    threads, job = threading.active_count(), workflow.reconstruct_to(tmp_path / "volume.tif", plan)
    assert next(progress for progress in job if progress.done).done < 10_000
    job.close()
    assert threading.active_count() == threads
    assert [path.name for path in tmp_path.iterdir()] == ["scan.h5"]


@pytest.mark.parametrize("name", ["volume.tif", "volume.zarr", "volume.raw", "slices"])
def test_the_command_writes_each_format_and_says_how_long_it_will_take(phantom, tmp_path, name):
    scan = phantom.save(tmp_path / "scan.h5")
    result = CliRunner().invoke(app, ["reconstruct", str(scan), "--pixel-size", "2", "--out", str(tmp_path / name)])
    assert "column 50.5" in result.output and "will take about" in result.output
    volume = read_volume(tmp_path / name)
    assert volume.voxel_size == (2, 2, 2)
    phantom.check(volume.read()[2])


def test_the_projections_are_never_overwritten(phantom, tmp_path):
    tifffile.imwrite(path := tmp_path / "scan.tif", phantom.images)
    with pytest.raises(InputError, match="would change the input"):
        reconstruct(**phantom.given(source=path), out=path)


def test_none_of_algotoms_parallel_kernels_is_loaded():
    """They would abort napari, which runs one of its own on another thread."""
    code = "import sys; from napari_synthseg.tomography import centre, stripes; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "algotom.prep.removal" in modules and "algotom.rec" not in modules
