//! The latest accesses to each byte of one buffer.
//!
//! A line has lists of stores, atomics and loads, each with the bytes for which it still counts. A store that changes a
//! byte takes the place of all before it, though the loads of the old value still meet further stores of the new one. Of
//! the others a byte keeps a few of each kind. A load or an atomic is not compared with those of its own kind.

use super::super::clock::VectorClock;
use super::super::flags::Flags;
use super::conflict::{Access, Conflict, Current};
use super::pieces::{LinePart, LineParts};
use crate::caches::Scope;
use crate::execute::memory::{LINE_BYTES, Use};
use hashbrown::HashMap;
use smallvec::SmallVec;

/// Few, since a tile has only some lines of each row.
const PAGE_LINES: usize = 8;
/// How many unordered accesses of one kind a byte keeps, beside the latest.
const MOST_PEERS: usize = 3;
/// Waves whose numbers are this far apart may keep more of their accesses than they need.
const WAVES_TOLD_APART: usize = 16;

/// A load or an atomic, and the bytes of a line for which it counts.
struct Entry {
    bytes: u64,
    /// The bytes that a load has read, and that have changed once since.
    overwritten: u64,
    access: Access,
}

/// The same for a store.
struct Store {
    bytes: u64,
    access: Access,
    /// What came before it, in case it is a flag.
    clock: VectorClock,
    /// The bytes that it gave another value. In the others it can't change what a load sees.
    changed: u64,
    /// Whether a wave has read it as a flag, so that it is no longer in flight.
    has_landed: bool,
}

/// The oldest comes first. Most lines are touched once.
type List<T> = SmallVec<[T; 1]>;

/// A list for each line. A page of them is allocated when it is first added to.
struct Lines<T> {
    /// By the number of a page, its place in `pages`.
    places: HashMap<u32, u32>,
    pages: Vec<[List<T>; PAGE_LINES]>,
    /// The bytes of host memory that it has allocated.
    host_bytes: usize,
}

impl<T> Default for Lines<T> {
    fn default() -> Self {
        Lines { places: HashMap::new(), pages: Vec::new(), host_bytes: 0 }
    }
}

impl<T> Lines<T> {
    fn clear(&mut self) {
        self.places.clear();
        self.pages.clear();
        self.host_bytes = 0;
    }

    #[inline]
    fn page_of(&self, line: usize) -> Option<usize> {
        self.places.get(&((line / PAGE_LINES) as u32)).map(|&place| place as usize)
    }

    #[inline]
    fn get(&self, line: usize) -> &[T] {
        self.page_of(line).map_or(&[], |page| &self.pages[page][line % PAGE_LINES])
    }

    #[inline]
    fn get_mut(&mut self, line: usize) -> Option<&mut List<T>> {
        self.page_of(line).map(|page| &mut self.pages[page][line % PAGE_LINES])
    }

    /// Lets `add` make the list of a line longer.
    #[inline]
    fn extend(&mut self, line: usize, add: impl FnOnce(&mut List<T>)) {
        let page = *self.places.entry((line / PAGE_LINES) as u32).or_insert(self.pages.len() as u32) as usize;
        if page == self.pages.len() {
            self.host_bytes += size_of::<[List<T>; PAGE_LINES]>();
            self.pages.push(std::array::from_fn(|_| List::new()));
        }
        let list = &mut self.pages[page][line % PAGE_LINES];
        let capacity = list.capacity();
        add(list);
        self.host_bytes += (list.capacity() - capacity) * size_of::<T>();
    }
}

/// An earlier access that the one at hand may not meet.
pub(super) struct Rival {
    pub access: Access,
    pub conflict: Conflict,
    /// The offset of a byte that both touch.
    pub byte: usize,
}

#[derive(Default)]
pub(super) struct Shadow {
    stores: Lines<Store>,
    atomics: Lines<Entry>,
    loads: Lines<Entry>,
}

impl Shadow {
    /// The bytes of host memory that it has allocated.
    pub fn host_bytes(&self) -> usize {
        self.stores.host_bytes + self.atomics.host_bytes + self.loads.host_bytes
    }

    pub fn clear(&mut self) {
        self.stores.clear();
        self.atomics.clear();
        self.loads.clear();
    }

