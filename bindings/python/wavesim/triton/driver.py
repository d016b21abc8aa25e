"""The driver through which Triton learns of a chip, loads its kernels and launches them."""

from __future__ import annotations

import itertools
import weakref
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

import triton
from triton.backends.amd.driver import ty_to_cpp
from triton.backends.compiler import GPUTarget
from triton.backends.driver import DriverBase
from triton.runtime import _allocation
from triton.runtime.cache import get_cache_manager

from wavesim.device import Code, Device, Kernel, Launch
from wavesim.settings import three_sizes
from wavesim.triton import bench
from wavesim.triton.arguments import Signature
from wavesim.triton.patching import patch
from wavesim.triton.stream import Stream

# Triton keeps compiled kernels, and the size of LDS, by the number of the device. So each device gets a new one.
_numbers: weakref.WeakKeyDictionary[Device, int] = weakref.WeakKeyDictionary()
_next_number = itertools.count()


class Utils:
    """What Triton calls `driver.active.utils`."""

    def __init__(self, device: Device) -> None:
        self._device = device
        # By kernel. Triton gives only the bytes to `load_binary`, and a diagnostic should name a file that exists.
        self.code_files: dict[str, str | None] = {}

    def load_binary(self, name: str, contents: bytes, shared: int, device: int) -> tuple[Code, Kernel, int, int, int]:
        code = Code(self._device, Path(self.code_files.pop(name, None) or f"{name}.hsaco"), contents)
        kernel = code.kernel(name)
        taken = kernel.resources
        return code, kernel, taken.vector_registers, taken.scratch_bytes // 4, taken.largest_workgroup

    def unload_module(self, code: Code) -> None:
        """It ends with the last reference to it."""

    def get_device_properties(self, device: int | None) -> dict[str, Any]:
        chip = self._device.properties
        return {
            "arch": chip.target,
            "warpSize": chip.wave_size,
            "multiprocessor_count": chip.multiprocessors,
            "max_threads_per_sm": chip.threads_per_multiprocessor,
            "max_num_regs": chip.registers_per_multiprocessor,
            "max_shared_mem": chip.lds_bytes,
            "sm_clock_rate": chip.clock_khz,
            "mem_clock_rate": chip.memory_clock_khz,
            "mem_bus_width": chip.memory_bus_bits,
            "cooperativeLaunch": 1,
        }


class Launcher:
    """Launches one compiled kernel."""

    def __init__(self, utils: Utils, source: Any, metadata: Any) -> None:
        self._signature, self._metadata = Signature(source.signature, metadata), metadata
        utils.code_files[metadata.name] = get_cache_manager(metadata.hash).get_file(f"{metadata.name}.hsaco")

    def __call__(
        self,
        x: int,
        y: int,
        z: int,
        stream: int,
        kernel: Kernel,
        packed_metadata: object,
        launch_metadata: object,
        on_enter: Callable[[object], None] | None,
        on_exit: Callable[[object], None] | None,
        *given: Any,
    ) -> None:
        driver, metadata = triton.runtime.driver.active, self._metadata
        if not isinstance(driver, Driver) or driver.stream.device is not kernel.code.device:
            raise RuntimeError(f"`{kernel.name}` was loaded for a simulated chip that is no longer active")
        if on_enter is not None:
            on_enter(launch_metadata)
        arguments = self._signature.flatten(given)
        if programs := x * y * z:
            arguments += [self._scratch("global", programs, stream), self._scratch("profile", programs, stream)]
            names, values = zip(*arguments, strict=True)
            items = metadata.num_warps * metadata.warp_size
            grid = three_sizes("the grid, in work-items,", (x * metadata.num_ctas * items, y, z))
            driver.stream.launch(Launch(kernel, values, names, grid, (items, 1, 1), metadata.shared))
        if on_exit is not None:
            on_exit(launch_metadata)

    def _scratch(self, kind: str, programs: int, stream: int) -> tuple[str, object]:
        """Every kernel takes two pointers to memory that the launch provides."""
        size = getattr(self._metadata, f"{kind}_scratch_size", 0) * programs
        allocator = _allocation._allocator if kind == "global" else _allocation._profile_allocator
        memory = allocator.get()(size, getattr(self._metadata, f"{kind}_scratch_align"), stream) if size else None
        return f"Triton's {kind} scratch", memory


class Driver(DriverBase):  # type: ignore[misc]
    """It is no `GPUDriver`, since that needs torch."""

    def __init__(self, stream: Stream) -> None:
        self.stream, self.utils = stream, Utils(stream.device)
        self.launcher_cls = partial(Launcher, self.utils)
        if stream.device not in _numbers:
            _numbers[stream.device] = next(_next_number)
        self._number = _numbers[stream.device]

    @classmethod
    def is_active(cls) -> bool:
        return isinstance(triton.runtime.driver._active, cls)

    def map_python_to_cpp_type(self, ty: str) -> str:
        return str(ty_to_cpp(ty))

    def get_current_target(self) -> GPUTarget:
        chip = self.stream.device.properties
        return GPUTarget("hip", chip.processor, chip.wave_size)

    def get_current_device(self) -> int:
        return self._number

    def set_current_device(self, device: int) -> None:
        pass

    def get_current_stream(self, device: int | None = None) -> int:
        return 0

    def get_device_capability(self, device: int | None = None) -> tuple[int, int]:
        return self.stream.device.properties.capability

    def get_active_torch_device(self) -> Any:
        import torch

        return torch.device("cuda", 0) if torch.cuda.is_available() and torch.version.hip else torch.device("cpu")

    def get_device_interface(self) -> Any:
        import torch

        return torch.cuda

    def get_benchmarker(self) -> Callable[..., Any]:
        """The autotuner's. Its trials are only timed, since it launches the winner afterwards."""
        return _time_trial

    def get_empty_cache_for_benchmark(self) -> None:
        raise RuntimeError("this `do_bench` was imported before wavesim was activated; call `triton.testing.do_bench`")


def _time_trial(fn: Callable[[], object], **keywords: Any) -> float | list[float]:
    """An autotuner keeps its benchmarker for good, so this looks the chip up each time."""
    stream = triton.runtime.driver.active.stream
    before = stream.microseconds
    try:
        return bench.do_bench(stream, False, fn, **keywords)
    finally:
        # A benchmark of the tuned kernel is to give the winner's time alone.
        stream.microseconds = before


def install(stream: Stream, patches: ExitStack) -> None:
    # `set_active` alone would not outlast a `reset_active`, and can't be undone without a GPU.
    driver = Driver(stream)
    patch(patches, triton.runtime.driver, "_default", driver)
    patch(patches, triton.runtime.driver, "_active", driver)
