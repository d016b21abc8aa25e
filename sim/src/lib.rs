//! A timed AMD GPU wave simulator, and the wait and hazard verifier built on it.
//!
//! [`verify::verify`] is the whole verifier. To drive the simulator yourself, prepare the
//! [`Facts`] of a graph and run a [`Wave`] under a [`schedule::Schedule`].

pub mod alu;
mod barrier;
pub mod caches;
mod checks;
mod counter_queues;
mod execute;
mod machine;
pub mod profile;
mod program;
pub mod run;
pub mod schedule;
pub mod survey;
pub mod verify;
mod wave;

pub use program::{Facts, Op, Patch, Program};
pub use wave::{Breach, Issued, Violation, Wave};
