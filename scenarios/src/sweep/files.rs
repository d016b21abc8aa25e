//! The files that a list of paths stands for.

use super::temporaries;
use crate::file::head;
use crate::output::{OutputError, Sources, stdout_file_size};
use decoder::asm;
use decoder::container::{MAGIC_BYTES, is_binary};
use decoder::input::{Input, InputCause, InputError};
use hashbrown::HashSet;
use std::io;
use std::path::{Path, PathBuf};

/// What a file in a directory must end in to be read as assembly.
const ASSEMBLY_EXTENSIONS: [&str; 3] = ["s", "asm", "amdgcn"];

/// The endings that only GPU code has.
const OBJECT_EXTENSIONS: [&str; 4] = ["hsaco", "co", "hipfb", "kpack"];

/// Programs, compiler IR and documents may quote assembly, but what is built from them is what runs.
const SOURCE_EXTENSIONS: [&str; 27] = [
    "c", "cc", "cpp", "cxx", "h", "hpp", "hip", "hipi", "cu", "cl", "py", "rs", "ll", "llir", "mir", "mlir", "ttir",
    "ttgir", "source", "json", "md", "rst", "html", "svg", "diff", "patch", "litmus",
];

/// A file to read.
pub(super) struct Listed {
    pub path: PathBuf,
    pub size: u64,
    /// The index of the path that named it, or its directory.
    pub argument: usize,
    /// Whether it was found in a directory, where files without GPU code are no mistake.
    pub is_found: bool,
}

/// What a list of paths stands for.
#[derive(Default)]
pub(super) struct Listing {
    pub files: Vec<Listed>,
    pub errors: Vec<InputError>,
    /// What may hold GPU code and won't be read, each with the index of its directory among the paths.
    pub skipped: Vec<(usize, InputError)>,
}

/// What to do with an entry of a directory.
enum Choice {
    Read {
        size: u64,
    },
    /// It may hold GPU code, and is not read for this reason.
    Skip(&'static str),
    Ignore,
}

/// Replaces each directory with the candidates below it, sorted by name. Other paths stay as they are.
pub(super) fn list(paths: &[PathBuf]) -> Listing {
    let mut listing = Listing::default();
    let given: HashSet<PathBuf> = paths.iter().filter_map(|path| path.canonicalize().ok()).collect();
    for (argument, path) in paths.iter().enumerate() {
        if path == "-" || !path.is_dir() {
            let size = path.metadata().map_or(0, |metadata| metadata.len());
            listing.files.push(Listed { path: path.clone(), size, argument, is_found: false });
            continue;
        }
        // Libraries stand under several names, as links to one file.
        let mut seen = HashSet::new();
        for entry in walkdir::WalkDir::new(path).sort_by(|a, b| a.file_name().cmp(b.file_name())) {
            let (path, choice) = match entry {
                Ok(entry) => (entry.path().to_owned(), choose(entry.path(), &given, &mut seen)),
                Err(error) => (error.path().unwrap_or(path).to_owned(), Err(error.into())),
            };
            match choice {
                Ok(Choice::Read { size }) => listing.files.push(Listed { path, size, argument, is_found: true }),
                Ok(Choice::Skip(why)) => {
                    listing.skipped.push((argument, InputError::new(&path, InputCause::Skipped(why.to_owned()))));
                }
                Ok(Choice::Ignore) => {}
                Err(error) => listing.errors.push(InputError::new(&path, InputCause::Io(error))),
            }
        }
    }
    let found = listing.files.iter().filter(|file| file.is_found).map(|file| file.path.as_path());
    let repeats = temporaries::repeats(&Vec::from_iter(found));
    listing.files.retain(|file| !(file.is_found && repeats.contains(&file.path)));
    listing
}

/// `given` holds the canonical paths that the sweep was given, and `seen` those of the files that it has chosen.
fn choose(path: &Path, given: &HashSet<PathBuf>, seen: &mut HashSet<PathBuf>) -> io::Result<Choice> {
    let has_extension =
        |list: &[&str]| path.extension().is_some_and(|own| list.iter().any(|it| own.eq_ignore_ascii_case(it)));
    let (is_assembly, is_object) = (has_extension(&ASSEMBLY_EXTENSIONS), has_extension(&OBJECT_EXTENSIONS));
    if path.is_dir() {
        let is_swept = !path.is_symlink() || path.canonicalize()?.ancestors().any(|folder| given.contains(folder));
        let why = "it is a link to a directory, which is not followed; name it on the command line";
        return Ok(if is_swept { Choice::Ignore } else { Choice::Skip(why) });
    }
    if !path.is_file() {
        let why = "it is a broken link, or no regular file";
        return Ok(if is_assembly || is_object { Choice::Skip(why) } else { Choice::Ignore });
    }
    if is_binary(&head(path, MAGIC_BYTES as u64)?) || is_assembly {
        let is_new = seen.insert(path.canonicalize()?);
        return Ok(if is_new { Choice::Read { size: path.metadata()?.len() } } else { Choice::Ignore });
    }
    if is_object {
        return Ok(Choice::Skip("its name is that of a code object, but its first bytes are not"));
    }
    if has_extension(&SOURCE_EXTENSIONS) || given.contains(&path.canonicalize()?) {
        return Ok(Choice::Ignore);
    }
    let why = "it looks like AMDGPU assembly, but does not end in .s, .asm or .amdgcn; name it on the command line";
    Ok(if asm::looks_like_assembly(head(path, asm::SAMPLE_BYTES)?) { Choice::Skip(why) } else { Choice::Ignore })
}

/// Checks, before anything is printed, that standard output is none of `files` and nothing that they include.
///
/// What a file includes is known only once it is assembled. That is done ahead of the sweep only if standard output
/// has contents to lose, as after `>>`. Otherwise the sweep checks each file as it reads it.
pub(super) fn check_stdout(files: &[Listed], reading: &asm::Options) -> Result<(), OutputError> {
    let Some(size) = stdout_file_size() else { return Ok(()) };
    let mut sources: Sources = files.iter().map(|file| &file.path).collect();
    let including = files.iter().filter(|file| size > 0 && may_include(&file.path).unwrap_or(false));
    including.filter_map(|file| Input::read(&file.path, reading).ok()).for_each(|input| sources.add_code(&input));
    sources.check_stdout()
}

/// Whether a path is text that can be read twice, and that may have an `.include` or an `.incbin`.
fn may_include(path: &Path) -> io::Result<bool> {
    if path == "-" || !path.is_file() || is_binary(&head(path, MAGIC_BYTES as u64)?) {
        return Ok(false);
    }
    Ok(head(path, asm::limits::FILE_BYTES)?.windows(4).any(|text| text.eq_ignore_ascii_case(b".inc")))
}

/// Whether text doesn't assemble because it is for a CPU.
pub(super) fn is_about_host_assembly(error: &InputError) -> bool {
    matches!(*error.cause, InputCause::Assembly(_))
        && head(&error.path, asm::limits::FILE_BYTES).is_ok_and(asm::looks_like_host_assembly)
}
