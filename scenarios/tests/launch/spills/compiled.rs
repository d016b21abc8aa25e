//! Spills in compiled kernels, and LLVM's own use of scratch.

use super::{executed, lowered, reported, setting, target, text_of};
use crate::common::{TARGETS, compile};
use crate::portable::{KERNELS, keys, source};
use crate::{assert_none, complaints, expect, given, is_thorough, plan, run};
use decoder::asm::{self, SourceFile, StatementKind};
use decoder::{Feature, Generation, Inst, Kind, Reg, Regs, Role, Target, Unit};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use regex_lite::Regex;
use scenarios::launch::Tolerance;
use std::collections::BTreeMap;
use std::process::Command;

/// An instruction of a compiled file.
struct Place {
    line: usize,
    inst: Inst,
    has_label: bool,
    /// Whether lines may go before it: not where an addend counts bytes, VGPRs are indexed, or they are gone.
    is_open: bool,
}

fn places(source: &SourceFile) -> Vec<Place> {
    let assembly = asm::assemble(source, &Default::default()).unwrap();
    let (mut places, mut is_closed) = (Vec::<Place>::new(), false);
    for statement in assembly.map.statements().iter().filter(|it| it.kind == StatementKind::Instruction) {
        let target = assembly.module.functions[assembly.module.function_at(statement.address).unwrap()].target;
        let inst = Inst::decode(&target, assembly.module.bytes_from(statement.address).unwrap()).unwrap();
        let follows_pc = places.iter().rev().take(6).any(|place| place.inst.kind() == Kind::GetPc);
        let has_label = !assembly.map.labels_at(statement.address).is_empty();
        places.push(Place {
            line: statement.location.line as usize,
            inst,
            has_label,
            is_open: !is_closed && !follows_pc,
        });
        is_closed = match inst.kind() {
            Kind::IndexOff | Kind::EndPgm => false,
            kind => is_closed || kind == Kind::IndexOn || inst.frees_vgprs(&target),
        };
    }
    places
}

/// Whether a register may be overwritten while this runs.
fn leaves_alone(inst: &Inst, regs: Regs) -> bool {
    let is_jump = matches!(
        inst.kind(),
        Kind::Branch | Kind::BranchIf(_) | Kind::SetPc | Kind::SwapPc | Kind::EndPgm | Kind::Message
    );
    !is_jump && !inst.writes(Regs::EXEC) && !inst.accesses().iter().any(|access| access.reach().overlaps(regs))
}

/// Puts in sequences that change nothing: a spill, an overwrite, and a restore before the next use.
fn with_spills(source: &SourceFile, target: &Target, random: &mut ChaCha8Rng) -> BTreeMap<usize, String> {
    let (places, mut added) = (places(source), BTreeMap::<usize, String>::new());
    // Before gfx9 there may be no other SGPRs for a resource, and a call is followed only if its address is.
    let is_kept = |regs: Regs| {
        places.iter().any(|Place { inst, .. }| match inst.kind() {
            Kind::SwapPc | Kind::GetPc => inst.reads(regs) || inst.writes(regs),
            _ => {
                inst.unit() == Unit::Buffer && target.generation() < Generation::Gfx9 && !regs.first.is_vector() && {
                    regs.first.0 < 20 || inst.regs(Role::Base).is_some_and(|base| base.overlaps(regs))
                }
            }
        })
    };
    let is_data = |regs: &Regs| regs.first.is_vector() || regs.end() <= 100 || regs.overlaps(Regs::VCC);
    let operands: Vec<Regs> =
        places.iter().flat_map(|it| it.inst.accesses()).map(|it| it.regs()).filter(is_data).collect();
    let mut taken: Vec<(Regs, usize, usize)> = Vec::new();
    for slot in 0..16 {
        let (regs, first) = (*operands.choose(random).unwrap(), random.random_range(0..places.len()));
        let goes_on =
            |&at: &usize| leaves_alone(&places[at - 1].inst, regs) && !places[at].has_label && places[at].is_open;
        let last =
            (first + 1..places.len()).take(random.random_range(0..30)).take_while(goes_on).last().unwrap_or(first);
        let meets = |&(other, from, to): &(Regs, usize, usize)| other.overlaps(regs) && from <= last && first <= to;
        if !places[first].is_open || is_kept(regs) || taken.iter().any(meets) {
            continue;
        }
        taken.push((regs, first, last));
        let offset = *[0, 0, 4, 5000].choose(random).unwrap();
        let overwrite = |reg: Reg| match reg {
            _ if reg.is_agpr() => format!("v_accvgpr_write_b32 {}, 13\n", Regs::one(reg)),
            _ => format!("{}_mov_b32 {}, 13\n", if reg.is_vector() { 'v' } else { 's' }, Regs::one(reg)),
        };
        let (size, overwrites) = (offset + 4 * regs.count, regs.iter().map(overwrite).collect::<String>());
        *added.entry(places[first].line).or_default() +=
            &format!(".frame_slot t{slot}, {size}\nspill {regs}, t{slot}, {offset}\n{overwrites}");
        *added.entry(places[last].line).or_default() += &format!("restore {regs}, t{slot}, {offset}\n");
    }
    added
}

