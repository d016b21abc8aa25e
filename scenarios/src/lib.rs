//! Each job of wavesim as one library call. The `reports` crate words their results.
//!
//! | Command | Entry point |
//! |---|---|
//! | `verify` | [`sweep::Sweep::run`], with [`sweep::verify`] for each function |
//! | `fix` | [`fix::fix_file`] |
//! | `run` | [`launch::Plan::run_and_save`] |
//! | `time` | [`time::Job::run`] for code, and [`launch::Plan::time`] for a launch |
//! | `report` | [`study::Study`] |
//! | `litmus` | [`litmus::Selection::run`] |
//! | `fuzz` | [`fuzz::Job::run`] |
//! | `exec` | [`exec::Job::run`] |
//! | Launches from Python and HIP | [`device::Device`] |
//! | `asm`, `disasm` | [`convert::assemble`], [`convert::disassemble`] |

pub mod allow;
pub mod baseline;
pub mod cases;
pub mod chip;
pub mod convert;
pub mod device;
pub mod escape;
pub mod exec;
mod file;
pub mod fix;
pub mod forecast;
pub mod fuzz;
pub mod generate;
pub mod hidden;
mod host_rules;
pub mod launch;
pub mod litmus;
pub mod mutation;
pub mod output;
pub mod study;
pub mod sweep;
pub mod time;
pub mod triage;

pub use file::{FileError, read_json};

use std::io;

/// How a job ended. The numbers are the exit codes of the commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    /// Everything was checked, and no error was found.
    Clean = 0,
    /// The code has errors.
    Errors = 1,
    /// The request is wrong, an input can't be read, or there is no code to check.
    Unusable = 2,
    /// No error was found, but something was not checked completely.
    Incomplete = 3,
}

impl Status {
    /// The status of a job that could read its input. Errors outweigh what was left unchecked.
    pub fn of(has_errors: bool, is_incomplete: bool) -> Status {
        match (has_errors, is_incomplete) {
            (true, _) => Status::Errors,
            (false, true) => Status::Incomplete,
            (false, false) => Status::Clean,
        }
    }
}

/// Why a job could not be done.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Code can't be read.
    #[error(transparent)]
    Input(#[from] decoder::input::InputError),
    /// A file can't be repaired.
    #[error(transparent)]
    Fix(#[from] fix::FixError),
    /// A launch file can't be used.
    #[error(transparent)]
    Launch(#[from] launch::LaunchError),
    /// A litmus test, a report, or a chip, latency, path or baseline file can't be used.
    #[error(transparent)]
    File(#[from] FileError),
    /// A device refuses a request.
    #[error(transparent)]
    Device(#[from] sim::run::DeviceError),
    /// The compiler under test can't be used.
    #[error(transparent)]
    Compiler(#[from] fuzz::against::ToolError),
    /// An output file can't be written, or would replace an input.
    #[error(transparent)]
    Output(#[from] output::OutputError),
    /// A report's stream can't be written.
    #[error("cannot write the output: {0}")]
    Stream(#[from] io::Error),
    /// Whatever takes the results has failed in a way of its own.
    #[error(transparent)]
    Report(Box<dyn std::error::Error + Send + Sync>),
    /// The inputs can be read, and the pattern selects none of their functions.
    #[error("{files}: no function matches `{pattern}`")]
    NoMatch {
        /// The inputs, as a message names them.
        files: String,
        /// The regular expression that was looked for.
        pattern: String,
    },
    /// The options contradict each other or the input, or are over a limit.
    #[error("{0}")]
    Usage(String),
}

impl Error {
    /// An [`Error::Usage`] with this message.
    pub fn usage(message: impl ToString) -> Error {
        Error::Usage(message.to_string())
    }

    /// The status of a job that ends with this error.
    pub fn status(&self) -> Status {
        match self {
            Error::Fix(fix::FixError { cause: fix::FixCause::Incomplete { .. }, .. }) => Status::Incomplete,
            _ => Status::Unusable,
        }
    }

    /// Whether the reader of standard output has closed it.
    pub fn is_broken_pipe(&self) -> bool {
        let cause = match self {
            Error::Stream(cause) => cause,
            Error::Output(output::OutputError { path, cause: output::Unwritable::Io(cause) }) if path == "-" => cause,
            _ => return false,
        };
        cause.kind() == io::ErrorKind::BrokenPipe
    }
}
