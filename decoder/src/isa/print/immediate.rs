//! Immediates that have a symbolic form.

use super::line::Line;
use crate::Generation;
use crate::isa::chip::Chip;
use crate::isa::symbolic::{CHANNELS, Counter, DELAYS, INDEX_MODES, PARAMETERS, VERSION_FLAGS, VERSIONS};
use crate::isa::symbolic::{alu_counters, export_target, memory_counters, message_mask, no_wait};
use crate::isa::table::{Style, SymbolKind, symbols};

pub(super) fn print(line: &mut Line, chip: Chip, style: Style, value: u32) {
    match style {
        Style::Optional | Style::Branch => line.number(value),
        Style::Short if value <= 64 => line.number(value),
        Style::Waitcnt => counters(line, &memory_counters(chip), value),
        Style::Depctr if value & !no_wait(alu_counters(chip)) == 0 => counters(line, alu_counters(chip), value),
        Style::Delay => delay(line, value),
        Style::Hwreg => hardware_register(line, chip, value),
        Style::Message => message(line, chip, value),
        Style::IndexMode if value < 16 => {
            let modes = (0..4).filter(|bit| value >> bit & 1 != 0);
            line.put("gpr_idx(").join(",", modes, |line, bit| line.put(INDEX_MODES[bit])).put(")")
        }
        Style::Version if value & 0x1f00 == 0 => version(line, value),
        Style::Attr => line.put("attr").number(value % 64).put(".").put(CHANNELS[value as usize / 64 % 4]),
        Style::Parameter => match PARAMETERS.get(value as usize) {
            Some(name) => line.put(name),
            None => line.put("invalid_param_").number(value),
        },
        Style::Target => match export_target(chip, value) {
            Some((name, Some(index))) => line.put(name).number(index),
            Some((name, None)) => line.put(name),
            None => line.put("invalid_target_").number(value),
        },
        Style::Hex
        | Style::Event
        | Style::Signed
        | Style::Short
        | Style::Depctr
        | Style::IndexMode
        | Style::Version => line.hex(value),
    };
}

pub(super) fn symbol(chip: Chip, kind: SymbolKind, value: u32) -> Option<&'static str> {
    symbols(chip, kind).find(|symbol| u32::from(symbol.value) == value).map(|symbol| symbol.name)
}

/// Those that it waits for, or all if it waits for none.
fn counters<'a>(line: &'a mut Line, counters: &[Counter], value: u32) -> &'a mut Line {
    let waits = |counter: &Counter| counter.get(value) != counter.max();
    let any = counters.iter().any(waits);
    let shown = counters.iter().filter(|counter| !any || waits(counter));
    line.join(" ", shown, |line, counter| line.put(counter.name).put("(").number(counter.get(value)).put(")"))
}

fn delay(line: &mut Line, value: u32) -> &mut Line {
    if value == 0 || value >> 11 != 0 || DELAYS.iter().any(|(part, names)| part.get(value) as usize >= names.len()) {
        return line.number(value);
    }
    let parts = DELAYS.iter().filter(|(part, _)| part.get(value) != 0);
    line.join(" | ", parts, |line, (part, names)| {
        line.put(part.name).put("(").put(names[part.get(value) as usize]).put(")")
    })
}

fn hardware_register(line: &mut Line, chip: Chip, value: u32) -> &mut Line {
    let (id, offset, size) = (value % 64, value / 64 % 32, value / 2048 + 1);
    match symbol(chip, SymbolKind::Hwreg, id) {
        Some(name) => line.put("hwreg(").put(name),
        None => line.put("hwreg(").number(id),
    };
    if (offset, size) != (0, 32) {
        line.put(", ").number(offset).put(", ").number(size);
    }
    line.put(")")
}

fn message(line: &mut Line, chip: Chip, value: u32) -> &mut Line {
    let id = value & message_mask(chip);
    let (operation, stream) = if chip.since(Generation::Gfx11) { (0, 0) } else { (value >> 4 & 7, value >> 8 & 3) };
    if value != id | operation << 4 | stream << 8 {
        return line.number(value);
    }
    match symbol(chip, SymbolKind::Message, value) {
        Some(names) => line.put("sendmsg(").join(", ", names.split(','), Line::put),
        None => line.put("sendmsg(").join(", ", [id, operation, stream], Line::number),
    }
    .put(")")
}

fn version(line: &mut Line, value: u32) -> &mut Line {
    let flags = || VERSION_FLAGS.iter().filter(|flag| value & flag.1 != 0);
    flags().skip(1).for_each(|_| _ = line.put("("));
    match VERSIONS.iter().find(|version| version.1 == value % 256) {
        Some(version) => line.put(version.0),
        None => line.number(value % 256),
    };
    line.join(")", flags(), |line, flag| line.put("|").put(flag.0))
}

/// The offset of `ds_swizzle_b32`.
pub(super) fn swizzle(line: &mut Line, chip: Chip, value: u32) -> &mut Line {
    let (and, or, xor) = (value % 32, value / 32 % 32, value / 1024 % 32);
    let group = 32 - and;
    match value >> 8 {
        0xe0 if chip.since(Generation::Gfx9) && value & 0xe0 == 0 => line.put("swizzle(FFT,").number(and),
        0xc0..=0xc7 if chip.since(Generation::Gfx9) && and == 0 => {
            line.put("swizzle(ROTATE,").number(xor % 2).put(",").number(or)
        }
        0x80 => line.put("swizzle(QUAD_PERM,").lanes(value, 4, 2),
        0x81.. => return line.number(value),
        // A pattern would lose the bits that have no effect.
        _ if or & and != 0 || xor & !and != 0 => return line.number(value),
        _ if (and, or) == (31, 0) && xor.is_power_of_two() => line.put("swizzle(SWAP,").number(xor),
        _ if (and, or) == (31, 0) && xor > 0 && (xor + 1).is_power_of_two() => {
            line.put("swizzle(REVERSE,").number(xor + 1)
        }
        _ if group > 1 && group.is_power_of_two() && or < group && xor == 0 => {
            line.put("swizzle(BROADCAST,").number(group).put(",").number(or)
        }
        _ => {
            // What becomes of a zero and of a one in each bit of the lane's number.
            let letter = |bit: u32| {
                ["0", "i", "p", "1"][((or ^ xor) >> bit & 1 | (((and | or) ^ xor) >> bit & 1) << 1) as usize]
            };
            line.put("swizzle(BITMASK_PERM,\"").join("", (0..5).rev().map(letter), Line::put).put("\"")
        }
    }
    .put(")")
}
