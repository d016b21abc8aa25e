//! Whether the host has the memory for a launch.
//!
//! This is asked beforehand, since a failed allocation aborts the process, and one that the system grants but can't
//! back with pages gets it killed.

use std::fs;

/// The files in which a container finds its limit in bytes, for each version of Linux's control groups.
const CGROUP_LIMITS: [&str; 2] = ["/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes"];

/// The host lacks this many bytes in one piece or in all.
#[derive(Debug, thiserror::Error)]
#[error("about {} MiB of memory, which can't be allocated", .0.div_ceil(1 << 20))]
pub(crate) struct OutOfMemory(u64);

/// The memory that one buffer takes.
#[derive(Clone, Copy)]
pub(super) struct Size {
    pub bytes: u64,
    /// Zeros take only addresses until they are written.
    pub is_zeros: bool,
}

/// Checks that `bytes` more can be allocated and used.
pub(crate) fn check(bytes: u64) -> Result<(), OutOfMemory> {
    check_buffers([Size { bytes, is_zeros: false }].into_iter())
}

/// The same for several buffers at once.
pub(super) fn check_buffers(sizes: impl Iterator<Item = Size>) -> Result<(), OutOfMemory> {
    let sizes = Vec::from_iter(sizes);
    let used: u64 = sizes.iter().filter(|size| !size.is_zeros).map(|size| size.bytes).sum();
    let can_reserve_all = || sizes.iter().map(|size| reserve(size.bytes)).collect::<Option<Vec<_>>>().is_some();
    if available_bytes().is_none_or(|limit| used <= limit) && can_reserve_all() {
        return Ok(());
    }
    Err(OutOfMemory(sizes.iter().map(|size| size.bytes).sum()))
}

/// The most memory that this process may still take, if the host says.
pub(crate) fn available_bytes() -> Option<u64> {
    CGROUP_LIMITS.iter().filter_map(|path| read_number(path)).chain(free_bytes()).min()
}

/// Reserving touches no page, so it is quick for any size.
fn reserve(bytes: u64) -> Option<Vec<u8>> {
    let mut probe = Vec::new();
    probe.try_reserve_exact(bytes.try_into().ok()?).ok()?;
    // The optimizer may take an allocation that nothing uses to succeed.
    Some(std::hint::black_box(probe))
}

fn read_number(path: &str) -> Option<u64> {
    fs::read_to_string(path).ok()?.trim().parse().ok()
}

/// The memory and swap space that Linux has left.
fn free_bytes() -> Option<u64> {
    let table = fs::read_to_string("/proc/meminfo").ok()?;
    let kib = |key: &str| {
        table.lines().find_map(|line| line.strip_prefix(key)?.split_whitespace().next()?.parse::<u64>().ok())
    };
    Some((kib("MemAvailable:")? + kib("SwapFree:")?) << 10)
}
