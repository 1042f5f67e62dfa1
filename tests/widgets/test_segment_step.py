import numpy as np
import pytest

from napari_synthseg.fitting.findings import Finding
from napari_synthseg.progress import finish
from napari_synthseg.volumes import read_volume
from napari_synthseg.widgets.view import centre_of_view, go_to
from napari_synthseg.widgets.work import Trained
from napari_synthseg.workflow.segment import match_scan, segment


@pytest.fixture
def stack(seat, sample_layers, model):
    """Three slices, with a model but no segmentation."""
    image, options, kind = sample_layers[0]
    user = seat(layers=[(np.stack([image, image.T, image[::-1]]), {"metadata": options["metadata"]}, kind)])
    user.dock.session.adopt(Trained(model, ""))
    user.open(user.dock.segment)
    return user


def test_a_slice_then_everything_comes_to_what_the_command_line_gives(stack, model, tmp_path):
    user, scan = stack, stack.dock.session.volume()
    user.press(user.dock.segment.this_slice)
    layer = user.layer("segmentation")
    assert layer.name == "Segmentation (part)" and layer.data.any(axis=(1, 2)).tolist() == [False, True, False]

    user.open(user.dock.save)
    user.name_file(tmp_path / "labels.tif")
    user.press(user.dock.save.export)
    expected = finish(segment(scan, model, finish(match_scan(scan, model))))
    assert np.array_equal(read_volume(tmp_path / "labels.tif").read(), expected.read())
    assert layer.name == "Segmentation"


def test_a_region_is_segmented_and_exported_in_its_place(stack, tmp_path):
    user = stack
    user.viewer.canvas.size = (400, 600)
    go_to(user.viewer, user.dock.session.scan, (2, 100, 200), width=40)
    user.dock.segment.either_side.setValue(1)
    user.press(user.dock.segment.region)
    filled = np.argwhere(user.layer("segmentation").data)
    assert (filled.min(axis=0).tolist(), filled.max(axis=0).tolist()) == ([1, 80, 170], [2, 120, 230])
    user.open(user.dock.save)
    user.dock.save.only_region.setChecked(True)
    user.name_file(tmp_path / "part.tif")
    user.press(user.dock.save.export)
    part = read_volume(tmp_path / "part.tif")
    assert (part.shape, part.offset) == ((2, 41, 61), (1, 80, 170))


def test_truth_beyond_what_is_segmented_is_not_scored_as_a_miss(stack):
    user = stack
    user.press(user.dock.segment.this_slice)
    user.open(user.dock.compare)
    user.layer("truth").paint((0, 50, 50), 1)
    user.until(user.dock.compare.segment.isVisible)
    assert user.dock.compare.scores.comparison is None
    user.press(user.dock.compare.segment)
    user.until(lambda: user.dock.compare.scores.comparison)


def test_maps_come_on_request_and_lead_to_the_doubt(trained):
    user, shares = trained, []
    for name in user.dock.session.recipe.names:
        user.choose(user.dock.segment.maps, f"probability of {name}")
        user.wait()
        shares.append(np.asarray(user.viewer.layers[f"Probability of {name}"].data))
    chosen = np.take_along_axis(np.array(shares), np.asarray(user.layer("segmentation").data)[None] - 1, 0)
    assert np.array_equal(chosen[0], np.max(shares, axis=0))
    user.choose(user.dock.segment.maps, "uncertainty")
    doubt = np.asarray(user.viewer.layers["Uncertainty"].data).reshape(24, 16, 24, 16).sum(axis=(1, 3))

    user.open(user.dock.correct)
    places = []
    for _ in range(2):
        user.press(user.dock.correct.doubt)
        places.append(centre_of_view(user.viewer, user.dock.session.scan))
    assert doubt[places[0][1] // 16, places[0][2] // 16] == doubt.max() and places[0] != places[1]


def test_what_is_like_no_phase_is_marked_and_visited(seat, discs, discs_result):
    image = discs.scan.read()[0].copy()
    image[119:122, 40:200] = 0
    image[20:28, 220:228] = 255
    user = seat(layers=[(image, {}, "image")])
    step, session = user.dock.segment, user.dock.session
    session.replace_phases(discs.recipe)
    session.adopt(Trained(discs_result.model, ""))
    user.open(step)
    user.press(step.everything)
    assert not step.next_region.isVisible()
    user.choose(step.maps, "like no phase")
    user.wait()
    marked = np.asarray(user.viewer.layers["Like no phase"].data) > 0
    assert marked[120, 40:200].mean() > 0.8 and "magenta" in step.unfamiliar.text()
    for grey in 0, 255:
        user.press(step.next_region)
        assert image[centre_of_view(user.viewer, session.scan)[1:]] == grey
    user.choose(step.maps, "uncertainty")
    assert not step.next_region.isVisible() and not step.unfamiliar.isVisible()


def test_a_finding_leads_to_its_place(trained):
    user = trained
    user.dock.session.work.trained.findings = [
        Finding("Fine.", False),
        Finding("This click is odd.", True, (0, 30, 300)),
    ]
    user.open(user.dock.train)
    (show,) = user.dock.train.findings.findChildren(type(user.dock.next))
    user.press(show)
    assert centre_of_view(user.viewer, user.dock.session.scan) == (0, 30, 300)


def test_new_voxels_or_another_mask_make_the_result_out_of_date(trained):
    user, session = trained, trained.dock.session
    session.set_choices(mask="cylinder")
    assert user.layer("segmentation").name == "Segmentation (out of date)"
    session.set_choices(mask="auto")
    assert user.layer("segmentation").name == "Segmentation"
    session.scan.data = session.scan.data.T
    assert user.layer("segmentation").name == "Segmentation (out of date)"
    session.scan.data = session.scan.data[:100]
    user.wait()
    assert session.volume().shape == (1, 100, 384) and user.layer("segmentation") is None


def test_training_gets_the_corrections_and_never_the_truth(trained, steps):
    user = trained
    user.open(user.dock.compare)
    user.layer("truth").paint((50, 50), 2)
    user.open(user.dock.correct)
    user.press(user.dock.correct.refine)
    assert "Nothing is painted" in user.message
    user.layer("corrections").paint((200, 200), 1)
    user.press(user.dock.correct.refine)
    strokes = user.dock.session.work.run.trainer.survey.strokes
    assert set(strokes.labels) == {1} and np.abs(strokes.points - (0, 200, 200)).max() <= 2
