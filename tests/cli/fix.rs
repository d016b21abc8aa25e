//! `fix` as a command. The repairs themselves are tested with the passes.

use crate::{Desk, STALE, kernels, sound};
use serde_json::json;

#[test]
fn a_file_is_repaired_in_place_and_once() {
    let desk = Desk::with("a.s", STALE.replace("s_waitcnt lgkmcnt(0)\n", ""));
    desk.run("fix a.s -o a.s").exits(0).prints(&["a.s:3: added `s_waitcnt vmcnt(0)`", "wrote a.s, verified: 1 added"]);
    assert_eq!(desk.get("a.s"), sound().as_bytes());
    desk.run("fix a.s -o a.s").exits(0).prints(&["nothing changed"]);
}

#[test]
fn with_the_text_on_standard_output_the_report_goes_to_standard_error() {
    let needless = sound().replace("s_endpgm", "s_waitcnt vmcnt(0)\ns_endpgm");
    let run = Desk::new().pipe("fix - -o - --trim --format json", needless).exits(0);
    assert_eq!(run.out, sound());
    let report: serde_json::Value = serde_json::from_str(&run.err).unwrap();
    assert_eq!(
        report["changes"],
        json!([{"line": 5, "kind": "removed", "before": "s_waitcnt vmcnt(0)", "after": null}])
    );
    assert_eq!((&report["schema"], &report["totals"]), (&json!(1), &json!({"removed": 1})));
}

#[test]
fn a_code_object_is_repaired_into_a_replacement() {
    let desk = Desk::with("a.s", kernels(2, 0));
    desk.run("asm a.s -o a.hsaco").exits(0);
    desk.run("fix a.hsaco -o b.s").exits(0).prints(&["disassembly of a.hsaco:"]);
    desk.run("asm b.s -o b.hsaco").exits(0);
    assert_eq!(desk.run("verify b.hsaco --format json").exits(0).column("name"), ["k0", "k1"]);
}

#[test]
fn code_that_cannot_be_checked_is_not_written() {
    let desk = Desk::with("a.s", STALE.replace("s_endpgm", ".long 0xffffffff\ns_endpgm"));
    let run = desk.run("fix a.s -o b.s").exits(3);
    assert!(run.err.contains("a.s:5: ") && !desk.path("b.s").exists(), "{}", run.err);
}

#[test]
fn only_fix_takes_a_pseudo_instruction() {
    for (pseudo, name) in [("fence release, agent", "`fence`"), ("ds_write_b32 v0, v1 volatile", "`volatile`")] {
        let desk = Desk::with("a.s", kernels(1, 0).replace("s_endpgm", &format!("{pseudo}\ns_endpgm")));
        desk.put("a.toml", "code = 'a.s'\nkernel = 'k0'\ngrid = [1, 1, 1]\nworkgroup = [1, 1, 1]\nargs = []\n");
        for command in ["verify a.s", "asm a.s -o a.hsaco", "run a.toml"] {
            desk.run(command).refuses(&["a.s:13:", name, "`wavesim fix"]);
        }
        desk.run("fix a.s -o b.s").exits(0).prints(&[&format!("a.s:13: lowered `{pseudo}` to")]);
        desk.run("verify b.s").exits(0);
    }
}

#[test]
fn an_impossible_request_is_not_written() {
    let desk = Desk::with("a.s", sound().replace("s[0:1]", "s[0:1] sync(release, agent)"));
    desk.run("fix a.s -o b.s").refuses(&["a.s:2: a load can't be `release`"]);
    assert!(!desk.path("b.s").exists());
}

const SPILLS: &str = ".frame_slot tmp, 16\nspill v[4:7], tmp\nrestore v[4:7], tmp\nframe_address v3, tmp, 8\n";

#[test]
fn a_bare_list_with_spills_is_told_what_its_descriptor_needs() {
    let desk = Desk::with("a.s", SPILLS);
    desk.run("verify a.s --target gfx942").refuses(&["a.s:1:", "`.frame_slot`", "`wavesim fix"]);
    desk.run("fix a.s -o b.s --target gfx942").exits(0).prints(&[
        "a.s:2: lowered `spill v[4:7], tmp` to `scratch_store_dwordx4 off, v[4:7], off`",
        "`.amdhsa_private_segment_fixed_size 16`",
    ]);
    desk.run("verify b.s --target gfx942").exits(0);
    desk.run("fix a.s -o c.s --target gfx900").refuses(&["a.s:2:", "add an `.amdhsa_kernel` block"]);
}

