//! What `verify` prints, and how it exits.

use crate::{Desk, STALE, kernels, sound};
use serde_json::json;

#[test]
fn json_has_the_keys_that_scripts_rely_on() {
    let report = Desk::with("a.s", STALE).run("verify a.s --format json").exits(1).json();
    let expected = json!({
        "/schema": 1,
        "/kernels/0/file": "a.s",
        "/kernels/0/target": "gfx942:xnack-",
        "/kernels/0/instructions": 4,
        "/kernels/0/complete": true,
        "/kernels/0/faults/0/kind": "missing-wait",
        "/kernels/0/faults/0/severity": "error",
        "/kernels/0/faults/0/rule": "read-before-load",
        "/kernels/0/faults/0/address": 12,
        "/kernels/0/faults/0/line": 4,
        "/kernels/0/faults/0/producer": {"address": 0, "line": 2},
        "/kernels/0/faults/0/fix": "s_waitcnt vmcnt(0)",
        "/kernels/0/waits/0/address": 8,
        "/kernels/0/waits/0/line": 3,
        "/kernels/0/waits/0/text": "s_waitcnt lgkmcnt(0)",
        "/kernels/0/waits/0/verdict": "redundant",
        "/kernels/0/waits/0/suggestion": null,
        "/totals/kernels": 1,
        "/totals/instructions": 4,
        "/totals/errors": 1,
        "/totals/warnings": 0,
        "/totals/incomplete": 0,
        "/totals/verdicts": {"redundant": 1},
    });
    for (pointer, value) in expected.as_object().unwrap() {
        assert_eq!(report.pointer(pointer), Some(value), "{pointer}");
    }
    assert!(report["kernels"][0]["waits"][0]["stall_cycles"].is_u64());
}

#[test]
fn a_summary_leaves_out_the_waits_and_keeps_the_totals() {
    let desk = Desk::with("a.s", STALE);
    let report = desk.run("verify a.s --format json --summary").json();
    assert_eq!(report["kernels"][0].get("waits"), None);
    assert_eq!(report["totals"], desk.run("verify a.s --format json").json()["totals"]);
    let text = desk.run("verify a.s --summary").prints(&["error[missing-wait]", "1 redundant"]);
    assert!(!text.out.contains("advice"));
}

#[test]
fn a_diagnostic_shows_both_instructions_the_rule_the_witness_and_the_fix() {
    Desk::with("a.s", STALE).run("verify a.s").exits(1).prints(&[
        "error[missing-wait]: `v_add_f32` reads v1 while `global_load_dword` may be in flight",
        "--> a.s:4:1",
        "2 | global_load_dword v1, v0, s[0:1]",
        "3 | s_waitcnt lgkmcnt(0)",
        "= rule: read-before-load: ",
        "= evidence: ",
        "in flight (vmcnt = 1)",
        "seen in 8 of 8 random runs",
        "= fix: insert `s_waitcnt vmcnt(0)` before it",
        "advice[redundant]: `s_waitcnt lgkmcnt(0)` can be deleted",
        "1 function, 4 instructions: 1 error, 0 warnings",
    ]);
}

#[test]
fn a_fault_in_a_binary_shows_disassembly() {
    let desk = Desk::with("a.s", kernels(2, 0));
    desk.run("asm a.s -o a.hsaco").exits(0);
    desk.run("verify a.hsaco").exits(1).prints(&[
        "--> a.hsaco: k1+0xc\n",
        "0x0  global_load_dword v1, v0, s[0:1]",
        "0x8  s_waitcnt lgkmcnt(0)",
        "0xc  v_add_f32_e32 v2, v1, v1",
    ]);
    assert!(desk.run("verify a.hsaco --format json").json()["kernels"][1]["faults"][0]["line"].is_null());
}

