//! Hardware facts: counters, hazards and latencies, each rule with a name and its evidence.
//!
//! The passes, the proof and the simulator are separate computations over these facts.

/// How sure it is that breaking a rule breaks the program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// Only some sources demand the rule, or it depends on something that the code doesn't show.
    Warning,
    /// The sources agree.
    Error,
}

/// What a finding says about the rule behind it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Citation {
    /// A stable name, such as `read-before-load`.
    pub name: &'static str,
    /// What the rule demands, in one sentence.
    pub summary: &'static str,
    /// Who says so.
    pub evidence: &'static str,
}
