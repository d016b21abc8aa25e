//! Source files: their bytes as text, and edits of that text as bytes.

use encoding_rs::{Encoding, UTF_8, UTF_16BE};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

/// An assembly file as it was saved. Clones share the contents.
#[derive(Clone, Debug)]
pub struct SourceFile(Arc<Contents>);

#[derive(Debug)]
struct Contents {
    path: PathBuf,
    text: String,
    /// The saved bytes, unless they are those of `text`.
    saved: Option<Vec<u8>>,
    encoding: &'static Encoding,
    line_starts: Vec<usize>,
}

/// A change to one line. Lines count from 1, and a `\n` in new text becomes the file's line end.
#[derive(Clone, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "the fields are plain")]
pub enum Edit {
    /// Adds a line before another.
    InsertBefore { line: u32, text: String },
    /// Adds a line after another.
    InsertAfter { line: u32, text: String },
    /// Replaces bytes of [`SourceFile::line`].
    Replace { line: u32, span: Range<usize>, text: String },
    /// Removes a line.
    Delete { line: u32 },
}

/// Edits that can't be applied.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    /// The line or the span is not in the file.
    #[error("an edit of line {0} is outside the text")]
    Outside(u32),
    /// Two edits change the same text.
    #[error("edits of line {0} overlap")]
    Overlap(u32),
}

/// An edit as a replacement of bytes of the whole text.
struct Splice {
    range: Range<usize>,
    line: u32,
    /// Orders the edits of one line that start at the same place.
    rank: u8,
    text: String,
}

impl SourceFile {
    /// Decodes UTF-8, or UTF-16 that has a byte-order mark. Other bytes read as U+FFFD, and edits keep them.
    /// `path` names the file in messages, and `.include` looks beside it.
    pub fn new(path: impl Into<PathBuf>, bytes: Vec<u8>) -> SourceFile {
        let (text, encoding, _) = UTF_8.decode(&bytes);
        let text = text.into_owned();
        let saved = (text.as_bytes() != bytes).then_some(bytes);
        let all = text.as_bytes();
        let ends = memchr::memchr2_iter(b'\n', b'\r', all).filter(|&at| !all[at..].starts_with(b"\r\n"));
        let line_starts = [0].into_iter().chain(ends.map(|at| at + 1)).filter(|&start| start < all.len()).collect();
        SourceFile(Arc::new(Contents { path: path.into(), text, saved, encoding, line_starts }))
    }

    /// The file's name.
    pub fn path(&self) -> &Path {
        &self.0.path
    }

    /// The whole text, with its line ends and without a byte-order mark.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    /// The file as it was saved.
    pub fn bytes(&self) -> &[u8] {
        self.0.saved.as_deref().unwrap_or(self.text().as_bytes())
    }

    /// The number of lines.
    pub fn line_count(&self) -> u32 {
        self.0.line_starts.len() as u32
    }

    /// A line without its end. The first is 1.
    pub fn line(&self, line: u32) -> Option<&str> {
        Some(&self.text()[self.line_range(line)?])
    }

    /// The bytes of [`SourceFile::text`] that are a line without its end.
    pub fn line_range(&self, line: u32) -> Option<Range<usize>> {
        let whole = self.whole_line(line)?;
        Some(whole.start..whole.start + self.text()[whole].trim_end_matches(['\n', '\r']).len())
    }

    fn whole_line(&self, line: u32) -> Option<Range<usize>> {
        let starts = &self.0.line_starts;
        let start = *starts.get((line as usize).checked_sub(1)?)?;
        Some(start..starts.get(line as usize).copied().unwrap_or(self.text().len()))
    }

    fn line_end(&self, line: u32) -> Option<&str> {
        Some(&self.text()[self.line_range(line)?.end..self.whole_line(line)?.end]).filter(|end| !end.is_empty())
    }

    /// The file's bytes after `edits`, in its own encoding. All that they don't touch stays byte for byte.
    /// They refer to the unedited text, and insertions at one place keep their order.
    ///
    /// # Errors
    /// If two edits overlap, or one lies outside the file.
    pub fn edited(&self, edits: &[Edit]) -> Result<Vec<u8>, EditError> {
        let mut splices = edits.iter().map(|edit| self.splice(edit)).collect::<Result<Vec<_>, _>>()?;
        splices.sort_by_key(|splice| (splice.range.start, splice.line, splice.rank));

        let saved = self.bytes();
        let mut at = Encoding::for_bom(saved).map_or(0, |(_, length)| length);
        let mut out = saved[..at].to_vec();
        let mut done = 0;
        for splice in splices {
            let kept = self.text().get(done..splice.range.start).ok_or(EditError::Overlap(splice.line))?;
            let length = self.saved_length(kept, &saved[at..]);
            out.extend_from_slice(&saved[at..at + length]);
            at += length;
            at += self.saved_length(&self.text()[splice.range.clone()], &saved[at..]);
            done = splice.range.end;
            match self.0.encoding {
                encoding if encoding == UTF_8 => out.extend_from_slice(splice.text.as_bytes()),
                encoding if encoding == UTF_16BE => out.extend(splice.text.encode_utf16().flat_map(u16::to_be_bytes)),
                _ => out.extend(splice.text.encode_utf16().flat_map(u16::to_le_bytes)),
            }
        }
        out.extend_from_slice(&saved[at..]);
        Ok(out)
    }

    fn splice(&self, edit: &Edit) -> Result<Splice, EditError> {
        let (Edit::InsertBefore { line, .. }
        | Edit::InsertAfter { line, .. }
        | Edit::Replace { line, .. }
        | Edit::Delete { line }) = *edit;
        let (whole, content) = self.whole_line(line).zip(self.line(line)).ok_or(EditError::Outside(line))?;
        let end = self.line_end(line).or(self.line_end(line - 1)).unwrap_or("\n");
        let (range, rank, text) = match edit {
            Edit::InsertBefore { text, .. } => (whole.start..whole.start, 0, format!("{text}\n")),
            Edit::Replace { span, text, .. } => {
                content.get(span.clone()).ok_or(EditError::Outside(line))?;
                (whole.start + span.start..whole.start + span.end, 1 + u8::from(!span.is_empty()), text.clone())
            }
            Edit::Delete { .. } => (whole, 2, String::new()),
            Edit::InsertAfter { text, .. } => match self.line_end(line) {
                Some(_) => (whole.end..whole.end, 3, format!("{text}\n")),
                None => (whole.end..whole.end, 3, format!("\n{text}")),
            },
        };
        Ok(Splice { range, line, rank, text: text.replace('\n', end) })
    }

    /// How many bytes at the start of `saved` were decoded to `text`.
    fn saved_length(&self, text: &str, saved: &[u8]) -> usize {
        if self.0.encoding != UTF_8 {
            return (2 * text.encode_utf16().count()).min(saved.len());
        }
        // Each run of bad bytes became one U+FFFD, which is no shorter than the run.
        let (mut left, mut length) = (text.len(), 0);
        for chunk in saved[..text.len().min(saved.len())].utf8_chunks() {
            if left <= chunk.valid().len() {
                break;
            }
            left = (left - chunk.valid().len()).saturating_sub(char::REPLACEMENT_CHARACTER.len_utf8());
            length += chunk.valid().len() + chunk.invalid().len();
        }
        length + left
    }
}
