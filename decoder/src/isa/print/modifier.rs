//! The modifiers that follow an instruction's operands.

use super::immediate::{swizzle, symbol};
use super::line::Line;
use crate::isa::field::Field;
use crate::isa::modifier::{DATA_FORMATS, Syntax, dpp_control, number_formats, spelling, temporal_hint};
use crate::isa::operand::{Arg, Op};
use crate::isa::table::{Extension, Modifier, Shape, SymbolKind};
use crate::{Generation, Unit};

#[inline]
pub(super) fn print(line: &mut Line, op: &Op, modifier: &Modifier) {
    let value = op.raw(modifier.field);
    let is_scalar_offset = modifier.field == Field::Offset && op.class.unit == Unit::Smem;
    if value != 0 || modifier.default != 0 || modifier.required || modifier.always || is_scalar_offset {
        print_value(line, op, modifier, value);
    }
}

fn print_value(line: &mut Line, op: &Op, modifier: &Modifier, value: u32) {
    let (name, syntax) = spelling(op.chip, modifier.field);
    match syntax {
        Syntax::Flag if value == 0 => line,
        Syntax::Flag => line.put(" ").put(name),
        Syntax::Decimal | Syntax::AlwaysDecimal => key(line, name).number(value),
        Syntax::Hex | Syntax::AlwaysHex => key(line, name).hex(value),
        Syntax::Names(prefix, names) | Syntax::AlwaysNames(prefix, names) => match names.get(value as usize) {
            Some(known) => key(line, name).put(prefix).put(known),
            None => key(line, name).number(value),
        },
        Syntax::List => {
            let elements =
                |value: u32| modifier.list().iter().map(move |&bit| value.checked_shr(bit.into()).unwrap_or(0) & 1);
            if !modifier.always && elements(value).eq(elements(modifier.default)) {
                return;
            }
            key(line, name).put("[").join(",", elements(value), Line::number).put("]")
        }
        Syntax::Special => special(line, op, modifier.field, value),
    };
}

fn key<'a>(line: &'a mut Line, name: &str) -> &'a mut Line {
    line.put(" ").put(name).put(":")
}

fn special<'a>(line: &'a mut Line, op: &Op, field: Field, value: u32) -> &'a mut Line {
    match field {
        Field::Offset if op.class.unit == Unit::Smem => {
            let has_register = op
                .form
                .operands
                .iter()
                .any(|spec| spec.shape == Shape::ScalarOffset && matches!(op.arg(spec), Arg::Scalar(..)));
            let has_both = match op.chip.generation {
                Generation::Gfx12 | Generation::Gfx13 => true,
                Generation::Gfx10 | Generation::Gfx11 => value != 0,
                _ => op.raw(Field::Imm) != 0,
            };
            if has_register && has_both { line.put(" offset:").signed_hex(op.offset()) } else { line }
        }
        Field::Offset if value == 0 => line,
        Field::Offset if op.is_swizzle() => swizzle(line.put(" offset:"), op.chip, value),
        Field::Offset => line.put(" offset:").signed(op.offset()),
        Field::Omod => line.put(["", " mul:2", " mul:4", " div:2"][value as usize % 4]),
        Field::Bitop3 if value <= 10 => line.put(" bitop3:").number(value),
        Field::Bitop3 => line.put(" bitop3:").hex(value),
        Field::DppCtrl if value < 256 => line.put(" quad_perm:[").lanes(value, 4, 2).put("]"),
        Field::DppCtrl => match dpp_control(op.chip, value) {
            Some((name, Some(number))) => key(line, name).number(number),
            Some((name, None)) => line.put(" ").put(name),
            None => line,
        },
        Field::Dpp8 => line.put(" dpp8:[").lanes(value, 8, 3).put("]"),
        Field::Fi if value > u32::from(op.form.layout.extension == Extension::Dpp8) => line.put(" fi:1"),
        Field::Th if value != 0 => match temporal_hint(op, value, op.raw(Field::Scope)) {
            Some((prefix, name)) => line.put(" th:").put(prefix).put(name),
            None => line.put(" th:").hex(value),
        },
        Field::Format if value != 1 => format(line.put(" format:"), op, value),
        _ => line,
    }
}

fn format<'a>(line: &'a mut Line, op: &Op, value: u32) -> &'a mut Line {
    if op.chip.since(Generation::Gfx10) {
        return match symbol(op.chip, SymbolKind::Format, value) {
            Some(name) => line.put("[").put(name).put("]"),
            None => line.number(value),
        };
    }
    let (data, number) = (value as usize % 16, value as usize / 16 % 8);
    let data = (data != 1).then_some(("BUF_DATA_FORMAT_", DATA_FORMATS[data]));
    let number = (number != 0).then_some(("BUF_NUM_FORMAT_", number_formats(op.chip)[number]));
    line.put("[").join(",", data.into_iter().chain(number), |line, (prefix, name)| line.put(prefix).put(name)).put("]")
}
