//! What a run finds. Every code address is an address in the module.

use crate::alu::Unsupported;
use crate::caches::Level;
use crate::execute::WaveId;
use crate::execute::memory::{Area, Use};
use crate::wave::Sighting;
use decoder::{Reg, Regs};
use hardware::{Citation, Severity};

hardware::citations! {
    pub(crate) LDS_RACE = "lds-race",
        "two waves may touch one byte of LDS, one of them changing it, only with a wait and then a barrier between",
        "AMD's ISA guides; LLVM's AMDGPUUsage";
    pub(crate) GLOBAL_RACE = "global-race",
        "two waves may touch one byte of memory, one of them changing it, only with a barrier, a flag or a lock between",
        "the memory model in LLVM's AMDGPUUsage";
    pub(crate) STORE_IN_FLIGHT = "store-in-flight",
        "in WGP or tgsplit mode, and on gfx1250, a wave must wait for a store before the barrier or flag that passes it on",
        "the memory model in LLVM's AMDGPUUsage";
    pub(crate) LOAD_IN_FLIGHT = "load-in-flight",
        "between workgroups, in WGP or tgsplit mode, and on gfx1250, a wave must wait for a load before the barrier or flag after which another overwrites its bytes",
        "the memory model in LLVM's AMDGPUUsage";
    pub(crate) TENSOR_ORDER = "tensor-order",
        "a tensor copy is not ordered with its wave's other accesses to memory, and the two touch the same bytes",
        "AMD's CDNA5 guide (10.11.1)";
    pub(crate) STALE_SCALAR = "stale-scalar-cache",
        "no vector store updates the scalar cache, so a scalar load sees another wave's only if it invalidates or bypasses that cache after the barrier or flag",
        "the memory model in LLVM's AMDGPUUsage";
    pub(crate) STALE_IN_WORKGROUP = "stale-in-workgroup",
        "in WGP or tgsplit mode a wave sees another's stores only if it invalidates or bypasses its vector cache after the barrier or flag",
        "the memory model in LLVM's AMDGPUUsage";
    pub(crate) CACHED_POLL = "cached-poll",
        "a loop that polls a flag must bypass or invalidate each cache that the writer doesn't share, or it may never end",
        "the memory model in LLVM's AMDGPUUsage";
    pub(crate) MISSING_ACQUIRE = "missing-acquire",
        "after reading a flag, a wave sees another workgroup's stores only if it invalidates or bypasses its caches",
        "the memory model in LLVM's AMDGPUUsage";
    pub(crate) MISSING_RELEASE = "missing-release",
        "before a flag is written, stores must be complete, and written back if each die has its own L2",
        "the memory model in LLVM's AMDGPUUsage";
    pub(crate) RELEASE_OR_RELAXED = "release-or-relaxed",
        "a store must be complete before its flag is written, unless it and the load are meant as relaxed atomics",
        "the memory model in LLVM's AMDGPUUsage";
    pub(crate) NEVER_WRITTEN = "never-written",
        "registers, LDS and scratch hold whatever an earlier wave left there, until the kernel writes them",
        "LLVM's AMDGPUUsage (initial kernel execution state)";
    pub(crate) OUT_OF_BOUNDS = "out-of-bounds",
        "an access must lie inside a buffer, the kernel's own data, its workgroup's LDS or its wave's scratch",
        "the launch file and the kernel descriptor";
    pub(crate) READ_ONLY = "read-only",
        "code, constants, kernel arguments and the dispatch packet may not be written",
        "the code object; the HSA specification";
    pub(crate) MISALIGNED = "misaligned",
        "an atomic must be aligned to its size, and before gfx9 a DS access to its size or a word",
        "AMD's ISA guides";
    pub(crate) NO_CODE = "no-code",
        "control may pass only to an instruction of the kernel or of a function beside it",
        "the code object";
    pub(crate) UNALLOCATED = "unallocated-register",
        "a wave has only the vector registers that its descriptor asks for",
        "AMD's ISA guides (out-of-range behavior)";
    pub(crate) ENDLESS_WAIT = "barrier-never-completes",
        "a barrier completes only when every wave of the workgroup has signalled it or ended",
        "AMD's RDNA4 guide";
    pub(crate) TRAPPED = "trap",
        "a trap or a halt ends the dispatch, as a failed assertion does",
        "LLVM's AMDGPUUsage (trap handler ABI)";
}

/// What went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum FaultKind {
    /// An instruction met a memory operation in flight.
    MissingWait,
    /// An instruction came too soon after another.
    Hazard,
    /// Two waves touched a byte of LDS or memory in no fixed order.
    Race,
    /// A load found an old value in a cache.
    StaleRead,
    /// An address or a register was not the wave's to use.
    BadAccess,
    /// No wave can go on.
    Deadlock,
    /// The kernel gave up.
    Trap,
    /// A value that nothing has written was stored to a buffer.
    Unwritten,
}

impl FaultKind {
    /// The name in reports.
    pub fn name(self) -> &'static str {
        match self {
            FaultKind::MissingWait => "missing-wait",
            FaultKind::Hazard => "hazard",
            FaultKind::Race => "race",
            FaultKind::StaleRead => "stale-read",
            FaultKind::BadAccess => "bad-access",
            FaultKind::Deadlock => "deadlock",
            FaultKind::Trap => "trap",
            FaultKind::Unwritten => "uninitialized",
        }
    }
}

