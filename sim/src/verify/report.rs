//! What the verifier says about one function. Every address is an address in the module.

pub use crate::wave::Sighting;
pub use crate::workgroup::{Overlap, SharedBytes};
use decoder::{Inst, Reg, Regs};
use hardware::{Citation, Severity};
use std::ops::Range;

/// The result of verifying one function.
#[derive(Clone, Debug, Default)]
pub struct Report {
    /// How many instructions it has, without those of the functions that it calls.
    pub instructions: usize,
    /// Why it could not be checked completely. Its faults still hold, but its verdicts are unknown.
    pub incomplete: Vec<Remark>,
    /// What the result takes on trust.
    pub assumptions: Vec<Remark>,
    /// The faults, sorted by their consumers' addresses.
    pub faults: Vec<Fault>,
    /// Conflicts in LDS, in which each access that has any stands at least once. The repair of one fault may cure several.
    pub lds_conflicts: Vec<Fault>,
    /// Whether some LDS access may lack a barrier for all that the code shows, or a branch may take only some waves to
    /// one. A run can tell.
    pub is_left_to_run: bool,
    /// A verdict for each wait, nop and nop-like mitigation, by address.
    pub waits: Vec<Judgement>,
    /// How many random runs were made.
    pub runs: u32,
    /// The mean length of a random run.
    pub cycles: u64,
    /// How much shorter the same runs are with every suggestion applied that no other one relies on.
    pub needless_cycles: u64,
}

impl Report {
    /// Whether every path was checked.
    pub fn is_complete(&self) -> bool {
        self.incomplete.is_empty()
    }

    /// How many faults have this severity.
    pub fn count(&self, severity: Severity) -> usize {
        self.faults.iter().filter(|fault| fault.severity == severity).count()
    }
}

/// A sentence about a place in the code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Remark {
    /// The instruction or word that it is about.
    pub address: u64,
    /// The sentence, in lower case and with no full stop.
    pub text: String,
}

/// What a fault lacks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FaultKind {
    /// A wait for a memory counter.
    MissingWait,
    /// Wait states, or another mitigation.
    Hazard,
    /// A barrier.
    Race,
}

impl FaultKind {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            FaultKind::MissingWait => "missing-wait",
            FaultKind::Hazard => "hazard",
            FaultKind::Race => "race",
        }
    }
}

/// Two instructions that a rule keeps apart.
#[derive(Clone, Debug)]
pub struct Dependence {
    /// The rule that keeps them apart.
    pub rule: Citation,
    /// The earlier instruction. There is none if it is in an unknown caller, or the rule has none.
    /// It may lie in a function that this one calls.
    pub producer: Option<u64>,
    /// The later instruction. It too may lie in a function that this one calls.
    pub consumer: u64,
    /// The registers that they share, if the rule is about registers.
    pub registers: Option<Regs>,
}

/// An instruction that comes too early.
#[derive(Clone, Debug)]
pub struct Fault {
    /// Whether a counter wait, a mitigation or a barrier is lacking.
    pub kind: FaultKind,
    /// Whether the sources agree that it is a fault.
    pub severity: Severity,
    /// Why it is only a warning, where the rule alone doesn't say.
    pub doubt: Option<&'static str>,
    /// The rule and the two instructions.
    pub dependence: Dependence,
    /// The smallest change at the consumer that removes it.
    pub fix: Repair,
    /// The simulated execution that shows it. A fault with no producer has none.
    pub witness: Option<Witness>,
    /// If it was found by following LDS addresses, what they showed.
    pub lds: Option<Box<LdsConflict>>,
    /// In how many of the random runs it showed.
    pub seen_in_runs: u32,
}

impl Fault {
    /// Whether the verifier could neither show it nor rule it out. It is then a warning, and the code is not clean.
    pub fn is_unproved(&self) -> bool {
        self.lds.is_some() && self.severity == Severity::Warning
    }

    /// Whether it is a hazard that is only a warning: the sources disagree on it, or the target leaves it open.
    pub fn is_disputed(&self) -> bool {
        self.kind == FaultKind::Hazard && self.severity == Severity::Warning
    }

