//! Scalar arithmetic on [`Value`]s: from the sources to the result, and from the result back to a source.

use super::word::{KnownBits, Value, wrapping};
use decoder::class::{Arith, Relation};

const SIGN: u32 = 1 << 31;
const NEGATIVE: Value = Value::between(SIGN, u32::MAX);
const NOT_NEGATIVE: Value = Value::between(0, SIGN - 1);

/// The low word of the result of a scalar operation, if its two sources alone decide that.
fn exact(arith: Arith, a: u32, b: u32) -> Option<u32> {
    Some(match arith {
        Arith::Add | Arith::AddTo => a.wrapping_add(b),
        Arith::Sub => a.wrapping_sub(b),
        Arith::Mul => a.wrapping_mul(b),
        Arith::And => a & b,
        Arith::AndNot => a & !b,
        Arith::Or => a | b,
        Arith::BitSet(bit) => b & !1u32.wrapping_shl(a) | u32::from(bit).wrapping_shl(a),
        Arith::Xor => a ^ b,
        Arith::ShiftLeft => a.wrapping_shl(b),
        Arith::ShiftRight => a.wrapping_shr(b),
        Arith::ShiftRightSigned => (a as i32).wrapping_shr(b) as u32,
        Arith::PackedBitField => a.wrapping_shr(b) & field_mask(b),
        Arith::Abs => (a as i32).unsigned_abs(),
        Arith::SignExtend16 => a as i16 as u32,
        Arith::Compare(relation) => relation.holds(a, b).into(),
        _ => return None,
    })
}

/// As many ones as the second source of `s_bfe_u32` gives for the width.
pub(super) fn field_mask(packed: u32) -> u32 {
    !u32::MAX.unbounded_shl(packed >> 16 & 0x7f)
}

/// How one number may stand to another: a [`Relation`], its opposite, or either with its sides swapped.
#[derive(Clone, Copy)]
pub(super) struct Orders {
    less: bool,
    equal: bool,
    greater: bool,
    signed: bool,
}

impl Orders {
    /// Those in which `relation` has this outcome.
    pub fn of(relation: Relation, outcome: bool) -> Orders {
        let allows = |a, b| relation.holds(a, b) == outcome;
        let signed = allows(u32::MAX, 0) != allows(1, 0);
        Orders { less: allows(0, 1), equal: allows(0, 0), greater: allows(1, 0), signed }
    }

    pub fn swapped(self) -> Orders {
        Orders { less: self.greater, greater: self.less, ..self }
    }

    /// The numbers that stand so to some number of `right`.
    pub fn left_of(self, right: &Value) -> Value {
        if !self.less && !self.greater {
            return *right;
        }
        // With the sign bit flipped, the signed order is the unsigned one.
        let flip = if self.signed { SIGN } else { 0 };
        let flipped = right.ranges().flat_map(|(first, last)| wrapping(first ^ flip, last ^ flip));
        let (least, most) = flipped.fold((u32::MAX, 0), |(least, most), range| (least.min(range.0), most.max(range.1)));
        let below = most.checked_sub(1).filter(|_| self.less).map(|last| (0, last));
        let above = least.checked_add(1).filter(|_| self.greater).map(|first| (first, u32::MAX));
        let unequal = below.into_iter().chain(above).flat_map(|(first, last)| wrapping(first ^ flip, last ^ flip));
        Value::new(unequal.chain(right.ranges().filter(|_| self.equal)), KnownBits::NONE)
    }
}

