//! What `wavesim exec` tells the library in the program that it starts.

use crate::Error;
use serde::{Deserialize, Serialize};
use std::convert::Infallible;
use std::num::{NonZeroU32, NonZeroUsize};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::str::FromStr;

const SETTINGS_VARIABLE: &str = "WAVESIM_EXEC";
const JOURNAL_VARIABLE: &str = "WAVESIM_JOURNAL";

/// The chip and the checks. Its paths are absolute, since the program may change its directory.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// As [`Gpu::named`](crate::device::Gpu::named) takes it.
    pub chip: String,
    /// The timings to try for each launch.
    pub runs: NonZeroU32,
    /// The seed of the first.
    pub seed: u64,
    /// As [`sim::run::Options::budget`].
    pub budget: u64,
    /// The threads of a launch.
    pub jobs: NonZeroUsize,
    /// The rules whose faults don't count.
    pub allow: Vec<String>,
    /// The launches to save.
    pub save: Vec<Save>,
    /// Where to.
    pub save_folder: PathBuf,
    /// Whether diagnostics have ANSI colours.
    pub color: bool,
}

/// Selects launches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Save {
    /// The one with this number in its process, from 1.
    Number(u64),
    /// Each that shows an error which is new for its kernel, written `failed`.
    Failed,
    /// The first of each kernel in whose symbol or C++ name this regular expression is found.
    Kernel(String),
}

impl FromStr for Save {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Save, Infallible> {
        Ok(match text.parse() {
            Ok(number) => Save::Number(number),
            Err(_) if text == "failed" => Save::Failed,
            Err(_) => Save::Kernel(text.to_owned()),
        })
    }
}

impl Settings {
    pub(super) fn pass_to(&self, command: &mut Command, journal: &Path) -> Result<(), Error> {
        command.env(SETTINGS_VARIABLE, serde_json::to_string(self).map_err(Error::usage)?);
        command.env(JOURNAL_VARIABLE, journal);
        Ok(())
    }

    /// Those that this process was started with, and the path of the journal.
    ///
    /// # Errors
    /// If `wavesim exec` has not started it, so that no fault could fail it.
    pub fn inherited() -> Result<(Settings, PathBuf), Error> {
        let settings = std::env::var(SETTINGS_VARIABLE).ok().and_then(|text| serde_json::from_str(&text).ok());
        let advice = "this libamdhip64 is wavesim's; start the program with `wavesim exec --chip NAME -- PROGRAM`";
        settings.zip(std::env::var_os(JOURNAL_VARIABLE).map(PathBuf::from)).ok_or_else(|| Error::usage(advice))
    }
}
