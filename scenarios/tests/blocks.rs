//! How code falls into blocks changes no weight, and large functions get the findings of small ones.

mod common;

use decoder::asm::{self, Assembly, SourceFile, StatementKind};
use decoder::{Family, Inst, Kind};
use hardware::Severity;
use scenarios::cases::{self, line_of, verify_all};
use scenarios::fix;
use sim::verify::{Options, Report, Trail, Verdict};
use std::collections::BTreeSet;

const PROOF_ONLY: Options = Options { seed: 0, runs: 0 };

fn assemble(text: &str) -> Assembly {
    let source = SourceFile::new("case.s", text.into());
    asm::assemble(&source, &cases::options(&source).unwrap()).unwrap()
}

/// The line, the rule and the severity of each fault.
fn weights(text: &str) -> BTreeSet<(u32, &'static str, Severity)> {
    let assembly = assemble(text);
    let faults = verify_all(&assembly, &PROOF_ONLY).into_iter().flat_map(|report| report.faults);
    faults.map(|it| (line_of(&assembly, it.dependence.consumer), it.dependence.rule.name, it.severity)).collect()
}

/// The lines that hold an instruction and nothing else, unless the code depends on its layout or may not be added to.
fn plain_lines(assembly: &Assembly) -> Vec<u32> {
    let (map, target) = (&assembly.map, &assembly.module.functions[0].target);
    let is_rigid = |statement: &asm::Statement| {
        let inst = assembly.module.bytes_from(statement.address).and_then(|bytes| Inst::decode(target, bytes).ok());
        let has_numeric_target = |kind| matches!(kind, Kind::Branch | Kind::BranchIf(_) | Kind::Call);
        statement.kind == StatementKind::Data
            || map.stack(statement).next().is_some()
            || inst.is_some_and(|inst| {
                matches!(inst.kind(), Kind::GetPc | Kind::AddPc | Kind::Clause)
                    || has_numeric_target(inst.kind()) && statement.late_operand.is_none()
            })
    };
    if map.statements().iter().any(is_rigid) {
        return Vec::new();
    }
    let instructions = map.statements().iter().filter(|it| it.kind == StatementKind::Instruction);
    instructions.map(|it| it.location.line).collect()
}

/// The text with two more lines before one: `first` and `second`.
fn with_lines_before(text: &str, line: u32, [first, second]: [&str; 2]) -> String {
    let mut lines: Vec<&str> = text.lines().collect();
    lines.splice(line as usize - 1..line as usize - 1, [first, second]);
    lines.join("\n")
}

#[test]
fn a_branch_to_the_next_instruction_weighs_as_any_other_wait_state() {
    let mut compared = 0;
    for path in common::files("cases", "s") {
        let text = common::read(&path).text().to_owned();
        let (assembly, faults) = (assemble(&text), weights(&text));
        // On these chips a branch has an effect of its own: it drains xcnt, or brings `lds-branch-vmem` about.
        let target = assembly.module.functions[0].target;
        let has_effect = target.family() == Family::Cdna5 || target.family() == Family::Rdna1;
        let is_near_fault = |line: &u32| faults.iter().any(|(consumer, ..)| (*line..line + 6).contains(consumer));
        for line in plain_lines(&assembly).into_iter().filter(is_near_fault) {
            // A branch that nothing executes ends a block too, at its target.
            let pairs = [
                (["s_branch .Lsplit_here", ".Lsplit_here:"], ["s_incperflevel 0", ""], ""),
                (["", ".Lsplit_here:"], ["", ""], "\n.text\ns_endpgm\ns_branch .Lsplit_here\n"),
            ];
            for (split, straight, jump) in pairs.into_iter().skip(usize::from(has_effect)) {
                // The jump stands in the last function, and one into another would join the two.
                if !jump.is_empty() && line < line_of(&assembly, assembly.module.functions.last().unwrap().range.start)
                {
                    continue;
                }
                let split = weights(&(with_lines_before(&text, line, split) + jump));
                let straight =
                    weights(&(with_lines_before(&text, line, straight) + &jump.replace("s_branch .Lsplit_here", "")));
                assert_eq!(split, straight, "{}, before line {line}", path.display());
                compared += usize::from(!split.is_empty());
            }
        }
    }
    assert!(compared > 500, "{compared}");
}

