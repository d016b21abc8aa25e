//! Pipeline hazards: the rules that wait states, ALU waits and other mitigations serve.
//!
//! Take each instruction of a path in this order:
//!
//! 1. It may be the consumer of an open hazard, for the rules in [`Roles::consumes`].
//! 2. It gives its wait states to the open [`Span::WaitStates`] hazards, with those of any stall ([`Distance`]), and
//!    passes each [`Mark`].
//! 3. It is the producer of new hazards, for the rules in [`Roles::produces`].
//! 4. It changes the [`Exposure`].
//!
//! Nothing is open where a function starts, but for [`Hazards::open_at_entry`], or after a call to
//! unknown code.

mod alu_waits;
pub mod clauses;
mod coexecution;
mod expert;
mod gcn;
mod gfx10;
mod gfx11;
mod gfx12;
mod interlock;
pub mod layout;
mod live_marks;
mod matrix;
pub mod mitigations;
pub mod operands;
mod pairs;
mod replay;
mod rule;
mod scalar_writes;
mod tags;
mod vopd;

use crate::set_bits;
pub use alu_waits::{AluField, AluWaits};
use analysis::flow::{Exit, Graph, InstIndex, Step};
use decoder::{Inst, Setting, Stepping, Target, Traits};
pub use interlock::{Distance, Interlock, MATRIX_STALL, MatrixPipeline};
pub(super) use interlock::{holds_up_packed_f32, waits_for_mfma};
use live_marks::MarkTable;
pub(super) use matrix::hides_older_mfma;
pub use matrix::{LONGEST_RULE, OLDER_MFMA, mfma_passes};
use pairs::RelatedPairs;
pub(super) use rule::Precondition;
pub use rule::{Cure, Mark, Rule, Shortfall, Sources, Span, longest_nop, nops, wait_states};
pub use scalar_writes::Exposure;
use std::sync::OnceLock;

pub(super) static ALL_CITED: [&[&super::Citation]; 6] =
    [clauses::CITED, interlock::CITED, layout::CITED, matrix::CITED, mitigations::CITED, operands::CITED];

/// The rules that can apply on a target.
///
/// ```
/// let has_rule = |chip: &str, name| -> Result<bool, Box<dyn std::error::Error>> {
///     Ok(hardware::hazards::rules(&chip.parse()?).any(|rule| rule.citation.name == name))
/// };
/// assert!(has_rule("gfx1250", "wmma-coexec-valu")?);
/// assert!(!has_rule("gfx950", "wmma-coexec-valu")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn rules(target: &Target) -> impl Iterator<Item = &'static Rule> {
    let tables = [
        gcn::RULES,
        matrix::RULES,
        replay::RULES,
        gfx10::RULES,
        gfx11::RULES,
        vopd::RULES,
        scalar_writes::RULES,
        coexecution::RULES,
        gfx12::RULES,
        expert::RULES,
    ];
    let possible = |rule: &&Rule| {
        (target.is_in(rule.families) || rule.feature.is_some_and(|feature| target.has(feature)))
            && (!rule.needs_wave64 || target.is_wave64())
            && (rule.needs != Precondition::Xnack || target.xnack != Setting::Off)
            && (rule.needs != Precondition::SteppingA0 || target.stepping != Some(Stepping::B0))
    };
    tables.into_iter().flatten().filter(possible)
}

/// Some of the rules of a [`Hazards`], by their numbers there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RuleSet(u64);

impl RuleSet {
    /// Whether it holds no rule.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    /// Whether it holds a rule.
    #[inline]
    pub fn contains(self, rule: u8) -> bool {
        self.0 >> rule & 1 != 0
    }

    /// The rules that both hold.
    #[inline]
    #[must_use]
    pub fn common(self, other: RuleSet) -> RuleSet {
        RuleSet(self.0 & other.0)
    }

    /// Adds a rule.
    pub fn insert(&mut self, rule: u8) {
        self.0 |= 1 << rule;
    }

