import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel

from napari_synthseg.analysis.scores import score
from napari_synthseg.volumes import PhaseKey, Volume
from napari_synthseg.widgets.compare_dock import CompareDock
from napari_synthseg.widgets.truth_import import likely_labels


def test_on_its_own_it_follows_the_brush_and_undo(qtbot):
    viewer = ViewerModel()
    dock = CompareDock(viewer)
    qtbot.addWidget(dock)
    scores = dock.scores
    halves = np.ones((10, 20, 20), int)
    halves[..., 10:] = 2
    labels = viewer.add_labels(halves, name="theirs")
    truth = viewer.add_labels(np.zeros_like(halves), name="mine")
    truth.brush_size = 3

    def accuracy_becomes(value):
        qtbot.waitUntil(lambda: (scores.comparison and scores.comparison.scores.accuracy) == value)

    truth.paint((4, 5, 5), 1)
    accuracy_becomes(1)
    viewer.dims.order = (1, 0, 2)
    truth.paint((7, 15, 15), 1)
    accuracy_becomes(0.5)
    assert scores.comparison.slices == [(0, 4), (1, 15)]
    assert [scores.confusion.item(0, column).text() for column in range(2)] == ["50", "50"]

    for box in scores.slices, scores.errors:
        box.setCurrentIndex(1)
        box.activated.emit(1)
    assert viewer.dims.order[0] == 0 and viewer.dims.point[0] == 4
    errors = viewer.layers["Errors of label 1"]
    assert (errors.data[4, 5, 5], errors.data[7, 15, 15], labels.opacity) == (1, 3, 0)

    labels.paint((4, 5, 5), 2)
    truth.paint((2, 15, 15), 2)
    qtbot.waitUntil(lambda: scores.errors.findText("Mistaken for label 2") > 0)
    scores.errors.setCurrentText("Mistaken for label 2")
    scores.errors.activated.emit(scores.errors.currentIndex())
    assert [errors.data[point] for point in ((4, 5, 5), (7, 15, 15), (2, 15, 15))] == [1, 1, 0]
    np.testing.assert_allclose(errors.colormap.map(1), truth.colormap.map(1), atol=0.01)
    labels.undo()
    truth.undo()

    truth.undo()
    accuracy_becomes(1)
    assert errors.data[7, 15, 15] == 0
    viewer.layers.remove(truth)
    accuracy_becomes(None)
    assert list(viewer.layers) == [labels] and labels.opacity == 0.7


@pytest.mark.parametrize(
    ("values", "names", "labels"),
    [
        ([0, 1, 3], "", [0, 1, 3]),
        ([0, 1, 2], "", [1, 2, 3]),
        ([0, 128, 255], "", [1, 2, 3]),
        ([0, 85, 170, 255], "", [0, 1, 2, 3]),
        ([0, 1, 2], "CA", [0, 3, 1]),
    ],
)
def test_values_are_matched_to_phases(values, names, labels):
    source = Volume(np.zeros((1, 1, 1)), phases=tuple(PhaseKey(name, "#000000") for name in names))
    assert list(likely_labels(source, values, "abc").values()) == labels


def test_a_whole_truth_is_imported_and_a_threshold_scored(trained):
    user, step = trained, trained.dock.compare
    user.open(step)
    user.choose(step.sources, "Known truth")
    user.wait()
    step.dialog.accept()
    user.until(lambda: step.scores.comparison)
    known, names = user.viewer.layers["Known truth"].data, user.dock.session.recipe.names
    assert step.scores.comparison.scores == score(np.asarray(user.layer("segmentation").data), known, names)
    matrix, fibre, particle, _ = (phase.dice for phase in step.scores.comparison.threshold.phases)
    assert matrix > 0.9 and max(fibre, particle) < 0.7  # they share one grey


def test_one_slice_is_imported_with_its_values_mapped(seat, tmp_path):
    user = seat(layers=[(np.random.default_rng(0).random((9, 20, 30)), {}, "image")])
    step = user.dock.compare
    tifffile.imwrite(tmp_path / "side.tif", 255 * np.eye(9, 30, dtype=np.uint8))
    tifffile.imwrite(tmp_path / "small.tif", np.eye(8, dtype=np.uint8))
    user.name_file(tmp_path / "small.tif", tmp_path / "side.tif")
    user.open(step)
    user.layer("truth").data[0, 0, 0] = 1
    user.choose(step.sources, "file")
    user.wait()
    assert "(1, 8, 8)" in user.message and step.dialog is None
    user.choose(step.sources, "file")
    user.wait()
    user.choose(step.dialog.choices[0], "not labelled")
    step.dialog.index.setValue(6)
    step.dialog.accept()
    user.wait()
    truth = np.asarray(user.layer("truth").data)
    assert np.array_equal(truth[:, 6], 2 * np.eye(9, 30)) and truth.sum() == 19