/// Reads every vector register at the end of each kernel, so that none is free before.
fn with_no_free_vgpr(text: &str, target: &Target) -> String {
    let (is_unified, has_agprs) = (target.has(Feature::UnifiedAgprs), target.has(Feature::Agprs));
    let read = |n| {
        format!("v_xor_b32 v0, v{n}, v0\n")
            + &if has_agprs { format!("v_accvgpr_read_b32 v0, a{n}\n") } else { String::new() }
    };
    let reads: String = (0..256).map(read).collect();
    let edits = [
        (r"(?:\ts_sendmsg sendmsg\(MSG_DEALLOC_VGPRS\)\n)?\ts_endpgm", format!("{reads}$0")),
        (r"(\.amdhsa_next_free_vgpr) .*", format!("$1 {}", if is_unified { 512 } else { 256 })),
        (r"(\.amdhsa_accum_offset) .*", "$1 256".to_owned()),
    ];
    edits.iter().fold(text.to_owned(), |text, (from, to)| Regex::new(from).unwrap().replace_all(&text, to).into())
}

fn assemble_with_llvm(text: &str, name: &str) -> Result<(), String> {
    let (path, cpu) = (crate::snippet::saved(text), name.trim_end_matches("-w64"));
    let mut llvm = Command::new("llvm-mc-22");
    llvm.args(["-triple=amdgcn-amd-amdhsa", &format!("-mcpu={cpu}"), "-filetype=null"]).arg(&path);
    let done = llvm.args((cpu != name).then_some("-mattr=+wavefrontsize64")).output().expect("llvm-mc-22 is installed");
    std::fs::remove_file(path).unwrap();
    if done.status.success() { Ok(()) } else { Err(String::from_utf8_lossy(&done.stderr).into()) }
}

/// Each target gets three kernels, and in the thorough form all.
#[test]
#[ignore = "needs clang 22 and llvm-mc 22"]
fn compiled_kernels_keep_their_results() {
    let (mut failures, mut launches, mut spills) = (Vec::new(), 0, 0);
    for (number, (file, kernel, grid, workgroup, arguments)) in KERNELS.into_iter().enumerate() {
        for (at, name) in TARGETS.into_iter().enumerate().filter(|(at, _)| is_thorough() || (number + at) % 6 == 0) {
            let seed = setting("WAVESIM_SEED", 0) * 1000 + (number * TARGETS.len() + at) as u64;
            let (target, mut random) = (target(name), ChaCha8Rng::seed_from_u64(seed));
            let (source, keys) =
                (compile(&source(&format!("cl/{file}")), name, "-O2"), keys(grid, workgroup, arguments));
            let reference = run(&plan(source.path(), kernel, &keys), 1);
            let added = with_spills(&source, &target, &mut random);
            let line = |(number, line)| format!("{}{line}\n", added.get(&number).map_or("", |it| it));
            let text: String = (1..).zip(source.text().lines()).map(line).collect();
            let text = if random.random() { with_no_free_vgpr(&text, &target) } else { text };
            let trim = random.random();
            let result = lowered(&text, trim, trim).and_then(|fixed| {
                assemble_with_llvm(text_of(&fixed), name)?;
                let outputs = executed(text_of(&fixed), kernel, &keys, 3)?.outputs;
                let is_same = outputs.iter().map(|it| &it.array).eq(reference.outputs.iter().map(|it| &it.array));
                if is_same && !outputs.is_empty() { Ok(()) } else { Err("its outputs differ".to_owned()) }
            });
            failures.extend(result.err().map(|cause| reported(&format!("{kernel} for {name}"), &text, &cause)));
            (launches, spills) = (launches + 1, spills + text.matches("\nspill ").count());
        }
    }
    println!("{launches} kernels with {spills} spills");
    assert_none(failures);
}

