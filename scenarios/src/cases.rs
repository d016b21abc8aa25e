//! Assembly files that state the verifier's expected findings in their comments.
//!
//! The first line is `; TARGET gfx942`, perhaps with `wave64` or `workgroup=128` after it. xnack is off unless that
//! line or an `.amdgcn_target` says otherwise. Marks end the lines that they are about:
//!
//! | Mark | Meaning |
//! |---|---|
//! | `; EXPECT missing-wait`, `; EXPECT hazard`, `; EXPECT race` | Such a fault is reported here. A severity and a rule's name may follow |
//! | `; EXPECT needed`, or another verdict | The wait's verdict. For `too-strong` the suggestion may follow |
//! | `; EXPECT incomplete` | Analysis ends here |
//!
//! No unmarked line may get an error or be unproved. After a line `; STRICT`, none may get a warning either, and
//! `ordering` means just that; otherwise `needed` and `kept` will do for it.

use decoder::asm::{self, AsmError, Assembly, SourceFile};
use decoder::target::TargetError;
use decoder::{Setting, Target, WaveSize};
use hardware::Severity;
use sim::verify::{self, Report, Verdict};

/// A file that is no case.
#[derive(Debug, thiserror::Error)]
pub enum CaseError {
    /// The first line names no target.
    #[error("the first line must be `; TARGET gfx...`")]
    NoTarget,
    /// It names a wrong one.
    #[error(transparent)]
    Target(#[from] TargetError),
    /// The code doesn't assemble.
    #[error(transparent)]
    Assembly(#[from] AsmError),
}

/// The options that the first line of a case asks for.
///
/// # Errors
/// If that line names no valid target.
pub fn options(source: &SourceFile) -> Result<asm::Options, CaseError> {
    let header = source.line(1).and_then(|line| line.strip_prefix("; TARGET ")).ok_or(CaseError::NoTarget)?;
    let mut words = header.split_whitespace();
    let mut target: Target = words.next().ok_or(CaseError::NoTarget)?.parse()?;
    if target.xnack == Setting::Any && !source.text().contains(".amdgcn_target") {
        target.xnack = Setting::Off;
    }
    let workgroup = words.clone().find_map(|word| Some([word.strip_prefix("workgroup=")?.parse().ok()?, 1, 1]));
    let wave64 = words.any(|word| word == "wave64");
    let target = if wave64 { target.with_wave(WaveSize::Wave64)? } else { target };
    Ok(asm::Options { target: Some(target), wave64, workgroup, ..asm::Options::default() })
}

/// The line of the top file that put the code at `address`.
pub fn line_of(assembly: &Assembly, address: u64) -> u32 {
    assembly.map.statement_at(address).map_or(0, |statement| assembly.map.top_line(statement))
}

/// The report of each function of an assembly.
pub fn verify_all(assembly: &Assembly, options: &verify::Options) -> Vec<Report> {
    (0..assembly.module.functions.len()).map(|function| verify::verify(&assembly.module, function, options)).collect()
}

/// Something that the verifier said of a line, in the words of a mark.
struct Observed {
    line: u32,
    words: String,
    needs_mark: bool,
}

fn said(assembly: &Assembly, strict: bool) -> Vec<Observed> {
    let mut all = Vec::new();
    let mut say =
        |address, words, needs_mark| all.push(Observed { line: line_of(assembly, address), words, needs_mark });
    for (function, report) in assembly.module.functions.iter().zip(verify_all(assembly, &verify::Options::default())) {
        for remark in &report.incomplete {
            say(remark.address, format!("incomplete {}", remark.text), true);
        }
        for fault in &report.faults {
            let is_error = fault.severity == Severity::Error;
            let severity = if is_error { "error" } else { "warning" };
            let words = format!("{} {severity} {}", fault.kind.name(), fault.dependence.rule.name);
            say(fault.dependence.consumer, words, is_error || fault.is_unproved() || strict);
        }
        for wait in &report.waits {
            let suggestion = wait.suggestion.iter().map(|inst| format!(" {}", inst.text(&function.target)));
            say(wait.address, format!("{}{}", wait.verdict.name(), suggestion.collect::<String>()), false);
            if !strict && matches!(wait.verdict, Verdict::Needed | Verdict::Kept) {
                say(wait.address, Verdict::Ordering.name().to_owned(), false);
            }
        }
    }
    all
}

/// Verifies a case, and describes each way in which the result differs from its marks.
///
/// # Errors
/// If the case has no valid first line, or doesn't assemble.
pub fn mismatches(source: &SourceFile) -> Result<Vec<String>, CaseError> {
    let assembly = asm::assemble(source, &options(source)?)?;
    let said = said(&assembly, source.text().lines().any(|line| line == "; STRICT"));
    let mark_of = |line: u32| Some(source.line(line)?.split_once("; EXPECT ")?.1.trim());
    let fits = |said: &Observed, mark: &str| {
        said.words.strip_prefix(mark).is_some_and(|rest| rest.is_empty() || rest.starts_with(' '))
    };

    let is_fault = |words: &str| ["missing-wait", "hazard", "race"].iter().any(|kind| words.starts_with(kind));
    let is_marked = |said: &Observed| {
        mark_of(said.line).is_some_and(|mark| fits(said, mark) || is_fault(mark) && is_fault(&said.words))
    };
    let unexpected = said.iter().filter(|said| said.needs_mark && !is_marked(said));
    let mut found: Vec<String> =
        unexpected.map(|said| format!("line {}: unexpected {}", said.line, said.words)).collect();
    for (line, mark) in (1..=source.line_count()).filter_map(|line| Some((line, mark_of(line)?))) {
        let here = || said.iter().filter(|said| said.line == line);
        if !here().any(|said| fits(said, mark)) {
            let got = here().next().map_or("nothing", |said| &said.words);
            found.push(format!("line {line}: expected {mark}, got {got}"));
        }
    }
    Ok(found)
}
