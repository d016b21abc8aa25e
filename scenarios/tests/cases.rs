//! Every file under `cases/` holds. Adding a case takes no Rust.

mod common;

use decoder::asm::SourceFile;
use scenarios::cases::mismatches;

#[test]
fn every_case_holds() {
    let mut failures = Vec::new();
    for path in common::files("cases", "s") {
        let found = mismatches(&common::read(&path)).unwrap_or_else(|error| vec![error.to_string()]);
        failures.extend(found.into_iter().map(|mismatch| format!("{}: {mismatch}", path.display())));
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn wrong_marks_are_noticed() {
    let text = "; TARGET gfx942
        global_load_dword v1, v0, s[0:1]
        v_mov_b32 v2, v1
        s_nop 0 ; EXPECT needed
        v_mov_b32 v3, v0 ; EXPECT hazard
        s_endpgm";
    let found = mismatches(&SourceFile::new("wrong.s", text.into())).unwrap();
    let expected = [
        "line 3: unexpected missing-wait error read-before-load",
        "line 4: expected needed, got redundant",
        "line 5: expected hazard, got nothing",
    ];
    assert_eq!(found, expected);
}
