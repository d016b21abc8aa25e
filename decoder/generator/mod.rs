//! The generator behind `build.rs`. What many opcodes share becomes Rust; the rows and their indices become
//! bytes, which cost the compiler nothing and need no relocation at start-up.

mod class;
mod form;
mod formats;
mod pattern;
mod rows;
#[allow(dead_code, unused_imports, reason = "only the names, numbers and generations are needed here")]
#[path = "../src/target/mod.rs"]
mod target;

use formats::Layout;
use rows::Row;
use std::collections::{BTreeMap, HashMap};
use std::{fs, hash::Hash, io, path::Path};
use target::PROCESSORS;

const GENERATIONS: std::ops::RangeInclusive<u32> = 6..=13;

/// No row, or the end of a list.
const NONE: usize = 0xffff;

/// The lines of a table that are no comments. The text lives as long as the build script.
fn lines(file: &str) -> impl Iterator<Item = &'static str> + use<> {
    let text = fs::read_to_string(Path::new("tables").join(file)).unwrap_or_else(|error| panic!("{file}: {error}"));
    text.leak().lines().filter(|line| !line.is_empty() && !line.starts_with('#'))
}

/// Whether `range`, such as `9` or `6-11`, holds the generation.
fn in_range(range: &str, generation: u32) -> bool {
    let (first, last) = range.split_once('-').unwrap_or((range, range));
    (formats::number(first)..=formats::number(last)).contains(&generation)
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..].to_lowercase()).collect()
}

/// Distinct values, numbered in the order in which they came.
#[derive(Default)]
struct Pool<T> {
    items: Vec<T>,
    numbers: HashMap<T, usize>,
}

impl<T: Clone + Eq + Hash> Pool<T> {
    fn add(&mut self, item: T) -> usize {
        *self.numbers.entry(item).or_insert_with_key(|item| {
            self.items.push(item.clone());
            self.items.len() - 1
        })
    }
}

/// The processors that a list names (all, if it names none) in wave32 and wave64, with the bits of `Chip::bit`.
fn chips(list: &str, generation: Option<u32>) -> u128 {
    let place = |name| PROCESSORS.iter().position(|p| p.name == name).unwrap_or_else(|| panic!("no processor {name}"));
    let named = list.split_whitespace().filter(|word| word.starts_with("gfx")).flat_map(|word| {
        let (first, last) = word.split_once("..").unwrap_or((word, word));
        &PROCESSORS[place(first)..=place(last)]
    });
    let all =
        PROCESSORS.iter().filter(|p| !list.contains("gfx") && generation == Some(p.family.generation() as u32 + 6));
    let set = named.chain(all).fold(0, |set, p| set | 1u128 << p.number);
    (if list.contains("wave64") { 0 } else { set }) | if list.contains("wave32") { 0 } else { set << 64 }
}

fn write_numbers(path: &Path, numbers: impl IntoIterator<Item = usize>) -> io::Result<()> {
    let bytes = numbers.into_iter().flat_map(|n| u16::try_from(n).expect("indices fit 16 bits").to_le_bytes());
    fs::write(path, bytes.collect::<Vec<u8>>())
}

fn array(name: &str, element: &str, items: &[String]) -> String {
    format!("pub(super) static {name}:[{element};{}]=[\n{}];\n", items.len(), items.join(",\n"))
}

/// For each generation and each value of the top nine bits, the formats to try; and each format's rows by opcode.
fn decoding(folder: &Path, layouts: &[&Layout], rows: &[Row]) -> io::Result<String> {
    let (mut starts, mut by_opcode) = (Vec::new(), Vec::new());
    for layout in layouts {
        starts.push(by_opcode.len());
        by_opcode.resize(by_opcode.len() + (1 << layout.field("op").width()), NONE);
    }
    for (number, row) in rows.iter().enumerate().rev() {
        by_opcode[starts[layout_number(layouts, row)] + row.opcode as usize] = number;
    }
    let (mut selectors, mut by_top_bits, mut lists) = (Vec::new(), Vec::new(), HashMap::new());
    for (generation, top) in GENERATIONS.flat_map(|generation| (0..512u128).map(move |top| (generation, top << 23))) {
        let usable = layouts.iter().enumerate().filter(|(_, l)| l.generation == generation && !l.name.ends_with('Y'));
        let choices = usable.flat_map(|(number, layout)| layout.values.iter().map(move |&value| (number, value)));
        let list: Vec<_> =
            choices.filter(|&(number, value)| (value ^ top) & layouts[number].mask & 511 << 23 == 0).collect();
        by_top_bits.push(list.len());
        by_top_bits.push(*lists.entry(list).or_insert_with_key(|list| {
            for &(number, value) in list {
                let (layout, partner) = (layouts[number], layouts[number].name.replace('X', "Y"));
                let second = layouts.iter().position(|l| l.name == partner && l.generation == layout.generation);
                let opcodes = |at: usize| format!("({},{})", layouts[at].field("op").code(), starts[at]);
                let second =
                    second.filter(|&at| at != number).map_or("None".to_owned(), |at| format!("Some({})", opcodes(at)));
                let (mask, first) = (layout.mask, opcodes(number));
                selectors.push(format!("Selector{{mask:{mask},value:{value},first:{first},second:{second}}}"));
            }
            selectors.len() - list.len()
        }));
    }
    write_numbers(&folder.join("by_opcode.bin"), by_opcode)?;
    write_numbers(&folder.join("by_top_bits.bin"), by_top_bits)?;
    Ok(array("SELECTORS", "Selector", &selectors))
}

