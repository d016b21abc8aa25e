//! Faults that tests plant in the passes, to show that `wavesim fuzz` finds them.
//!
//! Without the feature `planted`, which only tests turn on, none can be chosen and their code is compiled away.

macro_rules! faults {
    ($($(#[$doc:meta])* $name:ident,)*) => {
        /// A mistake that such passes have had, or could have.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Fault { $($(#[$doc])* $name,)* }

        /// Every fault.
        #[cfg(feature = "planted")]
        pub const ALL: &[Fault] = &[$(Fault::$name),*];
    };
}

faults! {
    /// An operation counts itself among the younger ones.
    CountOffByOne,
    /// Scalar loads are taken to return in order.
    ScalarLoadsOrdered,
    /// A register may be written while a load into it is pending.
    LostWriteAfterWrite,
    /// A register may be written while an operation has yet to read it.
    LostWriteAfterRead,
    /// Where paths meet, the greater age of an operation is kept.
    LongArmOfDiamond,
    /// Where paths meet, only what is in flight on the first counts.
    CountersNotJoined,
    /// Only registers call for a wait, and so no barrier or branch does.
    OnlyRegisters,
    /// Nothing is in flight where a function starts.
    CallerIgnored,
    /// No wait is weakened once another covers it.
    WaitsNotRelaxed,
    /// Every wait drains its counter.
    AlwaysDrains,
    /// Nothing is carried around a loop.
    BackEdgeForgotten,
    /// The rule `valu-sgpr-vmem` is missing.
    MissingRule,
    /// Every rule asks for one wait state less.
    NopTooShort,
    /// A counter wait is taken for two wait states.
    WaitCountsTwice,
    /// Where paths meet, only the hazards of the first count.
    HazardsNotJoined,
    /// Where paths meet, only the first says which SGPRs a VALU has read.
    ExposureNotJoined,
    /// A branch ends the hazards that don't count wait states.
    BranchEndsMarks,
    /// No mitigation is weakened once another covers it.
    NopsNotRelaxed,
    /// A wait may land inside an `s_clause`.
    ClauseNotMended,
    /// A clause that has to be mended makes the pass panic.
    Panics,
    /// A branch lands after the waits of its target.
    BranchSkipsWaits,
    /// Every SGPR is spilled to the same lane.
    OneLaneForAll,
}

#[cfg(feature = "planted")]
thread_local!(static PLANTED: std::cell::Cell<Option<Fault>> = const { std::cell::Cell::new(None) });

/// Gives the passes a fault while `work` runs, on this thread.
#[cfg(feature = "planted")]
pub fn with<T>(fault: Fault, work: impl FnOnce() -> T) -> T {
    PLANTED.set(Some(fault));
    let result = work();
    PLANTED.set(None);
    result
}

impl Fault {
    #[cfg(feature = "planted")]
    pub(crate) fn is_planted(self) -> bool {
        PLANTED.get() == Some(self)
    }

    #[cfg(not(feature = "planted"))]
    #[inline(always)]
    pub(crate) fn is_planted(self) -> bool {
        false
    }
}
