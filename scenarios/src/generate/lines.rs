//! Writes a program out, as text or as instructions.

use super::templates::SINKS;
use super::{Ending, Node, Program, kernel};
use decoder::{Feature, Inst, Reg, Regs, Target};
use passes::Code;
use passes::frame::{self, Action, Item};
use passes::memory::{Fence, Legalizer, Mode, Request};
use std::fmt;

/// The SGPRs that count the turns of the loop at each depth, and that keep its EXEC.
const COUNTERS: u32 = 24;
const SAVED_EXECS: u32 = 32;
/// The first of the SGPRs that stand for the slot at each depth; the VGPRs follow the sinks.
const SLOT_SGPRS: u32 = 40;
pub(super) const MOST_SPILLED: u32 = 4;
/// A loop counts this many nodes before its end, so that hazards are still open across its back edge.
const MOST_HOISTED: usize = 3;

pub(super) type Label = (&'static str, usize);

pub(super) enum Line {
    Inst(Inst),
    Label(Label),
    /// A branch or call: its text up to the label.
    Jump(String, Label),
    /// A pseudo-instruction, and what the legalizer makes of it.
    Pseudo(String, Vec<Inst>),
    /// A `spill` or `restore`, and moves that mean the same.
    Frame(frame::Request, Vec<Inst>),
    /// A node of the body starts here, or the body ends.
    Start,
}

impl Line {
    fn insts(&self) -> &[Inst] {
        match self {
            Line::Inst(inst) => std::slice::from_ref(inst),
            Line::Pseudo(_, insts) | Line::Frame(_, insts) => insts,
            _ => &[],
        }
    }

    fn size(&self, keeps_requests: bool) -> u64 {
        match self {
            Line::Jump(..) => 4,
            Line::Frame(..) if keeps_requests => 4,
            _ => self.insts().iter().map(|inst| u64::from(inst.size())).sum(),
        }
    }
}

pub(super) fn legalizer(target: &Target) -> Legalizer {
    Legalizer::new(target, Mode::of(target, None)).expect("a target has its own default mode")
}

pub(super) fn parse(target: &Target, text: &str) -> Inst {
    Inst::parse(target, text).unwrap_or_else(|error| panic!("{target} lacks `{text}`: {error}"))
}

struct Writer<'a> {
    program: &'a Program,
    lines: Vec<Line>,
    labels: usize,
    loops: usize,
    /// The bytes of each slot.
    slots: Vec<u32>,
}

