//! The modifiers of an instruction, which may come in any order.

use super::cursor::{Cursor, Parsed, error, strip_prefix};
use super::immediate::swizzle;
use crate::Generation;
use crate::isa::field::Field;
use crate::isa::modifier::{DATA_FORMATS, Syntax, dpp_control, number_formats, spelling, temporal_hint};
use crate::isa::operand::Op;
use crate::isa::table::{Extension, Modifier, SymbolKind, symbols};

/// The modifiers that the text has given so far.
#[derive(Default)]
pub(super) struct Given {
    fields: u128,
    /// `dfmt:` and `nfmt:`.
    format: [Option<u32>; 2],
    /// Whether `th` was given the name BYPASS, which shares its number with another hint.
    bypass: bool,
}

impl Given {
    pub fn has(&self, field: Field) -> bool {
        self.fields >> field as u8 & 1 != 0
    }
}

/// The modifier of `op` that `word` starts.
pub(super) fn named(op: &Op, word: &str) -> Option<&'static Modifier> {
    let is = |name: &str| name.eq_ignore_ascii_case(word);
    op.form.modifiers.iter().find(|modifier| match (modifier.field, spelling(op.chip, modifier.field)) {
        (_, (name, _)) if is(name) => true,
        (_, (name, Syntax::Flag)) => strip_prefix(word, "no").is_some_and(|rest| rest.eq_ignore_ascii_case(name)),
        (Field::Omod, _) => is("div"),
        (Field::Format, _) => is("dfmt") || is("nfmt"),
        (Field::DppCtrl, _) => {
            (0x101..0x170).any(|value| dpp_control(op.chip, value).is_some_and(|(name, _)| is(name)))
        }
        _ => false,
    })
}

/// Takes one modifier and sets its bits.
pub(super) fn parse(cursor: &mut Cursor, op: &mut Op, modifier: &Modifier, given: &mut Given) -> Parsed<()> {
    let (field, start, word) = (modifier.field, cursor.at, cursor.take_word());
    let (name, syntax) = spelling(op.chip, field);
    let is_part = field == Field::Format && !word.eq_ignore_ascii_case(name);
    if given.has(field) && !is_part {
        return error(start..cursor.end, format!("`{word}` is given twice"));
    }
    given.fields |= 1 << field as u8;
    if !matches!(syntax, Syntax::Flag) && field != Field::DppCtrl {
        cursor.expect(":")?;
    }
    let max = (1 << op.form.layout.bits(field).width()) - 1;
    let value = match (field, syntax) {
        (_, Syntax::Flag) => word.eq_ignore_ascii_case(name).into(),
        // Before gfx11, `bound_ctrl:0` sets the bit too: it once meant that a lane with no source reads 0.
        (Field::BoundCtrl, _) if !op.chip.since(Generation::Gfx11) => cursor.up_to(1)? | 1,
        (_, Syntax::Names(prefix, names) | Syntax::AlwaysNames(prefix, names)) => {
            match cursor.word().bytes().all(|byte| byte.is_ascii_digit()) || cursor.word().starts_with("0x") {
                true => cursor.up_to(names.len() as u32 - 1)?,
                false => cursor.choice(prefix, names)?,
            }
        }
        (_, Syntax::List) => list(cursor, modifier, op.raw(field))?,
        (Field::Offset, _) if op.is_swizzle() && cursor.eat_call("swizzle") => swizzle(cursor, op.chip)?,
        (Field::Offset, _) => cursor.number(op.offset_range())? as u32,
        (Field::Omod, _) => match (word.eq_ignore_ascii_case("mul"), cursor.up_to(u32::MAX)?) {
            (_, 1) => 0,
            (true, factor @ (2 | 4)) => factor / 2,
            (false, 2) => 3,
            _ => return error(start..cursor.end, "expected mul:2, mul:4 or div:2"),
        },
        (Field::DppCtrl, _) if word.eq_ignore_ascii_case(name) => {
            cursor.expect(":").and_then(|()| lanes(cursor, 4, 2))?
        }
        (Field::DppCtrl, _) => {
            let number = if cursor.eat(":") { Some(cursor.up_to(u32::MAX)?) } else { None };
            let fits = |value: &u32| {
                dpp_control(op.chip, *value)
                    .is_some_and(|found| found.0.eq_ignore_ascii_case(word) && found.1 == number)
            };
            (0x101..0x170)
                .find(fits)
                .map_or_else(|| error(start..cursor.end, format!("`{word}` can't take this value")), Ok)?
        }
        (Field::Dpp8, _) => lanes(cursor, 8, 3)?,
        (Field::Fi, _) => cursor.up_to(1)? + u32::from(op.form.layout.extension == Extension::Dpp8),
        (Field::Th, _) => {
            given.bypass = cursor.word().to_ascii_uppercase().ends_with("BYPASS");
            hint(cursor, op)?
        }
        (Field::Format, _) if is_part => {
            let index = usize::from(word.eq_ignore_ascii_case("nfmt"));
            given.format[index] = Some(cursor.up_to([15, 7][index])?);
            joined_format(op, given.format).unwrap_or(0)
        }
        (Field::Format, _) if cursor.eat("[") => format(cursor, op)?,
        _ => cursor.up_to(max)?,
    };
    op.set(field, value);
    Ok(())
}

