//! A generated program: its text, and the smaller programs that it shrinks to.

use decoder::asm::{self, SourceFile};
use decoder::{Generation, Target};
use std::fmt;

/// A part of a program. Each string is what `s_cbranch_` is followed by, such as `scc1`.
#[derive(Clone, Debug)]
pub enum Node {
    /// Instructions that belong together.
    Code(Vec<String>),
    /// The first arm, unless the condition holds; then the second.
    If(&'static str, Vec<Node>, Vec<Node>),
    /// A body that is repeated while the condition holds.
    Loop(&'static str, Vec<Node>),
    /// A jump to the start of the program's loop with this number, if it has one: from within, a
    /// second back edge, and from outside, a second way in.
    Enter(&'static str, usize),
    /// A call of the program's subroutine.
    Call,
    /// A call of code that the program doesn't hold.
    CallUnknown,
}

/// How a program ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// With `s_endpgm`.
    Plain,
    /// It frees its VGPRs first, from gfx11 on.
    FreesVgprs,
    /// It is a callable function, and returns.
    Return,
    /// It is a trap handler, which sets TRAPSTS and resumes the wave, up to gfx9.
    Resume,
}

/// A valid program, though as a rule one that lacks waits and nops. It prints as a case file.
#[derive(Clone)]
pub struct Program {
    /// The chip and its modes.
    pub target: Target,
    /// Its code.
    pub body: Vec<Node>,
    /// What [`Node::Call`] runs.
    pub subroutine: Vec<String>,
    /// What follows the code.
    pub ending: Ending,
}

impl Program {
    /// Its text as a file, and the options that assemble it.
    pub fn source(&self) -> (SourceFile, asm::Options) {
        let options = asm::Options { target: Some(self.target), wave64: self.target.is_wave64(), ..Default::default() };
        (SourceFile::new("generated.s", self.to_string().into_bytes()), options)
    }

    /// Programs that are one step simpler, the simplest first.
    pub fn smaller(&self) -> Vec<Program> {
        let mut all: Vec<Program> =
            smaller(&self.body).into_iter().map(|body| Program { body, ..self.clone() }).collect();
        for gone in 0..self.subroutine.len() {
            let mut program = self.clone();
            program.subroutine.remove(gone);
            all.push(program);
        }
        all.extend((self.ending != Ending::Plain).then(|| Program { ending: Ending::Plain, ..self.clone() }));
        all
    }
}

fn smaller(nodes: &[Node]) -> Vec<Vec<Node>> {
    let with = |at: usize, new: &[Node]| [&nodes[..at], new, &nodes[at + 1..]].concat();
    let (front, back) = nodes.split_at(nodes.len() / 2);
    let mut all = if nodes.len() > 3 { vec![front.to_vec(), back.to_vec()] } else { Vec::new() };
    all.extend((0..nodes.len()).map(|at| with(at, &[])));
    for (at, node) in nodes.iter().enumerate() {
        match node {
            Node::If(test, first, second) => {
                all.push(with(at, &[&first[..], second].concat()));
                all.extend(smaller(first).into_iter().map(|first| with(at, &[Node::If(test, first, second.clone())])));
                all.extend(
                    smaller(second).into_iter().map(|second| with(at, &[Node::If(test, first.clone(), second)])),
                );
            }
            Node::Loop(test, body) => {
                all.push(with(at, body));
                all.extend(smaller(body).into_iter().map(|body| with(at, &[Node::Loop(test, body)])));
            }
            _ => {}
        }
    }
    all
}

#[derive(Default)]
struct Printer {
    lines: Vec<String>,
    ifs: usize,
    loops: usize,
    /// The line of each [`Node::Enter`], and its loop.
    entries: Vec<(usize, usize)>,
    has_call: bool,
}

impl Printer {
    fn inst(&mut self, text: impl fmt::Display) {
        self.lines.push(format!("\t{text}"));
    }

    fn nodes(&mut self, nodes: &[Node]) {
        for node in nodes {
            match node {
                Node::Code(insts) => insts.iter().for_each(|inst| self.inst(inst)),
                Node::If(test, first, second) => {
                    self.ifs += 1;
                    let number = self.ifs;
                    self.inst(format_args!("s_cbranch_{test} .Lelse{number}"));
                    self.nodes(first);
                    if !second.is_empty() {
                        self.inst(format_args!("s_branch .Ljoin{number}"));
                    }
                    self.lines.push(format!(".Lelse{number}:"));
                    self.nodes(second);
                    self.lines.extend((!second.is_empty()).then(|| format!(".Ljoin{number}:")));
                }
                Node::Loop(test, body) => {
                    let number = self.loops;
                    self.loops += 1;
                    self.lines.push(format!(".Lloop{number}:"));
                    self.nodes(body);
                    self.inst(format_args!("s_cbranch_{test} .Lloop{number}"));
                }
                Node::Enter(test, number) => {
                    self.entries.push((self.lines.len(), *number));
                    self.inst(format_args!("s_cbranch_{test} .Lloop{number}"));
                }
                Node::Call => {
                    self.has_call = true;
                    self.inst("s_call_b64 s[28:29], .Lsubroutine");
                }
                Node::CallUnknown => self.inst("s_swappc_b64 s[26:27], s[24:25]"),
            }
        }
    }
}

impl fmt::Display for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut printer = Printer::default();
        if self.ending == Ending::Return {
            printer.inst(".type function,@function");
            printer.lines.push("function:".to_owned());
        }
        printer.nodes(&self.body);
        let ending: &[&str] = match self.ending {
            Ending::Plain => &["s_endpgm"],
            Ending::FreesVgprs => &["s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)", "s_endpgm"],
            Ending::Return => &["s_setpc_b64 s[30:31]"],
            Ending::Resume => &["s_setreg_b32 hwreg(HW_REG_TRAPSTS), s0", "s_rfe_b64 s[30:31]"],
        };
        ending.iter().for_each(|inst| printer.inst(inst));
        if printer.has_call {
            printer.lines.push(".Lsubroutine:".to_owned());
            self.subroutine.iter().for_each(|inst| printer.inst(inst));
            printer.inst("s_setpc_b64 s[28:29]");
        }
        for &(line, _) in printer.entries.iter().rev().filter(|(_, number)| *number >= printer.loops) {
            printer.lines.remove(line);
        }
        let is_chosen = self.target.is_wave64() && self.target.generation() >= Generation::Gfx10;
        writeln!(f, "; TARGET {}{}", self.target, if is_chosen { " wave64" } else { "" })?;
        printer.lines.iter().try_for_each(|line| writeln!(f, "{line}"))
    }
}

/// As its text, which is what a failing property should show.
impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{self}")
    }
}
