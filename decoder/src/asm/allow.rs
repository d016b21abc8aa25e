//! Comments of the form `wavesim: allow(a, b)`.

use super::{Location, SourceMap, Statement};

const KEYWORD: &str = "wavesim:";

/// The names in such a comment, which can stand nowhere else in a line of code.
fn names(line: &str) -> impl Iterator<Item = &str> {
    let list = line.split(KEYWORD).skip(1).filter_map(|rest| rest.trim_start().strip_prefix("allow("));
    list.filter_map(|rest| rest.split_once(')')).flat_map(|(names, _)| names.split(',')).map(str::trim)
}

impl SourceMap {
    /// Where a comment on a statement may stand: at the statement, and at each macro call that led to it.
    pub fn places<'a>(&'a self, statement: &'a Statement) -> impl Iterator<Item = Location> {
        [statement.location].into_iter().chain(self.stack(statement).map(|step| step.location))
    }

    /// The rules and verdicts that comments allow at one of those places.
    pub fn allowed_at(&self, at: Location) -> impl Iterator<Item = &str> {
        self.commenting_lines(at).flat_map(names)
    }

    /// The statements at which a comment allows a wait or nop to be needless.
    pub(super) fn with_allowed_advice(&self) -> impl Iterator<Item = &Statement> {
        let has_comments = self.files.iter().any(|file| file.text().contains(KEYWORD));
        let candidates = if has_comments { self.statements() } else { &[] };
        let allows_advice = |at| self.allowed_at(at).any(|name| matches!(name, "redundant" | "too-strong"));
        candidates.iter().filter(move |statement| self.places(statement).any(allows_advice))
    }

    /// The line of a statement, and the one before it if that is only a comment.
    fn commenting_lines(&self, at: Location) -> impl Iterator<Item = &str> {
        let is_comment = |line: &&str| {
            let line = line.trim();
            line.starts_with([';', '#']) || line.starts_with("//") || line.starts_with("/*") && line.ends_with("*/")
        };
        let file = self.file(at.file);
        file.line(at.line).into_iter().chain(file.line(at.line - 1).filter(is_comment))
    }
}
