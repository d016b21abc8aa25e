//! The lines of a section: instructions and data.

use super::contents::{Link, Section, Special};
use super::marks::{self, Mark};
use super::references::{Label, Literal, branch_target};
use super::{Listing, Output};
use crate::Descriptor;
use crate::object::RelocationKind;
use crate::{Field, Inst, Kind, Module, Target, Unit};
use std::io;
use std::ops::Range;

/// Gives `visit` each instruction in a part of a code section, with its address; the bytes between
/// them are data. Outside functions, only padding counts as instructions.
#[inline(always)]
pub(super) fn each_instruction<E>(
    module: &Module,
    section: &Section<'_>,
    range: Range<u64>,
    mut visit: impl FnMut(u64, &mut Inst, &Target) -> Result<(), E>,
) -> Result<(), E> {
    let mut functions = &module.functions[module.functions.partition_point(|f| f.range.end <= range.start)..];
    let mut data = &section.data[..];
    let mut address = range.start;
    while address < range.end {
        while functions.first().is_some_and(|function| function.range.end <= address) {
            functions = &functions[1..];
        }
        while data.first().is_some_and(|data| data.end <= address) {
            data = &data[1..];
        }
        if let Some(data) = data.first().filter(|data| data.start <= address) {
            address = data.end;
            continue;
        }
        let inside = functions.first().filter(|function| function.range.start <= address);
        let boundary = inside.map(|function| function.range.end).or(functions.first().map(|next| next.range.start));
        let limit = boundary.into_iter().chain(data.first().map(|data| data.start)).fold(range.end, u64::min);
        let target = inside.map_or(&module.target, |function| &function.target);
        while address < limit {
            // It is lent, not passed on: a copy of what was just decoded would stall.
            address += match &mut Inst::decode(target, bytes(section, address..limit)) {
                Ok(inst) if inside.is_some() || matches!(inst.kind(), Kind::Nop | Kind::CodeEnd) => {
                    visit(address, inst, target)?;
                    inst.size().into()
                }
                _ => (4 - address.wrapping_sub(section.address) % 4).min(limit - address),
            };
        }
    }
    Ok(())
}

fn bytes<'a>(section: &Section<'a>, range: Range<u64>) -> &'a [u8] {
    &section.bytes[(range.start - section.address) as usize..(range.end - section.address) as usize]
}

