"""Foams: the faces (closed) or edges (open) of the Voronoi cells of loosely packed bubbles."""

import math
from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from napari_synthseg.structure.compiled import Field, Floats, compiled
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.orientation import axes_of
from napari_synthseg.structure.packing import pack

NEIGHBOURS = 24
BUBBLE_SIZES = (0.7, 1.5)  # in mean distances between bubbles
BUBBLE_FRACTION = 0.55
REACH = 1.2  # how far a cell may extend from its bubble's centre, in the same unit
PLATEAU_BORDER = 0.09  # how far from a closed cell's edges its walls thicken, in the same unit
LEAST_PITCH = 4  # voxels between bubbles, below which nothing would be left of a cell
TYPICAL_ASPECT = (1.5, 1.5)  # of oriented cells


def wall_distance(layer: Layer, open_cells: bool) -> Field:
    """How far each voxel lies from the middle of a wall or strut."""
    canvas, share = layer.canvas, np.clip(layer.share, 1e-3, 0.95)
    # A Voronoi foam has about 2.7 / pitch of wall area and 5.4 / pitch² of edge length in unit volume. The factors
    # allow for thicker junctions, and were fitted to the median local thickness of generated volumes.
    thicknesses = np.sqrt(5.5 / -np.log(1 - share)) if open_cells else 0.75 / (1 - (1 - share) ** (1 / 3))
    pitch = max(thicknesses * layer.mean_size, LEAST_PITCH * canvas.spacing.min())
    stretch = np.ones(3)
    stretch[axes_of(layer.phase)] = np.mean(layer.phase.aspect or TYPICAL_ASPECT)
    spacing = canvas.spacing / stretch * stretch.prod() ** (1 / 3)

    sizes = (BUBBLE_SIZES[0] * pitch, BUBBLE_SIZES[1] * pitch)
    bubbles = replace(layer, canvas=replace(canvas, spacing=spacing), size=sizes)
    centres = pack(bubbles, BUBBLE_FRACTION, [0, 1, 2], steps=10, reach=2.5).centres
    near = centres[((centres > -REACH * pitch) & (centres < bubbles.canvas.extent + REACH * pitch)).all(axis=1)]
    lengths, neighbours = KDTree(centres).query(near, range(2, NEIGHBOURS + 2))
    normals = (centres[neighbours] - near[:, None]) / lengths[..., None] * spacing
    faces = np.concatenate([normals, lengths[..., None] / 2], axis=-1)

    distance = np.zeros(canvas.labels.shape, np.float32)
    _fill_cells(distance, near / spacing, faces, REACH * pitch / spacing, 0.0 if open_cells else PLATEAU_BORDER * pitch)
    return distance


@compiled
def rounded_min(a: float, b: float, radius: float) -> float:
    """The lesser of two distances to walls, with the corner between them filled in."""
    return min(a, b) - max(radius - abs(a - b), 0.0) ** 2 / (4 * radius)


@compiled
def _fill_cells(distance: Field, centres: Floats, faces: Floats, reach: Floats, border: float) -> None:
    """A `border` of 0 asks for the distance to edges rather than to faces."""
    depth, height, width = distance.shape
    bases, nearest, second = np.zeros(faces.shape[1]), np.zeros(width), np.zeros(width)
    for cell in range(len(centres)):
        cz, cy, cx = centres[cell, 0], centres[cell, 1], centres[cell, 2]
        for z in range(max(0, math.ceil(cz - reach[0])), min(depth, math.ceil(cz + reach[0]))):
            for y in range(max(0, math.ceil(cy - reach[1])), min(height, math.ceil(cy + reach[1]))):
                low, high = max(0.0, cx - reach[2]), min(width - 1.0, cx + reach[2])
                for face in range(len(bases)):
                    slope = faces[cell, face, 2]
                    base = faces[cell, face, 3] - faces[cell, face, 0] * (z - cz) - faces[cell, face, 1] * (y - cy)
                    bases[face] = base + slope * cx
                    low = max(low, bases[face] / slope if slope < 0 else low)
                    high = min(high, bases[face] / slope if slope > 0 else high)
                    if low > high:
                        break
                if low > high:
                    continue
                first = math.ceil(low)
                length = math.floor(high) + 1 - first
                nearest[:length], second[:length] = np.inf, np.inf
                for face in range(len(bases)):
                    slope = faces[cell, face, 2]
                    base = bases[face] - slope * first
                    for x in range(length):
                        second[x] = min(second[x], max(nearest[x], base - slope * x))
                        nearest[x] = min(nearest[x], base - slope * x)
                for x in range(length):
                    wall = rounded_min(nearest[x], second[x], border) if border else second[x] + 0.6 * nearest[x]
                    distance[z, y, first + x] = wall
