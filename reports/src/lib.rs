//! Results for people and tools: diagnostics, JSON and SARIF.
//!
//! A [`Style`] turns the report on one function into an [`Entry`], on any thread. A [`Document`] writes
//! entries as they come and ends with the [`Totals`], so a sweep of any size needs little memory.

mod allow;
mod diagnostic;
mod document;
mod escape;
mod excerpt;
pub mod fuzz;
mod json;
pub mod litmus;
pub mod page;
mod plot;
pub mod repair;
mod replay;
mod rules;
pub mod run;
mod sarif;
mod subject;
mod text;
pub mod time;
mod totals;
mod trace;
mod wording;

pub use allow::{Allowance, AllowanceError};
pub use document::{Document, Entry, Format, Style, Waits};
pub use escape::{printable, shell_word};
pub use rules::{Catalog, UnknownRule};
pub use subject::{Place, PlaceError, Subject};
pub use totals::Totals;

/// The version of the JSON documents.
pub const SCHEMA: u32 = 1;

/// Stands at the start of each file of a [`page`], so that the next report can tell it from the user's files.
const SIGNATURE: &str = "Written by wavesim report, and replaced by the next one";
