"""Which voxels of a layer are on screen, and how to bring one there. Voxels are always (z, y, x)."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from napari_synthseg.volumes import Box, Shape


def shape_of(layer: Any) -> Shape:
    depth, height, width = (1, *map(int, layer.level_shapes[0]))[-3:]
    return depth, height, width


def across(viewer: Any, layer: Any) -> int:
    """The axis that the slice on screen lies across. In the 3D view it is z."""
    shown = {axis - viewer.dims.ndim + 3 for axis in viewer.dims.displayed}
    return min({0, 1, 2} - shown, default=0) if layer.ndim == 3 else 0


def centre_of_view(viewer: Any, layer: Any) -> Shape:
    z, y, x = np.clip(_voxel_at(viewer, layer, (0, 0)), 0, np.subtract(shape_of(layer), 1)).tolist()
    return z, y, x


def slice_in_view(viewer: Any, layer: Any) -> Box:
    return _slab(viewer, layer, (0, 0, 0), shape_of(layer), 0)


def region_in_view(viewer: Any, layer: Any, *, either_side: int = 0, edge: int | None = None) -> Box:
    """The part of the slice that is on screen, at most `edge` wide, with slices on either side of it."""
    half = np.divide(viewer.canvas.size, 2 * viewer.scene.camera.zoom)
    corners = np.array([_voxel_at(viewer, layer, half * signs) for signs in product((-1, 1), repeat=2)])
    low, high = corners.min(axis=0), corners.max(axis=0) + 1
    if edge:
        start = np.clip(np.subtract(centre_of_view(viewer, layer), edge // 2), 0, None)
        start = np.minimum(start, np.clip(np.subtract(shape_of(layer), edge), 0, None))
        low, high = np.maximum(low, start), np.minimum(high, start + edge)
    return _slab(viewer, layer, low.tolist(), high.tolist(), either_side)


def go_to(viewer: Any, layer: Any, voxel: Sequence[float], *, width: int | None = None) -> None:
    """Centre a voxel, and zoom in until about `width` voxels fill the canvas."""
    viewer.dims.ndisplay = 2
    world = layer.data_to_world(voxel[-layer.ndim :])
    viewer.dims.set_point(range(viewer.dims.ndim - layer.ndim, viewer.dims.ndim), world)
    point = (*viewer.dims.point[: -layer.ndim], *world)
    camera = viewer.scene.camera
    camera.center = (0, *(point[axis] for axis in viewer.dims.displayed))
    if width:
        camera.zoom = max(camera.zoom, min(viewer.canvas.size) / (width * layer.extent.step[-1]))


def go_to_slice(viewer: Any, layer: Any, axis: int, index: int) -> None:
    voxel = list(centre_of_view(viewer, layer))
    voxel[axis] = index
    if axis != across(viewer, layer):
        first = viewer.dims.ndim - 3
        viewer.dims.order = (*range(first), first + axis, *(first + other for other in range(3) if other != axis))
    go_to(viewer, layer, voxel)


def _voxel_at(viewer: Any, layer: Any, offset: Any) -> np.ndarray:
    """The voxel that far from the middle of the canvas, in world units."""
    world = np.array(viewer.dims.point, dtype=float)
    world[list(viewer.dims.displayed[-2:])] = np.add(viewer.scene.camera.center[-2:], offset)
    return np.array([0, *np.round(layer.world_to_data(world))][-3:], dtype=int)


def _slab(viewer: Any, layer: Any, low: Sequence[int], high: Sequence[int], either_side: int) -> Box:
    axis = across(viewer, layer)
    middle = centre_of_view(viewer, layer)[axis]
    spans = list(zip(low, high, strict=True))
    spans[axis] = middle - either_side, middle + either_side + 1
    z, y, x = (
        slice(min(max(start, 0), length - 1), min(max(stop, 1), length))
        for (start, stop), length in zip(spans, shape_of(layer), strict=True)
    )
    return z, y, x
