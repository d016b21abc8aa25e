//! Executes a kernel with real values, under a random timing.
//!
//! [`Kernel::load`] reads a kernel from its code object, [`Launch::new`] gives it a grid and arguments, and
//! [`Launch::run`] executes it under one seeded timing. Runs do not affect each other, so any number of
//! threads may make them at once. A [`Device`] instead keeps memory and code over many launches, and works in place.

mod apart;
mod device;
mod hindsight;
mod in_place;
mod prepared;
mod replay;

pub use crate::checks::fault::{Detail, Fault, FaultKind, Holder, Lack, Stale, Stop};
pub use crate::execute::WaveId;
pub use crate::execute::abi::Dispatch;
pub use crate::execute::code::unsupported;
pub use crate::execute::kernel::{Kernel, LoadError};
pub use crate::execute::memory::hostcall::Printed;
pub use crate::execute::memory::tensor::packing::TensorTile;
pub use crate::execute::memory::{Area, Changes, MAX_LASTING_BUFFERS, Placement, Use, buffer_address};
pub use crate::execute::signature::{Argument, MAX_BUFFER_BYTES, Mismatch, Parameter, ParameterKind};
pub use crate::execute::source_type::{Number, NumericType};
pub use crate::machine::Options;
pub use device::{CodeId, Device, DeviceError, KernelId};
pub use in_place::{InPlace, Lent, LentBytes};

use crate::alu::Lanes;
use crate::checks::races::Races;
use crate::chip::{self, LaunchTime, NoTime, Request, Subject};
use crate::execute::abi::LaunchSetup;
use crate::execute::memory::{Bytes, Layout, Memory};
use crate::profile::Occupancy;
use analysis::flow::Graph;
use hindsight::Hindsight;
use prepared::{Prepared, Run};
use replay::LatestReplay;
use std::borrow::Cow;
use std::num::NonZeroUsize;
use std::sync::atomic::AtomicBool;

/// What one run did.
#[derive(Clone, Debug)]
pub struct Outcome<'a> {
    /// The instructions executed, one for each wave and instruction.
    pub instructions: u64,
    /// The cycle in which the last wave ended.
    pub cycles: u64,
    /// The first fault of each rule at each instruction, by address.
    pub faults: Vec<Fault>,
    /// Why the run did not reach its end.
    pub stop: Option<Stop>,
    /// What the kernel has printed up to there.
    pub printed: Printed,
    /// The final contents of the buffers of [`Launch::with_buffers`], and then of the buffer arguments, in order.
    pub buffers: Vec<Cow<'a, [u8]>>,
}

/// A kernel that is decoded and ready to start. Each run has its own copy of the buffers that it writes to.
///
/// ```
/// use decoder::asm::{self, SourceFile};
/// use sim::run::{Argument, Dispatch, Kernel, Launch, Options};
///
/// // The kernel adds the word at its second argument to the word at its first.
/// let text = include_bytes!("../../tests/kernels/add.s").to_vec();
/// let assembly = asm::assemble(&SourceFile::new("add.s", text), &asm::Options::default())?;
/// let kernel = Kernel::from_code(&assembly.module, 0)?;
///
/// let (total, step) = (40_u32.to_le_bytes(), 2_u32.to_le_bytes());
/// let arguments = vec![Argument::Buffer(&total), Argument::Buffer(&step)];
/// let launch = Launch::new(&kernel, &Dispatch { grid: [1; 3], workgroup: [1; 3], lds_bytes: 0, arguments })?;
/// let outcome = launch.run(&Options::default(), &mut |_| {});
/// assert!(outcome.faults.is_empty());
/// assert_eq!(*outcome.buffers[0], 42_u32.to_le_bytes());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Launch<'a> {
    prepared: Prepared<'a>,
    setup: LaunchSetup<'a>,
    /// The buffers that are no arguments themselves.
    buffers: Vec<&'a [u8]>,
    /// The places in [`Outcome::buffers`] of those that start as zeros.
    zeros: Vec<usize>,
    latest_replay: LatestReplay,
}

