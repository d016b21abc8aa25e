//! SARIF 2.1.0, for code-scanning services. The results come first, so that they can be streamed.

use crate::escape::write_json;
use crate::rules::{self, ASSUMPTION, INCOMPLETE};
use crate::totals::Ending;
use crate::verdicts::{Standing, Verdicts};
use crate::wording::severity_name;
use crate::{Style, Subject, Waits, allow, wording};
use hardware::Citation;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use scenarios::baseline;
use scenarios::sweep::Unchecked;
use serde_json::{Value, json};
use sim::verify::Dependence;
use std::path::Path;

pub(crate) const OPENING: &str = concat!(
    r#"{"$schema":"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json","#,
    r#""version":"2.1.0","runs":[{"results":["#,
    "\n"
);

/// The name of our fingerprints, with the version of their hash.
fn fingerprint_key() -> String {
    format!("wavesim/v{}", baseline::VERSION)
}

/// The results for one function, separated by commas, and the rules that they cite.
pub(crate) fn results(style: &Style, subject: &Subject<'_>, verdicts: &Verdicts) -> (Vec<u8>, Vec<Citation>) {
    let (mut bytes, mut rules, report) = (Vec::new(), Vec::new(), &verdicts.report);
    let mut add = |rule: Citation, level: &str, text: String, address: u64, mut result: Value| {
        (result["ruleId"], result["level"]) = (rule.name.into(), level.into());
        (result["message"], result["locations"]) = (json!({"text": plain(&text)}), json!([location(subject, address)]));
        if !bytes.is_empty() {
            bytes.extend(b",\n");
        }
        write_json(&mut bytes, &result);
        if !rules.contains(&rule) {
            rules.push(rule);
        }
    };
    let mut comments = allow::Comments::default();
    for (standing, fault, fingerprint) in verdicts.faults(subject) {
        let text = format!("{}; {}", wording::headline(subject, fault), wording::repair(subject, &fault.fix));
        let Dependence { rule, consumer, producer, .. } = fault.dependence;
        let mut more = json!({"partialFingerprints": {fingerprint_key(): fingerprint}});
        if let Some(producer) = producer {
            let mut related = location(subject, producer);
            related["message"] = json!({"text": "the producer"});
            more["relatedLocations"] = json!([related]);
        }
        if standing != Standing::Counted {
            let in_source = comments.allow(subject, rule.name, consumer);
            more["suppressions"] = json!([{"kind": if in_source { "inSource" } else { "external" }}]);
        }
        if style.baseline.is_some() && standing != Standing::Allowed {
            more["baselineState"] = if standing == Standing::Baselined { "unchanged" } else { "new" }.into();
        }
        add(rule, severity_name(fault.severity), text, consumer, more);
    }
    for remark in &report.incomplete {
        add(INCOMPLETE, "warning", format!("not checked completely: {}", remark.text), remark.address, json!({}));
    }
    for remark in &report.assumptions {
        add(ASSUMPTION, "note", remark.text.clone(), remark.address, json!({}));
    }
    for wait in report.waits.iter().filter(|wait| wait.verdict.is_advice() && style.waits != Waits::None) {
        let rule = rules::of_verdict(wait.verdict);
        let text =
            wording::conflicts(subject, wait).fold(wording::advice(subject, wait), |all, more| all + "; " + &more);
        add(rule, "note", text, wait.address, json!({}));
    }
    (bytes, rules)
}

/// The result for a fault as the JSON reports have it, in the kernel with this symbol.
pub(crate) fn result_of_json(fault: &Value, kernel: Option<&str>, is_allowed: bool) -> Value {
    let (source, mut location) = (&fault["source"], json!({}));
    if let Some(file) = source["file"].as_str() {
        location["physicalLocation"] =
            json!({"artifactLocation": {"uri": uri(file.as_ref())}, "region": {"startLine": source["line"]}});
    }
    if let Some(symbol) = kernel {
        let name = decoder::object::demangle(symbol).unwrap_or_else(|| symbol.to_owned());
        location["logicalLocations"] = json!([{"name": name, "decoratedName": symbol, "kind": "function"}]);
    }
    json!({
        "ruleId": fault["rule"],
        "level": fault["severity"],
        "message": {"text": plain(fault["message"].as_str().unwrap_or_default())},
        "locations": [location],
        "suppressions": Vec::from_iter(is_allowed.then(|| json!({"kind": "external"}))),
    })
}

/// In a SARIF message, brackets make links and braces make placeholders.
fn plain(text: &str) -> String {
    text.replace('[', "\\[").replace(']', "\\]").replace('{', "{{").replace('}', "}}")
}

/// The line of assembly, or the source line of a binary, or else the address in the binary.
fn location(subject: &Subject<'_>, address: u64) -> Value {
    let (input, function) = (subject.input, subject.function());
    let on_line = |file: &Path, line| json!({"artifactLocation": {"uri": uri(file)}, "region": {"startLine": line}});
    let physical = match input.line(address) {
        Some(line) => on_line(&input.path, line),
        None => match input.source_lines(address).first() {
            Some(source) => on_line(source.file.as_ref(), source.line),
            None => json!({"artifactLocation": {"uri": uri(&input.path)}, "address": {"absoluteAddress": address}}),
        },
    };
    json!({
        "physicalLocation": physical,
        "logicalLocations": [{"name": subject.readable_name(), "decoratedName": function.name, "kind": "function"}],
        "properties": {
            "input": input.to_string(),
            "target": function.target.to_string(),
            "offset": subject.place(address).to_string(),
        },
    })
}

fn uri(path: &Path) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_').remove(b'~');
    let scheme = if path.is_absolute() { "file://" } else { "" };
    format!("{scheme}{}", percent_encode(path.as_os_str().as_encoded_bytes(), RESERVED))
}

pub(crate) fn rule(rule: &Citation) -> Value {
    json!({"id": rule.name, "shortDescription": {"text": plain(rule.summary)}, "help": {"text": plain(rule.evidence)}})
}

/// An error for each input that can't be read, and then a warning for each that was skipped.
pub(crate) fn notifications(unchecked: &[Unchecked]) -> Vec<Value> {
    let notification = |level: &str, text: &str| json!({"level": level, "message": {"text": plain(text)}});
    let (skipped, unreadable): (Vec<_>, Vec<_>) = unchecked.iter().partition(|input| input.is_skipped);
    let skipped =
        skipped.iter().map(|it| notification("warning", &format!("skipped, and so not checked: {}", it.message)));
    unreadable.iter().map(|it| notification("error", &it.message)).chain(skipped).collect()
}

/// Ends the list of results, and the document.
pub(crate) fn closing(rules: impl Iterator<Item = Value>, failures: Vec<Value>, properties: &Ending) -> Vec<u8> {
    let rules = Vec::from_iter(rules);
    let mut bytes = b"\n]".to_vec();
    for (key, value) in [
        ("tool", json!({"driver": {"name": "wavesim", "version": env!("CARGO_PKG_VERSION"), "rules": rules}})),
        ("invocations", json!([{"executionSuccessful": failures.is_empty(), "toolExecutionNotifications": failures}])),
        ("properties", json!(properties)),
    ] {
        bytes.extend(format!(",\"{key}\":").bytes());
        write_json(&mut bytes, &value);
    }
    bytes.extend(b"}]}\n");
    bytes
}
