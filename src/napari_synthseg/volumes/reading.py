"""One reader for every format."""

import glob
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import DTypeLike

from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike
from napari_synthseg.volumes import units
from napari_synthseg.volumes.formats import hdf5, omezarr, pictures, raw, slices, tiff
from napari_synthseg.volumes.formats.headers import name
from napari_synthseg.volumes.lazy import LazyArray, reading
from napari_synthseg.volumes.volume import Array, Triple, Volume

SUFFIXES = (*tiff.SUFFIXES, *pictures.SUFFIXES, *raw.SUFFIXES, *raw.HEADERS, *hdf5.SUFFIXES, ".zarr")


def read_volume(
    path: PathLike,
    *,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    header_bytes: int = 0,
    dataset: str | None = None,
    voxel_size: Triple | None = None,
) -> Volume:
    """Open a scan or a segmentation without loading its voxels.

    `path` is a file, a folder of slices, a pattern such as `scan/rec*.tif`, or a dataset such as `scan.h5/entry/data`.
    `shape` (z, y, x), `dtype` (">u2" is big-endian) and `header_bytes` describe a raw file in place of its name or
    header. `voxel_size`, in µm along (z, y, x), replaces the file's.
    """
    path = Path(path).expanduser()
    options: dict[str, Any] = {"shape": shape, "dtype": dtype, "header_bytes": header_bytes, "dataset": dataset}
    with reading(path):
        volume = _open(path, **options)
    if isinstance(volume.data, LazyArray):
        volume.data.reopen = partial(_reopen, path.absolute(), options)
    if voxel_size is None:
        return volume
    if not (checked := units.voxel_size(voxel_size)):
        raise InputError(f"The voxel size is {voxel_size}, but must be three lengths above 0, in µm.")
    return replace(volume, voxel_size=checked)


def stored_at(path: PathLike) -> list[Path]:
    """The files and folders that a volume is read from. Any other path stands for itself."""
    path = Path(path).expanduser()
    if container := _hdf5_file(path):
        return [container]
    if not path.exists():
        return _matches(path)
    if path.is_file() and path.suffix.lower() in (*raw.SUFFIXES, *raw.HEADERS):
        with suppress(InputError, OSError):  # a bad header is for `read_volume` to report
            header = raw.header_of(path)
            return [header, raw.parse(header).path] if header else [path]
    return [path]


def _open(
    path: Path, shape: Sequence[int] | None, dtype: DTypeLike | None, header_bytes: int, dataset: str | None
) -> Volume:
    if container := _hdf5_file(path):
        return hdf5.read(container, dataset if container == path else path.relative_to(container).as_posix())
    if path.is_dir():
        return omezarr.read(path) if omezarr.is_store(path) else slices.read(path, path.iterdir())
    if not path.is_file():
        if matches := _matches(path):
            return slices.read(path, matches)
        raise InputError(f"There is no file or folder {path}.")
    suffix = path.suffix.lower()
    if suffix in tiff.SUFFIXES:
        return tiff.read(path)
    if suffix in pictures.SUFFIXES:
        return pictures.read(path)
    if shape is None and dtype is None and (header := raw.header_of(path)):
        return raw.read(raw.parse(header))
    if shape is None and suffix not in raw.SUFFIXES:
        raise InputError(f"{path} is in no known format. Give a folder of slices, or one of: {' '.join(SUFFIXES)}.")
    return raw.read(name.parse(path, shape, dtype, header_bytes))


def _hdf5_file(path: Path) -> Path | None:
    return next(
        (part for part in (path, *path.parents) if part.suffix.lower() in hdf5.SUFFIXES and part.is_file()), None
    )


def _matches(path: Path) -> list[Path]:
    """Only * is a wildcard: brackets are common in the names of scans."""
    return list(path.parent.glob("*".join(map(glob.escape, path.name.split("*"))))) if "*" in path.name else []


def _reopen(path: Path, options: dict[str, Any]) -> Array:
    return read_volume(path, **options).data
