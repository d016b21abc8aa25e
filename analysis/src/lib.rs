//! What machine code does on any chip. Nothing here knows of counters, hazards or time.
//!
//! Start with [`flow::Graph::build`], which recovers the paths of a function from a [`decoder::Module`].
//!
//! | Module | What it finds | It builds on |
//! |---|---|---|
//! | [`dataflow`] | The fixpoint of any forward analysis | |
//! | [`value`] | What is known of a register's value, and what each instruction makes of it | |
//! | [`liveness`] | Which registers may yet be read | |
//! | [`flow`] | The control-flow graph, through calls and computed jumps | `dataflow`, `value` |
//! | [`loops`] | The loops of a graph | `flow` |
//! | [`addresses`] | The flat accesses that go to LDS | `flow`, `value` |

pub mod addresses;
pub mod dataflow;
pub mod flow;
pub mod liveness;
pub mod loops;
pub mod value;
