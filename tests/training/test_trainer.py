from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import torch
from scipy import ndimage

import napari_synthseg as synthseg
from napari_synthseg import InputError
from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.networks.model import model_bytes
from napari_synthseg.progress import finish
from napari_synthseg.recipe import parse_recipe, preset_names
from napari_synthseg.structure import Structure
from napari_synthseg.training import synthetic
from napari_synthseg.training.echo import Echo
from napari_synthseg.training.patches import cut
from napari_synthseg.training.settings import settings_for
from napari_synthseg.training.synthetic import SyntheticPatches
from napari_synthseg.training.variation import softened
from napari_synthseg.workflow.train import prepare_training


def test_training_segments_a_scan_that_it_did_not_draw(discs, discs_result):
    assert synthseg.score(discs_result.labels, discs.truth).mean_dice > 0.96
    assert discs_result.model.recipe.estimates.imaging.blur == pytest.approx(1.2, abs=0.25)


def test_shape_tells_apart_phases_of_one_grey_in_3d(briefly):
    sample = synthseg.sample()
    with briefly(200):
        result = synthseg.run(sample.scan, sample.recipe, sample.clicks)
    assert min(phase.dice for phase in synthseg.score(result.labels, sample.truth).phases) > 0.75


def test_a_seed_gives_one_model_however_often_training_is_stopped(discs, briefly):
    with briefly(12, refits=2):
        same, stopped, other = (
            finish(prepare_training(discs.recipe, discs.scan, discs.clicks, seed=seed, device="cpu"))
            for seed in (1, 1, 2)
        )
    for yields in (3, 24, 3, 2, 5, 1):
        with closing(stopped.run()) as job:
            assert len(list(islice(job, yields))) == yields
    first, second, third = (finish(trainer.run()) for trainer in (same, stopped, other))
    assert model_bytes(first) == model_bytes(second)
    assert not torch.equal(first.network.head.weight, third.network.head.weight)


def test_refining_follows_strokes_and_leaves_the_old_model_alone(discs, discs_result, briefly):
    # A bright bar that the user wants counted as matrix.
    image, strokes = discs.scan.read().copy(), np.zeros(discs.scan.shape, dtype=np.uint8)
    image[0, 117:123, 20:230] = 170
    strokes[0, 118:122, 30:120] = 1
    clicks = [click for click in discs.clicks if abs(click.y - 120) > 6]
    before = model_bytes(discs_result.model)
    with briefly(160):
        refined = synthseg.refine(discs_result.model, image, clicks, strokes)
    old, new = (synthseg.segment(image, model).read() for model in (discs_result.model, refined))
    unpainted = np.s_[0, 118:122, 130:220]
    assert np.mean(old[unpainted] == 1) < 0.3 and np.mean(new[unpainted] == 1) > 0.95
    assert synthseg.score(new[:, :100], discs.truth.read()[:, :100]).mean_dice > 0.95
    assert model_bytes(discs_result.model) == before


def test_a_model_trained_without_a_scan_segments_what_the_recipe_generates(discs, briefly):
    with briefly(100):
        model = synthseg.train(discs.recipe)
    image, labels = synthseg.generate(discs.recipe, seed=5)
    assert synthseg.score(synthseg.segment(image, model), labels).mean_dice > 0.9
    with pytest.raises(InputError, match="need the scan"):
        synthseg.train(discs.recipe, clicks=discs.clicks)


@pytest.mark.parametrize("name", preset_names())
def test_every_preset_gives_patches_with_all_its_phases(name):
    recipe, rng = synthseg.read_recipe(name), np.random.default_rng(0)
    patches = SyntheticPatches(recipe, GreyScale(128, 50), settings_for("quick", recipe), guessed=False)
    images, targets = zip(*(patches.batch(rng, torch.device("cpu")) for _ in range(4)), strict=True)
    assert torch.cat(images).isfinite().all()
    assert torch.cat(targets).unique().tolist() == list(range(len(recipe.phases)))


@pytest.mark.parametrize(("turn", "count"), [(True, 8), (False, 4)])
def test_patches_take_every_view_that_suits_the_pixels(turn, count):
    rng, square = np.random.default_rng(0), np.arange(4).reshape(1, 2, 2)
    assert len({cut([square], (1, 2, 2), rng, turn=turn)[0].tobytes() for _ in range(100)}) == count


