"""Fit to scan: complete a recipe from a scan and its clicks."""

from collections.abc import Sequence
from typing import NamedTuple

from napari_synthseg.errors import InputError
from napari_synthseg.fitting.first_guess import first_guess
from napari_synthseg.fitting.survey import Survey, afresh_for, take_survey
from napari_synthseg.progress import Job
from napari_synthseg.recipe import Click, Recipe
from napari_synthseg.volumes import Volume
from napari_synthseg.volumes.mask import SampleMask

MIN_EDGE = 8


class Fit(NamedTuple):
    recipe: Recipe
    survey: Survey


def fit(
    scan: Volume,
    recipe: Recipe,
    clicks: Sequence[Click] = (),
    strokes: Volume | None = None,
    *,
    mask: SampleMask | None = None,
    seed: int = 0,
) -> Job[Fit]:
    """Estimate greys, fractions and noise, in a second or two. Training refines them, and finds blur and fringes."""
    depth, height, width = scan.shape
    if min(height, width) < MIN_EDGE:
        raise InputError(f"The scan's slices are {height} × {width}; they must be at least {MIN_EDGE} each way.")
    if recipe.dimensions == 3 and depth < MIN_EDGE:
        raise InputError(f"The scan is {depth} deep, too thin for 3D. Set `dimensions = 2` in the recipe.")
    recipe = afresh_for(scan, recipe)
    survey = yield from take_survey(scan, recipe, clicks, strokes, mask=mask, seed=seed)
    return Fit(first_guess(recipe, survey), survey)
