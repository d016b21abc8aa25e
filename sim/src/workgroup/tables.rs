//! A word for each lane of each wave of a workgroup, stored once for equal contents.

use crate::alu::Lanes;
use hashbrown::{DefaultHashBuilder, HashMap, HashTable};
use smallvec::SmallVec;
use std::hash::{BuildHasher, Hash};

/// The lanes of a wave32, or of half a wave64. Loops and copies of a fixed length become vector code.
const HALF: usize = 32;

/// Gives equal items the same number, counting from zero.
pub struct Interner<T> {
    items: Vec<T>,
    /// The hash and the number of each item. A table has up to 1,024 words, which are too many to hash again.
    numbers: HashTable<(u64, u32)>,
    hasher: DefaultHashBuilder,
}

impl<T> Default for Interner<T> {
    fn default() -> Interner<T> {
        Interner {
            items: Vec::with_capacity(Self::ROOM),
            numbers: HashTable::with_capacity(Self::ROOM),
            hasher: DefaultHashBuilder::default(),
        }
    }
}

impl<T> Interner<T> {
    /// The items that it has room for at the start. Few searches need less, and to grow costs more than the room.
    pub const ROOM: usize = 112;

    /// The number of `item`, and whether it is new. Only then is it converted.
    pub fn intern<Q: Hash + Into<T>>(&mut self, item: Q) -> (u32, bool)
    where
        T: PartialEq<Q>,
    {
        let hash = self.hasher.hash_one(&item);
        let is_same = |&(other, number): &(u64, u32)| other == hash && self.items[number as usize] == item;
        if let Some(&(_, number)) = self.numbers.find(hash, is_same) {
            return (number, false);
        }
        let number = self.items.len() as u32;
        self.items.push(item.into());
        self.numbers.insert_unique(hash, (hash, number), |&(hash, _)| hash);
        (number, true)
    }

    pub fn get(&self, number: u32) -> &T {
        &self.items[number as usize]
    }
}

/// A set of the waves of a workgroup, with a bit for each.
pub type WaveSet = u32;

/// The waves of a set, the lowest first.
pub fn waves_of(waves: WaveSet) -> impl Iterator<Item = usize> + Clone {
    crate::execute::memory::lanes_of(waves.into())
}

/// One entry of [`Tables`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Table(u32);

impl Table {
    pub const ZERO: Table = Table(0);
    pub const ONES: Table = Table(1);
}

/// What the words of a table vary with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grain {
    Workgroup,
    Wave,
    Lane,
}

/// Each table has as few words as its grain allows: one, one for each wave, or one for each lane.
pub struct Tables {
    pub waves: usize,
    pub lanes: usize,
    words: Interner<Vec<u32>>,
    /// The results of [`Tables::spread_mask`].
    spread_masks: HashMap<[Table; 2], Table>,
    /// How many words have been computed, as a measure of work and of memory.
    pub computed_words: u64,
}

impl Tables {
    pub fn new(waves: usize, lanes: usize) -> Tables {
        let mut tables =
            Tables { waves, lanes, words: Interner::default(), spread_masks: HashMap::new(), computed_words: 0 };
        assert_eq!([tables.constant(0), tables.constant(u32::MAX)], [Table::ZERO, Table::ONES]);
        tables
    }

    pub fn all_waves(&self) -> WaveSet {
        u32::MAX >> (32 - self.waves)
    }

    pub fn constant(&mut self, word: u32) -> Table {
        self.intern(&[word])
    }

    /// The table of one word, of one for each wave, or of one for each lane.
    pub fn intern(&mut self, words: &[u32]) -> Table {
        let is_even = |words: &[u32]| words.first() == words.last() && words[1..] == words[..words.len() - 1];
        self.computed_words += words.len() as u64;
        let by_wave: SmallVec<[u32; 32]>;
        let shortest = if words.len() == 1 || is_even(words) {
            &words[..1]
        } else if words.len() > self.waves && words.chunks(self.lanes).all(is_even) {
            by_wave = words.iter().step_by(self.lanes).copied().collect();
            &by_wave
        } else {
            words
        };
        Table(self.words.intern(shortest).0)
    }

    /// The table with `word(wave, lane)` in each lane, where that varies no finer than `grain`.
    pub fn build(&mut self, grain: Grain, word: impl Fn(&Tables, usize, usize) -> u32) -> Table {
        let (waves, lanes) = match grain {
            Grain::Workgroup => (1, 1),
            Grain::Wave => (self.waves, 1),
            Grain::Lane => (self.waves, self.lanes),
        };
        let mut words = Vec::with_capacity(waves * lanes);
        for wave in 0..waves {
            words.extend((0..lanes).map(|lane| word(self, wave, lane)));
        }
        self.intern(&words)
    }

