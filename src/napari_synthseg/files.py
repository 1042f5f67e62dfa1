"""Writing files so that a failure never damages an old one or leaves a new one that looks finished."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from napari_synthseg.errors import InputError

type PathLike = str | os.PathLike[str]


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Give a hidden path to write a file or a folder to, and move that onto `path` only if the block succeeds."""
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    hidden = Path(tempfile.mkdtemp(prefix=".unfinished-", dir=path.parent))
    new = hidden / path.name
    try:
        yield new
        if new.is_dir() and path.is_dir():
            _replace_folder(new, path, aside=hidden / f"{path.name}.previous")
        else:
            new.replace(path)
    finally:
        shutil.rmtree(hidden)


def _replace_folder(new: Path, path: Path, aside: Path) -> None:
    # No system renames onto a full folder. A kill between the two renames leaves the old one whole, at `aside`.
    try:
        path.rename(aside)
        new.rename(path)
    finally:
        if not path.exists():
            aside.rename(path)


def check_apart(path: PathLike, inputs: Iterable[PathLike]) -> None:
    """Refuse an output that is, contains or lies inside one of the inputs, under any of their names."""
    for source in inputs:
        if _within(path, source) or _within(source, path):
            raise InputError(f"Writing {path} would change the input {source}. Choose another place for the output.")


def check_writable(path: PathLike) -> None:
    """Refuse a place where no file can be made."""
    folder = next(parent for parent in Path(path).absolute().parents if os.path.lexists(parent))
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"Cannot write {path} in {folder}: {error.strerror}.") from error


def _within(inner: PathLike, outer: PathLike) -> bool:
    inner, outer = Path(inner).resolve(), Path(outer)
    return outer.exists() and any(place.exists() and place.samefile(outer) for place in (inner, *inner.parents))
