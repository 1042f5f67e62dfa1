"""Softwood: tracheids in radial files, with rays between the files and pits through their radial walls."""

import math

import numpy as np

from napari_synthseg.structure.compiled import Field, Floats, compiled
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.noise import smooth_noise
from napari_synthseg.structure.orientation import axes_of
from napari_synthseg.structure.shapes.foam import rounded_min

FILES = 251  # before their random traits repeat
EDGE, SHIFT, STRETCH, RAY, RAY_SHIFT = range(5)  # those traits, each uniform from 0 to 1

# Lengths are in tracheid widths.
WARP, WARP_ACROSS, WARP_ALONG = 0.09, 0.8, 5.0  # how far walls wander, and over what sigmas
ZIGZAG = 0.09  # how far a cell bulges into the next file, which makes some cells hexagonal
CORNER = 0.25
WALL_PER_THICKNESS = 0.75  # measured: corners make the median local thickness greater than a wall
RAY_ODDS, RAY_PERIOD, RAY_HEIGHT, RAY_HALF_WIDTH, RAY_CELL_HEIGHT = 0.3, 12.0, 5.0, 0.26, 0.7
PIT_ODDS, PIT_RADIUS = 0.3, 0.11


def wall_distance(layer: Layer) -> Field:
    """How far each voxel lies from the middle of a double wall. `aspect` flattens cells radially, as in latewood."""
    canvas, rng, shape = layer.canvas, layer.rng, layer.canvas.labels.shape
    flatness = float(np.mean(layer.phase.aspect or 1))
    # The lumen takes (1 - t / width) (1 - t flatness / width) of a cell, less about a tenth for corners and rays.
    share, half_sum = np.clip(0.9 * layer.share, 1e-3, 0.95), (1 + flatness) / 2
    width = WALL_PER_THICKNESS * layer.mean_size * flatness / (half_sum - np.sqrt(half_sum**2 - flatness * share))

    axis = (axes_of(layer.phase) or [0])[0]
    across, turn = [other for other in range(3) if other != axis], rng.uniform(0, 2 * np.pi)
    view = np.zeros((3, 4))  # from (z, y, x, 1) to axial, radial and tangential widths
    view[0, axis], view[1, across], view[2, across] = 1, (np.cos(turn), np.sin(turn)), (-np.sin(turn), np.cos(turn))
    view[:, :3] *= canvas.spacing / width
    view[:, 3] = rng.uniform(0, FILES, 3)

    sigma = np.where(np.arange(3) == axis, WARP_ALONG, WARP_ACROSS) * width / canvas.spacing
    distance = _walls(
        smooth_noise(shape, sigma, rng), smooth_noise(shape, sigma, rng), view, rng.random((FILES, 5)), flatness
    )
    distance *= width
    return distance


@compiled
def _walls(radial_warp: Field, tangential_warp: Field, view: Floats, files: Floats, flatness: float) -> Field:
    distance = np.empty_like(radial_warp)
    for z in range(distance.shape[0]):
        for y in range(distance.shape[1]):
            for x in range(distance.shape[2]):
                axial = view[0, 0] * z + view[0, 1] * y + view[0, 2] * x + view[0, 3]
                radial = view[1, 0] * z + view[1, 1] * y + view[1, 2] * x + view[1, 3]
                tangential = view[2, 0] * z + view[2, 1] * y + view[2, 2] * x + view[2, 3]
                radial += WARP * radial_warp[z, y, x]
                tangential += WARP * tangential_warp[z, y, x]
                distance[z, y, x] = _wall(axial, radial, tangential, files, flatness)
    return distance


@compiled
def _wall(axial: float, radial: float, tangential: float, files: Floats, flatness: float) -> float:
    border = round(tangential)  # the nearest boundary between two files
    left, right = (border - 1) % FILES, border % FILES
    # Positions along each of the two files, counted in cells.
    on_left = radial * flatness * (0.85 + 0.3 * files[left, STRETCH]) + files[left, SHIFT]
    on_right = radial * flatness * (0.85 + 0.3 * files[right, STRETCH]) + files[right, SHIFT]
    offset = tangential - border - 0.36 * (files[right, EDGE] - 0.5)

    up_ray = _cycle(axial / RAY_PERIOD + files[right, RAY_SHIFT]) * RAY_PERIOD
    swell = max(0.0, 1 - (2 * up_ray / RAY_HEIGHT - 1) ** 4) if files[right, RAY] < RAY_ODDS else 0.0
    offset -= 2 * ZIGZAG / flatness * (1 - swell) * (_to_whole(on_left) - _to_whole(on_right))
    to_radial_wall = abs(offset) - RAY_HALF_WIDTH * swell
    if to_radial_wall < 0:  # inside a ray, whose cells have thinner walls
        return 2 * min(-to_radial_wall, _to_whole(up_ray / RAY_CELL_HEIGHT) * RAY_CELL_HEIGHT)

    to_tangential_wall = _to_whole(on_left if offset < 0 else on_right) / flatness
    off_pit = ((0.5 - _to_whole(on_left)) / flatness) ** 2 + (0.5 - _to_whole(axial)) ** 2
    if off_pit < PIT_RADIUS**2 and swell == 0 and _to_whole(on_right) > 0.25:
        pit = (right * 31 + math.floor(on_left) * 17 + math.floor(axial) * 7) % FILES
        if files[pit, SHIFT] < PIT_ODDS:
            return to_tangential_wall
    return rounded_min(to_radial_wall, to_tangential_wall, CORNER / flatness)


@compiled
def _cycle(position: float) -> float:
    return position - math.floor(position)


@compiled
def _to_whole(position: float) -> float:
    return 0.5 - abs(_cycle(position) - 0.5)
