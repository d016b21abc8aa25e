//! `wavesim verify`.

use crate::args::{Denied, Verify};
use crate::progress::Progress;
use crate::{Failure, Status, output};
use decoder::input::Input;
use reports::{Document, Format, Place, Style, Subject, Totals, Waits};
use scenarios::sweep::{self, Event, Sweep};
use sim::verify::{Options, Verdict};
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;

pub fn run(args: &Verify) -> Result<Status, Failure> {
    let style = Style {
        format: args.format.into(),
        waits: match (args.summary, args.waits) {
            (true, _) => Waits::None,
            (_, true) => Waits::Explained,
            _ => Waits::Advice,
        },
        color: output::has_color(&io::stdout()),
        replay_options: args.input.words(),
        allowances: args.allow.clone(),
    };
    match &args.replay {
        Some(place) => replay(args, &style, place),
        None => check(args, &style),
    }
}

/// Runs the sweep that `args` describe. It is a failure if `--kernel` selects nothing in readable input.
fn sweep<T: Send>(
    args: &Verify,
    visit: impl Fn(&Input, usize) -> T + Sync,
    mut emit: impl FnMut(Event<T>) -> io::Result<()>,
) -> Result<(), Failure> {
    let sweep = Sweep {
        reading: args.input.options(),
        kernel: args.kernel.clone(),
        shard: args.shard,
        jobs: args.jobs.count(),
    };
    let mut is_readable = true;
    let flow = sweep.run(&args.files, visit, |event| {
        is_readable &= !matches!(event, Event::Unreadable(_));
        emit(event).err().map_or(ControlFlow::Continue(()), ControlFlow::Break)
    });
    match (flow, &args.kernel) {
        (ControlFlow::Break(cause), _) => Err(cause.into()),
        (ControlFlow::Continue(0), Some(pattern)) if is_readable => Err(Failure::no_match(&files(args), pattern)),
        _ => Ok(()),
    }
}

fn files(args: &Verify) -> String {
    match args.files.as_slice() {
        [only] => only.display().to_string(),
        all => format!("{} and {} more", all[0].display(), all.len() - 1),
    }
}

fn check(args: &Verify, style: &Style) -> Result<Status, Failure> {
    let options = Options { seed: args.seed, runs: args.runs };
    let mut document = Document::new(style.format, output::stdout());
    let mut progress = Progress::new();
    let is_watched = io::stdout().is_terminal();
    let visit = |input: &Input, index| style.entry(&Subject { input, index }, sweep::verify(input, index, &options));
    sweep(args, visit, |event| {
        match event {
            Event::Visited(entry) if is_watched && !entry.is_silent() => {
                progress.aside(|| document.add(entry).and_then(|()| document.flush()))?;
            }
            Event::Visited(entry) => document.add(entry)?,
            Event::Unreadable(error) => {
                document.add_unreadable(&error);
                progress.aside(|| output::complain(|style| style.input_error(&error)));
            }
            Event::Skipped(error) => {
                document.add_skipped(&error);
                progress.aside(|| output::complain(|style| style.skipped(&error)));
            }
            Event::Progress(share) => progress.set(share, format_args!("{} checked", document.totals().kernels)),
        }
        Ok(())
    })?;
    drop(progress);
    document.finish()?;
    Ok(status(&document.totals(), &args.deny))
}

pub fn status(totals: &Totals, deny: &[Denied]) -> Status {
    let is_found = |denied: &Denied| match denied {
        Denied::Warnings => totals.warnings > 0,
        Denied::Redundant => totals.with_verdict(Verdict::Redundant) > 0,
        Denied::TooStrong => totals.with_verdict(Verdict::TooStrong) > 0,
    };
    if totals.unreadable > 0 {
        Status::Unusable
    } else if totals.errors > 0 || deny.iter().any(is_found) {
        Status::Errors
    } else if totals.has_unchecked_code() {
        Status::Incomplete
    } else {
        Status::Clean
    }
}

fn replay(args: &Verify, style: &Style, place: &Place) -> Result<Status, Failure> {
    if style.format == Format::Sarif {
        return Err(Failure::Usage("a replay is text or JSON, not SARIF".to_owned()));
    }
    let visit = |input: &Input, index| {
        let subject = Subject { input, index };
        let replays = subject.address_of(place).map(|address| sim::verify::replay(input.module(), index, address));
        style.replays(&subject, &replays.unwrap_or_default())
    };
    let (mut replays, mut is_readable) = (Vec::new(), true);
    sweep(args, visit, |event| {
        match event {
            Event::Visited(more) => replays.extend(more),
            Event::Unreadable(error) => {
                is_readable = false;
                output::complain(|style| style.input_error(&error));
            }
            Event::Skipped(error) => output::complain(|style| style.skipped(&error)),
            Event::Progress(_) => {}
        }
        Ok(())
    })?;
    if !replays.is_empty() {
        io::stdout().write_all(style.join_replays(&replays).as_bytes())?;
    } else if is_readable {
        return Err(Failure::Usage(format!("{}: no fault or needed wait has a witness at {place}", files(args))));
    }
    Ok(if is_readable { Status::Clean } else { Status::Unusable })
}
