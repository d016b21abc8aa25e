//! How reports are written.

use crate::Allowance;
use scenarios::baseline::Comparison;
use sim::verify::Verdict;
use std::ffi::OsString;
use std::sync::Arc;

/// Who reads a report.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Format {
    /// People: diagnostics in the style of rustc.
    #[default]
    Text,
    /// Scripts: one JSON document.
    Json,
    /// Code-scanning services: SARIF 2.1.0.
    Sarif,
}

/// How much a report says about single waits and nops. The totals always count them all.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Waits {
    /// Nothing is said of them.
    None,
    /// Advice on the needless ones. JSON lists them all.
    #[default]
    Advice,
    /// Also each one's verdict with its reason.
    Explained,
}

/// Which findings the text of `verify` shows in full, however many they are. Of the others it shows what fits a screen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Shown {
    /// Faults that are errors.
    pub errors: bool,
    /// Faults that are warnings, the disputed ones too.
    pub warnings: bool,
    /// Waits and nops that can be weaker or go.
    pub advice: bool,
    /// Whether the repeats of a pattern are findings of their own, and not listed under their first.
    pub repeats: bool,
}

/// What a report of `verify` has to do with a baseline.
#[derive(Clone, Debug)]
pub enum BaselineUse {
    /// The findings that this one covers don't count.
    Compare(Arc<Comparison>),
    /// Each [`Entry`](crate::Entry) has its faults for a new one, and the advice with these verdicts. They don't count.
    Record(Vec<Verdict>),
}

/// How reports are written.
#[derive(Clone, Debug, Default)]
pub struct Style {
    /// Whether reports are text, JSON or SARIF.
    pub format: Format,
    /// How much is said about waits.
    pub waits: Waits,
    /// Which findings are never shortened.
    pub shown: Shown,
    /// Whether text has ANSI colours.
    pub color: bool,
    /// The command-line options that a replay needs to read the same input again.
    pub replay_options: Vec<OsString>,
    /// What is allowed, beside what comments allow.
    pub allowances: Vec<Allowance>,
    /// The baseline, if there is one.
    pub baseline: Option<BaselineUse>,
}
