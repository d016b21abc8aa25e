//! The named parts of immediates, which printing and parsing share.

use super::chip::{Chip, Quirks};
use super::field::Bits;
use crate::Generation::{Gfx9, Gfx10, Gfx11, Gfx13};

/// A counter inside the immediate of a wait. All ones mean no wait.
#[derive(Clone, Copy)]
pub(super) struct Counter {
    pub name: &'static str,
    bits: Bits,
}

impl Counter {
    const fn new(name: &'static str, low: (u8, u8), high: (u8, u8)) -> Counter {
        Counter { name, bits: Bits { parts: [low, high, (0, 0)], shift: 0 } }
    }

    pub fn max(self) -> u32 {
        (1 << self.bits.width()) - 1
    }

    pub fn get(self, immediate: u32) -> u32 {
        self.bits.get(&[immediate, 0, 0, 0, 0])
    }

    pub fn set(self, immediate: u32, count: u32) -> u32 {
        let mut words = [immediate, 0, 0, 0, 0];
        self.bits.set(&mut words, count);
        words[0]
    }
}

/// The immediate that waits for none of the counters.
pub(super) fn no_wait(counters: &[Counter]) -> u32 {
    counters.iter().fold(0, |immediate, counter| counter.set(immediate, counter.max()))
}

const NO_BITS: (u8, u8) = (0, 0);

/// The counters of `s_waitcnt`.
pub(super) fn memory_counters(chip: Chip) -> [Counter; 3] {
    let [vm, vm_high, exp, lgkm] = match chip.generation {
        Gfx9 => [(0, 4), (14, 2), (4, 3), (8, 4)],
        Gfx10 => [(0, 4), (14, 2), (4, 3), (8, 6)],
        _ if chip.since(Gfx11) => [(10, 6), NO_BITS, (0, 3), (4, 6)],
        _ => [(0, 4), NO_BITS, (4, 3), (8, 4)],
    };
    [Counter::new("vmcnt", vm, vm_high), Counter::new("expcnt", exp, NO_BITS), Counter::new("lgkmcnt", lgkm, NO_BITS)]
}

/// The counters of `s_waitcnt_depctr` and `s_wait_alu`.
pub(super) fn alu_counters(chip: Chip) -> &'static [Counter] {
    const ALL: [Counter; 7] = [
        Counter::new("depctr_hold_cnt", (7, 1), NO_BITS),
        Counter::new("depctr_sa_sdst", (0, 1), NO_BITS),
        Counter::new("depctr_va_vdst", (12, 4), NO_BITS),
        Counter::new("depctr_va_sdst", (9, 3), NO_BITS),
        Counter::new("depctr_va_ssrc", (8, 1), NO_BITS),
        Counter::new("depctr_va_vcc", (1, 1), NO_BITS),
        Counter::new("depctr_vm_vsrc", (2, 3), NO_BITS),
    ];
    // gfx10.1 has no `hold_cnt`.
    &ALL[usize::from(chip.has(Quirks::GFX1010))..]
}

const DEPENDENCIES: &[&str] = &[
    "NO_DEP",
    "VALU_DEP_1",
    "VALU_DEP_2",
    "VALU_DEP_3",
    "VALU_DEP_4",
    "TRANS32_DEP_1",
    "TRANS32_DEP_2",
    "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1",
    "SALU_CYCLE_1",
    "SALU_CYCLE_2",
    "SALU_CYCLE_3",
];

/// The parts of `s_delay_alu`, with the names of their values.
pub(super) const DELAYS: [(Counter, &[&str]); 3] = [
    (Counter::new("instid0", (0, 4), NO_BITS), DEPENDENCIES),
    (Counter::new("instskip", (4, 3), NO_BITS), &["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"]),
    (Counter::new("instid1", (7, 4), NO_BITS), DEPENDENCIES),
];

/// The bits of `gpr_idx(...)`, lowest first.
pub(super) const INDEX_MODES: [&str; 4] = ["SRC0", "SRC1", "SRC2", "DST"];

/// The values of `v_interp_mov_f32`'s source.
pub(super) const PARAMETERS: [&str; 3] = ["p10", "p20", "p0"];

pub(super) const CHANNELS: [&str; 4] = ["x", "y", "z", "w"];

pub(super) const VERSIONS: [(&str, u32); 4] =
    [("UC_VERSION_GFX7", 0), ("UC_VERSION_GFX10", 4), ("UC_VERSION_GFX11", 6), ("UC_VERSION_GFX12", 9)];
pub(super) const VERSION_FLAGS: [(&str, u32); 3] =
    [("UC_VERSION_W64_BIT", 0x2000), ("UC_VERSION_W32_BIT", 0x4000), ("UC_VERSION_MDP_BIT", 0x8000)];

/// The bits of a message that hold its number. Before gfx11, an operation and a stream follow.
pub(super) fn message_mask(chip: Chip) -> u32 {
    if chip.since(Gfx11) { 0xff } else { 0xf }
}

/// The name of an export target and the number after it, if the chip has that target.
pub(super) fn export_target(chip: Chip, value: u32) -> Option<(&'static str, Option<u32>)> {
    Some(match value {
        0..=7 => ("mrt", Some(value)),
        8 => ("mrtz", None),
        9 if !chip.since(Gfx11) => ("null", None),
        12..=15 => ("pos", Some(value - 12)),
        16 if chip.since(Gfx10) => ("pos", Some(4)),
        20 if chip.since(Gfx10) => ("prim", None),
        21 | 22 if chip.since(Gfx11) => ("dual_src_blend", Some(value - 21)),
        32..=63 if !chip.since(Gfx11) || chip.since(Gfx13) => ("param", Some(value - 32)),
        _ => return None,
    })
}
