"""Segmenting into a file, so that a run which was killed goes on from its finished tiles."""

import hashlib
import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import zarr

from napari_synthseg.files import PathLike
from napari_synthseg.inference.tiles import whole
from napari_synthseg.networks.model import Model, model_bytes
from napari_synthseg.progress import Job
from napari_synthseg.volumes import Box, Volume, write_volume
from napari_synthseg.workflow.maps import Map
from napari_synthseg.workflow.segment import CHUNKS, Match, TileDone, labels_of, segment_tiles


def segment_to_file(
    path: PathLike,
    scan: Volume,
    model: Model,
    match: Match,
    *,
    views: int = 4,
    edge: int | None = None,
    device: str = "auto",
    scheduler: str | None = None,
    maps: Mapping[Path, Map] | None = None,
) -> Job[None]:
    """Tiles gather in a hidden folder beside the file, which goes once the file is whole.

    `maps` names further files, and what each is to hold.
    """
    folder = Path(path).absolute().with_name(f".{Path(path).name}.tiles")
    maps = maps or {}
    settings = model_bytes(model) + repr((scan.shape, views, edge, [file.name for file in maps])).encode()
    store = _TileStore(folder, scan.shape, len(maps), settings)
    options = {"views": views, "edge": edge, "device": device, "scheduler": scheduler, "for_maps": bool(maps)}
    for progress in segment_tiles(scan, model, match, skip=store.has, **options):  # type: ignore[arg-type]
        if isinstance(progress, TileDone):
            store.put(progress, [each(progress) for each in maps.values()])
        yield progress
    labels = labels_of(scan, model, store.labels, whole(scan.shape))
    for file, values in zip(maps, store.maps, strict=True):
        yield from write_volume(file, replace(labels, data=values, phases=()))
    yield from write_volume(path, labels)
    shutil.rmtree(folder)


class _TileStore:
    """Labels on disk, with a receipt for each tile that holds the hash of its greys. Names and dates prove nothing."""

    def __init__(self, folder: Path, shape: tuple[int, ...], maps: int, settings: bytes) -> None:
        self._folder = folder / hashlib.sha256(settings).hexdigest()[:16]
        if folder.exists() and not self._folder.exists():
            shutil.rmtree(folder)
        self.labels, *self.maps = (
            zarr.open_array(self._folder / name, mode="a", shape=shape, chunks=CHUNKS, dtype=np.uint8)
            for name in ("labels", *(f"map{index}" for index in range(maps)))
        )
        self._expected: dict[Path, bytes] = {}

    def has(self, box: Box, greys: np.ndarray) -> bool:
        receipt, digest = self._receipt(box), hashlib.sha256(np.ascontiguousarray(greys).data).digest()
        if receipt.exists() and receipt.read_bytes() == digest:
            return True
        receipt.unlink(missing_ok=True)
        self._expected[receipt] = digest
        return False

    def put(self, tile: TileDone, maps: list[np.ndarray]) -> None:
        self.labels[tile.box] = tile.labels
        for store, values in zip(self.maps, maps, strict=True):
            store[tile.box] = values
        receipt = self._receipt(tile.box)
        receipt.write_bytes(self._expected.pop(receipt))

    def _receipt(self, box: Box) -> Path:
        return self._folder / "-".join(str(span.start) for span in box)
