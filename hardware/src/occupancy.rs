//! How many waves a compute unit holds. The figures are those of AMD's ISA guides and of LLVM.

use analysis::flow::Graph;
use decoder::{Descriptor, Family, Feature, Reg, Target};

/// A compute unit, like a workgroup processor, has four SIMDs.
pub const SIMDS: u32 = 4;

/// What a compute unit (on RDNA, a workgroup processor) has to share out.
#[derive(Clone, Copy, Debug)]
pub struct Capacity {
    /// The most waves on one SIMD.
    pub most_waves: u32,
    /// The vector registers of a SIMD, in the width of the target's waves.
    pub vector_registers: u32,
    /// The unit in which it hands them out.
    vector_granule: u32,
    /// The SGPRs of a SIMD, where waves share them.
    scalar_registers: Option<u32>,
    /// The LDS that its workgroups share out.
    pub lds_bytes: u32,
    /// The unit in which it hands out LDS.
    lds_granule: u32,
    /// The most LDS that one workgroup may have.
    pub workgroup_lds_bytes: u32,
    /// The most scratch that a work-item may have: what the field for a wave's size in `TMPRING_SIZE` can state.
    pub scratch_bytes: u32,
}

impl Capacity {
    /// That of a target, for its size of wave.
    pub fn of(target: &Target) -> Capacity {
        use Family::*;
        #[rustfmt::skip]
        let (most_waves, vectors, scalar_registers, lds_kib, lds_granule, scratch) = match target.family() {
            //                           waves  (VGPRs, granule)  SGPRs  (LDS, of a workgroup)  granule  (scratch unit, bits)
            Gfx6                         => (10, (256, 4),   Some(512), (64, 32),   256,  (1024, 13)),
            Gfx7                         => (10, (256, 4),   Some(512), (64, 64),   512,  (1024, 13)),
            Gfx8 | Vega | Vega20 | Cdna1 => (10, (256, 4),   Some(800), (64, 64),   512,  (1024, 13)),
            Cdna2 | Cdna3                => (8,  (512, 8),   Some(800), (64, 64),   512,  (1024, 13)),
            Cdna4                        => (8,  (512, 8),   Some(800), (160, 160), 1280, (1024, 13)),
            Rdna1                        => (20, (1024, 8),  None,      (128, 64),  512,  (1024, 13)),
            Rdna2                        => (16, (1024, 16), None,      (128, 64),  1024, (1024, 13)),
            Rdna3 | Rdna3_5 | Gfx11_7    => (16, (1024, 16), None,      (128, 64),  1024, (256, 15)),
            Rdna4 | Gfx13                => (16, (1024, 16), None,      (128, 64),  1024, (256, 18)),
            Cdna5                        => (16, (1024, 16), None,      (320, 320), 2048, (256, 18)),
        };
        let (vector_registers, vector_granule) = if target.has(Feature::MoreVgprs) { (1536, 24) } else { vectors };
        // Where there are two sizes, the figures are for the smaller.
        let halves = if target.has(Feature::Wave32) && target.is_wave64() { 2 } else { 1 };
        let (scratch_unit, scratch_bits) = scratch;
        Capacity {
            most_waves,
            vector_registers: vector_registers / halves,
            vector_granule: vector_granule / halves,
            scalar_registers,
            lds_bytes: lds_kib.0 << 10,
            lds_granule,
            workgroup_lds_bytes: lds_kib.1 << 10,
            scratch_bytes: scratch_unit * ((1 << scratch_bits) - 1) / target.lanes(),
        }
    }

    /// How many waves with so many vector registers fit a SIMD.
    pub fn waves_by_vector_registers(&self, registers: u32) -> u32 {
        self.most_waves.min(self.vector_registers / registers.max(1).next_multiple_of(self.vector_granule))
    }

    /// The same for SGPRs, with VCC and the other special ones.
    fn waves_by_scalar_registers(&self, registers: u32) -> u32 {
        self.scalar_registers.map_or(self.most_waves, |file| self.most_waves.min(file / registers.max(1)))
    }
}

/// How many waves of a kernel its registers let one SIMD hold.
pub fn waves_by_registers(target: &Target, descriptor: &Descriptor) -> u32 {
    let (capacity, demand) = (Capacity::of(target), Demand::stated(target, descriptor));
    let by_vectors = capacity.waves_by_vector_registers(demand.vector_registers);
    by_vectors.min(capacity.waves_by_scalar_registers(demand.scalar_registers))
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
        let waves = |items: u32| items.clamp(1, Target::LARGEST_WORKGROUP).div_ceil(target.lanes());
        Demand { workgroup_waves: work_items.map_or(SIMDS, waves), ..demand }
    }

    /// What a descriptor states, for a workgroup of one wave.
    pub fn stated(target: &Target, descriptor: &Descriptor) -> Demand {
        Demand {
            vector_registers: descriptor.vector_registers(target).into(),
            scalar_registers: descriptor.scalar_registers().into(),
            lds_bytes: descriptor.group_segment_bytes(),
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
        let shares_file = graph.target.has(Feature::UnifiedAgprs) && agprs > 0;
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
    /// The LDS of the compute unit holds no further workgroup.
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
        let (most_waves, size) = (capacity.most_waves, demand.workgroup_waves.max(1));
        let by_vectors = capacity.waves_by_vector_registers(demand.vector_registers);
        let by_scalars = capacity.waves_by_scalar_registers(demand.scalar_registers);
        let limits = [
            (most_waves, Limit::WaveSlots),
            (by_vectors, Limit::VectorRegisters),
            (by_scalars, Limit::ScalarRegisters),
        ];
        let (room, limit) = limits.into_iter().fold(limits[0], |least, it| if it.0 < least.0 { it } else { least });
        let granules = demand.lds_bytes.div_ceil(capacity.lds_granule);
        let by_lds = (capacity.lds_bytes / capacity.lds_granule).checked_div(granules).unwrap_or(u32::MAX);
        let by_waves = SIMDS * room / size;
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
