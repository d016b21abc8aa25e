//! What a run can find.

pub mod fault;
