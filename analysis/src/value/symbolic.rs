//! Executes scalar instructions on [`Term`]s.

use super::arithmetic::field_mask;
use super::terms::{Term, Terms};
use super::word::Value;
use super::{scalars, source_roles};
use decoder::class::{Arith, Relation};
use decoder::{Inst, Kind, Operand, Reg, Regs, Role, Traits, Unit};

/// The terms in some scalar registers. Any other holds something unknown, which gets a term when it is first read.
#[derive(Clone, Copy)]
pub(crate) struct TermRegisters {
    /// The [`scalars`] that have a term.
    named: u128,
    /// By the position of a register in that set.
    terms: [Term; 128],
}

impl Default for TermRegisters {
    fn default() -> TermRegisters {
        TermRegisters { named: 0, terms: [Term::ZERO; 128] }
    }
}

impl TermRegisters {
    pub fn get(&self, reg: Reg) -> Option<Term> {
        scalars::position(reg).filter(|position| self.named >> position & 1 != 0).map(|position| self.terms[position])
    }

    /// The [`scalars`] that have a term here, and another or none in `other`.
    pub fn differences(&self, other: &TermRegisters) -> u128 {
        let differs = |&reg: &Reg| self.get(reg) != other.get(reg);
        scalars::iter(self.named).filter(differs).fold(0, |all, reg| all | scalars::bit(reg))
    }

    /// Keeps only the registers in a set of [`scalars`].
    pub fn retain(&mut self, kept: u128) {
        self.named &= kept;
    }

    /// Leaves a term in each of some [`scalars`] and in no other, so that all later blocks find the same one.
    pub fn name_only(&mut self, terms: &mut Terms, kept: u128) {
        self.retain(kept);
        scalars::iter(kept & !self.named).for_each(|reg| _ = self.read(terms, Regs::one(reg)));
    }

    /// Writes one register with a word, or two with a lane mask.
    pub fn write(&mut self, terms: &mut Terms, regs: Regs, term: Term) {
        self.write_words(regs, if regs.count == 2 { terms.halves(term) } else { [term; 2] });
    }

    fn write_words(&mut self, regs: Regs, words: [Term; 2]) {
        for (reg, term) in regs.iter().zip(words) {
            if let Some(position) = scalars::position(reg) {
                self.named |= 1 << position;
                self.terms[position] = term;
            }
        }
    }

    /// Reads one register as a word, or two as a lane mask.
    pub fn read(&mut self, terms: &mut Terms, regs: Regs) -> Term {
        if regs.count == 2 {
            let halves = [0, 1].map(|half| self.read(terms, Regs::one(Reg(regs.first.0 + half))));
            return terms.mask(halves);
        }
        self.get(regs.first).unwrap_or_else(|| {
            let term = terms.unknown(if regs.first == Reg::SCC { Value::BOOLEAN } else { Value::ANY });
            self.write(terms, regs, term);
            term
        })
    }

    /// Executes an instruction for which [`is_followed`] holds. SCC is left unknown unless it is among the `used` [`scalars`].
    pub fn step(&mut self, terms: &mut Terms, inst: &Inst, used: u128) {
        let Kind::Arith(arith) = inst.kind() else { return };
        let operands = source_roles(arith).map(|role| inst.operand(role));
        let destination = inst.regs(Role::Dst).unwrap_or(Regs::NONE);
        let is_wide = destination.count == 2 || operands.iter().any(is_wide);
        let mut execution =
            Execution { terms, registers: self, is_wide, needs_scc: used & scalars::bit(Reg::SCC) != 0 };
        let outputs = execution.outputs(inst, arith, operands).unwrap_or_default();
        self.retain(!scalars::written_by(inst));
        if let Some(exec) = outputs.exec {
            self.write_words(Regs::new(Reg::EXEC_LO, 1 + u16::from(is_wide)), exec);
        }
        if let Some(result) = outputs.result {
            self.write_words(destination, result);
        }
        if let Some(scc) = outputs.scc {
            self.write(terms, Regs::one(Reg::SCC), scc);
        }
    }
}

