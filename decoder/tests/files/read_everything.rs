//! Drives every binary reader over one file, for the tests and the fuzzer.

use decoder::container::CodeObjects;
use decoder::object::{CodeObject, demangle};

/// Checks what a `Module` promises for each one that `bytes` yields, and counts them.
pub fn read_everything(bytes: &[u8]) -> usize {
    let mut modules = 0;
    for found in CodeObjects::new(std::io::Cursor::new(bytes.to_vec())).unwrap().flatten() {
        let bytes = found.read().unwrap();
        let Ok(object) = CodeObject::parse(&bytes) else { continue };
        let (_, lines) = (object.metadata(), object.lines().ok().flatten());
        let Ok(module) = object.module() else { continue };
        assert!(module.functions.is_sorted_by(|a, b| a.range.end <= b.range.start));
        for function in &module.functions {
            let code = module.bytes_from(function.range.start).unwrap();
            assert!((1..=code.len() as u64).contains(&(function.range.end - function.range.start)));
            let _ = (demangle(&function.name), lines.as_ref().map(|lines| lines.find(function.range.start)));
        }
        modules += 1;
    }
    modules
}
