//! Directives for sections, symbols and debug information.

use super::cursor::Cursor;
use super::map::Origin;
use super::pass::Pass;
use super::symbols::Expr;
use super::{Cause, StatementKind, limits};
use crate::link::{Section, is_named};
use crate::object::{Binding, SymbolKind, Visibility};
use std::path::Path;

/// Directives that change nothing in the code object that we write.
const IGNORED: [&str; 10] = [
    ".no_dead_strip",
    ".ident",
    ".addrsig",
    ".addrsig_sym",
    ".warning",
    ".print",
    ".line",
    ".loc_label",
    ".cg_profile",
    ".symver",
];

impl Pass<'_> {
    /// Runs a directive for sections, symbols or debug information. False if `name` is none.
    pub fn directive(&mut self, name: &str, cursor: &mut Cursor<'_>, origin: Origin) -> Result<bool, Cause> {
        match name {
            ".set" | ".equ" | ".equiv" => {
                let symbol = cursor.name()?;
                if name == ".equiv" && self.symbols.is_defined(symbol) {
                    return Err(Cause::Redefined(symbol.to_owned()));
                }
                cursor.comma()?;
                self.assignment(symbol, cursor, &mut StatementKind::Fill)?;
            }
            ".loc" => {
                let mut numbers = [0; 3];
                for number in &mut numbers {
                    if cursor.peek().is_some_and(|byte| byte.is_ascii_digit()) {
                        *number = self.bounded(cursor, "a source position", 0..=u32::MAX.into())? as u32;
                    }
                }
                self.map.positions.push(numbers);
                cursor.take_rest();
            }
            ".frame_slot" => self.frame_slot(cursor, origin)?,
            ".file" => self.file(cursor)?,
            ".text" | ".data" | ".rodata" | ".bss" => self.switch_section(name, None),
            ".hsatext" => self.switch_section(".text", None),
            ".section" => self.section(cursor)?,
            ".pushsection" => {
                self.pushed.push(self.current);
                self.section(cursor)?;
            }
            ".popsection" => self.current = self.pushed.pop().ok_or(Cause::Unopened(".pushsection"))?,
            ".previous" => self.current.reverse(),
            ".subsection" => return Err(Cause::Unsupported("`.subsection`")),
            ".globl" | ".global" | ".weak" | ".local" | ".hidden" | ".protected" | ".internal" | ".extern" => loop {
                let symbol = self.symbols.named(cursor.name()?);
                match name {
                    ".globl" | ".global" => symbol.binding = Some(Binding::Global),
                    ".weak" => symbol.binding = Some(Binding::Weak),
                    ".local" => symbol.binding = Some(Binding::Local),
                    ".hidden" => symbol.visibility = Visibility::Hidden,
                    ".protected" => symbol.visibility = Visibility::Protected,
                    ".internal" => symbol.visibility = Visibility::Internal,
                    _ => {}
                }
                if !cursor.eat(b',') {
                    break;
                }
            },
            ".type" => self.symbol_type(cursor)?,
            ".size" => {
                let id = self.symbols.id(cursor.name()?);
                cursor.comma()?;
                self.symbols.all[id].size = Some((self.expression(cursor)?, origin));
            }
            ".comm" | ".lcomm" => self.common(name == ".comm", cursor, origin)?,
            _ if IGNORED.contains(&name) || name.starts_with(".cfi_") => drop(cursor.take_rest()),
            _ => return Ok(false),
        }
        Ok(true)
    }

    /// A section's flags are those of its first mention, added to those that its name implies.
    pub fn switch_section(&mut self, name: &str, flags: Option<(&str, bool)>) {
        let index = *self.section_indexes.entry_ref(name).or_insert(self.sections.len());
        if index == self.sections.len() {
            let (letters, has_no_bits) = flags.unwrap_or_default();
            let is_code = letters.contains('x') || is_named(name, ".text");
            let is_zeroed = !is_code && (has_no_bits || is_named(name, ".bss"));
            let is_writable = letters.contains('w') || is_named(name, ".data") || is_named(name, ".bss");
            let is_loaded = letters.contains('a') || is_code || is_writable || is_named(name, ".rodata");
            let (name, align) = (name.to_owned(), if is_code { 4 } else { 1 });
            self.sections.push(Section { name, bytes: Vec::new(), align, is_loaded, is_code, is_writable, is_zeroed });
            self.statements.push(Vec::new());
        }
        self.current = [index, self.current[0]];
    }

    fn section(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Cause> {
        let rest = cursor.rest();
        let name = match rest.find([',', ' ', '\t']).unwrap_or(rest.len()) {
            0 => return cursor.expected("a section's name"),
            _ if rest.starts_with('"') => cursor.quoted()?,
            length => cursor.take(length),
        };
        let mut flags = None;
        if cursor.eat(b',') {
            let mut letters = if cursor.peek() == Some(b'"') { cursor.string()? } else { String::new() };
            let rest = cursor.take_rest();
            // LLVM wrote flags as words up to version 15.
            let words = [("#alloc", 'a'), ("#write", 'w'), ("#execinstr", 'x')];
            letters.extend(words.iter().filter(|(word, _)| rest.contains(word)).map(|(_, letter)| letter));
            flags = Some((letters, rest.contains("@nobits") || rest.contains("%nobits")));
        }
        self.switch_section(name, flags.as_ref().map(|(letters, has_no_bits)| (letters.as_str(), *has_no_bits)));
        Ok(())
    }

    fn symbol_type(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Cause> {
        let symbol = self.symbols.named(cursor.name()?);
        cursor.eat(b',');
        let name = cursor.take_rest().trim_matches(['@', '%', '#', '"', ' ']);
        let kind = match name.to_ascii_lowercase().as_str() {
            "function" | "stt_func" => SymbolKind::Function,
            "object" | "stt_object" | "common" | "gnu_unique_object" => SymbolKind::Object,
            "notype" | "stt_notype" => SymbolKind::Label,
            _ => return Err(Cause::Unknown("symbol type", name.to_owned())),
        };
        if symbol.kind != SymbolKind::KernelHeader {
            symbol.kind = kind;
        }
        Ok(())
    }

    /// A variable in `.bss`.
    fn common(&mut self, is_global: bool, cursor: &mut Cursor<'_>, origin: Origin) -> Result<(), Cause> {
        let name = cursor.name()?;
        cursor.comma()?;
        let most = limits::OUTPUT_BYTES as i64;
        let size = self.bounded(cursor, "a size", 0..=most)?;
        let align = if cursor.eat(b',') { self.bounded(cursor, "an alignment", 0..=most)? } else { 1 };
        let before = self.current;
        self.switch_section(".bss", None);
        self.align((align as u64).next_power_of_two(), &[0], u64::MAX)?;
        let id = self.label(name, origin)?;
        self.fill(size as u64, &[0])?;
        self.current = before;
        let symbol = &mut self.symbols.all[id];
        (symbol.kind, symbol.size) = (SymbolKind::Object, Some((Expr::Const(size), origin)));
        symbol.binding = symbol.binding.or(is_global.then_some(Binding::Global));
        Ok(())
    }

    /// `.file "name"`, or `.file number ["directory"] "name"` and what DWARF 5 adds.
    fn file(&mut self, cursor: &mut Cursor<'_>) -> Result<(), Cause> {
        if cursor.peek() != Some(b'"') {
            let number = self.bounded(cursor, "a file number", 0..=u32::MAX.into())? as u32;
            let mut path = cursor.string()?;
            if cursor.peek() == Some(b'"') {
                path = Path::new(&path).join(cursor.string()?).display().to_string();
            }
            self.map.debug_files.insert(number, path);
        }
        cursor.take_rest();
        Ok(())
    }
}