/// Whether the results of an instruction may be terms of its scalar sources.
pub(crate) fn is_followed(inst: &Inst) -> bool {
    let is_arithmetic =
        matches!(inst.kind(), Kind::Arith(arith) if !matches!(arith, Arith::AddCarry | Arith::SubBorrow));
    is_arithmetic && inst.unit() == Unit::Salu && !inst.is(Traits::UNRESOLVED | Traits::STAND_IN)
}

fn is_wide(operand: &Option<Operand>) -> bool {
    match *operand {
        Some(Operand::Regs(regs)) => regs.count > 1,
        Some(Operand::Const(value)) => value > u32::MAX.into(),
        _ => false,
    }
}

/// The low and the high word of an operand. For one of 32 bits the second means nothing.
type Words = [Term; 2];

/// What an instruction writes, as far as that is followed.
#[derive(Default)]
struct Outputs {
    result: Option<Words>,
    scc: Option<Term>,
    exec: Option<Words>,
}

/// One instruction as it is executed.
struct Execution<'a> {
    terms: &'a mut Terms,
    registers: &'a mut TermRegisters,
    /// Whether its operands have 64 bits.
    is_wide: bool,
    needs_scc: bool,
}

impl Execution<'_> {
    fn words(&mut self, operand: Option<Operand>) -> Words {
        [0, 1].map(|word| match operand {
            _ if word == 1 && !self.is_wide => Term::ZERO,
            None | Some(Operand::Null) => Term::ZERO,
            Some(Operand::Const(value)) => self.terms.constant((value >> (32 * word)) as u32),
            Some(Operand::Regs(regs)) if word < regs.count => {
                self.registers.read(self.terms, Regs::one(Reg(regs.first.0 + word)))
            }
            Some(_) => self.terms.unknown(Value::ANY),
        })
    }

    /// Applies an operation that treats all bits alike. Operands of 64 bits are lane masks, unless one is a number.
    fn on_bits(&mut self, a: Words, b: Words, operation: impl Fn(&mut Terms, Term, Term) -> Term) -> Words {
        let terms = &mut *self.terms;
        let is_number = |words: Words| {
            terms.as_constant(words[1]).is_some() && words != [Term::ZERO; 2] && words != [Term::ALL_ONES; 2]
        };
        match () {
            _ if !self.is_wide => [operation(terms, a[0], b[0]), Term::ZERO],
            _ if is_number(a) || is_number(b) => [0, 1].map(|word| operation(terms, a[word], b[word])),
            _ => {
                let (a, b) = (terms.mask(a), terms.mask(b));
                let mask = operation(terms, a, b);
                terms.halves(mask)
            }
        }
    }

    /// Applies `and`, `or` or `xor`, perhaps with the second source inverted.
    fn logic(&mut self, arith: Arith, a: Words, b: Words) -> Words {
        let (operation, inverts) = match arith {
            Arith::And | Arith::AndSaveExec => (Arith::And, false),
            Arith::AndNot | Arith::AndNotSaveExec => (Arith::And, true),
            Arith::Or | Arith::OrSaveExec => (Arith::Or, false),
            Arith::OrNot => (Arith::Or, true),
            _ => (Arith::Xor, false),
        };
        self.on_bits(a, b, |terms, a, b| {
            let b = if inverts { terms.not(b) } else { b };
            terms.apply(operation, a, b)
        })
    }

    fn compare_with_zero(&mut self, relation: Relation, words: Words) -> Term {
        let whole = if self.is_wide { self.terms.mask(words) } else { words[0] };
        self.terms.apply(Arith::Compare(relation), whole, Term::ZERO)
    }

    /// The outputs of an operation that tells in SCC whether its result is other than zero.
    fn with_nonzero_flag(&mut self, result: Words) -> Outputs {
        Outputs {
            result: Some(result),
            scc: self.needs_scc.then(|| self.compare_with_zero(Relation::Ne, result)),
            exec: None,
        }
    }

    fn outputs(&mut self, inst: &Inst, arith: Arith, operands: [Option<Operand>; 2]) -> Option<Outputs> {
        // The guides and LLVM don't agree on how a literal with its top bit set is extended to 64 bits.
        if self.is_wide && inst.literal().is_some_and(|literal| literal >> 31 != 0) {
            return None;
        }
        let [a, b] = operands.map(|operand| self.words(operand));
        let result = match arith {
            Arith::Move => return Some(Outputs { result: Some(a), ..Outputs::default() }),
            Arith::Select | Arith::MoveIf => {
                let scc = self.registers.read(self.terms, Regs::one(Reg::SCC));
                let result = self.on_bits(a, b, |terms, a, b| terms.select(scc, a, b));
                return Some(Outputs { result: Some(result), ..Outputs::default() });
            }
            Arith::AndSaveExec | Arith::AndNotSaveExec | Arith::OrSaveExec | Arith::XorSaveExec => {
                let saved = self.words(Some(Operand::Regs(Regs::EXEC)));
                let exec = self.logic(arith, a, saved);
                let saves_elsewhere = inst.regs(Role::Dst).is_none_or(|regs| !regs.overlaps(Regs::EXEC));
                let outputs = Outputs { result: Some(saved), exec: Some(exec), ..self.with_nonzero_flag(exec) };
                return saves_elsewhere.then_some(outputs);
            }
            Arith::And | Arith::AndNot | Arith::Or | Arith::OrNot | Arith::Xor => self.logic(arith, a, b),
            Arith::Not => self.logic(Arith::Xor, a, [Term::ALL_ONES; 2]),
            Arith::Compare(relation @ (Relation::Eq | Relation::Ne)) if self.is_wide => {
                let difference = self.logic(Arith::Xor, a, b);
                return Some(Outputs { scc: Some(self.compare_with_zero(relation, difference)), ..Outputs::default() });
            }
            _ if self.is_wide => return None,
            _ => return self.on_words(inst, arith, a[0], b[0]),
        };
        Some(self.with_nonzero_flag(result))
    }

    /// The outputs of an operation on numbers of 32 bits.
    fn on_words(&mut self, inst: &Inst, arith: Arith, a: Term, b: Term) -> Option<Outputs> {
        let terms = &mut *self.terms;
        let outputs =
            |result: Option<Term>, scc| Some(Outputs { result: result.map(|word| [word; 2]), scc, exec: None });
        let bit_at = |terms: &mut Terms, position| {
            let one = terms.constant(1);
            terms.apply(Arith::ShiftLeft, one, position)
        };
        let result = match arith {
            Arith::Compare(_) => return outputs(None, Some(terms.apply(arith, a, b))),
            Arith::BitCompare(is_set) => {
                let bit = bit_at(terms, b);
                let masked = terms.apply(Arith::And, a, bit);
                let relation = if is_set { Relation::Ne } else { Relation::Eq };
                return outputs(None, Some(terms.apply(Arith::Compare(relation), masked, Term::ZERO)));
            }
            Arith::BitSet(is_set) => {
                let bit = bit_at(terms, a);
                let (operation, mask) = if is_set { (Arith::Or, bit) } else { (Arith::And, terms.not(bit)) };
                return outputs(Some(terms.apply(operation, b, mask)), None);
            }
            Arith::Add | Arith::AddTo | Arith::Sub => {
                let carry = (self.needs_scc && inst.is(Traits::CARRY)).then(|| {
                    // A sum carries if one side is more than the room above the other.
                    let (room, used) = if arith == Arith::Sub { (a, b) } else { (terms.not(b), a) };
                    terms.apply(Arith::Compare(Relation::Lt { signed: false }), room, used)
                });
                return outputs(Some(terms.apply(if arith == Arith::Sub { arith } else { Arith::Add }, a, b)), carry);
            }
            Arith::Mul | Arith::MinMax(_) | Arith::SignExtend16 => {
                return outputs(Some(terms.apply(arith, a, b)), None);
            }
            Arith::PackedBitField => {
                let mask = terms.constant(field_mask(terms.as_constant(b)?));
                let shifted = terms.apply(Arith::ShiftRight, a, b);
                terms.apply(Arith::And, shifted, mask)
            }
            Arith::ShiftLeft | Arith::ShiftRight | Arith::ShiftRightSigned | Arith::Abs => terms.apply(arith, a, b),
            _ => return None,
        };
        Some(self.with_nonzero_flag([result; 2]))
    }
}
