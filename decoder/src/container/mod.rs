//! Finds the code objects in host programs, offload bundles and binaries, and static and kpack archives.

mod bundle;
mod kpack;
mod offload;
mod window;

pub use crate::object::error::MAX_DECOMPRESSED_BYTES;

use crate::object::header::{self, HEADER_BYTES};
use crate::object::{Elf, ObjectError, error};
use crate::{Setting, Target, asm};
use bundle::{COMPRESSED_MAGIC, PLAIN_MAGIC};
use object::LittleEndian as LE;
use object::read::archive::ArchiveFile;
use object::read::elf::{FileHeader, SectionHeader};
use object::{ReadCache, archive, elf};
use std::io::{self, BufReader, Read, Seek};
use window::Window;

/// How many of a file's first bytes [`is_binary`] needs.
pub const MAGIC_BYTES: usize = 24;

const FATBIN_SECTION: &[u8] = b".hip_fatbin";

/// Where clang's new offload driver keeps device code until it links.
const OFFLOADING_SECTION: &[u8] = b".llvm.offloading";

/// What is left in a library whose code objects are in a kpack archive.
const KPACK_SECTION: &[u8] = b".rocm_kpack_ref";
const SPIRV_MAGIC: &[u8] = b"\x03\x02\x23\x07";

/// An archive holds host objects, which hold bundles, which hold code objects.
const MAX_DEPTH: u8 = 4;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Elf,
    Bundles,
    Archive,
    Kpack,
    Bitcode,
}

fn format(head: &[u8]) -> Option<Format> {
    let signatures: [(&[u8], Format); 9] = [
        (&elf::ELFMAG, Format::Elf),
        (PLAIN_MAGIC, Format::Bundles),
        (COMPRESSED_MAGIC, Format::Bundles),
        (offload::MAGIC, Format::Bundles),
        (kpack::MAGIC, Format::Kpack),
        (&archive::MAGIC, Format::Archive),
        (&archive::THIN_MAGIC, Format::Archive),
        (b"BC\xc0\xde", Format::Bitcode),
        (SPIRV_MAGIC, Format::Bitcode),
    ];
    signatures.into_iter().find(|(magic, _)| head.starts_with(magic)).map(|(_, format)| format)
}

/// How many bytes the code object or the bundle at the start of `memory` says that it has. A runtime is given only the
/// address of one.
///
/// # Errors
/// If it is neither, or can't be read.
pub fn stated_size(memory: impl Read + Seek + Send + 'static) -> Result<u64, ObjectError> {
    const PART: &str = "the section headers";
    let window = Window::new(memory)?;
    if format(&window.head(MAGIC_BYTES as u64)?) != Some(Format::Elf) {
        return Ok(bundle::read(&window)?.size);
    }
    let (table, entry_bytes, count) =
        (window.number(PART, 0x28, 8)?, window.number(PART, 0x3a, 2)?, window.number(PART, 0x3c, 2)?);
    let headers = window.part(PART, table, entry_bytes * count)?;
    (0..count).map(|number| number * entry_bytes).try_fold(table + headers.len(), |end, at| {
        let (kind, offset, size) = (
            headers.number(PART, at + 4, 4)?,
            headers.number(PART, at + 0x18, 8)?,
            headers.number(PART, at + 0x20, 8)?,
        );
        Ok(if kind == u64::from(elf::SHT_NOBITS.0) { end } else { end.max(offset.saturating_add(size)) })
    })
}

/// Whether a file that starts with these bytes is for [`CodeObjects`], not for the assembler.
pub fn is_binary(head: &[u8]) -> bool {
    format(head).is_some()
}

/// An [`ObjectError`] with its place inside a container.
#[derive(Debug, thiserror::Error)]
#[error("{place}{}{cause}", if place.is_empty() { "" } else { ": " })]
pub struct ContainerError {
    /// As [`Found::place`].
    pub place: String,
    /// What is wrong there.
    pub cause: ObjectError,
}

/// A code object in a file. Only its header has been read.
pub struct Found {
    /// Where it is, such as `gemm.o, bundle 2, hipv4-amdgcn-amd-amdhsa--gfx942`; empty if it is the whole file.
    pub place: String,
    /// The target in its header, if that names a known one.
    pub target: Option<Target>,
    window: Window,
}

