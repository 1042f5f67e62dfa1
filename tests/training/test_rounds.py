from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch

import napari_synthseg as synthseg
from napari_synthseg import InputError, Method
from napari_synthseg.networks.model import model_bytes
from napari_synthseg.progress import finish
from napari_synthseg.training import rounds, schedule
from napari_synthseg.workflow.train import prepare_training


@pytest.fixture(autouse=True)
def small_papers(monkeypatch):
    """Fewer squares a batch and fewer channels, so that the papers' methods take seconds."""
    monkeypatch.setattr(schedule, "_SQUARES_A_CUBE", 4)
    monkeypatch.setattr(schedule, "_PATCHES_A_CHECK", 8)
    monkeypatch.setattr(schedule, "_WOOD", replace(schedule._WOOD, widths=(8, 8, 8, 8, 8), rate=0.1))


@pytest.fixture(scope="module")
def strokes(discs):
    """Every twelfth row of the upper part."""
    rows = np.arange(240)[:, None]
    return synthseg.Volume(discs.truth.read() * ((rows % 12 == 0) & (rows < 160)))


def trainer_for(discs, strokes, **method):
    method = Method(labels_only=True, **method)
    return finish(prepare_training(discs.recipe, discs.scan, (), strokes, method=method, device="cpu"))


@pytest.mark.parametrize(
    ("network", "fraction", "dice"),  # one phase everywhere would score 0.3
    [("default", None, 0.8), ("single-unet", 4e-4, 0.8), ("triple-unet", 4e-4, 0.8), ("wood-unet", 1e-4, 0.55)],
)
def test_every_network_learns_from_strokes_alone(tmp_path, discs, strokes, briefly, network, fraction, dice):
    with briefly(40):
        trainer = trainer_for(discs, strokes, network=network, fraction=fraction)
    synthseg.write_model(tmp_path / "model", finish(trainer.run()))
    labels = synthseg.segment(discs.scan, tmp_path / "model", views=1).read()
    assert synthseg.score(labels[:, 160:], discs.truth.read()[:, 160:]).mean_dice > dice
    assert "labels that were kept back" in trainer.findings()[0].message


def test_a_paper_s_network_learns_from_synthetic_scans_and_can_be_refined(discs, strokes, monkeypatch):
    monkeypatch.setitem(schedule.FRACTIONS, "quick", 1e-4)
    result = synthseg.run(discs.scan, discs.recipe, discs.clicks, method=Method(network="single-unet", fraction=4e-4))
    assert synthseg.score(result.labels, discs.truth).mean_dice > 0.85 and not result.findings
    refined = synthseg.refine(result.model, discs.scan, discs.clicks, strokes)
    assert refined.card.architecture == "single-unet" and model_bytes(refined) != model_bytes(result.model)
    assert synthseg.score(synthseg.segment(discs.scan, refined), discs.truth).mean_dice > 0.85


@pytest.mark.parametrize("network", ["default", "single-unet", "wood-unet"])
def test_no_label_serves_both_training_and_validation(discs, network):
    seen = np.zeros((2, 1, 1000, 1000), bool)
    for place, patches in zip(seen, trainer_for(discs, discs.truth, network=network)._sets, strict=True):
        for patch in patches:
            place[tuple((np.argwhere(patch.read().labels) + patch.start).T)] = True
    assert (seen.sum(axis=0)[:, :240, :256] == 1).all() and seen.sum() == 240 * 256
    assert seen[0].sum() / seen.sum() == pytest.approx(0.7 if network == "wood-unet" else 0.875, abs=0.01)


def test_stops_and_checkpoints_do_not_change_the_model(tmp_path, discs, strokes):
    def trainer(checkpoint=None):
        made = trainer_for(discs, strokes, network="single-unet", fraction=2e-4)
        made.checkpoint = checkpoint
        return made

    expected, stopped = model_bytes(finish(trainer().run())), trainer(tmp_path / "checkpoint")
    for _ in range(5):
        with closing(stopped.run()) as job:
            list(islice(job, 5))
    restarted, steps = trainer(tmp_path / "checkpoint"), []
    assert model_bytes(finish(restarted.run(), steps.append)) == expected and steps[0].done == 16
    assert model_bytes(finish(stopped.run())) == expected


def test_the_weights_are_those_of_the_best_validation(discs, strokes, monkeypatch):
    trainer, weights = trainer_for(discs, strokes, network="single-unet", fraction=2e-4), {}
    real, optimiser = rounds.marked_loss, trainer._optimiser

    def loss(logits, labels):
        if logits.requires_grad:
            return real(logits, labels)
        weights[optimiser.step] = optimiser.network.head.weight.clone()
        return torch.tensor({15: 3.0, 30: 1.0, 45: 2.0}[optimiser.step])

    monkeypatch.setattr(rounds, "marked_loss", loss)
    kept = finish(trainer.run()).network.head.weight
    assert torch.equal(kept, weights[30]) and not torch.equal(kept, weights[45])


def test_what_cannot_be_meant_is_refused(discs, strokes):
    def train(strokes=None, geometry=None, **method):
        synthseg.train(discs.recipe, discs.scan, discs.clicks, strokes, method=Method.of(**method), geometry=geometry)

    for message, settings in {
        "needs strokes": {"labels_only": True},
        "none of 'dark'": {"labels_only": True, "strokes": strokes.read() % 3},
        "Leave one out": {"labels_only": True, "strokes": strokes, "geometry": discs.truth},
        "of a paper's training": {"fraction": 0.1},
        "switched off only": {"augment": False},
        "`fraction` cannot be 2": {"network": "wood-unet", "fraction": 2},
    }.items():
        with pytest.raises(InputError, match=message):
            train(**settings)