    /// The numbers of its rules.
    #[inline]
    pub fn iter(self) -> impl Iterator<Item = u8> {
        set_bits(self.0)
    }
}

/// The part that an instruction may play in each rule.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Roles {
    /// The rules whose producer it may be.
    pub produces: RuleSet,
    /// The rules whose consumer it may be.
    pub consumes: RuleSet,
    /// The rules whose marks it is sure to leave as they are.
    pub leaves_alone: RuleSet,
    /// The most wait states that any of `produces` asks for.
    pub window: u8,
    /// The most that any of `consumes` asks for.
    pub reach: u8,
    /// The wait states that it is sure to give.
    pub wait_states: u8,
    /// Whether VSKIP may skip it. If that doesn't, it gives a wait state.
    pub may_be_skipped: bool,
    /// Whether it may turn VSKIP on.
    may_set_vskip: bool,
    /// The matrix pipeline that it waits for, and how long it keeps it.
    pub interlock: Option<Interlock>,
    /// Whether it is an SALU that may read an SGPR which a VALU has read before (`sgpr-read`).
    pub reads_exposed: bool,
}

impl Roles {
    fn add(&mut self, other: Roles) {
        self.produces.0 |= other.produces.0;
        self.consumes.0 |= other.consumes.0;
        self.window = self.window.max(other.window);
        self.reach = self.reach.max(other.reach);
    }
}

/// The hazard rules that a graph can break, and each instruction's part in them.
#[derive(Debug)]
pub struct Hazards<'a> {
    graph: &'a Graph,
    rules: Vec<&'static Rule>,
    by_tag: [Roles; 64],
    used_tags: u64,
    roles: Vec<Roles>,
    timed: RuleSet,
    related: RelatedPairs,
    /// The rules whose marks are taken from `live_marks`.
    pruned: RuleSet,
    live_marks: OnceLock<MarkTable>,
    /// The rules that name the instructions which can change their marks, with the tags of those.
    changed_by: Vec<(RuleSet, u64)>,
    at_entry: Roles,
    expert_mode: bool,
    /// The tags that some instruction of the graph has.
    present: u64,
}

