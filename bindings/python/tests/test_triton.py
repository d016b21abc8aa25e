"""Triton's kernels on a simulated chip."""

import math
import re
from contextlib import nullcontext

import kernels
import numpy as np
import pytest
import torch
import triton
import wavesim
from triton.tools.tensor_descriptor import TensorDescriptor
from wavesim.triton import Pointer, activate

pytestmark = pytest.mark.filterwarnings("error::wavesim.KernelWarning")


@pytest.fixture(scope="module")
def mi300x():
    return wavesim.Device("mi300x")


@pytest.fixture
def session(mi300x):
    with activate(mi300x) as session:
        yield session


def add(x, y, out, block=256):
    kernels.add[(triton.cdiv(out.shape[0], block),)](x, y, out, out.shape[0], block)


@pytest.mark.parametrize("chip", ["mi210", "mi300x", "mi355x", "rx7900xtx", "rx9070xt", "gfx1250"])
def test_a_product_through_tensor_descriptors_is_torchs(chip):
    # On gfx1250 the size of a copy is in its descriptor, an argument, so the verifier can't place it in LDS.
    unproved = (
        pytest.warns(wavesim.KernelWarning, match="not checked completely") if chip == "gfx1250" else nullcontext()
    )
    with activate(chip) as session, unproved:
        a, b = (torch.randint(-4, 5, size, device="cuda").half() for size in [(100, 72), (72, 88)])
        c = torch.zeros(100, 88, device="cuda")
        tiles = [(a, [64, 32]), (b, [32, 64]), (c, [64, 64])]
        compiled = kernels.product[(2, 2)](*(TensorDescriptor.from_tensor(*tile) for tile in tiles), 64, 32)
        assert compiled.metadata.target.arch == session.device.properties.processor
        assert ("tensor_load_to_lds" in compiled.asm["amdgcn"]) == (chip == "gfx1250")
        assert torch.equal(c, a.float() @ b.float()) and session.launches == 1


def test_numpy_arrays_need_no_torch(mi300x):
    x = np.arange(1000, dtype=np.float32)
    with activate(mi300x, torch=False):
        assert not torch.cuda.is_available()
        add(Pointer(x), Pointer(x), Pointer(x))
    assert (x == 2 * np.arange(1000)).all()


def test_gluon_runs(session):
    x, out = torch.rand(256, device="cuda"), torch.empty(256, device="cuda")
    kernels.gluon_copy[(1,)](x, out)
    assert torch.equal(x, out)


def test_scalars_and_tuples_arrive(session):
    out = torch.zeros(7, dtype=torch.float64, device="cuda")
    kernels.store_scalars[(1,)]((out, -7), 1.5, -0.25, 0.1, -3, 1 << 40, True)
    assert out.tolist() == [1.5, -0.25, 0.1, -3, 1 << 40, -7, 1]


def test_an_empty_grid_does_nothing(session):
    empty = torch.empty(0, device="cuda")
    add(empty, empty, empty)
    assert session.launches == 0


def test_a_table_of_pointers_leads_to_live_tensors(session):
    rows = [torch.full((64,), float(number), device="cuda") for number in range(3)]
    table = torch.tensor([row.data_ptr() for row in rows], device="cuda")
    kernels.double_each[(3,)](table, 64)
    assert [row.unique().item() for row in rows] == [0, 2, 4]
    rows.pop()
    with pytest.raises(wavesim.KernelFault, match="out-of-bounds"):
        kernels.double_each[(3,)](table, 64)


def test_an_earlier_argument_is_out_of_reach(session):
    whole = torch.zeros(1024, device="cuda")
    add(whole, whole, whole)
    with pytest.raises(wavesim.KernelFault, match="offset 4000 of `x` and `y` and `out`") as caught:
        kernels.add[(4,)](*[whole[:1000]] * 3, 1024, 256)
    assert re.search(r'File ".*kernels.py", line \d+\n +tl.store\(out \+ at', str(caught.value))


def test_a_race_names_its_line(session):
    with pytest.raises(wavesim.KernelFault, match=r"(?s)error\[race\].*tl.store\(out, tl.program_id\(0\)\)"):
        kernels.last_one_wins[(2,)](torch.zeros(1, dtype=torch.int32, device="cuda"))


def test_a_load_races_only_in_a_wave_that_uses_it(session):
    # All four waves load 64 elements, and only the first stores them. Of 128, the second stores some too.
    x = torch.arange(128.0, device="cuda")
    kernels.rotate[(1,)](x, 64)
    with pytest.raises(wavesim.KernelFault, match=r"error\[race\]"):
        kernels.rotate[(1,)](x, 128)


@pytest.mark.parametrize("start", [0, 1])
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_an_atomic_on_a_half_may_share_its_word_with_no_element(session, dtype, start):
    whole = torch.full((5,), 7, dtype=dtype, device="cuda")
    kernels.add_to_halves[(6,)](whole[start : start + 3])
    assert whole.tolist() == [7] * start + [9] * 3 + [7] * (2 - start)
    with pytest.raises(wavesim.KernelFault, match="out-of-bounds"):
        kernels.add_to_halves[(3,)](whole[start : start + 2])


def test_an_atomic_elsewhere_excuses_no_overrun(session):
    x, total = torch.ones(127, device="cuda").half(), torch.zeros(1, device="cuda")
    with pytest.raises(wavesim.KernelFault, match="out-of-bounds"):
        kernels.add_up[(1,)](x, total, 128, num_warps=1)


