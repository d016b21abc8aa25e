//! The indices of a graph. Each kind has its own type, so that one can't be passed for another or for a count.

use std::fmt;
use std::iter::Rev;
use std::ops::{Index, IndexMut, Range};

/// Lets a table be indexed by a type, whose method `$plain` gives the `usize` or the range that it stands for.
macro_rules! indexes {
    ($table:ty, $index:ty, $plain:ident, $output:ty) => {
        impl<T> Index<$index> for $table {
            type Output = $output;

            #[inline]
            #[track_caller]
            fn index(&self, index: $index) -> &$output {
                &self[index.$plain()]
            }
        }

        impl<T> IndexMut<$index> for $table {
            #[inline]
            #[track_caller]
            fn index_mut(&mut self, index: $index) -> &mut $output {
                &mut self[index.$plain()]
            }
        }
    };
}

/// Defines an index type, by which any slice or vector can be indexed.
macro_rules! index_type {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[repr(transparent)]
        pub struct $name(u32);

        impl $name {
            /// The index of the entry that has `position` others before it.
            #[inline]
            pub const fn new(position: usize) -> $name {
                $name(position as u32)
            }

            /// How many entries come before this one.
            #[inline]
            pub const fn position(self) -> usize {
                self.0 as usize
            }

            /// Pairs each entry of a table with its index.
            #[inline]
            pub fn enumerate<T>(
                table: impl IntoIterator<Item = T, IntoIter: DoubleEndedIterator + ExactSizeIterator>,
            ) -> impl DoubleEndedIterator<Item = ($name, T)> {
                table.into_iter().enumerate().map(|(position, entry)| ($name::new(position), entry))
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
                self.0.fmt(formatter)
            }
        }

        indexes!([T], $name, position, T);
        indexes!(Vec<T>, $name, position, T);
    };
}

index_type! {
    /// A block of [`Graph::blocks`](super::Graph::blocks), or its entry in a table that has one for each block.
    BlockIndex
}

index_type! {
    /// An instruction of [`Graph::insts`](super::Graph::insts), or its entry in a table that has one for each.
    InstIndex
}

impl InstIndex {
    /// The first instruction of a graph.
    pub const FIRST: InstIndex = InstIndex(0);
    /// Beyond the instructions of any graph.
    pub const MAX: InstIndex = InstIndex(u32::MAX);

    /// The instruction after this one in the graph's list, which need not be the next to execute.
    #[inline]
    pub fn next(self) -> InstIndex {
        self.plus(1)
    }

    /// The instruction before this one, which must not be the first.
    #[inline]
    pub fn previous(self) -> InstIndex {
        self.minus(1)
    }

    /// The instruction `count` after this one.
    #[inline]
    pub fn plus(self, count: u32) -> InstIndex {
        InstIndex(self.0 + count)
    }

    /// The instruction `count` before this one. So many must precede it.
    #[inline]
    pub fn minus(self, count: u32) -> InstIndex {
        InstIndex(self.0 - count)
    }

    /// The instruction `count` before this one, or the first if fewer precede it.
    #[inline]
    pub fn saturating_minus(self, count: u32) -> InstIndex {
        InstIndex(self.0.saturating_sub(count))
    }

    /// The instructions before this one, the nearest first.
    #[inline]
    pub fn preceding(self) -> Rev<InstIndices> {
        InstIndex::FIRST.up_to(self).iter().rev()
    }

    /// The instructions from this one up to `end`, which is not among them.
    #[inline]
    pub fn up_to(self, end: InstIndex) -> InstRange {
        InstRange { start: self, end }
    }

    /// The instructions from this one to `last`, which is among them.
    #[inline]
    pub fn through(self, last: InstIndex) -> InstRange {
        self.up_to(last.next())
    }
}

impl fmt::Display for InstIndex {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl From<u32> for InstIndex {
    #[inline]
    fn from(number: u32) -> InstIndex {
        InstIndex(number)
    }
}

impl From<InstIndex> for u32 {
    #[inline]
    fn from(index: InstIndex) -> u32 {
        index.0
    }
}

/// Instructions that stand next to each other in a graph. It selects their entries of any slice or vector.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct InstRange {
    /// The first of them.
    pub start: InstIndex,
    /// The instruction after the last of them.
    pub end: InstIndex,
}

impl InstRange {
    /// The last instruction of a range that is not empty.
    #[inline]
    pub fn last(self) -> InstIndex {
        self.end.previous()
    }

    /// How many instructions it has, which is none if it ends before it starts.
    #[inline]
    pub fn len(self) -> usize {
        self.iter().len()
    }

    /// Whether it has no instruction.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.end <= self.start
    }

    /// Whether an instruction is among them.
    #[inline]
    pub fn contains(self, index: InstIndex) -> bool {
        self.start <= index && index < self.end
    }

    /// Its instructions, in order.
    #[inline]
    pub fn iter(self) -> InstIndices {
        InstIndices(self.start.0..self.end.0)
    }

    /// The same as plain positions, for `get` on a slice that may not hold them all.
    #[inline]
    pub fn positions(self) -> Range<usize> {
        self.start.position()..self.end.position()
    }
}

impl IntoIterator for InstRange {
    type Item = InstIndex;
    type IntoIter = InstIndices;

    #[inline]
    fn into_iter(self) -> InstIndices {
        self.iter()
    }
}

indexes!([T], InstRange, positions, [T]);
indexes!(Vec<T>, InstRange, positions, [T]);

/// An iterator over the instructions of an [`InstRange`].
#[derive(Clone, Debug, Default)]
pub struct InstIndices(Range<u32>);

impl Iterator for InstIndices {
    type Item = InstIndex;

    #[inline]
    fn next(&mut self) -> Option<InstIndex> {
        self.0.next().map(InstIndex)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl DoubleEndedIterator for InstIndices {
    #[inline]
    fn next_back(&mut self) -> Option<InstIndex> {
        self.0.next_back().map(InstIndex)
    }
}

impl ExactSizeIterator for InstIndices {}
