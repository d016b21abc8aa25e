//! Notes where another build of the text may have other code: with a `.if` the other way, or another `--defsym`.

use super::cursor::Cursor;
use super::pass::Pass;
use super::recognize::is_mnemonic;
use super::symbols::Position;
use super::{ExpansionKind, Location, SourceMap, Statement};
use crate::Module;
use crate::builds::{OpenModes, OtherBuilds};
use crate::division::merged;
use hashbrown::{HashMap, HashSet};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The mnemonics that start so change where execution goes, or what later instructions mean.
const FAR_REACHING: [&str; 8] = ["s_branch", "s_cbranch", "s_set", "s_swap", "s_call", "s_add_pc", "s_rfe", "s_endpgm"];

/// Directives that may give any code, or keep the lines after them from being read.
const OPAQUE_DIRECTIVES: [&str; 13] = [
    ".include", ".incbin", ".exitm", ".end", ".fill", ".long", ".int", ".4byte", ".quad", ".8byte", ".short", ".2byte",
    ".byte",
];

/// How far a difference between two builds may reach.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Extent {
    /// Straight-line code comes or goes at one place.
    Point,
    /// The paths of the whole function may differ.
    Function,
}

/// What a pass has seen of other builds.
#[derive(Default)]
pub(super) struct Variations {
    places: Vec<(Position, Extent)>,
    /// How many far-reaching instructions have been assembled inside conditionals.
    far_reaching: usize,
    /// The macros that a switched-off arm defines.
    other_macros: HashSet<String>,
    /// How many of those definitions the present line is in.
    skipped_definitions: usize,
    /// Whether a switched-off arm may expand a macro, in surroundings that were never seen.
    has_skipped_call: bool,
}

/// The state of a pass at a `.if`.
#[derive(Clone, Copy)]
pub(super) struct Opening {
    at: Position,
    far_reaching: usize,
}

fn is_far_reaching(mnemonic: &str) -> bool {
    FAR_REACHING.iter().any(|start| mnemonic.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)))
}

impl Pass<'_> {
    /// Notes that another build may differ at the present position.
    pub fn vary_here(&mut self, extent: Extent) {
        self.vary_at(self.here(), extent);
    }

    fn vary_at(&mut self, at: Position, extent: Extent) {
        if self.sections[at.section].is_code && self.variations.places.last() != Some(&(at, extent)) {
            self.variations.places.push((at, extent));
        }
    }

    pub fn opening(&self) -> Opening {
        Opening { at: self.here(), far_reaching: self.variations.far_reaching }
    }

    /// Notes that the code since `opening` may be absent or different in another build.
    pub fn vary_since(&mut self, opening: Opening) {
        let extent =
            if opening.far_reaching == self.variations.far_reaching { Extent::Point } else { Extent::Function };
        if opening.at != self.here() {
            self.vary_at(opening.at, extent);
            self.vary_here(extent);
        }
    }

    /// Takes in the first word of a statement that is assembled.
    pub fn note_active(&mut self, word: &str) {
        if !self.conditions.is_empty() && is_far_reaching(word) {
            self.variations.far_reaching += 1;
        }
        if !self.variations.other_macros.is_empty() && self.variations.other_macros.contains(word) {
            self.vary_here(Extent::Function);
        }
    }

    /// Takes in a statement of a switched-off arm. `name` is its first word, in lower case if it is a directive.
    pub fn note_skipped(&mut self, name: &str, cursor: &mut Cursor<'_>) {
        let variations = &mut self.variations;
        let is_macro = self.macros.contains_key(name) || variations.other_macros.contains(name);
        match name {
            ".macro" => {
                variations.other_macros.insert(cursor.word().to_owned());
                variations.skipped_definitions += 1;
            }
            ".endm" | ".endmacro" => variations.skipped_definitions = variations.skipped_definitions.saturating_sub(1),
            _ if variations.skipped_definitions > 0 => {}
            ".set" | ".equ" | ".equiv" => self.symbols.set_varying(cursor.word(), true),
            _ if cursor.peek() == Some(b'=') => self.symbols.set_varying(name, true),
            _ if is_macro || name == ".include" || cursor.peek() == Some(b':') => {
                // A call may follow a label on its line.
                variations.has_skipped_call |= cursor.take_rest() != ":";
                self.vary_here(Extent::Function);
            }
            _ if is_mnemonic(name) && !is_far_reaching(name) => self.vary_here(Extent::Point),
            _ if name.starts_with('.') && !OPAQUE_DIRECTIVES.contains(&name) => {}
            _ => self.vary_here(Extent::Function),
        }
    }
}

impl Variations {
    /// What they mean for the finished module. `address` gives the address of a position in it.
    pub fn other_builds(
        &self,
        module: &Module,
        map: &SourceMap,
        open_modes: OpenModes,
        address: impl Fn(Position) -> u64,
    ) -> OtherBuilds {
        let range = |statement: &Statement| statement.address..statement.address + u64::from(statement.size);
        let mut varying_points: Vec<u64> = self.places.iter().map(|&(at, _)| address(at)).collect();
        varying_points.sort_unstable();
        varying_points.dedup();

        // A place between two functions may belong to either.
        let far = self.places.iter().filter(|(_, extent)| *extent == Extent::Function).map(|&(at, _)| address(at));
        let functions = far.flat_map(|at| [at.saturating_sub(1), at]).filter_map(|at| module.function_at(at));
        let mut varying_code: Vec<_> = functions.map(|index| module.functions[index].range.clone()).collect();
        if self.has_skipped_call {
            let is_in_macro = |it: &&Statement| map.stack(it).any(|step| matches!(step.kind, ExpansionKind::Macro(_)));
            varying_code.extend(map.statements().iter().filter(is_in_macro).map(range));
        }
        OtherBuilds {
            open_modes,
            varying_points,
            varying_code: merged(varying_code),
            allowed: map.with_allowed_advice().map(range).collect(),
            expansions: expansions(map),
        }
    }
}

fn expansions(map: &SourceMap) -> BTreeMap<u64, Arc<[u64]>> {
    let mut by_line: HashMap<_, Vec<u64>> = HashMap::new();
    for statement in map.statements().iter().filter(|statement| statement.expansion.is_some()) {
        let Location { file, line, .. } = statement.location;
        by_line.entry((file, line)).or_default().push(statement.address);
    }
    let mut expansions = Vec::new();
    for addresses in by_line.into_values().filter(|addresses| addresses.len() > 1).map(Arc::<[u64]>::from) {
        expansions.extend(addresses.iter().map(|&address| (address, addresses.clone())));
    }
    expansions.into_iter().collect()
}
