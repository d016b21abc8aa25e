//! A machine program whose branches name instructions, so that any instruction can be taken out.

use crate::generate::{sublists, target_line};
use analysis::flow::Graph;
use decoder::asm::{self, AsmError, Assembly, SourceFile};
use decoder::class::Arith;
use decoder::{Field, Inst, Kind, Operand, Role, Target};
use passes::Code;
use std::fmt::Write;

/// One instruction of a [`Listing`].
#[derive(Clone, Copy, Debug)]
pub struct Line {
    /// The instruction. If it is a branch or a call, its own offset means nothing.
    pub inst: Inst,
    /// The line that it branches to or calls.
    pub to: Option<usize>,
}

/// A kernel as a list of instructions, from which some can be taken out.
#[derive(Clone, Debug)]
pub struct Listing {
    /// The chip and its modes.
    pub target: Target,
    /// Its instructions, in the order of their addresses.
    pub lines: Vec<Line>,
}

/// Text that is no kernel.
#[derive(Debug, thiserror::Error)]
pub enum ReadError {
    /// It doesn't assemble.
    #[error(transparent)]
    Assembly(#[from] AsmError),
    /// It is empty, or has more functions.
    #[error("it holds {0} functions, not one")]
    Functions(usize),
    /// A branch leads to no instruction.
    #[error("a branch leads to no instruction")]
    Astray,
}

impl Listing {
    /// Takes instructions whose branches have numeric offsets.
    pub fn new(code: &Code) -> Result<Listing, ReadError> {
        let (Code { target, insts, .. }, addresses) = (code, Vec::from_iter(code.addresses()));
        let line = |(&inst, &address): (&Inst, &u64)| {
            let to = inst.branch_target(address).map(|to| addresses.binary_search(&to)).transpose();
            Ok(Line { inst, to: to.map_err(|_| ReadError::Astray)? })
        };
        Ok(Listing {
            target: *target,
            lines: insts.iter().zip(&addresses).map(line).collect::<Result<_, ReadError>>()?,
        })
    }

    /// Reads assembly that holds one function.
    pub fn read(target: Target, text: &str) -> Result<Listing, ReadError> {
        let module = assemble(&target, text)?.module;
        if module.functions.len() != 1 {
            return Err(ReadError::Functions(module.functions.len()));
        }
        let graph = Graph::build(&module, 0);
        let own = &graph.insts[..graph.own as usize];
        let end = own.iter().rposition(|inst| inst.kind() != Kind::CodeEnd).map_or(0, |last| last + 1);
        Listing::new(&Code::kernel(&target, &own[..end]))
    }

    /// Its instructions, with numeric offsets. Every listing comes from code that is no shorter, so those fit.
    pub fn code(&self) -> Code {
        let mut code = Code::kernel(&self.target, &Vec::from_iter(self.lines.iter().map(|line| line.inst)));
        let words = Vec::from_iter(code.addresses().map(|address| address as i64 / 4));
        for (at, (inst, line)) in code.insts.iter_mut().zip(&self.lines).enumerate() {
            let offset = line.to.map(|to| (words[to] - words[at] - 1) & 0xffff);
            *inst = offset.and_then(|offset| inst.with_field(&self.target, Field::Simm16, offset)).unwrap_or(*inst);
        }
        code
    }

    /// Its text as a case file. `note` gives the comment of a line.
    pub fn text(&self, note: impl Fn(usize) -> Option<String>) -> String {
        let mut text = target_line(&self.target);
        let labels = self.labels();
        for (at, line) in self.lines.iter().enumerate() {
            if let Ok(label) = labels.binary_search(&at) {
                _ = writeln!(text, ".L{label}:");
            }
            let mut inst = line.inst.text(&self.target).to_string();
            if let Some(label) = line.to.and_then(|to| labels.binary_search(&to).ok()) {
                inst = format!("{} .L{label}", inst.rsplit_once(' ').map_or("", |(start, _)| start));
            }
            _ = match note(at) {
                Some(note) => writeln!(text, "    {inst:67} ; {note}"),
                None => writeln!(text, "    {inst}"),
            };
        }
        text
    }

    /// The lines that something branches to, in order.
    pub fn labels(&self) -> Vec<usize> {
        let mut labels = Vec::from_iter(self.lines.iter().filter_map(|line| line.to));
        labels.sort_unstable();
        labels.dedup();
        labels
    }

    /// The lines that may be executed after one.
    fn successors(&self, at: usize) -> impl Iterator<Item = usize> {
        let Line { inst, to } = self.lines[at];
        let goes_on = !matches!(inst.kind(), Kind::Branch | Kind::EndPgm | Kind::SetPc | Kind::Rfe);
        (goes_on && at + 1 < self.lines.len()).then_some(at + 1).into_iter().chain(to)
    }

