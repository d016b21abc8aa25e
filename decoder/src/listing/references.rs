//! Finds the operands that stand for addresses, and spells them with labels.

use super::code::each_instruction;
use super::contents::{Contents, Link, Referent, Special};
use crate::class::Arith;
use crate::object::RelocationKind;
use crate::{Feature, Field, Inst, Kind, Module, Operand, Reg, Regs, Role, Target, Unit};
use hashbrown::HashMap;
use std::convert::Infallible;
use std::fmt;

/// The label that a listing has at an address.
#[derive(Clone, Copy)]
pub(super) struct Label(pub u64);

impl fmt::Display for Label {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, ".L{:x}", self.0)
    }
}

impl fmt::Display for Referent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Referent::Address(address) => Label(*address).fmt(f),
            Referent::Named(name) => f.write_str(name),
        }
    }
}

/// Writes the expression for a literal or for data.
impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", self.referent, suffix(self.kind))?;
        if self.addend != 0 { write!(f, "{:+}", self.addend) } else { Ok(()) }
    }
}

fn suffix(kind: RelocationKind) -> &'static str {
    match kind {
        RelocationKind::Abs32Lo | RelocationKind::Abs32 => "@abs32@lo",
        RelocationKind::Abs32Hi => "@abs32@hi",
        RelocationKind::Abs64 | RelocationKind::Relative64 => "@abs64",
        RelocationKind::Rel32Lo | RelocationKind::Rel32 => "@rel32@lo",
        RelocationKind::Rel32Hi => "@rel32@hi",
        RelocationKind::Rel64 => "@rel64",
        RelocationKind::GotPcRel => "@gotpcrel",
        RelocationKind::GotPcRel32Lo => "@gotpcrel32@lo",
        RelocationKind::GotPcRel32Hi => "@gotpcrel32@hi",
        RelocationKind::Rel16 => "",
    }
}

/// The expression that gives an instruction's literal.
pub(super) struct Literal {
    pub bytes: usize,
    pub text: String,
    /// If set, the instruction keeps its number, as LLVM prints it, and the expression goes into a `.reloc` after it.
    pub relocation: Option<RelocationKind>,
}

#[derive(Default)]
pub(super) struct References {
    /// The addresses that need a label, sorted.
    pub labels: Vec<u64>,
    /// By the instruction's address, sorted.
    pub literals: Vec<(u64, Literal)>,
    /// Whether the code is encoded as LLVM after 22 does it.
    pub is_later_llvm: bool,
}

/// Which part of a distance a literal holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Part {
    Low,
    High,
    Whole,
}

/// The address of an instruction, and that of its literal.
#[derive(Clone, Copy)]
struct Site {
    address: u64,
    literal: u64,
}

/// A register pair that holds the result of `s_getpc_b64`.
struct Pc {
    first: Reg,
    value: u64,
    /// The instruction that changed the low half, its literal, and whether it subtracted.
    low: Option<(Site, u32, bool)>,
}

struct Finder<'a> {
    contents: &'a Contents<'a>,
    labels: Vec<u64>,
    literals: HashMap<u64, Literal>,
    pcs: Vec<Pc>,
}

/// Where a branch goes, if a label can say so.
pub(super) fn branch_target(inst: &Inst, address: u64, target: &Target, contents: &Contents<'_>) -> Option<u64> {
    let to = inst.branch_target(address)?;
    // Assemblers would add a nop after a gfx10.1 branch with this offset to a label.
    if target.has(Feature::BranchOffsetBug) && inst.field(Field::Simm16) == Some(0x3f) {
        return None;
    }
    contents.section_at(to).filter(|&section| contents.sections[section].is_code).map(|_| to)
}

