//! A function with the hardware facts of each instruction, and perhaps some waits changed.

mod plain;

pub(crate) use plain::Plain;

use analysis::flow::{BlockIndex, Exit, Graph, InstIndex, Step};
use decoder::Inst;
use hardware::counters::{Counters, Waits};
use hardware::hazards::{Hazards, Roles};
use hardware::timing::{Cost, Timing};

/// What the target description says of each instruction of a graph.
pub struct Facts<'a> {
    counters: Counters<'a>,
    hazards: Hazards<'a>,
    costs: Vec<Cost>,
    plain: Vec<Option<Plain>>,
}

impl<'a> Facts<'a> {
    /// Looks the facts up.
    pub fn new(graph: &'a Graph) -> Facts<'a> {
        let timing = Timing::of(&graph.target);
        let costs = graph.insts.iter().map(|inst| timing.cost(&graph.target, inst)).collect();
        let mut facts =
            Facts { counters: Counters::new(graph), hazards: Hazards::new(graph), costs, plain: Vec::new() };
        facts.find_plain();
        facts
    }

    /// Has a wave check no hazard, for a graph that is known to have none.
    pub(crate) fn leave_hazards_out(&mut self) {
        self.hazards = Hazards::none(self.counters.graph());
        self.find_plain();
    }

    fn find_plain(&mut self) {
        let program = self.program();
        let interlocks = Timing::of(&program.graph.target).interlocks;
        let plain = |(index, inst)| Plain::of(program, index, inst, interlocks);
        self.plain = InstIndex::enumerate(&program.graph.insts).map(plain).collect();
    }

    /// The counter facts if no flat access reaches LDS; see [`Counters::if_flat_is_global`].
    pub fn if_flat_is_global(&self) -> Option<Counters<'a>> {
        self.counters.if_flat_is_global()
    }

    /// The function as it is written.
    pub fn program(&self) -> Program<'_> {
        let Facts { counters, hazards, costs, plain } = self;
        Program { graph: counters.graph(), counters, hazards, costs, plain, patches: &[], assumes_repairs: true }
    }
}

/// A wait or nop in another form, or deleted.
#[derive(Clone, Debug)]
pub struct Patch {
    /// Its place in the graph.
    pub index: InstIndex,
    form: Option<(Inst, Waits, Roles, Cost)>,
}

impl Patch {
    /// The new form, unless it is deleted.
    pub fn inst(&self) -> Option<&Inst> {
        self.form.as_ref().map(|form| &form.0)
    }

    fn op<'a>(&'a self, step: Step<'a>) -> Option<Op<'a>> {
        let (inst, waits, roles, cost) = self.form.as_ref()?;
        Some(Op { step: Step { inst, ..step }, waits, roles, cost })
    }
}

/// Something to simulate or analyse.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    /// Its instructions and paths.
    pub graph: &'a Graph,
    /// Its counter facts.
    pub counters: &'a Counters<'a>,
    /// Its hazard rules.
    pub hazards: &'a Hazards<'a>,
    costs: &'a [Cost],
    pub(crate) plain: &'a [Option<Plain>],
    patches: &'a [Patch],
    /// Whether the search for faults goes on from each as if it were repaired.
    pub(crate) assumes_repairs: bool,
}

/// An instruction on a path, with those facts that a patch can change.
#[derive(Clone, Copy)]
pub struct Op<'a> {
    /// The instruction, with its place and how control leaves it.
    pub step: Step<'a>,
    /// What it waits for.
    pub waits: &'a Waits,
    /// Its part in the hazard rules.
    pub roles: &'a Roles,
    /// What it costs.
    pub cost: &'a Cost,
}

impl<'a> Program<'a> {
    /// A patch that gives a wait or nop another form, or deletes it.
    pub fn patch(&self, index: InstIndex, inst: Option<Inst>) -> Patch {
        let target = &self.graph.target;
        let with_facts = |inst: Inst| {
            (inst, Waits::of(target, &inst), self.hazards.roles_of(&inst), Timing::of(target).cost(target, &inst))
        };
        Patch { index, form: inst.map(with_facts) }
    }

    /// The same function with these patches, which are sorted by index.
    #[must_use]
    pub fn patched(self, patches: &'a [Patch]) -> Program<'a> {
        Program { patches, ..self }
    }

    /// The same function under other assumptions about its counters.
    #[must_use]
    pub fn with_counters(self, counters: &'a Counters<'a>) -> Program<'a> {
        Program { counters, ..self }
    }

    /// The same instructions in the blocks of another graph of them.
    pub(crate) fn with_blocks_of(self, graph: &'a Graph) -> Program<'a> {
        Program { graph, ..self }
    }

    /// What executes at a step; nothing, if a patch deletes it.
    #[inline(always)]
    pub fn op(&self, step: Step<'a>) -> Option<Op<'a>> {
        if let [first, ..] = self.patches
            && first.index <= step.index
            && let Ok(found) = self.patches.binary_search_by_key(&step.index, |patch| patch.index)
        {
            return self.patches[found].op(step);
        }
        Some(self.as_written(step))
    }

    /// What executes at a step if no patch changes it.
    #[inline(always)]
    pub fn as_written(&self, step: Step<'a>) -> Op<'a> {
        let waits = &self.counters.effect(step.index).waits;
        Op { step, waits, roles: self.hazards.roles(step.index), cost: self.cost(step.index) }
    }

    /// The short cut through an instruction that is plain, is not patched and meets no other code.
    #[inline]
    pub(crate) fn plain_of(&self, Op { step, .. }: Op) -> Option<&'a Plain> {
        let is_as_written = std::ptr::eq(step.inst, &self.graph.insts[step.index]);
        self.plain[step.index].as_ref().filter(|_| is_as_written && step.exit == Exit::Local)
    }

    /// The cost of an instruction as it is written.
    #[inline]
    pub(crate) fn cost(&self, index: InstIndex) -> &'a Cost {
        &self.costs[index]
    }

    /// The first patched instruction from `index` on; past all others if there is none.
    #[inline]
    pub(crate) fn next_patched(&self, index: InstIndex) -> InstIndex {
        self.patches
            .get(self.patches.partition_point(|patch| patch.index < index))
            .map_or(InstIndex::MAX, |patch| patch.index)
    }

    /// What executes in a block.
    #[inline]
    pub fn ops(self, block: BlockIndex) -> impl Iterator<Item = Op<'a>> {
        let start = self.graph.blocks[block].insts.start;
        let mut patches = &self.patches[self.patches.partition_point(|patch| patch.index < start)..];
        let mut steps = self.graph.steps(block);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                loop {
                    let step = steps.next()?;
                    let Some((patch, rest)) = patches.split_first().filter(|(patch, _)| patch.index == step.index)
                    else {
                        return Some(self.as_written(step));
                    };
                    patches = rest;
                    if let Some(op) = patch.op(step) {
                        return Some(op);
                    }
                }
            },
        )
    }
}
