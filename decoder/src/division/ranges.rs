//! Searches and set operations on sorted lists of addresses.

use std::ops::Range;

/// The items of a sorted list whose address is in `range`.
pub(super) fn within<'l, T>(sorted: &'l [T], address: impl Fn(&T) -> u64, range: &Range<u64>) -> &'l [T] {
    let from = &sorted[sorted.partition_point(|item| address(item) < range.start)..];
    &from[..from.partition_point(|item| address(item) < range.end)]
}

/// Those of some sorted, disjoint ranges that share a byte with `range`.
pub fn overlapping<'r>(sorted: &'r [Range<u64>], range: &Range<u64>) -> &'r [Range<u64>] {
    let from = &sorted[sorted.partition_point(|other| other.end <= range.start)..];
    &from[..from.partition_point(|other| other.start < range.end)]
}

/// The parts of `range` that none of some sorted, disjoint ranges covers. Each starts on a word.
pub fn outside(sorted: &[Range<u64>], range: Range<u64>) -> impl Iterator<Item = Range<u64>> {
    let mut next = range.start;
    let holes = overlapping(sorted, &range).iter().cloned().chain(std::iter::once(range.end..range.end));
    let parts = holes.map(move |hole| std::mem::replace(&mut next, hole.end).next_multiple_of(4)..hole.start);
    parts.filter(|part| part.start < part.end)
}

/// Sorts ranges, and joins those that touch.
pub fn merged<T: Ord + Copy>(mut ranges: Vec<Range<T>>) -> Vec<Range<T>> {
    ranges.retain(|range| !range.is_empty());
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|later, kept| {
        let touches = later.start <= kept.end;
        if touches {
            kept.end = kept.end.max(later.end);
        }
        touches
    });
    ranges
}