#[test]
#[ignore = "needs llvm-mc 22"]
fn llvm_assembles_lowered_programs() {
    let check = |(seed, name): (u64, &str)| {
        let text = super::program::program(target(name), seed).text;
        let result = lowered(&text, false, false).and_then(|fixed| assemble_with_llvm(text_of(&fixed), name));
        result.err().map(|cause| reported(name, &text, &cause))
    };
    let names = TARGETS.into_iter().cycle().take(TARGETS.len() * if is_thorough() { 12 } else { 1 });
    assert_none((0..).zip(names).filter_map(check).collect());
}

/// What a work-item of `scratch.cl` stores.
fn private_array(item: u32, [input, _]: &[Vec<u32>; 2]) -> u32 {
    let (mut slots, mut at, mut sum) = (Vec::from_iter((0..512).map(|k| k * item)), 0, 0_u32);
    for &value in &input[item as usize * 32..][..32] {
        slots[value as usize % 512] = slots[value as usize % 512].wrapping_add(value);
        at = slots[at].wrapping_add(value) as usize % 512;
        sum = sum.wrapping_add(slots[at]);
    }
    sum
}

/// The same for `spill.cl`, with 128 items and three rounds.
fn spilling(item: u32, [input, key]: &[Vec<u32>; 2]) -> u32 {
    let mut values = Vec::from_iter((0..96).map(|k| input[k * 128 + item as usize]));
    for k in (0..3).flat_map(|_| 0..128) {
        values[k % 96] = values[k % 96].wrapping_add(values[(k + 37) % 96] >> 3 ^ key[k]);
    }
    values.iter().fold(0, |sum, &value| sum.wrapping_mul(31).wrapping_add(value))
}

/// The lowering and the simulator could share a wrong idea of scratch. LLVM's code can't.
#[test]
#[ignore = "needs clang 22"]
fn llvms_own_scratch_code_runs_right_on_every_family() {
    const FLAT: &str = "-O2 -Xclang -target-feature -Xclang +enable-flat-scratch";
    let flat = ["gfx900", "gfx90a", "gfx1010", "gfx1030", "gfx1030-w64"].map(|name| (name, FLAT));
    let mut failures = Vec::new();
    for (name, options) in TARGETS.into_iter().chain(["gfx1030-w64"]).map(|name| (name, "-O2")).chain(flat) {
        for (kernel, reference) in [("scratch", private_array as fn(_, &_) -> _), ("spill", spilling)] {
            let (.., grid, workgroup, arguments) = KERNELS.into_iter().find(|row| row.1 == kernel).unwrap();
            let code = compile(&source(&format!("cl/{kernel}")), name, options);
            let is_flat = options == FLAT || target(name).has(Feature::ArchitectedScratch);
            let access = if is_flat { "\tscratch_store" } else { "\tbuffer_store" };
            assert!(code.text().contains(access), "{kernel} for {name} has no{access}");
            let mut plan = plan(code.path(), kernel, &keys(grid, workgroup, arguments));
            let last = plan.buffers().count() - 1;
            let inputs = [1, last].map(|argument| given(&plan, argument).into_iter().map(|it| it as u32).collect());
            expect(&mut plan, 0, (0..128).map(|item| reference(item, &inputs).into()), Tolerance::default());
            let mut findings = run(&plan, 2);
            // LLVM breaks two rules on replays in ways that are warnings.
            let is_about_replay = |name| ["vmem-clause", "source-overwritten"].contains(&name);
            crate::portable::set_aside(&plan, &mut findings, |it| !it.is_error() && is_about_replay(it.rule.name));
            failures.extend(complaints(&plan, &findings));
        }
    }
    assert_none(failures);
}
