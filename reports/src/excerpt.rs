//! The code that a diagnostic shows: lines of assembly, or else disassembled instructions.

use crate::{Subject, printable};
use annotate_snippets::{Annotation, AnnotationKind, Element, Origin, Snippet};
use decoder::asm::{AsmError, Excerpt, ExpansionKind, Location, SourceMap};
use sim::verify::Stretch;
use std::ops::Range;

/// Up to this many lines or instructions between two marks are shown.
const SHOWN_BETWEEN: usize = 6;

/// Marks further apart than this many lines get an excerpt each, so that none costs the whole file.
const JOINED_LINES: u32 = 200;

/// A line is cut off this many bytes after the start of its last mark, far beyond the width of a diagnostic. A list of
/// words can be as long as its file.
const LONGEST_TAIL: usize = 4096;

/// An instruction to point at.
pub(crate) struct Mark {
    pub address: u64,
    pub label: String,
}

/// Text for one excerpt, built line by line with its controls escaped.
#[derive(Default)]
struct Builder {
    text: String,
    annotations: Vec<Annotation<'static>>,
}

impl Builder {
    /// Adds a line with some of its bytes marked.
    fn line<'m>(&mut self, line: &str, marks: impl IntoIterator<Item = (AnnotationKind, Range<usize>, &'m str)>) {
        let marks: Vec<_> = marks.into_iter().collect();
        let last_start = marks.iter().map(|(_, span, _)| span.start).max().unwrap_or(0);
        let line = &line[..line.floor_char_boundary(last_start + LONGEST_TAIL)];
        let offset = |at: usize| self.text.len() + printable(&line[..line.floor_char_boundary(at)]).len();
        for (kind, span, label) in marks {
            let label = (!label.is_empty()).then(|| printable(label).into_owned());
            self.annotations.push(kind.span(offset(span.start)..offset(span.end.max(span.start))).label(label));
        }
        self.text += &printable(line);
        self.text.push('\n');
    }

    fn finish(self, name: &str) -> Snippet<'static, Annotation<'static>> {
        Snippet::source(self.text).path(printable(name).into_owned()).annotations(self.annotations)
    }
}

fn step_label(kind: &ExpansionKind) -> String {
    match kind {
        ExpansionKind::Macro(name) => format!("in this call of `{name}`"),
        ExpansionKind::Repeat => "in this repetition".to_owned(),
        ExpansionKind::Include => "in this included file".to_owned(),
    }
}

/// The line that the assembler rejected, and the calls that led to it.
pub(crate) fn of_error(error: &AsmError) -> Vec<Element<'static>> {
    let single = |at: &Excerpt, kind, label: &str| {
        let mut builder = Builder::default();
        builder.line(&at.text, [(kind, at.span.clone(), label)]);
        builder.finish(&at.path.to_string_lossy()).line_start(at.line as usize).into()
    };
    // A runaway macro calls itself from one line many times.
    let steps = error.stack.chunk_by(|a, b| a == b).map(|repeats| &repeats[0]);
    let steps = steps.map(|(kind, at)| single(at, AnnotationKind::Context, &step_label(kind)));
    [single(&error.at, AnnotationKind::Primary, "")].into_iter().chain(steps).collect()
}

/// The code at `main`, and at an `earlier` instruction from which `path` leads there.
pub(crate) fn of_code(
    subject: &Subject<'_>,
    main: Mark,
    earlier: Option<Mark>,
    path: &[Stretch],
) -> Vec<Element<'static>> {
    match subject.input.assembly() {
        Some(assembly) => of_text(&assembly.map, main, earlier),
        None => disassembled(subject, main, earlier, path),
    }
}

