"""One writer for every format."""

from collections.abc import Iterable
from pathlib import Path

from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike, check_apart, check_writable, replacing
from napari_synthseg.progress import Job
from napari_synthseg.volumes.formats import tiff
from napari_synthseg.volumes.volume import Volume


def check_output(path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Refuse, before long work starts, a place where `write_volume` could not or should not write."""
    if Path(path).suffix.lower() not in tiff.SUFFIXES:
        raise InputError(f"Cannot tell a format from the name {path}. End it in .tif.")
    check_apart(path, inputs)
    check_writable(path)


def write_volume(path: PathLike, volume: Volume) -> Job[None]:
    """Write a volume slab by slab, in the format that the suffix names. It appears only once it is whole."""
    check_output(path)
    with replacing(path) as hidden:
        yield from tiff.write(hidden, volume)
