//! Cases, example kernels, program generation and repair for wavesim.

pub mod sweep;
