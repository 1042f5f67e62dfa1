"""A complete recipe from the clicks and the histogram alone, before any network has been trained."""

import numpy as np
import torch
from scipy import ndimage

from napari_synthseg.errors import InputError
from napari_synthseg.fitting.estimates import Looks, with_looks
from napari_synthseg.fitting.noise import EDGES, bands, noise_from_bands
from napari_synthseg.fitting.survey import Survey
from napari_synthseg.recipe import Recipe
from napari_synthseg.recipe.geometry import with_defaults
from napari_synthseg.recipe.look import FRINGE_SCALES, NOISE_SCALES, OWN_FRINGE_SCALES, TEXTURE_SCALES

_BLUR = 1.0
_QUIET = 0.25  # the quantile of local strength at which a band is taken to hold only noise
_LEAST_SPREAD = 0.03
_OUTLYING = 3.0  # robust deviations


def first_guess(recipe: Recipe, survey: Survey) -> Recipe:
    greys = phase_greys(recipe, survey)
    centres = np.array([np.median(values) for values in greys])
    spreads = np.array([max(values.std(), _LEAST_SPREAD) for values in greys])
    # Scatter that the clicks of all phases share is shading. What a phase has beyond that is its own.
    shading = spreads.min()
    own = np.sqrt(1 - 0.9 * (shading / spreads) ** 2)
    noise = _fine_noise(survey)
    middle = np.array(NOISE_SCALES) >= 4
    noise[middle] = np.minimum(noise[middle], shading / 4)
    noise[-1] = shading
    looks = Looks(
        greys=[
            np.sort(centre + (values - centre) * share)
            for values, centre, share in zip(greys, centres, own, strict=True)
        ],
        texture=np.zeros((len(greys), len(TEXTURE_SCALES))),
        own_fringes=np.zeros((len(greys), len(OWN_FRINGE_SCALES))),
        blur=_BLUR,
        fringes=np.zeros(len(FRINGE_SCALES)),
        noise=noise,
    )
    return with_looks(recipe, survey, looks, _fractions(recipe, survey, centres, spreads))


def phase_greys(recipe: Recipe, survey: Survey) -> list[np.ndarray]:
    """Each phase's scaled greys: those under its credible clicks, or else those that the recipe gives."""
    credible = ~contradicted(survey)
    greys = []
    for label, phase in enumerate(recipe.phases, start=1):
        clicked = survey.click_greys[credible & (survey.clicks.labels == label)]
        if not len(clicked) and not phase.grey:
            raise InputError(
                f"The phase {phase.name!r} has no clicks, no strokes and no grey. Click on it in the scan."
            )
        greys.append(clicked if len(clicked) else survey.scale.apply(np.array(phase.grey)))
    return greys


def contradicted(survey: Survey) -> np.ndarray:
    """Which clicks have a grey far from the rest of their phase, and typical of another."""
    labels, greys = survey.clicks.labels, survey.click_greys
    present = np.unique(labels)
    if len(present) < 2:
        return np.zeros(len(labels), dtype=bool)
    centres = np.array([np.median(greys[labels == label]) for label in present])
    distances = np.abs(greys[:, None] - centres)
    own = labels[:, None] == present
    # The upper quartile of a normal sample's distances from its median is 1.15 deviations.
    spreads = np.array([np.quantile(distances[own[:, i], i], 0.75) / 1.15 for i in range(len(present))])
    deviations = distances / np.maximum(spreads, max(np.median(spreads), _LEAST_SPREAD))
    nearest_other = np.where(own, np.inf, deviations).min(axis=1)
    doubted: np.ndarray = (
        (deviations[own] > _OUTLYING) & (nearest_other < deviations[own] / 2) & (nearest_other < _OUTLYING)
    )
    return doubted


def _fine_noise(survey: Survey) -> np.ndarray:
    """Edges add to every band, so read each one where it is quiet."""
    blocks = slice(max(1, 1_000_000 // survey.greys[0].size))
    variances = []
    for band, edge in zip(bands(torch.from_numpy(survey.greys[blocks])), EDGES, strict=True):
        window = int(8 + 6 * edge)
        strength = ndimage.uniform_filter(band.square().numpy()[:, ::4], window, axes=(-2, -1))
        variances.append(np.quantile(strength[survey.inside[blocks, ::4]][::5], _QUIET))
    return noise_from_bands(np.maximum(variances, 0), survey.greys.shape[1:])


def _fractions(recipe: Recipe, survey: Survey, centres: np.ndarray, spreads: np.ndarray) -> np.ndarray:
    """The shares of a mixture of the phases' greys that fits the histogram.

    It starts from what is typical of each shape, and stops early, so phases move from there only as far as their greys
    tell them apart.
    """
    smooth = ndimage.gaussian_filter(survey.greys, 1.0, axes=(-2, -1))[survey.inside]
    counts, edges = np.histogram(np.clip(smooth[::5], centres.min(), centres.max()), bins=256)
    spreads = np.maximum(spreads, spreads.mean())
    # Heavy tails keep the voxels on edges from all falling to the phase with the widest spread.
    likelihood = (1 + (((edges[1:] + edges[:-1])[:, None] / 2 - centres) / spreads) ** 2 / 4) ** -2.5 / spreads
    fractions = np.array([phase.fraction or 1e-3 for phase in with_defaults(recipe.phases)])
    for _ in range(2):
        posterior = likelihood * fractions
        fractions = counts @ (posterior / posterior.sum(axis=1, keepdims=True)) / counts.sum()
    return fractions
