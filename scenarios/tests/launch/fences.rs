//! Kernels of clang that hand data from one workgroup to another: whole, and with a step of a fence taken out.

use crate::common::{TARGETS, compile};
use crate::portable::{keys, source};
use crate::snippet::{saved, words};
use crate::{assert_none, complaints, expect, is_thorough, plan, run};
use scenarios::launch::{Timings, Tolerance};
use sim::run::{Detail, FaultKind, Lack, Options};

/// One chip for each kind of caches.
pub const FAMILIES: [&str; 9] =
    ["gfx600", "gfx803", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200", "gfx1250"];
const ITEMS: u32 = 128;
const GROUPS: u32 = 10;

/// The kernels of `handover.cl`, and how many buffers each takes.
const HANDOVERS: [(&str, usize); 7] = [
    ("chain", 2),
    ("last_group", 3),
    ("locked", 2),
    ("meeting", 3),
    ("ticket_lock", 3),
    ("look_back", 3),
    ("split_k", 2),
];

/// What a kernel of `handover.cl` leaves at `at` in its first buffer.
fn sum(kernel: &str, at: u32) -> f64 {
    let groups = match kernel {
        "chain" | "look_back" => at / ITEMS + 1,
        "meeting" => GROUPS,
        _ => GROUPS * u32::from(at < ITEMS),
    };
    (0..groups).map(|group| f64::from(group * ITEMS + at % ITEMS + 1)).sum()
}

#[test]
#[ignore = "needs clang 22"]
fn right_handovers_are_clean_on_chips_of_any_size() {
    let (targets, runs) = if is_thorough() { (&TARGETS[..], 100) } else { (&FAMILIES[..], 4) };
    let (mut all, items) = (Vec::new(), GROUPS * ITEMS);
    for target in targets {
        let code = compile(&source("sync/handover"), target, "-O2");
        for (kernel, buffers) in HANDOVERS {
            let arguments = vec![format!("zeros {items} u32"); buffers].join(";");
            let mut plan = plan(code.path(), kernel, &keys(&items.to_string(), &ITEMS.to_string(), &arguments));
            expect(&mut plan, 0, (0..items).map(|at| sum(kernel, at)), Tolerance::default());
            // With nine units, two are on one die.
            for compute_units in [1, 4, 9] {
                let options = Options { compute_units, ..Options::default() };
                let timings = Timings { options, runs: runs.try_into().unwrap(), ..Timings::default() };
                all.extend(complaints(&plan, &plan.run(&timings, &mut |_| {}).unwrap()));
            }
        }
    }
    assert_none(all);
}

#[test]
#[ignore = "needs clang 22"]
fn a_handover_without_its_barriers_or_a_step_of_its_fences_is_an_error_in_every_run() {
    const RUNS: u32 = 3;
    let items = GROUPS * ITEMS;
    let steps = [
        ("gfx950", &["s_barrier", "buffer_wbl2", "buffer_inv"][..]),
        ("gfx1250", &["s_barrier", "global_wb", "global_inv", "s_wait_storecnt"]),
    ];
    for (target, steps) in steps {
        let code = compile(&source("sync/handover"), target, "-O2");
        for step in steps {
            let kept = code.text().lines().filter(|line| !line.trim_start().starts_with(step));
            let broken = saved(&Vec::from_iter(kept).join("\n"));
            // Only atomics follow the flag of `split_k`, and they need no invalidate.
            for (kernel, buffers) in HANDOVERS.into_iter().filter(|it| it.0 != "split_k" || !step.ends_with("inv")) {
                let arguments = vec![format!("zeros {items} u32"); buffers].join(";");
                let findings =
                    run(&plan(&broken, kernel, &keys(&items.to_string(), &ITEMS.to_string(), &arguments)), RUNS);
                let mut in_every_run = findings.faults.iter().filter(|seen| seen.runs == RUNS).map(|seen| &seen.first);
                let is_named = in_every_run.any(|fault| {
                    matches!(fault.kind, FaultKind::Race | FaultKind::StaleRead)
                        && fault.is_error()
                        && fault.producer.is_some()
                });
                assert!(is_named, "{target}: {kernel} without {step}");
            }
        }
    }
}

/// The lines of `message`, and the place of its store of the data.
fn message(target: &str) -> (Vec<String>, usize) {
    let lines: Vec<_> = compile(&source("cl/message"), target, "-O2").text().lines().map(str::to_owned).collect();
    let first = lines.iter().position(|line| line.contains("_store_")).unwrap();
    (lines, first)
}

#[test]
#[ignore = "needs clang 22"]
fn each_step_of_a_fence_is_missed() {
    const RUNS: u32 = 4;
    for target in FAMILIES {
        let (lines, data) = message(target);
        let flag = (data + 1..).find(|&at| lines[at].contains("_store_")).unwrap();
        // What is said to be lacking without some lines, and whether any item has read old data.
        let without = |is_dropped: &dyn Fn(usize) -> bool| {
            let kept = (0..lines.len()).filter(|&at| !is_dropped(at)).map(|at| lines[at].clone() + "\n");
            let arguments = "zeros 256 u32; zeros 256 u32; zeros 256 u32";
            let findings =
                run(&plan(&saved(&kept.collect::<String>()), "message", &keys("256", "64", arguments)), RUNS);
            let mut lacks: Vec<_> = (findings.faults.iter())
                .filter_map(|seen| match seen.first.detail {
                    Detail::Missed { lack: Lack::Wait, .. } => Some("wait"),
                    Detail::Missed { lack: Lack::WriteBack, .. } => Some("write-back"),
                    Detail::Missed { lack: Lack::WaitForWriteBack(_), .. } => Some("wait for write-back"),
                    Detail::Missed { lack: Lack::Invalidate(_), .. } => Some("invalidate"),
                    _ => None,
                })
                .collect();
            lacks.dedup();
            (lacks, words(&findings, 0).contains(&0))
        };
        assert_eq!(without(&|_| false), (vec![], false), "{target}");

        let is_in_release = |at: usize, word| (data..flag).contains(&at) && lines[at].contains(word);
        let has_dies = ["gfx942", "gfx950", "gfx1250"].contains(&target);
        let wait = if has_dies { "wait for write-back" } else { "wait" };
        assert_eq!(without(&|at| is_in_release(at, "s_wait")), (vec![wait], true), "{target}");
        if has_dies {
            assert_eq!(without(&|at| is_in_release(at, "_wb")), (vec!["write-back"], true), "{target}");
        }
        let is_invalidate = |line: &&String| line.starts_with('\t') && line.contains("inv") && !line.contains('.');
        let invalidates: std::collections::BTreeSet<_> = lines[flag..].iter().filter(is_invalidate).collect();
        assert!(!invalidates.is_empty(), "{target}");
        for invalidate in invalidates {
            assert_eq!(without(&|at| lines[at] == *invalidate), (vec!["invalidate"], true), "{target}: {invalidate}");
        }
    }
}
