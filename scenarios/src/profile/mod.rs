//! What the profiler needs from files: latencies, paths, and the size of a kernel's workgroups.

mod latencies;
mod offsets;

pub use latencies::Latencies;
pub use offsets::Offsets;

use decoder::asm::SourceFile;
use decoder::input::Input;
use decoder::object::CodeObject;
use hashbrown::HashMap;
use std::path::{Path, PathBuf};

/// Why a latency file or a path file can't be used.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {message}", .path.display(), .line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct FileError {
    /// The file.
    pub path: PathBuf,
    /// The line, from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub message: String,
}

impl FileError {
    fn new(path: &Path, line: Option<usize>, message: impl ToString) -> FileError {
        FileError { path: path.to_owned(), line, message: message.to_string() }
    }
}

/// Reads the text of a `kind` of file.
fn read_text(path: &Path, kind: &str, limit: u64) -> Result<SourceFile, FileError> {
    let bytes = crate::read_limited(path, limit).map_err(|cause| FileError::new(path, None, cause))?;
    if decoder::object::is_binary(&bytes) {
        return Err(FileError::new(path, None, format!("this is code, and a {kind} is needed")));
    }
    if bytes.len() as u64 > limit {
        return Err(FileError::new(path, None, format!("over the limit of {limit} bytes for a {kind}")));
    }
    Ok(SourceFile::new(path, bytes))
}

/// For each kernel whose metadata says so, the work-items of the largest workgroup that it allows. Metadata that can't
/// be read says nothing.
pub fn workgroup_sizes(input: &Input) -> HashMap<String, u32> {
    let linked = input.assembly().and_then(|assembly| assembly.to_code_object().ok());
    let sizes = linked.as_deref().or(input.object_bytes()).and_then(|bytes| {
        let metadata = CodeObject::parse(bytes).ok()?.metadata().ok()??;
        sim::run::workgroup_sizes(metadata).ok()
    });
    sizes.into_iter().flatten().collect()
}
