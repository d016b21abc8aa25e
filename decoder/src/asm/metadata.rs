//! Metadata, which is YAML in text and MessagePack in a code object.

use super::{Cause, limits};
use rmpv::Value;
use std::ops::Range;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::scanner::TScalarStyle;

/// Keys whose values are text even where they read as something else, as the name `n` or `1` does.
const TEXT_KEYS: [&str; 4] = [".name", ".symbol", ".type_name", ".entry_point_symbol"];

/// How deep the mapping of a kernel lies: in a list in the root.
const KERNEL_DEPTH: usize = 2;

/// The numbers that the metadata gives one kernel.
pub(super) struct Kernel {
    pub symbol: String,
    pub numbers: Vec<Number>,
}

pub(super) struct Number {
    pub key: String,
    pub value: u64,
    pub line: usize,
    /// Where it stands on its line, counted in characters and not in bytes.
    pub columns: Range<usize>,
}

/// The MessagePack for a YAML document, with sorted keys as LLVM writes it. An error comes with its line.
pub(super) fn from_yaml(text: &str) -> Result<(Vec<u8>, Vec<Kernel>), (Cause, usize)> {
    let mut reader = Reader { parser: Parser::new_from_str(text), line: 1, columns: 0..0, kernels: Vec::new() };
    let root = reader.document().map_err(|cause| (cause, reader.line))?;
    let mut bytes = Vec::new();
    rmpv::encode::write_value(&mut bytes, &root).map_err(|error| (Cause::Metadata(error.to_string()), 1))?;
    Ok((bytes, reader.kernels))
}

struct Reader<'a> {
    parser: Parser<std::str::Chars<'a>>,
    line: usize,
    /// Those of the last scalar.
    columns: Range<usize>,
    kernels: Vec<Kernel>,
}

impl Reader<'_> {
    fn document(&mut self) -> Result<Value, Cause> {
        match self.value(0, false)? {
            Some(root @ Value::Map(_)) => Ok(root),
            None => Ok(Value::Map(Vec::new())),
            Some(_) => Err(Cause::Metadata("expected a mapping".into())),
        }
    }

    /// The next value, or nothing at the end of a collection.
    fn value(&mut self, depth: usize, is_text: bool) -> Result<Option<Value>, Cause> {
        limits::check_nesting(depth)?;
        let (event, marker) = self.parser.next_token().map_err(|error| {
            self.line = error.marker().line();
            Cause::Metadata(error.info().to_owned())
        })?;
        self.line = marker.line();
        Ok(Some(match event {
            Event::StreamStart | Event::DocumentStart => return self.value(depth, is_text),
            Event::Alias(_) => return Err(Cause::Unsupported("a YAML alias")),
            Event::Scalar(_, _, _, Some(tag)) if tag.suffix == "nil" => Value::Nil,
            Event::Scalar(text, style, _, tag) => {
                let quotes = if style == TScalarStyle::Plain { 0 } else { 2 };
                self.columns = marker.col()..marker.col() + text.len() + quotes;
                let is_tagged = tag.is_some_and(|tag| tag.suffix == "str");
                let typed = if is_text || is_tagged { None } else { typed(&text) };
                typed.unwrap_or_else(|| text.into())
            }
            Event::SequenceStart(..) => {
                Value::Array(std::iter::from_fn(|| self.value(depth + 1, false).transpose()).collect::<Result<_, _>>()?)
            }
            Event::MappingStart(..) => {
                let (mut entries, mut numbers) = (Vec::new(), Vec::new());
                while let Some(key) = self.value(depth + 1, false)? {
                    let is_text = key.as_str().is_some_and(|key| TEXT_KEYS.contains(&key));
                    let value = self.value(depth + 1, is_text)?.unwrap_or(Value::Nil);
                    if let (KERNEL_DEPTH, Some(key), Some(value)) = (depth, key.as_str(), value.as_u64()) {
                        numbers.push(Number { key: key.into(), value, line: self.line, columns: self.columns.clone() });
                    }
                    entries.push((key, value));
                }
                let symbol = entries.iter().find(|(key, _)| depth == KERNEL_DEPTH && key.as_str() == Some(".symbol"));
                let symbol = symbol.and_then(|(_, name)| name.as_str());
                self.kernels.extend(symbol.map(|symbol| Kernel { symbol: symbol.to_owned(), numbers }));
                entries.sort_by(|(a, _), (b, _)| (a.as_str(), a.as_u64()).cmp(&(b.as_str(), b.as_u64())));
                Value::Map(entries)
            }
            _ => return Ok(None),
        }))
    }
}

/// The number or the truth value that a scalar stands for. As in LLVM, quotes make no difference.
fn typed(text: &str) -> Option<Value> {
    // PAL writes a register as `'0x2c0a (SPI_SHADER_PGM_RSRC1_PS)'`.
    if let Some((number, _)) = text.strip_prefix("0x").and_then(|rest| rest.split_once(" (")) {
        return u64::from_str_radix(number, 16).ok().map(Value::from);
    }
    match text {
        "true" => Some(true.into()),
        "false" => Some(false.into()),
        _ if !text.starts_with(|first: char| first.is_ascii_digit() || first == '-') => None,
        _ => {
            let unsigned = text.strip_prefix("0x").map_or_else(|| text.parse(), |hex| u64::from_str_radix(hex, 16));
            let integer = unsigned.map(Value::from).or_else(|_| text.parse::<i64>().map(Value::from));
            integer.or_else(|_| text.parse::<f64>().map(Value::from)).ok()
        }
    }
}
