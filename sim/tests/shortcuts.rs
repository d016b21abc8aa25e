//! The verifier passes over work where that can hide no fault. These are the edges of where it may.

use decoder::asm::{self, SourceFile};
use decoder::{Module, WorkgroupSize};
use sim::verify::{Options, Report, Verdict, replay, verify};

fn kernel(body: &str) -> Module {
    let options = asm::Options { target: Some("gfx950:xnack-".parse().unwrap()), ..asm::Options::default() };
    let source = SourceFile::new("k.s", format!("{body}\ns_endpgm").into_bytes());
    let mut module = asm::assemble(&source, &options).unwrap().module;
    module.functions[0].workgroup = WorkgroupSize::Exactly([128, 1, 1]);
    module
}

fn report(body: &str) -> Report {
    let report = verify(&kernel(body), 0, &Options::default());
    assert!(report.is_complete(), "{:?}", report.incomplete);
    report
}

/// Two waves each write their own words, at `v1`, and then read at `v5`, with no barrier. At first `v5` has their own
/// words too; `v2` has those of the other wave, and `v4` data.
fn around(code: &str) -> Report {
    report(&format!(
        "v_lshlrev_b32 v1, 2, v0\n v_xor_b32 v2, 0x100, v1\n v_mov_b32 v5, v1
         global_load_dword v4, v1, s[4:5]\n s_waitcnt vmcnt(0)\n v_readfirstlane_b32 s13, v4
         {code}
         ds_write_b32 v1, v4\n ds_read_b32 v3, v5\n s_waitcnt lgkmcnt(0)\n global_store_dword v1, v3, s[6:7]"
    ))
}

/// Data picks the lanes that execute `arm`.
fn in_some_lanes(arm: &str) -> String {
    format!(
        "v_cmp_lt_u32 vcc, 0, v4\n s_and_saveexec_b64 s[14:15], vcc\n s_cbranch_execz end\n {arm}
         end: s_or_b64 exec, exec, s[14:15]"
    )
}

/// Data picks the waves that execute `arm`.
fn in_some_waves(arm: &str) -> String {
    format!("s_cmp_eq_u32 s13, 0\n s_cbranch_scc1 end\n {arm}\n end:")
}

fn is_proved(report: &Report) -> bool {
    report.faults.is_empty() && !report.is_left_to_run
}

#[test]
fn arms_that_leave_the_addresses_and_lanes_alone_cost_no_proof_and_no_error() {
    for code in [in_some_lanes("v_add_u32 v4, 1, v4"), in_some_waves("v_add_u32 v4, 1, v4")] {
        assert!(is_proved(&around(&code)), "{code}");
        assert_eq!(around(&format!("{code}\n v_mov_b32 v5, v2")).faults[0].dependence.rule.name, "lds-race");
    }
}

#[test]
fn an_arm_that_may_change_an_address_is_no_proof() {
    let in_first_lanes = "v_cmp_gt_u32 vcc, 8, v0\n s_and_saveexec_b64 s[16:17], vcc\n v_mov_b32 v5, v1
                          s_mov_b64 exec, s[16:17]";
    for code in [
        in_some_lanes("v_mov_b32 v5, v2"),
        in_some_waves("v_mov_b32 v5, v2"),
        // The other lanes keep what the arm wrote.
        format!("{}\n {in_first_lanes}", in_some_waves("v_mov_b32 v5, v2")),
    ] {
        assert!(!is_proved(&around(&code)), "{code}");
    }
}

