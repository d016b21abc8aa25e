//! What is known of a 32-bit value: the ranges that it lies in, and its known bits.

use std::ops::RangeInclusive;

/// Enough for what the cases of a small `switch` leave, in any order. Beyond it the nearest ranges become one.
const MOST_RANGES: usize = 6;

/// The first and the last of some unsigned numbers.
pub(super) type Range = (u32, u32);

/// The highest value with no more bits than `most`.
const fn all_ones(most: u32) -> u32 {
    u32::MAX.unbounded_shr(most.leading_zeros())
}

/// The numbers from `first` up to `last`, which wrap around if that is less.
pub(super) fn wrapping(first: u32, last: u32) -> impl Iterator<Item = Range> {
    let (low, high) = if first <= last { ((first, last), None) } else { ((0, last), Some((first, u32::MAX))) };
    std::iter::once(low).chain(high)
}

/// A value whose meaning is known, though its bits are not.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Symbol {
    /// The high half of a flat address that points into LDS.
    LdsAperture,
    /// A return address, or something else that only unknown code could be at.
    ExternalCode,
}

/// The bits that are known to be clear, and those that are known to be set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) struct KnownBits {
    pub zeros: u32,
    pub ones: u32,
}

impl KnownBits {
    pub const NONE: KnownBits = KnownBits { zeros: 0, ones: 0 };

    /// The bits under `mask` are those of `value`.
    pub const fn of(value: u32, mask: u32) -> KnownBits {
        KnownBits { zeros: !value & mask, ones: value & mask }
    }

    /// The high bits that all numbers of a range share.
    const fn of_range((first, last): Range) -> KnownBits {
        KnownBits::of(first, !all_ones(first ^ last))
    }

    pub fn mask(self) -> u32 {
        self.zeros | self.ones
    }

    pub fn inverted(self) -> KnownBits {
        KnownBits { zeros: self.ones, ones: self.zeros }
    }

    /// What holds of a value that has these bits and the others too.
    fn meet(self, other: KnownBits) -> KnownBits {
        KnownBits { zeros: self.zeros | other.zeros, ones: self.ones | other.ones }
    }

    /// What holds of a value that has these bits or the others.
    pub fn join(self, other: KnownBits) -> KnownBits {
        KnownBits { zeros: self.zeros & other.zeros, ones: self.ones & other.ones }
    }

    /// The least number from `first` on that has these bits.
    fn least_from(self, first: u32) -> Option<u32> {
        let wrong = (first ^ self.ones) & self.mask();
        // The highest wrong bit, and all below it.
        let low = all_ones(wrong);
        let is_too_high = first & low > self.ones & low;
        // Then only a carry into the unknown bits above it can clear that bit.
        let high = if is_too_high { (first | self.mask() | low).checked_add(1)? } else { first & !low };
        Some(high & !self.mask() | self.ones)
    }

    /// The range without the numbers at its ends that lack these bits.
    fn trim(self, (first, last): Range) -> Option<Range> {
        if self.mask() == 0 {
            return (first <= last).then_some((first, last));
        }
        let (first, last) = (self.least_from(first)?, !self.inverted().least_from(!last)?);
        (first <= last).then_some((first, last))
    }
}

/// What is known of 32 bits: they are a number in one of a few ranges, and have some known bits.
///
/// The ranges are unsigned. A signed range around zero is two of them, and so is all but one number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value {
    /// The first `count` are sorted and apart, and their ends have the known bits. The others are zero.
    ranges: [Range; MOST_RANGES],
    count: u8,
    pub(super) bits: KnownBits,
    symbol: Option<Symbol>,
}

impl Value {
    /// The value of which nothing is known.
    pub const ANY: Value = Value::between(0, u32::MAX);
    /// No number at all, which is what a register holds on an impossible path.
    pub const IMPOSSIBLE: Value = Value { count: 0, ..Value::ZERO };
    pub(crate) const ZERO: Value = Value::constant(0);
    pub(crate) const NONZERO: Value = Value::between(1, u32::MAX);
    pub(crate) const ALL_ONES: Value = Value::constant(u32::MAX);
    /// What SCC may be.
    pub(crate) const BOOLEAN: Value = Value::between(0, 1);

    /// One number.
    pub const fn constant(value: u32) -> Value {
        Value::between(value, value)
    }

    /// The unsigned numbers from `least` to `most`, which must not be less.
    pub const fn between(least: u32, most: u32) -> Value {
        let mut ranges = [(0, 0); MOST_RANGES];
        ranges[0] = (least, most);
        Value { ranges, count: 1, bits: KnownBits::of_range((least, most)), symbol: None }
    }

    /// A value of which only the meaning is known. Copies keep that, and arithmetic loses it.
    pub const fn of_symbol(symbol: Symbol) -> Value {
        Value { symbol: Some(symbol), ..Value::ANY }
    }

    /// The numbers in any of `ranges` that have `bits`, and further ones if that takes too many ranges.
    pub(super) fn new(ranges: impl IntoIterator<Item = Range>, bits: KnownBits) -> Value {
        let mut value = Value::IMPOSSIBLE;
        if bits.zeros & bits.ones != 0 {
            return value;
        }
        for range in ranges {
            if let Some(range) = bits.trim(range) {
                value.add(range);
            }
        }
        if value.count > 0 {
            value.bits = value.bits.meet(bits);
        }
        value
    }

