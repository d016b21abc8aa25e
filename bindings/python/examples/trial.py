"""One trial of tune_with_dask.py. Triton reads a kernel's source, so that must be in a file that the workers have."""

# The kernel is in Triton's language, where an annotation changes what is compiled.
# mypy: disable-error-code="untyped-decorator, no-untyped-def"

import numpy as np
import triton
import triton.language as tl
import wavesim
from wavesim.triton import Pointer, activate

SIZE = 2048


@triton.jit
def product(a, b, c, N: tl.constexpr, TILE: tl.constexpr, DEPTH: tl.constexpr):
    rows = tl.program_id(0) * TILE + tl.arange(0, TILE)[:, None]
    columns = tl.program_id(1) * TILE + tl.arange(0, TILE)[None, :]
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, N, DEPTH):
        inner = start + tl.arange(0, DEPTH)
        total = tl.dot(tl.load(a + rows * N + inner[None, :]), tl.load(b + inner[:, None] * N + columns), total)
    tl.store(c + rows * N + columns, total)


def microseconds(device: wavesim.Device, tile: int, depth: int) -> float:
    # Pages that nothing touches take no memory, and timing touches none of these.
    a, b, c = (Pointer(np.zeros((SIZE, SIZE), np.float16)) for _ in range(3))
    with activate(device, time_only=True, torch=False):
        launch = product[(SIZE // tile, SIZE // tile)]
        return 1000 * float(triton.testing.do_bench(lambda: launch(a, b, c, SIZE, tile, depth)))
