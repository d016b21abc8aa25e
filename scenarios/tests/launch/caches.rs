//! A kernel that lacks a release or an acquire reads old data.

use crate::snippet::{Snippet, input, snippet, words};
use crate::{give, run};
use scenarios::launch::{Array, Element, Findings};
use sim::caches::Level;
use sim::run::{Area, Detail, Fault, FaultKind, Lack};

const STORE: &str = "global_store_dword v1, v0, s[6:7]";

/// The first workgroup executes `writer` and sets a flag. The second waits for the flag, and executes `reader`.
fn flagged(target: &str, writer: &str, reader: &str) -> String {
    let (bits, group) = match target {
        "gfx942" | "gfx950" => ("sc1", "s2"),
        "gfx1030" => ("glc dlc", "s2"),
        "gfx1200" | "gfx1250" => ("scope:SCOPE_DEV", "ttmp9"),
        _ => ("glc", "s2"),
    };
    let vcc = if target.starts_with("gfx1") { "vcc_lo" } else { "vcc" };
    format!(
        "v_mov_b32 v4, 0|s_cmp_eq_u32 {group}, 0|s_cbranch_scc0 spin
         {writer}|global_store_dword v4, v4, s[6:7] offset:1024 {bits}|s_endpgm
         spin:|global_load_dword v5, v4, s[6:7] offset:1024 {bits}|wait|v_cmp_ne_u32 {vcc}, 0, v5|s_nop 4
         s_cbranch_vccnz spin|{reader}"
    )
}

/// The first workgroup overwrites the input and releases it. The second executes `acquire`, and then `load`s the input
/// into the output.
fn handover(target: &str, acquire: &str, load: &str) -> String {
    let release = match target {
        "gfx942" => "buffer_wbl2 sc1|wait",
        "gfx1030" => "s_waitcnt_vscnt null, 0",
        _ => "wait",
    };
    flagged(target, &format!("{STORE}|{release}"), &format!("{acquire}|{load}"))
}

/// The rule and the lacking step of each load that missed a store.
fn misses(findings: &Findings) -> Vec<(&'static str, Lack)> {
    let missed = |fault: &Fault| match fault.detail {
        Detail::Missed { lack, .. } => Some((fault.rule.name, lack)),
        _ => None,
    };
    findings.faults.iter().filter_map(|seen| missed(&seen.first)).collect()
}

const LOAD: &str = "global_load_dword v2, v1, s[6:7]";

fn two_groups<'a>(target: &'a str, body: &'a str) -> Snippet<'a> {
    let one = snippet(target, body);
    Snippet { grid: 2 * one.workgroup, ..one }.without_input()
}

#[test]
fn an_acquire_gives_the_new_data() {
    let acquires = [
        ("gfx900", "buffer_wbinvl1_vol"),
        ("gfx942", "buffer_inv sc1"),
        ("gfx1030", "buffer_gl1_inv|buffer_gl0_inv"),
        ("gfx1200", "global_inv scope:SCOPE_DEV"),
    ];
    for (target, acquire) in acquires {
        two_groups(target, &handover(target, acquire, LOAD)).gives(|item| item);
    }
    two_groups("gfx942", &handover("gfx942", "", &format!("{LOAD} sc1"))).gives(|item| item);
}

