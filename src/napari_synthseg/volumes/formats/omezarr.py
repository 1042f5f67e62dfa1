"""OME-Zarr. Versions 0.4 and 0.5 and bare arrays are read; 0.4, which most programs open, is written.

zarr is imported on first use, as it would take a fifth of the time that a dock needs to open.
"""

import json
import math
from concurrent.futures import ThreadPoolExecutor
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.progress import Job, Progress
from napari_synthseg.volumes import notes, units
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.slabs import WRITING, read_stoppably
from napari_synthseg.volumes.volume import Array, Triple, Volume

_CHUNK = (32, 128, 128)
_BLOCK = (32, 512, 512)  # whole chunks that are written at once
_COARSEST_SIDE = 256
_THINNEST = 32  # an axis this short is not halved


def is_store(path: Path) -> bool:
    return any((path / name).is_file() for name in ("zarr.json", ".zgroup", ".zarray"))


def read(path: Path) -> Volume:
    import zarr

    node: Any = zarr.open(path, mode="r")
    if isinstance(node, zarr.Array):
        return Volume(LazyArray.of_array(path, node))
    if "bioformats2raw.layout" in _ome(node) and "1" not in node:
        node = node["0"]
    if "multiscales" not in _ome(node):
        members = ", ".join(sorted(node)[:10])
        raise InputError(f"{path} is a Zarr group but no OME-Zarr image. Open one of the folders in it: {members}.")
    pyramid = _ome(node)["multiscales"][0]
    array = node[pyramid["datasets"][0]["path"]]
    axes = [axis if isinstance(axis, dict) else {"name": axis} for axis in pyramid.get("axes", ())]
    for axis, length in zip(axes, array.shape, strict=False):
        if axis.get("type") == "channel" and length > 1:
            raise InputError(f"{path} has {length} channels. Save the one to segment on its own.")
    volume = Volume(LazyArray.of_array(path, array), _voxel_size(pyramid, axes))
    return notes.with_notes(path, volume, json.dumps(node.attrs[notes.KEY]) if notes.KEY in node.attrs else None)


def _ome(group: Any) -> Any:
    return group.attrs.get("ome", group.attrs)


def _voxel_size(pyramid: dict[str, Any], axes: list[dict[str, str]]) -> Triple | None:
    steps = [step for part in (pyramid["datasets"][0], pyramid) for step in part.get("coordinateTransformations", ())]
    scales = [step["scale"] for step in steps if step["type"] == "scale"]
    return units.voxel_size(
        [
            units.micrometres(math.prod(scale[index] for scale in scales), axis["unit"])
            for index, axis in enumerate(axes)
            if axis.get("type") == "space" and "unit" in axis and scales
        ]
    )


def was_written_here(folder: Path) -> bool:
    """Whether a folder holds an earlier export and nothing else, so that it may be replaced."""
    import zarr

    names = [path.name for path in folder.iterdir() if path.name != ".DS_Store"]
    only_levels = all(name.isdigit() or name in (".zattrs", ".zgroup") for name in names)
    return not names or (only_levels and is_store(folder) and notes.KEY in zarr.open(folder, mode="r").attrs)


def write(path: Path, volume: Volume) -> Job[None]:
    import zarr

    shapes, halvings = [np.array(volume.shape)], [np.ones(3, int)]
    while shapes[-1].max() > _COARSEST_SIDE:
        halvings.append(np.where(shapes[-1] > _THINNEST, 2, 1))
        shapes.append(-(-shapes[-1] // halvings[-1]))
    corners = [list(product(*map(range, (0, 0, 0), shape, _BLOCK, strict=True))) for shape in shapes]
    done, total = 0, sum(map(len, corners))

    group = zarr.open_group(path, mode="w-", zarr_format=2)
    source: Array = volume.data
    for level, (shape, halving) in enumerate(zip(shapes, halvings, strict=True)):
        target = group.create_array(
            str(level),
            shape=shape.tolist(),
            dtype=volume.data.dtype.newbyteorder("="),
            chunks=np.minimum(shape, _CHUNK).tolist(),
            chunk_key_encoding={"name": "v2", "separator": "/"},
            fill_value=0,
        )
        for corner in corners[level]:
            end = np.minimum(np.add(corner, _BLOCK), shape)
            z, y, x = _box(halving * corner, np.minimum(halving * end, source.shape))
            finer = yield from read_stoppably(source, (z, y, x), Progress(WRITING, done, total))
            _store(target, corner, _halved(finer, halving, labels=bool(volume.phases)))
            done += 1
            yield Progress(WRITING, done, total)
        source = target
    group.attrs.update(_attributes(volume, np.cumprod(halvings, axis=0)))


def _store(target: Any, corner: tuple[int, ...], voxels: np.ndarray) -> None:
    """Chunk by chunk. Given several, zarr goes on writing the rest after one has failed and we have cleared up."""

    def store_chunk(start: tuple[int, ...]) -> None:
        stop = np.minimum(np.add(start, _CHUNK), voxels.shape)
        target[_box(np.add(corner, start), corner + stop)] = voxels[_box(start, stop)]

    with ThreadPoolExecutor() as pool:
        list(pool.map(store_chunk, product(*map(range, (0, 0, 0), voxels.shape, _CHUNK, strict=True))))


def _box(start: Any, stop: Any) -> tuple[slice, ...]:
    return tuple(slice(int(low), int(high)) for low, high in zip(start, stop, strict=True))


def _halved(voxels: np.ndarray, halving: np.ndarray, *, labels: bool) -> np.ndarray:
    """Greys are averaged. Labels are picked, as the mean of two is a third."""
    if labels or halving.max() == 1:
        return voxels[:: halving[0], :: halving[1], :: halving[2]]
    even = np.pad(voxels, [(0, length % step) for length, step in zip(voxels.shape, halving, strict=True)], "edge")
    split = [part for length, step in zip(even.shape, halving, strict=True) for part in (length // step, step)]
    mean: np.ndarray = even.reshape(split).mean(axis=(1, 3, 5))
    return mean if voxels.dtype.kind == "f" else mean.round()


def _attributes(volume: Volume, factors: np.ndarray) -> dict[str, Any]:
    sides = np.array(volume.voxel_size or (1.0, 1.0, 1.0))
    unit = {"unit": "micrometer"} if volume.voxel_size else {}
    datasets = []
    for level, factor in enumerate(factors):
        centre = np.add(volume.offset, 0 if volume.phases else (factor - 1) / 2)
        steps = [
            {"type": "scale", "scale": (sides * factor).tolist()},
            {"type": "translation", "translation": (sides * centre).tolist()},
        ]
        datasets.append({"path": str(level), "coordinateTransformations": steps})
    axes = [{"name": name, "type": "space", **unit} for name in "zyx"]
    attributes = {
        "multiscales": [{"version": "0.4", "axes": axes, "datasets": datasets}],
        notes.KEY: json.loads(notes.notes_of(volume)),
    }
    if volume.phases:
        phases = list(enumerate(volume.phases, 1))
        attributes["image-label"] = {
            "version": "0.4",
            "colors": [{"label-value": label, "rgba": [*bytes.fromhex(p.colour[1:]), 255]} for label, p in phases],
            "properties": [{"label-value": label, "name": p.name} for label, p in phases],
        }
    return attributes
