//! `.if` and its kin.

use super::Cause;
use super::cursor::Cursor;
use super::map::Origin;
use super::pass::Pass;
use super::variation::Opening;
use crate::object::Abi;

/// An open `.if`.
pub(super) struct Condition {
    is_active: bool,
    /// Whether no later branch can be taken.
    is_settled: bool,
    has_else: bool,
    pub origin: Origin,
    opening: Opening,
}

const TESTS: [&str; 16] =
    ["", "ne", "eq", "gt", "ge", "lt", "le", "def", "ndef", "notdef", "b", "nb", "c", "nc", "eqs", "nes"];

impl Pass<'_> {
    pub fn is_skipping(&self) -> bool {
        self.conditions.last().is_some_and(|condition| !condition.is_active)
    }

    /// Runs a conditional directive. False if `name` is none.
    pub fn conditional(&mut self, name: &str, cursor: &mut Cursor<'_>, origin: Origin) -> Result<bool, Cause> {
        if let Some(test) = name.strip_prefix(".if").filter(|test| TESTS.contains(test)) {
            let is_skipping = self.is_skipping();
            let is_active = !is_skipping && self.test(test, cursor)?;
            let is_settled = is_active || is_skipping;
            self.conditions.push(Condition { is_active, is_settled, has_else: false, origin, opening: self.opening() });
        } else if let ".else" | ".elseif" = name {
            let open = self.conditions.pop().filter(|open| !open.has_else).ok_or(Cause::Unopened(".if"))?;
            let has_else = name == ".else";
            if has_else {
                cursor.end()?;
            }
            let is_active = !open.is_settled && (has_else || self.test("", cursor)?);
            self.conditions.push(Condition { is_active, is_settled: open.is_settled || is_active, has_else, ..open });
        } else if name == ".endif" {
            let closed = self.conditions.pop().ok_or(Cause::Unopened(".if"))?;
            self.vary_since(closed.opening);
            cursor.end()?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// From code object version 3 on, LLVM has no `.option.*` symbols. MIOpen checks that, and sets them itself.
    fn is_defined(&self, name: &str) -> bool {
        let has_options = self.kernels.version == Some(2) || matches!(self.abi, Abi::Pal | Abi::Mesa);
        let is_hidden = |id: usize| self.symbols.all[id].is_builtin && name.starts_with(".option.") && !has_options;
        self.symbols.is_defined(name) && !self.symbols.find(name).is_some_and(is_hidden)
    }

    fn test(&mut self, test: &str, cursor: &mut Cursor<'_>) -> Result<bool, Cause> {
        let holds = match test {
            "def" | "ndef" | "notdef" => self.is_defined(cursor.name()?) == (test == "def"),
            "b" | "nb" => cursor.take_rest().is_empty() == (test == "b"),
            "c" | "nc" => {
                let (first, second) = cursor.take_rest().split_once(',').ok_or(Cause::Expected("a comma"))?;
                (first.trim_ascii() == second.trim_ascii()) == (test == "c")
            }
            "eqs" | "nes" => {
                let first = cursor.quoted()?;
                cursor.comma()?;
                (first == cursor.quoted()?) == (test == "eqs")
            }
            "eq" => self.constant(cursor)? == 0,
            "gt" => self.constant(cursor)? > 0,
            "ge" => self.constant(cursor)? >= 0,
            "lt" => self.constant(cursor)? < 0,
            "le" => self.constant(cursor)? <= 0,
            _ => self.constant(cursor)? != 0,
        };
        cursor.end().map(|()| holds)
    }
}
