//! How other builds of the same source may differ from the code of a [`Module`](crate::Module).
//!
//! A fault is a fact about one build. Advice to weaken a wait is applied to the source, so it must hold for them all.

use crate::{Setting, Target, WaveSize};
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

/// What the source says beyond the code that it gave this time. Code that no file gave has the default.
#[derive(Clone, Debug, Default)]
pub struct OtherBuilds {
    /// The modes that the file leaves open and that an option settled.
    pub open_modes: OpenModes,
    /// The addresses at which another build may have other straight-line code, sorted.
    pub varying_points: Vec<u64>,
    /// The code that another build may run along other paths, sorted and without overlap.
    pub varying_code: Vec<Range<u64>>,
    /// The code for which a comment allows `redundant` or `too-strong`, sorted.
    pub allowed: Vec<Range<u64>>,
    /// For each statement whose line is expanded more than once, by address: the addresses of all the expansions.
    pub expansions: BTreeMap<u64, Arc<[u64]>>,
}

/// The modes in which a file can also be built or run.
#[derive(Clone, Copy, Debug, Default)]
pub struct OpenModes {
    /// Its own target id allows either xnack mode.
    pub xnack: bool,
    /// Its own target id allows either sramecc mode.
    pub sramecc: bool,
    /// It is wave64 only because an option says so, and is valid as wave32 too.
    pub wave: bool,
}

impl OpenModes {
    /// The features that are open in the target that a file states, and settled in the one that it is read for.
    pub(crate) fn between(stated: &Target, chosen: &Target) -> OpenModes {
        let is_narrowed = |stated, chosen| stated == Setting::Any && chosen != Setting::Any;
        OpenModes {
            xnack: is_narrowed(stated.xnack, chosen.xnack),
            sramecc: is_narrowed(stated.sramecc, chosen.sramecc),
            wave: false,
        }
    }

    /// The targets beside `chosen` that a function must be right for.
    pub fn other_targets(self, chosen: Target) -> impl Iterator<Item = Target> {
        let widened = |is_open, setting| if is_open { Setting::Any } else { setting };
        let (xnack, sramecc) = (widened(self.xnack, chosen.xnack), widened(self.sramecc, chosen.sramecc));
        let stated = Target { xnack, sramecc, ..chosen };
        let wave32 = stated.with_wave(WaveSize::Wave32).ok().filter(|_| self.wave);
        [stated].into_iter().chain(wave32).filter(move |&target| target != chosen)
    }
}
