import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import tifffile
from typer.testing import CliRunner

from napari_synthseg.cli import app
from napari_synthseg.errors import InputError
from napari_synthseg.progress import finish
from napari_synthseg.volumes import PhaseKey, Volume, read_volume, write_volume

KEYS = (PhaseKey("pore", "#000000"), PhaseKey("[bold]wall", "#ffffff"))


def synthseg(*words):
    return CliRunner().invoke(app, list(words), catch_exceptions=False)


def measured(*words):
    return json.loads(synthseg("measure", "--json", *words).stdout)


@pytest.fixture(autouse=True)
def voxels(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    voxels = np.ones((10, 20, 20), np.uint8)
    voxels[:, :4], voxels[1:9, 6:8, 3:5], voxels[4:8, 10:16, 10:16] = 0, 2, 2
    finish(write_volume("ours.tif", Volume(voxels, (2, 0.5, 0.5), KEYS)))
    return voxels


def test_our_own_file_gives_cubic_micrometres_and_leaves_zero_out():
    result = measured("ours.tif")
    assert (result["unit"], result["excluded"]) == ("µm³", 0.2)
    assert [(p["label"], p["fraction"], p["volume"]) for p in result["phases"]] == [(1, 0.945, 1512), (2, 0.055, 88)]
    assert "[bold]wall" in synthseg("measure", "ours.tif").stdout


@pytest.mark.parametrize("solid", [np.uint8(1), np.uint8(255), np.uint16(65535), np.int32(1000)])
def test_a_foreign_file_must_say_what_zero_means(voxels, solid):
    tifffile.imwrite("binary.tif", (voxels == 2) * solid)
    with pytest.raises(InputError, match=r"--zero outside\|phase"):
        measured("binary.tif")
    result = measured("binary.tif", "--zero", "phase")
    assert (result["unit"], result["excluded"]) == ("voxels", 0)
    assert [(p["label"], p["fraction"]) for p in result["phases"]] == [(0, 0.956), (solid, 0.044)]
    assert measured("binary.tif", "--zero", "outside")["excluded"] == 0.956


def test_a_mask_a_region_and_a_voxel_size(voxels):
    tifffile.imwrite("binary.tif", (voxels == 2).astype(np.uint8))
    result = measured("binary.tif", "--zero=phase", "--mask=ours.tif", "--region=4:8,:,10:", "--voxel-size=2")
    assert result["excluded"] == 0.2
    assert [phase["volume"] for phase in result["phases"]] == [8 * (640 - 144), 8 * 144]


def test_the_spread_and_a_run_of_separate_slices(tmp_path):
    voxels = np.ones((9, 9, 9), np.uint8)
    voxels[:3] = 2
    tifffile.imwrite("labels.tif", voxels)
    phase = measured("labels.tif")["phases"][1]
    assert (phase["sub_volume_spread"], phase["objects"]) == (pytest.approx(np.std([1] * 9 + [0] * 18, ddof=1)), 1)
    stack = read_volume("labels.tif")
    finish(write_volume("labels.tif", replace(stack, data=stack.read().copy(), separate_slices=True)))
    assert measured("labels.tif")["phases"][1]["objects"] == 3


def test_chosen_objects_become_their_own_file(voxels):
    result = measured(
        "ours.tif", "--phase", "2", "--where", "aspect>5", "--where", "angle_z < 10", "--chosen", "rod.tif"
    )
    assert [row["voxels"] for row in result["chosen"]] == [32]
    voxels[:, 9:] = 0
    assert np.array_equal(read_volume("rod.tif").read(), voxels == 2)


def test_a_measure_that_cannot_stream_says_so_and_offers_a_region_that_works(monkeypatch):
    assert "in memory" in synthseg("measure", "ours.tif", "--thickness", "pore").stderr
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=200_000))
    with pytest.raises(InputError, match=r"--region 0:10,5:15,5:15"):
        measured("ours.tif", "--thickness", "pore")
    assert measured("ours.tif", "--thickness", "pore", "--region", "0:10,5:15,5:15")["phases"][0]["thickness_mean"] > 0


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--region", "0:11,:,:"], "leaves the labels"),
        (["--region", "5"], "not of the form"),
        (["--voxel-size", "0,65"], "one or three positive"),
        (["--voxel-size", "1um"], "not a length"),
        (["--thickness", "bark"], "no phase 'bark'"),
        (["--where", "long"], "no condition"),
        (["--where", "length > 3"], "cannot be chosen by 'length'"),
        (["--chosen", "ours.tif"], "would change the input"),
        (["--truth", "ours.tif"], "--out"),
    ],
)
def test_bad_options_name_their_cause(words, cause):
    with pytest.raises(InputError, match=cause):
        measured("ours.tif", *words)


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.arange(400, dtype=np.uint16), "looks like a scan"),
        (np.full(400, 0.5, np.float32), "whole numbers"),
        (np.zeros(400, np.uint8), "nothing to measure"),
    ],
)
def test_what_is_not_labels_is_refused(image, cause):
    tifffile.imwrite("other.tif", image.reshape(20, 20))
    with pytest.raises(InputError, match=cause):
        measured("other.tif", "--zero", "outside")


def test_a_series_never_writes_over_its_table(tmp_path):
    (tmp_path / "series-scans.csv").write_text(table := "labels,name\nours.tif,a\nours.tif,b\n")
    assert json.loads(synthseg("series", "series-scans.csv", "--json").stdout)["phases"][3]["volume_change"] == 0
    with pytest.raises(InputError, match="would change the input"):
        synthseg("series", "series-scans.csv", "--out", ".")
    assert (tmp_path / "series-scans.csv").read_text() == table
    assert sorted(path.name for path in tmp_path.iterdir()) == ["ours.tif", "series-scans.csv"]


def test_score_prints_json_and_writes_error_maps(voxels):
    voxels[4:8, 10:12, 10:16] = 1
    tifffile.imwrite("truth.tif", voxels)
    result = json.loads(synthseg("score", "ours.tif", "truth.tif", "--json", "--error-maps", "maps").stdout)
    assert result["accuracy"] == 1 - 48 / 3200
    assert (result["phases"][1]["dice"], result["phases"][1]["iou"]) == (256 / 304, 128 / 176)
    errors = read_volume("maps/errors-2.tif")
    assert np.bincount(errors.read().ravel()).tolist() == [4000 - 176, 128, 48]
    assert errors.phases[1].name == "false positive"
    again = CliRunner().invoke(app, ["score", "maps/errors-2.tif", "truth.tif", "--error-maps", "maps"])
    assert "would change the input" in str(again.exception)


def test_score_matches_phases_by_name_where_both_files_have_names(voxels):
    finish(write_volume("truth.tif", Volume(np.uint8([0, 2, 1])[voxels], None, KEYS[::-1])))
    assert json.loads(synthseg("score", "ours.tif", "truth.tif", "--json").stdout)["mean_dice"] == 1
