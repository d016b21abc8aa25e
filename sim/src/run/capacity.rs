//! How many waves a compute unit holds. The figures are those of AMD's ISA guides and of LLVM.

use super::abi::{GROUP_SEGMENT, bits};
use analysis::flow::Graph;
use decoder::{Descriptor, Features, Generation, Reg, Target};

/// A compute unit, like a workgroup processor, has four SIMDs.
pub(crate) const SIMDS: u32 = 4;
pub(super) const LARGEST_WORKGROUP: u64 = 1024;

/// The LDS of one compute unit.
pub(super) struct Capacity {
    lds_bytes: u32,
    /// The most LDS that one workgroup may have.
    pub workgroup_lds_bytes: u32,
}

impl Capacity {
    pub fn of(target: &Target) -> Capacity {
        let (lds_kib, workgroup_kib) = match target.generation() {
            _ if target.has(Features::GFX1250) => (320, 320),
            _ if target.has(Features::GFX950) => (160, 160),
            Generation::Gfx6 => (64, 32),
            Generation::Gfx7 | Generation::Gfx8 | Generation::Gfx9 => (64, 64),
            _ => (128, 64),
        };
        Capacity { lds_bytes: lds_kib << 10, workgroup_lds_bytes: workgroup_kib << 10 }
    }
}

/// What a kernel takes of a compute unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Demand {
    /// The VGPRs and AGPRs of a wave.
    pub vector_registers: u32,
    /// Its SGPRs, on chips that can run out of them.
    pub scalar_registers: u32,
    /// The LDS of a workgroup.
    pub lds_bytes: u32,
    /// The waves of a workgroup.
    pub workgroup_waves: u32,
}

impl Demand {
    /// What a function's descriptor states, or else the registers that its code names. A workgroup has `work_items`;
    /// if that is not known, one wave for each SIMD.
    pub fn of(graph: &Graph, work_items: Option<u32>) -> Demand {
        let target = &graph.target;
        let demand = graph.descriptor.map_or_else(|| Demand::named(graph), |it| Demand::stated(target, &it));
        let waves = |items: u32| items.clamp(1, LARGEST_WORKGROUP as u32).div_ceil(target.lanes());
        Demand { workgroup_waves: work_items.map_or(SIMDS, waves), ..demand }
    }

    pub(super) fn stated(target: &Target, descriptor: &Descriptor) -> Demand {
        Demand {
            vector_registers: descriptor.vector_registers(target).into(),
            scalar_registers: descriptor.scalar_registers().into(),
            lds_bytes: bits(descriptor, GROUP_SEGMENT, 32),
            workgroup_waves: 1,
        }
    }

    fn named(graph: &Graph) -> Demand {
        let count = |first: Reg, end: u16| {
            let all = graph.insts.iter().flat_map(|inst| inst.accesses()).map(|access| access.regs());
            all.filter(|regs| (first.0..end).contains(&regs.first.0)).map(|regs| regs.end() - first.0).max()
        };
        let [scalars, agprs, vgprs] =
            [(Reg::sgpr(0), Reg::VCC_LO.0), (Reg::AGPR0, Reg::VGPR0.0), (Reg::VGPR0, Reg::COUNT as u16)]
                .map(|(first, end)| u32::from(count(first, end).unwrap_or(0)));
        let shares_file = graph.target.has(Features::UNIFIED_AGPRS) && agprs > 0;
        let vector_registers = if shares_file { vgprs.next_multiple_of(4) + agprs } else { vgprs.max(agprs) };
        Demand { vector_registers, scalar_registers: scalars, lds_bytes: 0, workgroup_waves: 1 }
    }
}

/// What keeps more waves off a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// Nothing: every place for a wave is taken.
    WaveSlots,
    /// The vector registers.
    VectorRegisters,
    /// The scalar registers.
    ScalarRegisters,
    /// LDS.
    Lds,
    /// There is room for more waves, but not for a whole workgroup.
    WorkgroupSize,
}

impl Limit {
    /// Its name in a sentence.
    pub fn name(self) -> &'static str {
        match self {
            Limit::WaveSlots => "wave slots",
            Limit::VectorRegisters => "vector registers",
            Limit::ScalarRegisters => "scalar registers",
            Limit::Lds => "LDS",
            Limit::WorkgroupSize => "workgroup size",
        }
    }
}

/// How many waves of a kernel are resident at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occupancy {
    /// The waves on the fullest SIMD.
    pub waves: u32,
    /// The most that a SIMD of this chip holds of any kernel.
    pub most_waves: u32,
    /// The workgroups on a compute unit (on RDNA, a workgroup processor). At least one is taken to fit.
    pub workgroups: u32,
    /// Whether one really does.
    pub fits: bool,
    /// Why there are no more.
    pub limit: Limit,
    /// What this follows from.
    pub demand: Demand,
}

impl Occupancy {
    /// The occupancy of a kernel.
    pub fn of(target: &Target, demand: Demand) -> Occupancy {
        let capacity = Capacity::of(target);
        let (most_waves, size) = (target.most_waves(), demand.workgroup_waves.max(1));
        let by_vectors = target.waves_by_vector_registers(demand.vector_registers);
        let by_scalars = target.waves_by_scalar_registers(demand.scalar_registers);
        let limits = [
            (most_waves, Limit::WaveSlots),
            (by_vectors, Limit::VectorRegisters),
            (by_scalars, Limit::ScalarRegisters),
        ];
        let (room, limit) = limits.into_iter().fold(limits[0], |least, it| if it.0 < least.0 { it } else { least });
        let (by_waves, by_lds) = (SIMDS * room / size, capacity.lds_bytes / demand.lds_bytes.max(1));
        let workgroups = by_waves.min(by_lds).max(1);
        let waves = (workgroups * size).div_ceil(SIMDS);
        let limit = match () {
            _ if waves >= room => limit,
            _ if by_lds < by_waves => Limit::Lds,
            _ => Limit::WorkgroupSize,
        };
        let fits = by_waves > 0 && demand.lds_bytes <= capacity.workgroup_lds_bytes;
        Occupancy { waves, most_waves, workgroups, fits, limit, demand }
    }
}
