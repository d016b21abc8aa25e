//! The text under repair, and what has happened to each of its lines.

use super::{Change, ChangeKind, FixCause, FixError, Fixed, Leave, Note};
use crate::cases::verify_all;
use analysis::flow::Graph;
use decoder::asm::{self, Assembly, Edit, FileId, SourceFile};
use passes::frame::Route;
use sim::verify::{self, Report};
use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::rc::Rc;

/// What to do at one line. The assembler takes one statement from a line, at most.
#[derive(Clone, Debug, Default)]
pub(super) struct LineEdit {
    /// The statement, without labels and comments.
    pub span: Range<usize>,
    /// Instructions to put before the statement, after the line's labels.
    pub before: Vec<String>,
    /// The statement's new text, which is empty if it goes.
    pub form: Option<(String, ChangeKind)>,
    pub after: Vec<String>,
    /// Whether the line is a label, so that a jump to it executes `after`.
    pub is_label: bool,
    /// Whether the line is a kernel's label, so that a wave starts with `after` and no jump executes it.
    pub is_entry: bool,
    /// The places in `after` of the instructions that each take the statement's place in one of its expansions.
    pub stand_ins: Vec<usize>,
}

/// Edits, and notes on them, by line.
#[derive(Debug, Default)]
pub(super) struct Script {
    pub edits: BTreeMap<u32, LineEdit>,
    pub notes: Vec<(u32, String)>,
}

/// How a line stands to the text before the present round.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Age {
    Old,
    /// New, and executed by a jump to what follows.
    Leading,
    /// New, and not executed by such a jump.
    Trailing,
}

#[derive(Clone)]
struct Line {
    /// The line of the input that it is, or stands before.
    input: u32,
    age: Age,
    change: Option<Box<Change>>,
}

#[derive(Clone)]
pub(super) struct Document<'a> {
    pub assembly: Assembly,
    pub leave: &'a Leave,
    options: &'a asm::Options,
    lines: Vec<Line>,
    removals: Vec<Change>,
    notes: Vec<Note>,
    /// Those on the present text, once a step has asked for them.
    reports: OnceCell<Rc<[Report]>>,
    /// The function whose graph was last asked for, and that graph. Those of a whole library would take much memory.
    latest_graph: RefCell<Option<(usize, Rc<Graph>)>>,
}

