//! The memory that kernels can reach, and copies and fills of it.
//!
//! Device memory lies at addresses that the host doesn't have. Pinned, managed and registered memory is the host's own,
//! and is lent to each launch.

use super::Runtime;
use crate::host::{self, Access, Address};
use crate::status::{Failure, Result, Status};
use memmap2::{MmapMut, UncheckedAdvice};
use scenarios::device::HostArray;
use scenarios::exec::{BAD_COPY, BAD_FREE, Transfer};
use sim::run::{MAX_BUFFER_BYTES, MAX_LASTING_BUFFERS};
use std::collections::{BTreeMap, VecDeque};

/// Unused addresses follow each allocation of the host's memory, so that an overrun reaches no other.
const GAP_BYTES: usize = 1 << 20;
/// So many freed ones keep their addresses, so that a use after the free is known for one.
const MOST_FREED: usize = 1024;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Device,
    Pinned,
    Managed,
    Registered,
}

/// The allocation that an address lies in, or just past.
pub struct Allocation {
    pub start: Address,
    pub kind: Kind,
    /// `None` once it is freed.
    pub size: Option<usize>,
}

struct OnHost {
    kind: Kind,
    size: Option<usize>,
    /// Registered memory is the program's own, and has none.
    pages: Option<MmapMut>,
    is_writable: bool,
}

/// Those of the host's memory, by address.
#[derive(Default)]
pub struct Allocations {
    on_host: BTreeMap<Address, OnHost>,
    /// The oldest comes first.
    freed: VecDeque<Address>,
}

impl Allocations {
    /// All that a launch may use of the host's memory.
    pub fn arrays(&self) -> Vec<HostArray<'_>> {
        let array = |(&start, OnHost { kind, size, is_writable, .. }): (&Address, &OnHost)| {
            let name = match kind {
                Kind::Managed => "managed",
                Kind::Registered => "registered",
                Kind::Pinned | Kind::Device => "pinned",
            };
            let (name, size) = (format!("the {name} memory at {start:#x}"), (*size)?);
            Some(match is_writable {
                true => HostArray::writable(name, host::bytes_mut(start, size)?),
                false => HostArray::read_only(name, host::bytes(start, size)?),
            })
        };
        self.on_host.iter().filter_map(array).collect()
    }

    fn check_room(&self, size: usize) -> Result {
        let limit = match () {
            _ if size as u64 > MAX_BUFFER_BYTES => format!("{MAX_BUFFER_BYTES} bytes"),
            _ if self.on_host.len() - self.freed.len() >= MAX_LASTING_BUFFERS => {
                format!("{MAX_LASTING_BUFFERS} allocations")
            }
            _ => return Ok(()),
        };
        Err(Failure::Explained(Status::OUT_OF_MEMORY, format!("over wavesim's limit of {limit}")))
    }

    fn allocate(&mut self, kind: Kind, size: usize) -> Result<Address> {
        self.check_room(size)?;
        let mut pages = MmapMut::map_anon(size + GAP_BYTES).map_err(|_| Status::OUT_OF_MEMORY)?;
        let start = pages.as_mut_ptr().expose_provenance();
        self.on_host.insert(start, OnHost { kind, size: Some(size), pages: Some(pages), is_writable: true });
        Ok(start)
    }

    fn free(&mut self, start: Address) {
        if let Some(OnHost { size, pages: Some(pages), .. }) = self.on_host.get_mut(&start) {
            *size = None;
            // SAFETY: Nothing of ours borrows the pages, and the program has given them up.
            let _ = unsafe { pages.unchecked_advise(UncheckedAdvice::DontNeed) };
            self.freed.push_back(start);
        }
        if self.freed.len() > MOST_FREED {
            self.freed.pop_front().and_then(|oldest| self.on_host.remove(&oldest));
        }
    }

    pub fn register(&mut self, start: Address, size: usize) -> Result {
        self.check_room(size)?;
        if size == 0 || !host::allows(Access::Read, start, size) {
            return Err(Status::INVALID_VALUE.into());
        }
        if self.near(start).is_some() || self.on_host.range(start..start + size).next().is_some() {
            return Err(Status::ALREADY_REGISTERED.into());
        }
        let is_writable = host::allows(Access::Write, start, size);
        self.on_host.insert(start, OnHost { kind: Kind::Registered, size: Some(size), pages: None, is_writable });
        Ok(())
    }

    pub fn unregister(&mut self, start: Address) -> Result {
        self.on_host.get(&start).filter(|it| it.kind == Kind::Registered).ok_or(Status::NOT_REGISTERED)?;
        self.on_host.remove(&start);
        Ok(())
    }

    fn near(&self, address: Address) -> Option<Allocation> {
        let (&start, OnHost { kind, size, pages, .. }) = self.on_host.range(..=address).next_back()?;
        let reach = pages.as_ref().map(|pages| pages.len()).or(*size)?;
        (address - start < reach).then_some(Allocation { start, kind: *kind, size: *size })
    }
}

/// Rows of bytes, each `pitch` bytes after the one before.
#[derive(Clone, Copy)]
pub struct Rows {
    pub start: Address,
    pub pitch: usize,
}

impl Runtime {
    pub fn allocation_near(&self, address: Address) -> Option<Allocation> {
        let on_device = self.device.machine.buffer_near(address as u64);
        let on_device = on_device.map(|(start, size)| Allocation { start: start as Address, kind: Kind::Device, size });
        self.allocations.near(address).or(on_device)
    }

