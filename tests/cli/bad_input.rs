//! Each bad input exits with 2 and a message with the file, the place and the cause.

use crate::{Desk, STALE, fixture, sound};

#[test]
fn a_missing_file() {
    Desk::new().run("verify gone.s").refuses(&["gone.s", "os error 2"]);
}

#[test]
fn not_amdgpu() {
    Desk::with("host.o", fixture("host.o")).run("verify host.o").refuses(&["host.o: not AMDGPU code"]);
    Desk::with("a.png", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR").run("verify a.png").refuses(&["a.png", "binary"]);
}

#[test]
fn a_truncated_code_object() {
    let desk = Desk::with("cut.hsaco", &fixture("shapes.hsaco")[..900]);
    for command in ["verify cut.hsaco --format json", "disasm cut.hsaco"] {
        desk.run(command).refuses(&["cut.hsaco: truncated: the section table", "only 900 bytes"]);
    }
}

#[test]
fn a_mistyped_mnemonic() {
    let desk = Desk::with("a.s", STALE.replace("v_add_f32", "v_ad_f32"));
    desk.run("verify a.s").refuses(&["a.s:4:1", "v_ad_f32 v2, v1, v1"]);
}

#[test]
fn a_mistyped_register_is_not_taken_for_a_linker_symbol() {
    let desk = Desk::with("a.s", STALE.replace("v2, v1, v1", "v2, vv1, v0"));
    desk.run("verify a.s").refuses(&["a.s:4:15", "`vv1` is not defined"]);
}

#[test]
fn no_target() {
    let desk = Desk::with("a.s", "s_nop 0\ns_endpgm\n");
    desk.run("verify a.s").refuses(&["a.s:1", "no target", "--target"]);
    desk.run("verify a.s --target gfx9999").refuses(&["unknown processor `gfx9999`"]);
}

#[test]
fn no_code() {
    let desk = Desk::with("empty.s", "");
    desk.put("comment.s", "; nothing\n.text\n");
    desk.put("dir/notes.txt", "text");
    desk.run("verify empty.s").refuses(&["empty.s: no code"]);
    desk.run("verify comment.s --target gfx942").refuses(&["comment.s: no code"]);
    desk.run("verify dir").refuses(&["dir: no code"]);
}

#[test]
fn no_code_for_the_target_or_the_pattern() {
    let desk = Desk::with("b.hipfb", fixture("plain.hipfb"));
    desk.run("verify b.hipfb --target gfx942").refuses(&["b.hipfb: no code for gfx942", "gfx1030, gfx90a:xnack-"]);
    desk.run("verify b.hipfb --kernel gemm").refuses(&["b.hipfb: no function matches `gemm`"]);
}

#[test]
fn one_bad_file_fails_the_run_and_spares_the_others() {
    let run = Desk::with("a.s", sound()).run("verify gone.s a.s --format json").exits(2);
    assert_eq!(run.column("file"), ["a.s"]);
    assert_eq!(run.json()["totals"]["unreadable"], 1);
    assert!(run.json()["unreadable"][0].as_str().unwrap().starts_with("gone.s: "));
}

#[test]
fn a_function_past_the_limit() {
    let desk = Desk::with("a.s", "s_nop 0\n.zero 16<<20");
    desk.run("verify a.s --target gfx942").refuses(&["a.s: `kernel` is over the limit"]);
}

#[test]
fn bad_options() {
    let desk = Desk::with("a.s", sound());
    for option in ["--shard 3/2", "--jobs 0", "--kernel (", "--defsym x", "--deny all", "--replay here"] {
        desk.run(&format!("verify a.s {option}")).refuses(&["invalid value", option.split(' ').next().unwrap()]);
    }
}
