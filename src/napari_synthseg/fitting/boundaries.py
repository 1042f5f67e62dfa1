"""Where within a blurred edge one phase ends. The scan alone cannot say, but a known diameter or strokes can.

The answer is a bias on each phase's logit.
"""

from collections.abc import Sequence
from itertools import product

import numpy as np
from scipy import optimize

from napari_synthseg.fitting.findings import Finding
from napari_synthseg.fitting.geometry import depth, trials
from napari_synthseg.fitting.survey import Survey
from napari_synthseg.fitting.windows import Window
from napari_synthseg.inference.views import log_probabilities
from napari_synthseg.networks.network import Network
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Recipe

_LIMIT = 8.0  # logits
_ROUND = ("fibre", "sphere")
_HINT_ERROR = 0.08  # the least that a given diameter is taken to be off by, as a share of it
_STIFFNESS = 1.0  # to change a volume by a tenth, a bias must put a hundredth of a phase's strokes right
_BLOCKS = 2
_EVERY = 37  # volumes are counted on one voxel in this many


def boundary_biases(
    recipe: Recipe,
    survey: Survey,
    network: Network,
    strokes: Sequence[Window],
    rng: np.random.Generator,
    waiting: Progress,
) -> Job[tuple[np.ndarray, list[Finding]]]:
    biases, findings = _from_diameters(recipe, survey, network, rng)
    if not strokes:
        return biases, findings
    logs, labels, anywhere = [], [], []
    for window in strokes:
        logs.append(log_probabilities(network, window.greys)[:, window.labels > 0])
        labels.append(window.labels[window.labels > 0])
        yield waiting
    for greys, inside in zip(survey.greys, survey.inside, strict=True):
        anywhere.append(log_probabilities(network, greys)[:, inside][:, ::_EVERY])
        yield waiting
    every = sum(map(len, labels)) // 100_000 + 1
    painted = np.concatenate(logs, axis=1)[:, ::every], np.concatenate(labels)[::every]
    return _from_strokes(*painted, np.concatenate(anywhere, axis=1), biases), findings


def _from_diameters(
    recipe: Recipe, survey: Survey, network: Network, rng: np.random.Generator
) -> tuple[np.ndarray, list[Finding]]:
    """Weigh a narrowly given diameter against the measured one. Only fringes leave an edge in that much doubt."""
    fitted, voxel = recipe.merged(), recipe.spacing[2]
    doubt = (fitted.imaging.blur or 0) * np.clip(
        np.abs(fitted.imaging.fringes or ()).sum() - 1.5, 0, 1
    )  # voxels of diameter
    biases, findings = np.zeros(len(recipe.phases)), []
    for index, phase in enumerate(recipe.phases):
        if phase.shape not in _ROUND or phase.size is None:
            continue
        given = np.mean(phase.size) / voxel
        trust = doubt**2 / (doubt**2 + max(np.ptp(phase.size) / voxel / 3, _HINT_ERROR * given) ** 2)
        if trust < 0.25:
            continue
        logs = np.stack([log_probabilities(network, block) for block in survey.greys[:_BLOCKS]], axis=1)
        lead = np.where(survey.inside[:_BLOCKS], logs[index] - np.delete(logs, index, axis=0).max(axis=0), -np.inf)
        phases = list(fitted.phases)
        phases[index] = phases[index].model_copy(update={"size": phase.size})
        made = np.stack([structure.labels for structure in trials(recipe, phases, lead.shape[1:], rng, clustering=0)])
        per_voxel = depth(made == index + 1) / given

        def excess(bias: float, over: float, lead: np.ndarray = lead, per_voxel: float = per_voxel) -> float:
            return depth(lead + bias > 0) / per_voxel - over

        measured = excess(0, 0)
        wanted = measured + trust * (given - measured)
        if abs(given - measured) > 2 * doubt or excess(-_LIMIT, wanted) * excess(_LIMIT, wanted) > 0:
            continue  # no edge is that uncertain, so it is the hint that is off
        biases[index] = optimize.brentq(excess, -_LIMIT, _LIMIT, args=(wanted,), xtol=0.05)
        message = (
            f"Fringes leave the edges of {phase.name} in doubt. They were moved towards the size that you gave, "
            f"from a diameter of {measured:.1f} to {wanted:.1f} voxels."
        )
        findings.append(Finding(message, warning=False))
    return biases, findings


def _from_strokes(logs: np.ndarray, labels: np.ndarray, anywhere: np.ndarray, start: np.ndarray) -> np.ndarray:
    """Move one bias at a time, while that puts enough of the strokes right to pay for the volumes that it changes.

    People paint the middles of wide phases, so strokes alone would let a thin phase grow far into its neighbour.
    """
    weights = 1 / np.bincount(labels)[labels]

    def winners(values: np.ndarray, biases: np.ndarray) -> np.ndarray:
        return np.asarray((values + biases[:, None].astype(values.dtype)).argmax(axis=0))

    def volumes(biases: np.ndarray) -> np.ndarray:
        return np.bincount(winners(anywhere, biases), minlength=len(biases)) + 1

    before = volumes(start)

    def cost(biases: np.ndarray) -> float:
        change = np.log(volumes(biases) / before)
        return float(weights @ (winners(logs, biases) + 1 != labels) + _STIFFNESS * change @ change)

    biases, units = start, np.eye(len(start))
    while True:
        best = min((biases + move * unit for move, unit in product((-1, -0.5, 0.5, 1), units)), key=cost)
        if cost(best) >= cost(biases) or np.abs(best).max() > _LIMIT:
            return biases
        biases = best
