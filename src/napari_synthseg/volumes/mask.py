"""Which voxels belong to the sample. The others are 0 in a segmentation, and count in no statistic."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.volumes.air import Air, find_air
from napari_synthseg.volumes.padding import find_padding
from napari_synthseg.volumes.survey import coordinates, read_slice, slice_box, survey_slices
from napari_synthseg.volumes.volume import Array, Box, Shape, Volume

_EXACT_VOXELS = 2**25  # up to this many, `excluded` is counted on every slice


class Exterior(Protocol):
    """A part of a scan that is not sample."""

    def covers(self, box: Box, greys: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class SampleMask:
    """The finite voxels of a scan that lie in none of `exteriors`.

    `excluded` is the share of voxels outside. For a large scan it is estimated from evenly spaced slices.
    """

    exteriors: tuple[Exterior, ...] = ()
    excluded: float = 0.0

    def inside(self, box: Box, greys: np.ndarray) -> np.ndarray:
        """Which voxels of a box are sample. `greys` is the box as it was read, before any mapping of its greys."""
        inside: np.ndarray = np.isfinite(greys)
        for exterior in self.exteriors:
            inside &= ~exterior.covers(box, greys)
        return inside


def find_mask(volume: Volume, *, keep: np.ndarray | None = None, separate_slices: bool = False) -> SampleMask:
    """Leave out padding, and the air where it clearly surrounds a specimen.

    `keep` holds the (z, y, x) of voxels that were clicked or painted: an exterior with one in it is sample after
    all. With `separate_slices`, each slice is an image of its own.
    """
    kept = np.round(np.reshape([] if keep is None else keep, (-1, 3))).astype(int)
    kept = kept[((kept >= 0) & (kept < volume.shape)).all(axis=1)]
    if separate_slices and volume.shape[0] > 1:
        return _counted(volume, [_SliceBySlice(volume, kept, _slices_lie_in_air(volume, kept))], slices=16)
    return _counted(volume, _find_exteriors(volume, kept))


def no_mask(volume: Volume) -> SampleMask:
    """Leave out nothing but NaN and infinity."""
    return _counted(volume, [])


def cylinder_mask(
    volume: Volume, *, centre: tuple[float, float] | None = None, radius: float | None = None
) -> SampleMask:
    """Keep a cylinder along z, less any padding. `centre` is (y, x) and all is in voxels; by default it just fits."""
    _, height, width = volume.shape
    y, x = ((height - 1) / 2, (width - 1) / 2) if centre is None else centre
    radius = min(y + 0.5, x + 0.5, height - 0.5 - y, width - 0.5 - x) if radius is None else radius
    if not radius > 0:
        raise InputError(f"The cylinder at y={y:g}, x={x:g} has radius {radius:g}, and so holds no voxels.")
    disc = np.hypot(np.arange(height)[:, None] - y, np.arange(width) - x) <= radius
    return drawn_mask(volume, disc)


def drawn_mask(volume: Volume, drawing: Array, *, drawn_on: Sequence[int] = ()) -> SampleMask:
    """Keep the voxels where `drawing` is not 0, less any padding.

    A drawing of one slice holds for all. If it is `drawn_on` some slices only, each other takes the nearest of them.
    """
    if len(drawing.shape) == 2:
        drawing = drawing[...][None]
    if tuple(drawing.shape) not in (volume.shape, (1, *volume.shape[1:])):
        raise InputError(f"The mask has shape {drawing.shape}, but the scan has shape {volume.shape}.")
    drawn = sorted(drawn_on) if drawing.shape[0] > 1 else [0]
    return _counted(volume, [_Undrawn(volume.shape, drawing, drawn), *find_padding(volume)])


def _find_exteriors(volume: Volume, kept: np.ndarray, *, in_air: bool = True) -> list[Exterior]:
    exteriors: list[Exterior] = []
    for padding in find_padding(volume):
        strays = _covered(volume, padding, kept)
        if not len(strays):
            exteriors.append(padding)
        elif padding.is_circle:  # nothing was reconstructed there, so a stray stroke vouches only for itself
            exteriors.append(_Spared(volume.shape, padding, strays))
    air = find_air(volume, SampleMask(tuple(exteriors)).inside) if in_air else None
    if air:
        strays = _covered(volume, air, kept)
        if not len(_covered(volume, air.open_air(), strays)):  # a stroke may slip just over the surface
            exteriors.append(_Spared(volume.shape, air, strays))
    return exteriors


def _slices_lie_in_air(volume: Volume, kept: np.ndarray) -> bool:
    """Separate images show one material: a lone particle in one is no specimen, and a click on one vouches for all."""

    def air_of(z: int) -> tuple[Volume, Air | None]:
        image = _image(volume, z)
        return image, find_air(image, SampleMask(tuple(find_padding(image))).inside)

    if np.mean([air_of(z)[1] is not None for z in survey_slices(volume.shape, 8)]) <= 0.5:
        return False
    for z in np.unique(kept[:, 0]).tolist():
        image, air = air_of(z)
        if air and len(_covered(image, air.open_air(), _on_slice(kept, z))):
            return False
    return True


def _image(volume: Volume, z: int) -> Volume:
    return Volume(read_slice(volume, z)[None])


def _on_slice(voxels: np.ndarray, z: int) -> np.ndarray:
    return np.asarray(voxels[voxels[:, 0] == z] - (z, 0, 0))


def _covered(volume: Volume, exterior: Exterior, voxels: np.ndarray) -> np.ndarray:
    """Those of the voxels that lie in the exterior."""
    covered = np.zeros(len(voxels), bool)
    for z in np.unique(voxels[:, 0]):
        here = voxels[:, 0] == z
        low, high = voxels[here].min(axis=0), voxels[here].max(axis=0) + 1
        box = slice(z, z + 1), slice(low[1], high[1]), slice(low[2], high[2])
        covered[here] = exterior.covers(box, volume.read(box))[tuple((voxels[here] - low).T)]
    return np.asarray(voxels[covered])


def _counted(volume: Volume, exteriors: Sequence[Exterior], slices: int = 0) -> SampleMask:
    mask = SampleMask(tuple(exteriors))
    if not exteriors and volume.data.dtype.kind != "f":
        return mask
    depth, height, width = volume.shape
    count = min(depth, slices or max(_EXACT_VOXELS // (height * width), len(survey_slices(volume.shape))))
    middles = ((np.arange(count) + 0.5) * depth / count).astype(int).tolist()
    shares = [mask.inside(slice_box(volume.shape, z), read_slice(volume, z)[None]).mean() for z in middles]
    return replace(mask, excluded=1 - float(np.mean(shares)))


@dataclass(frozen=True, eq=False)
class _Spared:
    """An exterior, but for some voxels."""

    shape: Shape
    exterior: Exterior
    voxels: np.ndarray

    def covers(self, box: Box, greys: np.ndarray) -> np.ndarray:
        covered = self.exterior.covers(box, greys)
        axes = list(zip(coordinates(box, self.shape), self.voxels.T, strict=True))
        in_box = np.all([np.isin(places, axis) for axis, places in axes], axis=0)
        covered[tuple(np.searchsorted(axis, places[in_box]) for axis, places in axes)] = False
        return covered


@dataclass(frozen=True, eq=False)
class _Undrawn:
    shape: Shape
    drawing: Array
    drawn_on: list[int]

    def covers(self, box: Box, greys: np.ndarray) -> np.ndarray:
        if not self.drawn_on:
            return np.asarray(np.asarray(self.drawing[box]) == 0)
        covered = np.empty(greys.shape, bool)
        for plane, z in zip(covered, coordinates(box, self.shape)[0], strict=True):
            nearest = self.drawn_on[np.abs(np.subtract(self.drawn_on, z)).argmin()]
            plane[:] = np.asarray(self.drawing[nearest, box[1], box[2]]) == 0
        return covered


@dataclass(frozen=True, eq=False)
class _SliceBySlice:
    """The exteriors of separate images, each found when it is first needed."""

    volume: Volume
    kept: np.ndarray
    in_air: bool
    found: dict[int, SampleMask] = field(default_factory=dict)

    def covers(self, box: Box, greys: np.ndarray) -> np.ndarray:
        covered = np.empty(greys.shape, bool)
        for index, z in enumerate(coordinates(box, self.volume.shape)[0].tolist()):
            if z not in self.found:
                exteriors = _find_exteriors(_image(self.volume, z), _on_slice(self.kept, z), in_air=self.in_air)
                self.found[z] = SampleMask(tuple(exteriors))
            covered[index] = ~self.found[z].inside((slice(0, 1), box[1], box[2]), greys[index : index + 1])[0]
        return covered
