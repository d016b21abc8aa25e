//! Any bytes as assembly. Text that names no target gets one by its length.
#![no_main]

use decoder::asm::{Cause, Options, SourceFile, assemble};
use decoder::object::CodeObject;
use decoder::{Target, target::PROCESSORS};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let source = SourceFile::new("fuzz.s", bytes.to_vec());
    // Random paths would read this machine's files.
    if source.text().to_ascii_lowercase().contains(".inc") {
        return;
    }
    let result = match assemble(&source, &Options::default()) {
        Err(error) if error.cause == Cause::NoTarget => {
            let target = Target::new(&PROCESSORS[bytes.len() % PROCESSORS.len()]);
            assemble(&source, &Options { target: Some(target), ..Options::default() })
        }
        other => other,
    };
    match result {
        Ok(assembly) => {
            if let Ok(object) = assembly.to_code_object() {
                CodeObject::parse(&object).expect("the assembler writes sound ELF");
            }
        }
        Err(error) => assert!(error.at.text.get(error.at.span.clone()).is_some(), "{error}"),
    }
});
