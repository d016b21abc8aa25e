//! Code in memory, whatever file it came from.

use crate::builds::OtherBuilds;
use crate::{Descriptor, Regs, Target};
use std::collections::BTreeMap;
use std::ops::Range;

/// The code of one code object or assembly file, laid out and relocated as if it were linked.
#[derive(Clone, Debug)]
pub struct Module {
    /// The chip. Wave size and the other per-kernel modes are in [`Function::target`].
    pub target: Target,
    /// The executable sections, by address.
    pub sections: Vec<Section>,
    /// The functions, by address. They don't overlap.
    pub functions: Vec<Function>,
    /// Addresses of literals and branches that refer to a symbol defined elsewhere, sorted.
    pub unresolved: Vec<u64>,
    /// The code that an assembler put in for alignment, sorted. A binary doesn't say.
    pub fill: Vec<Range<u64>>,
    /// What is known to be data in the executable sections, sorted. A binary says so only by object symbols.
    pub data: Vec<Range<u64>>,
    /// How other builds of its source may differ.
    pub other_builds: OtherBuilds,
    /// Each [`crate::Inst::image_detail`] that text has given, by the instruction's address. A binary doesn't say.
    pub image_details: BTreeMap<u64, crate::isa::ImageDetail>,
    /// Each `spill`, `restore` and `frame_address` that is yet to be lowered, by the address of its stand-in.
    pub frame_requests: BTreeMap<u64, FrameRequest>,
}

/// The runtime that a code object is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abi {
    /// ROCm: HIP and OpenCL.
    Hsa,
    /// AMD's graphics drivers.
    Pal,
    /// Mesa's graphics drivers.
    Mesa,
    /// The header names none.
    Unspecified,
}

/// An executable section.
#[derive(Clone, Debug)]
pub struct Section {
    /// Its name in the file, such as `.text`.
    pub name: String,
    /// The address of its first byte.
    pub address: u64,
    /// Its contents, with relocations applied.
    pub bytes: Vec<u8>,
}

impl Section {
    /// The bytes of a range of addresses that lies inside it.
    pub(crate) fn bytes_in(&self, range: &Range<u64>) -> &[u8] {
        &self.bytes[(range.start - self.address) as usize..(range.end - self.address) as usize]
    }
}

/// A kernel, a shader or a callable function.
#[derive(Clone, Debug)]
pub struct Function {
    /// Its symbol, as it is stored.
    pub name: String,
    /// Its code. This may end in padding or data, where the file does not give a size.
    pub range: Range<u64>,
    /// Whether a wave starts here, with nothing in flight.
    pub is_entry: bool,
    /// The module's target with this function's wave size and modes.
    pub target: Target,
    /// Its kernel descriptor, if it has one.
    pub descriptor: Option<Descriptor>,
    /// For a kernel, what its metadata or the user says of its workgroups.
    pub workgroup: WorkgroupSize,
}

/// What is known of the size of a kernel's workgroups, in work-items.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WorkgroupSize {
    /// Any size that the chip allows.
    #[default]
    Unstated,
    /// `.max_flat_workgroup_size`: any shape with at most this many.
    AtMost(u32),
    /// `.reqd_workgroup_size`, or a size that the user has given: this many in x, y and z.
    Exactly([u32; 3]),
}

impl WorkgroupSize {
    /// The most work-items, if that is stated.
    pub fn largest(self) -> Option<u32> {
        match self {
            WorkgroupSize::Unstated => None,
            WorkgroupSize::AtMost(items) => Some(items),
            WorkgroupSize::Exactly(extent) => extent.into_iter().try_fold(1, u32::checked_mul),
        }
    }

    /// Whether a chip can have such a workgroup.
    pub fn is_possible(self) -> bool {
        self.largest().is_some_and(|items| (1..=Target::LARGEST_WORKGROUP).contains(&items))
    }
}

/// What a statement does with a slot.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FrameAction {
    /// `spill`: copies registers into it.
    Spill,
    /// `restore`: copies them out.
    Restore,
    /// `frame_address`: puts its scratch address into a register.
    Address,
}

/// A `spill`, `restore` or `frame_address`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FrameRequest {
    /// Which of them.
    pub action: FrameAction,
    /// Its first operand.
    pub regs: Regs,
    /// The slot's number. In an assembly, its place in [`crate::asm::Frames::slots`].
    pub slot: usize,
    /// The bytes from the start of the slot.
    pub offset: u32,
}

impl Module {
    /// A module that holds only `function`, whose code is `bytes`.
    pub fn of_function(function: Function, bytes: Vec<u8>) -> Module {
        let section = Section { name: ".text".to_owned(), address: function.range.start, bytes };
        Module::of_sections(function.target, vec![section], vec![function])
    }

    /// A module of which nothing is known but its code and its functions.
    pub(crate) fn of_sections(target: Target, sections: Vec<Section>, functions: Vec<Function>) -> Module {
        Module {
            target,
            sections,
            functions,
            unresolved: Vec::new(),
            fill: Vec::new(),
            data: Vec::new(),
            other_builds: OtherBuilds::default(),
            image_details: BTreeMap::new(),
            frame_requests: BTreeMap::new(),
        }
    }

    /// The bytes from `address` to the end of its section.
    pub fn bytes_from(&self, address: u64) -> Option<&[u8]> {
        let section = self.sections[..self.sections.partition_point(|s| s.address <= address)].last()?;
        section.bytes.get(usize::try_from(address - section.address).ok()?..)
    }

    /// Those of [`Module::unresolved`] that lie in `range`.
    pub fn unresolved_in(&self, range: Range<u64>) -> &[u64] {
        let from = &self.unresolved[self.unresolved.partition_point(|&address| address < range.start)..];
        &from[..from.partition_point(|&address| address < range.end)]
    }

    /// The index of the function that holds `address`.
    pub fn function_at(&self, address: u64) -> Option<usize> {
        let index = self.functions.partition_point(|f| f.range.start <= address).checked_sub(1)?;
        self.functions[index].range.contains(&address).then_some(index)
    }
}
