//! Every way in which a few waves can meet in the caches of [`hardware::caches`].

mod explore;
mod machine;
mod system;

pub use explore::{Ending, Exploration, MAX_STATES, explore};
pub use hardware::caches::{Action, Hierarchy, L2, Level, Policy, Scope, SharedOrder};
pub use machine::{Event, Happening};
pub use system::{Access, Distance, MAX_LOCATIONS, MAX_REGISTERS, MAX_REQUESTS, MAX_WAVES, System, Thread, Update};
