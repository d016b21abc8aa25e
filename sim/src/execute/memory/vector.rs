//! Buffer, global, scratch and flat instructions, and the copies between memory and LDS.

use super::Use;
use super::ds::LdsRequest;
use super::format::{BufferFormat, Precision};
use super::lanes::MemoryOperation;
use super::pointers::{AddressMode, Pointers};
use super::transfer::Transfer;
use super::{Footprint, LdsAccess, LdsReach, MemoryRequest, lanes_of};
use crate::alu::{Lanes, Registers, UnsupportedCause};
use crate::execute::writeback::{Block, Destination};
use crate::execute::{Context, Executor, Observer};
use decoder::{Feature, Field, Inst, Reg, Role, Target, Traits};
use hardware::counters::Counter;
use hardware::occupancy::Capacity;
use std::ops::Range;

/// Where in LDS a copy puts or finds the data of each lane.
#[derive(Clone, Copy, Debug)]
enum LdsSide {
    /// In the order of the lanes, from M0 on.
    InOrder,
    At(Reg),
}

/// A conversion between registers and the elements of a buffer.
#[derive(Clone, Copy, Debug)]
struct Conversion {
    /// The instruction's own format, if it has the field.
    format: Option<u32>,
    components: usize,
    precision: Precision,
    /// Whether two halves share a register.
    is_packed: bool,
}

#[derive(Clone, Copy, Debug)]
enum VectorForm {
    Plain,
    Typed(Conversion),
    Copy(LdsSide),
    /// Those of 32 registers that M0 names.
    Block,
}

#[derive(Clone, Copy, Debug)]
pub struct VectorOp {
    mode: AddressMode,
    transfer: Transfer,
    form: VectorForm,
}

impl VectorOp {
    pub fn is_block(inst: &Inst) -> bool {
        inst.mnemonic().ends_with("_block")
    }

    pub fn new(inst: &Inst, target: &Target) -> Result<VectorOp, UnsupportedCause> {
        if inst.field(Field::Tfe) == Some(1) {
            return Err(UnsupportedCause::Unmodelled("asks for a status word (tfe)"));
        }
        let (transfer, name) = (Transfer::new(inst, target)?, inst.mnemonic());
        let mut addresses = inst.sources().filter(|source| source.role == Role::Address).map(|source| source.regs());
        let (mut address, mut lds_side) = (addresses.next(), LdsSide::InOrder);
        if let Some((first, second)) = address.zip(addresses.next()) {
            let (lds, memory) = if inst.is(Traits::TO_LDS) { (first, second) } else { (second, first) };
            (address, lds_side) = (Some(memory), LdsSide::At(lds.first));
        }
        let form = match () {
            _ if inst.is(Traits::TO_LDS) && name.contains("format") => {
                return Err(UnsupportedCause::Unmodelled("converts on its way into LDS"));
            }
            _ if inst.is(Traits::TO_LDS | Traits::FROM_LDS) => VectorForm::Copy(lds_side),
            _ if VectorOp::is_block(inst) => VectorForm::Block,
            _ if name.contains("format") => {
                let components = name.rsplit('_').next().map_or(1, str::len);
                let data = transfer.result.or(inst.regs(Role::Data)).map_or(0, |regs| usize::from(regs.count));
                VectorForm::Typed(Conversion {
                    format: inst.field(Field::Format).filter(|_| name.starts_with('t')).map(|code| code as u32),
                    components,
                    precision: if name.contains("d16") { Precision::Half } else { Precision::Full },
                    is_packed: data < components,
                })
            }
            _ => VectorForm::Plain,
        };
        Ok(VectorOp { mode: AddressMode::new(inst, target, address, transfer.bytes)?, transfer, form })
    }

    /// Visits the bytes of memory that it would touch, each run of neighbouring lanes at once, and executes nothing.
    #[inline(always)]
    pub fn for_each_span(&self, cx: &Context, mut visit: impl FnMut(Range<u64>)) {
        let (lanes, bytes) = (cx.wave.registers.exec(), self.transfer.bytes);
        let mut pointers = Pointers::new(self.transfer.transpose.map_or(lanes, |it| it.loading_lanes(lanes)));
        cx.fill_pointers(&self.mode, &mut pointers, 0);
        let lanes = pointers.lanes & !pointers.out_of_range(bytes).1;
        let piece = if pointers.step(bytes) == Some(4) { bytes } else { bytes.min(4) };
        for at in (0..bytes).step_by(piece.max(1) as usize) {
            let mut starts = lanes_of(lanes).map(|lane| pointers.advance(pointers.addresses[lane], at));
            let Some(first) = starts.next() else { return };
            let mut span = first..first.saturating_add(piece.into());
            for start in starts {
                if start != span.end {
                    visit(std::mem::replace(&mut span, start..start));
                }
                span.end = start.saturating_add(piece.into());
            }
            visit(span);
        }
    }

