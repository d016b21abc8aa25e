//! Divides text into statements, one a line, and takes the comments out.

use super::{Cause, FileId, Location, SourceFile, limits};
use std::ops::Range;

/// The lines of a file, or of one expansion of a body.
#[derive(Default)]
pub(super) struct Block {
    pub text: String,
    pub lines: Vec<Line>,
}

/// A line that is not blank. Its text keeps its indentation, and has spaces for `/* */` comments,
/// so that offsets in it are offsets in the file's line.
#[derive(Clone, Copy)]
pub(super) struct Line {
    pub start: u32,
    pub end: u32,
    pub location: Location,
    /// Whether macro arguments changed it, so that its offsets mean nothing in the file.
    pub is_substituted: bool,
}

impl Line {
    /// Where these bytes of its text are in the file.
    pub fn locate(&self, span: Range<usize>) -> Location {
        if self.is_substituted {
            return self.location;
        }
        let clamp = |offset: usize| (offset as u32).clamp(self.location.start, self.location.end);
        Location { start: clamp(span.start), end: clamp(span.end.max(span.start)), ..self.location }
    }
}

impl Block {
    pub fn text(&self, line: &Line) -> &str {
        &self.text[line.start as usize..line.end as usize]
    }

    /// The bytes of text in some of its lines.
    pub fn size(&self, lines: Range<usize>) -> u64 {
        let lines = &self.lines[lines];
        lines.first().zip(lines.last()).map_or(0, |(first, last)| u64::from(last.end - first.start))
    }

    /// The statements of a file, and the numbers of the lines that start inside a comment.
    pub fn of_file(source: &SourceFile, file: FileId) -> Result<(Block, Vec<u32>), (Cause, Location)> {
        let at = |line, start: usize, end: usize| Location { file, line, start: start as u32, end: end as u32 };
        if source.text().len() as u64 > limits::FILE_BYTES {
            return Err((Cause::Limit("bytes in a file", limits::FILE_BYTES), at(1, 0, 0)));
        }
        if memchr::memchr(0, source.text().as_bytes()).is_some() {
            return Err((Cause::NotText, at(1, 0, 0)));
        }
        let needs_preprocessor = source.path().extension().is_some_and(|extension| extension == "S");
        let mut block = Block { text: String::with_capacity(source.text().len()), lines: Vec::new() };
        let mut continued = Vec::new();
        let mut open_comment = None;
        let mut statement: Option<Line> = None;
        for number in 1..=source.line_count() {
            let line = source.line(number).unwrap_or_default();
            if open_comment.is_some() {
                continued.push(number);
            } else if let Some(rest) = line.trim_ascii_start().strip_prefix('#') {
                let words = ["include ", "define ", "if ", "ifdef ", "ifndef "];
                if needs_preprocessor && words.iter().any(|word| rest.starts_with(word)) {
                    return Err((Cause::Preprocessor, at(number, 0, line.len())));
                }
                continue;
            }
            let start = block.text.len();
            let mut in_comment = open_comment.is_some();
            let opened = strip_comments(line, &mut in_comment, &mut block.text);
            open_comment = opened.map(|column| at(number, column, column + 2)).or(open_comment).filter(|_| in_comment);

            let kept = block.text[start..].trim_ascii_end();
            let (indent, length) = (kept.len() - kept.trim_ascii_start().len(), kept.len());
            block.text.truncate(start + length);
            if length > 0 {
                let location = at(number, indent, length);
                let new = Line { start: start as u32, end: 0, location, is_substituted: false };
                statement.get_or_insert(new).end = block.text.len() as u32;
            }
            // A line end inside a comment does not end the statement.
            if in_comment {
                block.text.push(' ');
            } else {
                block.lines.extend(statement.take());
            }
        }
        match open_comment {
            Some(location) => Err((Cause::Unclosed("*/"), location)),
            None => Ok((block, continued)),
        }
    }
}

/// Appends `line` without its comments, and returns where the last `/*` in it is.
fn strip_comments(line: &str, in_comment: &mut bool, out: &mut String) -> Option<usize> {
    let bytes = line.as_bytes();
    let (mut at, mut opened) = (0, None);
    while at < bytes.len() {
        if *in_comment {
            let Some(length) = line[at..].find("*/") else { break };
            out.extend(std::iter::repeat_n(' ', length + 2));
            at += length + 2;
            *in_comment = false;
            continue;
        }
        let plain = bytes[at..].iter().position(|byte| matches!(byte, b';' | b'/' | b'"' | b'\''));
        let stop = plain.map_or(bytes.len(), |length| at + length);
        // Text from a web page has no-break spaces. Two spaces take up the same bytes.
        match &line[at..stop] {
            code if code.is_ascii() => out.push_str(code),
            code => out.push_str(&code.replace('\u{a0}', "  ")),
        }
        let length = match &bytes[stop..] {
            [] | [b';', ..] | [b'/', b'/', ..] => break,
            [b'/', b'*', ..] => {
                (*in_comment, opened, at) = (true, Some(stop), stop + 2);
                out.push_str("  ");
                continue;
            }
            rest @ [b'"', ..] => string_length(rest).unwrap_or(rest.len()),
            [b'\'', b'\\', _, b'\'', ..] => 4,
            // A character, or a string of YAML.
            [b'\'', rest @ ..] => memchr::memchr(b'\'', rest).map_or(1, |inside| inside + 2),
            _ => 1,
        };
        at = stop + length;
        out.push_str(&line[stop..at]);
    }
    opened
}

/// The length of the string that opens `text`, with both its quotes.
pub(super) fn string_length(text: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        match text.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => at += 1,
        }
    }
}
