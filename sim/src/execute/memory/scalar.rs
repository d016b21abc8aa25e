//! Scalar memory instructions.

use super::lanes::MemoryOperation;
use super::resource::{Addressing, Resource};
use super::transfer::Transfer;
use super::{Area, BufferAccess, Footprint, Loaded, MemoryRequest};
use crate::alu::{Lanes, UnsupportedCause};
use crate::execute::code::ScalarOperand;
use crate::execute::{Context, Executor, Observer};
use decoder::{Field, Inst, Reg, Role, Target, Traits};

#[derive(Clone, Copy, Debug)]
pub struct ScalarOp {
    transfer: Transfer,
    base: Reg,
    is_buffer: bool,
    offset: i64,
    index: ScalarOperand,
    /// The bytes in one unit of `index`.
    scale: u64,
}

impl ScalarOp {
    pub fn new(inst: &Inst, target: &Target) -> Result<ScalarOp, UnsupportedCause> {
        let transfer = Transfer::new(inst, target)?;
        let scale = match () {
            _ if inst.mnemonic().starts_with("s_scratch") => 64,
            _ if inst.field(Field::ScaleOffset) == Some(1) => transfer.bytes.into(),
            _ => 1,
        };
        Ok(ScalarOp {
            transfer,
            base: inst.regs(Role::Base).ok_or(UnsupportedCause::NoSemantics)?.first,
            is_buffer: inst.is(Traits::SCALAR_BUFFER),
            offset: inst.field(Field::Offset).unwrap_or(0),
            index: ScalarOperand::of(inst.operand(Role::Offset))?,
            scale,
        })
    }

    /// Its address, and how many of its bytes are in range.
    #[inline(always)]
    pub fn reach(&self, cx: &Context) -> (u64, u32) {
        let (registers, bytes) = (&cx.wave.registers, self.transfer.bytes);
        // Each part of the address loses its low bits before they are added.
        let unit = u64::from(bytes.min(4));
        let aligned = |part: u64| part & !(unit - 1);
        let index = u64::from(self.index.word(registers)) * self.scale;
        let offset = aligned(index).wrapping_add(aligned(self.offset as u64));
        let (base, room) = match self.is_buffer {
            true => {
                let resource = Resource::read(registers, self.base, cx.target(), Addressing::default());
                (resource.base, resource.scalar_size().saturating_sub(offset))
            }
            false => (registers.pair(self.base), u64::MAX),
        };
        (aligned(base).wrapping_add(offset), u64::from(bytes).min(room / unit * unit) as u32)
    }
}

impl<O: Observer> Executor<'_, '_, O> {
    pub fn scalar_memory(&mut self, op: &ScalarOp) {
        let (Transfer { operation, bytes, .. }, (address, wanted)) = (op.transfer, op.reach(&self.cx));
        let mut words = [0; 16];
        if operation != MemoryOperation::Load
            || bytes < 4
            || !self.load_words(address, bytes, &mut words[..wanted as usize / 4])
        {
            let mut block = [Lanes::ZERO; 4];
            op.transfer.send(&self.cx.wave.registers, &mut block);
            let is_whole = wanted == bytes || !matches!(operation, MemoryOperation::Atomic(_));
            let request = MemoryRequest {
                addresses: &[address; 64],
                lanes: (is_whole && wanted > 0).into(),
                bytes: wanted,
                step: 4,
            };
            self.access_device(request, operation, &mut block);
            op.transfer.receive(self.cx.wave.registers.simd, &mut block);
            if request.lanes != 0 {
                words.iter_mut().zip(&block).for_each(|(word, row)| *word = row.0[0]);
            }
        }
        if let Some(regs) = op.transfer.result {
            self.deliver_scalars(regs, &words);
        }
    }

    /// Loads, unless the access is a fault. Compilers widen an aligned load past the end of its data, which no page
    /// can tell, so only its first byte must exist.
    fn load_words(&mut self, address: u64, width: u32, words: &mut [u32]) -> bool {
        let extent = self.cx.memory.extent(address, &self.cx.wave.scratch);
        let offset = address.wrapping_sub(extent.address);
        let needed = if address.is_multiple_of(width.next_power_of_two().into()) { 1 } else { 4 * words.len() as u64 };
        if !words.is_empty() && offset.saturating_add(needed) > extent.size {
            return false;
        }
        let mut bytes = [0; 64];
        let existing = &mut bytes[..extent.size.saturating_sub(offset).min(4 * words.len() as u64) as usize];
        let existing_bytes = existing.len() as u32;
        let (offset, wave) = (offset as usize, &mut *self.cx.wave);
        let range = || offset..offset + existing.len();
        match extent.region {
            _ if existing.is_empty() => return true,
            Some(region) => self.cx.memory.load_bytes(region, offset, existing),
            None if extent.area == Area::Hostcall => {
                existing.copy_from_slice(&wave.hostcall.get_or_insert_default().bytes[range()]);
            }
            None => existing.copy_from_slice(&wave.scratch.bytes[range()]),
        }
        words.iter_mut().zip(bytes.as_chunks().0).for_each(|(word, &bytes)| *word = u32::from_le_bytes(bytes));
        if let Some(region) = extent.region {
            let footprint = Footprint { add: offset as u32, ..Footprint::new(&Lanes::ZERO, 1, existing_bytes) };
            self.observer.loaded(&self.cx, BufferAccess { region, footprint }, &mut Loaded::Scalar(words));
        }
        true
    }
}
