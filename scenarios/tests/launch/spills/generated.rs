//! Random programs give what their text means, by every route, and no longer do if a route is broken.

use super::program::{OWN, Program, WAVES, WORKGROUPS, program};
use super::{executed, lowered, reported, setting, target, text_of};
use crate::assert_none;
use crate::common::TARGETS;
use crate::portable::keys;
use crate::snippet::words;
use decoder::{Feature, Generation, Setting, Target};
use passes::frame::Route;
use regex_lite::{Captures, Regex};
use std::collections::{BTreeMap, BTreeSet};

fn check(target: &Target, program: &Program, text: &str, runs: u32) -> Result<(), String> {
    let (workgroup, grid) = (WAVES * target.lanes(), WORKGROUPS * WAVES * target.lanes());
    let keys = keys(&grid.to_string(), &workgroup.to_string(), &format!("zeros {grid} u32"));
    let found = words(&executed(text, "k", &keys, runs)?, 0);
    let wrong = found.iter().zip(program.expected()).position(|(&found, expected)| found != expected);
    wrong.map_or(Ok(()), |item| Err(format!("item {item} is wrong")))
}

/// The routes that a target has.
fn routes(target: &Target) -> BTreeSet<Route> {
    use Route::*;
    let (generation, is_architected) = (target.generation(), target.has(Feature::ArchitectedScratch));
    let groups: [(bool, &[Route]); 8] = [
        (true, &[Lanes, SavedExec, InvertedExec, ThroughSgpr, Borrowed, Folded, SccByBranch, Stack]),
        (generation < Generation::Gfx12 || target.is_wave64(), &[SccInSgpr]),
        (generation < Generation::Gfx12, &[OffsetInSgpr, OffsetInVgpr, AddAndSubtract]),
        (is_architected, &[Architected]),
        (!is_architected, &[Buffer, Prologue, ShiftedSgprs]),
        (!is_architected && generation >= Generation::Gfx9, &[FlatScratch]),
        (target.has(Feature::Agprs), &[Copy]),
        (target.has(Feature::SeparateAgprs), &[ThroughVgpr]),
    ];
    groups.into_iter().filter(|group| group.0).flat_map(|group| group.1).copied().collect()
}

/// `WAVESIM_PROGRAMS` sets the number for each target, and `WAVESIM_SEED` the first seed. More follow until each of the
/// target's routes has been taken.
#[test]
fn programs_keep_their_meaning_by_every_route() {
    const MOST_FURTHER: u64 = 150;
    let (first, count) = (setting("WAVESIM_SEED", 0), setting("WAVESIM_PROGRAMS", 2));
    let (mut failures, mut taken, mut programs) = (Vec::new(), BTreeMap::<Route, u32>::new(), 0);
    for (number, name) in (0..).zip(TARGETS.into_iter().chain(["gfx1030-w64", "gfx1200-w64"])) {
        let (mut missing, start) = (routes(&target(name)), first + 1_000_000 * number);
        for seed in start..start + count + MOST_FURTHER {
            let mut target = target(name);
            if target.xnack == Setting::Any && seed % 2 == 0 {
                target.xnack = Setting::Off;
            }
            let program = program(target, seed);
            if seed >= start + count && !may_take(&program, &missing) {
                continue;
            }
            let result = lowered(&program.text, false, true).and_then(|fixed| {
                missing.retain(|route| !fixed.routes.contains(route));
                fixed.routes.iter().for_each(|&route| *taken.entry(route).or_default() += 1);
                check(&target, &program, text_of(&fixed), 3)
            });
            failures.extend(result.err().map(|cause| reported(&format!("{name}, seed {seed}"), &program.text, &cause)));
            programs += 1;
        }
        failures.extend((!missing.is_empty()).then(|| format!("{name} never takes {missing:?}")));
    }
    println!("{programs} programs; by route: {taken:?}");
    assert_none(failures);
}

