//! Lowers one unit: tries each way to scratch that is open to it, and keeps the one with the fewest instructions.

use super::base::{self, Addressing, Base, ScratchWords};
use super::budget::{Budget, Registers};
use super::flow::Flow;
use super::homes::{self, Homes};
use super::layout::{Frame, Layout};
use super::reach::{self, SlotId, slot_id};
use super::root::{Origin, Root, STACK_POINTER};
use super::routes::Move;
use super::scavenger::{Blocked, Failure, Writer};
use super::setup::{self, Initial, Scheme};
use super::{Action, Error, Lowering, Refusal, Request, Route, Setup, constants, parse_all, stack};
use decoder::{Feature, Module, Reg, RegSet, Regs, Role, Target, Unit};
use hashbrown::HashSet;
use std::collections::BTreeMap;

/// What all attempts at one unit share.
struct Lowerer<'a> {
    module: &'a Module,
    target: Target,
    flow: Flow<'a>,
    /// What is left once the slots have their homes.
    registers: Registers<'a>,
    homes: BTreeMap<SlotId, Homes>,
    broadcasts: HashSet<(u64, u32)>,
    /// The words that each frame keeps for borrowed VGPRs.
    spares: BTreeMap<Frame, u32>,
}

/// One lowering of the unit, as it grows.
struct Attempt<'a> {
    layout: &'a Layout,
    /// None if the hardware sets up scratch, or if the unit needs none.
    scheme: Option<Scheme>,
    registers: Registers<'a>,
    /// The values that lead to scratch at each request.
    values: BTreeMap<u64, ScratchWords>,
    uses_vcc: bool,
    lowering: Lowering,
}

/// Why an attempt failed, and at which request.
type Failed = (Failure, u64);

pub(super) fn lower(module: &Module, sizes: &[u32], roots: &[Root], lowering: &mut Lowering) -> Result<(), Error> {
    let (target, budgets) = (roots[0].graph.target, roots.iter().map(Budget::of).collect::<Vec<_>>());
    let mut flow = Flow::new(module, roots, &budgets);
    let broadcasts = reach::check_paths(module, &flow)?;
    for address in roots.iter().flat_map(|root| &root.graph.addresses).filter(|at| !flow.sites.contains_key(at)) {
        if let Some((&request, function)) = module.frame_requests.get(address).zip(module.function_at(*address)) {
            reach::check_dead(module, function, *address, request)?;
            lowering.code.entry(*address).or_default();
        }
    }
    let Some(&first) = flow.sites.keys().next() else { return Ok(()) };
    if roots.iter().any(|root| root.graph.target.wave != target.wave) {
        let why = "both wave32 and wave64 kernels run this code";
        return Err(Refusal::Operand(module.frame_requests[&first].regs, why).at(first));
    }
    let mut registers = Registers { target, budgets: &budgets, used: Default::default() };
    let homes = homes::assign(module, &mut flow, &mut registers);
    let best = Lowerer { module, target, flow, registers, homes, broadcasts, spares: BTreeMap::new() }.best(sizes)?;
    lowering.code.extend(best.code);
    lowering.beside.extend(best.beside);
    lowering.kernels.extend(best.kernels);
    lowering.stacks.extend(best.stacks);
    lowering.routes.extend(best.routes);
    Ok(())
}

fn length(lowering: &Lowering) -> usize {
    lowering.code.values().chain(lowering.kernels.iter().map(|setup| &setup.prologue)).map(Vec::len).sum()
}