#[test]
fn a_fault_in_a_macro_shows_the_body_and_each_call() {
    let desk = Desk::with("inc/use.inc", ".macro use r\n  v_add_f32 v2, \\r, v0\n.endm\n");
    desk.put(
        "a.s",
        ".include \"use.inc\"\n.macro outer\n  use v[N]\n.endm\nglobal_load_dword v1, v0, s[0:1]\nouter\ns_endpgm\n",
    );
    let command = "verify a.s --target gfx942:xnack- -I inc --defsym N=1";
    desk.run(command).exits(1).prints(&["use.inc:2:3", "in this call of `use`", "in this call of `outer`"]);
    assert_eq!(desk.run(&format!("{command} --format json")).json()["kernels"][0]["faults"][0]["line"], 6);
}

#[test]
fn the_printed_command_replays_the_witness() {
    let desk = Desk::with("it's here.s", "global_load_dword v1, v0, s[0:1]\nv_add_f32 v2, v[N], v0\ns_endpgm\n");
    let run = desk.run("verify \"it's here.s\" --target gfx942 --defsym N=1").exits(1);
    let command = run.out.lines().find_map(|line| line.split_once("= replay: wavesim ")).unwrap().1;
    desk.run(command).exits(0).prints(&["replay of read-before-load on v1", "line 1  vmcnt=1", "too early: "]);
    assert_eq!(desk.run(&format!("{command} --format json")).json()["replays"][0]["timeline"][1]["address"], 8);
    desk.run(&command.replace("0x8", "0xc")).refuses(&["no fault or needed wait has a witness at 0xc"]);
}

#[test]
fn the_printed_command_replays_both_waves_of_a_fault_in_lds() {
    let copy_in_flight = include_str!("../../scenarios/cases/workgroup/pipeline-weak-count-bad.s");
    let race = include_str!("../../scenarios/cases/workgroup/lds-reuse-no-barrier-bad.s");
    let faults = [
        (copy_in_flight, "gfx950:xnack- --workgroup 128", "in flight (vmcnt = 2)"),
        (race, "gfx1100 --workgroup 64", "no barrier held it back"),
    ];
    for (case, options, saw) in faults {
        let desk = Desk::with("a.s", case);
        let run = desk.run(&format!("verify a.s --target {options}")).exits(1);
        let command = run.out.lines().find_map(|line| line.split_once("= replay: wavesim ")).unwrap().1;
        desk.run(command).exits(0).prints(&["\nwave 0:\n", "\nwave 1:\n", saw]);
        let json = desk.run(&format!("{command} --format json")).json();
        let timeline = json["replays"][0]["timeline"].as_array().unwrap();
        assert_eq!(timeline[0]["wave"].as_u64().map(|first| 1 - first), timeline.last().unwrap()["wave"].as_u64());
    }
}

#[test]
fn a_needed_wait_has_a_reason_and_a_replay() {
    let desk = Desk::with("a.s", sound());
    desk.run("verify a.s --waits").exits(0).prints(&[
        "line 3  s_waitcnt vmcnt(0)  needed",
        "read-before-load on v1: `v_add_f32` at line 4 after `global_load_dword` at line 2",
    ]);
    desk.run("verify a.s --replay 8").exits(0).prints(&["with the `s_waitcnt` at line 3 "]);
}

#[test]
fn advice_says_when_two_waits_cover_each_other() {
    let desk = Desk::with("a.s", sound().replace("s_waitcnt vmcnt(0)\n", &"s_waitcnt vmcnt(0)\n".repeat(2)));
    let run = desk.run("verify a.s").exits(0);
    run.prints(&[
        "this and line 4 cover each other",
        "this and line 3 cover each other",
        "needless waits and nops cost",
    ]);
}

