//! Where the code of one round's start has gone.

use super::document::{Age, Document, Script};
use decoder::asm::{Assembly, FileId, Statement, StatementKind};
use std::ops::{Range, RangeInclusive};

/// A statement that is in both.
struct Survivor {
    old: Range<u64>,
    new: u64,
    /// What follows it and its trailing additions: only fill, up to the next instruction.
    gap: RangeInclusive<u64>,
}

pub(super) struct Moves {
    /// The first stands for the start of the code.
    survivors: Vec<Survivor>,
    old_starts: Vec<u64>,
}

fn code(assembly: &Assembly) -> impl Iterator<Item = &Statement> {
    assembly.map.statements().iter().filter(|statement| statement.kind != StatementKind::Fill)
}

fn end(statement: &Statement) -> u64 {
    statement.address + u64::from(statement.size)
}

impl Moves {
    /// Pairs the statements of `old` with those of `now`, which `script` has made of it. They pair
    /// up unless an edit had a side effect.
    pub fn between(old: &Assembly, script: &Script, now: &Document) -> Option<Moves> {
        let top_line =
            |statement: &Statement| Some(statement.location).filter(|at| at.file == FileId::TOP).map(|at| at.line);
        let is_removed = |statement: &Statement| {
            let form = top_line(statement).and_then(|line| script.edits.get(&line)?.form.as_ref());
            form.is_some_and(|(text, _)| text.is_empty())
        };
        let mut kept = code(old).filter(|statement| !is_removed(statement));
        let start = now.assembly.module.sections.first().map_or(0, |section| section.address);
        let mut survivors = vec![Survivor { old: 0..0, new: start, gap: start..=start }];
        let mut is_open = true;
        for statement in code(&now.assembly) {
            let age = top_line(statement).map_or(Age::Old, |line| now.age(line));
            let gap = &mut survivors.last_mut()?.gap;
            match age {
                Age::Trailing if is_open => *gap = end(statement)..=end(statement),
                _ if std::mem::take(&mut is_open) => *gap = *gap.start()..=statement.address,
                _ => {}
            }
            if age == Age::Old {
                let before = kept.next().filter(|before| before.kind == statement.kind)?;
                let gap = end(statement)..=end(statement);
                survivors.push(Survivor { old: before.address..end(before), new: statement.address, gap });
                is_open = true;
            }
        }
        let old_starts = code(old).map(|statement| statement.address).collect();
        kept.next().is_none().then_some(Moves { survivors, old_starts })
    }

    /// Where the byte at an old address is now.
    pub fn place(&self, address: u64) -> u64 {
        let survivor = &self.survivors[self.survivors.partition_point(|survivor| survivor.old.start <= address) - 1];
        survivor.new + (address - survivor.old.start)
    }

    /// How far `actual` is from where a jump to an old address should land now: on what was added
    /// before its instruction. Where fill lies between, either side of that will do.
    pub fn miss(&self, address: u64, actual: u64) -> i64 {
        let before = self.survivors.partition_point(|survivor| survivor.old.start < address).max(1);
        let Survivor { old, gap, .. } = &self.survivors[before - 1];
        let wanted = match () {
            _ if address < old.end => self.place(address),
            _ if gap.contains(&actual) => actual,
            _ if self.old_starts.binary_search(&address).is_ok() => *gap.end(),
            _ => *gap.start(),
        };
        wanted.wrapping_sub(actual) as i64
    }

    /// Whether everything in a range of old addresses is as far apart as it was.
    pub fn is_rigid(&self, range: Range<u64>) -> bool {
        let within = self.survivors[1..].iter().filter(|survivor| range.contains(&survivor.old.start));
        let mut shifts = within.map(|survivor| survivor.new.wrapping_sub(survivor.old.start));
        shifts.next().is_none_or(|first| shifts.all(|shift| shift == first))
    }
}
