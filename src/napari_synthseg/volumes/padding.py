"""Finding padding: one constant grey where nothing was measured.

A clipped phase is constant too, so shape decides. What was measured is convex (a circle, a frame, a turned
rectangle) and ends in a step. A phase has an outline of its own, and the scanner blurs it.
"""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import scipy  # loads its parts on first use, which keeps them out of the time that a dock takes to open

from napari_synthseg.volumes.survey import coordinates, extent, neighbours, read_slice, survey_slices
from napari_synthseg.volumes.volume import Box, Shape, Volume

_SHORTEST_EDGE = 16  # voxels; any outline looks straight over fewer
_CORNERS = ((0, 0), (0, -1), (-1, 0), (-1, -1))


@dataclass(frozen=True, eq=False)
class Padding:
    """Voxels of one grey that lie outside the field of view, which is known exactly on `slices`.

    `outside` holds one bit a voxel for each of those. Before the first and after the last, nothing was measured.
    """

    shape: Shape
    grey: np.generic
    slices: list[int]
    outside: list[np.ndarray]
    is_circle: bool

    def covers(self, box: Box, greys: np.ndarray) -> np.ndarray:
        covered: np.ndarray = greys == self.grey
        for plane, z in zip(covered, coordinates(box, self.shape)[0], strict=True):
            if self.slices[0] <= z <= self.slices[-1]:
                before, after = neighbours(self.slices, z)
                bits = self.outside[before][box[1]] | self.outside[after][box[1]]
                plane &= np.unpackbits(bits, axis=1, count=self.shape[2]).view(bool)[:, box[2]]
        return covered


def find_padding(volume: Volume) -> list[Padding]:
    """The padding of each grey that is used for it. As a rule there is one, or none."""
    slices = survey_slices(volume.shape)
    counts = Counter(grey for z in slices for grey in _flat_corners(read_slice(volume, z)))
    found = (_padding_of(volume, slices, grey) for grey, _ in counts.most_common(2))
    return [padding for padding in found if padding]


def _flat_corners(plane: np.ndarray) -> list[np.generic]:
    """Whatever lies outside a convex field of view takes in a corner of the image."""
    run = _SHORTEST_EDGE // 2
    turned = (plane[::down, ::across] for down in (1, -1) for across in (1, -1))
    return [p[0, 0] for p in turned if (p[0, :run] == p[0, 0]).all() or (p[:run, 0] == p[0, 0]).all()]


def _padding_of(volume: Volume, slices: list[int], grey: np.generic) -> Padding | None:
    def contrast(z: int) -> np.ndarray:
        """How far each voxel is from the grey: 0 where nothing may have been measured."""
        with np.errstate(invalid="ignore", over="ignore"):
            difference = np.abs(np.subtract(read_slice(volume, z), grey, dtype=float))
        return np.where(np.isfinite(difference), difference, 0)

    total, measured, changes = np.zeros(volume.shape[1:]), {}, 0
    for z in slices:
        plane = contrast(z)
        total += plane
        measured[z] = np.count_nonzero(plane)
        changes += int(np.count_nonzero(np.diff(plane)))
    filled = [z for z in slices if measured[z]]
    if not filled:
        return None
    # Without noise it is a drawing or a segmentation, in which every phase is constant and sharp.
    noisy = bool(changes > 0.3 * sum(measured.values()))
    first, last = extent(slices, filled, lambda z: bool(contrast(z).any()))

    # All slices together show the field of view even where pores of the same grey lie along its edge.
    common = _outside(total, noisy)
    common_bits = np.packbits(common, axis=1)
    common_rim = _rim(common)
    surveyed, outside = sorted({first, *filled, last}), []
    for z in surveyed:
        plane = contrast(z)
        same = len(surveyed) == 1 or (common.any() and np.mean(plane[common_rim] > 0) > 0.9)
        own = common if same else _outside(plane, noisy)
        differs = own is not common and _is_lined(_rim(own & ~common) & ~own & ~common, plane)
        outside.append(np.packbits(own | common, axis=1) if differs else common_bits)

    # Blank slices at the ends are padding if the scan begins at once, and not with the tip of an object.
    for end, place, limit in ((first, 0, 0), (last, -1, volume.shape[0] - 1)):
        if end != limit and not outside[place].any() and not (noisy and np.mean(contrast(end) > 0) > 0.5):
            index = 0 if place == 0 else len(surveyed)
            surveyed.insert(index, limit)
            outside.insert(index, common_bits)
    if not any(bits.any() for bits in outside) and (surveyed[0], surveyed[-1]) == (0, volume.shape[0] - 1):
        return None
    return Padding(volume.shape, grey, surveyed, outside, bool(common.any()) and _is_reconstruction_circle(~common))


