//! Makes a stub of each entry point that `src/api` lacks, and gives all of them their symbol versions.

use std::collections::BTreeSet;
use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

/// A function with this suffix is the same but for its default stream, and here all streams are one.
const PER_THREAD: &str = "_spt";

/// Each name in `entry_points.txt`, with its version if it has one, and each version.
fn read_table(text: &str) -> (Vec<(&str, Option<&str>)>, Vec<&str>) {
    let (mut names, mut versions, mut current) = (Vec::new(), Vec::new(), None);
    for word in text.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace) {
        match word.strip_suffix(':') {
            Some("any") => current = None,
            Some(version) => {
                current = Some(version);
                versions.push(version);
            }
            None => names.push((word, current)),
        }
    }
    (names, versions)
}

/// rustc passes a version script of its own, and only its own lld takes a second one.
fn links_with_lld() -> Result<bool, Box<dyn Error>> {
    let sysroot = Command::new(env::var("RUSTC")?).arg("--print=sysroot").output()?.stdout;
    let lld =
        Path::new(str::from_utf8(&sysroot)?.trim()).join("lib/rustlib/x86_64-unknown-linux-gnu/bin/gcc-ld/ld.lld");
    Ok(env::var("TARGET")? == "x86_64-unknown-linux-gnu" && lld.exists() && env::var_os("RUSTC_LINKER").is_none())
}

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=entry_points.txt\ncargo::rerun-if-changed=src/api");
    let (table, out) = (fs::read_to_string("entry_points.txt")?, PathBuf::from(env::var("OUT_DIR")?));
    let sources =
        fs::read_dir("src/api")?.map(|entry| fs::read_to_string(entry?.path())).collect::<Result<String, _>>()?;
    let code = sources.lines().filter(|line| !line.trim_start().starts_with("//"));
    let words = BTreeSet::from_iter(code.flat_map(|line| line.split(|it: char| !it.is_alphanumeric() && it != '_')));
    let is_written = |name: &str| words.contains(name);
    let ((names, versions), has_versions) = (read_table(&table), links_with_lld()?);

    let (mut stubs, mut aliases) = (String::new(), String::new());
    for (number, (name, version)) in names.into_iter().enumerate() {
        let twin = name.strip_suffix(PER_THREAD).filter(|twin| has_versions && version.is_some() && is_written(twin));
        if twin.is_none() && !is_written(name) {
            writeln!(stubs, "#[unsafe(no_mangle)]\nextern \"C\" fn {name}() -> Status {{ unsupported(\"{name}\") }}")?;
        }
        // An alias has the version, so that what is linked with this library asks for none, and also runs on ROCm's.
        if let Some(version) = version.filter(|_| has_versions) {
            let (alias, default) = (format!("wavesim_alias_{number}"), if twin.is_some() { "@" } else { "" });
            writeln!(aliases, ".globl {alias}\n.type {alias}, @function\n{alias}: jmp {}@PLT", twin.unwrap_or(name))?;
            writeln!(aliases, ".symver {alias}, {name}@{default}{version}")?;
        }
    }
    if has_versions {
        writeln!(stubs, "std::arch::global_asm!({aliases:?}, options(att_syntax));")?;
        let script = out.join("versions.map");
        fs::write(&script, versions.iter().map(|version| format!("{version} {{}};\n")).collect::<String>())?;
        println!("cargo::rustc-cdylib-link-arg=-Wl,--version-script={}", script.display());
    }
    if env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libamdhip64.so");
    }
    Ok(fs::write(out.join("stubs.rs"), stubs)?)
}
