//! The memory of Python's arrays, as slices.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use scenarios::device::HostArray;

/// The bytes from the first element of an array to its last: `wavesim.arrays.Span`.
#[derive(FromPyObject)]
pub struct Span {
    address: usize,
    size: usize,
    is_writable: bool,
    name: String,
}

/// Joins those that overlap, since they are views of one array. What lies in a writable one is writable memory.
fn disjoint(mut spans: Vec<Span>) -> Vec<Span> {
    spans.retain(|span| span.size > 0);
    spans.sort_by_key(|span| span.address);
    spans.dedup_by(|next, joined| {
        let start = next.address - joined.address;
        let overlaps = start < joined.size;
        if overlaps {
            joined.size = joined.size.max(start.saturating_add(next.size));
            joined.is_writable |= next.is_writable;
            if !next.name.is_empty() && next.name != joined.name {
                joined.name = if joined.name.is_empty() {
                    next.name.clone()
                } else {
                    format!("{} and {}", joined.name, next.name)
                };
            }
        }
        overlaps
    });
    spans
}

/// Calls `launch` with the memory of `spans`.
///
/// They must come from `wavesim.arrays`, whose spans hold on to their arrays, and the caller must still have those.
pub fn lending<T>(spans: Vec<Span>, launch: impl FnOnce(Vec<HostArray<'_>>) -> PyResult<T>) -> PyResult<T> {
    let lend = |Span { address, size, is_writable, name }| {
        if address == 0 || isize::try_from(size).is_err() {
            return Err(PyValueError::new_err(format!("{name} has no memory")));
        }
        let name = if name.is_empty() { format!("the array at {address:#x}") } else { name };
        let start = std::ptr::with_exposed_provenance_mut::<u8>(address);
        // SAFETY: The bytes are those of a live array, which the Python frame that has called us keeps alive until we
        // return, and no two slices overlap. As with any library that releases the GIL, other threads must leave them alone.
        #[expect(unsafe_code, reason = "the stable ABI has no buffer protocol, and torch's tensors have none at all")]
        Ok(unsafe {
            match is_writable {
                true => HostArray::writable(name, std::slice::from_raw_parts_mut(start, size)),
                false => HostArray::read_only(name, std::slice::from_raw_parts(start, size)),
            }
        })
    };
    launch(disjoint(spans).into_iter().map(lend).collect::<PyResult<_>>()?)
}
