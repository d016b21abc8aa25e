//! The standard streams.

use anstream::{AutoStream, ColorChoice, stream::RawStream};
use reports::Style;
use scenarios::{Error, Status};
use std::io::{self, BufWriter, Write};
use std::path::Path;

/// Whether `stream` is a terminal that wants colour, by `NO_COLOR` and its like.
pub fn has_color(stream: &impl RawStream) -> bool {
    AutoStream::choice(stream) != ColorChoice::Never
}

/// Writes to standard error. If that fails, there is nowhere left to say so.
pub fn complain(text: impl FnOnce(&Style) -> String) {
    let style = Style { color: has_color(&io::stderr()), ..Style::default() };
    let _ = io::stderr().write_all(text(&style).as_bytes());
}

/// Prints the whole report of a command that ends with `status`.
pub fn print(report: &str, status: Status) -> Result<Status, Error> {
    io::stdout().write_all(report.as_bytes())?;
    Ok(status)
}

pub fn stdout() -> BufWriter<io::StdoutLock<'static>> {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

pub fn is_stdout(path: &Path) -> bool {
    path == "-"
}
