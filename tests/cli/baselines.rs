//! `verify --write-baseline` and `--baseline`.

use crate::{Desk, Run, STALE, kernels, sound};
use serde_json::{Value, json};

const BROKEN: &str = "global_load_dword v1, v0, s[0:1]\nv_add_f32 v2, v1, v1\n";
const REPAIRED: &str = "global_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\nv_add_f32 v2, v1, v1\n";
const OTHER: &str = "v_mov_b32 v9, v0\n";

fn code(parts: &[&str]) -> String {
    format!(".amdgcn_target \"amdgcn-amd-amdhsa--gfx942:xnack-\"\n{}s_endpgm\n", parts.concat())
}

/// The JSON report on `new`, with the baseline of `old`.
fn edited(old: &[&str], new: &[&str]) -> Run {
    let desk = Desk::with("a.s", code(old));
    desk.run("verify a.s --write-baseline b.json").exits(0);
    desk.put("a.s", code(new));
    desk.run("verify a.s --baseline b.json --format json")
}

fn new_lines(run: Run) -> Vec<Value> {
    run.json()["kernels"][0]["faults"].as_array().unwrap().iter().map(|fault| fault["line"].clone()).collect()
}

#[test]
fn edits_elsewhere_leave_a_fault_covered() {
    for new in [&[BROKEN][..], &[OTHER, BROKEN], &[BROKEN, OTHER], &["s_nop 0\n\n", OTHER, BROKEN, OTHER]] {
        let totals = &edited(&[BROKEN], new).exits(0).json()["totals"];
        assert_eq!((&totals["errors"], &totals["baselined"]), (&json!(0), &json!(1)));
    }
    let far = OTHER.repeat(6);
    edited(&[&far, BROKEN], &[REPAIRED, &far, BROKEN]).exits(0);
    let branch = "s_load_dword vcc_lo, s[0:1], 0\ns_cbranch_vccz end\n";
    edited(&[branch, "end:\n"], &[branch, OTHER, "end:\n"]).exits(0).prints(&["\"baselined\":2"]);
}

#[test]
fn a_new_fault_of_the_same_rule_is_never_covered() {
    let (renamed, far) = (BROKEN.replace("v1", "v3"), OTHER.repeat(6));
    assert_eq!(new_lines(edited(&[BROKEN], &[BROKEN, &renamed]).exits(1)), [5]);
    assert_eq!(new_lines(edited(&[BROKEN], &[&renamed]).exits(1)), [3]);
    assert_eq!(new_lines(edited(&[BROKEN], &[BROKEN, BROKEN]).exits(1)).len(), 1);
    assert_eq!(new_lines(edited(&[&far, BROKEN], &[BROKEN, &far, BROKEN]).exits(1)), [3]);
    assert_eq!(new_lines(edited(&[BROKEN], &[REPAIRED, BROKEN]).exits(1)), [6]);
    // The copies of an unrolled loop differ in nothing but their number.
    let unrolled = |broken| Vec::from_iter((0..9).map(|copy| if copy == broken { BROKEN } else { REPAIRED }));
    edited(&unrolled(4), &unrolled(4)).exits(0);
    edited(&unrolled(4), &unrolled(5)).exits(1);
}

#[test]
fn a_new_early_use_does_not_hide_behind_an_old_missing_wait() {
    let (load, early_use) = ("global_load_dword v3, v0, s[2:3]\n", "v_mov_b32 v4, v3\n");
    assert_eq!(new_lines(edited(&[BROKEN], &[load, BROKEN, early_use, early_use]).exits(1)), [5]);
    edited(&[BROKEN], &[load, BROKEN, "s_waitcnt vmcnt(0)\n", early_use]).exits(0);
    edited(&[load, BROKEN, early_use], &[load, BROKEN]).exits(0);
    edited(&[load, BROKEN, early_use], &[OTHER, load, BROKEN, OTHER, early_use]).exits(0);
    assert_eq!(new_lines(edited(&[BROKEN], &[BROKEN, load, early_use, early_use]).exits(1)), [5]);
    // As many instructions as before are early.
    assert_eq!(new_lines(edited(&[BROKEN, "v_mov_b32 v4, v1\n"], &[load, BROKEN, early_use]).exits(1)), [5]);
}

