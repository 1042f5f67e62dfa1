import shlex
import shutil

import numpy as np
from typer.testing import CliRunner

from napari_synthseg import Method
from napari_synthseg.cli import app
from napari_synthseg.volumes import read_volume
from napari_synthseg.workflow.project import commands, read_project


def advanced(user, step):
    user.open(step)
    user.press(step.advanced.toggle)
    return step


def test_a_paper_s_network_trains_on_a_layer_and_the_project_remembers_how(user, tmp_path):
    train, session = advanced(user, user.dock.train), user.dock.session
    fields = {name: field.native for name, field in train.method.fields.items()}
    assert not fields["fraction"].isEnabled()
    user.choose(fields["network"], "single-unet")
    user.choose(fields["labels_only"], "yes")
    user.type(fields["fraction"], "7")
    assert "`fraction` cannot be 7" in user.message
    user.type(fields["fraction"], "0.00001")
    user.press(train.train)
    assert "needs strokes" in user.message

    user.choose(train.method.layers["labels"], "Known truth")
    user.press(train.train)
    card = session.trained().model.card
    assert (card.architecture, card.labels_only) == ("single-unet", True) and np.asarray(
        user.layer("segmentation").data
    ).all()

    user.open(user.dock.save)
    user.name_file(tmp_path / "job.synthseg")
    user.press(user.dock.save.save)
    assert [line.isVisible() for line in user.dock.save.commands] == [True, True]
    project = read_project(tmp_path / "job.synthseg", session.volume().shape)
    line = " ".join(commands(tmp_path / "job.synthseg", project, tmp_path / "scan.tif")[0])
    assert "--network single-unet --labels-only --fraction 1e-05" in line

    user.open(train)
    user.choose(fields["network"], "default")
    assert session.work.choices.method == Method(labels_only=True)


def test_a_layer_serves_as_geometry_until_it_is_deleted(user, steps):
    train, known = advanced(user, user.dock.train), user.viewer.layers["Known truth"]
    user.choose(train.method.layers["geometry"], known.name)
    user.press(train.train)
    np.testing.assert_array_equal(user.dock.session.work.run.trainer.settings.geometry.read()[0], known.data)
    user.viewer.layers.remove(known)
    user.wait()
    assert train.method.layers["geometry"].value is None and "changed" in train.advice()


def test_borrowed_layers_reopen_after_a_move_and_the_command_line_has_them(user, seat, steps, tmp_path, monkeypatch):
    known = np.array(user.viewer.layers["Known truth"].data, np.int64)
    labels, shapes = known * (np.arange(len(known)) < 50)[:, None], known[:200, :150].T.copy()
    user.viewer.add_labels(labels.copy(), name="my rows")
    user.viewer.add_labels(shapes, name="my shapes")
    user.wait()
    choices = advanced(user, user.dock.train).method.layers
    user.choose(choices["labels"], "my shapes")
    assert "has the shape (1, 150, 200)" in user.message and choices["labels"].value is None
    user.choose(choices["labels"], "my rows")
    user.choose(choices["geometry"], "my shapes")
    user.open(user.dock.correct)
    user.layer("corrections").paint((300, 40), 3)
    user.open(user.dock.save)
    user.name_file(tmp_path / "job")
    user.press(user.dock.save.save)
    folder = shutil.move(tmp_path / "job.synthseg", tmp_path / "moved")

    new = seat()
    new.name_file(folder / "project.json")
    new.press(new.dock.openers[1])
    session = new.dock.session
    borrowed = session.borrowed()
    assert {use: layer.name for use, layer in borrowed.items()} == {"labels": "my rows", "geometry": "my shapes"}
    assert np.array_equal(borrowed["labels"].data, labels) and np.array_equal(borrowed["geometry"].data, shapes)
    assert np.array_equal(read_volume(folder / "strokes.tif").read()[0], labels + new.layer("corrections").data)

    new.open(new.dock.save)
    line = new.dock.save.commands[0].text.toPlainText()
    assert "--strokes strokes.tif --geometry borrowed-geometry.tif" in line
    monkeypatch.chdir(folder)
    assert CliRunner().invoke(app, shlex.split(line)[1:]).exit_code == 0
    borrowed["labels"].paint((300, 200), 2)
    assert not session.work.saved.same_work(session.project())
    new.press(new.dock.save.save)
    assert read_volume("borrowed-labels.tif").read()[0, 300, 200] == 2
    borrowed["labels"].undo()
    assert not session.work.saved.same_work(session.project())


def test_the_preview_shows_the_geometry(user):
    session, preview = user.dock.session, user.dock.preview
    count = len(session.recipe.phases)
    stripes = user.viewer.add_labels(np.tile(np.arange(1, count + 1), (256, 256))[:, :256], name="stripes")
    session.borrow("geometry", stripes)
    user.open(preview)
    user.until(lambda: preview.pair)
    np.testing.assert_allclose(preview.pair.fractions, 1 / count, atol=0.005)
    stripes.paint((5, 5), 77)
    preview.refresh()
    user.until(preview.fault.text)
    assert "The geometry holds 77" in preview.fault.text() and preview.pair is None


def test_an_8_bit_copy_is_a_new_layer(seat):
    user = seat(layers=[(np.linspace(-1, 1, 4096, dtype=np.float32).reshape(64, 64), {"name": "ramp"}, "image")])
    user.press(advanced(user, user.dock.segment).eight_bits)
    (copy,) = (layer.data for layer in user.viewer.layers if "8 bits" in layer.name)
    assert copy.dtype == np.uint8 and np.abs(copy.ravel() - np.linspace(0, 255, 4096)).max() < 0.6
