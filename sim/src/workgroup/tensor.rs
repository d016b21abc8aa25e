//! The bytes of LDS that a tensor copy of gfx1250 covers, by its descriptor (AMD's CDNA5 guide, 10.11.2 and 10.11.4).

use decoder::{Inst, Reg, Role};
use smallvec::SmallVec;
use std::ops::Range;

/// The group and the word of each part of the descriptor that shapes the tile in LDS. The address comes first.
const WORDS: [(usize, u16); 7] = [(0, 1), (0, 0), (1, 0), (1, 3), (1, 4), (2, 3), (3, 2)];

/// A field: its word's place in [`WORDS`], and its bits there.
type Field = (usize, Range<u32>);

const COUNT: Field = (1, 0..2);
const GATHER: Field = (1, 31..32);
const DATA_SIZE: Field = (2, 16..18);
const ITERATE: Field = (2, 19..20);
const PAD: Field = (2, 20..21);
const PAD_INTERVAL: Field = (2, 22..25);
const PAD_AMOUNT: Field = (2, 25..32);
const TILE_DIMS: [Field; 5] = [(3, 16..32), (4, 0..16), (4, 16..32), (5, 16..32), (6, 16..32)];

/// The registers that hold [`WORDS`], as far as the instruction has their groups.
pub fn inputs(inst: &Inst) -> SmallVec<[Reg; 2]> {
    let groups: Vec<Reg> = inst.sources().filter(|it| it.role != Role::State).map(|it| it.regs().first).collect();
    WORDS.iter().map_while(|&(group, word)| Some(Reg(groups.get(group)?.0 + word))).collect()
}

/// A word of which some bits are unknown.
#[derive(Clone, Copy)]
pub struct Word {
    pub bits: u32,
    pub unknown: u32,
}

pub struct Tile {
    /// From the descriptor's LDS address.
    pub runs: Vec<Range<u32>>,
    /// Whether the descriptor may be switched off.
    pub may_be_void: bool,
}

/// The tile, if the known bits of the [`inputs`] decide it and it fits in `lds_bytes`.
pub fn tile(words: &[Word], is_load: bool, lds_bytes: u32) -> Option<Tile> {
    // A group that the instruction lacks is zero.
    let field = |(place, bits): Field| {
        let Word { bits: word, unknown } = words.get(place).copied().unwrap_or(Word { bits: 0, unknown: 0 });
        let extract = |word: u32| word >> bits.start & u32::MAX >> (32 - bits.len());
        (extract(unknown) == 0).then(|| extract(word))
    };
    if field(COUNT) == Some(0) {
        return Some(Tile { runs: Vec::new(), may_be_void: false });
    }
    if field(ITERATE)? != 0 {
        return None;
    }
    // Where rows are gathered, the last two groups hold their indices.
    let dimensions = if words.len() > 5 && field(GATHER)? == 0 || field(GATHER) == Some(0) { 5 } else { 2 };
    let mut bytes = 1_u32 << field(DATA_SIZE)?;
    for (number, dimension) in TILE_DIMS.into_iter().take(dimensions).enumerate() {
        // Zero marks a dimension as unused.
        bytes = bytes.checked_mul(field(dimension)?.max(u32::from(number > 0)))?;
    }
    let (run, gap) = match is_load && field(PAD)? != 0 {
        true => (8 << field(PAD_INTERVAL)?, 4 * (field(PAD_AMOUNT)? + 1)),
        false => (bytes.max(1), 0),
    };
    if bytes > lds_bytes {
        return None;
    }
    let runs = (0..bytes.div_ceil(run)).map(|row| row * (run + gap)..row * (run + gap) + run.min(bytes - row * run));
    Some(Tile { runs: runs.collect(), may_be_void: field(COUNT).is_none() })
}
