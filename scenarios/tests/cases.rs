//! Every file under `cases/` holds. Adding a case takes no Rust.

mod common;

use decoder::asm::{self, SourceFile};
use decoder::target::PROCESSORS;
use decoder::{Target, WaveSize};
use hardware::hazards::{self, Rule};
use scenarios::cases::{self, mismatches};
use std::collections::BTreeSet;

#[test]
fn every_case_holds() {
    let mut failures = Vec::new();
    for path in common::files("cases", "s") {
        let found = mismatches(&common::read(&path)).unwrap_or_else(|error| vec![error.to_string()]);
        failures.extend(found.into_iter().map(|mismatch| format!("{}: {mismatch}", path.display())));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn wrong_marks_are_noticed() {
    let text = "; TARGET gfx942
        global_load_dword v1, v0, s[0:1]
        v_mov_b32 v2, v1
        s_nop 0 ; EXPECT needed
        v_mov_b32 v3, v0 ; EXPECT hazard
        s_endpgm";
    let found = mismatches(&SourceFile::new("wrong.s", text.into())).unwrap();
    let expected = [
        "line 3: unexpected missing-wait error read-before-load",
        "line 4: expected needed, got redundant",
        "line 5: expected hazard, got nothing",
    ];
    assert_eq!(found, expected);
}

/// A rule that no case breaks could be wrong in any way.
#[test]
fn every_hazard_rule_is_broken_by_some_case() {
    let mut unseen: Vec<&Rule> = Vec::new();
    for processor in PROCESSORS {
        let target = Target::new(processor);
        for target in [Ok(target), target.with_wave(WaveSize::Wave64)].into_iter().flatten() {
            // The simulator keeps a bit for each rule.
            assert!(hazards::rules(&target).count() <= 64, "{target}");
            unseen.extend(hazards::rules(&target));
        }
    }
    for path in common::files("cases", "s") {
        let source = common::read(&path);
        let assembly = asm::assemble(&source, &cases::options(&source).unwrap()).unwrap();
        let on_target: Vec<&Rule> = hazards::rules(&assembly.module.functions[0].target).collect();
        for fault in cases::verify_all(&assembly, &Default::default()).iter().flat_map(|report| &report.faults) {
            let is_broken = |rule: &Rule| {
                rule.citation == fault.dependence.rule && on_target.iter().any(|r| std::ptr::eq(*r, rule))
            };
            unseen.retain(|rule| !is_broken(rule));
        }
    }
    let unseen: BTreeSet<_> = unseen.iter().map(|rule| (rule.citation.name, rule.citation.evidence)).collect();
    assert!(unseen.is_empty(), "{unseen:#?}");
}
