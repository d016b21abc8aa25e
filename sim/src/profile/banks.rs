//! LDS bank conflicts.

use decoder::rules::timing::Caches;
use smallvec::SmallVec;

/// How long the banks take over an access in which each `active` lane moves `bytes` at its address plus `offset`.
///
/// Neighbouring lanes are served together, and take as long as the bank that is asked for the most different words.
pub(crate) fn bank_cycles(caches: &Caches, addresses: &[u32], active: u64, offset: u32, bytes: u32) -> u32 {
    let together = caches.lanes_together(bytes) as usize;
    let serve = |(turn, addresses): (usize, &[u32])| {
        let lanes = (turn * together..).zip(addresses).filter(|&(lane, _)| active >> lane & 1 != 0);
        let firsts = lanes.map(|(_, address)| address.wrapping_add(offset) / 4);
        let mut words: SmallVec<[u32; 64]> = firsts.flat_map(|first| first..first + bytes.div_ceil(4)).collect();
        words.sort_unstable();
        words.dedup();
        let mut asked = [0; 64];
        words.iter().for_each(|word| asked[(word % caches.banks) as usize] += 1);
        asked.into_iter().max().unwrap_or(0)
    };
    addresses.chunks(together).enumerate().map(serve).sum()
}
