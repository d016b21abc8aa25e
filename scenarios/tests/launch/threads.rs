//! One launch on several threads.

use crate::snippet::{Snippet, input, snippet, words};
use crate::{assert_none, complaints};
use scenarios::launch::{Findings, Plan, Timings};
use sim::run::Options;

/// As many as the input has words, which is more than one for each batch.
const GROUPS: u32 = 512;
const LOAD: &str = "global_load_dword v6, v5, AT|wait";
const STORE: &str = "global_store_dword v5, v6, AT";

/// `code` in one lane of each workgroup. `AT` stands for the input's address and `OUT` for the output's. `v4` is zero, and
/// `v5` four times the workgroup's number.
pub fn launch(groups: u32, code: &str) -> Plan {
    let code = code.replace("AT", "s[6:7]").replace("OUT", "s[4:5]");
    let body = format!("s_mov_b64 exec, 1|v_mov_b32 v4, 0|v_lshlrev_b32 v5, 2, s2|{code}|s_endpgm");
    Snippet { grid: 64 * groups, ..snippet("gfx950", &body) }.without_input().plan()
}

/// What two runs find, which must be the same in every detail on one, two and five threads.
#[track_caller]
pub fn on_any_threads(plan: &Plan, options: Options) -> Findings {
    let run = |runs: u32, jobs: usize| {
        let timings = Timings { options, runs: runs.try_into().unwrap(), jobs: jobs.try_into().unwrap() };
        plan.run(&timings, &mut |_| {}).unwrap()
    };
    let [first, _] = [1, 2].map(|runs| {
        let alone = run(runs, 1);
        [2, 5].into_iter().for_each(|jobs| assert_eq!(format!("{:?}", run(runs, jobs)), format!("{alone:?}")));
        alone
    });
    first
}

fn rules(findings: &Findings) -> Vec<&'static str> {
    findings.faults.iter().map(|seen| seen.first.rule.name).collect()
}

/// What `code` does with all workgroups on one chip, where an instruction that reads the clock puts them.
pub fn on_one_chip(groups: u32, code: &str) -> Findings {
    launch(groups, &format!("{code}|s_endpgm|s_memtime s[8:9]")).run(&Timings::default(), &mut |_| {}).unwrap()
}

/// As [`on_any_threads`], which must show the same faults as [`on_one_chip`].
#[track_caller]
fn findings(groups: u32, code: &str) -> Findings {
    let (findings, together) = (on_any_threads(&launch(groups, code), Options::default()), on_one_chip(groups, code));
    assert_eq!((rules(&findings), findings.stop.is_some()), (rules(&together), together.stop.is_some()), "{code}");
    findings
}

/// Whether the workgroups of `code` execute apart. Together, 64 of them would use up the budget before any ends.
fn runs_apart(code: &str) -> bool {
    let delay = "s_movk_i32 s9, 100|7:|s_sleep 1|s_sub_u32 s9, s9, 1|s_cbranch_scc0 7b";
    let options = Options { budget: 4000, ..Options::default() };
    on_any_threads(&launch(64, &format!("{delay}|{code}")), options).stop.is_none()
}

#[test]
fn workgroups_that_work_in_place_see_their_own_stores() {
    let triple = format!("{LOAD}|v_lshl_add_u32 v6, v6, 1, v6|{STORE}|wait");
    let code = format!("{triple}|{triple}|global_store_byte v5, v4, AT offset:1|wait|{triple}");
    let findings = findings(GROUPS, &code);
    assert_eq!(rules(&findings), [""; 0]);
    let expected = (0..GROUPS).map(|n| (input(n).wrapping_mul(9) & !0xff00).wrapping_mul(3));
    assert_eq!(words(&findings, 1), Vec::from_iter(expected));
    assert!(runs_apart(&code));
}

#[test]
fn a_scalar_load_sees_the_stores_of_its_workgroup() {
    let reload = "s_dcache_inv|s_lshl_b32 s8, s2, 2|s_load_dword s9, AT, s8|wait|v_add_u32_e64 v6, s9, 1";
    let code = format!("v_mov_b32 v6, v5|{STORE}|wait|{reload}|{STORE}");
    assert_eq!(words(&findings(GROUPS, &code), 1), Vec::from_iter((0..GROUPS).map(|n| 4 * n + 1)));
    assert!(runs_apart(&code));
}

#[test]
fn atomics_that_return_nothing_all_count_in_an_order_of_the_seed() {
    let code = format!("{LOAD}|global_atomic_add v4, v6, OUT|global_atomic_swap v4, v5, OUT offset:4");
    let sum = (0..GROUPS).map(input).fold(0, u32::wrapping_add);
    let findings = findings(GROUPS, &code);
    assert_eq!((rules(&findings), words(&findings, 0)[0]), (vec![], sum));
    assert!(runs_apart(&code));
    let timings = Timings { runs: 4.try_into().unwrap(), ..Timings::default() };
    let varies = launch(GROUPS, &code).run(&timings, &mut |_| {}).unwrap().outputs.remove(0).varies;
    assert_eq!(varies.map(|seen| seen.first.index), Some(vec![1]));
}

#[test]
fn a_workgroup_sees_its_own_atomics() {
    let code =
        format!("global_atomic_add v5, v5, AT|wait|global_load_dword v6, v5, AT sc1|wait|v_not_b32 v6, v6|{STORE}");
    assert_eq!(words(&findings(GROUPS, &code), 1), Vec::from_iter((0..GROUPS).map(|n| !(input(n) + 4 * n))));
}

