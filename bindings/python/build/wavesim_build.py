"""The build backend. maturin builds the one Python extension, so this has cargo build the command and the HIP library.

`pip install . --config-settings profile=dev` builds everything with another profile of cargo's.
"""

from __future__ import annotations

import json
import shutil
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

import maturin
from maturin import (
    build_sdist,
    get_requires_for_build_editable,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
)

__all__ = [
    "build_editable",
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_editable",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
]

Settings: TypeAlias = "Mapping[str, Any] | None"

_DATA = Path("target/wheel.data")
# Where in a wheel's data each of cargo's targets goes.
_PLACES = {"wavesim": "scripts", "amdhip64": "data/lib/wavesim"}


def _build_programs(given: Settings) -> dict[str, Any]:
    """Fills the wheel's data, and gives the settings for maturin."""
    if shutil.which("cargo") is None:
        raise SystemExit("wavesim is built with Rust 1.95 or later, and `cargo` is not on the PATH")
    options = ["--locked", "--profile", (given or {}).get("profile", "release")]
    # With the whole workspace, the crates have the same features as the extension needs, and are built once.
    command = ["cargo", "build", "--workspace", "--message-format=json-render-diagnostics", *options]
    messages = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()
    shutil.rmtree(_DATA, ignore_errors=True)
    for message in map(json.loads, messages):
        if message["reason"] == "compiler-artifact" and message["target"]["name"] in _PLACES:
            folder = _DATA / _PLACES[message["target"]["name"]]
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(message["filenames"][0], folder)
    return {"maturin.build-args": options}


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    return str(maturin.build_wheel(wheel_directory, _build_programs(config_settings), metadata_directory))


def build_editable(
    wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None
) -> str:
    return str(maturin.build_editable(wheel_directory, _build_programs(config_settings), metadata_directory))
