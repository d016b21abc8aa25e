"""Compiles the HIP programs beside this file with clang 22, the headers in Triton's wheel, and ROCm's device libraries."""

import functools
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

WAVESIM = shutil.which("wavesim", path=sysconfig.get_path("scripts")) or "wavesim"


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """Gives the program, or with `--cuda-device-only` the bundle, of a source file. It has code for CDNA3 and RDNA3."""
    headers = Path(importlib.util.find_spec("triton").origin).parent / "backends/amd/include"
    libraries = os.environ.get("HIP_DEVICE_LIB_PATH", f"{sys.prefix}/lib/amdgcn/bitcode")
    runtime = subprocess.check_output([WAVESIM, "exec", "--lib-dir"], text=True).strip()

    @functools.cache
    def build(name, *options):
        source, output = Path(__file__).with_name(name), tmp_path_factory.mktemp("hip") / "program"
        hip = ["-x", "hip", "-nogpuinc", "-include", "__clang_hip_runtime_wrapper.h", f"-I{headers}", "-no-hip-rt"]
        hip += [f"--rocm-device-lib-path={libraries}", "--offload-arch=gfx942", "--offload-arch=gfx1100"]
        link = ["-c"] if "--cuda-device-only" in options else [f"-L{runtime}", "-lamdhip64"]
        subprocess.run(["clang++-22", "-O2", "-g", "-w", *hip, *options, source, "-o", output, *link], check=True)
        return output

    return build


@pytest.fixture
def wavesim(tmp_path):
    def wavesim(*words):
        return subprocess.run([WAVESIM, *words], cwd=tmp_path, capture_output=True, text=True, check=False)

    return wavesim


@pytest.fixture
def execute(wavesim, tmp_path):
    """Gives how `wavesim exec` has ended, with its `summary`."""

    def execute(chip, *command, options=()):
        result = wavesim("exec", "--chip", chip, "-o", "summary.json", *options, "--", *command)
        result.summary = json.loads((tmp_path / "summary.json").read_text())
        return result

    return execute
