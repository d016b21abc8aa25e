"""Launches of machine code on arrays."""

import gc
import os
import pickle
import shlex
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest
import torch
import wavesim
from test_code import command

SIZES = {"grid": 1024, "workgroup": 256}
ONE = {"grid": 1, "workgroup": 1}
FIRST_LOAD = "global_load_dword v1, v0, s[4:5]"


@pytest.fixture
def saxpy(saxpy_text):
    return wavesim.Device("mi300x").load(saxpy_text).kernel()


def numbers(count=1000):
    return np.arange(count, dtype=np.float32)


@pytest.mark.parametrize("make", [np.array, torch.tensor])
def test_a_launch_works_in_place(saxpy, make):
    y, x = make(numbers()), make(3 * numbers())
    run = saxpy.launch(y, x, 2, 1000, workgroups=4, workgroup=256)
    assert run.ok and run.instructions > 0 and "0 errors" in str(run)
    assert (np.asarray(y) == 7 * numbers()).all()


def test_arguments_may_alias_and_be_views(saxpy):
    y = numbers(2000)
    saxpy.launch(y[1000:], y[1000:], np.float32(1), np.uint32(1000), **SIZES)
    assert (y == numbers(2000) * np.repeat([1, 2], 1000)).all()


@pytest.mark.parametrize("make", [np.array, torch.tensor])
def test_an_overrun_of_a_view_is_a_fault_and_writes_nothing_outside_it(saxpy, make):
    whole = make(np.ones(1100, np.float32))
    with pytest.raises(wavesim.KernelFault, match="offset 4000 of argument 1, whose size is 4,000 bytes") as caught:
        saxpy.launch(whole[50:1050], numbers(1024), 1.0, 1024, **SIZES)
    assert {fault.rule for fault in caught.value.result.errors} == {"out-of-bounds"}
    assert (whole[1050:] == 1).all() and whole[1049] == 1000


def test_a_read_only_array_is_read_and_never_written(saxpy):
    frozen, y = np.frombuffer(numbers().tobytes(), np.float32), numbers()
    saxpy.launch(y, frozen, 1.0, 1000, **SIZES)
    with pytest.raises(wavesim.KernelFault, match="read-only"):
        saxpy.launch(frozen, y, 1.0, 1000, **SIZES)
    assert (frozen == numbers()).all()


@pytest.mark.parametrize(
    "pair",
    [
        lambda: torch.tensor([1, 0], dtype=torch.bfloat16),
        lambda: torch.tensor([1, 0, 0, 0]).to(torch.float8_e4m3fn),
        lambda: np.array([1, 0], ml_dtypes.bfloat16),
        lambda: np.array([1, 0, 0, 0], ml_dtypes.float8_e4m3fn),
    ],
)
def test_narrow_floats_are_passed_as_they_are(add_text, pair):
    total = pair()
    # One more in the last place of the first element.
    wavesim.Device("mi355x").load(add_text).kernel().launch(total, np.array([1], np.uint32), **ONE)
    assert float(total[0]) == (1 + 2**-7 if len(total) == 2 else 1.125)


def test_a_table_leads_only_to_exposed_arrays_that_live(add_text, tmp_path):
    follow = f"s_load_dwordx2 s[4:5], s[4:5], 0\ns_waitcnt lgkmcnt(0)\n{FIRST_LOAD}"
    add = wavesim.Device("mi355x").load(add_text.replace(FIRST_LOAD, follow)).kernel()
    total, step = np.zeros(1 << 20, np.uint32), np.array([2], np.uint32)
    table = np.array([total.ctypes.data], np.uint64)
    assert not add.launch(table, step, **ONE, check=False).ok
    assert wavesim.expose(total) == table[0]
    assert add.launch(table, step, **ONE).ok and total[0] == 2
    assert command("run", add.bind(table, step, **ONE).save(tmp_path)).returncode == 0
    del total
    gc.collect()
    with pytest.raises(wavesim.KernelFault, match="out-of-bounds"):
        add.launch(table, step, **ONE)


