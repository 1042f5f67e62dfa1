"""Fibres: chains of cylinders, short or continuous, straight or curved, single or in bundles."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from napari_synthseg.structure.compiled import Floats, Ints
from napari_synthseg.structure.layer import Layer
from napari_synthseg.structure.orientation import axes_of, frames_along, random_frames
from napari_synthseg.structure.packing import DENSEST, Packing, pack, pack_apart
from napari_synthseg.structure.scatter import scatter
from napari_synthseg.structure.solids import CYLINDER, Bodies
from napari_synthseg.structure.stamping import place

TYPICAL_ASPECT = (6, 16)
CROWDED = 0.15  # above this fraction, fibres along an axis have no room to tilt
BEND_LENGTH = 10  # diameters, over which `bend` is measured
LINKS = 24  # the straight pieces of a curved fibre
WAVELENGTH = 20  # diameters, of the waves that packed fibres make together
STEEPEST_WAVE = 0.5  # its slope
MOST_PIECES = 50_000  # of all the different loose fibres together
BUNDLE_PITCH = 0.72  # of the sunflower spiral that a loose bundle follows, in diameters: its fibres just clear


def paint(layer: Layer) -> None:
    named = axes_of(layer.phase)
    if len(named) == 1 and layer.share > CROWDED and layer.phase.hard_core is not False:
        _paint_parallel(layer, named[0])
        layer.phase = layer.phase.model_copy(update={"bundle": None})  # only single fibres fit what is left
    scatter(layer, lambda count: _loose(layer, count), solid=True)


def _endless(layer: Layer) -> float:
    """A length that no volume shows both ends of."""
    return 2 * float(np.linalg.norm(layer.canvas.extent)) + 4 * layer.size[1]


def _lengths(layer: Layer, diameters: Floats) -> Floats:
    phase, count = layer.phase, len(diameters)
    if phase.length:
        lengths = layer.rng.uniform(*phase.length, count)
    elif phase.aspect is None and len(axes_of(phase)) == 1:
        lengths = np.full(count, np.inf)
    else:
        lengths = diameters * layer.aspects(count, TYPICAL_ASPECT)
    return np.clip(lengths, layer.canvas.spacing.min(), _endless(layer))


def _loose(layer: Layer, count: int) -> Bodies:
    phase, rng = layer.phase, layer.rng
    links, strands = LINKS if phase.bend else 1, phase.bundle or 1
    count = min(count, max(8, MOST_PIECES // (links * strands)))
    diameters, frames = layer.sizes(count), random_frames(phase, count, rng)
    step = _lengths(layer, diameters) / links

    # A fibre turns at a rate that itself drifts, mostly in the plane of its frame's first two directions.
    rate = np.radians(phase.bend or 0) * step / (BEND_LENGTH * diameters)
    waves = np.sin(rng.uniform(0, 7, (2, count, 1)) + rng.uniform(2, 9, (2, count, 1)) * np.arange(links) / links)
    turn, lift = np.cumsum(np.pi / 2 * rate[:, None] * waves, axis=-1)
    turn, lift = (angle - angle.mean(axis=1, keepdims=True) for angle in (turn, 0.2 * lift))
    long = np.stack([np.cos(turn) * np.cos(lift), np.sin(turn) * np.cos(lift), np.sin(lift)], axis=-1)
    link_frames = frames[:, None] @ frames_along(long, np.array([0, 0, 1.0]))
    strides = link_frames[..., 0] * step[:, None, None]
    middles = strides.cumsum(axis=1) - strides / 2
    middles -= middles.mean(axis=1, keepdims=True)
    # Links are lengthened to close the wedge on the outside of each turn.
    axes = link_frames * np.stack([step + rate * diameters, diameters, diameters], axis=1)[:, None, None] / 2

    strand = np.arange(strands)
    angle = strand * np.pi * (3 - np.sqrt(5))
    spiral = BUNDLE_PITCH * np.sqrt(strand + (strand > 0)) * np.stack([np.cos(angle), np.sin(angle)])
    offsets = middles[:, :, None] + (2 * axes[..., 1:] @ spiral).transpose(0, 1, 3, 2)
    kinds = np.full((count, links * strands), CYLINDER)
    return Bodies(kinds, offsets.reshape(count, -1, 3), axes.repeat(strands, axis=1))


def _paint_parallel(layer: Layer, axis: int) -> None:
    """Fibres stand on a packing of discs. They all wave together, which shears them but keeps them apart."""
    phase, across = layer.phase, [other for other in range(3) if other != axis]
    wavenumber = 2 * np.pi / (WAVELENGTH * layer.mean_size)
    sway = min(np.radians(phase.bend or 0) / 2, STEEPEST_WAVE) / wavenumber
    typical_length = _lengths(layer, np.full(64, layer.mean_size)).mean()
    fraction = 1.0 if phase.bundle else layer.share * (1 + layer.mean_size / typical_length)
    columns = pack_apart(layer, fraction, across, reach=0.5 + sway / layer.size[0])
    if phase.bundle:
        columns = _tow_by_tow(layer, columns, across, phase.bundle)
    column, starts, ends = _cut(layer, columns.diameters, layer.canvas.extent[axis], typical_length)

    links = int(np.clip(2 * wavenumber * (ends - starts).max(initial=0), 1, 4 * LINKS)) if sway else 1
    knots = np.zeros((len(column), links + 1, 3))
    knots[..., axis] = np.linspace(starts, ends, links + 1, axis=1)
    knots[..., across] = sway * np.sin(wavenumber * knots[..., [axis]] + layer.rng.uniform(0, 7, 2)) * [1, 0.5]
    axes = np.zeros((len(column), links, 3, 3))
    axes[..., 0] = np.diff(knots, axis=1) / 2 * (1 + 1e-9)
    axes[..., across, [1, 2]] = columns.diameters[column, None, None] / 2
    bodies = Bodies(np.full(axes.shape[:2], CYLINDER), (knots[:, 1:] + knots[:, :-1]) / 2, axes)
    place(layer, bodies, columns.centres[column])


def _cut(layer: Layer, diameters: Floats, extent: float, typical_length: float) -> tuple[Ints, Floats, Floats]:
    """The column, start and end of each fibre that meets the volume. Short ones follow each other with a small gap."""
    half_voxel = layer.canvas.spacing.min() / 2
    cuts = 1 if typical_length > 0.999 * _endless(layer) else int(2 * extent / typical_length) + 3
    lengths = _lengths(layer, diameters.repeat(cuts)).reshape(-1, cuts)
    ends = (lengths + diameters[:, None] / 2 + layer.gap).cumsum(axis=1)
    ends -= (0.5 if cuts == 1 else layer.rng.random((len(ends), 1))) * ends[:, :1]
    starts, ends = np.maximum(ends - lengths, -half_voxel), np.minimum(ends, extent + half_voxel)
    inside = ends - starts > 0.01 * half_voxel
    return np.nonzero(inside)[0], starts[inside], ends[inside]


def _tow_by_tow(layer: Layer, columns: Packing, across: list[int], bundle: int) -> Packing:
    """Fibres nearest the middle of a tow first, so that those left out make channels of matrix between the tows."""
    width = layer.mean_size * np.sqrt(bundle * DENSEST[2] / layer.share)
    tows = pack(replace(layer, size=(0.9 * width, 1.1 * width)), DENSEST[2], across, steps=30, reach=1.5)
    order = np.argsort(KDTree(tows.centres).query(columns.centres)[0])
    return Packing(columns.centres[order], columns.diameters[order])
