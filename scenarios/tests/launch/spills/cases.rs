//! Hand-written kernels for what random programs don't do, and the refusals.

use super::{executed, lowered, target, text_of};
use crate::portable::keys;
use crate::snippet::words;
use decoder::{Descriptor, Feature, Generation, Inst, Reg, Regs};
use passes::frame::{self, Action, Item, Kernel, Refusal, Request, Route, Subject};
use scenarios::fix::Fixed;

/// The line of [`kernel`] on which its body starts.
const FIRST_LINE: usize = 6;

/// A kernel that starts with `body` and stores v2. It needs v0 and the address of its arguments kept. `|` ends a line,
/// and the directives lack their `.amdhsa_`.
fn kernel(name: &str, directives: &str, body: &str) -> String {
    let (target, mut directives) = (target(name), directives.to_owned());
    let defaults =
        [("next_free_vgpr", 8), ("next_free_sgpr", 40), ("user_sgpr_kernarg_segment_ptr", 1), ("accum_offset", 8)];
    for (directive, value) in &defaults[..if target.has(Feature::UnifiedAgprs) { 4 } else { 3 }] {
        if !directives.contains(directive) {
            directives += &format!("|{directive} {value}");
        }
    }
    let count = |directive: &str, sgprs| if directives.contains(directive) { sgprs } else { 0 };
    let arguments = count("private_segment_buffer", 4) + count("queue_ptr", 2);
    let store = match target.generation() < Generation::Gfx9 {
        true => "s_mov_b32 s38, -1|s_mov_b32 s39, 0x27000|buffer_store_dword v2, v0, s[36:39], 0 offen",
        false => "global_store_dword v0, v2, s[36:37]",
    };
    let directives: String =
        directives.split('|').filter(|it| !it.is_empty()).map(|it| format!(".amdhsa_{it}|")).collect();
    let text = format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--{name}\"|.text|.globl k|.p2align 8|k:|{body}
        s_load_dwordx2 s[36:37], s[{arguments}:{}], 0|v_lshlrev_b32 v0, 2, v0|{store}|s_endpgm
        .rodata|.p2align 6|.amdhsa_kernel k|{directives}.end_amdhsa_kernel|",
        arguments + 1
    );
    text.replace('|', "\n")
}

/// Lowers and runs 128 work-items, each of which must store `expected` of its number.
#[track_caller]
fn gives(text: &str, expected: impl Fn(u32) -> u32) -> Fixed {
    let fixed = lowered(text, false, false).unwrap_or_else(|cause| panic!("{cause}\n{text}"));
    let findings = executed(text_of(&fixed), "k", &keys("128", "128", "zeros 128 u32"), 2);
    let findings = findings.unwrap_or_else(|cause| panic!("{cause}\n{}", text_of(&fixed)));
    assert_eq!(words(&findings, 0), Vec::from_iter((0..128).map(expected)), "{}", text_of(&fixed));
    fixed
}

const THROUGH_V2: &str = ".frame_slot t, 4|spill v0, t|restore v2, t";

#[test]
fn a_loop_at_the_entry_passes_over_the_prologue() {
    for head in ["again:", ""] {
        let body = format!(
            "{head}|{THROUGH_V2}|s_add_u32 s2, s2, 1|s_cmp_lt_u32 s2, 3|s_cbranch_scc1 {}|v_xor_b32 v2, s2, v2",
            if head.is_empty() { "k" } else { "again" }
        );
        assert!(gives(&kernel("gfx803", "", &body), |item| item ^ 3).routes.contains(&Route::ShiftedSgprs));
    }
}

#[test]
fn a_prologue_follows_that_for_preloaded_arguments() {
    let directives = "user_sgpr_private_segment_buffer 1|user_sgpr_kernarg_preload_length 2|kernarg_size 8";
    let body = "s_load_dwordx2 s[6:7], s[4:5], 0|s_waitcnt 0|s_branch main|.p2align 8|main:
        .frame_slot t, 4|frame_address v1, t|buffer_store_dword v0, v1, s[0:3], 0 offen|restore v2, t
        s_load_dword s9, s[4:5], 0|s_xor_b32 s9, s9, s6|v_xor_b32 v2, s9, v2";
    assert!(gives(&kernel("gfx90a", directives, body), |item| item).routes.contains(&Route::Prologue));
    let cause = lowered(&kernel("gfx90a", &directives[35..], body), false, false).unwrap_err();
    assert!(cause.contains("would move the preloaded arguments"), "{cause}");
}

