"""Raw voxels, described by a header or by the file's name."""

import math
import tempfile
import zlib
from collections.abc import Callable
from pathlib import Path

from napari_synthseg.errors import InputError
from napari_synthseg.files import replacing
from napari_synthseg.progress import Job
from napari_synthseg.volumes import notes
from napari_synthseg.volumes.formats.binary import SharedFile, contiguous_array
from napari_synthseg.volumes.formats.headers import metaimage, nrrd, pyhst, vgi
from napari_synthseg.volumes.formats.headers.layout import AT_END, Layout
from napari_synthseg.volumes.slabs import stream_voxels
from napari_synthseg.volumes.volume import Volume

HEADERS: dict[str, Callable[[Path], Layout]] = {
    ".mhd": metaimage.parse,
    ".mha": metaimage.parse,
    ".nhdr": nrrd.parse,
    ".nrrd": nrrd.parse,
    ".vgi": vgi.parse,
    ".info": pyhst.parse,
}
SUFFIXES = (".raw", ".vol", ".zraw", ".bin", ".dat", ".img")

_BLOCK_BYTES = 2**24
_BEST_DEFLATION = 1032  # the ratio that zlib cannot pass


def header_of(path: Path) -> Path | None:
    """The path itself if it is a header, or else a header beside it that describes it."""
    if path.suffix.lower() in HEADERS:
        return path
    for name in (f"{path.stem}.mhd", f"{path.stem}.nhdr", f"{path.stem}.vgi", f"{path.name}.info"):
        stem, suffix = Path(name).stem, Path(name).suffix
        for header in (path.with_name(name), path.with_name(stem + suffix.upper())):
            if header.is_file() and parse(header).path.samefile(path):
                return header
    return None


def parse(header: Path) -> Layout:
    return HEADERS[header.suffix.lower()](header)


def read(layout: Layout) -> Volume:
    file = SharedFile(layout.path)
    needed = math.prod(layout.shape) * layout.dtype.itemsize
    start = max(0, file.size - needed) if layout.start == AT_END and not layout.deflated else layout.start
    if start < 0:
        raise InputError(f"The voxels of {layout.path} cannot start at byte {start}.")
    if layout.deflated:
        file, start = _inflated(file, start, needed), 0
    if file.size != start + needed:
        depth, height, width = layout.shape
        raise InputError(
            f"{layout.path} has {max(0, file.size - start):,} bytes of voxels, but {depth} slices of "
            f"{width} × {height} {layout.dtype.name} need {needed:,}. It is truncated, or its shape or type is wrong."
        )
    volume = Volume(contiguous_array(file, start, layout.shape, layout.dtype), layout.voxel_size)
    return notes.with_notes(layout.path, volume, layout.notes)


def _inflated(file: SharedFile, start: int, needed: int) -> SharedFile:
    """One deflated stream cannot be entered in the middle, so it is unpacked once, to a temporary file."""
    file.require(start + needed // _BEST_DEFLATION)
    unpacked = tempfile.TemporaryFile()  # noqa: SIM115, as SharedFile closes it
    result = SharedFile(file.path, unpacked)
    stream = zlib.decompressobj(zlib.MAX_WBITS | 32)  # with a zlib or a gzip header
    while not stream.eof:
        if not (packed := stream.unconsumed_tail):
            packed = file.read(start, min(_BLOCK_BYTES, file.size - start))
            start += len(packed)
        if not (unpacked.write(stream.decompress(packed, _BLOCK_BYTES)) or packed):
            raise InputError(f"{file.path} is truncated: its compressed voxels break off.")
        if unpacked.tell() > needed:
            raise InputError(f"{file.path} unpacks to more than the {needed:,} bytes that its shape and type need.")
    return result


def pair(path: Path) -> tuple[Path, Path]:
    """The voxels and the header that are written for either name."""
    return (path.with_suffix(".raw"), path) if path.suffix.lower() == ".mhd" else (path, path.with_suffix(".mhd"))


def write(path: Path, volume: Volume) -> Job[None]:
    data, header = pair(path)
    with replacing(header) as new_header, replacing(data) as new_data:
        new_header.write_text(metaimage.compose(volume, data.name), encoding="utf-8")
        with new_data.open("wb") as file:
            yield from stream_voxels(file, volume)
