//! The indices of a graph. Each kind has its own type, so that one can't be passed for another or for a count.

use std::fmt;
use std::ops::{Index, IndexMut};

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

        index_type!(@indexes $name, [T]);
        index_type!(@indexes $name, Vec<T>);
    };
    (@indexes $name:ident, $table:ty) => {
        impl<T> Index<$name> for $table {
            type Output = T;

            #[inline]
            fn index(&self, index: $name) -> &T {
                &self[index.position()]
            }
        }

        impl<T> IndexMut<$name> for $table {
            #[inline]
            fn index_mut(&mut self, index: $name) -> &mut T {
                &mut self[index.position()]
            }
        }
    };
}

index_type! {
    /// A block of [`Graph::blocks`](super::Graph::blocks), or its entry in a table that has one for each block.
    BlockIndex
}
