//! Cases, example kernels, program generation and repair for wavesim.

pub mod fix;
pub mod sweep;