def _rim(region: np.ndarray) -> np.ndarray:
    """The voxels next to a region."""
    return np.asarray(scipy.ndimage.binary_dilation(region) & ~region)


def _is_lined(rim: np.ndarray, contrast: np.ndarray, shortest: float = _SHORTEST_EDGE) -> bool:
    """Whether measured voxels lie along an edge. Along one that cuts across a pore they do not."""
    return bool(rim.sum() >= shortest and np.mean(contrast[rim] > 0) > 0.7)


def _outside(contrast: np.ndarray, noisy: bool) -> np.ndarray:
    """The padding of one image, in which 0 is the grey in question."""
    blank: np.ndarray = contrast == 0
    outside = np.zeros_like(blank)
    if blank.all() or not any(blank[corner] for corner in _CORNERS):
        return outside
    field = _convex_hull(~blank)
    if _is_reconstruction_circle(field):
        return ~field
    if not noisy:
        return outside
    if (_is_round(field) or _is_rectangle(field)) and _ends_in_a_step(~field, contrast):
        return ~field

    pieces, regions = scipy.ndimage.label(~field)[0], scipy.ndimage.label(blank)[0]
    apart_from_corners = blank & ~np.isin(regions, [regions[corner] for corner in _CORNERS])
    clipped = np.count_nonzero(scipy.ndimage.binary_erosion(apart_from_corners, np.ones((3, 3))))
    for corner in _CORNERS:
        if not blank[corner] or outside[corner]:
            continue
        piece, region = pieces == pieces[corner], regions == regions[corner]
        is_phase = clipped > 0.05 * region.sum()
        if _is_rectangle(region, fill=0.98) and not is_phase:  # the notch that stitching leaves
            piece = region
        shortest = max(_SHORTEST_EDGE, is_phase * min(blank.shape) / 3)  # a grain may have a straight face
        if _is_lined(_rim(piece), contrast, shortest) and _ends_in_a_step(piece, contrast):
            outside |= piece
    return outside


def _ends_in_a_step(outside: np.ndarray, contrast: np.ndarray) -> bool:
    """Whether the greys have their full contrast from the second voxel on. Resampling may have mixed the first."""
    depth = scipy.ndimage.distance_transform_cdt(~outside, "taxicab")
    near, far = (contrast[band & (contrast > 0)] for band in (depth == 2, (depth >= 5) & (depth <= 7)))
    return bool(near.size and far.size and near.mean() > 0.85 * far.mean())


def _sides(region: np.ndarray) -> tuple[int, int]:
    return int(region.any(axis=1).sum()), int(region.any(axis=0).sum())


def _is_rectangle(region: np.ndarray, fill: float = 1) -> bool:
    height, width = _sides(region)
    return bool(region.sum() >= fill * height * width)


def _is_round(region: np.ndarray) -> bool:
    """Whether it is a disc, to within a voxel and a half."""
    rim = np.argwhere(region & ~scipy.ndimage.binary_erosion(region))
    radii = np.hypot(*(rim - (rim.min(axis=0) + rim.max(axis=0)) / 2).T)
    return bool(len(rim) > 2 * _SHORTEST_EDGE and np.abs(radii - np.median(radii)).max() < 1.5)


def _is_reconstruction_circle(region: np.ndarray) -> bool:
    return min(_sides(region)) >= 0.97 * max(region.shape) - 1 and _is_round(region)


def _convex_hull(region: np.ndarray) -> np.ndarray:
    """The voxels whose centres lie in the convex hull of a region's centres. A digital disc is its own hull."""
    rows = np.flatnonzero(region.any(axis=1))
    spanned, columns = np.arange(rows[0], rows[-1] + 1), np.arange(region.shape[1])

    def from_left(image: np.ndarray) -> np.ndarray:
        # The convex curve under the rows' first voxels is the one whose slopes are their slopes made monotonic.
        starts, gaps = image.argmax(axis=1)[rows], np.diff(rows)
        slopes = scipy.optimize.isotonic_regression(np.diff(starts) / gaps, weights=gaps).x if gaps.size else gaps
        edge = np.interp(spanned, rows, np.cumsum([starts[0], *slopes * gaps]))
        return np.asarray(columns >= edge[:, None] - 1e-6)

    hull = np.zeros_like(region)
    hull[spanned] = from_left(region) & from_left(region[:, ::-1])[:, ::-1]
    return hull
