"""Names for the kinds of array that every layer passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Integers = NDArray[Any]  # of any width, or Python's own where 64 bits would overflow
Indices = NDArray[np.intp]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Values = NDArray[Any]  # floats of either width; training keeps them in 32 bits