    /// Whether this is a flat access, and some lane of it goes to LDS.
    pub fn reaches_lds(&self, registers: &Registers) -> bool {
        self.mode.reaches_lds(registers)
    }

    /// If this is a copy, the register that has its address in LDS.
    pub fn lds_address(&self) -> Option<Reg> {
        let VectorForm::Copy(side) = self.form else { return None };
        Some(if let LdsSide::At(reg) = side { reg } else { Reg::M0 })
    }

    /// If this is a copy, the bytes of LDS that it touches with these registers.
    pub fn lds_reach(&self, target: &Target, registers: &Registers) -> Option<LdsReach> {
        let VectorForm::Copy(side) = self.form else { return None };
        Some(self.reach_of_copy(side, target, registers))
    }

    #[inline(always)]
    fn reach_of_copy(&self, side: LdsSide, target: &Target, registers: &Registers) -> LdsReach {
        let mut bytes = self.transfer.bytes;
        let addresses = match side {
            LdsSide::At(reg) => *registers.vector(reg),
            LdsSide::InOrder => {
                let base = registers.scalar(Reg::M0) & if target.has(Feature::LongLdsBase) { 0x3_ffff } else { 0xffff };
                // A narrow value fills a word, and three words take the room of four.
                bytes = bytes.max(4);
                let mut addresses = Lanes::NUMBERS;
                addresses.update(|lane| base + lane * bytes.next_power_of_two());
                addresses
            }
        };
        LdsReach { addresses, lanes: registers.exec(), offsets: [self.mode.offset as u32; 2], bytes }
    }
}

impl<O: Observer> Executor<'_, '_, O> {
    pub fn vector_memory(&mut self, op: &VectorOp) {
        self.cx.wave.registers.simd.run(
            #[inline(always)]
            || self.access_vector(op),
        );
    }

    #[inline(always)]
    fn access_vector(&mut self, op: &VectorOp) {
        let lanes = self.cx.wave.registers.exec();
        let mut pointers = Pointers::new(op.transfer.transpose.map_or(lanes, |it| it.loading_lanes(lanes)));
        self.cx.fill_pointers(&op.mode, &mut pointers, 0);
        match op.form {
            VectorForm::Plain => self.transfer(&op.transfer, &pointers),
            VectorForm::Typed(conversion) => self.convert(op, conversion, &pointers),
            VectorForm::Copy(side) => self.copy(op, side, &mut pointers),
            VectorForm::Block => self.transfer_block(op),
        }
    }

    #[inline(always)]
    fn transfer(&mut self, transfer: &Transfer, pointers: &Pointers) {
        if pointers.in_lds != 0 {
            self.transfer_in_lds(transfer, pointers);
        }
        self.with_block(
            self.cx.wave.registers.exec() & !pointers.in_lds,
            transfer.destination(),
            #[inline(always)]
            |this, block| {
                transfer.send(&this.cx.wave.registers, block);
                this.reach(pointers, transfer.operation, transfer.bytes, block);
                if transfer.result.is_some() {
                    transfer.receive(this.cx.wave.registers.simd, block);
                }
            },
        );
    }

    /// Lends a block to `fill`, and sends it to `to` afterwards.
    #[inline(always)]
    fn with_block(&mut self, lanes: u64, to: Option<Destination>, fill: impl FnOnce(&mut Self, &mut Block)) {
        let block = self.cx.pool.take();
        let mut blocks = std::mem::take(&mut self.cx.pool.blocks);
        fill(self, &mut blocks[block]);
        self.cx.pool.blocks = blocks;
        match to {
            Some(to) => self.deliver(self.cx.slots[0], block, lanes, to),
            None => self.cx.pool.give_back(block),
        }
    }