#[test]
fn warnings_and_advice_fail_only_when_denied() {
    // A function that is no kernel may be entered with anything in flight.
    let function = ".text\n.type f,@function\nf:\nv_add_f32 v0, v0, v0\ns_setpc_b64 s[30:31]\n";
    let desk = Desk::with("f.s", function);
    desk.put("a.s", sound().replace("s_endpgm", "s_waitcnt vmcnt(0)\ns_endpgm"));
    desk.run("verify f.s --target gfx942").exits(0).prints(&["warning[missing-wait]"]);
    desk.run("verify f.s --target gfx942 --deny warnings").exits(1);
    desk.run("verify a.s --deny warnings,too-strong").exits(0);
    desk.run("verify a.s --deny redundant").exits(1);
}

#[test]
fn incomplete_code_is_never_clean() {
    let desk = Desk::with("a.s", sound().replace("s_endpgm", ".long 0xffffffff\ns_endpgm"));
    desk.run("verify a.s").exits(3).prints(&["incomplete: ", "a.s:5:1", "1 function NOT checked completely"]);
    assert_eq!(desk.run("verify a.s --format json").json()["kernels"][0]["complete"], false);
    desk.put("b.s", STALE);
    desk.run("verify a.s b.s").exits(1);
}

#[test]
fn sarif_places_results_and_lists_their_rules() {
    let sarif = Desk::with("a b.s", STALE).run("verify 'a b.s' --format sarif").exits(1).json();
    let run = &sarif["runs"][0];
    assert_eq!((&sarif["version"], &run["results"][0]["level"]), (&json!("2.1.0"), &json!("error")));
    assert_eq!(
        run["results"][0]["locations"][0]["physicalLocation"],
        json!({"artifactLocation": {"uri": "a%20b.s"}, "region": {"startLine": 4}})
    );
    let keys = |list: &serde_json::Value, key| list.as_array().unwrap().iter().map(|item| item[key].clone()).collect();
    let (cited, listed): (Vec<_>, Vec<_>) =
        (keys(&run["results"], "ruleId"), keys(&run["tool"]["driver"]["rules"], "id"));
    assert_eq!(cited, ["read-before-load", "redundant"]);
    assert_eq!(listed, cited);
}

