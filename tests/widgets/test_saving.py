import shlex
import shutil

import numpy as np
from typer.testing import CliRunner

from napari_synthseg.cli import app
from napari_synthseg.progress import finish
from napari_synthseg.recipe import read_recipe
from napari_synthseg.volumes import Volume, read_volume, write_volume
from napari_synthseg.widgets.layers import add_layer_data


def test_a_project_reopens_after_a_move_and_its_commands_run(trained, seat, steps, tmp_path, monkeypatch):
    old = trained
    for step, role, label in (old.dock.correct, "corrections", 3), (old.dock.compare, "truth", 2):
        old.open(step)
        old.layer(role).paint((300, 40 * label), label)
    old.open(old.dock.save)
    old.name_file(tmp_path / "my study")
    old.press(old.dock.save.save)
    folder = shutil.move(tmp_path / "my study.synthseg", tmp_path / "moved")

    new = seat()
    new.name_file(folder / "project.json")
    new.press(new.dock.openers[1])
    before, after = old.dock.session.project(), new.dock.session.project()
    assert (after.recipe, after.clicks) == (before.recipe, before.clicks) and new.dock.segment.isVisible()
    for role in "corrections", "truth", "segmentation":
        assert np.array_equal(new.layer(role).data, old.layer(role).data)

    new.open(new.dock.save)
    monkeypatch.chdir(folder)
    for command in new.dock.save.commands:
        result = CliRunner().invoke(app, shlex.split(command.text.toPlainText())[1:])
        assert result.exit_code == 0, result.output
    assert np.array_equal(read_volume("again/labels.tif").read()[0], old.layer("segmentation").data)
    new.layer("truth").paint((5, 5), 1)
    new.wait()
    assert "changes" in new.dock.save.saved.text() and not new.dock.save.commands[0].isVisible()


def test_only_a_typed_voxel_size_would_override_another_scans(seat, tmp_path):
    user = seat()

    def open_scan(name, side):
        finish(write_volume(tmp_path / name, Volume(np.random.default_rng(side).random((9, 20, 20)), (side,) * 3)))
        user.name_file(tmp_path / name)
        user.dock.openers[0].click()
        user.wait()

    def saved():
        user.name_file(tmp_path / "recipe.toml")
        user.dock.sample.save_recipe()
        recipe = read_recipe(tmp_path / "recipe.toml")
        return recipe.voxel_size, recipe.known_voxel_size

    open_scan("a.tif", 2)
    assert saved() == (None, (2, 2, 2))
    user.type(user.dock.sample.voxel_size, "3")
    assert saved() == ((3, 3, 3), (3, 3, 3))
    user.open(user.dock.save)
    user.name_file(tmp_path / "a")
    user.press(user.dock.save.save)
    open_scan("b.tif", 5)
    assert saved() == (None, (5, 5, 5))
    user.dock.opening.open_project(tmp_path / "a.synthseg")
    user.wait()
    assert saved() == ((3, 3, 3), (3, 3, 3))


def test_paint_survives_a_crash_and_a_fresh_start_beside_it(user, seat, sample_layers, recovery, tmp_path):
    user.open(user.dock.correct)
    user.layer("corrections").paint((300, 40), 3)
    user.until(lambda: user.dock.session.work.autosaved)

    fresh = seat(layers=sample_layers)  # the first dock is never closed
    fresh.open(fresh.dock.correct)
    fresh.layer("corrections").paint((10, 10), 1)
    fresh.dock.autosave.flush()
    questions = fresh.answer(yes=True)
    fresh.press(fresh.dock.restore)
    assert questions and np.array_equal(fresh.layer("corrections").data, user.layer("corrections").data)
    assert not fresh.dock.restore.isVisible()

    fresh.open(fresh.dock.save)
    fresh.name_file(tmp_path / "kept")
    fresh.press(fresh.dock.save.save)
    assert not list(recovery.rglob("project.json"))


def test_paint_outlasts_its_layer_and_the_viewer(trained, seat, sample_layers):
    user = trained
    user.open(user.dock.compare)
    user.layer("truth").paint((300, 40), 3)
    painted = np.array(user.layer("truth").data)
    user.viewer.layers.remove(user.layer("truth"))
    user.wait()
    user.answer(yes=True)
    user.press(user.dock.restore)
    assert np.array_equal(user.layer("truth").data, painted)

    user.viewer.layers.clear()
    later = seat(layers=sample_layers)
    later.press(later.dock.restore)
    assert np.array_equal(later.layer("truth").data, painted) and later.dock.session.work.trained


def test_an_untouched_sample_leaves_nothing_to_restore(user, recovery):
    user.open(user.dock.preview)
    user.wait()
    user.dock.shut_down()
    assert not recovery.exists()


def test_export_never_overwrites_the_scan_and_a_model_goes_through_a_file(trained, seat, sample_layers, tmp_path):
    trained.open(trained.dock.save)
    trained.name_file(tmp_path / "model")
    trained.press(trained.dock.save.save_model)
    finish(write_volume(tmp_path / "scan.tif", trained.dock.session.volume()))

    user = seat()
    user.dock.session.choose(add_layer_data(user.viewer, sample_layers[0], tmp_path / "scan.tif"))
    user.name_file(tmp_path / "model.safetensors", tmp_path / "scan.tif")
    user.dock.train.load_model()
    user.wait()
    assert np.array_equal(user.layer("segmentation").data, trained.layer("segmentation").data)
    user.open(user.dock.save)
    user.press(user.dock.save.export)
    assert "would change the input" in user.message
