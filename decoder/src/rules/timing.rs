//! How long instructions take, in shader clocks.
//!
//! The figures are the commonest values in instruction traces of gfx950, gfx1100 and gfx1201
//! (captured by the tinygrad project), and published cache and DRAM latencies. Other chips take
//! those of their family.

use super::counters::Queue;
use super::hazards::{mfma_passes, wait_states};
use crate::isa::MatrixInput;
use crate::{Generation, Inst, Kind, Target, Traits, Unit};
use std::ops::RangeInclusive;

/// The latencies of one family.
#[derive(Debug)]
pub struct Timing {
    /// Whether an instruction waits for the ALU results that it reads.
    pub interlocks: bool,
    /// From one issue of a wave to its next, and so the length of a wait state.
    pub issue: u32,
    /// From a VALU to an instruction that reads its result, where the chip interlocks.
    pub valu: u32,
    /// The same from an SALU.
    pub salu: u32,
    /// How long a transcendental holds its pipeline.
    pub trans: u32,
    /// How long f64 arithmetic holds its pipeline.
    pub double: u32,
    /// A branch that is not taken.
    pub branch: u32,
    /// A branch that is taken.
    pub jump: u32,
    /// From a first-level cache hit to DRAM.
    pub vector_memory: RangeInclusive<u32>,
    /// From a scalar cache hit to a miss in L2.
    pub scalar_memory: RangeInclusive<u32>,
    /// From no bank conflict to several.
    pub lds: RangeInclusive<u32>,
    /// Until an export or a GDS instruction has read its registers, or an address is translated.
    pub sources_read: RangeInclusive<u32>,
}

static GCN: Timing = Timing {
    interlocks: false,
    issue: 4,
    valu: 4,
    salu: 4,
    trans: 8,
    double: 8,
    branch: 4,
    jump: 20,
    vector_memory: 116..=880,
    scalar_memory: 48..=600,
    lds: 48..=128,
    sources_read: 16..=64,
};

static RDNA: Timing = Timing {
    interlocks: true,
    issue: 1,
    valu: 5,
    salu: 2,
    trans: 4,
    double: 32,
    branch: 3,
    jump: 11,
    vector_memory: 73..=940,
    scalar_memory: 40..=600,
    lds: 32..=96,
    sources_read: 16..=64,
};

/// A pipeline that takes one instruction at a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pipeline {
    /// Transcendentals.
    Trans,
    /// f64 arithmetic.
    Double,
    /// MFMA and WMMA.
    Matrix,
}

/// What one instruction costs, memory apart.
#[derive(Clone, Copy, Debug)]
pub struct Cost {
    /// Until the wave can issue again.
    pub issue: u16,
    /// Until an interlocked reader of its result can issue; 0 if the next one can.
    pub latency: u16,
    /// The pipeline that it holds, and for how long.
    pub pipeline: Option<(Pipeline, u16)>,
}

impl Timing {
    /// The figures for a target.
    pub fn of(target: &Target) -> &'static Timing {
        if target.generation() >= Generation::Gfx10 { &RDNA } else { &GCN }
    }

    /// How long an operation stays in a queue.
    pub fn memory(&self, queue: Queue) -> RangeInclusive<u32> {
        use Queue::*;
        match queue {
            Lds | FlatLds | LdsDir => &self.lds,
            Scalar | Message | Gds => &self.scalar_memory,
            Vector | Sampler | Bvh | Store | FlatMemory | AsyncLoad | AsyncStore | Tensor => &self.vector_memory,
            _ => &self.sources_read,
        }
        .clone()
    }

    /// The cost of an instruction.
    #[inline]
    pub fn cost(&self, target: &Target, inst: &Inst) -> Cost {
        let (issue, latency) = match (inst.unit(), inst.kind()) {
            // RDNA runs a wave64 VALU as two halves.
            (Unit::Valu, _) if self.interlocks && target.is_wave64() => (2, self.valu),
            (Unit::Valu, _) => (self.issue, self.valu),
            (_, Kind::Nop) => (self.issue * u32::from(wait_states(target, inst)), 0),
            (_, Kind::DelayAlu) => (0, 0),
            (_, Kind::BranchIf(_)) => (self.branch, 0),
            (Unit::Salu, _) => (self.issue, self.salu),
            _ => (self.issue, 0),
        };
        let pipeline = match () {
            _ if !inst.is(Traits::MFMA | Traits::WMMA | Traits::TRANS | Traits::F64) => None,
            _ if inst.is(Traits::MFMA) => Some((Pipeline::Matrix, 4 * u32::from(mfma_passes(target, inst)))),
            _ if inst.is(Traits::WMMA) => Some((Pipeline::Matrix, wmma_cycles(target, inst))),
            _ if inst.is(Traits::F64) => Some((Pipeline::Double, self.double)),
            _ => Some((Pipeline::Trans, self.trans)),
        };
        // GCN has no interlock on these pipelines: the rules on wait states stand in for one.
        let latency = if self.interlocks { latency + pipeline.map_or(0, |(_, held)| held) } else { 0 };
        Cost {
            issue: issue as u16,
            latency: latency as u16,
            pipeline: pipeline.map(|(pipe, held)| (pipe, held as u16)),
        }
    }
}

/// From AMD's matrix instruction calculator.
fn wmma_cycles(target: &Target, wmma: &Inst) -> u32 {
    let input = wmma.matrix().map(|matrix| matrix.input);
    match (target.generation(), input) {
        (Generation::Gfx11, Some(MatrixInput::Int4)) => 16,
        (Generation::Gfx11, _) => 32,
        (_, Some(MatrixInput::Int8 | MatrixInput::Int4 | MatrixInput::Float8)) => 8,
        _ => 16,
    }
}
