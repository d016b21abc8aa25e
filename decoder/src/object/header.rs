//! The ELF header: machine, runtime and target id.

use super::error::{self, ObjectError};
use super::{Abi, Elf, LE, Note};
use crate::{Processor, Setting, Target};
use object::elf;
use object::read::elf::FileHeader;

pub(crate) const HEADER_BYTES: u64 = 64;
const NT_AMD_HSA_ISA_VERSION: u32 = 3;

impl Abi {
    pub(crate) fn of(header: &Elf) -> Abi {
        match header.e_ident.os_abi.0 {
            64 => Abi::Hsa,
            65 => Abi::Pal,
            66 => Abi::Mesa,
            _ => Abi::Unspecified,
        }
    }
}

/// The header of an AMDGPU ELF file.
pub(crate) fn parse(data: &[u8]) -> Result<&Elf, ObjectError> {
    if !data.starts_with(&elf::ELFMAG) {
        return Err(ObjectError::UnknownFormat);
    }
    error::check_fits("the ELF header", 0, HEADER_BYTES, data.len() as u64)?;
    // e_machine is at the same place in every class of ELF.
    let machine = [data[18], data[19]];
    let machine = if data[5] == elf::ELFDATA2MSB.0 { u16::from_be_bytes(machine) } else { u16::from_le_bytes(machine) };
    if machine != elf::EM_AMDGPU.0 {
        return Err(ObjectError::NotAmdgpu(machine));
    }
    if data[4] == elf::ELFCLASS32.0 {
        return Err(ObjectError::Unsupported("32-bit (R600) code".into()));
    }
    let header = Elf::parse(data).map_err(error::within("the ELF header"))?;
    header.endian().map_err(error::within("the ELF header"))?;
    Ok(header)
}

/// The target id in `e_flags`. Only the oldest code objects need their notes for it.
pub(crate) fn target<'a>(
    header: &Elf,
    notes: impl FnOnce() -> Result<Vec<Note<'a>>, ObjectError>,
) -> Result<Target, ObjectError> {
    let flags = header.e_flags(LE).0;
    let processor = match flags as u8 {
        0 => notes()?.iter().find_map(processor_of_note),
        machine => Processor::from_elf_machine(machine),
    };
    let mut target = Target::new(processor.ok_or(ObjectError::UnknownProcessor(flags as u8))?);

    let two_bits = |shift: u32| [Setting::Any, Setting::Any, Setting::Off, Setting::On][(flags >> shift & 3) as usize];
    let one_bit = |mask: u32| if flags & mask != 0 { Setting::On } else { Setting::Off };
    // Outside HSA the bit is set both for "on" and for "any".
    let allows = |mask: u32| if flags & mask != 0 { Setting::Any } else { Setting::Off };
    let (xnack, sramecc) = match (Abi::of(header), header.e_ident.abi_version) {
        (Abi::Hsa, 0) => (one_bit(0x101), one_bit(0x200)),
        (Abi::Hsa, 1) => (one_bit(0x100), one_bit(0x200)),
        (Abi::Hsa, _) => (two_bits(8), two_bits(10)),
        _ => (allows(0x100), allows(0x200)),
    };
    for (slot, stated) in [(&mut target.xnack, xnack), (&mut target.sramecc, sramecc)] {
        if *slot == Setting::Any {
            *slot = stated;
        }
    }
    Ok(target)
}

/// Code object version 2 may name its chip only as major, minor and stepping.
fn processor_of_note(note: &Note<'_>) -> Option<&'static Processor> {
    if note.owner != b"AMD" || note.kind != NT_AMD_HSA_ISA_VERSION {
        return None;
    }
    let &[major, minor, stepping] = note.bytes.get(4..16)?.as_chunks().0 else { return None };
    let [major, minor, stepping] = [major, minor, stepping].map(u32::from_le_bytes);
    Processor::named(&format!("gfx{major}{minor}{stepping:x}"))
}
