//! Finds conditions that are settled before any wave runs, as a mistyped name or value leaves them.
//!
//! Order plays no part here. A value counts as possible if the test's stores, adds and copies give it in any order and
//! with any of them lost, so an outcome that only the memory model forbids is never taken for a mistake.

use super::{Test, Variable};
use sim::caches::{Access, Update};
use std::collections::BTreeSet;

impl Test {
    fn accesses(&self) -> impl Iterator<Item = &Access> {
        self.waves.iter().flat_map(|(_, statements)| statements).flat_map(|statement| &statement.accesses)
    }

    fn load_of(&self, register: usize) -> Option<&Access> {
        self.accesses().find(|access| access.register == Some(register))
    }

    /// The values that a load may read from a location. The atomic that returns to `reader` can't read its own write.
    fn values_of(&self, location: usize, reader: Option<usize>) -> BTreeSet<u8> {
        let mut values = self.written_values(location, reader);
        values.insert(0);
        values
    }

    /// The values that a write, other than that of `reader`, may leave in a location. One of them is its final value.
    fn written_values(&self, location: usize, reader: Option<usize>) -> BTreeSet<u8> {
        let is_seen = |access: &&Access| access.location == location && (reader.is_none() || access.register != reader);
        let (mut values, mut addends) = (BTreeSet::new(), Vec::new());
        for access in self.accesses().filter(is_seen) {
            match access.update {
                Update::Keep => {}
                Update::Set(value) => _ = values.insert(value),
                Update::Add(value) => addends.push(value),
                // A copy goes from memory to LDS, so this recurs once at most.
                Update::Copy(register) => {
                    values.extend(self.load_of(register).iter().flat_map(|load| self.values_of(load.location, None)));
                }
            }
        }
        for addend in addends {
            let sums = Vec::from_iter(values.iter().chain(&[0]).map(|value| value.wrapping_add(addend)));
            values.extend(sums);
        }
        values
    }

    fn is_written(&self, location: usize) -> bool {
        self.accesses().any(|access| access.location == location && access.update != Update::Keep)
    }

    /// A location that is only stored to. Beside one that is only loaded, it is most likely the same one misspelled.
    fn unread_location(&self) -> Option<&str> {
        let is_read = |location: usize| {
            let reads = |access: &Access| access.register.is_some() || matches!(access.update, Update::Add(_));
            let mut terms = self.conditions.iter().flat_map(|(_, terms)| terms);
            self.accesses().any(|access| access.location == location && reads(access))
                || terms.any(|&(variable, _)| variable == Variable::Location(location))
        };
        let location = (0..self.locations.len()).find(|&location| self.is_written(location) && !is_read(location))?;
        Some(&self.locations[location])
    }

    /// Checks one term of a condition, and says what is wrong with it.
    pub(super) fn check_term(&self, variable: Variable, value: u8) -> Result<(), String> {
        let (name, load, location) = match variable {
            Variable::Location(location) => (&self.locations[location], None, location),
            Variable::Register(register) => {
                let load = self.load_of(register).expect("a register is defined by its load");
                (&self.registers[register], Some(load), load.location)
            }
        };
        let place = &self.locations[location];
        let values = match load {
            None if self.is_written(location) => self.written_values(location, None),
            _ => self.values_of(location, load.and_then(|it| it.register)),
        };
        let origin = if load.is_some() { format!(", which `{name}` reads") } else { String::new() };
        if !self.is_written(location) {
            let unread = self.unread_location();
            let hint = unread.map(|other| format!("; did you mean `{other}`, which nothing reads?"));
            if value != 0 || unread.is_some() {
                let fate = if value == 0 { "always holds" } else { "can't occur" };
                return Err(format!(
                    "`{name}={value}` {fate}: nothing stores to `{place}`{origin}{}",
                    hint.unwrap_or_default()
                ));
            }
        }
        if !values.contains(&value) {
            let possible = Vec::from_iter(values.iter().map(u8::to_string)).join(", ");
            if load.is_none() && value == 0 {
                return Err(format!(
                    "`{name}=0` can't occur: a location stands for its final value, and `{name}` is always written; \
                     the possible values are {possible}"
                ));
            }
            let writer = if load.is_some_and(|it| it.update != Update::Keep) { "nothing else" } else { "nothing" };
            return Err(format!(
                "`{name}={value}` can't occur: {writer} stores {value} to `{place}`{origin}; \
                 the possible values are {possible}"
            ));
        }
        // A loop that never ends is reported as that, by the search.
        match load.and_then(|load| load.until).filter(|until| *until != value && values.contains(until)) {
            Some(until) => Err(format!("`{name}={value}` can't occur: its load repeats until it reads {until}")),
            None => Ok(()),
        }
    }

    /// Checks that a name in an `lds` line is not misspelled, which would leave the location in global memory. An unused
    /// name that resembles no location does no harm, and stored tests have such names.
    pub(super) fn check_lds_name(&self, name: &str) -> Result<(), String> {
        let used = || self.accesses().map(|access| &self.locations[access.location]);
        let is_alike = |other: &&String| {
            let edits = strsim::osa_distance(&name.to_lowercase(), &other.to_lowercase());
            2 * edits <= name.len().max(other.len())
        };
        match used().find(is_alike) {
            Some(other) if used().all(|used| used != name) => {
                Err(format!("no wave accesses `{name}`; did you mean `{other}`?"))
            }
            _ => Ok(()),
        }
    }
}
