"""Times a matrix product on MI300X for several tiles, with one Dask task for each.

With the address of a scheduler as its argument it uses that cluster, and else two local processes.
"""

# The kernel is in Triton's language, where an annotation changes what is compiled.
# mypy: disable-error-code="untyped-decorator, no-untyped-def"

import itertools
import sys

import numpy as np
import triton
import triton.language as tl
from dask.distributed import Client

import wavesim
from wavesim.triton import Pointer, activate

SIZE = 2048


def microseconds(device: wavesim.Device, tile: int, depth: int) -> float:
    # A kernel that is defined here is compiled on the worker, and need not be pickled.
    product = triton.jit(product_source)
    # Pages that nothing touches take no memory, and timing touches none of these.
    a, b, c = (Pointer(np.zeros((SIZE, SIZE), np.float16)) for _ in range(3))
    with activate(device, time_only=True, torch=False):
        launch = product[(SIZE // tile, SIZE // tile)]
        return 1000 * float(triton.testing.do_bench(lambda: launch(a, b, c, SIZE, tile, depth)))


def product_source(a, b, c, N: tl.constexpr, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, N, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        total = tl.dot(tl.load(a + rows * N + inner[None, :]), tl.load(b + inner[:, None] * N + columns), total)
    tl.store(c + rows * N + columns, total)


def main() -> None:
    device, tiles = wavesim.Device("mi300x"), list(itertools.product([32, 128], [32, 64]))
    # A session belongs to its whole process, so each worker has one thread.
    local = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with Client(sys.argv[1]) if len(sys.argv) > 1 else Client(**local) as client:
        times = client.gather([client.submit(microseconds, device, *tile) for tile in tiles])
    for time, (tile, depth) in sorted(zip(times, tiles, strict=True)):
        print(f"{time:7.1f} µs  TILE={tile} DEPTH={depth}")


if __name__ == "__main__":
    main()