#[test]
fn a_load_without_one_names_the_store_that_it_missed() {
    let too_weak = [
        ("gfx900", ""),
        ("gfx942", ""),
        ("gfx942", "buffer_inv sc0"),
        ("gfx1030", "buffer_gl0_inv"),
        ("gfx1030", "buffer_gl0_inv|buffer_gl1_inv"),
        ("gfx1200", "global_inv"),
    ];
    for (target, acquire) in too_weak {
        let body = handover(target, acquire, LOAD);
        let (kernel, case) = (two_groups(target, &body), format!("{target}: {acquire}"));
        let (plan, findings) = (kernel.plan(), kernel.run());
        assert_eq!(words(&findings, 0), Vec::from_iter((0..kernel.workgroup).map(input)), "{case}");
        let [seen] = &findings.faults[..] else { panic!("{case}: {:?}", findings.faults) };
        let Detail::Missed { area, offset, stale, right, writer, .. } = seen.first.detail else { panic!("{case}") };
        assert_eq!((seen.first.kind, area, offset), (FaultKind::StaleRead, Area::Argument(1), 0));
        assert_eq!((stale, right, writer.workgroup), (input(0), 0, [0; 3]));
        let store = plan.input.module().bytes_from(seen.first.producer.unwrap()).unwrap();
        let store = decoder::Inst::decode(&plan.input.module().target, store).unwrap();
        assert!(store.text(&plan.input.module().target).to_string().ends_with("v1, v0, s[6:7]"), "{case}: {store:?}");
    }
}

#[test]
fn only_the_bytes_that_were_stored_are_stale() {
    let low_bytes = |load| handover("gfx900", "", load).replace("global_store_dword v1", "global_store_byte v1");
    two_groups("gfx900", &low_bytes("global_load_ushort v2, v1, s[6:7] offset:2")).gives(|item| input(item) >> 16);
    let findings = two_groups("gfx900", &low_bytes("global_load_ushort v2, v1, s[6:7]")).run();
    assert_eq!(words(&findings, 0), Vec::from_iter((0..64).map(|item| input(item) & 0xffff)));
}

#[test]
fn the_first_guess_of_a_swap_at_the_end_of_a_buffer_is_stale_too() {
    let (word, bytes) = ("s[6:7] offset:1028", 1030);
    let writer = format!("v_mov_b32 v6, 7|global_store_byte v4, v6, {word}|wait");
    let reader = format!(
        "global_load_dword v2, v4, {word}|v_mov_b32 v6, 0|v_mov_b32 v7, 0|global_atomic_cmpswap v4, v[6:7], {word}"
    );
    let mut plan = two_groups("gfx900", &flagged("gfx900", &writer, &reader)).plan();
    give(&mut plan, 1, Array::of(Element::U8, vec![1.0; bytes]));
    let findings = run(&plan, 1);
    assert_eq!(misses(&findings)[0], ("missing-acquire", Lack::Invalidate(Level::Vector)));
    assert_eq!(words(&findings, 0), [0x0101; 64]);
}

#[test]
fn a_peek_at_what_atomics_change_is_no_fault() {
    let body = handover("gfx900", "", LOAD).replace("global_store_dword v1", "global_atomic_swap v1");
    two_groups("gfx900", &body).gives(|item| item);
}

#[test]
fn a_store_without_a_release_is_missed() {
    let (gfx9, gfx942) = ("buffer_wbinvl1_vol", "buffer_inv sc1");
    let too_weak = [
        ("gfx900", "", gfx9, Lack::Wait),
        ("gfx900", "|s_waitcnt vmcnt(1)", gfx9, Lack::Wait),
        ("gfx1030", "|s_waitcnt 0", "buffer_gl1_inv|buffer_gl0_inv", Lack::Wait),
        ("gfx1200", "|s_wait_loadcnt 0", "global_inv scope:SCOPE_DEV", Lack::Wait),
        ("gfx942", " sc1", gfx942, Lack::Wait),
        ("gfx942", "|wait", gfx942, Lack::WriteBack),
        ("gfx950", " sc0|wait", gfx942, Lack::WriteBack),
        ("gfx942", "|buffer_wbl2 sc0|wait", gfx942, Lack::WriteBack),
        ("gfx1250", "|global_wb|wait", "global_inv scope:SCOPE_DEV", Lack::WriteBack),
    ];
    for (target, release, acquire, lack) in too_weak {
        let body = flagged(target, &format!("{STORE}{release}"), &format!("{acquire}|{LOAD}"));
        let kernel = two_groups(target, &body);
        let findings = kernel.run();
        assert_eq!(misses(&findings), [("missing-release", lack)], "{target}: {release}");
        assert_eq!(words(&findings, 0), Vec::from_iter((0..kernel.workgroup).map(input)), "{target}: {release}");
    }
}

