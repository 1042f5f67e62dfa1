"""TIFF stacks: ImageJ (also over 4 GB), OME, BigTIFF and plain, compressed or not."""

import math
import re
import struct
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job
from napari_synthseg.volumes import notes, units
from napari_synthseg.volumes.formats.binary import SharedFile, contiguous_array
from napari_synthseg.volumes.formats.tiff_pages import Page, Plane, is_thumbnail, row_reader
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.limits import checked_dtype, checked_shape
from napari_synthseg.volumes.slabs import stream_voxels
from napari_synthseg.volumes.volume import Array, Triple, Volume

SUFFIXES = (".tif", ".tiff", ".btf", ".tf8")

_IMAGEJ_TYPES = ("uint8", "uint16", "float32")
_CLASSIC_BYTES = 2**32 - 2**26  # what 32-bit offsets reach, less room for the pages' tags


def read(path: Path) -> Volume:
    with tifffile.TiffFile(path) as tiff:
        return described(path, tiff, _voxels(path, tiff))


def write(path: Path, volume: Volume) -> Job[None]:
    start = _create(path, volume)
    with path.open("r+b") as file:
        file.seek(start)
        yield from stream_voxels(file, volume)


def only_plane(path: Path) -> Plane:
    """The image in a file that is one slice of a folder."""
    with tifffile.TiffFile(path) as tiff:
        file = SharedFile(path)
        _check_complete(file, tiff)
        if sum(not is_thumbnail(page) for page in tiff.pages) > 1:
            raise InputError(f"{path} is a stack of its own, not a slice. To open it, name the file.")
        checked_dtype(path, tiff.pages.first.dtype)
        plane = Plane(tiff.pages.first)
    file.require(plane.end)
    return plane


def described(path: Path, tiff: tifffile.TiffFile, data: Array) -> Volume:
    """The voxels, with the voxel size and notes that this file states."""
    if tiff.is_ome:
        root = ElementTree.fromstring(tiff.ome_metadata or "")
        size, text = _ome_voxel_size(root), root.findtext(".//{*}Image/{*}Description", "")
    else:
        imagej = tiff.imagej_metadata or {}
        size, text = _tagged_voxel_size(path, tiff.pages.first, imagej), str(imagej.get("Info", ""))
    found = re.search(rf"^{notes.KEY}=(.*)$", text, re.MULTILINE)
    return notes.with_notes(path, Volume(data, size), found[1] if found else None)


