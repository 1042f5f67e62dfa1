"""What counts as labels: small whole numbers, whatever type they were saved in."""

import numpy as np

from napari_synthseg.errors import InputError

LABEL_COUNT = 256


def as_labels(values: np.ndarray, role: str = "labels", dtype: type[np.unsignedinteger] = np.uint8) -> np.ndarray:
    """The same values in a type that can index a table. `role` is what an error calls them."""
    if values.dtype.kind not in "biu":
        raise InputError(
            f"The {role} must be whole numbers, one for each phase, but the voxels are {values.dtype}. "
            "If this is a segmentation and not a scan, save it as 8-bit."
        )
    largest = np.iinfo(dtype).max
    if not np.can_cast(values.dtype, dtype) and values.size and not 0 <= values.min() <= values.max() <= largest:
        raise InputError(
            f"The {role} must number the phases from 0 to {largest}, but the voxels run from "
            f"{values.min()} to {values.max()}. Is this a scan, or does each object have a number of its own?"
        )
    return values.astype(dtype, copy=False)


def count_values(values: np.ndarray, length: int) -> np.ndarray:
    """How often each value below `length` occurs."""
    cached = 2**18  # bincount widens its input to 64 bits, which is cheap only inside the processor's cache
    values, counts = values.ravel(), np.zeros(length, np.int64)
    for start in range(0, values.size, cached):
        found = np.bincount(values[start : start + cached])
        counts[: found.size] += found
    return counts
