//! What the profiler needs from files and from the passes: latencies, paths, the size of workgroups, and repairs.

mod latencies;
mod offsets;
mod repair;

pub use latencies::Latencies;
pub use offsets::Offsets;
pub use repair::repaired_cycles;

use decoder::asm::SourceFile;
use decoder::input::Input;
use decoder::object::CodeObject;
use hashbrown::HashMap;
use std::collections::VecDeque;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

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
    if decoder::container::is_binary(&bytes) {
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

/// [`workgroup_sizes`] for a sweep, which asks about each function of a code object in turn and from any thread.
#[derive(Default)]
pub struct WorkgroupSizes(Mutex<VecDeque<(String, HashMap<String, u32>)>>);

impl WorkgroupSizes {
    /// The code objects that are remembered. A sweep is at work on only a few at a time.
    const KEPT: usize = 16;

    /// The size for one function, by its index.
    pub fn of(&self, input: &Input, function: usize) -> Option<u32> {
        let (mut known, key) = (self.0.lock().unwrap_or_else(PoisonError::into_inner), input.to_string());
        let place = known.iter().position(|(other, _)| *other == key).unwrap_or_else(|| {
            known.truncate(Self::KEPT - 1);
            known.push_front((key, workgroup_sizes(input)));
            0
        });
        known[place].1.get(&input.module().functions[function].name).copied()
    }
}