/// Whether the pass alone takes any of `routes`. That is much quicker than a repair.
fn may_take(program: &Program, routes: &BTreeSet<Route>) -> bool {
    !routes.is_empty() && {
        let options = decoder::asm::Options { takes_pseudos: true, ..Default::default() };
        let source = decoder::asm::SourceFile::new("input.s", program.text.clone().into());
        let assembly = decoder::asm::assemble(&source, &options).unwrap();
        let sizes: Vec<u32> = assembly.map.frames().slots.iter().map(|slot| slot.bytes).collect();
        let is_exported = |function: usize| assembly.exports(&assembly.module.functions[function].name);
        let linkage = |function| passes::frame::Linkage { is_exported: is_exported(function), ..Default::default() };
        passes::frame::plan(&assembly.module, &sizes, &linkage)
            .is_ok_and(|lowering| !lowering.routes.is_disjoint(routes))
    }
}

/// A fault to put into lowered code: its name, a target and a route that have the place for it, and the edit of a line.
type Breakage = (&'static str, &'static str, Route, &'static str, fn(&Captures) -> String);

fn nop(_: &Captures) -> String {
    "s_nop 0".to_owned()
}

const BREAKAGES: [Breakage; 9] = [
    ("EXEC is not restored", "gfx900", Route::SavedExec, r"s_mov_b64 exec, (s\[.*\]|vcc)", nop),
    ("EXEC is not inverted", "gfx1100", Route::InvertedExec, r"s_not_b32 exec_lo, exec_lo", nop),
    (
        "a buffer's scalar offset is not scaled",
        "gfx803",
        Route::OffsetInSgpr,
        r"(s_mov_b32 s\d+), 0x(\w{5,})",
        |found| format!("{}, {}", &found[1], u32::from_str_radix(&found[2], 16).unwrap() / 64),
    ),
    ("a flat scratch offset is scaled", "gfx942", Route::OffsetInSgpr, r"(s_mov_b32 s\d+), (0x\w+)", |found| {
        format!("{}, 64 * {}", &found[1], &found[2])
    }),
    ("an offset is not subtracted again", "gfx600", Route::AddAndSubtract, r"s_sub_u32 .*", nop),
    ("SCC is not kept", "gfx1030", Route::SccByBranch, r"s_cmp_(lg|eq)_u32 0, 0", nop),
    ("a borrowed VGPR is not reloaded", "gfx1200", Route::Borrowed, r"scratch_load_b32 v0, .*", nop),
    ("the wave's offset is left out", "gfx700", Route::Prologue, r"(s_add_u32 s\d+, s0), s\d+", |found| {
        format!("{}, 0", &found[1])
    }),
    (
        "the stack pointer stays during a call",
        "gfx1151",
        Route::Stack,
        r"s_(add|sub)_u32 s32, s32, (16|32|48|64|0x\w\w)\b",
        nop,
    ),
];

/// A fault may be harmless in one program, as a missing inversion is while every lane is active.
#[test]
fn broken_routes_are_caught() {
    const TRIES: usize = 3;
    let mut failures = Vec::new();
    for (fault, name, route, pattern, replacement) in BREAKAGES {
        let (target, pattern) = (target(name), Regex::new(pattern).unwrap());
        let programs = (0..400).map(|seed| program(target, seed)).filter(|it| may_take(it, &BTreeSet::from([route])));
        let broken = programs.filter_map(|program| {
            let fixed = lowered(&program.text, false, false).unwrap();
            let edit = |line: &str| {
                if line.ends_with(OWN) { line.to_owned() } else { pattern.replace(line, replacement).into() }
            };
            let text: String = text_of(&fixed).lines().map(|line| edit(line) + "\n").collect();
            (text != text_of(&fixed)).then(|| {
                check(&target, &program, text_of(&fixed), 1).unwrap();
                check(&target, &program, &text, 1)
            })
        });
        let catch = broken.take(TRIES).find_map(Result::err);
        println!("{fault}: {catch:?}");
        failures.extend(catch.is_none().then(|| format!("not caught on {name}: {fault}")));
    }
    assert_none(failures);
}