    /// Adds to `rivals` what the access at hand conflicts with, once for each instruction.
    pub fn find_rivals(&self, current: &Current, pieces: &LineParts, flags: &Flags, rivals: &mut Vec<Rival>) {
        let purpose = current.access.purpose;
        for piece in &pieces.0 {
            let first_byte = |bytes: u64| piece.line * LINE_BYTES + bytes.trailing_zeros() as usize;
            let mut add = |access: &Access, conflict: Conflict, contested: u64| {
                let is_known = |rival: &Rival| (rival.access.index, rival.conflict) == (access.index, conflict);
                if contested != 0 && !rivals.iter().any(is_known) {
                    rivals.push(Rival { access: *access, conflict, byte: first_byte(contested) });
                }
            };
            let stores = self.stores.get(piece.line);
            let conflict_with = |store: &Store| current.conflict_with(&store.access, || store.has_landed);
            for store in stores.iter().filter(|store| store.bytes & piece.bytes != 0) {
                let Some(conflict) = conflict_with(store) else { continue };
                let contested = match purpose {
                    Use::Update => piece.bytes,
                    Use::Write => piece.changed,
                    Use::Read if store.changed & piece.bytes == 0 => 0,
                    // The load may be sure of the same value from another store.
                    Use::Read => {
                        let seen = stores.iter().filter(|other| conflict_with(other).is_none());
                        seen.fold(piece.bytes & store.changed, |bytes, other| bytes & !other.bytes)
                    }
                };
                add(&store.access, conflict, contested & store.bytes);
            }
            if purpose != Use::Update {
                for atomic in self.atomics.get(piece.line).iter().filter(|it| it.bytes & piece.bytes != 0) {
                    let contested = atomic.bytes & piece.bytes;
                    let has_landed = || flags.is_read_after(first_byte(contested), atomic.access.time);
                    if let Some(conflict) = current.conflict_with(&atomic.access, has_landed) {
                        add(&atomic.access, conflict, contested);
                    }
                }
            }
            if purpose != Use::Read {
                let written = if purpose == Use::Write { piece.changed } else { piece.bytes };
                for load in self.loads.get(piece.line) {
                    // Had it come first, a store of the present value would have been the one that changed the byte.
                    let contested = load.bytes & written | load.overwritten & piece.bytes & !written;
                    if contested != 0
                        && let Some(conflict) = current.conflict_with(&load.access, || false)
                    {
                        add(&load.access, conflict, contested);
                    }
                }
            }
        }
    }

    /// Whether the wave of `store` has loaded any of these bytes with no sign of an atomic.
    pub fn has_plain_load(&self, store: &Access, pieces: &LineParts) -> bool {
        let is_plain = |load: &Entry| load.access.wave == store.wave && load.access.shown == Scope::Wave;
        let has_one =
            |piece: &LinePart| self.loads.get(piece.line).iter().any(|it| it.bytes & piece.bytes != 0 && is_plain(it));
        pieces.0.iter().any(has_one)
    }

    /// Has `clock` take in the stores whose values these bytes hold, and all that came before those.
    pub fn acquire_stores(&mut self, pieces: &LineParts, clock: &mut VectorClock) {
        for piece in &pieces.0 {
            let stores = self.stores.get_mut(piece.line).into_iter().flatten();
            for store in stores.filter(|store| store.bytes & piece.bytes != 0) {
                store.has_landed = true;
                clock.take_in(store.access.wave, store.access.time, &store.clock);
            }
        }
    }

    pub fn record_load_or_atomic(&mut self, access: &Access, pieces: &LineParts, waves_per_workgroup: u32) {
        let lines = if access.purpose == Use::Read { &mut self.loads } else { &mut self.atomics };
        for piece in &pieces.0 {
            lines.extend(piece.line, |entries| {
                if entries.len() == entries.capacity() {
                    thin(entries, waves_per_workgroup);
                    // Room for as many again makes the time for each access constant.
                    entries.reserve_exact(entries.len().max(1));
                }
                entries.push(Entry { bytes: piece.bytes, overwritten: 0, access: *access });
            });
        }
    }

