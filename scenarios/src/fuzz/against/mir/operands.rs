//! Learns from llvm-mc what LLVM calls an instruction, and which operands it gives it.
//!
//! Instructions that differ only in the numbers of their registers, offsets and constants have one *shape*, which is
//! asked for once.

use regex_lite::Regex;
use std::sync::LazyLock;

static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let numbered = r"\b(?<file>[vsa]|ttmp)(?:(?<one>\d+)(?<half>\.[lh])?\b|\[(?<first>\d+):(?<last>\d+)\])";
    let named = r"\b(?<name>(?:vcc|exec|flat_scratch|xnack_mask)(?:_lo|_hi)?|m0|null|src_\w+)\b";
    let number = r"(?:, |offset[01]?:)(?<number>0x[0-9a-f]+|[1-9]\d*)(?<fraction>\.)?";
    Regex::new(&[numbered, named, number].join("|")).expect("the pattern is valid")
});

/// An instruction's text, taken apart.
pub struct ParsedInst {
    /// The whole instruction, as assembly.
    pub text: String,
    /// The text, with a place-holder for each of `values`. Equal registers have the same one.
    pub shape: String,
    /// Its numbered registers, offsets and constants, as MIR spells them.
    values: Vec<String>,
    /// All of its registers as MIR spells them, in the order of the text.
    registers: Vec<String>,
}

impl ParsedInst {
    pub fn new(text: String) -> ParsedInst {
        let (mut values, mut registers) = (Vec::new(), Vec::new());
        let shape = TOKEN.replace_all(&text, |token: &regex_lite::Captures| {
            let part = |name| token.name(name).map(|found| found.as_str());
            if let Some(name) = part("name") {
                let name =
                    name.replace("flat_scratch", if name.starts_with("src") { "flat_scratch" } else { "flat_scr" });
                registers.push(format!("${}", name.replace("null", "sgpr_null")));
                return token[0].to_owned();
            }
            let (value, kind) = match (part("file"), part("number")) {
                (Some(file), _) => {
                    let bound = |name| part(name).or(part("one")).and_then(|digits| digits.parse().ok()).unwrap_or(0);
                    let name = register(file, bound("first")..=bound("last"), part("half"));
                    registers.push(name.clone());
                    (name, format!("{file}{}{}", bound("last") - bound("first"), part("half").unwrap_or_default()))
                }
                (_, Some(number)) if part("fraction").is_none() && number != "0x0" => {
                    let hex = number.strip_prefix("0x").and_then(|digits| u64::from_str_radix(digits, 16).ok());
                    let kind = token[0].replacen(number, if hex.is_some() { "x" } else { "" }, 1);
                    (hex.map_or(number.to_owned(), |value| value.to_string()), kind)
                }
                _ => return token[0].to_owned(),
            };
            let slot = values.iter().position(|known| *known == value).filter(|_| value.starts_with('$'));
            let slot = slot.unwrap_or_else(|| (values.len(), values.push(value)).0);
            format!("{kind}#{slot}")
        });
        ParsedInst { shape: shape.into_owned(), text, values, registers }
    }
}

fn register(file: &str, numbers: std::ops::RangeInclusive<u32>, half: Option<&str>) -> String {
    let file = if file == "ttmp" { file.to_owned() } else { format!("{file}gpr") };
    let half = half.map_or("", |half| if half == ".l" { "_lo16" } else { "_hi16" });
    format!("${}{half}", Vec::from_iter(numbers.map(|number| format!("{file}{number}"))).join("_"))
}

#[derive(Clone, Debug)]
enum Operand {
    Fixed(String),
    /// One of an instruction's values.
    Slot(usize),
}

/// An instruction as LLVM's MC layer has it.
#[derive(Clone, Debug)]
pub struct Form {
    /// The name of its opcode in one encoding, such as `V_MOV_B32_e32_vi`.
    pub opcode: String,
    operands: Vec<Operand>,
    /// Whether it holds for all instructions of the shape. It doesn't if the place of some number is unclear.
    pub is_general: bool,
}

impl Form {
    /// The explicit operands of an instruction of its shape.
    pub fn operands(&self, sample: &ParsedInst) -> Vec<String> {
        let spelled = |operand: &Operand| match operand {
            Operand::Fixed(text) => text.clone(),
            Operand::Slot(slot) => sample.values[*slot].clone(),
        };
        self.operands.iter().map(spelled).collect()
    }
}

/// Reads what llvm-mc printed for one instruction a line. It has no form for those that it refused.
pub fn forms(samples: &[&ParsedInst], stdout: &str, stderr: &str) -> Vec<Option<Form>> {
    let mut shown = stdout.split("<MCInst #").skip(1);
    let form_at = |(line, sample): (usize, &&ParsedInst)| {
        let place = format!("<stdin>:{line}:");
        let said = Vec::from_iter(stderr.lines().filter(|said| said.starts_with(&place)));
        let is_refused = said.iter().any(|said| said.contains(" error: "));
        form(sample, (!is_refused).then(|| shown.next())??, said.first()?)
    };
    (1..).zip(samples).map(form_at).collect()
}

fn form(sample: &ParsedInst, shown: &str, parsed: &str) -> Option<Form> {
    let opcode = shown.split([' ', '\n', '>']).nth(1)?.to_owned();
    let fields = shown.split("<MCOperand ").skip(1).map(|field| field.split('>').next()?.split_once(':'));
    let fields: Vec<(&str, &str)> = fields.collect::<Option<_>>()?;
    let spelled = |&(kind, value): &(&str, &str)| match kind {
        "Imm" => Some(value.to_owned()),
        "Reg" if ["", "0", "NoRegister"].contains(&value) => Some("$noreg".to_owned()),
        "Reg" if value.starts_with(|first: char| first.is_ascii_digit()) => by_number(sample, parsed, value),
        "Reg" => Some(format!("${}", super::opcode::without_encoding(value).to_lowercase())),
        _ => None,
    };
    let spelled: Vec<String> = fields.iter().map(spelled).collect::<Option<_>>()?;
    let count = |all: &[String], value| all.iter().filter(|&other| other == value).count();
    let is_clear = |value: &String| {
        let uses = spelled.iter().filter(|&other| other == value).count();
        if value.starts_with('$') { uses > 0 } else { uses == 1 }
    };
    let is_general = sample.values.iter().all(|value| is_clear(value) && count(&sample.values, value) == 1);
    let operand = |text: &String| {
        sample.values.iter().position(|value| value == text).map_or(Operand::Fixed(text.clone()), Operand::Slot)
    };
    Some(Form { opcode, operands: spelled.iter().map(operand).collect(), is_general })
}

/// Older releases show a register by its number, and show the same numbers for the operands as they were parsed.
/// Only a few registers, such as M0, get another number for each encoding.
fn by_number(sample: &ParsedInst, parsed: &str, number: &str) -> Option<String> {
    let numbers = parsed.split("<register ").skip(1).map(|rest| rest.split(' ').next());
    let known = numbers.zip(&sample.registers).find(|(other, _)| *other == Some(number)).map(|(_, name)| name);
    let is_renumbered = |name: &&String| ["$m0", "$sgpr_null", "$ttmp", "$flat"].iter().any(|it| name.starts_with(it));
    known.or_else(|| sample.registers.iter().find(is_renumbered)).cloned()
}
