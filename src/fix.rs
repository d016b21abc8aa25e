//! `wavesim fix`.

use crate::args::Fix;
use crate::{Failure, Status, output};
use decoder::asm;
use decoder::input::Input;
use reports::Format;
use reports::repair::{Change, Note, Repairs};
use scenarios::fix::{self, ChangeKind, Options};
use scenarios::output::Sources;
use std::io::{self, Write};

pub fn run(args: &Fix) -> Result<Status, Failure> {
    let format = Format::from(args.format);
    if format == Format::Sarif {
        return Err(Failure::Usage("the report of `fix` is text or JSON, not SARIF".to_owned()));
    }
    let options = Options { trim: args.trim, input: asm::Options { takes_pseudos: true, ..args.input.options() } };
    let input = Input::read(&args.file, &options.input)?.for_analysis()?;
    Sources::of_code(&input).check_stdout()?;
    let destination = Sources::of_repair(&input).destination(&args.output)?;
    let fixed = fix::fix(&input, &options)?;
    destination.write(|out| out.write_all(&fixed.bytes))?;

    let repairs = Repairs {
        file: args.file.display().to_string(),
        output: args.output.display().to_string(),
        disassembled: input.assembly().is_none(),
        changes: fixed.changes.iter().map(change).collect(),
        notes: fixed.notes.iter().map(|note| Note { line: note.line, text: &note.text }).collect(),
    };
    let mut out: Box<dyn Write> =
        if output::is_stdout(&args.output) { Box::new(io::stderr()) } else { Box::new(io::stdout()) };
    out.write_all(repairs.render(format).as_bytes())?;
    Ok(Status::Clean)
}

fn change(change: &fix::Change) -> Change<'_> {
    let kind = match change.kind {
        ChangeKind::Added => "added",
        ChangeKind::Strengthened => "strengthened",
        ChangeKind::Weakened => "weakened",
        ChangeKind::Removed => "removed",
        ChangeKind::Adjusted => "adjusted",
        ChangeKind::Lowered => "lowered",
    };
    Change { line: change.line, kind, before: change.before.as_deref(), after: change.after.as_deref() }
}
