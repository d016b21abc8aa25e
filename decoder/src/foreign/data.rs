//! The descriptors and the metadata that `llvm-objdump` shows beside the code, with `-s` or `-D`.
//!
//! ```text
//! Contents of section .rodata:
//!  0600 00000000 00000000 38000000 00000000  ........8.......
//! Disassembly of section .rodata:
//! 0000000000000600 <k.kd>:
//! .amdhsa_kernel k
//!     .amdhsa_kernarg_size 56
//! ```

use super::dump;
use super::explorer::descriptor_owner;
use crate::object::{Elf, NT_AMDGPU_METADATA, demangle};
use crate::{Descriptor, Target, WorkgroupSize, metadata};
use hashbrown::HashMap;
use object::LittleEndian as LE;
use object::read::elf::NoteIterator;

const DESCRIPTOR_BYTES: usize = size_of::<Descriptor>();

/// What a listing shows of the data of one file.
#[derive(Default)]
pub(super) struct Data<'a> {
    notes: Bytes,
    constants: Bytes,
    /// By the name of their kernel.
    descriptors: Vec<(&'a str, Decoded<'a>)>,
    /// Whether the lines that follow belong to the last of those.
    is_in_descriptor: bool,
}

/// The start of a section, up to the first line that is missing.
#[derive(Default)]
struct Bytes {
    address: u64,
    bytes: Vec<u8>,
}

/// A descriptor as `-D` prints it: as directives, or byte by byte if LLVM finds a reserved bit set.
#[derive(Default)]
struct Decoded<'a> {
    directives: Vec<(&'a str, u64)>,
    bytes: Vec<u8>,
    is_ended: bool,
}

impl Bytes {
    fn add(&mut self, address: u64, bytes: &[u8], follows_zeros: bool) {
        if self.bytes.is_empty() {
            self.address = address;
        }
        let gap = address.checked_sub(self.address + self.bytes.len() as u64);
        if let Some(gap) = gap.filter(|&gap| gap == 0 || follows_zeros && gap <= dump::MOST_ZEROS) {
            self.bytes.extend(std::iter::repeat_n(&0, gap as usize).chain(bytes));
        }
    }
}

impl Decoded<'_> {
    fn descriptor(&self, target: &Target) -> Option<Descriptor> {
        if self.is_ended {
            return Descriptor::from_disassembly(target, &self.directives);
        }
        self.bytes.first_chunk().copied().map(Descriptor)
    }
}

/// The address and the bytes in a line of `-s`.
pub(super) fn contents(line: &str) -> Option<(u64, Vec<u8>)> {
    const GROUPS: usize = 4;
    let mut words = line.split("  ").next()?.split_whitespace();
    let address = dump::address(words.next()?)?;
    let pairs = words.take(GROUPS).flat_map(|group| group.as_bytes().chunks(2));
    let bytes: Option<Vec<u8>> = pairs.map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect();
    Some((address, bytes?))
}

impl<'a> Data<'a> {
    /// Takes some bytes of a section.
    pub fn add_bytes(&mut self, section: &str, address: u64, bytes: &[u8], follows_zeros: bool) {
        match section {
            ".note" => self.notes.add(address, bytes, follows_zeros),
            ".rodata" => self.constants.add(address, bytes, follows_zeros),
            _ => {}
        }
    }

    /// Takes the heading of a symbol in a section of data.
    pub fn add_symbol(&mut self, name: &'a str) {
        let kernel = descriptor_owner(name);
        self.is_in_descriptor = kernel.is_some();
        self.descriptors.extend(kernel.map(|kernel| (kernel, Decoded::default())));
    }

    /// Takes a line of such a section that has no address.
    pub fn add_directive(&mut self, line: &'a str) {
        let Some((_, decoded)) = self.descriptors.last_mut().filter(|_| self.is_in_descriptor) else { return };
        let mut words = line.split_whitespace();
        match (words.next().unwrap_or_default(), words.next().unwrap_or_default()) {
            (".end_amdhsa_kernel", _) => decoded.is_ended = true,
            (".byte", value) => decoded.bytes.extend(u8::from_str_radix(value.trim_start_matches("0x"), 16)),
            (name, value) => decoded.directives.extend(name.strip_prefix(".amdhsa_").zip(value.parse().ok())),
        }
    }

    fn metadata(&self) -> Option<&[u8]> {
        let mut notes = NoteIterator::<Elf>::new(LE, 4, &self.notes.bytes).ok()?;
        let mut all = std::iter::from_fn(|| notes.next().ok()?);
        all.find(|note| note.name() == b"AMDGPU" && note.n_type(LE).0 == NT_AMDGPU_METADATA).map(|note| note.desc())
    }

    /// The target id in the metadata.
    pub fn target_id(&self) -> Option<String> {
        Some(metadata::parse(self.metadata()?).ok()?["amdhsa.target"].as_str()?.to_owned())
    }

    /// What it says of each kernel.
    pub fn kernels(&self, target: &Target) -> Kernels<'a> {
        let by_name = self.descriptors.iter().filter_map(|(name, decoded)| Some((*name, decoded.descriptor(target)?)));
        let Bytes { address, bytes } = &self.constants;
        let start = address.next_multiple_of(DESCRIPTOR_BYTES as u64);
        let candidates = bytes.get((start - address) as usize..).unwrap_or_default().as_chunks().0;
        let by_entry = (start..).step_by(DESCRIPTOR_BYTES).zip(candidates.iter().copied().map(Descriptor));
        let by_entry = by_entry.filter(|(_, descriptor)| descriptor.entry_offset() != 0);
        let mut workgroups = HashMap::new();
        for (name, size) in self.metadata().map(metadata::workgroup_sizes).unwrap_or_default() {
            workgroups.extend(demangle(&name).into_iter().chain([name]).map(|name| (name, size)));
        }
        Kernels {
            by_name: by_name.collect(),
            by_entry: by_entry.map(|(address, it)| (address.wrapping_add(it.entry_offset()), it)).collect(),
            workgroups,
        }
    }
}

/// The descriptors and the sizes of workgroups in one file.
#[derive(Default)]
pub(super) struct Kernels<'a> {
    by_name: HashMap<&'a str, Descriptor>,
    /// `-s` shows no symbols, so a descriptor is known by its distance to the code.
    by_entry: HashMap<u64, Descriptor>,
    workgroups: HashMap<String, WorkgroupSize>,
}

impl Kernels<'_> {
    /// The descriptor for the symbol with this name and this address in the listing.
    pub fn descriptor(&self, name: &str, address: u64) -> Option<Descriptor> {
        self.by_entry.get(&address).or_else(|| self.by_name.get(name)).copied()
    }

    pub fn workgroup(&self, name: &str) -> Option<WorkgroupSize> {
        self.workgroups.get(name).copied()
    }
}
