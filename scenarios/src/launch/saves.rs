//! The files that a launch's `save` keys name.

use super::{LaunchError, Plan, npy};
use crate::output::Destination;
use hashbrown::HashSet;
use std::fmt::Display;

impl Plan {
    /// For each of [`Plan::buffers`], where to save it. Ask before the run, which may take long.
    ///
    /// # Errors
    /// If a file can't be written, or would replace an input, another output or a file that is no array.
    pub fn destinations(&self) -> Result<Vec<Option<Destination>>, LaunchError> {
        let (mut destinations, mut taken) = (Vec::new(), HashSet::new());
        for (index, buffer) in self.buffers() {
            let Some(save) = &buffer.save else {
                destinations.push(None);
                continue;
            };
            let refuse = |why: &dyn Display| {
                let message = format!("can't save to {}: {why}", save.display());
                LaunchError::new(&self.path, Some(self.lines[index]), message)
            };
            let destination = self.sources.destination(save).map_err(|error| refuse(&error.cause))?;
            if let Some(file) = destination.file() {
                if !taken.insert(file.to_owned()) {
                    return Err(refuse(&"another buffer is saved there"));
                }
                if file.exists() && !npy::may_replace(file).map_err(|cause| refuse(&cause))? {
                    return Err(refuse(&"it exists, and is no .npy file"));
                }
            }
            destinations.push(Some(destination));
        }
        Ok(destinations)
    }
}
