//! What the branches on a path have shown of the conditions that are the same in all waves.

use super::symbols::{Condition, Interval, Symbol, Symbols};
use analysis::flow::BlockIndex;
use hashbrown::HashMap;
use smallvec::SmallVec;
use std::hash::{Hash, Hasher};
use std::ops::Deref;
use std::rc::Rc;

/// A path remembers this many outcomes, the latest.
const MOST_OUTCOMES: usize = 64;

/// Where paths meet, so many outcomes of each are tried on the other. Each try costs the square of all outcomes.
const MOST_IMPLIED: usize = 4;

pub type Outcome = (Condition, bool);

/// A list that many states and accesses share, and that is compared far more often than it is made.
#[derive(Clone, Debug, Default, Eq)]
struct Outcomes {
    list: Rc<[Outcome]>,
    hash: u32,
}

impl FromIterator<Outcome> for Outcomes {
    fn from_iter<I: IntoIterator<Item = Outcome>>(outcomes: I) -> Outcomes {
        let list: SmallVec<[Outcome; MOST_OUTCOMES]> = outcomes.into_iter().collect();
        let mix = |hash: u32, &(condition, outcome): &Outcome| {
            (hash.rotate_left(5) ^ (2 * condition.number() + u32::from(outcome) + 1)).wrapping_mul(0x9e37_79b9)
        };
        Outcomes { hash: list.iter().fold(0, mix), list: list[..].into() }
    }
}

impl Deref for Outcomes {
    type Target = [Outcome];

    fn deref(&self) -> &[Outcome] {
        &self.list
    }
}

impl PartialEq for Outcomes {
    fn eq(&self, other: &Outcomes) -> bool {
        self.hash == other.hash && (Rc::ptr_eq(&self.list, &other.list) || self.list == other.list)
    }
}

impl Hash for Outcomes {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.hash.hash(state);
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Facts {
    outcomes: Outcomes,
    /// Whether the path may exist only because the proof has forgotten some value. An outcome of a
    /// [doubt](super::symbols::Definition::Doubt) says the same, until the path meets one with the other outcome.
    pub is_doubtful: bool,
}

impl Facts {
    pub fn none() -> Facts {
        Facts { outcomes: Outcomes::default(), is_doubtful: false }
    }

    pub fn outcomes(&self) -> &[Outcome] {
        &self.outcomes
    }

    /// Whether `condition` can have `outcome`.
    pub fn allow(&self, symbols: &Symbols, (condition, outcome): Outcome) -> bool {
        let Some((symbol, interval)) = symbols.interval(condition, outcome) else { return true };
        let known = self.outcomes.iter().filter_map(|&(condition, outcome)| symbols.interval(condition, outcome));
        let mut intervals: SmallVec<[Interval; 8]> = known.filter(|it| it.0 == symbol).map(|it| it.1).collect();
        intervals.extend([interval, Interval { first: 0, last: symbols.properties(symbol).bits }]);
        // If intervals have a word in common, then the first word of one of them is such a word.
        intervals.iter().any(|one| intervals.iter().all(|other| other.contains(one.first)))
            && (!symbols.has_low_bits() || self.fit_low_bits(symbols, (symbol, interval)))
    }

    /// Whether a symbol that is known to be one word has the low bits that it is known to have, given one `more` interval.
    fn fit_low_bits(&self, symbols: &Symbols, more: (Symbol, Interval)) -> bool {
        let whole = symbols.as_low_bits(more.0).map_or(more.0, |(whole, _)| whole);
        let known = self.outcomes.iter().filter_map(|&(condition, outcome)| symbols.interval(condition, outcome));
        let mut all = known.chain([more]);
        let Some((_, word)) = all.clone().find(|&(symbol, it)| symbol == whole && it.first == it.last) else {
            return true;
        };
        all.all(|(symbol, interval)| {
            let own_bits = symbols.as_low_bits(symbol).filter(|&(other, _)| other == whole);
            own_bits.is_none_or(|(_, width)| interval.contains(word.first << (u32::BITS - width)))
        })
    }

    /// The outcome of a condition, if only one is possible.
    pub fn decide(&self, symbols: &Symbols, condition: Condition) -> Option<bool> {
        [true, false].into_iter().find(|&outcome| !self.allow(symbols, (condition, !outcome)))
    }