impl References {
    pub fn find(module: &Module, contents: &Contents<'_>) -> References {
        let mut finder = Finder { contents, labels: Vec::new(), literals: HashMap::new(), pcs: Vec::new() };
        let (mut is_later_llvm, may_be_later) = (None, module.target.has(Feature::Vop3Literals));
        for section in contents.sections.iter().filter(|section| section.is_code) {
            let Ok(()) = each_instruction(module, section, section.range(), |address, inst, target| {
                finder.labels.extend(branch_target(inst, address, target, contents));
                finder.instruction(inst, address);
                // Only VOP3 and its kin have unused sources, and only from gfx10 on are they filled.
                if is_later_llvm.is_none() && may_be_later && inst.is_valu() && inst.size() > 4 {
                    is_later_llvm = inst.with_unused_sources_filled().map(|filled| filled.words() == inst.words());
                }
                Ok::<(), Infallible>(())
            });
        }
        let Finder { mut labels, literals, .. } = finder;
        let in_data = contents.links.in_data.values().filter_map(|special| match special {
            Special::Link(link) => Some(link),
            Special::Descriptor(_) => None,
        });
        let referents = in_data.chain(contents.links.in_code.values()).map(|link| &link.referent);
        for referent in referents.chain(contents.links.got.values()) {
            if let Referent::Address(address) = referent {
                labels.push(*address);
            }
        }
        labels.sort_unstable();
        labels.dedup();
        let mut literals: Vec<_> = literals.into_iter().collect();
        literals.sort_unstable_by_key(|&(address, _)| address);
        References { labels, literals, is_later_llvm: is_later_llvm.unwrap_or(false) }
    }
}