#[test]
fn a_new_hazard_does_not_hide_behind_an_old_one() {
    let old = "v_readfirstlane_b32 s4, v1\nglobal_store_dword v0, v2, s[4:5]\n";
    let early_use = "global_store_dword v0, v3, s[4:5]\n";
    assert_eq!(new_lines(edited(&[old], &[old, early_use]).exits(1)), [4]);
    edited(&[old], &[old, "s_nop 4\n", early_use]).exits(0);
    edited(&[old, early_use], &[OTHER, old, early_use]).exits(0);
}

#[test]
fn a_new_race_does_not_hide_behind_an_old_one() {
    let setup = "v_lshlrev_b32 v1, 2, v0\nv_xor_b32 v2, 0x100, v1\n";
    let store = |offset| format!("ds_write_b32 v1, v0 offset:{offset}\n");
    let load = |offset| {
        format!("ds_read_b32 v3, v2 offset:{offset}\ns_waitcnt lgkmcnt(0)\nglobal_store_dword v1, v3, s[0:1]\n")
    };
    let (stores, old) = (store(0) + &store(4096), load(0));
    assert_eq!(new_lines(edited(&[setup, &stores, &old], &[setup, &stores, &old, &load(4096)]).exits(1)), [9]);
    edited(&[setup, &stores, &old], &[setup, &stores, &old, "s_barrier\n", &load(4096)]).exits(0);
    edited(&[setup, &stores, &old, &load(4096)], &[setup, OTHER, &stores, &old, &load(4096)]).exits(0);
}

#[test]
fn an_allowed_fault_hides_no_other() {
    let allowed = "global_load_dword v3, v0, s[2:3]\nglobal_load_dword v1, v0, s[0:1]\nv_mov_b32 v1, 0\n";
    let desk = Desk::with("a.s", code(&[allowed, "v_mov_b32 v4, v3\n"]));
    assert_eq!(new_lines(desk.run("verify a.s --allow write-before-load --format json").exits(1)), [5]);
    desk.run("verify a.s --allow write-before-load,read-before-load").exits(0);
    desk.run("verify a.s --allow write-before-load --write-baseline b.json").exits(0);
    desk.run("verify a.s --allow write-before-load --baseline b.json").exits(0);
    // Later uses of the same result follow from what is allowed.
    desk.put("a.s", code(&[BROKEN.trim_end(), " ; wavesim: allow(read-before-load)\nv_mov_b32 v4, v1\n"]));
    desk.run("verify a.s").exits(0);
}

#[test]
fn a_second_producer_does_not_hide_behind_one_that_is_allowed_or_in_the_baseline() {
    let loads = "global_load_dword v1, v0, s[0:1]\nglobal_load_dword v5, v0, s[0:1]\n";
    let uses = "v_add_f32 v2, v5, v5 ; wavesim: allow(read-before-load)\nv_add_f32 v3, v1, v5\n";
    for start in ["", "s_branch end\n"] {
        Desk::with("a.s", code(&[start, loads, uses, "s_endpgm\nend:\n"]))
            .run("verify a.s")
            .exits(1)
            .prints(&["1 error"]);
    }
    let with_first = |first: &str| code(&[first, "global_load_dword v5, v0, s[0:1]\nv_add_f32 v3, v1, v5\n"]);
    let desk = Desk::with("a.s", with_first("v_mov_b32 v1, 0\n"));
    desk.run("verify a.s --write-baseline b.json").exits(0);
    desk.put("a.s", with_first("global_load_dword v1, v0, s[0:1]\n"));
    desk.run("verify a.s --baseline b.json").exits(1);
}

