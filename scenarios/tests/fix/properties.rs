//! Properties of random programs, for every family.
//!
//! `WAVESIM_PROGRAMS` sets the number of programs for each target, and `WAVESIM_SEED` the seed.

use crate::{assembled, fixed, second_repair};
use analysis::flow::Graph;
use decoder::asm::{self, Edit, FileId, SourceFile};
use decoder::{Family, Inst, Target};
use hardware::counters::{Counter, Waits, Wanted};
use hardware::hazards;
use quickcheck::{Arbitrary, Gen, QuickCheck, TestResult};
use scenarios::cases::{line_of, verify_all};
use scenarios::fix::{ChangeKind, Fixed};
use scenarios::generate::{self, Form, Generator, Program};
use scenarios::triage;
use sim::verify::{self, FaultKind, Judgement, Repair, Verdict};
use std::collections::BTreeSet;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const SIZE: usize = 48;
const OPTIONS: verify::Options = verify::Options { seed: 0, runs: 2 };

static TARGETS: LazyLock<Vec<Target>> = LazyLock::new(generate::targets);
static GENERATORS: LazyLock<Vec<Generator>> = LazyLock::new(|| TARGETS.iter().copied().map(Generator::new).collect());

#[derive(Clone, Debug)]
struct Random(Program);

impl Arbitrary for Random {
    fn arbitrary(source: &mut Gen) -> Random {
        // quickcheck favours the extremes of a number, which would repeat programs.
        let seed = (0..64).fold(0, |seed, _| seed << 1 | u64::from(bool::arbitrary(source)));
        let form = *source.choose(&[Form::Kernel, Form::Fragment, Form::Fragment]).unwrap();
        Random(source.choose(&GENERATORS).unwrap().program_of(form, seed, SIZE))
    }

    fn shrink(&self) -> Box<dyn Iterator<Item = Random>> {
        Box::new(Vec::from_iter(self.0.smaller()).into_iter().map(Random))
    }
}

fn check(property: fn(Random) -> TestResult) {
    let setting = |name| std::env::var(name).ok().map(|value| value.parse::<u64>().expect("a number"));
    let (programs, seed) = (setting("WAVESIM_PROGRAMS").unwrap_or(30), setting("WAVESIM_SEED").unwrap_or(0));
    let tests = programs * TARGETS.len() as u64;
    println!("{tests} programs, WAVESIM_SEED={seed}");
    let runner = QuickCheck::new().rng(Gen::from_size_and_seed(SIZE, seed));
    runner.tests(tests).max_tests(2 * tests).min_tests_passed(tests).quickcheck(property);
}

/// Runs a check on a program, unless some of its code might be what an unknown call reaches. `fix` may refuse it
/// only for a race.
fn judged(program: &Program, check: impl Fn() -> Result<(), String>) -> TestResult {
    if program.hides_a_callee() {
        return TestResult::discard();
    }
    match check() {
        Ok(()) => TestResult::passed(),
        Err(error) if error.contains("`fix` adds none") && program.is_racing_fragment(&program.code().module()) => {
            TestResult::discard()
        }
        Err(error) => TestResult::error(error),
    }
}

/// Whether a wait or nop is needed, or each of its counts is what averts a warning about a barrier,
/// a copy into LDS or the calling convention.
fn is_justified(wait: &Judgement, fixed: &Fixed, options: &asm::Options) -> bool {
    let (target, source) = (&fixed.assembly.module.functions[0].target, fixed.assembly.map.file(FileId::TOP));
    let (waits, line) = (Waits::of(target, &wait.inst), line_of(&fixed.assembly, wait.address));
    let is_missed = |(counter, _)| {
        let weaker = waits.weakened(target, counter).in_place_of(target, &wait.inst);
        let text = weaker.map(|inst| inst.text(target).to_string()).unwrap_or_default();
        let edit = Edit::Replace { line, span: 0..source.line(line).unwrap().len(), text };
        let mutant = assembled(&SourceFile::new(source.path(), source.edited(&[edit]).unwrap()), options);
        !verify::verify(&mutant.module, 0, &OPTIONS).faults.is_empty()
    };
    wait.verdict == Verdict::Needed
        || wait.verdict == Verdict::Ordering && !waits.is_none() && waits.iter().all(is_missed)
}