impl<'a> Document<'a> {
    pub fn new(assembly: Assembly, options: &'a asm::Options, leave: &'a Leave) -> Document<'a> {
        let count = assembly.map.file(FileId::TOP).line_count();
        let lines = (1..=count).map(|input| Line { input, age: Age::Old, change: None }).collect();
        Document {
            assembly,
            leave,
            options,
            lines,
            removals: Vec::new(),
            notes: Vec::new(),
            reports: OnceCell::new(),
            latest_graph: RefCell::default(),
        }
    }

    /// The verifier's report on each function.
    pub fn reports(&self) -> Rc<[Report]> {
        Rc::clone(self.reports.get_or_init(|| verify_all(&self.assembly, &verify::Options::default()).into()))
    }

    pub fn graph(&self, function: usize) -> Rc<Graph> {
        let mut latest = self.latest_graph.borrow_mut();
        latest.take_if(|(known, _)| *known != function);
        let (_, graph) =
            latest.get_or_insert_with(|| (function, Rc::new(Graph::build(&self.assembly.module, function))));
        Rc::clone(graph)
    }

    pub fn source(&self) -> &SourceFile {
        self.assembly.map.file(FileId::TOP)
    }

    /// The number that a line has in the input.
    pub fn input_number(&self, line: u32) -> u32 {
        self.lines[line as usize - 1].input
    }

    /// The line of the input that gave the code at `address`, or that ends before it.
    pub fn input_line(&self, address: u64) -> Option<u32> {
        let map = &self.assembly.map;
        let statement = map.statement_at(address).or_else(|| map.statement_at(address.checked_sub(1)?))?;
        Some(self.input_number(map.top_line(statement)))
    }

    pub fn age(&self, line: u32) -> Age {
        self.lines[line as usize - 1].age
    }

    /// Whether a line is new, or differs from the input.
    pub fn has_changed(&self, line: u32) -> bool {
        self.lines[line as usize - 1].change.is_some()
    }

    pub fn start_round(&mut self) {
        self.lines.iter_mut().for_each(|line| line.age = Age::Old);
    }

    pub fn error(&self, address: Option<u64>, cause: FixCause) -> FixError {
        let line = address.and_then(|address| self.input_line(address));
        FixError { path: self.source().path().to_owned(), line, cause }
    }

    /// Adds a note about the code at an address.
    pub fn note(&mut self, address: Option<u64>, text: String) {
        let line = address.and_then(|address| self.input_line(address)).unwrap_or(1);
        self.notes.push(Note { line, text });
    }

    pub fn incomplete(&self, function: usize, address: u64, reason: String) -> FixError {
        let function = self.assembly.module.functions[function].name.clone();
        self.error(Some(address), FixCause::Incomplete { function, reason })
    }

    /// Carries out a script and assembles the result. Gives what the text assembled to before.
    pub fn apply(&mut self, script: &Script) -> Result<Assembly, FixError> {
        for (line, text) in &script.notes {
            self.notes.push(Note { line: self.input_number(*line), text: text.clone() });
        }
        (self.reports, self.latest_graph) = Default::default();
        let mut edits = Vec::new();
        for (number, line) in (1..).zip(std::mem::take(&mut self.lines)) {
            match script.edits.get(&number) {
                Some(edit) => self.edit_line(number, line, edit, &mut edits),
                None => self.lines.push(line),
            }
        }
        let bytes = self.source().edited(&edits).map_err(|_| self.error(None, FixCause::SideEffect))?;
        let source = SourceFile::new(self.source().path(), bytes);
        let assembly = asm::assemble(&source, self.options).map_err(|error| {
            let mut places = [&*error.at].into_iter().chain(error.stack.iter().map(|(_, call)| call));
            let line = places.rfind(|at| at.path == source.path()).and_then(|at| self.lines.get(at.line as usize - 1));
            FixError {
                line: line.map(|line| line.input),
                ..self.error(None, FixCause::Reassembly(error.cause.to_string()))
            }
        })?;
        Ok(std::mem::replace(&mut self.assembly, assembly))
    }

    fn edit_line(&mut self, number: u32, mut line: Line, edit: &LineEdit, edits: &mut Vec<Edit>) {
        let (source, input) = (self.source().clone(), line.input);
        let text = source.line(number).unwrap_or_default();
        let Range { start, end } = edit.span;
        let (head, tail) = (&text[..start], &text[end..]);
        let starts_line = head.trim().is_empty() && !self.assembly.map.starts_in_comment(FileId::TOP, number);
        let indent = if starts_line && !edit.is_label && !edit.is_entry { head } else { "\t" };
        let added = |text: &String, input, age| {
            let change = Change { line: input, kind: ChangeKind::Added, before: None, after: Some(text.clone()) };
            Line { input, age, change: Some(Box::new(change)) }
        };
        let on_new_lines = |texts: &[String]| texts.iter().flat_map(|text| ["\n", indent, text]).collect::<String>();
        let mut free = head.trim_end().len();

        if starts_line {
            let lines = edit.before.iter().map(|text| format!("{indent}{text}"));
            edits.extend(lines.map(|text| Edit::InsertBefore { line: number, text }));
        } else if !edit.before.is_empty() {
            // The labels keep the line, and the statement moves to a new one.
            let text = format!("{}\n{indent}", on_new_lines(&edit.before));
            edits.push(Edit::Replace { line: number, span: std::mem::replace(&mut free, start)..start, text });
            self.lines.push(Line { change: None, ..line });
        }
        self.lines.extend(edit.before.iter().map(|text| added(text, input, Age::Leading)));

        let mut stays = true;
        if let Some((new, kind)) = &edit.form {
            let change = changed(line.change.take(), input, &text[start..end], new, *kind);
            let span = match (new.is_empty(), tail.trim_start()) {
                (false, _) => start..end,
                (true, "") => free..text.len(),
                (true, comment) => start..text.len() - comment.len(),
            };
            stays = !(new.is_empty() && starts_line && tail.trim().is_empty());
            edits.push(match stays {
                true => Edit::Replace { line: number, span, text: new.clone() },
                false => Edit::Delete { line: number },
            });
            match new.is_empty() {
                true => self.removals.extend(change),
                false => line.change = change.map(Box::new),
            }
        }
        self.lines.extend(stays.then_some(line));

        if number < source.line_count() && self.assembly.map.starts_in_comment(FileId::TOP, number + 1) {
            edits.push(Edit::Replace { line: number, span: end..end, text: on_new_lines(&edit.after) });
        } else {
            let lines = edit.after.iter().map(|text| format!("{indent}{text}"));
            edits.extend(lines.map(|text| Edit::InsertAfter { line: number, text }));
        }
        let age = |place| match edit.stand_ins.binary_search(&place) {
            Ok(_) => Age::Old,
            Err(_) if edit.is_label => Age::Leading,
            Err(_) => Age::Trailing,
        };
        self.lines.extend(edit.after.iter().enumerate().map(|(place, text)| added(text, input + 1, age(place))));
    }

    pub fn finish(mut self, notes: Vec<Note>, routes: BTreeSet<Route>) -> Fixed {
        let bytes = self.source().bytes().to_vec();
        let mut changes: Vec<Change> = self.lines.into_iter().filter_map(|line| Some(*line.change?)).collect();
        changes.append(&mut self.removals);
        changes.sort_by_key(|change| change.line);
        self.notes.extend(notes);
        self.notes.sort_by(|a, b| (a.line, &a.text).cmp(&(b.line, &b.text)));
        self.notes.dedup();
        Fixed {
            is_disassembled: false,
            bytes,
            assembly: self.assembly,
            changes,
            notes: self.notes,
            left: BTreeMap::new(),
            routes,
            skipped: Vec::new(),
        }
    }
}

/// How a statement differs from the input once `old` has become `new`, if it does.
fn changed(earlier: Option<Box<Change>>, line: u32, old: &str, new: &str, kind: ChangeKind) -> Option<Change> {
    let after = Some(new.to_owned()).filter(|new| !new.is_empty());
    let first =
        earlier.map_or_else(|| Change { line, kind, before: Some(old.to_owned()), after: None }, |first| *first);
    let kind = if after.is_none() { ChangeKind::Removed } else { first.kind };
    (first.before != after).then_some(Change { kind, after, ..first })
}
