//! Gathers a baseline during a sweep, and writes it.

use super::Baseline;
use crate::Error;
use crate::output::Sources;
use crate::sweep::Unchecked;
use decoder::input::Input;
use std::path::{Path, PathBuf};

/// A baseline that is being gathered for a file.
pub struct Recording {
    path: PathBuf,
    sources: Sources,
    baseline: Baseline,
}

impl Recording {
    /// Starts one for `path`. `sources` are the files that the sweep is known to read.
    ///
    /// # Errors
    /// If `path` is one of those, or can't be written.
    pub fn new(path: &Path, sources: Sources) -> Result<Recording, Error> {
        sources.destination(path)?;
        Ok(Recording { path: path.to_owned(), sources, baseline: Baseline::default() })
    }

    /// Adds the findings of a function of `input`.
    pub fn add(&mut self, input: &Input, findings: Baseline) {
        self.sources.add_code(input);
        self.baseline.add(findings);
    }

    /// Writes the file, once the sweep has ended with the inputs that it did not check.
    ///
    /// # Errors
    /// If one of those can't be read, so that its findings would be lost, or the file is an input or can't be written.
    pub fn write(mut self, unchecked: &[Unchecked]) -> Result<Baseline, Error> {
        if unchecked.iter().any(|input| !input.is_skipped) {
            return Err(Error::Usage(format!("{} is not written, since an input can't be read", self.path.display())));
        }
        unchecked.iter().for_each(|input| self.sources.add(&input.path));
        self.sources.destination(&self.path)?.write(|out| self.baseline.write(out))?;
        Ok(self.baseline)
    }
}
