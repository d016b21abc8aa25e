//! Warns of a store to a buffer of what depends on registers, LDS or scratch that nothing has written.
//!
//! Those start as [`UNSET`]. In a timed run, [`StoresOfUnset`] suspects each store of that very word. The proof, and the
//! only way to find what was computed from it, is to execute workgroups again with no timing: once as usual for a
//! [`StoreRecorder`], and after each [`Refill`] for a [`StoreComparer`].

use super::FaultLog;
use super::fault::{Detail, Fault, FaultKind, NEVER_WRITTEN};
use crate::alu::Lanes;
use crate::execute::abi::UNSET;
use crate::execute::code::Decoded;
use crate::execute::memory::{Area, BufferAccess, Footprint, lanes_of};
use crate::execute::signature::Parameter;
use crate::execute::{Context, NewWorkgroup, Observer, WaveId, WaveSlot, WorkgroupSlot};
use analysis::flow::InstIndex;
use decoder::{Reg, Regs};
use hardware::Severity;
use std::collections::BTreeSet;

/// What the refills put in place of [`UNSET`]. Each differs from it in every byte, and is no NaN as an f32 or as two
/// halves. One is high and one is low as a float or a signed number, and one is the least unsigned number, so that some
/// fill wins a minimum or a maximum.
pub const FILLS: [u32; 3] = [0x4b5a_2152, 0xf35a_f352, 0];
/// A recorder keeps this many rows of data, which is 16 MiB.
const MOST_ROWS: usize = 1 << 16;
const MAY_BE_PADDING: &str =
    "the bytes were only copied, beside written ones, so they may be the padding of a structure";

fn warning(log: &FaultLog, cx: &Context, access: BufferAccess, lane: usize, word: usize) -> Fault {
    let region = &cx.memory.regions[access.region];
    let offset = (access.footprint.span(lane).start + word * access.footprint.step as usize) as i64;
    let detail = Detail::Unwritten { area: region.area, offset, size: region.bytes.len() as u64 };
    let lane = cx.inst().is_vmem_or_ds().then_some(lane as u8);
    Fault { severity: Severity::Warning, lane, ..log.fault(cx, FaultKind::Unwritten, &NEVER_WRITTEN, detail) }
}

/// The first lane and word in which a store has [`UNSET`].
#[inline(always)]
fn find_unset(footprint: Footprint, data: &[Lanes]) -> Option<(usize, usize)> {
    for (word, row) in data.iter().take(footprint.bytes as usize / 4).enumerate() {
        if row.0.contains(&UNSET)
            && let Some(lane) = lanes_of(footprint.lanes).find(|&lane| row.0[lane] == UNSET)
        {
            return Some((lane, word));
        }
    }
    None
}

/// Warns of each store of [`UNSET`], though a kernel may also compute that word, or find it in its input.
pub struct StoresOfUnset<'r>(pub &'r FaultLog);

impl Observer for StoresOfUnset<'_> {
    #[inline(always)]
    fn stores(&mut self, cx: &Context, access: BufferAccess, data: &[Lanes]) {
        if let Some((lane, word)) = find_unset(access.footprint, data) {
            self.0.add(warning(self.0, cx, access, lane, word));
        }
    }
}

/// What must be the same in a store of both executions for their data to be compared.
#[derive(PartialEq, Eq)]
struct StoreEvent {
    wave: WaveId,
    index: InstIndex,
    cycle: u64,
    lanes: u64,
    bytes: u32,
}

impl StoreEvent {
    fn of(log: &FaultLog, cx: &Context, Footprint { lanes, bytes, .. }: Footprint) -> StoreEvent {
        StoreEvent { wave: cx.wave.id, index: cx.index, cycle: log.cycle.get(), lanes, bytes }
    }

    fn rows(&self) -> usize {
        self.bytes.div_ceil(4) as usize
    }
}

/// The first stores of an execution, in order.
#[derive(Default)]
pub struct Stores {
    events: Vec<StoreEvent>,
    /// The data of all.
    rows: Vec<Lanes>,
}

pub struct StoreRecorder<'r> {
    pub log: &'r FaultLog,
    pub stores: Stores,
}

impl Observer for StoreRecorder<'_> {
    fn stores(&mut self, cx: &Context, access: BufferAccess, data: &[Lanes]) {
        if self.stores.rows.len() < MOST_ROWS {
            let event = StoreEvent::of(self.log, cx, access.footprint);
            self.stores.rows.extend_from_slice(&data[..event.rows()]);
            self.stores.events.push(event);
        }
    }
}

/// A workgroup, and the address of a store that it executes.
pub type StoreSite = ([u32; 3], u64);

/// Warns of each store whose data differs from the recorded one.
pub struct StoreComparer<'r> {
    log: &'r FaultLog,
    parameters: &'r [Parameter],
    fill: u32,
    /// What is left of the record.
    events: &'r [StoreEvent],
    rows: &'r [Lanes],
    pub compared: BTreeSet<StoreSite>,
}

