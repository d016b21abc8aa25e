"""`do_bench` and `@triton.autotune` on the chip's clock. The model has no noise, so the function is called once."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from contextlib import ExitStack
from functools import partial
from typing import Any

import triton.testing

from wavesim.triton.patching import patch
from wavesim.triton.stream import Event, Stream

_BENCHMARKS = ("do_bench", "do_bench_proton")
# These have no `warmup`.
_GRAPH_BENCHMARKS = ("do_bench_cudagraph", "do_bench_cudagraph_proton")


def do_bench(
    stream: Stream,
    executes: bool,
    fn: Callable[[], object],
    warmup: float = 25,
    rep: float = 100,
    grad_to_none: Iterable[Any] | None = None,
    quantiles: Sequence[float] | None = None,
    return_mode: str = "mean",
) -> float | list[float]:
    """The milliseconds of the Triton kernels that `fn` launches, with cold caches."""
    for tensor in grad_to_none or ():
        tensor.grad = None
    start, end = Event(stream, enable_timing=True), Event(stream, enable_timing=True)
    start.record()
    with stream.executing(executes):
        fn()
    end.record()
    milliseconds = start.elapsed_time(end)
    if milliseconds == 0:
        warnings.warn("wavesim times only Triton's kernels, and this function launches none", stacklevel=2)
        milliseconds = math.nan
    if quantiles is not None:
        return milliseconds if len(quantiles) == 1 else [milliseconds] * len(quantiles)
    return [milliseconds] if return_mode == "all" else milliseconds


def install(stream: Stream, patches: ExitStack, time_only: bool) -> None:
    bench = partial(do_bench, stream, not time_only)

    def bench_graph(fn: Callable[[], object], *rest: Any, **keywords: Any) -> float | list[float]:
        return bench(fn, 0, *rest, **keywords)

    for name in _BENCHMARKS:
        patch(patches, triton.testing, name, bench)
    for name in _GRAPH_BENCHMARKS:
        patch(patches, triton.testing, name, bench_graph)
