//! NumPy's `.npy` files.

use super::{Array, Element};
use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use sim::run::MAX_BUFFER_BYTES;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::path::Path;

const MAGIC: &[u8] = b"\x93NUMPY";
/// NumPy itself refuses a longer header, which would take long to parse.
const MAX_HEADER_BYTES: usize = 10_000;
/// The header's parser takes time that doubles with each level.
const DEEPEST_NESTING: i32 = 8;

/// Why a file is no buffer.
#[derive(Debug, thiserror::Error)]
pub enum NpyError {
    /// It can't be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is a `.npz` archive.
    #[error("this is a .npz archive; save each array to a file of its own with numpy.save")]
    Archive,
    /// It is some other file.
    #[error("this is no .npy file; write it with numpy.save")]
    NotNpy,
    /// Its header is damaged.
    #[error("the .npy header is malformed: {0}")]
    Header(String),
    /// Its elements are Python objects or text.
    #[error("it holds {0}, not numbers")]
    NoNumbers(&'static str),
    /// Its data is cut short, or something follows.
    #[error("its header promises {expected} bytes of data, but it has {}", if found > expected { "more".into() } else { found.to_string() })]
    Length {
        /// What the header promises.
        expected: u64,
        /// What there is, counting no further than one more.
        found: u64,
    },
    /// It is too large.
    #[error("it is over the limit of {MAX_BUFFER_BYTES} bytes for a buffer")]
    TooLarge,
}

/// Whether a file that exists is an array or empty, and so may be an earlier output.
pub(super) fn may_replace(path: &Path) -> io::Result<bool> {
    let start = crate::file::head(path, MAGIC.len() as u64)?;
    Ok(start.is_empty() || start == MAGIC)
}

/// The same type in little-endian order. `swaps` gets the bytes of each big-endian number of an element at `at`.
fn little_endian(dtype: &DType, at: usize, swaps: &mut Vec<Range<usize>>) -> Result<DType, NpyError> {
    let size = |dtype: &DType| dtype.num_bytes().unwrap_or(0);
    Ok(match dtype {
        DType::Plain(plain) => match (plain.type_char(), plain.endianness()) {
            (TypeChar::Object, _) => return Err(NpyError::NoNumbers("Python objects")),
            (TypeChar::UnicodeStr, _) => return Err(NpyError::NoNumbers("text")),
            (kind, Endianness::Big) if !matches!(kind, TypeChar::RawData | TypeChar::ByteStr) => {
                let part = size(dtype) / if kind == TypeChar::Complex { 2 } else { 1 };
                swaps.extend((at..at + size(dtype)).step_by(part).map(|start| start..start + part));
                let text = plain.to_string().replacen('>', "<", 1);
                DType::Plain(text.parse().map_err(|error| NpyError::Header(format!("{error}")))?)
            }
            _ => dtype.clone(),
        },
        DType::Array(count, inner) => {
            let mut first = Vec::new();
            let changed = little_endian(inner, at, &mut first)?;
            for shift in (0..*count as usize).take_while(|_| !first.is_empty()).map(|index| index * size(inner)) {
                swaps.extend(first.iter().map(|swap| swap.start + shift..swap.end + shift));
            }
            DType::Array(*count, Box::new(changed))
        }
        DType::Record(fields) => {
            let (mut fields, mut at) = (fields.clone(), at);
            for field in &mut fields {
                field.dtype = little_endian(&field.dtype, at, swaps)?;
                at += size(&field.dtype);
            }
            DType::Record(fields)
        }
    })
}

/// The elements of an array that is stored with its first index running fastest, in the order of C.
fn from_fortran_order(bytes: &[u8], header: &NpyHeader, item: usize) -> Vec<u8> {
    let (shape, strides) = (header.shape(), header.strides());
    let (mut ordered, mut index, mut from) = (Vec::with_capacity(bytes.len()), vec![0; shape.len()], 0);
    while ordered.len() < bytes.len() {
        ordered.extend_from_slice(&bytes[from as usize * item..][..item]);
        for axis in (0..shape.len()).rev() {
            (index[axis], from) = (index[axis] + 1, from + strides[axis]);
            if index[axis] < shape[axis] {
                break;
            }
            (index[axis], from) = (0, from - shape[axis] * strides[axis]);
        }
    }
    ordered
}

/// The header, and whether it names the one-byte float as which `ml_dtypes` saves E5M2. NumPy has no such type, so it
/// becomes a byte of no type, as the other 8-bit floats are.
fn read_header(reader: &mut impl Read) -> Result<(NpyHeader, bool), NpyError> {
    let mut bytes = Vec::new();
    reader.take(12).read_to_end(&mut bytes)?;
    let length = match bytes.strip_prefix(MAGIC) {
        Some(&[1, _, low, high, _, _]) => 10 + usize::from(u16::from_le_bytes([low, high])),
        Some(&[_, _, a, b, c, d]) => 12 + u32::from_le_bytes([a, b, c, d]) as usize,
        _ if bytes.starts_with(b"PK") => return Err(NpyError::Archive),
        _ => return Err(NpyError::NotNpy),
    };
    if length > MAX_HEADER_BYTES {
        return Err(NpyError::Header(format!("it is over the limit of {MAX_HEADER_BYTES} bytes")));
    }
    reader.take(length.saturating_sub(bytes.len()) as u64).read_to_end(&mut bytes)?;
    let text = String::from_utf8_lossy(&bytes[10..]);
    let depths = text.chars().scan(0, |depth, c| {
        *depth = (*depth + i32::from("([{".contains(c)) - i32::from(")]}".contains(c))).max(0);
        Some(*depth)
    });
    if depths.max() > Some(DEEPEST_NESTING) {
        return Err(NpyError::Header("it is nested too deeply".to_owned()));
    }
    // The parser multiplies the dimensions unchecked.
    let shape = text.rsplit_once("shape").map_or("", |(_, rest)| rest.split([')', ']']).next().unwrap_or(rest));
    let mut sizes = shape.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty());
    sizes.try_fold(1_u64, |all, size| all.checked_mul(size.parse::<u64>().ok()?.max(1))).ok_or(NpyError::TooLarge)?;
    const E5M2: &[u8] = b"'descr': '<f1'";
    let e5m2 = bytes.windows(E5M2.len()).position(|text| text == E5M2);
    e5m2.into_iter().for_each(|at| bytes[at..at + E5M2.len()].copy_from_slice(b"'descr': '<V1'"));
    let header = NpyHeader::from_reader(&bytes[..]).map_err(|error| NpyError::Header(error.to_string()))?;
    Ok((header, e5m2.is_some()))
}

