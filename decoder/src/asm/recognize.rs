//! Tells AMDGPU assembly from other text, without a target to assemble it for.

use super::SourceFile;
use super::cursor::Cursor;

/// How much of a file [`looks_like_assembly`] needs at most.
pub const SAMPLE_BYTES: u64 = 4 << 20;

/// Whether a word starts as the mnemonics of some unit do.
pub(crate) fn is_mnemonic(word: &str) -> bool {
    const UNITS: [&str; 10] = ["s", "v", "ds", "buffer", "tbuffer", "global", "flat", "scratch", "image", "tensor"];
    word.split_once('_').is_some_and(|(unit, _)| UNITS.iter().any(|known| known.eq_ignore_ascii_case(unit)))
}

/// Whether the start of a file is text with a line that only AMDGPU assembly, or a listing of it, would have.
pub fn looks_like_assembly(sample: Vec<u8>) -> bool {
    let source = SourceFile::new("", sample);
    !source.text().contains('\0')
        && (1..=source.line_count()).filter_map(|line| source.line(line)).any(is_assembly_line)
}

/// Whether only AMDGPU assembly, or a listing of it, would have this line.
pub(crate) fn is_assembly_line(line: &str) -> bool {
    let is_number = |word: &str| word.trim_start_matches("0x").bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_label_or_address = |word: &&str| word.ends_with(':') || is_number(word);
    let mut words = line.split_ascii_whitespace().skip_while(is_label_or_address);
    let (Some(first), operand) = (words.next(), words.next().unwrap_or_default()) else { return false };
    let is_register = matches!(operand.as_bytes(), [b'v' | b's' | b'a', b'0'..=b'9' | b'[', ..]);
    matches!(first, ".amdgcn_target" | ".amdhsa_kernel" | "s_endpgm" | "s_waitcnt")
        || is_register && is_mnemonic(first) && Cursor::new(first).word() == first
}

/// Whether a file is assembly for a CPU: it has a line that is, and none that may give AMDGPU code.
pub fn looks_like_host_assembly(bytes: Vec<u8>) -> bool {
    let source = SourceFile::new("", bytes);
    let statements = || (1..=source.line_count()).filter_map(|line| source.line(line)).map(without_labels);
    statements().any(is_host_statement) && !statements().any(may_give_gpu_code)
}

/// The first word of a line after its labels, and the rest.
fn without_labels(line: &str) -> (&str, &str) {
    let mut cursor = Cursor::new(line);
    loop {
        let word = cursor.word();
        if !cursor.eat(b':') {
            return (word, cursor.rest());
        }
    }
}

/// Whether a statement is one of x86, Arm, POWER or RISC-V.
fn is_host_statement((word, operands): (&str, &str)) -> bool {
    const WORDS: [&str; 20] = [
        ".intel_syntax",
        ".att_syntax",
        ".arch",
        ".abiversion",
        ".attribute",
        "ret",
        "retq",
        "retl",
        "jmp",
        "callq",
        "syscall",
        "endbr64",
        "movq",
        "movl",
        "pushq",
        "stp",
        "ldp",
        "adrp",
        "blr",
        "bx",
    ];
    WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
        || word == ".section" && operands.contains(".note.GNU-stack")
}

/// Whether a statement is AMDGPU's, reads another file, or starts the bundles of a HIP program.
fn may_give_gpu_code((word, operands): (&str, &str)) -> bool {
    is_mnemonic(word)
        || word.starts_with(".amd")
        || matches!(word, ".include" | ".incbin")
        || word == ".section" && (operands.contains(".hip_fatbin") || operands.contains(".llvm.offloading"))
}