impl Finder<'_> {
    fn instruction(&mut self, inst: &Inst, address: u64) {
        let end = address + u64::from(inst.size());
        if !self.contents.links.in_code.is_empty() {
            self.relocation(address, end);
        }
        match inst.kind() {
            Kind::GetPc => {
                if let Some(Operand::Regs(pair)) = inst.operand(Role::Dst) {
                    self.pcs.retain(|pc| !Regs::new(pc.first, 2).overlaps(pair));
                    self.pcs.push(Pc { first: pair.first, value: end, low: None });
                }
            }
            Kind::AddPc => {
                if let (Some(Operand::Const(distance)), 8..) = (inst.operand(Role::Src0), inst.size()) {
                    let distance = if inst.size() == 8 { distance as i32 as u64 } else { distance };
                    self.spell(Site { address, literal: address + 4 }, end, Part::Whole, end, distance, false);
                }
            }
            _ if self.pcs.is_empty() => {}
            Kind::Branch | Kind::SetPc | Kind::EndPgm => self.pcs.clear(),
            Kind::Arith(Arith::SignExtend16) if inst.operand(Role::Dst) == inst.operand(Role::Src0) => {}
            kind => {
                let kept = match kind {
                    Kind::Arith(arith) if inst.unit() == Unit::Salu => self.arithmetic(inst, arith, address),
                    _ => None,
                };
                for access in inst.accesses().iter().filter(|access| access.mode.contains(crate::reg::Mode::WRITE)) {
                    self.pcs.retain(|pc| Some(pc.first) == kept || !Regs::new(pc.first, 2).overlaps(access.regs()));
                }
            }
        }
    }

    /// A relocation's addend holds the distance from `s_getpc_b64`, which an edit may change.
    fn relocation(&mut self, address: u64, end: u64) {
        let links = &self.contents.links.in_code;
        let Some((at, link)) = (address + 4..end).step_by(4).find_map(|at| Some((at, links.get(&at)?))) else { return };
        let is_relative = suffix(link.kind).contains("rel");
        let text = match self.pcs.last().filter(|_| is_relative) {
            Some(pc) => {
                self.labels.push(pc.value);
                let link = Link { addend: link.addend.wrapping_sub((at - pc.value) as i64), ..link.clone() };
                format!("{link}+(.+{}-{})", at - address, Label(pc.value))
            }
            None => link.to_string(),
        };
        self.literals.insert(address, Literal { bytes: link.kind.size(), text, relocation: None });
    }

    /// Follows an addition to a PC. Returns the pair whose high half is still to come.
    fn arithmetic(&mut self, inst: &Inst, arith: Arith, address: u64) -> Option<Reg> {
        let end = address + u64::from(inst.size());
        let site = Site { address, literal: address + 4 };
        let has_literal = inst.size() > 4;
        let is_sub = matches!(arith, Arith::Sub | Arith::SubBorrow);
        let (source, constant) = match (inst.operand(Role::Src0)?, inst.operand(Role::Src1)?) {
            (Operand::Regs(source), Operand::Const(constant)) => (source, constant),
            (Operand::Const(constant), Operand::Regs(source)) if !is_sub => (source, constant),
            // Tensile computes a long branch's distance in a register of its own, as `label` plus 4.
            (Operand::Const(distance), Operand::Const(4)) if arith == Arith::Add && has_literal => {
                let to = site.literal.wrapping_add(distance as i32 as u64);
                let follows_pc = self.pcs.last()?.value == address;
                if follows_pc && self.contents.section_at(to) == self.contents.section_at(address) {
                    self.labels.push(to);
                    self.literals.entry(address).or_insert(Literal {
                        bytes: 4,
                        text: Label(to).to_string(),
                        relocation: Some(RelocationKind::Rel32),
                    });
                }
                return None;
            }
            _ => return None,
        };
        let half = u16::from(matches!(arith, Arith::AddCarry | Arith::SubBorrow));
        let pc = self.pcs.iter_mut().find(|pc| pc.first.0 + half == source.first.0)?;
        let value = pc.value;
        match (arith, source.count, pc.low) {
            (Arith::Add | Arith::Sub, 1, None) if has_literal => {
                pc.low = Some((site, constant as u32, is_sub));
                return Some(pc.first);
            }
            (Arith::Add | Arith::Sub, 2, None) if has_literal => {
                self.spell(site, end, Part::Whole, value, constant, is_sub);
            }
            (Arith::AddCarry | Arith::SubBorrow, 1, Some((low_site, low, was_sub))) if was_sub == is_sub => {
                pc.low = None;
                let distance = constant << 32 | u64::from(low);
                self.spell(low_site, low_site.literal + 4, Part::Low, value, distance, is_sub);
                if has_literal {
                    self.spell(site, end, Part::High, value, distance, is_sub);
                }
            }
            _ => {}
        }
        None
    }

    /// Spells a literal that is added to, or subtracted from, the PC value `pc`.
    fn spell(&mut self, site: Site, end: u64, part: Part, pc: u64, distance: u64, is_sub: bool) {
        let to = if is_sub { pc.wrapping_sub(distance) } else { pc.wrapping_add(distance) };
        let section = self.contents.section_at(to);
        let bytes = (end - site.literal) as usize;
        let through_got = self.contents.links.got.get(&to);
        // No relocation gives a negated distance.
        let (text, relocation) = if is_sub && section.is_some() && section == self.contents.section_at(site.address) {
            let distance = format!("{}-{}", Label(pc), Label(to));
            match part {
                Part::Low => (format!("({distance})&4294967295"), None),
                Part::High => (format!("({distance})>>32"), None),
                Part::Whole => (distance, None),
            }
        } else if is_sub || section.is_none() && through_got.is_none() {
            return;
        } else {
            let kind = match (through_got, part) {
                (Some(_), Part::Low) => RelocationKind::GotPcRel32Lo,
                (Some(_), Part::High) => RelocationKind::GotPcRel32Hi,
                (Some(_), Part::Whole) => RelocationKind::GotPcRel,
                (None, Part::High) => RelocationKind::Rel32Hi,
                (None, _) if bytes == 8 => RelocationKind::Rel64,
                (None, _) => RelocationKind::Rel32Lo,
            };
            match through_got {
                // Through `.reloc`, llvm-mc would make an entry for the helper symbol instead.
                Some(referent) => (format!("{referent}{}+(.+4-{})", suffix(kind), Label(pc)), None),
                None => (format!("{}+(.-{bytes}-{})", Label(to), Label(pc)), Some(kind)),
            }
        };
        if !self.literals.contains_key(&site.address) {
            self.labels.extend([pc].into_iter().chain(section.map(|_| to)));
            self.literals.insert(site.address, Literal { bytes, text, relocation });
        }
    }
}
