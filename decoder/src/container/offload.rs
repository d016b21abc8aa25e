//! LLVM's offload binaries, in which clang's new driver and OpenMP keep the code for devices.

use super::bundle::Bundle;
use super::window::Window;
use crate::object::error::{self, ObjectError};

pub(super) const MAGIC: &[u8] = b"\x10\xff\x10\xad";

const PART: &str = "the offload binary";
const HEADER_BYTES: u64 = 32;
const ENTRY_BYTES: u64 = 40;
const MAX_ENTRIES: u64 = 4096;
const MAX_STRINGS: u64 = 256;
const MAX_STRING_BYTES: u64 = 256;

/// Reads the binary at the start of `window`. The id of an image is its triple and its target id.
pub(super) fn read(window: &Window) -> Result<Bundle, ObjectError> {
    let (version, size) = (window.number(PART, 4, 4)?, window.number(PART, 8, 8)?);
    let binary = window.part(PART, 0, size.max(HEADER_BYTES))?;
    // In version 2 there may be several entries, and each string has its length too.
    let (count, string_bytes) = match version {
        1 => (1, 16),
        2 => (binary.number(PART, 24, 8)?, 24),
        _ => return Err(ObjectError::Unsupported(format!("version {version} of offload binaries"))),
    };
    if count > MAX_ENTRIES {
        return Err(error::malformed(PART, format!("it lists {count} entries; the limit is {MAX_ENTRIES}")));
    }
    let entries = binary.part(PART, binary.number(PART, 16, 8)?, count * ENTRY_BYTES)?;
    let text_at = |offset| -> Result<String, ObjectError> {
        let bytes = binary.after(offset).head(MAX_STRING_BYTES)?;
        Ok(String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or_default()).into_owned())
    };
    let (mut images, mut total) = (Vec::new(), 0);
    for entry in (0..count).map(|index| entries.after(index * ENTRY_BYTES)) {
        let field = |index: u64| entry.number(PART, 8 + 8 * index, 8);
        let strings = binary.after(field(0)?);
        let (mut triple, mut target) = (String::new(), String::new());
        for at in (0..field(1)?.min(MAX_STRINGS)).map(|index| index * string_bytes) {
            match &*text_at(strings.number(PART, at, 8)?)? {
                "triple" => triple = text_at(strings.number(PART, at + 8, 8)?)?,
                "arch" => target = text_at(strings.number(PART, at + 8, 8)?)?,
                _ => {}
            }
        }
        let id = format!("{triple}--{target}");
        let image = binary.part(&format!("image {id}"), field(2)?, field(3)?)?;
        total += image.len();
        images.push((id, image));
    }
    if total > binary.len() {
        return Err(error::malformed(PART, "its images overlap"));
    }
    Ok(Bundle { entries: images, size: binary.len() })
}
