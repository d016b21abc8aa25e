//! Fills in the templates of `templates.txt`.

use super::Form;
use decoder::{Feature, Inst, Kind, Target, Unit};
use hardware::counters::Counter;
use hardware::hazards::operands;
use hashbrown::HashSet;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// So few registers of each kind that instructions collide.
pub(super) const REGISTERS: u32 = 8;
/// The VGPRs that nothing reads: enough to fill any counter.
pub(super) const SINKS: std::ops::Range<u32> = 32..96;
/// Some operands don't go together, such as two SGPRs in one VALU.
const MOST_DRAWS: usize = 12;

/// The name of each section, and its lines.
pub(super) fn sections() -> impl Iterator<Item = (&'static str, impl Iterator<Item = &'static str>)> {
    include_str!("templates.txt").split("\n[").skip(1).filter_map(|section| {
        let (name, lines) = section.split_once("]\n")?;
        Some((name, lines.lines().filter(|line| !line.is_empty() && !line.starts_with('#'))))
    })
}

/// A template as one target has it.
#[derive(Clone, Debug)]
pub(super) struct Template {
    pub text: &'static str,
    pub suits_kernels: bool,
    /// All waves must execute it together.
    pub has_barrier: bool,
    /// The counter that a burst fills.
    pub counter: Option<Counter>,
    /// For each of its instructions, the choices that assemble.
    spellings: Vec<Vec<String>>,
}

/// Draws the operands of one line.
struct OperandDrawer<'a> {
    target: &'a Target,
    form: Form,
    rng: &'a mut ChaCha8Rng,
    x: u32,
    sinks: u32,
}

impl Template {
    /// There is none if the target lacks one of its instructions.
    pub fn new(text: &'static str, theme: &str, target: &Target, mnemonics: &HashSet<&str>) -> Option<Template> {
        let mut line = text.trim_start_matches('!');
        let mut counter = None;
        if let Some((name, rest)) = line.split_once(": ").filter(|(name, _)| !name.contains(' ')) {
            let named = Counter::ALL.into_iter().find(|counter| format!("{counter:?}") == name);
            (counter, line) = (Some(named.filter(|counter| counter.capacity(target) > 0)?), rest);
        }
        let mut rng = ChaCha8Rng::seed_from_u64(0);
        let mut drawer = OperandDrawer::new(target, Form::Kernel, &mut rng);
        // The parser is slow to refuse a mnemonic, since it looks for a similar one.
        let is_known = |spelling: &str| {
            let name = spelling.split(' ').next().unwrap_or_default();
            mnemonics.contains(["_e64", "_dpp", "_sdwa"].iter().find_map(|it| name.strip_suffix(it)).unwrap_or(name))
        };
        let mut samples = Vec::new();
        let spellings_of = |inst| {
            let mut all = spellings(inst);
            all.retain(|spelling| is_known(spelling) && drawer.inst(spelling).map(|it| samples.push(it)).is_some());
            (!all.is_empty()).then_some(all)
        };
        let spellings = line.split(" / ").map(spellings_of).collect::<Option<_>>()?;
        // Elsewhere scratch needs a prologue, which only the lowering of spills writes.
        let suits_kernels = !text.starts_with('!')
            && !theme.starts_with('!')
            && (target.has(Feature::ArchitectedScratch) || samples.iter().all(|inst| inst.unit() != Unit::Scratch));
        Some(Template { text, suits_kernels, has_barrier: samples.iter().any(is_barrier), counter, spellings })
    }

    /// Its instructions, with random operands.
    pub fn draw(&self, target: &Target, form: Form, rng: &mut ChaCha8Rng) -> Option<Vec<Inst>> {
        let mut drawer = OperandDrawer::new(target, form, rng);
        self.spellings.iter().map(|all| drawer.any_of(all)).collect()
    }

    /// The same with its middle instruction `count` times.
    pub fn draw_burst(&self, target: &Target, form: Form, rng: &mut ChaCha8Rng, count: u8) -> Option<Vec<Inst>> {
        let ([first, middle, last], mut drawer) = (self.spellings.as_array()?, OperandDrawer::new(target, form, rng));
        let all = [first].into_iter().chain(std::iter::repeat_n(middle, count.into())).chain([last]);
        all.map(|all| drawer.any_of(all)).collect()
    }
}

