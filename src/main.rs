//! The `wavesim` command.

mod args;
mod convert;
mod output;
mod progress;
mod verify;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use decoder::input::InputError;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

/// How a command ended. The numbers are the exit codes.
#[derive(Clone, Copy)]
enum Status {
    Clean = 0,
    Errors = 1,
    Unusable = 2,
    Incomplete = 3,
}

/// Why a command could not do its job.
#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error(transparent)]
    Input(#[from] InputError),
    #[error("cannot write {}: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error("{0}")]
    Usage(String),
}

impl Failure {
    fn no_match(files: &dyn std::fmt::Display, pattern: &regex_lite::Regex) -> Failure {
        Failure::Usage(format!("{files}: no function matches `{pattern}`"))
    }
}

fn run(command: Command) -> Result<Status, Failure> {
    match command {
        Command::Verify(args) => verify::run(&args),
        Command::Fix(_) => Err(Failure::Usage("this build has no repair passes".to_owned())),
        Command::Disasm(args) => convert::disasm(&args),
        Command::Asm(args) => convert::asm(&args),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "wavesim", &mut script);
            io::stdout().write_all(&script)?;
            Ok(Status::Clean)
        }
    }
}

fn main() -> ExitCode {
    let status = match run(Cli::parse().command) {
        Ok(status) => status,
        // The reader has what it wanted, but the job is unfinished: end as SIGPIPE would.
        Err(Failure::Output(cause)) if cause.kind() == io::ErrorKind::BrokenPipe => return ExitCode::from(141),
        Err(Failure::Input(error)) => {
            output::complain(|style| style.input_error(&error));
            Status::Unusable
        }
        Err(failure) => {
            output::complain(|style| style.error(&failure.to_string()));
            Status::Unusable
        }
    };
    ExitCode::from(status as u8)
}
