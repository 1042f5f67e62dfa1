"""The size, shape and direction of each object."""

import operator
import re
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from napari_synthseg.analysis.components import Components
from napari_synthseg.analysis.passes import slab_boxes, slices
from napari_synthseg.analysis.phases import AXES
from napari_synthseg.analysis.runs import Runs
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.analysis.surfaces import surface_tensors
from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt, "=": operator.eq}
_CONDITION = re.compile(r"\s*(\w+)\s*(<=|>=|<|>|=)=?\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?)\s*", re.IGNORECASE)


def object_table(specimen: Specimen, components: Components) -> Job[pd.DataFrame]:
    """One row an object, in the order of their ids. In 2D the columns are area, perimeter and circularity."""
    shape, axes, spacing = specimen.volume.shape, specimen.axes, np.array(specimen.spacing, float)
    sums, products = np.zeros((components.count + 1, 3)), np.zeros((components.count + 1, 3, 3))
    for box in slab_boxes(shape):
        _add_moments(components.ids[box], box[0].start, components.low, sums, products)
        yield Progress("Measuring objects", box[0].stop, shape[0])
    voxels = components.voxels[1:]
    mean = sums[1:] / voxels[:, None]
    # A voxel is a box, not a point, which keeps a flat object's aspect finite.
    covariance = products[1:] / voxels[:, None, None] - mean[:, :, None] * mean[:, None, :] + np.eye(3) / 12
    variances, directions = principal_axes((covariance * np.outer(spacing, spacing))[:, axes.start :, axes.start :])
    centre = (mean + components.low[1:] + specimen.volume.offset) * spacing

    tensors = yield from surface_tensors(specimen, components.ids, components.count, pairwise=False)
    size, surface = voxels * specimen.cell, np.einsum("nii->n", tensors[1:, 0])
    if specimen.planar:
        diameter = np.sqrt(4 * size / np.pi)
        roundness = np.minimum(4 * np.pi * size / surface**2, 1)
        form = {"area": size, "diameter": diameter, "perimeter": surface, "circularity": roundness}
    else:
        diameter = np.cbrt(6 * size / np.pi)
        roundness = np.minimum(np.pi * diameter**2 / surface, 1)
        form = {"volume": size, "diameter": diameter, "surface": surface, "sphericity": roundness}
    columns: dict[str, Any] = {
        "id": np.arange(1, components.count + 1),
        "phase": np.array(specimen.names, object)[components.code[1:] - 1],
        **form,
        "aspect": np.sqrt(variances[:, 0] / variances[:, -1]),
        "elongation": np.sqrt(variances[:, 0] / variances[:, 1]),
        **angle_columns(directions, axes),
        "touches_border": (yield from _touching_border(specimen, components)),
        "voxels": voxels,
        **{f"centre_{name}": centre[:, axis] for axis, name in enumerate(AXES)},
        **{f"direction_{AXES[axis]}": directions[:, axis - axes.start] for axis in axes},
    }
    return pd.DataFrame(columns)


def principal_axes(tensors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each tensor's eigenvalues, largest first, and the direction of the largest, with its main component positive."""
    values, vectors = np.linalg.eigh(tensors)
    directions = vectors[:, :, -1]
    main = np.take_along_axis(directions, np.abs(directions).argmax(axis=1, keepdims=True), axis=1)
    return values[:, ::-1], directions * np.sign(main)


def angle_columns(directions: np.ndarray, axes: range) -> dict[str, np.ndarray]:
    """The angle from each axis, 0 to 90 degrees."""
    angles = np.degrees(np.arccos(np.minimum(np.abs(directions), 1)))
    return {f"angle_{AXES[axis]}": angles[:, axis - axes.start] for axis in axes}


def choose_objects(objects: pd.DataFrame, conditions: Iterable[str]) -> pd.DataFrame:
    """The rows that meet every condition, such as "aspect > 3"."""
    for condition in conditions:
        column, comparison, number = parse_condition(condition)
        if column not in objects or column == "phase":
            known = ", ".join(objects.columns.drop("phase"))
            raise InputError(f"Objects cannot be chosen by {column!r}. Use one of: {known}.")
        objects = objects[_COMPARISONS[comparison](objects[column], number)]
    return objects


def parse_condition(condition: str) -> tuple[str, str, float]:
    if not (match := _CONDITION.fullmatch(condition)):
        raise InputError(f"{condition!r} is no condition. Write a column, one of < <= > >= = and a number: aspect > 3")
    return match[1].lower(), match[2], float(match[3])


def voxel_of(specimen: Specimen, components: Components, row: pd.Series) -> tuple[int, int, int]:
    """An object's voxel near its centre, which itself may lie in a hole. It counts from the specimen's corner."""
    centre = row[[f"centre_{name}" for name in AXES]].to_numpy(float) / specimen.spacing - specimen.volume.offset
    z = round(centre[0])
    places = np.argwhere(components.ids[z] == row["id"])
    y, x = places[np.linalg.norm(places - centre[1:], axis=1).argmin()].tolist()
    return z, y, x


def _touching_border(specimen: Specimen, components: Components) -> Job[np.ndarray]:
    """Whether each object shares a face with the outside, be that the mask's or the volume's."""
    shape = specimen.volume.shape
    touches = ((components.low == 0) | (components.high == np.subtract(shape, 1)))[:, specimen.axes].any(axis=1)
    if components.voxels.sum() < np.prod(shape):
        for box in slab_boxes(shape):
            ids = components.ids[slices(max(box[0].start - 1, 0), box[0].stop)]
            for rows in (np.moveaxis(ids, axis, 0) for axis in specimen.axes):
                edge = (rows[1:] == 0) != (rows[:-1] == 0)
                touches[rows[1:][edge] + rows[:-1][edge]] = True
            yield Progress("Finding objects at the border", box[0].stop, shape[0])
    inside: np.ndarray = touches[1:]
    return inside


def _add_moments(ids: np.ndarray, first_slice: int, low: np.ndarray, sums: np.ndarray, products: np.ndarray) -> None:
    """Places count from each object's own corner, so that small objects far from the origin lose no digits."""
    runs = Runs.of(ids)
    owner, length = runs.values, runs.lengths
    middle = (runs.places(first_slice) - low[owner]).T.astype(float, order="C")
    middle[2] += (length - 1) / 2
    for i in range(3):
        np.add.at(sums[:, i], owner, length * middle[i])
        for j in range(3):
            np.add.at(products[:, i, j], owner, length * middle[i] * middle[j])
    np.add.at(products[:, 2, 2], owner, length * (length**2 - 1.0) / 12)
