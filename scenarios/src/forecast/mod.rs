//! The time that a function takes once it is repaired, with its waves taking the same branches.
//!
//! [`cycles`] only asks the passes what they would add, so it is quick, and works whatever else the file holds.
//! [`series`] runs all of `fix`, so it can also show what trimming saves, and refuses what `fix` refuses.

mod fixed;
mod paths;
mod planned;

pub use fixed::{NoForecast, series};
pub use planned::cycles;
