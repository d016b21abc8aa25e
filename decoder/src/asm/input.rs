//! Where the next line comes from: files, macro calls and repetitions.

use super::cursor::Cursor;
use super::lines::{Block, Line};
use super::macros::{self, Body, Macro, Parameter, Substitution};
use super::map::Origin;
use super::pass::Pass;
use super::variation::Extent;
use super::{Cause, Expansion, ExpansionKind, FileId, Location, SourceFile, limits};
use hashbrown::HashMap;
use std::cell::Cell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

/// The files read so far. They are kept from one pass to the next.
pub(super) struct Files {
    pub sources: Vec<SourceFile>,
    pub continued_comments: Vec<Vec<u32>>,
    /// The files that `.incbin` has read.
    pub binaries: BTreeSet<PathBuf>,
    blocks: Vec<Option<Rc<Block>>>,
    by_path: HashMap<PathBuf, FileId>,
}

impl Files {
    pub fn new(top: &SourceFile) -> Files {
        let (sources, by_path) = (vec![top.clone()], HashMap::new());
        Files { sources, continued_comments: vec![Vec::new()], binaries: BTreeSet::new(), blocks: vec![None], by_path }
    }

    pub fn body(&mut self, file: FileId) -> Result<Body, (Cause, Location)> {
        let index = file.0 as usize;
        let block = match &self.blocks[index] {
            Some(block) => block.clone(),
            None => {
                let (block, continued) = Block::of_file(&self.sources[index], file)?;
                self.continued_comments[index] = continued;
                self.blocks[index].insert(Rc::new(block)).clone()
            }
        };
        Ok(Body { lines: 0..block.lines.len(), block })
    }

    fn load(&mut self, path: PathBuf) -> Result<FileId, Cause> {
        if let Some(&file) = self.by_path.get(&path) {
            return Ok(file);
        }
        let file = FileId(self.sources.len() as u32);
        self.sources.push(SourceFile::new(&path, read(&path)?));
        self.continued_comments.push(Vec::new());
        self.blocks.push(None);
        self.by_path.insert(path, file);
        Ok(file)
    }
}

pub(super) fn read(path: &Path) -> Result<Vec<u8>, Cause> {
    let unreadable = |error: std::io::Error| Cause::Unreadable(path.display().to_string(), error.to_string());
    if path.metadata().map_err(unreadable)?.len() > limits::FILE_BYTES {
        return Err(Cause::Limit("bytes in a file", limits::FILE_BYTES));
    }
    std::fs::read(path).map_err(unreadable)
}

/// Lines that are being read.
pub(super) struct Frame {
    /// The lines that are left.
    pub body: Body,
    pub expansion: Option<u32>,
    /// How many `.if`s were open when it started.
    pub conditions: usize,
    pub repeat: Option<Box<Repeat>>,
    /// Whether another build may read other lines in their place, or these another number of times.
    pub is_varying: bool,
}

/// The rounds of `.rept`, `.irp` or `.irpc`.
pub(super) struct Repeat {
    body: Body,
    /// The parameter and its value in each round; `.rept` has none.
    values: Option<(Parameter, Vec<String>)>,
    needs_substitution: bool,
    done: u64,
    rounds: u64,
    origin: Origin,
}

