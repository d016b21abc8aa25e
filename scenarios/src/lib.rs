//! Cases, example kernels, program generation and repair for wavesim.

pub mod cases;
pub mod fix;
pub mod generate;
pub mod launch;
pub mod mutation;
pub mod sweep;