/// Checks what only the whole text shows.
pub(super) fn missing(op: &Op, given: &Given) -> Option<String> {
    if given.format != [None; 2] && joined_format(op, given.format).is_none() {
        return Some("this processor has no such buffer format".to_owned());
    }
    if given.bypass && op.raw(Field::Scope) != 3 {
        return Some("a BYPASS hint needs `scope:SCOPE_SYS`".to_owned());
    }
    let needed = |modifier: &&Modifier| modifier.required || modifier.field == Field::Dim;
    let modifier = op.form.modifiers.iter().filter(needed).find(|modifier| !given.has(modifier.field))?;
    Some(match modifier.field {
        Field::DppCtrl => "the instruction needs a DPP control such as `quad_perm` or `row_shr`".to_owned(),
        field => format!("the instruction needs `{}`", spelling(op.chip, field).0),
    })
}

fn list(cursor: &mut Cursor, modifier: &Modifier, old: u32) -> Parsed<u32> {
    let bit = |index: usize| modifier.list().get(index).and_then(|&bit| 1u32.checked_shl(bit.into())).unwrap_or(0);
    let mut value = (0..4).fold(old, |value, index| value & !bit(index));
    cursor.expect("[")?;
    for index in 0..4 {
        value |= cursor.up_to(1)? * bit(index);
        if index == 3 || !cursor.eat(",") {
            break;
        }
    }
    cursor.expect("]")?;
    Ok(value)
}

/// A list of `count` numbers of `width` bits each.
fn lanes(cursor: &mut Cursor, count: u32, width: u32) -> Parsed<u32> {
    let mut value = 0;
    for index in 0..count {
        cursor.expect(if index == 0 { "[" } else { "," })?;
        value |= cursor.up_to((1 << width) - 1)? << (index * width);
    }
    cursor.expect("]")?;
    Ok(value)
}

fn hint(cursor: &mut Cursor, op: &Op) -> Parsed<u32> {
    let word = cursor.word().to_ascii_uppercase().replace("ATOMIC_RT_RETURN", "ATOMIC_RETURN");
    if !word.starts_with("TH_") {
        return cursor.up_to(7);
    }
    let is_named = |value, scope| {
        temporal_hint(op, value, scope).is_some_and(|(prefix, name)| word.strip_prefix(prefix) == Some(name))
    };
    let found = (0..8).find(|&value| word == "TH_DEFAULT" || is_named(value, 0) || is_named(value, 3));
    found
        .inspect(|_| _ = cursor.take_word())
        .map_or_else(|| cursor.expected("a temporal hint for this kind of access"), Ok)
}

/// The value of a data format and a number format together.
fn joined_format(op: &Op, [data, number]: [Option<u32>; 2]) -> Option<u32> {
    let (data, number) = (data.unwrap_or(1), number.unwrap_or(0));
    if !op.chip.since(Generation::Gfx10) {
        return Some(data | number << 4);
    }
    unified_format(op, &format!("BUF_FMT_{}_{}", DATA_FORMATS[data as usize], number_formats(op.chip)[number as usize]))
}

fn unified_format(op: &Op, name: &str) -> Option<u32> {
    // The default is never printed, so the table of symbols lacks it.
    if name.eq_ignore_ascii_case("BUF_FMT_8_UNORM") && op.chip.since(Generation::Gfx10) {
        return Some(1);
    }
    symbols(op.chip, SymbolKind::Format)
        .find(|symbol| symbol.name.eq_ignore_ascii_case(name))
        .map(|symbol| symbol.value.into())
}

/// What follows `format:[`.
fn format(cursor: &mut Cursor, op: &Op) -> Parsed<u32> {
    let (start, mut parts) = (cursor.at, [None; 2]);
    let value = if strip_prefix(cursor.word(), "BUF_FMT_").is_some() {
        unified_format(op, cursor.take_word())
    } else {
        while parts == [None; 2] || cursor.eat(",") {
            match strip_prefix(cursor.word(), "BUF_NUM_") {
                Some(_) => parts[1] = Some(cursor.choice("BUF_NUM_FORMAT_", &number_formats(op.chip))?),
                None => parts[0] = Some(cursor.choice("BUF_DATA_FORMAT_", &DATA_FORMATS)?),
            }
        }
        joined_format(op, parts)
    };
    let Some(value) = value else { return error(start..cursor.end, "this processor has no such buffer format") };
    cursor.expect("]")?;
    Ok(value)
}
