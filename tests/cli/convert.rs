//! `asm`, `disasm`, and how output files are written.

use crate::{Desk, fixture, kernels, sound};
use decoder::object::CodeObject;

fn code(object: &[u8]) -> Vec<u8> {
    CodeObject::parse(object).unwrap().module().unwrap().sections.remove(0).bytes
}

#[test]
fn a_listing_assembles_back_to_the_same_code() {
    let desk = Desk::with("a.o", fixture("lines.o"));
    let listing = desk.run("disasm a.o").exits(0).prints(&["\tglobal_load_dword "]).out;
    desk.pipe("asm - -o b.hsaco", listing).exits(0);
    assert_eq!(code(&desk.get("b.hsaco")), code(&desk.get("a.o")));
}

#[test]
fn disasm_names_each_object_of_a_bundle_and_selects() {
    let desk = Desk::with("b.hipfb", fixture("plain.hipfb"));
    desk.run("disasm b.hipfb")
        .exits(0)
        .prints(&["// b.hipfb (bundle 1, hipv4-amdgcn-amd-amdhsa--gfx1030)", "\nlines:"]);
    let one = desk.run("disasm b.hipfb --kernel ^unsized").exits(0).prints(&["unsized:", "s_branch"]);
    assert!(!one.out.contains("s_getpc_b64") && !one.out.contains("gfx90a"));
}

#[test]
fn a_failure_leaves_the_old_output_and_no_other_file() {
    let desk = Desk::with("cut.hipfb", [fixture("plain.hipfb"), b"junk".to_vec()].concat());
    desk.put("out.s", "old");
    desk.run("disasm cut.hipfb -o out.s").refuses(&["cut.hipfb (bundle 2)"]);
    assert_eq!(desk.get("out.s"), b"old");
    assert_eq!(std::fs::read_dir(desk.path("")).unwrap().count(), 2);
}

#[test]
fn an_unwritable_output_is_named() {
    Desk::with("a.s", sound()).run("asm a.s -o gone/a.hsaco").refuses(&["cannot write gone/a.hsaco"]);
}

#[test]
#[cfg(unix)]
fn replacing_a_file_keeps_its_link_and_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let desk = Desk::with("a.s", kernels(1, 0));
    desk.put("real", "old");
    std::fs::set_permissions(desk.path("real"), PermissionsExt::from_mode(0o640)).unwrap();
    symlink("real", desk.path("link")).unwrap();
    desk.run("asm a.s -o link").exits(0);
    assert!(desk.path("link").is_symlink() && desk.get("real").starts_with(b"\x7fELF"));
    assert_eq!(desk.path("real").metadata().unwrap().permissions().mode() & 0o777, 0o640);
}

#[test]
fn completions_know_the_options() {
    Desk::new().run("completions bash").exits(0).prints(&["--shard"]);
}
