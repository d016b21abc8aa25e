//! Recognises pseudo-instructions. Their meaning is left to whoever lowers them.

use crate::module::FrameRequest;
use std::ops::Range;

/// What a statement asks for that no instruction says.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Pseudo {
    /// `fence`, with its operands. An `s_nop 0` stands in for it.
    Fence(String),
    /// Each `sync(...)`, `volatile` and `nontemporal` of an instruction, which is assembled without them.
    Suffixes(Vec<String>),
    /// `spill`, `restore` or `frame_address`, and its number among those in the order of reading.
    Frame(FrameRequest, u32),
}

impl Pseudo {
    /// What a statement with no label or comment asks of the memory model, and the bytes of its suffixes.
    pub fn find(text: &str) -> Option<(Pseudo, Vec<Range<usize>>)> {
        let is_gap = |c: char| c.is_ascii_whitespace() || c == ',';
        let word_end = |from: usize| text[from..].find(|c| is_gap(c) || c == '(').map_or(text.len(), |end| from + end);
        let mut at = word_end(0);
        if text[..at].eq_ignore_ascii_case("fence") {
            return Some((Pseudo::Fence(text[at..].trim().to_owned()), Vec::new()));
        }
        let mut spans = Vec::new();
        while let Some(start) = text[at..].find(|c| !is_gap(c) && c != '(').map(|gap| at + gap) {
            let stands_alone = text[..start].ends_with(is_gap);
            at = word_end(start);
            match text[start..at].to_ascii_lowercase().as_str() {
                "volatile" | "nontemporal" if stands_alone => spans.push(start..at),
                "sync" if stands_alone && text[at..].trim_ascii_start().starts_with('(') => {
                    at = text[at..].find(')').map_or(text.len(), |end| at + end + 1);
                    spans.push(start..at);
                }
                _ => {}
            }
        }
        let suffixes = spans.iter().map(|span| text[span.clone()].to_owned()).collect();
        (!spans.is_empty()).then_some((Pseudo::Suffixes(suffixes), spans))
    }

    /// The word that a message names it by.
    pub(super) fn name(&self) -> String {
        match self {
            Pseudo::Fence(_) => "fence".to_owned(),
            Pseudo::Suffixes(suffixes) => suffixes.join(" "),
            Pseudo::Frame(request, _) => request.action.name().to_owned(),
        }
    }

    /// The instruction to assemble in the place of `text`. What stays of an access keeps its offsets.
    pub(super) fn stand_in(&self, text: &str, suffixes: &[Range<usize>]) -> String {
        if let Pseudo::Fence(_) = self {
            return "s_nop 0".to_owned();
        }
        let mut rest = text.to_owned();
        for span in suffixes {
            let before = text[..span.start].trim_ascii_end();
            let start = before.strip_suffix(',').unwrap_or(before).len();
            rest.replace_range(start..span.end, &" ".repeat(span.end - start));
        }
        rest.trim_ascii_end().to_owned()
    }
}
