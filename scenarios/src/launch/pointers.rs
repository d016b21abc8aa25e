//! Pointers into the named buffers of a launch file, as arguments and in tables.

use super::array::{Array, Element};
use super::{NamedBuffer, Pointer};
use serde::Deserialize;
use sim::run::buffer_address;

/// A key of `[buffers]`, with the address that its buffer asks for.
pub(super) struct Name {
    pub text: String,
    pub address: Option<u64>,
}

/// A pointer as a table of pointers lists it.
#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
#[serde(
    expecting = "a table of pointers lists names such as \"a\", or entries such as { pointer = \"a\", offset = 64 }"
)]
pub(super) enum PointerText {
    Start(String),
    Inside {
        pointer: String,
        #[serde(default)]
        offset: u64,
    },
}

impl PointerText {
    /// Finds its buffer among those of `[buffers]`.
    pub fn resolve(&self, names: &[Name]) -> Result<Pointer, String> {
        let (name, offset) = match self {
            PointerText::Start(name) => (name, 0),
            PointerText::Inside { pointer, offset } => (pointer, *offset),
        };
        let buffer = names.iter().position(|known| known.text == *name);
        let buffer = buffer.ok_or_else(|| format!("`[buffers]` has no buffer `{name}`"))?;
        let address = names[buffer].address.unwrap_or(buffer_address(buffer)).wrapping_add(offset);
        Ok(Pointer { buffer, offset, address })
    }
}

impl Pointer {
    /// As in C, a pointer may lead to the end of its buffer, and no further.
    pub(super) fn check(self, buffers: &[NamedBuffer]) -> Result<(), String> {
        let NamedBuffer { name, buffer } = &buffers[self.buffer];
        let (offset, size) = (self.offset, buffer.array.bytes.len() as u64);
        if offset > size {
            return Err(format!("the offset {offset} is past the end of `{name}`, whose size is {size} bytes"));
        }
        Ok(())
    }
}

/// A buffer that holds the addresses of `pointers`.
pub(super) fn table(pointers: &[Pointer]) -> Array {
    let bytes: Vec<u8> = pointers.iter().flat_map(|pointer| pointer.address.to_le_bytes()).collect();
    Array::from_bytes(Element::U64, vec![pointers.len() as u64], bytes)
}
