import numpy as np

from napari_synthseg import Method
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
    assert "fraction cannot be 7" in user.message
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
    assert [line.isVisible() for line in user.dock.save.commands] == [False, True]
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


def test_an_8_bit_copy_is_a_new_layer(seat):
    user = seat(layers=[(np.linspace(-1, 1, 4096, dtype=np.float32).reshape(64, 64), {"name": "ramp"}, "image")])
    user.press(advanced(user, user.dock.segment).eight_bits)
    (copy,) = (layer.data for layer in user.viewer.layers if "8 bits" in layer.name)
    assert copy.dtype == np.uint8 and np.abs(copy.ravel() - np.linspace(0, 255, 4096)).max() < 0.6
