"""From projections to a volume."""

import logging
from collections.abc import Callable
from typing import Any

import numpy as np

from napari_synthseg.files import PathLike
from napari_synthseg.progress import Progress, finish
from napari_synthseg.tomography.angles import AnglesLike
from napari_synthseg.tomography.projections import read_projections
from napari_synthseg.tomography.settings import Settings
from napari_synthseg.volumes import Volume, check_output
from napari_synthseg.workflow import reconstruct as workflow

logger = logging.getLogger(__name__)


def reconstruct(
    source: PathLike | np.ndarray,
    out: PathLike | None = None,
    *,
    flats: PathLike | np.ndarray | None = None,
    darks: PathLike | np.ndarray | None = None,
    angles: AnglesLike | None = None,
    normalised: bool = False,
    report: Callable[[Progress], object] | None = None,
    **settings: Any,
) -> Volume:
    """Attenuation per voxel, in memory or streamed to `out`. An array has the axes (angle, row, column).

    `settings` are the fields of `tomography.settings.Settings`, such as `method`, `centre` and `stripes`.
    What was found or assumed is logged at level INFO.
    """
    chosen = Settings.of(**settings)
    projections = read_projections(source, flats=flats, darks=darks, angles=angles, normalised=normalised)
    if out is not None:
        check_output(out, projections.files)
    plan = finish(workflow.prepare(projections, chosen), report)
    for note in plan.notes:
        logger.info(note)
    return finish(workflow.reconstruct(plan) if out is None else workflow.reconstruct_to(out, plan), report)
