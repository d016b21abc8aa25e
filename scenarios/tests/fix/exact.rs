//! The files of `repairs/` state an input and its exact repair, as a diff does.
//!
//! A line that starts with `+` is only in the output, and one with `-` only in the input. The first
//! line names the target, as in a case. The lines at the end that start with `!` are in neither:
//! `! trim` asks for that, and the others start the notes or the refusal, after the file's name.

use crate::{assert_none, common, fixed, second_repair};
use decoder::asm::{Options, SourceFile};
use scenarios::fix::ChangeKind;
use std::path::Path;

/// A repair, and what it should give.
pub struct Repair {
    pub input: SourceFile,
    pub output: SourceFile,
    pub options: Options,
    trim: bool,
    remarks: Vec<String>,
}

impl Repair {
    pub fn read(path: &Path) -> Repair {
        let file = common::read(path);
        let side = |own: char, other: char| {
            let lines = file.text().split_inclusive('\n').filter(|line| !line.starts_with([other, '!']));
            SourceFile::new(path, lines.flat_map(|line| line.strip_prefix(own).unwrap_or(line).bytes()).collect())
        };
        let remarks = file.text().lines().filter_map(|line| line.strip_prefix("! "));
        Repair {
            input: side('-', '+'),
            output: side('+', '-'),
            options: Options { takes_pseudos: true, ..scenarios::cases::options(&file).unwrap() },
            trim: remarks.clone().any(|remark| remark == "trim"),
            remarks: remarks.filter(|&remark| remark != "trim").map(str::to_owned).collect(),
        }
    }

    pub fn is_left_unlowered(&self) -> bool {
        self.remarks.iter().any(|remark| remark.contains("can't lower")) || self.output.text().contains(".frame_slot")
    }

    fn mismatch(&self) -> Option<String> {
        let result = fixed(&self.input, &self.options, self.trim);
        let remarks: Vec<String> = match &result {
            Ok(fixed) => fixed.notes.iter().map(|note| format!("{}: note: {}", note.line, note.text)).collect(),
            Err(error) => vec![format!("{}: {}", error.line.unwrap_or(0), error.cause)],
        };
        if remarks.len() != self.remarks.len()
            || !remarks.iter().zip(&self.remarks).all(|(got, start)| got.starts_with(start))
        {
            return Some(format!("it says {remarks:?}"));
        }
        let fixed = result.ok()?;
        if fixed.bytes != self.output.bytes() {
            return Some(format!("it gives\n{}", String::from_utf8_lossy(&fixed.bytes)));
        }
        second_repair(&fixed, &self.options, self.trim)
    }
}

pub fn all() -> impl Iterator<Item = Repair> {
    common::files("repairs", "diff").into_iter().map(|path| Repair::read(&path))
}

#[test]
fn each_repair_is_as_its_file_says() {
    let mismatch = |repair: Repair| Some(format!("{}: {}", repair.input.path().display(), repair.mismatch()?));
    assert_none(&Vec::from_iter(all().filter_map(mismatch)));
}

#[test]
fn a_file_keeps_the_way_that_it_was_saved() {
    let utf16 =
        |text: &str, bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    type Save<'a> = &'a dyn Fn(&str) -> Vec<u8>;
    let ways: [Save; 6] = [
        &|text| text.replace('\n', "\r\n").into(),
        &|text| text.trim_end().into(),
        &|text| format!("\u{feff}{text}").into(),
        &|text| utf16(&text.replace('\n', "\r\n"), u16::to_le_bytes),
        &|text| utf16(text, u16::to_be_bytes),
        &|text| [b"; caf\xe9 \xff\xfe\n", text.as_bytes(), b"; \xa9\n"].concat(),
    ];
    for repair in all().filter(|repair| repair.remarks.is_empty()) {
        for (number, save) in ways.iter().enumerate() {
            let input = SourceFile::new(repair.input.path(), save(repair.input.text()));
            let bytes = fixed(&input, &repair.options, repair.trim).unwrap().bytes;
            assert!(bytes == save(repair.output.text()), "{}, way {number}", input.path().display());
        }
    }
}

#[test]
fn changes_are_listed_by_the_lines_of_the_input() {
    let repair = Repair::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("repairs/text/every-kind-of-change.diff"));
    let changes = fixed(&repair.input, &repair.options, true).unwrap().changes;
    let listed =
        changes.iter().map(|change| (change.line, change.kind, change.before.as_deref(), change.after.as_deref()));
    let expected = [
        (2, ChangeKind::Removed, Some("s_nop 3"), None),
        (6, ChangeKind::Weakened, Some("s_waitcnt vmcnt(0) lgkmcnt(1)"), Some("s_waitcnt lgkmcnt(1)")),
        (8, ChangeKind::Adjusted, Some("s_cbranch_scc1 1"), Some("s_cbranch_scc1 2")),
        (9, ChangeKind::Added, None, Some("s_waitcnt lgkmcnt(0)")),
        (11, ChangeKind::Strengthened, Some("s_waitcnt vmcnt(5)"), Some("s_waitcnt vmcnt(0)")),
    ];
    assert_eq!(Vec::from_iter(listed), expected);
}
