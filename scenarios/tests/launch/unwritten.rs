//! A value that nothing has written gets a warning when it reaches a buffer.

use crate::common::compile;
use crate::portable::{keys, source};
use crate::snippet::{Snippet, snippet};
use crate::{plan, run};
use sim::run::{Area, Detail};

#[test]
fn a_store_of_what_was_never_written_gets_a_warning() {
    let sources = [
        "v_mov_b32 v2, v9",
        "v_mov_b32 v2, s20",
        "v_add_f32 v2, 1.0, v9",
        "v_add_u32 v2, 1, v9",
        "v_cvt_f16_f32 v9, v9|v_and_b32 v2, 0xffff, v9",
        "v_max_f32 v2, 1.0, v9",
        "v_min_f32 v2, 1.0, v9",
        "v_min_u32 v2, 9, v9",
        "v_max_u32 v2, 9, v9",
        "v_min_i32 v2, 0xffff0000, v9",
        "v_max_i32 v2, 9, v9",
        "ds_read_b32 v2, v1",
        "ds_read_u8 v9, v1|wait|v_xor_b32 v2, v9, v0",
        "s_mov_b32 s8, 0|s_nop 4|scratch_load_dword v2, off, s8",
    ];
    for target in ["gfx950", "gfx1250"] {
        for source in sources {
            let faults = snippet(target, source).run().faults;
            assert_eq!(
                Vec::from_iter(faults.iter().map(|seen| seen.first.rule.name)),
                ["never-written"],
                "{target}: {source}"
            );
        }
    }
}

#[test]
fn the_warning_names_the_first_such_lane() {
    let findings = snippet("gfx950", "ds_write_b32 v1, v0|ds_read_b32 v2, v1 offset:16").run();
    let [seen] = &findings.faults[..] else { panic!("{:?}", findings.faults) };
    assert_eq!((seen.first.is_error(), seen.first.lane), (false, Some(60)));
    assert_eq!(seen.first.detail, Detail::Unwritten { area: Area::Argument(0), offset: 240, size: 256 });
}

#[test]
fn the_same_word_is_no_fault_if_the_kernel_computes_it() {
    snippet("gfx950", "v_sub_u32 v2, -8500, v0").gives(|item| (-8500 - item as i32) as u32);
    snippet("gfx950", "ds_read_b32 v9, v1|wait|v_and_b32 v2, 0, v9").gives(|_| 0);
}

#[test]
fn a_large_launch_is_checked_at_its_edges_and_wherever_the_word_is_only_moved() {
    const GROUPS: u32 = 8000;
    let in_group = |group: u32, code: &str| {
        let body = format!(
            "s_cmp_eq_u32 s2, {group}|s_cbranch_scc1 1f|s_nop 0|s_nop 0|s_nop 0|s_nop 0|s_nop 0|s_endpgm|1:|{code}"
        );
        let faults = Snippet { grid: 64 * GROUPS, ..snippet("gfx950", &body) }.run().faults;
        Vec::from_iter(faults.iter().map(|seen| (seen.first.rule.name, seen.first.wave.workgroup[0])))
    };
    for (group, code) in [(0, "v_add_u32 v2, 1, v9"), (GROUPS - 1, "v_add_u32 v2, 1, v9"), (77, "v_mov_b32 v2, v9")] {
        assert_eq!(in_group(group, code), [("never-written", group)]);
    }
    assert_eq!(in_group(77, "v_mov_b32 v2, 0xffffdead"), []);
}

#[test]
#[ignore = "needs clang 22"]
fn the_padding_of_a_structure_gets_no_warning() {
    for target in ["gfx950", "gfx1250"] {
        let code = compile(&source("sync/padding"), target, "-O2");
        let doubts = |kernel: &str| {
            let findings = run(&plan(code.path(), kernel, &keys("64", "64", "zeros 1024 u8")), 1);
            Vec::from_iter(findings.faults.iter().map(|seen| (seen.first.rule.name, seen.first.doubt.is_some())))
        };
        assert_eq!(doubts("structures"), [], "{target}");
        assert_eq!(doubts("untyped"), [("never-written", true)], "{target}");
        assert_eq!(doubts("vectors"), [("never-written", false)], "{target}");
        assert_eq!(doubts("missing_structure"), [("never-written", false)], "{target}");
    }
}
