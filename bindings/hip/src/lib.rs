//! A stand-in for libamdhip64, on a [`scenarios::device::Device`]. `wavesim exec` starts programs on it.
//!
//! `api` has the entry points. Each does its work at once, under one lock, so all streams are one and nothing is pending.

#![cfg(target_os = "linux")]
#![allow(unsafe_code, reason = "it exports C functions, and reads and writes through the program's pointers")]
#![allow(non_snake_case, reason = "the entry points have HIP's names")]

mod api;
mod host;
mod properties;
mod runtime;
mod status;

/// A launch allocates and frees the registers of its waves, which the system's allocator gives back to Linux each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
