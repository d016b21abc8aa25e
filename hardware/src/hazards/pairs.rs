//! Remembers which neighbouring instructions have no rule of wait states between them.
//!
//! Most pairs share no register. To find that out takes a test for each rule, and each path and each run meets the same
//! pairs again.

use analysis::flow::InstIndex;
use std::sync::atomic::{AtomicU64, Ordering};

/// A consumer remembers so many of the instructions before it, with two bits for each.
const REMEMBERED: usize = 32;
const IS_KNOWN: u64 = 1;
const IS_RELATED: u64 = 2;

/// The answers so far, by consumer. The threads of a launch share them, and one that is lost is only found again.
#[derive(Debug)]
pub(super) struct RelatedPairs(Vec<AtomicU64>);

impl RelatedPairs {
    pub fn new(instructions: usize) -> RelatedPairs {
        RelatedPairs(std::iter::repeat_with(AtomicU64::default).take(instructions).collect())
    }

    /// Whether some rule may hold between two instructions. `find` tells that for neighbours, the first time.
    #[inline]
    pub fn may_be_related(&self, producer: InstIndex, consumer: InstIndex, find: impl FnOnce() -> bool) -> bool {
        let between = consumer.position().wrapping_sub(producer.position() + 1);
        if between >= REMEMBERED {
            return true;
        }
        let (answers, shift) = (&self.0[consumer], 2 * between);
        let mut all = answers.load(Ordering::Relaxed);
        if all >> shift & IS_KNOWN == 0 {
            all |= if find() { IS_KNOWN | IS_RELATED } else { IS_KNOWN } << shift;
            answers.store(all, Ordering::Relaxed);
        }
        all >> shift & IS_RELATED != 0
    }
}