    /// The lanes of a flat access that go to LDS. They complete on the counter of LDS.
    #[inline(never)]
    fn transfer_in_lds(&mut self, transfer: &Transfer, pointers: &Pointers) {
        let slot = *self.cx.slots.iter().find(|slot| slot.counter == Counter::Ds).unwrap_or(&self.cx.slots[0]);
        let (block, offsets) = (self.cx.pool.take(), Lanes(pointers.addresses.map(|address| address as u32)));
        transfer.send(&self.cx.wave.registers, &mut self.cx.pool.blocks[block]);
        let footprint = Footprint::new(&offsets, pointers.in_lds, transfer.bytes);
        self.access_lds(LdsRequest { footprint, second: None, operation: transfer.operation, slot }, block);
        transfer.receive(self.cx.wave.registers.simd, &mut self.cx.pool.blocks[block]);
        match transfer.destination() {
            Some(to) => self.deliver(slot, block, pointers.in_lds, to),
            None => self.cx.pool.give_back(block),
        }
    }

    #[inline(never)]
    fn transfer_block(&mut self, op: &VectorOp) {
        let first = op.transfer.first_register();
        let (lanes, chosen) = (self.cx.wave.registers.exec(), self.cx.wave.registers.scalar(Reg::M0));
        for number in lanes_of(chosen.into()) {
            let mut pointers = Pointers::new(lanes);
            self.cx.fill_pointers(&op.mode, &mut pointers, 4 * number as i64);
            self.transfer(&op.transfer.of_one(Reg(first.0 + number as u16)), &pointers);
        }
    }

    #[inline(always)]
    fn copy(&mut self, op: &VectorOp, side: LdsSide, pointers: &mut Pointers) {
        let LdsReach { mut addresses, offsets, bytes, .. } =
            op.reach_of_copy(side, self.cx.target(), &self.cx.wave.registers);
        addresses.update(|address| address.wrapping_add(offsets[0]));
        if op.transfer.operation == MemoryOperation::Store {
            return self.store_from_lds(Footprint::new(&addresses, pointers.lanes, bytes), pointers);
        }
        pointers.lanes &= !self.masked_by_address(side, &addresses);
        self.copy_into_lds(
            Footprint::new(&addresses, pointers.lanes, bytes),
            #[inline(always)]
            |this, block| {
                this.reach(pointers, MemoryOperation::Load, op.transfer.bytes, block);
                op.transfer.receive(this.cx.wave.registers.simd, block);
            },
        );
    }

    #[inline(never)]
    fn store_from_lds(&mut self, footprint: Footprint, pointers: &Pointers) {
        let mut data = self.copy_from_lds(footprint);
        self.reach(pointers, MemoryOperation::Store, footprint.bytes, &mut data);
    }

    /// The lanes of a load into LDS that are switched off, as Triton does, by an address that no workgroup could have.
    #[inline(always)]
    fn masked_by_address(&self, side: LdsSide, addresses: &Lanes) -> u64 {
        let most_lds = Capacity::of(self.cx.target()).workgroup_lds_bytes;
        let least_masked = match side {
            LdsSide::At(_) => most_lds,
            // Only the low bits of M0 count, so lanes that land inside LDS still write.
            LdsSide::InOrder if self.cx.wave.registers.scalar(Reg::M0) >= most_lds => self.cx.lds.len() as u32,
            LdsSide::InOrder => return 0,
        };
        let mut flags = *addresses;
        flags.update(|address| u32::from(address >= least_masked).wrapping_neg());
        flags.to_mask()
    }

    /// Writes to `footprint` what `load` puts into a block, once the instruction completes.
    #[inline(always)]
    pub(super) fn copy_into_lds(&mut self, mut footprint: Footprint, load: impl FnOnce(&mut Self, &mut Block)) {
        footprint.lanes = self.admit_to_lds(footprint, Use::Write);
        let (kept, slot) = (self.cx.pool.take(), self.cx.slots[0]);
        self.cx.pool.blocks[kept][0] = *footprint.offsets;
        let to = Destination::Lds { addresses: kept as u32, bytes: footprint.bytes };
        // Copies differ mostly in M0. With that in `add`, the race check finds one pattern of offsets in all of them.
        let (mut offsets, add) = (*footprint.offsets, footprint.offsets.0[0]);
        offsets.update(|offset| offset.wrapping_sub(add));
        let footprint = Footprint { offsets: &offsets, add, ..footprint };
        let access =
            LdsAccess { footprint, strided: None, second: None, purpose: Use::Write, slot, is_copy_into_lds: true };
        self.with_block(
            footprint.lanes,
            Some(to),
            #[inline(always)]
            |this, block| {
                load(this, block);
                this.observer.accesses_lds(&this.cx, &access, block);
            },
        );
    }

    /// What a copy out of LDS finds at `footprint`.
    pub(super) fn copy_from_lds(&mut self, footprint: Footprint) -> Block {
        let (block, slot) = (self.cx.pool.take(), self.cx.slots[0]);
        self.access_lds(LdsRequest { footprint, second: None, operation: MemoryOperation::Load, slot }, block);
        self.cx.pool.give_back(block);
        self.cx.pool.blocks[block]
    }

