"""NumPy's arrays as arguments of Triton kernels."""

from __future__ import annotations

from typing import Any

from wavesim.arrays import Array, as_array


class Pointer:
    """Gives an array what Triton asks of an argument. The kernel works on the array in place."""

    def __init__(self, array: Any) -> None:
        self.base = array
        self.data_ptr()
        self.dtype, self.shape = array.dtype, array.shape

    def data_ptr(self) -> int:
        return self._array().address

    def ptr_range(self) -> int:
        return self._array().span.size

    def stride(self, axis: int | None = None) -> Any:
        """In elements, as torch has them."""
        strides = tuple(stride // self.base.itemsize for stride in self.base.strides)
        return strides if axis is None else strides[axis]

    def _array(self) -> Array:
        array = as_array(self.base, "the array")
        if array is None:
            raise TypeError(f"a Pointer needs a NumPy array, not {type(self.base).__name__}")
        return array
