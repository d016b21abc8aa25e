"""Turns arguments into numbers and addresses, and finds the memory that a launch may use.

The kernel gets the host's own addresses. Of host memory it can reach only the spans that its launch is given.
"""

from __future__ import annotations

import ctypes
import os
import sys
import weakref
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

from wavesim.errors import InputError

# A number of the parameter's size; the bytes of one, with NumPy's letter for its kind; or the address of an array,
# with the letter and the size of its elements.
Value: TypeAlias = int | float | tuple[bytes, str] | tuple[int, str, int]

_BFLOAT = "E"
_UNTYPED = "V"


class Span(NamedTuple):
    """Bytes of the host, which `owner` keeps alive."""

    address: int
    size: int
    is_writable: bool
    name: str
    owner: object


class Array(NamedTuple):
    """The address of an array's first element, its elements' kind and size, and all from its lowest byte to its highest."""

    address: int
    kind: str
    element_bytes: int
    span: Span


class Tied(NamedTuple):
    """The bytes of a structure that points into `array`."""

    contents: bytes
    array: object


# NumPy's arrays and torch's storages, by their ids.
_exposed: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()
# A storage has these attributes: the offsets and sizes of its exposed parts, and whether its pages can be written.
_PARTS, _IS_WRITABLE = "_wavesim_parts", "_wavesim_is_writable"


def expose(array: Any) -> int:
    """Gives the address of an array, and lets every launch reach the array for as long as its memory lives.

    Use it for an array that is no argument, such as one in a table of pointers.
    """
    found = as_array(array, "the array")
    if found is None:
        raise TypeError(f"only an array can be exposed, not {type(array).__name__}")
    span, torch = found.span, sys.modules.get("torch")
    if torch and isinstance(span.owner, torch.UntypedStorage):
        expose_storage(span.owner, span.address - span.owner.data_ptr(), span.size)
    else:
        _exposed[id(span.owner)] = span.owner
    return found.address


def expose_storage(storage: Any, offset: int, size: int) -> None:
    vars(storage).setdefault(_PARTS, set()).add((offset, size))
    _exposed[id(storage)] = storage


def exposed_spans() -> list[Span]:
    spans = []
    for owner in filter(lambda it: it is not None, (reference() for reference in _exposed.valuerefs())):
        if hasattr(owner, _PARTS):
            storage: Any = owner
            # A storage can be resized, which also moves it.
            for offset, size in tuple(getattr(storage, _PARTS)):
                left = max(0, min(size, storage.nbytes() - offset))
                spans.append(Span(storage.data_ptr() + offset, left, _is_writable(storage), "", storage))
        elif array := as_array(owner, ""):
            spans.append(array.span)
    return spans


def _is_writable(storage: Any) -> bool:
    """torch has no read-only tensors, but it wraps read-only memory. A system call fails on that, and doesn't crash."""
    if storage.resizable() or storage.nbytes() == 0:
        return True
    if not hasattr(storage, _IS_WRITABLE):
        first_byte, (outlet, inlet) = ctypes.c_char.from_address(storage.data_ptr()), os.pipe()
        try:
            os.write(inlet, first_byte)
            os.readv(outlet, [first_byte])
            setattr(storage, _IS_WRITABLE, True)
        except OSError:
            setattr(storage, _IS_WRITABLE, False)
        finally:
            os.close(outlet)
            os.close(inlet)
    return bool(getattr(storage, _IS_WRITABLE))


def _extent(shape: Sequence[int], strides: Sequence[int], unit: int, element_bytes: int) -> tuple[int, int]:
    """The distance from the first element down to the lowest byte, and from there to the end. A stride counts `unit`s."""
    if 0 in shape:
        return 0, 0
    reaches = [(size - 1) * stride * unit for size, stride in zip(shape, strides, strict=True)]
    return -sum(reach for reach in reaches if reach < 0), sum(map(abs, reaches)) + element_bytes


def _kind_of(dtype: Any) -> str:
    return _BFLOAT if dtype.char == _BFLOAT else str(dtype.kind)


def _of_numpy(array: Any, name: str) -> Array:
    dtype = array.dtype
    if dtype.hasobject or not dtype.isnative:
        raise TypeError(f"{name} holds {dtype}, and a kernel needs little-endian numbers")
    address = array.__array_interface__["data"][0]
    below, size = _extent(array.shape, array.strides, 1, dtype.itemsize)
    span = Span(address - below, size, array.flags.writeable, name, array)
    return Array(address, _kind_of(dtype), dtype.itemsize, span)


def _of_torch(tensor: Any, name: str, torch: Any) -> Array:
    # No subclass and no mode may stand between us and the memory.
    with torch._C.DisableTorchFunction():
        if not tensor.is_cpu or tensor.layout != torch.strided or not torch._C._has_storage(tensor):
            raise TypeError(f"{name} must be a dense tensor in the host's memory")
        storage, dtype, element_bytes = tensor.untyped_storage(), tensor.dtype, tensor.element_size()
        _, size = _extent(tensor.shape, tensor.stride(), element_bytes, element_bytes)
        if size > 0 and (
            storage.device.type != "cpu" or tensor.storage_offset() * element_bytes + size > storage.nbytes()
        ):
            raise InputError(f"the memory of {name} has been freed, or was never there")
        address = tensor.data_ptr()
    kind = _BFLOAT if dtype == torch.bfloat16 else "c" if dtype.is_complex else "f" if dtype.is_floating_point else "i"
    return Array(address, kind, element_bytes, Span(address, size, size == 0 or _is_writable(storage), name, storage))


def as_array(argument: Any, name: str) -> Array | None:
    """Takes NumPy's arrays, torch's tensors, Triton's wrappers of those, and what has `data_ptr` and `ptr_range`."""
    torch, numpy = sys.modules.get("torch"), sys.modules.get("numpy")
    if torch and isinstance(argument, torch.Tensor):
        return _of_torch(argument, name, torch)
    if numpy and isinstance(argument, numpy.ndarray):
        return _of_numpy(argument, name)
    if not hasattr(argument, "data_ptr"):
        return None
    if (base := as_array(getattr(argument, "base", None), name)) and base.address == argument.data_ptr():
        return base._replace(kind=_UNTYPED)
    if hasattr(argument, "ptr_range"):
        address = argument.data_ptr()
        return Array(address, _UNTYPED, 1, Span(address, argument.ptr_range(), True, name, argument))
    return None


def value_of(argument: Any, name: str, spans: list[Span]) -> Value:
    """If the argument is an array, its memory is added to `spans`."""
    numpy = sys.modules.get("numpy")
    if numpy and isinstance(argument, numpy.generic):
        return argument.tobytes(), _kind_of(argument.dtype)
    if argument is None:
        return 0
    if isinstance(argument, int | float):
        if isinstance(argument, int) and not -(1 << 63) <= argument < 1 << 64:
            raise InputError(f"{name} does not fit 64 bits")
        return argument
    if isinstance(argument, Tied):
        value_of(argument.array, name, spans)
        argument = argument.contents
    if isinstance(argument, bytes):
        return argument, _UNTYPED
    if array := as_array(argument, name):
        spans.append(array.span)
        return array.address, array.kind, array.element_bytes
    raise TypeError(
        f"{name} must be an array, a number, None or the bytes of a structure, not {type(argument).__name__}"
    )
