"""What counts as labels: whole numbers from 0 to 255, whatever type they were saved in."""

import numpy as np

from napari_synthseg.errors import InputError

LABEL_COUNT = 256


def as_labels(values: np.ndarray, role: str = "labels") -> np.ndarray:
    """The same values as uint8. `role` is what an error calls them."""
    if values.dtype == np.uint8:
        return values
    if values.dtype.kind not in "biu":
        raise InputError(
            f"The {role} must be whole numbers, one for each phase, but the voxels are {values.dtype}. "
            "If this is a segmentation and not a scan, save it as 8-bit."
        )
    if values.size and not 0 <= values.min() <= values.max() < LABEL_COUNT:
        raise InputError(
            f"The {role} must number the phases from 0 to {LABEL_COUNT - 1}, but the voxels run from "
            f"{values.min()} to {values.max()}. Is this a scan, or does each object have a number of its own?"
        )
    return values.astype(np.uint8)
