//! Named barriers, clusters and barriers in LDS, as AMD's CDNA5 guide has them (2.3, 5.6 and 11.2.2).

use crate::snippet::{Snippet, input, snippet, words};
use crate::{assert_none, complaints, run};
use scenarios::launch::Timings;

/// Four waves with four named barriers. `s8` has the wave's number.
fn four_waves(body: &str) -> Snippet<'_> {
    snippet("gfx1250", body).with_items(128).with_descriptor(".amdhsa_named_barrier_count 1")
}

const WAVE_NUMBER: &str = "v_readfirstlane_b32 s8, v0|s_lshr_b32 s8, s8, 5";
const MEET: &str = "s_barrier_signal -1|s_barrier_wait -1";

#[test]
fn a_named_barrier_orders_its_members_and_no_others() {
    // Each two waves have a barrier. A wave reads the words of the wave whose number differs by `partner`.
    let exchange = |first_barrier: u32, partner: u32| {
        format!(
            "{WAVE_NUMBER}|s_lshr_b32 s9, s8, 1|s_add_co_u32 s9, s9, {first_barrier}|s_or_b32 m0, s9, 0x20000
            s_barrier_init m0|s_barrier_join m0|{MEET}|s_mul_i32 s10, s8, 9|s_sleep_var s10
            ds_store_b32 v1, v3|wait|s_mov_b32 m0, s9|s_barrier_signal m0|s_barrier_wait 1
            v_xor_b32 v4, {}, v1|ds_load_b32 v2, v4",
            128 * partner
        )
    };
    four_waves(&exchange(1, 1)).gives(|n| input(n ^ 32));
    assert_eq!(four_waves(&exchange(1, 2)).breaks(), ["lds-race"]);
    // The chip ignores the barriers that a kernel hasn't asked for.
    assert_eq!(four_waves(&exchange(5, 1)).breaks(), ["lds-race"]);
}

#[test]
fn a_named_barrier_counts_its_signals_and_members() {
    let start = |members: u32| {
        format!("{WAVE_NUMBER}|s_mov_b32 m0, {}|s_barrier_init m0|s_barrier_join 2|{MEET}", members << 16 | 2)
    };
    let state = format!("{}|s_barrier_signal 2|{MEET}|s_get_barrier_state s9, 2|wait|v_mov_b32 v2, s9", start(7));
    four_waves(&state).gives(|_| 1 << 24 | 4 << 16 | 7 << 4 | 1);
    let short = format!("{}|s_barrier_signal 2|s_barrier_wait 1", start(5));
    assert_eq!(four_waves(&short).breaks(), ["barrier-never-completes"]);
    // The first wave leaves late, which completes the barrier for the others.
    let leaving = format!(
        "{}|s_cmp_eq_u32 s8, 0|s_cbranch_scc0 1f|s_sleep 50|s_barrier_leave|wait|s_branch 2f
        1:|s_barrier_signal 2|s_barrier_wait 1|2:|v_mov_b32 v2, 1",
        start(4)
    );
    four_waves(&leaving).gives(|_| 1);
}

#[test]
fn the_last_arrival_turns_the_phase_of_a_barrier_in_lds() {
    // It waits for three arrivals, and each lane is one.
    let code = "v_mov_b32 v4, 2|v_mov_b32 v5, 2|v_mov_b32 v8, 0|ds_store_b64 v8, v[4:5]|v_mov_b32 v6, 1|v_mov_b32 v7, 0
        ds_atomic_barrier_arrive_rtn_b64 v[4:5], v8, v[6:7]|wait|v_mov_b32 v2, v4";
    snippet("gfx1250", code).gives(|n| (n / 3).wrapping_neg() << 29 | (2 - n % 3));
}

/// Forty workgroups of one wave in clusters of four, more than are resident on one compute unit each. `s9` has the
/// workgroup's number, and `v5` the offset of its word in the input. The wave ends after the body.
fn in_clusters(body: &str) -> String {
    format!(
        "s_and_b32 s8, ttmp6, 15|s_lshl2_add_u32 s9, ttmp9, s8|v_lshlrev_b32_e64 v5, 2, s9
        s_mov_b32 exec_lo, 1|{body}|s_endpgm"
    )
}

fn clustered(code: &str) -> Snippet<'_> {
    let launch = "cluster = [4]\nlds_bytes = 300000";
    Snippet { grid: 40 * 32, launch, ..snippet("gfx1250", code).without_input() }
}

#[test]
fn a_wave_knows_its_cluster() {
    let code = in_clusters(
        "s_getreg_b32 s10, hwreg(28, 21, 4)|s_lshl_b32 s10, s10, 28|s_or_b32 s10, s10, ttmp6|v_mov_b32 v4, s10|global_store_b32 v5, v4, s[6:7]",
    );
    let found = words(&clustered(&code).run(), 1);
    assert_eq!(found[..40], Vec::from_iter((0..40).map(|n| ((n % 4) * 0x1000_0001) | 0x0300_3000)));
}

#[test]
fn a_cluster_barrier_orders_the_workgroups_of_a_cluster() {
    // Each workgroup stores its number, and then copies that of a neighbour 64 words further on.
    let exchange = |between: &str, neighbour: u32| {
        in_clusters(&format!(
            "s_mul_i32 s10, s8, 9|s_sleep_var s10|v_mov_b32 v4, s9|global_store_b32 v5, v4, s[6:7] scope:SCOPE_SE|wait
            {between}|v_xor_b32 v6, {}, v5|s_mov_b32 m0, 0|cluster_load_b32 v7, v6, s[6:7] scope:SCOPE_SE|wait
            global_store_b32 v5, v7, s[6:7] offset:256",
            4 * neighbour
        ))
    };
    const BARRIER: &str = "s_barrier_signal -3|s_barrier_wait -3";
    let plan = clustered(&exchange(BARRIER, 3)).plan();
    let findings = run(&plan, 3);
    assert_none(complaints(&plan, &findings));
    assert_eq!(words(&findings, 1)[64..104], Vec::from_iter((0..40).map(|n| n ^ 3)));
    assert_eq!(clustered(&exchange("", 3)).breaks(), ["global-race"]);
    // Another cluster is not at the barrier, and may be on another die.
    assert_eq!(clustered(&exchange(BARRIER, 4)).breaks(), ["global-race", "missing-release"]);

    // A workgroup that has ended is not waited for, unlike one that only waits.
    let skipping =
        |first: &str| in_clusters(&format!("s_cmp_eq_u32 s8, 0|s_cbranch_scc0 1f|s_sleep 50|{first}|1:|{BARRIER}"));
    assert!(clustered(&skipping("s_endpgm")).breaks().is_empty());
    assert!(clustered(&skipping("s_barrier_wait -3")).breaks().contains(&"barrier-never-completes"));
}

#[test]
fn a_launch_must_have_whole_clusters_that_its_chip_allows() {
    let refusal = |target, workgroups: u32, launch| {
        let one = snippet(target, "");
        let plan = Snippet { grid: workgroups * one.workgroup, launch, ..one }.plan();
        plan.run(&Timings::default(), &mut |_| {}).err().map(|error| error.to_string()).unwrap_or_default()
    };
    assert!(refusal("gfx1250", 3, "cluster = [2]").contains("no multiple of a cluster"));
    assert!(refusal("gfx1250", 17, "cluster = [17]").contains("is 17, over the limit of 16"));
    assert!(refusal("gfx950", 2, "cluster = [2]").contains("is 2, over the limit of 1"));
}
