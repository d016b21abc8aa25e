//! A launch on a [`Device`](super::Device). Its runs work on the memory itself, and each is taken back when it ends.
//!
//! So a launch costs only what it touches, and can still start over, try several timings, or be cancelled with no trace.

use super::hindsight;
use super::prepared::{Prepared, Run};
use super::replay::{self, Comparison, Sample};
use super::{Changes, FaultKind, Options, Outcome, Placement};
use crate::checks::unwritten::FILLS;
use crate::chip::{self, LaunchTime, NoTime, Request, Subject};
use crate::execute::abi::LaunchSetup;
use crate::execute::memory::{Bytes, Memory, buffer_address};
use analysis::flow::Graph;
use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};

/// Memory of the caller's own, which one launch may use.
#[derive(Debug)]
pub struct Lent<'a> {
    /// Where the kernel finds it. If that is its address on the host, pointers mean the same on both sides.
    pub address: u64,
    /// The memory.
    pub bytes: LentBytes<'a>,
}

/// What a kernel may do to lent memory.
#[derive(Debug)]
pub enum LentBytes<'a> {
    /// A store to it is a fault.
    ReadOnly(&'a [u8]),
    /// It is changed in place.
    Writable(&'a mut [u8]),
}

impl LentBytes<'_> {
    pub(super) fn as_slice(&self) -> &[u8] {
        match self {
            LentBytes::ReadOnly(bytes) => bytes,
            LentBytes::Writable(bytes) => bytes,
        }
    }
}

/// Below this many instructions, starting a thread costs more than it saves.
const LEAST_SHARED_WORK: u64 = 1 << 13;

/// The latest replay of a kernel that has shown no never-written value, with the instructions of its launch. A launch that
/// has the same, and gives no sign of such a value, is not replayed again, unless it has LDS or scratch, where the data can
/// decide what is read.
pub(super) type CleanReplay = Option<(Sample, u64)>;

/// A launch that is ready to start. [`Device::launch`](super::Device::launch) has an example.
pub struct InPlace<'a> {
    pub(super) prepared: &'a Prepared<'a>,
    pub(super) setup: LaunchSetup<'a>,
    /// The kernel's code object, with the present values of its global variables.
    pub(super) image: &'a mut [u8],
    /// Those of the device, and then the lent ones.
    pub(super) buffers: Vec<(LentBytes<'a>, Placement)>,
    pub(super) clean_replay: &'a mut CleanReplay,
}

