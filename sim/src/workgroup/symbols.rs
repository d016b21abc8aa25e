//! Names for what the code doesn't show: unknown words, and unknown conditions.

use super::tables::Interner;
use super::values::Value;
use analysis::flow::{BlockIndex, InstIndex};
use decoder::Reg;
use hashbrown::HashMap;
use smallvec::SmallVec;

/// Where on a path a symbol or a condition gets its meaning: at the entry, or in a block.
///
/// Blocks are in reverse postorder. So a wave comes back to a block only over a back edge to that block or an earlier
/// one, and on that edge all that was defined from there on is *stale*, and has to be forgotten.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Birth(u32);

impl Birth {
    pub const ENTRY: Birth = Birth(0);

    pub fn in_block(block: BlockIndex) -> Birth {
        Birth(block.position() as u32 + 1)
    }

    pub fn is_stale_at(self, header: BlockIndex) -> bool {
        self >= Birth::in_block(header)
    }
}

/// An instruction as some waves execute it. The waves go by the lowest of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Site {
    pub block: BlockIndex,
    pub index: InstIndex,
    pub wave: u8,
}

/// What a symbol or a lane condition stands for. Those with equal definitions are equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Definition {
    Entry(Reg),
    /// What an instruction with this encoding writes to `output`, given these inputs.
    Result {
        words: SmallVec<[u32; 4]>,
        output: Reg,
        inputs: SmallVec<[Value; 4]>,
    },
    /// One operand or result of an instruction whose inputs have no names.
    At(Site, u16),
    /// 1 if these halves of a register are not both zero.
    NonZero(SmallVec<[Value; 2]>),
    /// A mark on the paths that have tested this condition, and may for that reason be impossible.
    Doubt(Condition),
    Sum(Symbol, Symbol),
    Product(Symbol, u32),
    /// A word that has so many low bits of a symbol at its top, where an interval wraps around as they do.
    LowBits(Symbol, u32),
    /// What a register of some waves holds at the start of a trip through the loop at `header`.
    Trip {
        header: BlockIndex,
        wave: u8,
        reg: Reg,
    },
    /// Something that is like nothing else.
    Fresh(u32),
}

/// An unknown word that is the same in all lanes of a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Symbol(u32);

/// What is known of a symbol.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Properties {
    pub birth: Birth,
    /// The bits that it may have. The others are zero.
    pub bits: u32,
    /// Whether it is the same in all waves.
    pub is_uniform: bool,
    /// Whether it comes from a loop's register that is followed no further.
    pub is_widened: bool,
}

impl Properties {
    /// Those of a word that is the same in all waves, and may be anything.
    pub fn uniform(birth: Birth) -> Properties {
        Properties { birth, bits: u32::MAX, is_uniform: true, is_widened: false }
    }

    /// Those of any function of two symbols.
    pub fn and(self, other: Properties) -> Properties {
        Properties {
            birth: self.birth.max(other.birth),
            bits: u32::MAX,
            is_uniform: self.is_uniform && other.is_uniform,
            is_widened: self.is_widened || other.is_widened,
        }
    }

    /// The bits that are unknown once `offset` is added.
    pub fn unknown_bits(self, offset: u32) -> u32 {
        if offset & self.bits == 0 { self.bits } else { u32::MAX << self.bits.trailing_zeros() }
    }
}

/// The words from `first` up to `last`, which wrap around if that is less.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Interval {
    pub first: u32,
    pub last: u32,
}

impl Interval {
    pub fn contains(self, word: u32) -> bool {
        word.wrapping_sub(self.first) <= self.last.wrapping_sub(self.first)
    }

    /// All other words. There must be some.
    pub fn complement(self) -> Interval {
        Interval { first: self.last.wrapping_add(1), last: self.first.wrapping_sub(1) }
    }
}

/// The `width` bits from `shift` up of a symbol plus a constant.
#[derive(Clone, Copy)]
pub struct BitField {
    pub base: Symbol,
    pub offset: u32,
    pub shift: u32,
    pub width: u32,
}

impl BitField {
    /// A test of up to so many bits is kept as one of the low bits of their symbol.
    pub const WIDEST: u32 = 3;
}

/// An unknown truth value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Condition(u32);

