import json
import shutil

import numpy as np
import pytest

from napari_synthseg.errors import InputError
from napari_synthseg.progress import finish
from napari_synthseg.recipe import Click
from napari_synthseg.volumes import Volume, read_volume, write_volume
from napari_synthseg.workflow import project as projects
from napari_synthseg.workflow.editing import starting_recipe
from napari_synthseg.workflow.paint import Paint, paint_from
from napari_synthseg.workflow.project import Choices, Project, ScanNotFoundError, find_scan, read_project, save_project

SCAN = Volume(np.random.default_rng(0).integers(0, 255, (9, 40, 300), dtype=np.uint8))
OTHER = Volume(SCAN.read()[::-1, ::-1].copy())


@pytest.fixture
def project():
    corrections, outline = Paint(SCAN.shape), Paint(SCAN.shape)
    corrections[4, 5:9, 250:270], outline[1, :20], outline[8, 20:] = 2, 1, 1
    paint = {"corrections": corrections, "outline": outline}
    return Project(starting_recipe(3), [Click("particles", 1, 2, 3)], Choices(seed=7, mask="drawn"), paint)


@pytest.fixture
def folder(tmp_path, project):
    finish(write_volume(tmp_path / "study/scans/a.tif", SCAN))
    finish(save_project(tmp_path / "study/a.synthseg", project, SCAN, tmp_path / "study/scans/a.tif"))
    return tmp_path / "study/a.synthseg"


def test_it_reopens_as_it_was(folder, project):
    again = read_project(folder, SCAN.shape)
    assert (again.recipe, again.clicks, again.choices) == (project.recipe, project.clicks, project.choices)
    assert np.array_equal(again.paint["corrections"], project.paint["corrections"])
    assert np.array_equal(read_volume(folder / "strokes.tif").read(), project.paint["corrections"])
    assert read_volume(folder / "mask.tif").read()[:, 0, 0].tolist() == [1] * 5 + [0] * 4
    assert not (folder / "scan.tif").exists()


@pytest.mark.parametrize(
    ("old", "new", "opened", "scan"),
    [
        ("study", "moved", "moved/a.synthseg", "moved/scans/a.tif"),
        ("study/a.synthseg", "alone", "alone", "study/scans/a.tif"),
        ("study/scans/a.tif", "study/a.tif", "study/a.synthseg", "study/a.tif"),
    ],
)
def test_it_finds_its_scan_after_a_move(folder, tmp_path, old, new, opened, scan):
    shutil.move(tmp_path / old, tmp_path / new)
    assert find_scan(tmp_path / opened)[0] == (tmp_path / scan).resolve()


def test_another_scan_of_the_same_name_is_not_taken(folder, tmp_path):
    shutil.move(tmp_path / "study/scans/a.tif", tmp_path / "b.tif")
    finish(write_volume(tmp_path / "study/scans/a.tif", OTHER))
    with pytest.raises(ScanNotFoundError, match="no longer"):
        find_scan(folder)
    assert np.array_equal(find_scan(folder, tmp_path / "b.tif")[1].read(), SCAN.read())


def test_a_scan_that_no_file_holds_is_copied_in(tmp_path, project):
    finish(write_volume(tmp_path / "before-filtering.tif", OTHER))
    finish(save_project(tmp_path / "p", project, SCAN, tmp_path / "before-filtering.tif"))
    assert find_scan(tmp_path / "p")[0].name == "scan.tif"


def test_an_imported_truth_is_saved_with_the_strokes_on_it(tmp_path):
    truth = finish(paint_from(Volume(SCAN.read() % 3), {1: 1, 2: 2}, Paint(SCAN.shape)))
    truth = truth.renumbered(np.arange(256, dtype=np.uint8) // 2)
    truth[3], truth[4, :5] = 0, 2
    finish(save_project(tmp_path / "p", Project(starting_recipe(3), paint={"truth": truth}), SCAN, None))
    again = read_project(tmp_path / "p", SCAN.shape).paint["truth"]
    (tmp_path / "p/truth-imported.npz").write_bytes(b"PK")
    assert np.array_equal(again, truth) and len(again.tiles) == 4
    with pytest.raises(InputError, match=r"truth-imported.npz is damaged"):
        read_project(tmp_path / "p", SCAN.shape)


def test_saving_destroys_nothing_else(folder, tmp_path, project, monkeypatch):
    (folder / "notes.txt").write_text("mine")
    finish(save_project(folder, project, SCAN, None))
    assert (folder / "notes.txt").read_text() == "mine"
    with pytest.raises(InputError, match="in use"):
        finish(save_project(tmp_path / "study", project, SCAN, None))
    with pytest.raises(InputError, match="another scan"):
        finish(save_project(folder, project, OTHER, None))

    def full_disk(*_, **__):
        raise OSError("No space left")

    before = {path.name: path.read_bytes() for path in folder.iterdir()}
    monkeypatch.setattr(np, "savez_compressed", full_disk)
    with pytest.raises(OSError, match="No space"):
        finish(save_project(folder, Project(starting_recipe(2), paint=project.paint), SCAN, None))
    assert {path.name: path.read_bytes() for path in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("project.json", lambda text: json.dumps({"format": projects.FORMAT + 1}).encode(), "newer"),
        ("project.json", lambda text: text[:40], "damaged"),
        ("corrections.npz", lambda text: text[:-30], "damaged"),
        ("corrections.npz", lambda text: text[:70] + b"\xff" * 20 + text[90:], "damaged"),
    ],
)
def test_a_damaged_or_newer_project_says_so(folder, name, damage, message):
    (folder / name).write_bytes(damage((folder / name).read_bytes()))
    with pytest.raises(InputError, match=message):
        read_project(folder, SCAN.shape)
