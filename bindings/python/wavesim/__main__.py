"""`python -m wavesim --chip CHIP SCRIPT [ARG ...]` runs a script's Triton kernels on a simulated chip."""

from __future__ import annotations

import argparse
import runpy
import shlex
import sys
from pathlib import Path

from wavesim import InputError, options


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m wavesim", description="Runs a script's Triton kernels on a simulated chip."
    )
    parser.add_argument("--chip", required=True, help="the chip, such as mi300x, or a target, such as gfx1250")
    options.add_options(parser.add_argument, "--")
    parser.add_argument("script", type=Path)
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="those of the script")
    given = parser.parse_args()
    if not given.script.exists():
        parser.error(f"no such script: {given.script}")
    try:
        session = options.activate(given.chip, given)
    except (InputError, ImportError) as cause:
        parser.error(str(cause))
    own_words = f"{shlex.quote(f'--chip={given.chip}')} {options.replay_words(given, '--')}"
    session.device.replay = f"the script with python -m wavesim {own_words}"
    sys.argv = [str(given.script), *given.arguments]
    sys.path[0] = str(given.script.resolve().parent)
    runpy.run_path(str(given.script), run_name="__main__")


if __name__ == "__main__":
    main()
