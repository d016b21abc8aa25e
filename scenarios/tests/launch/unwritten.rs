//! A value that nothing has written gets a warning when it reaches a buffer.

use crate::snippet::snippet;
use sim::run::{Area, Detail};

#[test]
fn a_store_of_what_was_never_written_gets_a_warning() {
    let sources = [
        "v_mov_b32 v2, v9",
        "v_mov_b32 v2, s20",
        "v_add_f32 v2, 1.0, v9",
        "ds_read_b32 v2, v1",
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
