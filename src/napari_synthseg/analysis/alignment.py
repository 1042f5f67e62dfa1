"""The turn and shift that lay one scan's labels over another's.

All turns about z are tried on a coarse grid, since a remounted sample may face any way. Least squares then refines the
best of them, tilts included.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation
from skimage.measure import block_reduce
from skimage.registration import phase_cross_correlation

from napari_synthseg.analysis.passes import slices
from napari_synthseg.analysis.specimen import Specimen
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.volume import Box, Volume

# The longest side of the grids, by their number of axes.
_SEARCH_SIDE = {2: 160, 3: 48}
_FIT_SIDE = {2: 1024, 3: 192}
_FIT_POINTS = 20_000
_CLEARLY_BETTER = 0.01  # in correlation; otherwise the smaller turn wins, as it must for a symmetric sample


@dataclass(frozen=True, eq=False)
class Alignment:
    """A place p from the reference's middle lies at `rotation` @ p + `shift` from the other's.

    `match` is the correlation that results: 1 for the same structure, and near 0 where the alignment means nothing.
    """

    rotation: np.ndarray
    shift: np.ndarray
    match: float

    @property
    def degrees(self) -> float:
        return math.degrees(Rotation.from_matrix(self.rotation).magnitude())


@dataclass(frozen=True, eq=False)
class _Density:
    """Block means of a phase less its mean, so that the outside is neutral. `first` is from the specimen's middle."""

    values: np.ndarray
    spacing: np.ndarray
    first: np.ndarray

    def index(self, places: np.ndarray) -> np.ndarray:
        index: np.ndarray = (places - self.first) / self.spacing
        return index

    def at(self, places: np.ndarray) -> np.ndarray:
        values: np.ndarray = ndimage.map_coordinates(self.values, self.index(places).T, float, order=1)
        return values

    def blurred(self, length: float) -> _Density:
        return replace(self, values=ndimage.gaussian_filter(self.values, length / self.spacing))


def align(reference: Specimen, other: Specimen, phase: str) -> Job[Alignment]:
    """Align on one phase. Stacks of separate slices are aligned by their middle slices."""
    axes = reference.axes
    extent = np.multiply(reference.volume.shape, reference.spacing)[axes]
    fine = max(extent.max() / _FIT_SIDE[len(axes)], reference.edge)
    coarse = max(extent.max() / _SEARCH_SIDE[len(axes)], fine)
    fixed = yield from _density(reference, phase, fine)
    moving = yield from _density(other, phase, fine)
    rotation, shift, match = np.eye(3), np.zeros(3), 0.0
    if fixed.values.any() and moving.values.any():
        turn, move = yield from _search(fixed.blurred(coarse / 2), moving.blurred(coarse / 2), extent, coarse)
        for blur in coarse, fine:
            turn, move, match = _refine(fixed.blurred(blur), moving.blurred(blur), turn, move, extent)
        rotation[axes.start :, axes.start :], shift[axes.start :] = _matrix(turn), move
    return Alignment(rotation, shift, match)


def aligned(reference: Specimen, other: Specimen, alignment: Alignment) -> Volume:
    """The other's phases on the reference's voxels, lazily."""
    shape = other.volume.shape

    def load(box: Box) -> np.ndarray:
        places = (np.moveaxis(np.mgrid[box], 0, -1) - _middle(reference)) * reference.spacing
        index = np.round((places @ alignment.rotation.T + alignment.shift) / other.spacing + _middle(other)).astype(int)
        inside, codes = ((index >= 0) & (index < shape)).all(axis=-1), np.zeros(index.shape[:-1], np.uint8)
        for z in np.unique(index[inside, 0]).tolist():
            here = inside & (index[..., 0] == z)
            codes[here] = other.volume.read(slices(z, z + 1))[0, index[here, 1], index[here, 2]]
        return codes

    data = LazyArray("The aligned labels", reference.volume.shape, np.dtype("u1"), load)
    return replace(reference.volume, data=data, phases=other.volume.phases)


def _middle(specimen: Specimen) -> np.ndarray:
    middle: np.ndarray = (np.array(specimen.volume.shape) - 1) / 2
    if specimen.planar:
        middle[0] = specimen.volume.shape[0] // 2
    return middle


