//! `wavesim run` on sgemm, beside llvm-mca, which computes no values, and PoCL, which runs the source natively.

#[path = "../../scenarios/tests/launch/opencl.rs"]
mod opencl;

use crate::{WAVESIM, cpu_seconds};
use opencl::OpenCl;
use scenarios::launch::{Plan, Timings};
use std::path::Path;

const SIZE: u32 = 512;
const MCA_ITERATIONS: u32 = 10_000;

/// The instructions of a compiled kernel, without its directives.
fn instructions(assembly: &str) -> Vec<&str> {
    let is_instruction = |line: &&str| line.starts_with('\t') && line.trim_start().starts_with(char::is_alphabetic);
    assembly.lines().filter(is_instruction).collect()
}

pub fn sgemm(scratch: &Path) {
    let scenarios = Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios");
    let (code, launch) = (scenarios.join("examples/compiled/sgemm-gfx942.s"), scratch.join("sgemm.toml"));
    let matrix = |kind| format!("{{ {kind} = [{SIZE}, {SIZE}], dtype = 'f32' }}");
    let arguments = [matrix("zeros"), matrix("random"), matrix("random"), format!("{{ u32 = {SIZE} }}")].join(", ");
    let text = format!(
        "code = {code:?}\nkernel = 'sgemm'\ngrid = [{0}, {0}]\nworkgroup = [16, 16]\nargs = [{arguments}]",
        SIZE / 2
    );
    std::fs::write(&launch, text).expect("a writable folder");

    let plan = Plan::read(&launch, &Default::default()).expect("a sound launch");
    let findings = plan.run(&Timings::default(), &mut |_| {}).expect("a sound launch");
    let (buffers, native) =
        OpenCl::build(&scenarios, scratch.join("opencl")).run(&scenarios.join("kernels/cl/sgemm.cl"), &plan, 10);
    assert!(findings.faults.is_empty() && findings.outputs[0].array.bytes == buffers[0], "the product is right");

    let seconds = cpu_seconds(10, WAVESIM, &["run", "--jobs", "1"], &[launch]);
    let assembly = std::fs::read_to_string(&code).expect("the example exists");
    let (body, listing) = (instructions(&assembly), scratch.join("sgemm.s"));
    std::fs::write(&listing, body.join("\n")).expect("a writable folder");
    let options = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx942", "-all-views=false", "-summary-view"];
    let iterations = format!("-iterations={MCA_ITERATIONS}");
    let mca_seconds = cpu_seconds(3, "llvm-mca-22", &[&options[..], &[&iterations]].concat(), &[listing]);

    let rate = findings.instructions as f64 / seconds;
    let mca_rate = body.len() as f64 * f64::from(MCA_ITERATIONS) / mca_seconds;
    println!("sgemm, n = {SIZE}: {} instructions in {seconds:.3} s, {:.1} M/s", findings.instructions, rate / 1e6);
    println!("  {:.1} times llvm-mca's {:.2} M/s", rate / mca_rate, mca_rate / 1e6);
    println!("  {:.1} times as long as PoCL's {:.1} ms on one thread", seconds / native, native * 1e3);
}
