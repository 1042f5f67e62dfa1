"""A project on disk: a folder with the recipe, clicks, paint and model, which knows where its scan is."""

import hashlib
import os
import shutil
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, get_args

import numpy as np
from pydantic import BaseModel, Field, ValidationError

from napari_synthseg.errors import InputError
from napari_synthseg.files import check_apart, replacing
from napari_synthseg.progress import Job, Progress
from napari_synthseg.recipe import Click, Recipe, read_clicks, read_recipe, write_clicks, write_recipe
from napari_synthseg.recipe.method import Method
from napari_synthseg.recipe.table import Table
from napari_synthseg.volumes import (
    Box,
    SampleMask,
    Shape,
    Volume,
    cylinder_mask,
    drawn_mask,
    no_mask,
    read_volume,
    write_volume,
)
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.workflow.paint import Paint
from napari_synthseg.workflow.paint_store import TILE, copy_store, tile_name, tile_place

if TYPE_CHECKING:
    from napari_synthseg.networks.model import Model

FORMAT = 1
INDEX, RECIPE, CLICKS, MODEL, SCAN = "project.json", "recipe.toml", "clicks.csv", "model.safetensors", "scan.tif"
STROKES, MASK = "strokes.tif", "mask.tif"  # paint as the command line takes it
_IMPORTED = "-imported.npz"
_NUMBERS = "numbers"  # beside the tiles of paint that lies over an import

type PaintName = Literal["corrections", "truth", "outline"]
PAINT_NAMES: tuple[PaintName, ...] = get_args(PaintName.__value__)

type Use = Literal["labels", "geometry"]
_BORROWED: dict[Use, str] = {"labels": "borrowed-labels.tif", "geometry": "borrowed-geometry.tif"}


class Borrowed(NamedTuple):
    """Labels of the user's own that training draws on, and what their layer is called."""

    name: str
    labels: Volume


class Choices(Table):
    """How the job is done, apart from the recipe."""

    effort: Literal["quick", "standard", "thorough"] = "quick"
    """How much work training does."""
    seed: int = Field(default=0, ge=0, lt=2**32)
    """The same seed gives the same result."""
    views: Literal[1, 4] = 4
    """4 averages four turns about z (MultiView). 1 is four times as fast and a little rougher (SingleView)."""
    mask: Literal["auto", "none", "cylinder", "drawn"] = "auto"
    """Which part of the scan is sample."""
    method: Method = Method()


@dataclass(frozen=True)
class Project:
    """All the work on one scan. Paint, borrowed labels and models compare by identity."""

    recipe: Recipe
    clicks: Sequence[Click] = ()
    choices: Choices = field(default_factory=Choices)
    paint: Mapping[PaintName, Paint] = field(default_factory=dict)
    model: Model | None = None
    borrowed: Mapping[Use, Borrowed] = field(default_factory=dict)

    def same_work(self, other: Project) -> bool:
        """Estimates do not count, as they are made again in a moment."""
        return replace(self, recipe=self.recipe.with_estimates(other.recipe.estimates)) == other

    def lent(self, use: Use) -> Volume | None:
        return self.borrowed[use].labels if use in self.borrowed else None

    def strokes(self) -> Volume | None:
        """The corrections, on top of any borrowed labels."""
        over = self.lent("labels")
        if (paint := self.paint.get("corrections")) is None or over is None:
            return over if paint is None else Volume(paint)

        def load(box: Box) -> np.ndarray:
            return np.where(painted := paint[box], painted, over.read(box))

        return replace(over, data=LazyArray("The labels", over.shape, over.data.dtype, load))

    def mask(self, scan: Volume) -> SampleMask | None:
        """None leaves the mask to be found from the scan and the clicks."""
        if self.choices.mask == "auto":
            return None
        if self.choices.mask == "drawn":
            return drawn_mask(scan, self.outline().data)
        return no_mask(scan) if self.choices.mask == "none" else cylinder_mask(scan)

    def outline(self) -> Volume:
        """The drawn sample, in which each slice takes the nearest one that was drawn on."""
        if "outline" not in self.paint:
            raise InputError("The sample is set to be drawn, but nothing is. Paint over it on at least one slice.")
        paint = self.paint["outline"]
        drawn = np.unique([z for z, _, _ in paint.tiles])

        def load(box: Box) -> np.ndarray:
            nearest = (drawn[np.abs(drawn - z).argmin()] for z in range(paint.shape[0])[box[0]])
            return np.stack([paint[z, box[1], box[2]] for z in nearest])

        return Volume(LazyArray("The drawn sample", paint.shape, paint.dtype, load))


