//! What a wave starts with, how it is steered, and how waves share the chip.

use crate::portable::keys;
use crate::snippet::{Snippet, input, saved, snippet, words};
use crate::{assert_none, complaints, plan, run};
use hardware::occupancy::{Demand, Occupancy};
use scenarios::launch::Timings;
use sim::run::{Options, Stop};

#[test]
fn partial_workgroups_have_their_ids_packed() {
    // Each item adds one to the word for its workgroup's z and its own ids.
    let text = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942:xnack-\"\n.globl k\n.p2align 8\n.type k,@function\nk:
        s_trap 2\n.p2align 8
        v_and_b32 v1, 3, v0\nv_bfe_u32 v2, v0, 10, 10\nv_lshrrev_b32 v3, 20, v0\nv_lshl_add_u32 v3, s6, 1, v3
        v_lshl_add_u32 v1, v2, 2, v1\nv_lshl_add_u32 v1, v3, 4, v1\nv_lshlrev_b32 v1, 2, v1\nv_mov_b32 v2, s4
        global_atomic_add v1, v2, s[2:3]\ns_endpgm
        .rodata\n.p2align 6\n.amdhsa_kernel k\n.amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 4
        .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_user_sgpr_kernarg_preload_length 3\n.amdhsa_kernarg_size 12
        .amdhsa_system_sgpr_workgroup_id_z 1\n.amdhsa_system_vgpr_workitem_id 2\n.end_amdhsa_kernel";
    let plan = plan(&saved(text), "k", &keys("[6, 3, 3]", "[4, 4, 2]", "zeros 64 u32; u32 = 1"));
    let findings = run(&plan, 1);
    assert_none(complaints(&plan, &findings));
    let visits = |at: u32| if at / 4 % 4 < 3 && at / 16 < 3 { 1 + u32::from(at % 4 < 2) } else { 0 };
    assert_eq!(words(&findings, 0), Vec::from_iter((0..64).map(visits)));
    assert_eq!(findings.instructions, 4 * 10);
}

#[test]
fn calls_through_a_table_in_the_data_work() {
    let code = "s_getpc_b64 s[8:9]|s_add_u32 s8, s8, table@rel32@lo+4|s_addc_u32 s9, s9, table@rel32@hi+12
        s_load_dwordx2 s[10:11], s[8:9], 0|wait|s_swappc_b64 s[30:31], s[10:11]
        .pushsection .data|.p2align 3|table: .quad seven|.popsection
        .pushsection .text.seven,\"ax\"|.type seven,@function|seven: v_mov_b32 v2, 7|s_setpc_b64 s[30:31]|.size seven, . - seven|.popsection";
    snippet("gfx942", code).gives(|_| 7);
}

#[test]
fn hardware_registers_steer_arithmetic() {
    let sum = |mode| {
        format!(
            "s_setreg_imm32_b32 hwreg(HW_REG_MODE, 0, 2), {mode}|s_nop 2|v_mov_b32 v4, 1.0|v_add_f32 v2, 0x30000000, v4"
        )
    };
    snippet("gfx942", &sum(0)).gives(|_| 0x3f80_0000);
    snippet("gfx942", &sum(1)).gives(|_| 0x3f80_0001);
    snippet("gfx1100", "s_round_mode 6|s_getreg_b32 s8, hwreg(HW_REG_MODE, 2, 4)|v_mov_b32 v2, s8").gives(|_| 0b1101);
    let slept = "s_memtime s[8:9]|wait|s_sleep 100|s_memtime s[10:11]|wait|s_sub_u32 s8, s10, s8|s_lshr_b32 s8, s8, 11|v_mov_b32 v2, s8";
    snippet("gfx942", slept).gives(|_| 6400 >> 11);
}

#[test]
fn one_wave_signals_first_and_ended_waves_leave_the_barrier() {
    let first = "s_barrier_signal_isfirst -1|s_barrier_wait -1|s_cselect_b32 s8, 1, 0|v_mov_b32 v2, s8";
    let findings = snippet("gfx1200", first).with_items(128).run();
    assert_eq!((findings.faults.len(), words(&findings, 0).iter().sum::<u32>()), (0, 32));
    let leaves = "v_cmp_gt_u32 vcc, 64, v0|s_cbranch_vccnz 1f|s_endpgm|1:|s_barrier|v_mov_b32 v2, 1";
    snippet("gfx942", leaves).with_items(192).gives(|n| u32::from(n < 64));
}

