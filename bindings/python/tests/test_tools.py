"""The pytest plug-in, `python -m wavesim`, and the examples of the docs, each in a process of its own."""

import re
import shlex
import sys

import pytest

SUITE = """
    import torch, triton, triton.language as tl

    DEVICE = triton.runtime.driver.active.get_active_torch_device()

    @triton.jit
    def fill(out, BLOCK: tl.constexpr):
        tl.store(out + tl.arange(0, BLOCK), 1.0)

    def test_fits():
        out = torch.zeros(64, device=DEVICE)
        fill[(1,)](out, 64)
        assert out.sum() == 64

    def test_overruns():
        fill[(1,)](torch.zeros(60).cuda(), 64)
"""


def test_a_suite_fails_at_the_python_line_and_says_how_to_replay(pytester, monkeypatch):
    # A kernel from an older cache would name the file of the test that first compiled it.
    monkeypatch.setenv("TRITON_CACHE_DIR", str(pytester.path / "cache"))
    pytester.makepyfile(test_fill=SUITE)
    pytester.makeconftest("import torch; assert torch.cuda.is_available()")
    result = pytester.runpytest_subprocess("--wavesim=mi300x", "--wavesim-seed=5", "--wavesim-save=saved", "-n2")
    result.assert_outcomes(passed=1, failed=1)
    result.stdout.fnmatch_lines(['*File "*test_fill.py", line 7', "*tl.store(out +*", "*1 launch passed on mi300x"])
    assert len(list(pytester.path.glob("saved/*/launch.toml"))) == 1

    words = shlex.split(re.search(r"replay: pytest (.*)", result.stdout.str())[1])
    assert words == ["test_fill.py::test_overruns", "--wavesim=mi300x", "--wavesim-seed=5"]
    pytester.runpytest_subprocess(*words).assert_outcomes(failed=1)
    pytester.runpytest_subprocess(*words, "--wavesim-allow=out-of-bounds").assert_outcomes(passed=1)


def test_without_the_option_nothing_changes(pytester):
    pytester.makepyfile("import sys\ndef test_it(): assert not {'torch', 'triton'} & set(sys.modules)")
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(passed=1)
    result.stdout.no_fnmatch_line("wavesim:*")


def test_an_unknown_chip_is_a_usage_error(pytester):
    result = pytester.runpytest_subprocess("--wavesim=h100")
    assert result.ret == pytest.ExitCode.USAGE_ERROR and "the chips are" in result.stderr.str()


def test_a_script_runs_with_its_own_arguments(pytester):
    script = pytester.makepyfile(SUITE + "\n    import sys\n    globals()[sys.argv[2]]()")
    run = [sys.executable, "-m", "wavesim", "--chip", "rx9070xt", script, "--seed"]
    assert pytester.run(*run, "test_fits").ret == 0
    failed = pytester.run(*run, "test_overruns")
    assert failed.ret == 1 and "KernelFault: error[bad-access]" in failed.stderr.str()


@pytest.mark.parametrize("page", ["README.md", "docs/python.md", "docs/triton.md"])
def test_the_python_of_the_docs_runs(pytester, root, page):
    """A page's blocks make one file: a suite if it has tests, and else a script."""
    code = "\n".join(re.findall(r"(?s)```python\n(.*?)```", (root / page).read_text()))
    assert code
    (pytester.path / "scenarios").symlink_to(root / "scenarios")
    file = pytester.makepyfile(test_page=code)
    is_suite = "def test_" in code
    assert (pytester.runpytest_subprocess(file, "--wavesim=mi300x") if is_suite else pytester.runpython(file)).ret == 0


def test_a_sweep_is_spread_over_dask(pytester, root):
    result = pytester.runpython(root / "bindings/python/examples/tune_with_dask.py")
    times = [float(line.split()[0]) for line in result.outlines]
    assert result.ret == 0 and len(times) == 4 and times == sorted(times) and times[0] < times[-1]
