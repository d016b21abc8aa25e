//! Directives that emit data or padding.

use super::cursor::Cursor;
use super::instruction::S_NOP_0;
use super::map::Origin;
use super::pass::{Fixup, Pass, Slot};
use super::symbols::{Expr, Modifier, Node, Position};
use super::{Cause, LateOperand, StatementKind, expr, input, limits};
use crate::isa::HoleSite;
use crate::object::RelocationKind;

/// The low `size` bytes of `value`, if it fits them as a signed or an unsigned number.
pub(super) fn encode(value: i64, size: u8) -> Result<impl Iterator<Item = u8>, Cause> {
    let bits = u32::from(size) * 8;
    if bits < 64 && !(-(1 << (bits - 1))..1 << bits).contains(&value) {
        return Err(Cause::OutOfRange("data of this size", value));
    }
    Ok(value.to_le_bytes().into_iter().take(size.into()))
}

impl Pass<'_> {
    /// Runs a directive that emits bytes, and sets `kind` for padding. False if `name` is none.
    pub fn data_directive(
        &mut self,
        name: &str,
        cursor: &mut Cursor<'_>,
        origin: Origin,
        kind: &mut StatementKind,
    ) -> Result<bool, Cause> {
        match name {
            ".byte" => self.each(cursor, |pass, cursor| pass.integer(1, cursor, origin))?,
            ".short" | ".hword" | ".value" | ".2byte" => {
                self.each(cursor, |pass, cursor| pass.integer(2, cursor, origin))?;
            }
            ".long" | ".int" | ".4byte" => self.each(cursor, |pass, cursor| pass.integer(4, cursor, origin))?,
            ".quad" | ".8byte" => self.each(cursor, |pass, cursor| pass.integer(8, cursor, origin))?,
            ".octa" => self.each(cursor, |pass, cursor| {
                let word = cursor.word();
                let value = word.strip_prefix("0x").map_or_else(|| word.parse(), |hex| u128::from_str_radix(hex, 16));
                pass.emit(&value.map_err(|_| Cause::Expected("a number of at most 128 bits"))?.to_le_bytes())
            })?,
            ".float" | ".single" | ".double" => self.each(cursor, |pass, cursor| {
                let sign = if !cursor.eat(b'+') && cursor.eat(b'-') { -1.0 } else { 1.0 };
                let value = expr::float(cursor)?.copysign(sign);
                match name {
                    ".double" => pass.emit(&value.to_le_bytes()),
                    _ => pass.emit(&(value as f32).to_le_bytes()),
                }
            })?,
            ".ascii" | ".asciz" | ".string" => self.each(cursor, |pass, cursor| {
                if cursor.clone().quoted()?.contains(char::REPLACEMENT_CHARACTER) {
                    return cursor.expected("a string in UTF-8, or escapes for its other bytes");
                }
                pass.emit(&cursor.bytes()?)?;
                pass.emit(if name == ".ascii" { &[] } else { &[0] })
            })?,
            ".uleb128" | ".sleb128" => self.each(cursor, |pass, cursor| pass.leb128(name == ".sleb128", cursor))?,
            ".zero" | ".space" | ".skip" => {
                let count = self.constant(cursor)?.max(0);
                let value = self.optional(cursor)?.unwrap_or(0);
                self.fill(count as u64, &[value as u8])?;
            }
            ".fill" => {
                let count = self.constant(cursor)?.max(0);
                let size = self.optional(cursor)?.unwrap_or(1).clamp(0, 8);
                // As in GNU as, the pattern has at most four bytes that are not zero.
                let value = u64::from(self.optional(cursor)?.unwrap_or(0) as u32);
                self.fill(count as u64, &value.to_le_bytes()[..size as usize])?;
            }
            ".incbin" => {
                let path = self.find_file(cursor.string()?, origin)?;
                let bytes = input::read(&path)?;
                self.files.binaries.insert(path);
                self.budget.spend(0, bytes.len() as u64)?;
                let skip = self.optional(cursor)?.unwrap_or(0);
                let rest = bytes.get(skip as usize..).ok_or(Cause::OutOfRange("an offset in this file", skip))?;
                let count = self.optional(cursor)?.map_or(rest.len(), |count| rest.len().min(count.max(0) as usize));
                self.emit(&rest[..count])?;
            }
            ".reloc" => self.reloc(cursor, origin)?,
            ".org" => {
                let offset = self.expression(cursor)?;
                let value = self.optional(cursor)?.unwrap_or(0);
                self.advance_to(offset, value as u8)?;
                *kind = StatementKind::Fill;
            }
            ".align" | ".balign" | ".balignw" | ".balignl" | ".p2align" | ".p2alignw" | ".p2alignl" => {
                self.alignment(name, cursor)?;
                *kind = StatementKind::Fill;
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// Reads a list. Debug sections are not written, and their contents may need a layout of their own.
    fn each(
        &mut self,
        cursor: &mut Cursor<'_>,
        mut item: impl FnMut(&mut Self, &mut Cursor<'_>) -> Result<(), Cause>,
    ) -> Result<(), Cause> {
        if self.sections[self.current[0]].is_debug() {
            cursor.take_rest();
        }
        while cursor.peek().is_some() {
            item(self, cursor)?;
            if !cursor.eat(b',') {
                break;
            }
        }
        Ok(())
    }

    /// A further operand, which may be left out or left empty.
    fn optional(&mut self, cursor: &mut Cursor<'_>) -> Result<Option<i64>, Cause> {
        let is_given = cursor.eat(b',') && !matches!(cursor.peek(), None | Some(b','));
        is_given.then(|| self.constant(cursor)).transpose()
    }

    fn integer(&mut self, size: u8, cursor: &mut Cursor<'_>, origin: Origin) -> Result<(), Cause> {
        let value = match self.expression(cursor)? {
            Expr::Const(value) => value,
            expr => {
                self.fixups.push(Fixup { at: self.here(), slot: Slot::Data(size), expr, origin });
                0
            }
        };
        let bytes = encode(value, size)?;
        self.room(size.into()).map(|section| section.extend(bytes))
    }

    /// `.reloc PLACE, TYPE, VALUE` has the linker replace bytes that are already there.
    fn reloc(&mut self, cursor: &mut Cursor<'_>, origin: Origin) -> Result<(), Cause> {
        let place = self.expression(cursor)?;
        cursor.comma()?;
        let name = cursor.word();
        let kind = RelocationKind::named(name)
            .filter(|kind| !matches!(kind, RelocationKind::Rel16 | RelocationKind::Relative64));
        let kind = kind.ok_or_else(|| Cause::Unknown("relocation", name.to_owned()))?;
        cursor.comma()?;
        let value = self.expression(cursor)?;
        let expr = self.symbols.node(Node::Modified(Modifier(kind), value));

        cursor.mark = 0;
        let size = kind.size() as u64;
        let is_written = |at: &Position| at.offset.saturating_add(size) <= self.sections[at.section].bytes.len() as u64;
        let at =
            self.symbols.place(place).filter(is_written).ok_or(Cause::Expected("a place among the bytes so far"))?;
        let statements = &mut self.statements[at.section];
        let after = statements.partition_point(|statement| statement.address < at.offset + size);
        if let Some(statement) = statements[..after].last_mut().filter(|it| it.kind == StatementKind::Instruction) {
            if at.offset <= statement.address || at.offset + size != statement.address + u64::from(statement.size) {
                return Err(Cause::Expected(
                    "the place of a literal; `.reloc .-4` must follow its instruction directly",
                ));
            }
            let place = if size == 8 { HoleSite::Literal64 } else { HoleSite::Literal32 };
            statement.late_operand = Some(Box::new(LateOperand { location: origin.location, place }));
        }
        self.fixups.push(Fixup { at, slot: Slot::Data(size as u8), expr, origin });
        Ok(())
    }

    fn leb128(&mut self, is_signed: bool, cursor: &mut Cursor<'_>) -> Result<(), Cause> {
        let value = self.constant(cursor)?;
        let mut rest = if is_signed { i128::from(value) } else { i128::from(value as u64) };
        loop {
            let is_last = if is_signed { (-64..64).contains(&rest) } else { rest < 128 };
            self.emit(&[rest as u8 & 0x7f | u8::from(!is_last) << 7])?;
            rest >>= 7;
            if is_last {
                return Ok(());
            }
        }
    }

    pub fn fill(&mut self, count: u64, pattern: &[u8]) -> Result<(), Cause> {
        let size = count.saturating_mul(pattern.len() as u64);
        let section = self.room(size)?;
        match *pattern {
            [byte] => section.resize(section.len() + size as usize, byte),
            _ => section.extend(pattern.iter().cycle().take(size as usize)),
        }
        Ok(())
    }

    /// Pads the present section up to an offset or a label's place in it.
    pub fn advance_to(&mut self, offset: Expr, value: u8) -> Result<(), Cause> {
        let here = self.here();
        let base = match self.symbols.evaluate(offset)?.plus {
            Some(_) => self.symbols.anonymous(here),
            None => Expr::Const(here.offset as i64),
        };
        let distance = self.symbols.combine(expr::Op::Sub, offset, base)?;
        let distance = self.symbols.constant(distance)?;
        self.fill(u64::try_from(distance).map_err(|_| Cause::OutOfRange("a step forward", distance))?, &[value])
    }

    fn alignment(&mut self, name: &str, cursor: &mut Cursor<'_>) -> Result<(), Cause> {
        let unit = if name.starts_with(".p2") {
            1 << self.bounded(cursor, "an alignment", 0..=limits::OUTPUT_BYTES.ilog2().into())?
        } else {
            self.bounded(cursor, "an alignment", 0..=limits::OUTPUT_BYTES as i64)?.max(1) as u64
        };
        if !unit.is_power_of_two() {
            return Err(Cause::Expected("a power of two"));
        }
        let size = match name.bytes().last() {
            Some(b'w') => 2,
            Some(b'l') => 4,
            _ => 1,
        };
        let pattern = match self.optional(cursor)? {
            Some(value) => value.to_le_bytes()[..size].to_vec(),
            None if self.sections[self.current[0]].is_code => S_NOP_0.to_le_bytes().to_vec(),
            None => vec![0],
        };
        let most = self.optional(cursor)?.filter(|&most| most > 0).map_or(u64::MAX, |most| most as u64);
        self.align(unit, &pattern, most)
    }

    /// Pads to a multiple of `unit`, unless that takes over `most` bytes. Zeros lead up to the first pattern.
    pub fn align(&mut self, unit: u64, pattern: &[u8], most: u64) -> Result<(), Cause> {
        let here = self.here();
        let align = &mut self.sections[here.section].align;
        let growth = unit.saturating_sub(*align);
        *align += growth;
        // The linker may put this much padding before the section.
        self.room(growth)?;
        let gap = here.offset.next_multiple_of(unit) - here.offset;
        if gap > most {
            return Ok(());
        }
        self.fill(gap % pattern.len() as u64, &[0])?;
        self.fill(gap / pattern.len() as u64, pattern)
    }
}