#[test]
#[cfg(unix)]
fn control_characters_never_reach_the_terminal() {
    let (path, name) = ("a\u{1b}[2J.s", "k\u{1b}\u{9b}\u{202e}");
    let text = kernels(2, 0).replace("k1", &format!("\"{name}\"")).replace("v1, v1\n", "v1, v1 ; \u{1b}]0;x\u{7}\n");
    let desk = Desk::with(path, &text);
    desk.put("bad.s", text + "v_\u{1b}[31m\n");
    desk.run(&format!("asm '{path}' -o a.hsaco")).exits(0);
    let verify =
        ["", "--waits", "--replay 12", "--format json", "--format sarif"].map(|o| format!("verify '{path}' {o}"));
    let others =
        ["verify a.hsaco", "disasm a.hsaco", "verify bad.s", "verify gone\u{1b}.s", "verify a.hsaco --target \u{9b}"];
    for command in verify.iter().map(String::as_str).chain(others) {
        let run = desk.run(command);
        let all = run.out + &run.err;
        assert!(!all.is_empty() && !all.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\u{7}']), "{command:?}: {all:?}");
    }
    assert_eq!(desk.run("verify a.hsaco --format json").column("name")[1], name);
}

#[test]
fn copies_of_a_line_share_one_diagnostic_and_get_no_advice_that_one_of_them_forbids() {
    let body = "global_load_dword v1, v0, s[0:1]\ns_waitcnt lgkmcnt(0)\nv_add_f32 v2, \\r, v0\ns_waitcnt vmcnt(0)";
    let text = format!(".macro m r\n{body}\n.endm\nm v1\nm v1\ns_load_dword s4, s[0:1], 0\nm s4\ns_endpgm");
    let run = Desk::with("a.s", text).run("verify a.s --target gfx942:xnack-").exits(1).prints(&[
        "= expanded: v_add_f32_e32 v2, v1, v0",
        "= also: in 1 more expansion of this line, at 0x20",
        "2 errors",
    ]);
    assert_eq!(run.out.matches("error[").count(), 1);
    assert!(!run.out.contains("`s_waitcnt lgkmcnt(0)` can be deleted"), "{}", run.out);
}

#[test]
fn a_comment_allows_one_rule_at_one_place() {
    let run = |text: String, options: &str| Desk::with("a.s", text).run(&format!("verify a.s {options}"));
    let beside = |rule: &str| STALE.replace("v1, v1", &format!("v1, v1 ; wavesim: allow({rule})"));
    run(beside("read-before-load"), "").exits(0).prints(&["0 errors, 0 warnings, 1 fault allowed"]);
    run(STALE.replace("v_add", "// wavesim: allow(a, read-before-load)\nv_add"), "").exits(0);
    run(beside("read-befor-load"), "").exits(1).prints(&["allows `read-befor-load`, not `read-before-load`"]);
    run(STALE.replace("cnt(0)", "cnt(0) ; wavesim: allow(read-before-load)"), "").exits(1);

    let json = run(beside("read-before-load"), "--format json").json();
    assert_eq!((&json["kernels"][0]["allowed"][0]["line"], &json["totals"]["allowed"]), (&json!(4), &json!(1)));
    let sarif = run(beside("read-before-load"), "--format sarif").json();
    assert_eq!(sarif["runs"][0]["results"][0]["suppressions"], json!([{"kind": "inSource"}]));

    let spare = sound().replace("s_endpgm", "s_nop 0 ; wavesim: allow(redundant)\ns_endpgm");
    run(spare, "--deny redundant").exits(0).prints(&["1 kept"]);
}

#[test]
fn an_option_allows_one_rule_at_one_place_of_a_binary() {
    let desk = Desk::with("a.s", kernels(4, 0));
    desk.run("asm a.s -o a.hsaco").exits(0);
    desk.run("verify a.hsaco --allow read-before-load@k1+0xc").exits(1).prints(&["k3+0xc", "1 fault allowed"]);
    desk.run("verify a.hsaco --allow read-before-load@k1+0xc --allow read-before-load@k3+12").exits(0);
    desk.run("verify a.hsaco --allow read-befor-load@k1+0xc").refuses(&["did you mean `read-before-load`"]);
}

#[test]
fn an_option_allows_a_rule_everywhere() {
    let desk = Desk::with("a.s", kernels(4, 0));
    desk.run("verify a.s --allow read-before-load").exits(0).prints(&["0 errors, 0 warnings, 2 faults allowed"]);
    desk.run("verify a.s --allow valu-exec-dpp").exits(1);
    desk.run("verify a.s --allow read-before-load --deny redundant").exits(1);
    desk.run("verify a.s --allow redundant,read-before-load --deny redundant").exits(0).prints(&["2 kept"]);
    desk.run("verify a.s --allow read-befor-load").refuses(&["did you mean `read-before-load`"]);
    desk.run("verify a.s --allow incomplete").refuses(&["`incomplete` is no rule that can be allowed"]);
}

#[test]
fn explain_knows_rules_and_verdicts() {
    let desk = Desk::new();
    desk.run("explain").exits(0).prints(&["\nread-before-load ", "\ntoo-strong ", "\nvalu-exec-dpp "]);
    desk.run("explain valu-exec-dpp").exits(0).prints(&["severity: error", "up to 5 wait states", "gfx942"]);
    desk.run("explain valu-exec").refuses(&["no rule or verdict is named `valu-exec`"]);
}

#[test]
fn a_load_at_the_end_of_a_fragment_is_not_said_to_meet_itself() {
    let run = Desk::new().pipe("verify - --target gfx942", "global_load_dword v1, v0, s[0:1]").exits(0);
    run.prints(&["the code is left while `global_load_dword` may still write v1", "other code follows"]);
}
