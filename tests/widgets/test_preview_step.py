import numpy as np
import pytest

from napari_synthseg.recipe import Imaging, Phase
from napari_synthseg.widgets.forms import ModelForm


@pytest.fixture
def step(user):
    user.open(user.dock.preview)
    user.wait()
    return user.dock.preview


def test_both_pictures_share_scale_and_contrast(user, step):
    assert step.real.pixels.shape == step.synthetic.pixels.shape
    assert np.median(step.synthetic.pixels) == pytest.approx(np.median(step.real.pixels), abs=20)
    assert len(step.histogram.traces) == 2


def test_it_ends_on_the_last_of_many_edits(user, step):
    user.dock.session.marks.select(3)
    for fraction in "0.05", "0.1", "0.15", "0.2":
        user.type(step.phase_form.fields["fraction"].native, fraction)
    user.wait()
    assert step.pair.recipe.phases[3].fraction == 0.2
    assert step.table.rows[3].figure.text() == "20%"


def test_forms_come_from_the_models(user, step):
    assert {*step.phase_form.fields, "name", "shape", "size", "colour"} == set(Phase.model_fields)
    for name, field in Imaging.model_fields.items():
        assert step.imaging_form.fields[name].tooltip == field.description
    user.type(step.imaging_form.fields["blur"].native, "-1")
    assert "blur" in user.message and user.dock.session.recipe.imaging.blur is None
    assert step.imaging_form.fields["blur"].value == ""
    user.dock.session.marks.select(1)
    user.choose(step.phase_form.fields["orientation"].native, "automatic")
    assert user.dock.session.recipe.phases[1].orientation is None


def test_a_form_that_nobody_fills_keeps_what_is_typed(user):
    form = ModelForm(Imaging)
    user.qtbot.addWidget(form)
    user.type(form.fields["blur"].native, "2")
    assert form.fields["blur"].value == "2"


def test_the_3d_view_puts_the_viewer_back(user, step):
    before = [(layer.name, layer.visible) for layer in user.viewer.layers]
    camera = user.viewer.scene.camera
    view = (*camera.center[1:], camera.zoom)
    user.press(step.in_3d)
    assert user.viewer.dims.ndisplay == 3 and set(np.unique(user.viewer.layers[-1].data)) == {0, 2, 3, 4}
    user.open(user.dock.train)
    user.until(lambda: len(user.viewer.layers) == len(before))
    assert (*camera.center[1:], camera.zoom) == pytest.approx(view)
    assert user.viewer.dims.ndim == 2 and [(layer.name, layer.visible) for layer in user.viewer.layers] == before


def test_a_phase_without_clicks_gets_a_message_and_no_picture(user):
    user.press(user.dock.sample.add)
    user.open(user.dock.preview)
    user.wait()
    assert "phase 5" in user.dock.preview.fault.text() and user.dock.preview.synthetic.pixels is None
