//! What latency files and path files share.

use decoder::asm::SourceFile;
use std::path::{Path, PathBuf};

/// Why a latency file or a path file can't be used.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {message}", .path.display(), .line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct FileError {
    /// The file as it was named; `-` is standard input.
    pub path: PathBuf,
    /// The line, from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub message: String,
}

impl FileError {
    pub(super) fn new(path: &Path, line: Option<usize>, message: impl ToString) -> FileError {
        FileError { path: path.to_owned(), line, message: message.to_string() }
    }
}

/// Reads the text of a `kind` of file.
pub(super) fn read_text(path: &Path, kind: &str, limit: u64) -> Result<SourceFile, FileError> {
    let bytes = crate::read_limited(path, limit).map_err(|cause| FileError::new(path, None, cause))?;
    if decoder::container::is_binary(&bytes) {
        return Err(FileError::new(path, None, format!("this is code, and a {kind} is needed")));
    }
    if bytes.len() as u64 > limit {
        return Err(FileError::new(path, None, format!("over the limit of {limit} bytes for a {kind}")));
    }
    Ok(SourceFile::new(path, bytes))
}
