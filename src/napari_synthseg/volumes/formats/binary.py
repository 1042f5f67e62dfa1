"""Voxels that lie one after another in a file, as in raw files and uncompressed TIFF."""

import math
import os
import threading
import weakref
from pathlib import Path
from typing import IO, Any

import numpy as np

from napari_synthseg.errors import InputError
from napari_synthseg.volumes.lazy import LazyArray
from napari_synthseg.volumes.volume import Shape


class SharedFile:
    """An open file that any thread may read, closed with its last user.

    It is read, not mapped: the pages of a map count as the process's memory, and a lost network drive kills it.
    """

    def __init__(self, path: Path, file: IO[bytes] | None = None) -> None:
        self.path = path
        self._file = file or path.open("rb", buffering=0)
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    @property
    def size(self) -> int:
        with self._lock:
            return self._file.seek(0, os.SEEK_END)

    def require(self, size: int) -> None:
        if self.size < size:
            raise InputError(f"{self.path} is truncated: it has {self.size:,} bytes and needs {size:,}.")

    def read(self, start: int, count: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            data = self._file.read(count)
            while len(data) < count:  # one call to the system returns 2 GB at most
                if not (more := self._file.read(count - len(data))):
                    raise InputError(f"{self.path} is truncated: it ends before byte {start + count:,}.")
                data += more
        return data

    def rows(self, start: int, first: int, stop: int, width: int, dtype: np.dtype[Any]) -> np.ndarray:
        """Rows [first, stop) of an image that begins at byte `start`."""
        row_bytes = width * dtype.itemsize
        return np.frombuffer(self.read(start + first * row_bytes, (stop - first) * row_bytes), dtype).reshape(-1, width)


def contiguous_array(file: SharedFile, start: int, shape: Shape, dtype: np.dtype[Any]) -> LazyArray:
    """The volume whose first voxel is at byte `start`."""
    file.require(start + math.prod(shape) * dtype.itemsize)
    _, height, width = shape

    def read_rows(z: int, first: int, stop: int) -> np.ndarray:
        return file.rows(start, z * height + first, z * height + stop, width, dtype)

    return LazyArray.of_rows(file.path, shape, dtype, read_rows)
