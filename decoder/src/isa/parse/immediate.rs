//! Immediates that have a symbolic form.

use super::cursor::{Cursor, Parsed, error, strip_prefix, within};
use crate::Generation;
use crate::isa::chip::Chip;
use crate::isa::symbolic::{CHANNELS, Counter, DELAYS, INDEX_MODES, PARAMETERS, VERSION_FLAGS, VERSIONS};
use crate::isa::symbolic::{alu_counters, export_target, memory_counters, message_mask, no_wait};
use crate::isa::table::{Style, SymbolKind, symbols};

/// Takes the symbolic form of an immediate, if that is what comes next.
pub(super) fn symbolic(cursor: &mut Cursor, chip: Chip, style: Style) -> Parsed<Option<u32>> {
    let is_call = !cursor.word().is_empty() && cursor.after_word().starts_with('(');
    Ok(Some(match style {
        Style::Waitcnt if is_call => counters(cursor, &memory_counters(chip))?,
        Style::Depctr if is_call => counters(cursor, alu_counters(chip))?,
        Style::Delay if is_call => delay(cursor)?,
        Style::Hwreg if cursor.eat_call("hwreg") => hardware_register(cursor, chip)?,
        Style::Hwreg if cursor.eat("{") => hardware_register_fields(cursor, chip)?,
        Style::Event if cursor.eat("{") => event(cursor, chip)?,
        Style::Message if cursor.eat_call("sendmsg") => message(cursor, chip)?,
        Style::IndexMode if cursor.eat_call("gpr_idx") => {
            let mut value = 0;
            while !cursor.eat(")") {
                value |= 1 << cursor.choice("", &INDEX_MODES)?;
                cursor.eat(",");
            }
            value
        }
        Style::Version if cursor.rest().contains("UC_VERSION_") => version(cursor)?,
        Style::Attr => attribute(cursor)?,
        Style::Parameter => cursor.choice("", &PARAMETERS)?,
        Style::Target => target(cursor, chip)?,
        _ => return Ok(None),
    }))
}

fn counters(cursor: &mut Cursor, counters: &[Counter]) -> Parsed<u32> {
    let mut value = no_wait(counters);
    loop {
        let named = |counter: &&Counter| {
            strip_prefix(cursor.word(), counter.name).is_some_and(|rest| matches!(rest, "" | "_sat"))
        };
        let Some(counter) = counters.iter().find(named) else {
            let names: Vec<&str> = counters.iter().map(|counter| counter.name).collect();
            return cursor.expected(&format!("one of {}", names.join(", ")));
        };
        let saturates = cursor.take_word().len() > counter.name.len();
        cursor.expect("(")?;
        let count = cursor.up_to(if saturates { u32::MAX } else { counter.max() })?;
        value = counter.set(value, count.min(counter.max()));
        cursor.expect(")")?;
        if !(cursor.eat("&") || cursor.eat(",")) && cursor.rest().is_empty() {
            return Ok(value);
        }
    }
}

fn delay(cursor: &mut Cursor) -> Parsed<u32> {
    let mut value = 0;
    loop {
        let (part, names) = DELAYS[cursor.choice("", &DELAYS.map(|(part, _)| part.name))? as usize];
        cursor.expect("(")?;
        value = part.set(value, cursor.choice("", names)?);
        cursor.expect(")")?;
        if !cursor.eat("|") {
            return Ok(value);
        }
    }
}

fn hardware_register_id(cursor: &mut Cursor, chip: Chip) -> Parsed<u32> {
    // gfx12 put WAVE_ into the names, and gfx10 numbered HW_ID. The older spellings still work.
    let short = |name| strip_prefix(name, "HW_REG_").map(|name| strip_prefix(name, "WAVE_").unwrap_or(name));
    let Some(wanted) = short(cursor.word()) else { return cursor.up_to(63) };
    let find = |wanted: &str| {
        symbols(chip, SymbolKind::Hwreg)
            .find(|symbol| short(symbol.name).is_some_and(|name| name.eq_ignore_ascii_case(wanted)))
    };
    match find(wanted).or_else(|| find("HW_ID1").filter(|_| wanted == "HW_ID")) {
        Some(symbol) => {
            cursor.take_word();
            Ok(symbol.value.into())
        }
        None if cursor.is_symbol() => cursor.up_to(63),
        None => cursor.expected("a hardware register of this processor"),
    }
}

fn hardware_register(cursor: &mut Cursor, chip: Chip) -> Parsed<u32> {
    let (id, mut offset, mut size) = (hardware_register_id(cursor, chip)?, 0, 32);
    if cursor.eat(",") {
        offset = cursor.up_to(31)?;
        cursor.expect(",")?;
        size = cursor.number(1..=32)? as u32;
    }
    cursor.expect(")")?;
    Ok(id | offset << 6 | (size - 1) << 11)
}

/// The form `{id: 1, offset: 2, size: 3}`.
fn hardware_register_fields(cursor: &mut Cursor, chip: Chip) -> Parsed<u32> {
    let (mut id, mut offset, mut size) = (0, 0, 32);
    while !cursor.eat("}") {
        let part = cursor.choice("", &["id", "offset", "size"])?;
        cursor.expect(":")?;
        match part {
            0 => id = hardware_register_id(cursor, chip)?,
            1 => offset = cursor.up_to(31)?,
            _ => size = cursor.number(1..=32)? as u32,
        }
        cursor.eat(",");
    }
    Ok(id | offset << 6 | (size - 1) << 11)
}