#[test]
fn a_baseline_follows_a_renamed_file_but_not_a_copy() {
    let desk = Desk::with("d/a.s", STALE);
    desk.put("d/clean.s", sound());
    desk.run("verify d --write-baseline b.json").exits(0).prints(&["0 errors, 0 warnings, 1 finding in the baseline"]);
    desk.run("verify ./d/../d/a.s --baseline b.json").exits(0);
    desk.put("d/copy.s", STALE);
    desk.run("verify d --baseline b.json").exits(1).prints(&["copy.s", "1 error"]);
    std::fs::remove_file(desk.path("d/a.s")).unwrap();
    desk.run("verify d --baseline b.json").exits(0);
    desk.put("d/clean.s", STALE);
    desk.run("verify d/clean.s --baseline b.json").exits(1);
}

#[test]
fn fingerprints_are_those_of_the_code_object_and_stand_in_sarif() {
    let desk = Desk::with("a.s", kernels(2, 0));
    desk.run("asm a.s -o a.hsaco").exits(0);
    desk.run("verify a.s --write-baseline b.json").exits(0);
    let report = desk.run("verify a.hsaco --baseline b.json --format json").exits(0).json();
    // Users' files hold this hash, so it may change only with the version.
    let fingerprint = &report["kernels"][1]["baselined"][0]["fingerprint"];
    assert_eq!(fingerprint, "aa958800a2014b4d:1");
    assert!(String::from_utf8(desk.get("b.json")).unwrap().contains("\"aa958800a2014b4d 680c0482 0\""));
    desk.put("a.s", kernels(4, 3));
    let sarif = desk.run("verify a.s --baseline b.json --format sarif --summary").exits(1).json();
    let [old, new] = [0, 1].map(|index| &sarif["runs"][0]["results"][index]);
    assert_eq!(&old["partialFingerprints"]["wavesim/v1"], fingerprint);
    assert_ne!(&new["partialFingerprints"]["wavesim/v1"], fingerprint);
    assert_eq!((&old["baselineState"], &old["suppressions"][0]["kind"]), (&json!("unchanged"), &json!("external")));
    assert_eq!((&new["baselineState"], &new["suppressions"]), (&json!("new"), &Value::Null));
}

#[test]
fn denied_advice_is_recorded_and_unchecked_code_is_not() {
    let desk = Desk::with("a.s", STALE);
    desk.run("verify a.s --write-baseline b.json").exits(0);
    desk.run("verify a.s --baseline b.json --deny redundant").exits(1);
    desk.run("verify a.s --write-baseline b.json --deny redundant").exits(0);
    desk.run("verify a.s --baseline b.json --deny redundant").exits(0).prints(&["2 findings in the baseline"]);
    desk.put("a.s", sound());
    desk.run("verify a.s --baseline b.json").exits(0).prints(&["no longer found: 2 findings"]);
    desk.put("a.s", code(&[BROKEN, ".long 0xffffffff\n"]));
    desk.run("verify a.s --write-baseline b.json").exits(3);
    desk.run("verify a.s --baseline b.json").exits(3);
}

#[test]
fn a_bad_baseline_is_refused_and_no_input_is_replaced() {
    let desk = Desk::with("d/a.s", STALE);
    let record = r#"{"version": 1, "files": {"a.s": {"gfx942": {"k": {"early": [], "rules": {"rule": ["12 zz"]}}}}}}"#;
    let bad = [
        ("", "it is empty"),
        ("<<<<<<< HEAD", "line 1"),
        ("{}", "no `version`"),
        (r#"{"version": 2, "files": 7}"#, "has version 2"),
        (record, "`12 zz` is not the record of a finding"),
    ];
    for (text, why) in bad {
        desk.put("b.json", text);
        desk.run("verify d --baseline b.json").refuses(&["b.json", why]);
    }
    desk.run("verify d --baseline none.json").refuses(&["none.json"]);
    desk.run("verify d/a.s --write-baseline d/a.s").refuses(&["d/a.s"]);
    desk.run("verify d --write-baseline d/a.s").exits(2);
    assert_eq!(desk.get("d/a.s"), STALE.as_bytes());
    desk.run("verify d none.s --write-baseline new.json").exits(2);
    assert!(!desk.path("new.json").exists());
}
