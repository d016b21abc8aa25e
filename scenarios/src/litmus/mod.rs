//! Litmus tests: a few waves with a few accesses each, lowered to real instructions and explored in the caches.

mod code;
mod file;
mod necessity;
mod selection;
mod suite;
mod values;

pub use crate::FileError as Error;
pub use necessity::{Necessity, Need, necessity};
pub use selection::{Results, Selection, run_all};
pub use suite::{suite, targets};

use code::{Site, Statement};
use decoder::{Inst, Kind, Target};
use passes::memory::Mode;
use sim::caches::{self, Distance, Ending, Event, Hierarchy, L2, Policy, System, Thread};
use std::collections::BTreeMap;

/// A few waves, their accesses, and the outcomes that are forbidden or weak.
pub struct Test {
    /// Its file; for a built-in test, `SHAPE/VARIANT/TARGET/MODE/SCOPE/PLACEMENT`.
    pub name: String,
    /// The chip whose caches it runs in.
    pub target: Target,
    mode: Mode,
    /// The names of its locations.
    pub locations: Vec<String>,
    /// A copy has one with no name.
    registers: Vec<String>,
    atomic: [bool; caches::MAX_LOCATIONS],
    waves: Vec<(Distance, Vec<Statement>)>,
    conditions: Vec<(Judgement, Vec<(Variable, u8)>)>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Variable {
    Register(usize),
    Location(usize),
}

/// What a test says of an outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Judgement {
    /// A `forbid` line matches it.
    Forbidden,
    /// A `weak` line does.
    Weak,
    /// No line does.
    Plain,
}

/// The final values of one execution or more.
pub struct Outcome {
    /// Each register, and each location that a condition names, with its value.
    pub values: Vec<(String, u8)>,
    /// What the test says of it.
    pub judgement: Judgement,
    /// How it comes about; empty for a plain outcome.
    pub schedule: Vec<Event>,
}

/// What a test showed.
pub struct Findings {
    /// The instructions of each wave.
    pub code: Vec<Vec<Inst>>,
    /// The outcomes, by their values.
    pub outcomes: Vec<Outcome>,
    /// How many states were reached.
    pub states: usize,
    /// Whether those are all that there are.
    pub is_complete: bool,
}

impl Findings {
    /// Whether some outcome is judged so.
    pub fn shows(&self, judgement: Judgement) -> bool {
        self.outcomes.iter().any(|outcome| outcome.judgement == judgement)
    }
}

impl Variable {
    fn value(self, ending: &Ending) -> u8 {
        match self {
            Variable::Register(register) => ending.registers[register],
            Variable::Location(location) => ending.memory[location],
        }
    }
}

impl Test {
    /// Whether it has a condition of this kind.
    pub fn asks_for(&self, judgement: Judgement) -> bool {
        self.conditions.iter().any(|condition| condition.0 == judgement)
    }

    fn error(&self, message: impl ToString) -> Error {
        Error::new(&self.name, None, message)
    }

    fn policy(&self) -> Policy {
        let hierarchy = Hierarchy::of(&self.target);
        let has_several_dies = hierarchy.l2 == L2::PerDie && self.waves.iter().any(|wave| wave.0 == Distance::Agent);
        Policy { hierarchy, splits_workgroups: self.mode != Mode::Cu, has_several_dies }
    }

    /// Finds every outcome.
    ///
    /// # Errors
    /// If a statement can't be lowered, the test is too long, or no execution ends.
    pub fn run(&self) -> Result<Findings, Error> {
        self.run_without(None)
    }

    /// The same with a legalizer that leaves one step out.
    fn run_without(&self, omitted: Option<&Site>) -> Result<Findings, Error> {
        let mut threads = Vec::new();
        for (distance, statements) in &self.waves {
            let code = code::lower(&self.target, statements, omitted).map_err(|error| self.error(error))?;
            let accesses = statements.iter().flat_map(|statement| &statement.accesses).copied().collect();
            threads.push(Thread { distance: *distance, code: passes::graph(&self.target, &code), accesses });
        }
        let too_long =
            || self.error(format!("over the limit of {} accesses and cache operations", caches::MAX_REQUESTS));
        let system = System::new(&self.policy(), &threads, self.atomic).ok_or_else(too_long)?;
        let found = caches::explore(&system);
        if found.is_complete && found.endings.is_empty() {
            return Err(self.error("no execution ends, since an `until` never reads its value"));
        }

        let named = self.conditions.iter().flat_map(|condition| &condition.1).map(|term| term.0);
        let registers = (0..self.registers.len()).filter(|&register| !self.registers[register].is_empty());
        let mut shown: Vec<_> = registers.map(Variable::Register).chain(named).collect();
        shown.sort();
        shown.dedup();
        let mut endings = BTreeMap::new();
        for ending in &found.endings {
            endings.entry(shown.iter().map(|it| it.value(ending)).collect::<Vec<_>>()).or_insert(ending);
        }
        let name = |variable: &Variable| match *variable {
            Variable::Register(register) => self.registers[register].clone(),
            Variable::Location(location) => self.locations[location].clone(),
        };
        let outcomes = endings.into_iter().map(|(values, ending)| {
            let met = self.conditions.iter().filter(|it| it.1.iter().all(|&(name, value)| name.value(ending) == value));
            let judgement = met.map(|condition| condition.0).min().unwrap_or(Judgement::Plain);
            let schedule = if judgement == Judgement::Plain { Vec::new() } else { found.schedule(ending) };
            Outcome { values: shown.iter().map(name).zip(values).collect(), judgement, schedule }
        });
        // A graph has one more `s_endpgm`, for code that runs off its end.
        let listing = |thread: Thread| {
            thread.code.insts.split_inclusive(|it| it.kind() == Kind::EndPgm).take(1).flatten().copied().collect()
        };
        Ok(Findings {
            outcomes: outcomes.collect(),
            code: threads.into_iter().map(listing).collect(),
            states: found.states(),
            is_complete: found.is_complete,
        })
    }
}
