"""File > Open, and drag and drop."""

from collections.abc import Callable
from pathlib import Path

from napari_synthseg.plugin.layers import LayerData, layer_data
from napari_synthseg.volumes import read_volume
from napari_synthseg.volumes.formats import slices
from napari_synthseg.volumes.reading import SUFFIXES


def get_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]] | None:
    """Accept a file or a folder, or the images that were chosen in Open Files as Stack."""
    paths = _listed(path)
    if len(paths) > 1:
        return read_layers if all(path.suffix.lower() in slices.SUFFIXES for path in paths) else None
    return read_layers if paths[0].is_dir() or paths[0].suffix.lower() in SUFFIXES else None


def read_layers(path: str | list[str]) -> list[LayerData]:
    first, *others = _listed(path)
    if others:
        return [layer_data(slices.read(first.parent, [first, *others]), first.parent.name)]
    return [layer_data(read_volume(first), first.name.removesuffix(first.suffix).removesuffix(".ome"))]


def _listed(path: str | list[str]) -> list[Path]:
    return [Path(name) for name in (path if isinstance(path, list) else [path])]
