"""The array that every reader returns: it loads only the voxels that are asked for."""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.volumes.volume import Box, Shape

# Reads rows [start, stop) of slice z, at their full width.
RowReader: TypeAlias = Callable[[int, int, int], np.ndarray]


class LazyArray:
    """Three axes on disk, indexed by integers and slices, and read in native byte order.

    `load` gets a box that is not empty, whose slices are in bounds and step forwards. It must be thread-safe.
    """

    ndim = 3

    def __init__(self, source: object, shape: Shape, dtype: np.dtype[Any], load: Callable[[Box], np.ndarray]) -> None:
        self.source = source
        self.shape = shape
        self.dtype: np.dtype[Any] = np.dtype("u1") if dtype.kind == "b" else np.dtype(dtype.str).newbyteorder("=")
        self._load = load

    @classmethod
    def of_rows(cls, source: object, shape: Shape, dtype: np.dtype[Any], read_rows: RowReader) -> "LazyArray":
        """An array that is stored slice by slice and row by row."""

        def load(box: Box) -> np.ndarray:
            slices, rows, columns = (range(length)[part] for length, part in zip(shape, box, strict=True))
            voxels = np.empty((len(slices), len(rows), len(columns)), dtype.newbyteorder("="))
            for plane, z in zip(voxels, slices, strict=True):
                plane[:] = read_rows(z, rows[0], rows[-1] + 1)[:: rows.step, box[2]]
            return voxels

        return cls(source, shape, dtype, load)

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1] * self.shape[2]

    def __len__(self) -> int:
        return self.shape[0]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[...], dtype)

    def __getitem__(self, key: Any) -> Any:
        spans, finish = [], list[int | slice]()
        for length, index in zip(self.shape, _per_axis(key), strict=True):
            if isinstance(index, slice):
                span = range(length)[index]
                direction = 1 if span.step > 0 else -1
                spans.append(span[::direction])
                finish.append(slice(None, None, direction))
            else:
                place = range(length)[operator.index(index)]
                spans.append(range(place, place + 1))
                finish.append(0)
        if not all(spans):
            return np.empty([len(span) for span in spans], self.dtype)[tuple(finish)]
        z, y, x = (slice(span[0], span[-1] + 1, span.step) for span in spans)
        try:
            return np.asarray(self._load((z, y, x)), self.dtype)[tuple(finish)]
        except InputError:
            raise
        except (OSError, RuntimeError, ValueError) as error:  # what the codecs raise
            raise InputError(f"{self.source} is damaged in slices {z.start} to {z.stop - 1}: {error}") from error


def _per_axis(key: Any) -> list[Any]:
    indices = list(key) if isinstance(key, tuple) else [key]
    gap = next((axis for axis, index in enumerate(indices) if index is Ellipsis), len(indices))
    before, after = indices[:gap], indices[gap + 1 :]
    if len(before) + len(after) > 3:
        raise IndexError(f"A volume has three axes, but the index is {key}")
    return [*before, *[slice(None)] * (3 - len(before) - len(after)), *after]
