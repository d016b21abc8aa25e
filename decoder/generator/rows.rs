//! Reads the rows of `tables/gfx*.txt`, and applies `tables/classes.txt` to them.

use super::formats::{Bits, Layout, number};
use super::pattern::Pattern;
use super::{in_range, lines};
use std::collections::{BTreeSet, HashMap};

/// The suffixes of printed names, in the order of `Row::suffix`.
const SUFFIXES: [&str; 6] = ["", "_e32", "_e64", "_sdwa", "_dpp", "_e64_dpp"];

#[derive(Clone, Default)]
pub struct Operand {
    pub field: &'static str,
    /// `r`, `w` or `rw`, then `+low`, `+high` or `+indexed`. Empty for an immediate.
    pub usage: &'static str,
    /// The letters of what it may be.
    pub files: &'static str,
    /// The type of a register operand, or the style of an immediate.
    pub kind: &'static str,
    pub modifiers: Vec<&'static str>,
    pub role: Option<&'static str>,
}

impl Operand {
    fn parse(text: &'static str) -> Operand {
        match text.split(':').collect::<Vec<_>>()[..] {
            ["vcc", usage] => Operand { field: "vcc", usage, files: "s", kind: "mask", ..Operand::default() },
            [field, kind] => Operand { field, kind, ..Operand::default() },
            [field, usage, files, kind, ref modifiers @ ..] => {
                Operand { field, usage, files, kind, modifiers: modifiers.to_vec(), role: None }
            }
            _ => panic!("`{text}` is not an operand"),
        }
    }

    pub fn writes(&self) -> bool {
        self.usage.split('+').next().is_some_and(|usage| usage.contains('w'))
    }

    /// The width in bits.
    pub fn width(&self) -> u32 {
        match self.kind.split_once('/') {
            Some((_, width)) => number(width),
            None if matches!(self.kind, "i64" | "f64" | "pki32" | "pkf32") => 64,
            None => self.kind.strip_prefix('b').and_then(|width| width.parse().ok()).unwrap_or(32),
        }
    }
}

pub struct Row<'a> {
    pub layout: &'a Layout,
    pub opcode: u32,
    pub mnemonic: &'static str,
    pub suffix: usize,
    pub operands: Vec<Operand>,
    pub modifiers: Vec<&'static str>,
    /// Bits that are set although no operand stands for them.
    pub fixed: u128,
    pub implicit: BTreeSet<&'static str>,
    pub chips: &'static str,
    pub kind: &'static str,
    pub traits: BTreeSet<&'static str>,
}

impl<'a> Row<'a> {
    fn parse(line: &'static str, layouts: &'a [Layout]) -> Row<'a> {
        let columns: Vec<Vec<&str>> = line.split('|').map(|column| column.split_whitespace().collect()).collect();
        let [format, opcode, name] = columns[0][..] else { panic!("`{line}` has no format, number and name") };
        let suffix = SUFFIXES.iter().rposition(|suffix| name.ends_with(suffix)).unwrap_or(0);
        let mut operands: Vec<Operand> = columns[1].iter().map(|text| Operand::parse(text)).collect();
        // One bit puts both the data and the result in AGPRs, also where LLVM has no such form.
        if operands.iter().any(|operand| operand.field == "vdata" && operand.files == "va") {
            operands.iter_mut().filter(|operand| operand.field == "vdst").for_each(|result| result.files = "va");
        }
        let (fixed, modifiers): (Vec<&str>, _) = columns[2].iter().partition(|item| item.starts_with('+'));
        Row {
            layout: layouts.iter().find(|layout| layout.name == format).expect("formats.txt has the format"),
            opcode: number(opcode),
            mnemonic: &name[..name.len() - SUFFIXES[suffix].len()],
            suffix,
            operands,
            modifiers,
            fixed: fixed.iter().map(|bits| Bits::parse(&bits[1..]).mask()).sum(),
            implicit: columns[3].iter().copied().collect(),
            chips: line.rsplit('|').next().unwrap_or_default(),
            kind: "Plain",
            traits: BTreeSet::new(),
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.traits.contains(name)
    }

    pub fn operand(&self, field: &str) -> Option<&Operand> {
        self.operands.iter().find(|operand| operand.field == field)
    }

    fn apply(&mut self, item: &'static str) {
        let name = item.trim_start_matches('-');
        let is_trait = !name.bytes().any(|byte| byte.is_ascii_lowercase());
        let position = |field| self.operands.iter().position(|operand| operand.field == field);
        if let Some(bits) = item.strip_prefix('+') {
            self.fixed |= Bits::parse(bits).mask();
        } else if let Some((list, _)) = item.split_once('[') {
            let old = self.modifiers.iter_mut().find(|old| old.split('[').next() == Some(list));
            *old.unwrap_or_else(|| panic!("{} has no {list}", self.mnemonic)) = item;
        } else if let Some(field) = item.strip_suffix("+k") {
            // DPP takes the place of the literal.
            let index = position(field).filter(|_| !self.layout.name.contains("DPP"));
            index.into_iter().for_each(|index| self.operands[index].files = "vsik");
        } else if is_trait || name.starts_with("reads:") || name.starts_with("writes:") {
            let set = if is_trait { &mut self.traits } else { &mut self.implicit };
            let _ = if name == item { set.insert(name) } else { set.remove(name) };
        } else if item.as_bytes()[0].is_ascii_uppercase() {
            self.kind = item;
        } else if let Some((field, usage)) = item.split_once('=') {
            position(field).into_iter().for_each(|index| self.operands[index].usage = usage);
        } else if let Some((field, role)) = item.split_once('>') {
            position(field).into_iter().for_each(|index| self.operands[index].role = Some(role));
        } else {
            let operand = Operand::parse(item);
            self.fixed &= !self.layout.field(operand.field).mask();
            match position(operand.field) {
                Some(index) => self.operands[index] = operand,
                None => self.operands.push(operand),
            }
        }
    }
}

/// Every row, by generation and format, with its class and corrections.
pub fn read(generations: &[Vec<Layout>]) -> Vec<Row<'_>> {
    let table = |layouts| {
        let first: &Layout = <[_]>::first(layouts).expect("every generation has formats");
        lines(&format!("gfx{}.txt", first.generation)).map(move |line| Row::parse(line, layouts)).collect::<Vec<_>>()
    };
    let mut rows: Vec<Row> = generations.iter().flat_map(|layouts| table(layouts)).collect();
    let mut by_name: HashMap<&str, Vec<usize>> = HashMap::new();
    rows.iter().enumerate().for_each(|(index, row)| by_name.entry(row.mnemonic).or_default().push(index));
    for line in lines("classes.txt") {
        let mut items: Vec<&str> = line.split_whitespace().collect();
        let pattern = Pattern::new(items.remove(0));
        let range = items[0].strip_prefix('@').inspect(|_| _ = items.remove(0));
        let mut matched = false;
        for &index in by_name.iter().filter(|(name, _)| pattern.matches(name)).flat_map(|(_, indices)| indices) {
            if range.is_none_or(|range| in_range(range, rows[index].layout.generation)) {
                matched = true;
                items.iter().for_each(|item| rows[index].apply(item));
            }
        }
        assert!(matched, "classes.txt: `{line}` matches no opcode");
    }
    rows
}
