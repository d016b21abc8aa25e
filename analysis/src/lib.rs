//! What machine code does on any chip: its control flow, and the values that decide it.
//!
//! [`flow::Graph::build`] recovers the paths of a function from a [`decoder::Module`]. Nothing here knows of counters,
//! hazards or time.

pub mod flow;
