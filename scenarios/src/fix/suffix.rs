//! Rewrites the text of a pseudo-instruction, and keeps its operands and comments as they were written.

use decoder::asm::Pseudo;
use decoder::{Inst, Target};
use regex_lite::Regex;
use std::sync::LazyLock;

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

static COMMENT: LazyLock<Regex> = LazyLock::new(|| regex(r"/\*.*?\*/"));
static VALUED: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)[\s,](th|scope)\s*:\s*\w+"));
/// LLVM wants the cache policy in one piece, and before these other modifiers.
static POLICY_OR_LATER: LazyLock<Regex> = LazyLock::new(|| {
    let policy = r"(?:no)?(?:glc|slc|dlc|scc|sc0|sc1|nt)|th\s*:\s*\w+|scope\s*:\s*\w+|scale_offset";
    regex(&format!(r"(?i)[\s,](?:({policy})|nv|lds|tfe|lwe|r128|a16|da|d16)\b"))
});

/// The words that `new` has and `old` lacks.
pub(super) fn gained(target: &Target, old: &Inst, new: &Inst) -> Vec<String> {
    let (old, new) = (old.text(target).to_string(), new.text(target).to_string());
    new.split(' ').filter(|&word| old.split(' ').all(|other| other != word)).map(str::to_owned).collect()
}

/// The statement `source` with `gains` for its suffixes, or `first` for its fence. There is none unless `source`
/// itself spells out `pseudo`.
pub(super) fn rewritten(source: &str, pseudo: &Pseudo, first: String, gains: &[String]) -> Option<String> {
    let blank = |found: &regex_lite::Captures| " ".repeat(found[0].len());
    let code = COMMENT.replace_all(source, blank).replace('\u{a0}', "  ");
    let (_, mut gone) = Pseudo::find(&code).filter(|(written, _)| written == pseudo)?;
    if let Pseudo::Fence(_) = pseudo {
        let comments = COMMENT.find_iter(source).filter(|_| !first.is_empty()).map(|it| format!(" {}", it.as_str()));
        return Some(first.clone() + &comments.collect::<String>());
    }
    let is_replaced = |name: &str| gains.iter().any(|word| word.starts_with(&name.to_ascii_lowercase()));
    let replaced = VALUED.captures_iter(&code).filter(|found| is_replaced(&found[1]));
    gone.extend(replaced.filter_map(|found| Some(found.get(1)?.start()..found.get(0)?.end())));
    for span in &mut gone {
        let before = source[..span.start].trim_end();
        span.start = before.strip_suffix(',').unwrap_or(before).len();
    }

    // An operand may be a symbol with the name of a modifier, so the search starts at the last operand.
    let last_operand = code[..gone[0].start].rfind(',').map_or(0, |comma| comma + 1);
    let modifiers = code.len() - code[last_operand..].trim_start().len();
    let place = match POLICY_OR_LATER.captures_at(&code, modifiers) {
        Some(found) => found.get(1).map_or(found.get(0)?.start(), |policy| policy.end()),
        None => code.trim_end().len(),
    };
    let kept = |range: std::ops::Range<usize>| -> String {
        let is_kept = |at: &usize| range.contains(at) && !gone.iter().any(|span| span.contains(at));
        source.char_indices().filter(|(at, _)| is_kept(at)).map(|(_, c)| c).collect()
    };
    let gains: String = gains.iter().flat_map(|word| [" ", word]).collect();
    Some(kept(0..place) + &gains + &kept(place..source.len()))
}
