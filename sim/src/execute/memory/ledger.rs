//! Merges the drafts of workgroups, for as long as none has touched a byte that another writes.
//!
//! Atomics on one byte are the exception: they take effect in the order of their drafts.

use super::changes::{Changes, PAGE_BYTES, page_bytes, swap_bytes};
use super::draft::{Draft, Line, Marks, Obstacle, Update, Usage};
use super::{Bytes, Footprint, LINE_BYTES, Memory, Regions, lanes_of};
use hashbrown::HashMap;

const PAGE_LINES: usize = PAGE_BYTES / LINE_BYTES;

/// What has become of one region. Memory is taken only for the pages that are touched.
#[derive(Default)]
struct Account {
    /// By the number of each such page.
    marks: HashMap<usize, Box<[Marks; PAGE_LINES]>>,
    /// Empty, or as long as the region and up to date in those pages.
    bytes: Vec<u8>,
}

impl Account {
    fn add(&mut self, original: &Bytes, line: &Line) -> Result<(), Obstacle> {
        if self.bytes.is_empty() {
            self.bytes = vec![0; original.len()];
        }
        let page = line.number / PAGE_LINES;
        let marks = self.marks.entry(page).or_insert_with(|| {
            if !matches!(original, Bytes::Zeros(_)) {
                let bytes = page_bytes(page, original.len());
                self.bytes[bytes.clone()].copy_from_slice(&original[bytes]);
            }
            Box::new([Marks::default(); PAGE_LINES])
        });
        let (all, new) = (&mut marks[line.number % PAGE_LINES], line.marks);
        let shared = new.stored & (all.loaded | all.stored) | new.loaded & all.stored;
        (all.loaded, all.stored) = (all.loaded | new.loaded, all.stored | new.stored);
        all.updated |= new.updated;
        // Not even its own workgroup has seen what an atomic does.
        if shared | all.updated & (all.loaded | all.stored) != 0 {
            return Err(Obstacle::NeedsOneChip);
        }
        let bytes = &mut self.bytes[line.number * LINE_BYTES..];
        match new.stored {
            u64::MAX => bytes[..LINE_BYTES].copy_from_slice(&line.data),
            some => lanes_of(some).for_each(|at| bytes[at] = line.data[at]),
        }
        Ok(())
    }

    fn is_written(marks: &[Marks; PAGE_LINES]) -> bool {
        marks.iter().any(|line| line.stored | line.updated != 0)
    }

    /// `number` is that of `region`.
    fn write_to(mut self, region: &mut Bytes, number: usize, mut changes: Option<&mut Changes>) {
        match region {
            _ if !self.marks.values().any(|marks| Account::is_written(marks)) => {}
            Bytes::Zeros(_) => *region = Bytes::Copied(self.bytes),
            Bytes::Shared(original) => {
                let pages = (0..original.len().div_ceil(PAGE_BYTES)).filter(|page| !self.marks.contains_key(page));
                for bytes in pages.map(|page| page_bytes(page, original.len())) {
                    self.bytes[bytes.clone()].copy_from_slice(&original[bytes]);
                }
                *region = Bytes::Copied(self.bytes);
            }
            Bytes::Copied(_) | Bytes::InPlace(_) => {
                for (&page, marks) in self.marks.iter().filter(|(_, marks)| Account::is_written(marks)) {
                    let written = marks.map(|line| line.stored | line.updated);
                    if let Some(changes) = &mut changes {
                        *changes.keep(number, page, region) = written;
                    }
                    let bytes = page_bytes(page, self.bytes.len());
                    swap_bytes(&written, &mut region.for_writing()[bytes.clone()], &mut self.bytes[bytes]);
                }
            }
        }
    }
}

/// The drafts of a launch so far. Its memory stays as it is until they are [`Merged`].
pub struct Ledger<'r, 'm> {
    memory: &'r Memory<'m>,
    /// One of each for each region.
    usage: Vec<Usage>,
    accounts: Vec<Account>,
}

/// What the drafts of a launch have written.
pub struct Merged(Vec<Account>);

impl<'r, 'm> Ledger<'r, 'm> {
    /// The drafts must come from [`Memory::drafting`] of `memory`, with the same `watched`.
    pub fn new(memory: &'r Memory<'m>, watched: &Regions) -> Self {
        let accounts = memory.regions.iter().map(|_| Account::default()).collect();
        Ledger { memory, usage: Usage::at_start(memory.regions.len(), watched), accounts }
    }

    /// Takes in the next draft. After an error the ledger is of no use.
    pub fn add(&mut self, Draft { usage, lines, updates }: Draft) -> Result<(), Obstacle> {
        for (region, usage) in usage {
            self.usage[region].add(usage, region)?;
        }
        for line in &lines {
            self.accounts[line.region].add(&self.memory.regions[line.region].bytes, line)?;
        }
        for Update { region, operation, offsets, add, lanes, bytes, mut operands } in updates {
            let footprint = Footprint { add, ..Footprint::new(&offsets, lanes, bytes) };
            footprint.apply(operation, &mut self.accounts[region].bytes, &mut operands);
        }
        Ok(())
    }

    pub fn close(self) -> Merged {
        Merged(self.accounts)
    }
}

impl Merged {
    /// `memory` is that of the ledger.
    pub fn write_to(self, memory: &mut Memory) {
        for (number, (account, region)) in self.0.into_iter().zip(&mut memory.regions).enumerate() {
            account.write_to(&mut region.bytes, number, memory.changes.as_deref_mut());
        }
    }
}
