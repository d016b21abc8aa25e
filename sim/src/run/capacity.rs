//! How many workgroups a compute unit holds. The figures are those of AMD's ISA guides.

use decoder::{Features, Generation, Target};

/// A compute unit, like a workgroup processor, has four SIMDs.
pub(super) const SIMDS: u32 = 4;
pub(super) const LARGEST_WORKGROUP: u64 = 1024;

/// What one compute unit has.
pub(super) struct Capacity {
    waves_per_simd: u32,
    /// The vector registers of a SIMD, in the wave's width.
    registers: u32,
    lds_bytes: u32,
    /// The most LDS that one workgroup may have.
    pub workgroup_lds_bytes: u32,
}

impl Capacity {
    pub fn of(target: &Target) -> Capacity {
        let rdna_registers = if target.is_wave64() { 512 } else { 1024 };
        let (waves_per_simd, registers, lds_kib, workgroup_kib) = match target.generation() {
            _ if target.has(Features::GFX1250) => (16, 1024, 320, 320),
            _ if target.has(Features::GFX1010) => (20, rdna_registers, 128, 64),
            _ if target.has(Features::GFX950) => (8, 512, 160, 160),
            _ if target.has(Features::UNIFIED_AGPRS) => (8, 512, 64, 64),
            Generation::Gfx6 => (10, 256, 64, 32),
            Generation::Gfx7 | Generation::Gfx8 | Generation::Gfx9 => (10, 256, 64, 64),
            _ => (16, rdna_registers, 128, 64),
        };
        Capacity { waves_per_simd, registers, lds_bytes: lds_kib << 10, workgroup_lds_bytes: workgroup_kib << 10 }
    }

    /// How many workgroups fit, each with `waves` waves of `registers` vector registers. At least one is taken to.
    pub fn workgroups(&self, waves: u32, registers: u32, lds_bytes: u32) -> u32 {
        let by_waves = SIMDS * self.waves_per_simd.min(self.registers / registers) / waves;
        by_waves.min(self.lds_bytes / lds_bytes.max(1)).max(1)
    }
}
