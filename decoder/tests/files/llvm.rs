//! Compares the assembler, the linker and listings with LLVM's tools.

use crate::support::{built, fixture, listing, scratch, section};
use decoder::object::CodeObject;
use std::path::Path;
use std::process::Command;

/// Runs a command in `folder`, and gives what it prints. No word of it has a space.
fn run(folder: &Path, command: &str) -> String {
    let mut words = command.split_whitespace();
    let output = Command::new(words.next().unwrap()).args(words).current_dir(folder).output();
    let output = output.unwrap_or_else(|error| panic!("{command}: {error}"));
    let complaints = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success() && complaints.is_empty(), "{command}\n{complaints}");
    String::from_utf8(output.stdout).unwrap()
}

fn link_with_llvm(folder: &Path, text: &str, flags: &str) -> Vec<u8> {
    std::fs::write(folder.join("in.s"), text).unwrap();
    run(folder, &format!("llvm-mc-22 {flags} -filetype=obj in.s -o in.o"));
    run(folder, "ld.lld-22 -shared in.o -o llvm.hsaco");
    std::fs::read(folder.join("llvm.hsaco")).unwrap()
}

#[track_caller]
fn assert_same(found: &[u8], expected: &[u8], parts: &[&str], what: &str) {
    assert_eq!((&found[..24], &found[48..52]), (&expected[..24], &expected[48..52]), "{what}: the ELF header");
    for part in parts {
        assert_eq!(section(found, part), section(expected, part), "{what}: {part}");
    }
}

/// Both assemblers make the same of a listing as the file that it came from.
fn assert_listing_comes_back(folder: &Path, file: &[u8], parts: &[&str], what: &str) {
    let text = listing(file);
    let flags = text.lines().next().unwrap().strip_prefix("// llvm-mc").unwrap();
    assert_same(&link_with_llvm(folder, &text, flags), file, parts, what);
    assert_same(&built("", &text).to_code_object().unwrap(), file, parts, what);
}

#[test]
#[ignore = "needs LLVM 22"]
fn language_matches_llvm_mc() {
    let text = std::fs::read_to_string(fixture("asm/language.s")).unwrap();
    let expected = link_with_llvm(&scratch("asm-language"), &text, "-triple=amdgcn-amd-amdhsa -mcpu=gfx90a");
    assert_same(&built("gfx90a", text).to_code_object().unwrap(), &expected, &[".text", ".rodata"], "language.s");
}

#[test]
#[ignore = "needs LLVM 22"]
fn compiled_program_matches_llvm_mc_and_lld() {
    let folder = scratch("asm-program");
    std::fs::copy(fixture("asm/program.cl"), folder.join("program.cl")).unwrap();
    let parts = [".text", ".rodata", ".data", ".note"];
    for (processor, compiler, assembler) in [
        ("gfx700", "", ""),
        ("gfx803", "-mcode-object-version=4", ""),
        ("gfx90a:xnack-", "-fvisibility=default", "-mattr=-xnack"),
        ("gfx942", "-mllvm -amdgpu-kernarg-preload-count=4 -ffunction-sections", ""),
        ("gfx1010", "", ""),
        ("gfx1100", "-mwavefrontsize64", "-mattr=+wavefrontsize64"),
        ("gfx11-generic", "", ""),
        ("gfx1200", "", ""),
        ("gfx1250", "", ""),
    ] {
        let common = "-target amdgcn-amd-amdhsa -nogpulib -cl-std=CL2.0 -O2 -mllvm -amdgpu-s-branch-bits=5";
        let text = run(&folder, &format!("clang-22 {common} -mcpu={processor} {compiler} -S program.cl -o -"));
        let flags = format!("-triple=amdgcn-amd-amdhsa -mcpu={} {assembler}", processor.split(':').next().unwrap());
        let expected = link_with_llvm(&folder, &text, &flags);
        let found = built("", &text).to_code_object().unwrap();
        assert_same(&found, &expected, &parts, processor);

        std::fs::write(folder.join("own.hsaco"), &found).unwrap();
        run(&folder, "llvm-readelf-22 --all own.hsaco");
        let loader_view = |file: &str| {
            let tables = run(&folder, &format!("llvm-readelf-22 --hash-symbols --relocations --dynamic-table {file}"));
            // The tables agree but for the order and the numbers of symbols and sections.
            let is_kept =
                |word: &&str| !word.bytes().all(|byte| byte.is_ascii_digit() || byte == b':') || word.len() > 4;
            let mut lines: Vec<Vec<String>> = tables
                .lines()
                .map(|line| line.split_whitespace().filter(is_kept).map(String::from).collect())
                .collect();
            lines
                .iter_mut()
                .filter(|line| line.iter().any(|word| word.starts_with("R_")))
                .for_each(|line| drop(line.remove(1)));
            lines.sort();
            lines
        };
        assert_eq!(loader_view("own.hsaco"), loader_view("llvm.hsaco"), "{processor}");
        assert_listing_comes_back(&folder, &expected, &parts, processor);
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn graphics_shaders_have_the_functions_of_their_objects() {
    let folder = scratch("asm-graphics");
    let source = std::fs::read_to_string(fixture("objects/stages.ll")).unwrap();
    for (triple, lanes) in [("amd-amdpal", 32), ("amd-amdpal", 64), ("mesa-mesa3d", 32)] {
        let size = format!("size{lanes}");
        std::fs::write(folder.join("stages.ll"), source.replace("size64", &size).replace("size32", &size)).unwrap();
        let flags = format!("-mtriple=amdgcn-{triple} -mcpu=gfx1030 -mattr=+wavefrontsize{lanes} stages.ll");
        let text = run(&folder, &format!("llc-22 {flags} -o -"));
        run(&folder, &format!("llc-22 {flags} -filetype=obj -o stages.o"));
        let file = std::fs::read(folder.join("stages.o")).unwrap();
        let expected = CodeObject::parse(&file).unwrap();
        let assembly = built("", text);
        let outline = |module: &decoder::Module| -> Vec<_> {
            module.functions.iter().map(|f| (f.name.clone(), f.range.end - f.range.start, f.target.wave)).collect()
        };
        assert_eq!(outline(&assembly.module), outline(&expected.module().unwrap()), "{triple} {lanes}");
        let found = assembly.to_code_object().unwrap();
        assert_eq!(CodeObject::parse(&found).unwrap().metadata().unwrap(), expected.metadata().unwrap());
    }
}

#[test]
#[ignore = "needs LLVM 22"]
fn nops_after_gfx10_1_branches_match_llvm_mc() {
    let folder = scratch("asm-3f");
    // The second branch's nop moves the first onto the faulty offset.
    let text = "s_branch a\ns_branch b\n.fill 61, 4, 0xbf800001\na: s_nop 2\ns_nop 3\nb: s_endpgm\n";
    let expected = link_with_llvm(&folder, text, "-triple=amdgcn-amd-amdhsa -mcpu=gfx1010");
    assert_eq!(section(&expected, ".text").len(), 68);
    assert_same(&built("gfx1010", text).to_code_object().unwrap(), &expected, &[".text"], "0x3f");
}