#[test]
fn an_atomic_can_miss_a_store_too() {
    let adding = |release: &str| {
        let body = flagged("gfx942", &format!("{STORE}|{release}"), "buffer_inv sc1|global_atomic_add v1, v0, s[6:7]");
        misses(&two_groups("gfx942", &body).run())
    };
    assert_eq!(adding("buffer_wbl2 sc1|wait"), []);
    assert_eq!(adding("wait"), [("missing-release", Lack::WriteBack)]);
}

#[test]
fn a_write_back_covers_earlier_stores_once_it_is_awaited() {
    let kernel = |writer: &str| flagged("gfx942", writer, &format!("buffer_inv sc1|{LOAD}"));
    let unawaited = two_groups("gfx942", &kernel(&format!("{STORE}|wait|buffer_wbl2 sc1"))).run();
    assert!(matches!(misses(&unawaited)[..], [("missing-release", Lack::WaitForWriteBack(_))]));
    let early = two_groups("gfx942", &kernel(&format!("buffer_wbl2 sc1|{STORE}|wait"))).run();
    assert_eq!(misses(&early), [("missing-release", Lack::WriteBack)]);
    two_groups("gfx942", &kernel(&format!("{STORE} sc1|wait"))).gives(|item| item);
    let younger = "global_load_dword v9, v1, s[4:5]|s_waitcnt vmcnt(1)";
    two_groups("gfx942", &kernel(&format!("{STORE}|buffer_wbl2 sc1|{younger}"))).gives(|item| item);
}

#[test]
fn a_flag_that_stays_in_its_die_is_reported_and_then_arrives() {
    let body = flagged("gfx942", "", "v_mov_b32 v2, v0").replacen("offset:1024 sc1", "offset:1024", 1);
    let findings = two_groups("gfx942", &body).run();
    assert_eq!(misses(&findings), [("missing-release", Lack::WriteBack)]);
    assert_eq!(words(&findings, 0), Vec::from_iter(0..64));
}

#[test]
fn accesses_that_may_be_relaxed_get_a_warning_unless_they_poll() {
    let load = format!("{LOAD} glc");
    let findings = two_groups("gfx900", &flagged("gfx900", STORE, &load)).run();
    assert_eq!(misses(&findings), [("release-or-relaxed", Lack::Wait)]);
    assert!(!findings.faults[0].first.is_error());
    assert_eq!(words(&findings, 0), Vec::from_iter((0..64).map(input)));
    two_groups("gfx900", &flagged("gfx900", STORE, &format!("{load}|wait|{load}"))).gives(|item| item);
}

#[test]
fn an_invalidate_covers_no_flag_that_is_still_being_read() {
    let body = handover("gfx900", "", LOAD).replace("glc|wait", "glc|buffer_wbinvl1_vol|wait");
    assert_eq!(misses(&two_groups("gfx900", &body).run()), [("missing-acquire", Lack::Invalidate(Level::Vector))]);
}

#[test]
fn the_scalar_cache_needs_its_own_invalidate() {
    let load = |bits| format!("s_load_dwordx2 s[8:9], s[6:7], 16 {bits}|wait|v_mov_b32 v2, s9");
    let findings = two_groups("gfx900", &handover("gfx900", "buffer_wbinvl1_vol", &load(""))).run();
    assert_eq!(misses(&findings), [("missing-acquire", Lack::Invalidate(Level::Scalar))]);
    assert_eq!(words(&findings, 0), [input(5); 64]);
    two_groups("gfx900", &handover("gfx900", "s_dcache_inv|wait", &load(""))).gives(|_| 5);
    two_groups("gfx900", &handover("gfx900", "", &load("glc"))).gives(|_| 5);
    two_groups("gfx1030", &handover("gfx1030", "buffer_gl1_inv|s_dcache_inv|wait", &load(""))).gives(|_| 5);
}
