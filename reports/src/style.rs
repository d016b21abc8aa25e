//! How reports are written.

use crate::Allowance;
use std::ffi::OsString;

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

/// How reports are written.
#[derive(Clone, Debug, Default)]
pub struct Style {
    /// Whether reports are text, JSON or SARIF.
    pub format: Format,
    /// How much is said about waits.
    pub waits: Waits,
    /// Whether text has ANSI colours.
    pub color: bool,
    /// The command-line options that a replay needs to read the same input again.
    pub replay_options: Vec<OsString>,
    /// What is allowed, beside what comments allow.
    pub allowances: Vec<Allowance>,
}