@pytest.mark.skipif(not (torch.cuda.is_available() or torch.backends.mps.is_available()), reason="needs a GPU")
def test_a_gpu_trains_and_agrees_with_the_cpu(discs, briefly):
    with briefly(150, refits=2):
        result = synthseg.run(discs.scan, discs.recipe, discs.clicks)
    assert next(result.model.network.parameters()).device.type != "cpu"
    assert synthseg.score(result.labels, discs.truth).mean_dice > 0.96
    assert np.mean(synthseg.segment(discs.scan, result.model, device="cpu").read() == result.labels.read()) >= 0.999


def test_each_batch_is_shown_three_ways_with_its_labels_in_place():
    made = []

    def fresh():
        made.append(torch.arange(8).view(1, 2, 2, 2) + 8 * len(made))
        return made[-1], -made[-1]

    echo = Echo(fresh, np.random.default_rng(0))
    shown = [echo() for _ in range(300)]
    assert all(torch.equal(images, -labels) for images, labels in shown)
    assert len({tuple(images.flatten().tolist()) for images, _ in shown}) == 300
    assert len(made) == pytest.approx(100, abs=6)


def _patches(phases, **settings):
    recipe = parse_recipe({"dimensions": 2, "phase": [{"name": "m", "shape": "matrix", "grey": 100}, *phases]})
    return SyntheticPatches(
        recipe, GreyScale(100, 50), replace(settings_for("quick", recipe), **settings), guessed=False
    )


def test_wetting_leaves_a_thin_phase_its_volume(monkeypatch):
    monkeypatch.setattr("napari_synthseg.training.synthetic._WETTED", 1)
    monkeypatch.setattr("napari_synthseg.training.variation._FRACTION", 0)
    plates = {"name": "p", "shape": "platelet", "size": (2, 4), "fraction": 0.3, "clustering": 0.5}
    patches, rng = _patches([plates], structure=(1, 192, 192)), np.random.default_rng(0)
    shares = [(patches._structure(rng).labels == 2).mean() for _ in range(24)]
    assert shares[0] < 0.24 and np.mean(shares[12:]) == pytest.approx(0.3, abs=0.02)


def test_no_grey_wraps_round_from_the_far_border_of_a_patch(monkeypatch):
    patches, rng = _patches([{"name": "s", "shape": "sphere", "grey": 200}]), np.random.default_rng(0)
    plain = replace(patches.appearance, noise=patches.appearance.noise * 0, blur=patches.appearance.blur * 0 + 2)
    monkeypatch.setattr(synthetic, "varied_looks", lambda _, count, *__, **___: plain.repeated(count))
    halves = np.ones((1, 128, 384), dtype=np.uint8)
    halves[..., 192:] = 2
    monkeypatch.setattr(patches, "_structure", lambda _: Structure(halves, np.zeros_like(halves)))
    images, targets = (torch.cat(parts) for parts in zip(*(patches.batch(rng, "cpu") for _ in range(4)), strict=True))
    split = (targets.float().mean((1, 2, 3)) - 0.5).abs() < 0.3
    assert split.sum() > 3
    assert (images - 2 * targets)[split][..., [0, -1], :][..., [0, -1]].abs().max() < 0.1


def test_only_the_brightest_of_several_phases_is_softened():
    phases = [{"name": name, "shape": "sphere", "grey": grey} for name, grey in (("a", 300), ("b", 150))]
    rng = np.random.default_rng(0)
    own = softened(_patches(phases).appearance.repeated(200), rng).own_fringes
    assert not own[:, [0, 2]].any() and own.max() == 0
    assert own[:, 1].any(axis=1).mean() == pytest.approx(0.5, abs=0.1)
    assert not softened(_patches(phases[:1]).appearance.repeated(200), rng).own_fringes.any()


def test_a_fully_painted_slice_teaches_where_the_user_draws_edges(discs, briefly):
    # This user counts two voxels more as bright than the scan shows. The lower half is left unpainted.
    truth = discs.truth.read()
    wanted = np.where(ndimage.distance_transform_edt(truth != 2) <= 2, 2, truth).astype(np.uint8)
    painted = wanted * (np.arange(240) < 120)[:, None]
    with briefly(150, refits=2):
        labels = synthseg.run(discs.scan, discs.recipe, discs.clicks, painted).labels.read()
    assert np.sum(labels[:, 120:] == 2) == pytest.approx(np.sum(wanted[:, 120:] == 2), rel=0.1)
