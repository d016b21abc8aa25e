//! Executes a kernel with real values, in the timed machine that the verifier uses.
//!
//! [`Kernel::load`] reads a kernel from its code object, [`Launch::new`] gives it a grid and arguments, and
//! [`Launch::run`] executes it under one seeded timing. Runs share nothing that changes, so any number of
//! threads may make them at once.

mod abi;
mod code;
mod control;
mod early;
mod kernel;
mod late;
mod machine;
mod memory;
mod race;
mod record;
mod shadow;
mod signature;
mod source_type;
mod turn;

pub use crate::checks::fault::{Area, Detail, Fault, FaultKind, Holder, Lack, Stale, Stop, Use, WaveId};
pub use code::unsupported;
pub use kernel::{Kernel, LoadError};
pub use signature::{Argument, MAX_BUFFER_BYTES, Mismatch, Parameter, ParameterKind, workgroup_sizes};
pub use source_type::{Number, NumericType};

use crate::Facts;
use crate::alu::Lanes;
use abi::Setup;
use code::Code;
use hardware::counters::Counters;
use machine::{Kept, Machine};
use std::borrow::Cow;

/// What a kernel is started with.
#[derive(Clone, Debug)]
pub struct Dispatch<'a> {
    /// The work-items in each dimension.
    pub grid: [u32; 3],
    /// Those of one workgroup.
    pub workgroup: [u32; 3],
    /// The LDS of a workgroup beyond what the kernel states.
    pub lds_bytes: u32,
    /// The explicit arguments, in order.
    pub arguments: Vec<Argument<'a>>,
}

/// The machine and the timing of one run.
#[derive(Clone, Copy, Debug)]
pub struct Options {
    /// It decides every latency, and the order of the waves.
    pub seed: u64,
    /// How many compute units (on RDNA, workgroup processors) share the workgroups.
    pub compute_units: u32,
    /// The run stops after this many instructions in which no wave has ended.
    pub budget: u64,
}

impl Default for Options {
    fn default() -> Options {
        Options { seed: 0, compute_units: 4, budget: 100_000_000 }
    }
}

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
    kernel: &'a Kernel,
    facts: Facts<'a>,
    /// The counter facts for a flat access that turns out not to reach LDS.
    outside_lds: Option<Counters<'a>>,
    code: Code,
    setup: Setup<'a>,
}

impl<'a> Launch<'a> {
    /// Checks `dispatch` against what the kernel expects.
    pub fn new(kernel: &'a Kernel, dispatch: &Dispatch<'a>) -> Result<Launch<'a>, Mismatch> {
        let setup = Setup::new(kernel, dispatch)?;
        let facts = Facts::new(&kernel.graph);
        let outside_lds = facts.if_flat_is_global();
        let code = Code::new(kernel, facts.program(), &setup.registers);
        Ok(Launch { kernel, facts, outside_lds, code, setup })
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
        /// The caches keep up to a word and a half for each line of 64 bytes.
        const BYTES_PER_CACHE_BYTE: u64 = 10;
        let setup = &self.setup;
        let memory: usize = setup.buffers.iter().map(|(_, bytes)| bytes.len()).sum::<usize>() + self.kernel.image.len();
        // A run that meets a hazard keeps the registers twice.
        let registers = 2 * u64::from(setup.occupancy().demand.vector_registers) * size_of::<Lanes>() as u64;
        let wave = WAVE_BYTES + registers + u64::from(setup.scratch_bytes());
        let workgroup = u64::from(setup.most_waves()) * wave + BYTES_PER_LDS_BYTE * u64::from(setup.lds_bytes);
        let resident = u64::from(setup.resident_workgroups(options.compute_units));
        memory as u64 + memory as u64 / BYTES_PER_CACHE_BYTE + resident * workgroup
    }

    /// Executes the grid. Now and then `progress` is told what share of the workgroups has ended.
    pub fn run(&self, options: &Options, progress: &mut dyn FnMut(f64)) -> Outcome<'_> {
        self.execute(options, |_| {}, progress).finish()
    }

    /// Executes the grid as a chip would that needs no wait and no nop: each result arrives before the wave's next
    /// instruction. This is what the code means, and so what a repair of it must compute.
    pub fn run_in_order(&self, options: &Options) -> Outcome<'_> {
        self.execute(options, |machine| machine.keep_order(), &mut |_| {}).finish()
    }

    fn execute(&self, options: &Options, prepare: fn(&mut Machine), progress: &mut dyn FnMut(f64)) -> Machine<'_, 'a> {
        // Keeping all that is overwritten would slow every run down, so a run that needs some of it starts again.
        // The same seed leads it to the same place.
        let mut keeps = Kept::default();
        loop {
            let mut machine = Machine::new(self, options, keeps);
            prepare(&mut machine);
            machine.run(progress);
            let Some(lacks) = machine.lacks() else { return machine };
            keeps = Kept { history: keeps.history || lacks.history, old_values: keeps.old_values || lacks.old_values };
        }
    }
}