    #[inline(never)]
    fn convert(&mut self, op: &VectorOp, conversion: Conversion, pointers: &Pointers) {
        let Conversion { format, components, precision, is_packed } = conversion;
        let (transfer, processor) = (&op.transfer, self.cx.target().processor);
        let (layout, selects) = match (format, &pointers.resource) {
            (None, Some(resource)) => (resource.layout(), Some(resource.selects())),
            _ => (format.and_then(|code| BufferFormat::of(code, processor)), None),
        };
        // Each component's row, and its first bit there.
        let place = |component: usize| if is_packed { (component / 2, 16 * (component % 2)) } else { (component, 0) };
        let mask = if precision == Precision::Half { 0xffff } else { u32::MAX };
        self.with_block(pointers.lanes, transfer.destination(), |this, block| {
            let mut elements = [Lanes::ZERO; 4];
            transfer.send(&this.cx.wave.registers, block);
            let sent = std::mem::replace(block, elements);
            let Some(layout) = layout else { return };
            let whole = pointers.wholly_in_range(layout.bytes());
            for lane in lanes_of(pointers.lanes).filter(|_| transfer.operation == MemoryOperation::Store) {
                let value = |(row, bit): (usize, usize)| sent[row].0[lane] >> bit & mask;
                let values = std::array::from_fn(|at| if at < components { value(place(at)) } else { 0 });
                let element = layout.write(values, precision);
                (0..4).for_each(|word| elements[word].0[lane] = (element >> (32 * word)) as u32);
            }
            this.reach(&whole, transfer.operation, layout.bytes(), &mut elements);
            for lane in lanes_of(pointers.lanes).filter(|_| transfer.operation == MemoryOperation::Load) {
                let element = elements.iter().rev().fold(0, |element, row| element << 32 | u128::from(row.0[lane]));
                for (component, &select) in selects.unwrap_or(layout.identity())[..components].iter().enumerate() {
                    let (row, bit) = place(component);
                    block[row].0[lane] |= (layout.read(element, select, precision) & mask) << bit;
                }
            }
            transfer.receive(this.cx.wave.registers.simd, block);
        });
    }

    /// Moves data between the lanes' addresses and a block. What is out of range loads zero.
    #[inline(always)]
    fn reach(&mut self, pointers: &Pointers, operation: MemoryOperation, bytes: u32, block: &mut Block) {
        let (short, empty) = pointers.out_of_range(bytes);
        let step = pointers.step(bytes);
        let is_partial = short != empty && !matches!(operation, MemoryOperation::Atomic(_));
        match step {
            Some(step) if !is_partial => {
                let request =
                    MemoryRequest { addresses: &pointers.addresses, lanes: pointers.lanes & !short, bytes, step };
                self.access_device(request, operation, block);
                lanes_of(short).for_each(|lane| block.iter_mut().for_each(|row| row.0[lane] = 0));
            }
            _ => self.reach_in_pieces(pointers, operation, bytes, block),
        }
    }

    /// The same word by word, or byte by byte where a word is split in swizzled memory.
    #[cold]
    fn reach_in_pieces(&mut self, pointers: &Pointers, operation: MemoryOperation, bytes: u32, block: &mut Block) {
        if let MemoryOperation::Atomic(_) = operation {
            // It is not aligned, and is refused for that.
            let request = MemoryRequest { addresses: &pointers.addresses, lanes: pointers.lanes, bytes, step: 4 };
            return self.access_device(request, operation, block);
        }
        let sent = std::mem::replace(block, [Lanes::ZERO; 4]);
        let piece = if pointers.step(bytes).is_some() { bytes.min(4) } else { 1 };
        for at in (0..bytes).step_by(piece as usize) {
            let (row, shift) = (at as usize / 4, 8 * (at % 4));
            let addresses = pointers.addresses.map(|address| pointers.advance(address, at));
            let lanes = pointers.lanes & !pointers.out_of_range(bytes.min((at + 1).next_multiple_of(4))).0;
            let mut rows = [Lanes(sent[row].0.map(|word| word >> shift))];
            self.access_device(
                MemoryRequest { addresses: &addresses, lanes, bytes: piece, step: 4 },
                operation,
                &mut rows,
            );
            lanes_of(lanes).for_each(|lane| block[row].0[lane] |= rows[0].0[lane] << shift);
        }
    }
}