fn layout_number(layouts: &[&Layout], row: &Row) -> usize {
    layouts.iter().position(|layout| std::ptr::eq(*layout, row.layout)).expect("the row's layout is listed")
}

/// Each name's rows with the chips on which it names them, in the order in which the assembler tries encodings.
fn names(rows: &[Row]) -> BTreeMap<&'static str, Vec<(usize, u128)>> {
    let mut names: BTreeMap<&str, Vec<(usize, u128)>> = BTreeMap::new();
    for (number, row) in rows.iter().enumerate() {
        names.entry(row.mnemonic).or_default().push((number, chips(row.chips, Some(row.layout.generation))));
    }
    let own = names.clone();
    for line in lines("aliases.txt") {
        let [alias, mnemonic, list] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("`{line}` is short") };
        let allowed = chips(list, None);
        let reached = own[mnemonic].iter().map(|&(number, set)| (number, set & allowed)).filter(|entry| entry.1 != 0);
        names.entry(alias).or_default().extend(reached);
    }
    for entries in names.values_mut() {
        entries.sort_by_key(|&(number, _)| {
            let layout = rows[number].layout;
            (layout.generation, layout.name.contains("DPP"), layout.name.ends_with("SDWA"), layout.words)
        });
    }
    names
}

/// Writes `tables.rs` and the files that it includes.
pub fn write(folder: &Path) -> io::Result<()> {
    let generations: Vec<Vec<Layout>> = GENERATIONS.map(formats::read).collect();
    let layouts: Vec<&Layout> = generations.iter().flatten().collect();
    let rows = rows::read(&generations);
    let (mut forms, mut classes, mut sets) = (Pool::default(), Pool::default(), Pool::default());
    let mut parts = form::Parts::default();

    let (mut text, mut by_name, mut named_rows, mut places) = (String::new(), Vec::new(), Vec::new(), HashMap::new());
    for (name, entries) in names(&rows) {
        places.insert(name, by_name.len() / 4);
        by_name.extend([text.len() / 2, name.len(), named_rows.len() / 2, entries.len()]);
        // Names start at even places, so that 16 bits reach them all.
        text.extend([name, &" "[..name.len() % 2]]);
        named_rows.extend(entries.into_iter().flat_map(|(number, set)| [number, sets.add(set)]));
    }
    let mut packed = Vec::new();
    for (number, row) in rows.iter().enumerate() {
        let continues =
            rows.get(number + 1).is_some_and(|next| std::ptr::eq(next.layout, row.layout) && next.opcode == row.opcode);
        packed.extend([
            sets.add(chips(row.chips, Some(row.layout.generation))),
            forms.add(form::code(row, layout_number(&layouts, row), &mut parts)),
            classes.add(class::code(row)),
            places[row.mnemonic],
            row.opcode as usize,
            row.suffix << 1 | usize::from(continues),
        ]);
    }
    let symbols = lines("symbols.txt").map(|line| {
        let [kind, value, name, list] = line.splitn(4, ' ').collect::<Vec<_>>()[..] else {
            panic!("`{line}` is short")
        };
        let (kind, set) = (camel_case(kind), sets.add(chips(list, None)));
        format!("Symbol{{kind:SymbolKind::{kind},value:{value},name:{name:?},chips:{set}}}")
    });
    let mut code = array("SYMBOLS", "Symbol", &symbols.collect::<Vec<_>>());
    code += &decoding(folder, &layouts, &rows)?;
    code += &array("LAYOUTS", "Layout", &layouts.iter().map(|layout| layout.code()).collect::<Vec<_>>());
    code += &array("FORMS", "Form", &forms.items);
    code += &array("CLASSES", "Class", &classes.items);
    code += &array("CHIPS", "u128", &sets.items.iter().map(u128::to_string).collect::<Vec<_>>());
    for (number, spec) in parts.specs.items.iter().enumerate() {
        code += &format!("const S{number}:Spec={spec};\n");
    }
    for (letter, element, pool) in [('M', "Modifier", &parts.modifiers), ('T', "TraitBits", &parts.tests)] {
        for (number, list) in pool.items.iter().enumerate() {
            code += &format!("const {letter}{number}:&[{element}]=&[{list}];\n");
        }
    }
    write_numbers(&folder.join("rows.bin"), packed)?;
    write_numbers(&folder.join("by_name.bin"), by_name)?;
    write_numbers(&folder.join("named_rows.bin"), named_rows)?;
    fs::write(folder.join("names.txt"), text)?;
    fs::write(folder.join("tables.rs"), code)
}
