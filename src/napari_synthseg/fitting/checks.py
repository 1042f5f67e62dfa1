"""Checks of a trained network that need no truth. None of them is an estimate of its accuracy."""

from itertools import combinations

import numpy as np
from scipy import ndimage
from torch import Tensor

from napari_synthseg.fitting.explanation import blurred, explain
from napari_synthseg.fitting.findings import Finding
from napari_synthseg.fitting.first_guess import contradicted, phase_greys
from napari_synthseg.fitting.marks import box_round
from napari_synthseg.fitting.survey import Survey, read_scaled, segment_survey
from napari_synthseg.inference.views import likeliest, probabilities, strides
from napari_synthseg.networks.network import Network
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Recipe

_CHECKED_CLICKS = 200
_POOR_AGREEMENT = 0.7
_UNLIKELY = 0.02  # the probability of its own phase below which a click is pointed out
_CONFUSED = 0.3  # the share of two phases' voxels that is given to the other of the two
_STRANGE = 5.0  # robust deviations of the smoothed residual
_STRANGE_CONTRAST = 0.25  # of the range of the clicked greys
_STRANGE_VOXELS = 30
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


def check_unfamiliar(recipe: Recipe, survey: Survey, network: Network, waiting: Progress) -> Job[list[Finding]]:
    """The largest regions of the survey whose grey is far from that of every clicked phase."""
    explanation = explain(recipe, survey, (yield from segment_survey(survey, network, waiting)))
    yield waiting
    valid, clicked = explanation.valid.numpy(), phase_greys(recipe, survey)
    plain, residual = (blurred(values, 0.7).numpy() for values in (explanation.plain, explanation.residual))
    noise = 1.48 * np.median(np.abs(residual[valid][::7]))
    tolerance = max(_STRANGE * noise, _STRANGE_CONTRAST * np.ptp(np.concatenate(clicked)))
    # The residual is small on ordinary edges, whose greys also lie between those of the phases.
    strange = valid & (np.abs(residual) > tolerance)
    for greys in clicked:
        strange &= (plain < greys.min() - tolerance) | (plain > greys.max() + tolerance)
    within_a_block = np.pad(np.ones((1, 3, 3, 3)), [(1, 1), (0, 0), (0, 0), (0, 0)])
    pieces, _ = ndimage.label(strange, within_a_block)
    sizes = np.bincount(pieces[strange], minlength=1)
    findings = []
    for piece in np.argsort(-sizes, kind="stable")[: min(_POINTED_OUT, np.count_nonzero(sizes >= _STRANGE_VOXELS))]:
        voxels = np.argwhere(pieces == piece)
        block, *place = voxels[np.abs(residual[pieces == piece]).argmax()].tolist()
        z, y, x = (at + span.start for at, span in zip(place, survey.boxes[block], strict=True))
        message = f"A region at (z, y, x) = {(z, y, x)} resembles no clicked phase. Is a phase missing?"
        findings.append(Finding(message, point=(z, y, x)))
    return findings
