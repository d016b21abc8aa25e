//! What is known of a 32-bit value, and the arithmetic on it.

use decoder::class::Arith;
use std::ops::RangeInclusive;
use std::rc::Rc;

/// The highest value with no more bits than `most`.
fn all_ones(most: u32) -> u32 {
    u32::MAX.checked_shr(most.leading_zeros()).unwrap_or(0)
}

/// A value whose meaning is known, though its bits are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    /// The high half of a flat address that points into LDS.
    LdsAperture,
    /// A return address, or something else that only unknown code could be at.
    ExternalCode,
}

/// What is known of 32 bits.
///
/// It has bounds that hold in every lane of every wave, which can rule an overlap out. It may also have exact lanes
/// for the first wave of a workgroup, which can prove one. A constant is a value whose bounds are equal.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value {
    least: u32,
    most: u32,
    /// A constant has none, so that it costs no allocation and has one form.
    lanes: Option<Rc<[u32; 64]>>,
    symbol: Option<Symbol>,
}

impl Value {
    /// The value of which nothing is known.
    pub const ANY: Value = Value { least: 0, most: u32::MAX, lanes: None, symbol: None };

    /// The same number in every lane of every wave.
    pub const fn constant(value: u32) -> Value {
        Value { least: value, most: value, lanes: None, symbol: None }
    }

    /// A value of which only the meaning is known. Copies keep that, and arithmetic loses it.
    pub const fn of_symbol(symbol: Symbol) -> Value {
        Value { least: 0, most: u32::MAX, lanes: None, symbol: Some(symbol) }
    }

    /// A value within `bounds`, for which `lane` gives each lane of the first wave.
    pub fn of_lanes(bounds: RangeInclusive<u32>, lane: impl Fn(u32) -> u32) -> Value {
        Value::by_lane(Some(bounds.into_inner()), |index| Some(lane(index as u32)))
    }

    /// Has exact lanes only if `lane` gives all of them.
    fn by_lane(bounds: Option<(u32, u32)>, lane: impl Fn(usize) -> Option<u32>) -> Value {
        let (least, most) = bounds.unwrap_or((0, u32::MAX));
        let mut lanes = [0; 64];
        let is_exact = least != most && (0..64).all(|index| lane(index).map(|value| lanes[index] = value).is_some());
        Value { least, most, lanes: is_exact.then(|| Rc::new(lanes)), symbol: None }
    }

    /// The number, if it is the same in every lane of every wave.
    pub fn as_constant(&self) -> Option<u32> {
        (self.least == self.most).then_some(self.least)
    }

    /// The least and the most that it can be, as unsigned numbers.
    pub fn bounds(&self) -> RangeInclusive<u32> {
        self.least..=self.most
    }

    /// The number in a lane of the first wave, if that is known.
    pub fn lane(&self, index: usize) -> Option<u32> {
        self.lanes.as_ref().map_or(self.as_constant(), |lanes| lanes.get(index).copied())
    }

    /// The first active lane, in every lane. Which one that is is known only if all are on.
    pub(super) fn first_lane(&self, all_lanes_on: bool) -> Value {
        let first = self.lane(0).filter(|_| all_lanes_on);
        Value { symbol: self.symbol, ..Value::by_lane(Some((self.least, self.most)), |_| first) }
    }

    /// The low word of the result of an operation that depends on its three sources alone.
    pub fn apply(arith: Arith, [a, b, c]: [&Value; 3]) -> Value {
        let zero = Value::constant(0);
        let in_two_steps = |first, second| Value::apply(second, [&Value::apply(first, [a, b, &zero]), c, &zero]);
        let count_lanes_from = |first: u32| {
            let below = Value::of_lanes(0..=32, |lane| lane.clamp(first, first + 32) - first);
            Value::apply(Arith::Add, [&below, b, &zero])
        };
        match arith {
            Arith::ShiftLeftAdd => in_two_steps(Arith::ShiftLeft, Arith::Add),
            Arith::ShiftLeftOr => in_two_steps(Arith::ShiftLeft, Arith::Or),
            Arith::AddShiftLeft => in_two_steps(Arith::Add, Arith::ShiftLeft),
            Arith::Add3 => in_two_steps(Arith::Add, Arith::Add),
            Arith::Or3 => in_two_steps(Arith::Or, Arith::Or),
            Arith::AndOr => in_two_steps(Arith::And, Arith::Or),
            Arith::XorAdd => in_two_steps(Arith::Xor, Arith::Add),
            Arith::MulAdd => in_two_steps(Arith::Mul, Arith::Add),
            Arith::AddTo => Value::apply(Arith::Add, [a, b, c]),
            Arith::LaneCountLow if a.least == u32::MAX => count_lanes_from(0),
            Arith::LaneCountHigh if a.least == u32::MAX => count_lanes_from(32),
            Arith::Compare(relation) => match a.as_constant().zip(b.as_constant()) {
                Some((a, b)) => Value::constant(relation.holds(a, b).into()),
                None => Value::ANY,
            },
            _ => Value::by_lane(Value::result_bounds(arith, a, b, c), |lane| {
                arith.apply(a.lane(lane)?, b.lane(lane)?, c.lane(lane)?)
            }),
        }
    }