impl<'a> Launch<'a> {
    /// Decodes the kernel, and checks `dispatch` against what it expects.
    ///
    /// # Errors
    /// If `dispatch` contradicts the kernel's descriptor or metadata, or is past a limit.
    pub fn new(kernel: &'a Kernel, dispatch: &Dispatch<'a>) -> Result<Launch<'a>, Mismatch> {
        Launch::with_buffers(kernel, dispatch, Vec::new())
    }

    /// The same with further buffers, of which number `n` lies at [`buffer_address`]`(n)` unless it is placed. An [`Argument::Pointer`], or a
    /// pointer in any buffer, can lead into them.
    ///
    /// # Errors
    /// As for [`Launch::new`], and if the buffers are too many, too large or at addresses that are taken.
    pub fn with_buffers(
        kernel: &'a Kernel,
        dispatch: &Dispatch<'a>,
        buffers: Vec<(&'a [u8], Placement)>,
    ) -> Result<Launch<'a>, Mismatch> {
        Launch::of_prepared(Prepared::new(kernel), dispatch, buffers)
    }

    /// What [`Launch::new`] gives for the same kernel and another dispatch, without decoding the kernel again.
    ///
    /// # Errors
    /// As for [`Launch::new`].
    pub fn redispatched(self, dispatch: &Dispatch<'a>) -> Result<Launch<'a>, Mismatch> {
        Launch::of_prepared(self.prepared, dispatch, Vec::new())
    }

    fn of_prepared(
        prepared: Prepared<'a>,
        dispatch: &Dispatch<'a>,
        buffers: Vec<(&'a [u8], Placement)>,
    ) -> Result<Launch<'a>, Mismatch> {
        Mismatch::limit("the number of buffers", buffers.len() as u64, MAX_LASTING_BUFFERS as u64)?;
        let layout =
            Layout::new(buffers.iter().map(|(bytes, placement)| (*placement, bytes.len())), dispatch.buffers())?;
        let setup = LaunchSetup::new(&prepared.code, dispatch, layout)?;
        let buffers = buffers.into_iter().map(|(bytes, _)| bytes).collect();
        Ok(Launch { prepared, setup, buffers, zeros: Vec::new(), latest_replay: LatestReplay::default() })
    }

    /// Makes it a cooperative launch, whose kernel may call `grid.sync()`. That needs room for all its workgroups.
    pub fn cooperate(&mut self) {
        self.setup.cooperate(self.prepared.code.kernel);
    }

    /// Promises that the buffer with this place in [`Outcome::buffers`] starts as zeros. A run then takes memory only
    /// for the pages of it that the kernel writes.
    pub fn assume_zeros(&mut self, buffer: usize) {
        self.zeros.push(buffer);
    }

    /// The kernel's instructions, with all that it may call.
    pub fn graph(&self) -> &'a Graph {
        &self.prepared.code.kernel.graph
    }

    /// How many of its waves are resident at once, if the grid has enough.
    pub fn occupancy(&self) -> Occupancy {
        self.setup.occupancy()
    }

    /// What the explicit arguments are passed as: by the kernel's metadata, or else as C would lay them out.
    pub fn parameters(&self) -> &[Parameter] {
        &self.setup.parameters
    }

    /// The waves of the whole grid, with a partial workgroup counted as a whole one.
    pub fn wave_count(&self) -> u64 {
        self.setup.wave_count()
    }

    /// An estimate of the bytes of host memory that one run allocates, if it writes to every buffer.
    pub fn host_bytes(&self, options: &Options) -> u64 {
        /// A wave's scalar registers, counters and results in flight.
        const WAVE_BYTES: u64 = 16 << 10;
        /// What the race check keeps for a byte of LDS, with that byte.
        const BYTES_PER_LDS_BYTE: u64 = 8;
        let setup = &self.setup;
        let memory = self.memory_bytes();
        let copies = 1 + u64::from(self.prepared.timed.needs_history);
        let registers = copies * u64::from(setup.occupancy().demand.vector_registers) * size_of::<Lanes>() as u64;
        let wave = WAVE_BYTES + registers + u64::from(setup.scratch_bytes());
        let workgroup = u64::from(setup.most_waves()) * wave + BYTES_PER_LDS_BYTE * u64::from(setup.lds_bytes);
        let resident = u64::from(setup.resident_workgroups(options.compute_units));
        let checks = self.prepared.cache_actions.host_bytes(memory) + Races::host_bytes(memory);
        memory + checks + resident * workgroup
    }

    /// The same for what each further thread of a run can add: its drafts, or a replay's copy of the buffers.
    pub fn host_bytes_per_thread(&self) -> u64 {
        self.memory_bytes().max(apart::THREAD_BYTES)
    }

    fn memory_bytes(&self) -> u64 {
        let buffers = self.setup.buffers.iter().map(|&(_, bytes)| bytes).chain(self.buffers.iter().copied());
        (buffers.map(<[u8]>::len).sum::<usize>() + self.prepared.code.kernel.image.bytes.len()) as u64
    }

    /// Executes the grid on this thread. Now and then `progress` is told what share of the workgroups has ended.
    pub fn run(&self, options: &Options, progress: &mut dyn FnMut(f64)) -> Outcome<'_> {
        self.run_on(NonZeroUsize::MIN, options, progress)
    }

    /// The same on up to `jobs` threads, if the workgroups are independent. The outcome is the same for any number.
    pub fn run_on(&self, jobs: NonZeroUsize, options: &Options, progress: &mut dyn FnMut(f64)) -> Outcome<'_> {
        let mut outcome = self.run_checked(jobs, options, progress);
        if let Some(sample) = replay::sample(&self.setup, options, &outcome) {
            self.replay(sample, jobs).judge(&mut outcome);
        }
        outcome
    }

    /// As [`Launch::run`] for a caller that ignores [`FaultKind::Unwritten`]: no replay confirms or adds such warnings.
    pub fn run_without_replay(&self, options: &Options) -> Outcome<'_> {
        self.run_checked(NonZeroUsize::MIN, options, &mut |_| {})
    }

    fn run_checked(&self, jobs: NonZeroUsize, options: &Options, progress: &mut dyn FnMut(f64)) -> Outcome<'_> {
        let run = |known: &Hindsight| (self.start(options, progress).checked(jobs, known), ());
        hindsight::run_with(&self.prepared.code, self.setup.most_waves(), run).0
    }

    /// Executes the grid as a chip would that needs no wait and no nop: each result arrives before the wave's next
    /// instruction. This is what the code means, and so what a repair of it must compute. Only bounds are checked, and
    /// each instruction takes one cycle.
    pub fn run_in_order(&self, options: &Options) -> Outcome<'_> {
        self.start(options, &mut |_| {}).in_order()
    }

    /// Estimates how long the launch takes on a chip. It computes only the values that addresses and branches need, and
    /// checks nothing.
    ///
    /// # Errors
    /// If the chip is impossible, a workgroup doesn't reach its end, or the launch is too long to be simulated in full.
    pub fn time(&self, request: &Request) -> Result<LaunchTime, NoTime> {
        let cancel = &AtomicBool::new(false);
        chip::time(&Subject { code: &self.prepared.code, setup: &self.setup, memory: &self.memory(), cancel }, request)
    }

    /// Memory as the launch finds it.
    fn memory(&self) -> Memory<'_> {
        let (kernel, buffers) = (self.prepared.code.kernel, self.buffers.iter().copied().map(Bytes::Shared));
        let mut memory = Memory::new(kernel, &self.setup, Bytes::Shared(&kernel.image.bytes), buffers.collect());
        self.zeros.iter().for_each(|&buffer| memory.assume_zeros(buffer));
        memory
    }

    fn start<'r, 'm: 'r>(&'m self, options: &'r Options, progress: &'r mut dyn FnMut(f64)) -> Run<'r, 'm> {
        static NEVER_CANCELLED: AtomicBool = AtomicBool::new(false);
        let Launch { prepared, setup, .. } = self;
        Run { prepared, setup, memory: self.memory(), options, progress, cancel: &NEVER_CANCELLED }
    }
}