    /// Adds the numbers of a range.
    fn add(&mut self, (mut first, mut last): Range) {
        // Ranges mostly come in order, and apart.
        let end = usize::from(self.count);
        if end == 0 || end < MOST_RANGES && self.ranges[end - 1].1.saturating_add(1) < first {
            let bits = KnownBits::of_range((first, last));
            self.bits = if end == 0 { bits } else { self.bits.join(bits) };
            (self.ranges[end], self.count) = ((first, last), self.count + 1);
            return;
        }
        let (mut ranges, mut count) = ([(0, 0); MOST_RANGES + 1], 0);
        let mut old = &self.ranges[..usize::from(self.count)];
        while let [range, rest @ ..] = old
            && range.0 <= last.saturating_add(1)
        {
            if range.1.saturating_add(1) < first {
                (ranges[count], count) = (*range, count + 1);
            } else {
                (first, last) = (first.min(range.0), last.max(range.1));
            }
            old = rest;
        }
        ranges[count] = (first, last);
        ranges[count + 1..][..old.len()].copy_from_slice(old);
        count += 1 + old.len();
        if count > MOST_RANGES {
            let nearest = (1..count).min_by_key(|&at| ranges[at].0 - ranges[at - 1].1).unwrap_or(1);
            ranges[nearest - 1].1 = ranges[nearest].1;
            ranges.copy_within(nearest + 1.., nearest);
            count -= 1;
        }
        self.bits = self.bits.join(KnownBits::of_range((first, last)));
        self.ranges.copy_from_slice(&ranges[..MOST_RANGES]);
        self.count = count as u8;
    }

    /// Any number that has these bits.
    pub(super) fn with_bits(bits: KnownBits) -> Value {
        Value::new([(0, u32::MAX)], bits)
    }

    /// One of a few numbers.
    pub(crate) fn one_of(numbers: impl IntoIterator<Item = u32>) -> Value {
        Value::new(numbers.into_iter().map(|number| (number, number)), KnownBits::NONE)
    }

    /// Zero for false, and any other number for true.
    pub(crate) fn of_truth(is_true: bool) -> Value {
        if is_true { Value::NONZERO } else { Value::ZERO }
    }

    pub(super) fn ranges(&self) -> impl Iterator<Item = Range> + Clone {
        self.ranges[..usize::from(self.count)].iter().copied()
    }

    /// The number, if it can be only one.
    pub fn as_constant(&self) -> Option<u32> {
        let (first, last) = self.ranges[0];
        (self.count == 1 && first == last).then_some(first)
    }

    /// Whether it can be no number.
    pub fn is_impossible(&self) -> bool {
        self.count == 0
    }

    /// Whether it can be `number`.
    pub fn contains(&self, number: u32) -> bool {
        number & self.bits.mask() == self.bits.ones
            && self.ranges().any(|(first, last)| first <= number && number <= last)
    }

    /// The least and the most that it can be, as unsigned numbers.
    pub fn bounds(&self) -> RangeInclusive<u32> {
        self.ranges[0].0..=self.ranges[usize::from(self.count.saturating_sub(1))].1
    }

    /// Each number that it can be, if they are so few that trying them all is cheap.
    pub(super) fn few(&self) -> Option<impl Iterator<Item = u32> + Clone> {
        let count = || self.ranges().map(|(first, last)| u64::from(last - first) + 1).sum::<u64>();
        (self.ranges[0].1 - self.ranges[0].0 < 4 && count() <= 4)
            .then(|| self.ranges().flat_map(|(first, last)| first..=last))
    }

    /// What is known of a value that is both.
    #[must_use]
    pub fn meet(&self, other: &Value) -> Value {
        if self.is_within(other) {
            return *self;
        } else if other.is_within(self) {
            return *other;
        }
        let pairs = self.ranges().flat_map(|own| other.ranges().map(move |theirs| (own, theirs)));
        let common = pairs.map(|(own, theirs)| (own.0.max(theirs.0), own.1.min(theirs.1)));
        Value::new(common, self.bits.meet(other.bits))
    }

    /// Whether some number may be both.
    pub(crate) fn overlaps(&self, other: &Value) -> bool {
        let (own, theirs) = (self.ranges[0].0, other.ranges[0].0);
        self.contains(own) && other.contains(own)
            || self.contains(theirs) && other.contains(theirs)
            || !self.meet(other).is_impossible()
    }

    /// Whether it is sure to be a number that `other` can be.
    pub(crate) fn is_within(&self, other: &Value) -> bool {
        let is_covered = |own: Range| other.ranges().any(|theirs| theirs.0 <= own.0 && own.1 <= theirs.1);
        self.bits.meet(other.bits) == self.bits && self.ranges().all(is_covered)
    }

    /// What is known of a value that is one or the other.
    #[must_use]
    pub fn join(&self, other: &Value) -> Value {
        match (self.is_impossible(), other.is_impossible()) {
            (true, _) => *other,
            (_, true) => *self,
            _ => Value::new(self.ranges().chain(other.ranges()), self.bits.join(other.bits)),
        }
    }
}
