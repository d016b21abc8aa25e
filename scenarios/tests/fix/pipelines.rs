//! The campaign on software pipelines: `verify` and `run` agree on them, and each fault that is planted in the proof for
//! LDS is found.

use crate::assert_none;
use decoder::{Inst, Kind, Traits};
use hardware::Severity;
use hardware::counters::{Counter, Waits};
use passes::{Code, planted};
use scenarios::cases;
use scenarios::fuzz::{Campaign, Event, Failure, Pipelines, Summary, Verifier};
use sim::verify::{Fault, FaultKind, Report};
use std::convert::Infallible;
use std::num::NonZeroUsize;

fn campaign(programs: u64) -> Campaign {
    let targets = ["gfx950:xnack-", "gfx1250", "gfx942:xnack-", "gfx1201"].map(|id| id.parse().unwrap()).into();
    Campaign { seed: 0, targets, programs: 0..programs, shard: None, jobs: NonZeroUsize::MIN, shrinks: true }
}

fn first_failure(trial: Pipelines) -> Option<Failure> {
    let stop_at_first = |event: Event| match event {
        Event::Found(failure) => Err(failure.clone()),
        Event::Progress(..) => Ok(()),
    };
    campaign(200).run(&trial, &|| false, &|| false, stop_at_first).err()
}

#[test]
fn verify_and_run_agree_on_pipelines_and_their_mutants() {
    let summary = campaign(200).run(&Pipelines::default(), &|| false, &|| false, |_| Ok::<(), Infallible>(()));
    let Ok(Summary { tally, failures, .. }) = summary;
    assert_none(&Vec::from_iter(failures.iter().map(|failure| format!("{:#?}", failure.finding))));
    assert_eq!(tally.counts["pipelines"], 200);
    for verdict in ["with an error in LDS that a run shows", "with no error and no fault in a run"] {
        assert!(tally.counts[&format!("mutants of pipelines: {verdict}")] > 2000, "{:?}", tally.counts);
    }
}

/// The report of a proof that takes some instructions for others of the same size.
fn misreading(code: &Code, items: u32, misread: impl Fn(&Inst) -> Option<Inst>) -> Report {
    let insts = code.insts.iter().map(|inst| misread(inst).unwrap_or(*inst)).collect();
    Pipelines::verify(&Code { insts, ..*code }, items)
}

/// The same for one that ignores the last operand of a DS instruction, if that starts with `name`.
fn ignoring(code: &Code, items: u32, name: &str) -> Report {
    let target = &code.target;
    misreading(code, items, |inst| {
        let text = inst.text(target).to_string();
        let (rest, last) = text.rsplit_once(' ').filter(|_| text.starts_with("ds_"))?;
        last.starts_with(name).then(|| Inst::parse(target, rest).unwrap())
    })
}

/// The same for one that is off by `error` in the count of each wait for an asynchronous copy.
fn miscounting(code: &Code, items: u32, error: i8) -> Report {
    misreading(code, items, |inst| {
        let count = Waits::of(&code.target, inst).get(Counter::Async)?.checked_add_signed(error)?;
        Waits::NONE.with(Counter::Async, Some(count)).in_place_of(&code.target, inst)
    })
}

/// The report of a proof that overlooks some faults in LDS. `is_overlooked` is given the earlier access too.
fn overlooking(code: &Code, items: u32, is_overlooked: impl Fn(&Fault, Option<&Inst>) -> bool) -> Report {
    let mut report = Pipelines::verify(code, items);
    let producer = |fault: &Fault| code.addresses().position(|address| Some(address) == fault.dependence.producer);
    report.faults.retain(|it| it.lds.is_none() || !is_overlooked(it, producer(it).map(|place| &code.insts[place])));
    report
}

/// Mistakes that such a proof could have, each with how the cause of its failure starts.
const PLANTED: [(&str, &str, Verifier); 12] = [
    ("a wait completes one copy too many", "missed", |code, items| miscounting(code, items, -1)),
    ("a wait completes one copy too few", "false alarm", |code, items| miscounting(code, items, 1)),
    ("the offset of a DS access is ignored", "", |code, items| ignoring(code, items, "offset:")),
    ("the second address of a read has no offset", "", |code, items| ignoring(code, items, "offset1:")),
    ("nothing is carried around a loop", "missed", |code, items| {
        let goes_back = |inst: &Inst| matches!(inst.kind(), Kind::BranchIf(_)) && inst.immediate().cast_signed() < 0;
        misreading(code, items, |inst| goes_back(inst).then(|| Inst::parse(&code.target, "s_nop 0").unwrap()))
    }),
    ("a workgroup has one wave", "missed", |code, _| Pipelines::verify(code, code.target.lanes())),
    ("a workgroup has twice its waves", "", |code, items| Pipelines::verify(code, 2 * items)),
    ("a barrier waits for copies", "missed", |code, items| {
        overlooking(code, items, |it, earlier| {
            it.kind == FaultKind::MissingWait && earlier.is_some_and(|inst| inst.is(Traits::TO_LDS))
        })
    }),
    ("a write may overtake a read", "missed", |code, items| {
        overlooking(code, items, |_, earlier| earlier.is_some_and(|inst| inst.results().next().is_some()))
    }),
    ("no barrier is ever lacking", "missed", |code, items| {
        overlooking(code, items, |it, earlier| it.kind == FaultKind::Race && earlier.is_some())
    }),
    ("a signal needs no wait, and a wait no signal", "missed", |code, items| {
        overlooking(code, items, |_, earlier| earlier.is_none())
    }),
    ("an overlap is only unproved", "missed", |code, items| {
        let mut report = Pipelines::verify(code, items);
        report.faults.iter_mut().filter(|it| it.lds.is_some()).for_each(|it| it.severity = Severity::Warning);
        report
    }),
];

#[test]
fn each_planted_fault_is_found_shrunk_and_saved_as_a_case() {
    let mut missed = Vec::new();
    for (fault, cause, verifier) in PLANTED {
        let Some(Failure { number, instructions, finding, .. }) = first_failure(Pipelines { verifier }) else {
            missed.push(format!("not found: {fault}"));
            continue;
        };
        println!("{fault}: program {number}, {instructions} instructions, {}", finding.cause);
        let is_as_expected = instructions <= 48 && finding.cause.starts_with(&format!("pipeline {cause}"));
        missed.extend((!is_as_expected).then(|| format!("{fault}: {finding:#?}")));

        // The true verifier, given the saved file, disagrees with the planted one.
        let source = decoder::asm::SourceFile::new("saved.s", finding.files[0].text.clone().into_bytes());
        let has_fault = !cases::mismatches(&source).unwrap().is_empty();
        let is_missed = finding.cause.starts_with("pipeline missed");
        missed.extend((is_missed && !has_fault).then(|| format!("{fault}: no fault in {}", source.text())));
    }
    assert_none(&missed);
}

#[test]
fn a_repair_that_goes_wrong_is_found() {
    let failure = planted::with(planted::Fault::BackEdgeForgotten, || first_failure(Pipelines::default())).unwrap();
    assert!(failure.finding.message.starts_with("without its waits"), "{:?}", failure.finding);
}
