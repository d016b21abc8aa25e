//! The formulas for matrix hazards give the wait states that were measured for each opcode.

use decoder::asm::{self, SourceFile};
use decoder::{Inst, Target};
use hardware::hazards::{mfma_passes, wait_states};
use sim::verify::{Options, Repair, verify};

/// The wait states that the verifier asks for between two adjacent instructions.
fn asked_for(target: Target, first: &str, second: &str) -> u8 {
    let source = SourceFile::new("pair.s", format!("{first}\n{second}\ns_endpgm").into());
    let assembly = asm::assemble(&source, &asm::Options { target: Some(target), ..asm::Options::default() });
    let report =
        verify(&assembly.unwrap_or_else(|error| panic!("{first}; {second}: {error}")).module, 0, &Options::default());
    assert!(report.is_complete());
    match report.faults.first().map(|fault| &fault.fix) {
        Some(Repair::Insert(nops)) => nops.iter().map(|nop| wait_states(&target, nop)).sum(),
        _ => 0,
    }
}

#[test]
fn each_opcode_has_its_measured_wait_states() {
    for row in include_str!("mfma-wait-states.txt").lines().filter(|line| !line.starts_with('#')) {
        let words: Vec<&str> = row.split(' ').collect();
        let [target, opcode, formats, ref numbers @ ..] = words[..] else { panic!("{row}") };
        let numbers: Vec<u8> = numbers.iter().map_while(|word| word.parse().ok()).collect();
        let [passes, d, a, b, ref expected @ ..] = numbers[..] else { panic!("{row}") };
        let target: Target = target.parse().unwrap();

        let regs = |file, first: u8, count: u8| format!("{file}[{first}:{}]", first + count - 1);
        let mfma = |result: u8, left: &str, addend: u8| {
            let addend = if opcode.contains("smfmac") { "v30".to_owned() } else { regs('a', addend, d) };
            let scales = if opcode.contains("scale") { ", v30, v31" } else { "" };
            let formats = formats.replace(',', " ").replace('-', "");
            format!("{opcode} {}, {left}, {}, {addend}{scales} {formats}", regs('a', result, d), regs('v', 16, b))
        };
        let (left, result_as_left) = (regs('v', 0, a), regs('a', 0, a));
        let first = mfma(0, &left, 64);
        assert_eq!(mfma_passes(&target, &Inst::parse(&target, &first).unwrap()), passes, "{row}");
        let in_place = mfma(0, &left, 0);
        let got = [
            asked_for(target, &first, "v_accvgpr_read_b32 v40, a0"),
            asked_for(target, &first, "v_accvgpr_write_b32 a0, 0"),
            asked_for(target, &first, &mfma(128, &result_as_left, 128)),
            asked_for(target, &in_place, &in_place),
            asked_for(target, &first, "v_accvgpr_write_b32 a64, 0"),
        ];
        assert_eq!(&got[..expected.len()], expected, "{row}");
    }
}