impl Condition {
    /// Conditions are numbered from 0, as they come up.
    pub fn number(self) -> u32 {
        self.0
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Meaning {
    /// A symbol that is the same in all waves lies in an interval.
    Within(Symbol, Interval),
    /// Something holds in some lanes, and perhaps not in others.
    InLane(Definition, Birth),
}

#[derive(Default)]
pub struct Symbols {
    symbols: Interner<(Definition, Properties)>,
    conditions: Interner<Meaning>,
    fresh: u32,
    /// For a symbol that is some bits of another, that other.
    wholes: HashMap<Symbol, Symbol>,
    /// For a symbol that is exactly one field of another, which.
    pub fields: HashMap<Symbol, BitField>,
    has_low_bits: bool,
}

impl Symbols {
    pub fn symbol(&mut self, definition: Definition, properties: Properties) -> Symbol {
        Symbol(self.symbols.intern((definition, properties)).0)
    }

    pub fn fresh(&mut self) -> Definition {
        self.fresh += 1;
        Definition::Fresh(self.fresh)
    }

    pub fn properties(&self, symbol: Symbol) -> Properties {
        self.symbols.get(symbol.0).1
    }

    pub fn definition(&self, symbol: Symbol) -> &Definition {
        &self.symbols.get(symbol.0).0
    }

    pub fn note_bits_of(&mut self, part: Symbol, whole: Symbol) {
        self.wholes.insert(part, whole);
    }

    /// The symbol of which `part` is some bits.
    pub fn whole_of(&self, part: Symbol) -> Option<Symbol> {
        self.wholes.get(&part).copied()
    }

    /// The sum of two symbols, where `None` is zero.
    pub fn sum(&mut self, a: Option<Symbol>, b: Option<Symbol>) -> Option<Symbol> {
        let Some((a, b)) = a.zip(b) else { return a.or(b) };
        let (first, second) = (self.properties(a), self.properties(b));
        let bits = u32::MAX << (first.bits | second.bits).trailing_zeros();
        Some(self.symbol(Definition::Sum(a.min(b), a.max(b)), Properties { bits, ..first.and(second) }))
    }

    /// The low word of a symbol times a constant, where `None` is zero.
    pub fn product(&mut self, symbol: Option<Symbol>, factor: u32) -> Option<Symbol> {
        let (symbol, zeros) = (symbol?, factor.trailing_zeros());
        let properties = self.properties(symbol);
        let bits = match factor {
            1 => return Some(symbol),
            _ if factor.is_power_of_two() => properties.bits << zeros,
            _ => u32::MAX.unbounded_shl(properties.bits.trailing_zeros() + zeros),
        };
        (bits != 0).then(|| self.symbol(Definition::Product(symbol, factor), Properties { bits, ..properties }))
    }

    pub fn condition(&mut self, meaning: Meaning) -> Condition {
        Condition(self.conditions.intern(meaning).0)
    }

    /// The outcome which says that a symbol lies in an interval, which must leave some word out.
    pub fn within(&mut self, symbol: Symbol, interval: Interval) -> (Condition, bool) {
        // A test and its opposite are one condition.
        let outcome = !interval.contains(0);
        (self.condition(Meaning::Within(symbol, if outcome { interval } else { interval.complement() })), outcome)
    }

    /// The same for the lowest `width` bits of a symbol, and those of `first` up to `last`.
    pub fn low_bits_within(&mut self, symbol: Symbol, width: u32, [first, last]: [u32; 2]) -> (Condition, bool) {
        let properties = Properties { bits: u32::MAX, ..self.properties(symbol) };
        let (low_bits, rest) = (self.symbol(Definition::LowBits(symbol, width), properties), u32::BITS - width);
        self.note_bits_of(low_bits, symbol);
        self.has_low_bits = true;
        self.within(low_bits, Interval { first: first << rest, last: !(!last << rest) })
    }

    /// Whether any symbol is a [`Definition::LowBits`].
    pub fn has_low_bits(&self) -> bool {
        self.has_low_bits
    }

    /// If this one is, the symbol and the width.
    pub fn as_low_bits(&self, symbol: Symbol) -> Option<(Symbol, u32)> {
        if let Definition::LowBits(whole, width) = *self.definition(symbol) { Some((whole, width)) } else { None }
    }

    /// The symbol that a condition is about and the interval in which it has this `outcome`, unless it varies by lane.
    pub fn interval(&self, condition: Condition, outcome: bool) -> Option<(Symbol, Interval)> {
        let &Meaning::Within(symbol, interval) = self.conditions.get(condition.0) else { return None };
        Some((symbol, if outcome { interval } else { interval.complement() }))
    }

    pub fn varies(&self, condition: Condition) -> bool {
        matches!(self.conditions.get(condition.0), Meaning::InLane(..))
    }

    pub fn is_widened(&self, condition: Condition) -> bool {
        self.interval(condition, true).is_some_and(|(symbol, _)| self.properties(symbol).is_widened)
    }

    pub fn birth(&self, condition: Condition) -> Birth {
        match *self.conditions.get(condition.0) {
            Meaning::Within(symbol, _) => self.properties(symbol).birth,
            Meaning::InLane(_, birth) => birth,
        }
    }
}
