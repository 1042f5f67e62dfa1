"""Train: from a recipe, and usually a scan with its clicks, to a model."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import torch

from napari_synthseg.errors import InputError
from napari_synthseg.fitting.survey import Survey, afresh_for, take_survey
from napari_synthseg.imaging.appearance import with_plain_looks
from napari_synthseg.networks.device import choose_device
from napari_synthseg.networks.model import Model
from napari_synthseg.progress import Job
from napari_synthseg.recipe import Click, Recipe
from napari_synthseg.recipe.method import DEFAULT_METHOD, Method
from napari_synthseg.structure.borrowed import as_geometry
from napari_synthseg.training.patch_sets import check_labelled, labelled_sets
from napari_synthseg.training.rounds import RoundTrainer
from napari_synthseg.training.schedule import schedule_for
from napari_synthseg.training.settings import Effort, Part, Settings, refining, settings_for
from napari_synthseg.training.trainer import Trainer
from napari_synthseg.volumes import Volume
from napari_synthseg.volumes.mask import SampleMask, no_mask
from napari_synthseg.workflow.conditioning import conditioned
from napari_synthseg.workflow.fit import fit
from napari_synthseg.workflow.generate import DEFAULT_SHAPES, generate
from napari_synthseg.workflow.segment import match_scan
from napari_synthseg.workflow.volume_sets import generate_sets, variants

type AnyTrainer = Trainer | RoundTrainer

_REFINING_RATE = 0.1  # of that of a paper's quick training


def prepare_training(
    recipe: Recipe,
    scan: Volume | None = None,
    clicks: Sequence[Click] = (),
    strokes: Volume | None = None,
    *,
    effort: Effort = "standard",
    seed: int = 0,
    device: str = "auto",
    mask: SampleMask | None = None,
    method: Method = DEFAULT_METHOD,
    geometry: Volume | None = None,
    without: Collection[Part] = (),
) -> Job[AnyTrainer]:
    """Fit the recipe to the scan. The trainer's `run` does the rest, and can be stopped and called again.

    `geometry` is labels to cut the synthetic structures from, in place of the recipe's shapes.
    """
    _check_inputs(method, strokes, geometry)
    recipe = afresh_for(scan, recipe) if scan else recipe
    settings, place = replace(settings_for(effort, recipe), without=frozenset(without)), choose_device(device)
    if scan:
        scan, mask = yield from conditioned(scan, method.denoise, recipe, clicks, strokes, mask=mask)
        recipe, survey = yield from fit(scan, recipe, clicks, strokes, mask=mask, seed=seed)
    elif clicks or strokes:
        raise InputError("Clicks and strokes need the scan that they were made on.")
    else:
        survey = yield from stand_in(recipe, seed=seed, geometry=geometry, denoise=method.denoise)
        recipe, settings = with_plain_looks(recipe), replace(settings, refits=0)
    return (yield from _trainer(recipe, survey, strokes, geometry, method, settings, effort, seed, place))


def prepare_refinement(
    model: Model,
    scan: Volume,
    clicks: Sequence[Click] = (),
    strokes: Volume | None = None,
    *,
    seed: int = 0,
    device: str = "auto",
    mask: SampleMask | None = None,
    geometry: Volume | None = None,
) -> Job[AnyTrainer]:
    """A short further training of a copy of a model, by the method that made it, to take in corrections."""
    card = model.card
    method = Method(network=card.architecture, labels_only=card.labels_only, denoise=card.denoise)
    _check_inputs(method, strokes, geometry)
    scale, _ = yield from match_scan(scan, model, clicks, mask=mask)
    scan, mask = yield from conditioned(scan, card.denoise, model.recipe, clicks, strokes, mask=mask)
    survey = yield from take_survey(scan, model.recipe, clicks, strokes, mask=mask, scale=scale, seed=seed)
    settings, place = refining(card), choose_device(device)
    return (yield from _trainer(model.recipe, survey, strokes, geometry, method, settings, "quick", seed, place, model))


def stand_in(recipe: Recipe, *, seed: int, geometry: Volume | None = None, denoise: float | None = None) -> Job[Survey]:
    """Without a scan, a generated one gives the model its grey scale. There is nothing to learn from it."""
    synthetic = yield from generate(
        recipe, DEFAULT_SHAPES[recipe.dimensions], seed=seed, strict=False, geometry=geometry
    )
    image, mask = yield from conditioned(synthetic.image, denoise, recipe, mask=no_mask(synthetic.image))
    return (yield from take_survey(image, with_plain_looks(recipe), mask=mask))


def _check_inputs(method: Method, strokes: Volume | None, geometry: Volume | None) -> None:
    if (meant := method.without_idle_settings()).fraction != method.fraction:
        raise InputError("A fraction is of a paper's training. Choose one of the papers' networks, or give an effort.")
    if meant.augment != method.augment:
        raise InputError("Augmentation can be switched off only for the papers' networks, or on labels alone.")
    if method.labels_only and not strokes:
        raise InputError("Training on labels alone needs strokes: paint every phase, or whole slices.")
    if method.labels_only and geometry:
        raise InputError("Geometry is for synthetic scans, and training on labels alone makes none. Leave one out.")


def _trainer(
    recipe: Recipe,
    survey: Survey,
    strokes: Volume | None,
    geometry: Volume | None,
    method: Method,
    settings: Settings,
    effort: Effort,
    seed: int,
    device: torch.device,
    start: Model | None = None,
) -> Job[AnyTrainer]:
    if geometry:
        geometry = yield from as_geometry(geometry, recipe)
        settings = replace(settings, geometry=geometry, without=settings.without | {Part.GEOMETRY})
    if not method.in_rounds:
        return Trainer(recipe, survey, replace(settings, denoise=method.denoise), seed=seed, device=device, start=start)
    schedule = schedule_for(method, effort, recipe.dimensions, settings)
    if start and method.network != "default":
        schedule = replace(schedule, widths=start.card.widths, rate=_REFINING_RATE * schedule.rate)
    labelled = (yield from labelled_sets(survey, strokes, schedule)) if strokes and survey.strokes else None
    if method.labels_only:
        check_labelled(recipe, survey.strokes)
        assert labelled
        sets = labelled
    else:
        sets = yield from generate_sets(variants(recipe, seed), survey.scale, schedule, seed=seed, geometry=geometry)
        sets = sets.with_labelled(labelled) if labelled else sets
    return RoundTrainer(recipe, survey, method, schedule, sets, seed=seed, device=device, start=start)
