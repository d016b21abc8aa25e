//! A witness, instruction by instruction.

use crate::escape::json_text;
use crate::json::location;
use crate::{CodeOffset, Format, SCHEMA, Style, Subject, wording};
use scenarios::sweep::{Notice, Sweep};
use scenarios::{Error, Status};
use serde_json::{Map, Value, json};
use sim::verify::{Moment, Replay, replay};

impl Style {
    /// The timelines of the witnesses at `place` in each function of `sweep`, as JSON or else as text, and how the
    /// search for them ended.
    ///
    /// # Errors
    /// As [`Sweep::run`], or if every input can be read and none has a witness there.
    pub fn replay(
        &self,
        sweep: &Sweep,
        place: &CodeOffset,
        notify: &dyn Fn(Notice),
    ) -> Result<(String, Status), Error> {
        let one = if self.format == Format::Json { json } else { text };
        let of_function = |subject: Subject<'_>| {
            let replays =
                subject.address_of(place).map(|at| replay(subject.input.module_to_verify(), subject.index, at));
            Vec::from_iter(replays.iter().flatten().map(|replay| one(&subject, replay)))
        };
        let mut replays = Vec::new();
        let take = |more| {
            replays.extend(more);
            Ok(())
        };
        let unchecked = sweep.run(|input, index| of_function(Subject { input, index }), take, notify)?;
        let is_readable = unchecked.iter().all(|input| input.is_skipped);
        if replays.is_empty() && is_readable {
            return Err(Error::Usage(format!("{}: no fault or needed wait has a witness at {place}", sweep.name())));
        }
        let output = match self.format {
            Format::Json if !replays.is_empty() => {
                format!("{{\"schema\":{SCHEMA},\"replays\":[\n{}\n]}}\n", replays.join(",\n"))
            }
            _ => replays.join("\n"),
        };
        Ok((output, if is_readable { Status::Clean } else { Status::Unusable }))
    }
}

fn text(subject: &Subject<'_>, replay: &Replay) -> String {
    let mut lines = vec![
        format!("replay of {}", wording::dependence(subject, &replay.dependence)),
        format!("in `{}` for {}, {}", subject.readable_name(), subject.function().target, subject.input),
    ];
    if let Some((address, weaker)) = &replay.weakened {
        let change = weaker.map_or("deleted".to_owned(), |inst| format!("weakened to `{}`", subject.spell(&inst)));
        lines.push(format!("with the {} at {} {change}", subject.mnemonic(*address), subject.locate(*address)));
    }
    let row = |moment: &Moment| {
        [
            moment.cycle.to_string(),
            subject.locate(moment.address),
            wording::counters(moment),
            subject.spell(&moment.inst),
        ]
    };
    let heading = ["cycle", "place", "counters", "instruction"].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(replay.timeline.iter().map(row)).collect();
    let [first, second, third] = [0, 1, 2].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    let waves = [None].into_iter().chain(replay.timeline.iter().map(|moment| moment.wave));
    let mut latest_wave = None;
    for ([cycle, place, counters, inst], wave) in rows.iter().zip(waves) {
        if std::mem::replace(&mut latest_wave, wave) != wave {
            lines.extend(wave.map(|wave| format!("wave {wave}:")));
        }
        lines.push(format!("  {cycle:>first$}  {place:second$}  {counters:third$}  {inst}"));
    }
    lines.push(format!("too early: {}", wording::sighting(replay.saw)));
    wording::printable_lines(lines)
}

fn json(subject: &Subject<'_>, replay: &Replay) -> String {
    let moment = |moment: &Moment| {
        let counters: Map<_, _> = moment.counters.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let mut value = json!(location(subject, moment.address));
        if let Some(wave) = moment.wave {
            value["wave"] = wave.into();
        }
        value["cycle"] = moment.cycle.into();
        value["text"] = subject.spell(&moment.inst).into();
        value["counters"] = Value::Object(counters);
        value
    };
    let weakened = replay.weakened.map(|(address, weaker)| {
        let mut value = json!(location(subject, address));
        value["text"] = weaker.map(|inst| subject.spell(&inst)).into();
        value
    });
    let value = json!({
        "file": subject.input.path.to_string_lossy(),
        "name": subject.function().name,
        "target": subject.function().target.to_string(),
        "rule": replay.dependence.rule.name,
        "weakened": weakened,
        "timeline": replay.timeline.iter().map(moment).collect::<Vec<_>>(),
        "witness": wording::sighting(replay.saw),
    });
    json_text(&value)
}
