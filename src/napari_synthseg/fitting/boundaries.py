"""Where within a blurred edge one phase ends. The scan alone cannot say, but physics or a diameter can.

Refraction goes into the training images. A diameter gives a bias on its phase's logit.
"""

from itertools import pairwise

import numpy as np
from scipy import optimize, special

from napari_synthseg.fitting.findings import Finding
from napari_synthseg.fitting.geometry import depth, trials
from napari_synthseg.fitting.survey import Survey
from napari_synthseg.inference.views import log_probabilities
from napari_synthseg.networks.network import Network
from napari_synthseg.recipe import Phase, Recipe
from napari_synthseg.recipe.look import FRINGE_SCALES

_REFRACTION = 0.3  # of the blur, as measured through wave optics
_FALL = (0.3, 0.5)  # how much of an edge's contrast is gone further in: from mere sharpening to phase contrast
_STRONG = (1, 1.5)  # from fringes that leave no doubt about a diameter to those that leave all
_SWELLING = (-0.25, 2)  # in blurs: by how much the denser phase's diameter can seem too large
_EITHER_WAY = (-1.2, 2)  # the same for fibres that may be the lighter phase
_LEAST_TRUST = 0.25
_LIMIT = 8.0  # logits
_ROUND = ("fibre", "sphere")
_HINT_ERROR = 0.08  # the least that a given diameter is taken to be off by, as a share of it
_BLOCKS = 2


def with_refraction(recipe: Recipe) -> Recipe:
    """Matter bends X-rays away from itself, so under strong fringes the denser phase looks too large.

    A known diameter needs no such guess, so it decides where there is one.
    """
    doubt = _doubt(recipe)
    known = any(_trust(phase, recipe) >= _LEAST_TRUST for phase in recipe.phases)
    refraction = None if known or _may_be_inverted(recipe) else min(round(_REFRACTION * doubt, 2), 2) or None
    imaging = recipe.estimates.imaging.model_copy(update={"refraction": refraction})
    return recipe.with_estimates(recipe.estimates.model_copy(update={"imaging": imaging}))


def _may_be_inverted(recipe: Recipe) -> bool:
    """Dark fibres are light ones in a dense matrix, or dense ones in inverted greys. A scan cannot say which."""
    greys, shapes = _greys(recipe), np.array([phase.shape for phase in recipe.phases])
    fibres, matrix = greys[shapes == "fibre"], greys[shapes == "matrix"]
    return bool(fibres.size and matrix.size and fibres.max() < matrix[0])


def _greys(recipe: Recipe) -> np.ndarray:
    return np.array([np.median(phase.grey or 0) for phase in recipe.merged().phases])


def _doubt(recipe: Recipe) -> float:
    """In voxels: the blur where edges are mostly fringe, and 0 where they are plain steps."""
    imaging = recipe.merged().imaging
    if not (imaging.blur and imaging.fringes):
        return 0.0
    depths = imaging.blur * np.array([1.5, 6]) / 2**0.5
    near, far = special.erf(depths / imaging.blur) + sum(
        fringe * (special.erf(depths / scale) - special.erf(depths / scale / 2))
        for fringe, scale in zip(imaging.fringes, FRINGE_SCALES, strict=False)
    )
    return imaging.blur * float(np.interp(1 - far / max(near, 1e-3), _FALL, (0, 1)))


def _leeway(recipe: Recipe) -> float:
    """In voxels: how far a diameter is in doubt.

    Fringes of any form that are as strong as the contrast can make objects of one size pass for those of another.
    """
    imaging = recipe.merged().imaging
    strongest = np.abs(imaging.fringes or (0,)).max()
    return max(_doubt(recipe), (imaging.blur or 0) * float(np.interp(strongest, _STRONG, (0, 1))))


def _trust(phase: Phase, recipe: Recipe) -> float:
    """How much a phase's given diameter counts against the one that its edges show."""
    if phase.shape not in _ROUND or phase.size is None:
        return 0.0
    error = max(np.ptp(phase.size) / 3, _HINT_ERROR * np.mean(phase.size)) / recipe.spacing[2]
    return float(_leeway(recipe) ** 2 / (_leeway(recipe) ** 2 + error**2))


def diameter_biases(
    recipe: Recipe, survey: Survey, network: Network, rng: np.random.Generator
) -> tuple[np.ndarray, list[Finding]]:
    """Weigh a narrowly given diameter against the measured one. Only fringes leave an edge in that much doubt."""
    fitted = recipe.merged()
    biases, findings = np.zeros(len(recipe.phases)), []
    for index, phase in enumerate(recipe.phases):
        if _trust(phase, recipe) < _LEAST_TRUST:
            continue
        given = float(np.mean(phase.size or ())) / recipe.spacing[2]
        logs = np.stack([log_probabilities(network, block) for block in survey.greys[:_BLOCKS]], axis=1)
        lead = np.where(survey.inside[:_BLOCKS], logs[index] - np.delete(logs, index, axis=0).max(axis=0), -np.inf)
        phases = list(fitted.phases)
        phases[index] = phases[index].model_copy(update={"size": phase.size})
        made = np.stack([structure.labels for structure in trials(recipe, phases, lead.shape[1:], rng, clustering=0)])
        per_voxel = depth(made == index + 1) / given

        def excess(bias: float, over: float, lead: np.ndarray = lead, per_voxel: float = per_voxel) -> float:
            return depth(lead + bias > 0) / per_voxel - over

        measured = excess(0, 0)
        wanted, credible = _true_diameter(recipe, index, given, measured)
        if wanted == measured and not credible:
            message = f"Your size does not fit {phase.name}, whose edges were left at {measured:.1f} voxels across."
            findings.append(Finding(message, warning=True))
            continue
        # In steps, since a bias that gives the phase every voxel leaves no diameter to measure.
        steps = np.linspace(0, np.copysign(_LIMIT, wanted - measured), 5)
        if not (bracket := next((pair for pair in pairwise(steps) if excess(pair[1], wanted) * pair[1] > 0), None)):
            continue
        biases[index] = optimize.brentq(excess, *bracket, args=(wanted,), xtol=0.05)
        how = "towards the size that you gave" if credible else "for refraction alone, as your size does not fit them"
        message = (
            f"Fringes leave the edges of {phase.name} in doubt. They were moved {how}, "
            f"from a diameter of {measured:.1f} to {wanted:.1f} voxels."
        )
        findings.append(Finding(message, warning=not credible))
    return biases, findings


def _true_diameter(recipe: Recipe, index: int, given: float, measured: float) -> tuple[float, bool]:
    """The best guess, and whether the given one could be right. Refraction only ever swells the denser phase."""
    doubt, refraction, greys = _doubt(recipe), recipe.imaging.refraction, _greys(recipe)
    swells = np.sign(greys[index] - np.median(np.delete(greys, index))) * np.sign(refraction or 1)
    unknown = not refraction and _may_be_inverted(recipe)
    least, most = _EITHER_WAY if unknown else sorted(swells * np.array(_SWELLING))
    if least <= (measured - given) / _leeway(recipe) <= most:
        return measured + _trust(recipe.phases[index], recipe) * (given - measured), True
    # A refraction that the user gave was in the training images, and so is allowed for already.
    return measured - (2 * swells * _REFRACTION * doubt if refraction is None and not unknown else 0), False
