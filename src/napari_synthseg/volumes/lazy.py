"""The array that every reader returns: it loads only the voxels that are asked for."""

import operator
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, SupportsIndex

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.volumes.limits import checked_dtype, checked_shape
from napari_synthseg.volumes.volume import Array, Box, Shape

CACHE_BYTES = 2**28  # of decompressed voxels, for each open volume

# Reads rows [start, stop) of slice z, at their full width.
type RowReader = Callable[[int, int, int], np.ndarray]


class LazyArray:
    """Three axes on disk, indexed by integers and slices, and read in native byte order.

    `load` gets a box that is not empty, whose slices are in bounds and step forwards. It must be thread-safe.
    """

    ndim = 3
    reopen: Callable[[], Array] | None = None  # how another process gets this array: open files cannot be pickled
    voxels_at_once: int | None = None  # the most that a job should ask for, if they are slow to compute

    def __init__(self, source: object, shape: Shape, dtype: np.dtype[Any], load: Callable[[Box], np.ndarray]) -> None:
        self.source = source
        self.shape = shape
        self.dtype: np.dtype[Any] = np.dtype("u1") if dtype.kind == "b" else np.dtype(dtype.str).newbyteorder("=")
        self._load = load

    @classmethod
    def of_rows(cls, source: object, shape: Shape, dtype: np.dtype[Any], read_rows: RowReader) -> LazyArray:
        """An array that is stored slice by slice and row by row."""

        def load(box: Box) -> np.ndarray:
            slices, rows, columns = (range(length)[part] for length, part in zip(shape, box, strict=True))
            voxels = np.empty((len(slices), len(rows), len(columns)), dtype.newbyteorder("="))
            for plane, z in zip(voxels, slices, strict=True):
                plane[:] = read_rows(z, rows[0], rows[-1] + 1)[:: rows.step, box[2]]
            return voxels

        return cls(source, shape, dtype, load)

    @classmethod
    def of_array(cls, source: object, array: Array) -> LazyArray:
        """A library's array of two or more axes, all but three of which have length 1."""
        shape = checked_shape(source, array.shape)

        def load(box: Box) -> np.ndarray:
            stacked = [box[0] if length > 1 else 0 for length in array.shape[:-2]]
            voxels = np.asarray(array[*stacked, box[1], box[2]])
            return voxels.reshape(-1, *voxels.shape[-2:])

        return cls(source, shape, checked_dtype(source, array.dtype), load)

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[Any, ...]:
        return (self.reopen, ()) if self.reopen else super().__reduce_ex__(protocol)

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
        with reading(f"slices {z.start} to {z.stop - 1} of {self.source}"):
            return np.asarray(self._load((z, y, x)), self.dtype)[tuple(finish)]


@contextmanager
def reading(source: object) -> Iterator[None]:
    """Name the file in whatever a library raises about it. On damaged input they raise nearly every type."""
    try:
        yield
    except InputError, MemoryError:
        raise
    except Exception as error:
        raise InputError(f"Cannot read {source}: {getattr(error, 'strerror', None) or error}") from error


def first_channel(source: object, pixels: np.ndarray) -> np.ndarray:
    """The greys of an image with axes (y, x, channel), which may have been saved as RGB or with transparency."""
    if pixels.shape[2] > 2 and (pixels[..., 1:3] != pixels[..., :1]).any():
        raise InputError(f"{source} is a colour image. Save it with one channel of greys.")
    return pixels[..., 0]


def _per_axis(key: Any) -> list[Any]:
    indices = list(key) if isinstance(key, tuple) else [key]
    gap = next((axis for axis, index in enumerate(indices) if index is Ellipsis), len(indices))
    before, after = indices[:gap], indices[gap + 1 :]
    if len(before) + len(after) > 3:
        raise IndexError(f"A volume has three axes, but the index is {key}")
    return [*before, *[slice(None)] * (3 - len(before) - len(after)), *after]
