//! What a VALU asks of the pipelines of its SIMD.

use super::{Pipeline, Timing, matrix_cycles};
use crate::hazards::waits_for_mfma;
use decoder::class::Arith;
use decoder::{Feature, Inst, Kind, Role, Target, Traits};

/// The passage of one VALU.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// Until its wave can issue again.
    pub issue: u32,
    /// Until the SIMD can start another VALU.
    pub vector: u32,
    /// The other pipeline that it holds, and for how long.
    pub pipeline: Option<(Pipeline, u32)>,
    /// From its start to that of a VALU that reads its result.
    pub latency: u32,
}

/// The latency of a transcendental or of f64 arithmetic on RDNA is this much more than its turn in the pipeline, in
/// both LLVM and ACO.
const SIDE_STAGES: u32 = 6;

/// Whether it has twice the usual rate on CDNA4. RDNA3 and RDNA4 have a second set of ALUs for much the same opcodes,
/// and reach their peak f32 rate with it, so there we take it to pass a wave64 in one go.
fn is_simple(inst: &Inst) -> bool {
    use Arith::{Add, And, Move, Or, Sub, Xor};
    let has_one_word = inst.regs(Role::Dst).is_some_and(|regs| regs.count == 1) && inst.regs(Role::MaskOut).is_none();
    let is_listed = matches!(inst.kind(), Kind::Arith(Move | Add | Sub | And | Or | Xor)) || inst.is(Traits::PLAIN_F32);
    is_listed && has_one_word && !inst.is(Traits::DPP | Traits::SDWA)
}

impl Timing {
    /// The passage of a VALU.
    pub fn work(&self, target: &Target, inst: &Inst) -> Work {
        if self.interlocks { self.work_on_rdna(target, inst) } else { self.work_on_gcn(target, inst) }
    }

    fn work_on_gcn(&self, target: &Target, inst: &Inst) -> Work {
        let reads_scalar = || inst.sources().any(|it| it.role != Role::State && it.regs().first.is_scalar());
        let (vector, pipeline) = match () {
            _ if inst.is(Traits::MFMA) => (self.mfma, Some((Pipeline::Matrix, matrix_cycles(target, inst)))),
            _ if waits_for_mfma(target, inst) => (self.issue, Some((Pipeline::Matrix, 0))),
            // As in LLVM, for the chips of a quarter and of the full rate.
            _ if inst.traits().contains(Traits::TRANS | Traits::F64) => ((2 * self.double).max(16), None),
            _ if inst.is(Traits::TRANS) => (self.trans, None),
            _ if inst.is(Traits::TWO_WORDS) => (self.wide, None),
            _ if inst.is(Traits::F64) => (self.double, None),
            _ if inst.is(Traits::SLOW_MULTIPLY) => (self.multiply, None),
            _ if is_simple(inst) && !reads_scalar() => (self.simple, None),
            _ => (self.issue, None),
        };
        Work { issue: self.issue, vector, pipeline, latency: self.valu.max(vector) }
    }

    fn work_on_rdna(&self, target: &Target, inst: &Inst) -> Work {
        let in_one_pass = !target.is_wave64() || target.has(Feature::SecondAlus) && is_simple(inst);
        let halves = if in_one_pass { 1 } else { 2 };
        let inline = |passes: u32| {
            let held = halves * passes;
            // AMD's guide gives DPP a cycle more.
            let latency = self.valu + held - 1 + u32::from(inst.is(Traits::DPP));
            Work { issue: held, vector: held, pipeline: None, latency }
        };
        let aside = |pipeline, cycles: u32| Work {
            pipeline: Some((pipeline, halves * cycles)),
            latency: halves * cycles + SIDE_STAGES,
            ..inline(1)
        };
        match () {
            // It runs on the vector ALUs, and takes as long for either size of wave.
            _ if inst.is(Traits::WMMA) => {
                let held = matrix_cycles(target, inst);
                Work { issue: 1, vector: held, pipeline: Some((Pipeline::Matrix, held)), latency: self.valu + held - 1 }
            }
            _ if inst.is(Traits::TWO_WORDS) => inline(self.wide),
            _ if inst.is(Traits::F64) => aside(Pipeline::Double, self.double),
            _ if inst.is(Traits::TRANS) => aside(Pipeline::Trans, self.trans),
            _ if inst.is(Traits::SLOW_MULTIPLY) => inline(self.multiply),
            _ => inline(self.simple),
        }
    }
}
