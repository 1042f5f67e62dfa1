"""The survey as a segmentation and the fitted optics explain it, and what they leave over."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from napari_synthseg.fitting.first_guess import contradicted, phase_greys
from napari_synthseg.fitting.optics import Optics, fit_optics, ideal_image
from napari_synthseg.fitting.survey import Survey
from napari_synthseg.imaging import spectra
from napari_synthseg.recipe import Recipe

SHADING = 40.0  # voxels
_MARGIN = 4  # voxels at each block's border, which filters spoil as they wrap round


class Explanation(NamedTuple):
    """Arrays are (block, z, y, x), and `shares` has one such for each phase."""

    shares: Tensor
    optics: Optics
    valid: Tensor
    residual: Tensor
    clicked: list[np.ndarray]
    """Each phase's credible clicks within the survey, with fringes and shading taken out."""


def explain(recipe: Recipe, survey: Survey, labels: np.ndarray, *, own_fringes: bool = True) -> Explanation:
    greys, inside = torch.from_numpy(survey.greys), torch.from_numpy(survey.inside)
    phases = range(1, len(recipe.phases) + 1)
    shares = torch.stack([torch.from_numpy(labels == label) for label in phases]).float()
    anchors = np.array([np.median(values) for values in phase_greys(recipe, survey)])
    optics = fit_optics(greys, shares, inside, anchors, own_fringes=own_fringes)
    valid = torch.zeros_like(inside)
    valid[:, *(slice(min(_MARGIN, edge // 4), edge - min(_MARGIN, edge // 4)) for edge in labels.shape[1:])] = True
    valid &= inside
    smooth, fringes = ideal_image(shares, optics)
    residual = greys - smooth - fringes
    distortion = fringes + local_mean(residual, valid.float(), SHADING)

    places, seen = survey.locate(survey.clicks.points)
    plain_clicks = survey.click_greys - distortion.numpy()[tuple(places.T)]
    usable = seen & ~contradicted(survey)
    clicked = [plain_clicks[usable & (survey.clicks.labels == label)] for label in phases]
    return Explanation(shares, optics, valid, residual, clicked)


def blurred(images: Tensor, width: float) -> Tensor:
    shape = images.shape[-3:]
    return spectra.inverse(spectra.forward(images) * spectra.gaussians(torch.tensor([width]), shape)[0], shape)


def local_mean(values: Tensor, weights: Tensor, width: float) -> Tensor:
    return blurred(values * weights, width) / blurred(weights, width).clamp_(min=1e-3)
