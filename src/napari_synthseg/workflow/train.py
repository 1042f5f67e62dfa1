"""Train: from a recipe, and usually a scan with its clicks, to a model."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from napari_synthseg.errors import InputError
from napari_synthseg.fitting.survey import afresh_for, take_survey
from napari_synthseg.imaging.appearance import with_plain_looks
from napari_synthseg.networks.device import choose_device
from napari_synthseg.networks.model import Model
from napari_synthseg.progress import Job
from napari_synthseg.recipe import Click, Recipe
from napari_synthseg.training.settings import Effort, Part, refining, settings_for
from napari_synthseg.training.trainer import Trainer
from napari_synthseg.volumes import Volume
from napari_synthseg.volumes.mask import SampleMask, no_mask
from napari_synthseg.workflow.fit import fit
from napari_synthseg.workflow.generate import generate
from napari_synthseg.workflow.segment import match_scan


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
    without: Collection[Part] = (),
) -> Job[Trainer]:
    """Fit the recipe to the scan. The trainer's `run` does the rest, and can be stopped and called again."""
    recipe = afresh_for(scan, recipe) if scan else recipe
    settings, place = replace(settings_for(effort, recipe), without=frozenset(without)), choose_device(device)
    if scan:
        recipe, survey = yield from fit(scan, recipe, clicks, strokes, mask=mask, seed=seed)
    elif clicks or strokes:
        raise InputError("Clicks and strokes need the scan that they were made on.")
    else:
        # A generated scan stands in, to give the model its grey scale. There is nothing to learn from it.
        synthetic = yield from generate(recipe, seed=seed, strict=False)
        recipe, settings = with_plain_looks(recipe), replace(settings, refits=0)
        survey = yield from take_survey(synthetic.image, recipe, mask=no_mask(synthetic.image))
    return Trainer(recipe, survey, settings, seed=seed, device=place)


def prepare_refinement(
    model: Model,
    scan: Volume,
    clicks: Sequence[Click] = (),
    strokes: Volume | None = None,
    *,
    seed: int = 0,
    device: str = "auto",
    mask: SampleMask | None = None,
) -> Job[Trainer]:
    """A short further training of a copy of a model, to take in corrections."""
    scale, _ = yield from match_scan(scan, model, clicks, mask=mask)
    survey = yield from take_survey(scan, model.recipe, clicks, strokes, mask=mask, scale=scale, seed=seed)
    settings = refining(model.card)
    return Trainer(model.recipe, survey, settings, seed=seed, device=choose_device(device), start=model)
