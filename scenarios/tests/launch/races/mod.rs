//! Races in global memory, and the locks and flags that prevent them.

mod compiled;
mod lds;

use crate::common::files;
use crate::snippet::{Snippet, snippet};
use crate::{assert_none, complaints, give, run};
use scenarios::launch::{Array, Element, Findings, Plan};
use sim::run::{Area, Detail, Use};

const NONE: [&str; 0] = [];
const RACE: [&str; 1] = ["global-race"];

/// The rules that any of the runs broke.
fn rules(findings: &Findings) -> Vec<&'static str> {
    let mut rules = Vec::from_iter(findings.faults.iter().map(|seen| seen.first.rule.name));
    rules.sort_unstable();
    rules.dedup();
    rules
}

/// `code` in `groups` workgroups of `waves` waves. It finds zero in `v4`, and in `v5` a number that no other wave has.
/// `AT` stands for the input's address. `v6` is read afterwards.
fn launch(target: &str, groups: u32, waves: u32, code: &str) -> Plan {
    let group = if target.starts_with("gfx12") { "ttmp9" } else { "s2" };
    let lanes = snippet(target, "").workgroup;
    let body = format!(
        "v_mov_b32 v4, 0|v_lshrrev_b32 v5, {}, v0|v_lshl_add_u32 v5, {group}, 2, v5|{}|wait|v_mov_b32 v2, v6|v_mov_b32 v2, 0",
        lanes.ilog2(),
        code.replace("AT", "s[6:7]")
    );
    let kernel = Snippet { grid: groups * waves * lanes, workgroup: waves * lanes, ..snippet(target, &body) };
    kernel.without_input().plan()
}

/// For each fault of such a [`launch`], whether it is an error. A warning must say why it is none.
#[track_caller]
fn are_errors(target: &str, groups: u32, waves: u32, code: &str) -> Vec<bool> {
    let faults = run(&launch(target, groups, waves, code), 1).faults;
    assert!(faults.iter().all(|seen| seen.first.is_error() != seen.first.doubt.is_some()), "{faults:?}");
    faults.iter().map(|seen| seen.first.is_error()).collect()
}

/// The rules that such a [`launch`] breaks, which must be the same under each timing.
#[track_caller]
fn broken(target: &str, groups: u32, waves: u32, code: &str) -> Vec<&'static str> {
    let plan = launch(target, groups, waves, code);
    let runs = [1, 8].map(|runs| run(&plan, runs));
    assert!(runs.iter().all(|findings| findings.stop.is_none()), "{target}: {code}");
    assert_eq!(rules(&runs[0]), rules(&runs[1]), "{target}: {code}");
    rules(&runs[0])
}

/// Code in which only the wave with 0 in `v5` executes `first`, and only the others execute `others`.
fn split(first: &str, others: &str) -> String {
    format!(
        "s_nop 4|v_readfirstlane_b32 s8, v5|s_nop 4|s_cmp_eq_u32 s8, 0|s_cbranch_scc0 8f|{first}|s_branch 9f|8:|{others}|9:|wait"
    )
}

const STORE: &str = "global_store_dword v4, v5, AT";
const LOAD: &str = "global_load_dword v6, v4, AT";
const ADD: &str = "global_atomic_add v4, v5, AT";

#[test]
fn each_faulty_launch_names_both_instructions_and_its_twin_is_clean() {
    let launches = files("tests/launch/races", "toml");
    assert_eq!(launches.len(), 8);
    for path in launches {
        let plan = Plan::read(&path, &Default::default()).unwrap();
        let findings = run(&plan, 20);
        let rule = match path.file_stem().unwrap().to_str().unwrap() {
            "global-no-barrier-bad" => "global-race",
            "wgp-store-at-barrier-bad" => "store-in-flight",
            "wgp-stale-l0-bad" => "stale-in-workgroup",
            "poll-from-cache-bad" => "cached-poll",
            _ => {
                assert_none(complaints(&plan, &findings));
                continue;
            }
        };
        let [seen] = &findings.faults[..] else { panic!("{path:?}: {:?}", findings.faults) };
        assert_eq!((seen.first.rule.name, seen.runs), (rule, 20));
        assert!(seen.first.is_error() && seen.first.producer.is_some_and(|other| other != seen.first.consumer));
    }
}

#[test]
fn a_run_agrees_with_the_cases_of_the_proof() {
    for path in files("cases/workgroup", "toml") {
        let plan = Plan::read(&path, &Default::default()).unwrap();
        let findings = run(&plan, 20);
        if path.to_string_lossy().ends_with("-bad.toml") {
            assert!(findings.faults.iter().any(|seen| seen.first.is_error()), "{path:?}");
        } else {
            assert_none(complaints(&plan, &findings));
        }
    }
}

