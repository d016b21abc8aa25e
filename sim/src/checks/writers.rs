//! Notes which waves of a workgroup each instruction writes memory in. A compiler often has them all compute a value,
//! and switches the store off in all but one.

use crate::execute::memory::{LdsAccess, Use};
use crate::execute::writeback::Block;
use crate::execute::{Context, Observer};

/// For each instruction, a bit for each wave of a workgroup.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct WaveSets(pub Vec<u32>);

impl WaveSets {
    #[inline(always)]
    pub fn has(&self, position: usize, wave: u8) -> bool {
        self.0.get(position).is_some_and(|waves| waves >> wave & 1 != 0)
    }

    #[inline(always)]
    pub fn add(&mut self, position: usize, waves: u32) {
        if position >= self.0.len() {
            self.0.resize(position + 1, 0);
        }
        self.0[position] |= waves;
    }

    pub fn join(&mut self, other: &WaveSets) {
        other.0.iter().enumerate().rev().for_each(|(position, &waves)| self.add(position, waves));
    }
}

/// The waves in which some lane of an instruction has written memory or LDS, in any workgroup.
#[derive(Default)]
pub struct Writers(pub WaveSets);

impl Observer for Writers {
    #[inline(always)]
    fn writes(&mut self, cx: &Context) {
        self.0.add(cx.index.position(), 1 << cx.wave.id.wave);
    }

    #[inline(always)]
    fn accesses_lds(&mut self, cx: &Context, access: &LdsAccess, _: &Block) {
        if access.purpose != Use::Read && access.footprint.lanes != 0 {
            self.writes(cx);
        }
    }
}