    /// Each bit is the entry of `table` that the bits of the three sources pick.
    pub(super) fn of_table(table: u8, [a, b, c]: [&Value; 3]) -> Value {
        let keeps_zeros = table & 1 == 0;
        Value::by_lane(keeps_zeros.then(|| (0, all_ones(a.most | b.most | c.most))), |lane| {
            let (a, b, c) = (a.lane(lane)?, b.lane(lane)?, c.lane(lane)?);
            let term = |entry: u8, bit: u8, source: u32| if entry & bit != 0 { source } else { !source };
            let entries = (0..8).filter(|entry| table >> entry & 1 != 0);
            Some(entries.fold(0, |all, entry| all | term(entry, 4, a) & term(entry, 2, b) & term(entry, 1, c)))
        })
    }

    fn result_bounds(arith: Arith, a: &Value, b: &Value, c: &Value) -> Option<(u32, u32)> {
        let shifted = |value: &Value, by: &Value| {
            Some((value.least.checked_shl(by.least)?, value.most.checked_mul(1u32.checked_shl(by.most)?)?))
        };
        let lowered = |value: &Value, by: &Value| match by.most {
            ..32 => (value.least >> by.most, value.most >> by.least),
            _ => (0, value.most),
        };
        Some(match arith {
            _ if [a, b, c].iter().all(|value| value.least == value.most) => {
                arith.apply(a.least, b.least, c.least).map(|value| (value, value))?
            }
            Arith::Add => (a.least.wrapping_add(b.least), a.most.checked_add(b.most)?),
            Arith::Sub => (a.least.checked_sub(b.most)?, a.most - b.least),
            // The 24-bit multiply is among these.
            Arith::Mul if a.most | b.most < 1 << 24 => (a.least.wrapping_mul(b.least), a.most.checked_mul(b.most)?),
            Arith::And => (0, a.most.min(b.most)),
            Arith::Or => (a.least.max(b.least), a.most.saturating_add(b.most).min(all_ones(a.most | b.most))),
            Arith::Xor => (0, all_ones(a.most | b.most)),
            Arith::ShiftLeft => shifted(a, b)?,
            Arith::ShiftLeftRev => shifted(b, a)?,
            Arith::ShiftRight => lowered(a, b),
            Arith::ShiftRightRev => lowered(b, a),
            Arith::BitField | Arith::PackedBitField if b.least == b.most && c.least == c.most => {
                (0, arith.apply(all_ones(a.most), b.least, c.least)?)
            }
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::{RngExt, SeedableRng};

    /// A wrong bound would rule out an overlap that exists.
    #[test]
    fn every_lane_lies_within_the_bounds() {
        use Arith::*;
        let plain = [Add, Sub, Mul, And, Or, Xor, ShiftLeft, ShiftLeftRev, ShiftRight, ShiftRightRev];
        let of_three =
            [ShiftLeftAdd, ShiftLeftOr, AddShiftLeft, Add3, Or3, AndOr, XorAdd, MulAdd, BitField, PackedBitField];
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(0);
        let mut bounded = 0;
        for _ in 0..1000 {
            let [a, b, c] = std::array::from_fn(|_| {
                let mut number = || rng.random::<u32>() >> rng.random_range(0..32) >> rng.random_range(0..8);
                let (least, width) = (number(), number());
                let most = if rng.random() { least } else { least.saturating_add(width) };
                let lanes: [u32; 64] = std::array::from_fn(|_| rng.random_range(least..=most));
                Value::of_lanes(least..=most, |lane| lanes[lane as usize])
            });
            let results = plain.iter().chain(&of_three).map(|&arith| (arith, Value::apply(arith, [&a, &b, &c])));
            for (arith, result) in results.chain([(TruthTable, Value::of_table(rng.random(), [&a, &b, &c]))]) {
                let mut lanes = (0..64).filter_map(|lane| result.lane(lane));
                assert!(lanes.all(|lane| result.bounds().contains(&lane)), "{arith:?}");
                // A constant has no lanes of its own, so those of the sources must agree with it.
                let exact = |lane| arith.apply(a.lane(lane)?, b.lane(lane)?, c.lane(lane)?);
                assert!((0..64).filter_map(exact).all(|lane| result.bounds().contains(&lane)), "{arith:?}");
                bounded += usize::from(result.lane(0).is_some() && result.most < u32::MAX);
            }
        }
        assert!(bounded > 10_000, "only {bounded} results had bounds");
    }
}
