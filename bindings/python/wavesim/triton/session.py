"""Puts a simulated chip in the place of a GPU, and takes it away again."""

from __future__ import annotations

import importlib.util
import re
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

from wavesim.device import Device
from wavesim.errors import InputError
from wavesim.source import PathLike
from wavesim.triton.stream import Stream

if TYPE_CHECKING:
    from typing_extensions import Self

OLDEST_TRITON, NEWEST_TRITON = (3, 6), (3, 9)


class Session:
    """An active chip. It lasts until `close`, or to the end of its `with` block."""

    def __init__(self, stream: Stream, patches: ExitStack) -> None:
        self.device, self._stream, self._patches = stream.device, stream, patches

    @property
    def launches(self) -> int:
        """How many have been executed with no error."""
        return self._stream.launches

    def close(self) -> None:
        self._patches.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()


def activate(
    chip: PathLike | Device, *, time_only: bool = False, torch: bool | None = None, **settings: Any
) -> Session:
    """Makes Triton compile for `chip`, and launch on it. `settings` are those of `wavesim.Device`.

    With `time_only`, `do_bench` only times its launches, and doesn't also execute them once. With `torch`, which is the
    default if that is installed, `device="cuda"` and `torch.cuda` work on the host's memory.
    """
    if isinstance(chip, Device) and settings:
        raise TypeError("a Device has its settings already")
    stream = Stream(chip if isinstance(chip, Device) else Device(chip, **settings))
    _check_triton()
    with ExitStack() as patches:
        from wavesim.triton import bench, driver

        driver.install(stream, patches)
        bench.install(stream, patches, time_only)
        if torch or (torch is None and importlib.util.find_spec("torch")):
            from wavesim.triton import torch_cuda, torch_tensors

            torch_cuda.install(stream, patches)
            torch_tensors.install(patches)
        return Session(stream, patches.pop_all())


def _check_triton() -> None:
    needed = "Triton {}.{} to {}.{}".format(*OLDEST_TRITON, *NEWEST_TRITON)
    try:
        import triton
    except ImportError as cause:
        raise ImportError(f"wavesim.triton needs {needed}: pip install triton") from cause
    version = tuple(map(int, re.findall(r"\d+", triton.__version__)[:2]))
    if not OLDEST_TRITON <= version <= NEWEST_TRITON:
        raise ImportError(f"wavesim works with {needed}, and this is {triton.__version__}")
    if triton.knobs.runtime.interpret:
        raise InputError("TRITON_INTERPRET is set, so no kernel would be compiled, and none checked")