/// The lines of the output that are additions.
fn added_lines(fixed: &Fixed) -> BTreeSet<u32> {
    let (mut lines, mut shift) = (BTreeSet::new(), 0);
    for change in &fixed.changes {
        let line = change.line.wrapping_add_signed(shift);
        match change.kind {
            ChangeKind::Added => shift += i32::from(lines.insert(line)),
            ChangeKind::Removed => shift -= 1,
            _ => {}
        }
    }
    lines
}

#[test]
fn a_repair_is_sound_minimal_and_final() {
    check(|Random(program)| {
        judged(&program, || {
            let (source, options) = program.source();
            // `fix` fails on a fault, and on a function where proof and simulator disagree.
            let fixed = fixed(&source, &options, false).map_err(|error| error.to_string())?;
            // What a pseudo-instruction is lowered to is there whether or not anything needs it.
            let added = if program.has_pseudos() { BTreeSet::new() } else { added_lines(&fixed) };
            let waits = verify_all(&fixed.assembly, &OPTIONS).into_iter().flat_map(|report| report.waits);
            let mut additions = waits.filter(|wait| added.contains(&line_of(&fixed.assembly, wait.address)));
            let needless = additions.find(|wait| !is_justified(wait, &fixed, &options)).map(|wait| {
                let (line, reason) = (line_of(&fixed.assembly, wait.address), wait.reason.map(|it| it.rule.name));
                format!("line {line} is {} ({reason:?})", wait.verdict.name())
            });
            let failure = needless.or_else(|| second_repair(&fixed, &options, false));
            failure.map_or(Ok(()), |failure| Err(format!("{failure} in\n{}", String::from_utf8_lossy(&fixed.bytes))))
        })
    });
}

#[test]
fn the_wait_of_a_cure_removes_all_of_its_faults() {
    static JOINED: AtomicUsize = AtomicUsize::new(0);
    check(|Random(program)| {
        let (source, options) = program.source();
        let assembly = assembled(&source, &options);
        let faults = verify::verify(&assembly.module, 0, &OPTIONS).faults;
        let cures = triage::cures(&assembly.module, 0, &Vec::from_iter(&faults));
        let lines = |assembly: &asm::Assembly, verify::Fault { dependence: it, .. }: &verify::Fault| {
            [it.producer, Some(it.consumer)].map(|address| address.map(|address| line_of(assembly, address)))
        };
        let (mut edits, mut cured) = (Vec::new(), BTreeSet::new());
        for cure in cures.iter().filter(|cure| cure.first().kind == FaultKind::MissingWait) {
            let Repair::Insert(waits) = &cure.fix else { continue };
            let line = line_of(&assembly, cure.first().dependence.consumer);
            let texts = waits.iter().map(|wait| wait.text(&assembly.module.functions[0].target).to_string());
            edits.extend(texts.map(|text| Edit::InsertBefore { line, text }));
            cured.extend(cure.faults[1..].iter().map(|fault| (fault.severity, lines(&assembly, fault))));
        }
        JOINED.fetch_add(cured.len(), Ordering::Relaxed);
        let moved = |line: u32| {
            line + edits.iter().filter(|it| matches!(it, Edit::InsertBefore { line: at, .. } if *at <= line)).count()
                as u32
        };
        let cured = BTreeSet::from_iter(
            cured.into_iter().map(|(severity, lines)| (severity, lines.map(|line| line.map(moved)))),
        );
        let edited = assembled(&SourceFile::new(source.path(), source.edited(&edits).unwrap()), &options);
        let mut left = verify::verify(&edited.module, 0, &OPTIONS).faults.into_iter();
        match left.find(|fault| {
            fault.kind == FaultKind::MissingWait && cured.contains(&(fault.severity, lines(&edited, fault)))
        }) {
            Some(fault) => TestResult::error(format!("{fault:?} is left in\n{}", edited.map.file(FileId::TOP).text())),
            None => TestResult::passed(),
        }
    });
    assert!(JOINED.load(Ordering::Relaxed) > 0);
}

