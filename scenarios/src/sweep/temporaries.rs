//! The files that `clang -save-temps` leaves in a folder, where each kernel stands in up to six forms.
//!
//! One form is checked: the assembly if the compiler wrote any, and otherwise the linked code object. A later form is
//! passed over only if it holds the very bytes of that code object, so an old file can't hide a new one.

use decoder::input::Inputs;
use hashbrown::HashSet;
use std::path::{Path, PathBuf};
use twox_hash::XxHash64;

/// Clang puts this into the name of each temporary file for an AMD GPU.
const TRIPLE: &str = "-amdgcn-amd-amdhsa";

fn name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

/// The folder, and the name of the source file without its ending, of a temporary file for an AMD GPU.
fn origin(path: &Path) -> Option<(&Path, &str)> {
    let (before, _) = name(path).split_once(TRIPLE)?;
    let (source, _language) = before.rsplit_once('-')?;
    Some((path.parent()?, source))
}

fn hash(bytes: &[u8]) -> u64 {
    XxHash64::oneshot(0, bytes)
}

/// The hash of each code object in a file, unless it holds anything else.
fn code_objects(path: &Path) -> Option<Vec<u64>> {
    Inputs::open(path, None).map(|unread| Some(hash(&unread.ok()?.object_bytes()?.ok()?))).collect()
}

/// Those of `files` that only repeat another of them, or are steps on the way to it.
pub(super) fn repeats(files: &[&Path]) -> HashSet<PathBuf> {
    let all: HashSet<&Path> = files.iter().copied().collect();
    let has_assembly = |path: &Path| all.contains(&*path.with_extension("s"));
    let is_linked = |path: &Path| name(path).ends_with(".img") || name(path).ends_with(".out") && has_assembly(path);
    let (mut linked, mut compiled) = (HashSet::new(), HashSet::new());
    for (path, (folder, source)) in files.iter().filter_map(|path| Some((path, origin(path)?))) {
        let objects = Some(path).filter(|path| is_linked(path)).and_then(|path| code_objects(path));
        if let Some(objects) = objects {
            linked.extend(objects.into_iter().map(|object| (folder, object)));
            compiled.extend([source, source.rsplit_once('.').map_or(source, |(stem, _)| stem)].map(|it| (folder, it)));
        }
    }
    let folders: HashSet<&Path> = linked.iter().map(|&(folder, _)| folder).collect();
    let is_repeat = |path: &Path| {
        let (folder, extension) = (path.parent().unwrap_or(path), path.extension().unwrap_or_default());
        let is_temporary = origin(path).is_some_and(|origin| compiled.contains(&origin));
        // The new driver packs the bitcode of all targets into one file.
        let is_step = is_temporary && (extension == "bc" || extension == "o" || name(path).ends_with("amdhsa.out"));
        let is_copy = || {
            folders.contains(folder)
                && !(is_temporary && extension == "img")
                && code_objects(path).is_some_and(|objects| objects.iter().all(|&it| linked.contains(&(folder, it))))
        };
        is_step || extension == "bc" && has_assembly(path) || is_copy()
    };
    files.iter().filter(|path| is_repeat(path)).map(|path| path.to_path_buf()).collect()
}
