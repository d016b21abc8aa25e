"""The forms that callers may give sizes and rules in."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from typing import SupportsIndex, TypeAlias

from wavesim.errors import InputError

Sizes: TypeAlias = "SupportsIndex | Sequence[SupportsIndex]"
Rules: TypeAlias = "str | Iterable[str]"


def whole_number(what: str, value: SupportsIndex, least: int, bits: int = 32) -> int:
    number = operator.index(value)
    if not least <= number < 1 << bits:
        raise InputError(f"{what} must be from {least} to {(1 << bits) - 1}, not {number}")
    return number


def three_sizes(what: str, sizes: Sizes) -> tuple[int, int, int]:
    given = list(sizes) if isinstance(sizes, Sequence) else [sizes]
    if not 1 <= len(given) <= 3:
        raise InputError(f"{what} needs one to three sizes, not {len(given)}")
    x, y, z = (whole_number(f"each size of {what}", size, 1) for size in [*given, 1, 1][:3])
    return x, y, z


def rule_names(rules: Rules) -> tuple[str, ...]:
    return tuple(name for text in ([rules] if isinstance(rules, str) else rules) for name in text.split(","))