/// An error, or a warning, that a run saw happen.
#[derive(Clone, Debug)]
pub struct Fault {
    /// What went wrong.
    pub kind: FaultKind,
    /// Whether it is an error or a warning.
    pub severity: Severity,
    /// Why it is only a warning, where the rule alone doesn't say.
    pub doubt: Option<&'static str>,
    /// The rule that was broken.
    pub rule: &'static Citation,
    /// The instruction at fault.
    pub consumer: u64,
    /// The instruction that it ran into.
    pub producer: Option<u64>,
    /// The wave in which it was first seen.
    pub wave: WaveId,
    /// The lane, if it is about one.
    pub lane: Option<u8>,
    /// The cycle in which it was first seen.
    pub cycle: u64,
    /// How often it happened in the run.
    pub times: u64,
    /// What was seen the first time.
    pub detail: Detail,
}

/// An instruction's address, a kind and a rule: see [`Fault::key`].
pub(super) type FaultKey = (u64, FaultKind, &'static str);

impl Fault {
    /// Whether it is an error. If not, it is a warning.
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Faults with one key are the same fault. A race is the same from either side.
    pub fn key(&self) -> FaultKey {
        let other = self.producer.filter(|_| self.kind == FaultKind::Race);
        (self.consumer.max(other.unwrap_or(0)), self.kind, self.rule.name)
    }
}

/// Where a value was read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holder {
    /// This register, in the lane of the fault.
    Register(Reg),
    /// The word of LDS at this address.
    Lds(u32),
}

/// A value that was read before its replacement arrived.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stale {
    /// Where it was.
    pub holder: Holder,
    /// What was read.
    pub stale: u32,
    /// What the producer delivers.
    pub right: u32,
}

/// The step of a release or an acquire for lack of which a load misses a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lack {
    /// A wait for the store, before the flag or the write-back of another wave.
    Wait,
    /// A write-back of the L2 of the store's die.
    WriteBack,
    /// A wait for the write-back at this address, before the flag.
    WaitForWriteBack(u64),
    /// An invalidate of the caches from this level to L2, once the flag has been read.
    Invalidate(Level),
}

/// What was seen of a fault.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Detail {
    /// The consumer came too early.
    Early {
        /// The registers that it shares with the producer.
        registers: Option<Regs>,
        /// How early, if the rule has a measure.
        saw: Option<Sighting>,
        /// What it read, if it read a result.
        value: Option<Stale>,
    },
    /// Two waves raced in LDS.
    Race {
        /// A byte of LDS that both touched.
        byte: u32,
        /// What the consumer did to it.
        own: Use,
        /// What the producer did to it.
        other: Use,
        /// The producer's wave, in the same workgroup.
        other_wave: u8,
    },
    /// Two waves touched a byte of global memory without all that must come between.
    GlobalRace {
        /// Where the byte is.
        area: Area,
        /// Its distance from the start of that.
        offset: i64,
        /// The size of that.
        size: u64,
        /// What the consumer did to it.
        own: Use,
        /// What the producer did to it.
        other: Use,
        /// The producer's wave.
        other_wave: WaveId,
    },
    /// A load missed the producer's store.
    Missed {
        /// Where the word is.
        area: Area,
        /// Its distance from the start of that.
        offset: i64,
        /// The size of that.
        size: u64,
        /// What the cache held.
        stale: u32,
        /// What the store left there.
        right: u32,
        /// The producer's wave.
        writer: WaveId,
        /// What would have let the load see it.
        lack: Lack,
    },
    /// A word that nothing has written was stored.
    Unwritten {
        /// Where it went.
        area: Area,
        /// Its distance from the start of that.
        offset: i64,
        /// The size of that.
        size: u64,
    },
    /// An access was refused.
    Access {
        /// What it was to do.
        purpose: Use,
        /// How many bytes it covers.
        bytes: u32,
        /// What lies nearest to its address.
        area: Area,
        /// Its distance from the start of that; for [`Area::Unmapped`], its address.
        offset: i64,
        /// The size of that.
        size: u64,
    },
    /// Control passed to this address, which is no instruction.
    NoCode(u64),
    /// The wave lacks these registers.
    Unallocated(Regs),
    /// The instruction and the rule say all.
    None,
}

/// Why a run ended before its last wave.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// One of its faults left no way on.
    Fault,
    /// A wave reached an instruction that the simulator can't execute.
    Unsupported {
        /// The address of the instruction.
        address: u64,
        /// Which, and why not.
        cause: Unsupported,
    },
    /// A wave reached bytes that are no instruction of the target.
    Undecodable {
        /// The address of those bytes.
        address: u64,
    },
    /// No wave ended within [`Options::budget`](crate::run::Options::budget) instructions.
    Budget {
        /// Where the last wave to execute stands.
        address: u64,
        /// The last wave to execute.
        wave: WaveId,
        /// Whether some workgroups had found no room yet.
        has_backlog: bool,
    },
    /// The caller of [`Device::launch`](crate::run::Device::launch) has cancelled it.
    Cancelled {
        /// Where the wave stands that would have executed next.
        address: u64,
    },
}
