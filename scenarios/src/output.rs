//! Output files, and the rule that none of them replaces an input.
//!
//! A job notes each file that it reads in its [`Sources`], and asks them for each [`Destination`]. Files are compared
//! by identity and not by name, so links, other spellings of a path and redirected standard streams all count.

use decoder::input::Input;
use hashbrown::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

/// The longest chain of symbolic links that is followed, as on Linux.
const MAX_LINKS: usize = 40;
const BUFFER_BYTES: usize = 1 << 16;

/// Why a file or a folder can't be written.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}", name_or(.path, "standard output"))]
pub struct OutputError {
    /// The output as it was named; `-` is standard output.
    pub path: PathBuf,
    /// What is in the way.
    pub cause: Unwritable,
}

/// What keeps an output from being written.
#[derive(Debug, thiserror::Error)]
pub enum Unwritable {
    /// It is the file that was read under this name.
    #[error("it is an input ({}); name another file", name_or(.0, "standard input"))]
    Input(PathBuf),
    /// Its permissions let nobody write it.
    #[error("it is read-only")]
    ReadOnly,
    /// The file system refuses.
    #[error(transparent)]
    Io(#[from] io::Error),
}

/// A path for a message, in which `-` is called `stream`.
fn name_or(path: &Path, stream: &str) -> String {
    if path == "-" { stream.to_owned() } else { path.display().to_string() }
}

impl OutputError {
    /// An error about the output at `path`.
    pub fn new(path: &Path, cause: impl Into<Unwritable>) -> OutputError {
        OutputError { path: path.to_owned(), cause: cause.into() }
    }
}

/// What all names of one regular file have in common: its device and inode. Pipes and terminals have none, since
/// writing to them destroys nothing.
#[cfg(unix)]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct FileId(u64, u64);

#[cfg(unix)]
impl FileId {
    fn of_path(path: &Path) -> Option<FileId> {
        FileId::of_metadata(&path.metadata().ok()?)
    }

    fn of_stream(stream: impl std::os::fd::AsFd) -> Option<FileId> {
        FileId::of_metadata(&stream_metadata(stream)?)
    }

    fn of_metadata(metadata: &fs::Metadata) -> Option<FileId> {
        use std::os::unix::fs::MetadataExt;
        metadata.is_file().then(|| FileId(metadata.dev(), metadata.ino()))
    }
}

/// The canonical path of a regular file, where the system tells no inode.
#[cfg(not(unix))]
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct FileId(PathBuf);

#[cfg(not(unix))]
impl FileId {
    fn of_path(path: &Path) -> Option<FileId> {
        path.canonicalize().ok().filter(|path| path.is_file()).map(FileId)
    }

    fn of_stream<T>(_: T) -> Option<FileId> {
        None
    }
}

/// The bytes in the regular file that standard output is redirected to. Only such a file can be an input too.
pub(crate) fn stdout_file_size() -> Option<u64> {
    stream_metadata(io::stdout()).filter(fs::Metadata::is_file).map(|metadata| metadata.len())
}

#[cfg(unix)]
fn stream_metadata(stream: impl std::os::fd::AsFd) -> Option<fs::Metadata> {
    File::from(stream.as_fd().try_clone_to_owned().ok()?).metadata().ok()
}

#[cfg(not(unix))]
fn stream_metadata<T>(_: T) -> Option<fs::Metadata> {
    None
}

/// The files that a job reads, and so must not write.
#[derive(Clone, Debug, Default)]
pub struct Sources {
    names: HashMap<FileId, PathBuf>,
}

impl Sources {
    /// The file of `input`, and all that it includes.
    pub fn of_code(input: &Input) -> Sources {
        let mut sources = Sources::default();
        sources.add_code(input);
        sources
    }

    /// What `fix` must not replace. Assembly may be repaired in place, but not a binary, an included file,
    /// or a file that has other parts too.
    pub fn of_repair(input: &Input) -> Sources {
        match input.assembly().filter(|_| input.member.is_empty()) {
            Some(assembly) => assembly.map.included_paths().collect(),
            None => Sources::of_code(input),
        }
    }

    /// Notes a file, or standard input for `-`.
    pub fn add(&mut self, path: &Path) {
        let id = if path == "-" { FileId::of_stream(io::stdin()) } else { FileId::of_path(path) };
        if let Some(id) = id {
            self.names.entry(id).or_insert_with(|| path.to_owned());
        }
    }

    /// Notes the file of `input`, and those that it reads with `.include` and `.incbin`.
    pub fn add_code(&mut self, input: &Input) {
        self.add(&input.path);
        input.assembly().iter().flat_map(|assembly| assembly.map.included_paths()).for_each(|path| self.add(path));
    }

