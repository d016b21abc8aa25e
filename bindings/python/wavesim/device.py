"""A simulated chip that loads code, and launches or times its kernels on the caller's arrays."""

from __future__ import annotations

import json
import os
import re
import sys
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, NamedTuple

from wavesim import _native
from wavesim.arrays import Span, Value, exposed_spans, value_of
from wavesim.errors import InputError
from wavesim.results import Result, Run, Timing, Verification
from wavesim.settings import Rules, Sizes, rule_names, three_sizes, whole_number
from wavesim.source import CodeLike, PathLike, Source


@dataclass(frozen=True)
class Properties:
    """What a runtime says of a chip. On RDNA a multiprocessor is a workgroup processor, and else a compute unit."""

    name: str
    processor: str
    target: str
    capability: tuple[int, int]
    wave_size: int
    multiprocessors: int
    dies: int
    threads_per_multiprocessor: int
    registers_per_multiprocessor: int
    lds_bytes_per_multiprocessor: int
    lds_bytes: int
    l2_bytes: int
    clock_khz: int
    memory_clock_khz: int
    memory_bus_bits: int
    memory_bytes: int


@dataclass(frozen=True)
class Resources:
    """What a kernel's descriptor and metadata ask for."""

    vector_registers: int
    scratch_bytes: int
    lds_bytes: int
    largest_workgroup: int


class Device:
    """A chip such as "mi300x", a chip file, or a target such as "gfx1250".

    Each launch is tried under `runs` timings from `seed` on, on up to `jobs` threads. Faults of the rules in `allow` don't
    count. A run stops after `budget` instructions in which no wave has ended. A launch that fails is saved as files in
    the folder `save_failures`.
    """

    def __init__(
        self,
        chip: PathLike,
        *,
        runs: int = 1,
        seed: int = 0,
        allow: Rules = (),
        jobs: int | None = None,
        budget: int | None = None,
        save_failures: PathLike | None = None,
    ) -> None:
        self.chip, self.allow = os.fspath(chip), rule_names(allow)
        self.runs, self.seed = whole_number("runs", runs, 1, bits=20), whole_number("seed", seed, 0, bits=64)
        self.jobs = None if jobs is None else whole_number("jobs", jobs, 1, bits=10)
        self.budget = None if budget is None else whole_number("budget", budget, 1, bits=64)
        self.save_failures = None if save_failures is None else Path(save_failures).absolute()
        # With a seed after them, these words tell how to repeat a run.
        self.replay = f"the same launch on a Device({self.chip!r}) with seed="
        self._connect()

    def _connect(self) -> None:
        self._native = _native.Gpu(self.chip, self.runs, self.seed, self.allow, self.jobs, self.budget)

    @cached_property
    def properties(self) -> Properties:
        keys = json.loads(self._native.properties())
        return Properties(**keys | {"capability": tuple(keys["capability"])})

    def load(self, code: CodeLike) -> Code:
        """Loads assembly or a code object, or from a bundle the one for this chip."""
        source = Source.of(code)
        return Code(self, source.name, source.name.read_bytes() if source.contents is None else source.contents)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key != "_native"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self._connect()

    def __repr__(self) -> str:
        return f"Device({self.chip!r})"


class Code:
    """A code object on a device. Its kernels share its global variables, which a pickled copy starts afresh."""

    def __init__(self, device: Device, name: Path, contents: bytes) -> None:
        self.device, self.name, self._contents = device, name, contents
        self._native = device._native.load(name, contents)

    @property
    def kernel_names(self) -> list[str]:
        return self._native.kernel_names()

    def kernel(self, name: str | None = None) -> Kernel:
        """Decodes the kernel with this symbol or C++ name, or with no name the only one."""
        return Kernel(self, name)

    def __reduce__(self) -> tuple[Any, ...]:
        return Code, (self.device, self.name, self._contents)

    def __repr__(self) -> str:
        return f"<Code {self.name} on {self.device}>"


