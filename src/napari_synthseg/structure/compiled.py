"""How the generator's inner loops are compiled, and the arrays that they take."""

from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.int64]
Field: TypeAlias = NDArray[np.float32]
Labels: TypeAlias = NDArray[np.uint8]
Numbers: TypeAlias = NDArray[np.uint16]

Function = TypeVar("Function", bound=Callable[..., Any])


def compiled(function: Function) -> Function:
    """Compile with the freedom to reorder arithmetic, which vector instructions need. Infinities stay meaningful."""
    freedoms = {"reassoc", "contract", "nsz", "arcp"}
    return cast(Function, numba.njit(nogil=True, cache=True, error_model="numpy", fastmath=freedoms)(function))