    /// Clears `path` for writing; `-` is standard output. Nothing is changed yet.
    ///
    /// # Errors
    /// If it is one of the sources, is read-only, is a folder, or lies in no folder that exists.
    pub fn destination(&self, path: &Path) -> Result<Destination, OutputError> {
        let kind = if path == "-" { self.check_stdout().map(|()| FileKind::Stdout)? } else { self.kind_of(path)? };
        Ok(Destination { path: path.to_owned(), kind })
    }

    /// Checks that a report may be printed.
    ///
    /// # Errors
    /// If standard output is redirected to one of the sources.
    pub fn check_stdout(&self) -> Result<(), OutputError> {
        self.check_id(Path::new("-"), FileId::of_stream(io::stdout()))
    }

    fn check_id(&self, path: &Path, id: Option<FileId>) -> Result<(), OutputError> {
        match id.and_then(|id| self.names.get(&id)) {
            Some(name) => Err(OutputError::new(path, Unwritable::Input(name.clone()))),
            None => Ok(()),
        }
    }

    fn kind_of(&self, path: &Path) -> Result<FileKind, OutputError> {
        self.check_id(path, FileId::of_path(path))?;
        FileKind::of(path).map_err(|cause| OutputError::new(path, cause))
    }
}

impl<P: AsRef<Path>> FromIterator<P> for Sources {
    fn from_iter<I: IntoIterator<Item = P>>(paths: I) -> Sources {
        let mut sources = Sources::default();
        paths.into_iter().for_each(|path| sources.add(path.as_ref()));
        sources
    }
}

#[derive(Debug)]
enum FileKind {
    Stdout,
    /// A device, a pipe or an open descriptor, which is added to and never replaced.
    Stream,
    /// A regular file, by its canonical path. It need not exist yet.
    File(PathBuf),
}

impl FileKind {
    fn of(path: &Path) -> Result<FileKind, Unwritable> {
        let old = match path.metadata() {
            Ok(old) => old,
            Err(cause) if cause.kind() == ErrorKind::NotFound => return Ok(FileKind::File(new_file_path(path)?)),
            Err(cause) => return Err(cause.into()),
        };
        if old.is_dir() {
            return Err(io::Error::from(ErrorKind::IsADirectory).into());
        }
        // The system would let root write it, and anyone replace it who may write its folder.
        if old.permissions().readonly() {
            return Err(Unwritable::ReadOnly);
        }
        if !old.is_file() {
            return Ok(FileKind::Stream);
        }
        // Whoever opened the descriptor has chosen whether to keep what the file holds.
        if link_chain(path)?.any(|link| is_descriptor(&link)) {
            let is_stdout = FileId::of_path(path) == FileId::of_stream(io::stdout());
            return Ok(if is_stdout { FileKind::Stdout } else { FileKind::Stream });
        }
        // Opening changes nothing, and fails if only other users may write it.
        File::options().write(true).open(path)?;
        Ok(FileKind::File(path.canonicalize()?))
    }
}

/// A path, and each one that it leads to as a symbolic link.
fn link_chain(path: &Path) -> io::Result<impl Iterator<Item = PathBuf>> {
    let follow = |link: &PathBuf| Some(link.parent()?.join(link.read_link().ok()?));
    Ok(std::iter::successors(Some(std::path::absolute(path)?), follow).take(MAX_LINKS + 1))
}

/// Whether a path stands for an open file descriptor, as `/dev/fd/3` and `/proc/self/fd/1` do.
fn is_descriptor(path: &Path) -> bool {
    let folder = path.parent().and_then(|folder| folder.canonicalize().ok());
    folder.is_some_and(|folder| folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd"))
}

/// The canonical path that a file will have once it is made at `path`, which may be a dangling link.
fn new_file_path(path: &Path) -> io::Result<PathBuf> {
    let end = link_chain(path)?.last().unwrap_or_default();
    let is_folder_name = end.to_string_lossy().ends_with(std::path::is_separator);
    let (folder, name) =
        end.parent().zip(end.file_name()).filter(|_| !is_folder_name).ok_or(ErrorKind::IsADirectory)?;
    Ok(folder.canonicalize()?.join(name))
}

/// An output that is no input and may be written.
#[derive(Debug)]
pub struct Destination {
    path: PathBuf,
    kind: FileKind,
}

impl Destination {
    /// The canonical path of the regular file that it makes or replaces; none for a stream.
    pub fn file(&self) -> Option<&Path> {
        match &self.kind {
            FileKind::File(path) => Some(path),
            FileKind::Stdout | FileKind::Stream => None,
        }
    }

    /// Starts to write. A file changes only at [`Draft::finish`], and then as a whole.
    ///
    /// # Errors
    /// If the file system refuses.
    pub fn open(&self) -> Result<Draft<'_>, OutputError> {
        let open = || -> io::Result<(Box<dyn Write>, _)> {
            Ok(match &self.kind {
                FileKind::Stdout => (Box::new(io::stdout().lock()), None),
                FileKind::Stream => (Box::new(File::options().append(true).open(&self.path)?), None),
                FileKind::File(path) => {
                    let temporary = temporary_beside(path)?;
                    (Box::new(temporary.as_file().try_clone()?), Some(temporary))
                }
            })
        };
        let (sink, temporary) = open().map_err(|cause| self.error(cause))?;
        Ok(Draft { destination: self, out: BufWriter::with_capacity(BUFFER_BYTES, sink), temporary })
    }

    /// Writes all that `contents` gives, or leaves a file as it was.
    ///
    /// # Errors
    /// If `contents` fails, or the file system refuses.
    pub fn write(&self, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<(), OutputError> {
        let mut draft = self.open()?;
        contents(draft.out()).map_err(|cause| self.error(cause))?;
        draft.finish()
    }

    /// The error for a write to it that failed.
    pub fn error(&self, cause: io::Error) -> OutputError {
        OutputError::new(&self.path, cause)
    }
}

/// A file in the folder of `path`, with the permissions of the one that it will replace.
fn temporary_beside(path: &Path) -> io::Result<tempfile::NamedTempFile> {
    let folder = path.parent().unwrap_or(path);
    let new = tempfile::Builder::new().prefix(".wavesim").make_in(folder, |path| File::create_new(path))?;
    if let Ok(old) = path.metadata() {
        new.as_file().set_permissions(old.permissions())?;
    }
    Ok(new)
}

/// An output that is being written. If it is dropped, a file stays as it was.
pub struct Draft<'a> {
    destination: &'a Destination,
    out: BufWriter<Box<dyn Write>>,
    /// For a regular file, the one that `out` writes to, and that will take its place.
    temporary: Option<tempfile::NamedTempFile>,
}

impl Draft<'_> {
    /// Where its contents go.
    pub fn out(&mut self) -> &mut dyn Write {
        &mut self.out
    }

