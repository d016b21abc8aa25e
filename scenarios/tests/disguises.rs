//! A fault that is planted in compiled code never passes as clean with the directives taken away, and behind another kernel.

mod common;

use decoder::asm::{self, Assembly, SourceFile, StatementKind};
use decoder::object::CodeObject;
use decoder::{Kind, Module, WorkgroupSize};
use hardware::Severity;
use scenarios::cases::{line_of, verify_all};
use sim::verify::{self, Judgement, Verdict};
use std::collections::BTreeSet;

const PROOF: verify::Options = verify::Options { seed: 0, runs: 0 };
const DECOY: &str = "v_mov_b32 v0, 0\ns_endpgm\n";

fn assembled(text: &str, options: &asm::Options) -> Assembly {
    let source = SourceFile::new("planted.s", text.into());
    asm::assemble(&source, options).unwrap_or_else(|error| panic!("{error}"))
}

fn has_error(module: &Module) -> bool {
    (0..module.functions.len()).any(|function| verify::verify(module, function, &PROOF).count(Severity::Error) > 0)
}

/// Whether `verify` says that it could not check or prove something.
fn is_incomplete(module: &Module) -> bool {
    let mut reports = (0..module.functions.len()).map(|function| verify::verify(module, function, &PROOF));
    reports.any(|report| !report.is_complete() || report.faults.iter().any(verify::Fault::is_unproved))
}

fn lines_where(text: &str, keep: impl Fn(u32, &str) -> bool) -> String {
    (1..).zip(text.lines()).filter(|&(number, line)| keep(number, line)).flat_map(|(_, line)| [line, "\n"]).collect()
}

/// For each function, the text without its last wait whose absence is an error: one for registers, and one for LDS. With
/// the second comes the size of its workgroup.
fn with_planted_faults(
    text: &str,
    assembly: &Assembly,
    options: &asm::Options,
) -> Vec<(String, Option<WorkgroupSize>)> {
    let mut planted = Vec::new();
    for (function, report) in assembly.module.functions.iter().zip(verify_all(assembly, &PROOF)) {
        let is_needed =
            |wait: &&Judgement| wait.verdict == Verdict::Needed && matches!(wait.inst.kind(), Kind::Wait(_));
        let is_for_lds = |wait: &&Judgement| wait.reason.as_ref().is_some_and(|it| it.rule.name.starts_with("lds-"));
        let (for_lds, others): (Vec<_>, Vec<_>) = report.waits.iter().rev().filter(is_needed).partition(is_for_lds);
        for (waits, size) in [(others, None), (for_lds, Some(function.workgroup))] {
            let lines = waits.iter().take(4).map(|wait| line_of(assembly, wait.address));
            let mut mutants = lines.map(|line| lines_where(text, |number, _| number != line));
            planted.extend(mutants.find(|mutant| has_error(&assembled(mutant, options).module)).map(|it| (it, size)));
        }
    }
    planted
}

/// The same module with a size for the workgroups of all its kernels, as `--workgroup` gives one.
fn with_size(module: &Module, size: WorkgroupSize) -> Module {
    let mut module = module.clone();
    module.functions.iter_mut().for_each(|function| function.workgroup = size);
    module
}

/// The same code in forms that say less of where its functions are.
fn disguises(text: &str, assembly: &Assembly) -> Vec<(&'static str, String)> {
    let statements = assembly.map.statements().iter().filter(|it| it.kind == StatementKind::Instruction);
    let code = statements.map(|it| it.location.line);
    let code: BTreeSet<u32> = code.chain(assembly.map.labels().iter().map(|it| it.location.line)).collect();
    let bare = lines_where(text, |number, _| code.contains(&number));
    let is_symbol = |line: &str| assembly.module.functions.iter().any(|it| line.starts_with(&format!("{}:", it.name)));
    let nameless = lines_where(&bare, |_, line| !is_symbol(line));
    let untyped = lines_where(text, |_, line| !matches!(line.split_whitespace().next(), Some(".type" | ".size")));
    vec![
        ("with no .type and .size", untyped),
        ("behind a kernel", format!("decoy:\n{DECOY}{bare}")),
        ("behind a kernel, with no names", format!("{DECOY}{nameless}")),
        ("inside a kernel's size", format!(".type decoy,@function\ndecoy:\n{DECOY}{bare}.size decoy, . - decoy\n")),
        ("after a kernel's size", format!(".type decoy,@function\ndecoy:\n{DECOY}.size decoy, . - decoy\n{bare}")),
        ("with no directives", bare),
    ]
}

fn check(sources: impl Iterator<Item = SourceFile>) {
    let (mut tried, mut in_lds, mut incomplete, mut missed) = (0, 0, 0, Vec::new());
    for source in sources {
        let whole = assembled(source.text(), &asm::Options::default());
        if has_error(&whole.module) {
            continue;
        }
        let target = whole.module.functions[0].target;
        let options = asm::Options { target: Some(target), wave64: target.is_wave64(), ..asm::Options::default() };
        for (planted, size) in with_planted_faults(source.text(), &whole, &options) {
            for (how, text) in disguises(&planted, &assembled(&planted, &options)) {
                let assembly = assembled(&text, &options);
                // Code that refers to a symbol which is gone has no code object.
                let object = assembly.to_code_object().ok();
                let read = |bytes| CodeObject::parse(bytes).unwrap().module_with_wave(Some(target.wave)).unwrap();
                for module in object.as_deref().map(read).iter().chain([&assembly.module]) {
                    tried += 1;
                    in_lds += u32::from(size.is_some());
                    // A disguise may lose the size of the workgroup. A fault in LDS is then an error once that is given.
                    let is_error = has_error(module);
                    if !is_error && !is_incomplete(module) {
                        missed.push(format!("{} {how}", source.path().display()));
                    } else if !is_error && !size.is_some_and(|size| has_error(&with_size(module, size))) {
                        incomplete += 1;
                    }
                }
            }
        }
    }
    println!("{tried} disguised faults, {in_lds} of them in LDS; {incomplete} only make their function incomplete");
    assert!(incomplete * 20 <= tried && in_lds > 0);
    assert!(tried > 0 && missed.is_empty(), "{} of {tried} are missed:\n{}", missed.len(), missed.join("\n"));
}

#[test]
fn no_disguise_hides_a_fault_in_the_examples() {
    check(common::files("examples/compiled", "s").iter().map(|path| common::read(path)));
}

/// `WAVESIM_DISGUISE` may name a folder of compiled assembly to use instead.
#[test]
#[ignore = "needs LLVM 22"]
fn no_disguise_hides_a_fault_in_any_family() {
    let Ok(folder) = std::env::var("WAVESIM_DISGUISE") else {
        return check(common::TARGETS.into_iter().flat_map(common::compiled_kernels));
    };
    let paths = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let assembly = paths.filter(|path| path.extension().is_some_and(|it| it == "s" || it == "amdgcn"));
    check(assembly.map(|path| common::read(&path)));
}
