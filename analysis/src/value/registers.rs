//! The values of all registers at one point of the code.

use super::word::Value;
use decoder::{Reg, Regs};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Entry {
    reg: Reg,
    value: Value,
    /// Whether it was written while some lanes may have been off.
    is_masked: bool,
}

/// What is known of each register. By default that is nothing, of EXEC either.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Registers {
    /// Sorted by register, and without those that may hold anything.
    known: Vec<Entry>,
    all_lanes_on: bool,
}

impl Registers {
    /// Unknown values under a full EXEC, as at the start of a kernel.
    pub fn with_all_lanes_on() -> Registers {
        Registers { known: Vec::new(), all_lanes_on: true }
    }

    /// The value of a register. For a vector register, it holds in the active lanes.
    pub fn get(&self, reg: Reg) -> Value {
        let found = self.known.binary_search_by_key(&reg, |entry| entry.reg);
        found.map_or(Value::ANY, |at| self.known[at].value)
    }

    /// Writes a register, or the active lanes of a vector register.
    pub fn set(&mut self, reg: Reg, value: Value) {
        let at = self.forget(Regs::one(reg));
        if value != Value::ANY {
            self.known.insert(at, Entry { reg, value, is_masked: reg.is_vector() && !self.all_lanes_on });
        }
    }

    /// Makes registers unknown, and gives the position in `known` that they had.
    pub(super) fn forget(&mut self, regs: Regs) -> usize {
        let [start, end] = [regs.first.0, regs.end()].map(|limit| self.known.partition_point(|it| it.reg.0 < limit));
        self.known.drain(start..end);
        start
    }

    /// Forgets each value for which `keep` is false.
    pub fn retain(&mut self, keep: impl Fn(Reg, &Value) -> bool) {
        self.known.retain(|entry| keep(entry.reg, &entry.value));
    }

    /// Lanes that come back on hold whatever they held before.
    pub(super) fn change_exec(&mut self) {
        self.known.retain(|entry| !entry.is_masked);
        self.all_lanes_on = false;
    }

    /// Keeps what holds on the path of `other` too, and tells whether that is less.
    pub fn join(&mut self, other: &Registers) -> bool {
        let before = (self.known.len(), self.all_lanes_on);
        let theirs = |reg: Reg| other.known.binary_search_by_key(&reg, |entry| entry.reg);
        self.known.retain(|entry| theirs(entry.reg).is_ok_and(|at| other.known[at] == *entry));
        self.all_lanes_on &= other.all_lanes_on;
        before != (self.known.len(), self.all_lanes_on)
    }

    /// As [`Registers::join`], but of a value that differs it keeps the bits that are the same.
    pub fn join_bits(&mut self, other: &Registers) -> bool {
        let before = self.clone();
        self.known.retain_mut(|entry| {
            let Ok(at) = other.known.binary_search_by_key(&entry.reg, |entry| entry.reg) else { return false };
            let theirs = &other.known[at];
            if theirs.value != entry.value {
                entry.value = Value::with_bits(entry.value.bits.join(theirs.value.bits));
            }
            entry.is_masked |= theirs.is_masked;
            entry.value != Value::ANY
        });
        self.all_lanes_on &= other.all_lanes_on;
        *self != before
    }
}
