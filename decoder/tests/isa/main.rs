//! The instruction codec. `WAVESIM_ISA_ROUNDS=N` tries N random instructions of each opcode, in place of two.

mod files;
mod llvm;
mod round_trip;

use decoder::isa::opcodes;
use decoder::{Inst, Target, WaveSize};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A target id, perhaps with ` wave64` after it.
fn target(text: &str) -> Target {
    match text.strip_suffix(" wave64") {
        Some(id) => target(id).with_wave(WaveSize::Wave64).unwrap(),
        None => text.parse().unwrap(),
    }
}

fn name(target: &Target) -> String {
    format!("{target} in wave{}", if target.is_wave64() { 64 } else { 32 })
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn hex(words: &[u32]) -> String {
    words.iter().map(|word| format!("{word:08X}")).collect::<Vec<_>>().join(" ")
}

fn seeded(target: &Target) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(target.processor.elf_machine.into())
}

/// Each opcode once with plain operands, then with random operands and modifiers.
fn instances(target: &Target) -> Vec<Inst> {
    let rounds = std::env::var("WAVESIM_ISA_ROUNDS").map_or(2, |rounds| rounds.parse().unwrap());
    let (mut random, mut found) = (seeded(target), Vec::new());
    for opcode in opcodes(target) {
        let plain = opcode.instance(&mut |_| 0);
        found.push(plain.unwrap_or_else(|| panic!("no plain {} on {}", opcode.mnemonic(), name(target))));
        found.extend((0..rounds).filter_map(|_| opcode.instance(&mut |choices| random.random_range(0..choices))));
    }
    found
}

#[track_caller]
fn assert_none(faults: &[String]) {
    let shown: Vec<&str> = faults.iter().step_by(faults.len() / 50 + 1).map(String::as_str).collect();
    assert!(faults.is_empty(), "{} faults, such as:\n{}", faults.len(), shown.join("\n"));
}
