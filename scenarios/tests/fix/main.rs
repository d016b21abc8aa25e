//! The passes and `fix`.

#[path = "../common/mod.rs"]
mod common;
mod exact;
mod fuzz;
mod memory;
mod memory_llc;
mod pipelines;
mod properties;
mod strip;
mod whole_files;

use decoder::asm::{self, Assembly, SourceFile};
use scenarios::fix::{self, FixError, Fixed};

fn assembled(source: &SourceFile, options: &asm::Options) -> Assembly {
    asm::assemble(source, options).unwrap_or_else(|error| panic!("{error}\n{}", source.text()))
}

fn fixed(source: &SourceFile, options: &asm::Options, trim: bool) -> Result<Fixed, FixError> {
    fix::fix_assembly(assembled(source, options), &fix::Options { trim, input: options.clone() })
}

/// What a second repair changes, if anything.
fn second_repair(first: &Fixed, options: &asm::Options, trim: bool) -> Option<String> {
    match fix::fix_assembly(first.assembly.clone(), &fix::Options { trim, input: options.clone() }) {
        Ok(second) if second.bytes == first.bytes && second.changes.is_empty() => None,
        Ok(second) => Some(format!("a second repair makes {:?}", second.changes)),
        Err(error) => Some(format!("a second repair fails: {error}")),
    }
}

fn assert_none(failures: &[String]) {
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}
