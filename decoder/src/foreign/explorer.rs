//! Assembly as Compiler Explorer shows it: with demangled names, and perhaps without its directives.
//!
//! ```text
//! scale(float*, int):                     ; @scale(float*, int)
//!     s_add_u32 s0, s0, twice(float const*)@rel32@lo+4
//! ```

use super::inferred::Described;
use crate::asm::{self, AsmError, Assembly, Options, SourceFile, is_mnemonic};
use crate::{Module, WorkgroupSize};
use aho_corasick::{AhoCorasick, MatchKind};
use hashbrown::HashMap;
use std::collections::BTreeSet;

/// Whether a name needs quotes because it is demangled.
fn is_demangled(name: &str) -> bool {
    (name.contains(['(', '<']) || name.contains("::") || name.contains(" for ")) && !name.contains(['"', '\\'])
}

/// The demangled name that a line defines as a label, or refers to by a relocation.
fn name_in(line: &str) -> Option<&str> {
    let code = line.split(';').next()?.trim();
    if let Some(label) = code.strip_suffix(':') {
        return Some(label).filter(|label| !label.starts_with(['.', '#', '/', '-']) && is_demangled(label));
    }
    let (mut operands, _) =
        code.split_once(char::is_whitespace).filter(|(word, _)| is_mnemonic(word))?.1.split_once('@')?;
    while let Some((_, rest)) = operands.split_once(',').filter(|(operand, _)| !is_demangled(operand)) {
        operands = rest;
    }
    Some(operands.trim()).filter(|name| is_demangled(name))
}

/// The suffix of a symbol such as `name.kd`, in any demangler's spelling, and the text after it.
fn suffix(after: &str) -> (String, &str) {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || matches!(c, '_' | '.' | '$');
    let bracketed = |(open, close): (&str, char)| {
        let (inside, rest) = after.strip_prefix(open)?.split_once(close)?;
        inside.chars().all(is_plain).then(|| (format!(".{inside}"), rest))
    };
    [(" (.", ')'), (" [clone .", ']')].into_iter().find_map(bracketed).unwrap_or_else(|| {
        let length =
            if after.starts_with(['.', '$']) { after.find(|c| !is_plain(c)).unwrap_or(after.len()) } else { 0 };
        (after[..length].to_owned(), &after[length..])
    })
}

/// The kernel whose descriptor has this name, in any demangler's spelling.
pub(super) fn descriptor_owner(symbol: &str) -> Option<&str> {
    [" (.kd)", " [clone .kd]", ".kd"].into_iter().find_map(|suffix| symbol.strip_suffix(suffix))
}

/// `line` with each of the `names` in quotes, up to its comment.
fn quoted(line: &str, names: &AhoCorasick) -> String {
    let (mut done, mut rest) = (String::new(), line);
    let mut code_length = line.find([';', '"', '\'']).unwrap_or(line.len());
    while let Some(found) = names.find(&rest[..code_length]) {
        // A prefix such as `.L` or `.text.` belongs to the name.
        let start =
            rest[..found.start()].trim_end_matches(|c: char| c.is_ascii_alphanumeric() || "_.$".contains(c)).len();
        let (suffix, after) = suffix(&rest[found.end()..]);
        done += &format!("{}\"{}{suffix}\"", &rest[..start], &rest[start..found.end()]);
        code_length = code_length.saturating_sub(rest.len() - after.len());
        rest = after;
    }
    done + rest
}

/// What the filter for directives leaves of the metadata. It takes `.amdgpu_metadata` away, and the keys that have no
/// value in their line, and the indentation of the others.
#[derive(Default)]
struct StrayMetadata<'a> {
    is_inside: bool,
    is_present: bool,
    is_wave64: bool,
    /// The last `.max_flat_workgroup_size`, which stands before its kernel's `.symbol`.
    most_items: Option<u32>,
    workgroups: HashMap<&'a str, WorkgroupSize>,
}

impl<'a> StrayMetadata<'a> {
    /// The assembly that takes the place of a line, if that is one of the metadata.
    fn take(&mut self, line: &'a str) -> Option<String> {
        let line = line.trim();
        let is_key = line.starts_with('.') && !line.starts_with(".L") && line.contains(':');
        let goes_on = line.is_empty() || line.starts_with('-') || is_key || line == "...";
        self.is_inside = line.starts_with("amdhsa.") || line == "---" || self.is_inside && goes_on;
        self.is_present |= self.is_inside;
        let (key, value) = self.is_inside.then(|| line.split_once(':').unwrap_or_default())?;
        let value = value.trim().trim_matches(['\'', '"']);
        match key {
            "amdhsa.target" => return Some(format!(".amdgcn_target \"{value}\"")),
            ".wavefront_size" => self.is_wave64 |= value == "64",
            ".max_flat_workgroup_size" => self.most_items = value.parse().ok(),
            ".symbol" => {
                let size = self.most_items.take().map(WorkgroupSize::AtMost).filter(|size| size.is_possible());
                self.workgroups.extend(descriptor_owner(value).zip(size));
            }
            _ => {}
        }
        Some(format!("; {line}"))
    }

    /// `module` with the sizes of its workgroups, or else with the one that the user has `given`.
    fn sized(&self, module: &Module, given: Option<[u32; 3]>) -> Module {
        let mut module = module.clone();
        for function in module.functions.iter_mut().filter(|function| function.is_entry) {
            function.workgroup = self.workgroups.get(&*function.name).copied().unwrap_or(function.workgroup);
        }
        module.give_workgroup_size(given);
        module
    }
}

/// Assembles `source` line for line, unless it has no demangled name and no stray metadata.
pub(super) fn read(source: &SourceFile, options: &Options) -> Option<Result<(Assembly, Described), AsmError>> {
    let lines = || (1..=source.line_count()).filter_map(|number| source.line(number));
    let names = BTreeSet::from_iter(lines().filter_map(name_in));
    let matcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&names).ok()?;
    let has_directive = source.text().contains(".amdgpu_metadata");
    let (mut text, mut metadata) = (String::new(), StrayMetadata::default());
    for line in lines() {
        let stray = if has_directive { None } else { metadata.take(line) };
        text += &stray.unwrap_or_else(|| quoted(line, &matcher));
        text.push('\n');
    }
    if !metadata.is_present && names.is_empty() {
        return None;
    }
    let options = Options { wave64: options.wave64 || metadata.is_wave64, ..options.clone() };
    let assembly = asm::assemble(&SourceFile::new(source.path(), text.into_bytes()), &options);
    Some(assembly.map(|assembly| {
        let described = Described::new(metadata.sized(&assembly.module, options.workgroup), true, |_| true);
        (assembly, described)
    }))
}