#[test]
fn a_flat_pointer_reaches_a_slot() {
    for (name, directives, aperture) in [
        ("gfx700", "user_sgpr_queue_ptr 1", "s_load_dword s9, s[0:1], 0x11"),
        ("gfx803", "user_sgpr_queue_ptr 1", "s_load_dword s9, s[0:1], 0x44"),
        ("gfx900", "", "s_mov_b64 s[8:9], src_private_base"),
        ("gfx1010", "", "s_mov_b64 s[8:9], src_private_base"),
    ] {
        let body = format!(
            ".frame_slot t, 16|spill v0, t, 8|{aperture}|frame_address v4, t, 8|v_mov_b32 v5, s9|flat_load_dword v2, v[4:5]"
        );
        gives(&kernel(name, directives, &body), |item| item);
    }
}

#[test]
fn a_vgpr_that_is_overwritten_in_some_lanes_is_not_free() {
    let start = ".frame_slot t, 4|v_mov_b32 v1, v0|s_mov_b32 s8, 77|spill s8, t|restore s8, t";
    let under_mask = "s_mov_b32 exec_lo, 2|v_mov_b32 v1, v0|s_mov_b32 exec_lo, -1";
    for overwrite in [under_mask, "v_mov_b32 v1, v0 row_shr:0x1 row_mask:0 bank_mask:0", "v_and_b16 v1.h, v0.h, v0.h"] {
        gives(&kernel("gfx1100", "", &format!("{start}|{overwrite}|v_mov_b32 v2, v1")), |item| item);
    }
}

#[test]
fn an_indexed_operand_keeps_every_register_that_it_may_reach() {
    let body = "v_mov_b32 v1, v0|s_mov_b32 m0, 3|v_movreld_b32 v1, v0|.frame_slot t, 4|spill s2, t|restore s9, t|v_movrels_b32 v2, v1";
    assert!(text_of(&gives(&kernel("gfx1030", "", body), |item| item)).contains("v_writelane_b32 v8, s2, 0"));
}

#[test]
fn a_restore_ends_what_a_branch_has_shown_of_its_register() {
    let body = ".frame_slot t, 4|.frame_slot u, 4|v_mov_b32 v1, v0|s_mov_b32 s8, 1|spill s8, t|s_mov_b32 s8, 0
        s_cmp_eq_u32 s8, 0|s_cbranch_scc0 end|spill v0, u|restore s8, t|v_mov_b32 v2, 0
        s_cmp_eq_u32 s8, 0|s_cbranch_scc1 end|restore v2, u|v_mul_u32_u24 v2, v1, v2|end:";
    gives(&kernel("gfx1100", "", body), |item| item * item);
}

#[test]
fn one_slot_takes_each_class_in_turn_and_exec_too() {
    for name in ["gfx600", "gfx908", "gfx1200"] {
        let (exec, bits) = if name == "gfx1200" { ("exec_lo", 32) } else { ("exec", 64) };
        let body = format!(
            ".frame_slot t, 8|spill {exec}, t|s_mov_b{bits} {exec}, 0|restore {exec}, t|spill v0, t, 4|restore v2, t, 4
            s_mov_b32 s8, 5|spill s8, t, 4|restore v1, t, 4|v_mul_u32_u24 v2, v1, v2"
        );
        gives(&kernel(name, "", &body), |item| 5 * item);
    }
}

#[test]
fn each_expansion_of_a_macro_gets_its_own_code() {
    let body = ".macro keep reg, at|.frame_slot t, 16|spill \\reg, t, \\at|.endm|v_mov_b32 v1, 7|v_mov_b32 v3, 100
        keep v0, 0|keep v1, 4|keep v1, 8|s_cmp_eq_u32 0, 0|s_cbranch_scc1 skip|keep v3, 8|skip:|keep v3, 12
        .set i, 0|.rept 4|restore v[4 + i], t, 4 * i|.set i, i + 1|.endr|v_add3_u32 v2, v4, v5, v6|v_add3_u32 v2, v2, v7, 0";
    for name in ["gfx900", "gfx942", "gfx1250"] {
        gives(&kernel(name, "", body), |item| item + 114);
    }
}