impl<'r> StoreComparer<'r> {
    pub fn new(log: &'r FaultLog, parameters: &'r [Parameter], fill: u32, Stores { events, rows }: &'r Stores) -> Self {
        StoreComparer { log, parameters, fill, events, rows, compared: BTreeSet::new() }
    }

    /// Whether the kernel's source says that an area holds structures; `None` if it doesn't say what it holds.
    fn holds_structures(&self, area: Area) -> Option<bool> {
        let Area::Argument(number) = area else { return None };
        let parameter = self.parameters.get(number)?;
        let is_typed = parameter.type_name.as_ref().is_some_and(|name| !name.contains("void"));
        is_typed.then(|| parameter.numeric_type().is_none())
    }
}

impl Observer for StoreComparer<'_> {
    fn stores(&mut self, cx: &Context, access: BufferAccess, data: &[Lanes]) {
        let (footprint, event) = (access.footprint, StoreEvent::of(self.log, cx, access.footprint));
        if self.events.split_off_first() != Some(&event) {
            // Once a branch has gone another way, waves meet in another order, and right values may differ too.
            self.events = &[];
            return;
        }
        let recorded;
        (recorded, self.rows) = self.rows.split_at(event.rows());
        self.compared.insert((cx.wave.id.workgroup, cx.address()));
        let bytes_of = |lane: usize| {
            let byte = move |rows: &[Lanes], at: usize| rows[at / 4].0[lane].to_le_bytes()[at % 4];
            (0..footprint.bytes as usize).map(move |at| (byte(recorded, at), byte(data, at)))
        };
        let first_difference = |lane| bytes_of(lane).position(|(old, new)| old != new).map(|at| (lane, at / 4));
        if recorded.iter().zip(data).all(|(old, new)| old.0 == new.0) {
            return;
        }
        let Some((lane, word)) = lanes_of(footprint.lanes).find_map(first_difference) else { return };

        let is_copied = |pair| UNSET.to_le_bytes().into_iter().zip(self.fill.to_le_bytes()).any(|fills| fills == pair);
        let may_be_padding = lanes_of(footprint.lanes).all(|lane| {
            bytes_of(lane).any(|(old, new)| old == new)
                && bytes_of(lane).all(|pair| pair.0 == pair.1 || is_copied(pair))
        });
        let doubt = match self.holds_structures(cx.memory.regions[access.region].area) {
            Some(true) if may_be_padding => return,
            None if may_be_padding => Some(MAY_BE_PADDING),
            _ => None,
        };
        self.log.add(Fault { doubt, ..warning(self.log, cx, access, lane, word) });
    }
}

/// Puts one of the [`FILLS`] in place of [`UNSET`] before the first instruction of each wave.
pub struct Refill {
    fill: u32,
    new_waves: Vec<WaveSlot>,
    new_workgroups: Vec<WorkgroupSlot>,
}

impl Refill {
    pub fn new(fill: u32) -> Refill {
        Refill { fill, new_waves: Vec::new(), new_workgroups: Vec::new() }
    }

    fn refilled(&self, word: u32) -> u32 {
        if word == UNSET { self.fill } else { word }
    }

    fn refill_bytes(&self, bytes: &mut [u8]) {
        bytes
            .as_chunks_mut()
            .0
            .iter_mut()
            .for_each(|word| *word = self.refilled(u32::from_le_bytes(*word)).to_le_bytes());
    }
}

impl Observer for Refill {
    fn workgroup_starts(&mut self, workgroup: &NewWorkgroup) {
        self.new_workgroups.push(workgroup.slot);
        self.new_waves.extend(workgroup.waves.iter().map(|wave| wave.slot));
    }

    fn before(&mut self, cx: &mut Context, _: &Decoded) {
        if self.new_waves.extract_if(.., |slot| *slot == cx.wave.slot).count() == 0 {
            return;
        }
        if self.new_workgroups.extract_if(.., |slot| *slot == cx.wave.workgroup_slot).count() > 0 {
            self.refill_bytes(cx.lds);
        }
        self.refill_bytes(&mut cx.wave.scratch.bytes);
        let registers = &mut cx.wave.registers;
        for reg in (0..Reg::SCC.0).map(Reg) {
            if registers.scalar(reg) == UNSET {
                registers.set_scalar(reg, self.fill);
            }
        }
        for reg in Regs::ALL.iter().filter(|reg| reg.is_vector()) {
            if registers.has_vector(reg) {
                registers.vector_mut(reg).0.iter_mut().for_each(|word| *word = self.refilled(*word));
            }
        }
    }
}

/// Either observer of a replay, which hears of no instruction but the first. With one type for both, the executor is compiled only once for them.
pub struct Replayed<'r>(pub &'r mut dyn Observer);

impl Observer for Replayed<'_> {
    fn workgroup_starts(&mut self, workgroup: &NewWorkgroup) {
        self.0.workgroup_starts(workgroup);
    }

    #[inline(always)]
    fn before(&mut self, cx: &mut Context, decoded: &Decoded) {
        if cx.index == cx.code.entry {
            self.0.before(cx, decoded);
        }
    }

    fn stores(&mut self, cx: &Context, access: BufferAccess, data: &[Lanes]) {
        self.0.stores(cx, access, data);
    }
}
