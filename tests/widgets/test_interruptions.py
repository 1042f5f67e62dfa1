"""Whatever happens during a job leaves a usable dock, a plain message and no old result that looks new."""

import threading

import numpy as np
import pytest
import torch

from napari_synthseg.widgets.jobs import check_stop
from napari_synthseg.workflow import segment


@pytest.fixture
def user(window, seat, sample_layers):
    return seat(window, sample_layers)


@pytest.fixture
def training(trained, steps):
    """A second training that would go on for ever."""
    steps(10**6)
    trained.first = trained.dock.session.work.trained
    trained.open(trained.dock.train)
    trained.press(trained.dock.train.train, wait=False)
    trained.until(lambda: trained.dock.session.work.run.losses)
    return trained


@pytest.fixture
def segmenting(trained, monkeypatch):
    """A second segmentation that hangs after its first tile."""
    tiles = segment.segment_tiles

    def hanging(*arguments, **options):
        for progress in tiles(*arguments, **options | {"edge": 192}):
            yield progress
            while isinstance(progress, segment.TileDone) and not threading.Event().wait(0.01):
                check_stop()

    monkeypatch.setattr(segment, "segment_tiles", hanging)
    trained.choose(trained.dock.segment.views, "SingleView")
    assert trained.layer("segmentation").name == "Segmentation (out of date)"
    trained.press(trained.dock.segment.everything, wait=False)
    trained.until(lambda: trained.layer("segmentation").name == "Segmentation (part)")
    monkeypatch.setattr(segment, "segment_tiles", tiles)
    return trained


def ended(user):
    user.until(lambda: not any(runner._thread and runner._thread.is_alive() for runner in user.runners), seconds=30)


def test_running_out_of_memory_leaves_the_last_model(training, steps):
    user, session = training, training.dock.session
    before = session.work.result.labels[0].copy()
    user.until(lambda: user.layer("segmentation").name == "Training so far")
    assert np.asarray(user.layer("segmentation").data).any() and user.dock.train.curve.traces

    def exhaust(*_):
        torch.empty(2**50)

    hook = torch.nn.modules.module.register_module_forward_pre_hook(exhaust)
    try:
        user.wait()
    finally:
        hook.remove()
    assert user.message.startswith("Training failed. There was not enough memory.")
    assert session.work.trained is user.first and not user.dock.training.can_go_on
    assert user.layer("segmentation").name == "Segmentation" and np.array_equal(user.layer("segmentation").data, before)
    steps(2)
    user.press(user.dock.train.train)
    assert session.work.trained is not user.first


def test_stop_keeps_the_model_under_a_new_name_and_training_goes_on(training):
    user, work = training, training.dock.session.work
    user.type(user.dock.sample.table.rows[1].name, "glass")
    assert user.dock.session.activity.busy
    user.press(user.dock.footer.stop)
    assert work.trained is not user.first and "stopped at" in user.dock.train.state.text()
    assert user.layer("segmentation").metadata["phases"][1].name == work.trained.model.recipe.names[1] == "glass"

    done, trainer = len(work.run.losses), work.run.trainer
    user.press(user.dock.train.go_on, wait=False)
    user.until(lambda: len(work.run.losses) > done)
    user.press(user.dock.footer.stop)
    assert work.run.trainer is trainer
    user.open(user.dock.correct)
    user.press(user.dock.correct.go_back)
    assert work.trained is user.first


def test_removing_a_phase(training):
    user = training
    user.open(user.dock.sample)
    user.answer(yes=True)
    user.press(user.dock.sample.table.rows[1].remove)
    ended(user)
    assert user.message == "Training was stopped because the phases changed."
    assert user.layer("segmentation").name == "Segmentation (out of date)"
    user.open(user.dock.save)
    user.press(user.dock.save.export)
    assert "Train again" in user.message


def test_switching_and_deleting_the_scan(training):
    user, session = training, training.dock.session
    scan, result = session.scan, user.layer("segmentation")
    other = user.viewer.add_image(scan.data[::-1], name="other", scale=scan.scale, units=scan.units)
    user.until(lambda: user.dock.scans.count() == 2)
    user.choose(user.dock.scans, "other")
    assert user.message == "Training was stopped because another scan was chosen."
    assert not result.visible and not session.marks.clicks() and user.layer("segmentation") is None

    user.choose(user.dock.scans, "Composite")
    assert len(session.marks.clicks()) == 40 and result.visible and not other.visible
    user.open(user.dock.train)
    user.press(user.dock.train.go_on, wait=False)
    user.viewer.layers.remove(scan)
    ended(user)
    assert user.message == "Training was stopped because the scan was deleted."
    user.choose(user.dock.scans, "other")
    assert user.dock.sample.isVisible() and not session.activity.busy


def test_closing_the_dock_and_then_the_viewer(training, seat):
    first = training
    first.dock.hide()
    assert first.dock.session.activity.busy
    first.dock.parent().destroyOnClose()
    ended(first)

    user = seat(first.viewer)
    assert user.dock is not first.dock and len(user.dock.session.marks.clicks()) == 40
    user.open(user.dock.train)
    assert user.dock.train.go_on.text() == "Go on"
    user.press(user.dock.train.go_on, wait=False)
    user.viewer.close()
    ended(user)


def test_deleting_the_layer_that_is_being_filled(segmenting):
    user = segmenting
    assert 0 < np.count_nonzero(user.layer("segmentation").data) <= 192**2
    user.viewer.layers.remove(user.layer("segmentation"))
    user.wait()
    assert user.message == "Segmenting was stopped because its layer was deleted."
    user.press(user.dock.segment.everything)
    assert np.asarray(user.layer("segmentation").data).all()
