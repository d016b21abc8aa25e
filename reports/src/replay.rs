//! A witness, instruction by instruction.

use crate::escape::json_text;
use crate::json::location;
use crate::{Format, SCHEMA, Style, Subject, printable, wording};
use serde_json::{Map, Value, json};
use sim::verify::{Moment, Replay};

impl Style {
    /// The timelines of the witnesses of one function: as text, or else as the items of a JSON list.
    pub fn replays(&self, subject: &Subject<'_>, replays: &[Replay]) -> Vec<String> {
        let one = if self.format == Format::Text { text } else { json };
        replays.iter().map(|replay| one(subject, replay)).collect()
    }

    /// The whole output for what [`Style::replays`] gave.
    pub fn join_replays(&self, replays: &[String]) -> String {
        match self.format {
            Format::Text => replays.join("\n"),
            _ => format!("{{\"schema\":{SCHEMA},\"replays\":[\n{}\n]}}\n", replays.join(",\n")),
        }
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
        let counters: Vec<_> = moment.counters.iter().map(|(name, value)| format!("{name}={value}")).collect();
        [moment.cycle.to_string(), subject.locate(moment.address), counters.join(" "), subject.spell(&moment.inst)]
    };
    let heading = ["cycle", "place", "counters", "instruction"].map(String::from);
    let rows: Vec<_> = [heading].into_iter().chain(replay.timeline.iter().map(row)).collect();
    let [first, second, third] = [0, 1, 2].map(|column| rows.iter().map(|row| row[column].len()).max().unwrap_or(0));
    for [cycle, place, counters, inst] in &rows {
        lines.push(format!("  {cycle:>first$}  {place:second$}  {counters:third$}  {inst}"));
    }
    lines.push(format!("too early: {}", wording::sighting(replay.saw)));
    lines.iter().map(|line| printable(line).into_owned() + "\n").collect()
}

fn json(subject: &Subject<'_>, replay: &Replay) -> String {
    let moment = |moment: &Moment| {
        let counters: Map<_, _> = moment.counters.iter().map(|&(name, value)| (name.into(), value.into())).collect();
        let mut value = json!(location(subject, moment.address));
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