impl Listing<'_> {
    pub(super) fn code(
        &self,
        section: &Section<'_>,
        range: Range<u64>,
        mut marks: &[(u64, Mark)],
        out: &mut Output<'_>,
    ) -> io::Result<()> {
        let literals = &self.references.literals;
        let mut literals = &literals[literals.partition_point(|&(address, _)| address < range.start)..];
        // Where the bytes start that wait to be written as data.
        let mut written = range.start;
        // Whether nothing leads here, so that this may be data that only looks like code.
        let mut is_stray = false;
        // The VGPR banks, which LLVM follows down the text and shows in comments.
        let mut banks = 0;
        let mut expected = range.start;
        each_instruction(self.module, section, range.clone(), |address, inst, target| {
            is_stray |= address != std::mem::replace(&mut expected, address + u64::from(inst.size()));
            if written < address {
                self.numbers(section, written..address, &mut marks, out)?;
            }
            written = address;
            let is_start = |&(at, mark): &(u64, Mark)| at == address && matches!(mark, Mark::Label | Mark::Symbol(_));
            is_stray &= !marks.iter().take_while(|&&(at, _)| at <= address).any(is_start);
            // AMD's own assembler sets bits in tensor instructions for which LLVM 22 has no spelling.
            let is_doubtful = is_stray || inst.unit() == Unit::Tensor;
            let is_refused = inst.broken_rule().is_some()
                || inst.may_not_parse() && Inst::parse(target, &inst.text(target).to_string()).is_err();
            if is_refused || is_doubtful && !assembles_back(inst, target, self.references.is_later_llvm) {
                if !is_stray {
                    marks::write(&mut marks, address..address + 1, section, out);
                    out.line(format_args!("\t// {}", inst.text(target)));
                }
                return Ok(());
            }
            is_stray |= matches!(inst.kind(), Kind::Branch | Kind::SetPc | Kind::AddPc | Kind::EndPgm);

            inst.apply_vgpr_msb(banks);
            banks = match inst.kind() {
                Kind::SetVgprMsb => inst.field(Field::Simm16).unwrap_or(0) as u8,
                Kind::Branch | Kind::BranchIf(_) | Kind::SetPc | Kind::EndPgm => 0,
                _ => banks,
            };

            written += u64::from(inst.size());
            marks::write(&mut marks, address..written, section, out);
            while literals.first().is_some_and(|&(at, _)| at < address) {
                literals = &literals[1..];
            }
            let literal = literals.first().filter(|&&(at, _)| at == address).map(|(_, literal)| literal);
            self.instruction(inst, address, target, literal, out);
            out.flush_if_full()
        })?;
        self.numbers(section, written..range.end, &mut marks, out)?;
        marks::write(&mut marks, range.end..u64::MAX, section, out);
        Ok(())
    }

    #[inline]
    fn instruction(&self, inst: &Inst, address: u64, target: &Target, literal: Option<&Literal>, out: &mut Output<'_>) {
        inst.print(&mut out.statement);
        let symbolic = match branch_target(inst, address, target, &self.contents) {
            Some(to) => out.statement.as_str().rsplit_once(' ').map(|(head, _)| format!("{head} {}", Label(to))),
            None => literal.filter(|it| it.relocation.is_none()).and_then(|it| with_expression(inst, target, it)),
        };
        out.instruction(symbolic.as_deref(), inst, address);
        // llvm-mc takes a distance between labels here only through a symbol that is set later.
        if let Some(Literal { bytes, text: value, relocation: Some(kind) }) = literal {
            let symbol = format_args!(".Lr{address:x}");
            out.line(format_args!("\t.reloc .-{bytes}, R_AMDGPU_{}, {symbol}\n\t.set {symbol}, {value}", kind.name()));
        }
    }

    pub(super) fn data(
        &self,
        section: &Section<'_>,
        mut marks: &[(u64, Mark)],
        out: &mut Output<'_>,
    ) -> io::Result<()> {
        let Range { start: mut written, end } = section.range();
        for (&address, special) in self.contents.links.in_data.range(section.range()) {
            let size = match special {
                Special::Link(link) => link.kind.size(),
                Special::Descriptor(_) => size_of::<Descriptor>(),
            } as u64;
            if address < written || address + size > end {
                continue;
            }
            self.numbers(section, written..address, &mut marks, out)?;
            written = address + size;
            marks::write(&mut marks, address..written, section, out);
            match special {
                Special::Descriptor(block) => out.put(block),
                Special::Link(Link { kind: RelocationKind::Abs64 | RelocationKind::Relative64, referent, addend }) => {
                    out.line(format_args!("\t.quad {referent}{addend:+}"));
                }
                Special::Link(link) => out.line(format_args!("\t.{}byte {link}", link.kind.size())),
            }
        }
        self.numbers(section, written..end, &mut marks, out)?;
        marks::write(&mut marks, end..u64::MAX, section, out);
        Ok(())
    }

    /// Writes bytes as words where they are aligned, and long runs of zeros as one line.
    fn numbers(
        &self,
        section: &Section<'_>,
        range: Range<u64>,
        marks: &mut &[(u64, Mark)],
        out: &mut Output<'_>,
    ) -> io::Result<()> {
        let mut address = range.start;
        while address < range.end {
            marks::write(marks, address..address + 1, section, out);
            let limit = marks.first().map_or(range.end, |&(next, _)| next.min(range.end));
            let rest = if section.bytes.is_empty() { &[] } else { bytes(section, address..limit) };
            let zeros = rest.iter().position(|&byte| byte != 0).map_or(limit - address, |zeros| zeros as u64 & !3);
            let words = if (address - section.address).is_multiple_of(4) { rest.as_chunks::<4>().0 } else { &[] };
            address += if zeros >= 16 || rest.is_empty() {
                out.line(format_args!("\t.zero {zeros}"));
                zeros
            } else if words.is_empty() {
                out.line(format_args!("\t.byte {:#04x}", rest[0]));
                1
            } else {
                let line = &words[..words.len().min(if section.is_code { 1 } else { 8 })];
                for (index, &word) in line.iter().enumerate() {
                    let before = if index == 0 { "\t.long" } else { "," };
                    out.format(format_args!("{before} {:#010x}", u32::from_le_bytes(word)));
                }
                out.put("\n");
                4 * line.len() as u64
            };
            out.flush_if_full()?;
        }
        Ok(())
    }
}

fn assembles_back(inst: &Inst, target: &Target, is_later_llvm: bool) -> bool {
    let Ok(parsed) = Inst::parse(target, &inst.text(target).to_string()) else { return false };
    parsed.with_unused_sources_filled().filter(|_| is_later_llvm).unwrap_or(parsed).words() == inst.words()
}

/// The text with an expression for the literal, which is found by putting a telltale number in its place.
fn with_expression(inst: &Inst, target: &Target, literal: &Literal) -> Option<String> {
    const TELLTALE: u64 = 0x7e57_ab1e_7e57_ab1e;
    let mut bytes: Vec<u8> = inst.words().iter().flat_map(|word| word.to_le_bytes()).collect();
    let start = bytes.len().checked_sub(literal.bytes).filter(|&start| start >= 4)?;
    bytes[start..].copy_from_slice(TELLTALE.to_le_bytes().get(..literal.bytes)?);
    let text = Inst::decode(target, &bytes).ok()?.text(target).to_string();
    let number = format!("{:#x}", TELLTALE >> (64 - 8 * literal.bytes));
    let spelling =
        [format!("lit64({number})"), format!("lit({number})"), number].into_iter().find(|s| text.contains(s))?;
    Some(text.replace(&spelling, &literal.text))
}
