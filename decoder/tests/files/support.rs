//! What the assembler's tests share.

use decoder::asm::{AsmError, Assembly, Options, SourceFile, assemble};
use decoder::listing::Listing;
use decoder::object::CodeObject;
use std::path::{Path, PathBuf};

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests").join(name)
}

/// An empty folder of the test's own.
pub fn scratch(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    std::fs::remove_dir_all(&path).ok();
    std::fs::create_dir_all(&path).unwrap();
    path
}

pub fn options(target: &str) -> Options {
    Options { target: (!target.is_empty()).then(|| target.parse().unwrap()), ..Options::default() }
}

pub fn attempt(target: &str, text: impl AsRef<[u8]>) -> Result<Assembly, AsmError> {
    assemble(&SourceFile::new("test.s", text.as_ref().to_vec()), &options(target))
}

#[track_caller]
pub fn built(target: &str, text: impl AsRef<[u8]>) -> Assembly {
    attempt(target, text).unwrap_or_else(|error| panic!("{error}\n{}", error.at.text))
}

pub fn words(bytes: &[u8]) -> Vec<u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

pub fn code(assembly: &Assembly) -> Vec<u32> {
    words(&assembly.module.sections[0].bytes)
}

/// The words of a section of a code object; none if there is no such section.
pub fn section(file: &[u8], name: &str) -> Vec<u32> {
    let object = CodeObject::parse(file).unwrap();
    object.sections().iter().find(|section| section.name == name).map_or(Vec::new(), |section| words(section.bytes))
}

pub fn listing(file: &[u8]) -> String {
    let object = CodeObject::parse(file).unwrap();
    let module = object.module().unwrap();
    let mut text = Vec::new();
    Listing::of_object(&object, &module).unwrap().write(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

/// A descriptor for kernel `name`, with further directives.
pub fn descriptor(name: &str, more: &str) -> String {
    let counts = ".amdhsa_next_free_vgpr 9\n.amdhsa_next_free_sgpr 11";
    format!(".rodata\n.p2align 6\n.amdhsa_kernel {name}\n{counts}\n{more}\n.end_amdhsa_kernel\n.text\n")
}
