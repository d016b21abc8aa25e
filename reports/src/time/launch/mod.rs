//! The report of `wavesim time` on a launch file: its time on a chip, and why.
//!
//! ```
//! use reports::Style;
//! use reports::time::launch::Report;
//! use scenarios::launch::{OnChip, Plan, Timing};
//!
//! let file = "../scenarios/examples/launch/saxpy.toml".as_ref();
//! let plan = Plan::read(file, &Default::default())?;
//! let Timing::Done(timed) = plan.time(&OnChip::default())? else { panic!("it has stopped") };
//! assert!(Report::new(file, &plan, &timed, &[]).render(&Style::default(), None).contains(" µs"));
//! # Ok::<(), scenarios::Error>(())
//! ```

pub(crate) mod figures;
mod json;
pub(crate) mod places;
mod text;

use crate::verdicts::Verdicts;
use crate::{Allowance, Format, Style, Subject, Totals, Waits};
use analysis::flow::Graph;
use scenarios::launch::{Plan, Timed};
use scenarios::{device, sweep};
use sim::verify::Options;
use std::path::Path;

/// A launch's time, with what the verifier says of its kernel.
pub struct Report<'a> {
    file: &'a Path,
    subject: Subject<'a>,
    graph: &'a Graph,
    timed: &'a Timed,
    verdicts: Verdicts,
}

impl<'a> Report<'a> {
    /// The report on the launch `file`. It verifies the kernel, since code that lacks a wait is faster than it should be.
    pub fn new(file: &'a Path, plan: &'a Plan, timed: &'a Timed, allowances: &[Allowance]) -> Report<'a> {
        let report = sweep::verify(&plan.input, plan.function, &Options::PROOF_ONLY);
        let subject = Subject { input: &plan.input, index: plan.function };
        Report { file, subject, graph: plan.graph(), timed, verdicts: Verdicts::new(&subject, report, allowances) }
    }

    /// The report on a launch on a device.
    pub fn on_device(launch: &device::Launch<'a>, timed: &'a Timed, allowances: &[Allowance]) -> Report<'a> {
        let subject = Subject::of_kernel(launch.kernel);
        let verified = launch.kernel.verify(Some(launch.dispatch.workgroup));
        let verdicts = Verdicts::new(&subject, (*verified).clone(), allowances);
        Report { file: &subject.input.path, subject, graph: launch.graph(), timed, verdicts }
    }

    /// What the verifier has found.
    pub fn totals(&self) -> Totals {
        self.verdicts.totals
    }

    /// As text or JSON, with `other` beside it. With [`Waits::None`] nothing is said of single lines or instructions.
    pub fn render(&self, style: &Style, other: Option<&Report>) -> String {
        let is_listed = style.waits != Waits::None;
        match style.format {
            Format::Json => json::document(self, other, is_listed),
            _ => text::document(self, other, is_listed),
        }
    }
}
