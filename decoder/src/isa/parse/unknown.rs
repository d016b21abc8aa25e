//! Messages for names that the target doesn't know.

use super::cursor::{Cursor, Parsed, error};
use super::operand::{Token, operand};
use crate::isa::chip::Chip;
use crate::isa::modifier::spelling;
use crate::isa::table::{Row, names};
use crate::target::PROCESSORS;
use crate::{Target, WaveSize};

/// No mnemonic is near a name longer than this.
const LONGEST_NAME: usize = 64;

fn exists(target: &Target, name: &str) -> bool {
    Row::named(Chip::new(target), name).next().is_some()
}

/// The nearest of `known`, if it is near enough to be what was meant.
fn nearest<'a>(name: &str, known: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    let close = known.filter(|other| other.len().abs_diff(name.len()) <= 2);
    let best = close.map(|other| (strsim::osa_distance(name, other), other)).min()?;
    (best.0 <= 2 && best.0 * 3 <= name.len()).then_some(best.1)
}

/// Why `name` is no instruction of the target.
pub(super) fn explain(target: &Target, name: &str) -> String {
    let processor = target.processor.name;
    if name.len() > LONGEST_NAME {
        return format!("unknown instruction `{}...`", &name[..LONGEST_NAME]);
    }
    let (wave, other_wave) = if target.is_wave64() { (64, WaveSize::Wave32) } else { (32, WaveSize::Wave64) };
    if target.with_wave(other_wave).is_ok_and(|other| exists(&other, name)) {
        return format!("`{name}` is not an instruction of {processor} in wave{wave}");
    }
    let others: Vec<&str> = PROCESSORS
        .iter()
        .filter(|other| exists(&Target::new(other), name))
        .map(|other| other.name)
        .filter(|name| !name.ends_with("generic"))
        .collect();
    match (&others[..], nearest(name, names().filter(|other| exists(target, other)))) {
        ([], Some(near)) => format!("unknown instruction `{name}`; did you mean `{near}`?"),
        ([], None) => format!("unknown instruction `{name}`"),
        ([first, _, _, .., last], _) => {
            format!("`{name}` is not an instruction of {processor}; other processors from {first} to {last} have it")
        }
        (few, _) => format!("`{name}` is not an instruction of {processor}; only of {}", few.join(", ")),
    }
}

/// The error for text that is neither an operand nor a modifier of the row.
pub(super) fn leftover<T>(cursor: &mut Cursor, chip: Chip, row: Row) -> Parsed<T> {
    let (start, word) = (cursor.at, cursor.word());
    let is_name = word.starts_with(|c: char| c.is_ascii_alphabetic());
    let extra =
        operand(cursor, chip).ok().filter(|extra| !is_name || matches!(extra.token, Token::Register(_) | Token::Off));
    cursor.at = start;
    if let Some(extra) = extra {
        return error(extra.span, format!("too many operands: expected {}", row.form().operands.len()));
    }
    if !is_name || word.len() > LONGEST_NAME {
        return cursor.expected("a modifier or the end of the instruction");
    }
    let known = row.form().modifiers.iter().map(|modifier| spelling(chip, modifier.field).0);
    let hint = nearest(word, known).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
    error(start..start + word.len(), format!("`{}` has no modifier `{word}` on this processor{hint}", row.mnemonic()))
}