impl Writer<'_> {
    fn inst(&mut self, text: &str) {
        self.lines.push(Line::Inst(parse(&self.program.target, text)));
    }

    fn branch(&mut self, test: &str, to: Label) {
        self.lines.push(Line::Jump(format!("s_cbranch_{test}"), to));
    }

    fn label(&mut self, name: &'static str) -> Label {
        self.labels += 1;
        (name, self.labels)
    }

    fn nodes(&mut self, nodes: &[Node], depth: u32) {
        nodes.iter().for_each(|node| self.node(node, depth));
    }

    fn node(&mut self, node: &Node, depth: u32) {
        let target = &self.program.target;
        match node {
            Node::Code(insts) => self.lines.extend(insts.iter().copied().map(Line::Inst)),
            &Node::Fence(fence @ Fence { order, scope, space }) => {
                let text = format!("fence {order}, {scope}{}", space.map(|it| format!(", {it}")).unwrap_or_default());
                let lowering = legalizer(target).fence(fence).expect("the generator has tried it");
                self.lines.push(Line::Pseudo(text, lowering.instructions()));
            }
            &Node::Marked(ref access, request) => {
                let suffix = match request {
                    Request { sync: Some((order, scope)), .. } => format!("sync({order}, {scope})"),
                    Request { volatile: true, .. } => "volatile".to_owned(),
                    _ => "nontemporal".to_owned(),
                };
                let lowering = legalizer(target).access(access, request).expect("the generator has tried it");
                self.lines.push(Line::Pseudo(format!("{} {suffix}", access.text(target)), lowering.instructions()));
            }
            Node::If(test, first, second) => {
                let other = self.label("else");
                let join = (!second.is_empty()).then_some(("join", other.1));
                self.branch(test, other);
                self.nodes(first, depth + 1);
                self.lines.extend(join.map(|join| Line::Jump("s_branch".to_owned(), join)));
                self.lines.push(Line::Label(other));
                self.nodes(second, depth + 1);
                self.lines.extend(join.map(Line::Label));
            }
            Node::Spill(regs, bytes, body) => self.spill(*regs, *bytes, body, depth),
            Node::Divergent(body) => self.divergent(body, depth),
            Node::Loop(test, body) => self.repeat(test, body, depth),
            &Node::Enter(test, number) => {
                let is_loop = |node: &Node| matches!(node, Node::Loop(..));
                if number < self.program.body.iter().map(|node| node.count(&is_loop)).sum() {
                    self.branch(test, ("loop", number));
                }
            }
            Node::Call => self.lines.push(Line::Jump("s_call_b64 s[28:29],".to_owned(), ("subroutine", 0))),
            Node::CallUnknown => self.inst("s_swappc_b64 s[26:27], s[24:25]"),
        }
    }

    /// The width of a lane mask, and the names of where a depth keeps EXEC, of VCC and of EXEC.
    fn masks(&self, depth: u32) -> (u32, String, &'static str, &'static str) {
        let first = SAVED_EXECS + 2 * depth;
        match self.program.target.is_wave64() {
            true => (64, format!("s[{first}:{}]", first + 1), "vcc", "exec"),
            false => (32, format!("s{first}"), "vcc_lo", "exec_lo"),
        }
    }

    fn spill(&mut self, regs: Regs, bytes: u32, body: &[Node], depth: u32) {
        let (target, slot) = (self.program.target, self.slots.len());
        self.slots.push(bytes);
        let request = |action| {
            let moves = regs.iter().zip(MOST_SPILLED * depth..).map(|(reg, place)| {
                let (own, sgpr, vgpr) = (Regs::one(reg), SLOT_SGPRS + place, SINKS.end + place);
                let text = match action {
                    Action::Spill if reg.is_scalar() => format!("s_mov_b32 s{sgpr}, {own}"),
                    Action::Spill if reg.is_agpr() => format!("v_accvgpr_read_b32 v{vgpr}, {own}"),
                    Action::Spill => format!("v_mov_b32 v{vgpr}, {own}"),
                    _ if reg.is_scalar() => format!("s_mov_b32 {own}, s{sgpr}"),
                    _ if reg.is_agpr() => format!("v_accvgpr_write_b32 {own}, v{vgpr}"),
                    _ => format!("v_mov_b32 {own}, v{vgpr}"),
                };
                parse(&target, &text)
            });
            Line::Frame(frame::Request { action, regs, slot, offset: 0 }, moves.collect())
        };
        // Only the lanes that were spilled can be restored.
        let changes_exec = |node: &Node| match node {
            Node::Code(insts) => insts.iter().any(|inst| inst.writes(Regs::EXEC)),
            _ => matches!(node, Node::Call),
        };
        let keeps_exec = regs.first.is_vector() && body.iter().any(|node| node.has(&changes_exec));
        let (bits, saved, _, exec) = self.masks(depth);
        let move_mask = |to: &str, from: &str| {
            keeps_exec.then(|| Line::Inst(parse(&target, &format!("s_mov_b{bits} {to}, {from}"))))
        };
        self.lines.extend([request(Action::Spill)].into_iter().chain(move_mask(&saved, exec)));
        self.nodes(body, depth + 1);
        self.lines.extend(move_mask(exec, &saved).into_iter().chain([request(Action::Restore)]));
    }

    fn divergent(&mut self, body: &[Node], depth: u32) {
        let ((bits, saved, vcc, exec), join) = (self.masks(depth), self.label("join"));
        self.inst(&format!("s_and_saveexec_b{bits} {saved}, {vcc}"));
        self.branch("execz", join);
        self.nodes(body, depth + 1);
        self.lines.push(Line::Label(join));
        self.inst(&format!("s_or_b{bits} {exec}, {exec}, {saved}"));
    }

    fn repeat(&mut self, test: &str, body: &[Node], depth: u32) {
        let (head, counter) = (("loop", self.loops), COUNTERS + depth);
        self.loops += 1;
        if self.program.harness.is_none() {
            self.lines.push(Line::Label(head));
            self.nodes(body, depth + 1);
            return self.branch(test, head);
        }
        let keeps_scc = |node: &&Node| matches!(node, Node::Code(insts) if !insts.iter().any(|inst| inst.writes(Regs::one(Reg::SCC))));
        let hoisted = body.iter().rev().take(MOST_HOISTED).take_while(keeps_scc).count();
        let (before, after) = body.split_at(body.len() - hoisted);
        // One bit is shifted out in each turn: three turns of an outer loop, and two of the others.
        self.inst(&format!("s_mov_b32 s{counter}, {}", if depth == 0 { 4 } else { 2 }));
        self.lines.push(Line::Label(head));
        self.nodes(before, depth + 1);
        self.inst(&format!("s_lshr_b32 s{counter}, s{counter}, 1"));
        self.nodes(after, depth + 1);
        self.branch("scc1", head);
    }
}