def test_asking_for_the_address_of_a_view_exposes_no_more(session):
    view, nothing = torch.ones(256, device="cuda")[:200], torch.empty(4, device="meta")
    assert view.data_ptr() != nothing.data_ptr()
    with pytest.raises(wavesim.KernelFault, match="out-of-bounds"):
        kernels.add[(1,)](view, view, view, 256, 256)


@pytest.mark.filterwarnings("ignore:The given NumPy array is not writable")
def test_a_store_to_a_tensor_over_read_only_pages_is_a_fault(session, tmp_path):
    np.save(tmp_path / "x.npy", np.ones(256, np.float32))
    mapped, out = torch.from_numpy(np.load(tmp_path / "x.npy", mmap_mode="r")), torch.from_numpy(np.zeros(256, "f"))
    kernels.add[(1,)](mapped, mapped, out, 256, 256)
    assert out.unique().item() == 2
    with pytest.raises(wavesim.KernelFault, match="read-only"):
        kernels.add[(1,)](out, out, mapped, 256, 256)


def test_a_warning_is_one_of_python(session):
    x = torch.zeros(64, device="cuda")
    with pytest.warns(wavesim.KernelWarning, match=r"kernels.py:\d+: never-written"):
        kernels.store_garbage[(1,)](x, num_warps=1)


def test_a_missing_wait_fails_each_launch(session):
    x = torch.zeros(64, device="cuda")
    for _ in range(2):
        with pytest.raises(wavesim.KernelFault, match=r"(?s)error\[missing-wait\].*value \+ 1"):
            kernels.load_without_wait[(1,)](x, x, num_warps=1)


def test_one_workgroup_for_each_compute_unit_is_resident(session):
    arrived = torch.zeros(1, dtype=torch.int32, device="cuda")
    kernels.wait_for_all[(torch.cuda.get_device_properties(0).multi_processor_count,)](arrived, num_warps=1)
    assert arrived.item() == 304


@pytest.mark.parametrize("chip", ["mi300x", "rx7900xtx", "rx9070xt"])
def test_prints_and_assertions_show(chip, capsys):
    with activate(chip):
        x = torch.arange(64, device="cuda") * 0.5
        kernels.show[(1,)](x, 64, num_warps=1, debug=True)
        lines = sorted(capsys.readouterr().out.splitlines())
        assert lines == sorted(f"pid (0, 0, 0) idx ({at:2}) x: {at / 2:f}" for at in range(64))
        with pytest.raises(wavesim.KernelFault, match=r"(?s)error\[trap\].*x is negative") as caught:
            kernels.show[(1,)](x - 1, 64, num_warps=1, debug=True)
        assert len(caught.value.result.faults) == 1 and "x is negative" in capsys.readouterr().err


def test_do_bench_gives_the_chips_time_after_one_execution(session):
    x, out = torch.ones(1 << 22, device="cuda"), torch.zeros(1 << 22, device="cuda")
    milliseconds = triton.testing.do_bench(lambda: add(x, out, out, 1024))
    assert session.launches == 1 and out.unique().item() == 1
    # MI300X moves from 1 to 5.3 TB a second.
    assert 1e12 < 3 * x.nbytes / (milliseconds / 1000) < 5.3e12
    assert triton.testing.do_bench(lambda: add(x, out, out, 1024), quantiles=[0.5, 0.2]) == [milliseconds] * 2
    with pytest.warns(UserWarning, match="launches none"):
        assert math.isnan(triton.testing.do_bench(lambda: x + x))


def test_events_have_the_same_clock(session):
    x = torch.ones(4096, device="cuda")
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    add(x, x, x)
    add(x, x, x)
    end.record()
    assert start.elapsed_time(end) == pytest.approx(2 * triton.testing.do_bench(lambda: add(x, x, x)))


def test_the_autotuner_executes_only_the_fastest(session):
    configs = [triton.Config({"BLOCK": block}, num_warps=1) for block in (16, 1024, 32)]
    tuned = triton.autotune(configs, key=["n"])(kernels.add)
    x = torch.ones(1 << 21, device="cuda")
    tuned[lambda meta: (x.numel() // meta["BLOCK"],)](x, x, x, x.numel())
    assert (tuned.best_config.kwargs["BLOCK"], session.launches, x.unique().item()) == (1024, 1, 2)


def test_a_benchmark_leaves_out_the_autotuners_trials(session):
    tuned = triton.autotune([triton.Config({"BLOCK": block}) for block in (256, 1024)], key=["n"])(kernels.add)
    x = torch.ones(1024, device="cuda")
    first, second = (triton.testing.do_bench(lambda: tuned[(4,)](x, x, x, 1024)) for _ in range(2))
    assert first == pytest.approx(second)


def test_a_wrong_argument_is_named(session):
    x = torch.zeros(4, device="cuda")
    compiled = kernels.add[(1,)](x, x, x, 4, 256)
    with pytest.raises(TypeError, match="`n` must be a number of type i32"):
        compiled[(1, 1, 1)](x, x, x, "4", 256)
    with pytest.raises(TypeError, match="`y` must be an array"):
        compiled[(1, 1, 1)](x, [1.0], x, 4, 256)


def test_another_version_of_triton_or_its_interpreter_is_refused(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(triton, "__version__", "2.3.1")
        with pytest.raises(ImportError, match=r"this is 2\.3\.1"):
            activate("mi300x")
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    with pytest.raises(wavesim.InputError, match="TRITON_INTERPRET"):
        activate("mi300x")