impl<'a> InPlace<'a> {
    /// The kernel's instructions, with all that it may call.
    pub fn graph(&self) -> &'a Graph {
        &self.prepared.code.kernel.graph
    }

    /// As [`Launch::cooperate`](super::Launch::cooperate).
    pub fn cooperate(&mut self) {
        self.setup.cooperate(self.prepared.code.kernel);
    }

    /// The kernel's code object as it lies in memory, if its global variables are no longer those of the file.
    pub fn changed_image(&self) -> Option<&[u8]> {
        Some(&*self.image).filter(|image| **image != self.prepared.code.kernel.image.bytes)
    }

    /// Each buffer by its number in [`Area::Buffer`](super::Area::Buffer): its address, its bytes, and whether it is
    /// read-only. One that has been freed is empty.
    pub fn buffers(&self) -> impl Iterator<Item = (u64, &[u8], bool)> {
        self.buffers.iter().enumerate().map(|(number, (bytes, placement))| {
            (placement.address.unwrap_or(buffer_address(number)), bytes.as_slice(), placement.is_read_only)
        })
    }

    /// Executes the grid under one timing with every check, on up to `jobs` threads, and leaves memory as it was. It
    /// gives what to [`commit`](InPlace::commit). The outcome's `buffers` are only those that arguments have brought.
    ///
    /// Once any thread sets `cancel`, the run ends with [`Stop::Cancelled`](super::Stop::Cancelled).
    pub fn run(&mut self, options: &Options, jobs: NonZeroUsize, cancel: &AtomicBool) -> (Outcome<'static>, Changes) {
        let (code, waves, brought) = (&self.prepared.code, self.setup.most_waves(), self.setup.buffers.len());
        let jobs = if self.is_short() { NonZeroUsize::MIN } else { jobs };
        let (mut outcome, changes) = hindsight::run_with(code, waves, |known| {
            self.attempt(options, cancel, |run| {
                let (outcome, notes) = run.checked(jobs, known);
                (keeping_last_buffers(outcome, brought), notes)
            })
        });
        let replayed = replay::sample(&self.setup, options, &outcome).map(|sample| (sample, outcome.instructions));
        let has_suspect = outcome.faults.iter().any(|fault| fault.kind == FaultKind::Unwritten);
        let has_own_memory = self.setup.lds_bytes > 0 || self.setup.private_bytes > 0;
        let is_known_clean = replayed == *self.clean_replay && !has_suspect && !has_own_memory;
        if let Some((sample, _)) = replayed.as_ref().filter(|_| !is_known_clean) {
            self.replay(sample, cancel).judge(&mut outcome);
            *self.clean_replay = replayed.filter(|_| outcome.faults.is_empty() && !cancel.load(Ordering::Relaxed));
        }
        (outcome, changes)
    }

    /// Writes what one of its runs has stored. It must be given the changes of this very launch.
    pub fn commit(mut self, mut changes: Changes) {
        changes.swap_with(&mut self.memory().1);
    }

    /// Estimates how long the launch takes on a chip, as [`Launch::time`](super::Launch::time) does.
    ///
    /// # Errors
    /// As that, or once any thread sets `cancel`.
    pub fn time(&mut self, request: &Request, cancel: &AtomicBool) -> Result<LaunchTime, NoTime> {
        let code = &self.prepared.code;
        let (setup, memory) = self.memory();
        chip::time(&Subject { code, setup, memory: &memory, cancel }, request)
    }

    /// Whether it is sure to execute few instructions.
    fn is_short(&self) -> bool {
        let graph = self.graph();
        let has_loop = graph.block_indices().any(|block| graph.blocks[block].next.iter().any(|&next| next <= block));
        !has_loop && self.setup.wave_count().saturating_mul(graph.insts.len() as u64) < LEAST_SHARED_WORK
    }

    fn replay(&mut self, sample: &Sample, cancel: &AtomicBool) -> Comparison {
        let (options, workgroups) = (&sample.options(), &sample.workgroups);
        let stores = self.attempt(options, cancel, |run| run.recorded(workgroups)).0;
        let compare = |fill| self.attempt(options, cancel, |run| run.compared(workgroups, fill, &stores)).0;
        FILLS.into_iter().map(compare).collect()
    }

    /// Lets `execute` have a run, and takes back what that writes.
    fn attempt<T>(&mut self, options: &Options, cancel: &AtomicBool, execute: impl FnOnce(Run) -> T) -> (T, Changes) {
        let (prepared, mut changes) = (self.prepared, Changes::default());
        let (setup, mut memory) = self.memory();
        memory.changes = Some(&mut changes);
        let result = execute(Run { prepared, setup, memory, options, progress: &mut |_| {}, cancel });
        changes.swap_with(&mut self.memory().1);
        (result, changes)
    }

    fn memory(&mut self) -> (&LaunchSetup<'_>, Memory<'_>) {
        let buffers = self.buffers.iter_mut().map(|(bytes, _)| match bytes {
            LentBytes::ReadOnly(bytes) => Bytes::Shared(bytes),
            LentBytes::Writable(bytes) => Bytes::InPlace(bytes),
        });
        let kernel = self.prepared.code.kernel;
        (&self.setup, Memory::new(kernel, &self.setup, Bytes::InPlace(self.image), buffers.collect()))
    }
}

fn keeping_last_buffers(outcome: Outcome<'_>, count: usize) -> Outcome<'static> {
    let Outcome { instructions, cycles, faults, stop, printed, mut buffers } = outcome;
    let buffers = buffers.drain(buffers.len() - count..).map(|bytes| Cow::Owned(bytes.into_owned())).collect();
    Outcome { instructions, cycles, faults, stop, printed, buffers }
}
