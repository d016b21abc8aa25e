//! Executes a kernel with real values, in the timed machine that the verifier uses.
//!
//! [`Kernel::load`] reads a kernel from its code object, [`Launch::new`] gives it a grid and arguments, and
//! [`Launch::run`] executes it under one seeded timing. Runs share nothing that changes, so any number of
//! threads may make them at once.

mod prepared;
mod record;

pub use crate::checks::fault::{Detail, Fault, FaultKind, Holder, Lack, Stale, Stop};
pub use crate::execute::WaveId;
pub use crate::execute::abi::Dispatch;
pub use crate::execute::code::unsupported;
pub use crate::execute::kernel::{Kernel, LoadError};
pub use crate::execute::memory::{Area, Use};
pub use crate::execute::signature::{Argument, MAX_BUFFER_BYTES, Mismatch, Parameter, ParameterKind, workgroup_sizes};
pub use crate::execute::source_type::{Number, NumericType};
pub use crate::machine::Options;

use crate::alu::Lanes;
use crate::execute::abi::Setup;
use crate::execute::memory::Memory;
use crate::machine::Residency;
use crate::profile::{Occupancy, Workload};
use analysis::flow::Graph;
use prepared::{Prepared, Run};
use record::WorkloadRecorder;
use std::borrow::Cow;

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
    /// The final contents of the buffer arguments, in order.
    pub buffers: Vec<Cow<'a, [u8]>>,
}

/// A kernel that is decoded and ready to start.
pub struct Launch<'a> {
    prepared: Prepared<'a>,
    setup: Setup<'a>,
}

impl<'a> Launch<'a> {
    /// Checks `dispatch` against what the kernel expects.
    pub fn new(kernel: &'a Kernel, dispatch: &Dispatch<'a>) -> Result<Launch<'a>, Mismatch> {
        let setup = Setup::new(kernel, dispatch)?;
        Ok(Launch { prepared: Prepared::new(kernel), setup })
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
        self.setup.workgroup_count() * u64::from(self.setup.most_waves())
    }

    /// An estimate of the bytes of host memory that one run allocates, if it writes to every buffer.
    pub fn host_bytes(&self, options: &Options) -> u64 {
        /// A wave's scalar registers, counters and results in flight.
        const WAVE_BYTES: u64 = 16 << 10;
        /// What the race check keeps for a byte of LDS, with that byte.
        const BYTES_PER_LDS_BYTE: u64 = 8;
        let setup = &self.setup;
        let memory: usize =
            setup.buffers.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() + self.prepared.code.kernel.image.len();
        let copies = 1 + u64::from(self.prepared.timed.needs_history);
        let registers = copies * u64::from(setup.occupancy().demand.vector_registers) * size_of::<Lanes>() as u64;
        let wave = WAVE_BYTES + registers + u64::from(setup.scratch_bytes());
        let workgroup = u64::from(setup.most_waves()) * wave + BYTES_PER_LDS_BYTE * u64::from(setup.lds_bytes);
        let resident = u64::from(setup.resident_workgroups(options.compute_units));
        memory as u64 + self.prepared.cache_actions.host_bytes(memory as u64) + resident * workgroup
    }

    /// Executes the grid. Now and then `progress` is told what share of the workgroups has ended.
    pub fn run(&self, options: &Options, progress: &mut dyn FnMut(f64)) -> Outcome<'_> {
        self.start(options, progress).checked(()).0
    }

    /// Executes the grid as a chip would that needs no wait and no nop: each result arrives before the wave's next
    /// instruction. This is what the code means, and so what a repair of it must compute. Only bounds are checked, and
    /// each instruction takes one cycle.
    pub fn run_in_order(&self, options: &Options) -> Outcome<'_> {
        self.start(options, &mut |_| {}).in_order()
    }

    /// As [`Launch::run`], and gives what the waves of the first compute unit did. Its places are those of
    /// [`Launch::graph`].
    pub fn record(&self, options: &Options, progress: &mut dyn FnMut(f64)) -> (Outcome<'_>, Workload) {
        let recorder = WorkloadRecorder::new(Residency::of(&self.setup, options).wave_slots());
        let (outcome, WorkloadRecorder { mut workload, .. }) = self.start(options, progress).checked(recorder);
        workload.is_partial |= outcome.stop.is_some();
        (outcome, workload)
    }

    fn start<'r, 'm: 'r>(&'m self, options: &'r Options, progress: &'r mut dyn FnMut(f64)) -> Run<'r, 'm> {
        let Launch { prepared, setup } = self;
        Run { prepared, setup, memory: Memory::new(prepared.code.kernel, setup), options, progress }
    }
}
