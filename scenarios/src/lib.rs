//! Cases, example kernels, program generation and repair for wavesim.

pub mod cases;
pub mod fix;
pub mod fuzz;
pub mod generate;
pub mod launch;
pub mod litmus;
pub mod mutation;
pub mod output;
pub mod profile;
pub mod study;
pub mod sweep;

use std::io::{self, Read};
use std::path::Path;

/// Reads a file, or standard input for `-`, up to one byte past `limit`.
fn read_limited(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}
