//! The program's own memory, streams and stack.
//!
//! HIP's interface is all pointers. What one leads to is the program's promise, and the only check that can be made is
//! what its pages allow. All that rests on such promises is in this file.

use crate::status::{Result, Status};
use decoder::object::SourceLine;
use object::read::elf::ElfFile64;
use object::{Endianness, Object, ObjectSection, ReadCache};
use std::ffi::{CStr, OsStr, c_char, c_void};
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::marker::PhantomData;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};
use std::sync::LazyLock;

/// A pointer of the program, to its own memory or the device's, or a handle.
pub type Address = usize;

/// A bundle or a code object in memory is taken to be no larger than this.
const LARGEST_IMAGE: u64 = 1 << 32;

unsafe extern "C" {
    static stdout: *mut libc::FILE;
}

pub fn page_bytes() -> usize {
    // SAFETY: It only answers a question.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

fn is_mapped(address: Address, size: usize) -> bool {
    let (start, end) = (address & !(page_bytes() - 1), address.checked_add(size));
    // SAFETY: With this flag Linux only looks the pages up.
    end.is_some_and(|end| {
        address != 0 && unsafe { libc::msync(start as *mut c_void, end - start, libc::MS_ASYNC) } == 0
    })
}

/// What is to be done to memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
}

/// Whether the pages allow it. This faults them in, so it is for memory that is about to be touched anyway.
pub fn allows(access: Access, address: Address, size: usize) -> bool {
    fn populates(access: Access, address: Address, size: usize) -> bool {
        let advice = if access == Access::Read { libc::MADV_POPULATE_READ } else { libc::MADV_POPULATE_WRITE };
        let start = address & !(page_bytes() - 1);
        // SAFETY: The advice changes no byte.
        unsafe { libc::madvise(start as *mut c_void, address - start + size, advice) == 0 }
    }
    // Linux before 5.14 refuses the advice for any page.
    static IS_KNOWN: LazyLock<bool> = LazyLock::new(|| populates(Access::Read, (&raw const IS_KNOWN).addr(), 1));
    is_mapped(address, size) && (!*IS_KNOWN || populates(access, address, size))
}

/// Bytes that the program has pointed us to. It must leave them alone while we have them.
pub fn bytes<'a>(address: Address, size: usize) -> Option<&'a [u8]> {
    // SAFETY: They are mapped, and the program has promised the rest by passing the pointer.
    is_mapped(address, size).then(|| unsafe { std::slice::from_raw_parts(with_exposed_provenance(address), size) })
}

/// The same for writing. The caller must hold no other slice of them.
pub fn bytes_mut<'a>(address: Address, size: usize) -> Option<&'a mut [u8]> {
    // SAFETY: As for `bytes`.
    is_mapped(address, size)
        .then(|| unsafe { std::slice::from_raw_parts_mut(with_exposed_provenance_mut(address), size) })
}

/// A string of C.
pub fn text(address: Address) -> Result<&'static OsStr> {
    bytes(address, 1).ok_or(Status::INVALID_VALUE)?;
    // SAFETY: The program has promised that a null ends it. Each caller copies it before it returns.
    Ok(OsStr::from_bytes(unsafe { CStr::from_ptr(with_exposed_provenance::<c_char>(address)) }.to_bytes()))
}

/// A pointer of the program to plain data, for which any bits are valid.
#[repr(transparent)]
pub struct Pointer<T>(pub Address, PhantomData<T>);

impl<T: Copy> Pointer<T> {
    pub fn at(address: Address) -> Pointer<T> {
        Pointer(address, PhantomData)
    }

    /// That to the item with this index, if it points to an array.
    pub fn item(&self, index: usize) -> Pointer<T> {
        Pointer::at(self.0.wrapping_add(index * size_of::<T>()))
    }

    pub fn get(&self) -> Result<T> {
        let bytes = bytes(self.0, size_of::<T>()).ok_or(Status::INVALID_VALUE)?;
        // SAFETY: The slice has the size of a `T`, and any bits make one.
        Ok(unsafe { bytes.as_ptr().cast::<T>().read_unaligned() })
    }