impl Array {
    /// Reads a `.npy` file of any version, byte order and index order.
    ///
    /// # Errors
    /// If reading fails, or the file is malformed, of an unsupported type or too large.
    pub fn read(mut reader: impl Read) -> Result<Array, NpyError> {
        let (header, is_e5m2) = read_header(&mut reader)?;
        if header.uses_pickled_array() {
            return Err(NpyError::NoNumbers("Python objects"));
        }
        let item = header.dtype().num_bytes().ok_or(NpyError::TooLarge)?;
        let expected =
            (item as u64).checked_mul(header.len()).filter(|&size| size.max(item as u64) <= MAX_BUFFER_BYTES);
        let expected = expected.ok_or(NpyError::TooLarge)?;
        // With room for all, nothing is moved as it grows. The room costs nothing if the header promises too much.
        let mut bytes = Vec::new();
        let _ = bytes.try_reserve_exact(expected as usize + 1);
        let found = reader.take(expected + 1).read_to_end(&mut bytes)? as u64;
        if found != expected {
            return Err(NpyError::Length { expected, found });
        }
        let mut swaps = Vec::new();
        let descr =
            if bytes.is_empty() { header.dtype() } else { little_endian(&header.dtype(), 0, &mut swaps)? }.descr();
        for element in bytes.chunks_mut(item.max(1)).take_while(|_| !swaps.is_empty()) {
            swaps.iter().for_each(|swap| element[swap.clone()].reverse());
        }
        if header.order() == Order::Fortran {
            bytes = from_fortran_order(&bytes, &header, item);
        }
        let element = Element::ALL
            .into_iter()
            .find(|element| element.descr()[2..] == descr[2..])
            .or(is_e5m2.then_some(Element::F8E5M2));
        Ok(Array { element, shape: header.shape().to_vec(), bytes: bytes.into(), descr })
    }

    /// Writes a `.npy` file, as `numpy.save` does.
    ///
    /// # Errors
    /// If the writer fails.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_header(out)?;
        out.write_all(&self.bytes)
    }

    /// Writes `bytes` as an array of `u8`, with no copy of them.
    pub(crate) fn write_bytes(bytes: &[u8], out: &mut dyn Write) -> io::Result<()> {
        Array::from_bytes(Element::U8, vec![bytes.len() as u64], Vec::new()).write_header(out)?;
        out.write_all(bytes)
    }

    fn write_header(&self, out: &mut dyn Write) -> io::Result<()> {
        let sizes: Vec<String> = self.shape.iter().map(u64::to_string).collect();
        let shape = sizes.join(", ") + if sizes.len() == 1 { "," } else { "" };
        let text = format!("{{'descr': {}, 'fortran_order': False, 'shape': ({shape}), }}", self.descr);
        // Only version 3 allows UTF-8, in the names of fields.
        let (version, length_bytes) = if text.is_ascii() { (1, 2) } else { (3, 4) };
        let start = MAGIC.len() + 2 + length_bytes;
        let length = (start + text.len() + 1).next_multiple_of(64) - start;
        out.write_all(&[MAGIC, &[version, 0], &(length as u32).to_le_bytes()[..length_bytes]].concat())?;
        writeln!(out, "{text}{}", " ".repeat(length - text.len() - 1))
    }
}
