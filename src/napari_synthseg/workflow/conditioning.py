"""Conditioning: denoising a scan, and bringing it to 8 bits."""

from collections.abc import Sequence

from napari_synthseg.progress import Job
from napari_synthseg.recipe import Click, Recipe
from napari_synthseg.volumes import SampleMask, Volume
from napari_synthseg.volumes.denoise import check_sigma, denoised
from napari_synthseg.volumes.eight_bits import eight_bits, find_window
from napari_synthseg.volumes.padding import find_padding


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
    from napari_synthseg.fitting.survey import take_survey  # loads torch, which converting does not need

    mask = mask or (yield from take_survey(scan, recipe, clicks, strokes)).mask
    return denoised(scan, sigma, mask, (yield from find_window(scan, mask))), mask


def converted(
    scan: Volume, window: tuple[float, float] | None = None, denoise: float | None = None
) -> Job[tuple[Volume, tuple[float, float]]]:
    """The scan in 8 bits, and the window that was used. Padding does not count towards one that is not given."""
    check_sigma(denoise)
    window = window or (yield from find_window(scan, _unpadded(scan)))
    scan = eight_bits(scan, window)
    return denoised(scan, denoise, _unpadded(scan)) if denoise is not None else scan, window


def _unpadded(scan: Volume) -> SampleMask:
    return SampleMask(tuple(find_padding(scan)))
