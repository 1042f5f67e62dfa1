"""Finding the air round a specimen.

The specimen is the convex outline of all that differs from the air in a slice, so that open pores stay in it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy  # loads its parts on first use, which keeps them out of the time that a dock takes to open

from napari_synthseg.volumes.survey import coordinates, extent, neighbours, read_slice, slice_box, survey_slices
from napari_synthseg.volumes.volume import Box, Shape, Volume

type Inside = Callable[[Box, np.ndarray], np.ndarray]

_COARSE_SIDE = 512  # larger slices are binned to about this
_BLUR = 3  # binned voxels by which an edge may reach beyond its half height
_SPECK = 12  # binned voxels of noise or dust that make no object
_NARROWEST, _WIDE = 32, 80  # voxels across a specimen
_FEWEST_DETAILS = 6  # pores or inclusions, in all the slices that are judged
_ANGLES = np.linspace(0, 2 * np.pi, 180, endpoint=False)
_DOWN, _ACROSS = np.sin(_ANGLES).round(12), np.cos(_ANGLES).round(12)


@dataclass(frozen=True, eq=False)
class Air:
    """All beyond a specimen, whose outline on each of `slices` is how far it reaches in each direction."""

    shape: Shape
    slices: list[int]
    reach: np.ndarray

    def covers(self, box: Box, greys: np.ndarray) -> np.ndarray:
        slices, rows, columns = coordinates(box, self.shape)
        covered, drawn = np.ones(greys.shape, bool), {}
        for plane, z in zip(covered, slices, strict=True):
            if self.slices[0] <= z <= self.slices[-1]:
                pair = neighbours(self.slices, z)
                if pair not in drawn:
                    drawn = {pair: ~_within(self.reach[list(pair)].max(axis=0), rows, columns)}
                plane[:] = drawn[pair]
        return covered

    def open_air(self) -> Air:
        """The part that is well clear of the surface."""
        return replace(self, reach=self.reach + max(_BLUR, 0.02 * min(self.shape[1:])))


def find_air(volume: Volume, measured: Inside) -> Air | None:
    """The air, if it clearly surrounds one specimen. `measured` tells the voxels that are not padding."""
    binning = math.ceil(max(volume.shape[1:]) / _COARSE_SIDE)
    if min(volume.shape[1:]) < 16 * binning:
        return None

    def coarse(z: int) -> np.ndarray:
        greys = read_slice(volume, z)
        return _smoothed(greys, measured(slice_box(volume.shape, z), greys[None])[0], binning)

    slices = survey_slices(volume.shape)
    planes = {z: coarse(z) for z in slices}
    levels = _levels(list(planes.values()))
    if levels is None:
        return None
    air, margin = levels
    solids = {z: _objects(plane > air + margin) for z, plane in planes.items()}
    filled = [z for z in slices if solids[z].any()]
    judged = [(planes[z] - air, solids[z]) for z in filled[:: 1 + len(filled) // 12]]
    if not filled or not _is_clear(judged, margin) or not _is_specimen(judged, binning):
        return None

    # The faintest sign of material lies a blur's width beyond the surface, which is at half the height of the edge.
    half = air + max(margin, np.median([_surface_grey(planes[z], solids[z]) - air for z in filled[::4]]) / 2)
    first, last = extent(slices, filled, lambda z: bool(_objects(coarse(z) > air + margin).any()))
    if first > 0:
        first = next((z for z in range(first, min(first + _BLUR, last) + 1) if (coarse(z) > half).any()), first)
    if last < volume.shape[0] - 1:
        last = next((z for z in range(last, max(last - _BLUR, first) - 1, -1) if (coarse(z) > half).any()), last)

    surveyed, outlines = sorted({first, last, *(z for z in filled if first < z < last)}), []
    for z in surveyed:
        plane = planes[z] if z in planes else coarse(z)
        solid = _objects(plane > air + margin)
        faint, firm = _reach(solid), _reach(solid & (plane > half))
        outlines.append(np.maximum(firm, faint - _BLUR))
    # Nearby slices bridge the pores that open onto the surface.
    spacing = max(1, volume.shape[0] / len(slices))
    window = 1 + 2 * math.ceil(min(volume.shape[1:]) / 8 / spacing)
    reach = scipy.ndimage.grey_closing(np.array(outlines), size=(window, 1))
    return Air(volume.shape, surveyed, reach * binning + (binning - 1) / 2 * (_DOWN + _ACROSS + 1))


def _smoothed(greys: np.ndarray, measured: np.ndarray, binning: int) -> np.ndarray:
    """A slice binned and blurred, and NaN where it was not measured."""

    def binned(image: np.ndarray) -> np.ndarray:
        for axis in (0, 1) if binning > 1 else ():
            image = np.add.reduceat(image, np.arange(0, image.shape[axis], binning), axis, dtype=float)
        return image.astype(float, copy=False)

    weights = binned(measured)
    total, blurred_weights = (
        scipy.ndimage.gaussian_filter(a, 1) for a in (binned(np.where(measured, greys, 0)), weights)
    )
    return np.asarray(np.divide(total, blurred_weights, out=np.full_like(total, np.nan), where=weights > 0))


def _levels(planes: list[np.ndarray]) -> tuple[float, float] | None:
    """The grey of the air and how far its noise goes, if nearly all the edge of the field of view has one grey."""
    edge = np.concatenate([plane[_rim(np.isfinite(plane), 2)] for plane in planes])
    if not edge.size:
        return None
    greys = np.concatenate([plane[np.isfinite(plane)][::7] for plane in planes])
    air = float(np.median(edge))
    contrast = float(np.quantile(greys, 0.99)) - air
    noise = 1.4826 * float(np.median(np.abs(edge - air)))
    margin = max(4 * noise, 0.05 * contrast)
    if contrast <= 2 * margin or np.mean(np.abs(edge - air) <= margin) < 0.75:
        return None
    return air, margin


def _is_clear(planes: list[tuple[np.ndarray, np.ndarray]], margin: float) -> bool:
    """Whether the outline parts a specimen from air, and not a cluster of objects from the matrix between them.

    Each plane is its greys above the air's, and where it is solid.
    """
    within, beyond, darker, central = [], [], [], []
    for greys, solid in planes:
        outline = _within(_reach(solid), np.arange(solid.shape[0]), np.arange(solid.shape[1]))
        gap = scipy.ndimage.distance_transform_edt(~solid)
        central.append(outline[solid.shape[0] // 2, solid.shape[1] // 2])
        within.append(gap[outline])
        beyond.append(gap[~outline & np.isfinite(greys)])
        darker.append(greys[np.isfinite(greys)] < -margin)
    inner, outer = np.concatenate(within), np.concatenate(beyond)
    return bool(
        0.05 < outer.size / (inner.size + outer.size) < 0.9
        and np.mean(central) > 0.5
        and np.mean(inner == 0) > 0.3
        and outer.mean() > 8 * inner.mean()
        and np.concatenate(darker).mean() < 0.02  # nothing absorbs less than air
    )


def _is_specimen(planes: list[tuple[np.ndarray, np.ndarray]], binning: int) -> bool:
    """Whether it is more than a grain or a fibre that happens to be alone in a small field of view.

    That takes two of three signs: it is wide, it stands clear of the field's edge, and it has details inside.
    """
    widths, free, details = [], [], 0
    for greys, solid in planes:
        typical = np.median(greys[solid])
        body = solid & (greys > typical / 2)
        reach = _reach(body)
        widths.append(binning * (1 + np.min(reach + np.roll(reach, len(reach) // 2))))
        free.append(not (body & _rim(np.isfinite(greys), 1)).any())
        outline = _within(reach, np.arange(solid.shape[0]), np.arange(solid.shape[1]))
        core = outline & ~_rim(outline, 2 * _BLUR)
        unlike = core & (np.abs(greys - typical) > typical / 4)
        details += int(np.count_nonzero(np.bincount(scipy.ndimage.label(unlike)[0][unlike]) >= 3))
    width = np.median(widths)
    return bool(width >= _NARROWEST and sum([width >= _WIDE, np.mean(free) > 0.5, details >= _FEWEST_DETAILS]) >= 2)


def _surface_grey(plane: np.ndarray, solid: np.ndarray) -> float:
    """The grey of the material just under the surface, between the pores there."""
    outline = _within(_reach(solid), np.arange(solid.shape[0]), np.arange(solid.shape[1]))
    return float(np.quantile(plane[solid & _rim(outline, 3 * _BLUR)], 0.75))


def _rim(region: np.ndarray, width: int) -> np.ndarray:
    return np.asarray(region & ~scipy.ndimage.binary_erosion(region, iterations=width))


def _objects(region: np.ndarray) -> np.ndarray:
    labels = scipy.ndimage.label(region)[0]
    return np.asarray(region & (np.bincount(labels.ravel()) >= _SPECK)[labels])


def _reach(region: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(region.any(axis=1))
    left, right = region.argmax(axis=1)[rows], region.shape[1] - 1 - region[:, ::-1].argmax(axis=1)[rows]
    furthest = np.where(_ACROSS > 0, right[:, None], left[:, None]) * _ACROSS + rows[:, None] * _DOWN
    return np.asarray(furthest.max(axis=0, initial=-np.inf))


def _within(reach: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    room = reach + 1e-6 - rows[:, None] * _DOWN
    right = (room[:, _ACROSS > 0] / _ACROSS[_ACROSS > 0]).min(axis=1, keepdims=True)
    left = (room[:, _ACROSS < 0] / _ACROSS[_ACROSS < 0]).max(axis=1, keepdims=True)
    return np.asarray((columns >= left) & (columns <= right) & (room[:, _ACROSS == 0] >= 0).all(axis=1, keepdims=True))