impl Value {
    /// The low word of the result of a scalar operation that depends on its two sources alone.
    pub fn apply(arith: Arith, a: &Value, b: &Value) -> Value {
        if a.is_impossible() || b.is_impossible() {
            return Value::IMPOSSIBLE;
        }
        if let Some((a, b)) = a.as_constant().zip(b.as_constant())
            && let Some(result) = exact(arith, a, b)
        {
            return Value::constant(result);
        }
        if let Some(left) = a.few()
            && let Some(right) = b.few()
            && exact(arith, 0, 0).is_some()
        {
            return Value::one_of(left.flat_map(|a| right.clone().filter_map(move |b| exact(arith, a, b))));
        }
        let shift = b.as_constant().map(|amount| amount % 32);
        match (arith, shift) {
            // The commonest case, which needs no arithmetic.
            (Arith::Add | Arith::Sub | Arith::Xor, _) if *a == Value::ANY || *b == Value::ANY => Value::ANY,
            (Arith::Add | Arith::AddTo, _) => a.plus(b),
            (Arith::Sub, _) => a.plus(&b.negated()),
            (Arith::Mul, _) => a.times(b),
            (Arith::And, _) => a.and(b),
            (Arith::AndNot, _) => a.and(&b.not()),
            (Arith::Or, _) => a.not().and(&b.not()).not(),
            (Arith::BitSet(bit), _) if let Some(place) = a.as_constant() => {
                Value::apply(if bit { Arith::Or } else { Arith::AndNot }, b, &Value::constant(1u32.wrapping_shl(place)))
            }
            (Arith::Xor, _) => a.xor(b),
            (Arith::ShiftLeft, Some(shift)) => a.shifted_left(shift),
            (Arith::ShiftRight, Some(shift)) => a.shifted_right(shift),
            (Arith::ShiftRight, None) => Value::between(0, *a.bounds().end()),
            (Arith::ShiftRightSigned, Some(shift)) => {
                let negative = a.meet(&NEGATIVE).not().shifted_right(shift).not();
                a.meet(&NOT_NEGATIVE).shifted_right(shift).join(&negative)
            }
            (Arith::Abs, _) => a.meet(&NOT_NEGATIVE).join(&a.meet(&NEGATIVE).negated()),
            (Arith::SignExtend16, _) => Value::new(wrapping(i16::MIN as u32, i16::MAX as u32), KnownBits::NONE),
            (Arith::MinMax(relation), _) => {
                let first = a.meet(&Orders::of(relation, true).left_of(b));
                first.join(&b.meet(&Orders::of(relation, false).swapped().left_of(a)))
            }
            (Arith::Compare(_), _) if *a == Value::ANY && *b == Value::ANY => Value::BOOLEAN,
            (Arith::Compare(relation), _) => {
                match [false, true].map(|outcome| a.overlaps(&Orders::of(relation, outcome).left_of(b))) {
                    [true, true] => Value::BOOLEAN,
                    [_, holds] => Value::constant(holds.into()),
                }
            }
            _ => Value::ANY,
        }
    }

    /// What is left of the source at `position`, 0 or 1, if an operation on `sources` gives `result`.
    pub(super) fn source_for(arith: Arith, sources: [&Value; 2], position: usize, result: &Value) -> Value {
        let (source, other) = (sources[position], sources[1 - position]);
        if source.as_constant().is_some() {
            return *source;
        }
        if let Some(numbers) = source.few() {
            return Value::one_of(numbers.filter(|&number| {
                let (tried, mut sources) = (Value::constant(number), sources);
                sources[position] = &tried;
                Value::apply(arith, sources[0], sources[1]).overlaps(result)
            }));
        }
        let shift = other.as_constant().filter(|_| position == 0).map(|amount| amount % 32);
        source.meet(&match (arith, shift) {
            (Arith::Add, _) => result.plus(&other.negated()),
            (Arith::Sub, _) if position == 0 => result.plus(other),
            (Arith::Sub, _) => other.plus(&result.negated()),
            (Arith::And, _) => result.before_and(other),
            (Arith::Or, _) => result.not().before_and(&other.not()).not(),
            (Arith::Xor, _) => result.xor(other),
            (Arith::ShiftRight | Arith::ShiftRightSigned, Some(shift)) => {
                // Each sign on its own, since the bits that the shift back loses must all be the same.
                let most = if arith == Arith::ShiftRight { u32::MAX >> shift } else { (SIGN - 1) >> shift };
                let unshifted = |result: Value| {
                    let lost_bits = Value::between(0, !(u32::MAX << shift));
                    result.meet(&Value::between(0, most)).shifted_left(shift).plus(&lost_bits)
                };
                let negative =
                    if arith == Arith::ShiftRight { Value::IMPOSSIBLE } else { unshifted(result.not()).not() };
                unshifted(*result).join(&negative)
            }
            (Arith::ShiftLeft, Some(shift)) if source.bounds().end().leading_zeros() >= shift => {
                result.shifted_right(shift)
            }
            (Arith::Compare(relation), _) if let Some(outcome) = result.as_constant() => {
                let orders = Orders::of(relation, outcome != 0);
                if position == 0 { orders.left_of(other) } else { orders.swapped().left_of(other) }
            }
            _ => Value::ANY,
        })
    }

    fn not(&self) -> Value {
        Value::new(self.ranges().map(|(first, last)| (!last, !first)), self.bits.inverted())
    }

    fn negated(&self) -> Value {
        self.not().plus(&Value::constant(1))
    }

    fn plus(&self, other: &Value) -> Value {
        let pairs = self.ranges().flat_map(|a| other.ranges().map(move |b| (a, b)));
        let sums = pairs.flat_map(|(a, b)| match (a.1 - a.0).checked_add(b.1 - b.0) {
            Some(_) => wrapping(a.0.wrapping_add(b.0), a.1.wrapping_add(b.1)),
            None => wrapping(0, u32::MAX),
        });
        // A carry may come from the lowest unknown bit.
        let low_bits = !u32::MAX.unbounded_shl((self.bits.mask() & other.bits.mask()).trailing_ones());
        Value::new(sums, KnownBits::of(self.bits.ones.wrapping_add(other.bits.ones), low_bits))
    }