    pub fn with(&self, more: &[Outcome]) -> Facts {
        let mut new = more.iter().filter(|outcome| !self.outcomes.contains(outcome)).peekable();
        if new.peek().is_none() {
            return self.clone();
        }
        let forgotten = (self.outcomes.len() + new.clone().count()).saturating_sub(MOST_OUTCOMES);
        Facts {
            outcomes: self.outcomes.iter().chain(new).skip(forgotten).copied().collect(),
            is_doubtful: self.is_doubtful || forgotten > 0,
        }
    }

    /// What holds on a path that has both, unless they have opposite outcomes of one test.
    pub fn and(&self, symbols: &Symbols, other: &Facts) -> Option<Facts> {
        // The two marks of a doubt may well meet on one path.
        let is_opposed =
            |&(test, outcome): &Outcome| other.outcomes.contains(&(test, !outcome)) && !symbols.varies(test);
        let is_doubtful = self.is_doubtful || other.is_doubtful;
        (!self.outcomes.iter().any(is_opposed)).then(|| Facts { is_doubtful, ..self.with(&other.outcomes) })
    }

    /// What holds on a path that has either.
    pub fn or(&self, other: &Facts) -> Facts {
        if self.outcomes == other.outcomes {
            return Facts { is_doubtful: self.is_doubtful && other.is_doubtful, ..self.clone() };
        }
        Facts {
            is_doubtful: self.is_doubtful && other.is_doubtful,
            ..self.retaining(|outcome| other.outcomes.contains(outcome))
        }
    }

    /// Whether they hold on every path that has `other`, and are no less sure.
    pub fn follow_from(&self, other: &Facts) -> bool {
        let has_no_more = self.outcomes == other.outcomes || self.outcomes.iter().all(|it| other.outcomes.contains(it));
        has_no_more && (other.is_doubtful || !self.is_doubtful)
    }

    /// As [`Facts::or`], but it also keeps an outcome of one that only follows from the other, as `n > 1` does from `n > 2`.
    pub fn or_implied(&self, symbols: &Symbols, other: &Facts) -> Facts {
        let implied = |own: &Facts, other: &Facts| {
            let follows = |&&(condition, outcome): &&Outcome| !other.allow(symbols, (condition, !outcome));
            let latest = own.outcomes.iter().rev().filter(|it| !other.outcomes.contains(it)).take(MOST_IMPLIED);
            Vec::from_iter(latest.filter(follows).copied())
        };
        self.or(other).with(&implied(self, other)).with(&implied(other, self))
    }

    pub fn doubted(&self) -> Facts {
        Facts { is_doubtful: true, ..self.clone() }
    }

    /// Whether nothing that the proof has forgotten could rule the path out.
    pub fn is_sure(&self, symbols: &Symbols) -> bool {
        !self.is_doubtful && !self.outcomes.iter().any(|&(condition, _)| symbols.varies(condition))
    }

    /// The facts that are not stale at `header`.
    pub fn current_at(&self, symbols: &Symbols, header: BlockIndex) -> Facts {
        let current = self.retaining(|&(condition, _)| !symbols.birth(condition).is_stale_at(header));
        Facts { is_doubtful: !self.is_sure(symbols), ..current }
    }

    fn retaining(&self, keeps: impl Fn(&Outcome) -> bool) -> Facts {
        if self.outcomes.iter().all(&keeps) {
            return self.clone();
        }
        Facts { outcomes: self.outcomes.iter().copied().filter(keeps).collect(), is_doubtful: self.is_doubtful }
    }
}

/// Which facts agree. Many accesses share their facts, and to compare two sets costs the product of their sizes.
#[derive(Default)]
pub struct Agreements {
    known: HashMap<[Outcomes; 2], bool>,
    /// How many pairs of outcomes have been compared, as a measure of work.
    pub compared: u64,
}

impl Agreements {
    /// It starts afresh once it has this many answers.
    const CAPACITY: usize = 1 << 14;

    /// Whether both can hold on one path.
    pub fn agree(&mut self, symbols: &Symbols, a: &Facts, b: &Facts) -> bool {
        if a.outcomes == b.outcomes {
            return true;
        }
        if self.known.len() == Self::CAPACITY {
            self.known.clear();
        }
        *self.known.entry([a, b].map(|facts| facts.outcomes.clone())).or_insert_with(|| {
            self.compared += (a.outcomes.len() * b.outcomes.len()) as u64;
            b.outcomes.iter().all(|&outcome| a.allow(symbols, outcome))
        })
    }
}
