"""Answers `torch.cuda` for the simulated chip, as a ROCm build of torch would."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, nullcontext
from functools import partialmethod
from types import SimpleNamespace
from typing import Any

import torch
from triton._C.libtriton import amd

from wavesim.device import Properties
from wavesim.triton.patching import patch
from wavesim.triton.stream import Event, Stream

_HIP_VERSION = "7.0.0"
# Every launch is complete when it returns, and the host's allocator keeps no cache and no statistics.
_DOING_NOTHING = (
    "init",
    "set_device",
    "set_stream",
    "synchronize",
    "empty_cache",
    "ipc_collect",
    "reset_peak_memory_stats",
    "reset_max_memory_allocated",
)
_GIVING_ZERO = ("current_device", "memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved")


def _giving(value: object) -> Callable[..., Any]:
    return lambda *_, **__: value


class _CudaStream(nullcontext["_CudaStream"]):
    """Any stream is the chip's one queue."""

    cuda_stream = 0
    device = torch.device("cuda", 0)

    def __init__(self, *_: object, **__: object) -> None:
        super().__init__(self)

    synchronize = wait_stream = wait_event = _giving(None)
    query = _giving(True)

    def record_event(self, event: Any = None) -> Any:
        event = event or torch.cuda.Event()
        event.record()
        return event


class _Blas:
    """Triton's handle of hipBLASLt, from which its tutorials and tests take their expected products."""

    def __init__(self, workspace: object) -> None:
        pass

    def matmul(self, a: Any, b: Any, out: Any) -> None:
        out.copy_(a.float() @ b.float().T)

    def gemm(self, a: Any, b: Any, c: Any, out: Any, alpha: float, beta: float) -> None:
        out.copy_(alpha * (a.float() @ b.float().T) + beta * c.float())


def _properties(chip: Properties) -> SimpleNamespace:
    return SimpleNamespace(
        name=chip.name,
        gcnArchName=chip.target,
        major=chip.capability[0],
        minor=chip.capability[1],
        warp_size=chip.wave_size,
        multi_processor_count=chip.multiprocessors,
        max_threads_per_multi_processor=chip.threads_per_multiprocessor,
        regs_per_multiprocessor=chip.registers_per_multiprocessor,
        shared_memory_per_multiprocessor=chip.lds_bytes_per_multiprocessor,
        shared_memory_per_block=chip.lds_bytes,
        shared_memory_per_block_optin=chip.lds_bytes,
        L2_cache_size=chip.l2_bytes,
        clock_rate=chip.clock_khz,
        total_memory=chip.memory_bytes,
        is_integrated=0,
        is_multi_gpu_board=0,
    )


def install(stream: Stream, patches: ExitStack) -> None:
    chip, generator = stream.device.properties, torch.default_generator
    answers = {
        "is_available": True,
        "is_bf16_supported": True,
        "is_current_stream_capturing": False,
        "device_count": 1,
        "get_device_name": chip.name,
        "get_device_capability": chip.capability,
        "get_device_properties": _properties(chip),
        "get_arch_list": [chip.processor],
        "mem_get_info": (chip.memory_bytes, chip.memory_bytes),
        "current_stream": _CudaStream(),
        "default_stream": _CudaStream(),
        "stream": nullcontext(),
        **dict.fromkeys(_DOING_NOTHING),
        **dict.fromkeys(_GIVING_ZERO, 0),
    }
    others = {
        "Stream": _CudaStream,
        "ExternalStream": _CudaStream,
        "Event": type("Event", (Event,), {"__init__": partialmethod(Event.__init__, stream)}),
        "device": type("device", (nullcontext,), {}),
        "device_of": type("device_of", (nullcontext,), {}),
        "manual_seed": generator.manual_seed,
        "manual_seed_all": generator.manual_seed,
        "get_rng_state": lambda device=None: generator.get_state(),
        "set_rng_state": lambda state, device=None: generator.set_state(state),
    }
    for name, replacement in ({name: _giving(answer) for name, answer in answers.items()} | others).items():
        patch(patches, torch.cuda, name, replacement)
    for name in ("range_push", "range_pop", "mark"):
        patch(patches, torch.cuda.nvtx, name, _giving(0))
    patch(patches, torch.version, "hip", _HIP_VERSION)
    patch(patches, torch.version, "cuda", None)
    patch(patches, getattr(amd, "hipblas", None), "HipblasLt", _Blas)