    fn times(&self, other: &Value) -> Value {
        let (a, b) = (self.bounds(), other.bounds());
        let range = a.end().checked_mul(*b.end()).map_or((0, u32::MAX), |most| (a.start() * b.start(), most));
        let low_zeros = self.bits.zeros.trailing_ones() + other.bits.zeros.trailing_ones();
        Value::new([range], KnownBits::of(0, !u32::MAX.unbounded_shl(low_zeros)))
    }

    fn and(&self, other: &Value) -> Value {
        let keeps = |mask: &Value, value: &Value| mask.bits.ones | value.bits.zeros == u32::MAX;
        match () {
            _ if keeps(other, self) => *self,
            _ if keeps(self, other) => *other,
            _ => {
                let bits =
                    KnownBits { zeros: self.bits.zeros | other.bits.zeros, ones: self.bits.ones & other.bits.ones };
                Value::new([(0, *self.bounds().end().min(other.bounds().end()))], bits)
            }
        }
    }

    /// The numbers that give one of these when they are anded with `mask`.
    fn before_and(&self, mask: &Value) -> Value {
        let bits = KnownBits { zeros: self.bits.zeros & mask.bits.ones, ones: self.bits.ones };
        if *mask == Value::ALL_ONES { *self } else { Value::new([(*self.bounds().start(), u32::MAX)], bits) }
    }

    fn xor(&self, other: &Value) -> Value {
        match (self.as_constant(), other.as_constant()) {
            (_, Some(0)) => *self,
            (Some(0), _) => *other,
            (_, Some(u32::MAX)) => self.not(),
            (Some(u32::MAX), _) => other.not(),
            _ => {
                Value::with_bits(KnownBits::of(self.bits.ones ^ other.bits.ones, self.bits.mask() & other.bits.mask()))
            }
        }
    }

    fn shifted_left(&self, shift: u32) -> Value {
        let shifted = self.ranges().flat_map(|(first, last)| match (last - first).leading_zeros() >= shift {
            true => wrapping(first << shift, last << shift),
            false => wrapping(0, u32::MAX),
        });
        Value::new(shifted, KnownBits { zeros: !(!self.bits.zeros << shift), ones: self.bits.ones << shift })
    }

    fn shifted_right(&self, shift: u32) -> Value {
        let bits = KnownBits { zeros: self.bits.zeros >> shift, ones: self.bits.ones >> shift };
        Value::new(self.ranges().map(|(first, last)| (first >> shift, last >> shift)), bits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    /// Numbers near the places where a range or a sign wraps around.
    fn number(rng: &mut ChaCha8Rng) -> u32 {
        let small = rng.random::<u32>() >> rng.random_range(0..32) >> rng.random_range(0..32);
        [small, !small, SIGN ^ small, SIGN ^ !small][rng.random_range(0..4)]
    }

    /// A random value that can be `member`.
    fn around(member: u32, rng: &mut ChaCha8Rng) -> Value {
        let mut width = || rng.random::<u32>() >> 1 >> rng.random_range(0..32) >> rng.random_range(0..32);
        let own = wrapping(member.wrapping_sub(width()), member.wrapping_add(width()));
        let others: Vec<_> = (0..rng.random_range(0..8) / 2).flat_map(|_| wrapping(number(rng), number(rng))).collect();
        let mask = if rng.random() { number(rng) } else { 0 };
        Value::new(own.chain(others), KnownBits::of(member, mask))
    }

    /// A number that is wrongly left out would drop a path that can happen.
    #[test]
    fn no_operation_loses_a_number_in_either_direction() {
        use Arith::*;
        use Relation::*;
        let ordered = [false, true].map(|signed| [Lt { signed }, Le { signed }, Gt { signed }, Ge { signed }]);
        let compares = ordered.into_iter().flatten().chain([Eq, Ne]).map(Compare);
        let plain = [Add, Sub, Mul, And, Or, Xor, ShiftLeft, ShiftRight, ShiftRightSigned, Abs, SignExtend16];
        let (mut rng, mut narrowed) = (ChaCha8Rng::seed_from_u64(0), 0);
        for arith in
            plain.into_iter().chain([AndNot, BitSet(false), BitSet(true)]).chain(compares).cycle().take(100_000)
        {
            let numbers = [number(&mut rng), number(&mut rng)];
            let [a, b] = numbers.map(|number| around(number, &mut rng));
            let outcome = exact(arith, numbers[0], numbers[1]).unwrap();
            assert!(a.join(&b).contains(numbers[1]) && a.meet(&around(numbers[0], &mut rng)).contains(numbers[0]));
            assert!(Value::apply(arith, &a, &b).contains(outcome), "{arith:?} {numbers:x?} {a:x?} {b:x?}");
            let result = around(outcome, &mut rng);
            for (position, before) in [a, b].iter().enumerate() {
                let source = Value::source_for(arith, [&a, &b], position, &result);
                assert!(source.contains(numbers[position]), "{arith:?} {numbers:x?} {a:x?} {b:x?} {result:x?}");
                narrowed += usize::from(source != *before);
            }
        }
        assert!(narrowed > 5_000, "only {narrowed} sources were narrowed");
    }
}
