//! What the outcomes of scalar compares show of SGPRs whose values are unknown.

use super::scalars;
use decoder::class::{Arith, Relation};
use decoder::{Inst, Kind, Operand, Reg, Regs, Role, Traits, Unit};

/// The right side of a [`Comparison`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparand {
    /// An inline constant or a literal.
    Constant(u32),
    /// Another SGPR, whose value is unknown too.
    Register(Reg),
}

/// Something that a branch can test: an SGPR against a constant or another SGPR, or SCC against 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Comparison {
    left: Reg,
    relation: Relation,
    right: Comparand,
}

/// A comparison, and whether it holds on some path.
pub type Outcome = (Comparison, bool);

impl Comparison {
    /// The test that SCC is set.
    pub const SCC: Comparison = Comparison { left: Reg::SCC, relation: Relation::Ne, right: Comparand::Constant(0) };

    /// What an instruction tests, if it is a 32-bit `s_cmp` of a numbered SGPR.
    pub fn of(inst: &Inst) -> Option<Comparison> {
        let (Kind::Arith(Arith::Compare(relation)), Unit::Salu) = (inst.kind(), inst.unit()) else { return None };
        let one_sgpr = |regs: Regs| (regs.count == 1 && regs.first < Reg::VCC_LO).then_some(regs.first);
        let right = match inst.operand(Role::Src1)? {
            Operand::Const(value) if !inst.is(Traits::UNRESOLVED) => Comparand::Constant(value as u32),
            Operand::Regs(regs) => Comparand::Register(one_sgpr(regs)?),
            _ => return None,
        };
        Some(Comparison { left: one_sgpr(inst.regs(Role::Src0)?)?, relation, right })
    }

    /// The registers that it reads, as a set of [`scalars`].
    pub(crate) fn regs(self) -> u128 {
        match self.right {
            Comparand::Constant(_) => scalars::bit(self.left),
            Comparand::Register(right) => scalars::bit(self.left) | scalars::bit(right),
        }
    }

    fn constant(self) -> Option<u32> {
        if let Comparand::Constant(value) = self.right { Some(value) } else { None }
    }

    /// Whether some values give it the outcome `holds`, and agree with all that is `known` of the same registers.
    pub fn can_be(self, holds: bool, known: &[Outcome]) -> bool {
        let has_same_regs = |(other, _): &Outcome| other.left == self.left && other.regs() == self.regs();
        let has_same_form = |(other, _): &Outcome| other.constant().is_some() == self.constant().is_some();
        let related = || known.iter().copied().filter(has_same_regs).filter(has_same_form).chain([(self, holds)]);
        let satisfies = |left: u32, right: u32| {
            related().all(|(test, outcome)| test.relation.holds(left, test.constant().unwrap_or(right)) == outcome)
        };
        // The outcomes change only at the constants and at the ends of the signed and unsigned ranges.
        let edges = || related().filter_map(|(test, _)| test.constant()).chain([0, 1 << 31]);
        let candidates = || edges().flat_map(|edge| [edge.wrapping_sub(1), edge, edge.wrapping_add(1)]);
        candidates().any(|left| match self.right {
            Comparand::Constant(right) => satisfies(left, right),
            Comparand::Register(_) => candidates().any(|right| satisfies(left, right)),
        })
    }
}