#[test]
fn an_arm_that_may_switch_lanes_on_is_no_proof() {
    let one_wave = "v_mov_b32 v5, v2\n v_cmp_gt_u32 vcc, 64, v0\n s_and_b64 exec, exec, vcc";
    assert!(is_proved(&around(&format!("{one_wave}\n {}", in_some_waves("v_add_u32 v4, 1, v4")))));
    for arm in ["s_mov_b64 exec, -1", "s_or_b64 exec, exec, s[20:21]", "s_not_b64 exec, exec", "s_mov_b32 exec_hi, -1"]
    {
        assert!(!is_proved(&around(&format!("{one_wave}\n {}", in_some_waves(arm)))), "{arm}");
    }
    let changes_saved_mask = in_some_lanes("s_mov_b64 s[14:15], -1").replace("s_cbranch_execz", "s_cbranch_vccz");
    let two_lanes = "v_mov_b32 v5, v2\n s_mov_b64 exec, 1\n v_cmp_gt_u32 vcc, 64, v0\n s_cmp_eq_u64 vcc, 0
                     s_cselect_b64 exec, 2, 1";
    assert!(is_proved(&around(two_lanes)));
    assert!(!is_proved(&around(&format!("{two_lanes}\n {changes_saved_mask}"))));
}

/// A load and its use, which no path has both of, after so many more `blocks`.
fn load_and_use(blocks: usize, wait: &str) -> String {
    let filler = String::from_iter((0..blocks).map(|it| format!("s_cbranch_execz next{it}\n v_nop\n next{it}:\n")));
    format!(
        "{filler} s_cmp_eq_u32 s4, 0\n s_cbranch_scc1 loaded\n global_load_dword v1, v0, s[0:1]
         loaded: s_cmp_eq_u32 s4, 0\n s_cbranch_scc0 used\n {wait}\n v_add_f32 v2, v1, v1\n used:"
    )
}

#[test]
fn no_function_is_too_large_to_lose_a_fault_on_an_impossible_path() {
    for blocks in [0, 100] {
        assert!(report(&load_and_use(blocks, "")).faults.is_empty());
        assert_eq!(report(&load_and_use(blocks, "").replace("scc0", "scc1")).faults.len(), 1);
    }
}

#[test]
fn a_wait_for_an_impossible_path_is_needed_only_in_a_large_function_with_no_fault() {
    let [small, large] = [0, 100].map(|blocks| load_and_use(blocks, "s_waitcnt vmcnt(0)"));
    assert_eq!(report(&small).waits.last().unwrap().verdict, Verdict::Redundant);
    let judged = report(&large).waits.pop().unwrap();
    assert_eq!(judged.verdict, Verdict::Needed);
    assert_eq!(replay(&kernel(&large), 0, judged.address).len(), 1);
}

#[test]
fn a_loop_that_data_ends_keeps_the_address_that_each_trip_sets() {
    let looping = "head: v_mov_b32 v5, v2\n s_lshr_b32 s13, s13, 1\n s_cbranch_scc1 head";
    assert_eq!(around(looping).faults[0].dependence.rule.name, "lds-race");
}

#[test]
fn arms_that_switch_lanes_off_give_no_error_in_a_function_that_is_left_to_run() {
    let only_first_wave = "s_and_b64 exec, exec, s[20:21]";
    let report = around(&format!(
        "ds_write_b32 v4, v0\n s_waitcnt lgkmcnt(0)\n s_barrier\n v_mov_b32 v5, v2\n v_cmp_gt_u32 s[20:21], 64, v0
         s_mov_b64 s[14:15], -1\n s_cmp_eq_u32 s13, 0\n s_cbranch_scc1 flow\n {only_first_wave}\n s_mov_b64 s[14:15], 0
         flow: s_cmp_eq_u64 s[14:15], 0\n s_cbranch_scc1 end\n {only_first_wave}\n end:"
    ));
    assert!(report.is_left_to_run && report.faults.is_empty());
}

#[test]
fn a_store_whose_address_data_picks_may_race_with_itself() {
    let storing = |other: &str| {
        report(&format!(
            "v_lshlrev_b32 v1, 2, v0\n v_xor_b32 v2, {other}, v1\n global_load_dword v4, v1, s[4:5]\n s_waitcnt vmcnt(0)
             v_cmp_lt_u32 vcc, 0, v4\n s_nop 1\n v_cndmask_b32 v5, v1, v2, vcc\n ds_write_b32 v5, v0"
        ))
    };
    assert!(is_proved(&storing("0x400")));
    assert!(storing("0x100").is_left_to_run);
}