    /// Whether it only says that the proof for LDS ran out of its budget.
    pub fn is_cut_short(&self) -> bool {
        self.dependence.rule == super::lds::OVER_BUDGET
    }
}

/// An access to LDS that nothing orders with the producer of a fault.
#[derive(Clone, Debug)]
pub struct LdsConflict {
    /// The access. It is the fault's consumer, unless that is the barrier before which the producer must be complete.
    pub access: u64,
    /// Where the two meet, if they are known to.
    pub overlap: Option<Overlap>,
    /// An access whose address is not known, and the register that holds it if that is a single one.
    pub unknown: Option<(u64, Option<Reg>)>,
    /// The work-items of the workgroup in which it was found, if the code only bounds their number.
    pub assumed_size: Option<u32>,
}

/// A change at the consumer of a fault.
#[derive(Clone, Debug)]
pub enum Repair {
    /// Put these directly before it.
    Insert(Vec<Inst>),
    /// Put these after it: it is the last instruction of a fragment.
    Append(Vec<Inst>),
    /// Write it like this.
    Replace(Box<Inst>),
    /// No instruction helps; this says what does.
    Manual(&'static str),
}

/// A simulated execution from a producer to a consumer.
#[derive(Clone, Debug)]
pub struct Witness {
    /// The code that it executed, from the producer to the consumer. In a race of waves that are in different code, it
    /// starts at the barrier before the consumer.
    pub path: Trail,
    /// What the simulator saw at the consumer.
    pub saw: Sighting,
}

/// The straight stretches of code along a path. Of a long path it keeps both ends, so that a report with many faults far
/// from their producer stays small; [`replay`](super::replay) gives every instruction.
#[derive(Clone, Debug, Default)]
pub struct Trail {
    /// The stretches, in order. Between any two the path takes a jump.
    pub stretches: Vec<Stretch>,
    /// How many more lie after the first [`Trail::KEPT_AT_EACH_END`].
    pub omitted: usize,
}

/// Instructions that a path executes one after the other.
#[derive(Clone, Debug)]
pub struct Stretch {
    /// From the address of the first to the end of the last.
    pub addresses: Range<u64>,
    /// The sizes in bytes of the last few, the last first, and then zeros. Code can't be decoded backwards.
    last_sizes: [u8; 8],
}

impl Stretch {
    /// The addresses of its last instructions, the last first, and at most 8.
    pub fn latest(&self) -> impl Iterator<Item = u64> {
        self.last_sizes.iter().take_while(|&&size| size > 0).scan(self.addresses.end, |address, &size| {
            *address -= u64::from(size);
            Some(*address)
        })
    }
}

impl Trail {
    /// How many stretches are kept at each end of a long path.
    pub const KEPT_AT_EACH_END: usize = 12;

    /// Adds the instruction that executes next.
    pub(super) fn push(&mut self, address: u64, inst: &Inst) {
        if self.stretches.last().is_none_or(|last| last.addresses.end != address) {
            self.stretches.push(Stretch { addresses: address..address, last_sizes: [0; 8] });
        }
        if let Some(last) = self.stretches.last_mut() {
            last.addresses.end += u64::from(inst.size());
            last.last_sizes.rotate_right(1);
            last.last_sizes[0] = inst.size() as u8;
        }
        if self.stretches.len() > 2 * Trail::KEPT_AT_EACH_END {
            self.stretches.remove(Trail::KEPT_AT_EACH_END);
            self.omitted += 1;
        }
    }
}

/// The verdict on a wait or nop, judged alone with the others in place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Verdict {
    /// Any weakening breaks a register dependence, a proven LDS dependence or a hazard rule.
    Needed,
    /// It can't be weakened, because of memory order or the calling convention.
    Ordering,
    /// Weakening shows no fault, but only thanks to a disputed or unmodelled point.
    Kept,
    /// A weaker form is safe.
    TooStrong,
    /// Deleting it is safe.
    Redundant,
    /// Alignment fill, or never executed.
    Padding,
    /// Its function is incomplete.
    Unknown,
}

