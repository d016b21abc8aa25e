//! What the trials of our own passes and proofs say of a program that fails.

use passes::Code;
use sim::verify::Report;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Far more instructions than a generated kernel executes.
pub(super) const BUDGET: u64 = 1 << 20;

/// A finding's cause and message.
pub(super) struct Flaw(pub String, pub String);

pub(super) fn flaw(cause: impl Into<String>, message: impl ToString) -> Flaw {
    Flaw(cause.into(), message.to_string())
}

/// Runs a check, whose panic is a flaw too.
pub(super) fn without_panic(check: impl FnOnce() -> Result<(), Flaw>) -> Result<(), Flaw> {
    catch_unwind(AssertUnwindSafe(check)).unwrap_or_else(|_| Err(flaw("panic", "see the standard error for where")))
}

/// The instruction at an address, for a message.
pub(super) fn quoted(code: &Code, address: u64) -> String {
    let found = code.addresses().zip(&code.insts).find(|&(at, _)| at == address);
    format!("`{}` at {address:#x}", found.map(|(_, inst)| inst.text(&code.target).to_string()).unwrap_or_default())
}

pub(super) fn require_complete(code: &Code, report: &Report) -> Result<(), Flaw> {
    report.incomplete.first().map_or(Ok(()), |remark| {
        let message = format!("`verify` gives up at {}: {}", quoted(code, remark.address), remark.text);
        Err(flaw(format!("inconsistent: {}", remark.text), message))
    })
}
