//! Clang's offload bundles, plain and compressed.

use super::window::Window;
use crate::object::error::{self, MAX_DECOMPRESSED_BYTES, ObjectError};
use std::io::{BufReader, Cursor, Read, Seek};

pub(super) const PLAIN_MAGIC: &[u8] = b"__CLANG_OFFLOAD_BUNDLE__";
pub(super) const COMPRESSED_MAGIC: &[u8] = b"CCOB";

/// A bundle has one entry for each target, and an entry's id is a triple and a target id.
const MAX_ENTRIES: u64 = 4096;
const MAX_ID_BYTES: u64 = 1024;

/// The entries of one bundle.
pub(super) struct Bundle {
    /// Each entry's id and contents.
    pub entries: Vec<(String, Window)>,
    /// The bytes that it takes up in the file.
    pub size: u64,
}

/// Reads the bundle at the start of `window`. Others may follow it.
pub(super) fn read(window: &Window) -> Result<Bundle, ObjectError> {
    let magic = window.head(PLAIN_MAGIC.len() as u64)?;
    if magic.starts_with(COMPRESSED_MAGIC) {
        let (bytes, size) = decompress(window)?;
        Ok(Bundle { size, ..plain(&Window::new(Cursor::new(bytes))?)? })
    } else if magic == PLAIN_MAGIC {
        plain(window)
    } else {
        Err(error::malformed("the bundle", "it has no bundle's signature"))
    }
}

fn plain(window: &Window) -> Result<Bundle, ObjectError> {
    const PART: &str = "the bundle's header";
    let count = window.number(PART, PLAIN_MAGIC.len() as u64, 8)?;
    if count > MAX_ENTRIES {
        return Err(error::malformed(PART, format!("it lists {count} entries; the limit is {MAX_ENTRIES}")));
    }
    let mut at = PLAIN_MAGIC.len() as u64 + 8;
    let (mut end, mut total) = (0, 0);
    let mut entries = Vec::new();
    for _ in 0..count {
        let field = |index: u64| window.number(PART, at + 8 * index, 8);
        let (offset, size, id_size) = (field(0)?, field(1)?, field(2)?);
        let id = String::from_utf8_lossy(&window.part(PART, at + 24, id_size)?.head(MAX_ID_BYTES)?).into_owned();
        at += 24 + id_size;
        if size > 0 {
            let contents = window.part(&format!("entry {id}"), offset, size)?;
            (end, total) = (end.max(offset + size), total + size);
            entries.push((id, contents));
        }
    }
    if total > end {
        return Err(error::malformed(PART, "its entries overlap"));
    }
    Ok(Bundle { entries, size: end.max(at) })
}

/// The plain bundle inside a compressed one, and the size of the latter.
fn decompress(window: &Window) -> Result<(Vec<u8>, u64), ObjectError> {
    const PART: &str = "the compressed bundle";
    const HASH_BYTES: u64 = 8;
    let field = |offset, size| window.number(PART, offset, size);
    let (total, expected, header) = match field(4, 2)? {
        1 => (None, field(8, 4)?, 12 + HASH_BYTES),
        2 => (Some(field(8, 4)?), field(12, 4)?, 16 + HASH_BYTES),
        3 => (Some(field(8, 8)?), field(16, 8)?, 24 + HASH_BYTES),
        version => return Err(ObjectError::Unsupported(format!("version {version} of compressed bundles"))),
    };
    if expected > MAX_DECOMPRESSED_BYTES {
        return Err(ObjectError::TooLarge(expected));
    }
    let mut stream = BufReader::new(window.part(PART, 0, total.unwrap_or(window.len()))?.after(header));
    let bytes = match field(6, 2)? {
        0 => read_exactly(flate2::bufread::ZlibDecoder::new(&mut stream), expected),
        1 => ruzstd::decoding::StreamingDecoder::new_with_max_window_size(&mut stream, MAX_DECOMPRESSED_BYTES)
            .map_err(std::io::Error::other)
            .and_then(|decoder| read_exactly(decoder, expected)),
        method => return Err(ObjectError::Unsupported(format!("compression method {method}"))),
    };
    let bytes = bytes.map_err(|cause| error::malformed(PART, cause))?;
    // Version 1 doesn't state its size: it ends where the compressed stream does.
    Ok((bytes, total.unwrap_or(header + stream.stream_position()?)))
}

/// Reads a plain bundle of the stated size, and stops as soon as the stream proves to be none.
fn read_exactly(decoder: impl Read, expected: u64) -> std::io::Result<Vec<u8>> {
    let mut decoder = decoder.take(expected + 1);
    let mut bytes = vec![0; PLAIN_MAGIC.len()];
    decoder.read_exact(&mut bytes)?;
    if bytes != PLAIN_MAGIC {
        return Err(std::io::Error::other("it holds no offload bundle"));
    }
    decoder.read_to_end(&mut bytes)?;
    if bytes.len() as u64 != expected {
        return Err(std::io::Error::other(format!("it does not decompress to the {expected} bytes that it states")));
    }
    Ok(bytes)
}