impl Found {
    /// The part of a bundle of texts that is for one target.
    pub(crate) fn of_text(place: String, target: Option<Target>, text: Vec<u8>) -> io::Result<Found> {
        Ok(Found { place, target, window: Window::new(io::Cursor::new(text))? })
    }

    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        self.window.len()
    }

    /// Its bytes, for [`crate::object::CodeObject::parse`]. Any thread may read them, at any time.
    ///
    /// # Errors
    /// If the file can't be read any more.
    pub fn read(&self) -> io::Result<Vec<u8>> {
        self.window.head(u64::MAX)
    }

    /// Whether it is for that processor, with no feature fixed the other way.
    pub fn is_for(&self, wanted: &Target) -> bool {
        let agree = |a, b| a == b || a == Setting::Any || b == Setting::Any;
        self.target.is_some_and(|own| {
            own.processor == wanted.processor && agree(own.xnack, wanted.xnack) && agree(own.sramecc, wanted.sramecc)
        })
    }
}

/// A part of the file that is still to be searched.
struct Pending {
    place: String,
    window: Window,
    depth: u8,
    packing: Packing,
}

/// What is known of a [`Pending`] part before its first bytes are read.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Packing {
    Unknown,
    /// It is a run of bundles or offload binaries, of which the first has this number.
    Bundles(u32),
    /// It is a zstd frame.
    Compressed,
}

/// The code objects of a file, in the order in which they are stored.
///
/// It holds at most one decompressed bundle at a time. After an error it goes on with the next part, and
/// a file with no code object yields one error that says why.
pub struct CodeObjects {
    /// The next part is the last.
    pending: Vec<Pending>,
    /// What to report at the end, if nothing was found.
    nothing: Option<ObjectError>,
}

impl CodeObjects {
    /// Searches a [`std::fs::File`], or bytes in an [`io::Cursor`].
    ///
    /// # Errors
    /// If the length of the file can't be learnt.
    pub fn new(file: impl Read + Seek + Send + 'static) -> io::Result<CodeObjects> {
        let whole = Pending { place: String::new(), window: Window::new(file)?, depth: 0, packing: Packing::Unknown };
        Ok(CodeObjects { pending: vec![whole], nothing: Some(ObjectError::NoCodeObject) })
    }

    /// Returns `part` if it is a code object, and otherwise queues what it holds.
    fn open(&mut self, part: &Pending) -> Result<Option<Found>, ObjectError> {
        if part.depth > MAX_DEPTH {
            return Err(ObjectError::Unsupported(format!("a container nested more than {MAX_DEPTH} deep")));
        }
        match part.packing {
            Packing::Unknown => {}
            Packing::Bundles(number) => return self.open_bundle(part, number).map(|()| None),
            Packing::Compressed => {
                let (place, window) = (part.place.clone(), kpack::decompress(&part.window)?);
                return self.open(&Pending { place, window, depth: part.depth, packing: Packing::Unknown });
            }
        }
        let head = part.window.head(HEADER_BYTES)?;
        match format(&head) {
            Some(Format::Elf) => match header::parse(&head) {
                Ok(header) => {
                    let target = header::target(header, || Ok(Vec::new())).ok();
                    return Ok(Some(Found { place: part.place.clone(), target, window: part.window.clone() }));
                }
                Err(ObjectError::NotAmdgpu(machine)) => self.open_host(part, machine)?,
                Err(other) => return Err(other),
            },
            Some(Format::Bundles) => self.open_bundle(part, 1)?,
            Some(Format::Archive) => self.open_archive(part)?,
            Some(Format::Kpack) => {
                let kpack::Archive { entries, is_compressed } = kpack::read(&part.window)?;
                let packing = if is_compressed { Packing::Compressed } else { Packing::Unknown };
                self.queue(&part.place, part.depth + 1, entries, packing);
            }
            Some(Format::Bitcode) if head.starts_with(SPIRV_MAGIC) || names_amdgpu(&part.place, &part.window)? => {
                return Err(ObjectError::Bitcode);
            }
            Some(Format::Bitcode) => {}
            None if part.depth == 0 => return Err(ObjectError::UnknownFormat),
            None if asm::looks_like_assembly(part.window.head(asm::SAMPLE_BYTES)?) => {
                return Err(ObjectError::Unread("assembly inside a container"));
            }
            None => {}
        }
        Ok(None)
    }

    fn explain_nothing(&mut self, cause: ObjectError) {
        if let Some(nothing) = &mut self.nothing {
            *nothing = cause;
        }
    }

    fn queue(&mut self, place: &str, depth: u8, members: Vec<(String, Window)>, packing: Packing) {
        let members = members.into_iter().rev();
        let pending = |(name, window): (String, _)| Pending { place: join(place, &name), window, depth, packing };
        self.pending.extend(members.map(pending));
    }

    fn open_bundle(&mut self, part: &Pending, number: u32) -> Result<(), ObjectError> {
        let is_offload_binary = part.window.head(offload::MAGIC.len() as u64)? == offload::MAGIC;
        let bundle = if is_offload_binary { offload::read(&part.window) } else { bundle::read(&part.window) }?;
        let rest = part.window.after(bundle.size);
        for (padding, byte) in (0..).zip(BufReader::new(rest.clone()).bytes()) {
            if byte? != 0 {
                let (place, window) = (part.place.clone(), rest.after(padding));
                self.pending.push(Pending { place, window, depth: part.depth, packing: Packing::Bundles(number + 1) });
                break;
            }
        }
        self.queue(&join(&part.place, &format!("bundle {number}")), part.depth + 1, bundle.entries, Packing::Unknown);
        Ok(())
    }

