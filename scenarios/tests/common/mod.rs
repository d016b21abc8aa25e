//! Finds the project's cases, and compiles its kernels with clang 22.
#![allow(dead_code, reason = "each test program uses a part")]

use decoder::asm::SourceFile;
use std::path::{Path, PathBuf};
use std::process::Command;

/// One chip of each family; `-w64` is wave64.
pub const TARGETS: [&str; 16] = [
    "gfx600",
    "gfx700",
    "gfx803",
    "gfx900",
    "gfx906",
    "gfx908",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx1010",
    "gfx1030",
    "gfx1100",
    "gfx1100-w64",
    "gfx1151",
    "gfx1200",
    "gfx1250",
];

pub fn read(path: &Path) -> SourceFile {
    SourceFile::new(path, std::fs::read(path).unwrap_or_else(|error| panic!("{}: {error}", path.display())))
}

/// The files with an extension under a folder of this package, sorted.
pub fn files(folder: impl AsRef<Path>, extension: &str) -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let entries = walkdir::WalkDir::new(&folder).sort_by_file_name();
    let paths = entries.into_iter().map(|entry| entry.expect("the folder is readable").into_path());
    let found: Vec<PathBuf> = paths.filter(|path| path.extension().is_some_and(|found| found == extension)).collect();
    assert!(!found.is_empty(), "no .{extension} file in {}", folder.display());
    found
}

/// The assembly of each kernel of `kernels/` that `target` can run, named after its source.
pub fn compiled_kernels(target: &str) -> Vec<SourceFile> {
    let sources = files("kernels/cl", "cl").into_iter().chain(files("kernels/amd", "cl"));
    let is_for_target = |path: &PathBuf| {
        let source = read(path);
        let only = source.line(1).and_then(|line| line.strip_prefix("// TARGETS"));
        only.is_none_or(|only| only.split_whitespace().any(|name| name == target))
    };
    sources.filter(is_for_target).map(|path| compile(&path, target, "-O2")).collect()
}

/// Compiles one kernel. More options may follow `level`.
/// The output is kept in the build folder for as long as the sources stay the same.
pub fn compile(source: &Path, target: &str, level: &str) -> SourceFile {
    let kernels = Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels");
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{target}{level}"));
    let output = folder.join(source.with_extension("s").file_name().expect("a file"));
    let modified = |path: &Path| path.metadata().and_then(|metadata| metadata.modified()).ok();
    if modified(&output) <= modified(source).max(modified(&kernels.join("prelude.h"))) {
        let cpu = target.trim_end_matches("-w64");
        let is_rdna = cpu.len() == "gfx1100".len();
        let mut clang = Command::new("clang-22");
        clang.args(["-target", "amdgcn-amd-amdhsa", &format!("-mcpu={cpu}"), "-cl-std=CL1.2", "-nogpulib"]);
        clang.args(level.split(' '));
        clang.args([
            "-cl-no-stdinc",
            "-cl-fp32-correctly-rounded-divide-sqrt",
            "-mllvm",
            "-amdgpu-internalize-symbols",
        ]);
        clang.arg(if is_rdna && cpu == target { "-DWAVE=32" } else { "-DWAVE=64" });
        clang.args((cpu != target).then_some("-mwavefrontsize64"));
        let done =
            clang.arg("-I").arg(&kernels).arg(source).args(["-S", "-o", "-"]).output().expect("clang-22 is installed");
        assert!(done.status.success(), "{}", String::from_utf8_lossy(&done.stderr));
        // Another test may be reading the file.
        std::fs::create_dir_all(&folder).expect("the build folder is writable");
        let draft = output.with_extension(format!("{}-{:?}", std::process::id(), std::thread::current().id()));
        std::fs::write(&draft, done.stdout)
            .and_then(|()| std::fs::rename(&draft, &output))
            .expect("the output is written");
    }
    read(&output)
}
