"""The tiles of an imported truth, which may be as large as the scan, and so stay on disk."""

import shutil
import tempfile
import weakref
from collections.abc import Iterable
from functools import lru_cache, partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from napari_synthseg.progress import Job, Progress

TILE = 256

type Place = tuple[int, int, int]  # a tile's slice, row and column

_LABELS = "labels"  # beside the tiles: the labels that they hold
_CACHED_TILES = 1024  # 64 MiB


def tile_name(place: Place) -> str:
    return "_".join(map(str, place))


def tile_place(name: str) -> Place:
    z, row, column = map(int, name.split("_"))
    return z, row, column


class PaintStore:
    """An .npz file of tiles that never changes. It is a temporary copy, so the user's own file may change or move."""

    def __init__(self, folder: tempfile.TemporaryDirectory[str]) -> None:
        self.path = _file_in(folder)
        archive = ZipFile(self.path)
        weakref.finalize(self, _discard, archive, folder)
        self.labels = _read(archive, _LABELS)
        names = (name.removesuffix(".npy") for name in archive.namelist())
        self.places = frozenset(tile_place(name) for name in names if name != _LABELS)
        self._read = lru_cache(_CACHED_TILES)(partial(_read, archive))

    def __deepcopy__(self, _: object) -> PaintStore:
        return self  # napari's Duplicate copies a layer's data

    def tile(self, place: Place) -> np.ndarray:
        return self._read(tile_name(place))


def copy_store(path: Path) -> PaintStore:
    folder = tempfile.TemporaryDirectory()
    try:
        shutil.copyfile(path, _file_in(folder))
        return PaintStore(folder)
    except BaseException:
        folder.cleanup()
        raise


def fill_store(tiles: Iterable[tuple[Place, np.ndarray]], depth: int) -> Job[PaintStore]:
    """From tiles in the order of their slices."""
    folder, held, done = tempfile.TemporaryDirectory(), np.zeros(256, bool), 0
    try:
        with ZipFile(_file_in(folder), "w", ZIP_DEFLATED, compresslevel=1) as archive:
            for place, tile in tiles:
                if tile.any():
                    held |= np.bincount(tile.ravel(), minlength=256) > 0
                    _write(archive, tile_name(place), tile)
                if place[0] > done:
                    yield Progress("Importing", done := place[0], depth)
            _write(archive, _LABELS, np.flatnonzero(held))
        return PaintStore(folder)
    except BaseException:
        folder.cleanup()
        raise


def _file_in(folder: tempfile.TemporaryDirectory[str]) -> Path:
    return Path(folder.name, "tiles.npz")


def _read(archive: ZipFile, name: str) -> np.ndarray:
    with archive.open(f"{name}.npy") as file:
        return np.lib.format.read_array(file)


def _write(archive: ZipFile, name: str, array: np.ndarray) -> None:
    with archive.open(f"{name}.npy", "w") as file:
        np.lib.format.write_array(file, array)


def _discard(archive: ZipFile, folder: tempfile.TemporaryDirectory[str]) -> None:
    archive.close()
    folder.cleanup()
