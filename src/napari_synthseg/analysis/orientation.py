"""The orientation tensor of fibres: the mean of d ⊗ d over their directions d, by volume or by surface."""

from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import pandas as pd

from napari_synthseg.analysis.objects import angle_columns, principal_axes
from napari_synthseg.analysis.phases import AXES
from napari_synthseg.analysis.specimen import Specimen

FIBRE_ELONGATION = 2.0  # stubbier objects have no direction to speak of
_LEAST_SHARE = 0.1  # of a phase's volume; a few stray slivers do not make it fibrous


def fibres_among(objects: pd.DataFrame) -> pd.DataFrame:
    """The elongated objects of those phases that have enough of them."""
    elongated, phase, voxels = objects["elongation"] >= FIBRE_ELONGATION, objects["phase"], objects["voxels"]
    share = (voxels * elongated).groupby(phase).transform("sum") / voxels.groupby(phase).transform("sum")
    return objects[elongated & (share >= _LEAST_SHARE)]


def orientation_table(specimen: Specimen, objects: pd.DataFrame, surfaces: np.ndarray) -> pd.DataFrame:
    """Two estimates for each phase, with the share of its volume that each rests on.

    That from objects is exact for separate straight fibres. That from `surfaces`, each code's integral of n ⊗ n, also
    holds where long fibres touch or bend: the normals of a cylinder average to (I − d ⊗ d) / 2.
    """
    axes, rows = specimen.axes, []
    for code, name in enumerate(specimen.names, 1):
        own = objects[objects["phase"] == name]
        fibres = fibres_among(own)
        if len(fibres):
            directions, voxels = fibres.filter(like="direction_").to_numpy(), fibres["voxels"].to_numpy()
            tensor = (directions.T * voxels) @ directions / voxels.sum()
            rows.append(_row(name, "elongated objects", voxels.sum() / own["voxels"].sum(), tensor, axes))
        normals = surfaces[code, axes.start :, axes.start :]
        if area := np.trace(normals):
            rows.append(_row(name, "surface normals", 1.0, np.eye(len(axes)) - (len(axes) - 1) * normals / area, axes))
    return pd.DataFrame(rows, columns=list(_row("", "", 0, np.eye(len(axes)), axes)))


def _row(phase: str, method: str, share: float, tensor: np.ndarray, axes: range) -> dict[str, Any]:
    values, directions = principal_axes(tensor[None])
    return {
        "phase": phase,
        "method": method,
        "share_of_phase": share,
        "alignment": values[0, 0],
        **{name: angles[0] for name, angles in angle_columns(directions, axes).items()},
        **{
            f"a_{AXES[i]}{AXES[j]}": tensor[i - axes.start, j - axes.start]
            for i, j in combinations_with_replacement(axes, 2)
        },
    }