impl<'a> Hazards<'a> {
    /// Picks the rules. One that lacks a producer or a consumer in the graph is left out, unless
    /// other code may supply it.
    pub fn new(graph: &'a Graph) -> Hazards<'a> {
        Hazards::among(graph, rules(&graph.target))
    }

    /// No rules, for a graph that is known to break none.
    pub fn none(graph: &'a Graph) -> Hazards<'a> {
        Hazards::among(graph, std::iter::empty())
    }

    fn among(graph: &'a Graph, rules: impl Iterator<Item = &'static Rule>) -> Hazards<'a> {
        let mut tags: Vec<u64> = graph.insts.iter().map(tags::tags_of).collect();
        vopd::tag_exposed_pairs(graph, &mut tags);
        let present = tags.iter().fold(0, |all, tags| all | tags);
        let is_closed = graph.blocks.iter().all(|block| matches!(block.exit, Exit::Local | Exit::End));
        let expert_mode = present & tags::SETREG != 0 && graph.insts.iter().any(expert::enters_expert_mode);
        let can_break = |rule: &&Rule| {
            let given = match rule.needs {
                Precondition::Some(tags) => present & tags != 0 || !is_closed,
                Precondition::ExpertMode => expert_mode,
                _ => true,
            };
            given && rule.producers & present != 0 && (rule.consumers & present != 0 || !is_closed)
        };
        let mut hazards = Hazards {
            graph,
            rules: rules.filter(can_break).collect(),
            by_tag: [Roles::default(); 64],
            used_tags: 0,
            roles: Vec::new(),
            timed: RuleSet::default(),
            related: RelatedPairs::new(graph.insts.len()),
            pruned: RuleSet::default(),
            live_marks: OnceLock::new(),
            changed_by: Vec::new(),
            at_entry: Roles::default(),
            expert_mode,
            present,
        };
        hazards.index_rules();
        let roles = graph.insts.iter().zip(tags).map(|(inst, tags)| hazards.roles_by_tags(inst, tags));
        hazards.roles = roles.collect();
        for reader in scalar_writes::exposed_reads(graph) {
            hazards.roles[reader].reads_exposed = true;
        }
        hazards
    }

    fn index_rules(&mut self) {
        // A lookahead is worth its time only where every VALU leaves marks. Past a gap, the graph may lack paths.
        let has_many_marks = self.expert_mode || self.present & tags::EXPOSED_PAIR != 0;
        let prunes = has_many_marks && self.graph.gaps.is_empty();
        for (number, rule) in self.rules.iter().enumerate() {
            let this = RuleSet(1 << number);
            let mut as_producer = Roles { produces: this, ..Roles::default() };
            if let Span::WaitStates { most, .. } = rule.span {
                as_producer.window = most;
                self.timed.0 |= this.0;
            }
            if rule.changed_by != tags::ANY {
                self.changed_by.push((this, rule.changed_by));
            }
            if prunes && rule.is_prunable {
                self.pruned.0 |= this.0;
            }
            if rule.needs == Precondition::NoProducer {
                self.at_entry.add(as_producer);
            }
            let as_consumer = Roles { consumes: this, reach: as_producer.window, ..Roles::default() };
            for (tags, roles) in [(rule.producers, as_producer), (rule.consumers, as_consumer)] {
                set_bits(tags).for_each(|tag| self.by_tag[usize::from(tag)].add(roles));
                self.used_tags |= tags;
            }
        }
    }

    fn roles_by_tags(&self, inst: &Inst, tags: u64) -> Roles {
        let mut roles = Roles {
            wait_states: wait_states(&self.graph.target, inst),
            may_be_skipped: inst.is(Traits::MAY_BE_SKIPPED),
            may_set_vskip: tags & (tags::SETS_STATE | tags::SETREG) != 0,
            ..Roles::default()
        };
        set_bits(tags & self.used_tags).for_each(|tag| roles.add(self.by_tag[usize::from(tag)]));
        for (rule, changers) in &self.changed_by {
            if tags & changers == 0 {
                roles.leaves_alone.0 |= rule.0;
            }
        }
        if self.present & tags::MFMA != 0 {
            roles.interlock = Interlock::of(&self.graph.target, inst);
        }
        if inst.is(Traits::MFMA) {
            roles.window = roles.window.min(matrix::longest_after(&self.graph.target, inst));
        }
        roles
    }

    /// The graph that these rules were picked for.
    #[inline]
    pub fn graph(&self) -> &'a Graph {
        self.graph
    }

    /// Whether the graph can break any rule.
    #[inline]
    pub fn has_rules(&self) -> bool {
        !self.rules.is_empty()
    }

    /// Whether it can break a [`Span::Until`] rule.
    pub fn has_marks(&self) -> bool {
        self.rules.len() > self.timed.0.count_ones() as usize
    }

    /// Whether some rule may depend on the [`Exposure`].
    #[inline]
    pub fn tracks_exposure(&self) -> bool {
        self.has_rules() && Exposure::matters(&self.graph.target)
    }

