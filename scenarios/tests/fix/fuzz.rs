//! The campaign against our own passes: it finds nothing in them, and finds each fault that is planted there.

use crate::assert_none;
use passes::planted;
use scenarios::fuzz::{Campaign, Event, Failure, OwnPasses, Summary};
use scenarios::generate;
use std::convert::Infallible;
use std::num::NonZeroUsize;
use std::sync::LazyLock;

static TRIAL: LazyLock<OwnPasses> = LazyLock::new(|| OwnPasses::new(&generate::targets()));

fn campaign(programs: u64) -> Campaign {
    Campaign {
        seed: 0,
        targets: generate::targets(),
        programs: 0..programs,
        shard: None,
        jobs: NonZeroUsize::MIN,
        shrinks: true,
    }
}

fn summary(campaign: &Campaign) -> Summary {
    let Ok(summary) = campaign.run(&*TRIAL, &|| false, &|| false, |_| Ok::<(), Infallible>(()));
    summary
}

#[test]
fn a_slice_of_the_campaign_finds_nothing() {
    let Summary { tally, failures, .. } = summary(&campaign(3000));
    assert_none(&Vec::from_iter(failures.iter().map(|failure| format!("{:#?}", failure.finding))));
    assert_eq!(tally.programs, 3000);
    assert!((90..115).contains(&(tally.instructions / tally.programs)), "{}", tally.instructions);
    assert!(tally.mutants.caught == tally.mutants.tried && tally.mutants.tried > 20 * tally.programs);
    assert!(tally.mutants.exempt < tally.mutants.tried / 50);
    assert!(tally.counts["kernels executed with values"] > tally.programs / 2);
}

/// In this program, the proof of one plan that is too weak runs past its budget.
#[test]
fn a_proof_past_its_budget_leaves_no_other_wait_too_strong() {
    let Summary { tally, failed, .. } = summary(&Campaign { programs: 9780..9781, ..campaign(0) });
    assert_eq!((tally.programs, failed), (1, 0));
}

#[test]
fn each_planted_fault_is_found_and_shrunk() {
    let stop_at_first = |event: Event| match event {
        Event::Found(failure) => Err(failure.clone()),
        Event::Progress(..) => Ok(()),
    };
    let (passes, mut missed) = (OwnPasses::new(&generate::targets()).without_pipelines(), Vec::new());
    for &fault in planted::ALL {
        match planted::with(fault, || campaign(2000).run(&passes, &|| false, &|| false, stop_at_first)) {
            Err(Failure { number, instructions, finding, .. }) => {
                println!("{fault:?}: program {number}, {instructions} instructions, {}", finding.cause);
                // Wrong values and faults in LDS show only in a whole kernel, with its set-up and its results.
                let most = if finding.cause == "wrong values" || finding.cause.contains(": lds-") { 32 } else { 16 };
                missed.extend((instructions > most).then(|| format!("{fault:?} shrinks only to {finding:#?}")));
            }
            Ok(_) => missed.push(format!("{fault:?} is not found")),
        }
    }
    assert_none(&missed);
}

#[test]
fn threads_and_shards_change_no_result() {
    let whole = summary(&campaign(300)).tally;
    assert_eq!(summary(&Campaign { jobs: NonZeroUsize::new(3).unwrap(), ..campaign(300) }).tally, whole);
    let shards = ["1/3", "2/3", "3/3"].map(|it| summary(&Campaign { shard: it.parse().ok(), ..campaign(300) }).tally);
    assert!(shards.iter().all(|shard| (80..120).contains(&shard.programs)));
    assert_eq!(shards.iter().map(|shard| shard.instructions).sum::<u64>(), whole.instructions);
    assert_eq!(shards.iter().map(|shard| shard.mutants.tried).sum::<u64>(), whole.mutants.tried);
}

#[test]
fn one_program_is_the_same_alone() {
    // It is the last of a stream of 16, so the generator has learnt from those before it.
    let number = 31 * generate::targets().len() as u64 + 4;
    let before = |end| summary(&Campaign { shard: "0/7".parse().ok(), ..campaign(end) }).tally;
    let (with, without) = (before(number + 1), before(number));
    let alone = summary(&Campaign { programs: number..number + 1, ..campaign(0) }).tally;
    assert_eq!((alone.programs, with.programs - without.programs), (1, 1));
    assert_eq!(alone.instructions, with.instructions - without.instructions);
    assert_eq!(alone.mutants.tried, with.mutants.tried - without.mutants.tried);
}
