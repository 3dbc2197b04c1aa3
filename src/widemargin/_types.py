"""Names for the kinds of array that pass between the layers."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Precision: TypeAlias = type[np.float32] | type[np.float64]

EPSILON = {np.float32: 2.0**-23, np.float64: 2.0**-52}
