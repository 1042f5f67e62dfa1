"""Objects as unions of stretched unit solids, and the runs of voxels along x that they cover."""

import math
from typing import NamedTuple

import numpy as np

from napari_synthseg.structure.compiled import Floats, Ints, Labels, compiled

BALL, CYLINDER = -1, -2  # the other kinds of solid are places in a repository


class Repository(NamedTuple):
    """Solids within the cube from -1 to 1: either convex hulls or concave masks."""

    planes: Floats  # (solid, face, 4): inside is where normal . point <= offset; unused faces are zero
    masks: Labels  # (solid, n, n, n): inside is where the interpolated value is over a half
    volumes: Floats


NO_MASKS = np.zeros((0, 1, 1, 1), np.uint8)
NO_REPOSITORY = Repository(np.zeros((0, 1, 4)), NO_MASKS, np.zeros(0))


class Bodies(NamedTuple):
    """Objects about their own centres, in the recipe's unit, each of the same number of pieces."""

    kinds: Ints  # (body, piece)
    offsets: Floats  # (body, piece, 3)
    axes: Floats  # (body, piece, 3, 3): the columns are the half axes; a cylinder runs along the first
    repository: Repository = NO_REPOSITORY

    def volumes(self) -> Floats:
        """Pieces that overlap are counted twice."""
        unit = np.append(self.repository.volumes, [2 * np.pi, 4 / 3 * np.pi])
        return np.asarray((unit[self.kinds] * np.abs(np.linalg.det(self.axes))).sum(axis=1))


def single_pieces(kinds: Ints | int, frames: Floats, lengths: Floats, repository: Repository = NO_REPOSITORY) -> Bodies:
    """Bodies of one solid each, with (body, 3) full `lengths` along their frames' columns."""
    count = len(frames)
    axes = frames * lengths[:, None, :] / 2
    return Bodies(np.full(count, kinds)[:, None], np.zeros((count, 1, 3)), axes[:, None], repository)


class Stamps(NamedTuple):
    """Bodies in voxels, ready to trace."""

    kinds: Ints
    offsets: Floats
    axes: Floats
    inverses: Floats
    reaches: Floats  # (body, piece, 3): half the piece's bounding box
    planes: Floats
    masks: Labels

    def bounds(self) -> tuple[Floats, Floats]:
        """The corners of each body's bounding box."""
        return (self.offsets - self.reaches).min(axis=1), (self.offsets + self.reaches).max(axis=1)


def in_voxels(bodies: Bodies, spacing: Floats) -> Stamps:
    axes = np.ascontiguousarray(bodies.axes / spacing[:, None])
    kinds = np.ascontiguousarray(bodies.kinds, np.int64)
    reaches = np.abs(axes).sum(axis=-1)
    reaches = np.where((kinds == BALL)[..., None], np.linalg.norm(axes, axis=-1), reaches)
    round_ends = np.abs(axes[..., 0]) + np.linalg.norm(axes[..., 1:], axis=-1)
    reaches = np.where((kinds == CYLINDER)[..., None], round_ends, reaches)
    offsets = np.ascontiguousarray(bodies.offsets / spacing)
    return Stamps(kinds, offsets, axes, np.asarray(np.linalg.inv(axes), float), reaches, *bodies.repository[:2])


@compiled
def object_number(index: int) -> int:
    """Numbers wrap, and skip the matrix's 0."""
    return index % 65535 + 1


@compiled
def trace(stamps: Stamps, body: int, piece: int, centre: Floats, shape: tuple[int, ...], runs: Ints, count: int) -> int:
    """Append the piece's (z, y, first x, last x + 1) to the first `count` runs, and return the new count.

    Runs that do not fit are counted but not stored.
    """
    kind = stamps.kinds[body, piece]
    offset, reach = stamps.offsets[body, piece], stamps.reaches[body, piece]
    cz, cy, cx = centre[0] + offset[0], centre[1] + offset[1], centre[2] + offset[2]
    if cx + reach[2] < 0 or cx - reach[2] > shape[2] - 1:
        return count
    axes, inverse = stamps.axes[body, piece], stamps.inverses[body, piece]
    step = (inverse[0, 2], inverse[1, 2], inverse[2, 2])
    masks = stamps.masks
    ends, entries = _row_ends(stamps.planes, kind if kind >= 0 and not len(masks) else -1, inverse, cx)
    for z in range(max(0, math.ceil(cz - reach[0])), min(shape[0] - 1, math.floor(cz + reach[0])) + 1):
        top, bottom = _shadow(axes, z - cz, reach[1])
        for y in range(max(0, math.ceil(cy + top)), min(shape[1] - 1, math.floor(cy + bottom)) + 1):
            start = row_start(inverse, z - cz, y - cy, -cx)
            low, high = 0.0, shape[2] - 1.0
            if kind == BALL:
                low, high = within_unit_distance(start, step, low, high)
            elif kind == CYLINDER:
                low, high = within_unit_distance((0.0, start[1], start[2]), (0.0, step[1], step[2]), low, high)
                low, high = within_slab(start[0], step[0], 1.0, low, high)
            elif len(masks):
                for axis in range(3):
                    low, high = within_slab(start[axis], step[axis], 1.0, low, high)
            else:
                low, high = _within_hull(ends, entries, z - cz, y - cy, low, high)
            if low > high:
                continue
            first, end = math.ceil(low), math.floor(high) + 1
            while first < end:
                stop = end
                if kind >= 0 and len(masks):
                    first = _next_crossing(masks, kind, start, step, first, end, False)
                    stop = _next_crossing(masks, kind, start, step, first, end, True)
                if first < stop:
                    if count < len(runs):
                        runs[count, 0], runs[count, 1], runs[count, 2], runs[count, 3] = z, y, first, stop
                    count += 1
                first = stop
    return count


