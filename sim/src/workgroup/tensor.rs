//! The bytes of LDS that a tensor copy of gfx1250 covers, by its descriptor (AMD's CDNA5 guide, 10.11.2 and 10.11.4).

use crate::execute::memory::TensorOp;
use crate::execute::memory::tensor::descriptor::{COUNT, DescriptorField, LdsTile};
use decoder::{Inst, Reg};
use smallvec::SmallVec;
use std::ops::Range;

/// The group and the word of each part of the descriptor that shapes the tile in LDS. The address comes first.
const WORDS: [(usize, u16); 7] = [(0, 1), (0, 0), (1, 0), (1, 3), (1, 4), (2, 3), (3, 2)];

/// The registers that hold [`WORDS`], as far as the instruction has their groups.
pub fn inputs(inst: &Inst) -> SmallVec<[Reg; 2]> {
    let groups: Vec<Reg> = TensorOp::groups(inst).map(|regs| regs.first).collect();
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
    let field = |DescriptorField { group, first_bit, width }| {
        let place = WORDS.iter().position(|&word| word == (group, first_bit as u16 / 32))?;
        // A group that the instruction lacks is zero.
        let Word { bits, unknown } = words.get(place).copied().unwrap_or(Word { bits: 0, unknown: 0 });
        let extract = |word: u32| word >> (first_bit % 32) & u32::MAX >> (32 - width);
        (extract(unknown) == 0).then(|| extract(bits).into())
    };
    if field(COUNT) == Some(0) {
        return Some(Tile { runs: Vec::new(), may_be_void: false });
    }
    let tile = LdsTile::read(field, is_load).filter(|tile| tile.bytes() <= lds_bytes.into())?;
    let runs = tile.runs().map(|run| run.start as u32..run.end as u32).collect();
    Some(Tile { runs, may_be_void: field(COUNT).is_none() })
}
