"""Checks of a trained network that need no truth. None of them is an estimate of its accuracy."""

from collections import Counter
from itertools import combinations

import numpy as np
from torch import Tensor

from napari_synthseg.fitting.findings import Finding
from napari_synthseg.fitting.first_guess import contradicted
from napari_synthseg.fitting.marks import box_round
from napari_synthseg.fitting.survey import Survey, read_scaled
from napari_synthseg.fitting.unfamiliar import regions, unfamiliar
from napari_synthseg.inference.views import likeliest, probabilities, strides
from napari_synthseg.networks.model import Model
from napari_synthseg.networks.network import Network
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Recipe
from napari_synthseg.volumes import Shape

_CHECKED_CLICKS = 200
_POOR_AGREEMENT = 0.7
_UNLIKELY = 0.02  # the probability of its own phase below which a click is pointed out
_CONFUSED = 0.3  # the share of two phases' voxels that is given to the other of the two
_POINTED_OUT = 3


def check_clicks(
    recipe: Recipe, survey: Survey, network: Network, taught: np.ndarray, waiting: Progress
) -> Job[list[Finding]]:
    """Agreement on the clicks that the network did not learn from, and clicks that contradict their phase."""
    findings, agreed = [], []
    doubted = contradicted(survey)
    size = [stride if stride == 1 else 6 * stride for stride in strides(network)]
    for index in range(0, len(survey.clicks), len(survey.clicks) // _CHECKED_CLICKS + 1):
        (z, y, x), own = survey.clicks.points[index].tolist(), survey.clicks.labels[index] - 1
        box = box_round((z, y, x), size, survey.scan.shape)
        greys, _ = read_scaled(survey.scan, box, survey.mask, survey.scale)
        shares = probabilities(network, greys)[:, z - box[0].start, y - box[1].start, x - box[2].start].cpu().numpy()
        if not taught[index] and not survey.borrowed[index]:
            agreed.append(shares.argmax() == own)
        if shares[own] < (0.5 if doubted[index] else _UNLIKELY):
            message = (
                f"The {recipe.names[own]} click at (z, y, x) = {(z, y, x)} looks like {recipe.names[shares.argmax()]}. "
                "Move it if it is wrong, or paint there if it is right."
            )
            findings.append(Finding(message, point=(z, y, x)))
        yield waiting
    if agreed:
        message = f"The result agrees with {sum(agreed)} of the {len(agreed)} clicks that were kept back to check it."
        findings.insert(0, Finding(message, warning=bool(np.mean(agreed) < _POOR_AGREEMENT)))
    return findings


def check_confusion(recipe: Recipe, network: Network, images: Tensor, targets: Tensor) -> list[Finding]:
    """Phases that the network mixes up even in synthetic images. In the scan it can only be worse."""
    count = len(recipe.phases)
    predicted = np.stack([likeliest(network, image) - 1 for image in images.cpu().numpy()])
    pairs = np.bincount((targets.cpu().numpy() * count + predicted).ravel(), minlength=count**2).reshape(count, count)
    lost = pairs / (pairs.sum(axis=1, keepdims=True) + 1)
    return [
        Finding(
            f"{recipe.names[a]} and {recipe.names[b]} cannot be told apart reliably: their greys and shapes are too "
            "alike. Merge them, describe their shapes and sizes more closely, or train for longer."
        )
        for a, b in combinations(range(count), 2)
        if lost[a, b] + lost[b, a] > 2 * _CONFUSED
    ]


def check_unfamiliar(survey: Survey, model: Model, waiting: Progress) -> Job[list[Finding]]:
    """The largest regions of the survey that resemble no clicked phase."""
    sizes: Counter[Shape] = Counter()
    for box, greys, inside in zip(survey.boxes, survey.greys, survey.inside, strict=True):
        labels = likeliest(model.network, greys) * inside
        sizes.update(regions(unfamiliar(greys, labels, model.card), box))
        yield waiting
    return [
        Finding(f"A region at (z, y, x) = {point} resembles no clicked phase. Is a phase missing?", point=point)
        for point, _ in sizes.most_common(_POINTED_OUT)
    ]
