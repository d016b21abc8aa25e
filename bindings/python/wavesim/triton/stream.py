"""The one queue of a simulated chip, and its clock. Each launch is complete when it returns."""

from __future__ import annotations

import shlex
import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from wavesim.device import Device, Launch
from wavesim.errors import KernelWarning
from wavesim.results import Fault


class Stream:
    """Timing a launch costs more than running a small one, so the clock goes only while something watches it."""

    def __init__(self, device: Device) -> None:
        self.device = device
        self.launches = 0
        self.microseconds = 0.0
        self.watchers: weakref.WeakSet[Event] = weakref.WeakSet()
        self._executes = True

    def launch(self, launch: Launch) -> None:
        if self.watchers:
            self.microseconds += launch.time().microseconds
        faults = list(launch.verification.warnings)
        if self._executes:
            faults += launch.run().warnings
            self.launches += 1
        if faults or not launch.verification.ok:
            warnings.warn(_doubts(launch, faults), KernelWarning, stacklevel=1)

    @contextmanager
    def executing(self, executes: bool) -> Iterator[None]:
        before, self._executes = self._executes, executes and self._executes
        try:
            yield
        finally:
            self._executes = before


def _doubts(launch: Launch, faults: list[Fault]) -> str:
    """A line for the first fault of each rule. The text is the same for most launches, so Python shows it once."""
    kernel, verification = launch.kernel, launch.verification
    lines = [f"`{kernel.name}` " + ("has warnings:" if verification.ok else "was not checked completely:")]
    lines += [remark["text"] for remark in verification.kernels[0]["incomplete"]]
    for rule, fault in {fault.rule: fault for fault in reversed(faults)}.items():
        place = f"{fault.source.file}:{fault.source.line}: " if fault.source else ""
        lines.append(f"{place}{rule}: {fault.message}")
    if verification.faults or not verification.ok:
        lines.append(f"`wavesim verify --summary {shlex.quote(str(kernel.code.name))}` says more")
    return "\n  ".join(lines)


class Event:
    """A moment on the chip's clock, with the methods of `torch.cuda.Event`."""

    def __init__(self, stream: Stream, enable_timing: bool = False, *_: object, **__: object) -> None:
        self._stream, self._is_timed = stream, enable_timing
        self._microseconds: float | None = None

    def record(self, stream: object = None) -> None:
        if self._is_timed:
            self._microseconds = self._stream.microseconds
            self._stream.watchers.add(self)

    def elapsed_time(self, end_event: Event) -> float:
        """In milliseconds. Only Triton's launches take time."""
        if self._microseconds is None or end_event._microseconds is None:
            raise RuntimeError("both events must be recorded, and have enable_timing=True")
        return (end_event._microseconds - self._microseconds) / 1000

    def query(self) -> bool:
        return True

    def synchronize(self) -> None:
        pass

    def wait(self, stream: object = None) -> None:
        pass
