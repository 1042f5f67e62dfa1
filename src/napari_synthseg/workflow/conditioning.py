"""Conditioning: the scan as a model that denoises sees it."""

from collections.abc import Sequence

from napari_synthseg.fitting.survey import take_survey
from napari_synthseg.progress import Job
from napari_synthseg.recipe import Click, Recipe
from napari_synthseg.volumes import SampleMask, Volume
from napari_synthseg.volumes.denoise import denoised


def conditioned(
    scan: Volume,
    sigma: float | None,
    recipe: Recipe,
    clicks: Sequence[Click] = (),
    strokes: Volume | None = None,
    *,
    mask: SampleMask | None = None,
) -> Job[tuple[Volume, SampleMask | None]]:
    """The sample is found first, since denoising would smear the padding that gives it away."""
    if sigma is None:
        return scan, mask
    mask = mask or (yield from take_survey(scan, recipe, clicks, strokes)).mask
    return denoised(scan, sigma, mask), mask