impl Pass<'_> {
    /// The next line and its block, or nothing at the end of the text.
    pub fn next_line(&mut self) -> Result<Option<(Rc<Block>, Line)>, Cause> {
        while let Some(frame) = self.frames.last_mut() {
            if let Some(index) = frame.body.lines.next() {
                self.expansion = frame.expansion;
                return Ok(Some((frame.body.block.clone(), frame.body.block.lines[index])));
            }
            match frame.repeat.as_deref_mut().filter(|repeat| repeat.done < repeat.rounds) {
                Some(repeat) if repeat.needs_substitution => {
                    let round = repeat.done as usize;
                    let values = repeat.values.as_ref();
                    let substitution = Substitution {
                        parameters: values.map_or(&[], |(parameter, _)| std::slice::from_ref(parameter)),
                        values: values.map_or(&[], |(_, values)| &values[round..=round]),
                        all_calls: values.map(|_| self.macro_calls),
                        own_calls: repeat.done,
                        is_alternate: self.is_alternate && !self.plan.keeps_bare_names,
                    };
                    let body = substitution.apply(&repeat.body, self.budget);
                    frame.body = body.inspect_err(|_| self.blame = Some(repeat.origin))?;
                    repeat.done += 1;
                }
                Some(repeat) => {
                    frame.body = repeat.body.clone();
                    repeat.done += 1;
                }
                None => {
                    self.frames.pop();
                }
            }
        }
        Ok(None)
    }

    /// Starts an expansion that will read `body` this many times.
    fn enter(&mut self, kind: ExpansionKind, origin: Origin, body: Body, rounds: u64) -> Result<&mut Frame, Cause> {
        if self.frames.len() > limits::DEPTH {
            return Err(Cause::Limit("nested macros, repetitions and includes", limits::DEPTH as u64));
        }
        let (lines, bytes) = (body.lines.len() as u64, body.block.size(body.lines.clone()));
        self.budget.spend(lines.saturating_mul(rounds), bytes.saturating_mul(rounds))?;
        let expansion = Some(self.map.expansions.len() as u32);
        self.map.expansions.push(Expansion { kind, location: origin.location, parent: origin.expansion });
        let (conditions, is_varying) = (self.conditions.len(), self.statement_varies());
        Ok(self.frames.push_mut(Frame { body, expansion, conditions, repeat: None, is_varying }))
    }

    /// Takes the lines up to the directive that closes the present one, and skips that.
    pub fn collect(&mut self, openers: &[&str], closers: &[&'static str]) -> Result<Body, Cause> {
        let unclosed = Cause::Unclosed(closers[0]);
        let Some(Frame { body, .. }) = self.frames.last_mut() else { return Err(unclosed) };
        let mut depth = 0_usize;
        for index in body.lines.clone() {
            let word = Cursor::new(body.block.text(&body.block.lines[index])).word();
            let is_among = |names: &[&str]| names.iter().any(|name| name.eq_ignore_ascii_case(word));
            if is_among(openers) {
                depth += 1;
            } else if is_among(closers) {
                if depth == 0 {
                    let lines = std::mem::replace(&mut body.lines.start, index + 1)..index;
                    return Ok(Body { block: body.block.clone(), lines });
                }
                depth -= 1;
            }
        }
        Err(unclosed)
    }

    pub fn call(&mut self, called: &Macro, cursor: &mut Cursor<'_>, origin: Origin) -> Result<(), Cause> {
        let is_alternate = self.is_alternate;
        let values = macros::arguments(cursor, &called.parameters, is_alternate.then(|| self.parser()))?;
        self.budget.spend(0, values.iter().map(|value| value.len() as u64 + 1).sum())?;
        let substitution = Substitution {
            parameters: &called.parameters,
            values: &values,
            all_calls: Some(self.macro_calls),
            own_calls: called.calls.replace(called.calls.get() + 1),
            is_alternate: is_alternate && !self.plan.keeps_bare_names,
        };
        if self.symbols.has_read_varying {
            self.vary_here(Extent::Function);
        }
        self.macro_calls += 1;
        let body = substitution.apply(&called.body, self.budget)?;
        self.enter(ExpansionKind::Macro(called.name.clone()), origin, body, 1).map(drop)
    }

    fn repeat(&mut self, rounds: u64, values: Option<(&str, Vec<String>)>, origin: Origin) -> Result<(), Cause> {
        let body = self.collect(&[".rept", ".rep", ".irp", ".irpc"], &[".endr"])?;
        if self.symbols.has_read_varying {
            self.vary_here(Extent::Function);
        }
        if rounds == 0 && self.statement_varies() {
            self.note_unread_lines();
        }
        if body.lines.is_empty() || rounds == 0 {
            return Ok(());
        }
        let has_escape = |line| body.block.text(line).contains('\\');
        let needs_substitution = values.is_some() || body.block.lines[body.lines.clone()].iter().any(has_escape);
        let values = values.map(|(name, values)| (Parameter { name: name.to_owned(), ..Parameter::default() }, values));
        let frame = self.enter(ExpansionKind::Repeat, origin, body.clone(), rounds)?;
        frame.body.lines = 0..0;
        frame.repeat = Some(Box::new(Repeat { body, values, needs_substitution, done: 0, rounds, origin }));
        Ok(())
    }

    /// Finds the file that `.include` or `.incbin` names.
    pub fn find_file(&self, name: String, origin: Origin) -> Result<PathBuf, Cause> {
        let beside = self.files.sources[origin.location.file.0 as usize].path().parent();
        let given = self.options.include_dirs.iter().map(PathBuf::as_path);
        let mut paths = [Path::new("")].into_iter().chain(given).chain(beside).map(|dir| dir.join(&name));
        paths.find(|path| path.is_file()).ok_or_else(|| {
            let places = "no such file in the working directory, an include directory (-I) or beside this file";
            Cause::Unreadable(name.clone(), places.to_owned())
        })
    }

    /// Runs a directive that changes which lines are read. False if `name` is none of those.
    pub fn input_directive(&mut self, name: &str, cursor: &mut Cursor<'_>, origin: Origin) -> Result<bool, Cause> {
        match name {
            ".macro" => {
                let name = cursor.name()?;
                if self.macros.contains_key(name) {
                    return Err(Cause::Redefined(name.to_owned()));
                }
                let parameters = macros::parameters(cursor)?;
                cursor.mark = 0;
                let body = self.collect(&[".macro"], &[".endm", ".endmacro"])?;
                let defined = Macro { name: name.into(), parameters, body, calls: Cell::new(0) };
                self.note_definition(name);
                self.macros.insert(defined.name.clone(), Rc::new(defined));
            }
            ".purgem" => {
                let name = cursor.name()?;
                self.macros.remove(name).ok_or_else(|| Cause::Undefined(name.to_owned()))?;
            }
            ".exitm" => {
                let kind = |frame: &Frame| frame.expansion.map(|index| &self.map.expansions[index as usize].kind);
                let is_body = |frame: &Frame| kind(frame).is_some_and(|kind| *kind != ExpansionKind::Include);
                let innermost = self.frames.iter().rposition(is_body).ok_or(Cause::Unopened(".macro"))?;
                if self.conditions.len() > self.frames[innermost].conditions && self.is_in_varying_text() {
                    self.vary_here(Extent::Function);
                    self.symbols.vary_all();
                }
                self.conditions.truncate(self.frames[innermost].conditions);
                self.frames.truncate(innermost);
            }
            ".rept" | ".rep" => {
                let rounds = self.bounded(cursor, "a count", 0..=i64::MAX)?;
                self.repeat(rounds as u64, None, origin)?;
            }
            ".irp" | ".irpc" => {
                let parameter = cursor.name()?;
                cursor.eat(b',');
                let mut values = macros::list(cursor, self.is_alternate.then(|| self.parser()))?;
                if name == ".irpc" {
                    values = values.concat().chars().map(String::from).collect();
                }
                self.repeat(values.len() as u64, Some((parameter, values)), origin)?;
            }
            ".include" => {
                let path = self.find_file(cursor.string()?, origin)?;
                let file = self.files.load(path)?;
                let body = self.files.body(file).map_err(|(cause, location)| {
                    self.blame = Some(Origin { location, ..origin });
                    cause
                })?;
                self.enter(ExpansionKind::Include, origin, body, 1)?;
            }
            ".endm" | ".endmacro" => return Err(Cause::Unopened(".macro")),
            ".endr" => return Err(Cause::Unopened(".rept")),
            ".altmacro" => self.is_alternate = true,
            ".noaltmacro" => self.is_alternate = false,
            ".end" => self.frames.clear(),
            ".error" | ".err" | ".abort" => {
                let message =
                    if cursor.peek() == Some(b'"') { cursor.string()? } else { format!("`{name}` was reached") };
                return Err(Cause::Raised(message));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }
}