#[test]
fn trimming_leaves_no_advice() {
    check(|Random(program)| {
        judged(&program, || {
            let (source, options) = program.source();
            let fixed = fixed(&source, &options, true).map_err(|error| error.to_string())?;
            let mut waits = verify_all(&fixed.assembly, &OPTIONS).into_iter().flat_map(|report| report.waits);
            let left = waits.find(|wait| wait.verdict.is_advice()).map(|wait| format!("advice is left: {wait:?}"));
            left.or_else(|| second_repair(&fixed, &options, true)).map_or(Ok(()), Err)
        })
    });
}

#[test]
fn proof_simulator_and_passes_agree_on_what_is_faulty() {
    check(|Random(program)| {
        judged(&program, || {
            let (source, options) = program.source();
            let module = assembled(&source, &options).module;
            let report = verify::verify(&module, 0, &OPTIONS);
            if !report.is_complete() {
                return Err(format!("{:?}", report.incomplete));
            }
            let lds_waits = |graph: &Graph, wanted| verify::lds_waits(&module, 0, graph, wanted);
            let plan = passes::plan_with(&Graph::build(&module, 0), &|_| true, &lds_waits)
                .map_err(|error| error.to_string())?;
            let agree = plan.is_empty() == report.faults.is_empty();
            agree.then_some(()).ok_or_else(|| format!("{plan:?} for {:?}", report.faults))
        })
    });
}

#[test]
fn a_list_of_instructions_is_repaired_as_its_text_is() {
    check(|Random(program)| {
        let (source, options) = program.source();
        let code = |module: &decoder::Module| {
            let graph = Graph::build(module, 0);
            graph.insts[..graph.own as usize].to_vec()
        };
        if program.has_pseudos() {
            return TestResult::discard();
        }
        judged(&program, || {
            let module = program.code().module();
            let lds_waits = |graph: &Graph, wanted| verify::lds_waits(&module, 0, graph, wanted);
            let from_list = program.code().repaired_with(&lds_waits).map_err(|error| error.to_string())?.0.insts;
            let from_text = code(&fixed(&source, &options, false).map_err(|error| error.to_string())?.assembly.module);
            let words = |code: &[Inst]| code.iter().flat_map(Inst::words).copied().collect::<Vec<_>>();
            // The assembler takes back its nop after a gfx10.1 branch once the offset has grown.
            let may_differ = program.target.family() == Family::Rdna1 && words(&from_list).len() > 0x3f;
            let agree = words(&from_list) == words(&from_text) || may_differ;
            agree.then_some(()).ok_or_else(|| format!("{from_list:?} is not {from_text:?}"))
        })
    });
}

#[test]
fn one_plan_is_enough_for_a_function_that_refreshes_vccz() {
    for (chip, producer) in [("gfx900:xnack-", "s_mov_b32 vcc_lo, s2"), ("gfx600", "s_load_dword s1, s[4:5], 0")] {
        let target: Target = chip.parse().unwrap();
        let text = ["s_cbranch_scc0 1", producer, "s_cbranch_vccnz 0", "s_setpc_b64 s[30:31]"];
        let insts = text.map(|line| Inst::parse(&target, line).unwrap());
        let function = passes::Code { is_entry: false, ..passes::Code::kernel(&target, &insts) };
        let repaired = function.repaired().unwrap().0;
        assert!(repaired.insts.iter().any(|inst| inst.text(&target).to_string() == "s_mov_b64 vcc, vcc"));
        assert_eq!(verify::verify(&repaired.module(), 0, &OPTIONS).faults.len(), 0, "{chip}");
    }
}

