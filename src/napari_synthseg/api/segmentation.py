"""From a recipe and clicks to labels. Each function takes files or objects, and blocks until it is done."""

import os
from collections.abc import Callable, Sequence
from typing import TypeAlias

from napari_synthseg.api.inputs import VolumeLike, as_volume
from napari_synthseg.files import PathLike
from napari_synthseg.networks.model import Model, read_model
from napari_synthseg.progress import Progress, finish
from napari_synthseg.recipe import Click, Recipe, read_clicks, read_recipe
from napari_synthseg.training.settings import Effort
from napari_synthseg.volumes import Box, Shape, Volume, write_volume
from napari_synthseg.volumes.mask import SampleMask
from napari_synthseg.workflow import fit as fitting
from napari_synthseg.workflow import generate as generating
from napari_synthseg.workflow import run as running
from napari_synthseg.workflow import segment as segmenting
from napari_synthseg.workflow.train import prepare_refinement, prepare_training

RecipeLike: TypeAlias = Recipe | PathLike
ClicksLike: TypeAlias = Sequence[Click] | PathLike
Report: TypeAlias = Callable[[Progress], object] | None


def run(
    scan: VolumeLike,
    recipe: RecipeLike,
    clicks: ClicksLike = (),
    strokes: VolumeLike | None = None,
    *,
    effort: Effort = "standard",
    seed: int = 0,
    views: int = 4,
    device: str = "auto",
    mask: SampleMask | None = None,
    report: Report = None,
) -> running.Result:
    """Fit, train and segment. The result has `labels`, `model` and `findings`."""
    recipe = _as_recipe(recipe)
    inputs = as_volume(scan), recipe, _as_clicks(clicks, recipe), _optional(strokes)
    return finish(running.run(*inputs, effort=effort, seed=seed, views=views, device=device, mask=mask), report)


def fit(scan: VolumeLike, recipe: RecipeLike, clicks: ClicksLike = (), strokes: VolumeLike | None = None) -> Recipe:
    """The recipe with first estimates from a scan. A trained model's `recipe` holds better ones."""
    recipe = _as_recipe(recipe)
    return finish(fitting.fit(as_volume(scan), recipe, _as_clicks(clicks, recipe), _optional(strokes))).recipe


def generate(recipe: RecipeLike, shape: Shape | None = None, *, seed: int = 0) -> generating.Synthetic:
    """A synthetic `image` and its exact `labels`."""
    return finish(generating.generate(_as_recipe(recipe), shape, seed=seed))


def train(
    recipe: RecipeLike,
    scan: VolumeLike | None = None,
    clicks: ClicksLike = (),
    strokes: VolumeLike | None = None,
    *,
    effort: Effort = "standard",
    seed: int = 0,
    device: str = "auto",
    mask: SampleMask | None = None,
    report: Report = None,
) -> Model:
    """A model for a scan, or without one, for the greys that the recipe gives."""
    recipe = _as_recipe(recipe)
    inputs = recipe, _optional(scan), _as_clicks(clicks, recipe), _optional(strokes)
    trainer = finish(prepare_training(*inputs, effort=effort, seed=seed, device=device, mask=mask), report)
    return finish(trainer.run(), report)


def refine(
    model: Model | PathLike,
    scan: VolumeLike,
    clicks: ClicksLike = (),
    strokes: VolumeLike | None = None,
    *,
    seed: int = 0,
    device: str = "auto",
    mask: SampleMask | None = None,
    report: Report = None,
) -> Model:
    """A new model that has taken in corrections. The given one is left as it was."""
    model = _as_model(model)
    inputs = model, as_volume(scan), _as_clicks(clicks, model.recipe), _optional(strokes)
    return finish(finish(prepare_refinement(*inputs, seed=seed, device=device, mask=mask), report).run(), report)


def segment(
    scan: VolumeLike,
    model: Model | PathLike,
    clicks: ClicksLike = (),
    *,
    views: int = 4,
    region: Box | None = None,
    device: str = "auto",
    mask: SampleMask | None = None,
    report: Report = None,
) -> Volume:
    """Labels for a scan. Clicks are needed only where its greys are unlike those that the model was trained for."""
    scan, model = as_volume(scan), _as_model(model)
    match = finish(segmenting.match_scan(scan, model, _as_clicks(clicks, model.recipe), mask=mask), report)
    return finish(segmenting.segment(scan, model, match, views=views, region=region, device=device), report)


def export(path: PathLike, volume: Volume) -> None:
    """Write a volume in the format that the path's suffix names."""
    finish(write_volume(path, volume))


def _as_recipe(recipe: RecipeLike) -> Recipe:
    return recipe if isinstance(recipe, Recipe) else read_recipe(recipe)


def _as_model(model: Model | PathLike) -> Model:
    return model if isinstance(model, Model) else read_model(model)


def _as_clicks(clicks: ClicksLike, recipe: Recipe) -> Sequence[Click]:
    if isinstance(clicks, str | os.PathLike):
        return read_clicks(clicks, recipe.names)
    return [Click(*click) for click in clicks]


def _optional(volume: VolumeLike | None) -> Volume | None:
    return None if volume is None else as_volume(volume)