class Kernel:
    """A kernel that is ready for any number of launches."""

    def __init__(self, code: Code, name: str | None) -> None:
        self.code, self._native = code, code._native.kernel(name)
        self.name = self._native.name()
        self.resources = Resources(**json.loads(self._native.resources()))
        self._verified: dict[tuple[int, int, int] | None, Verification] = {}

    def verify(self, workgroup: Sizes | None = None) -> Verification:
        """What the verifier says of it in workgroups of this size, or of any that its metadata allows."""
        size = None if workgroup is None else three_sizes("workgroup", workgroup)
        if size not in self._verified:
            code, pattern = self.code, f"^{re.escape(self.name)}$"
            source = Source(code.name, code._contents, code.device.properties.target, workgroup=size)
            self._verified[size] = Verification(*self._native.verify(size), source, pattern, code.device.allow)
        return self._verified[size]

    def bind(
        self,
        *arguments: Any,
        workgroup: Sizes,
        grid: Sizes | None = None,
        workgroups: Sizes | None = None,
        lds_bytes: int = 0,
    ) -> Launch:
        """Gives a launch that can be run, timed, saved or pickled.

        `grid` counts work-items, and `workgroups` workgroups; one of them is needed. `lds_bytes` is the dynamic LDS. A
        number of Python takes the size of its parameter, and a scalar of NumPy keeps its own.
        """
        size = three_sizes("workgroup", workgroup)
        if workgroups is not None and grid is None:
            grid = [count * items for count, items in zip(three_sizes("workgroups", workgroups), size, strict=True)]
        elif workgroups is not None or grid is None:
            raise InputError("a launch needs exactly one of `grid`, which counts work-items, and `workgroups`")
        names = tuple(f"argument {number}" for number in range(1, len(arguments) + 1))
        return Launch(self, arguments, names, three_sizes("grid", grid), size, whole_number("lds_bytes", lds_bytes, 0))

    def launch(
        self,
        *arguments: Any,
        workgroup: Sizes,
        grid: Sizes | None = None,
        workgroups: Sizes | None = None,
        lds_bytes: int = 0,
        check: bool = True,
    ) -> Run:
        """`bind`, and then `Launch.run`."""
        launch = self.bind(*arguments, workgroup=workgroup, grid=grid, workgroups=workgroups, lds_bytes=lds_bytes)
        return launch.run(check=check)

    def time(
        self,
        *arguments: Any,
        workgroup: Sizes,
        grid: Sizes | None = None,
        workgroups: Sizes | None = None,
        lds_bytes: int = 0,
        caches: Literal["cold", "warm"] = "cold",
        check: bool = True,
    ) -> Timing:
        """`bind`, and then `Launch.time`."""
        launch = self.bind(*arguments, workgroup=workgroup, grid=grid, workgroups=workgroups, lds_bytes=lds_bytes)
        return launch.time(caches=caches, check=check)

    def __reduce__(self) -> tuple[Any, ...]:
        return Kernel, (self.code, self.name)

    def __repr__(self) -> str:
        return f"<Kernel {self.name} on {self.code.device}>"


class Request(NamedTuple):
    """A launch as the compiled part takes it."""

    grid: tuple[int, int, int]
    workgroup: tuple[int, int, int]
    lds_bytes: int
    values: list[Value]
    spans: list[Span]


@dataclass(frozen=True, eq=False, repr=False)
class Launch:
    """A kernel with its arguments and its grid, which counts work-items. `names` are what diagnostics call the arguments."""

    kernel: Kernel
    arguments: tuple[Any, ...]
    names: tuple[str, ...]
    grid: tuple[int, int, int]
    workgroup: tuple[int, int, int]
    lds_bytes: int = 0

    @property
    def verification(self) -> Verification:
        """What the verifier says of the kernel in such workgroups."""
        return self.kernel.verify(self.workgroup)

    def run(self, *, check: bool = True) -> Run:
        """Executes it in place, with every check. What the kernel prints goes to `sys.stdout` and `sys.stderr`.

        With `check` it raises `KernelFault` if the verifier or the run finds an error, or the run doesn't reach its end.
        After Ctrl-C the arrays are as they were.
        """
        device = self.kernel.code.device
        if check:
            self._check_kernel()
        report, stdout, stderr, saved = self.kernel._native.run(self._request(), device.replay, device.save_failures)
        for text, stream in ((stdout, sys.stdout), (stderr, sys.stderr)):
            if text:
                print(text, end="", file=stream, flush=True)
        run = Run(*report, self, stdout, stderr)
        if self.verification.has_errors:
            run = replace(run, status=self.verification.status, text=self.verification.text + run.text)
        if check and not run.ok:
            raise self._fault(run, saved)
        return run

    def time(self, *, caches: Literal["cold", "warm"] = "cold", check: bool = True) -> Timing:
        """Estimates how long it takes on the chip, without computing its results. The arrays stay as they are.

        Code that lacks a wait is faster than it should be, so with `check` an error of the verifier raises `KernelFault`.
        """
        if caches not in ("cold", "warm"):
            raise InputError(f'caches must be "cold" or "warm", not {caches!r}')
        if check:
            self._check_kernel()
        has_time, report = self.kernel._native.time(self._request(), caches == "warm", self.kernel.code.device.replay)
        if not has_time:
            raise Run(*report, self)._fault()
        return Timing(*report, self)

    def save(self, folder: PathLike) -> Path:
        """Writes it, with its arrays as they are now, to a new folder in `folder`. It gives the launch file."""
        return self.kernel._native.save(self._request(), Path(folder))

    def _request(self) -> Request:
        spans = exposed_spans()
        values = [value_of(argument, name, spans) for argument, name in zip(self.arguments, self.names, strict=True)]
        return Request(self.grid, self.workgroup, self.lds_bytes, values, spans)

    def _check_kernel(self) -> None:
        if self.verification.has_errors:
            folder = self.kernel.code.device.save_failures
            raise self._fault(self.verification, folder and self.save(folder))

    def _fault(self, result: Result, saved: Path | None) -> Exception:
        commands = [self.kernel.code.device._native.replay_command(saved)] if saved else []
        return result._fault(f"The launch is saved. To run it alone: {command}" for command in commands)

    def _write_report(self, folder: Path, *, is_warm: bool, runs: bool) -> Path:
        """The launch is saved beside the page, so that the commands on that work."""
        _native.report_on_launch(self.kernel.code.device._native, self.save(folder), is_warm, runs, folder)
        return folder / "index.html"

    def __repr__(self) -> str:
        return f"<Launch of {self.kernel.name}: grid {self.grid}, workgroup {self.workgroup}>"
