//! The arithmetic of `sim::alu`.

mod cases;
mod division;
mod matrix;
mod opcodes;
mod sums;

use decoder::{Inst, Reg, Target, WaveSize};
use sim::alu::{AluOp, Registers};

/// A processor's name, with `-w64` after it for wave64 on RDNA.
fn target(name: &str) -> Target {
    match name.strip_suffix("-w64") {
        Some(name) => target(name).with_wave(WaveSize::Wave64).unwrap(),
        None => name.parse().unwrap(),
    }
}

/// A wave with every lane active.
fn wave(target: &Target) -> Registers {
    let mut registers = Registers::new(target, 256, 256);
    registers.set_mask(Reg::EXEC_LO, u64::MAX);
    registers
}

/// Instructions that `;` separates.
fn program(target: &Target, text: &str) -> Result<Vec<AluOp>, String> {
    let op = |line: &str| {
        let inst = Inst::parse(target, line.trim()).map_err(|error| error.to_string())?;
        AluOp::new(&inst, target).map_err(|error| error.to_string())
    };
    text.split(';').map(op).collect()
}
