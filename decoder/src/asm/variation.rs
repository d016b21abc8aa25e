//! Notes where another build of the text may have other code: with a `.if` the other way, or another `--defsym`.

use super::cursor::Cursor;
use super::pass::Pass;
use super::recognize::is_mnemonic;
use super::symbols::Position;
use super::{ExpansionKind, Location, SourceMap, Statement};
use crate::builds::{OpenModes, OtherBuilds};
use crate::division::merged;
use crate::{Function, Module};
use hashbrown::{HashMap, HashSet};
use std::collections::BTreeMap;
use std::sync::Arc;

/// The mnemonics that start so change where execution goes, or what later instructions mean.
const FAR_REACHING: [&str; 8] = ["s_branch", "s_cbranch", "s_set", "s_swap", "s_call", "s_add_pc", "s_rfe", "s_endpgm"];

/// Directives that may give any code.
const OPAQUE_DIRECTIVES: [&str; 10] =
    [".incbin", ".fill", ".long", ".int", ".4byte", ".quad", ".8byte", ".short", ".2byte", ".byte"];

/// Directives that set the target, or modes whose functions can't be told from the line.
const FILE_SETTINGS: [&str; 5] =
    [".amdgcn_target", ".amd_amdgpu_isa", ".hsa_code_object_isa", ".amd_kernel_code_t", ".amdgpu_pal_metadata"];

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
    /// The macros whose definitions another build may lack.
    conditional_macros: HashSet<String>,
    /// Whether another build reads lines that this one doesn't. They may expand a macro, or define one.
    has_unread_lines: bool,
    /// The kernels whose descriptors may differ.
    kernels: HashSet<String>,
    /// Whether the target or the modes of any function may differ.
    pub is_everywhere: bool,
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

    /// Whether another build may skip the present line, or read it another number of times.
    pub fn is_in_varying_text(&self) -> bool {
        self.conditions.last().is_some_and(|it| it.is_varying) || self.frames.last().is_some_and(|it| it.is_varying)
    }

    /// Whether the present statement may have another effect in another build, by what it has read so far.
    pub fn statement_varies(&self) -> bool {
        self.symbols.has_read_varying || self.is_in_varying_text()
    }

    /// Takes in one of [`FILE_SETTINGS`] that is assembled.
    pub fn note_file_setting(&mut self) {
        self.variations.is_everywhere |= self.statement_varies();
    }

    /// Takes in the definition of a macro that is assembled.
    pub fn note_definition(&mut self, name: &str) {
        if self.is_in_varying_text() {
            self.variations.conditional_macros.insert(name.to_owned());
        }
    }

    /// Notes that another build expands a macro, a repetition or a file here. It may give any code and set any symbol.
    pub fn note_unread_lines(&mut self) {
        self.variations.has_unread_lines = true;
        self.symbols.vary_all();
        self.vary_here(Extent::Function);
    }

    /// Takes in the first word of a statement that is assembled.
    pub fn note_active(&mut self, word: &str) {
        if self.is_in_varying_text() && is_far_reaching(word) {
            self.variations.far_reaching += 1;
        }
        let Variations { other_macros, conditional_macros, has_unread_lines, .. } = &self.variations;
        let has_other_definition = !other_macros.is_empty() && other_macros.contains(word)
            || *has_unread_lines && conditional_macros.contains(word);
        if has_other_definition {
            self.vary_here(Extent::Function);
            self.symbols.vary_all();
            self.symbols.has_read_varying = true;
        }
    }

    /// Takes in a statement of a switched-off arm. `name` is its first word, in lower case if it is a directive.
    pub fn note_skipped(&mut self, name: &str, cursor: &mut Cursor<'_>) {
        if !self.is_in_varying_text() {
            return;
        }
        let variations = &mut self.variations;
        match name {
            ".macro" => {
                variations.other_macros.insert(cursor.word().to_owned());
                variations.skipped_definitions += 1;
            }
            ".endm" | ".endmacro" => variations.skipped_definitions = variations.skipped_definitions.saturating_sub(1),
            _ if variations.skipped_definitions > 0 => {}
            _ if cursor.peek() == Some(b':') => {
                self.vary_here(Extent::Function);
                let mut name = name;
                while cursor.eat(b':') {
                    name = cursor.word();
                }
                self.note_skipped_effect(name, cursor);
            }
            _ => self.note_skipped_effect(name, cursor),
        }
    }

    /// The same for what follows the labels of a statement that is no part of a macro's definition.
    fn note_skipped_effect(&mut self, name: &str, cursor: &mut Cursor<'_>) {
        let is_macro = self.macros.contains_key(name) || self.variations.other_macros.contains(name);
        match name {
            ".include" | ".irp" | ".irpc" => self.note_unread_lines(),
            // A backslash in a repetition may spell any name.
            _ if is_macro || cursor.text.contains('\\') && !cursor.text.contains('"') => self.note_unread_lines(),
            ".set" | ".equ" | ".equiv" => self.symbols.set_varying(cursor.name().unwrap_or_default(), true),
            _ if cursor.peek() == Some(b'=') => self.symbols.set_varying(name, true),
            ".amdhsa_kernel" => self.variations.note_descriptor(cursor.name().unwrap_or_default()),
            _ if FILE_SETTINGS.contains(&name) => self.variations.is_everywhere = true,
            ".exitm" | ".end" => {
                self.vary_here(Extent::Function);
                // Another build doesn't read the lines that follow.
                if let Some(frame) = self.frames.last_mut() {
                    frame.is_varying = true;
                }
            }
            _ if is_mnemonic(name) && !is_far_reaching(name) => self.vary_here(Extent::Point),
            _ if name.starts_with('.') && !OPAQUE_DIRECTIVES.contains(&name) => {}
            _ => self.vary_here(Extent::Function),
        }
    }
}

impl Variations {
    /// Notes that the descriptor of a kernel may differ in another build, and with it the kernel's modes.
    pub fn note_descriptor(&mut self, kernel: &str) {
        self.kernels.insert(kernel.to_owned());
    }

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
        // A callable function runs in the modes of the kernels.
        let has_other_modes = |function: &&Function| {
            self.is_everywhere
                || self.kernels.contains(&function.name)
                || !function.is_entry && !self.kernels.is_empty()
        };
        varying_code.extend(module.functions.iter().filter(has_other_modes).map(|function| function.range.clone()));
        if self.has_unread_lines {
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