pub(crate) fn is_barrier(inst: &Inst) -> bool {
    matches!(inst.kind(), Kind::Barrier | Kind::BarrierSignal | Kind::BarrierWait)
}

/// Every way to pick one side of each `(x|y)`. Other parentheses stay.
fn spellings(template: &str) -> Vec<String> {
    template.split_inclusive(')').fold(vec![String::new()], |starts, piece| {
        let choice = piece.strip_suffix(')').and_then(|open| open.rsplit_once('('));
        let (before, sides) = choice.filter(|(_, sides)| sides.contains('|')).unwrap_or((piece, ""));
        starts.iter().flat_map(|start| sides.split('|').map(move |side| [start, before, side].concat())).collect()
    })
}

/// `count` registers of a file, among the few that instructions share.
fn registers(file: &str, count: u32, rng: &mut ChaCha8Rng) -> String {
    // Tuples of 8 overlap in part too. No instruction allows that of wider ones.
    let step = if count == 8 { 4 } else { count };
    let first = step * rng.random_range(0..(REGISTERS.max(2 * count) - count) / step + 1);
    if count == 1 { format!("{file}{first}") } else { format!("{file}[{first}:{}]", first + count - 1) }
}

impl<'a> OperandDrawer<'a> {
    fn new(target: &'a Target, form: Form, rng: &'a mut ChaCha8Rng) -> OperandDrawer<'a> {
        OperandDrawer { target, form, x: rng.random_range(0..REGISTERS), rng, sinks: 0 }
    }

    fn any_of(&mut self, spellings: &[String]) -> Option<Inst> {
        let spelling = spellings.choose(self.rng)?;
        self.inst(spelling)
    }

    fn inst(&mut self, spelling: &str) -> Option<Inst> {
        (0..MOST_DRAWS).find_map(|_| {
            let drawn = Inst::parse(self.target, &self.fill(spelling)).ok();
            drawn.filter(|inst| !operands::is_faulty(self.target, inst))
        })
    }

    fn fill(&mut self, spelling: &str) -> String {
        let mut text = String::with_capacity(2 * spelling.len());
        for piece in spelling.split_inclusive('}') {
            match piece.strip_suffix('}').and_then(|open| open.split_once('{')) {
                Some((before, name)) => text.extend([before, &self.operand(name)]),
                None => text.push_str(piece),
            }
        }
        text
    }

    fn operand(&mut self, name: &str) -> String {
        let by_wave = |wave32, wave64| if self.target.is_wave64() { wave64 } else { wave32 };
        let (of_its_kind, of_its_width) = match name {
            "n" => return self.rng.random_range(0..4).to_string(),
            "x" => return format!("v{}", self.x),
            "sink" => {
                self.sinks += 1;
                return format!("v{}", SINKS.start + self.sinks % SINKS.len() as u32);
            }
            "wave" => return by_wave("0x800", "0x1000").to_owned(),
            "exec" => return by_wave("exec_lo", "exec").to_owned(),
            "mask" if self.rng.random_bool(0.6) => return self.operand(by_wave("s", "s2")),
            "mask" | "vcc" => return by_wave("vcc_lo", "vcc").to_owned(),
            "r" => (["s[8:11]", "s[12:15]"], "s4"),
            "p" => (["s[8:9]", "s[12:13]"], "s2"),
            "k" => (["s[16:17]", "s[18:19]"], "s2"),
            "z" => (["s20", "s21"], "s"),
            "m" => (["s27", "s27"], "s"),
            "o" => (["v16", "v17"], "v"),
            "w" => (["v[18:19]", "v[20:21]"], "v2"),
            _ => {
                let (file, count) = name.split_at(1);
                return registers(file, count.parse().unwrap_or(1), self.rng);
            }
        };
        match self.form {
            Form::Kernel => of_its_kind[self.rng.random_range(0..2)].to_owned(),
            Form::Fragment => self.operand(of_its_width),
        }
    }
}
