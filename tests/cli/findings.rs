//! How the text of `verify` joins, orders and shortens many findings.

use crate::{Desk, Run, kernels};

const READS: &str = "ds_read_b32 v1, v0\nds_read_b32 v2, v0 offset:4\nds_read_b32 v3, v0 offset:8\n";
const DISPUTED: &str = "v_cmp_eq_u32 vcc, v0, v20\nv_cndmask_b32 v21, v0, v20, vcc\n";

fn verify(code: &str, options: &str) -> Run {
    Desk::with("a.s", format!("{code}s_endpgm\n")).run(&format!("verify a.s --target gfx942:xnack- {options}"))
}

fn lines_with<'a>(run: &'a Run, start: &str) -> Vec<&'a str> {
    run.out.lines().filter(|line| line.starts_with(start)).collect()
}

#[test]
fn faults_that_one_wait_cures_are_one_diagnostic() {
    let code = format!("{READS}v_add_f32 v5, v1, v1\nds_read_b32 v4, v0\nv_mul_f32 v6, v2, v2\n");
    let run = verify(&code, "").exits(1);
    assert_eq!(lines_with(&run, "error").len(), 1);
    run.prints(&["insert `s_waitcnt lgkmcnt(1)` before it, which also cures 1 later fault, at line 6", "2 errors"]);
    assert_eq!(verify(&code, "--format json").json()["kernels"][0]["faults"].as_array().unwrap().len(), 2);
    assert_eq!(verify(&code, "--format sarif").json()["runs"][0]["results"].as_array().unwrap().len(), 2);
}

#[test]
fn a_wait_cures_no_later_load_and_no_path_that_passes_it() {
    let later_load = format!("{READS}v_add_f32 v5, v1, v1\nds_read_b32 v4, v0\nv_mul_f32 v6, v4, v4\n");
    let side_path = format!("{READS}s_cbranch_scc1 join\nv_add_f32 v5, v1, v1\njoin:\nv_mul_f32 v6, v2, v2\n");
    for code in [later_load, side_path] {
        let run = verify(&code, "").exits(1);
        assert!(lines_with(&run, "error").len() == 2 && !run.out.contains("also cures"), "{}", run.out);
    }
}

#[test]
fn repeats_are_listed_under_their_first() {
    let code = "ds_read_b32 v1, v0\nv_add_f32 v5, v1, v1\n".repeat(3);
    let run = verify(&code, "").prints(&["a repair at 2 more places: line 4, line 6", "3 errors"]);
    assert_eq!(lines_with(&run, "error").len(), 1);
    assert_eq!(lines_with(&verify(&code, "--show all"), "  = fix").len(), 3);
}

#[test]
fn errors_come_first_and_those_with_least_slack_first_of_all() {
    let far = format!("ds_read_b32 v1, v0\n{}v_add_f32 v5, v1, v1\n", "v_mov_b32 v9, v0\n".repeat(200));
    let run = verify(&format!("{DISPUTED}{far}ds_read_b32 v2, v0\nv_mul_f32 v6, v2, v2\n"), "--show all");
    let places =
        ["`v_mul_f32` reads v2", "`v_add_f32` reads v1", "warning[hazard]"].map(|it| run.out.find(it).unwrap());
    assert!(places.is_sorted(), "{}", run.out);
}

#[test]
fn disputed_warnings_take_a_line_for_each_rule_unless_they_are_asked_for() {
    let code = DISPUTED.repeat(50);
    let run = verify(&code, "").exits(0).prints(&["0 errors, 50 warnings", "--show"]);
    assert_eq!(lines_with(&run, "warning"), ["warning[hazard]: valu-sgpr-valu (disputed) at a.s:2 and 49 more places"]);
    for options in ["--show warnings", "--deny warnings"] {
        assert!(!verify(&code, options).prints(&["= fix: insert `s_nop", "49 more places"]).out.contains("--show"));
    }
}

#[test]
fn any_number_of_findings_fits_a_few_screens() {
    let loads = ["ds_read_b32 v1, v0", "ds_read_u8 v1, v0", "ds_read_i8 v1, v0", "ds_read_u16 v1, v0"];
    let patterns = |types: &[&str]| {
        let operations = ["and", "or", "xor", "xnor", "lshlrev", "lshrrev"].map(|name| format!("v_{name}_b32"));
        let compares =
            ["eq", "lt", "gt", "le", "ge"].map(|name| types.iter().map(move |it| format!("v_cmp_{name}_{it}")));
        let uses = operations
            .map(|name| name + " v2")
            .into_iter()
            .chain(compares.into_iter().flatten().map(|name| name + " vcc"));
        String::from_iter(uses.flat_map(|used| loads.map(|load| format!("{load}\n{used}, v1, v1\ns_nop 7\n"))))
    };
    let few = verify(&patterns(&[]), "").exits(1).prints(&["24 errors", "not shown: advice"]);
    assert!(few.out.lines().count() <= 50 && lines_with(&few, "error").len() == 24, "{}", few.out);
    assert_eq!(verify(&patterns(&[]), "--show errors").out.matches("= fix").count(), 24);
    let summary = verify(&patterns(&[]), "--summary");
    assert!(lines_with(&summary, "error").len() == 24 && !summary.out.contains("= fix"));

    let types = ["u32", "i32", "f32", "u16", "i16", "f16"];
    let code = patterns(&types) + &patterns(&types).replace("v_cmp_", "v_cmpx_");
    let many = verify(&code, "").exits(1).prints(&["288 errors", "not shown: 63 errors"]);
    assert!(many.out.lines().count() < 300);
}

#[test]
fn a_sweep_ends_with_its_rules_and_its_worst_functions() {
    let desk = Desk::with("a.s", kernels(30, 0));
    desk.put("b.s", format!("{READS}v_add_f32 v5, v1, v1\nv_add_f32 v5, v2, v2\n{DISPUTED}s_endpgm\n"));
    let run = desk.run("verify a.s b.s --target gfx942:xnack- --summary").exits(1).prints(&[
        "errors  warnings  functions  rule\n    17         0         16  read-before-load\n     0         1          1  valu-",
        "errors  warnings  worst functions\n     2         1  `kernel` in b.s\n     1         0  `k1` in a.s\n",
    ]);
    assert_eq!(run.out.matches("` in a.s").count(), 9);
}
