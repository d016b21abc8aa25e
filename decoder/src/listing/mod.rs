//! Disassembly, as text that assembles back to the same code.
//!
//! Branches and PC-relative addresses refer to labels, so lines can be added and removed. With the
//! descriptors, data and metadata of a code object, the text assembles to a replacement for it.

mod code;
mod contents;
mod marks;
mod output;
mod references;
mod yaml;

use crate::object::{Abi, CodeObject, ObjectError};
use crate::{Feature, Module};
use contents::Contents;
use marks::Marks;
use output::Output;
use references::References;
use std::io;

/// Control characters, and those that break lines or reorder the text around them.
pub fn is_unprintable(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{061c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text for a module.
pub struct Listing<'a> {
    module: &'a Module,
    contents: Contents<'a>,
    references: References,
    /// Those of each section of `contents`.
    marks: Vec<Marks>,
}

impl<'a> Listing<'a> {
    /// All of a code object. `module` is its [`CodeObject::module`].
    ///
    /// # Errors
    /// If its symbols, relocations or notes are damaged.
    pub fn of_object(object: &CodeObject<'a>, module: &'a Module) -> Result<Listing<'a>, ObjectError> {
        Ok(Listing::new(module, Contents::of_object(object, module)?))
    }

    /// Only the code and the descriptors, which is all that a module holds.
    pub fn of_module(module: &'a Module) -> Listing<'a> {
        Listing::new(module, Contents::of_module(module))
    }

    fn new(module: &'a Module, contents: Contents<'a>) -> Listing<'a> {
        let references = References::find(module, &contents);
        let marks = Marks::of_sections(module, &contents, &references);
        Listing { module, contents, references, marks }
    }

    /// Writes the whole text. It does its own buffering.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write(&self, sink: &mut dyn io::Write) -> io::Result<()> {
        let mut out = Output::new(sink);
        self.header(&mut out);
        for (section, marks) in self.contents.sections.iter().zip(&self.marks) {
            out.line(format_args!("\n\t{}", section.directive));
            out.line(format_args!("\t.p2align {}", section.align.ilog2()));
            if section.is_code {
                self.code(section, section.range(), &marks.0, &mut out)?;
            } else {
                self.data(section, &marks.0, &mut out)?;
            }
        }
        out.put(&self.contents.trailer);
        out.flush()
    }

    /// Writes the code of one of [`Module::functions`], for reading: what it refers to is left out.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write_function(&self, index: usize, sink: &mut dyn io::Write) -> io::Result<()> {
        let mut out = Output::new(sink);
        let range = self.module.functions[index].range.clone();
        if let Some(section) = self.contents.section_at(range.start) {
            let marks = self.marks[section].within(&range);
            self.code(&self.contents.sections[section], range, marks, &mut out)?;
        }
        out.flush()
    }

    fn header(&self, out: &mut Output<'_>) {
        // LLVM's target ids have no place for a stepping.
        let target = crate::Target { stepping: None, ..self.module.target };
        let triple = match self.contents.abi {
            Abi::Hsa => "amdgcn-amd-amdhsa",
            Abi::Pal => "amdgcn-amd-amdpal",
            Abi::Mesa => "amdgcn-mesa-mesa3d",
            Abi::Unspecified => "amdgcn--",
        };
        // llvm-mc takes these from its command line alone.
        let id = target.to_string();
        let settings = id.split(':').skip(1).map(|feature| feature.split_at(feature.len() - 1));
        let mut features: Vec<String> = settings.map(|(name, sign)| format!("{sign}{name}")).collect();
        if target.has(Feature::Wave32) && self.module.functions.iter().any(|f| f.target.is_wave64()) {
            features.push("+wavefrontsize64".into());
        }
        if target.has(Feature::True16) {
            features.push("+real-true16".into());
        }
        let features = if features.is_empty() { String::new() } else { format!(" -mattr={}", features.join(",")) };
        out.line(format_args!("// llvm-mc -triple={triple} -mcpu={}{features}", target.processor.name));
        out.line(format_args!("\t.amdgcn_target \"{triple}--{id}\""));
        if let Some(version) = self.contents.version {
            out.line(format_args!("\t.amdhsa_code_object_version {version}"));
        }
        if self.references.is_later_llvm {
            out.line(format_args!("\t.set {}, 1", crate::asm::LATER_LLVM));
        }
    }
}
