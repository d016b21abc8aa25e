//! A part of a file that is read on demand, so that a library of gigabytes is never in memory whole.

use crate::object::error::{self, ObjectError};
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::{Arc, Mutex, PoisonError};

trait Store: Read + Seek + Send {}
impl<T: Read + Seek + Send> Store for T {}

#[derive(Clone)]
pub(super) struct Window {
    store: Arc<Mutex<dyn Store>>,
    start: u64,
    len: u64,
    position: u64,
}

impl Window {
    pub(super) fn new(mut store: impl Read + Seek + Send + 'static) -> io::Result<Window> {
        let len = store.seek(SeekFrom::End(0))?;
        Ok(Window { store: Arc::new(Mutex::new(store)), start: 0, len, position: 0 })
    }

    pub(super) fn len(&self) -> u64 {
        self.len
    }

    /// The `len` bytes at `offset`, which hold what `name` says.
    pub(super) fn part(&self, name: &str, offset: u64, len: u64) -> Result<Window, ObjectError> {
        error::check_fits(name, offset, len, self.len)?;
        Ok(Window { store: Arc::clone(&self.store), start: self.start + offset, len, position: 0 })
    }

    /// Everything from `offset` on.
    pub(super) fn after(&self, offset: u64) -> Window {
        let offset = offset.min(self.len);
        Window { store: Arc::clone(&self.store), start: self.start + offset, len: self.len - offset, position: 0 }
    }

    /// The first `count` bytes, or all if there are fewer.
    pub(super) fn head(&self, count: u64) -> io::Result<Vec<u8>> {
        let mut bytes = vec![0; usize::try_from(count.min(self.len)).map_err(io::Error::other)?];
        self.after(0).read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// The little-endian number of `size` bytes at `offset`, a field of `name`.
    pub(super) fn number(&self, name: &str, offset: u64, size: usize) -> Result<u64, ObjectError> {
        let mut bytes = [0; 8];
        self.part(name, offset, size as u64)?.read_exact(&mut bytes[..size])?;
        Ok(u64::from_le_bytes(bytes))
    }
}

impl Read for Window {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.len.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let mut store = self.store.lock().unwrap_or_else(PoisonError::into_inner);
        store.seek(SeekFrom::Start(self.start + self.position))?;
        let count = store.read(&mut buffer[..wanted])?;
        self.position += count as u64;
        Ok(count)
    }
}

impl Seek for Window {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.len.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