    pub fn set(&self, value: T) -> Result {
        let bytes = bytes_mut(self.0, size_of::<T>()).ok_or(Status::INVALID_VALUE)?;
        // SAFETY: The slice has the size of a `T`.
        unsafe { bytes.as_mut_ptr().cast::<T>().write_unaligned(value) };
        Ok(())
    }

    /// The same for a result that the program may decline with a null pointer.
    pub fn set_if_wanted(&self, value: T) -> Result {
        if self.0 == 0 { Ok(()) } else { self.set(value) }
    }
}

/// Memory from an address on, as a file.
struct Reader {
    start: Address,
    position: u64,
}

impl Read for Reader {
    /// It stops at the end of a page, since the next may not be mapped.
    fn read(&mut self, into: &mut [u8]) -> io::Result<usize> {
        let at = self.start.wrapping_add(self.position as usize);
        let found = bytes(at, into.len().min(page_bytes() - at % page_bytes())).unwrap_or_default();
        into[..found.len()].copy_from_slice(found);
        self.position += found.len() as u64;
        Ok(found.len())
    }
}

impl Seek for Reader {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = match to {
            SeekFrom::Start(position) => position,
            SeekFrom::End(distance) => LARGEST_IMAGE.saturating_add_signed(distance),
            SeekFrom::Current(distance) => self.position.saturating_add_signed(distance),
        };
        Ok(self.position)
    }
}

/// The bundle or the code object at an address.
pub fn image(address: Address) -> std::result::Result<&'static [u8], String> {
    let size = decoder::container::stated_size(Reader { start: address, position: 0 }).map_err(|it| it.to_string())?;
    bytes(address, size as usize).ok_or_else(|| format!("it states {size} bytes, which are not all there"))
}

/// The start and the file of the program or library that holds an address.
fn object_at(address: Address) -> Option<(Address, &'static OsStr)> {
    let mut found = std::mem::MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `dladdr` only looks the address up, and zeros are a valid `Dl_info`.
    let found =
        unsafe { (libc::dladdr(address as *const c_void, found.as_mut_ptr()) != 0).then(|| found.assume_init()) }?;
    Some((found.dli_fbase.addr(), text(found.dli_fname.expose_provenance()).ok()?))
}

/// The file that an address was loaded from.
pub fn file_of(address: Address) -> Option<PathBuf> {
    object_at(address).map(|(_, file)| file.into())
}

/// The line that has called the library, if the program has debug information.
pub fn caller() -> Option<SourceLine> {
    let own = object_at(caller as *const () as Address)?.0;
    let trace = backtrace::Backtrace::new();
    let is_own =
        |frame: &&backtrace::BacktraceFrame| object_at(frame.ip().addr()).is_some_and(|(start, _)| start == own);
    let outside = trace.frames().iter().skip_while(|frame| !is_own(frame)).skip_while(is_own);
    // A kernel's stub and HIP's inline functions stand between the program's own code and the library.
    let is_glue = |symbol: &&backtrace::BacktraceSymbol| {
        let is_stub = symbol.name().is_some_and(|name| name.to_string().contains("__device_stub__"));
        is_stub || symbol.filename().is_some_and(|file| file.to_string_lossy().contains("include/hip/"))
    };
    let symbol = outside.flat_map(|frame| frame.symbols()).find(|symbol| !is_glue(symbol))?;
    Some(SourceLine { file: symbol.filename()?.to_string_lossy().into_owned(), line: symbol.lineno()?, column: None })
}

/// Writes after whatever the program has in the buffer of its standard output.
pub fn print(text: &str) {
    // SAFETY: The stream is the C library's own, and the text is as long as it says.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

/// The major version of HIP that the program was linked with; if that was this library, the newest.
pub static MAJOR_VERSION: LazyLock<u8> = LazyLock::new(|| {
    let linked = || {
        let cache = ReadCache::new(File::open("/proc/self/exe").ok()?);
        let names = ElfFile64::<Endianness, _>::parse(&cache).ok()?.section_by_name(".dynstr")?.data().ok()?;
        names
            .split(|&byte| byte == 0)
            .find_map(|name| str::from_utf8(name.strip_prefix(b"libamdhip64.so.")?).ok()?.parse().ok())
    };
    linked().unwrap_or(7)
});