    /// A rule, by its number.
    #[inline]
    pub fn rule(&self, number: u8) -> &'static Rule {
        self.rules[usize::from(number)]
    }

    /// The [`Span::WaitStates`] rules among `rules`.
    #[inline]
    pub fn timed(&self, rules: RuleSet) -> RuleSet {
        rules.common(self.timed)
    }

    /// Those of `rules`, which count wait states from the instruction at `producer`, that `consumer` may break.
    #[inline]
    pub fn at_stake(&self, producer: InstIndex, rules: RuleSet, consumer: Step, roles: &Roles) -> RuleSet {
        let rules = rules.common(roles.consumes);
        // What is remembered doesn't hold for another form of either instruction, nor for the start of a function.
        let are_as_written = || {
            std::ptr::eq(consumer.inst, &self.graph.insts[consumer.index])
                && self.roles(producer).produces.common(rules) == rules
        };
        let find = || self.are_related(producer, consumer.index);
        let is_apart =
            rules.is_empty() || are_as_written() && !self.related.may_be_related(producer, consumer.index, find);
        if is_apart { RuleSet::default() } else { rules }
    }

    /// Whether some rule asks for wait states between two instructions of the graph.
    fn are_related(&self, producer: InstIndex, consumer: InstIndex) -> bool {
        let rules = self.roles(producer).produces.common(self.roles(consumer).consumes);
        let [producer, consumer] = [producer, consumer].map(|index| &self.graph.insts[index]);
        let asks = |rule| match self.rule(rule).span {
            Span::WaitStates { need, .. } => need(&self.graph.target, producer, consumer).is_some(),
            Span::Until { .. } => false,
        };
        (!producer.is(Traits::MFMA) || matrix::may_follow_too_soon(producer, consumer)) && rules.iter().any(asks)
    }

    /// The [`Span::Until`] rules among `rules`.
    #[inline]
    pub fn untimed(&self, rules: RuleSet) -> RuleSet {
        RuleSet(rules.0 & !self.timed.0)
    }

    /// Gives `found` the marks that a step with these roles leaves, each with its rule. It may leave out those that
    /// decide no fault and no verdict, on any path and however the graph's waits and nops are weakened or added to.
    #[inline]
    pub fn marks_left_by(&self, step: Step, roles: &Roles, exposure: &Exposure, mut found: impl FnMut(u8, Mark)) {
        for rule in self.untimed(roles.produces).iter() {
            if self.pruned.contains(rule) {
                let live = self.live_marks.get_or_init(|| MarkTable::live(self)).at(step.index);
                live.iter().filter(|&&(its_rule, _)| its_rule == rule).for_each(|&(_, mark)| found(rule, mark));
            } else if let Span::Until { start, .. } = self.rule(rule).span {
                start(&self.graph.target, step.inst, exposure, &mut |mark| found(rule, mark));
            }
        }
    }

    /// Whether [`Hazards::marks_left_by`] may give any mark for the instruction at `index`.
    pub fn may_leave_marks(&self, index: InstIndex) -> bool {
        let has_live_marks = || !self.live_marks.get_or_init(|| MarkTable::live(self)).at(index).is_empty();
        self.untimed(self.roles(index).produces).iter().any(|rule| !self.pruned.contains(rule) || has_live_marks())
    }

    /// What a mark of a [`Span::Until`] rule has become after an instruction with these roles, unless that ends it.
    #[inline]
    pub fn mark_after(&self, rule: u8, mark: Mark, inst: &Inst, roles: &Roles) -> Option<Mark> {
        if roles.leaves_alone.contains(rule) {
            return Some(mark);
        }
        let rule = self.rule(rule);
        let Span::Until { pass, .. } = rule.span else { return None };
        if roles.reads_exposed && (rule.ends_at_exposed_read)(mark, inst) {
            return None;
        }
        pass(&self.graph.target, mark, inst)
    }

    /// The part of an instruction of the graph.
    #[inline]
    pub fn roles(&self, index: InstIndex) -> &Roles {
        &self.roles[index]
    }

    /// The part of any other instruction, in the rules that were picked.
    pub fn roles_of(&self, inst: &Inst) -> Roles {
        self.roles_by_tags(inst, tags::tags_of(inst))
    }

    /// The part that the start of the function plays: it is a producer for the rules that want
    /// some instruction directly before their consumer. Those ignore what their producer is.
    pub fn open_at_entry(&self) -> Roles {
        self.at_entry
    }

    /// Whether the function turns on gfx12's expert scheduling.
    pub fn is_in_expert_mode(&self) -> bool {
        self.expert_mode
    }
}
