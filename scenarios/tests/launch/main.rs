//! Executes kernels, and compares what they compute and what is reported with references.

mod amd;
mod arrays;
mod barriers;
mod caches;
mod chip;
#[path = "../common/mod.rs"]
mod common;
mod faults;
mod fences;
mod memory;
mod mutants;
mod opencl;
mod paths;
mod portable;
mod profile;
mod races;
mod snippet;
mod spills;
mod tensors;
mod threads;
mod triton;
mod unwritten;
mod values;
mod waves;

use decoder::asm;
use scenarios::launch::{Array, Element, Findings, Plan, Timings, Tolerance, Value};
use std::path::Path;

/// A launch of `kernel` in the file `code`. `rest` has the other keys.
fn plan(code: &Path, kernel: &str, rest: &str) -> Plan {
    let text = format!("code = {code:?}\nkernel = {kernel:?}\n{rest}");
    Plan::parse(Path::new("test.toml"), &text, &asm::Options::default()).unwrap_or_else(|error| panic!("{error}"))
}

fn run(plan: &Plan, runs: u32) -> Findings {
    let timings = Timings { runs: runs.try_into().unwrap(), ..Timings::default() };
    plan.run(&timings, &mut |_| {}).unwrap_or_else(|error| panic!("{error}"))
}

/// The numbers that a buffer argument starts with.
fn given(plan: &Plan, argument: usize) -> Vec<f64> {
    let Value::Buffer(buffer) = &plan.arguments[argument] else { panic!("argument {argument} is no buffer") };
    buffer.array.values().collect()
}

fn give(plan: &mut Plan, argument: usize, array: Array) {
    let Value::Buffer(buffer) = &mut plan.arguments[argument] else { panic!("argument {argument} is no buffer") };
    buffer.array = array;
}

fn expect(plan: &mut Plan, argument: usize, values: impl IntoIterator<Item = f64>, tolerance: Tolerance) {
    let Value::Buffer(buffer) = &mut plan.arguments[argument] else { panic!("argument {argument} is no buffer") };
    let expected = Array::of(Element::F64, values);
    assert_eq!(expected.values().count(), buffer.array.values().count());
    buffer.expect = Some((expected, tolerance));
}

/// All that is amiss with a launch that should be right.
fn complaints(plan: &Plan, findings: &Findings) -> Vec<String> {
    let line = |address| plan.input.line(address);
    let faults = findings.faults.iter().map(|seen| &seen.first);
    let faults = faults.map(|it| {
        format!("{} at {:?} after {:?}: {:?}", it.rule.name, line(it.consumer), it.producer.map(line), it.detail)
    });
    let stop = findings.stop.iter().map(|seen| format!("{:?}", seen.first));
    let wrong =
        findings.outputs.iter().filter_map(|it| Some(format!("argument {}: {:?}", it.argument, it.wrong.as_ref()?)));
    faults.chain(stop).chain(wrong).map(|text| format!("{}: {text}", plan.input)).collect()
}

#[track_caller]
fn assert_none(complaints: Vec<String>) {
    assert!(complaints.is_empty(), "{} complaints:\n{}", complaints.len(), complaints.join("\n"));
}

/// Whether the long form of the tests is asked for.
fn is_thorough() -> bool {
    std::env::var_os("WAVESIM_THOROUGH").is_some()
}
