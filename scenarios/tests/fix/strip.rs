//! With all its waits and nops stripped, compiled code is repaired with no more than LLVM used.

use crate::{assembled, assert_none, common, fixed};
use analysis::flow::Graph;
use decoder::Kind;
use decoder::asm::{Assembly, FileId, Options, SourceFile};
use hardware::hazards::wait_states;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Their waits state what machine code doesn't show, or are counted in addresses.
const EXEMPT: [&str; 3] = ["calls", "message", "ldsdma"];

#[derive(Clone, Copy, Debug, Default)]
struct Count {
    waits: u32,
    wait_states: u32,
}

/// Adds the waits and nops of a file to `count`, and gives their lines. Alignment fill is neither.
fn idle_lines(assembly: &Assembly, count: &mut Count) -> BTreeSet<u32> {
    let mut lines = BTreeSet::new();
    for function in 0..assembly.module.functions.len() {
        let graph = Graph::build(&assembly.module, function);
        for (inst, address) in graph.insts.iter().zip(&graph.addresses).take(graph.own as usize) {
            match inst.kind() {
                _ if assembly.module.fill.iter().any(|fill| fill.contains(address)) => continue,
                Kind::Wait(_) | Kind::WaitAlu => count.waits += 1,
                Kind::Nop | Kind::VNop => count.wait_states += u32::from(wait_states(&graph.target, inst)),
                _ => continue,
            }
            lines.extend(assembly.map.statement_at(*address).map(|statement| statement.location.line));
        }
    }
    lines
}

/// Strips and repairs files, and compares the totals of each family.
fn compare(files: impl Iterator<Item = (String, SourceFile)>) {
    let mut totals: BTreeMap<String, (u32, [Count; 3])> = BTreeMap::new();
    let mut failures = Vec::new();
    for (family, source) in files {
        let name = source.path().file_stem().unwrap().to_string_lossy();
        if EXEMPT.iter().any(|exempt| name.starts_with(exempt)) {
            continue;
        }
        let options = Options { wave64: family.ends_with("-w64"), ..Options::default() };
        let (files, [llvm, mended, ours]) = totals.entry(family).or_default();
        let assembly = assembled(&source, &options);
        let (idle, text) = (idle_lines(&assembly, llvm), assembly.map.file(FileId::TOP).text());
        let kept = (1..).zip(text.split_inclusive('\n')).filter(|(line, _)| !idle.contains(line));
        let stripped = SourceFile::new(source.path(), kept.flat_map(|(_, text)| text.bytes()).collect());
        for (source, count) in [(&source, mended), (&stripped, ours)] {
            match fixed(source, &options, false) {
                Ok(fixed) => drop(idle_lines(&fixed.assembly, count)),
                Err(error) => failures.push(error.to_string()),
            }
        }
        *files += 1;
    }
    assert!(totals.values().all(|(_, [.., ours])| ours.waits > 0));
    for (family, (files, [llvm, mended, ours])) in totals {
        let line =
            format!("{family}, {files} files: LLVM {llvm:?}, repaired {mended:?}, stripped and repaired {ours:?}");
        println!("{line}");
        // There LLVM's output lacks many waits that ACO asks for, and `fix` leaves no warning.
        let most = if family == "gfx1010" { mended } else { llvm };
        failures.extend((ours.waits > most.waits || ours.wait_states > most.wait_states).then_some(line));
    }
    assert_none(&failures);
}

#[test]
fn the_examples_need_no_more_than_llvm_used() {
    compare(common::files("examples/compiled", "s").iter().map(|path| ("examples".to_owned(), common::read(path))));
}

/// `WAVESIM_STRIP` may name a folder to use instead, with a folder of assembly for each family.
#[test]
#[ignore = "needs LLVM 22"]
fn no_family_needs_more_than_llvm_used() {
    let Ok(folder) = std::env::var("WAVESIM_STRIP") else {
        let kernels =
            |target: &'static str| common::compiled_kernels(target).into_iter().map(|it| (target.to_owned(), it));
        return compare(common::TARGETS.into_iter().flat_map(kernels));
    };
    let family = |path: &Path| path.parent().and_then(Path::file_name).unwrap().to_string_lossy().into_owned();
    compare(common::files(&folder, "s").iter().map(|path| (family(path), common::read(path))));
}
