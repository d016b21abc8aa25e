//! Spill lowering ([`frame`]), the memory legalizer ([`memory`]), wait insertion and hazard padding for AMD GPU
//! machine code, from gfx6 to gfx1250.
//!
//! [`repair`] takes the instructions of a kernel and gives them back with every wait and nop that
//! they need:
//!
//! ```
//! use decoder::{Inst, Target};
//!
//! let target: Target = "gfx942:xnack-".parse()?;
//! let kernel = [
//!     "global_load_dword v1, v0, s[0:1]",
//!     "global_load_dword v2, v0, s[2:3]",
//!     "v_rcp_f32 v3, v1",
//!     "v_mul_f32 v3, v3, v0",
//!     "s_endpgm",
//! ];
//! let kernel: Vec<Inst> = kernel.iter().map(|text| Inst::parse(&target, text)).collect::<Result<_, _>>()?;
//!
//! let repaired = passes::repair(&target, &kernel)?;
//! let text: Vec<String> = repaired.iter().map(|inst| inst.text(&target).to_string()).collect();
//! assert_eq!(text[2..6], ["s_waitcnt vmcnt(1)", "v_rcp_f32_e32 v3, v1", "s_nop 0", "v_mul_f32_e32 v3, v3, v0"]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A compiler that lays out its own code calls [`plan`] instead, and carries out the [`Plan`].
//!
//! The wait and hazard passes only add and strengthen, for warnings as well as errors. Each first grows its
//! additions to a fixpoint over all paths, and then weakens every one as far as the others allow.

mod draft;
mod error;
mod flat;
pub mod frame;
mod hazards;
mod hints;
pub mod memory;
mod pipeline;
mod plan;
#[cfg(feature = "planted")]
pub mod planted;
#[cfg(not(feature = "planted"))]
mod planted;
mod trace;
mod waits;

pub use draft::carry_out;
pub use error::Error;
pub use flat::{Code, Origin, graph, repair};
pub use hints::mend_hints;
pub use pipeline::{Scope, plan, plan_partly, plan_with};
pub use plan::{Edit, Form, Plan};
pub use waits::guards::LdsWaits;
pub use waits::stores_at_barriers;