impl Verdict {
    /// Every verdict, in the order of reports.
    pub const ALL: [Verdict; 7] = [
        Verdict::Needed,
        Verdict::Ordering,
        Verdict::Kept,
        Verdict::TooStrong,
        Verdict::Redundant,
        Verdict::Padding,
        Verdict::Unknown,
    ];

    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Needed => "needed",
            Verdict::Ordering => "ordering",
            Verdict::Kept => "kept",
            Verdict::TooStrong => "too-strong",
            Verdict::Redundant => "redundant",
            Verdict::Padding => "padding",
            Verdict::Unknown => "unknown",
        }
    }

    /// Whether it advises a change.
    pub fn is_advice(self) -> bool {
        matches!(self, Verdict::TooStrong | Verdict::Redundant)
    }
}

/// A wait, nop or nop-like mitigation, with its verdict.
#[derive(Clone, Debug)]
pub struct Judgement {
    /// The address of the instruction.
    pub address: u64,
    /// The wait or nop as it is written.
    pub inst: Inst,
    /// Whether it has to stay as it is, and on what grounds.
    pub verdict: Verdict,
    /// For `needed`, `ordering` and `kept`, what a weakening would break. For `too-strong`, what a
    /// weakening beyond the suggestion would.
    pub reason: Option<Dependence>,
    /// For `too-strong`, the weakest safe form.
    pub suggestion: Option<Box<Inst>>,
    /// For an `ordering` counter wait, what the registers alone would need; `None` if no wait.
    pub registers_need: Option<Box<Inst>>,
    /// For advice: a later wait or nop, itself with advice, that must stay for this advice to hold.
    pub covered_by: Option<u64>,
    /// For advice: an earlier wait or nop whose own advice holds only while this one stays.
    /// All advice with `None` here can be applied together.
    pub covers: Option<u64>,
    /// For advice: whether it is in a set that can be applied together, in whole or in part. The set has some advice of
    /// each function that has any, and most of a chain in which each wait covers the one before.
    pub is_compatible: bool,
    /// The mean cycles that it took each time that a random run executed it.
    pub stall_cycles: u64,
}

impl Judgement {
    /// A verdict with nothing more to say.
    pub fn new(address: u64, inst: Inst, verdict: Verdict) -> Judgement {
        let (reason, suggestion, registers_need, covered_by, covers) = (None, None, None, None, None);
        Judgement {
            address,
            inst,
            verdict,
            reason,
            suggestion,
            registers_need,
            covered_by,
            covers,
            is_compatible: false,
            stall_cycles: 0,
        }
    }
}

/// A wait or nop in a weaker form, to try in the simulator.
#[derive(Clone, Copy, Debug)]
pub struct Mutant {
    /// The address of the instruction.
    pub address: u64,
    /// What takes its place; `None` deletes it.
    pub form: Option<Inst>,
    /// The rule that the simulator then saw broken.
    pub shown: Option<&'static Citation>,
}

/// One instruction of a replayed witness.
#[derive(Clone, Debug)]
pub struct Moment {
    /// The address of the instruction.
    pub address: u64,
    /// The instruction, in its weakened form if it is the wait under test.
    pub inst: Inst,
    /// The wave that executes it, if the witness has two.
    pub wave: Option<u8>,
    /// The cycle of its issue, counted from the start of the timeline; for a wait, of its release.
    pub cycle: u64,
    /// The counters that are not zero once it has issued.
    pub counters: Vec<(&'static str, u32)>,
}

/// A witness, instruction by instruction.
#[derive(Clone, Debug)]
pub struct Replay {
    /// The dependence that it shows broken.
    pub dependence: Dependence,
    /// The `needed` wait that was weakened by one step, and its weaker form (`None`: deleted).
    pub weakened: Option<(u64, Option<Inst>)>,
    /// Each instruction that the simulator issued, from the producer to the consumer. Of two waves, first come those of
    /// the producer's, and then those that take the other to its access.
    pub timeline: Vec<Moment>,
    /// What the simulator saw at its end.
    pub saw: Sighting,
}