class ScanNotFoundError(InputError):
    """The project is sound, but its scan is not where it was."""


class _Version(BaseModel):
    format: int


class _Index(Table):
    format: Literal[1] = 1
    scan: tuple[str, ...]
    """Where to look, in order. Relative paths start at the project's folder."""
    fingerprint: str
    choices: Choices
    paint: tuple[PaintName, ...]
    model: bool
    borrowed: dict[Use, str] = Field(default_factory=dict)
    """The names of their layers."""


def fingerprint(scan: Volume) -> str:
    """Tells scans apart by their shape and a few of their voxels, whatever file they are in."""
    digest = hashlib.sha256(repr(scan.shape).encode())
    depth, height, width = scan.shape
    rows, columns = (slice(max(length // 2 - 128, 0), length // 2 + 128) for length in (height, width))
    for z in (depth // 4, depth // 2):
        digest.update(scan.read((slice(z, z + 1), rows, columns)).astype("<f8").tobytes())
    return digest.hexdigest()[:32]


def save_project(folder: Path, project: Project, scan: Volume, source: Path | None) -> Job[Path]:
    """Save all that reopens the work or repeats it from the command line, and return where the scan is.

    The scan is copied in unless it can be read again from `source`. Other files in the folder are left alone.
    """
    if folder.exists() and not (folder / INDEX).exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is in use for other things. Give the project a new name.")
    if folder.is_dir() and (folder / INDEX).exists() and _read_index(folder).fingerprint != fingerprint(scan):
        raise InputError(f"{folder} is the project of another scan. Give this one a new name.")
    if source:
        for name in (INDEX, STROKES, MASK, *_BORROWED.values()):
            check_apart(folder / name, [source])
    with ExitStack() as stack:
        place = next((path for path in (source, folder / SCAN) if path and _holds(path, scan)), None)
        if place is None:
            place = folder / SCAN
            yield from write_volume(stack.enter_context(replacing(place)), scan)
        if strokes := project.strokes():
            yield from write_volume(stack.enter_context(replacing(folder / STROKES)), _for_tiff(strokes))
        for use, (_, labels) in project.borrowed.items():
            yield from write_volume(stack.enter_context(replacing(folder / _BORROWED[use])), _for_tiff(labels))
        if project.choices.mask == "drawn" and "outline" in project.paint:
            yield from write_volume(stack.enter_context(replacing(folder / MASK)), project.outline())
        yield Progress("Saving")
        write_project(folder, project, scan, place)
    return place


def write_project(
    folder: Path, project: Project, scan: Volume, source: Path | None, *, written: Project | None = None
) -> None:
    """No file is replaced until all are written. Paint and a model that are as last `written` there are skipped.

    Borrowed labels are only listed. They may be large, so `save_project` writes them.
    """
    index = _Index(
        scan=_ways_to(source, folder) if source else (),
        fingerprint=fingerprint(scan),
        choices=project.choices,
        paint=tuple(project.paint),
        model=project.model is not None,
        borrowed={use: each.name for use, each in project.borrowed.items()},
    )
    with ExitStack() as stack:

        def new(name: str) -> Path:
            return stack.enter_context(replacing(folder / name))

        new(INDEX).write_text(index.model_dump_json(indent=2), encoding="utf-8")
        write_recipe(new(RECIPE), project.recipe)
        write_clicks(new(CLICKS), project.clicks, project.recipe.names)
        for name, paint in project.paint.items():
            last = written.paint.get(name) if written else None
            if last is not paint:
                arrays: dict[str, Any] = {tile_name(place): tile for place, tile in paint.tiles.items()}
                if paint.store:
                    arrays[_NUMBERS] = paint.numbers
                np.savez_compressed(new(f"{name}.npz"), **arrays)
            if paint.store and not (last is not None and last.store is paint.store):
                shutil.copyfile(paint.store.path, new(f"{name}{_IMPORTED}"))
        if project.model and not (written and written.model is project.model):
            from napari_synthseg.networks.model import write_model

            write_model(new(MODEL), project.model)


def find_scan(folder: Path, elsewhere: Path | None = None) -> tuple[Path, Volume]:
    """The project's scan, where it was or now lies `elsewhere`. Another scan of the same name is not taken for it."""
    index = _read_index(folder)
    for path in [elsewhere] if elsewhere else [folder / way for way in index.scan]:
        with suppress(InputError):
            if fingerprint(scan := read_volume(path)) == index.fingerprint:
                return path.resolve(), scan
    if elsewhere:
        raise ScanNotFoundError(f"{elsewhere} is not the scan that this project was made on.")
    raise ScanNotFoundError(f"The project's scan is no longer at {' or '.join(index.scan[:2]) or 'hand'}.")


def read_project(folder: Path, shape: Shape) -> Project:
    index = _read_index(folder)
    recipe = read_recipe(folder / RECIPE)
    paint = {name: _read_paint(folder / f"{name}.npz", shape) for name in index.paint}
    borrowed = {use: Borrowed(name, read_volume(folder / _BORROWED[use])) for use, name in index.borrowed.items()}
    project = Project(recipe, read_clicks(folder / CLICKS, recipe.names), index.choices, paint, borrowed=borrowed)
    if not index.model:
        return project
    from napari_synthseg.networks.model import read_model

    return replace(project, model=read_model(folder / MODEL))


def commands(folder: Path, project: Project, scan: Path) -> list[list[str]]:
    """To run in a saved project's folder: the command that repeats its job, and the one that applies its model."""
    choices, folder, scan = project.choices, folder.resolve(), scan.resolve()
    near = scan.is_relative_to(folder.parent)
    place = os.path.relpath(scan, folder) if near else str(scan)
    mask = {"auto": [], "drawn": ["--mask", MASK]}.get(choices.mask, ["--mask", choices.mask])
    shared = [*(["--clicks", CLICKS] if project.clicks else []), *mask, "--views", str(choices.views)]
    strokes = ["--strokes", STROKES] if project.strokes() else []
    geometry = ["--geometry", _BORROWED["geometry"]] if project.lent("geometry") else []
    training = [*strokes, *geometry, "--effort", choices.effort, "--seed", str(choices.seed), *choices.method.options()]
    lines = [["synthseg", "run", place, "--recipe", RECIPE, *shared, *training, "--out", "again"]]
    if project.model:
        size = project.recipe.voxel_size
        voxel = ["--voxel-size", ",".join(f"{edge:g}" for edge in size)] if size else []
        lines.append(["synthseg", "segment", place, "--model", MODEL, *shared, *voxel, "--out", "again/labels.tif"])
    return lines


def _for_tiff(labels: Volume) -> Volume:
    """napari makes labels in 64 bits, which a TIFF does not hold."""
    if labels.data.dtype.itemsize < 8:
        return labels
    return replace(labels, data=LazyArray("The labels", labels.shape, np.dtype(np.int32), labels.read))


def _holds(path: Path, scan: Volume) -> bool:
    try:
        return fingerprint(read_volume(path)) == fingerprint(scan)
    except InputError:
        return False


def _ways_to(scan: Path, folder: Path) -> tuple[str, ...]:
    """The project may move with its scan, or alone, or the scan may be put into it or beside it."""
    scan = scan.resolve()
    ways = [str(scan), scan.name, f"../{scan.name}"]
    with suppress(ValueError):  # there is no relative path between two drives
        ways.insert(0, Path(os.path.relpath(scan, folder.resolve())).as_posix())
    return tuple(dict.fromkeys(ways))


def _read_index(folder: Path) -> _Index:
    path = folder / INDEX
    if not path.is_file():
        raise InputError(f"{folder} is not a project: it has no {INDEX}.")
    try:
        text = path.read_bytes()
        if (version := _Version.model_validate_json(text).format) > FORMAT:
            raise InputError(f"{path} has format {version}, which needs a newer napari-synthseg.")
        return _Index.model_validate_json(text)
    except ValidationError as error:
        raise InputError(f"{path} is damaged, or is not a project: {error.errors()[0]['msg']}.") from error


def _read_paint(path: Path, shape: Shape) -> Paint:
    try:
        with np.load(path) as arrays:
            tiles = {tile_place(name): tile for name, tile in arrays.items() if name != _NUMBERS}
            numbers = arrays.get(_NUMBERS)
        for (z, row, column), tile in tiles.items():
            inside = all(0 <= at < end for at, end in zip((z, row * TILE, column * TILE), shape, strict=True))
            if not inside or tile.shape != (TILE, TILE) or tile.dtype != np.uint8:
                raise ValueError(f"the tile {z}_{row}_{column} does not fit the scan")
        if numbers is None:
            return Paint(shape, tiles)
        path = path.with_name(path.stem + _IMPORTED)
        return Paint(shape, tiles, copy_store(path), numbers)
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is damaged: {error}") from error
