"""Code as a caller gives it: text, bytes or a path."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypedDict

PathLike: TypeAlias = "str | os.PathLike[str]"
CodeLike: TypeAlias = "str | bytes | bytearray | memoryview | os.PathLike[str]"

_FILE_NAME = re.compile(r"[^\n,;]*(/[^\n,;/ ]*|\.[A-Za-z]\w*)")


class Reading(TypedDict, total=False):
    """How to read code. The options of the command have the same names."""

    target: str | None
    wave64: bool
    include: Iterable[PathLike]
    define: Mapping[str, int]


@dataclass(frozen=True)
class Source:
    """A file, or `contents` that messages call `name`."""

    name: Path
    contents: bytes | None
    target: str | None = None
    wave64: bool = False
    workgroup: tuple[int, int, int] | None = None
    include: tuple[PathLike, ...] = ()
    define: tuple[tuple[str, int], ...] = ()

    @staticmethod
    def of(
        code: CodeLike,
        *,
        target: str | None = None,
        wave64: bool = False,
        workgroup: tuple[int, int, int] | None = None,
        include: Iterable[PathLike] = (),
        define: Mapping[str, int] | None = None,
    ) -> Source:
        """A string is a path if that exists, or if it looks like one. Any other is assembly."""
        if isinstance(code, bytes | bytearray | memoryview):
            name, contents = Path("<bytes>"), bytes(code)
        elif isinstance(code, str) and not (_FILE_NAME.fullmatch(code) or os.path.exists(code)):
            name, contents = Path("<text>"), code.encode()
        elif isinstance(code, str | os.PathLike):
            name, contents = Path(code), None
            os.stat(name)
        else:
            raise TypeError(f"code must be text, bytes or a path, not {type(code).__name__}")
        return Source(name, contents, target, wave64, workgroup, tuple(include), tuple((define or {}).items()))
