//! What stands between the lines of a section: labels, symbols, their ends and alignment.

use super::Output;
use super::contents::{Contents, Section};
use super::references::{Label, References};
use crate::Descriptor;
use crate::Module;
use crate::object::{Binding, SymbolKind, Visibility};
use std::fmt;
use std::ops::Range;

/// At one address, they are written in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Mark {
    /// The end of the section's symbol with this index.
    End(usize),
    /// The start of a kernel or a shader.
    Entry,
    /// The end of the prologue of the kernel that starts at this address.
    Prologue(u64),
    /// The section's symbol with this index.
    Symbol(usize),
    Label,
}

/// The marks of a section, by address.
pub(super) struct Marks(pub Vec<(u64, Mark)>);

impl Marks {
    pub fn of_sections(module: &Module, contents: &Contents<'_>, references: &References) -> Vec<Marks> {
        let mut all: Vec<Vec<(u64, Mark)>> = contents.sections.iter().map(|_| Vec::new()).collect();
        let mut add = |address, mark| contents.section_at(address).map(|section| all[section].push((address, mark)));
        for &address in &references.labels {
            add(address, Mark::Label);
        }
        for function in module.functions.iter().filter(|function| function.is_entry) {
            let Range { start, end } = function.range;
            add(start, Mark::Entry);
            let prologue = function.descriptor.and_then(|it| it.preload_prologue_bytes(&function.target));
            if let Some(bytes) = prologue.filter(|&bytes| end - start > bytes) {
                add(start, Mark::Label);
                add(start + bytes, Mark::Prologue(start));
            }
        }
        for (section, marks) in contents.sections.iter().zip(&mut all) {
            // A `.o` file's sections have no addresses of their own, so alignment counts from their start.
            let is_aligned = |address: u64| section.align >= 256 && (address - section.address).is_multiple_of(256);
            marks.retain(|&(address, mark)| mark != Mark::Entry || is_aligned(address) && address > section.address);
            for (index, symbol) in section.symbols.iter().enumerate() {
                marks.push((symbol.address, Mark::Symbol(index)));
                if symbol.size > 0 {
                    marks.push((symbol.address.saturating_add(symbol.size).min(section.range().end), Mark::End(index)));
                }
            }
            marks.sort_unstable();
            marks.dedup();
        }
        all.into_iter().map(Marks).collect()
    }

    /// Those of one function, without the ends of others.
    pub fn within(&self, range: &Range<u64>) -> &[(u64, Mark)] {
        let up_to = |address| self.0.partition_point(|&other| other < (address, Mark::Entry));
        &self.0[up_to(range.start)..up_to(range.end)]
    }
}

/// A place, as an offset from the line that follows.
struct Ahead(u64);

impl fmt::Display for Ahead {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 == 0 { f.write_str(".") } else { write!(f, ".+{}", self.0) }
    }
}

/// Writes and removes the marks before `range.end`. Those after its start fall inside the next line.
pub(super) fn write(marks: &mut &[(u64, Mark)], range: Range<u64>, section: &Section<'_>, out: &mut Output<'_>) {
    while let Some((&(address, mark), rest)) = marks.split_first()
        && address < range.end
    {
        *marks = rest;
        let ahead = Ahead(address.saturating_sub(range.start));
        let define = |name: &dyn fmt::Display, out: &mut Output<'_>| match ahead.0 {
            0 => out.line(format_args!("{name}:")),
            _ => out.line(format_args!("\t.set {name}, {ahead}")),
        };
        match mark {
            Mark::Label => define(&Label(address), out),
            Mark::End(index) => out.line(format_args!("\t.size {0}, {ahead}-{0}", section.symbols[index].name)),
            Mark::Entry if ahead.0 == 0 => out.line(format_args!("\t.p2align 8")),
            Mark::Prologue(start) if ahead.0 == 0 => {
                out.line(format_args!("\t.org {}+{}", Label(start), Descriptor::PRELOAD_PROLOGUE_BYTES))
            }
            Mark::Entry | Mark::Prologue(_) => {}
            Mark::Symbol(index) => {
                let symbol = &section.symbols[index];
                let name = &symbol.name;
                if symbol.kind != SymbolKind::Label {
                    out.put("\n");
                }
                let binding = match symbol.binding {
                    Binding::Global => Some(".globl"),
                    Binding::Weak => Some(".weak"),
                    Binding::Local => None,
                };
                let visibility = match symbol.visibility {
                    Visibility::Protected => Some(".protected"),
                    Visibility::Hidden => Some(".hidden"),
                    Visibility::Internal => Some(".internal"),
                    Visibility::Default => None,
                };
                for directive in binding.into_iter().chain(visibility) {
                    out.line(format_args!("\t{directive} {name}"));
                }
                match symbol.kind {
                    SymbolKind::Function => out.line(format_args!("\t.type {name},@function")),
                    SymbolKind::Object => out.line(format_args!("\t.type {name},@object")),
                    SymbolKind::KernelHeader => out.line(format_args!("\t.amdgpu_hsa_kernel {name}")),
                    _ => {}
                }
                define(name, out);
            }
        }
    }
}
