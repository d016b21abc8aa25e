//! What is known of a 32-bit value.
//!
//! It has bounds that hold in every wave, which can rule an overlap out, and perhaps exact lanes
//! for the first wave of a workgroup, which can prove one.

use decoder::class::Arith;
use std::rc::Rc;

/// The highest value with no more bits than `most`.
fn all_ones(most: u32) -> u32 {
    u32::MAX.checked_shr(most.leading_zeros()).unwrap_or(0)
}

#[derive(Clone, PartialEq)]
pub(super) struct Value {
    pub least: u32,
    pub most: u32,
    pub lanes: Option<Rc<[u32; 64]>>,
    /// It is the high half of the LDS aperture.
    pub aperture: bool,
    /// It was written while some lanes may have been off.
    pub masked: bool,
}

impl Value {
    pub const ANY: Value = Value { least: 0, most: u32::MAX, lanes: None, aperture: false, masked: false };
    pub const APERTURE: Value = Value { aperture: true, ..Value::ANY };

    pub fn of_lanes(least: u32, most: u32, lane: impl Fn(u32) -> u32) -> Value {
        Value { least, most, lanes: Some(Rc::new(std::array::from_fn(|index| lane(index as u32)))), ..Value::ANY }
    }

    pub fn constant(value: u32) -> Value {
        Value::of_lanes(value, value, |_| value)
    }

    pub fn apply(arith: Arith, [a, b, c]: [&Value; 3]) -> Value {
        let in_two_steps = |first, second| {
            let zero = Value::constant(0);
            Value::apply(second, [&Value::apply(first, [a, b, &zero]), c, &zero])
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
            _ => Value::by_lane([a, b, c], Self::bounds(arith, a, b, c), |a, b, c| arith.apply(a, b, c)),
        }
    }

    /// Each bit is the entry of `table` that the bits of the three sources pick.
    pub fn of_table(table: u8, [a, b, c]: [&Value; 3]) -> Value {
        let bounds = (table & 1 == 0).then(|| (0, all_ones(a.most | b.most | c.most)));
        Value::by_lane([a, b, c], bounds, |a, b, c| {
            let term = |entry: u8, bit: u8, source: u32| if entry & bit != 0 { source } else { !source };
            let entries = (0..8).filter(|entry| table >> entry & 1 != 0);
            Some(entries.fold(0, |all, entry| all | term(entry, 4, a) & term(entry, 2, b) & term(entry, 1, c)))
        })
    }

    fn by_lane([a, b, c]: [&Value; 3], bounds: Option<(u32, u32)>, op: impl Fn(u32, u32, u32) -> Option<u32>) -> Value {
        let lanes = a.lanes.as_ref().zip(b.lanes.as_ref()).zip(c.lanes.as_ref()).and_then(|((a, b), c)| {
            let lanes: Option<Vec<u32>> = (0..64).map(|lane| op(a[lane], b[lane], c[lane])).collect();
            Some(Rc::new(lanes?.try_into().ok()?))
        });
        let (least, most) = bounds.unwrap_or((0, u32::MAX));
        Value { least, most, lanes, ..Value::ANY }
    }

    fn bounds(arith: Arith, a: &Value, b: &Value, c: &Value) -> Option<(u32, u32)> {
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
                Value::of_lanes(least, most, |lane| lanes[lane as usize])
            });
            let results = plain.iter().chain(&of_three).map(|&arith| (arith, Value::apply(arith, [&a, &b, &c])));
            for (arith, result) in results.chain([(TruthTable, Value::of_table(rng.random(), [&a, &b, &c]))]) {
                let within = |lane: &u32| (result.least..=result.most).contains(lane);
                assert!(result.lanes.iter().all(|lanes| lanes.iter().all(within)), "{arith:?}");
                bounded += usize::from(result.lanes.is_some() && result.most < u32::MAX);
            }
        }
        assert!(bounded > 10_000, "only {bounded} results had bounds");
    }
}