def _voxels(path: Path, tiff: tifffile.TiffFile) -> LazyArray:
    file = SharedFile(path)
    _check_complete(file, tiff)
    series, key = tiff.series[0], tiff.pages.first
    dtype = checked_dtype(path, key.dtype).newbyteorder(tiff.byteorder)
    # tifffile and napari save a volume of 3 or 4 slices as the planes of one RGB page.
    samples = key.shaped[0]
    stacked = math.prod(series.shape) // math.prod(key.shaped[-3:])
    shape = checked_shape(path, (stacked, key.imagelength, key.imagewidth))
    if sum(length > 1 for length in series.shape) > 3 + (key.shaped[-1] > 1):
        raise InputError(f"{path} has axes {series.axes}, {series.shape}. Give a volume of one channel and one time.")
    if len(tiff.series) == 1 and series.dataoffset is not None and key.shaped[-1] == 1:
        array = contiguous_array(file, series.dataoffset, shape, dtype)
    else:
        planes = [Plane(page, sample) for page in _pages(path, tiff) for sample in range(samples)]
        file.require(max(plane.end for plane in planes))
        shape = checked_shape(path, (len(planes), planes[0].height, planes[0].width))
        array = LazyArray.of_rows(path, shape, dtype, row_reader(lambda z: (file, planes[z]), planes[0]))
    if key.shaped[-1] > 1:
        array[len(array) // 2]  # refuses true colour now, not in the middle of long work
    declared = (tiff.imagej_metadata or {}).get("images", 0)
    if len(array) < declared:
        raise InputError(f"{path} is truncated: it holds {len(array)} of its {declared} slices.")
    return array


def _check_complete(file: SharedFile, tiff: tifffile.TiffFile) -> None:
    """tifffile stops quietly at a link to a page that is not there, and would return the slices before it."""
    if not tiff.pages:
        raise InputError(f"{file.path} is truncated: it holds no image.")
    link = file.read(tiff.pages.next_page_offset or 0, tiff.tiff.offsetsize)
    if struct.unpack(tiff.tiff.offsetformat, link)[0]:
        raise InputError(f"{file.path} is truncated or damaged after page {len(tiff.pages)}.")


def _pages(path: Path, tiff: tifffile.TiffFile) -> list[Page]:
    """The slices. A stack that was appended to slice by slice has a series for each."""
    if tiff.is_ome and len(tiff.series) > 1:
        raise InputError(f"{path} holds {len(tiff.series)} images. Save the one to segment as a file of its own.")
    first = tiff.pages.first
    listed = list(tiff.series[0]) if len(tiff.series) == 1 else list(tiff.pages)
    pages = []
    for number, page in enumerate(listed):
        if page is None or page.parent is not tiff:
            raise InputError(f"{path} does not hold its slice {number}. If slices are files, open their folder.")
        if number and is_thumbnail(page):
            continue
        if (page.shape, page.dtype) != (first.shape, first.dtype):
            raise InputError(
                f"{path}: page {number} is {page.shape} {page.dtype}, but the first is {first.shape} {first.dtype}."
            )
        pages.append(page)
    return pages


def _ome_voxel_size(root: ElementTree.Element) -> Triple | None:
    pixels = root.find(".//{*}Pixels")
    stated = {} if pixels is None else pixels.attrib
    keys = [key for key in ("PhysicalSizeZ", "PhysicalSizeY", "PhysicalSizeX") if key in stated]
    return units.voxel_size([units.micrometres(float(stated[key]), stated.get(f"{key}Unit", "um")) for key in keys])


def _tagged_voxel_size(path: Path, page: tifffile.TiffPage, imagej: dict[str, Any]) -> Triple | None:
    across, down = page.get_resolution()
    if min(across, down) <= 0:
        return None
    if "unit" in imagej:
        unit_x, unit_y, unit_z = (str(imagej.get(key, imagej["unit"])) for key in ("unit", "yunit", "zunit"))
        sides = [units.micrometres(1 / down, unit_y), units.micrometres(1 / across, unit_x)]
        if "spacing" in imagej:
            sides.insert(0, units.micrometres(abs(float(imagej["spacing"])), unit_z))
        elif imagej.get("images", 1) > 1 and units.voxel_size(sides) not in (None, (units.micrometres(1, unit_z),) * 3):
            # ImageJ leaves out a spacing of 1, which is also what it has when nobody has set one.
            units.tell_unknown(path, "a pixel size but no spacing of its slices")
            return None
        return units.voxel_size(sides)
    # Dots per inch are a printer's setting, which programs fill with 72, 96 or 300 whatever the image shows.
    unit = {3: "cm", 4: "mm", 5: "um"}.get(page.resolutionunit, "")
    if unit == "cm" and any(math.isclose(across * 2.54, dpi, rel_tol=0.005) for dpi in (2.54, 72, 96, 150, 300)):
        return None
    return units.voxel_size([units.micrometres(1 / down, unit), units.micrometres(1 / across, unit)])


def _create(path: Path, volume: Volume) -> int:
    """Make a file with every tag and room for the voxels, and return where they start."""
    dtype = volume.data.dtype.newbyteorder("<")
    if dtype.name in ("int64", "uint64", "float16"):
        raise InputError(
            f"Neither ImageJ's TIFF nor OME-TIFF holds {dtype.name} voxels. Convert them, or write a .zarr."
        )
    large = math.prod(volume.shape) * dtype.itemsize + 256 * volume.shape[0] > _CLASSIC_BYTES
    text = f"{notes.KEY}={notes.notes_of(volume)}"
    options: dict[str, Any]
    # tifffile would take the x of an ImageJ stack that is one voxel wide for its channels.
    if dtype.name in _IMAGEJ_TYPES and volume.shape[2] > 1 and not path.stem.lower().endswith(".ome"):
        # Past 4 GB, ImageJ wants the tags of the first page only.
        options = {"imagej": True, "truncate": large, "metadata": {"axes": "ZYX", "Info": text}}
        if volume.voxel_size:
            z, y, x = volume.voxel_size
            options["resolution"] = (1 / x, 1 / y)
            options["metadata"] |= {"spacing": float(z), "unit": "um"}
    else:
        sides = dict(zip(("PhysicalSizeZ", "PhysicalSizeY", "PhysicalSizeX"), volume.voxel_size or (), strict=False))
        options = {"ome": True, "bigtiff": large, "metadata": {"axes": "ZYX", "Description": text, **sides}}
    if volume.phases:
        options["colormap"] = _colour_table(volume)
    else:
        options["photometric"] = "minisblack"
    placed = tifffile.imwrite(path, shape=volume.shape, dtype=dtype, byteorder="<", returnoffset=True, **options)
    assert placed is not None
    return placed[0]


def _colour_table(volume: Volume) -> np.ndarray:
    table = np.zeros((3, 256), np.uint16)
    for label, phase in enumerate(volume.phases, 1):
        table[:, label] = [257 * level for level in bytes.fromhex(phase.colour[1:])]
    return table
