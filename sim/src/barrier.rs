//! The barrier of a workgroup. `s_barrier` is a signal and then a wait.

#[derive(Default)]
pub struct Barrier {
    /// A bit for each wave that has not ended.
    members: u32,
    signalled: u32,
    /// The waves that have yet to wait for a barrier that has completed.
    free: u32,
    last_signal: u64,
    completed_at: u64,
    /// In a workgroup of one wave the instructions do nothing.
    is_void: bool,
}

impl Barrier {
    pub fn new(waves: u32) -> Barrier {
        Barrier { members: u32::MAX >> (32 - waves), is_void: waves == 1, ..Barrier::default() }
    }

    /// Whether the workgroup has this wave, and it has not ended.
    pub fn is_member(&self, wave: usize) -> bool {
        self.members >> wave & 1 != 0
    }

    pub fn lets_any_pass(&self) -> bool {
        self.free != 0 || self.is_void
    }

    /// After a signal, whether it was the last.
    pub fn is_complete(&self) -> bool {
        self.signalled == 0
    }

    pub fn completed_at(&self) -> u64 {
        self.completed_at
    }

    /// Whether the wave is the first to signal; `None` if it has signalled already.
    pub fn signal(&mut self, wave: usize, cycle: u64) -> Option<bool> {
        let before = self.signalled;
        self.signalled |= 1 << wave;
        self.count(cycle);
        (before >> wave & 1 == 0).then_some(before == 0)
    }

    /// A wave ends. If it is the last, this gives the cycle in which the workgroup does.
    pub fn leave(&mut self, wave: usize, cycle: u64) -> Option<u64> {
        self.members &= !(1 << wave);
        self.signalled &= self.members;
        self.count(cycle);
        (self.members == 0).then_some(self.last_signal)
    }

    fn count(&mut self, cycle: u64) {
        self.last_signal = self.last_signal.max(cycle);
        if self.signalled == self.members {
            (self.free, self.signalled, self.completed_at) = (self.members, 0, self.last_signal);
        }
    }

    /// Whether a wave's wait is over.
    pub fn pass(&mut self, wave: usize) -> bool {
        let is_free = self.is_void || self.free >> wave & 1 != 0;
        self.free &= !(1 << wave);
        is_free
    }
}
