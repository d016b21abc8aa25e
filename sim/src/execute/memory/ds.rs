//! DS instructions, and every other way into LDS.

use super::atomic::Atomic;
use super::lanes::MemoryOperation;
use super::shuffle::{pull, swizzled};
use super::transfer::Transfer;
use super::{Area, Footprint, LdsAccess, LdsReach, Refusal, RefusalCause, StridedOffsets, Use, lanes_of};
use crate::alu::{Lanes, Registers, Simd, UnsupportedCause};
use crate::execute::writeback::Destination;
use crate::execute::{Executor, Observer};
use decoder::{Feature, Field, Inst, Kind, Reg, Regs, Role, Target, Traits};
use hardware::counters::Slot;

/// Triton switches a lane of a store off by giving it this address. The chip drops it, and it is no fault.
const MASKING_ADDRESS: u32 = 0x7fff_ffff;

#[derive(Clone, Copy, Debug)]
pub struct DsOp(DsForm);

#[derive(Clone, Copy, Debug)]
enum DsForm {
    /// Without an address register, each lane has the word of its number from M0 on.
    Access {
        transfer: Transfer,
        address: Option<Reg>,
        offsets: [u32; 2],
        is_pair: bool,
        /// Whether it loads a word for each address, which only the end of LDS can refuse.
        loads_words: bool,
    },
    /// `ds_append` adds the number of active lanes, and `ds_consume` takes it away.
    Count {
        result: Regs,
        offset: u32,
        sign: i32,
    },
    /// Each lane arrives at a barrier in LDS, once the wave's earlier asynchronous loads are complete.
    AsyncArrive {
        address: Reg,
        offset: u32,
    },
    Swizzle {
        result: Regs,
        data: Reg,
        pattern: u32,
    },
    Permute {
        result: Regs,
        address: Reg,
        data: Reg,
        offset: u32,
        pulls: bool,
        reads_inactive: bool,
    },
}

impl DsOp {
    pub fn new(inst: &Inst, target: &Target) -> Result<DsOp, UnsupportedCause> {
        if inst.is(Traits::GDS) {
            return Err(UnsupportedCause::Unmodelled("uses GDS"));
        }
        let field = |field| inst.field(field).unwrap_or(0) as u32;
        let regs = |role| inst.regs(role).ok_or(UnsupportedCause::NoSemantics);
        let offset = field(Field::Offset);
        Ok(DsOp(match inst.mnemonic() {
            _ if inst.kind() == Kind::AsyncArrive => {
                DsForm::AsyncArrive { address: regs(Role::Address)?.first, offset }
            }
            "ds_append" => DsForm::Count { result: regs(Role::Dst)?, offset, sign: 1 },
            "ds_consume" => DsForm::Count { result: regs(Role::Dst)?, offset, sign: -1 },
            "ds_swizzle_b32" => {
                DsForm::Swizzle { result: regs(Role::Dst)?, data: regs(Role::Data)?.first, pattern: offset }
            }
            name if name.contains("permute") => DsForm::Permute {
                result: regs(Role::Dst)?,
                address: regs(Role::Address)?.first,
                data: regs(Role::Data)?.first,
                offset,
                pulls: name.contains("bpermute"),
                reads_inactive: name.contains("_fi_"),
            },
            _ => {
                let (transfer, is_pair) = (Transfer::new(inst, target)?, inst.is(Traits::TWO_ADDRESSES));
                let scale = transfer.bytes * if inst.is(Traits::STRIDE_64) { 64 } else { 1 };
                let offsets =
                    if is_pair { [Field::Offset0, Field::Offset1].map(|it| field(it) * scale) } else { [offset; 2] };
                let address = if inst.is(Traits::ADD_TID) { None } else { Some(regs(Role::Address)?.first) };
                let is_modern = target.has(Feature::UnalignedLds);
                let loads_words = is_modern && transfer.operation == MemoryOperation::Load && transfer.bytes == 4;
                DsForm::Access { transfer, address, offsets, is_pair, loads_words }
            }
        }))
    }

    /// If it loads or stores at an address in a VGPR: that VGPR, its one or two offsets, and the bytes at each.
    pub fn addressing(&self) -> Option<(Reg, &[u32], u32)> {
        let DsForm::Access { transfer, address, offsets, is_pair, .. } = &self.0 else { return None };
        Some(((*address)?, &offsets[..1 + usize::from(*is_pair)], transfer.bytes))
    }

    /// The bytes that it touches with these registers, if each lane has an address.
    pub fn lds_reach(&self, registers: &Registers) -> Option<LdsReach> {
        let &DsForm::Access { ref transfer, address, offsets, .. } = &self.0 else { return None };
        let (addresses, lanes) = lane_addresses(transfer, address, registers);
        Some(LdsReach { addresses, lanes, offsets, bytes: transfer.bytes })
    }
}

