//! Fills in the templates of `templates.txt`.

use decoder::{Inst, Target};
use hashbrown::HashSet;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// So few registers of each kind that instructions collide.
const REGISTERS: u32 = 8;
/// Some operands don't go together, such as two SGPRs in one VALU.
const MOST_DRAWS: usize = 12;

/// The templates of each theme.
pub(super) fn themes() -> impl Iterator<Item = impl Iterator<Item = &'static str>> {
    include_str!("templates.txt").split("\n[").skip(1).filter_map(|section| {
        let (_, lines) = section.split_once("]\n")?;
        Some(lines.lines().filter(|line| !line.is_empty()))
    })
}

/// A template as one target has it.
#[derive(Clone, Debug)]
pub(super) struct Template {
    pub text: &'static str,
    /// For each of its instructions, the choices that assemble.
    spellings: Vec<Vec<String>>,
}

impl Template {
    /// There is none if the target lacks one of its instructions.
    pub fn new(text: &'static str, target: &Target, mnemonics: &HashSet<&str>) -> Option<Template> {
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        // The parser is slow to refuse a mnemonic, since it looks for a similar one.
        let is_known = |spelling: &str| {
            let name = spelling.split(' ').next().unwrap_or_default();
            mnemonics.contains(["_e64", "_dpp", "_sdwa"].iter().find_map(|it| name.strip_suffix(it)).unwrap_or(name))
        };
        let spellings_of = |inst| {
            let mut all = spellings(inst);
            all.retain(|spelling| is_known(spelling) && draw(spelling, target, &mut rng).is_some());
            (!all.is_empty()).then_some(all)
        };
        Some(Template { text, spellings: text.split(" / ").map(spellings_of).collect::<Option<_>>()? })
    }

    /// Its instructions, with random operands.
    pub fn draw(&self, target: &Target, rng: &mut ChaCha8Rng) -> Option<Vec<String>> {
        self.spellings.iter().map(|all| draw(&all[rng.random_range(0..all.len())], target, rng)).collect()
    }
}

fn draw(spelling: &str, target: &Target, rng: &mut ChaCha8Rng) -> Option<String> {
    (0..MOST_DRAWS).find_map(|_| Some(Inst::parse(target, &fill(spelling, target, rng)).ok()?.text(target).to_string()))
}

/// Every way to pick one side of each `(x|y)`. Other parentheses stay.
fn spellings(template: &str) -> Vec<String> {
    template.split_inclusive(')').fold(vec![String::new()], |starts, piece| {
        let choice = piece.strip_suffix(')').and_then(|open| open.rsplit_once('('));
        let (before, sides) = choice.filter(|(_, sides)| sides.contains('|')).unwrap_or((piece, ""));
        starts.iter().flat_map(|start| sides.split('|').map(move |side| [start, before, side].concat())).collect()
    })
}

fn fill(template: &str, target: &Target, rng: &mut ChaCha8Rng) -> String {
    let mut text = String::new();
    for piece in template.split_inclusive('}') {
        match piece.strip_suffix('}').and_then(|open| open.split_once('{')) {
            Some((before, name)) => text.extend([before, &operand(name, target, rng)]),
            None => text.push_str(piece),
        }
    }
    text
}

fn operand(name: &str, target: &Target, rng: &mut ChaCha8Rng) -> String {
    let by_wave = |wave32, wave64| if target.is_wave64() { wave64 } else { wave32 };
    match name {
        "n" => rng.random_range(0..4).to_string(),
        "exec" => by_wave("exec_lo", "exec").to_owned(),
        "mask" if rng.random_bool(0.6) => operand(by_wave("s", "s2"), target, rng),
        "mask" | "vcc" => by_wave("vcc_lo", "vcc").to_owned(),
        _ => {
            let (file, count) = name.split_at(1);
            let count: u32 = count.parse().unwrap_or(1);
            // Tuples of 8 overlap in part too. No instruction allows that of wider ones.
            let step = if count == 8 { 4 } else { count };
            let first = step * rng.random_range(0..(REGISTERS.max(2 * count) - count) / step + 1);
            if count == 1 { format!("{file}{first}") } else { format!("{file}[{first}:{}]", first + count - 1) }
        }
    }
}
