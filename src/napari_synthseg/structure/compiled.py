"""How the generator's inner loops are compiled, and the arrays that they take."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Field = NDArray[np.float32]
type Labels = NDArray[np.uint8]
type Numbers = NDArray[np.uint16]


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile with the freedom to reorder arithmetic, which vector instructions need. Infinities stay meaningful."""
    freedoms = {"reassoc", "contract", "nsz", "arcp"}
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=freedoms)(function))
