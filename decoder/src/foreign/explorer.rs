//! Assembly as Compiler Explorer shows it: with demangled names, and perhaps without its directives.
//!
//! ```text
//! scale(float*, int):                     ; @scale(float*, int)
//!     s_add_u32 s0, s0, twice(float const*)@rel32@lo+4
//! ```

use crate::asm::{SourceFile, is_mnemonic};
use aho_corasick::{AhoCorasick, MatchKind};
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

/// Assembly with the same lines as `source`, unless that has no demangled name and no stray metadata.
pub(super) fn assembly(source: &SourceFile) -> Option<SourceFile> {
    let lines = || (1..=source.line_count()).filter_map(|number| source.line(number));
    let names = BTreeSet::from_iter(lines().filter_map(name_in));
    let matcher = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(&names).ok()?;
    // The filter for directives takes `.amdgpu_metadata` away, and leaves some of the YAML.
    let has_directive = source.text().contains(".amdgpu_metadata");
    let (mut text, mut is_stray, mut has_stray) = (String::new(), false, false);
    for line in lines() {
        let key = line.trim_start();
        let starts_yaml = !has_directive && (key.starts_with("amdhsa.") || key.trim_end() == "---");
        let is_yaml =
            key.is_empty() || key.starts_with('-') || key.starts_with('.') && key.contains(':') && key != line;
        is_stray = starts_yaml || is_stray && (is_yaml || key.trim_end() == "...");
        has_stray |= is_stray;
        text += &match key.strip_prefix("amdhsa.target:").filter(|_| is_stray) {
            Some(id) => format!(".amdgcn_target \"{}\"", id.trim().trim_matches(['\'', '"'])),
            None if is_stray => format!("; {line}"),
            None => quoted(line, &matcher),
        };
        text.push('\n');
    }
    (has_stray || !names.is_empty()).then(|| SourceFile::new(source.path(), text.into_bytes()))
}
