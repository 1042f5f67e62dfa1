"""From a recipe and clicks to labels. Each function takes files or objects, and blocks until it is done."""

import os
from collections.abc import Callable, Sequence

import pandas as pd

from napari_synthseg.api.inputs import VolumeLike, as_volume
from napari_synthseg.files import PathLike
from napari_synthseg.networks.model import Model, read_model
from napari_synthseg.progress import Progress, finish
from napari_synthseg.recipe import Click, Recipe, read_clicks, read_recipe
from napari_synthseg.recipe.method import DEFAULT_METHOD, Method
from napari_synthseg.training.settings import Effort
from napari_synthseg.volumes import Box, Shape, Volume, write_volume
from napari_synthseg.volumes.mask import SampleMask
from napari_synthseg.workflow import fit as fitting
from napari_synthseg.workflow import generate as generating
from napari_synthseg.workflow import run as running
from napari_synthseg.workflow import segment as segmenting
from napari_synthseg.workflow.conditioning import converted
from napari_synthseg.workflow.maps import check_maps, make_maps, probability_maps
from napari_synthseg.workflow.table import table_two
from napari_synthseg.workflow.train import prepare_refinement, prepare_training

type RecipeLike = Recipe | PathLike
type ClicksLike = Sequence[Click] | PathLike
type Report = Callable[[Progress], object] | None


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
    method: Method = DEFAULT_METHOD,
    geometry: VolumeLike | None = None,
    report: Report = None,
) -> running.Result:
    """Fit, train and segment. The result has `labels`, `model` and `findings`."""
    recipe = _as_recipe(recipe)
    inputs = as_volume(scan), recipe, _as_clicks(clicks, recipe), _optional(strokes)
    shapes = _optional(geometry)
    job = running.run(
        *inputs, effort=effort, seed=seed, views=views, device=device, mask=mask, method=method, geometry=shapes
    )
    return finish(job, report)


def fit(scan: VolumeLike, recipe: RecipeLike, clicks: ClicksLike = (), strokes: VolumeLike | None = None) -> Recipe:
    """The recipe with first estimates from a scan. A trained model's `recipe` holds better ones."""
    recipe = _as_recipe(recipe)
    return finish(fitting.fit(as_volume(scan), recipe, _as_clicks(clicks, recipe), _optional(strokes))).recipe


def generate(
    recipe: RecipeLike, shape: Shape | None = None, *, seed: int = 0, geometry: VolumeLike | None = None
) -> generating.Synthetic:
    """A synthetic `image` and its exact `labels`. `geometry` is labels to image in place of the recipe's shapes."""
    return finish(generating.generate(_as_recipe(recipe), shape, seed=seed, geometry=_optional(geometry)))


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
    method: Method = DEFAULT_METHOD,
    geometry: VolumeLike | None = None,
    report: Report = None,
) -> Model:
    """A model for a scan, or without one, for the greys that the recipe gives."""
    recipe = _as_recipe(recipe)
    inputs = recipe, _optional(scan), _as_clicks(clicks, recipe), _optional(strokes)
    shapes = _optional(geometry)
    job = prepare_training(*inputs, effort=effort, seed=seed, device=device, mask=mask, method=method, geometry=shapes)
    return finish(finish(job, report).run(), report)


def refine(
    model: Model | PathLike,
    scan: VolumeLike,
    clicks: ClicksLike = (),
    strokes: VolumeLike | None = None,
    *,
    seed: int = 0,
    device: str = "auto",
    mask: SampleMask | None = None,
    geometry: VolumeLike | None = None,
    report: Report = None,
) -> Model:
    """A new model that has taken in corrections. The given one is left as it was."""
    model = _as_model(model)
    inputs = model, as_volume(scan), _as_clicks(clicks, model.recipe), _optional(strokes)
    job = prepare_refinement(*inputs, seed=seed, device=device, mask=mask, geometry=_optional(geometry))
    return finish(finish(job, report).run(), report)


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
    scan, model, match = _matched(scan, model, clicks, mask, report)
    return finish(segmenting.segment(scan, model, match, views=views, region=region, device=device), report)


def probabilities(
    scan: VolumeLike,
    model: Model | PathLike,
    clicks: ClicksLike = (),
    *,
    views: int = 4,
    device: str = "auto",
    mask: SampleMask | None = None,
    report: Report = None,
) -> dict[str, Volume]:
    """As `segment`, but each phase's probability by its name, in 8 bits with 255 for 1."""
    scan, model, match = _matched(scan, model, clicks, mask, report)
    return finish(make_maps(probability_maps(model), scan, model, match, views=views, device=device), report)


def checks(
    scan: VolumeLike,
    model: Model | PathLike,
    clicks: ClicksLike = (),
    *,
    views: int = 4,
    device: str = "auto",
    mask: SampleMask | None = None,
    report: Report = None,
) -> dict[str, Volume]:
    """As `segment`, but in 8 bits its `uncertainty`, and as `unfamiliar` the regions that resemble no clicked phase."""
    scan, model, match = _matched(scan, model, clicks, mask, report)
    return finish(make_maps(check_maps(model), scan, model, match, views=views, device=device), report)


def convert(scan: VolumeLike, *, window: tuple[float, float] | None = None, denoise: float | None = None) -> Volume:
    """The scan in 8 bits, made as it is read. `window` is the greys that become 0 and 255, and is found if absent."""
    return finish(converted(as_volume(scan), window, denoise))[0]


def table(
    folder: PathLike,
    real: PathLike | None = None,
    *,
    fraction: float,
    denoise: float | None = None,
    effort: Effort = "standard",
    seed: int = 0,
    device: str = "auto",
    report: Report = None,
) -> pd.DataFrame:
    """Table 2 of Tsamos et al., at a fraction of their training. `real` is a folder with a scan and its truth."""
    job = table_two(folder, real, fraction=fraction, denoise=denoise, effort=effort, seed=seed, device=device)
    return finish(job, report)


def export(path: PathLike, volume: Volume) -> None:
    """Write a volume in the format that the path's suffix names."""
    finish(write_volume(path, volume))


def _matched(
    scan: VolumeLike, model: Model | PathLike, clicks: ClicksLike, mask: SampleMask | None, report: Report
) -> tuple[Volume, Model, segmenting.Match]:
    scan, model = as_volume(scan), _as_model(model)
    return scan, model, finish(segmenting.match_scan(scan, model, _as_clicks(clicks, model.recipe), mask=mask), report)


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
