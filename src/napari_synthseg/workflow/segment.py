"""Segment: a model's labels for a scan of any size, tile by tile."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import zarr

from napari_synthseg.errors import InputError
from napari_synthseg.fitting.matching import check_voxel_size, match_greys
from napari_synthseg.fitting.survey import take_survey
from napari_synthseg.imaging.greyscale import GreyScale
from napari_synthseg.inference.execution import ahead, run_tiles
from napari_synthseg.inference.segmenter import Segmenter
from napari_synthseg.inference.tiles import Tile, box_shape, relative, whole
from napari_synthseg.networks.model import Model
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Click
from napari_synthseg.volumes import Box, Volume
from napari_synthseg.volumes.mask import SampleMask
from napari_synthseg.volumes.slabs import read_stoppably
from napari_synthseg.workflow.conditioning import conditioned
from napari_synthseg.workflow.fit import MIN_EDGE

CHUNKS = (8, 256, 256)

_UNCOMPRESSED = 2**28  # voxels

type _Task = tuple[tuple[int, np.ndarray, np.ndarray | None], np.ndarray, Box]  # note, greys, core


class Match(NamedTuple):
    """How a model is to look at a scan."""

    scale: GreyScale
    mask: SampleMask


@dataclass(frozen=True, kw_only=True)
class TileDone(Progress):
    """A finished part of the result. `box` is in the scan's coordinates."""

    box: Box
    labels: np.ndarray
    probabilities: np.ndarray | None
    """As (phase, z, y, x), with 255 for 1."""
    greys: np.ndarray | None
    """As the network saw them. Like the probabilities, they are there only for maps."""


def match_scan(
    scan: Volume, model: Model, clicks: Sequence[Click] = (), *, mask: SampleMask | None = None
) -> Job[Match]:
    """Bring a scan's greys to those that the model knows, or refuse if it would give nonsense."""
    if model.recipe.dimensions == 3 and scan.shape[0] < MIN_EDGE:
        raise InputError(
            f"The model tells phases by their shapes in 3D, and needs {MIN_EDGE} slices, but the scan has "
            f"{scan.shape[0]}. Segment a region of the whole scan, or train with `dimensions = 2`."
        )
    check_voxel_size(model, scan)
    scan, mask = yield from conditioned(scan, model.card.denoise, model.recipe, clicks, mask=mask)
    survey = yield from take_survey(scan, model.recipe, clicks, mask=mask, seed=model.card.seed)
    return Match(match_greys(model, survey), survey.mask)


def segment_tiles(
    scan: Volume,
    model: Model,
    match: Match,
    *,
    views: int = 4,
    region: Box | None = None,
    nearest_to: Sequence[float] | None = None,
    edge: int | None = None,
    skip: Callable[[Box, np.ndarray], bool] | None = None,
    for_maps: bool = False,
    device: str = "auto",
    scheduler: str | None = None,
) -> Job[None]:
    """Yield a `TileDone` for each tile. `edge` makes tiles smaller, so that they show sooner and stop sooner.

    `skip` is shown the box of each tile and the greys that decide it, and says whether its labels are known already.
    """
    if views not in (1, 4):
        raise InputError(f"There can be 1 or 4 views, not {views}.")
    scan, _ = yield from conditioned(scan, model.card.denoise, model.recipe, mask=match.mask)
    segmenter = Segmenter(model, views, device, for_maps)
    tiles = segmenter.tiles(scan.shape, _within(scan, region), edge)
    if nearest_to is not None:
        tiles.sort(key=lambda tile: _distance(tile, nearest_to))

    waiting = Progress("Segmenting", 0, len(tiles))

    def read() -> Iterator[_Task | Progress]:
        for index, tile in enumerate(tiles):
            greys, inside = yield from _read_tile(scan, tile, match, waiting)
            yield (index, inside, greys[tile.inner] if for_maps else None), greys, tile.inner

    def known(task: _Task) -> bool:
        (index, *_), greys, _ = task
        return bool(skip and skip(tiles[index].core, greys))

    yield waiting
    tasks = (task for task in ahead(read()) if isinstance(task, Progress) or not known(task))
    with closing(run_tiles(segmenter, tasks, scheduler)) as results:
        for result in results:
            if isinstance(result, Progress):
                yield waiting
                continue
            (index, inside, greys), (labels, shares) = result
            waiting = replace(waiting, done=index + 1)
            shares = None if shares is None else shares * inside
            box, labels = tiles[index].core, labels * inside
            yield TileDone(
                "Segmenting", index + 1, len(tiles), box=box, labels=labels, probabilities=shares, greys=greys
            )


def segment(
    scan: Volume, model: Model, match: Match, *, views: int = 4, region: Box | None = None, device: str = "auto"
) -> Job[Volume]:
    """The labels of a scan, or of a region of it."""
    region = _within(scan, region)
    labels = blank_labels(box_shape(region))
    for progress in segment_tiles(scan, model, match, views=views, region=region, device=device):
        if isinstance(progress, TileDone):
            labels[relative(progress.box, region)] = progress.labels
        yield progress
    return labels_of(scan, model, labels, region)


def labels_of(scan: Volume, model: Model, labels: Any, region: Box) -> Volume:
    z, y, x = (start + span.start for start, span in zip(scan.offset, region, strict=True))
    voxel_size = scan.voxel_size or model.recipe.known_voxel_size
    return Volume(labels, voxel_size, model.phases, (z, y, x), separate_slices=model.recipe.dimensions == 2)


def blank_labels(shape: tuple[int, ...]) -> Any:
    """Zeros in uint8. Large arrays are held compressed, as zarr, in which labels take a small part of their size."""
    if np.prod(shape) <= _UNCOMPRESSED:
        return np.zeros(shape, dtype=np.uint8)
    return zarr.zeros(shape, chunks=CHUNKS, dtype=np.uint8)


def _read_tile(scan: Volume, tile: Tile, match: Match, waiting: Progress) -> Job[tuple[np.ndarray, np.ndarray]]:
    """Its context as the network sees it, and which voxels of its core are in the sample."""
    stored = yield from read_stoppably(scan.data, tile.context, waiting)
    greys, inside = np.empty(stored.shape, np.float32), match.mask.inside(tile.context, stored)
    for z, plane in enumerate(stored):  # a slice stays in the processor's cache
        np.multiply(match.scale.apply(plane), inside[z], out=greys[z])
    return greys, inside[tile.inner].copy()


def _within(scan: Volume, region: Box | None) -> Box:
    if region is None:
        return whole(scan.shape)
    z, y, x = (slice(*span.indices(length)[:2]) for span, length in zip(region, scan.shape, strict=True))
    if min(box_shape((z, y, x))) < 1:
        raise InputError(f"The region holds no voxel of the scan, whose shape is {scan.shape}.")
    return z, y, x


def _distance(tile: Tile, point: Sequence[float]) -> tuple[float, float]:
    """Tiles in the point's slice come first."""
    z, y, x = (max(span.start - at, at - span.stop + 1, 0) for span, at in zip(tile.core, point, strict=True))
    return z, y**2 + x**2
