//! The files that a list of paths stands for.

use decoder::input::{Cause, InputError};
use decoder::object::{MAGIC_BYTES, is_binary};
use hashbrown::HashSet;
use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

/// What a file in a directory must end in to be read as assembly.
const ASSEMBLY_EXTENSIONS: [&str; 3] = ["s", "asm", "amdgcn"];

/// A file to read.
pub(super) struct Listed {
    pub path: PathBuf,
    pub size: u64,
    /// The index of the path that named it, or its directory.
    pub argument: usize,
    /// Whether it was found in a directory, where files without GPU code are no mistake.
    pub is_found: bool,
}

/// Replaces each directory with the candidates below it, sorted by name. Other paths stay as they are.
pub(super) fn list(paths: &[PathBuf]) -> (Vec<Listed>, Vec<InputError>) {
    let (mut files, mut errors) = (Vec::new(), Vec::new());
    for (argument, path) in paths.iter().enumerate() {
        if path == "-" || !path.is_dir() {
            let size = path.metadata().map_or(0, |metadata| metadata.len());
            files.push(Listed { path: path.clone(), size, argument, is_found: false });
            continue;
        }
        // Libraries stand under several names, as links to one file.
        let mut seen = HashSet::new();
        for entry in walkdir::WalkDir::new(path).sort_by(|a, b| a.file_name().cmp(b.file_name())) {
            let (path, candidate) = match entry {
                Ok(entry) => (entry.path().to_owned(), candidate(entry.path(), &mut seen)),
                Err(error) => (error.path().unwrap_or(path).to_owned(), Err(error.into())),
            };
            match candidate {
                Ok(Some(size)) => files.push(Listed { path, size, argument, is_found: true }),
                Ok(None) => {}
                Err(error) => errors.push(InputError::new(&path, Cause::Io(error))),
            }
        }
    }
    (files, errors)
}

/// The size of the file, if it is new and may hold GPU code.
fn candidate(path: &Path, seen: &mut HashSet<PathBuf>) -> io::Result<Option<u64>> {
    if !path.is_file() {
        return Ok(None);
    }
    let is_assembly =
        path.extension().is_some_and(|own| ASSEMBLY_EXTENSIONS.iter().any(|e| own.eq_ignore_ascii_case(e)));
    let (file, mut head) = (File::open(path)?, Vec::new());
    (&file).take(MAGIC_BYTES as u64).read_to_end(&mut head)?;
    let is_new = (is_assembly || is_binary(&head)) && seen.insert(path.canonicalize()?);
    Ok(is_new.then_some(file.metadata()?.len()))
}
