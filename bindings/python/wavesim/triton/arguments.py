"""From the arguments of a Triton function to those of its kernel."""

from __future__ import annotations

import ctypes
import operator
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from wavesim import _native
from wavesim.arrays import Tied, as_array

# What a diagnostic calls an argument, and the argument as `wavesim.Launch` takes it.
Named: TypeAlias = tuple[str, object]

# The bytes of a descriptor that a tensor of up to two dimensions needs.
_TWO_GROUPS = 48


class Signature:
    """Tuples are flattened, constants are left out, and a tensor descriptor becomes several arguments."""

    def __init__(self, types: Mapping[Any, Any], metadata: Any) -> None:
        self._types, self._waves = types, metadata.num_warps
        # One for each descriptor, on a chip that has tensor copies.
        self._layouts: Sequence[dict[str, Any]] = getattr(metadata, "tensordesc_meta", None) or ()

    def flatten(self, given: Sequence[Any]) -> list[Named]:
        if len(given) != len(self._types):
            raise TypeError(f"the kernel takes {len(self._types)} arguments, and {len(given)} are given")
        flat: list[Named] = []
        layouts = iter(self._layouts)
        for (name, kind), argument in zip(self._types.items(), given, strict=True):
            self._add(flat, str(name), kind, argument, layouts)
        return flat

    def _add(self, flat: list[Named], name: str, kind: Any, argument: Any, layouts: Iterator[dict[str, Any]]) -> None:
        if isinstance(kind, tuple):
            for index, (inner, item) in enumerate(zip(kind, argument, strict=True)):
                self._add(flat, f"{name}[{index}]", inner, item, layouts)
        elif kind.startswith("tensordesc"):
            flat += [(f"`{name}`", part) for part in self._descriptor(argument, next(layouts, None), f"`{name}`")]
        elif kind != "constexpr":
            flat.append((f"`{name}`", _converted(kind, argument, name)))

    def _descriptor(self, descriptor: Any, layout: dict[str, Any] | None, name: str) -> list[object]:
        """After what stands for the descriptor itself, the kernel takes its shape and strides."""
        sizes = [operator.index(size) for size in (*descriptor.shape, *descriptor.strides)]
        if layout is not None:
            return [Tied(self._packed(descriptor, layout, name), descriptor.base), *sizes]
        rounding = [descriptor.round_f32_to_tf32] if hasattr(descriptor, "round_f32_to_tf32") else []
        return [descriptor.base, *sizes, descriptor.padding == "nan", *rounding, *sizes]

    def _packed(self, descriptor: Any, layout: dict[str, Any], name: str) -> bytes:
        base, element_bytes = as_array(descriptor.base, name), layout["elem_bits"] // 8
        if base is None:
            raise TypeError(f"the base of {name} must be a tensor")
        paddings = [(run * element_bytes, gap * element_bytes) for run, gap in layout.get("interval_padding_pairs", ())]
        padding = next((pair for pair in paddings if min(pair) >= 4), None)
        shape, strides = list(descriptor.shape)[::-1], list(descriptor.strides)[-2::-1]
        tile = _share_of_a_wave(layout["block_size"], self._waves)[::-1]
        groups = _native.tensor_descriptor(base.address, element_bytes, shape, strides, tile, padding)
        return groups if len(shape) > 2 else groups[:_TWO_GROUPS]


def _share_of_a_wave(block: Sequence[int], waves: int) -> list[int]:
    """Triton's kernels divide a block among their waves from the outermost dimension on. All sizes are powers of two."""
    share = []
    for size in block:
        parts = min(size, waves)
        share.append(size // parts)
        waves //= parts
    return share


def _converted(kind: str, argument: Any, name: str) -> object:
    """As Triton's own launcher has them: an f32 may overflow, and a bf16 is cut off rather than rounded."""
    if kind.startswith("*"):
        return argument
    try:
        if kind in ("fp32", "f32"):
            return ctypes.c_float(argument).value
        if kind == "bf16":
            return bytes(ctypes.c_float(argument))[2:]
        return float(argument) if kind.startswith("fp") else operator.index(argument)
    except (TypeError, ValueError):
        raise TypeError(f"`{name}` must be a number of type {kind}, not {type(argument).__name__}") from None
