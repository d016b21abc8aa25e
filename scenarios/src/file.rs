//! What launch, litmus, chip, latency, path and baseline files share.

use decoder::asm::SourceFile;
use serde::de::{self, Deserialize, Deserializer, SeqAccess, Visitor};
use std::io::{self, Read};
use std::marker::PhantomData;
use std::path::{Path, PathBuf};
use std::{fmt, fs};

/// Why a report, or a launch, litmus, chip, latency, path or baseline file can't be used.
#[derive(Debug, thiserror::Error)]
#[error("{}{}: {message}", .path.display(), .line.map(|line| format!(":{line}")).unwrap_or_default())]
pub struct FileError {
    /// The file as it was named, or the name of a built-in test; `-` is standard input.
    pub path: PathBuf,
    /// The line, from 1.
    pub line: Option<usize>,
    /// What is wrong.
    pub message: String,
    /// What would be right, one item a line.
    pub expected: Vec<String>,
}

impl FileError {
    /// An error with no list of what would be right.
    pub fn new(path: impl AsRef<Path>, line: Option<usize>, message: impl ToString) -> FileError {
        FileError { path: path.as_ref().to_owned(), line, message: message.to_string(), expected: Vec::new() }
    }
}

/// The first bytes of a file, or of standard input for `-`, up to `limit`.
pub(crate) fn head(path: &Path, limit: u64) -> io::Result<Vec<u8>> {
    let source: Box<dyn Read> = if path == "-" { Box::new(io::stdin()) } else { Box::new(fs::File::open(path)?) };
    let mut bytes = Vec::new();
    source.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// Reads the text of a `kind` of file. If it holds machine code, the error says what is `needed`.
pub(crate) fn read_text(path: &Path, kind: &str, limit: u64, needed: &str) -> Result<SourceFile, FileError> {
    let bytes = head(path, limit + 1).map_err(|cause| FileError::new(path, None, cause))?;
    if decoder::container::is_binary(&bytes) {
        return Err(FileError::new(path, None, format!("this is code, and {needed}")));
    }
    if bytes.len() as u64 > limit {
        return Err(FileError::new(path, None, format!("over the limit of {limit} bytes for a {kind}")));
    }
    Ok(SourceFile::new(path, bytes))
}

/// Reads the text of a `kind` of JSON file that wavesim has written; `-` is standard input.
///
/// # Errors
/// If it can't be read or is too large. If it is empty or holds machine code, the error says what is `needed`.
pub fn read_json(path: &Path, kind: &str, needed: &str) -> Result<SourceFile, FileError> {
    const MAX_BYTES: u64 = 2 << 30;
    let file = read_text(path, kind, MAX_BYTES, needed)?;
    if file.text().trim().is_empty() {
        return Err(FileError::new(path, None, format!("it is empty, and {needed}")));
    }
    Ok(file)
}

/// A TOML value that is one whole number, or a list.
pub(crate) enum NumberOrList<T> {
    Number(i64),
    List(Vec<T>),
}

/// An item of a [`NumberOrList`].
pub(crate) trait Item {
    /// What the whole value is called in an error.
    const EXPECTED: &str;
}

impl<'de, T: Item + Deserialize<'de>> Deserialize<'de> for NumberOrList<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<NumberOrList<T>, D::Error> {
        struct Either<T>(PhantomData<T>);
        impl<'de, T: Item + Deserialize<'de>> Visitor<'de> for Either<T> {
            type Value = NumberOrList<T>;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(T::EXPECTED)
            }

            fn visit_i64<E: de::Error>(self, value: i64) -> Result<NumberOrList<T>, E> {
                Ok(NumberOrList::Number(value))
            }

            fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<NumberOrList<T>, A::Error> {
                Vec::deserialize(de::value::SeqAccessDeserializer::new(list)).map(NumberOrList::List)
            }
        }
        deserializer.deserialize_any(Either(PhantomData))
    }
}
