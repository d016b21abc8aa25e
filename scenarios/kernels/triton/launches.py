"""Launches of the kernels of kernels.py: their inputs, what NumPy expects of them, and their files for `wavesim run`."""

import math
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import kernels
import ml_dtypes
import numpy as np
import triton  # type: ignore[import-not-found, import-untyped, unused-ignore]
from numpy.typing import NDArray

WAVES = 4
# Triton's name for each element type, and NumPy's type.
ELEMENTS: dict[str, Any] = {
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp8e4nv": ml_dtypes.float8_e4m3fn,
    "fp8e4b8": ml_dtypes.float8_e4m3fnuz,
    "fp8e5": ml_dtypes.float8_e5m2,
}
# The same for the formats of `dot_scaled`.
FORMATS: dict[str, Any] = {
    "bf16": ml_dtypes.bfloat16,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e2m1": ml_dtypes.float4_e2m1fn,
}


@dataclass
class Buffer:
    element: str
    values: NDArray[Any]


@dataclass
class Shape:
    """The sizes of a product, and the side of the square that one workgroup computes."""

    m: int
    n: int
    k: int
    tile: int

    def workgroups(self) -> list[int]:
        return [math.ceil(self.m / self.tile), math.ceil(self.n / self.tile)]


@dataclass
class Case:
    """A launch. The kernel's first argument is an f32 buffer that should end up as `expected`."""

    name: str
    kernel: Any
    inputs: list[Buffer | int | float]
    constants: dict[str, int | str]
    workgroups: list[int]
    expected: NDArray[np.float64]
    stages: int = 2
    # As a share of the largest expected value. The default allows only for sums in f32.
    tolerance: float = 1e-6
    # Whether Triton is told that buffers are below 2 GiB, which lets it use buffer instructions.
    has_small_buffers: bool = True


def random(shape: tuple[int, int], dtype: Any, seed: int) -> NDArray[Any]:
    values: NDArray[Any] = np.random.default_rng(seed).uniform(-4, 4, shape).astype(dtype)
    return values


def gemm(name: str, kernel: Any, element: str, shape: Shape, stages: int, has_small_buffers: bool = True) -> Case:
    m, n, k = shape.m, shape.n, shape.k
    a, b = random((m, k), ELEMENTS[element], 1), random((k, n), ELEMENTS[element], 2)
    inputs: list[Buffer | int | float] = [Buffer(element, a), Buffer(element, b), m, n, k]
    product = a.astype(np.float64) @ b.astype(np.float64)
    constants: dict[str, int | str] = {"TILE": shape.tile, "DEPTH": 64}
    return Case(
        name, kernel, inputs, constants, shape.workgroups(), product, stages, has_small_buffers=has_small_buffers
    )


