//! Atomics, flags and locks in LDS.

use super::{NONE, are_errors, broken, launch, split};
use crate::run;

const RACE: [&str; 1] = ["lds-race"];
/// The word at 0 is a flag or a lock, and starts as zero.
const CLEAR: &str = "ds_write_b32 v4, v4|wait|s_barrier|v_mov_b32 v8, 1";
const SET: &str = "ds_write_b32 v4, v8";
const POLL: &str = "1:|ds_read_b32 v7, v4|wait|v_cmp_ne_u32 vcc, 1, v7|s_nop 4|s_cbranch_vccnz 1b";
const WRITE: &str = "ds_write_b32 v4, v5 offset:64";
const READ: &str = "ds_read_b32 v6, v4 offset:64";

#[test]
fn a_counter_in_lds_must_be_cleared_before_its_atomics() {
    let counting = |between: &str| {
        broken("gfx950", 1, 2, &format!("{}|{between}|ds_add_rtn_u32 v6, v4, v0", split("ds_write_b32 v4, v4", "")))
    };
    assert_eq!(counting("s_barrier"), NONE);
    assert_eq!(counting("s_nop 0"), ["lds-race"]);
}

#[test]
fn an_atomic_in_lds_stands_for_no_barrier() {
    let add = "ds_add_rtn_u32 v6, v4, v0|wait";
    for plain in ["ds_read_b32 v6, v4", "ds_write_b32 v4, v5"] {
        let around =
            |barrier: &str| broken("gfx950", 1, 2, &format!("{add}|{barrier}|{}|{barrier}|{add}", split(plain, "")));
        assert_eq!(around("s_barrier"), NONE);
        assert_eq!(around("s_nop 0"), ["lds-race"]);
    }
}

#[test]
fn a_flag_covers_the_ds_operations_before_it_with_no_wait() {
    let handing = |writer: &str, reader: &str| broken("gfx950", 1, 3, &format!("{CLEAR}|{}", split(writer, reader)));
    assert_eq!(handing(&format!("{WRITE}|{SET}"), &format!("{POLL}|{READ}")), NONE);
    assert_eq!(handing(&format!("{SET}|{WRITE}"), &format!("{POLL}|s_sleep 100|{READ}")), RACE);
    assert_eq!(handing(&format!("{WRITE}|{SET}"), &format!("s_sleep 100|{READ}|{POLL}")), RACE);
}

#[test]
fn a_spin_waits_for_its_loads_also_in_a_kernel_that_lacks_no_wait() {
    let spinning = |first: &str| {
        let code = split(&format!("s_sleep 100|s_sleep 100|{SET}"), POLL);
        run(&launch("gfx950", 1, 2, &format!("{first}|{CLEAR}|{code}")), 1).instructions
    };
    // A read of the clock makes a run time every instruction in full.
    let (quick, full) = (spinning("s_nop 0"), spinning("s_memtime s[10:11]|wait"));
    assert!(2 * quick < 3 * full, "{quick} instructions, and {full} with the full clock");
}

#[test]
fn a_flag_covers_a_copy_into_lds_only_after_its_wait() {
    let handing = |wait: &str| {
        let writer = format!("s_mov_b32 m0, 64|s_nop 0|global_load_lds_dword v1, AT|{wait}|{SET}");
        broken("gfx950", 1, 2, &format!("{CLEAR}|{}", split(&writer, &format!("{POLL}|s_sleep 100|{READ}"))))
    };
    assert_eq!(handing("s_waitcnt vmcnt(0)"), NONE);
    assert_eq!(handing("s_waitcnt lgkmcnt(0)"), RACE);
}

#[test]
fn a_flag_in_a_buffer_covers_lds_only_after_a_wait() {
    let handing = |wait: &str| {
        let writer = format!("{WRITE}|{wait}|global_store_dword v4, v4, AT sc0");
        let poll = "1:|global_load_dword v7, v4, AT sc0|wait|v_cmp_ne_u32 vcc, 0, v7|s_nop 4|s_cbranch_vccnz 1b";
        broken("gfx950", 1, 2, &split(&writer, &format!("{poll}|{READ}")))
    };
    assert_eq!(handing("wait"), NONE);
    assert_eq!(handing("s_nop 0"), RACE);
}

