//! Shares of a sweep, for several machines.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::str::FromStr;

/// One of several equal shares of a sweep, written `I/N`. `0/N` is the same as `N/N`, so that job
/// arrays may count from zero or from one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Shard {
    index: usize,
    count: NonZeroUsize,
}

/// Text that is no [`Shard`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected I/N with I at most N, such as 2/8")]
pub struct ShardError;

impl FromStr for Shard {
    type Err = ShardError;

    fn from_str(text: &str) -> Result<Shard, ShardError> {
        let (index, count) = text.split_once('/').ok_or(ShardError)?;
        match (index.parse::<usize>(), count.parse::<NonZeroUsize>()) {
            (Ok(index), Ok(count)) if index <= count.get() => Ok(Shard { index, count }),
            _ => Err(ShardError),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = ShardError;

    fn try_from(text: String) -> Result<Shard, ShardError> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> String {
        format!("{}/{}", shard.index, shard.count)
    }
}

/// What the report of a shard says of its place in a sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// The share that it holds.
    pub shard: Shard,
    /// A digest of the names and the order of the functions in all shards.
    pub selection: u32,
}

/// Why some shards don't make up one sweep.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotWhole {
    /// They were cut in different ways, or from different functions.
    #[error("shards {} and {} are of different sweeps; give each the same count, files and --kernel", String::from(*.0), String::from(*.1))]
    Unlike(Shard, Shard),
    /// One would count twice.
    #[error("shard {} is there twice", String::from(*.0))]
    Twice(Shard),
    /// Its functions would pass for clean.
    #[error("the report of shard {} is lacking", String::from(*.0))]
    Lacking(Shard),
}

impl Share {
    /// Checks that `shares` hold each function of a sweep once, unless there are none.
    ///
    /// # Errors
    /// If they don't.
    pub fn check_whole(shares: &[Share]) -> Result<(), NotWhole> {
        let Some(first) = shares.first() else { return Ok(()) };
        let (count, mut present) = (first.shard.count, BTreeSet::new());
        for &Share { shard, selection } in shares {
            if shard.count != count || selection != first.selection {
                return Err(NotWhole::Unlike(first.shard, shard));
            }
            if !present.insert(shard.index % count) {
                return Err(NotWhole::Twice(shard));
            }
        }
        let lacking = (1..=count.get()).find(|&index| !present.contains(&(index % count)));
        lacking.map_or(Ok(()), |index| Err(NotWhole::Lacking(Shard { index, count })))
    }
}

impl Shard {
    /// Whether the item with this number, counted from zero, is in this share.
    pub fn holds(self, item: usize) -> bool {
        (item + 1) % self.count == self.index % self.count
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shards_counted_from_zero_or_from_one_cover_each_item_once() {
        for first in [0, 1] {
            let shards: Vec<Shard> = (first..first + 3).map(|index| format!("{index}/3").parse().unwrap()).collect();
            assert!((0..20).all(|item| shards.iter().filter(|shard| shard.holds(item)).count() == 1));
        }
        assert!(["4/3", "0/0", "3", "-1/2", "a/b"].iter().all(|text| text.parse::<Shard>().is_err()));
    }
}