fn of_text(map: &SourceMap, main: Mark, earlier: Option<Mark>) -> Vec<Element<'static>> {
    let mut marks: Vec<(Location, AnnotationKind, String)> = Vec::new();
    let earlier = earlier.map(|mark| (mark, AnnotationKind::Context));
    for (Mark { address, label }, kind) in [(main, AnnotationKind::Primary)].into_iter().chain(earlier) {
        // The code that follows the end of the text is shown at the last statement.
        let before = &map.statements()[..map.statements().partition_point(|found| found.address <= address)];
        let Some(statement) = before.last() else { continue };
        let is_after = address >= statement.address + u64::from(statement.size);
        marks.push((statement.location, kind, if is_after { "the code ends here".to_owned() } else { label }));
        for step in map.stack(statement) {
            if !marks.iter().any(|(location, ..)| *location == step.location) {
                marks.push((step.location, AnnotationKind::Context, step_label(&step.kind)));
            }
        }
    }
    marks.sort_by_key(|(location, ..)| *location);
    let mut groups: Vec<_> =
        marks.chunk_by(|(a, ..), (b, ..)| a.file == b.file && b.line - a.line <= JOINED_LINES).collect();
    groups.sort_by_key(|group| !group.iter().any(|(_, kind, _)| *kind == AnnotationKind::Primary));
    groups.into_iter().map(|group| lines(map, group)).collect()
}

/// One excerpt for marks that are sorted and in one file.
fn lines(map: &SourceMap, marks: &[(Location, AnnotationKind, String)]) -> Element<'static> {
    let (file, first) = (map.file(marks[0].0.file), marks[0].0.line);
    let mut builder = Builder::default();
    let mut next = first;
    for on_line in marks.chunk_by(|(a, ..), (b, ..)| a.line == b.line) {
        let number = on_line[0].0.line;
        let is_shown = (number - next) as usize <= SHOWN_BETWEEN;
        for text in (next..number).filter_map(|between| file.line(between)) {
            builder.line(text, is_shown.then_some((AnnotationKind::Visible, 0..text.len(), "")));
        }
        let spans = on_line.iter().map(|(location, kind, label)| (*kind, location.span(), label.as_str()));
        builder.line(file.line(number).unwrap_or_default(), spans);
        next = number + 1;
    }
    builder.finish(&file.path().to_string_lossy()).line_start(first as usize).into()
}

fn disassembled(subject: &Subject<'_>, main: Mark, earlier: Option<Mark>, path: &[Stretch]) -> Vec<Element<'static>> {
    let mut builder = Builder::default();
    let show = |builder: &mut Builder, address, mark: Option<(AnnotationKind, &str)>| {
        let place = format!("{:>7}  ", subject.place(address).to_string());
        let word = subject.input.module().bytes_from(address).and_then(|bytes| bytes.first_chunk());
        let text = match (subject.decode(address), word) {
            (Some(inst), _) => subject.spell(&inst),
            (None, Some(&word)) => format!(".long {:#010x}", u32::from_le_bytes(word)),
            (None, None) => "(end of the code)".to_owned(),
        };
        let span = place.len()..place.len() + text.len();
        builder.line(&(place + &text), mark.map(|(kind, label)| (kind, span, label)));
    };
    if let Some(earlier) = earlier {
        show(&mut builder, earlier.address, Some((AnnotationKind::Context, &earlier.label)));
        // Those to show, with one instruction before them and the consumer after.
        let latest: Vec<u64> = path.iter().rev().flat_map(Stretch::latest).take(SHOWN_BETWEEN + 2).collect();
        let shown = latest.get(1..latest.len().saturating_sub(1)).unwrap_or_default();
        if latest.last() != Some(&earlier.address) {
            builder.line("    ...", None);
        }
        shown.iter().rev().for_each(|&address| show(&mut builder, address, None));
    }
    show(&mut builder, main.address, Some((AnnotationKind::Primary, &main.label)));
    let place = subject.place(main.address);
    let function = place.function.as_ref().unwrap_or(&subject.function().name);
    let line = subject.input.line(main.address).map(|line| format!(":{line}")).unwrap_or_default();
    let name = format!("{}{line}: {function}+{:#x}", subject.input.path.display(), place.offset);
    let code = Snippet::source(builder.text).annotations(builder.annotations).line_numbering(false).fold(false);
    vec![Origin::path(printable(&name).into_owned()).into(), code.into()]
}
