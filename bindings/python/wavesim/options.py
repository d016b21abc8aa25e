"""The options that the pytest plug-in and `python -m wavesim` share."""

from __future__ import annotations

import shlex
from argparse import Namespace
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from wavesim.triton import Session

_OPTIONS: dict[str, dict[str, Any]] = {
    "runs": {"type": int, "default": 1, "metavar": "N", "help": "the timings to try for each launch (default: 1)"},
    "seed": {"type": int, "default": 0, "metavar": "N", "help": "the seed of the first timing (default: 0)"},
    "allow": {"action": "append", "default": [], "metavar": "RULE", "help": "let this rule be broken"},
    "save": {"metavar": "DIR", "help": "save each launch that fails in this folder, for `wavesim run` and `report`"},
    "jobs": {"type": int, "metavar": "N", "help": "the threads of a launch (default: one for each core)"},
    "budget": {"type": int, "metavar": "N", "help": "stop a launch after so many instructions in which no wave ends"},
    "time-only": {"action": "store_true", "help": "have do_bench only time its launches, and not execute them once"},
}


def add_options(add: Callable[..., object], prefix: str) -> None:
    for name, keywords in _OPTIONS.items():
        add(prefix + name, dest="wavesim_" + name.replace("-", "_"), **keywords)


def activate(chip: str, given: Namespace, default_jobs: int | None = None) -> Session:
    import wavesim.triton

    return wavesim.triton.activate(
        chip,
        runs=given.wavesim_runs,
        seed=given.wavesim_seed,
        allow=given.wavesim_allow,
        jobs=default_jobs if given.wavesim_jobs is None else given.wavesim_jobs,
        budget=given.wavesim_budget,
        save_failures=given.wavesim_save,
        time_only=given.wavesim_time_only,
    )


def replay_words(given: Namespace, prefix: str) -> str:
    """The options that decide what a run finds. The seed is to be appended."""
    words = [f"{prefix}allow={rule}" for rule in given.wavesim_allow]
    if given.wavesim_budget is not None:
        words.append(f"{prefix}budget={given.wavesim_budget}")
    return shlex.join([*words, f"{prefix}seed="])
