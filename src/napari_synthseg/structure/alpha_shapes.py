"""The seeded repository of concave particles of Tsamos et al.: alpha shapes, cut by a 3D cellular automaton."""

from functools import cache

import numpy as np
from scipy.spatial import Delaunay

from napari_synthseg.structure.compiled import Labels
from napari_synthseg.structure.solids import NO_MASKS, NO_REPOSITORY, Bodies, Repository
from napari_synthseg.structure.stamping import voxelised

ALPHA_SHAPES = 32
AUTOMATA = 4  # they are periodic, so each shape can take its own shift of one
SIDE_PER_THICKNESS = 18.0  # measured: the cube's side over a shape's median local thickness

# Table A3 of the paper.
SIDE = 128
POINTS = (20, 50)
ALPHA_RADIUS = (0.4, 0.6)  # of the cube's side
ALIVE_AT_FIRST = (0.50, 0.55)
GENERATION_LIMIT, STARVATION_LIMIT, ITERATIONS = 14, 13, 5

CORNERS = np.array([[1.0, 1, 1], [1, -1, -1], [-1, 1, -1], [-1, -1, 1]])
TETRAHEDRON = Repository(np.c_[-CORNERS, np.ones(4)][None].copy(order="C"), NO_MASKS, np.array([8 / 3]))


@cache
def alpha_shapes() -> Repository:
    rng = np.random.default_rng(0)
    caves = [automaton(rng.random((SIDE,) * 3, np.float32) < alive) for alive in np.linspace(*ALIVE_AT_FIRST, AUTOMATA)]
    masks = np.empty((ALPHA_SHAPES, SIDE, SIDE, SIDE), np.uint8)
    for index in range(ALPHA_SHAPES):
        masks[index] = _alpha_shape(rng) & np.roll(caves[index % AUTOMATA], rng.integers(SIDE, size=3), (0, 1, 2))
    return Repository(NO_REPOSITORY.planes, masks, np.array([8 * np.count_nonzero(mask) / SIDE**3 for mask in masks]))


def automaton(alive: np.ndarray) -> Labels:
    """A dead voxel is born if more than 14 of its 26 neighbours live, and a live one starves with fewer than 13."""
    for _ in range(ITERATIONS):
        block = alive = alive.astype(np.uint8)
        for axis in range(3):
            block = block + np.roll(block, 1, axis) + np.roll(block, -1, axis)
        neighbours = block - alive
        alive = (neighbours > GENERATION_LIMIT) | (alive & (neighbours >= STARVATION_LIMIT))
    return alive


def _alpha_shape(rng: np.random.Generator) -> Labels:
    """The Delaunay tetrahedra of random points whose circumscribed sphere is smaller than the alpha radius."""
    points = rng.random((rng.integers(*POINTS, endpoint=True), 3)) * (SIDE - 1)
    corners = points[Delaunay(points).simplices]
    edges = corners[:, 1:] - corners[:, :1]
    to_centre = np.linalg.solve(2 * edges, (edges**2).sum(axis=2, keepdims=True))
    corners = corners[np.linalg.norm(to_centre, axis=(1, 2)) < rng.uniform(*ALPHA_RADIUS) * SIDE]
    axes = corners.transpose(0, 2, 1) @ CORNERS / 4
    kinds = np.zeros((len(corners), 1), np.int64)
    return voxelised(Bodies(kinds, corners.mean(axis=1)[:, None], axes[:, None], TETRAHEDRON), SIDE)