#[test]
fn each_workgroup_draws_another_ticket() {
    let code = format!("v_mov_b32 v7, 1|global_atomic_add v6, v4, v7, OUT sc0|wait|{STORE}");
    let mut tickets = words(&findings(GROUPS, &code), 1);
    tickets.sort_unstable();
    assert_eq!(tickets, Vec::from_iter(0..GROUPS));
    assert!(!runs_apart(&code));
}

#[test]
fn a_lock_and_a_chain_of_flags_hand_a_sum_on() {
    let add = "buffer_inv sc1|global_load_dword v6, v4, OUT offset:4|wait|v_add_u32 v6, v6, v5
        global_store_dword v4, v6, OUT offset:4|buffer_wbl2 sc1|wait";
    let until = |other: &str| format!("wait|v_cmp_ne_u32 vcc, {other}, v7|s_nop 4|s_cbranch_vccnz 1b");
    let lock = format!(
        "v_mov_b32 v8, 1|1:|global_atomic_swap v7, v4, v8, OUT sc0|{}|{add}|global_store_dword v4, v4, OUT sc1",
        until("0")
    );
    let chain = format!(
        "1:|global_load_dword v7, v4, OUT sc1|{}|{add}|v_add_u32 v7, 1, v7|global_store_dword v4, v7, OUT sc1",
        until("s2")
    );
    for code in [lock, chain] {
        let findings = findings(12, &code);
        assert_none(complaints(&launch(12, &code), &findings));
        assert_eq!(words(&findings, 0)[1], (0..12).map(|n| 4 * n).sum::<u32>());
    }
}

#[test]
fn one_race_among_independent_workgroups_is_found() {
    let store = "global_store_byte v4, v5, AT offset:2044";
    for (access, first) in
        [("global_load_dword v6, v4, AT offset:2044|wait|v_mov_b32 v2, v6", 0), (store, 0), (store, 510)]
    {
        // The last workgroup owns that word.
        let code = format!("v_mov_b32 v6, v5|{STORE}|s_cmp_eq_u32 s2, {first}|s_cbranch_scc0 1f|{access}|1:");
        assert_eq!(rules(&findings(GROUPS, &code)), ["global-race"], "{code}");
    }
}

#[test]
fn the_faults_of_all_workgroups_are_counted() {
    let code = format!("s_cmp_lt_u32 s2, 40|s_cbranch_scc1 1f|global_load_dword v6, v5, AT offset:2048|wait|1:|{LOAD}");
    let findings = findings(GROUPS, &code);
    let [seen] = &findings.faults[..] else { panic!("{:?}", findings.faults) };
    assert_eq!((seen.first.wave.workgroup, seen.first.times), ([40, 0, 0], u64::from(GROUPS - 40)));
}

#[test]
fn a_trap_stops_the_launch() {
    let findings = findings(GROUPS, "s_cmp_eq_u32 s2, 300|s_cbranch_scc0 1f|s_trap 2|1:");
    assert_eq!(rules(&findings), ["trap"]);
}

#[test]
fn workgroups_apart_still_queue_for_their_simds() {
    let cycles = on_any_threads(&launch(GROUPS, ".rept 200|v_add_u32 v2, v2, v0|.endr"), Options::default()).cycles;
    // Four compute units have 16 SIMDs, and each takes 4 cycles for an instruction.
    let least = u64::from(GROUPS) / 16 * 200 * 4;
    assert!((least..least + least / 10).contains(&cycles), "{cycles}");
}

#[test]
fn workgroups_apart_hide_latency_as_those_on_one_chip_do() {
    let code = format!(".rept 4|{LOAD}|.endr");
    let together = on_one_chip(GROUPS, &code).cycles;
    let apart = on_any_threads(&launch(GROUPS, &code), Options::default()).cycles;
    assert!(apart.abs_diff(together) < together / 3, "{apart} and {together}");
}

#[test]
fn later_workgroups_read_a_later_time() {
    let findings = findings(GROUPS, &format!("s_memrealtime s[8:9]|wait|v_mov_b32 v6, s8|{STORE}"));
    let times = words(&findings, 1);
    assert!(times[GROUPS as usize - 1] > 4 * times[0], "{times:?}");
}

#[test]
fn an_exchange_in_one_workgroup_excuses_the_guess_in_another() {
    let start = "v_readfirstlane_b32 s9, v0|s_mov_b64 exec, 1|v_mov_b32 v4, 0|v_mov_b32 v5, 1|ds_write_b32 v4, v4|wait";
    let guess = "ds_read_b32 v6, v4|wait|s_cmp_eq_u32 s2, 0|s_cbranch_scc1 3f|ds_cmpst_rtn_b32 v6, v4, v6, v5|wait";
    let exchange = "ds_cmpst_rtn_b32 v6, v4, v4, v5|wait";
    let code = format!(
        "{start}|s_barrier|s_cmp_eq_u32 s9, 0|s_cbranch_scc1 2f|{guess}|3:|v_mov_b32 v7, v6|s_endpgm|2:|{exchange}|s_endpgm"
    );
    let plan = Snippet { grid: 4 * 128, ..snippet("gfx942", &code).with_items(128) }.without_input().plan();
    assert_eq!(rules(&on_any_threads(&plan, Options::default())), [""; 0]);
}
