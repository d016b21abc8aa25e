//! Reads `tables/formats.txt`.

use super::{camel_case, in_range, lines, pattern::Pattern};

/// The bits of a field, lowest first.
#[derive(Clone, Default)]
pub struct Bits {
    /// The lowest bit and the width of each part.
    parts: Vec<(u32, u32)>,
    scale: u32,
}

impl Bits {
    pub fn parse(text: &str) -> Bits {
        let (text, scale) = text.split_once('*').unwrap_or((text, "1"));
        let part = |part: &str| {
            let (high, low) = part.split_once(':').unwrap_or((part, part));
            (number(low), number(high) + 1 - number(low))
        };
        Bits { parts: text.split(',').map(part).collect(), scale: number(scale) }
    }

    pub fn width(&self) -> u32 {
        self.parts.iter().map(|part| part.1).sum()
    }

    /// The encoding in which this field holds `value`.
    pub fn place(&self, value: u32) -> u128 {
        let positions = self.parts.iter().flat_map(|&(low, width)| low..low + width);
        positions.enumerate().map(|(bit, position)| u128::from(value >> bit & 1) << position).sum()
    }

    pub fn mask(&self) -> u128 {
        self.place(u32::MAX)
    }

    pub fn code(&self) -> String {
        let mut parts = self.parts.clone();
        parts.resize(3, (0, 0));
        format!("Bits{{parts:{parts:?},shift:{}}}", self.scale.max(1).ilog2())
    }
}

pub fn number(text: &str) -> u32 {
    let parsed = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u32::from_str_radix(hex, 16));
    parsed.unwrap_or_else(|_| panic!("`{text}` is not a number"))
}

/// One format in one generation.
#[derive(Default)]
pub struct Layout {
    pub name: &'static str,
    pub generation: u32,
    pub words: u32,
    /// The bits that tell the format.
    pub mask: u128,
    /// What they may hold.
    pub values: Vec<u128>,
    fields: Vec<(&'static str, Bits)>,
}

impl Layout {
    /// A field's bits: none if the format lacks it.
    pub fn field(&self, name: &str) -> Bits {
        self.fields.iter().find(|field| field.0 == name).map(|field| field.1.clone()).unwrap_or_default()
    }

    /// The name without its extension, and the extension.
    pub fn split_name(&self) -> (&'static str, &'static str) {
        self.name.rsplit_once('_').filter(|(base, _)| base.starts_with("VOP")).unwrap_or((self.name, "NONE"))
    }

    fn add(&mut self, item: &'static str) {
        let (key, value) = item.split_once('=').unwrap_or_else(|| panic!("`{item}` has no `=`"));
        if key == "words" {
            self.words = number(value);
        } else if let Some(bits) = key.strip_prefix('?').map(Bits::parse) {
            self.mask |= bits.mask();
            let choices = value.split('/').map(|choice| bits.place(number(choice)));
            self.values = choices.flat_map(|choice| self.values.iter().map(move |old| old | choice)).collect();
        } else {
            self.fields.retain(|field| field.0 != key);
            self.fields.push((key, Bits::parse(value)));
        }
    }

    pub fn code(&self) -> String {
        let (format, extension) = self.split_name();
        let fields = self.fields.iter().map(|(name, bits)| format!("(Field::{},{}),", camel_case(name), bits.code()));
        let (format, extension) = (camel_case(format), camel_case(extension));
        format!("Layout::new(Format::{format},Extension::{extension},{},&[{}])", self.words, fields.collect::<String>())
    }
}

/// The formats of a generation, those that test the most bits first.
pub fn read(generation: u32) -> Vec<Layout> {
    let mut layouts: Vec<Layout> = Vec::new();
    for line in lines("formats.txt") {
        let words: Vec<&str> = line.split_whitespace().collect();
        for name in words[0].split(',').filter(|_| in_range(words[1], generation)) {
            if !name.contains('*') && layouts.iter().all(|layout| layout.name != name) {
                layouts.push(Layout { name, generation, values: vec![0], ..Layout::default() });
            }
            for layout in layouts.iter_mut().filter(|layout| Pattern::new(name).matches(layout.name)) {
                words[2..].iter().for_each(|item| layout.add(item));
            }
        }
    }
    layouts.sort_by_key(|layout| std::cmp::Reverse(layout.mask.count_ones()));
    layouts
}