#[test]
fn kernels_that_share_a_function_agree_on_its_frame() {
    let function = ".text|.type f,@function|f:|.frame_slot t, 4|spill v0, t|restore v2, t|s_setpc_b64 s[30:31]|";
    let call = "s_call_b64 s[30:31], f";
    let own = "v_mov_b32 v1, 36|v_mov_b32 v3, 9|scratch_store_dword v1, v3, off";
    let body = format!("{own}|{call}|scratch_load_dword v3, v1, off|v_mul_u32_u24 v2, v3, v2");
    let other = kernel("gfx1100", "", call).replace(" k\n", " other\n").replace("\nk:", "\nother:");
    let text = kernel("gfx1100", "private_segment_fixed_size 40|enable_private_segment 1", &body)
        + &other
        + &function.replace('|', "\n");
    let fixed = gives(&text, |item| 9 * item);
    assert_eq!(text_of(&fixed).matches(".amdhsa_private_segment_fixed_size 44").count(), 2);
}

#[test]
fn s32_is_a_stack_pointer_only_where_a_kernel_sets_it_like_one() {
    let function = "\n.text\n.globl f\n.type f,@function\nf:\n.frame_slot t, 4\nspill v0, t\nrestore v2, t\ns_setpc_b64 s[30:31]\n";
    for (start, is_stack) in
        [("s_mov_b32 s32, 0", true), ("s_mov_b32 s32, 4096", false), ("s_mov_b32 s32, s0", false), ("", false)]
    {
        let fixed = gives(&(kernel("gfx1100", "", &format!("{start}|s_call_b64 s[30:31], f")) + function), |item| item);
        assert_eq!(fixed.routes.contains(&Route::Stack), is_stack, "{start}");
        assert!(fixed.notes[0].text.contains(if is_stack { "16 bytes of stack" } else { "this file's kernels alone" }));
    }
    let text = kernel("gfx1100", "", "s_call_b64 s[30:31], f|s_swappc_b64 s[30:31], s[0:1]") + function;
    assert!(lowered(&text, false, false).unwrap_err().contains("doesn't set the stack pointer"));
}

#[test]
fn a_slot_survives_a_call_to_unknown_code_above_the_kernels_registers() {
    let body = ".frame_slot t, 4|spill s8, t|s_swappc_b64 s[30:31], s[0:1]|restore s8, t";
    let fixed = lowered(&kernel("gfx1100", "next_free_vgpr 32", body), false, false).unwrap();
    assert!(text_of(&fixed).contains("v_writelane_b32 v32, s8, 0"), "{}", text_of(&fixed));
}

#[test]
fn registers_grow_only_while_the_largest_workgroup_fits() {
    let reads: String = (3..64).map(|number| format!("|v_and_b32 v1, v{number}, v1")).collect();
    let body = format!(".frame_slot t, 4|v_mov_b32 v2, v0|spill s2, t|restore s8, t{reads}");
    let text = kernel("gfx900", "next_free_vgpr 64", &body);
    let unknown = gives(&text, |item| item);
    assert!(unknown.routes.contains(&Route::SavedExec) && unknown.notes.is_empty());

    let metadata = ".amdgpu_metadata\namdhsa.kernels: [{.symbol: k.kd, .max_flat_workgroup_size: 256, .vgpr_count: '64', \
        .sgpr_count: 46}]\n.end_amdgpu_metadata\n";
    let small = lowered(&(text + metadata), false, false).unwrap();
    assert!(text_of(&small).contains(&metadata.replace("'64'", "65")), "{}", text_of(&small));
    assert!(small.notes[0].text.starts_with("occupancy drops from 4 to 3 waves"), "{:?}", small.notes);
}

