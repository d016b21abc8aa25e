//! The hazards that are open along the one path that a wave has taken.

use super::{Breach, Violation};
use crate::program::{Op, Plain};
use analysis::flow::{Exit, InstIndex};
use hardware::hazards::{Exposure, Hazards, LONGEST_RULE, Mark, MatrixPipeline, Roles, RuleSet, Span};

/// An instruction that some rule may still count wait states from.
#[derive(Clone, Copy)]
struct RecentProducer {
    index: InstIndex,
    rules: RuleSet,
    window: u8,
    /// The wait-state clock just after it, and later by the stalls that don't count for it.
    clock: u64,
    /// Whether it came after the latest MFMA. Only the others are sure of a stall.
    follows_mfma: bool,
}

impl RecentProducer {
    /// The clock at which its hazards are over.
    fn end(&self) -> u64 {
        self.clock + u64::from(self.window)
    }
}

/// Each producer that is kept comes at least one wait state after the last, so of this many some are over.
const MOST_RECENT: usize = 2 * LONGEST_RULE as usize;

#[derive(Clone, Default)]
pub(super) struct Window {
    /// The wait states since the start.
    clock: u64,
    /// The clock at which the last hazard that counts wait states is over.
    quiet_at: u64,
    /// The oldest first. Those that are over are dropped now and then.
    recent: Vec<RecentProducer>,
    /// The matrix pipeline as it stood just after the latest MFMA, and the clock then.
    pipeline: (MatrixPipeline, u64),
    /// The rule, the mark and its producer.
    marks: Vec<(u8, Mark, InstIndex)>,
    exposure: Exposure,
}

impl Window {
    pub fn reset(&mut self, exposure: Exposure) {
        (self.quiet_at, self.exposure, self.pipeline.0) = (0, exposure, MatrixPipeline::default());
        self.recent.clear();
        self.marks.clear();
    }

    pub fn has_mark(&self, producer: InstIndex, rule: u8, mark: Mark) -> bool {
        self.marks.contains(&(rule, mark, producer))
    }

    /// `escapes_vskip` says that the instruction issues though VSKIP might have skipped it, and so is a wait state.
    #[inline]
    pub fn step(&mut self, hazards: &Hazards, op: Op, escapes_vskip: bool, report: &mut impl FnMut(Violation)) {
        let target = &hazards.graph().target;
        if op.roles.interlock.is_some() {
            self.stall(op.roles);
        }
        if self.clock < self.quiet_at && !hazards.timed(op.roles.consumes).is_empty() {
            self.check_wait_states(hazards, op, report);
        }
        if !self.marks.is_empty() {
            self.pass_marks(hazards, op, report);
        }
        let passed = op.roles.wait_states + u8::from(escapes_vskip);
        self.clock += u64::from(passed);
        // Of the producers with no wait state between them only the first is kept, or they would crowd it out.
        if passed > 0 || self.recent.last().is_none_or(|last| last.clock != self.clock) {
            self.open(op.step.index, hazards.timed(op.roles.produces), op.roles.window);
        }
        if op.roles.interlock.is_some_and(|interlock| interlock.holds_pipeline()) {
            self.pipeline = (MatrixPipeline::default().after(op.roles), self.clock);
            self.recent.iter_mut().for_each(|producer| producer.follows_mfma = false);
        }
        let leave_mark = |rule, mark| self.marks.push((rule, mark, op.step.index));
        hazards.marks_left_by(op.step, op.roles, &self.exposure, leave_mark);
        if hazards.tracks_exposure() {
            self.exposure.step(target, op.step);
        }
        if op.step.exit == Exit::UnknownCall {
            self.reset(self.exposure);
        }
    }

    /// Lets the wait states pass for which a busy matrix pipeline holds an instruction with these roles back.
    fn stall(&mut self, roles: &Roles) {
        let (pipeline, since) = self.pipeline;
        let elapsed = u8::try_from(self.clock - since).unwrap_or(u8::MAX);
        let stall = u64::from(pipeline.later(elapsed).stall(roles));
        if stall == 0 {
            return;
        }
        self.clock += stall;
        for younger in self.recent.iter_mut().filter(|producer| producer.follows_mfma) {
            younger.clock += stall;
            self.quiet_at = self.quiet_at.max(younger.end());
        }
    }

    /// Takes in a plain instruction, unless it has to be checked. Tells whether it did.
    #[inline(always)]
    pub fn step_plain(&mut self, index: InstIndex, plain: &Plain) -> bool {
        let is_clear = self.marks.is_empty() && !(plain.is_consumer && self.clock < self.quiet_at);
        if is_clear {
            self.clock += 1;
            self.open(index, plain.produces, plain.window);
        }
        is_clear
    }

    /// Starts to count wait states from the instruction that has just passed.
    #[inline(always)]
    fn open(&mut self, index: InstIndex, rules: RuleSet, window: u8) {
        if window > 0 {
            if self.recent.len() == MOST_RECENT {
                self.drop_past();
            }
            let producer = RecentProducer { index, rules, window, clock: self.clock, follows_mfma: true };
            self.recent.push(producer);
            self.quiet_at = self.quiet_at.max(producer.end());
        }
    }

    /// Drops the producers whose hazards are over.
    fn drop_past(&mut self) {
        // Which they are is hard to predict, so this has no branch on it.
        let mut kept = 0;
        for at in 0..self.recent.len() {
            let producer = self.recent[at];
            self.recent[kept] = producer;
            kept += usize::from(producer.end() > self.clock);
        }
        self.recent.truncate(kept);
    }

    fn check_wait_states(&mut self, hazards: &Hazards, op: Op, report: &mut impl FnMut(Violation)) {
        let graph = hazards.graph();
        self.drop_past();
        for &RecentProducer { index, rules, clock, .. } in self.recent.iter().rev() {
            let passed = self.clock - clock;
            if passed >= u64::from(op.roles.reach) {
                break;
            }
            for rule in hazards.at_stake(index, rules, op.step, op.roles).iter() {
                if let Span::WaitStates { most, need } = hazards.rule(rule).span
                    && passed < u64::from(most)
                    && let Some((needed, _)) = need(&graph.target, &graph.insts[index], op.step.inst)
                    && passed < u64::from(needed)
                {
                    let breach = Breach::WaitStates { rule, passed: passed as u8, needed };
                    report(Violation { producer: index, consumer: op.step.index, breach });
                }
            }
        }
    }

    fn pass_marks(&mut self, hazards: &Hazards, op: Op, report: &mut impl FnMut(Violation)) {
        let target = &hazards.graph().target;
        self.marks.retain_mut(|(rule, mark, producer)| {
            let Span::Until { clash, .. } = hazards.rule(*rule).span else { return false };
            if op.roles.consumes.contains(*rule)
                && let sources = clash(target, *mark, op.step)
                && !sources.is_empty()
            {
                report(Violation {
                    producer: *producer,
                    consumer: op.step.index,
                    breach: Breach::Open { rule: *rule, sources },
                });
            }
            hazards.mark_after(*rule, *mark, op.step.inst, op.roles).map(|next| *mark = next).is_some()
        });
        // Marks that never end would pile up. Of equal ones the oldest stays, which a witness follows.
        if self.marks.len() >= 64 && self.marks.len() == self.marks.capacity() {
            self.marks.sort_by_key(|&(rule, mark, _)| (rule, mark));
            self.marks.dedup_by_key(|&mut (rule, mark, _)| (rule, mark));
        }
    }
}