    /// The same if the address is one of its bytes.
    pub fn allocation_at(&self, address: Address) -> Option<Allocation> {
        self.allocation_near(address).filter(|it| it.size.is_some_and(|size| address - it.start < size))
    }

    /// No bytes get the null pointer.
    pub fn allocate(&mut self, kind: Kind, size: usize) -> Result<Address> {
        match kind {
            _ if size == 0 => Ok(0),
            Kind::Device => match self.device.allocate(size) {
                Ok(address) => Ok(address as Address),
                Err(cause) => Err(Failure::Explained(Status::OUT_OF_MEMORY, cause.to_string())),
            },
            _ => self.allocations.allocate(kind, size),
        }
    }

    pub fn free(&mut self, address: Address) -> Result {
        let why = match self.allocation_near(address) {
            _ if address == 0 => return Ok(()),
            None | Some(Allocation { kind: Kind::Registered, .. }) => "was not allocated by HIP".to_owned(),
            Some(Allocation { size: None, .. }) => "has been freed already".to_owned(),
            Some(Allocation { start, .. }) if start != address => {
                format!("is {} bytes into its allocation", address - start)
            }
            Some(Allocation { kind: Kind::Device, .. }) => match self.device.machine.free(address as u64) {
                Ok(()) => return Ok(()),
                Err(_) => "is in a code object".to_owned(),
            },
            Some(_) => {
                self.allocations.free(address);
                return Ok(());
            }
        };
        Err(Failure::Mistake(Status::INVALID_VALUE, &BAD_FREE, format!("{address:#x} {why}")))
    }

    /// The bytes that a copy or a fill asks for.
    fn bytes(&mut self, access: Access, address: Address, count: usize) -> Result<&mut [u8]> {
        let (role, verb) = if access == Access::Read { ("source", "read") } else { ("destination", "written") };
        let mistake = |why: String| {
            Failure::Mistake(
                Status::INVALID_VALUE,
                &BAD_COPY,
                format!("the {role}, {count} bytes at {address:#x}, {why}"),
            )
        };
        let on_host = || {
            let bytes = host::allows(access, address, count).then(|| host::bytes_mut(address, count)).flatten();
            bytes.ok_or_else(|| mistake(format!("is not all in memory that can be {verb}")))
        };
        match self.variable_at(address).or_else(|| self.allocation_near(address)) {
            // A copy may go on from registered memory into the program's other memory.
            None | Some(Allocation { kind: Kind::Registered, .. }) => on_host(),
            Some(Allocation { size: None, .. }) => Err(mistake("has been freed".to_owned())),
            Some(Allocation { start, size: Some(size), .. }) if (address - start).saturating_add(count) > size => {
                Err(mistake(format!("passes the end of its allocation, which has {size} bytes from {start:#x} on")))
            }
            Some(Allocation { kind: Kind::Device, .. }) => {
                Ok(&mut self.device.machine.memory_mut(address as u64).map_err(|it| mistake(it.to_string()))?[..count])
            }
            Some(_) => on_host(),
        }
    }

    fn rows(
        &mut self,
        access: Access,
        rows: Rows,
        width: usize,
        height: usize,
    ) -> Result<impl Iterator<Item = &mut [u8]>> {
        if rows.pitch < width {
            return Err(Status::INVALID_PITCH.into());
        }
        let count = rows.pitch.saturating_mul(height - 1).saturating_add(width);
        Ok(self.bytes(access, rows.start, count)?.chunks_mut(rows.pitch).map(move |row| &mut row[..width]))
    }

    fn is_on_device(&self, address: Address) -> bool {
        self.allocation_near(address).is_some_and(|it| matches!(it.kind, Kind::Device | Kind::Managed))
    }

    /// The pointers show the direction. Nothing is written unless both sides are sound.
    pub fn copy(&mut self, to: Rows, from: Rows, width: usize, height: usize) -> Result {
        if width == 0 || height == 0 {
            return Ok(());
        }
        let mut data = Vec::new();
        self.rows(Access::Read, from, width, height)?.for_each(|row| data.extend_from_slice(row));
        self.rows(Access::Write, to, width, height)?
            .zip(data.chunks(width))
            .for_each(|(row, new)| row.copy_from_slice(new));
        let is_on_chip = self.is_on_device(from.start) && self.is_on_device(to.start);
        let transfer = if is_on_chip { Transfer::OnChip } else { Transfer::OverBus };
        self.microseconds += self.monitor.transfer_microseconds(transfer, data.len());
        Ok(())
    }

    /// Repeats `pattern` along each row, whose `width` counts bytes.
    pub fn fill(&mut self, to: Rows, pattern: &[u8], width: usize, height: usize) -> Result {
        if width == 0 || height == 0 {
            return Ok(());
        }
        if self.allocation_near(to.start).is_none() {
            return Err(Failure::Mistake(
                Status::INVALID_VALUE,
                &BAD_COPY,
                format!("{:#x} was not allocated by HIP", to.start),
            ));
        }
        for row in self.rows(Access::Write, to, width, height)? {
            match *pattern {
                [byte] => row.fill(byte),
                _ => row.chunks_exact_mut(pattern.len()).for_each(|item| item.copy_from_slice(pattern)),
            }
        }
        self.microseconds += self.monitor.transfer_microseconds(Transfer::Fill, width * height);
        Ok(())
    }
}
