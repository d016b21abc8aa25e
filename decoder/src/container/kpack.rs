//! ROCm's kpack archives, which hold the code objects of its libraries apart from their host code.
//!
//! After the header come the code objects, each plain or in a zstd frame of its own, and then a table of contents in
//! MessagePack. That gives the number of the code object for each library and target.

use super::window::Window;
use crate::metadata;
use crate::object::error::{self, MAX_DECOMPRESSED_BYTES, ObjectError};
use rmpv::Value;
use std::io::{BufReader, Cursor, Read};

pub(super) const MAGIC: &[u8] = b"KPAK";

const PART: &str = "the kpack archive";
const MAX_TABLE_BYTES: u64 = 64 << 20;

/// The code objects of an archive.
pub(super) struct Archive {
    /// Each one's library and target, and its stored bytes.
    pub entries: Vec<(String, Window)>,
    /// Whether those are for [`decompress`].
    pub is_compressed: bool,
}

pub(super) fn read(window: &Window) -> Result<Archive, ObjectError> {
    let version = window.number(PART, 4, 4)?;
    if version != 1 {
        return Err(ObjectError::Unsupported(format!("version {version} of kpack archives")));
    }
    let start = window.number(PART, 8, 8)?;
    error::check_fits(PART, start, 1, window.len())?;
    let table =
        metadata::parse(&window.after(start).head(MAX_TABLE_BYTES)?).map_err(|it| error::malformed(PART, it))?;
    let (stored, is_compressed) = match table["compression_scheme"].as_str().unwrap_or("none") {
        "none" => (blobs(window, &table)?, false),
        "zstd-per-kernel" => (frames(window, &table)?, true),
        other => return Err(ObjectError::Unsupported(format!("kpack's compression scheme `{other}`"))),
    };
    if stored.iter().map(Window::len).fold(0, u64::saturating_add) > window.len() {
        return Err(error::malformed(PART, "its code objects overlap"));
    }
    let mut names = Vec::from_iter((0..stored.len()).map(|number| format!("code object {number}")));
    for (library, targets) in table["toc"].as_map().ok_or_else(|| lacks("toc"))? {
        for (target, entry) in targets.as_map().into_iter().flatten() {
            let name = usize::try_from(number(entry, "ordinal")?).ok().and_then(|number| names.get_mut(number));
            *name.ok_or_else(|| error::malformed(PART, "it lists a code object that it does not hold"))? =
                format!("{}, {}", library.as_str().unwrap_or_default(), target.as_str().unwrap_or_default());
        }
    }
    Ok(Archive { entries: names.into_iter().zip(stored).collect(), is_compressed })
}

fn lacks(key: &str) -> ObjectError {
    error::malformed(PART, format!("its table of contents lacks `{key}`"))
}

fn number(map: &Value, key: &str) -> Result<u64, ObjectError> {
    map[key].as_u64().ok_or_else(|| lacks(key))
}

fn blobs(window: &Window, table: &Value) -> Result<Vec<Window>, ObjectError> {
    let blobs = table["blobs"].as_array().ok_or_else(|| lacks("blobs"))?;
    blobs.iter().map(|blob| window.part(PART, number(blob, "offset")?, number(blob, "size")?)).collect()
}

/// Their count comes first, and each has its size before it.
fn frames(window: &Window, table: &Value) -> Result<Vec<Window>, ObjectError> {
    let all = window.part(PART, number(table, "zstd_offset")?, number(table, "zstd_size")?)?;
    let (mut frames, mut at) = (Vec::new(), 4);
    for _ in 0..all.number(PART, 0, 4)? {
        let frame = all.part(PART, at + 4, all.number(PART, at, 4)?)?;
        if frame.len() == 0 {
            return Err(error::malformed(PART, "it has an empty frame"));
        }
        at += 4 + frame.len();
        frames.push(frame);
    }
    Ok(frames)
}

/// The contents of a zstd frame.
pub(super) fn decompress(frame: &Window) -> Result<Window, ObjectError> {
    const PART: &str = "the compressed code object";
    let stream = BufReader::new(frame.clone());
    let decoder = ruzstd::decoding::StreamingDecoder::new_with_max_window_size(stream, MAX_DECOMPRESSED_BYTES);
    let mut decoder = decoder.map_err(|cause| error::malformed(PART, cause))?.take(MAX_DECOMPRESSED_BYTES + 1);
    let mut bytes = Vec::new();
    let size = decoder.read_to_end(&mut bytes).map_err(|cause| error::malformed(PART, cause))? as u64;
    if size > MAX_DECOMPRESSED_BYTES { Err(ObjectError::TooLarge(size)) } else { Ok(Window::new(Cursor::new(bytes))?) }
}
