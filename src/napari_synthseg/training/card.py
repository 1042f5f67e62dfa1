"""What a model records of the scan that it was trained for."""

from typing import Any

import numpy as np

from napari_synthseg.fitting.first_guess import phase_greys
from napari_synthseg.fitting.survey import Survey
from napari_synthseg.networks.model import Card
from napari_synthseg.recipe import Recipe


def card_for(recipe: Recipe, survey: Survey, **making: Any) -> Card:
    return Card(
        recipe=recipe,
        grey_scale=survey.scale,
        quantiles=tuple(survey.quantiles.tolist()),
        roughness=survey.roughness,
        phase_greys=tuple(float(np.median(greys)) for greys in phase_greys(recipe, survey)),
        **making,
    )
