//! Compares the memory legalizer with llc 22, which at -O0 keeps every wait of its own legalizer.

use crate::assert_none;
use decoder::{Family, Field, Generation, Inst, Target, Traits, Unit};
use hardware::counters::{Counter, Waits};
use passes::memory::{Fence, Legalizer, Mode, Order, Request, Scope, Space};
use std::process::Command;

/// One chip of each family.
pub const CHIPS: [&str; 10] =
    ["gfx600", "gfx700", "gfx900", "gfx90a", "gfx942", "gfx950", "gfx1030", "gfx1100", "gfx1200", "gfx1250"];

const FLAT: u8 = 0;
const GLOBAL: u8 = 1;
const LDS: u8 = 3;
const SCRATCH: u8 = 5;

#[derive(Clone, Copy, Debug)]
enum Asked {
    Fence(Fence),
    Access(u8, Request),
}

/// In `ir`, `%p` is an address, `%d` is data and `%v` is a result that is used.
struct Case {
    asked: Asked,
    ir: String,
}

fn spelled(order: Order, scope: Scope) -> String {
    let order = if order == Order::Relaxed { "monotonic".to_owned() } else { order.to_string() };
    if scope == Scope::System { order } else { format!("syncscope(\"{scope}\") {order}") }
}

fn cases(target: &Target) -> Vec<Case> {
    let pairs = || Order::ALL.iter().flat_map(|&order| Scope::ALL.iter().map(move |&scope| (order, scope)));
    let mut cases = Vec::new();
    for (order, scope) in pairs().filter(|&(order, _)| order != Order::Relaxed) {
        for (space, note) in [(None, ""), (Some(Space::Global), ", !mmra !2"), (Some(Space::Local), ", !mmra !3")] {
            let ir = format!("fence {}{note}", spelled(order, scope));
            cases.push(Case { asked: Asked::Fence(Fence { order, scope, space }), ir });
        }
    }
    for space in [FLAT, GLOBAL, LDS, SCRATCH] {
        if space == FLAT && target.generation() == Generation::Gfx6 {
            continue;
        }
        let pointer = format!("ptr addrspace({space}) %p");
        let mut add = |request, ir| cases.push(Case { asked: Asked::Access(space, request), ir });
        for (volatile, nontemporal) in [(true, false), (false, true), (true, true)] {
            let request = Request { sync: None, volatile, nontemporal };
            let word = if volatile { "volatile" } else { "" };
            let note = if nontemporal { ", !nontemporal !1" } else { "" };
            add(request, format!("%v = load {word} i32, {pointer}{note}"));
            add(request, format!("store {word} i32 %d, {pointer}{note}"));
        }
        // Before gfx9 a scratch access is a buffer access, which can't be told from a global one.
        for (order, scope) in pairs().filter(|_| space != SCRATCH || target.generation() >= Generation::Gfx9) {
            let (request, sync) = (Request::sync(order, scope), spelled(order, scope));
            if !matches!(order, Order::Release | Order::AcqRel) {
                add(request, format!("%v = load atomic i32, {pointer} {sync}, align 4"));
            }
            if !matches!(order, Order::Acquire | Order::AcqRel) {
                add(request, format!("store atomic i32 %d, {pointer} {sync}, align 4"));
            }
            if space != SCRATCH {
                let swap = format!("atomicrmw xchg {pointer}, i32 %d {sync}, !amdgpu.no.remote.memory !0");
                let exchange = format!("%w = cmpxchg {pointer}, i32 %d, i32 %d {sync} monotonic");
                add(request, format!("%v = {swap}"));
                add(request, format!("%w = {swap}"));
                add(request, format!("{exchange}\n%v = extractvalue {{i32, i1}} %w, 0"));
            }
        }
    }
    cases
}

/// One function with all cases, each between two marks.
fn module(cases: &[Case]) -> String {
    let mut text = "define amdgpu_kernel void @k() {\n".to_owned();
    for (number, Case { asked, ir }) in cases.iter().enumerate() {
        let space = if let Asked::Access(space, _) = asked { *space } else { GLOBAL };
        let used = if ir.contains("%v") { "call void asm sideeffect \"\", \"v\"(i32 %v)\n" } else { "" };
        let case = format!(
            "%p = call ptr addrspace({space}) asm sideeffect \"\", \"=v\"()\n%d = call i32 asm sideeffect \"\", \"=v\"()\n\
             call void asm sideeffect \"; BEGIN\", \"\"()\n{ir}\ncall void asm sideeffect \"; END\", \"\"()\n{used}"
        );
        text += &case.replace('%', &format!("%c{number}"));
    }
    text + "ret void\n}\n!0 = !{}\n!1 = !{i32 1}\n\
        !2 = !{!\"amdgpu-synchronize-as\", !\"global\"}\n!3 = !{!\"amdgpu-synchronize-as\", !\"local\"}\n"
}