#[test]
fn what_cannot_be_made_right_is_refused_at_its_line() {
    let all_sgprs: String = (2..102).map(|number| format!("|s_cmp_eq_u32 s{number}, 0")).collect();
    let crowded = format!("spill v0, t|restore v2, t{all_sgprs}");
    for (name, directives, body, line, cause) in [
        ("gfx942", "", "spill v0, other", 1, "unknown slot `other`"),
        ("gfx942", "", "spill v[0:4], t", 1, "this needs 20 bytes, and it has 16"),
        ("gfx942", "", "spill s[0:1], t, 12", 1, "this needs 20 bytes, and it has 16"),
        ("gfx942", "", "frame_address v1, t, 16", 1, "this needs 17 bytes"),
        ("gfx942", "", "spill v0, t, 2", 1, "not a multiple of 4"),
        ("gfx942", "", "spill v0, t volatile", 1, "expected the end of the line"),
        ("gfx942", "", "spill 5, t", 1, "expected a register"),
        ("gfx942", "", "spill ttmp0, t", 1, "a slot takes SGPRs"),
        ("gfx900", "", "spill a0, t", 1, "has no AGPRs"),
        ("gfx942", "", "frame_address v[2:3], t", 1, "one VGPR or SGPR"),
        ("gfx942", "", "restore v2, t|spill v2, t", 1, "no spill reaches"),
        ("gfx942", "", "spill v[0:1], t|restore v[2:4], t", 2, "is byte 8 of the slot written"),
        ("gfx942", "", "s_cbranch_scc1 1f|spill v0, t|s_endpgm|1: restore v2, t", 4, "no spill reaches"),
        ("gfx942", "", "s_branch 1f|restore v2, t|1:", 2, "no spill reaches"),
        ("gfx942", "", "spill v0, t|restore s8, t", 2, "a vector spill reaches this scalar restore"),
        ("gfx942", "", "spill v0, t|s_cbranch_scc1 1f|spill s2, t|1: restore v2, t", 4, "use two slots"),
        ("gfx942", "", "frame_address v1, t|spill s2, t", 2, "only vector registers"),
        ("gfx900", "", "s_set_gpr_idx_on s2, gpr_idx(DST)|spill v0, t|s_set_gpr_idx_off", 2, "VGPR indexing"),
        ("gfx1250", "", "s_set_vgpr_msb 1|spill v0, t|s_set_vgpr_msb 0", 2, "`s_set_vgpr_msb` may be on"),
        ("gfx900", "", ".frame_slot huge, 131060", 1, "over the limit of 131056"),
        ("gfx900", "private_segment_fixed_size 131048", "spill v0, t", 0, "131064 bytes of scratch"),
        ("gfx900", "", ".frame_slot none, 0", 1, "out of range for the size of a slot"),
        ("gfx1100", "uses_dynamic_stack 1", "spill v0, t", 1, "stack is dynamic"),
        ("gfx803", "next_free_sgpr 102", &crowded, 1, "four aligned SGPRs"),
        ("gfx803", "user_sgpr_count 14", "spill v0, t", 1, "no user SGPRs left"),
        ("gfx942", "", ".macro m r|l\\r: spill \\r, t|.endm|m v0", 4, "comes from macro arguments"),
        (
            "gfx1100",
            "",
            "s_endpgm|.type f,@function|f: s_mov_b32 s33, s32|spill v0, t|s_setpc_b64 s[30:31]",
            4,
            "stack at s32",
        ),
    ] {
        let text = kernel(name, directives, &format!(".frame_slot t, 16|{body}"));
        let message = lowered(&text, false, false).map(|fixed| text_of(&fixed).to_owned()).expect_err(body);
        assert!(
            message.starts_with(&format!("input.s:{}:", FIRST_LINE + line)) && message.contains(cause),
            "{body}: {message}"
        );
    }
}

#[test]
fn a_list_keeps_its_branches_and_gets_its_descriptor() {
    let target = target("gfx803");
    let inst = |text| Item::Inst(Inst::parse(&target, text).unwrap());
    let pair = Regs::new(Reg::vgpr(0), 2);
    let code = [
        Item::spill(pair, 0),
        Item::restore(pair, 0),
        inst("s_cbranch_scc1 -3"),
        Item::address(Reg::vgpr(3), 0, 4),
        inst("s_endpgm"),
    ];
    let directives = [("next_free_vgpr", 2), ("next_free_sgpr", 1)];
    let descriptor = Some(Descriptor::from_directives(&target, &directives).unwrap());
    let kernel = Kernel { target, code: &code, slots: &[8], descriptor, largest_workgroup: None };
    let lowered = frame::lower(&kernel).unwrap();
    let text: Vec<String> = lowered.code.iter().map(|inst| inst.text(&target).to_string()).collect();
    assert_eq!(
        text[..4],
        [
            "s_add_u32 s8, s0, s5",
            "s_addc_u32 s9, s1, 0",
            "s_mov_b64 s[10:11], s[2:3]",
            "buffer_store_dword v0, off, s[8:11], 0"
        ]
    );
    assert_eq!((lowered.code[7].immediate() as i16, &*text[8]), (-9, "v_mov_b32_e32 v3, 4"));
    let stated = lowered.descriptor.unwrap().directives(&target).unwrap();
    for wanted in [("private_segment_fixed_size", 8), ("user_sgpr_private_segment_buffer", 1), ("user_sgpr_count", 4)] {
        assert!(stated.contains(&wanted), "{wanted:?}");
    }

    let stray = [code[0], Item::Request(Request { action: Action::Restore, regs: pair, slot: 1, offset: 0 })];
    let error = frame::lower(&Kernel { code: &stray, ..kernel }).unwrap_err();
    assert_eq!((error.subject, error.cause), (Subject::Code(1), Refusal::UnknownSlot(1)));
}
