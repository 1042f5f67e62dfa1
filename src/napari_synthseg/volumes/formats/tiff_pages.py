"""Reading a few rows of a TIFF page without decoding the rest."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import tifffile

from napari_synthseg.volumes.formats.binary import SharedFile
from napari_synthseg.volumes.lazy import CACHE_BYTES, RowReader, first_channel

type Page = tifffile.TiffPage | tifffile.TiffFrame


class Plane:
    """Where one grey image lies in a TIFF file: in bands of rows, each a strip or a row of tiles."""

    def __init__(self, page: Page, sample: int = 0) -> None:
        key = page.keyframe
        assert key is not None
        self.height, self.width = key.imagelength, key.imagewidth
        self.dtype: np.dtype[Any] = np.dtype(key.dtype).newbyteorder(key.parent.byteorder)
        self.band_height = key.tilelength or min(key.rowsperstrip, self.height) or self.height
        self._across = math.ceil(self.width / (key.tilewidth or self.width))
        self._first = sample * self._across * math.ceil(self.height / self.band_height)
        self._starts, self._counts = np.array(page.dataoffsets), np.array(page.databytecounts)
        self.end = int((self._starts + self._counts).max())
        in_order = np.array_equal(self._starts[1:], (self._starts + self._counts)[:-1])
        self.start = int(self._starts[0]) if key.is_final and in_order and key.samplesperpixel == 1 else None
        self._decode, self._jpeg_tables = key.decode, page.jpegtables

    def band(self, file: SharedFile, number: int) -> np.ndarray:
        band = np.zeros((self.band_height, self.width), self.dtype.newbyteorder("="))
        first = self._first + number * self._across
        for index in range(first, first + self._across):
            data = file.read(int(self._starts[index]), int(self._counts[index]))
            segment, (_, _, _, left, _), _ = self._decode(data or None, index, jpegtables=self._jpeg_tables)
            if segment is not None:
                pixels = first_channel(file.path, segment[0, :, : self.width - left])
                band[: len(pixels), left : left + pixels.shape[1]] = pixels
        return band


def is_thumbnail(page: Page) -> bool:
    return bool(page.keyframe and page.keyframe.is_reduced)


def row_reader(locate: Callable[[int], tuple[SharedFile, Plane]], like: Plane) -> RowReader:
    """Read rows of slice z from the plane that `locate` finds for it. Decoded bands are kept for the next box."""

    @lru_cache(max(1, CACHE_BYTES // (like.band_height * like.width * like.dtype.itemsize)))
    def band(z: int, number: int) -> np.ndarray:
        file, plane = locate(z)
        return plane.band(file, number)

    def read_rows(z: int, first: int, stop: int) -> np.ndarray:
        file, plane = locate(z)
        if plane.start is not None:
            return file.rows(plane.start, first, stop, plane.width, plane.dtype)
        numbers = range(first // plane.band_height, math.ceil(stop / plane.band_height))
        top = numbers[0] * plane.band_height
        bands = [band(z, number) for number in numbers]
        return (bands[0] if len(bands) == 1 else np.concatenate(bands))[first - top : stop - top]

    return read_rows