#[test]
fn a_flag_must_have_its_first_value_before_it_is_polled() {
    let writer = format!("v_mov_b32 v8, 1|ds_write_b32 v4, v4|{SET}");
    for delay in ["", "s_sleep 100"] {
        assert_eq!(broken("gfx950", 1, 2, &split(&writer, &format!("{delay}|{POLL}"))), RACE, "{delay}");
    }
}

#[test]
fn a_lock_may_be_given_back_inside_the_loop_that_takes_it() {
    let locking = |inside: &str, after: &str| {
        let take = "1:|ds_wrxchg_rtn_b32 v7, v4, v8|wait|v_cmp_ne_u32 vcc, 0, v7|s_nop 4|s_cbranch_vccnz 2f";
        let give = "ds_write_b32 v4, v4|2:|s_cbranch_vccnz 1b";
        broken("gfx950", 1, 4, &format!("{CLEAR}|s_mov_b64 exec, 1|{take}|{inside}|{give}|{after}|s_mov_b64 exec, -1"))
    };
    assert_eq!(locking(WRITE, ""), NONE);
    assert_eq!(locking("", WRITE), RACE);
}

#[test]
fn a_load_in_flight_is_not_hidden_by_those_of_other_waves() {
    let overwriting = |wait: &str| {
        let first = split(&format!("{READ}|{wait}|s_barrier"), &format!("s_sleep 100|{READ}|wait|s_barrier|{WRITE}"));
        broken("gfx950", 1, 4, &first.replace("v4, v5 offset", "v4, v4 offset"))
    };
    assert_eq!(overwriting("wait"), NONE);
    assert_eq!(overwriting("s_nop 0"), RACE);
}

#[test]
fn a_load_whose_result_is_never_read_does_not_race() {
    assert_eq!(broken("gfx950", 1, 2, &split(WRITE, "ds_read_b32 v9, v4 offset:64")), NONE);
}

#[test]
fn a_load_is_no_poll_if_it_decides_only_a_branch_within_its_loop() {
    let inner = "ds_read_b32 v7, v4|wait|v_cmp_ne_u32 vcc, 1, v7|s_nop 4|s_cbranch_vccnz 2f|v_add_u32 v6, 1, v6|2:";
    let counted = format!("s_mov_b32 s9, 0|1:|{inner}|s_add_u32 s9, s9, 1|s_cmp_lt_u32 s9, 3|s_cbranch_scc1 1b");
    assert_eq!(broken("gfx950", 1, 2, &format!("{CLEAR}|{}", split(SET, &counted))), RACE);
}

#[test]
fn a_load_before_a_maximum_gets_only_a_warning() {
    let before = |atomic: &str| are_errors("gfx950", 1, 2, &format!("{CLEAR}|ds_read_b32 v6, v4|wait|{atomic} v4, v0"));
    let (maximum, sum) = (before("ds_max_u32"), before("ds_add_u32"));
    assert!(!maximum.is_empty() && !maximum.contains(&true), "{maximum:?}");
    assert!(sum.contains(&true));
}

#[test]
fn a_store_stays_in_the_way_of_loads_until_a_barrier_follows_its_wait() {
    let reading = |offset: u32, wait: &str| {
        let write = split(&format!("{WRITE}|{wait}"), "").replace("9:|wait", "9:");
        broken("gfx950", 1, 2, &format!("{write}|s_barrier|s_barrier|ds_read_b32 v6, v4 offset:{offset}"))
    };
    assert_eq!(reading(64, "wait"), NONE);
    assert_eq!(reading(64, "s_nop 0"), RACE);
    assert_eq!(reading(68, "s_nop 0"), NONE);
}

#[test]
fn stores_of_the_same_values_race_if_one_lane_differs() {
    for store in ["ds_write_b8 v1, v6", "ds_write_b16 v1, v6", "v_lshlrev_b32 v1, 1, v1|ds_write_b64 v1, v[6:7]"] {
        let storing = |other: &str| {
            let values = "v_and_b32 v6, 63, v0|v_lshlrev_b32 v1, 2, v6|v_mov_b32 v7, 0";
            broken("gfx950", 1, 2, &format!("{values}|{}|{store}|v_lshlrev_b32 v1, 2, v0", split("", other)))
        };
        assert_eq!(storing("s_nop 0"), NONE, "{store}");
        assert_eq!(storing("v_min_u32 v6, 62, v6"), RACE, "{store}");
    }
}
