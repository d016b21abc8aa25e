//! Runs `cases/*.txt`. A line is one of these:
//!
//! ```text
//! target gfx942 gfx1100-w64                 the chips for the lines below
//! INSTRUCTION; ... => INPUTS => OUTPUTS     each REGISTER=VALUE; other registers are 0, EXEC is full, MODE is 0x3f0
//! INSTRUCTION => refused
//! ```
//!
//! A value is an integer, a float that ends in `f`, `h` or `d`, `lane` (100 plus the lane's number), or a list with
//! one for each of the first lanes. `v0:2` is a pair, and `v0@5` is one lane.

use super::{program, target, wave};
use decoder::Reg;
use sim::alu::float::{Format, Round};
use sim::alu::{Registers, Simd};

fn number(text: &str) -> u64 {
    let float = |format: Format| format.bits(text[..text.len() - 1].parse().unwrap(), Round::Nearest, false);
    match text.as_bytes() {
        [b'0', b'x', ..] => u64::from_str_radix(&text[2..].replace('_', ""), 16).unwrap(),
        [.., b'h'] => float(Format::F16),
        [.., b'f'] => float(Format::F32),
        [.., b'd'] => float(Format::F64),
        _ => text.parse::<i64>().unwrap_or_else(|_| panic!("bad number `{text}`")) as u64,
    }
}

/// One word of a wave: a register, or MODE, and a lane.
type Word = (Option<Reg>, usize);

fn words(item: &str, lanes: usize) -> Vec<(Word, u32)> {
    let (name, value) = item.split_once('=').unwrap();
    let (name, lane) = name.split_once('@').map_or((name, None), |(name, lane)| (name, lane.parse().ok()));
    let (name, count) = name.strip_suffix(":2").map_or((name, 1), |name| (name, 2));
    let (reg, count) = match name {
        "mode" => return vec![((None, 0), number(value) as u32)],
        "vcc" => (Reg::VCC_LO, lanes as u16 / 32),
        "exec" => (Reg::EXEC_LO, lanes as u16 / 32),
        "scc" => (Reg::SCC, 1),
        "m0" => (Reg::M0, 1),
        _ => {
            let file = [Reg::sgpr, Reg::vgpr, Reg::agpr]["sva".find(&name[..1]).unwrap()];
            (file(name[1..].parse().unwrap()), count)
        }
    };
    let values: Vec<(usize, u64)> = match (lane, value) {
        (Some(lane), _) => vec![(lane, number(value))],
        (_, "lane") => (0..lanes).zip(100..).collect(),
        _ if value.contains(',') => value.split(',').map(number).enumerate().collect(),
        _ => (0..if reg.is_vector() { lanes } else { 1 }).map(|lane| (lane, number(value))).collect(),
    };
    let word = |(lane, value): (usize, u64), index| ((Some(Reg(reg.0 + index)), lane), (value >> (32 * index)) as u32);
    values.into_iter().flat_map(|value| (0..count).map(move |index| word(value, index))).collect()
}

fn read(registers: &Registers, word: Word) -> u32 {
    match word {
        (None, _) => registers.mode,
        (Some(reg), lane) if reg.is_vector() => registers.vector(reg).0[lane],
        (Some(reg), _) => registers.scalar(reg),
    }
}

fn write(registers: &mut Registers, word: Word, value: u32) {
    match word {
        (None, _) => registers.mode = value,
        (Some(reg), lane) if reg.is_vector() => registers.vector_mut(reg).0[lane] = value,
        (Some(reg), _) => registers.set_scalar(reg, value),
    }
}

fn check(chip: &str, line: &str) -> Result<(), String> {
    let target = target(chip);
    let columns: Vec<&str> = line.split("=>").map(str::trim).collect();
    let (ops, inputs, outputs) = match (program(&target, columns[0]), &columns[1..]) {
        (Err(error), ["refused"]) if error.starts_with(&format!("`{}", &line[..5])) => return Ok(()),
        (Err(error), _) => return Err(error),
        (Ok(ops), [inputs, outputs]) if !outputs.is_empty() => (ops, inputs, outputs),
        (Ok(_), _) => return Err("executes, but the line expects no output".to_owned()),
    };
    for simd in Simd::available() {
        let mut registers = wave(&target);
        let lanes = registers.lane_count();
        registers.simd = simd;
        for (word, value) in inputs.split_whitespace().flat_map(|item| words(item, lanes)) {
            write(&mut registers, word, value);
        }
        ops.iter().for_each(|op| op.execute(&mut registers));
        for item in outputs.split_whitespace() {
            for (word, expected) in words(item, lanes) {
                let actual = read(&registers, word);
                if actual != expected {
                    return Err(format!("{word:?} is {actual:#x}, not {expected:#x} ({})", simd.name()));
                }
            }
        }
    }
    Ok(())
}

#[test]
fn results_are_those_of_the_case_files() {
    let (mut failures, mut checked) = (Vec::new(), 0);
    for entry in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/alu/cases")).unwrap() {
        let path = entry.unwrap().path();
        let text = std::fs::read_to_string(&path).unwrap();
        let mut chips = Vec::new();
        for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.is_empty() && !line.starts_with('#')) {
            if let Some(names) = line.strip_prefix("target ") {
                chips = names.split(' ').collect();
                continue;
            }
            assert!(!chips.is_empty(), "{} names no target", path.display());
            for chip in &chips {
                checked += 1;
                if let Err(error) = check(chip, line) {
                    failures.push(format!(
                        "{}:{number}: {chip}: {line:.150}\n    {error}",
                        path.file_name().unwrap().display()
                    ));
                }
            }
        }
    }
    assert!(checked > 0 && failures.is_empty(), "{} of {checked} failed:\n{}", failures.len(), failures.join("\n"));
}