/// What follows the `{` of `s_wait_event`. gfx12 moved the bit, and turned its sense round.
fn event(cursor: &mut Cursor, chip: Chip) -> Parsed<u32> {
    let (name, bit) = if chip.since(Generation::Gfx12) { ("export_ready", 1) } else { ("dont_wait_export_ready", 0) };
    cursor.choice("", &[name])?;
    cursor.expect(":")?;
    let value = cursor.up_to(1)? << bit;
    cursor.expect("}")?;
    Ok(value)
}

fn message(cursor: &mut Cursor, chip: Chip) -> Parsed<u32> {
    // The first name in a symbol is the message's, and the second its operation's.
    let part = |cursor: &mut Cursor, index: usize, shift: u32, max: u32| {
        let word = cursor.word();
        let is_named = |name: &str| name.eq_ignore_ascii_case(word) && !name.starts_with(|c: char| c.is_ascii_digit());
        match symbols(chip, SymbolKind::Message).find(|symbol| symbol.name.split(',').nth(index).is_some_and(is_named))
        {
            Some(symbol) => {
                cursor.take_word();
                Ok(u32::from(symbol.value) & max << shift)
            }
            None if word.starts_with("MSG_") && !cursor.is_symbol() => cursor.expected("a message of this processor"),
            None => Ok(cursor.up_to(max)? << shift),
        }
    };
    let mut value = part(cursor, 0, 0, message_mask(chip))?;
    let has_more = !chip.since(Generation::Gfx11);
    for (index, shift, max) in [(1, 4, 7), (2, 8, 3)] {
        if cursor.eat(",") {
            value |= part(cursor, index, shift, if has_more { max } else { 0 })?;
        }
    }
    cursor.expect(")")?;
    Ok(value)
}

fn version(cursor: &mut Cursor) -> Parsed<u32> {
    let mut value = 0;
    loop {
        while cursor.eat("(") {}
        value |= match VERSIONS.iter().chain(&VERSION_FLAGS).find(|(name, _)| *name == cursor.word()) {
            Some(&(name, bits)) => {
                cursor.advance(name.len());
                bits
            }
            None => {
                let start = cursor.at;
                let crate::isa::Value::Known(number) = cursor.expression(true)? else {
                    return cursor.expected("a version");
                };
                within(number, 0..=0xffff, start..cursor.end)? as u32
            }
        };
        while cursor.eat(")") {}
        if !cursor.eat("|") {
            return Ok(value);
        }
    }
}

fn attribute(cursor: &mut Cursor) -> Parsed<u32> {
    let parsed = strip_prefix(cursor.word(), "attr").and_then(|rest| {
        let (number, channel) = rest.split_once('.')?;
        let channel = CHANNELS.iter().position(|name| name.eq_ignore_ascii_case(channel))?;
        Some(number.parse::<u32>().ok().filter(|&number| number < 64)? | (channel as u32) << 6)
    });
    parsed.inspect(|_| _ = cursor.take_word()).map_or_else(|| cursor.expected("an attribute such as attr0.x"), Ok)
}

fn target(cursor: &mut Cursor, chip: Chip) -> Parsed<u32> {
    let is_named = |value: &u32| {
        export_target(chip, *value).is_some_and(|(name, index)| match (strip_prefix(cursor.word(), name), index) {
            (Some(digits), Some(index)) => digits.parse() == Ok(index),
            (rest, _) => rest == Some(""),
        })
    };
    let found = (0..64).find(is_named);
    found.inspect(|_| _ = cursor.take_word()).map_or_else(|| cursor.expected("an export target of this processor"), Ok)
}

/// What follows `swizzle(`.
pub(super) fn swizzle(cursor: &mut Cursor, chip: Chip) -> Parsed<u32> {
    const MODES: [&str; 7] = ["QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP", "REVERSE", "FFT", "ROTATE"];
    let next = |cursor: &mut Cursor, max| cursor.expect(",").and_then(|()| cursor.up_to(max));
    let group = |cursor: &mut Cursor, least: u32, most: u32| {
        let (start, size) = (cursor.at, next(cursor, most)?);
        match size >= least && size.is_power_of_two() {
            true => Ok(size),
            false => error(start..cursor.end, format!("the group size must be a power of two from {least} to {most}")),
        }
    };
    let value = match cursor.choice("", &MODES[..if chip.since(Generation::Gfx9) { 7 } else { 5 }])? {
        0 => (0..4).try_fold(0x8000, |value, lane| next(cursor, 3).map(|source| value | source << (2 * lane)))?,
        1 => {
            cursor.expect(",")?;
            cursor.expect("\"")?;
            let bits = |letter| Some([0, 1 << 5, 1, 1 | 1 << 10][b"01pi".iter().position(|&known| known == letter)?]);
            let mask = cursor.word().bytes().take(5).try_fold(0, |value, letter| Some(value << 1 | bits(letter)?));
            let Some(mask) = mask.filter(|_| cursor.word().len() == 5) else {
                return cursor.expected("five of 0, 1, p and i");
            };
            cursor.take_word();
            cursor.expect("\"")?;
            mask
        }
        2 => {
            let size = group(cursor, 2, 32)?;
            (32 - size) | next(cursor, size - 1)? << 5
        }
        3 => 31 | group(cursor, 1, 16)? << 10,
        4 => 31 | (group(cursor, 2, 32)? - 1) << 10,
        5 => 0xe000 | next(cursor, 31)?,
        _ => 0xc000 | next(cursor, 1)? << 10 | next(cursor, 31)? << 5,
    };
    cursor.expect(")")?;
    Ok(value)
}
