"""A folder with one numbered image for each slice."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import notes, units
from napari_synthseg.volumes.formats import pictures, tiff
from napari_synthseg.volumes.formats.binary import SharedFile
from napari_synthseg.volumes.formats.headers.fields import Fields, header_lines
from napari_synthseg.volumes.formats.tiff_pages import row_reader
from napari_synthseg.volumes.lazy import CACHE_BYTES, LazyArray, reading
from napari_synthseg.volumes.limits import checked_shape
from napari_synthseg.volumes.slabs import WRITING, slabs
from napari_synthseg.volumes.volume import Shape, Triple, Volume

SUFFIXES = (*tiff.SUFFIXES, *pictures.SUFFIXES)

_NUMBER = re.compile(r"\d+")
_PREVIEW = re.compile(r"preview|thumb|_spr$|_pp\d+$", re.IGNORECASE)
_WRITTEN = re.compile(r"slice_\d+\.tif")


def read(source: Path, files: Iterable[Path]) -> Volume:
    """The stack among `files`, which are those of a folder or those that match a pattern."""
    paths = _in_order(source, _stack(source, files))
    volume = (_tiffs if paths[0].suffix.lower() in tiff.SUFFIXES else _pictures)(source, paths)
    return replace(volume, voxel_size=_logged_voxel_size(paths[0]) or volume.voxel_size)


def write(folder: Path, volume: Volume) -> Job[None]:
    folder.mkdir()
    depth = volume.shape[0]
    for start, slab in slabs(volume):
        for z, plane in enumerate(slab, start):
            offset = (volume.offset[0] + z, volume.offset[1], volume.offset[2])
            path = folder / f"slice_{z:0{max(4, len(str(depth)))}}.tif"
            for _ in tiff.write(path, replace(volume, data=plane[None], offset=offset)):
                yield Progress(WRITING, z + 1, depth)


def was_written_here(folder: Path) -> bool:
    """Whether a folder holds an earlier export and nothing else, so that it may be replaced."""
    paths = [path for path in folder.iterdir() if path.name not in (".DS_Store", "Thumbs.db")]
    return all(_WRITTEN.fullmatch(path.name) and _has_notes(path) for path in paths)


def _has_notes(path: Path) -> bool:
    with reading(path), tifffile.TiffFile(path) as file:
        return f"{notes.KEY}=" in f"{file.imagej_metadata}{file.ome_metadata}"


def _stack(source: Path, files: Iterable[Path]) -> list[Path]:
    """The largest family of images whose names differ only in their numbers."""
    families = defaultdict(list)
    for path in sorted(files):
        is_image = path.suffix.lower() in SUFFIXES and not path.name.startswith(".")
        if is_image and _NUMBER.search(path.stem):
            families[_NUMBER.sub("*", path.stem) + path.suffix.lower()].append(path)
    patterns = [pattern for pattern, paths in families.items() if not _PREVIEW.search(paths[0].stem)] or [*families]
    if not patterns:
        raise InputError(f"{source} holds no numbered images, such as slice_0001.tif. To open one file, name it.")
    first, *others = sorted(patterns, key=lambda pattern: -len(families[pattern]))
    for other in others:
        count, most = len(families[other]), len(families[first])
        if count == most or count > max(1, most / 20):
            raise _several_stacks(source, families[first][0], families[other][0], first)
    return families[first]


def _in_order(source: Path, paths: list[Path]) -> list[Path]:
    numbers = {path: [int(digits) for digits in _NUMBER.findall(path.stem)] for path in paths}
    paths = sorted(paths, key=numbers.__getitem__)
    if len(paths) == 1:
        return paths
    # Other numbers in a name are the same for all slices, or else follow the count, as a position does.
    counter = next((i for i, column in enumerate(zip(*numbers.values(), strict=True)) if len(set(column)) > 1), 0)
    for before, after in pairwise(paths):
        step = numbers[after][counter] - numbers[before][counter]
        if step == 0:
            pattern = re.sub(r"\d+(\D*)$", r"*\1", before.stem) + before.suffix
            raise _several_stacks(source, paths[0], paths[-1], pattern)
        if step > 1:
            missing = numbers[before][counter] + 1
            raise InputError(f"{source}: slice {missing} is missing, between {before.name} and {after.name}.")
    return paths


def _several_stacks(source: Path, one: Path, other: Path, pattern: str) -> InputError:
    return InputError(
        f"{source} holds more than one series of images: see {one.name} and {other.name}. "
        f'Give each its own folder, or open one by a pattern, such as "{one.parent / pattern}".'
    )


def _common_form(paths: list[Path], forms: list[tuple[tuple[int, int], np.dtype[Any]]]) -> Shape:
    usual = max(set(forms), key=forms.count)
    for path, form in zip(paths, forms, strict=True):
        if form != usual:
            raise InputError(f"{path} is {form[0]} {form[1]}, but the other slices are {usual[0]} {usual[1]}.")
    return checked_shape(paths[0], (len(paths), *usual[0]))


def _tiffs(source: Path, paths: list[Path]) -> Volume:
    planes = _each(tiff.only_plane, paths)
    shape = _common_form(paths, [((p.height, p.width), p.dtype.newbyteorder("=")) for p in planes])
    # Files are opened as they are needed: a process may hold only a few hundred open.
    read_rows = row_reader(lambda z: (SharedFile(paths[z]), planes[z]), planes[0])
    with tifffile.TiffFile(paths[0]) as first:
        return tiff.described(paths[0], first, LazyArray.of_rows(source, shape, planes[0].dtype, read_rows))


def _pictures(source: Path, paths: list[Path]) -> Volume:
    forms = _each(pictures.shape_and_type, paths)
    shape, dtype = _common_form(paths, forms), forms[0][1]
    pixels = lru_cache(max(1, CACHE_BYTES // (shape[1] * shape[2] * dtype.itemsize)))(pictures.pixels)
    return Volume(LazyArray.of_rows(source, shape, dtype, lambda z, first, stop: pixels(paths[z])[first:stop]))


def _each(inspect: Callable[[Path], Any], paths: list[Path]) -> list[Any]:
    results = []
    for path in paths:
        with reading(path):
            results.append(inspect(path))
    return results


def _logged_voxel_size(first: Path) -> Triple | None:
    """Bruker's NRecon writes scan_rec.log beside scan_rec0001.tif."""
    log = first.with_name(f"{first.stem.rstrip('0123456789')}.log")
    if not log.is_file() or not log.stem.lower().endswith(("rec", "rec_")):
        return None
    sides = Fields(log, header_lines(log)).numbers("[Reconstruction] Pixel Size (um)", float, "")
    return units.voxel_size(sides * 3)
