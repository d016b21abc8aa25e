//! The verifier.

mod report;

use decoder::Module;
pub use report::*;

/// How to verify.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// The seed of the random runs.
    pub seed: u64,
    /// How many random runs to make of each function.
    pub runs: u32,
}

impl Default for Options {
    fn default() -> Options {
        Options { seed: 0, runs: 8 }
    }
}

/// Verifies one function of `module`, by its index.
pub fn verify(_module: &Module, _function: usize, _options: &Options) -> Report {
    todo!()
}

/// Replays the witnesses of the faults, or of the `needed` wait, at `address`.
pub fn replay(_module: &Module, _function: usize, _address: u64) -> Vec<Replay> {
    todo!()
}