#[test]
fn a_race_shows_whichever_access_comes_first() {
    let pairs = [(STORE, LOAD), (LOAD, STORE), (STORE, STORE), (STORE, ADD), (ADD, STORE), (ADD, LOAD), (LOAD, ADD)];
    for target in ["gfx90a", "gfx950", "gfx1100", "gfx1250"] {
        for (early, late) in pairs {
            let code = split(early, &format!("s_sleep 100|{late}"));
            assert_eq!(broken(target, 1, 2, &code), RACE, "{target}: {code}");
            assert_eq!(broken(target, 2, 1, &code), RACE, "{target}: {code}");
        }
    }
}

#[test]
fn a_race_says_where_and_with_whom() {
    let body = "s_cmp_eq_u32 s2, 0|s_cbranch_scc1 1f|s_sleep 100|global_load_dword v6, v1, s[6:7]|wait|v_mov_b32 v2, v6|s_endpgm
        1:|v_mov_b32 v4, 42|global_store_byte v4, v4, s[6:7]";
    let findings = Snippet { grid: 128, ..snippet("gfx950", body) }.without_input().run();
    let [seen] = &findings.faults[..] else { panic!("{:?}", findings.faults) };
    let Detail::GlobalRace { area, offset, own, other, other_wave, .. } = seen.first.detail else { panic!() };
    assert_eq!((area, offset, own, other), (Area::Argument(1), 42, Use::Read, Use::Write));
    assert_eq!((seen.first.lane, seen.first.wave.workgroup, other_wave.workgroup), (Some(10), [1, 0, 0], [0; 3]));
}

#[test]
fn races_are_about_bytes_and_spare_atomics_and_equal_values() {
    for target in ["gfx950", "gfx1250"] {
        let by_all = |code: &str| broken(target, 3, 2, code);
        assert_eq!(by_all("global_store_byte v5, v5, AT"), NONE);
        assert_eq!(by_all("global_store_short v5, v5, AT"), RACE);
        assert_eq!(by_all(&format!("global_store_dword v4, v4, AT|wait|{LOAD}")), NONE);
        assert_eq!(by_all(ADD), NONE);
        assert_eq!(by_all(LOAD), NONE);
        let agent = if target == "gfx950" { "sc1" } else { "scope:SCOPE_DEV" };
        assert_eq!(by_all(&format!("{STORE} {agent}")), NONE, "relaxed atomics");
        assert_eq!(by_all(&split(ADD, &format!("{LOAD} {agent}"))), NONE);
        assert_eq!(by_all(&split(&format!("{LOAD} {agent}"), "s_sleep 100|global_store_dword v4, v4, AT")), RACE);
    }
}

#[test]
fn a_word_that_is_loaded_and_never_read_does_not_race() {
    let store = format!("{STORE} offset:12");
    for (load, third, fourth) in
        [("s_load_dwordx4 s[16:19], AT, 0", "s18", "s19"), ("global_load_dwordx4 v[8:11], v4, AT", "v10", "v11")]
    {
        for (before_store, before_load) in [("s_sleep 100", ""), ("", "s_sleep 100")] {
            let using = |reg| {
                let reader = format!("{before_load}|{load}|wait|s_branch 1f|1:|v_mov_b32 v6, {reg}");
                broken("gfx950", 2, 1, &split(&format!("{before_store}|{store}"), &reader))
            };
            assert_eq!(using(third), NONE, "{load}");
            assert_eq!(using(fourth), RACE, "{load}");
        }
    }
}

#[test]
fn a_race_is_a_warning_where_atomics_have_the_same_encoding() {
    let wide = "global_load_dwordx4 v[6:9], v4, AT";
    for (target, groups, waves, other, is_error) in [
        ("gfx950", 1, 2, STORE, true),
        ("gfx942", 1, 2, LOAD, true),
        ("gfx1250", 1, 2, STORE, false),
        ("gfx1250", 1, 2, LOAD, false),
        ("gfx1250", 1, 2, ADD, false),
        ("gfx1250", 1, 2, wide, true),
        ("gfx1250", 2, 1, STORE, true),
        ("gfx1100", 2, 1, STORE, false),
        ("gfx1100", 2, 1, ADD, false),
        ("gfx1100", 2, 1, LOAD, true),
    ] {
        assert_eq!(are_errors(target, groups, waves, &split(STORE, other)), [is_error], "{target}: {other}");
    }
}

