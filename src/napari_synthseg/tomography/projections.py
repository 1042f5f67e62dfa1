"""A scan before reconstruction, and its files: APS Data Exchange, or a folder of TIFFs."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import h5py
import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.files import PathLike
from napari_synthseg.tomography.angles import AnglesLike, as_radians
from napari_synthseg.volumes import Array, read_volume, units
from napari_synthseg.volumes.formats import hdf5, slices, tiff
from napari_synthseg.volumes.lazy import LazyArray, reading

MIN_ANGLES, MIN_COLUMNS, MAX_COLUMNS = 8, 16, 16_384

_DARK = re.compile(r"dark.*|df|drk")
_FLAT = re.compile(r"(flat|white|bright|ref).*|ff|bak")
_ANGLE_FILES = ("angles.txt", "theta.txt")
_PIXEL_SIZES = ("detection_system/objective/resolution", "detector/actual_pixel_size_x")


@dataclass(frozen=True, eq=False)
class Projections:
    """`images` has axes (angle, row, column), and so has each stack of flats or darks.

    `angles` are in radians, or None where unknown. `normalised` images are transmissions, which need no flats.
    """

    images: Array
    flats: Sequence[Array] = ()
    darks: Sequence[Array] = ()
    angles: np.ndarray | None = None
    pixel_size: float | None = None
    normalised: bool = False
    files: Sequence[PathLike] = ()

    def __post_init__(self) -> None:
        count, height, width = self.images.shape
        if count < MIN_ANGLES or not MIN_COLUMNS <= width <= MAX_COLUMNS:
            raise InputError(
                f"There are {count} projections of {width} columns. Reconstruction needs at least {MIN_ANGLES}, "
                f"of {MIN_COLUMNS} to {MAX_COLUMNS:,} columns."
            )
        if not self.flats and not self.normalised:
            raise InputError(
                "The projections have no flats (images of the beam alone). Give them with --flats, "
                "or say --normalised if the projections have been divided by them already."
            )
        for name, stacks in (("flats", self.flats), ("darks", self.darks)):
            for _, rows, columns in (stack.shape for stack in stacks):
                if (rows, columns) != (height, width):
                    raise InputError(f"The {name} are {rows} × {columns}, but the projections {height} × {width}.")


@dataclass
class _Found:
    images: Array
    flats: list[Array] = field(default_factory=list)
    darks: list[Array] = field(default_factory=list)
    angles: AnglesLike | None = None
    pixel_size: float | None = None


def read_projections(
    source: PathLike | np.ndarray,
    *,
    flats: PathLike | np.ndarray | None = None,
    darks: PathLike | np.ndarray | None = None,
    angles: AnglesLike | None = None,
    normalised: bool = False,
) -> Projections:
    """Open projections without loading them. `flats`, `darks` and `angles` replace those that the source holds."""
    found = _Found(_stack(source)) if isinstance(source, np.ndarray) else _open(Path(source).expanduser())
    stated = found.angles if angles is None else angles
    return Projections(
        found.images,
        found.flats if flats is None else [_stack(flats)],
        found.darks if darks is None else [_stack(darks)],
        None if stated is None else as_radians(stated, found.images.shape[0]),
        found.pixel_size,
        normalised,
        [given for given in (source, flats, darks, angles) if isinstance(given, str | Path)],
    )


def _stack(source: PathLike | np.ndarray) -> Array:
    return LazyArray.of_array("The array", source) if isinstance(source, np.ndarray) else read_volume(source).data


def _open(path: Path) -> _Found:
    with reading(path):
        if path.is_dir():
            return _folder(path)
        if path.is_file() and path.suffix.lower() in hdf5.SUFFIXES:
            return _exchange(path)
    return _Found(_stack(path))


def _exchange(path: Path) -> _Found:
    with h5py.File(path, "r") as file:
        if "exchange/data" not in file:
            raise InputError(f"{path} is not in the Data Exchange layout: it has no /exchange/data.")
        images, flats, darks = (_frames(path, file, f"exchange/data{kind}") for kind in ("", "_white", "_dark"))
        if not images:
            raise InputError(f"{path} holds no projections: its /exchange/data is empty.")
        theta = file.get("exchange/theta")
        return _Found(images[0], flats, darks, theta[...] if theta and theta.size else None, _pixel_size(file))


def _frames(path: Path, file: h5py.File, name: str) -> list[Array]:
    if name not in file or not file[name].size:
        return []
    stored = read_volume(path, dataset=name).data
    if not _attribute(file[name], "axes", "").startswith("y:theta"):
        return [stored]
    rows, count, columns = stored.shape
    shape = count, rows, columns
    return [LazyArray(path, shape, stored.dtype, lambda box: stored[box[1], box[0], box[2]].swapaxes(0, 1))]


def _pixel_size(file: h5py.File) -> float | None:
    for name in _PIXEL_SIZES:
        if (stated := file.get(f"measurement/instrument/{name}")) and stated.size == 1 and stated.dtype.kind in "fiu":
            size = units.micrometres(float(stated[...].item()), _attribute(stated, "units", "um"))
            if size > 0:
                return float(f"{size:.6g}")  # it is often stored in single precision
    return None


def _attribute(dataset: h5py.Dataset, name: str, default: str) -> str:
    value = np.ravel(dataset.attrs.get(name, default)).tolist()[0]
    return value.decode() if isinstance(value, bytes) else str(value)


def _folder(folder: Path) -> _Found:
    """The largest series of TIFFs is the projections. Flats and darks are known by the words that their names add."""
    series = defaultdict(list)
    for path in sorted([*folder.glob("*"), *folder.glob("*/*")]):
        name = path.relative_to(folder).with_suffix("")
        if path.suffix.lower() in tiff.SUFFIXES and not any(part.startswith(".") for part in name.parts):
            series[tuple(re.findall(r"[^\W\d_]+", name.as_posix().lower()))].append(path)
    if not series:
        raise InputError(f"{folder} holds no TIFF files.")
    largest = max(series, key=lambda words: sum(path.stat().st_size for path in series[words]))
    paths = series.pop(largest)
    found = _Found(_stack(paths[0]) if len(paths) == 1 else slices.read(folder, paths).data)
    for words, others in series.items():
        added = set(words) - set(largest)
        if any(map(_DARK.fullmatch, added)):
            found.darks += map(_stack, others)
        elif any(map(_FLAT.fullmatch, added)):
            found.flats += map(_stack, others)
        elif len(others) > len(paths) / 2 and len(others) > 1:
            raise InputError(f"{folder} holds two series: see {paths[0]} and {others[0]}. Give each its own folder.")
    found.angles = next((folder / name for name in _ANGLE_FILES if (folder / name).is_file()), None)
    return found
