//! The sources of one assignment in one case, and what follows from them without the ALU: which symbol a result has.

use super::assignment::Assignment;
use super::symbols::{BitField, Interval, Symbol};
use super::tables::Table;
use super::values::{Leaf, Value, Values};
use decoder::class::{Arith, Relation};
use decoder::{Inst, Operand, Role, Traits};

pub struct Operands<'a> {
    pub inst: &'a Inst,
    pub assignment: &'a Assignment,
    /// One for each input of the assignment.
    pub leaves: &'a [Leaf],
}

impl Operands<'_> {
    pub fn in_role(&self, role: Role) -> impl Iterator<Item = Leaf> {
        let inputs = self.assignment.inputs.iter().zip(self.leaves);
        inputs.filter(move |(input, _)| input.role == role).map(|(_, &leaf)| leaf)
    }

    /// The low word of a source, be it a register or a constant.
    pub fn source(&self, values: &mut Values, role: Role) -> Leaf {
        self.in_role(role).next().unwrap_or_else(|| {
            match self.inst.halves().nth(self.assignment.half).and_then(|half| half.operands(role).next()) {
                Some(Operand::Const(word)) => Leaf::exact(values.tables.constant(word as u32)),
                Some(Operand::Null) | None => Leaf::exact(Table::ZERO),
                Some(_) => Leaf::UNKNOWN,
            }
        })
    }

    /// The symbol of the result, if the operation on the words alone gives the rest of it. `Some(None)` is no symbol.
    pub fn linear_base(&self, values: &mut Values) -> Option<Option<Symbol>> {
        let [a, b, c] = [Role::Src0, Role::Src1, Role::Src2].map(|role| self.source(values, role));
        let [factor_a, factor_b, factor_c] =
            [a, b, c].map(|leaf| values.tables.as_constant(leaf.words).filter(|_| leaf.is_exact()));
        let power = |shift: Option<u32>| shift.map(|shift| 1_u32.wrapping_shl(shift));
        let symbols = &mut values.symbols;
        Some(match self.assignment.arith? {
            Arith::Move => a.base,
            Arith::Add | Arith::AddTo | Arith::Add3 => {
                self.leaves.iter().fold(None, |sum, leaf| symbols.sum(sum, leaf.base))
            }
            Arith::Sub if a.base == b.base => None,
            Arith::Sub => {
                let negated = symbols.product(b.base, u32::MAX);
                symbols.sum(a.base, negated)
            }
            Arith::Mul if a.base.is_none() => symbols.product(b.base, factor_a?),
            Arith::Mul => symbols.product(a.base, factor_b?),
            Arith::MulAdd if a.base.or(b.base).is_none() => c.base,
            Arith::ShiftLeft => symbols.product(a.base, power(factor_b)?),
            Arith::ShiftLeftRev => symbols.product(b.base, power(factor_a)?),
            Arith::ShiftLeftAdd => {
                let shifted = symbols.product(a.base, power(factor_b)?);
                symbols.sum(shifted, c.base)
            }
            Arith::AddShiftLeft => {
                let sum = symbols.sum(a.base, b.base);
                symbols.product(sum, power(factor_c)?)
            }
            arith @ (Arith::And | Arith::Or | Arith::Xor) => {
                let (based, other) = if a.base.is_some() { (a, b) } else { (b, a) };
                let in_any_lane = |leaf: Leaf| values.tables.words(leaf.words).iter().fold(0, |all, word| all | word);
                let unknown = values.symbols.properties(based.base?).unknown_bits(in_any_lane(based));
                let keeps_unknown_bits = || values.tables.words(other.words).iter().all(|word| unknown & !word == 0);
                match (arith, in_any_lane(other) & unknown) {
                    _ if other.base.is_some() => return None,
                    (Arith::And, 0) => None,
                    (Arith::And, _) if keeps_unknown_bits() => based.base,
                    (Arith::Or | Arith::Xor, 0) => based.base,
                    _ => return None,
                }
            }
            _ => return None,
        })
    }

    /// The highest word that the result can be. It is less than any for the high word of a product, with which a division
    /// starts.
    pub fn highest_result(&self, values: &mut Values) -> u32 {
        if !self.inst.mnemonic().ends_with("_mul_hi_u32") || self.inst.is(Traits::MODIFIED) {
            return u32::MAX;
        }
        let [a, b] = [Role::Src0, Role::Src1].map(|role| self.source(values, role));
        ((u64::from(values.highest_of(a)) * u64::from(values.highest_of(b))) >> u32::BITS) as u32
    }

    /// The field of a symbol that a shift or a mask by a constant gives.
    pub fn bit_field(&self, values: &mut Values) -> Option<BitField> {
        let arith = self.assignment.arith.filter(|arith| matches!(arith, Arith::And | Arith::ShiftRight))?;
        let [a, b] = [Role::Src0, Role::Src1].map(|role| self.source(values, role));
        let (based, other) = if a.base.is_none() && arith == Arith::And { (b, a) } else { (a, b) };
        let constant = values.tables.as_constant(other.words).filter(|_| other.is_exact())?;
        let offset = values.tables.as_constant(based.words).filter(|_| values.is_uniform(based))?;
        let whole = BitField { base: based.base?, offset, shift: 0, width: u32::BITS };
        let field = values.symbols.fields.get(&whole.base).filter(|_| offset == 0).map_or(whole, |&field| field);
        if arith == Arith::And {
            let is_low_mask = constant != 0 && constant & constant.wrapping_add(1) == 0;
            return is_low_mask.then(|| BitField { width: field.width.min(constant.count_ones()), ..field });
        }
        let shift = constant % u32::BITS;
        (shift < field.width).then(|| BitField { shift: field.shift + shift, width: field.width - shift, ..field })
    }

    /// SCC after a 32-bit compare of a constant with a word that is the same in all waves.
    pub fn compare(&self, values: &mut Values, relation: Relation) -> Option<Value> {
        let [a, b] = [Role::Src0, Role::Src1].map(|role| self.source(values, role));
        let is_wide = [Role::Src0, Role::Src1].into_iter().any(|role| self.in_role(role).count() > 1);
        let (based, other) = if a.base.is_some() { (a, b) } else { (b, a) };
        if is_wide || !other.is_exact() || !values.is_uniform(based) {
            return None;
        }
        let (offset, constant) = (values.tables.as_constant(based.words)?, values.tables.as_constant(other.words)?);
        let holds =
            |word| if a.base.is_some() { relation.holds(word, constant) } else { relation.holds(constant, word) };
        let is_signed = matches!(
            relation,
            Relation::Lt { signed: true }
                | Relation::Le { signed: true }
                | Relation::Gt { signed: true }
                | Relation::Ge { signed: true }
        );
        let least = if is_signed { i32::MIN as u32 } else { 0 };
        // The outcome can change only at the constant. These are the words with the same outcome as that.
        let outcome = holds(constant);
        let first = if holds(least) == outcome { least } else { constant };
        let last = if holds(least.wrapping_sub(1)) == outcome { least.wrapping_sub(1) } else { constant };
        let sides = [!outcome, outcome].map(|scc| values.constant(scc.into()));
        if last.wrapping_add(1) == first {
            return Some(sides[1]);
        }
        let interval = Interval { first: first.wrapping_sub(offset), last: last.wrapping_sub(offset) };
        Some(values.choice_within(based.base?, interval, sides))
    }
}