#[test]
fn every_template_assembles_for_some_target() {
    let used: BTreeSet<&str> = GENERATORS.iter().flat_map(Generator::templates).collect();
    assert_eq!(Vec::from_iter(Generator::all_templates().filter(|template| !used.contains(template))), [""; 0]);
}

#[test]
fn random_programs_break_every_hazard_rule() {
    let mut unbroken: BTreeSet<&str> = TARGETS.iter().flat_map(hazards::rules).map(|rule| rule.citation.name).collect();
    for seed in 0..600 {
        for (target, generator) in TARGETS.iter().zip(GENERATORS.iter()) {
            if hazards::rules(target).any(|rule| unbroken.contains(rule.citation.name)) {
                let (source, options) = generator.program(seed, SIZE).source();
                let report =
                    verify::verify(&assembled(&source, &options).module, 0, &verify::Options { seed, runs: 0 });
                report.faults.iter().for_each(|fault| _ = unbroken.remove(fault.dependence.rule.name));
            }
        }
    }
    assert_eq!(Vec::from_iter(unbroken), [""; 0]);
}

/// The passes alone know no addresses, and must still leave the verifier nothing to doubt.
#[test]
fn the_passes_alone_wait_for_every_copy() {
    check(|Random(program)| {
        if program.has_pseudos() {
            return TestResult::discard();
        }
        judged(&program, || {
            let repaired = program.code().repaired().map_err(|error| error.to_string())?.0;
            let lacking = verify::lds_waits(&repaired.module(), 0, &repaired.graph(), Wanted::All).waits;
            lacking.is_empty().then_some(()).ok_or_else(|| format!("{lacking:?} in {:?}", repaired.insts))
        })
    });
}

#[test]
fn a_graph_that_is_pruned_later_is_the_same() {
    check(|Random(program)| {
        let module = program.code().module();
        let later = Graph::build_pruning_up_to(&module, 0, program.target, 0).without_impossible_paths(&module, 0);
        TestResult::from_bool(format!("{later:?}") == format!("{:?}", Graph::build(&module, 0)))
    });
}

/// The wait for `v1` goes directly behind the branch, and so has its address until the code is laid out.
#[test]
fn an_addition_behind_a_branch_to_itself_is_not_taken_for_its_target() {
    let target: Target = "gfx1010:xnack+".parse().unwrap();
    let lines = [
        "s_cbranch_execnz -1",
        "v_add_f32 v4, v1, v4",
        "s_cbranch_execz -2",
        "buffer_load_dword v0, s[0:3], 0 offen lds",
        "ds_read_b32 v1, v6",
        "s_cbranch_vccz -8",
        "s_endpgm",
    ];
    let code = passes::Code::kernel(&target, &lines.map(|line| Inst::fixed(&target, line)));
    let (repaired, _) =
        code.repaired_with(&|graph, wanted| verify::lds_waits(&code.module(), 0, graph, wanted)).unwrap();
    // No wave leaves the first loop, so none needs a wait for the copy.
    let awaits = |counter| repaired.insts.iter().any(|inst| Waits::of(&target, inst).get(counter).is_some());
    assert!(awaits(Counter::Ds) && !awaits(Counter::Load), "{:?}", repaired.insts);
}

#[test]
fn the_proof_for_any_lacking_wait_agrees_with_that_for_all() {
    check(|Random(program)| {
        let module = program.module_of(&program.code());
        let graph = Graph::build(&module, 0);
        let [any, all] = [Wanted::Any, Wanted::All].map(|wanted| verify::lds_waits(&module, 0, &graph, wanted));
        match any.waits.is_empty() == all.waits.is_empty() {
            true => TestResult::passed(),
            false => TestResult::error(format!("{any:?}, but {all:?}")),
        }
    });
}
