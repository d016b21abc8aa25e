//! `wavesim fix`.

use crate::args::{ALL_FORMATS, InputOptions, WorkgroupOption, format_among, without_sarif};
use crate::output;
use clap::{Args, ValueEnum};
use decoder::asm;
use scenarios::allow::AllowedRules;
use scenarios::fix::{Emit, Leave, Options, fix_file_with};
use scenarios::{Error, Status};
use std::io::{self, Write};
use std::path::PathBuf;

#[derive(Args)]
pub struct Fix {
    /// Assembly or a code object, or - for standard input
    file: PathBuf,
    /// Where to write the result: a file, which may be FILE if both are assembly, or - for standard output
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// What to write [default: a code object if OUT ends in .hsaco or .co, and else assembly]
    #[arg(long, value_name = "WHAT")]
    emit: Option<EmitName>,
    /// Also weaken or remove the waits and nops that are needless
    #[arg(long)]
    trim: bool,
    /// Add nothing for hazards that are only warnings, such as those on which the sources disagree
    #[arg(long)]
    leave_disputed: bool,
    /// Repair the rest even if no wait or nop cures a fault of this rule, such as lds-race
    #[arg(long, value_name = "RULE")]
    allow: Vec<AllowedRules>,
    /// The format of the report
    #[arg(long, default_value = "text", value_parser = format_among(ALL_FORMATS))]
    format: reports::Format,
    #[command(flatten)]
    size: WorkgroupOption,
    #[command(flatten)]
    input: InputOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum EmitName {
    /// Assembly
    Asm,
    /// A linked code object
    Object,
}

pub fn run(args: Fix) -> Result<Status, Error> {
    let format = without_sarif(args.format, "the report of `fix`")?;
    let input = asm::Options { workgroup: args.size.workgroup, ..args.input.options_for(&args.output)? };
    let leave = Leave { disputed: args.leave_disputed, incurable: args.allow.into_iter().collect() };
    let emit = match args.emit {
        Some(EmitName::Asm) => Emit::Assembly,
        Some(EmitName::Object) => Emit::CodeObject,
        None => Emit::for_name(&args.output),
    };
    let fixed = fix_file_with(&args.file, &args.output, &Options { trim: args.trim, input }, &leave, emit)?;
    let report = reports::repair::render(&fixed, &args.file, &args.output, format);
    if output::is_stdout(&args.output) {
        io::stderr().write_all(report.as_bytes())?;
        return Ok(fixed.status());
    }
    output::print(&report, fixed.status())
}