#[test]
fn a_race_on_an_array_or_on_a_word_that_is_loaded_and_stored_is_always_an_error() {
    let store_array = "v_and_b32 v7, 0x7c, v1|global_store_dword v7, v5, AT";
    let increment = format!("{LOAD}|wait|v_or_b32 v7, v6, v5|global_store_dword v4, v7, AT");
    for (target, groups, waves) in [("gfx1250", 1, 2), ("gfx90a", 1, 2), ("gfx90a", 2, 1), ("gfx1100", 2, 1)] {
        assert_eq!(are_errors(target, groups, waves, store_array), [true], "{target}");
        assert!(are_errors(target, groups, waves, &increment).contains(&true), "{target}");
    }
}

#[test]
fn what_a_flag_with_no_scope_bits_guards_is_no_error() {
    let writer = format!("{STORE} offset:64|wait|{STORE}");
    let reader = format!("s_sleep 100|{LOAD}|wait|v_mov_b32 v2, v6|global_load_dwordx4 v[6:9], v4, AT offset:64");
    assert_eq!(are_errors("gfx1250", 1, 2, &split(&writer, &reader)), [false]);
}

#[test]
fn only_a_compare_exchange_has_a_first_guess() {
    let before = |atomic: &str| broken("gfx950", 2, 1, &format!("{LOAD}|wait|v_mov_b32 v7, v6|{atomic}"));
    assert_eq!(before("global_atomic_cmpswap v4, v[6:7], AT"), NONE);
    assert_eq!(before(ADD), RACE);
}

#[test]
fn a_counted_loop_is_no_poll() {
    let counted = format!(
        "s_mov_b32 s9, 0|1:|{LOAD}|wait|v_add_u32 v7, v7, v6|s_add_u32 s9, s9, 1|s_cmp_lt_u32 s9, 3|s_cbranch_scc1 1b"
    );
    assert_eq!(broken("gfx950", 1, 2, &split(STORE, &counted)), RACE);
}

#[test]
fn many_loads_by_one_wave_do_not_hide_that_of_another() {
    let reload = format!("{LOAD}|wait|v_mov_b32 v2, v6|").repeat(20);
    let writer = format!("{STORE} offset:64|s_sleep 100|s_sleep 100|{reload}{STORE}");
    assert_eq!(broken("gfx950", 1, 2, &split(&writer, &format!("s_sleep 50|{LOAD}"))), RACE);
}

#[test]
fn a_barrier_orders_only_its_workgroup() {
    let code = format!("{}|s_barrier|{LOAD}", split(STORE, ""));
    assert_eq!(broken("gfx950", 1, 4, &code), NONE);
    assert_eq!(broken("gfx950", 2, 4, &code), RACE);
    assert_eq!(broken("gfx950", 1, 2, &split(&format!("{STORE}|s_endpgm"), &format!("s_barrier|{LOAD}"))), NONE);
    assert_eq!(broken("gfx950", 1, 2, &split(&format!("s_barrier|{STORE}"), &format!("s_barrier|{LOAD}"))), RACE);
}

#[test]
fn a_store_must_be_complete_at_a_barrier_unless_the_waves_share_a_queue() {
    let (signal, pass) = ("s_barrier_signal -1", "s_barrier_wait -1");
    let across = |target, writer: &str, reader: &str| broken(target, 1, 2, &split(writer, &format!("{reader}|{LOAD}")));
    assert_eq!(across("gfx950", &format!("{STORE}|s_barrier"), "s_barrier"), NONE);
    let barrier = &format!("{signal}|{pass}");
    assert_eq!(across("gfx1250", &format!("{STORE}|wait|{barrier}"), barrier), NONE);
    assert_eq!(across("gfx1250", &format!("{STORE}|{signal}|wait|{pass}"), barrier), ["store-in-flight"]);
    assert_eq!(across("gfx1250", &format!("{signal}|{STORE}|wait|{pass}"), barrier), RACE);
}

#[test]
fn each_wave_of_a_split_workgroup_needs_its_own_acquire() {
    let reading = |reader: &str| {
        let plan = |body: &str| {
            snippet("gfx942", body).with_items(128).without_input().with_descriptor(".amdhsa_tg_split 1").breaks()
        };
        let code = split(&format!("{STORE}|wait|s_barrier|buffer_inv sc0"), reader);
        plan(&format!("v_mov_b32 v4, 0|v_lshrrev_b32 v5, 6, v0|{}|v_mov_b32 v2, v6", code.replace("AT", "s[6:7]")))
    };
    assert_eq!(reading(&format!("s_barrier|buffer_inv sc0|{LOAD}")), NONE);
    assert_eq!(reading(&format!("s_barrier|{LOAD} sc0")), NONE);
    assert_eq!(reading(&format!("s_barrier|{LOAD}")), ["stale-in-workgroup"]);
    assert_eq!(reading(&format!("buffer_inv sc0|s_barrier|{LOAD}")), ["stale-in-workgroup"]);
}

