//! Randomized differential testing: a [`Campaign`] gives programs to a [`Trial`], and shrinks those that fail.

pub mod against;
mod campaign;
mod flaw;
mod job;
mod listing;
mod mutants;
mod own;
mod pipelines;
mod tally;

pub use campaign::{Campaign, Event, Failure, Summary};
use decoder::Target;
pub use job::{Compiler, Job, Results, Saved};
pub use own::OwnPasses;
pub use pipelines::{Pipelines, Verifier};
pub use tally::{Coverage, Mutants, RuleCoverage, Sides, Tally};

/// The most nodes in a machine program. The mean program then has about 100 instructions.
pub const SIZE: usize = 76;

/// A way to test a compiler.
pub trait Trial: Sync {
    /// What it is given.
    type Program: Send;

    /// The most programs that are drawn from one call of [`Trial::programs`]: a power of two. One thread judges them
    /// all, so slow trials want few.
    const STREAM: u64;

    /// Endless programs, which depend on nothing but the arguments.
    fn programs(&self, target: Target, seed: u64) -> impl Iterator<Item = Self::Program>;

    /// Tests the compiler on one of them.
    fn judge(&self, program: &Self::Program) -> Outcome;

    /// Programs that are one step simpler, the simplest first.
    fn smaller(&self, program: &Self::Program) -> impl Iterator<Item = Self::Program>;
}

/// What came of one program.
#[derive(Debug, Default)]
pub struct Outcome {
    /// What was tried. The campaign counts the program itself.
    pub tally: Tally,
    /// What went wrong. Of several with one cause, the first counts.
    pub findings: Vec<Finding>,
}

/// Something that went wrong.
#[derive(Clone, Debug)]
pub struct Finding {
    /// A few words that all findings of this kind share, and that a shrunk program keeps.
    pub cause: String,
    /// What happened in this program, in lower case and with no full stop.
    pub message: String,
    /// What shows it to others.
    pub files: Vec<Reproducer>,
}

/// A file that shows a finding.
#[derive(Clone, Debug)]
pub struct Reproducer {
    /// How its name ends, such as `s` or `ll`.
    pub extension: &'static str,
    /// What starts a comment in it.
    pub comment: &'static str,
    /// The contents of the file.
    pub text: String,
}

impl Reproducer {
    /// A file of assembly.
    pub fn assembly(extension: &'static str, text: String) -> Reproducer {
        Reproducer { extension, comment: ";", text }
    }

    /// A case file. It gets a directive for its target if it lacks one, so that `verify` and `fix` need no `--target`.
    pub fn case(target: &Target, text: &str) -> Reproducer {
        let directive = format!("\n\t.amdgcn_target \"amdgcn-amd-amdhsa--{target}\"\n");
        let text = if text.contains(".amdgcn_target") { text.to_owned() } else { text.replacen('\n', &directive, 1) };
        Reproducer::assembly("s", text)
    }

    /// Its text with `remarks` as comments, after its first line if that is the target of a case.
    pub fn with_remarks(&self, remarks: &[String]) -> String {
        let first = self.text.split_inclusive('\n').next().filter(|line| line.starts_with("; TARGET"));
        let (head, rest) = self.text.split_at(first.map_or(0, str::len));
        let comments = remarks.iter().map(|remark| format!("{} {remark}\n", self.comment));
        [head, &String::from_iter(comments), rest].concat()
    }
}
