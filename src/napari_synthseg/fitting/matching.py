"""A model's grey scale for a scan that it was not trained on, or the reason why there is none."""

import math

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.fitting.survey import Survey
from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.networks.model import Model
from napari_synthseg.volumes import Volume

_VOXEL_TOLERANCE = 1.2
_STRAY_SHARE = 0.14  # of voxels beyond the trained greys' 2% and 98% quantiles
_ROUGHNESS_TOLERANCE = 3.0
_SAME_SHAPE = 0.06  # the root-mean-square distance between two histograms' quantiles, on the network's scale
_SAME_GAIN = 1.15
_DISTINCT = 0.3  # how far apart two phases' greys must be to fix a contrast, on the network's scale


def check_voxel_size(model: Model, scan: Volume) -> None:
    if model.recipe.known_voxel_size is None or scan.voxel_size is None:
        return
    first = 3 - model.recipe.dimensions
    trained, given = model.recipe.known_voxel_size[first:], scan.voxel_size[first:]
    if not all(_near(a, b, _VOXEL_TOLERANCE) for a, b in zip(trained, given, strict=True)):
        sizes = [" × ".join(f"{edge:.4g}" for edge in size) for size in (trained, given)]
        raise InputError(
            f"The model is for voxels of {sizes[0]} µm, but the scan's are {sizes[1]} µm. "
            "Train a new one, or give the right voxel size."
        )


def match_greys(model: Model, survey: Survey) -> GreyScale:
    """Clicks decide where there are any. Otherwise the scan must have the trained greys, or a linear map of them."""
    return _from_clicks(model, survey) if len(survey.clicks) else _from_histogram(model, survey)


def _from_clicks(model: Model, survey: Survey) -> GreyScale:
    labels = np.unique(survey.clicks.labels)
    trained = np.array(model.card.phase_greys)[labels - 1]
    clicked = np.array([np.median(survey.click_greys[survey.clicks.labels == label]) for label in labels])
    if np.ptp(trained) < _DISTINCT:
        return _from_histogram(model, survey)
    gain, offset, misfit = _line(trained, clicked)
    if gain <= 0 or misfit > 0.15 * np.ptp(trained):
        raise InputError(
            "The clicked phases do not have the order and spacing of the model's greys. Train a new model."
        )
    scale, own = _composed(survey.scale, gain, offset), model.card.grey_scale
    # Clicks scatter. Where they agree with the model's own scale, that is the more exact.
    drift = own.apply(scale.centre + scale.width * trained) - trained
    return own if np.abs(drift).max() < 0.05 * np.ptp(trained) else scale


def _from_histogram(model: Model, survey: Survey) -> GreyScale:
    card, own = model.card, model.card.grey_scale
    greys = own.apply(survey.greys[survey.inside][::7].astype(float) * survey.scale.width + survey.scale.centre)
    strays = np.mean((greys < card.quantiles[0] - 0.01) | (greys > card.quantiles[-1] + 0.01))
    roughness = survey.roughness * survey.scale.width
    unchanged = strays <= _STRAY_SHARE and _near(roughness, card.roughness * own.width, _ROUGHNESS_TOLERANCE)

    gain, offset, misfit = _line(np.array(card.quantiles), survey.quantiles)
    scale = _composed(survey.scale, gain, offset)
    # Any two single peaks have the same shape, so the noise must have been stretched alike too.
    stretched = misfit < _SAME_SHAPE and _near(roughness, card.roughness * scale.width, 1.25)
    if stretched and not (unchanged and _near(scale.width, own.width, _SAME_GAIN)):
        return scale
    if unchanged:
        return own
    ranges = [
        " to ".join(f"{of.centre + of.width * quantiles[end]:.4g}" for end in (0, -1))
        for of, quantiles in ((survey.scale, survey.quantiles), (own, np.array(card.quantiles)))
    ]
    raise InputError(
        f"The scan's greys ({ranges[0]}) or its noise are not like those that the model was trained for ({ranges[1]}). "
        "Give a few clicks on each phase of this scan, or train a new model."
    )


def _line(trained: np.ndarray, seen: np.ndarray) -> tuple[float, float, float]:
    """The gain and offset that take `trained` nearest to `seen`, and what is left over, on the trained scale."""
    (gain, offset), *_ = np.linalg.lstsq(np.stack([trained, np.ones_like(trained)], axis=1), seen)
    return gain, offset, float(np.std(seen - gain * trained) / gain) if gain > 0 else math.inf


def _composed(scale: GreyScale, gain: float, offset: float) -> GreyScale:
    return GreyScale(float(scale.centre + offset * scale.width), float(gain * scale.width))


def _near(a: float, b: float, factor: float) -> bool:
    return a <= b * factor and b <= a * factor