/// Each lane's address before the offset is added, and the lanes that take part.
#[inline(always)]
fn lane_addresses(transfer: &Transfer, address: Option<Reg>, registers: &Registers) -> (Lanes, u64) {
    let is_transposed = transfer.transpose.is_some() && registers.exec() != 0;
    let addresses = match address {
        Some(address) => *registers.vector(address),
        None => Lanes(std::array::from_fn(|lane| (registers.scalar(Reg::M0) & 0xffff) + 4 * lane as u32)),
    };
    (addresses, if is_transposed { registers.all_lanes() } else { registers.exec() })
}

/// An access of some lanes to LDS.
#[derive(Clone, Copy)]
pub(super) struct LdsRequest<'a> {
    pub footprint: Footprint<'a>,
    /// What a second access adds to the same addresses. Its data follows that of the first.
    pub second: Option<u32>,
    pub operation: MemoryOperation,
    /// The slot by which a wait shows that it is complete.
    pub slot: Slot,
}

impl<O: Observer> Executor<'_, '_, O> {
    pub fn data_share(&mut self, DsOp(form): &DsOp) {
        match *form {
            DsForm::Access { ref transfer, address, offsets, is_pair, loads_words } => {
                let second = is_pair.then_some(offsets[1]);
                if let (true, Some(address), Some(result)) = (loads_words, address, transfer.result)
                    && self.cx.wave.registers.simd.run(
                        #[inline(always)]
                        || self.load_strided(result, address, offsets[0], second),
                    )
                {
                    return;
                }
                self.cx.wave.registers.simd.run(
                    #[inline(always)]
                    || self.access(transfer, address, offsets[0], second),
                );
            }
            DsForm::Count { result, offset, sign } => self.count_lanes(result, offset, sign),
            DsForm::AsyncArrive { address, offset } => {
                let (addresses, lanes) = (*self.cx.wave.registers.vector(address), self.cx.wave.registers.exec());
                self.arrive_after_copies(&addresses, offset, lanes);
            }
            DsForm::Swizzle { result, data, pattern } => {
                let target = self.cx.target();
                self.exchange(result, data, |simd, values, active| {
                    pull(simd, values, active, |lane| swizzled(pattern, lane as u32, target) as usize)
                });
            }
            DsForm::Permute { result, address, data, offset, pulls, reads_inactive } => {
                let addresses = *self.cx.wave.registers.vector(address);
                let is_split = self.cx.target().has(Feature::HalfWavePermute);
                let reach = if is_split { 32 } else { self.cx.wave.registers.lane_count() };
                let within = |address: u32| (address.wrapping_add(offset) / 4) as usize & (reach - 1);
                let other = |lane: usize| lane & !(reach - 1) | within(addresses.0[lane]);
                if pulls {
                    let readable = |active| if reads_inactive { u64::MAX } else { active };
                    return self
                        .exchange(result, data, |simd, values, active| pull(simd, values, readable(active), other));
                }
                self.exchange(result, data, |_, values, active| {
                    let mut pushed = Lanes::ZERO;
                    lanes_of(active).for_each(|lane| pushed.0[other(lane)] = values.0[lane]);
                    pushed
                });
            }
        }
    }

    fn exchange(&mut self, regs: Regs, data: Reg, how: impl FnOnce(Simd, &Lanes, u64) -> Lanes) {
        let (block, registers) = (self.cx.pool.take(), &self.cx.wave.registers);
        let (simd, active) = (registers.simd, registers.exec());
        self.cx.pool.blocks[block][0] = simd.run(
            #[inline(always)]
            || how(simd, registers.vector(data), active),
        );
        self.deliver(self.cx.slots[0], block, active, Destination::Vector { regs, bits: u32::MAX });
    }

    fn count_lanes(&mut self, regs: Regs, offset: u32, sign: i32) {
        let (block, active) = (self.cx.pool.take(), self.cx.wave.registers.exec());
        let has_base = self.cx.target().has(Feature::AppendBaseInM0);
        let base = if has_base { self.cx.wave.registers.scalar(Reg::M0) & 0xffff } else { 0 };
        self.cx.pool.blocks[block][0].0[0] = (sign * active.count_ones() as i32) as u32;
        let footprint = Footprint { add: base + offset, ..Footprint::new(&Lanes::ZERO, (active != 0).into(), 4) };
        let operation = MemoryOperation::Atomic(Atomic::ADD);
        self.access_lds(LdsRequest { footprint, second: None, operation, slot: self.cx.slots[0] }, block);
        let old = &mut self.cx.pool.blocks[block][0].0;
        *old = [old[0]; 64];
        self.deliver(self.cx.slots[0], block, active, Destination::Vector { regs, bits: u32::MAX });
    }

    /// Has each of `lanes` arrive at a barrier in LDS, after the copies in the instruction's queue.
    pub(super) fn arrive_after_copies(&mut self, addresses: &Lanes, add: u32, lanes: u64) {
        let (block, slot) = (self.cx.pool.take(), self.cx.slots[0]);
        self.observer.announces_copies(&mut self.cx, slot);
        self.cx.pool.blocks[block][0] = Lanes([1; 64]);
        let footprint = Footprint { add, ..Footprint::new(addresses, lanes, 8) };
        let operation = MemoryOperation::Atomic(Atomic::BARRIER_ARRIVE);
        self.access_lds(LdsRequest { footprint, second: None, operation, slot }, block);
        self.cx.pool.give_back(block);
    }

