//! Fills in the templates of `templates.txt`.

use decoder::{Inst, Target};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;

/// So few registers of each kind that instructions collide.
const REGISTERS: u32 = 8;
/// Enough draws to find the spelling that a target has, if it has one.
const MOST_DRAWS: usize = 64;

/// The name and the templates of each theme.
pub(super) fn themes() -> impl Iterator<Item = (&'static str, impl Iterator<Item = &'static str>)> {
    include_str!("templates.txt").split("\n[").skip(1).filter_map(|section| {
        let (name, lines) = section.split_once("]\n")?;
        Some((name, lines.lines().filter(|line| !line.is_empty())))
    })
}

/// The instructions of a template, unless the target lacks one.
pub(super) fn draw(template: &str, target: &Target, rng: &mut ChaCha8Rng) -> Option<Vec<String>> {
    let one = |template: &str| {
        let mut draws = (0..MOST_DRAWS).map(|_| fill(&choose(template, rng), target, rng));
        draws.find_map(|text| Some(Inst::parse(target, &text).ok()?.text(target).to_string()))
    };
    template.split(" / ").map(one).collect()
}

/// Picks one side of each `(x|y)`. Other parentheses stay.
fn choose(template: &str, rng: &mut ChaCha8Rng) -> String {
    let mut text = String::new();
    for piece in template.split_inclusive(')') {
        match piece.strip_suffix(')').and_then(|open| open.rsplit_once('(')).filter(|(_, inner)| inner.contains('|')) {
            Some((before, inner)) => {
                let choices: Vec<&str> = inner.split('|').collect();
                text.extend([before, choices[rng.random_range(0..choices.len())]]);
            }
            None => text.push_str(piece),
        }
    }
    text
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
        "b" => by_wave("b32", "b64").to_owned(),
        "exec" => by_wave("exec_lo", "exec").to_owned(),
        "mask" if rng.random_bool(0.6) => operand(by_wave("s", "s2"), target, rng),
        "mask" | "vcc" => by_wave("vcc_lo", "vcc").to_owned(),
        _ => {
            let (file, count) = name.split_at(1);
            let count: u32 = count.parse().unwrap_or(1);
            // Wide tuples overlap in part, as well as wholly.
            let step = count.min(4);
            let first = step * rng.random_range(0..(REGISTERS.max(2 * count) - count) / step + 1);
            if count == 1 { format!("{file}{first}") } else { format!("{file}[{first}:{}]", first + count - 1) }
        }
    }
}
