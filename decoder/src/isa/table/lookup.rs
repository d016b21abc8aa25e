//! Finding rows in the generated tables: by encoding, by name and by chip.

use super::{Class, Form, Symbol, SymbolKind};
use crate::isa::chip::Chip;
use crate::isa::field::{Bits, Words};

/// The chip's symbols of one kind, by value.
pub(in crate::isa) fn symbols(chip: Chip, kind: SymbolKind) -> impl Iterator<Item = &'static Symbol> {
    let from = &SYMBOLS[SYMBOLS.partition_point(|symbol| symbol.kind < kind)..];
    from.iter().take_while(move |symbol| symbol.kind == kind).filter(move |symbol| has(symbol.chips.into(), chip))
}

/// Tells a format by some bits. `first` and `second` are the opcode's bits and the start of the format's rows in
/// `BY_OPCODE`, for each half.
struct Selector {
    mask: u128,
    value: u128,
    first: (Bits, u16),
    second: Option<(Bits, u16)>,
}

#[allow(clippy::all, reason = "generated")]
mod generated {
    use super::Selector;
    use crate::class::{Arith::*, CacheOp::*, Condition::*, Relation::*, WaitForm::*};
    use crate::isa::table::*;
    include!(concat!(env!("OUT_DIR"), "/tables.rs"));
}
use generated::{CHIPS, CLASSES, FORMS, SELECTORS, SYMBOLS};

/// A generated file of records, each of `N` 16-bit numbers.
struct Records<const N: usize>(&'static [[[u8; 2]; N]]);

impl<const N: usize> Records<N> {
    const fn new(bytes: &'static [u8]) -> Self {
        Records(bytes.as_chunks().0.as_chunks().0)
    }

    #[inline]
    fn get(&self, index: usize) -> [usize; N] {
        Self::unpack(&self.0[index])
    }

    #[inline]
    fn unpack(record: &[[u8; 2]; N]) -> [usize; N] {
        std::array::from_fn(|at| u16::from_le_bytes(record[at]).into())
    }
}

macro_rules! records {
    ($file:literal) => {
        Records::new(include_bytes!(concat!(env!("OUT_DIR"), "/", $file)))
    };
}

/// Chips, form, class, name, opcode, and the suffix above a bit that says that the next row has the same opcode.
static ROWS: Records<6> = records!("rows.bin");
/// By generation and top nine bits: how many selectors, and the first.
static BY_TOP_BITS: Records<2> = records!("by_top_bits.bin");
/// The first row of each opcode number, or 0xffff.
static BY_OPCODE: Records<1> = records!("by_opcode.bin");
/// Sorted: half the place in `NAMES`, the length, the first of its `NAMED_ROWS`, and how many.
static BY_NAME: Records<4> = records!("by_name.bin");
/// A row, and the chips on which the name means it.
static NAMED_ROWS: Records<2> = records!("named_rows.bin");
static NAMES: &str = include_str!(concat!(env!("OUT_DIR"), "/names.txt"));

#[inline]
fn has(chips: usize, chip: Chip) -> bool {
    CHIPS[chips] >> chip.bit() & 1 != 0
}

#[inline]
fn name([place, length, ..]: [usize; 4]) -> &'static str {
    &NAMES[place * 2..place * 2 + length]
}

/// Every mnemonic and alias of every chip.
pub(in crate::isa) fn names() -> impl Iterator<Item = &'static str> {
    BY_NAME.0.iter().map(|record| name(Records::unpack(record)))
}

/// One opcode in one encoding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::isa) struct Row(u16);

impl Row {
    /// The second half of an instruction that has only one.
    pub const NONE: Row = Row(u16::MAX);

    /// The rows that `words` encode: two for a VOPD pair.
    #[inline]
    pub fn find(chip: Chip, words: &Words) -> Option<[Row; 2]> {
        let [count, first] = BY_TOP_BITS.get(chip.generation as usize * 512 + (words[0] >> 23) as usize);
        let low = u128::from(words[0]) | u128::from(words[1]) << 32 | u128::from(words[2]) << 64;
        for selector in SELECTORS[first..first + count].iter().filter(|selector| low & selector.mask == selector.value)
        {
            let Some(row) = Row::by_opcode(chip, words, &selector.first) else { continue };
            match &selector.second {
                None => return Some([row, Row::NONE]),
                Some(second) => return Some([row, Row::by_opcode(chip, words, second)?]),
            }
        }
        None
    }

    #[inline(always)]
    fn by_opcode(chip: Chip, words: &Words, (bits, start): &(Bits, u16)) -> Option<Row> {
        let [mut number] = BY_OPCODE.get(usize::from(*start) + bits.get(words) as usize);
        loop {
            let [chips, .., flags] = Records::unpack(ROWS.0.get(number)?);
            if has(chips, chip) {
                return Some(Row(number as u16));
            }
            number = (flags & 1 != 0).then_some(number + 1)?;
        }
    }

    /// The rows that a lower-case name means on the chip, in the order in which to try them.
    pub fn named(chip: Chip, wanted: &str) -> impl Iterator<Item = Row> + Clone + use<> {
        let found = BY_NAME.0.binary_search_by(|record| name(Records::unpack(record)).cmp(wanted));
        let [_, _, first, count] = found.map_or([0; 4], |index| BY_NAME.get(index));
        let entries = (first..first + count).map(|index| NAMED_ROWS.get(index));
        entries.filter(move |&[_, chips]| has(chips, chip)).map(|[row, _]| Row(row as u16))
    }

    /// Every row of the chip.
    pub fn all(chip: Chip) -> impl Iterator<Item = Row> {
        (0..ROWS.0.len()).filter(move |&row| has(ROWS.get(row)[0], chip)).map(|row| Row(row as u16))
    }

    #[inline]
    fn record(self) -> [usize; 6] {
        ROWS.get(self.0.into())
    }

    #[inline]
    pub fn form(self) -> &'static Form {
        &FORMS[self.record()[1]]
    }

    #[inline]
    pub fn class(self) -> &'static Class {
        &CLASSES[self.record()[2]]
    }

    #[inline]
    pub fn mnemonic(self) -> &'static str {
        name(BY_NAME.get(self.record()[3]))
    }

    pub fn opcode(self) -> u32 {
        self.record()[4] as u32
    }

    /// What the printed name adds to the mnemonic.
    #[inline]
    pub fn suffix(self) -> &'static str {
        ["", "_e32", "_e64", "_sdwa", "_dpp", "_e64_dpp"][self.record()[5] >> 1]
    }
}
