//! A large launch finds its hazards from the paths of its waves. They must be those that timed waves run into.

use crate::snippet::words;
use crate::threads::{launch, on_any_threads, on_one_chip};
use hardware::Severity;
use scenarios::launch::Findings;
use sim::run::{Fault, FaultKind, Options};

const GROUPS: u32 = 32;
/// A VALU writes part of an address, which `CURE` then makes a matter of dispute, and `CONSUMER` uses too soon.
const PRODUCER: &str = "v_readfirstlane_b32 s6, v7";
const CURE: &str = "s_mov_b32 s6, s8";
const CONSUMER: &str = "global_load_dword v6, v5, AT|wait";

/// The weight of each hazard of `code`, and how often it is seen.
#[track_caller]
fn hazards(code: &str) -> Vec<(Severity, u64)> {
    let code = format!("s_mov_b32 s8, s6|v_mov_b32 v7, s6|s_nop 4|{code}");
    let (shared, timed) = (on_any_threads(&launch(GROUPS, &code), Options::default()), on_one_chip(GROUPS, &code));
    let of = |findings: &Findings| {
        Vec::from_iter(findings.faults.iter().map(|seen| seen.first.clone()).filter(|it| it.kind == FaultKind::Hazard))
    };
    let but_for_timing =
        |it: Fault| format!("{:?}", (it.consumer, it.producer, it.rule, it.doubt, it.detail, it.times));
    let [by_paths, by_waves] = [&shared, &timed].map(|it| Vec::from_iter(of(it).into_iter().map(but_for_timing)));
    assert_eq!(by_paths, by_waves, "{code}");
    let output = |findings: &Findings| findings.stop.is_none().then(|| words(findings, 0));
    assert_eq!(output(&shared), output(&timed), "{code}");
    of(&shared).iter().map(|fault| (fault.severity, fault.times)).collect()
}

#[test]
fn only_the_waves_that_take_a_path_have_its_hazard() {
    let code = format!("s_bitcmp1_b32 s2, 0|{PRODUCER}|{CURE}|s_cbranch_scc1 near|s_nop 4|near:|{CONSUMER}");
    assert_eq!(hazards(&code), [(Severity::Warning, u64::from(GROUPS) / 2)]);
}

#[test]
fn a_hazard_stays_open_around_a_loop_of_any_length() {
    // Each workgroup makes one trip more than the one before. With the greater number they outgrow the tree of paths.
    for least_trips in [1, 2100] {
        let code = format!(
            "s_add_u32 s9, s2, {least_trips}|again:|{CONSUMER}|s_sub_u32 s9, s9, 1|s_cmp_eq_u32 s9, 0
            {PRODUCER}|{CURE}|s_cbranch_scc0 again"
        );
        let jumps = (0..u64::from(GROUPS)).map(|group| group + least_trips - 1).sum();
        assert_eq!(hazards(&code), [(Severity::Warning, jumps)]);
    }
}

#[test]
fn the_last_instruction_can_be_the_consumer() {
    let store = "s_lshl_b32 s9, s2, 2|s_store_dword s2, OUT, s9 glc|wait|s_branch end|end:";
    assert_eq!(hazards(store), [(Severity::Warning, GROUPS.into())]);
}

#[test]
fn a_run_that_stops_has_the_hazards_up_to_there() {
    let one = format!("{PRODUCER}|{CURE}|{CONSUMER}");
    assert_eq!(hazards(&format!("s_cmp_eq_u32 s2, 0|s_cbranch_scc0 end|{one}|s_trap 2|{one}|end:")).len(), 1);
}

#[test]
fn an_error_in_one_wave_still_gives_the_old_value() {
    let code = format!(
        "v_mov_b32 v8, 5|s_nop 4|s_cmp_eq_u32 s2, {}|v_mov_b32 v8, 6|s_cbranch_scc1 near|s_nop 4
        near:|v_mov_b32_dpp v6, v8 quad_perm:[0,1,2,3]|global_store_dword v5, v6, OUT",
        GROUPS - 1
    );
    assert_eq!(hazards(&code), [(Severity::Error, 1)]);
    let stored = words(&on_any_threads(&launch(GROUPS, &code), Options::default()), 0);
    assert_eq!(stored[GROUPS as usize - 2..][..2], [6, 5]);
}

#[test]
fn a_hazard_stays_open_through_a_call_and_its_return() {
    let code =
        format!("s_branch main|callee:|{PRODUCER}|{CURE}|s_setpc_b64 s[20:21]|main:|s_call_b64 s[20:21], callee");
    assert_eq!(hazards(&format!("{code}|{CONSUMER}")), [(Severity::Warning, GROUPS.into())]);
}

#[test]
fn what_vskip_skips_gives_no_wait_state() {
    let code = format!("{PRODUCER}|{CURE}|s_setvskip 1, 0|v_nop|v_nop|v_nop|v_nop|v_nop|s_setvskip 0, 0|{CONSUMER}");
    assert_eq!(hazards(&code).len(), 1);
}