Point = tuple[float, float, float]


@compiled
def row_start(inverse: Floats, z: float, y: float, x: float) -> Point:
    """Where a row of voxels begins in a solid's own coordinates. Its voxel i lies at start + i * step."""
    return (
        inverse[0, 0] * z + inverse[0, 1] * y + inverse[0, 2] * x,
        inverse[1, 0] * z + inverse[1, 1] * y + inverse[1, 2] * x,
        inverse[2, 0] * z + inverse[2, 1] * y + inverse[2, 2] * x,
    )


@compiled
def _shadow(axes: Floats, z: float, reach: float) -> tuple[float, float]:
    """The range of y that the solid's own box covers at height z, which spares a slanted fibre most of its rows."""
    low, high = -reach, reach
    for edge in range(3):
        nz, ny = axes[1, edge], -axes[0, edge]
        width = 1e-9
        for other in range(3):
            width += abs(nz * axes[0, other] + ny * axes[1, other])
        low, high = within_slab(nz * z, ny, width, low, high)
    return low, high


@compiled
def within_slab(start: float, step: float, half_width: float, low: float, high: float) -> tuple[float, float]:
    if abs(step) < 1e-12:
        return (low, high) if abs(start) <= half_width else (1.0, 0.0)
    middle, half = -start / step, half_width / abs(step)
    return max(low, middle - half), min(high, middle + half)


@compiled
def within_unit_distance(start: Point, step: Point, low: float, high: float) -> tuple[float, float]:
    a = step[0] ** 2 + step[1] ** 2 + step[2] ** 2 + 1e-24
    middle = -(start[0] * step[0] + start[1] * step[1] + start[2] * step[2]) / a
    room = 1.0
    for axis in range(3):
        room -= (start[axis] + middle * step[axis]) ** 2
    if room < 0:
        return 1.0, 0.0
    half = math.sqrt(room / a)
    return max(low, middle - half), min(high, middle + half)


@compiled
def _row_ends(planes: Floats, hull: int, inverse: Floats, centre_x: float) -> tuple[Floats, int]:
    """Where a row crosses each face, as (a, b, c) in x = a + b z + c y, and how many faces, the first, it enters by."""
    faces = 0
    while hull >= 0 and faces < planes.shape[1] and planes[hull, faces, 3] != 0:
        faces += 1
    ends, entries = np.empty((faces, 3)), 0
    for face in range(faces):
        a, b, c, offset = planes[hull, face, 0], planes[hull, face, 1], planes[hull, face, 2], planes[hull, face, 3]
        z, y, x = row_start(inverse.T, a, b, c)
        x += 1e-24
        place = entries if x < 0 else faces - 1 - (face - entries)
        ends[place, 0], ends[place, 1], ends[place, 2] = centre_x + offset / x, -z / x, -y / x
        entries += x < 0
    return ends, entries


@compiled
def _within_hull(ends: Floats, entries: int, z: float, y: float, low: float, high: float) -> tuple[float, float]:
    for face in range(entries):
        low = max(low, ends[face, 0] + ends[face, 1] * z + ends[face, 2] * y)
    for face in range(entries, len(ends)):
        high = min(high, ends[face, 0] + ends[face, 1] * z + ends[face, 2] * y)
    return low, high


@compiled
def _next_crossing(masks: Labels, mask: int, start: Point, step: Point, x: int, end: int, inside: bool) -> int:
    """The first voxel from x on that is no longer `inside` the mask, or no longer outside it."""
    half = (masks.shape[1] - 1.001) / 2
    while x < end:
        w, v, u = (
            (start[0] + x * step[0] + 1) * half,
            (start[1] + x * step[1] + 1) * half,
            (start[2] + x * step[2] + 1) * half,
        )
        k, j, i = int(w), int(v), int(u)
        value = 0.0
        for dk in range(2):
            for dj in range(2):
                row = masks[mask, k + dk, j + dj, i] * (1 - u + i) + masks[mask, k + dk, j + dj, i + 1] * (u - i)
                value += row * (w - k if dk else 1 - w + k) * (v - j if dj else 1 - v + j)
        if (value > 0.5) != inside:
            break
        x += 1
    return x