def scaled_operand(form: str, rows: int, k: int, seed: int) -> tuple[Buffer, Buffer, NDArray[np.float64]]:
    """A matrix whose rows run along k, its scales, and the values that both stand for."""
    values = random((rows, k), FORMATS[form], seed)
    scales = np.random.default_rng(seed).integers(124, 131, (rows, k // 32), np.uint8)
    if form == "bf16":
        return Buffer("bf16", values), Buffer("u8", scales), values.astype(np.float64)
    bits = values.view(np.uint8)
    packed = bits[:, ::2] | bits[:, 1::2] << 4 if form == "e2m1" else bits
    factors = np.repeat(np.exp2(scales - 127.0), 32, axis=1)
    return Buffer("u8", packed), Buffer("u8", scales), values.astype(np.float64) * factors


def scaled_gemm(a_form: str, b_form: str, shape: Shape) -> Case:
    m, n, k = shape.m, shape.n, shape.k
    a, a_scales, left = scaled_operand(a_form, m, k, 3)
    b, b_scales, right = scaled_operand(b_form, n, k, 4)
    inputs: list[Buffer | int | float] = [a, a_scales, Buffer(b.element, b.values.T), b_scales, n, k]
    constants: dict[str, int | str] = {"A": a_form, "B": b_form, "TILE": shape.tile, "DEPTH": 128}
    return Case(f"scaled-{a_form}-{b_form}", kernels.scaled_gemm, inputs, constants, shape.workgroups(), left @ right.T)


def attention(length: int, head: int, tile: int) -> Case:
    q, k, v = (random((length, head), np.float16, seed) for seed in (5, 6, 7))
    scores = q.astype(np.float64) @ k.astype(np.float64).T / head
    shares = np.tril(np.exp(scores))
    expected = shares / shares.sum(axis=1, keepdims=True) @ v.astype(np.float64)
    inputs: list[Buffer | int | float] = [*(Buffer("fp16", it) for it in (q, k, v)), length, math.log2(math.e) / head]
    constants: dict[str, int | str] = {"TILE": tile, "HEAD": head}
    # The kernel rounds its shares to f16.
    return Case(
        "attention",
        kernels.causal_attention,
        inputs,
        constants,
        [math.ceil(length / tile), 1],
        expected,
        tolerance=5e-4,
    )


def keep_compilations_in(folder: Path) -> None:
    os.environ["TRITON_CACHE_DIR"] = str(folder.resolve() / "cache")
    os.environ.setdefault("TRITON_DEFAULT_FP_FUSION", "1")


def compile_case(case: Case, target: str) -> Any:
    arguments = [Buffer("fp32", case.expected), *case.inputs]
    types: list[str] = []
    hints: dict[tuple[int], list[tuple[str, int]]] = {}
    for place, argument in enumerate(arguments):
        if isinstance(argument, Buffer):
            types.append(f"*{argument.element}")
            hints[(place,)] = [("tt.divisibility", 16)] + [("tt.pointer_range", 32)] * case.has_small_buffers
        elif isinstance(argument, int):
            types.append("i32")
            hints[(place,)] = [("tt.divisibility", 16)] * (argument % 16 == 0)
        else:
            types.append("fp32")
    signature = dict(zip(case.kernel.arg_names, types + ["constexpr"] * len(case.constants), strict=True))
    source = triton.compiler.ASTSource(case.kernel, signature, case.constants, hints)
    chip = triton.backends.compiler.GPUTarget("hip", target, 64 if target.startswith("gfx9") else 32)
    return triton.compile(source, chip, {"num_warps": WAVES, "num_stages": case.stages})


def write_launch(case: Case, compiled: Any, launch: Path, compares: bool = True) -> None:
    """Its code and its arrays go into the same folder."""
    folder, workgroup = launch.parent, WAVES * compiled.metadata.warp_size
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "kernel.s").write_text(compiled.asm["amdgcn"])
    np.save(folder / "expected.npy", case.expected)
    tolerance = case.tolerance * float(np.abs(case.expected).max())
    comparison = f', expect = "expected.npy", atol = {tolerance!r}' if compares else ""
    arguments = [f'zeros = {list(case.expected.shape)}, dtype = "f32"{comparison}']
    for place, argument in enumerate(case.inputs, 1):
        if isinstance(argument, Buffer):
            np.save(folder / f"{place}.npy", np.ascontiguousarray(argument.values).view(np.uint8))
            arguments.append(f'buffer = "{place}.npy"')
        else:
            arguments.append(f"{'i32' if isinstance(argument, int) else 'f32'} = {argument!r}")
    # Triton adds two pointers to scratch buffers, which these kernels don't use.
    arguments += ["u64 = 0"] * 2
    lines = [
        'code = "kernel.s"',
        f'kernel = "{compiled.name}"',
        # Every release reads `grid`, so `../gains` can give it the same file.
        f"grid = {[workgroup * case.workgroups[0], *case.workgroups[1:]]}",
        f"workgroup = [{workgroup}]",
        f"lds_bytes = {compiled.metadata.shared}",
        "args = [",
        *(f"  {{ {argument} }}," for argument in arguments),
        "]",
    ]
    launch.write_text("\n".join(lines) + "\n")
