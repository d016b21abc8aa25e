//! `.if` and its kin.

use super::Cause;
use super::cursor::Cursor;
use super::lines::Line;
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
    /// Whether another build may treat the present branch in the other way.
    pub is_varying: bool,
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
    pub fn conditional(
        &mut self,
        name: &str,
        cursor: &mut Cursor<'_>,
        line: &Line,
        origin: Origin,
    ) -> Result<bool, Cause> {
        if let Some(test) = name.strip_prefix(".if").filter(|test| TESTS.contains(test)) {
            let (is_settled, is_varying) = (self.is_skipping(), self.is_in_varying_text());
            let open = Condition {
                is_active: false,
                is_settled,
                has_else: false,
                is_varying,
                origin,
                opening: self.opening(),
            };
            self.open_branch(open, Some(test), cursor, line)?;
        } else if let ".else" | ".elseif" = name {
            let open = self.conditions.pop().filter(|open| !open.has_else).ok_or(Cause::Unopened(".if"))?;
            let has_else = name == ".else";
            if has_else {
                cursor.end()?;
            }
            self.open_branch(Condition { has_else, ..open }, (!has_else).then_some(""), cursor, line)?;
        } else if name == ".endif" {
            let closed = self.conditions.pop().ok_or(Cause::Unopened(".if"))?;
            if closed.is_varying {
                self.vary_since(closed.opening);
            }
            cursor.end()?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// Starts the next branch of `condition`. `.else` has no `test`.
    fn open_branch(
        &mut self,
        mut condition: Condition,
        test: Option<&str>,
        cursor: &mut Cursor<'_>,
        line: &Line,
    ) -> Result<(), Cause> {
        condition.is_active = !condition.is_settled;
        if let Some(test) = test.filter(|_| !condition.is_settled) {
            let references = self.symbols.references;
            condition.is_active = self.test(test, cursor)?;
            // A test of literal macro arguments has one outcome in every build. Any other, even `.if 0`, is a switch.
            let names_symbol = self.symbols.references != references || test.ends_with("def");
            condition.is_varying |= names_symbol || !line.is_substituted;
        }
        condition.is_settled |= condition.is_active;
        self.conditions.push(condition);
        Ok(())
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