/// The instructions of each case.
fn compiled(target: &Target, mode: Mode, cases: &[Case]) -> Vec<Vec<Inst>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, module(cases)).unwrap();
    let mut llc = Command::new("llc-22");
    llc.arg(if target.generation() == Generation::Gfx6 { "-mtriple=amdgcn" } else { "-mtriple=amdgcn-amd-amdhsa" });
    llc.args((target.generation() >= Generation::Gfx9).then_some("-mattr=+enable-flat-scratch"));
    llc.args((target.generation() >= Generation::Gfx10 && mode == Mode::Cu).then_some("-mattr=+cumode"));
    llc.args((mode == Mode::TgSplit).then_some("-mattr=+tgsplit"));
    llc.args(["-O0", &format!("-mcpu={}", target.processor.name), "-o", "-"]).arg(file.path());
    let done = llc.output().expect("llc-22 is installed");
    assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
    let instructions = |case: &str| {
        let lines = case.split("; END").next().unwrap().lines().map(|line| line.split(';').next().unwrap().trim());
        lines.filter(|line| !line.is_empty()).map(|line| Inst::parse(target, line).expect(line)).collect()
    };
    String::from_utf8(done.stdout).unwrap().split("; BEGIN").skip(1).map(instructions).collect()
}

/// An access with no cache policy, but for the bit with which an atomic asks for its result.
fn bare(target: &Target, access: Inst) -> Inst {
    use Field::{Dlc, Glc, Nt, Sc0, Sc1, Scc, Slc, Th};
    let fields = [Glc, Sc0, Th, Slc, Dlc, Scc, Sc1, Nt, Field::Scope];
    let cleared = &fields[if access.is(Traits::ATOMIC) { 3 } else { 0 }..];
    cleared.iter().fold(access, |inst, &field| inst.with_field(target, field, 0).unwrap_or(inst))
}

/// The access and the cache operations, and the waits before each of them and after the last.
fn outline(target: &Target, insts: &[Inst]) -> (Vec<String>, Vec<Waits>) {
    let (mut operations, mut waits) = (Vec::new(), vec![Waits::NONE]);
    for inst in insts {
        if inst.unit().is_vmem() || inst.unit() == Unit::Ds {
            operations.push(inst.text(target).to_string());
            waits.push(Waits::NONE);
        } else if inst.is_valu() {
            // On gfx6 this wait is for the VALU, which overwrites the data of an earlier case's store.
            waits[operations.len()] = waits[operations.len()].with(Counter::Exp, None);
        } else {
            waits[operations.len()] = waits[operations.len()].and(Waits::of(target, inst));
        }
    }
    (operations, waits)
}

/// Whether docs/memory.md lists a wait that llc lacks, between two operations.
fn is_documented(target: &Target, mode: Mode, asked: Asked, counter: Counter, around: [Option<&String>; 2]) -> bool {
    let [follows, precedes] = around.map(|text| move |start: &str| text.is_some_and(|text| text.starts_with(start)));
    match counter {
        Counter::Ds if mode == Mode::TgSplit => !follows("flat_") && !follows("global_"),
        Counter::Ds => matches!(asked, Asked::Access(GLOBAL, _)) && follows("flat_"),
        Counter::Load | Counter::Store if target.family() == Family::Cdna5 => {
            precedes("global_wb") || counter == Counter::Load && follows("global_inv")
        }
        _ => false,
    }
}

fn difference(target: &Target, mode: Mode, asked: Asked, theirs: &[Inst]) -> Option<String> {
    let legalizer = Legalizer::new(target, mode).unwrap().without_copies().without_relays();
    let lowering = match asked {
        Asked::Fence(fence) => legalizer.fence(fence),
        Asked::Access(_, request) => {
            let access = theirs.iter().find(|inst| inst.is(Traits::LOAD | Traits::STORE)).expect("an access");
            legalizer.access(&bare(target, *access), request)
        }
    };
    let ours = lowering.unwrap().instructions();
    let ((operations, our_waits), (their_operations, their_waits)) = (outline(target, &ours), outline(target, theirs));
    let agree = |(at, (&ours, &theirs)): (usize, (&Waits, &Waits))| {
        let around = [at.checked_sub(1).map(|before| &operations[before]), operations.get(at)];
        let is_explained =
            |counter| theirs.get(counter).is_some() || is_documented(target, mode, asked, counter, around);
        ours.and(theirs) == ours && ours.iter().all(|(counter, _)| is_explained(counter))
    };
    let is_same = operations == their_operations && our_waits.iter().zip(&their_waits).enumerate().all(agree);
    let text = |insts: &[Inst]| Vec::from_iter(insts.iter().map(|inst| inst.text(target).to_string())).join("; ");
    (!is_same).then(|| format!("{target} {mode} {asked:?}\n  ours: {}\n  llc:  {}", text(&ours), text(theirs)))
}

#[test]
#[ignore = "needs llc-22"]
fn each_lowering_has_the_bits_and_cache_operations_of_llc_and_no_weaker_waits() {
    let (mut failures, mut count) = (Vec::new(), 0);
    for target in CHIPS.map(|chip| chip.parse::<Target>().unwrap()) {
        let cases = cases(&target);
        for &mode in Mode::on(&target) {
            let compiled = compiled(&target, mode, &cases);
            assert_eq!(compiled.len(), cases.len());
            count += cases.len();
            let differs = |(case, theirs): (&Case, &Vec<Inst>)| difference(&target, mode, case.asked, theirs);
            failures.extend(cases.iter().zip(&compiled).filter_map(differs));
        }
    }
    println!("{count} lowerings");
    assert_none(&failures);
}
