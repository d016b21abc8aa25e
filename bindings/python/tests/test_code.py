"""verify, fix, assemble and disassemble."""

import json
import pickle
import shutil
import subprocess
import sys
import sysconfig

import pytest
import wavesim

EARLY_READ = "global_load_dword v1, v[2:3], off\nv_mov_b32 v0, v1\ns_endpgm\n"


def command(*words):
    program = shutil.which("wavesim", path=sysconfig.get_path("scripts")) or "wavesim"
    return subprocess.run([program, *map(str, words)], capture_output=True, text=True, check=False)


def test_a_result_is_the_commands_report(root):
    file = root / "scenarios/examples/two-faults.s"
    result, printed = wavesim.verify(file), command("verify", file)
    assert (result.status, result.text) == (printed.returncode, printed.stdout)
    assert result.data == json.loads(command("verify", file, "--format", "json").stdout)
    assert not result
    assert [(fault.kind, fault.line) for fault in result.errors] == [("missing-wait", 11), ("hazard", 11)]


def test_text_bytes_and_paths_give_the_same_faults(tmp_path, saxpy_text):
    text = saxpy_text.replace("s_waitcnt vmcnt(0)", "")
    file = tmp_path / "a b.s"
    file.write_text(text)
    windows = b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()
    forms = [text, windows, file, str(file), tmp_path, wavesim.assemble(text), bytearray(wavesim.assemble(file))]
    [faults] = {tuple((fault.rule, fault.address) for fault in wavesim.verify(form).errors) for form in forms}
    assert [rule for rule, _ in faults] == ["read-before-load"] * len(faults) != []


def test_one_line_is_text_unless_it_looks_like_a_file():
    assert wavesim.verify("s_endpgm", target="gfx942").ok
    assert wavesim.verify("v_mov_b32 v0, 1.0", target="gfx942").kernels[0]["instructions"] == 1
    with pytest.raises(FileNotFoundError):
        wavesim.verify("missing.hsaco", target="gfx942")


def test_a_repair_verifies_and_survives_a_round_trip():
    repair = wavesim.fix(EARLY_READ, target="gfx942")
    assert [change["after"] for change in repair.changes] == ["s_waitcnt vmcnt(0)"]
    code = wavesim.assemble(repair.assembly, target="gfx942")
    assert wavesim.verify(code).ok
    assert "s_waitcnt vmcnt(0)" in wavesim.disassemble(code)
    assert wavesim.disassemble(wavesim.assemble(wavesim.disassemble(code))) == wavesim.disassemble(code)


def test_a_rule_can_be_allowed_and_a_result_raises_on_request():
    assert wavesim.verify(EARLY_READ, target="gfx942", allow="read-before-load").ok
    with pytest.raises(wavesim.KernelFault, match=r"error\[missing-wait\]"):
        wavesim.verify(EARLY_READ, target="gfx942").check()


def test_code_that_cannot_be_followed_is_not_ok():
    result = wavesim.verify("s_nop 0\n.long 0xffffffff\ns_endpgm\n", target="gfx942")
    assert (result.ok, result.status, result.errors) == (False, 3, [])


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: wavesim.verify(EARLY_READ), wavesim.InputError, "target"),
        (lambda: wavesim.verify(EARLY_READ, target="gfx9999"), wavesim.InputError, "gfx9999"),
        (lambda: wavesim.verify("v_mvo v0, v1\n", target="gfx942"), wavesim.InputError, "v_mvo"),
        (lambda: wavesim.verify(b"\x7fELF" + bytes(40)), wavesim.InputError, "<bytes>"),
        (lambda: wavesim.verify(""), wavesim.InputError, "no code"),
        (lambda: wavesim.verify(EARLY_READ, target="gfx942", kernel="zzz"), wavesim.InputError, "no function"),
        (lambda: wavesim.verify(EARLY_READ, target="gfx942", allow="lds-rase"), wavesim.InputError, "lds-race"),
        (lambda: wavesim.verify(EARLY_READ, target="gfx942", workgroup=2048), wavesim.InputError, "2048"),
        (lambda: wavesim.verify(EARLY_READ, target="gfx942", runs=-1), wavesim.InputError, "runs"),
        (lambda: wavesim.verify(5), TypeError, "text, bytes or a path"),
        (lambda: wavesim.verify(EARLY_READ, traget="gfx942"), TypeError, "traget"),
    ],
)
def test_bad_input_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()


def test_a_pickled_result_still_writes_its_page(tmp_path):
    result = pickle.loads(pickle.dumps(wavesim.verify(EARLY_READ, target="gfx942")))
    assert result.errors[0].rule in result.write_report(tmp_path / "page").read_text()


def test_importing_it_needs_no_other_package():
    code = "import sys, wavesim.triton; print({'torch', 'triton', 'numpy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
