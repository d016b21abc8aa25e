//! Finds the operands that stand for addresses, and spells them with labels.

use super::code::each_instruction;
use super::contents::{Contents, Link, Referent, Special};
use crate::class::Arith;
use crate::object::RelocationKind;
use crate::pc_relative::{Addend, PcTracker, PcUse, Usage};
use crate::{Feature, Field, Inst, Kind, Module, Operand, Role, Target, Unit};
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

struct Finder<'a> {
    contents: &'a Contents<'a>,
    labels: Vec<u64>,
    literals: HashMap<u64, Literal>,
    pcs: PcTracker,
    /// For each PC, the last literal that went into its low half, until the carry follows.
    low_halves: HashMap<u64, (Site, Addend)>,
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
        let (labels, literals, pcs, low_halves) = Default::default();
        let mut finder = Finder { contents, labels, literals, pcs, low_halves };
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
        let (site, end) = (Site { address, literal: address + 4 }, inst.next_pc(address));
        if !self.contents.links.in_code.is_empty() {
            self.relocation(address, end);
        }
        if let Some(used) = self.pcs.step(inst, address) {
            return self.arithmetic(inst, site, used);
        }
        let has_literal = inst.size() > 4;
        match inst.kind() {
            Kind::AddPc if has_literal => {
                if let Some(Operand::Const(distance)) = inst.operand(Role::Src0) {
                    let distance = if inst.size() == 8 { distance as i32 as u64 } else { distance };
                    self.spell(site, end, Part::Whole, end, distance, false);
                }
            }
            Kind::Arith(Arith::Add) if has_literal && self.pcs.latest_pc() == Some(address) => {
                self.separate_distance(inst, site);
            }
            _ => {}
        }
    }

    /// A relocation's addend holds the distance from `s_getpc_b64`, which an edit may change.
    fn relocation(&mut self, address: u64, end: u64) {
        let links = &self.contents.links.in_code;
        let Some((at, link)) = (address + 4..end).step_by(4).find_map(|at| Some((at, links.get(&at)?))) else { return };
        let is_relative = suffix(link.kind).contains("rel");
        let text = match self.pcs.latest_pc().filter(|_| is_relative) {
            Some(pc) => {
                self.labels.push(pc);
                let link = Link { addend: link.addend.wrapping_sub((at - pc) as i64), ..link.clone() };
                format!("{link}+(.+{}-{})", at - address, Label(pc))
            }
            None => link.to_string(),
        };
        self.literals.insert(address, Literal { bytes: link.kind.size(), text, relocation: None });
    }

    /// Tensile computes a long branch's distance in a register of its own, as `label` plus 4.
    fn separate_distance(&mut self, inst: &Inst, site: Site) {
        let operands = (inst.unit(), inst.operand(Role::Src0), inst.operand(Role::Src1));
        let (Unit::Salu, Some(Operand::Const(distance)), Some(Operand::Const(4))) = operands else { return };
        let to = site.literal.wrapping_add(distance as i32 as u64);
        if self.contents.section_at(to) == self.contents.section_at(site.address) {
            self.labels.push(to);
            let literal = Literal { bytes: 4, text: Label(to).to_string(), relocation: Some(RelocationKind::Rel32) };
            self.literals.entry(site.address).or_insert(literal);
        }
    }

    /// Spells the literals of an addition to a PC, once both halves of the distance are known.
    fn arithmetic(&mut self, inst: &Inst, site: Site, used: PcUse) {
        let Some(addend @ Addend { value, is_subtracted, .. }) = Addend::of(inst) else { return };
        let (pc, end, has_literal) = (used.pc(), inst.next_pc(site.address), inst.size() > 4);
        let is_64_bit = inst.regs(Role::Dst).is_some_and(|result| result.count == 2);
        match (used.usage, self.low_halves.remove(&pc)) {
            (Usage::Offset, _) if has_literal && is_64_bit => {
                self.spell(site, end, Part::Whole, pc, value, is_subtracted);
            }
            (Usage::Offset, _) if has_literal => _ = self.low_halves.insert(pc, (site, addend)),
            (Usage::Carry, Some((low_site, low))) if low.is_subtracted == is_subtracted => {
                let distance = value << 32 | u64::from(low.value as u32);
                self.spell(low_site, low_site.literal + 4, Part::Low, pc, distance, is_subtracted);
                if has_literal {
                    self.spell(site, end, Part::High, pc, distance, is_subtracted);
                }
            }
            _ => {}
        }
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
