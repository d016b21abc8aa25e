//! `wavesim fix`.

use crate::args::{ALL_FORMATS, InputOptions, WorkgroupOption, format_among, without_sarif};
use crate::output;
use clap::Args;
use decoder::asm;
use scenarios::fix::{Disputed, Options, fix_file_with};
use scenarios::{Error, Status};
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Args)]
pub struct Fix {
    /// Assembly or a code object, or - for standard input
    file: PathBuf,
    /// Where to write the assembly: a file, which may be FILE if that is assembly, or - for standard output
    #[arg(short, long, value_name = "OUT.s")]
    output: PathBuf,
    /// Also weaken or remove the waits and nops that are needless
    #[arg(long)]
    trim: bool,
    /// Add nothing for hazards that are only warnings, such as those on which the sources disagree
    #[arg(long)]
    leave_disputed: bool,
    /// The format of the report
    #[arg(long, default_value = "text", value_parser = format_among(ALL_FORMATS))]
    format: reports::Format,
    #[command(flatten)]
    size: WorkgroupOption,
    #[command(flatten)]
    input: InputOptions,
}

pub fn run(args: Fix) -> Result<Status, Error> {
    let format = without_sarif(args.format, "the report of `fix`")?;
    let input = asm::Options { workgroup: args.size.workgroup, ..args.input.options_for(&args.output)? };
    let disputed = if args.leave_disputed { Disputed::Leave } else { Disputed::Repair };
    let fixed = fix_file_with(&args.file, &args.output, &Options { trim: args.trim, input }, disputed)?;
    let report = reports::repair::render(&fixed, &args.file, &args.output, format);
    if output::is_stdout(&args.output) {
        io::stderr().write_all(report.as_bytes())?;
        return Ok(fixed.status());
    }
    output::print(&report, fixed.status())
}
