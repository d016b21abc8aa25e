//! The verdicts on compiled kernels hold when they are carried out.

mod common;

use decoder::asm::Options;
use scenarios::mutation::Survey;
use sim::verify::Verdict;

fn assert_holds(survey: &Survey) {
    println!("{:?}; {} weakenings caught, {} suggestions applied", survey.verdicts, survey.caught, survey.applied);
    assert!(survey.failures.is_empty(), "{}", survey.failures.join("\n"));
    let count = |verdict| survey.verdicts.get(&verdict).copied().unwrap_or(0);
    let judged = survey.verdicts.values().sum::<usize>() - count(Verdict::Padding);
    assert!(2 * count(Verdict::Needed) > judged, "most of a compiler's waits are needed");
    assert!(survey.caught >= count(Verdict::Needed) && survey.applied > 0);
}

#[test]
fn verdicts_on_the_examples_hold() {
    let mut survey = Survey::default();
    for path in common::files("examples/compiled", "s") {
        survey.add(&common::read(&path), &Options::default()).unwrap();
    }
    assert_holds(&survey);
}

#[test]
#[ignore = "needs LLVM 22"]
fn verdicts_on_all_kernels_and_targets_hold() {
    let mut survey = Survey::default();
    for kernel in common::TARGETS.into_iter().flat_map(common::compiled_kernels) {
        survey.add(&kernel, &Options::default()).unwrap();
    }
    assert_holds(&survey);
}
