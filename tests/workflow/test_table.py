from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import napari_synthseg as synthseg
from napari_synthseg import InputError
from napari_synthseg.workflow import table, train


@pytest.fixture
def real(tmp_path, monkeypatch):
    """A scan with one labelled slice, whose recipe has no voids and its own order of phases."""
    monkeypatch.setattr(table, "_TEST_EDGES", (48, 48))
    monkeypatch.setattr(table, "VOLUMES", 1)
    monkeypatch.setitem(train.DEFAULT_SHAPES, 3, (48, 48, 48))
    said = [{"name": "aluminium", "shape": "matrix", "grey": 91}, {"name": "SiC", "shape": "particle", "grey": 129}]
    recipe = synthseg.Recipe(phases=said)
    image, labels = synthseg.generate(recipe, (40, 40, 40))
    synthseg.export(tmp_path / "real/image.tif", image)
    synthseg.export(tmp_path / "real/truth.tif", synthseg.Volume(labels.read() * (np.arange(40) == 9)[:, None, None]))
    synthseg.write_recipe(tmp_path / "real/recipe.toml", recipe)
    return tmp_path / "real"


def test_the_table_goes_on_where_it_stopped_and_scores_its_own_labels(tmp_path, real):
    settings, stages = {"fraction": 4e-6, "denoise": 8}, set()
    with closing(table.table_two(tmp_path / "out", real, **settings)) as job:
        next(progress for progress in job if progress.stage.startswith("(4)"))
    assert not (tmp_path / "out/table.csv").exists()
    rows = synthseg.table(tmp_path / "out", real, **settings, report=lambda progress: stages.add(progress.stage))
    assert {stage[:3] for stage in stages if "Training" in stage} == {"(4)"}
    assert rows["data"].tolist() == ["synthetic"] * 4 + ["scan, NLM 8"] * 4 + ["scan"]
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/table.csv"), rows, atol=1e-4)

    (path,) = tmp_path.glob("out/*/scan-*/case-4.tif")
    labels, truth = synthseg.read_volume(path).read()[9], synthseg.read_volume(real / "truth.tif").read()[9]
    assert labels.all() and rows["accuracy"].iloc[-1] == np.mean(labels == np.array([0, 6, 4])[truth])


def test_a_folder_that_is_not_the_paper_s_material_is_refused_at_once(tmp_path, real, discs):
    synthseg.write_recipe(real / "recipe.toml", discs.recipe)
    with pytest.raises(InputError, match="paper's composite"):
        next(table.table_two(tmp_path / "out", real, fraction=0.1))
    (real / "truth.tif").unlink()
    with pytest.raises(InputError, match=r"no truth\.tif"):
        next(table.table_two(tmp_path / "out", real, fraction=0.1))
