//! The reports of `wavesim exec`: a [`Notice`] as each thing happens in the program, and a [`Summary`] at its end.

mod notice;
mod summary;

pub use notice::Notice;
pub use summary::Summary;
