//! Results for people and tools: diagnostics, JSON and SARIF.
//!
//! A [`Style`] turns the report on one function into an [`Entry`], on any thread. A [`Document`] writes
//! entries as they come and ends with the [`Totals`], so a sweep of any size needs little memory.
//!
//! ```
//! use reports::{Document, Format, Style, Subject};
//! use scenarios::Status;
//! use scenarios::sweep::{Sweep, verify};
//!
//! let (style, mut json) = (Style { format: Format::Json, ..Style::default() }, Vec::new());
//! let mut document = Document::new(style.format, &mut json);
//! let unchecked = Sweep::of(["../scenarios/examples/compiled/saxpy-gfx942.s"]).run(
//!     |input, index| style.entry(&Subject { input, index }, verify(input, index, &Default::default())),
//!     |entry| Ok(document.add(entry)?),
//!     &|_| {},
//! )?;
//! assert_eq!(document.finish(&unchecked)?.status(&[]), Status::Clean);
//! assert!(json.starts_with(br#"{"schema":1,"kernels":["#));
//! # Ok::<(), scenarios::Error>(())
//! ```
//!
//! The results of each other job of `scenarios` have a module of their own.

mod allow;
pub mod chips;
mod diagnostic;
mod digest;
mod document;
mod escape;
mod excerpt;
pub mod exec;
pub mod fuzz;
mod json;
pub mod litmus;
pub mod merge;
mod outcome;
pub mod page;
mod plot;
pub mod repair;
mod replay;
mod rules;
pub mod run;
mod sarif;
mod style;
mod subject;
mod tally;
mod text;
pub mod time;
mod totals;
mod trace;
mod verdicts;
mod wording;

pub use allow::{Allowance, AllowanceError};
pub use document::{Document, Entry};
pub use outcome::{Outcome, Verification};
pub use rules::{Catalog, UnknownRule};
use scenarios::escape::{printable, shell_word};
pub use style::{BaselineUse, Format, Shown, Style, Waits};
pub use subject::{CodeOffset, CodeOffsetError, Subject};
pub use totals::{Denied, Totals, baseline_summary};

/// The version of the JSON documents.
pub const SCHEMA: u32 = 1;

/// Stands at the start of each file of a [`page`], so that the next report can tell it from the user's files.
const SIGNATURE: &str = "Written by wavesim report, and replaced by the next one";
