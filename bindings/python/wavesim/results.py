"""What the jobs give. Each result prints as the command's report, and can be pickled."""

from __future__ import annotations

import json
import linecache
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from wavesim import _native
from wavesim.errors import KernelFault
from wavesim.source import PathLike, Source

if TYPE_CHECKING:
    from wavesim.device import Launch

_ERRORS, _INCOMPLETE = 1, 3
_MOST_SOURCE_LINES = 5


class SourceLine(NamedTuple):
    """A line of the Python or C++ that a kernel was compiled from."""

    file: str
    line: int


@dataclass(frozen=True)
class Fault:
    """One error or warning. `data` has all that the JSON report says of it."""

    kind: str
    severity: Literal["error", "warning"]
    rule: str
    message: str
    kernel: str
    address: int
    line: int | None
    source: SourceLine | None
    data: dict[str, Any] = field(repr=False, compare=False)

    @staticmethod
    def _of(kernel: str, data: dict[str, Any]) -> Fault:
        source = data["source"] and SourceLine(data["source"]["file"], data["source"]["line"])
        keys = {key: data[key] for key in ("kind", "severity", "rule", "message", "address", "line")}
        return Fault(**keys, kernel=kernel, source=source, data=data)

    def __str__(self) -> str:
        return f"{self.severity}[{self.kind}]: {self.message}"


@dataclass(frozen=True, repr=False, eq=False)
class Result:
    """A report. `status` is the exit code that the command would have, and `json` its output with `--format json`."""

    status: int
    text: str
    json: str

    @cached_property
    def data(self) -> dict[str, Any]:
        """The JSON report, parsed."""
        document: dict[str, Any] = json.loads(self.json)
        return document

    @property
    def ok(self) -> bool:
        """Whether everything was checked, and no error was found. There may be warnings."""
        return self.status == 0

    @property
    def has_errors(self) -> bool:
        return self.status == _ERRORS

    @cached_property
    def faults(self) -> list[Fault]:
        """The errors and warnings, without those that are allowed."""
        return [Fault._of(kernel["name"], fault) for kernel in self._kernels() for fault in kernel.get("faults", ())]

    @property
    def errors(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.severity == "error"]

    @property
    def warnings(self) -> list[Fault]:
        return [fault for fault in self.faults if fault.severity == "warning"]

    def check(self) -> None:
        """Raises `KernelFault` unless it is `ok`."""
        if not self.ok:
            raise self._fault()

    def _kernels(self) -> Iterable[dict[str, Any]]:
        return [self.data]

    def _fault(self, notes: Iterable[str] = ()) -> KernelFault:
        """The lines of source are in the form of a traceback, which editors can jump to."""
        lines = [self.text.rstrip()]
        places = dict.fromkeys(fault.source for fault in self.errors if fault.source)
        for file, line in list(places)[:_MOST_SOURCE_LINES]:
            if text := linecache.getline(file, line).strip():
                lines += [f'  File "{file}", line {line}', f"    {text}"]
        return KernelFault("\n".join([*lines, *notes]), self)

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        return self.text.rstrip()

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self._summary()}>"

    def _summary(self) -> str:
        complete = ", incomplete" if self.status == _INCOMPLETE else ""
        return f"{len(self.errors)} errors, {len(self.warnings)} warnings{complete}"


@dataclass(frozen=True, repr=False, eq=False)
class Verification(Result):
    """What the verifier says of some code."""

    _source: Source
    _pattern: str | None
    _allowed: tuple[str, ...]

    @property
    def kernels(self) -> list[dict[str, Any]]:
        """Each function as the JSON report has it, with the verdicts on its `waits`."""
        return list(self.data["kernels"])

    def write_report(self, folder: PathLike) -> Path:
        """Writes the page of `wavesim report`, and gives its path."""
        _native.report_on_code(self._source, self._pattern, self._allowed, Path(folder))
        return Path(folder, "index.html")

    def _kernels(self) -> Iterable[dict[str, Any]]:
        return self.kernels


@dataclass(frozen=True, repr=False, eq=False)
class Repair(Result):
    """Repaired code, which the verifier has found free of errors and warnings. `contents` has the input's encoding."""

    contents: bytes

    @property
    def assembly(self) -> str:
        return self.contents.decode(errors="replace")

    @property
    def changes(self) -> list[dict[str, Any]]:
        """Each has a `line`, a `kind`, and the text `before` and `after`."""
        return list(self.data["changes"])

    def _summary(self) -> str:
        return f"{len(self.changes)} changes"


@dataclass(frozen=True, repr=False, eq=False)
class Run(Result):
    """What the runs of a launch have shown, and what the kernel has printed."""

    launch: Launch
    stdout: str = ""
    stderr: str = ""

    @property
    def instructions(self) -> int:
        """Those that were executed, one for each wave and instruction."""
        return int(self.data["instructions"])

    def write_report(self, folder: PathLike) -> Path:
        """Runs and times a copy of the launch, with its arrays as they are now, and writes the page on that."""
        return self.launch._write_report(Path(folder), is_warm=False, runs=True)

    def _kernels(self) -> Iterable[dict[str, Any]]:
        verification = self.launch.verification
        return [self.data, *(verification.kernels if verification.has_errors else ())]


@dataclass(frozen=True, repr=False, eq=False)
class Timing(Result):
    """The time of a launch on a chip. `data` has its reasons."""

    launch: Launch

    @property
    def microseconds(self) -> float:
        """From its dispatch to its end, as a profiler on the chip would give it."""
        return float(self.data["microseconds"])

    @property
    def bound(self) -> str:
        """What keeps it from being faster."""
        return str(self.data["bound"])

    def write_report(self, folder: PathLike) -> Path:
        """Writes the page of `wavesim report`, and gives its path."""
        return self.launch._write_report(Path(folder), is_warm=self.data["caches"] == "warm", runs=False)

    def _summary(self) -> str:
        return f"{self.microseconds:.1f} µs on {self.data['chip']}, bound by {self.bound}"