#[test]
fn a_poll_must_get_past_the_caches_that_the_writer_does_not_share() {
    let polling = |groups, waves, load: &str| {
        let spin = format!("1:|{load}|wait|v_cmp_ne_u32 vcc, 0, v6|s_nop 4|s_cbranch_vccnz 1b");
        broken("gfx950", groups, waves, &split(&format!("{STORE} sc1"), &spin))
    };
    assert_eq!(polling(1, 2, LOAD), NONE);
    assert_eq!(polling(2, 1, LOAD), ["cached-poll"]);
    assert_eq!(polling(2, 1, &format!("{LOAD} sc0")), ["cached-poll"]);
    assert_eq!(polling(2, 1, &format!("{LOAD} sc1")), NONE);
    assert_eq!(polling(2, 1, &format!("buffer_inv sc1|{LOAD}")), NONE);
}

#[test]
fn a_flag_orders_only_what_came_before_it() {
    let flag = "global_store_dword v4, v4, AT offset:64 sc1";
    let spin = "1:|global_load_dword v7, v4, AT offset:64 sc1|wait|v_cmp_ne_u32 vcc, 0, v7|s_nop 4|s_cbranch_vccnz 1b";
    let handing = |writer: String| broken("gfx950", 2, 1, &split(&writer, &format!("{spin}|{STORE}")));
    assert_eq!(handing(format!("{STORE}|buffer_wbl2 sc1|wait|{flag}")), NONE);
    assert_eq!(handing(format!("{flag}|{STORE}")), RACE);
}

#[test]
fn a_load_must_be_complete_at_a_barrier_unless_the_waves_share_a_queue() {
    let across = |target, wait: &str, barrier: &str| {
        broken(target, 1, 2, &split(&format!("{LOAD}|{wait}|{barrier}"), &format!("{barrier}|{STORE}")))
    };
    assert_eq!(across("gfx950", "", "s_barrier"), NONE);
    let barrier = "s_barrier_signal -1|s_barrier_wait -1";
    assert_eq!(across("gfx1250", "wait", barrier), NONE);
    assert_eq!(across("gfx1250", "", barrier), ["load-in-flight"]);
}

#[test]
fn a_scalar_load_needs_an_invalidate_to_see_a_store_of_its_workgroup() {
    let reading = |load: &str| {
        let reader = format!("s_barrier|{load}|wait|v_mov_b32 v6, s9");
        broken("gfx950", 1, 2, &split(&format!("{STORE}|wait|s_barrier"), &reader))
    };
    assert_eq!(reading("s_load_dword s9, AT, 0"), ["stale-scalar-cache"]);
    assert_eq!(reading("s_dcache_inv|wait|s_load_dword s9, AT, 0"), NONE);
    assert_eq!(reading("s_load_dword s9, AT, 0 glc"), NONE);
}

#[test]
fn a_race_shows_after_any_number_of_accesses_that_could_not_race() {
    // The store comes last, and the one access that it meets lies in the middle of all.
    let delay = "s_movk_i32 s9, 20000|2:|s_sleep 100|s_sub_u32 s9, s9, 1|s_cbranch_scc0 2b";
    for access in ["global_load_dword v6, v1, AT", "global_atomic_add v1, v5, AT"] {
        let repeat = format!("s_movk_i32 s9, 5000|1:|{access} offset:1024|wait|s_sub_u32 s9, s9, 1|s_cbranch_scc0 1b");
        let code = split(&format!("{repeat}|{access}|wait|v_mov_b32 v2, v6|{repeat}"), &format!("{delay}|{STORE}"));
        assert_eq!(rules(&run(&launch("gfx950", 2, 1, &code), 1)), RACE, "{access}");
    }
}