def test_an_error_of_the_verifier_stops_a_launch_before_it_starts(saxpy_text):
    text, y = saxpy_text.replace("s_waitcnt vmcnt(0)", ""), numbers()
    kernel = wavesim.Device("mi300x").load(text).kernel("saxpy")
    assert not kernel.verify().ok
    for start in (kernel.launch, kernel.time):
        with pytest.raises(wavesim.KernelFault, match="read-before-load"):
            start(y, y, 1.0, 1000, **SIZES)
    assert (y == numbers()).all()
    assert kernel.launch(y, y, 1.0, 1000, **SIZES, check=False).errors[0].kind == "missing-wait"
    allowing = wavesim.Device("mi300x", allow=["read-before-load", "write-before-load"]).load(text).kernel()
    assert allowing.launch(y, y, 1.0, 1000, **SIZES).ok


def test_an_allowed_hazard_gives_the_right_value(root):
    text = (root / "scenarios/examples/tutorial/scale.s").read_text().replace("vmcnt(1)", "vmcnt(0)")
    stale, right = numbers(), numbers()
    for y, allow in [(stale, ()), (right, "trans-forward")]:
        wavesim.Device("mi300x", allow=allow).load(text).kernel().launch(
            y, y, 0.5, grid=1000, workgroup=256, check=False
        )
    assert np.isnan(stale).all() and (right == 3 * numbers()).all()


def test_each_timing_starts_from_the_same_memory(saxpy_text):
    y = numbers()
    run = wavesim.Device("mi300x", runs=5, seed=7).load(saxpy_text).kernel().launch(y, y, 1.0, 1000, **SIZES)
    assert (run.data["runs"], run.data["seed"]) == (5, 7) and (y == 2 * numbers()).all()


def test_a_failed_launch_is_saved_with_a_command_that_repeats_it(saxpy_text, tmp_path):
    kernel = wavesim.Device("mi300x", seed=3, save_failures=tmp_path / "a b").load(saxpy_text).kernel()
    with pytest.raises(wavesim.KernelFault) as caught:
        kernel.launch(numbers(), numbers(1024), 1.0, 1024, **SIZES)
    words = shlex.split(str(caught.value).rsplit(": wavesim ", 1)[1])
    assert command(*words).returncode == 1 and "offset 4000" in command(*words).stdout
    [saved] = tmp_path.glob("*/*/*argument_1.npy")
    assert (np.load(saved).view(np.float32) == numbers()).all()


def test_the_time_is_that_of_the_command(saxpy, tmp_path):
    y = numbers(1 << 20)
    launch = saxpy.bind(y, y.copy(), 2.0, y.size, grid=y.size, workgroup=256)
    timing = launch.time()
    printed = command("time", launch.save(tmp_path), "--chip", "mi300x", "--format", "json").stdout
    assert f'"microseconds":{timing.microseconds!r}' in printed
    assert launch.time(caches="warm").microseconds < timing.microseconds
    assert (y == numbers(1 << 20)).all()


def test_results_write_their_pages(saxpy, tmp_path):
    launch = saxpy.bind(numbers(), numbers(), 2.0, 1000, **SIZES)
    for result in (launch.time(), launch.run(), launch.verification):
        assert "saxpy" in result.write_report(tmp_path).read_text()


def test_jobs_results_and_faults_can_be_pickled(saxpy):
    launch = pickle.loads(pickle.dumps(saxpy.bind(numbers(), numbers(), 2.0, 1001, **SIZES)))
    assert pickle.loads(pickle.dumps(launch.time())).microseconds == launch.time().microseconds
    with pytest.raises(wavesim.KernelFault) as caught:
        launch.run()
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.result.errors) == (str(caught.value), caught.value.result.errors)


def test_threads_share_a_kernel(saxpy):
    arrays = [numbers() for _ in range(8)]
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(lambda y: saxpy.launch(y, y, 1.0, 1000, **SIZES), arrays))
    assert all((y == 2 * numbers()).all() for y in arrays)


def test_ctrl_c_stops_a_launch_and_leaves_the_arrays_alone(add_text):
    endless = wavesim.Device("mi355x", budget=1 << 62).load(add_text.replace("s_endpgm", "1: s_branch 1b")).kernel()
    total = np.array([1], np.uint32)
    # The timer's thread can only send the signal if the launch has released the GIL.
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        endless.launch(total, total, **ONE)
    assert total[0] == 1


