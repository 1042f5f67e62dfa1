import csv
import hashlib
import json
import re
from html import escape

import numpy as np
import pytest

from napari_synthseg.api.analysis import measure, report
from napari_synthseg.errors import InputError
from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.networks.model import Card, Model, write_model
from napari_synthseg.networks.unet import FoldedUNet
from napari_synthseg.recipe import Recipe
from napari_synthseg.volumes import PhaseKey, Volume

NAMES = ("=1+1", "<b>$\\bad$ & α</b>", "_pore")


@pytest.fixture(scope="module")
def labels():
    voxels = np.ones((12, 30, 40), np.uint8)
    voxels[3:9, 5:9, 5:35], voxels[4:8, 15:25, 10:20] = 2, 3
    return Volume(voxels, (2, 2, 2), tuple(map(PhaseKey, NAMES, ("#e69f00", "#56b4e9", "#009e73"), strict=True)))


@pytest.fixture(scope="module")
def folder(labels, tmp_path_factory):
    truth = np.zeros_like(labels.data)
    truth[5] = np.roll(labels.data[5], 1, axis=0)
    found = measure(labels, thickness=2, remove_specks=2, region="0:12,2:30,0:40")
    return report(tmp_path_factory.mktemp("report"), found, scan=labels.data * 50.0, truth=truth).parent


def test_the_page_needs_no_other_file_and_keeps_names_as_text(folder):
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert escape(NAMES[1]) in page
    assert "<b>" not in page
    assert {link[0:5] for link in re.findall(r'(?:src|href)="([^"]+)', page)} == {"data:", "#chap"}
    assert "<td>5,760</td>" in page  # µm³ of the bar


def test_plots_are_saved_both_ways_with_a_scale_bar_and_every_name(folder):
    stems = {path.stem for path in (folder / "plots").glob("*.png")}
    assert stems == {path.stem for path in (folder / "plots").glob("*.svg")}
    assert {"slice-z", "profile-x", "thickness", "sizes-by-number", "directions", "errors-2"} <= stems
    picture = (folder / "plots/slice-z.svg").read_text(encoding="utf-8")
    for text in *NAMES, "20 µm":
        assert f">{escape(text)}<" in picture


def test_a_spreadsheet_gets_units_and_no_formula(folder):
    with (folder / "phases.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [row["phase"] for row in rows] == ["'=1+1", *NAMES[1:]]
    assert float(rows[2]["volume (µm³)"]) == 400 * 8
    for path in folder.glob("*.csv"):
        assert not re.search(r'(^|,)"?=', path.read_text(encoding="utf-8-sig"), re.MULTILINE), path


def test_results_carry_a_format_and_the_scores(folder):
    results = json.loads((folder / "results.json").read_text())
    assert results["format"] == 1
    assert results["scores"]["phases"][1]["dice"] == 0.75


def test_a_report_that_fails_leaves_nothing(labels, tmp_path):
    with pytest.raises(InputError, match="truth is empty"):
        report(tmp_path, measure(labels), truth=np.zeros_like(labels.data))
    assert not list(tmp_path.iterdir())


def test_the_page_records_the_model_that_made_the_labels(labels, tmp_path):
    phases = [{"name": name, "shape": "sphere", "size": 7} for name in NAMES[1:]]
    recipe = Recipe.model_validate({"phase": [{"name": NAMES[0], "shape": "matrix"}, *phases]})
    greys = {"grey_scale": GreyScale(), "quantiles": (0, 1), "roughness": 1, "phase_greys": (0, 1, 2)}
    model = tmp_path / "model.safetensors"
    write_model(model, Model(FoldedUNet(3, 3, (8,)), Card(recipe=recipe, seed=4711, widths=(8,), **greys)))
    page = report(tmp_path, measure(labels, region="0:1,0:1,0:1", objects=False), model=model).read_text(
        encoding="utf-8"
    )
    assert hashlib.sha256(model.read_bytes()).hexdigest() in page
    assert "<dd>4711</dd>" in page
    assert "shape = &#34;sphere&#34;" in page
    assert f"numpy {np.__version__}" in page
    with pytest.raises(InputError, match="did not make these labels"):
        report(tmp_path, measure(Volume(labels.data, phases=labels.phases[:2])), model=model)