#[test]
fn a_flag_orders_however_many_stores_follow_it() {
    let more =
        "s_movk_i32 s9, 1000|2:|global_store_dword v4, v5, AT offset:128|wait|s_sub_u32 s9, s9, 1|s_cbranch_scc0 2b";
    let spin = "1:|global_load_dword v7, v4, AT offset:64|wait|v_cmp_ne_u32 vcc_lo, 0, v7|s_nop 4|s_cbranch_vccnz 1b";
    let delay = "s_movk_i32 s9, 2000|3:|s_sleep 100|s_sub_u32 s9, s9, 1|s_cbranch_scc0 3b";
    let handing = |wait: &str, before: &str, after: &str| {
        let writer = format!("{STORE}|{wait}|global_store_dword v4, v4, AT offset:64|{more}");
        broken("gfx1250", 1, 2, &split(&writer, &format!("{before}|{spin}|{after}|{LOAD}")))
    };
    assert_eq!(handing("wait", delay, ""), NONE);
    assert_eq!(handing("", "", delay), ["store-in-flight"]);
}

#[test]
fn an_invalidate_is_no_acquire_until_the_flag_has_arrived() {
    let polling = |after_load: &str| {
        let writer = format!("{STORE}|wait|global_store_dword v4, v4, AT offset:64 sc0");
        let test = "v_cmp_ne_u32 vcc, 0, v7|s_nop 4|s_cbranch_vccnz 1b";
        let reader = format!("1:|global_load_dword v7, v4, AT offset:64 sc0|{after_load}|{test}|{LOAD}");
        let code = split(&writer, &reader).replace("AT", "s[6:7]");
        let body = format!("v_mov_b32 v4, 0|v_lshrrev_b32 v5, 6, v0|{code}|v_mov_b32 v2, v6");
        snippet("gfx942", &body).with_items(128).without_input().with_descriptor(".amdhsa_tg_split 1").breaks()
    };
    assert_eq!(polling("wait|buffer_inv sc0"), NONE);
    assert_eq!(polling("buffer_inv sc0|wait"), ["stale-in-workgroup"]);
}

#[test]
fn a_load_must_be_complete_at_a_flag_for_another_workgroup() {
    let flag = "global_store_dword v4, v4, AT offset:64 sc1";
    let spin = "1:|global_load_dword v7, v4, AT offset:64 sc1|wait|v_cmp_ne_u32 vcc, 0, v7|s_nop 4|s_cbranch_vccnz 1b";
    let handing =
        |wait: &str| broken("gfx950", 2, 1, &split(&format!("{LOAD}|{wait}|{flag}"), &format!("{spin}|{STORE}")));
    assert_eq!(handing("wait"), NONE);
    assert_eq!(handing("s_nop 0"), ["load-in-flight"]);
}

#[test]
fn equal_stores_to_one_word_do_not_hide_a_race_on_the_next() {
    let pause = "s_sleep 100|".repeat(4);
    let last = format!("s_cmp_eq_u32 s2, 11|s_cbranch_scc0 1f|{pause}{pause}{LOAD} offset:4|1:");
    let others = format!("{pause}global_store_dword v4, v4, AT|{last}");
    let code = split("v_mov_b32 v5, 0|global_store_dwordx2 v4, v[4:5], AT", &others);
    assert_eq!(broken("gfx950", 12, 1, &code), RACE);
}

#[test]
fn stores_race_within_workgroups_that_share_nothing() {
    let storing = |address: &str| broken("gfx950", 4, 2, &format!("{address}|{STORE}"));
    assert_eq!(storing("v_lshlrev_b32 v4, 2, v5"), NONE);
    assert_eq!(storing("v_lshlrev_b32 v4, 2, s2"), RACE);
    // Only the last workgroup has its two waves meet.
    assert_eq!(storing("v_min_u32 v4, 12, v5|v_lshlrev_b32 v4, 2, v4"), RACE);
}

#[test]
fn a_race_is_found_in_a_word_that_lies_partly_outside_its_buffer() {
    let scalar_loads =
        ["s_load_dword s9, AT, 4|wait|v_mov_b32 v6, s9", "s_load_dwordx2 s[8:9], AT, 0|wait|v_mov_b32 v6, s9"];
    let atomic = "v_mov_b32 v7, 0|global_atomic_or v4, v7, AT offset:4";
    for access in scalar_loads.into_iter().chain([atomic]) {
        for (groups, waves) in [(2, 1), (1, 2)] {
            let after_store = |store: &str| {
                let mut plan = launch("gfx950", groups, waves, &split(access, store));
                give(&mut plan, 1, Array::of(Element::U8, [0.0; 6]));
                rules(&run(&plan, 1))
            };
            assert_eq!(after_store("global_store_byte v4, v5, AT offset:5"), RACE, "{access}");
            assert_eq!(after_store("s_nop 0"), NONE, "{access}");
        }
    }
}
