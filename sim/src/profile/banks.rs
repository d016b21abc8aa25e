//! LDS bank conflicts.

use decoder::{Inst, Target};
use hardware::timing::Timing;
use smallvec::SmallVec;

/// How long the banks take over an access in which some lanes, each given with its address, move `bytes` each.
///
/// A turn takes as long as the bank that its lanes ask for the most different words.
pub(crate) fn bank_cycles(target: &Target, inst: &Inst, bytes: u32, lanes: impl Iterator<Item = (u32, u32)>) -> u32 {
    let caches = &Timing::of(target).caches;
    let words = |(lane, address): (u32, u32)| {
        let turn = caches.turn(target, inst, bytes, lane);
        (address / 4..address / 4 + bytes.div_ceil(4)).map(move |word| (turn, word % caches.banks, word))
    };
    let mut asked: SmallVec<[_; 256]> = lanes.flat_map(words).collect();
    asked.sort_unstable();
    asked.dedup();
    let deepest = |turn: &[(u32, u32, u32)]| turn.chunk_by(|a, b| a.1 == b.1).map(<[_]>::len).max();
    asked.chunk_by(|a, b| a.0 == b.0).filter_map(deepest).sum::<usize>() as u32 * caches.turn_cycles(target, bytes)
}
