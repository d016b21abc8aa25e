//! Files as they are saved, edits of them, and input that is runaway or damaged.

use crate::support::{attempt, built, code, descriptor, fixture, options, scratch};
use decoder::asm::{Cause, Edit, EditError, SourceFile, assemble};
use decoder::listing::Listing;
use rand::{RngExt, SeedableRng};

/// `text` in each way of saving it.
fn savings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    vec![
        text.into(),
        text.replace('\n', "\r").into(),
        marked.clone().into(),
        marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        text.chars().map(|character| character as u8).collect(),
    ]
}

#[test]
fn every_saving_gives_the_same_code_and_lines() {
    let clean = built("gfx900", "\n.text\nl: v_mov_b32 v0, s1\ns_branch l\n");
    for bytes in savings("; caf\u{e9}\n\t.TEXT\nl:\tV_MOV_B32\tV0, S1 // \u{e9}\u{e8}\n\tS_BRANCH l") {
        let assembly = built("gfx900", bytes);
        assert_eq!(code(&assembly), code(&clean));
        assert_eq!(assembly.map.statements().iter().map(|s| s.location.line).collect::<Vec<_>>(), [3, 4]);
    }
    assert_eq!(code(&built("gfx900", "l:\u{a0}v_mov_b32\u{a0}v0,\u{a0}s1\ns_branch l\u{a0}")), code(&clean));
    assert_eq!(attempt("gfx900", "s_mov_b32 s0, \u{2212}1").unwrap_err().cause, Cause::Character('\u{2212}'));
    assert_eq!(attempt("gfx900", b"s\0_\0n\0").unwrap_err().cause, Cause::NotText);
    let unprocessed = SourceFile::new("k.S", b"#if 0\ns_nop 0\n#endif".to_vec());
    assert_eq!(assemble(&unprocessed, &options("gfx900")).unwrap_err().cause, Cause::Preprocessor);
}

#[test]
fn edits_keep_the_encoding_and_all_other_bytes() {
    let before = savings("a ; \u{e9}\n/* \u{e9}\u{e8} */ b 1 ; \u{e0}\nc\nd");
    let after = savings("0\na ; \u{e9}\n1\n2\n/* \u{e9}\u{e8} */ b 22 ; \u{e0}\n3\n4\nd\n5");
    for (before, after) in before.into_iter().zip(after) {
        let source = SourceFile::new("k.s", before.clone());
        let one = source.line(2).unwrap().find('1').unwrap();
        let edits = [
            Edit::InsertAfter { line: 4, text: "5".into() },
            Edit::InsertBefore { line: 2, text: "2".into() },
            Edit::InsertAfter { line: 1, text: "1".into() },
            Edit::Replace { line: 2, span: one..one + 1, text: "22".into() },
            Edit::Delete { line: 3 },
            Edit::InsertBefore { line: 3, text: "3\n4".into() },
            Edit::InsertBefore { line: 1, text: "0".into() },
        ];
        assert_eq!(source.edited(&edits).unwrap(), after);
        assert_eq!(source.edited(&[]).unwrap(), before);
        assert_eq!(source.edited(&[Edit::Delete { line: 5 }]), Err(EditError::Outside(5)));
        assert_eq!(source.edited(&[edits[3].clone(), Edit::Delete { line: 2 }]), Err(EditError::Overlap(2)));
    }
}

#[test]
fn runaway_text_meets_a_limit() {
    let endless = scratch("asm-endless").join("endless.inc");
    std::fs::write(&endless, ".include \"endless.inc\"").unwrap();
    for text in [
        ".macro m\nm\n.endm\nm".to_owned(),
        ".macro m a\nm \\a\\a\\a\\a\\a\\a\\a\\a\n.endm\nm x".into(),
        ".rept 1<<40\ns_nop 0\n.endr".into(),
        ".rept 5000\n.rept (1<<24)-5000\ns_nop 0\n.endr\n.endr".into(),
        format!(".include \"{}\"", endless.display()),
        ".fill 1<<60, 8, 1".into(),
        ".org 1<<40".into(),
        format!(".long {}1", "(".repeat(100_000)),
        format!(".long {}1", "-".repeat(100_000)),
        format!(".amdgpu_metadata\n{}a\n.end_amdgpu_metadata", "- ".repeat(10_000)),
    ] {
        let error = attempt("gfx900", &text).unwrap_err();
        assert!(matches!(error.cause, Cause::Limit(..)), "{text:.80}: {error}");
    }
}

#[test]
fn long_chains_of_symbols_are_no_nesting() {
    let doubling = "a = late\n.rept 2000\na = a + a - a + 1\n.endr\n.long a\nlate = 5";
    assert_eq!(code(&built("gfx900", doubling)), [2005]);
}

#[test]
fn mangled_text_gives_code_or_an_error() {
    let read = |name| std::fs::read_to_string(fixture(name)).unwrap();
    let seeds = [
        ("gfx90a", read("asm/language.s")),
        ("", read("objects/shapes.s")),
        ("", read("objects/header.s")),
        ("gfx1010", format!("k: s_branch 1f\n.fill 63,4,0\n1: s_add_u32 s0, s0, k@rel32@lo\n{}", descriptor("k", ""))),
    ];
    let pieces =
        [",", "\n", " ", "\\", "\"", "'", "(", ")", "-", "@", "%", "<", ":", "=", ".", "/*", "\u{e9}", "0", "63"];
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut accepted = 0;
    for round in 0..6000 {
        let (target, seed) = &seeds[round % seeds.len()];
        let mut text = seed.as_bytes().to_vec();
        for _ in 0..rng.random_range(1..4) {
            let (at, from) = (rng.random_range(0..text.len()), rng.random_range(0..text.len()));
            let new = match rng.random_range(0..4) {
                0 => pieces[from % pieces.len()].as_bytes().to_vec(),
                1 => text[from..text.len().min(from + rng.random_range(1..40))].to_vec(),
                2 => vec![rng.random()],
                _ => Vec::new(),
            };
            text.splice(at..text.len().min(at + rng.random_range(0..6)), new);
        }
        match attempt(target, &text) {
            Ok(assembly) => {
                accepted += 1;
                assert!(assembly.module.functions.is_sorted_by(|a, b| a.range.end <= b.range.start), "round {round}");
                assembly.to_code_object().ok();
                Listing::of_module(&assembly.module).write(&mut std::io::sink()).unwrap();
            }
            Err(error) => assert!(error.at.text.get(error.at.span.clone()).is_some(), "round {round}"),
        }
    }
    assert!((300..5700).contains(&accepted), "{accepted} accepted");
}
