"""Measurements on the network's grey scale, and their translation into a recipe's estimates."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from napari_synthseg.fitting.survey import Survey
from napari_synthseg.recipe import Estimates, Imaging, PhaseEstimate, Recipe


@dataclass(frozen=True)
class Looks:
    greys: list[np.ndarray]  # for each phase, those that its objects range over
    texture: np.ndarray  # (phase, TEXTURE_SCALES)
    own_fringes: np.ndarray  # (phase, OWN_FRINGE_SCALES)
    blur: float
    fringes: np.ndarray
    noise: np.ndarray


def with_looks(recipe: Recipe, survey: Survey, looks: Looks, fractions: np.ndarray) -> Recipe:
    """Replace the estimates of looks and fractions, in the scan's own greys and to a readable number of digits."""
    centre, width = survey.scale
    decimals = 3 - int(np.floor(np.log10(width)))

    def in_greys(values: np.ndarray, origin: float = 0) -> tuple[float, ...]:
        return _rounded(values.astype(float) * width + origin, decimals)

    phases = {}
    for name, greys, texture, own, fraction in zip(
        recipe.names, looks.greys, looks.texture, looks.own_fringes, _leaving_room(recipe, fractions), strict=True
    ):
        update = {
            "grey": in_greys(greys, centre),
            "texture": in_greys(texture),
            "own_fringes": in_greys(own) if own.any() else None,
            "fraction": fraction,
        }
        phases[name] = recipe.estimates.phase.get(name, PhaseEstimate()).model_copy(update=update)
    imaging = Imaging(
        blur=round(looks.blur, 2),
        fringes=_rounded(looks.fringes, 2),
        noise=in_greys(looks.noise),
        saturation=survey.saturation,
    )
    return recipe.with_estimates(Estimates(voxel_size=recipe.estimates.voxel_size, imaging=imaging, phase=phases))


def _rounded(values: Iterable[float], decimals: int) -> tuple[float, ...]:
    return tuple(round(float(value), decimals) for value in values)


def _leaving_room(recipe: Recipe, fractions: np.ndarray) -> list[float]:
    """Scale the estimates to what the user's own fractions leave, rounding down so that they never exceed 1."""
    given = np.array([np.nan if phase.fraction is None else phase.fraction for phase in recipe.phases])
    free = np.isnan(given)
    fractions = np.maximum(fractions, 1e-3)
    given[free] = fractions[free] / fractions[free].sum() * max(0, 1 - np.nansum(given))
    return [float(np.floor(fraction * 1e4) / 1e4) for fraction in given]