impl Program {
    /// Its lines, and the bytes of each slot.
    fn lines(&self) -> (Vec<Line>, Vec<u32>) {
        let mut writer = Writer { program: self, lines: Vec::new(), labels: 0, loops: 0, slots: Vec::new() };
        for node in &self.body {
            writer.lines.push(Line::Start);
            writer.node(node, 0);
        }
        writer.lines.push(Line::Start);
        writer.lines.extend(self.harness.iter().flat_map(|harness| &harness.results).copied().map(Line::Inst));
        let ending: &[&str] = match self.ending {
            Ending::Plain => &["s_endpgm"],
            Ending::FreesVgprs => &["s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)", "s_endpgm"],
            Ending::Return => &["s_setpc_b64 s[30:31]"],
            Ending::Resume => &["s_setreg_b32 hwreg(HW_REG_TRAPSTS), s0", "s_rfe_b64 s[30:31]"],
            Ending::Restore => &["s_setreg_b32 hwreg(HW_REG_TRAPSTS), s0", "s_rfe_restore_b64 s[30:31], s0"],
        };
        ending.iter().for_each(|inst| writer.inst(inst));
        if self.has(|node| matches!(node, Node::Call)) {
            writer.lines.push(Line::Label(("subroutine", 0)));
            writer.nodes(&self.subroutine, 0);
            writer.inst("s_setpc_b64 s[28:29]");
        }
        let mut lines = writer.lines;
        if let Some(harness) = &self.harness {
            let set_up = harness.set_up_for(lines.iter().flat_map(Line::insts));
            lines.splice(0..0, set_up.into_iter().map(Line::Inst));
        }
        (lines, writer.slots)
    }

    /// What it means, as instructions: fences and marked accesses are lowered, and a slot is some spare registers.
    pub fn code(&self) -> Code {
        self.laid_out().0
    }

    /// The same with its spills lowered by the passes, if it has any.
    ///
    /// # Errors
    /// If the passes refuse a spill.
    pub fn with_spills_lowered(&self) -> Option<Result<Code, frame::Error>> {
        if !self.has(|node| matches!(node, Node::Spill(..))) {
            return None;
        }
        let descriptor = self.harness.as_ref().map(|harness| harness.descriptor);
        let ((lines, slots), target) = (self.lines(), self.target);
        let code = &resolve(&target, &lines, true).0;
        let lowered = frame::lower(&frame::Kernel { target, code, slots: &slots, descriptor, largest_workgroup: None });
        Some(lowered.map(|it| Code { target, is_entry: true, descriptor: it.descriptor, insts: it.code }))
    }