def test_a_launch_that_does_not_end_is_a_fault(add_text):
    endless = wavesim.Device("mi355x", budget=1000).load(add_text.replace("s_endpgm", "1: s_branch 1b")).kernel()
    with pytest.raises(wavesim.KernelFault, match="may loop for ever"):
        endless.launch(numbers(), numbers(), **ONE)


def freed():
    tensor = torch.zeros(1000)
    tensor.untyped_storage().resize_(0)
    return tensor


@pytest.mark.parametrize(
    ("arguments", "sizes", "error", "words"),
    [
        (([1.0], numbers(), 1.0, 1), SIZES, TypeError, "argument 1 must be an array"),
        ((np.array([None]), numbers(), 1.0, 1), SIZES, TypeError, "holds object"),
        ((numbers().astype(">f4"), numbers(), 1.0, 1), SIZES, TypeError, "little-endian"),
        ((torch.zeros(4, device="meta"), numbers(), 1.0, 1), SIZES, TypeError, "host's memory"),
        ((torch.zeros(4).to_sparse(), numbers(), 1.0, 1), SIZES, TypeError, "dense"),
        ((freed(), numbers(), 1.0, 1), SIZES, wavesim.InputError, "has been freed"),
        ((numbers().astype(np.float64), numbers(), 1.0, 1), SIZES, wavesim.InputError, "8-byte float"),
        ((numbers(), numbers(), numbers(), 1), SIZES, wavesim.InputError, "argument 3 is a pointer"),
        ((numbers(), numbers(), 1.0, 1.5), SIZES, wavesim.InputError, "argument 4 is a 4-byte float"),
        ((numbers(), numbers(), 1.0, 1 << 32), SIZES, wavesim.InputError, "argument 4 must be an integer from"),
        ((numbers(), numbers(), 1.0, 1 << 200), SIZES, wavesim.InputError, "64 bits"),
        ((numbers(), numbers(), 1.0), SIZES, wavesim.InputError, "takes 4 arguments"),
        ((numbers(), numbers(), 1.0, 1), {"workgroup": 64}, wavesim.InputError, "exactly one of"),
        ((numbers(), numbers(), 1.0, 1), {"grid": 0, "workgroup": 64}, wavesim.InputError, "from 1 to"),
        ((numbers(), numbers(), 1.0, 1), {"grid": 2048, "workgroup": 2048}, wavesim.InputError, "over the limit"),
        ((numbers(), numbers(), 1.0, 1), SIZES | {"lds_bytes": 1 << 20}, wavesim.InputError, "LDS"),
        ((None, 0xDEAD0000, 1.0, 1), SIZES, wavesim.KernelFault, "where there is no buffer"),
    ],
)
def test_a_wrong_launch_is_named(saxpy, arguments, sizes, error, words):
    with pytest.raises(error, match=words):
        saxpy.launch(*arguments, **sizes)


def test_a_wrong_chip_or_kernel_is_named(saxpy_text):
    with pytest.raises(wavesim.InputError, match=r"the chips are .*mi300x"):
        wavesim.Device("h100")
    with pytest.raises(wavesim.InputError, match="gfx942"):
        wavesim.Device("rx9070xt").load(wavesim.assemble(saxpy_text))
    with pytest.raises(wavesim.InputError, match="kernel `saxpy`"):
        wavesim.Device("mi300x").load(saxpy_text).kernel("daxpy")


# The figures that ROCm reports on these chips.
@pytest.mark.parametrize(
    ("chip", "figures"),
    [
        ("MI300X", ("gfx942", (9, 4), 64, 304, 2048, 65536)),
        ("mi210", ("gfx90a", (9, 0), 64, 104, 2048, 65536)),
        ("rx7900xtx", ("gfx1100", (11, 0), 32, 48, 2048, 65536)),
    ],
)
def test_properties_are_the_chips(chip, figures):
    it = wavesim.Device(chip).properties
    own = (it.processor, it.capability, it.wave_size, it.multiprocessors, it.threads_per_multiprocessor, it.lds_bytes)
    assert own == figures
