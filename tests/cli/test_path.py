import json
import subprocess
import sys

import numpy as np
import pytest
import tifffile

import napari_synthseg as synthseg
from napari_synthseg.cli import main
from napari_synthseg.recipe import write_clicks


@pytest.fixture
def command(tmp_path, monkeypatch, capsys, discs, discs_result):
    monkeypatch.chdir(tmp_path)
    synthseg.export("scan.tif", discs.scan)
    synthseg.export("truth.tif", discs.truth)
    synthseg.write_recipe("recipe.toml", discs.recipe)
    synthseg.write_model("model.safetensors", discs_result.model)
    write_clicks("clicks.csv", discs.clicks, discs.recipe.names)

    def call(line, status=0):
        monkeypatch.setattr(sys, "argv", ["synthseg", *line.split()])
        with pytest.raises(SystemExit) as end:
            main()
        printed = capsys.readouterr()
        assert end.value.code == status, printed.err
        return printed

    return call


def test_run_is_train_then_segment(command, briefly, discs):
    with briefly(120):
        assert (
            "Training on " in command("run scan.tif --recipe recipe.toml --clicks clicks.csv --device cpu --out a").err
        )
        command("train recipe.toml --scan scan.tif --clicks clicks.csv --device cpu --out b/model.safetensors")
    command("segment scan.tif --model b/model.safetensors --device cpu --out b/labels.tif")
    labels = tifffile.imread("a/labels.tif")
    assert (labels.dtype, labels.shape) == (np.uint8, (240, 256))
    np.testing.assert_array_equal(labels, tifffile.imread("b/labels.tif"))
    exported = synthseg.read_volume("a/labels.tif")
    assert exported.voxel_size[1:] == (2, 2)
    assert exported.phases == tuple(zip(discs.recipe.names, discs.recipe.colours, strict=True))
    assert synthseg.read_recipe("a/recipe.toml") == synthseg.read_model("a/model.safetensors").recipe
    assert json.loads(command("score a/labels.tif truth.tif --json").out)["mean_dice"] > 0.9


def test_generate_repeats_with_its_seed(command):
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        command(f"generate alsi-1 --shape 40,48,56 --seed {seed} --out {name}")
    a, b, c = (tifffile.imread(f"{name}/image.tif") for name in "abc")
    assert (a.shape, a.dtype) == ((40, 48, 56), np.uint8)
    assert (a == b).all() and (a != c).any()
    assert tifffile.imread("a/labels.tif").min() >= 1


def test_one_bad_scan_does_not_stop_a_series(command, tmp_path):
    (tmp_path / "bad.tif").write_text("not an image")
    printed = command("segment bad.tif scan.tif --model model.safetensors --out out/{name}.tif", status=1)
    assert "Skipped bad.tif" in printed.err
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["scan.tif"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run gone.tif --recipe recipe.toml --out out", "gone.tif"),
        ("run scan.tif --recipe recipe.toml --out out", "has no clicks"),
        ("run scan.tif --recipe recipe.toml --clicks gone.csv --out out", "gone.csv"),
        ("run scan.tif --recipe recipe.toml --clicks clicks.csv --out .", "would change the input recipe.toml"),
        ("train recipe.toml --scan scan.tif --out scan.tif", "would change the input"),
        ("segment scan.tif --model model.safetensors --out scan.tif", "would change the input"),
        ("segment scan.tif truth.tif --model model.safetensors --out out.tif", "{name}"),
        ("segment scan.tif --model clicks.csv --out out.tif", "not a model"),
        ("generate recipe.toml --shape 5x5 --out out", "Z,Y,X"),
        ("generate recipe.toml --shape 9999,9999,9999 --out out", "must hold from 1 to"),
    ],
)
def test_a_failure_is_one_message_and_leaves_nothing(command, tmp_path, line, message):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    error = command(line, status=1).err.splitlines()[-1]
    assert error.startswith("Error: ") and message in error
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_loads_no_heavy_library():
    code = "import sys, napari_synthseg.cli; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not {"napari", "numba", "numpy", "qtpy", "torch"} & set(loaded)


def test_the_checks_mark_a_forgotten_crack_and_nothing_else(command, discs):
    image = discs.scan.read()[0].copy()
    image[119:122, 40:200] = 0
    tifffile.imwrite("cracked.tif", image)
    command("segment scan.tif cracked.tif --model model.safetensors --out {name}-labels.tif --checks {name}")
    assert not tifffile.imread("scan/unfamiliar.tif").any()
    marked = tifffile.imread("cracked/unfamiliar.tif") == 255
    assert marked[120, 40:200].mean() > 0.8 and marked.sum() == marked[119:122, 40:200].sum()
    for name, values in synthseg.checks("cracked.tif", "model.safetensors").items():
        np.testing.assert_array_equal(values.read()[0], tifffile.imread(f"cracked/{name}.tif"))
    error = command("segment scan.tif cracked.tif --model model.safetensors --out {name}.zarr --checks maps", status=1)
    assert "--checks" in error.err


def test_a_probability_cut_at_128_is_the_labels(command, briefly, discs):
    synthseg.write_recipe("two.toml", discs.recipe.model_copy(update={"phases": discs.recipe.phases[:2]}))
    tifffile.imwrite("strokes.tif", 1 + (discs.truth.read()[0] == 2).astype(np.uint8))
    with briefly(15):
        command("train two.toml --scan scan.tif --strokes strokes.tif --labels-only --out two.safetensors")
    command("segment scan.tif --model two.safetensors --out labels.tif --probabilities maps/{name}")
    bright = tifffile.imread("maps/scan/probability-2.tif")
    assert bright.dtype == np.uint8 and len(np.unique(bright)) > 50
    decided = bright != tifffile.imread("maps/scan/probability-1.tif")
    np.testing.assert_array_equal((bright >= 128)[decided], (tifffile.imread("labels.tif") == 2)[decided])
    np.testing.assert_array_equal(synthseg.probabilities("scan.tif", "two.safetensors")["bright"].read()[0], bright)
    for out in "maps/../maps/scan/probability-2.tif", "maps/scan":
        line = f"segment scan.tif --model two.safetensors --probabilities maps/scan --out {out}"
        assert "would both write" in command(line, status=1).err
    np.testing.assert_array_equal(tifffile.imread("maps/scan/probability-2.tif"), bright)
