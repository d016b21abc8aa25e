//! Standard streams and output files.

use crate::Failure;
use anstream::{AutoStream, ColorChoice, stream::RawStream};
use reports::Style;
use std::fs::{self, File};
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

pub fn stdout() -> BufWriter<io::StdoutLock<'static>> {
    BufWriter::with_capacity(1 << 16, io::stdout().lock())
}

pub fn is_stdout(path: &Path) -> bool {
    path == "-"
}

/// Writes `path`, or standard output for `-`. A file is replaced whole or not at all.
pub fn write(path: &Path, contents: impl FnOnce(&mut dyn Write) -> Result<(), Failure>) -> Result<(), Failure> {
    let fill = |out: &mut dyn Write| {
        let mut out = BufWriter::with_capacity(1 << 16, out);
        contents(&mut out)?;
        Ok(out.flush()?)
    };
    if is_stdout(path) {
        return fill(&mut io::stdout().lock());
    }
    replace(path, fill).map_err(|failure| match failure {
        Failure::Output(cause) => Failure::File { path: path.to_owned(), cause },
        other => other,
    })
}

fn replace(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<(), Failure>) -> Result<(), Failure> {
    let old = fs::metadata(path).ok();
    // A device or a pipe is written to, never replaced.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fill(&mut File::options().write(true).open(path)?);
    }
    // A link stays a link, and the file behind it changes.
    let path = if old.is_some() { path.canonicalize()? } else { std::path::absolute(path)? };
    let directory = path.parent().unwrap_or(&path);
    let mut new = tempfile::Builder::new().prefix(".wavesim").make_in(directory, |path| File::create_new(path))?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
    }
    fill(&mut new)?;
    new.as_file().sync_all()?;
    new.persist(&path).map_err(io::Error::from)?;
    Ok(())
}
