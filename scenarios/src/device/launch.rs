//! One launch on a device: its runs, its time, and the moment at which its stores take effect.

use super::{Device, Gpu, Kernel};
use crate::Error;
use crate::launch::{Findings, OnChip, Timing, Timings};
use analysis::flow::Graph;
use sim::run::{Changes, DeviceError, Dispatch, InPlace, Lent, LentBytes};
use std::sync::atomic::AtomicBool;

/// Memory of the host that a launch may use.
#[derive(Debug)]
pub struct HostArray<'a> {
    /// What a diagnostic calls it.
    pub name: String,
    /// The memory, and its address.
    pub lent: Lent<'a>,
}

impl<'a> HostArray<'a> {
    /// One that the kernel finds at its address on the host, and changes in place.
    pub fn writable(name: impl Into<String>, bytes: &'a mut [u8]) -> HostArray<'a> {
        let address = bytes.as_ptr().addr() as u64;
        HostArray { name: name.into(), lent: Lent { address, bytes: LentBytes::Writable(bytes) } }
    }

    /// The same, but a store to it is a fault.
    pub fn read_only(name: impl Into<String>, bytes: &'a [u8]) -> HostArray<'a> {
        let address = bytes.as_ptr().addr() as u64;
        HostArray { name: name.into(), lent: Lent { address, bytes: LentBytes::ReadOnly(bytes) } }
    }
}

/// A launch that is ready to start. Memory stays as it is until [`Launch::commit`].
pub struct Launch<'a> {
    /// What it launches.
    pub kernel: &'a Kernel,
    /// Where.
    pub gpu: &'a Gpu,
    /// Its grid and its arguments.
    pub dispatch: Dispatch<'a>,
    pub(super) is_cooperative: bool,
    pub(super) in_place: InPlace<'a>,
    /// Those of the host's arrays, which are the last of its buffers.
    names: Vec<String>,
    /// What its first run has stored.
    changes: Option<Changes>,
}

impl<'a> Launch<'a> {
    pub(super) fn new(
        device: &'a mut Device,
        kernel: &'a Kernel,
        dispatch: Dispatch<'a>,
        arrays: Vec<HostArray<'a>>,
    ) -> Result<Launch<'a>, Error> {
        let (names, lent) = arrays.into_iter().map(|array| (array.name, array.lent)).unzip();
        let in_place = device.machine.launch(kernel.id, &dispatch, lent).map_err(|cause| match cause {
            DeviceError::Mismatch(mismatch) => {
                Error::usage(format!("can't launch `{}`: {mismatch}", kernel.function().name))
            }
            other => other.into(),
        })?;
        Ok(Launch { kernel, gpu: &device.gpu, dispatch, is_cooperative: false, in_place, names, changes: None })
    }

    /// Makes it a cooperative launch, whose kernel may call `grid.sync()`.
    ///
    /// # Errors
    /// If the chip can't hold all its workgroups at once.
    pub fn cooperate(&mut self) -> Result<(), Error> {
        let Dispatch { grid, workgroup, lds_bytes, .. } = self.dispatch;
        let workgroups: u64 = (0..3).map(|axis| u64::from(grid[axis].div_ceil(workgroup[axis]))).product();
        let each = self.kernel.resident_workgroups(workgroup.iter().product(), lds_bytes);
        let room = u64::from(each) * u64::from(self.gpu.multiprocessors());
        if workgroups > room {
            let (name, chip) = (&self.kernel.function().name, &self.gpu.name);
            let why = format!("it has {workgroups} workgroups, and {chip} holds {room} of them at once");
            return Err(Error::usage(format!("can't launch `{name}` cooperatively: {why}")));
        }
        self.is_cooperative = true;
        self.in_place.cooperate();
        Ok(())
    }

    /// The kernel's instructions, with all that it may call.
    pub fn graph(&self) -> &'a Graph {
        self.in_place.graph()
    }

    /// The address of each buffer, by its number in a fault, with its name if it is the host's.
    pub fn buffers(&self) -> impl Iterator<Item = (u64, Option<&str>)> {
        let own = self.in_place.buffers().count() - self.names.len();
        let names = std::iter::repeat_n(None, own).chain(self.names.iter().map(|name| Some(name.as_str())));
        self.in_place.buffers().map(|(address, ..)| address).zip(names)
    }

    /// Executes it under each timing, up to one that stops. Once any thread sets `cancel`, that is the one at hand.
    pub fn run(&mut self, timings: &Timings, cancel: &AtomicBool) -> Findings {
        let mut findings = Findings::default();
        self.changes = None;
        while findings.runs < timings.runs.get() && findings.stop.is_none() {
            let options = timings.options_of(findings.runs);
            let (outcome, changes) = self.in_place.run(&options, timings.jobs, cancel);
            findings.add_run(outcome, options.seed);
            self.changes = self.changes.take().or(Some(changes)).filter(|_| !findings.is_cancelled());
        }
        findings
    }

    /// Writes what the first timing of [`Launch::run`] has stored, faults or not. A cancelled launch writes nothing.
    pub fn commit(self) {
        if let Some(changes) = self.changes {
            self.in_place.commit(changes);
        }
    }

    /// Estimates how long it takes. Nothing is checked.
    ///
    /// # Errors
    /// As [`Plan::time`](crate::launch::Plan::time).
    pub fn time(&mut self, on: &OnChip, cancel: &AtomicBool) -> Result<Timing, Error> {
        on.time(self.kernel.function().target, |request| self.in_place.time(request, cancel)).map_err(Error::Usage)
    }
}