/// `before`, then 100 copies of `part` with `#` numbered, then `after`.
fn repeated(target: &str, [before, part, after]: [&str; 3]) -> Assembly {
    let copies = String::from_iter((0..100).map(|copy| part.replace('#', &copy.to_string())));
    assemble(&format!("; TARGET {target}\n{before}\n{copies}{after}\ns_endpgm\n").replace('|', "\n"))
}

fn report(assembly: &Assembly) -> Report {
    let report = verify_all(assembly, &Options::default()).remove(0);
    assert!(report.is_complete(), "{:?}", report.incomplete);
    report
}

const LOAD: &str = "global_load_dword v1, v0, s[0:1]";
const EXPERT_MODE: &str = "s_setreg_imm32_b32 hwreg(26, 0, 2), 2";
const SKIPPED_USE: &str = "s_cbranch_execz skip#|v_add_f32 v2, v1, v2|skip#:|";

#[test]
fn each_fault_of_one_producer_has_its_own_witness() {
    for (target, producer) in [("gfx950", LOAD), ("gfx1250", "v_exp_f32 v1, v0")] {
        let faults = report(&repeated(target, [producer, SKIPPED_USE, ""])).faults;
        assert_eq!(faults.len(), 100);
        for (jumps, fault) in faults.iter().enumerate() {
            let Trail { stretches, omitted } = &fault.witness.as_ref().unwrap().path;
            assert_eq!(stretches.len() + omitted, jumps + 1);
            assert!(stretches.len() <= 2 * Trail::KEPT_AT_EACH_END);
            assert_eq!(Some(stretches[0].addresses.start), fault.dependence.producer);
            assert_eq!(stretches.last().unwrap().latest().next(), Some(fault.dependence.consumer));
        }
    }
}

#[test]
fn waits_far_from_their_producer_or_consumer_are_confirmed() {
    let shapes = [
        ("gfx950", [LOAD, "s_cbranch_execz skip#|s_waitcnt vmcnt(0)|v_add_f32 v2, v1, v2|skip#:|", ""]),
        ("gfx1250", ["v_exp_f32 v1, v0", "s_cbranch_execz skip#|v_nop|v_add_f32 v2, v1, v2|skip#:|", ""]),
        ("gfx950", ["", &format!("s_cbranch_execz skip#|{LOAD}|s_waitcnt vmcnt(0)|skip#:|"), "v_mov_b32 v2, v1"]),
        ("gfx1250", ["", "s_cbranch_execz skip#|v_exp_f32 v1, v0|v_nop|skip#:|", "v_add_f32 v2, v1, v2"]),
        (
            "gfx1250",
            [EXPERT_MODE, "s_cbranch_execz skip#|v_mov_b32 v1, v0|s_wait_alu 0xfff|skip#:|", "ds_store_b32 v0, v1"],
        ),
    ];
    for (target, parts) in shapes {
        let waits = report(&repeated(target, parts)).waits;
        assert_eq!(waits.iter().filter(|wait| wait.verdict == Verdict::Needed).count(), 100, "{parts:?}");
    }
}

#[test]
fn a_chain_of_needless_waits_goes_at_once_but_its_ordering_stays() {
    let straight = "ds_write_b32 v0, v1|s_waitcnt lgkmcnt(0)|";
    let skipped = &format!("s_cbranch_execz skip#|{straight}skip#:|");
    let twice = "s_waitcnt lgkmcnt(0)|s_waitcnt lgkmcnt(0)|s_barrier";
    for (part, after, left) in [(straight, "", 0), (straight, "s_barrier", 1), (skipped, "", 0), (skipped, twice, 1)] {
        let assembly = repeated("gfx950", ["", part, after]);
        let compatible = report(&assembly).waits.iter().filter(|wait| wait.is_compatible).count();
        assert!(after == twice || compatible == 100 - left, "{part} {after}: {compatible}");
        let fixed = fix::fix_assembly(assembly.clone(), &trim_options(&assembly)).unwrap();
        let verdicts = Vec::from_iter(report(&fixed.assembly).waits.iter().map(|wait| wait.verdict));
        assert_eq!(verdicts, vec![Verdict::Ordering; left], "{part} {after}");
    }
}

fn trim_options(assembly: &Assembly) -> fix::Options {
    fix::Options { trim: true, input: cases::options(&assembly.map.files()[0]).unwrap() }
}
