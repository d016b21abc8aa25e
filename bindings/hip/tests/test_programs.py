"""HIP programs under `wavesim exec`."""

import json
import re
import shlex
import subprocess
from pathlib import Path

import numpy as np
import pytest

both_families = pytest.mark.parametrize("chip", ["mi300x", "rx7900xtx"])
# LLVM 22 drops a wait in the device library's `printf` and `assert`, and in its barrier of the grid.
ALLOW_LLVM_22 = ["--allow", "flag-before-write-back"]


def planted():
    """Each case of wrong.hip that has a comment, with its rule and line."""
    for number, line in enumerate(Path(__file__).with_name("wrong.hip").read_text().splitlines(), 1):
        if mark := re.search(r"  // ([\w, ]+): ([\w-]+)$", line):
            yield from (pytest.param(case, mark[2], number, id=case) for case in mark[1].split(", "))


def faults(summary):
    return [fault for found in [*summary["kernels"], summary["host"]] for fault in found["faults"]]


@both_families
@pytest.mark.parametrize("case", ["launches", "host_memory", "copies", "variables", "threads", "one_wave"])
def test_a_right_program_passes(build, execute, chip, case):
    result = execute(chip, build("right.hip"), case)
    assert (result.returncode, result.stdout, faults(result.summary)) == (0, "done\n", []), result.stderr


@both_families
@pytest.mark.parametrize("options", [(), ("--offload-compress",)])
def test_modules_are_loaded_from_files_and_from_memory(build, execute, chip, options):
    result = execute(chip, build("right.hip"), "modules", build("right.hip", "--cuda-device-only", *options))
    assert result.returncode == 0 and result.summary["kernels"][0]["launches"] == 2, result.stderr


@both_families
def test_a_grid_meets_at_a_barrier_and_again_from_its_launch_file(build, execute, wavesim, chip):
    result = execute(chip, build("right.hip"), "cooperative", options=[*ALLOW_LLVM_22, "--save", "1"])
    assert result.returncode == 0, result.stderr
    assert wavesim(*shlex.split(re.search("saved: wavesim (.*)", result.stderr)[1]), *ALLOW_LLVM_22).returncode == 0


@both_families
@pytest.mark.parametrize(("case", "rule", "line"), list(planted()))
def test_a_fault_is_reported_at_its_line_and_the_program_runs_on(build, execute, chip, case, rule, line):
    result = execute(chip, build("wrong.hip"), case)
    assert (result.returncode, result.stdout, result.summary["exit_code"]) == (1, "done\n", 0), result.stderr
    assert (rule, line) in [(it["rule"], it["source"]["line"]) for it in faults(result.summary)], result.stderr
    assert f"wrong.hip:{line}" in result.stderr


@both_families
def test_printf_comes_in_order_with_the_hosts(build, execute, chip):
    result = execute(chip, build("right.hip"), "printing", options=ALLOW_LLVM_22)
    lines = [f"{'x' * 70} {lane}: {lane / 4:5.2f} 0x10000000000" for lane in range(2)]
    assert (result.returncode, result.stdout.splitlines()) == (0, ["before", *lines, "done"]), result.stderr


def test_the_dropped_wait_in_printf_is_blamed_on_the_compiler(build, execute):
    result = execute("mi300x", build("right.hip"), "printing")
    assert result.returncode == 1 and "the compiler's fault" in result.stderr
    assert "--allow flag-before-write-back" in result.stderr


@both_families
def test_a_failed_assertion_shows_its_message(build, execute, chip):
    result = execute(chip, build("wrong.hip"), "assertion", options=ALLOW_LLVM_22)
    assert (result.returncode, result.stdout) == (1, "done\n") and "`value == 1' failed" in result.stderr
    assert [fault["rule"] for fault in faults(result.summary)] == ["trap"]


@pytest.mark.parametrize(
    ("chip", "figures"),
    [
        ("mi300x", "gfx942:xnack- 9.4 64 304 65536 1024 2048 2100000 1 1"),
        ("rx7900xtx", "gfx1100 11.0 32 48 65536 1024 2048 2490000 1 1"),
    ],
)
def test_both_layouts_of_the_properties_describe_the_chip(build, execute, chip, figures):
    assert execute(chip, build("right.hip"), "properties").stdout == f"{chip} {figures}\n" * 2 + "done\n"


