//! The `wavesim` command.

mod args;
mod convert;
mod fix;
mod fuzz;
mod litmus;
mod output;
mod progress;
mod report;
mod run;
mod time;
mod verify;

use args::{Cli, Command};
use clap::{CommandFactory, Parser};
use decoder::input::InputError;
use reports::{Catalog, printable};
use scenarios::fix::FixError;
use scenarios::launch::LaunchError;
use scenarios::output::{self as files, OutputError, Sources};
use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, Write};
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
    #[error(transparent)]
    Fix(#[from] FixError),
    #[error(transparent)]
    Folder(#[from] reports::page::FolderError),
    #[error(transparent)]
    Launch(#[from] LaunchError),
    #[error(transparent)]
    Litmus(#[from] scenarios::litmus::Error),
    #[error(transparent)]
    Profile(#[from] scenarios::profile::FileError),
    #[error(transparent)]
    File(#[from] OutputError),
    #[error("cannot write the output: {0}")]
    Output(#[from] io::Error),
    #[error("{0}")]
    Usage(String),
}

impl Failure {
    fn status(&self) -> Status {
        match self {
            Failure::Fix(FixError { cause: scenarios::fix::Cause::Incomplete { .. }, .. }) => Status::Incomplete,
            _ => Status::Unusable,
        }
    }

    /// Whether the reader of standard output has closed it.
    fn is_broken_pipe(&self) -> bool {
        let cause = match self {
            Failure::Output(cause) => cause,
            Failure::File(OutputError { path, cause: files::Cause::Io(cause) }) if output::is_stdout(path) => cause,
            _ => return false,
        };
        cause.kind() == io::ErrorKind::BrokenPipe
    }

    fn no_match(files: &dyn std::fmt::Display, pattern: &regex_lite::Regex) -> Failure {
        Failure::Usage(format!("{files}: no function matches `{pattern}`"))
    }
}

fn run(command: Command) -> Result<Status, Failure> {
    match command {
        Command::Verify(args) => {
            Sources::from_iter(&args.files).check_stdout()?;
            verify::run(&args)
        }
        Command::Fix(args) => fix::run(&args),
        Command::Run(args) => run::run(&args),
        Command::Time(args) => time::run(&args),
        Command::Unsupported(args) => run::unsupported(&args),
        Command::Report(args) => report::run(&args),
        Command::Litmus(args) => litmus::run(&args),
        Command::Fuzz(args) => fuzz::run(&args),
        Command::Disasm(args) => convert::disasm(&args),
        Command::Asm(args) => convert::asm(&args),
        Command::Explain { rule } => {
            let catalog = Catalog::default();
            let text = rule.map_or_else(|| Ok(catalog.list()), |rule| catalog.explain(&rule));
            io::stdout().write_all(text.map_err(|error| Failure::Usage(error.to_string()))?.as_bytes())?;
            Ok(Status::Clean)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "wavesim", &mut script);
            io::stdout().write_all(&script)?;
            Ok(Status::Clean)
        }
    }
}

/// As `Cli::parse`, but what a usage error quotes of the arguments is made printable.
fn parse() -> Cli {
    Cli::try_parse().unwrap_or_else(|error| {
        let is_plain = |word: OsString| matches!(printable(&word.to_string_lossy()), Cow::Borrowed(_));
        if !error.use_stderr() || std::env::args_os().all(is_plain) {
            error.exit();
        }
        output::complain(|_| error.to_string().lines().map(|line| printable(line).into_owned() + "\n").collect());
        std::process::exit(Status::Unusable as i32)
    })
}

fn main() -> ExitCode {
    let status = match run(parse().command) {
        Ok(status) => status,
        // The reader has what it wanted, but the job is unfinished: end as SIGPIPE would.
        Err(failure) if failure.is_broken_pipe() => return ExitCode::from(141),
        Err(Failure::Launch(ref error @ LaunchError::File { ref expected, .. })) => {
            output::complain(|style| style.launch_error(&error.to_string(), expected));
            Status::Unusable
        }
        Err(Failure::Input(error) | Failure::Launch(LaunchError::Code(error))) => {
            output::complain(|style| style.input_error(&error));
            Status::Unusable
        }
        Err(failure) => {
            output::complain(|style| style.error(&failure.to_string()));
            failure.status()
        }
    };
    ExitCode::from(status as u8)
}
