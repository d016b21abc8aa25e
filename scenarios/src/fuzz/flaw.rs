//! What the trial of our own passes says of a program that fails.

use passes::Code;
use sim::verify::Report;

/// A finding's cause and message.
pub(super) struct Flaw(pub String, pub String);

pub(super) fn flaw(cause: impl Into<String>, message: impl ToString) -> Flaw {
    Flaw(cause.into(), message.to_string())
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