    /// Whether more than one way leads to a line.
    pub fn is_join(&self, at: usize) -> bool {
        let ways = (0..self.lines.len()).flat_map(|from| self.successors(from)).filter(|&to| to == at);
        ways.count() + usize::from(at == 0) > 1
    }

    /// The same without some lines, and without those that nothing reaches then. What ends a path stays.
    pub fn without(&self, is_gone: impl Fn(usize, &Inst) -> bool) -> Listing {
        let last = self.lines.len().saturating_sub(1);
        let rest = self.keeping(|at, inst| at == last || inst.kind() == Kind::EndPgm || !is_gone(at, inst));
        let (mut reached, mut open) = (vec![false; rest.lines.len()], Vec::from_iter(0..rest.lines.len().min(1)));
        while let Some(at) = open.pop() {
            if !std::mem::replace(&mut reached[at], true) {
                open.extend(rest.successors(at));
            }
        }
        rest.keeping(|at, _| reached[at])
    }

    fn keeping(&self, stays: impl Fn(usize, &Inst) -> bool) -> Listing {
        let kept = Vec::from_iter((0..self.lines.len()).filter(|&at| stays(at, &self.lines[at].inst)));
        let moved = |line: Line| Line { to: line.to.map(|to| kept.partition_point(|&at| at < to)), ..line };
        Listing { target: self.target, lines: kept.iter().map(|&at| moved(self.lines[at])).collect() }
    }

    /// Shorter programs that still end: first without long stretches, at last without single lines.
    pub fn smaller(&self) -> impl Iterator<Item = Listing> {
        let all = Vec::from_iter(0..self.lines.len());
        let only = |kept: Vec<usize>| self.without(|at, _| kept.binary_search(&at).is_err());
        let ends = |listing: &Listing| listing.lines.iter().any(|line| line.inst.kind() == Kind::EndPgm);
        let shorter = Vec::from_iter(sublists(&all)).into_iter().map(only);
        shorter.filter(move |rest| rest.lines.len() < self.lines.len() && ends(rest))
    }

    /// These lines in a row, and then the end. A branch keeps its place, but no two paths join before the end.
    pub fn straight(&self, path: impl Iterator<Item = usize>) -> Option<Listing> {
        let end = *self.lines.iter().find(|line| line.inst.kind() == Kind::EndPgm)?;
        let steps = path.map(|at| self.lines[at]).filter(|line| !leaves(&line.inst));
        let mut lines = Vec::from_iter(steps.chain([end]));
        let (last, conditional) = (lines.len() - 1, Inst::parse(&self.target, "s_cbranch_scc0 0").ok()?);
        for line in lines.iter_mut().filter(|line| line.to.is_some()) {
            *line =
                Line { inst: if line.inst.kind() == Kind::Branch { conditional } else { line.inst }, to: Some(last) };
        }
        Some(Listing { target: self.target, lines })
    }
}

fn leaves(inst: &Inst) -> bool {
    matches!(inst.kind(), Kind::EndPgm | Kind::Call | Kind::SetPc | Kind::SwapPc | Kind::Rfe)
}

/// Assembles a compiler's output.
pub fn assemble(target: &Target, text: &str) -> Result<Assembly, AsmError> {
    let options = asm::Options { target: Some(*target), wave64: target.is_wave64(), ..Default::default() };
    asm::assemble(&SourceFile::new("output.s", text.as_bytes().to_vec()), &options)
}

/// Whether an instruction is there only to wait, to let time pass, or as a hint.
pub fn is_padding(inst: &Inst) -> bool {
    let result = inst.operand(Role::Dst);
    match inst.kind() {
        Kind::Wait(_) | Kind::WaitAlu | Kind::Nop | Kind::VNop | Kind::DsNop | Kind::DelayAlu | Kind::Clause => true,
        Kind::Arith(Arith::Move) if inst.size() == 4 => {
            result == Some(Operand::Null) || result == inst.operand(Role::Src0)
        }
        _ => false,
    }
}

/// An instruction's text, but for its branch offset and the waits that it holds itself.
pub fn essence(target: &Target, line: &Line) -> String {
    let offset = line.to.map(|_| Field::Simm16);
    let fields = [Field::WaitExp, Field::WaitVdst, Field::WaitVmVsrc].into_iter().chain(offset);
    fields.fold(line.inst, |inst, field| inst.with_field(target, field, 0).unwrap_or(inst)).text(target).to_string()
}