def test_events_measure_what_time_gives_for_the_saved_launch(build, execute, wavesim, tmp_path):
    result = execute("mi300x", build("right.hip"), "bandwidth", options=["--save", "scale"])
    [launch] = tmp_path.glob("wavesim-launches/*/launch.toml")
    timed = json.loads(wavesim("time", launch, "--chip", "mi300x", "--format", "json").stdout)["microseconds"]
    assert float(result.stdout.split()[0]) == pytest.approx(timed, rel=1e-4)
    assert result.summary["kernels"][0]["microseconds"] == pytest.approx(timed)


def test_a_saved_launch_has_the_present_variables(build, execute, wavesim, tmp_path):
    execute("mi300x", build("right.hip"), "variables", options=["--save", "copy_weight"])
    [launch] = tmp_path.glob("wavesim-launches/*/launch.toml")
    name = re.search(r'pointer = "(.*?)"', launch.read_text())[1]
    launch.write_text(launch.read_text().replace(f"{name} = {{", f'{name} = {{ save = "out.npy",'))
    assert wavesim("run", launch).returncode == 0
    assert np.load(launch.with_name("out.npy")).view(np.int32).tolist() == [3]


def test_a_fault_is_reported_once_and_can_be_saved_or_allowed(build, execute, wavesim):
    result = execute("mi300x", build("wrong.hip"), "overrun", options=["--save", "failed"])
    assert result.stderr.count("error[bad-access]") == 1 and "3 launches on mi300x; 1 error" in result.stderr
    [command] = re.findall("saved: wavesim (.*)", result.stderr)
    assert "offset 252" in wavesim(*shlex.split(command)).stdout
    allowed = execute("mi300x", build("wrong.hip"), "overrun", options=["--allow", "out-of-bounds"])
    assert allowed.returncode == 0 and "error[" not in allowed.stderr and allowed.summary["totals"]["allowed"] == 1


def test_sarif_has_the_source_line(build, wavesim, tmp_path):
    assert wavesim("exec", "--chip=mi300x", "-o", "a.sarif", "--", build("wrong.hip"), "overrun").returncode == 1
    [run] = json.loads((tmp_path / "a.sarif").read_text())["runs"]
    [result] = run["results"]
    assert result["ruleId"] == run["tool"]["driver"]["rules"][0]["id"] == "out-of-bounds"
    assert result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"].endswith("wrong.hip")


def test_a_fault_in_a_child_process_counts(build, execute):
    assert execute("mi300x", "sh", "-c", '"$0" overrun; true', build("wrong.hip")).returncode == 1


def test_a_chip_with_no_code_is_an_error(build, execute):
    result = execute("mi355x", build("wrong.hip"), "overrun")
    assert result.returncode == 1 and re.search("no code for gfx950.*it has code for gfx1100, gfx942", result.stderr)


def test_a_lacking_entry_point_is_named_once_and_the_exit_code_is_the_programs(build, execute):
    result = execute("mi300x", build("right.hip"), "unsupported")
    assert result.returncode == 7 and result.stderr.count("hipGraphCreate is not supported") == 1


def test_a_crash_loses_no_launch(build, execute):
    result = execute("mi300x", build("wrong.hip"), "crash")
    assert (result.returncode, result.summary["totals"]["launches"]) == (128 + 6, 1)


def test_without_exec_there_is_no_device(build, wavesim):
    folder = wavesim("exec", "--lib-dir").stdout.strip()
    result = subprocess.run(
        [build("right.hip"), "launches"], env={"LD_LIBRARY_PATH": folder}, capture_output=True, check=False
    )
    assert result.returncode == 9 and b"wavesim exec --chip" in result.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--chip h100 -- true", "the chips are"),
        ("--chip mi300x --allow bad-cop -- true", "did you mean `bad-copy`"),
        ("--chip mi300x --save ( -- true", "--save ("),
        ("--chip mi300x -- ./absent", "can't start ./absent"),
        ("--chip mi300x", "<PROGRAM>"),
    ],
)
def test_bad_usage_is_named(wavesim, words, message):
    result = wavesim("exec", *words.split())
    assert result.returncode == 2 and message in result.stderr
