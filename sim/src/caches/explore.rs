//! Visits every state of a [`System`], breadth first, so that each schedule is a shortest one.

use super::machine::{Move, Stepper, SystemState};
use super::{Event, MAX_LOCATIONS, MAX_REGISTERS, System};
use hashbrown::HashSet;
use std::collections::VecDeque;

/// The search gives up after this many states.
pub const MAX_STATES: usize = 1_000_000;

/// The values once every wave has ended and every line is written back.
#[derive(Clone, Copy, Debug)]
pub struct Ending {
    /// The last value of each result register.
    pub registers: [u8; MAX_REGISTERS],
    /// The value that memory holds at each location.
    pub memory: [u8; MAX_LOCATIONS],
    state: u32,
}

/// All that a system can do.
pub struct Exploration<'a> {
    system: &'a System,
    /// For each state, the one that it was first reached from, and how.
    origins: Vec<Option<(u32, Move)>>,
    /// Each different ending.
    pub endings: Vec<Ending>,
    /// Whether every state was visited.
    pub is_complete: bool,
}

/// Finds the endings of `system`.
pub fn explore(system: &System) -> Exploration<'_> {
    let mut found = Exploration { system, origins: vec![None], endings: Vec::new(), is_complete: true };
    let mut start = Stepper { system, state: SystemState::default(), log: |_| {} };
    start.settle();
    let (mut seen, mut moves) = (HashSet::new(), Vec::new());
    let mut waiting = VecDeque::from([(0, start.state)]);
    while let Some((number, state)) = waiting.pop_front() {
        if state.has_ended(system) {
            found.endings.push(Ending { registers: state.registers, memory: state.memory(), state: number });
        }
        if found.states() >= MAX_STATES {
            found.is_complete = false;
            continue;
        }
        state.moves(system, &mut moves);
        for step in moves.drain(..) {
            let mut machine = Stepper { system, state: state.clone(), log: |_| {} };
            if machine.make(step) && seen.insert(machine.state.clone()) {
                waiting.push_back((found.states() as u32, machine.state));
                found.origins.push(Some((number, step)));
            }
        }
    }
    found
}

impl Exploration<'_> {
    /// How many states were reached.
    pub fn states(&self) -> usize {
        self.origins.len()
    }

    /// A way to one of the endings.
    pub fn schedule(&self, ending: &Ending) -> Vec<Event> {
        let origin = |state: u32| self.origins[state as usize];
        let moves: Vec<_> = std::iter::successors(origin(ending.state), |&(state, _)| origin(state)).collect();
        let mut events = Vec::new();
        let mut machine =
            Stepper { system: self.system, state: SystemState::default(), log: |event| events.push(event) };
        machine.settle();
        for &(_, step) in moves.iter().rev() {
            machine.make(step);
        }
        events
    }
}