    /// Puts the file in its place. A link to it stays a link.
    ///
    /// # Errors
    /// If the file system refuses.
    pub fn finish(self) -> Result<(), OutputError> {
        let Draft { destination, mut out, temporary } = self;
        let commit = || {
            out.flush()?;
            if let Some((temporary, path)) = temporary.zip(destination.file()) {
                temporary.as_file().sync_all()?;
                temporary.persist(path)?;
            }
            Ok(())
        };
        commit().map_err(|cause| destination.error(cause))
    }
}

/// Checks that files can be made in `folder`, which need not exist yet. It leaves nothing behind.
///
/// # Errors
/// If the folder is read-only, or the file system refuses.
pub fn check_folder(folder: &Path) -> Result<(), OutputError> {
    if folder.metadata().is_ok_and(|old| old.permissions().readonly()) {
        return Err(OutputError::new(folder, Unwritable::ReadOnly));
    }
    let try_file = || {
        let absolute = std::path::absolute(folder)?;
        let nearest = absolute.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(&absolute);
        tempfile::tempfile_in(nearest).map(drop)
    };
    try_file().map_err(|cause| OutputError::new(folder, cause))
}

/// Saves files that belong together as `STEM.EXTENSION` in `folder`, and gives their paths. No file is ever replaced:
/// if one of those names holds something else, they go to `STEM-2.EXTENSION`, and so on.
///
/// # Errors
/// If the file system refuses.
pub fn save_beside_others(folder: &Path, stem: &str, files: &[(&str, String)]) -> Result<Vec<PathBuf>, OutputError> {
    fs::create_dir_all(folder).map_err(|cause| OutputError::new(folder, cause))?;
    let is_free = |path: &Path| path.symlink_metadata().is_err();
    let holds = |path: &Path, text: &str| {
        path.is_file() && crate::file::head(path, text.len() as u64 + 1).is_ok_and(|old| old == text.as_bytes())
    };
    let mut copy = 1_u64;
    loop {
        let suffix = if copy == 1 { String::new() } else { format!("-{copy}") };
        let paths =
            Vec::from_iter(files.iter().map(|(extension, _)| folder.join(format!("{stem}{suffix}.{extension}"))));
        if paths.iter().zip(files).all(|(path, (_, text))| is_free(path) || holds(path, text)) {
            for (path, (_, text)) in paths.iter().zip(files).filter(|(path, _)| is_free(path)) {
                Sources::default().destination(path)?.write(|out| out.write_all(text.as_bytes()))?;
            }
            return Ok(paths);
        }
        copy += 1;
    }
}
