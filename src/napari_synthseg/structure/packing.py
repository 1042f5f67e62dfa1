"""Dense random packings of discs or spheres, made by pushing overlapping ones apart in a periodic box."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from napari_synthseg.structure.compiled import Floats, Ints, compiled
from napari_synthseg.structure.layer import Layer

MOST_IN_BOX = {2: 20_000, 3: 3_000}  # larger packings repeat their box
DENSEST = {2: 0.8, 3: 0.61}  # just short of random close packing
SPARE = 1.04
SKIN = 0.4  # how far beyond touching neighbours are listed, in mean diameters
LISTED_EVERY = 12  # steps


class Packing(NamedTuple):
    centres: Floats  # (n, 3)
    diameters: Floats


def pack(
    layer: Layer, fraction: float, axes: list[int], *, steps: int, gap: float = 0.0, reach: float = 0.5
) -> Packing:
    """Balls of the layer's sizes in the space of `axes`: all those within `reach` diameters of the volume."""
    rng, dimensions, (smallest, largest) = layer.rng, len(axes), layer.size
    sizes = np.linspace(max(smallest, largest / 6), largest, 256)  # finer ones would only rattle in the gaps
    odds = sizes ** (-dimensions if layer.phase.size_by == "volume" else 0)
    odds /= odds.sum()
    mean_volume = np.pi / (2 * dimensions) * float(odds @ sizes**dimensions)
    extent = layer.canvas.extent[axes]
    box, least = extent + largest, 2.2 * (largest + gap)
    room = MOST_IN_BOX[dimensions] * mean_volume / fraction
    while (box := np.maximum(box, least)).prod() > room and box.max() > least:
        box[box.argmax()] *= 0.9
    count = max(1, round(fraction * box.prod() / mean_volume))
    diameters = sizes[np.minimum(np.searchsorted(odds.cumsum(), (np.arange(count) + rng.random()) / count), 255)]
    points = np.zeros((count, 3))
    points[:, :dimensions] = rng.random((count, dimensions)) * box
    _relax(points, diameters + gap, np.append(box, [0.0] * (3 - dimensions)), steps)

    margin = reach * diameters[:, None]
    spans = zip(extent, box, strict=True)
    copies = [
        range(-math.ceil(reach * largest / side), int((length + reach * largest) / side) + 1) for length, side in spans
    ]
    tiled = points[:, :dimensions] % box + (np.array(list(itertools.product(*copies))) * box)[:, None]
    near = ((tiled > -margin) & (tiled < extent + margin)).all(axis=-1)
    centres = np.zeros((near.sum(), 3))
    centres[:, axes] = tiled[near]
    return Packing(centres, np.broadcast_to(diameters, near.shape)[near])


def pack_apart(layer: Layer, fraction: float, axes: list[int], *, reach: float = 0.5) -> Packing:
    """A few more balls than `fraction` needs, clear of each other, in the order to use them: dense regions first."""
    densest = DENSEST[len(axes)] * (layer.mean_size / (layer.mean_size + layer.gap)) ** len(axes)
    fraction = min(SPARE * fraction / float(layer.density.grid.mean()), densest)
    if not layer.strict:  # they overlap where they must, which wastes volume
        fraction = max(fraction, SPARE * layer.share, 2.2 * (layer.share - 0.45))
    centres, diameters = pack(layer, fraction, axes, steps=600 if layer.strict else 60, gap=layer.gap, reach=reach)
    middles = np.where(np.isin(range(3), axes), centres, layer.canvas.extent / 2)
    order = np.argsort(layer.rng.random(len(centres)) / (layer.density.at(middles / layer.canvas.spacing) + 1e-6))
    return Packing(centres[order], diameters[order])


@compiled
def _relax(points: Floats, diameters: Floats, box: Floats, steps: int) -> None:
    """Stop early when nothing overlaps. A side of 0 marks an axis that is not used."""
    moves, pairs, shifts = np.zeros_like(points), np.zeros((0, 2), np.int64), np.zeros((0, 3))
    for step in range(steps):
        if step % LISTED_EVERY == 0 or step in (2, 6):
            pairs, shifts = _neighbours(points, diameters, box)
        worst = 0.0
        for pair in range(len(pairs)):
            i, j = pairs[pair, 0], pairs[pair, 1]
            squared, contact = 1e-12, (diameters[i] + diameters[j]) / 2
            for axis in range(3):
                squared += (points[i, axis] - points[j, axis] + shifts[pair, axis]) ** 2
            if squared < (1.01 * contact) ** 2:  # aiming a little past contact ends the search in finite time
                distance = math.sqrt(squared)
                worst = max(worst, contact - distance)
                push = 0.2 * (1.01 * contact - distance) / distance / contact
                for axis in range(3):
                    apart = push * (points[i, axis] - points[j, axis] + shifts[pair, axis])
                    moves[i, axis] += apart * diameters[j]
                    moves[j, axis] -= apart * diameters[i]
        if worst == 0 and step % LISTED_EVERY == 0:
            return
        for i in range(len(points)):
            for axis in range(3):
                points[i, axis] += moves[i, axis]
                moves[i, axis] *= 0.5 if step < LISTED_EVERY else 0.85


@compiled
def _neighbours(points: Floats, diameters: Floats, box: Floats) -> tuple[Ints, Floats]:
    """The pairs that are nearly touching, and the whole boxes that lie between them."""
    skin = SKIN * diameters.mean()
    width = diameters.max() + skin
    nz, ny, nx = max(1, int(box[0] / width)), max(1, int(box[1] / width)), max(1, int(box[2] / width))
    head, following = np.full(nz * ny * nx, -1), np.full(len(points), -1)
    pairs, shifts = np.empty((40 * len(points), 2), np.int64), np.zeros((40 * len(points), 3))
    count = 0
    for i in range(len(points)):
        for axis in range(3):
            points[i, axis] %= box[axis] + 1e-12
        z, y = int(points[i, 0] / box[0] * nz) % nz, int(points[i, 1] / box[1] * ny) % ny
        x = int(points[i, 2] / (box[2] + 1e-12) * nx) % nx
        for cell in range(27):
            dz, dy, dx = cell // 9 - 1, cell // 3 % 3 - 1, cell % 3 - 1
            if dx and box[2] == 0:
                continue
            shift = (-((z + dz) // nz) * box[0], -((y + dy) // ny) * box[1], -((x + dx) // nx) * box[2])
            j = head[((z + dz) % nz * ny + (y + dy) % ny) * nx + (x + dx) % nx]
            while j >= 0 and count < len(pairs):
                squared = 0.0
                for axis in range(3):
                    shifts[count, axis] = shift[axis]
                    squared += (points[i, axis] - points[j, axis] + shift[axis]) ** 2
                if squared < ((diameters[i] + diameters[j]) / 2 + skin) ** 2:
                    pairs[count, 0], pairs[count, 1] = i, j
                    count += 1
                j = following[j]
        home = (z * ny + y) * nx + x
        following[i], head[home] = head[home], i
    return pairs[:count], shifts[:count]
