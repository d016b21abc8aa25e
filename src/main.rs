//! The `wavesim` command.

mod args;
mod convert;
mod exec;
mod fix;
mod fuzz;
mod litmus;
mod merge;
mod output;
mod progress;
mod report;
mod run;
mod time;
mod timing_args;
mod verify;

use clap::{CommandFactory, Parser, Subcommand};
use reports::Catalog;
use scenarios::escape::printable;
use scenarios::{Error, Status, chip};
use std::borrow::Cow;
use std::ffi::OsString;
use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

/// The proofs make many small allocations, on which the system's allocator spends a tenth of the time of `verify`.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const EXIT_CODES: &str = "Exit codes:
  0  no error
  1  errors found
  2  bad usage, unreadable input, or no code to check
  3  no error found, but something was not checked completely";

/// Verifies and repairs the waits and nops of AMD GPU machine code, with no GPU.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Find missing waits and nops, and judge each one that is there
    #[command(after_help = EXIT_CODES)]
    Verify(verify::Verify),
    /// Join the reports or the baselines of the shards of a `verify`
    #[command(after_help = EXIT_CODES)]
    Merge(merge::Merge),
    /// Add the missing waits and nops, and write the result as assembly or as a code object
    #[command(after_help = EXIT_CODES)]
    Fix(fix::Fix),
    /// Execute a kernel with real values under random timing, and find races between its waves
    #[command(after_help = EXIT_CODES)]
    Run(run::Run),
    /// Run a HIP program on a simulated chip, and check each kernel and launch
    Exec(exec::Exec),
    /// Estimate the time of a launch on a chip, or the cycles of each instruction and loop, and say why
    #[command(after_help = EXIT_CODES)]
    Time(time::Time),
    /// List the chips, or print the facts of one as a chip file
    Chips {
        /// A name from the list, or a chip file
        #[arg(value_name = "NAME|FILE")]
        chip: Option<PathBuf>,
    },
    /// List the instructions that `run` can't execute
    Unsupported(run::Unsupported),
    /// Write a page of plots that show where the time goes, and what `fix` would save
    #[command(after_help = EXIT_CODES)]
    Report(report::Report),
    /// Explore small tests of the memory model in the caches of each chip
    #[command(after_help = EXIT_CODES)]
    Litmus(litmus::Litmus),
    /// Test wavesim's passes, or another compiler's, on random programs, and shrink those that fail
    #[command(after_help = EXIT_CODES)]
    Fuzz(fuzz::Fuzz),
    /// Print code as assembly that assembles back to the same bytes
    Disasm(convert::Disasm),
    /// Assemble a file into a code object
    Asm(convert::Asm),
    /// Say what a rule or verdict means, who says so, and on which chips
    Explain {
        /// A name from a report; without one, all are listed
        rule: Option<String>,
    },
    /// Print the completion script for a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

/// Gives the exit code.
fn run(command: Command) -> Result<u8, Error> {
    let status = match command {
        Command::Exec(args) => return exec::run(args),
        Command::Verify(args) => verify::run(args),
        Command::Merge(args) => merge::run(args),
        Command::Fix(args) => fix::run(args),
        Command::Run(args) => run::run(args),
        Command::Time(args) => time::run(args),
        Command::Chips { chip: None } => output::print(&reports::chips::list(), Status::Clean),
        Command::Chips { chip: Some(name) } => output::print(&chip::to_text(&chip::choose(&name)?), Status::Clean),
        Command::Unsupported(args) => run::unsupported(args),
        Command::Report(args) => report::run(args),
        Command::Litmus(args) => litmus::run(args),
        Command::Fuzz(args) => fuzz::run(args),
        Command::Disasm(args) => convert::disasm(args),
        Command::Asm(args) => convert::asm(args),
        Command::Explain { rule } => {
            let catalog = Catalog::default();
            let text = rule.map_or_else(|| Ok(catalog.list()), |rule| catalog.explain(&rule));
            output::print(&text.map_err(Error::usage)?, Status::Clean)
        }
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "wavesim", &mut script);
            io::stdout().write_all(&script)?;
            Ok(Status::Clean)
        }
    };
    Ok(status? as u8)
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
    match run(parse().command) {
        Ok(code) => code.into(),
        // The reader has what it wanted, but the job is unfinished: end as SIGPIPE would.
        Err(failure) if failure.is_broken_pipe() => ExitCode::from(141),
        Err(failure) => {
            output::complain(|style| style.failure(&failure));
            ExitCode::from(failure.status() as u8)
        }
    }
}
