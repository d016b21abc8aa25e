//! AMD GPU instructions, code objects, assembly and target descriptions.
//!
//! Input of every kind becomes a [`Module`]: code bytes with named functions. [`Inst`] is one
//! decoded instruction, and [`Target`] says which chip it is for.

pub mod asm;
pub mod builds;
pub mod class;
pub mod container;
pub mod descriptor;
pub mod division;
mod foreign;
pub mod input;
pub mod isa;
pub mod link;
pub mod listing;
pub mod metadata;
pub mod module;
pub mod object;
pub mod pc_relative;
pub mod reg;
pub mod target;

pub use class::{Kind, Traits, Unit};
pub use descriptor::Descriptor;
pub use isa::{Field, Inst, Operand};
pub use module::{Function, Module, WorkgroupSize};
pub use reg::{Access, Reg, RegDigest, RegSet, Regs, Role};
pub use target::{Families, Family, Feature, Generation, Processor, Setting, Stepping, Target, WaveSize};
