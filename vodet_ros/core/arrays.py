"""Names for the NumPy arrays that cross module boundaries."""

from typing import Any

from numpy.typing import NDArray

Array = NDArray[Any]

Rgb = Array
"""Height x width x 3, uint8."""
