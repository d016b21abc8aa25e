//! How many waves a SIMD holds. The figures are those of AMD's ISA guides and of LLVM's AMDGPUUsage.

use super::{Features, Generation, Target};

impl Target {
    /// The most waves on one SIMD.
    pub fn most_waves(&self) -> u32 {
        match self.generation() {
            _ if self.has(Features::GFX1010) => 20,
            _ if self.has(Features::UNIFIED_AGPRS) => 8,
            generation if generation >= Generation::Gfx10 => 16,
            _ => 10,
        }
    }

    /// The vector registers of a SIMD in the wave's width, and the unit in which it hands them out.
    fn register_file(&self) -> (u32, u32) {
        let (registers, unit) = match self.generation() {
            _ if self.has(Features::UNIFIED_AGPRS) => return (512, 8),
            generation if generation < Generation::Gfx10 => return (256, 4),
            _ if self.has(Features::MORE_VGPRS) => (1536, 24),
            _ if self.has(Features::GFX1010) => (1024, 8),
            _ => (1024, 16),
        };
        if self.is_wave64() { (registers / 2, unit / 2) } else { (registers, unit) }
    }

    /// How many waves with so many vector registers fit a SIMD.
    pub fn waves_by_vector_registers(&self, registers: u32) -> u32 {
        let (file, unit) = self.register_file();
        self.most_waves().min(file / registers.max(1).next_multiple_of(unit))
    }

    /// The same for SGPRs, with VCC and the other special ones. From gfx10 on they set no limit.
    pub fn waves_by_scalar_registers(&self, registers: u32) -> u32 {
        let file = match self.generation() {
            Generation::Gfx6 | Generation::Gfx7 => 512,
            Generation::Gfx8 | Generation::Gfx9 => 800,
            _ => return self.most_waves(),
        };
        self.most_waves().min(file / registers.max(1))
    }
}
