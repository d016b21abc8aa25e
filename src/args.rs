//! The command line.

use clap::builder::RangedU64ValueParser;
use clap::{Args, Parser, Subcommand, ValueEnum};
use decoder::{Target, asm};
use regex_lite::Regex;
use reports::{Allowance, Format, Place};
use scenarios::sweep::Shard;
use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

const MAX_JOBS: u64 = 1024;
/// The most runs that `verify` and `run` make.
pub const MAX_RUNS: u64 = 1_000_000;

const EXIT_CODES: &str = "Exit codes:
  0  no error
  1  errors found
  2  bad usage, unreadable input, or no code to check
  3  no error found, but something was not checked completely";

/// Verifies and repairs the waits and nops of AMD GPU machine code, with no GPU.
#[derive(Parser)]
#[command(version, after_help = EXIT_CODES)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Find missing waits and nops, and judge each one that is there
    #[command(after_help = EXIT_CODES)]
    Verify(Verify),
    /// Add the missing waits and nops, and write the result as assembly
    #[command(after_help = EXIT_CODES)]
    Fix(Fix),
    /// Execute a kernel with real values under random timing, and find races between its waves
    #[command(after_help = EXIT_CODES)]
    Run(crate::run::Run),
    /// Estimate the cycles of each instruction and loop, and say why each stall happens
    #[command(after_help = EXIT_CODES)]
    Time(crate::time::Time),
    /// List the instructions that `run` can't execute
    Unsupported(crate::run::Unsupported),
    /// Write a page of plots that show where the time goes, and what `fix` would save
    #[command(after_help = EXIT_CODES)]
    Report(crate::report::Report),
    /// Explore small tests of the memory model in the caches of each chip
    #[command(after_help = EXIT_CODES)]
    Litmus(crate::litmus::Litmus),
    /// Test wavesim's passes, or another compiler's, on random programs, and shrink those that fail
    #[command(after_help = EXIT_CODES)]
    Fuzz(crate::fuzz::Fuzz),
    /// Print code as assembly that assembles back to the same bytes
    Disasm(Disasm),
    /// Assemble a file into a code object
    Asm(Asm),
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

#[derive(Args)]
pub struct Verify {
    /// Assembly, code objects, bundles, HIP programs and libraries, directories, or - for standard input
    #[arg(required = true, value_name = "FILE")]
    pub files: Vec<PathBuf>,
    /// Check only the functions in whose symbol or C++ name this regular expression is found
    #[arg(long, value_name = "PATTERN")]
    pub kernel: Option<Regex>,
    /// Check only share I of N
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// The seed of the random runs
    #[arg(long, value_name = "N", default_value_t = sim::verify::Options::default().seed)]
    pub seed: u64,
    /// The random runs of each function
    #[arg(long, value_name = "N", default_value_t = sim::verify::Options::default().runs)]
    #[arg(value_parser = RangedU64ValueParser::<u32>::new().range(0..=MAX_RUNS))]
    pub runs: u32,
    /// Report faults and totals, and nothing on single waits
    #[arg(long)]
    pub summary: bool,
    /// List every wait and nop with its verdict and the reason
    #[arg(long, conflicts_with = "summary")]
    pub waits: bool,
    /// Exit with 1 for these too
    #[arg(long, value_name = "WHAT", value_delimiter = ',')]
    pub deny: Vec<Denied>,
    /// Let one rule be broken at one place. In assembly, `; wavesim: allow(RULE)` does the same
    #[arg(long, value_name = "RULE@FUNCTION+OFFSET")]
    pub allow: Vec<Allowance>,
    /// Print the timeline of the witness for the fault or needed wait at this offset
    #[arg(long, value_name = "ADDRESS", conflicts_with_all = ["summary", "waits", "deny", "shard"])]
    pub replay: Option<Place>,
    /// The format of the report
    #[arg(long, default_value = "text")]
    pub format: FormatName,
    #[command(flatten)]
    pub jobs: Jobs,
    #[command(flatten)]
    pub input: InputOptions,
}