    fn open_host(&mut self, part: &Pending, machine: u16) -> Result<(), ObjectError> {
        const PART: &str = "the host's section table";
        if part.depth == 0 {
            self.explain_nothing(ObjectError::NotAmdgpu(machine));
        }
        let cache = ReadCache::new(part.window.clone());
        // HIP runs on 64-bit little-endian hosts only.
        let Some(header) = Elf::parse(&cache).ok().filter(|header| header.is_little_endian()) else { return Ok(()) };
        let table_bytes = u64::from(header.e_shnum(LE)) * u64::from(header.e_shentsize(LE));
        error::check_fits(PART, header.e_shoff(LE), table_bytes, part.window.len())?;
        let table = header.sections(LE, &cache).map_err(error::within(PART))?;
        if table.section_by_name(LE, KPACK_SECTION).is_some() {
            return Err(ObjectError::InKpack);
        }
        let mut total = 0;
        for section in table.iter().rev() {
            // A name that is too long to read is none of ours.
            let name = table.section_name(LE, section).unwrap_or_default();
            let Some((offset, size)) = section.file_range(LE).filter(|&(_, size)| size > 0) else { continue };
            // With -fgpu-rdc, each entry of the bundle is a section of its own.
            let id = name.strip_prefix(PLAIN_MAGIC).filter(|id| !id.starts_with(b"host-"));
            if name != FATBIN_SECTION && name != OFFLOADING_SECTION && id.is_none() {
                continue;
            }
            let window = part.window.part(&format!("section {}", String::from_utf8_lossy(name)), offset, size)?;
            total += size;
            if total > part.window.len() {
                return Err(error::malformed(PART, "its sections overlap"));
            }
            self.explain_nothing(ObjectError::NoCodeObject);
            let place = id.map_or(part.place.clone(), |id| join(&part.place, &String::from_utf8_lossy(id)));
            let packing = if id.is_none() { Packing::Bundles(1) } else { Packing::Unknown };
            self.pending.push(Pending { place, window, depth: part.depth + 1, packing });
        }
        Ok(())
    }

    fn open_archive(&mut self, part: &Pending) -> Result<(), ObjectError> {
        const PART: &str = "the archive";
        let cache = ReadCache::new(part.window.clone());
        let archive = ArchiveFile::parse(&cache).map_err(error::within(PART))?;
        if archive.is_thin() {
            return Err(ObjectError::Unsupported("a thin archive, which only names its members,".into()));
        }
        let mut members = Vec::new();
        for member in archive.members() {
            let member = member.map_err(error::within(PART))?;
            let name = String::from_utf8_lossy(member.name()).into_owned();
            let (offset, size) = member.file_range();
            let window = part.window.part(&format!("member {name}"), offset, size)?;
            members.push((name, window));
        }
        self.queue(&part.place, part.depth + 1, members, Packing::Unknown);
        Ok(())
    }
}

/// Whether compiler input is for an AMD GPU. Its triple is in plain text: in the id of its bundle entry, or else in a
/// table at its start or its end.
fn names_amdgpu(place: &str, window: &Window) -> io::Result<bool> {
    let has_triple = |bytes: &[u8]| {
        ["amdgcn-", "-amd-amd"].iter().any(|part| memchr::memmem::find(bytes, part.as_bytes()).is_some())
    };
    let tail = window.after(window.len().saturating_sub(asm::SAMPLE_BYTES));
    Ok(has_triple(place.as_bytes())
        || has_triple(&window.head(asm::SAMPLE_BYTES)?)
        || has_triple(&tail.head(asm::SAMPLE_BYTES)?))
}

fn join(outer: &str, inner: &str) -> String {
    if outer.is_empty() { inner.to_owned() } else { format!("{outer}, {inner}") }
}

impl Iterator for CodeObjects {
    type Item = Result<Found, ContainerError>;

    fn next(&mut self) -> Option<Self::Item> {
        while let Some(part) = self.pending.pop() {
            if let Some(result) = self.open(&part).transpose() {
                self.nothing = None;
                let place = match part.packing {
                    Packing::Bundles(number) => join(&part.place, &format!("bundle {number}")),
                    _ => part.place,
                };
                return Some(result.map_err(|cause| ContainerError { place, cause }));
            }
        }
        self.nothing.take().map(|cause| Err(ContainerError { place: String::new(), cause }))
    }
}
