//! The folder that a report is written to. It may hold other files, and an earlier report.
//!
//! A file is a report's if it has one of a report's names, is no link, and starts with the signature.
//! Nothing else is ever replaced or removed.

use super::{PAGE, PLOTS, TRACE, headline};
use crate::wording::count;
use crate::{SIGNATURE, Totals, printable, run};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

/// The signature stands within this many bytes of the start.
const HEAD_BYTES: u64 = 256;
const SUBFOLDER: &str = "kernel-";

/// Why a report can't be written.
#[derive(Debug, thiserror::Error)]
pub enum FolderError {
    /// Something else has one of the report's names.
    #[error("{} is in the way, and is no part of an earlier report; move it, or name another folder", .0.display())]
    Taken(PathBuf),
    /// The file system refuses.
    #[error("cannot write {0}: {1}")]
    Io(PathBuf, io::Error),
}

impl From<FolderError> for scenarios::Error {
    fn from(error: FolderError) -> scenarios::Error {
        scenarios::Error::Report(Box::new(error))
    }
}

/// The files of one page: their names and contents.
pub(super) type Files = Vec<(String, Vec<u8>)>;

/// A folder with nothing in the way of a report.
pub(super) struct Folder {
    path: PathBuf,
}

/// The folder of the page of the kernel with this rank, from 1. No name from the input is ever part of a path.
pub(super) fn subfolder(rank: usize) -> String {
    format!("{SUBFOLDER}{rank}")
}

/// Every name that a page's folder may have. The page is first, so that it never outlives its plots.
fn names() -> impl Iterator<Item = String> {
    let plots = PLOTS.iter().flat_map(|plot| [format!("{plot}.svg"), format!("{plot}.png")]);
    [PAGE, TRACE].map(String::from).into_iter().chain(plots)
}

fn at<T>(path: &Path, result: io::Result<T>) -> Result<T, FolderError> {
    result.map_err(|cause| FolderError::Io(path.to_owned(), cause))
}

/// What is at `path`, without following a link.
fn kind(path: &Path) -> Result<Option<fs::FileType>, FolderError> {
    match fs::symlink_metadata(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => Ok(None),
        found => at(path, found).map(|found| Some(found.file_type())),
    }
}

fn is_signed(path: &Path) -> Result<bool, FolderError> {
    let mut head = Vec::new();
    if kind(path)?.is_some_and(|kind| kind.is_file()) {
        at(path, File::open(path).and_then(|file| file.take(HEAD_BYTES).read_to_end(&mut head)))?;
    }
    Ok(head.windows(SIGNATURE.len()).any(|bytes| bytes == SIGNATURE.as_bytes()))
}

fn check_files(folder: &Path) -> Result<(), FolderError> {
    for path in names().map(|name| folder.join(name)) {
        if kind(&path)?.is_some() && !is_signed(&path)? {
            return Err(FolderError::Taken(path));
        }
    }
    Ok(())
}

/// The files of an earlier report in one folder, without those of its subfolders.
fn signed_files(folder: &Path) -> Result<Vec<PathBuf>, FolderError> {
    let mut files = Vec::new();
    for path in names().map(|name| folder.join(name)) {
        if is_signed(&path)? {
            files.push(path);
        }
    }
    Ok(files)
}

/// The subfolders that are named as those of kernels' pages.
fn subfolders(path: &Path) -> Result<Vec<PathBuf>, FolderError> {
    let mut folders = Vec::new();
    for entry in at(path, fs::read_dir(path))? {
        let entry = at(path, entry)?;
        let (name, folder) = (entry.file_name(), entry.path());
        let rank = name.to_str().and_then(|name| name.strip_prefix(SUBFOLDER)?.parse().ok());
        if rank.is_some_and(|rank| name == *subfolder(rank)) && at(&folder, entry.file_type())?.is_dir() {
            folders.push(folder);
        }
    }
    Ok(folders)
}

/// Tells whether there was anything to remove.
fn remove_files(folder: &Path) -> Result<bool, FolderError> {
    let files = signed_files(folder)?;
    files.iter().try_for_each(|path| at(path, fs::remove_file(path)))?;
    Ok(!files.is_empty())
}

impl Folder {
    /// Fails if something is in the way of a report with pages for this many kernels. It changes nothing.
    pub fn check(path: &Path, kernels: usize) -> Result<(), FolderError> {
        if kind(path)?.is_some() && !path.is_dir() {
            return Err(FolderError::Taken(path.to_owned()));
        }
        check_files(path)?;
        (1..=kernels).map(|rank| path.join(subfolder(rank))).try_for_each(|folder| match kind(&folder)? {
            Some(kind) if !kind.is_dir() => Err(FolderError::Taken(folder)),
            _ => check_files(&folder),
        })
    }

    /// The files of an earlier report at `path`, which [`Folder::clear`] would remove.
    ///
    /// # Errors
    /// If the folder exists and can't be read.
    pub fn earlier_files(path: &Path) -> Result<Vec<PathBuf>, FolderError> {
        let mut files = Vec::new();
        if path.is_dir() {
            for folder in [path.to_owned()].into_iter().chain(subfolders(path)?) {
                files.extend(signed_files(&folder)?);
            }
        }
        Ok(files)
    }

    /// Makes the folder, and removes all of an earlier report from it.
    pub fn clear(path: &Path, kernels: usize) -> Result<Folder, FolderError> {
        Folder::check(path, kernels)?;
        at(path, fs::create_dir_all(path))?;
        remove_files(path)?;
        for folder in subfolders(path)? {
            if remove_files(&folder)? && at(&folder, fs::read_dir(&folder))?.next().is_none() {
                at(&folder, fs::remove_dir(&folder))?;
            }
        }
        Ok(Folder { path: path.to_owned() })
    }

    /// Writes files into the folder itself, or into that of the kernel with this rank.
    pub fn write(&self, rank: Option<usize>, files: &[(String, Vec<u8>)]) -> Result<(), FolderError> {
        let folder = rank.map_or_else(|| self.path.clone(), |rank| self.path.join(subfolder(rank)));
        at(&folder, fs::create_dir_all(&folder))?;
        for (name, contents) in files {
            debug_assert!(names().any(|known| known == *name), "the next report would not remove {name}");
            let path = folder.join(name);
            let written = at(&path, File::create_new(&path))?.write_all(contents);
            // Part of a file may lack the signature, and would be in the way of the next try.
            at(&path, written.inspect_err(|_| drop(fs::remove_file(&path))))?;
        }
        Ok(())
    }

    /// What to print once the report is written: what the verifier and any launch found, and the page to open.
    pub fn receipt(&self, totals: &Totals, launch: Option<&run::Report<'_>>) -> String {
        let ran = launch.map(|launch| {
            let end = if launch.has_stopped() { "stopped" } else { "ended" };
            let (instructions, errors) =
                (count(launch.findings.instructions, "instruction"), count(launch.errors(), "error"));
            format!("the launch {end} after {instructions}: {errors}\n")
        });
        let page = self.path.join(PAGE).display().to_string();
        format!("{}\n{}wrote {}\n", headline(totals), ran.unwrap_or_default(), printable(&page))
    }
}
