"""The Triton kernels of the tests."""

import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr):
    at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)


@triton.jit
def product(a, b, c, TILE: tl.constexpr, DEPTH: tl.constexpr):
    """Its matrices are tensor descriptors."""
    row, column = tl.program_id(0) * TILE, tl.program_id(1) * TILE
    total = tl.zeros((TILE, TILE), tl.float32)
    for start in range(0, a.shape[1], DEPTH):
        total = tl.dot(a.load([row, start]), b.load([start, column]), total)
    c.store([row, column], total)


@triton.jit
def double_each(table, BLOCK: tl.constexpr):
    row = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32)) + tl.arange(0, BLOCK)
    tl.store(row, 2 * tl.load(row))


@triton.jit
def store_scalars(pair, a: tl.bfloat16, b: tl.float16, c: tl.float64, d: tl.int8, e, flag):
    out, f = pair
    tl.store(out, a)
    tl.store(out + 1, b)
    tl.store(out + 2, c)
    tl.store(out + 3, d)
    tl.store(out + 4, e)
    tl.store(out + 5, f)
    tl.store(out + 6, flag)


@triton.jit
def last_one_wins(out):
    tl.store(out, tl.program_id(0))


@triton.jit
def load_without_wait(x, out):
    at = tl.arange(0, 64)
    address = (x + at).to(tl.int64)
    value = tl.inline_asm_elementwise("global_load_dword $0, $1, off", "=&v,v", [address], tl.float32, False, 1)
    tl.store(out + at, value + 1)


@triton.jit
def wait_for_all(arrived):
    tl.atomic_add(arrived, 1)
    while tl.atomic_add(arrived, 0) < tl.num_programs(0):
        pass


@triton.jit
def show(x, BLOCK: tl.constexpr):
    value = tl.load(x + tl.arange(0, BLOCK))
    tl.device_print("x", value)
    tl.device_assert(value >= 0, "x is negative")


@gluon.jit
def gluon_copy(x, out):
    at = gl.arange(0, 256, layout=gl.BlockedLayout([1], [64], [4], [0]))
    gl.store(out + at, gl.load(x + at))


@triton.jit
def add_to_halves(x):
    tl.atomic_add(x + tl.program_id(0) % 3, 1.0)


@triton.jit
def rotate(x, BLOCK: tl.constexpr):
    at = tl.arange(0, BLOCK)
    tl.store(x + at, tl.load(x + (at + 64) % BLOCK))


@triton.jit
def store_garbage(out):
    tl.store(out + tl.arange(0, 64), tl.inline_asm_elementwise("", "=v", [], tl.float32, False, 1))


@triton.jit
def add_up(x, total, BLOCK: tl.constexpr):
    tl.atomic_add(total, tl.sum(tl.load(x + tl.arange(0, BLOCK)).to(tl.float32)))