    /// Keeps the store at hand.
    pub fn record_store(&mut self, current: &Current, pieces: &LineParts) {
        self.stores.host_bytes += current.order.clock.unshared_bytes();
        // This has a pass of its own, since several pieces of one store may change the same bytes.
        for piece in &pieces.0 {
            self.loads.get_mut(piece.line).into_iter().flatten().for_each(|load| load.overwritten &= !piece.changed);
        }
        for piece in &pieces.0 {
            for entries in [self.atomics.get_mut(piece.line), self.loads.get_mut(piece.line)].into_iter().flatten() {
                entries.retain(|entry| {
                    let loaded = if entry.access.purpose == Use::Read { entry.bytes } else { 0 };
                    entry.overwritten |= loaded & piece.changed;
                    entry.bytes &= !piece.changed;
                    entry.bytes | entry.overwritten != 0
                });
            }
            self.stores.extend(piece.line, |stores| add_store(stores, current, piece));
        }
    }
}

/// Finds for each byte the latest access from another workgroup than that of the very latest.
#[derive(Default)]
struct SecondWorkgroups {
    /// Each workgroup that has the very latest access to some bytes, and those.
    latest: SmallVec<[(u32, u64); 8]>,
    seen: u64,
    found: u64,
}

impl SecondWorkgroups {
    /// Takes the next older access, and gives the bytes for which it is that one.
    fn add(&mut self, workgroup: u32, bytes: u64) -> u64 {
        let mut second = bytes & self.seen & !self.found;
        if second != 0 {
            let own = self.latest.iter().filter(|(other, _)| *other == workgroup);
            second = own.fold(second, |second, (_, latest)| second & !latest);
        }
        if bytes & !self.seen != 0 {
            self.latest.push((workgroup, bytes & !self.seen));
        }
        self.seen |= bytes;
        self.found |= second;
        second
    }
}

/// Keeps for each byte only the latest accesses of a few different waves. One of a second workgroup stays too, since a
/// barrier can order all those of the first.
fn thin(entries: &mut List<Entry>, waves_per_workgroup: u32) {
    let mut second_workgroups = SecondWorkgroups::default();
    // Element `n` has the bytes with more than `n` later accesses.
    let mut covered = [0; MOST_PEERS + 1];
    let mut by_wave = [(None, 0); WAVES_TOLD_APART];
    for Entry { bytes, access, .. } in entries.iter_mut().rev() {
        *bytes &= !covered[MOST_PEERS] | second_workgroups.add(access.wave.0 / waves_per_workgroup, *bytes);
        if *bytes == 0 {
            continue;
        }
        // A load that is no atomic races with more than one that is, so neither takes the other's place. Nor do a tensor
        // copy and a load, which different waits complete.
        let source = Some((access.wave, access.shown, access.is_tensor_copy()));
        let (known, touched_later) = &mut by_wave[access.wave.0 as usize % WAVES_TOLD_APART];
        if *known != source {
            (*known, *touched_later) = (source, 0);
        }
        *bytes &= !*touched_later;
        *touched_later |= *bytes;
        let mut carry = *bytes;
        for level in &mut covered {
            (*level, carry) = (*level | carry, *level & carry);
        }
    }
    entries.retain(|entry| entry.bytes | entry.overwritten != 0);
}

fn add_store(stores: &mut List<Store>, current: &Current, piece: &LinePart) {
    let (access, unchanged) = (current.access, piece.bytes & !piece.changed);
    if stores.iter().any(|store| store.bytes & piece.bytes != 0) {
        displace_stores(stores, current, piece);
    }
    for (bytes, changed) in [(piece.changed, piece.changed), (unchanged, 0)] {
        if bytes != 0 {
            stores.push(Store { bytes, access, clock: current.order.clock.clone(), changed, has_landed: false });
        }
    }
}

/// Takes from the earlier stores the bytes that the one at hand changes. Of those that stored the same value as it, a few
/// stay.
fn displace_stores(stores: &mut List<Store>, current: &Current, piece: &LinePart) {
    let (access, unchanged) = (&current.access, piece.bytes & !piece.changed);
    let (mut peers, mut dropped) = (0, 0);
    stores.retain(|store| {
        store.bytes &= !piece.changed;
        let repeated = store.bytes & unchanged & !store.changed;
        if repeated != 0 {
            // A store that is no atomic races with more than one that is.
            let is_outdated = current.follows(&store.access) && access.shown <= store.access.shown;
            peers += usize::from(!is_outdated);
            if is_outdated || peers > MOST_PEERS {
                if store.access.wave != access.wave {
                    dropped |= repeated;
                }
                store.bytes &= !repeated;
            }
        }
        store.bytes != 0
    });
    // The waves of those stores are sure of the value, and can't be told from the others any more.
    stores.iter_mut().for_each(|store| store.changed &= !dropped);
}
