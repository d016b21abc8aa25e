"""The jobs that take code, and no launch. Each does what the command of its name does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from wavesim import _native
from wavesim.results import Repair, Verification
from wavesim.settings import Rules, Sizes, rule_names, three_sizes, whole_number
from wavesim.source import CodeLike, Reading, Source

if TYPE_CHECKING:
    from typing_extensions import Unpack


def verify(
    code: CodeLike,
    *,
    kernel: str | None = None,
    workgroup: Sizes | None = None,
    seed: int = 0,
    runs: int = 8,
    allow: Rules = (),
    jobs: int | None = None,
    **reading: Unpack[Reading],
) -> Verification:
    """Finds missing waits, hazards and races in LDS, and judges each wait and nop.

    `code` may also be a library or a folder. `kernel` is a regular expression that selects functions.
    """
    source, rules = _source(code, workgroup, reading), rule_names(allow)
    seed, runs = whole_number("seed", seed, 0, bits=64), whole_number("runs", runs, 0, bits=20)
    jobs = None if jobs is None else whole_number("jobs", jobs, 1, bits=10)
    return Verification(*_native.verify(source, kernel, seed, runs, rules, jobs), source, kernel, rules)


def fix(code: CodeLike, *, trim: bool = False, workgroup: Sizes | None = None, **reading: Unpack[Reading]) -> Repair:
    """Adds the waits and nops that are missing, and with `trim` removes the needless ones. No file is changed."""
    assembly, report = _native.fix(_source(code, workgroup, reading), trim)
    return Repair(*report, assembly)


def assemble(code: CodeLike, **reading: Unpack[Reading]) -> bytes:
    """Gives the code object of assembly."""
    return _native.assemble(Source.of(code, **reading))


def disassemble(code: CodeLike, *, kernel: str | None = None, **reading: Unpack[Reading]) -> str:
    """Gives assembly that assembles back to the same bytes. From a bundle, `target` picks the code object."""
    return _native.disassemble(Source.of(code, **reading), kernel).decode(errors="replace")


def _source(code: CodeLike, workgroup: Sizes | None, reading: Reading) -> Source:
    return Source.of(code, workgroup=None if workgroup is None else three_sizes("workgroup", workgroup), **reading)
