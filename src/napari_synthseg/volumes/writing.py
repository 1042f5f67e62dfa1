"""One writer for every format."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike, check_apart, check_writable, replacing
from napari_synthseg.progress import Job
from napari_synthseg.volumes import notes
from napari_synthseg.volumes.formats import omezarr, raw, slices, tiff
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.limits import checked_dtype, checked_shape
from napari_synthseg.volumes.reading import stored_at
from napari_synthseg.volumes.volume import Box, Volume

_RAW = (".raw", ".mhd")
_FOLDERS = {"": slices, ".zarr": omezarr}


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before long work starts, a place where `write_volume` could not or should not write."""
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix not in (*tiff.SUFFIXES, *_RAW, *_FOLDERS):
        raise InputError(
            f"Cannot tell a format from the name {path}. End it in .tif, .raw or .zarr, "
            "or give it no suffix for a folder of slices."
        )
    sources = [place for source in inputs for place in stored_at(source)]
    for target in raw.pair(path) if suffix in _RAW else [path]:
        check_apart(target, sources)
        check_writable(target)
        if target.exists() and target.is_dir() != (suffix in _FOLDERS):
            raise InputError(f"Cannot write {target}: a {'folder' if target.is_dir() else 'file'} has that name.")
    if path.is_dir() and (path.samefile(Path.cwd()) or not _FOLDERS[suffix].was_written_here(path)):
        raise InputError(f"The folder {path} is in use for other things, and would be replaced. Name a new one.")


def write_volume(path: PathLike, volume: Volume) -> Job[None]:
    """Write a volume piece by piece, in the format that the suffix names. It appears only once it is whole."""
    path = Path(path).expanduser()
    check_output(path)
    volume = _storable(path, volume)
    suffix = path.suffix.lower()
    try:
        if suffix in _RAW:
            yield from raw.write(path, volume)
        else:
            with replacing(path) as hidden:
                yield from _FOLDERS.get(suffix, tiff).write(hidden, volume)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error


def _storable(path: Path, volume: Volume) -> Volume:
    """The volume with labels and masks as bytes, once it is sure that it could be read back."""
    source = f"The volume for {path}"
    checked_shape(source, volume.shape)
    notes.with_notes(source, volume, notes.notes_of(volume))
    dtype = checked_dtype(source, volume.data.dtype)
    if dtype == np.uint8 or not (volume.phases or dtype.kind == "b"):
        return volume

    def as_bytes(box: Box) -> np.ndarray:
        labels = volume.read(box)
        narrowed = labels.astype(np.uint8)
        if not np.array_equal(narrowed, labels):
            raise InputError(f"{source} has phases, so its labels must be whole numbers from 0 to 255.")
        return narrowed

    return replace(volume, data=LazyArray(source, volume.shape, np.dtype(np.uint8), as_bytes))
