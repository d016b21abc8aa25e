//! The whole of `wavesim run`: the runs, and the files that they save.

use super::{Findings, Plan, Timings};
use crate::Error;

impl Plan {
    /// As [`Plan::run`], and then writes each buffer that has a `save` key.
    ///
    /// ```
    /// use scenarios::launch::{Plan, Timings};
    ///
    /// let plan = Plan::read("examples/launch/saxpy.toml".as_ref(), &Default::default())?;
    /// let findings = plan.run_and_save(&Timings::default(), &mut |_| {})?;
    /// assert!(findings.faults.is_empty() && findings.stop.is_none());
    /// # Ok::<(), scenarios::Error>(())
    /// ```
    ///
    /// # Errors
    /// As [`Plan::run`] and [`Plan::destinations`], or if standard output is redirected to an input.
    pub fn run_and_save(&self, timings: &Timings, progress: &mut dyn FnMut(f64)) -> Result<Findings, Error> {
        self.sources.check_stdout()?;
        let destinations = self.destinations()?;
        let findings = self.run(timings, progress)?;
        for (output, destination) in findings.outputs.iter().zip(destinations) {
            if let Some(destination) = destination {
                destination.write(|out| output.array.write(out))?;
            }
        }
        Ok(findings)
    }
}
