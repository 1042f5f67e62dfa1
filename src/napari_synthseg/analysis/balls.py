"""Fitting balls against a boundary that is a cloud of points, and painting them into voxels."""

import math
from typing import NamedTuple, Self

import numba
import numpy as np

_CELL = 3  # the edge of the cells that points are sorted into, in the longest voxel edge
_CLIMB = (0.5, 0.25, 0.125)  # a ball's moves away from the boundary, in voxels
_CONTACT = 1.0  # how near to a ball the boundary counts as touching it, in voxels

_compiled = numba.njit(nogil=True, cache=True, error_model="numpy")


class Boundary(NamedTuple):
    """Points with outward normals, in the order of a grid of cells. `firsts` holds each cell's first point."""

    points: np.ndarray
    normals: np.ndarray
    firsts: np.ndarray
    cells: np.ndarray  # along each axis
    edge: float

    @classmethod
    def of(cls, points: np.ndarray, normals: np.ndarray, spacing: np.ndarray) -> Self:
        edge = _CELL * float(spacing.max())
        places = (points / edge).astype(int)
        cells = places.max(axis=0) + 1
        homes = np.ravel_multi_index(tuple(places.T), cells)
        order, firsts = np.argsort(homes, kind="stable"), np.bincount(homes + 1, minlength=cells.prod() + 1).cumsum()
        return cls(points[order], normals[order], firsts, cells, edge)


@_compiled
def grow_balls(
    centres: np.ndarray, bounds: np.ndarray, boundary: Boundary, spacing: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Move each centre off the grid to where its ball is largest. The boundary lies within `bounds` of each."""
    best, radii, near = centres.copy(), np.zeros(len(centres)), np.empty((len(boundary.points), 3))
    numbers, contact, walk = np.empty(len(near), np.int64), _CONTACT * spacing.max(), sum(_CLIMB) * spacing.max()
    points, normals = boundary.points, boundary.normals
    for ball in range(len(centres)):
        z, y, x = centres[ball, 0], centres[ball, 1], centres[ball, 2]
        count = _gather(boundary, z, y, x, bounds[ball] + 2 * walk + contact, near, numbers)
        radii[ball], nearest = _nearest(near, count, z, y, x)
        distance = radii[ball]
        for step in _CLIMB:
            dz, dy, dx = z - near[nearest, 0], y - near[nearest, 1], x - near[nearest, 2]
            voxel = math.sqrt((dz * spacing[0]) ** 2 + (dy * spacing[1]) ** 2 + (dx * spacing[2]) ** 2)
            scale = step * voxel / max(distance, 1e-9) ** 2
            z, y, x = z + dz * scale, y + dy * scale, x + dx * scale
            distance, nearest = _nearest(near, count, z, y, x)
            if distance > radii[ball]:
                radii[ball], best[ball, 0], best[ball, 1], best[ball, 2] = distance, z, y, x
        # The nearest bump alone makes round things too thin, so the mean distance to the tangent planes counts too.
        reach, touching = 0.0, 0
        for index in range(count):
            point = numbers[index]
            dz, dy, dx = (
                points[point, 0] - best[ball, 0],
                points[point, 1] - best[ball, 1],
                points[point, 2] - best[ball, 2],
            )
            if dz * dz + dy * dy + dx * dx <= (radii[ball] + contact) ** 2:
                reach += dz * normals[point, 0] + dy * normals[point, 1] + dx * normals[point, 2]
                touching += 1
        radii[ball] = max(radii[ball], reach / touching)
    return best, radii


@_compiled
def _gather(
    boundary: Boundary, z: float, y: float, x: float, radius: float, near: np.ndarray, numbers: np.ndarray
) -> int:
    """List the points within a radius, and their numbers. The result is how many there are."""
    points, _, firsts, cells, edge = boundary
    count = 0
    for k in range(*_cells_within(z, radius**2, edge, cells[0])):
        disc = radius**2 - max(abs((k + 0.5) * edge - z) - edge / 2, 0) ** 2
        for j in range(*_cells_within(y, disc, edge, cells[1])):
            chord = disc - max(abs((j + 0.5) * edge - y) - edge / 2, 0) ** 2
            start, stop = _cells_within(x, chord, edge, cells[2])
            row = (k * cells[1] + j) * cells[2]
            for point in range(np.uint64(firsts[row + start]), np.uint64(firsts[row + stop])):
                numbers[np.uint64(count)] = point
                count += (points[point, 0] - z) ** 2 + (points[point, 1] - y) ** 2 + (
                    points[point, 2] - x
                ) ** 2 <= radius**2
    for index in range(count):
        for axis in range(3):
            near[index, axis] = points[numbers[index], axis]
    return count


@_compiled
def _cells_within(centre: float, square: float, edge: float, cells: int) -> tuple[int, int]:
    reach = math.sqrt(max(square, 0.0))
    return min(max(int((centre - reach) / edge), 0), cells), min(int((centre + reach) / edge) + 1, cells)


@_compiled
def _nearest(points: np.ndarray, count: int, z: float, y: float, x: float) -> tuple[float, int]:
    least, nearest = math.inf, 0
    for index in range(count):
        square = (points[index, 0] - z) ** 2 + (points[index, 1] - y) ** 2 + (points[index, 2] - x) ** 2
        if square < least:
            least, nearest = square, index
    return math.sqrt(least), nearest


@_compiled
def paint_balls(
    values: np.ndarray, centres: np.ndarray, radii: np.ndarray, levels: np.ndarray, spacing: np.ndarray
) -> np.ndarray:
    """Raise the voxels in each ball to its level. The result says which balls raised any."""
    raised, (depth, height, width), voxels = np.zeros(len(radii), np.bool_), values.shape, values.reshape(-1)
    for ball in range(len(radii)):
        square, level, lower = radii[ball] ** 2, levels[ball], 0
        for z in range(*_covered(centres[ball, 0], square, spacing[0], depth)):
            disc = square - (z * spacing[0] - centres[ball, 0]) ** 2
            for y in range(*_covered(centres[ball, 1], disc, spacing[1], height)):
                chord = disc - (y * spacing[1] - centres[ball, 1]) ** 2
                start, stop = _covered(centres[ball, 2], chord, spacing[2], width)
                row = (z * height + y) * width
                for at in range(np.uint64(row + start), np.uint64(row + stop)):
                    lower |= voxels[at] < level
                    voxels[at] = max(voxels[at], level)
        raised[ball] = lower
    return raised


@_compiled
def _covered(centre: float, square: float, spacing: float, length: int) -> tuple[int, int]:
    reach = math.sqrt(max(square, 0.0))
    start, stop = math.ceil((centre - reach) / spacing), math.floor((centre + reach) / spacing) + 1
    return max(start, 0), max(min(stop, length), 0)
