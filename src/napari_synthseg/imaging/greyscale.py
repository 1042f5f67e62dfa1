"""The one linear map between a scan's greys and the numbers that the network sees."""

from typing import NamedTuple

import numpy as np

# A dead pixel or a metal speck a thousand deviations out would swamp all that lies within the network's reach.
LIMIT = 12.0


class GreyScale(NamedTuple):
    """`centre` maps to 0, and `width` greys to 1."""

    centre: float = 0.0
    width: float = 1.0

    @classmethod
    def of(cls, greys: np.ndarray) -> GreyScale:
        """The median and the deviation, with the extremes cut so that a few wild voxels do not count."""
        low, centre, high = np.quantile(greys.astype(np.float64), [0.001, 0.5, 0.999])
        return cls(float(centre), float(np.clip(greys, low, high).std() or greys.std(dtype=np.float64) or 1))

    def apply(self, greys: np.ndarray) -> np.ndarray:
        exact = np.result_type(greys.dtype, np.float32).type
        scaled = (greys.astype(exact) - exact(self.centre)) / exact(self.width)
        return np.asarray(np.clip(np.nan_to_num(scaled, copy=False), -LIMIT, LIMIT), dtype=np.float32)
