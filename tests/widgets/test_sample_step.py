import numpy as np
import pytest
from npe2 import PluginManager
from scipy import ndimage

from napari_synthseg.errors import InputError
from napari_synthseg.widgets.forms import parse_lengths
from napari_synthseg.widgets.layers import voxels_of
from napari_synthseg.workflow.editing import starting_recipe


@pytest.mark.parametrize(
    ("text", "numbers", "unit"),
    [
        ("5-20", [5, 20], None),
        ("5 – 20 µm", [5, 20], 1),
        ("5 to 20um", [5, 20], 1),
        ("2 x 1.5 × 1.5", [2, 1.5, 1.5], None),
        ("1e-3 mm", [0.001], 1000),
        ("-0.3, 0.2", [-0.3, 0.2], None),
        ("", [], None),
    ],
)
def test_lengths_as_people_type_them(text, numbers, unit):
    assert parse_lengths(text) == (numbers, unit)


@pytest.mark.parametrize("text", ["1,5", "big", "3 apples", "1..2"])
def test_doubtful_lengths_are_refused(text):
    with pytest.raises(InputError):
        parse_lengths(text)


def test_the_sample_opens_ready_to_train(seat):
    PluginManager.instance().discover()
    user = seat()
    user.viewer.open_sample("napari-synthseg", "composite-2d")
    user.wait()
    assert user.dock.sample.done() and user.dock.sample.voxel_size.text() == "1.5"
    assert [layer.name for layer in user.viewer.layers] == ["Composite", "Known truth", "Clicks"]
    greys = user.dock.watch.typical()
    assert list(greys.values()) == pytest.approx([100, 150, 150, 45], abs=15)


def test_a_volume_opens_on_the_slice_with_its_clicks(seat):
    recipe = {"recipe": starting_recipe(3)}
    points = {"features": {"phase": ["matrix"]}, "metadata": recipe}
    user = seat(
        layers=[(np.eye(20) * np.ones((20, 1, 1)), {"metadata": recipe}, "image"), ([[3, 1, 1]], points, "points")]
    )
    assert user.viewer.dims.point[0] == 3


def test_sizes_in_microns_and_refused_edits(user):
    row, session = user.dock.sample.table.rows[1], user.dock.session
    user.type(row.size_field, "6-15 µm")
    assert session.recipe.phases[1].size == (4, 10) and row.size_field.text() == "4–10"
    user.type(row.size_field, "0")
    assert "greater than 0" in user.message and row.size_field.text() == "4–10"
    user.type(row.name, "PORE")
    assert "two phases" in user.message and row.name.text() == "fibre"
    user.type(user.dock.sample.voxel_size, "-2")
    assert "above 0" in user.message and user.dock.sample.voxel_size.text() == "1.5"


def test_a_new_name_or_colour_reaches_everything_and_spoils_nothing(trained):
    user, session = trained, trained.dock.session
    user.open(user.dock.sample)
    user.type(user.dock.sample.table.rows[3].name, "<b>void")
    assert sum(click.phase == "<b>void" for click in session.marks.clicks()) == 10
    assert user.layer("segmentation").metadata["phases"][3].name == "<b>void"
    assert user.dock.segment.done() and session.work.trained.taught == session.lesson()
    assert user.layer("clicks").mode == "add" and user.viewer.layers.selection.active is user.layer("clicks")


def test_removing_a_phase_asks_first_and_renumbers_the_paint(user):
    session = user.dock.session
    session.marks.paint_in("truth")
    user.wait()
    user.layer("truth").data[0, :4] = [1, 2, 3, 4]
    questions = user.answer(yes=False)
    user.press(user.dock.sample.table.rows[1].remove)
    assert questions == ["Delete the clicks and paint of fibre?"] and len(session.recipe.phases) == 4
    user.answer(yes=True)
    user.press(user.dock.sample.table.rows[1].remove)
    assert user.layer("truth").data[0, :4].tolist() == [1, 0, 2, 3]
    assert {click.phase for click in session.marks.clicks()} == {"matrix", "particle", "pore"}


def test_clicks_and_recipes_go_through_files(user, tmp_path):
    step, session = user.dock.sample, user.dock.session
    clicks, recipe = session.marks.clicks(), session.recipe
    user.name_file(
        *[tmp_path / "clicks.csv", tmp_path / "recipe.toml"], tmp_path / "recipe.toml", tmp_path / "clicks.csv"
    )
    step.save_clicks()
    step.save_recipe()
    user.answer(yes=True)
    user.choose(step.presets, "wood-early")
    assert not session.marks.clicks() and session.recipe.dimensions == 2
    step.load_recipe()
    step.load_clicks()
    assert (session.marks.clicks(), session.recipe.phases) == (clicks, recipe.phases)


def test_a_click_outside_the_scan_is_dropped(user):
    user.layer("clicks").add([-3, 10])
    user.wait()
    assert len(user.layer("clicks").data) == 40 and "outside" in user.message


def test_masks_show_what_they_leave_out(user):
    step = user.dock.sample
    assert user.layer("outside") is None
    user.choose(step.masks, "cylinder")
    user.wait()
    assert np.mean(voxels_of(user.layer("outside"))[...]) == pytest.approx(1 - np.pi / 4, abs=0.002)
    assert step.excluded.text().startswith("21.")
    user.choose(step.masks, "drawn")
    user.wait()
    assert "Paint over it" in step.excluded.text()
    user.layer("outline").data[:96] = 1
    user.layer("outline").refresh()
    user.wait()
    assert step.excluded.text().startswith("75.0%")


def test_training_names_the_phase_that_lacks_clicks(user):
    user.press(user.dock.sample.add)
    user.open(user.dock.train)
    user.press(user.dock.train.train)
    assert user.message.startswith("Click on phase 5")


@pytest.mark.parametrize("along_z", [0, 2])
def test_a_stack_of_unrelated_slices_starts_as_separate_images(seat, along_z):
    stack = ndimage.gaussian_filter(np.random.default_rng(0).random((10, 64, 64)), (along_z, 3, 3))
    user = seat(layers=[(stack, {}, "image")])
    step = user.dock.sample
    assert step.separate.isVisible() and user.dock.session.recipe.dimensions == (3 if along_z else 2)
    step.separate.click()
    user.wait()
    assert user.dock.session.recipe.dimensions == (2 if along_z else 3)
    assert step.unrelated.isVisible() == (along_z == 0)
