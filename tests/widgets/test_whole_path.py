"""From a file to an exported segmentation in a real window, with nothing but the mouse and the keyboard."""

import numpy as np
import pytest
from qtpy.QtWidgets import QScrollArea

from napari_synthseg.analysis.scores import score
from napari_synthseg.progress import finish
from napari_synthseg.samples.composite import sample
from napari_synthseg.volumes import Volume, read_volume, write_volume


def test_all_steps(window, seat, steps, tmp_path):
    scan, recipe, clicks, truth = sample(2)
    known = truth.read()
    finish(write_volume(tmp_path / "scan.tif", Volume(scan.data)))
    user = seat(window)
    dock = user.dock
    user.name_file(tmp_path / "scan.tif")
    user.press(dock.openers[0])

    user.type(dock.sample.voxel_size, "1500 nm")
    for _ in recipe.phases[2:]:
        user.press(dock.sample.add)
    for row, phase in zip(dock.sample.table.rows, recipe.phases, strict=True):
        user.type(row.name, phase.name)
        user.choose(row.shape, phase.shape)
        if phase.size:
            user.type(row.size_field, "{:g}-{:g}".format(*phase.size))
    chosen = [click for index, click in enumerate(clicks) if index % 10 < 5]
    for phase, _, y, x in chosen:
        assert not dock.sample.done()
        user.key(str(recipe.names.index(phase) + 1))
        user.click((y, x))
    user.wait()
    assert dock.session.marks.clicks() == chosen
    assert dock.sample.done() and len(dock.sample.histogram.traces) == 5

    user.press(dock.next)
    assert dock.preview.pair.synthetic.mean() == pytest.approx(scan.read().mean(), rel=0.15)

    steps(60)
    user.press(dock.next)
    user.press(dock.train.train)
    assert "CPU" in dock.train.state.text() or "CUDA" in dock.train.state.text() or "MPS" in dock.train.state.text()
    user.press(dock.next)
    assert dock.segment.done() and user.layer("segmentation").name == "Segmentation"

    user.press(dock.next)
    user.press(dock.correct.doubt)
    window.reset_view()
    _, _, y, x = next(click for click in clicks if click.phase == "particle")
    user.key("3")
    user.drag((y, x - 1), (y, x), (y, x + 1))
    assert np.asarray(user.layer("corrections").data)[y, x] == 3
    first = dock.session.work.trained
    user.press(dock.correct.refine)
    assert dock.session.work.previous is first and dock.segmenting.current().complete

    user.press(dock.next)
    for label, name in enumerate(recipe.names, start=1):
        _, _, y, x = next(click for click in clicks[::-1] if click.phase == name)
        user.press(dock.compare.brushes.buttons[label - 1])
        user.drag((y, x - 1), (y, x + 1))
    painted, shown = (np.asarray(user.layer(role).data) for role in ("truth", "segmentation"))
    assert set(np.unique(painted)) == {0, 1, 2, 3, 4}
    expected = score(shown, painted, recipe.names)
    user.until(lambda: dock.compare.scores.comparison and dock.compare.scores.comparison.scores == expected)
    assert dock.compare.scores.table.item(4, 0).text() == f"{expected.mean_dice:.3f}"
    user.choose(dock.compare.scores.errors, "pore")
    assert np.array_equal(
        np.asarray(user.layer("truth").data) == 4, np.isin(window.layers["Errors of pore"].data, (1, 3))
    )

    user.press(dock.next)
    user.name_file(tmp_path / "labels")
    user.press(dock.save.export)
    exported = read_volume(tmp_path / "labels.tif")
    assert exported.data.dtype == np.uint8 and exported.voxel_size == pytest.approx((1.5, 1.5, 1.5))
    assert tuple(key.name for key in exported.phases) == recipe.names
    assert tuple(key.colour for key in exported.phases) == dock.session.recipe.colours
    assert np.array_equal(exported.read()[0], shown)
    assert score(exported.read(), known).mean_dice > 0.35  # training is cut short; all matrix would score 0.21

    for step in dock.steps:
        user.open(step)
        user.wait()
        area = dock.pages.currentWidget()
        assert isinstance(area, QScrollArea) and step.minimumSizeHint().width() <= area.viewport().width()
        assert window.window.geometry()[2] <= 1366 and window.window.geometry()[3] <= 768
