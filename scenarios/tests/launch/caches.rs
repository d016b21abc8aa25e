//! A kernel that lacks an acquire reads old data.

use crate::snippet::{Snippet, input, snippet, words};
use sim::run::{Area, Detail, FaultKind};

/// The first workgroup overwrites the input and sets a flag. The second waits for the flag, executes `acquire`, and
/// then `load`s the input into the output.
fn handover(target: &str, acquire: &str, load: &str) -> String {
    let (bits, group) = match target {
        "gfx942" => ("sc1", "s2"),
        "gfx1030" => ("glc dlc", "s2"),
        "gfx1200" => ("scope:SCOPE_DEV", "ttmp9"),
        _ => ("glc", "s2"),
    };
    let vcc = if target.starts_with("gfx1") { "vcc_lo" } else { "vcc" };
    let stores = if target == "gfx1030" { "s_waitcnt_vscnt null, 0" } else { "wait" };
    format!(
        "v_mov_b32 v4, 0|s_cmp_eq_u32 {group}, 0|s_cbranch_scc0 spin
         global_store_dword v1, v0, s[6:7]|{stores}|global_store_dword v4, v4, s[6:7] offset:1024 {bits}|s_endpgm
         spin:|global_load_dword v5, v4, s[6:7] offset:1024 {bits}|wait|v_cmp_ne_u32 {vcc}, 0, v5|s_nop 4
         s_cbranch_vccnz spin|{acquire}|{load}"
    )
}

const LOAD: &str = "global_load_dword v2, v1, s[6:7]";

fn two_groups<'a>(target: &'a str, body: &'a str) -> Snippet<'a> {
    let one = snippet(target, body);
    Snippet { grid: 2 * one.workgroup, ..one }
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
fn a_peek_at_what_atomics_change_is_no_fault() {
    let body = handover("gfx900", "", LOAD).replace("global_store_dword v1", "global_atomic_swap v1");
    two_groups("gfx900", &body).gives(|item| item);
}