#[test]
fn a_bad_slot_is_refused_at_its_line() {
    for (from, to, line, cause) in [
        ("spill v[4:7], tmp", "spill v[4:7], temp", 2, "unknown slot `temp`"),
        ("tmp, 16", "tmp, 12", 2, "too small"),
        ("spill v[4:7]", "spill v[4:6]", 3, "no spill reaches"),
        ("tmp, 16", "tmp, 1 << 20", 1, "over the limit"),
    ] {
        let desk = Desk::with("a.s", SPILLS.replace(from, to));
        desk.run("fix a.s -o b.s --target gfx1100").refuses(&[&format!("a.s:{line}:"), cause]);
        assert!(!desk.path("b.s").exists());
    }
}

#[test]
fn disputed_warnings_can_be_left() {
    let disputed = "v_cmp_eq_u32 vcc, v0, v1\nv_cndmask_b32 v2, v0, v1, vcc\n";
    let certain = "v_rcp_f32 v3, v0\nv_mul_f32 v4, v3, v3\nds_read_b32 v5, v0\nv_mov_b32 v6, v5\ns_nop 3\n";
    let desk = Desk::with("a.s", format!("{disputed}{certain}s_endpgm\n"));
    desk.run("verify a.s --target gfx942").exits(1).prints(&["2 errors, 1 warning"]);
    for trim in ["", "--trim"] {
        desk.run(&format!("fix a.s --target gfx942 -o b.s --leave-disputed {trim}"))
            .exits(0)
            .prints(&["left NOT repaired: 1 fault of valu-sgpr-valu", "2 added"]);
        assert!(desk.get("b.s").starts_with(disputed.as_bytes()));
        desk.run("verify b.s --target gfx942").exits(0).prints(&["0 errors, 1 warning"]);
    }
    desk.run("fix a.s --target gfx942 -o b.s").exits(0).prints(&["3 added"]);
}

#[test]
fn it_writes_a_code_object_if_the_name_or_an_option_asks_for_one() {
    let desk = Desk::with("a.s", crate::kernels(2, 0));
    desk.run("asm a.s -o a.hsaco").exits(0);
    desk.run("fix a.hsaco -o b.s").exits(0);
    desk.run("asm b.s -o b.hsaco").exits(0);
    for (options, output) in [("a.hsaco", "c.hsaco"), ("a.hsaco", "c.co"), ("a.hsaco --emit object", "c")] {
        desk.run(&format!("fix {options} -o {output}")).exits(0);
        assert_eq!(desk.get(output), desk.get("b.hsaco"));
    }
    desk.run("fix a.s -o d.hsaco").exits(0);
    assert!(desk.get("d.hsaco").starts_with(b"\x7fELF"));
    desk.run("verify b.hsaco d.hsaco").exits(0);
    desk.run("fix a.hsaco --emit asm -o e.co").exits(0);
    assert_eq!(desk.get("e.co"), desk.get("b.s"));
    desk.run("fix a.s --emit object -o a.s").refuses(&["a.s"]);
    desk.run("fix a.hsaco -o a.hsaco").refuses(&["a.hsaco"]);
}

#[test]
fn an_allowed_fault_that_has_no_cure_is_left_and_named() {
    let race = include_str!("../../scenarios/cases/workgroup/lds-reuse-no-barrier-bad.s");
    let desk = Desk::with("a.s", race.replace("s_waitcnt", "; s_waitcnt"));
    desk.run("fix a.s --workgroup 128 -o b.s").refuses(&["`--allow lds-race` repairs the rest"]);
    desk.run("fix a.s --workgroup 128 -o b.s --allow lds-race").exits(0).prints(&["left NOT repaired", "added"]);
    desk.run("verify b.s --workgroup 128").exits(1);
    desk.run("verify b.s --workgroup 128 --allow lds-race").exits(0);

    desk.put("a.s", "ds_load_b32 v0, v0\nv_cvt_scale_pk8_f32_bf8 v[0:7], v[0:1], v9\ns_endpgm\n");
    desk.run("fix a.s --target gfx1250 -o b.s").refuses(&["result-overlap"]);
    desk.run("fix a.s --target gfx1250 -o b.s --allow result-overlap,read-before-load").exits(0);
    desk.run("verify b.s --target gfx1250 --allow result-overlap").exits(0).prints(&["1 fault allowed"]);
}

#[test]
fn a_prefetch_from_the_pc_does_not_pin_the_code() {
    let code = "s_get_pc_i64 s[0:1]\nACCESS\nds_load_b32 v1, v0\nv_mov_b32 v2, v1\ns_endpgm\n";
    let fix = |access| Desk::new().pipe("fix - --target gfx1250 -o b.s", code.replace("ACCESS", access));
    fix("s_prefetch_inst s[0:1], 0x10, s2, 0").exits(0);
    fix("s_load_b32 s2, s[0:1], 0x10").refuses(&["a fixed offset from the PC"]);
}
