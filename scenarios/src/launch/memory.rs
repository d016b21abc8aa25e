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
pub(super) struct OutOfMemory(u64);

/// Checks that `bytes` more can be allocated and used.
pub(super) fn check(bytes: u64) -> Result<(), OutOfMemory> {
    let mut limits = CGROUP_LIMITS.iter().filter_map(|path| read_number(path)).chain(free_bytes());
    if limits.all(|limit| bytes <= limit) && can_reserve(bytes) { Ok(()) } else { Err(OutOfMemory(bytes)) }
}

/// Reserving touches no page, so it is quick for any size.
fn can_reserve(bytes: u64) -> bool {
    let mut probe = Vec::<u8>::new();
    let is_granted = usize::try_from(bytes).is_ok_and(|bytes| probe.try_reserve_exact(bytes).is_ok());
    // The optimizer may take an allocation that nothing uses to succeed.
    std::hint::black_box(&probe);
    is_granted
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