#[test]
fn workgroups_wait_for_each_other_only_if_they_all_fit() {
    // Each workgroup adds one to the first word of the input, and waits until all 64 have.
    let code = format!(
        "s_mov_b32 s8, 1|s_atomic_add s8, s[6:7], 0|1:|s_load_dword s8, s[6:7], 0 glc|wait|s_cmp_eq_u32 s8, {:#x}|s_cbranch_scc0 1b",
        crate::snippet::input(0) + 64
    );
    let plan = Snippet { grid: 64 * 64, ..snippet("gfx942", &code) }.plan();
    let stop = |compute_units| {
        let timings = Timings { options: Options { compute_units, budget: 100_000, seed: 0 }, ..Timings::default() };
        plan.run(&timings, &mut |_| {}).unwrap().stop.map(|seen| seen.first)
    };
    assert_eq!(stop(2), None);
    assert!(matches!(stop(1), Some(Stop::Budget { has_backlog: true, .. })));
}

#[test]
fn waves_of_a_simd_queue_for_it() {
    let cycles = |items| snippet("gfx942", ".rept 2000|v_add_u32 v2, v2, v0|.endr").with_items(items).run().cycles;
    let (alone, spread, stacked) = (cycles(64), cycles(256), cycles(512));
    assert!(
        (8000..11_000).contains(&alone) && spread < 11_000 && (16_000..19_000).contains(&stacked),
        "{alone} {spread} {stacked}"
    );
}

#[test]
fn a_workgroup_draws_the_same_latencies_whatever_the_others_draw() {
    // Only the first workgroup stores how long its loads took. Each has a compute unit to itself.
    let timed = "s_memtime s[8:9]|wait|.rept 8|global_load_dword v3, v1, s[6:7]|wait|.endr|s_memtime s[10:11]|wait
        s_sub_u32 s8, s10, s8|v_mov_b32 v2, s8|s_cmp_eq_u32 s2, 0|s_cbranch_scc1 1f|s_endpgm|1:";
    let cycles = |workgroups: u32, seed| {
        let plan = Snippet { grid: 64 * workgroups, ..snippet("gfx942", timed) }.plan();
        let timings = Timings { options: Options { seed, ..Options::default() }, ..Timings::default() };
        words(&plan.run(&timings, &mut |_| {}).unwrap(), 0)[0]
    };
    assert_eq!(cycles(1, 0), cycles(4, 0));
    assert_ne!(cycles(4, 0), cycles(4, 1));
}

#[test]
fn a_run_in_order_needs_no_wait_and_still_checks_bounds() {
    let plan = snippet("gfx942", "global_load_dword v4, v1, s[6:7] offset:2044|v_mov_b32 v2, v4").plan();
    let launch = plan.launch().unwrap();
    let outcome = launch.run_in_order(&Options::default());
    assert_eq!(Vec::from_iter(outcome.faults.iter().map(|fault| fault.rule.name)), ["out-of-bounds"]);
    assert_eq!(outcome.buffers[0][..8], u64::from(crate::snippet::input(511)).to_le_bytes());
    assert_eq!(outcome.cycles, outcome.instructions);
}

#[test]
fn vskip_passes_over_vector_instructions() {
    let code = |bit: u32| {
        format!(
            "s_mov_b32 s8, 4|s_setvskip s8, {bit}|v_mov_b32 v2, 1|global_load_dword v0, v1, s[6:7]|s_mov_b32 s9, 16
            s_setvskip 0, 0|wait|v_add3_u32 v2, v2, v0, s9"
        )
    };
    snippet("gfx942", &code(2)).gives(|n| n + 16);
    snippet("gfx942", &code(1)).gives(|n| input(n) + 17);
    // The load that is skipped adds nothing to the counter, so the one before it may still be in flight.
    let miscounted = "global_load_dword v4, v1, s[6:7]|s_setvskip 1, 0|global_load_dword v5, v1, s[6:7]|s_setvskip 0, 0
        s_waitcnt vmcnt(1)|v_mov_b32 v2, v4";
    assert_eq!(snippet("gfx950", miscounted).breaks(), ["read-before-load"]);
}

#[test]
fn lds_is_allocated_in_granules() {
    let workgroups = |target: &str, lds_bytes| {
        let demand = Demand { vector_registers: 8, scalar_registers: 16, lds_bytes, workgroup_waves: 1 };
        Occupancy::of(&target.parse().unwrap(), demand).workgroups
    };
    // Three of the larger size would fit, were it not rounded up.
    assert_eq!([53_760, 54_500].map(|bytes| workgroups("gfx950", bytes)), [3, 2]);
    assert_eq!([21_504, 21_800].map(|bytes| workgroups("gfx942", bytes)), [3, 2]);
    assert_eq!([108_544, 109_000].map(|bytes| workgroups("gfx1250", bytes)), [3, 2]);
}