impl Lowerer<'_> {
    fn frame(&self, address: u64) -> Frame {
        Frame::of(self.flow.roots, self.module.function_at(address).unwrap_or(usize::MAX))
    }

    fn best(mut self, sizes: &[u32]) -> Result<Lowering, Error> {
        let (mut done, mut refusal) = (Vec::new(), Refusal::Internal("no scheme was tried".to_owned()).at(0));
        loop {
            let layout = match Layout::new(self.flow.roots, sizes, &self.homes, &self.spares) {
                Ok(layout) => layout,
                Err(error) => return done.into_iter().min_by_key(length).ok_or(error),
            };
            let mut lacking = None;
            for scheme in self.schemes(&layout) {
                match self.attempt(&layout, scheme) {
                    Ok(lowering) => done.push(lowering),
                    Err((Failure::NeedsSpare, address)) => lacking = Some(self.frame(address)),
                    // The last scheme asks the least of the code, so its refusal says the most.
                    Err((Failure::Refused(cause), address)) => refusal = cause.at(address),
                }
            }
            // A scheme that lacks only a spare word may yet be the best.
            let Some(frame) = lacking else { return done.into_iter().min_by_key(length).ok_or(refusal) };
            *self.spares.entry(frame).or_default() += 1;
        }
    }

    /// The requests that may touch scratch, with their nodes.
    fn in_scratch(&self) -> impl Iterator<Item = (u64, &[usize])> {
        let may_touch = |&(address, request, _): &(u64, Request, _)| {
            self.homes[&slot_id(self.module, address, request)].uses_scratch()
                || self.spares.contains_key(&self.frame(address))
        };
        self.flow.requests().filter(may_touch).map(|(address, _, nodes)| (address, nodes))
    }

    fn schemes(&self, layout: &Layout) -> Vec<Option<Scheme>> {
        if layout.frames.is_empty() || self.target.has(Feature::ArchitectedScratch) {
            return vec![None];
        }
        let buffer = [Some(Scheme::Shared(Addressing::Resource))].into_iter();
        let flat = [Some(Scheme::Shared(Addressing::FlatScratch)), Some(Scheme::OwnFlatScratch)].into_iter();
        if layout.stack > 0 {
            return if stack::is_flat(self.flow.roots) { flat.collect() } else { buffer.collect() };
        }
        let own = self.free_resource().map(|regs| Some(Scheme::OwnResource(regs)));
        buffer.chain(own).chain(flat.filter(|_| self.target.has(Feature::GlobalAndScratch))).collect()
    }

    /// Four SGPRs that nothing uses between the start and the last access to the frame.
    fn free_resource(&self) -> Option<Regs> {
        let uses: Vec<usize> = self.in_scratch().flat_map(|(_, nodes)| nodes).copied().collect();
        let is_before = self.flow.closure(&uses, |node| &node.previous);
        let nodes: Vec<usize> = (0..is_before.len()).filter(|&node| is_before[node]).collect();
        let mut blocked = self.flow.union(&nodes, |node| &node.busy);
        // A prologue runs also where no path leads to the frame.
        blocked.join(&self.flow.union(&self.flow.entries.concat(), |node| &node.live));
        for initial in self.flow.roots.iter().filter_map(Root::directives).map(Initial::of) {
            blocked.insert(Regs::new(Reg::sgpr(0), initial.wave_offset + 1 + setup::MOST_ADDED));
        }
        self.registers.clone().take(Reg::sgpr(0), 4, &blocked)
    }

    fn attempt(&self, layout: &Layout, scheme: Option<Scheme>) -> Result<Lowering, Failed> {
        let (values, lowering) = Default::default();
        let mut attempt = Attempt { layout, scheme, registers: self.registers, values, uses_vcc: false, lowering };
        if let Some(Scheme::OwnResource(regs)) = scheme {
            attempt.registers.used.cover(&self.target, regs);
        }
        let blamed = |frame| {
            let mut all = self.in_scratch().map(|(address, _)| address);
            all.find(|&address| self.frame(address) == frame).or(self.in_scratch().next().map(|it| it.0)).unwrap_or(0)
        };
        for (number, root) in self.flow.roots.iter().enumerate() {
            let frame = Frame::of(self.flow.roots, root.function);
            self.start(number, &mut attempt).map_err(|cause| (cause.into(), blamed(frame)))?;
        }
        for (address, request, nodes) in self.flow.requests() {
            self.write(address, request, nodes, &mut attempt).map_err(|failure| (failure, address))?;
        }
        let Attempt { registers, uses_vcc, mut lowering, .. } = attempt;
        constants::reuse(&self.flow, &mut lowering.code);
        let budgets = self.flow.roots.iter().zip(registers.budgets).filter(|(root, _)| !root.is_open());
        for ((_, budget), setup) in budgets.zip(&mut lowering.kernels) {
            let (counts, agprs) = budget.directives(registers.used);
            setup.directives.extend(counts);
            setup
                .directives
                .extend((uses_vcc && self.target.has(Feature::SgprAllocation)).then_some(("reserve_vcc", 1)));
            setup.agprs = agprs;
        }
        Ok(lowering)
    }

    /// Plans what a root does for the frames, and follows the way to scratch through it.
    fn start(&self, number: usize, attempt: &mut Attempt) -> Result<(), Refusal> {
        let (root, budget) = (&self.flow.roots[number], &self.registers.budgets[number]);
        let entries = &self.flow.entries[number];
        let entry = *entries.last().ok_or_else(|| Refusal::Internal("a function has no entry".to_owned()))?;
        let first = self.flow.nodes[entry].insts.start;
        let mut copies = self.flow.nodes.iter().filter(|node| node.root == number && node.insts.start == first);
        let is_in_loop =
            copies.any(|node| node.previous.iter().any(|&from| self.flow.nodes[from].insts.start >= first));
        let mut setup =
            Setup { function: root.function, entry: root.graph.addresses[first], is_in_loop, ..Setup::default() };
        let (mut values, mut has_convention) = (ScratchWords::UNKNOWN, true);
        if root.is_open() {
            if let Some(bytes) = attempt.layout.frames.get(&Frame::Stack(root.function)) {
                stack::reserve(&self.flow, number, bytes.end, &mut attempt.lowering)?;
            }
            values.set(Reg::sgpr(0), &ScratchWords::resource(true));
            values.set(base::flat_scratch(&self.target), &ScratchWords::FLAT_SCRATCH);
        } else if !attempt.layout.frames.is_empty() {
            setup.directives = self.ask_for_scratch(root, attempt)?;
            if let Some((scheme, directives)) = attempt.scheme.zip(root.directives()) {
                let is_addressed = self.homes.values().any(|homes| homes.is_addressed);
                let start = setup::start(&self.flow, entry, directives, budget, scheme, is_addressed)?;
                setup.prologue = parse_all(&self.target, &start.prologue)?;
                setup.directives.extend(start.directives);
                attempt.registers.used.sgprs = attempt.registers.used.sgprs.max(start.sgprs);
                attempt.lowering.routes.extend(start.routes);
                (values, has_convention) = (start.values, start.has_convention);
            }
        }
        if is_in_loop && entries.len() > 1 && !setup.prologue.is_empty() {
            return Err(Refusal::NoScratch(
                "a loop starts where the preload prologue ends; put an `s_nop 0` before its label",
            ));
        }
        attempt.lowering.kernels.extend((!root.is_open()).then_some(setup));
        if attempt.scheme.is_some() {
            let trace = base::trace(&self.flow, entry, budget, values, has_convention);
            for (&address, nodes) in &self.flow.sites {
                for values in nodes.iter().filter_map(|&node| trace.at[node]) {
                    attempt.values.entry(address).or_insert(values).meet(&values);
                }
            }
        }
        Ok(())
    }

    /// The directives that give a kernel room for the frames.
    fn ask_for_scratch(&self, root: &Root, attempt: &mut Attempt) -> Result<Vec<(&'static str, u64)>, Refusal> {
        let (layout, is_architected) = (attempt.layout, self.target.has(Feature::ArchitectedScratch));
        match root.origin {
            Origin::Fixed => {
                return Err(Refusal::NoScratch("only an `.amdhsa_kernel` block can be made to ask for it"));
            }
            Origin::Bare if !is_architected => {
                return Err(Refusal::NoScratch(
                    "this processor reaches it through SGPRs that a descriptor asks for; add an `.amdhsa_kernel` block",
                ));
            }
            Origin::Bare if self.has_own_scratch(root) => {
                return Err(Refusal::NoScratch(
                    "the code may use some already, and no `.amdhsa_kernel` block says how much",
                ));
            }
            _ if layout.stack > 0 && stack::start(&root.graph).is_none() => {
                return Err(Refusal::NoScratch(
                    "a kernel that may call this function doesn't set the stack pointer, s32",
                ));
            }
            _ => {}
        }
        let stated = |name| root.directives().map_or(0, |directives| directives.get(name));
        let mut bytes = stated("private_segment_fixed_size").saturating_add(layout.stack);
        if let Some(frame) = layout.frames.get(&Frame::Static) {
            if stated("uses_dynamic_stack") != 0 {
                bytes += stack::lift(self.flow.roots, root, frame.end, &mut attempt.lowering)?;
            }
            bytes = bytes.max(frame.end);
        }
        let switch =
            if is_architected { "enable_private_segment" } else { "system_sgpr_private_segment_wavefront_offset" };
        Ok(vec![("private_segment_fixed_size", bytes.into()), (switch, 1)])
    }

    /// Whether code with no descriptor may use scratch other than through `frame_address`.
    fn has_own_scratch(&self, root: &Root) -> bool {
        let is_addressed = self.homes.values().any(|homes| homes.is_addressed);
        let mut accesses = root.graph.insts.iter().filter(|inst| inst.unit() == Unit::Scratch);
        root.calls_unknown()
            || accesses.any(|inst| !is_addressed || inst.regs(Role::Address).or(inst.regs(Role::Base)).is_none())
    }

    /// The way to scratch at a request, and the SGPRs that later ones may need for theirs.
    fn base(&self, address: u64, request: Request, attempt: &Attempt) -> (Result<Base, Refusal>, RegSet) {
        let (mut base, mut kept) = (Some(Base { resource: None, pointer: None }), RegSet::default());
        if let Some(addressing) = attempt.scheme.map(Scheme::addressing) {
            let mut values = attempt.values.get(&address).copied().unwrap_or(ScratchWords::UNKNOWN);
            values.holders().filter(|_| addressing == Addressing::Resource).for_each(|reg| kept.insert(Regs::one(reg)));
            values.forget(request.written());
            base = values.base(&self.target, addressing);
        }
        if self.frame(address) == Frame::Static {
            let why = match attempt.scheme.map(Scheme::addressing) {
                Some(Addressing::Resource) => {
                    "four aligned SGPRs for its resource are neither set up here nor free up to here"
                }
                _ => "the code changes `flat_scratch`",
            };
            return (base.ok_or(Refusal::NoScratch(why)), kept);
        }
        let base = base.filter(|base| base.pointer.is_none()).map(|base| Base { pointer: Some(STACK_POINTER), ..base });
        (base.ok_or(Refusal::NoScratch("what the calling convention passes to reach it is not intact here")), kept)
    }

    fn write(&self, address: u64, request: Request, nodes: &[usize], attempt: &mut Attempt) -> Result<(), Failure> {
        let (frame, id) = (self.frame(address), slot_id(self.module, address, request));
        let (base, mut kept) = self.base(address, request, attempt);
        kept.insert(request.regs);
        kept.join(&self.flow.union(nodes, |node| &node.held));
        let first_spare = attempt.layout.frames.get(&frame).map_or(0, |bytes| bytes.start);
        let mut blocked = Blocked {
            whole: self.flow.union(nodes, |node| &node.busy),
            active: self.flow.union(nodes, |node| &node.active),
            pinned: RegSet::default(),
            spares: first_spare..first_spare + 4 * self.spares.get(&frame).unwrap_or(&0),
        };
        blocked.whole.join(&kept);
        blocked.active.join(&kept);

        let mut writer = Writer::new(self.target, attempt.registers, blocked, base.clone());
        let offsets = attempt.layout.slots.get(&id).copied().unwrap_or_default();
        let way = Move { is_spill: request.action == Action::Spill, homes: &self.homes[&id], offsets };
        let (regs, word) = (request.regs, request.offset / 4);
        match request.action {
            Action::Address => {
                let stack = if frame == Frame::Static { None } else { Some(base?) };
                writer.address(regs, offsets.vectors + request.offset, stack);
            }
            _ if regs.first.is_vector() => {
                way.vectors(&mut writer, regs, word, &|word| self.broadcasts.contains(&(address, word)))?;
            }
            _ => way.scalars(&mut writer, regs, word)?,
        }
        attempt.lowering.code.insert(address, writer.finish()?);
        attempt.registers.used = writer.registers.used;
        attempt.uses_vcc |= writer.scavenged.overlaps(Regs::VCC) || regs.overlaps(Regs::VCC);
        attempt.lowering.routes.extend(writer.routes);
        attempt.lowering.routes.extend((frame != Frame::Static).then_some(Route::Stack));
        Ok(())
    }
}