    /// Its code, and the addresses at which each node of the body starts and the last one ends.
    pub(super) fn laid_out(&self) -> (Code, Vec<u64>) {
        let (insts, starts) = instructions(&self.target, &self.lines().0);
        let (is_entry, descriptor) = (self.ending != Ending::Return, self.harness.as_ref().map(|it| it.descriptor));
        (Code { target: self.target, is_entry, descriptor, insts }, starts)
    }
}

/// What `lines` mean, and the address of each [`Line::Start`].
pub(super) fn instructions(target: &Target, lines: &[Line]) -> (Vec<Inst>, Vec<u64>) {
    let (items, starts) = resolve(target, lines, false);
    let insts = items.into_iter().filter_map(|item| if let Item::Inst(inst) = item { Some(inst) } else { None });
    (insts.collect(), starts)
}

/// Gives each jump its offset, and each [`Line::Start`] its address.
fn resolve(target: &Target, lines: &[Line], keeps_requests: bool) -> (Vec<Item>, Vec<u64>) {
    let addresses = lines.iter().scan(0, |next, line| Some(std::mem::replace(next, *next + line.size(keeps_requests))));
    let placed: Vec<(&Line, u64)> = lines.iter().zip(addresses).collect();
    let address_of = |to: &Label| {
        let found = placed.iter().find(|(line, _)| matches!(line, Line::Label(label) if label == to));
        found.expect("each jump has its label").1
    };
    let (mut items, mut starts) = (Vec::with_capacity(lines.len()), Vec::new());
    for &(line, address) in &placed {
        match line {
            Line::Jump(text, to) => {
                let words = (address_of(to).wrapping_sub(address + 4) / 4) as u16;
                items.push(Item::Inst(parse(target, &format!("{text} {words}"))));
            }
            &Line::Frame(request, _) if keeps_requests => items.push(Item::Request(request)),
            Line::Start => starts.push(address),
            _ => items.extend(line.insts().iter().copied().map(Item::Inst)),
        }
    }
    (items, starts)
}

/// A target's id, and its wave size if that is not the default.
pub fn target_words(target: &Target) -> String {
    let is_chosen = target.is_wave64() && target.has(Feature::Wave32);
    format!("{target}{}", if is_chosen { " wave64" } else { "" })
}

/// The first line of a case file.
pub fn target_line(target: &Target) -> String {
    format!("; TARGET {}\n", target_words(target))
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (target, is_kernel) = (&self.target, self.harness.is_some());
        f.write_str(&target_line(target))?;
        if is_kernel {
            f.write_str(&kernel::head(target))?;
        } else if self.ending == Ending::Return {
            f.write_str("\t.type function,@function\nfunction:\n")?;
        }
        let (lines, slots) = self.lines();
        slots.iter().enumerate().try_for_each(|(slot, bytes)| writeln!(f, "\t.frame_slot slot{slot}, {bytes}"))?;
        for line in lines {
            match line {
                Line::Inst(inst) => writeln!(f, "\t{}", inst.text(target))?,
                Line::Label((name, number)) => writeln!(f, ".L{name}{number}:")?,
                Line::Jump(text, (name, number)) => writeln!(f, "\t{text} .L{name}{number}")?,
                Line::Pseudo(text, _) => writeln!(f, "\t{text}")?,
                Line::Frame(frame::Request { action, regs, slot, .. }, _) => {
                    writeln!(f, "\t{} {regs}, slot{slot}", if action == Action::Spill { "spill" } else { "restore" })?;
                }
                Line::Start => {}
            }
        }
        if is_kernel { f.write_str(&kernel::tail(target, kernel::SEGMENTS)) } else { Ok(()) }
    }
}
