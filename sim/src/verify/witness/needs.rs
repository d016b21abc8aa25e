//! Has the simulator confirm that a wait or nop is needed, without executing a long path anew for each.
//!
//! Where one producer is awaited in many places, each witness goes on from where the last one branched off. Where many
//! producers have one far consumer, each witness ends where it joins a path that has been shown to lead to the fault.

use super::{BlockRange, DependenceEdge, ProducerEffect, WitnessRunner, in_flight_after, play, stretches_of};
use crate::schedule::WorstCase;
use crate::verify::open::HazardProgress;
use crate::verify::pending::InFlightOp;
use crate::verify::search::{BlockPath, ProgramPoint, Search, SearchState, SearchStep};
use crate::{Op, Program, Wave};
use analysis::flow::{BlockIndex, InstIndex};
use hardware::counters::Claim;
use hardware::hazards::Exposure;
use hashbrown::HashMap;
use smallvec::SmallVec;
use std::collections::BTreeMap;
use std::hash::Hash;

/// A witness that enters this many blocks is remembered.
const LONG_PATH: usize = 32;
const MOST_CHECKPOINTS: usize = 256;

/// What long witnesses leave for later ones.
#[derive(Default)]
pub(super) struct WitnessCache {
    checkpoints: BTreeMap<(ProgramPoint, ProducerEffect), Checkpoint>,
    /// For a claim and a consumer, the blocks from whose start the simulator has taken such an operation to the fault.
    shown_claims: HashMap<(Claim, InstIndex), ShownPaths<InFlightOp>>,
    /// The same for the rule of a hazard and a consumer.
    shown_hazards: HashMap<(u8, InstIndex), ShownPaths<HazardProgress>>,
}

/// The blocks of the paths that lead to one fault, each with what was followed as it stood at the block's start.
type ShownPaths<T> = HashMap<BlockIndex, T>;

/// A wave part of the way along a long witness.
struct Checkpoint {
    wave: Wave,
    /// The last instruction that it has executed, which ends a block.
    after: ProgramPoint,
    /// What is followed, as it stands there: the flight of a claim, or the progress of a hazard.
    followed: (ProducerEffect, InFlightOp),
}

impl WitnessRunner {
    /// Whether the simulator sees the edge's fault, in a program whose wait or nop at `site` is weakened.
    pub fn confirms(&mut self, program: Program, edge: &DependenceEdge, site: InstIndex) -> bool {
        let Some((producer, effect)) = edge.producer.zip(edge.effect) else { return false };
        if self.joins_shown_path(program, edge) == Some(true) {
            return true;
        }
        let resumed = self.cache.checkpoints.remove(&(producer, effect)).and_then(|checkpoint| {
            let path = match checkpoint.followed {
                (ProducerEffect::Claim(claim), flight) => {
                    self.path_in_flight(program, checkpoint.after, &claim, flight, &[edge.consumer])
                }
                (hazard, _) => self.search(program, checkpoint.after, hazard, &[edge.consumer]),
            };
            Some((checkpoint.wave, path?))
        });
        let is_resumed = resumed.is_some();
        let (mut own_wave, path) = resumed.unzip();
        let Some(path) = path.or_else(|| self.search(program, producer, effect, &[edge.consumer])) else {
            return false;
        };
        let mut stretches: SmallVec<[BlockRange; 4]> = stretches_of(program.graph, &path).collect();
        if is_resumed {
            // The checkpoint has executed its block.
            stretches[0].1.start = stretches[0].1.end;
        }
        // In code that has the fault anyway, the shortest path may go round the site.
        let at_site = stretches.iter().position(|(_, insts)| insts.contains(site));
        let at_site = at_site.filter(|_| is_resumed || path.blocks.len() >= LONG_PATH);
        let followed = at_site.and_then(|at_site| self.followed_at(effect, path.blocks.len() - at_site));

        let wave = own_wave.as_mut().unwrap_or_else(|| {
            self.wave.restart(Exposure::ALL);
            &mut self.wave
        });
        let held = if is_resumed { [None; 2] } else { effect.held_queues() };
        let mut schedule = WorstCase::new(&path.blocks, producer.index, held);
        let mut rest = &mut stretches[..];
        if let Some((at_site, followed)) = at_site.zip(followed) {
            // Up to the block of the site, the run is one of the program as it is written.
            play(wave, program, edge, rest[..at_site].iter().cloned(), &mut schedule, None);
            rest = &mut rest[at_site - 1..];
            let (block, executed) = &mut rest[0];
            executed.start = executed.end;
            let checkpoints = &mut self.cache.checkpoints;
            if checkpoints.len() == MOST_CHECKPOINTS {
                checkpoints.pop_first();
            }
            let after = ProgramPoint { block: *block, index: executed.last() };
            checkpoints.insert((producer, effect), Checkpoint { wave: wave.clone(), after, followed });
        }
        let is_seen = play(wave, program, edge, rest.iter().cloned(), &mut schedule, None).is_some();
        if is_seen {
            let WitnessCache { shown_claims, shown_hazards, .. } = &mut self.cache;
            match effect {
                ProducerEffect::Claim(claim) => {
                    self.flights.remember_end(program, site, shown_claims, (claim, path.to))
                }
                ProducerEffect::Hazard(rule, _) => {
                    self.hazards.remember_end(program, site, shown_hazards, (rule, path.to))
                }
            }
        }
        is_seen
    }

