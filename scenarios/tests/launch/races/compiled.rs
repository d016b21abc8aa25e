//! Locks and flags as clang compiles them.

use super::rules;
use crate::common::compile;
use crate::fences::FAMILIES;
use crate::portable::{keys, source};
use crate::snippet::words;
use crate::{assert_none, complaints, plan, run};
use scenarios::launch::{Findings, Plan};
use sim::run::FaultKind;
use std::path::Path;

const RUNS: u32 = 4;
/// Where the data is, and where the lock or the flag is.
const PLACES: [&str; 4] = ["global_global", "global_lds", "lds_global", "lds_lds"];

/// Runs a kernel of `within.cl`.
fn launch(code: &Path, kernel: &str) -> (Plan, Findings) {
    let plan = plan(code, kernel, &keys("256", "256", "zeros 8 u32; zeros 8 u32"));
    let mut findings = run(&plan, RUNS);
    // The compiler's own hazards on RDNA are not the subject.
    findings.faults.retain(|seen| seen.first.kind != FaultKind::Hazard);
    (plan, findings)
}

#[test]
#[ignore = "needs clang 22"]
fn locks_and_flags_within_a_workgroup_order_what_they_guard() {
    let kernels = ["lock", "turn", "ticket", "last", "guess"].map(|way| PLACES.map(|places| format!("{way}_{places}")));
    let mut all = Vec::new();
    for target in FAMILIES {
        let code = compile(&source("sync/within"), target, "-O2");
        for kernel in kernels.iter().flatten().map(String::as_str).chain(["ring"]) {
            let (plan, findings) = launch(code.path(), kernel);
            all.extend(complaints(&plan, &findings).into_iter().map(|text| format!("{kernel}: {text}")));
            assert_eq!(words(&findings, 0)[0], 10, "{target}: {kernel}");
        }
    }
    assert_none(all);
}

#[test]
#[ignore = "needs clang 22"]
fn what_no_one_lock_guards_is_an_error_in_every_run() {
    for target in FAMILIES {
        let code = compile(&source("sync/within"), target, "-O2");
        for (way, places) in ["beside_lock", "two_locks"].into_iter().flat_map(|way| PLACES.map(|it| (way, it))) {
            let (_, findings) = launch(code.path(), &format!("{way}_{places}"));
            let rule = if places.starts_with("lds") { "lds-race" } else { "global-race" };
            assert_eq!(rules(&findings), [rule], "{target}: {way}_{places}");
            let is_always_error = findings.faults.iter().any(|seen| seen.first.is_error() && seen.runs == RUNS);
            assert!(is_always_error, "{target}: {way}_{places}");
        }
    }
}

#[test]
#[ignore = "needs clang 22"]
fn a_handover_among_more_waves_than_a_clock_names_is_clean() {
    const ITEMS: u32 = 300 * 128;
    for target in ["gfx950", "gfx1250"] {
        let code = compile(&source("sync/handover"), target, "-O2");
        for (kernel, buffers) in [("chain", 2), ("last_group", 3)] {
            let arguments = vec![format!("zeros {ITEMS} u32"); buffers].join(";");
            let plan = plan(code.path(), kernel, &keys(&ITEMS.to_string(), "128", &arguments));
            assert_none(complaints(&plan, &run(&plan, 1)));
        }
    }
}

#[test]
#[ignore = "needs clang 22"]
fn races_and_flags_are_told_apart() {
    let kernels: [(&str, &str, &[&str]); 8] = [
        ("search", "256", &["lds-race"]),
        ("filter", "256", &["lds-race"]),
        ("queue", "256", &["lds-race"]),
        ("reread", "512", &["global-race"]),
        ("clear", "256", &["global-race"]),
        ("spin_in_helper", "256", &[]),
        ("spin_counting", "256", &[]),
        ("spin_with_timeout", "256", &[]),
    ];
    let mut wrong = Vec::new();
    for target in ["gfx950", "gfx1250"] {
        let code = compile(&source("sync/patterns"), target, "-O2");
        for (kernel, grid, expected) in kernels {
            let plan = plan(code.path(), kernel, &keys(grid, "256", "range 1024 u32; zeros 8 u32; zeros 512 u32"));
            let findings = run(&plan, 1);
            if rules(&findings) != expected || findings.stop.is_some() {
                wrong.push(format!("{target}: {kernel}: {:?}, {:?}", rules(&findings), findings.stop));
            }
        }
    }
    assert_none(wrong);
}