#[derive(Args)]
pub struct Fix {
    /// Assembly or a code object, or - for standard input
    pub file: PathBuf,
    /// Where to write the assembly: a file, which may be FILE if that is assembly, or - for standard output
    #[arg(short, long, value_name = "OUT.s")]
    pub output: PathBuf,
    /// Also weaken or remove the waits and nops that are needless
    #[arg(long)]
    pub trim: bool,
    /// The format of the report
    #[arg(long, default_value = "text")]
    pub format: FormatName,
    #[command(flatten)]
    pub input: InputOptions,
}

#[derive(Args)]
pub struct Disasm {
    /// A code object, a file that holds some, assembly, or - for standard input
    pub file: PathBuf,
    /// Print only the functions in whose symbol or C++ name this regular expression is found
    #[arg(long, value_name = "PATTERN")]
    pub kernel: Option<Regex>,
    /// Where to write the listing, or - for standard output
    #[arg(short, long, value_name = "OUT.s", default_value = "-")]
    pub output: PathBuf,
    #[command(flatten)]
    pub input: InputOptions,
}

#[derive(Args)]
pub struct Asm {
    /// Assembly, or - for standard input
    #[arg(value_name = "FILE.s")]
    pub file: PathBuf,
    /// Where to write the code object, or - for standard output
    #[arg(short, long, value_name = "OUT.hsaco")]
    pub output: PathBuf,
    #[command(flatten)]
    pub input: InputOptions,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Denied {
    /// Faults that are warnings
    Warnings,
    /// Waits and nops that can be deleted
    Redundant,
    /// Waits and nops that can be weaker
    TooStrong,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum FormatName {
    Text,
    Json,
    Sarif,
}

impl From<FormatName> for Format {
    fn from(name: FormatName) -> Format {
        match name {
            FormatName::Text => Format::Text,
            FormatName::Json => Format::Json,
            FormatName::Sarif => Format::Sarif,
        }
    }
}

#[derive(Args)]
pub struct Jobs {
    /// The threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_JOBS))]
    jobs: Option<usize>,
}

impl Jobs {
    pub fn count(&self) -> NonZeroUsize {
        let given = self.jobs.and_then(NonZeroUsize::new);
        given.or_else(|| std::thread::available_parallelism().ok()).unwrap_or(NonZeroUsize::MIN)
    }
}

#[derive(Args)]
#[command(next_help_heading = "Input")]
pub struct InputOptions {
    /// The target of assembly that names none, and the one to pick from a bundle: gfx942, gfx90a:xnack-
    #[arg(long, value_name = "ID")]
    target: Option<Target>,
    /// On RDNA, take code that states no wave size to be wave64
    #[arg(long)]
    wave64: bool,
    /// Search this directory for .include files
    #[arg(short = 'I', value_name = "DIR")]
    include: Vec<PathBuf>,
    /// Define an assembler symbol
    #[arg(long, value_name = "NAME=VALUE", value_parser = definition)]
    defsym: Vec<(String, i64)>,
}

fn definition(text: &str) -> Result<(String, i64), &'static str> {
    const EXPECTED: &str = "expected a name and an integer, such as TILE=64 or MASK=0xff";
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).ok_or(EXPECTED)?;
    let value = match value.strip_prefix("0x") {
        Some(hex) => u64::from_str_radix(hex, 16).map(u64::cast_signed),
        None => value.parse(),
    };
    Ok((name.to_owned(), value.map_err(|_| EXPECTED)?))
}

impl InputOptions {
    pub fn options(&self) -> asm::Options {
        asm::Options {
            target: self.target,
            wave64: self.wave64,
            include_dirs: self.include.clone(),
            defsyms: self.defsym.clone(),
            takes_pseudos: false,
        }
    }

    /// The same options as words of a command.
    pub fn words(&self) -> Vec<OsString> {
        let mut words = Vec::new();
        words.extend(self.target.iter().flat_map(|target| ["--target".into(), target.to_string().into()]));
        words.extend(self.wave64.then(|| "--wave64".into()));
        words.extend(self.include.iter().map(|dir| ["-I".as_ref(), dir.as_os_str()].into_iter().collect()));
        words.extend(self.defsym.iter().map(|(name, value)| format!("--defsym={name}={value}").into()));
        words
    }
}
