"""Looks and fractions, measured again through a segmentation of the survey."""

import numpy as np
import torch
from scipy import special
from torch import Tensor

from napari_synthseg.fitting.estimates import Looks, with_looks
from napari_synthseg.fitting.explanation import Explanation, blurred, explain, local_mean
from napari_synthseg.fitting.first_guess import phase_greys
from napari_synthseg.fitting.noise import EDGES, bands, noise_from_bands, trend
from napari_synthseg.fitting.survey import Survey
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Recipe

_QUANTILES = np.linspace(0.01, 0.99, 17)
_NORMAL = special.ndtri(_QUANTILES)
_OBJECT = 2.5  # voxels: the width over which an object's grey is averaged
_WIDEST = 30.0  # voxels: of the detail that is left over. Anything wider is shading.
_CLEAR = 3  # blurs: the width that tells how far from an edge a voxel is
_ENOUGH = 200  # interior voxels, below which a phase keeps the greys of its clicks
_EVERY = 23  # statistics use one voxel in this many


def refit_looks(
    recipe: Recipe, survey: Survey, labels: np.ndarray, waiting: Progress, *, own_fringes: bool = True
) -> Job[tuple[Recipe, np.ndarray]]:
    """The recipe with new estimates, and the detail of the survey that they leave unexplained."""
    explanation = explain(recipe, survey, labels, own_fringes=own_fringes)
    shading = trend(explanation.residual, explanation.valid)
    optics, left = explanation.optics, (explanation.residual - shading) * explanation.valid
    yield waiting
    # Statistics of a phase come from its interior, where a slightly misplaced edge does not count as noise.
    interiors = blurred(explanation.shares, max(1.0, optics.blur)).clamp_(min=0).square_().square_() * explanation.valid
    weights = interiors.flatten(1)[:, ::_EVERY].numpy() + 1e-12
    sizes = weights.sum(axis=1) * _EVERY

    variances = np.array([_medians(band.abs(), weights) / special.ndtri(0.75) for band in bands(left)]) ** 2 + 1e-8
    common = np.exp(np.log(variances) @ (sizes / sizes.sum()))
    excess, edges = np.maximum(variances - common[:, None], 0), np.array(EDGES)
    # The factors undo what the blur takes from a texture of each width.
    texture = np.sqrt([4 * excess[edges < 2].sum(axis=0), 2 * excess[(edges >= 2) & (edges < 8)].sum(axis=0)]).T
    yield waiting

    departures = np.array(
        [
            np.quantile(_sample(local_mean(left, interior, _OBJECT)), _QUANTILES, weights=weight, method="inverted_cdf")
            for interior, weight in zip(interiors, weights, strict=True)
        ]
    )
    greys = _grey_ranges(recipe, survey, explanation, departures, sizes > _ENOUGH)
    noise = noise_from_bands(common, labels.shape[1:])
    noise[-1] = np.hypot(noise[-1], shading[explanation.valid].std().item())
    looks = Looks(greys, texture, optics.own_fringes, optics.blur, optics.fringes, noise)
    fractions = np.bincount(labels[survey.inside], minlength=len(greys) + 1)[1:] / survey.inside.sum()
    return with_looks(recipe, survey, looks, fractions), _leftovers(left, explanation)


def _leftovers(left: Tensor, explanation: Explanation) -> np.ndarray:
    """Fine detail from everywhere, and streaks and mottling from far inside the phases.

    Near an edge, the wider detail is mostly a fringe that the fit missed. Training would learn to ignore such edges.
    """
    clear = blurred(explanation.shares, _CLEAR * explanation.optics.blur).clamp_(min=0).pow_(8).sum(0)
    wide = blurred(left, _OBJECT)
    return (left - wide + (wide - blurred(left, _WIDEST)) * clear).numpy()


def _grey_ranges(
    recipe: Recipe, survey: Survey, explanation: Explanation, departures: np.ndarray, measured: np.ndarray
) -> list[np.ndarray]:
    """The quantiles of each phase's greys: half from the segmentation, and half from the clicks.

    Alone, a segmentation narrows each range from one refit to the next, since it gives the tails to other phases.
    """
    departures = departures - np.median(departures, axis=1, keepdims=True)
    # What even the most uniform phase shows is noise and shading, and not a difference between objects.
    spreads = (departures[:, 12] - departures[:, 4]) / (_NORMAL[12] - _NORMAL[4])
    shared = spreads[measured].min(initial=spreads.max())
    ranges = []
    for phase, clicked in enumerate(phase_greys(recipe, survey)):
        greys = clicked
        if measured[phase]:
            greys = explanation.optics.greys[phase] + _without(departures[phase], shared * _NORMAL)
            if len(anchors := explanation.clicked[phase]) >= 3:
                middle = np.median(anchors)
                anchors = middle + (anchors - middle) * _without(anchors.std(), shared) / (anchors.std() + 1e-9)
                greys = np.concatenate([greys, np.quantile(anchors, np.linspace(0, 1, len(greys)))])
        ranges.append(np.quantile(greys, np.linspace(0, 1, len(_QUANTILES))))
    return ranges


def _without(total: np.ndarray, noise: np.ndarray | float) -> np.ndarray:
    """A departure less an independent one. A little is always left, as neither is known well."""
    least = 0.3 * np.minimum(np.abs(total), np.abs(noise))
    own: np.ndarray = np.sign(total) * np.sqrt(np.maximum(total**2 - noise**2, least**2))
    return own


def _sample(values: Tensor) -> np.ndarray:
    return values.flatten()[::_EVERY].numpy()


def _medians(values: Tensor, weights: np.ndarray) -> np.ndarray:
    """One for each row of weights. Medians keep a few bright inclusions from passing for noise everywhere."""
    ordered, order = torch.from_numpy(_sample(values)).sort(stable=True)
    below = np.cumsum(weights[:, order.numpy()], axis=1)
    medians: np.ndarray = ordered.numpy()[np.argmax(below >= below[:, -1:] / 2, axis=1)]
    return medians
