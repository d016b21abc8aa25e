"""The one queue of a simulated chip, and its clock. Each launch is complete when it returns."""

from __future__ import annotations

import warnings
import weakref
from collections.abc import Iterator
from contextlib import contextmanager

from wavesim.device import Device, Launch
from wavesim.errors import KernelWarning
from wavesim.results import Result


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
        if self._executes:
            run = launch.run()
            self.launches += 1
            _warn_of(run)
        _warn_of(launch.kernel.verification)

    @contextmanager
    def executing(self, executes: bool) -> Iterator[None]:
        before, self._executes = self._executes, executes and self._executes
        try:
            yield
        finally:
            self._executes = before


def _warn_of(result: Result) -> None:
    if not result.ok or result.warnings:
        warnings.warn(str(result), KernelWarning, stacklevel=1)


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
