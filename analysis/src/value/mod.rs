//! The one domain of register values, which resolves jumps, drops impossible paths and places LDS accesses.
//!
//! A [`Value`] is what is known of 32 bits, and [`Value::apply`] is the arithmetic on it. [`Registers`] holds the values
//! at one point of the code, and [`Registers::step`] is the transfer function of every instruction. What a branch shows
//! of an unknown SGPR is a [`Comparison`] with its outcome.
//!
//! ```
//! use analysis::value::{Registers, Value};
//! use decoder::{Inst, Reg, Target};
//!
//! let target: Target = "gfx950".parse()?;
//! let mut registers = Registers::with_all_lanes_on();
//! registers.set(Reg::vgpr(0), Value::of_lanes(0..=255, |lane| lane));
//! for text in ["s_movk_i32 s4, 0x400", "v_lshl_add_u32 v1, v0, 4, s4"] {
//!     registers.step(&Inst::parse(&target, text)?, Value::ANY);
//! }
//! assert_eq!(registers.get(Reg::sgpr(4)).as_constant(), Some(1024));
//! assert_eq!(registers.get(Reg::vgpr(1)).bounds(), 1024..=5104);
//! assert_eq!(registers.get(Reg::vgpr(1)).lane(2), Some(1056));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod comparison;
mod registers;
pub(crate) mod scalars;
mod transfer;
mod word;

pub use comparison::{Comparand, Comparison, Outcome};
pub use registers::Registers;
pub(crate) use transfer::{selected_roles, source_roles};
pub use word::{Symbol, Value};
