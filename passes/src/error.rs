//! Why waits and nops can't be planned or laid out.

use analysis::flow::Gap;

/// Why code can't be repaired. An index is one into [`Graph::insts`](analysis::flow::Graph::insts).
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// Some path can't be followed.
    #[error("at {:#x}: {}", .0.address, .0.cause)]
    Incomplete(Gap),
    /// No wait or nop satisfies a rule.
    #[error("no wait or nop satisfies `{rule}`: {advice}")]
    Incurable {
        /// The instruction that breaks it.
        index: u32,
        /// The name of the rule, as `wavesim explain` takes it.
        rule: &'static str,
        /// What to do instead.
        advice: &'static str,
    },
    /// The mitigations keep calling for more.
    #[error("the mitigations don't settle")]
    Unsettled,
    /// From [`repair`](crate::repair): the branch at this index no longer reaches its target.
    #[error("the branch at instruction {0} no longer reaches its target")]
    OutOfRange(u32),
    /// From [`repair`](crate::repair): the instruction at this index reads the PC, and code has moved.
    #[error("instruction {0} reads the PC, so only the caller can move code around it")]
    ReadsPc(u32),
}