    /// The commonest load of all, unless something about it needs the general way.
    #[inline(always)]
    fn load_strided(&mut self, regs: Regs, address: Reg, add: u32, second: Option<u32>) -> bool {
        let (lanes, slot) = (self.cx.wave.registers.exec(), self.cx.slots[0]);
        let Some(strided) = StridedOffsets::of(self.cx.wave.registers.vector(address), lanes) else { return false };
        let end = strided.greatest() + u64::from(add.max(second.unwrap_or(0))) + 4;
        if end > self.cx.lds.len() as u64 {
            return false;
        }
        let block = self.cx.pool.take();
        let rows = &mut self.cx.pool.blocks[block];
        strided.load(self.cx.lds, add, &mut rows[0]);
        if let Some(add) = second {
            strided.load(self.cx.lds, add, &mut rows[1]);
        }
        let footprint = Footprint { add, ..Footprint::new(self.cx.wave.registers.vector(address), lanes, 4) };
        let access =
            LdsAccess { footprint, strided: Some(strided), second, purpose: Use::Read, slot, is_copy_into_lds: false };
        self.observer.accesses_lds(&self.cx, &access, &self.cx.pool.blocks[block]);
        self.deliver(slot, block, lanes, Destination::Vector { regs, bits: u32::MAX });
        true
    }

    #[inline(always)]
    fn access(&mut self, transfer: &Transfer, address: Option<Reg>, add: u32, second: Option<u32>) {
        let (block, registers, slot) = (self.cx.pool.take(), &self.cx.wave.registers, self.cx.slots[0]);
        let (addresses, lanes) = lane_addresses(transfer, address, registers);
        transfer.send(registers, &mut self.cx.pool.blocks[block]);
        let footprint = Footprint { add, ..Footprint::new(&addresses, lanes, transfer.bytes) };
        self.move_lds_data(LdsRequest { footprint, second, operation: transfer.operation, slot }, block);
        match transfer.destination() {
            Some(to) => {
                transfer.receive(self.cx.wave.registers.simd, &mut self.cx.pool.blocks[block]);
                self.deliver(slot, block, lanes, to);
            }
            None => self.cx.pool.give_back(block),
        }
    }

    /// Moves data between LDS and a block of the pool.
    pub(super) fn access_lds(&mut self, request: LdsRequest, block: usize) {
        self.cx.wave.registers.simd.run(
            #[inline(always)]
            || self.move_lds_data(request, block),
        );
    }

    #[inline(always)]
    fn move_lds_data(&mut self, request: LdsRequest, block: usize) {
        let LdsRequest { footprint: mut first, second, mut operation, slot } = request;
        if let MemoryOperation::Atomic(atomic) = &mut operation {
            *atomic = atomic.with_mode(self.cx.wave.registers.mode, true);
        }
        let purpose = operation.purpose();
        first.lanes = self.admit_to_lds(first, purpose);
        if let Some(add) = second {
            first.lanes = self.admit_to_lds(Footprint { add, ..first }, purpose);
        }
        let access = LdsAccess { footprint: first, strided: None, second, purpose, slot, is_copy_into_lds: false };
        self.observer.accesses_lds(&self.cx, &access, &self.cx.pool.blocks[block]);
        let (rows, lds) = (&mut self.cx.pool.blocks[block], &mut *self.cx.lds);
        first.apply(operation, lds, rows);
        if let Some(add) = second {
            Footprint { add, ..first }.apply(operation, lds, &mut rows[first.bytes as usize / 4..]);
        }
        for lane in lanes_of(request.footprint.lanes & !first.lanes) {
            rows.iter_mut().for_each(|row| row.0[lane] = 0);
        }
    }

    /// The lanes of an access that may go ahead. Observers hear of the others.
    #[inline(always)]
    pub(super) fn admit_to_lds(&mut self, footprint: Footprint, purpose: Use) -> u64 {
        let (mut size, mut align) =
            (self.cx.lds.len() as u64, if purpose == Use::Update { footprint.bytes } else { 1 });
        if !self.cx.target().has(Feature::UnalignedLds) {
            align = align.max(footprint.bytes.min(4));
            if self.cx.inst().unit() == decoder::Unit::Ds && self.cx.inst().regs(Role::Address).is_some() {
                size = size.min(self.cx.wave.registers.scalar(Reg::M0).into());
            }
        }
        let outside = footprint.outside(size);
        let refused = outside | if align > 1 { footprint.misaligned(align) } else { 0 };
        let is_masked = |lane: usize| purpose == Use::Write && footprint.offsets.0[lane] == MASKING_ADDRESS;
        if let Some(lane) = lanes_of(refused).find(|&lane| !is_masked(lane)) {
            let cause = if outside >> lane & 1 != 0 { RefusalCause::OutOfBounds } else { RefusalCause::Misaligned };
            let (bytes, offset) = (footprint.bytes, (footprint.span(lane).start as i32).into());
            self.observer.refused(&self.cx, Refusal { cause, lane, purpose, bytes, area: Area::Lds, offset, size });
        }
        footprint.lanes & !refused
    }
}
