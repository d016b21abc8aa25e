//! A finished report in both forms, for a program that shows the one and looks into the other.

use crate::{Document, Entry, Format, Style, Subject, Totals};
use scenarios::Status;
use scenarios::device::Kernel;
use scenarios::sweep::Unchecked;
use sim::verify::Report;

const IN_MEMORY: &str = "writing to memory can't fail";

/// What a command would print, and how it would end.
#[derive(Clone, Debug)]
pub struct Outcome {
    /// The command's exit code.
    pub status: Status,
    /// The report for people.
    pub text: String,
    /// The same as a JSON document.
    pub json: String,
}

impl Outcome {
    /// Has `render` write a report in each format, and otherwise in `style`.
    pub fn of(status: Status, style: &Style, render: impl Fn(&Style) -> String) -> Outcome {
        let [text, json] = in_both_formats(style).map(|style| render(&style));
        Outcome { status, text, json }
    }

    /// The `report` of [`Kernel::verify`] for this `workgroup`.
    pub fn of_kernel(kernel: &Kernel, workgroup: Option<[u32; 3]>, report: Report, style: &Style) -> Outcome {
        let size = workgroup.into_iter().flat_map(|[x, y, z]| ["--workgroup".into(), format!("{x},{y},{z}").into()]);
        let (style, mut verification) =
            (Style { replay_options: size.collect(), ..style.clone() }, Verification::default());
        verification.add(Verification::entries(&style, &Subject::of_kernel(kernel), report));
        verification.finish(&[])
    }
}

fn in_both_formats(style: &Style) -> [Style; 2] {
    [Format::Text, Format::Json].map(|format| Style { format, ..style.clone() })
}

/// The [`Outcome`] of `verify`, as it grows.
#[derive(Default)]
pub struct Verification(Vec<[Entry; 2]>);

impl Verification {
    /// Formats the report on one function, on any thread.
    pub fn entries(style: &Style, subject: &Subject<'_>, report: Report) -> [Entry; 2] {
        in_both_formats(style).map(|style| style.entry(subject, report.clone()))
    }

    /// Adds what [`Verification::entries`] has made.
    pub fn add(&mut self, entries: [Entry; 2]) {
        self.0.push(entries);
    }

    /// Ends it with the inputs that were not checked.
    pub fn finish(self, unchecked: &[Unchecked]) -> Outcome {
        let (texts, jsons): (Vec<_>, Vec<_>) = self.0.into_iter().map(|[text, json]| (text, json)).unzip();
        let ((text, totals), (json, _)) =
            (write(Format::Text, texts, unchecked), write(Format::Json, jsons, unchecked));
        let messages = crate::wording::printable_lines(unchecked.iter().map(|input| &input.message));
        Outcome { status: totals.status(&[]), text: messages + &text, json }
    }
}

fn write(format: Format, entries: Vec<Entry>, unchecked: &[Unchecked]) -> (String, Totals) {
    let mut bytes = Vec::new();
    let mut document = Document::new(format, &mut bytes);
    entries.into_iter().try_for_each(|entry| document.add(entry)).expect(IN_MEMORY);
    let totals = document.finish(unchecked).expect(IN_MEMORY);
    (String::from_utf8_lossy(&bytes).into_owned(), totals)
}