def _density(specimen: Specimen, phase: str, step: float) -> Job[_Density]:
    depth, axes, code = specimen.volume.shape[0], specimen.axes, specimen.code(phase)
    block = np.maximum(np.round(step / np.array(specimen.spacing)), 1).astype(int)
    starts = range(0, depth, block[0])
    if specimen.planar:
        block[0], starts = 1, range(depth // 2, depth // 2 + 1)
    planes = []
    for z in starts:
        codes = specimen.volume.read(slices(z, min(z + block[0], depth)))
        planes.append(
            [block_reduce(part.sum(axis=0), tuple(block[1:].tolist())) for part in (codes == code, codes > 0)]
        )
        yield Progress("Reading for the alignment", len(planes), len(starts))
    own, inside = np.moveaxis(np.array(planes, np.float32), 1, 0) / block.prod()
    values = own - inside * own.sum() / inside.sum() if own.sum() < inside.sum() else own - own.mean()
    first = ((block - 1) / 2 - _middle(specimen)) * specimen.spacing
    return _Density(values[0] if specimen.planar else values, (block * specimen.spacing)[axes], first[axes])


def _matrix(turn: np.ndarray) -> np.ndarray:
    """From a rotation vector along (z, y, x), or in 2D from its z alone."""
    matrix: np.ndarray = Rotation.from_rotvec(np.r_[turn, 0, 0][:3]).as_matrix()
    return matrix if len(turn) == 3 else matrix[1:, 1:]


def _search(fixed: _Density, moving: _Density, extent: np.ndarray, step: float) -> Job[tuple[np.ndarray, np.ndarray]]:
    shape = np.maximum(np.round(extent / step), 1).astype(int)
    places = (np.indices(tuple(shape)).reshape(len(shape), -1).T - (shape - 1) / 2) * step
    target = fixed.at(places).reshape(shape)
    count = 2 * math.ceil(math.pi * shape[-2:].max() / 4)  # from one turn to the next, the rim moves by two steps
    angles = sorted(np.linspace(-np.pi, np.pi, count, endpoint=False), key=abs)
    best, found = -1.0, (np.zeros(1 if len(shape) == 2 else 3), np.zeros(len(shape)))
    for done, angle in enumerate(angles, 1):
        turn = np.r_[angle, 0, 0][: len(found[0])]
        turned = moving.at(places @ _matrix(turn).T).reshape(shape)
        if target.any() and turned.any():
            lag, error, _ = phase_cross_correlation(target, turned, normalization=None)
            if (correlation := math.sqrt(max(1 - error**2, 0))) > best + _CLEARLY_BETTER:
                best, found = correlation, (turn, _matrix(turn) @ (-lag * step))
        yield Progress("Aligning", done, count)
    return found


def _refine(
    fixed: _Density, moving: _Density, turn: np.ndarray, shift: np.ndarray, extent: np.ndarray
) -> tuple[np.ndarray, np.ndarray, float]:
    size = (np.array(fixed.values.shape) - 1) * fixed.spacing
    places = fixed.first + np.random.default_rng(0).random((_FIT_POINTS, len(size))) * size
    index, shape = moving.index(places @ _matrix(turn).T + shift), np.array(moving.values.shape)
    margin = np.minimum(2, (shape - 1) / 4)
    places = places[((index >= margin) & (index <= shape - 1 - margin)).all(axis=1)]
    target = fixed.at(places)
    if not len(places) or not target.std():
        return turn, shift, 0.0

    def seen(pose: np.ndarray) -> np.ndarray:
        return moving.at(places @ _matrix(pose[: len(turn)]).T + pose[len(turn) :])

    scale = np.r_[np.full(len(turn), 2 / extent.max()), np.ones(len(shift))] * fixed.spacing.max()
    pose = least_squares(lambda pose: seen(pose) - target, np.r_[turn, shift], x_scale=scale, ftol=1e-5, max_nfev=40).x
    match = float(np.corrcoef(seen(pose), target)[0, 1]) if seen(pose).std() else 0.0
    return pose[: len(turn)], pose[len(turn) :], match