    /// What the last search followed, at the start of the block that has `blocks_after` more after it on its path.
    fn followed_at(&self, effect: ProducerEffect, blocks_after: usize) -> Option<(ProducerEffect, InFlightOp)> {
        Some(match effect {
            ProducerEffect::Claim(_) => (effect, self.flights.hit_path().nth(blocks_after)?.1),
            ProducerEffect::Hazard(rule, _) => {
                (ProducerEffect::Hazard(rule, self.hazards.hit_path().nth(blocks_after)?.1), InFlightOp::default())
            }
        })
    }

    /// Whether the simulator takes the edge's operation or hazard to a block from which the fault has been shown.
    /// There is no answer if no such block is on its way.
    fn joins_shown_path(&mut self, program: Program, edge: &DependenceEdge) -> Option<bool> {
        let (producer, effect) = edge.producer.zip(edge.effect)?;
        let path = match effect {
            ProducerEffect::Claim(claim) => {
                let shown = self.cache.shown_claims.get(&(claim, edge.consumer))?;
                let passes = |flight, op: Op| in_flight_after(program.counters, &claim, flight, op);
                self.flights.path_to_shown(program, (producer, InFlightOp::default()), edge.consumer, shown, passes)?
            }
            ProducerEffect::Hazard(rule, origin) => {
                let shown = self.cache.shown_hazards.get(&(rule, edge.consumer))?;
                let passes = |progress: HazardProgress, op: Op| progress.after(program.hazards, op);
                self.hazards.path_to_shown(program, (producer, origin), edge.consumer, shown, passes)?
            }
        };
        self.wave.restart(Exposure::ALL);
        let mut schedule = WorstCase::new(&path.blocks, producer.index, effect.held_queues());
        let before_join = stretches_of(program.graph, &path).take(path.blocks.len());
        play(&mut self.wave, program, edge, before_join, &mut schedule, None);
        Some(match self.followed_at(effect, 0)?.0 {
            ProducerEffect::Claim(claim) => self.wave.has_in_flight(producer.index, &claim),
            ProducerEffect::Hazard(_, HazardProgress::Marked { rule, mark }) => {
                self.wave.has_mark(producer.index, rule, mark)
            }
            // Wait states run out long before a path is worth remembering.
            ProducerEffect::Hazard(_, HazardProgress::Timed { .. }) => false,
        })
    }
}

impl<T: SearchState> Search<T> {
    /// Remembers under `fault` the part of the last search's path that lies beyond the weakened `site`, if that is long.
    fn remember_end<K: Eq + Hash>(
        &self,
        program: Program,
        site: InstIndex,
        shown: &mut HashMap<K, ShownPaths<T>>,
        fault: K,
    ) {
        let end = || self.hit_path_beyond(program.graph, site);
        if end().nth(LONG_PATH).is_some() {
            shown.entry(fault).or_default().extend(end());
        }
    }

    /// The shortest way from a producer to the start of a block of `shown`, unless `consumer` itself is nearer.
    fn path_to_shown(
        &mut self,
        program: Program,
        (producer, start): (ProgramPoint, T),
        consumer: InstIndex,
        shown: &ShownPaths<T>,
        passes: impl Fn(T, Op) -> Option<T>,
    ) -> Option<BlockPath> {
        let enter = |block: BlockIndex, state: T| match shown.get(&block) {
            Some(shown) if state.covers(shown) => SearchStep::Hit((true, program.graph.blocks[block].insts.start)),
            _ => SearchStep::Continues(state),
        };
        let (has_joined, path) = self.run(program, producer, start, enter, |state, op| {
            if op.step.index == consumer {
                return SearchStep::Hit(false);
            }
            passes(state, op).map_or(SearchStep::Ends, SearchStep::Continues)
        })?;
        has_joined.then_some(path)
    }
}