    /// Applies `combine` to the words of `tables` in each lane.
    pub fn zip<const N: usize>(&mut self, tables: [Table; N], combine: impl Fn([u32; N]) -> u32) -> Table {
        let grain = self.finest(tables);
        if grain == Grain::Workgroup {
            return self.constant(combine(tables.map(|table| self.words(table)[0])));
        }
        if grain == Grain::Wave {
            return self.build(grain, |this, wave, _| combine(tables.map(|table| this.word(table, wave, 0))));
        }
        let mut words = Vec::with_capacity(self.waves * self.lanes);
        let halves_of_wave = self.lanes / HALF;
        for half in 0..self.waves * halves_of_wave {
            let rows: [[u32; HALF]; N] = std::array::from_fn(|at| match self.words(tables[at]).as_chunks().0 {
                halves if self.grain(tables[at]) == Grain::Lane => halves[half],
                _ => [self.word(tables[at], half / halves_of_wave, 0); HALF],
            });
            let combined: [u32; HALF] = std::array::from_fn(|lane| combine(std::array::from_fn(|at| rows[at][lane])));
            words.extend_from_slice(&combined);
        }
        self.intern(&words)
    }

    pub fn words(&self, table: Table) -> &[u32] {
        self.words.get(table.0)
    }

    pub fn grain(&self, table: Table) -> Grain {
        match self.words(table).len() {
            1 => Grain::Workgroup,
            length if length == self.waves => Grain::Wave,
            _ => Grain::Lane,
        }
    }

    pub fn finest(&self, tables: impl IntoIterator<Item = Table>) -> Grain {
        tables.into_iter().map(|table| self.grain(table)).max().unwrap_or(Grain::Workgroup)
    }

    pub fn as_constant(&self, table: Table) -> Option<u32> {
        if let &[word] = self.words(table) { Some(word) } else { None }
    }

    #[inline]
    pub fn word(&self, table: Table, wave: usize, lane: usize) -> u32 {
        match self.words(table) {
            &[word] => word,
            words if words.len() == self.waves => words[wave],
            words => words[wave * self.lanes + lane],
        }
    }

    /// The words of one wave.
    #[inline]
    pub fn row(&self, table: Table, wave: usize) -> Lanes {
        let mut row = Lanes([0; 64]);
        self.copy_row(table, wave, &mut row);
        row
    }

    /// Puts the words of one wave into `row`. The lanes that a wave of 32 lacks get the word of its first.
    #[inline]
    pub fn copy_row(&self, table: Table, wave: usize, row: &mut Lanes) {
        if self.grain(table) != Grain::Lane {
            row.0 = [self.word(table, wave, 0); 64];
            return;
        }
        let halves = self.words(table)[wave * self.lanes..][..self.lanes].as_chunks::<HALF>().0;
        row.0[..HALF].copy_from_slice(&halves[0]);
        match halves.get(1) {
            Some(high) => row.0[HALF..].copy_from_slice(high),
            None => row.0[HALF..].fill(halves[0][0]),
        }
    }

    /// One wave's lane mask, from the tables of its low and its high half.
    pub fn mask(&self, [low, high]: [Table; 2], wave: usize) -> u64 {
        (u64::from(self.word(low, wave, 0)) | u64::from(self.word(high, wave, 0)) << 32) & u64::MAX >> (64 - self.lanes)
    }

    /// All ones in each lane that a lane mask has, and zero in the others.
    pub fn spread_mask(&mut self, halves: [Table; 2]) -> Table {
        if halves[0] == halves[self.lanes / 64] && matches!(halves[0], Table::ZERO | Table::ONES) {
            return halves[0];
        }
        if let Some(&known) = self.spread_masks.get(&halves) {
            return known;
        }
        let masks: Vec<u64> = (0..self.waves).map(|wave| self.mask(halves, wave)).collect();
        let spread =
            self.build(Grain::Lane, |_, wave, lane| u32::from(Lanes::is_set(masks[wave], lane)).wrapping_neg());
        self.spread_masks.insert(halves, spread);
        spread
    }

    /// The lanes of one wave in which a table of zeros and all ones has the latter.
    pub fn set_lanes(&self, table: Table, wave: usize) -> u64 {
        self.row(table, wave).to_mask()
    }
}
