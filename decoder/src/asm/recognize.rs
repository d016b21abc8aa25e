//! Tells AMDGPU assembly from other text, without a target to assemble it for.

use super::SourceFile;
use super::cursor::Cursor;

/// How much of a file [`looks_like_assembly`] needs at most.
pub const SAMPLE_BYTES: u64 = 4 << 20;

/// Whether a word starts as the mnemonics of some unit do.
pub(super) fn is_mnemonic(word: &str) -> bool {
    const UNITS: [&str; 10] = ["s", "v", "ds", "buffer", "tbuffer", "global", "flat", "scratch", "image", "tensor"];
    word.split_once('_').is_some_and(|(unit, _)| UNITS.iter().any(|known| known.eq_ignore_ascii_case(unit)))
}

/// Whether the start of a file is text with a line that only AMDGPU assembly, or a listing of it, would have.
pub fn looks_like_assembly(sample: Vec<u8>) -> bool {
    let source = SourceFile::new("", sample);
    !source.text().contains('\0')
        && (1..=source.line_count()).filter_map(|line| source.line(line)).any(is_assembly_line)
}

fn is_assembly_line(line: &str) -> bool {
    let is_label_or_address = |word: &&str| word.ends_with(':') || word.bytes().all(|byte| byte.is_ascii_hexdigit());
    let mut words = line.split_ascii_whitespace().skip_while(is_label_or_address);
    let (Some(first), operand) = (words.next(), words.next().unwrap_or_default()) else { return false };
    let is_register = matches!(operand.as_bytes(), [b'v' | b's' | b'a', b'0'..=b'9' | b'[', ..]);
    matches!(first, ".amdgcn_target" | ".amdhsa_kernel" | "s_endpgm" | "s_waitcnt")
        || is_register && is_mnemonic(first) && Cursor::new(first).word() == first
}
