//! Arrays in memory: little-endian, with the last index running fastest.

use sim::alu::float::{Format, Rules};
use sim::run::Number as Kind;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

/// A type of number that can be generated and compared.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "the names are the types")]
pub enum Element {
    #[serde(alias = "uint8")]
    U8,
    #[serde(alias = "int8")]
    I8,
    #[serde(alias = "uint16")]
    U16,
    #[serde(alias = "int16")]
    I16,
    #[serde(alias = "uint32")]
    U32,
    #[serde(alias = "int32")]
    I32,
    #[serde(alias = "uint64")]
    U64,
    #[serde(alias = "int64")]
    I64,
    #[serde(alias = "float16")]
    F16,
    #[serde(alias = "bfloat16")]
    Bf16,
    #[serde(alias = "float32")]
    F32,
    #[serde(alias = "float64")]
    F64,
    #[serde(alias = "float8_e4m3fn")]
    F8E4M3,
    #[serde(alias = "float8_e5m2")]
    F8E5M2,
    #[serde(alias = "float8_e4m3fnuz")]
    F8E4M3Fnuz,
    #[serde(alias = "float8_e5m2fnuz")]
    F8E5M2Fnuz,
}

impl fmt::Display for Element {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Element {
    /// All that a kind of number and a size tell apart, which leaves out the 8-bit floats.
    pub(crate) const ALL: [Element; 12] = {
        use Element::*;
        [U8, I8, U16, I16, U32, I32, U64, I64, F16, Bf16, F32, F64]
    };

    /// Its size in bytes.
    pub fn size(self) -> usize {
        use Element::*;
        match self {
            U8 | I8 | F8E4M3 | F8E5M2 | F8E4M3Fnuz | F8E5M2Fnuz => 1,
            U16 | I16 | F16 | Bf16 => 2,
            U32 | I32 | F32 => 4,
            U64 | I64 | F64 => 8,
        }
    }

    #[inline]
    pub(crate) fn format(self) -> Option<Format> {
        match self {
            Element::F16 => Some(Format::F16),
            Element::Bf16 => Some(Format::BF16),
            Element::F32 => Some(Format::F32),
            Element::F64 => Some(Format::F64),
            Element::F8E4M3 => Some(Format::FP8),
            Element::F8E5M2 => Some(Format::BF8),
            Element::F8E4M3Fnuz => Some(Format::FP8_FNUZ),
            Element::F8E5M2Fnuz => Some(Format::BF8_FNUZ),
            _ => None,
        }
    }

    pub(super) fn is_fp8(self) -> bool {
        self.size() == 1 && self.format().is_some()
    }

    pub(crate) fn kind(self) -> Kind {
        match self {
            Element::Bf16 => Kind::BFloat,
            _ if self.format().is_some() => Kind::Float,
            _ => Kind::Integer,
        }
    }

    /// Its name in NumPy, or for bfloat16 in `ml_dtypes`.
    pub(super) fn numpy_name(self) -> String {
        let kind = match self.kind() {
            Kind::BFloat => "bfloat",
            Kind::Float => "float",
            Kind::Integer if self.is_signed() => "int",
            Kind::Integer => "uint",
        };
        format!("{kind}{}", 8 * self.size())
    }

    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Element::I8 | Element::I16 | Element::I32 | Element::I64)
    }

    /// The values of an integer type.
    pub(super) fn range(self) -> std::ops::RangeInclusive<i128> {
        let count = 1_i128 << (8 * self.size());
        if self.is_signed() { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
    }

    /// NumPy's code for it. It has no bfloat16 and no 8-bit float, which `ml_dtypes` saves as bytes of no type.
    pub(super) fn descr(self) -> String {
        let letter = match self {
            Element::Bf16 => 'V',
            _ if self.is_fp8() => 'V',
            _ if self.format().is_some() => 'f',
            _ if self.is_signed() => 'i',
            _ => 'u',
        };
        format!("'{}{letter}{}'", if self.size() == 1 { '|' } else { '<' }, self.size())
    }

    pub(super) fn number(self, bytes: &[u8]) -> Number {
        let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let unused = 64 - 8 * self.size();
        match self.format() {
            Some(format) => Number::Float(format.value(bits)),
            None if self.is_signed() => Number::Integer(((bits << unused) as i64 >> unused).into()),
            None => Number::Integer(bits.into()),
        }
    }

    /// The nearest value of a float type; for an integer type, the low bits.
    #[inline]
    pub(crate) fn bits(self, number: Number) -> u64 {
        match (self.format(), number) {
            (Some(Format::F32), _) => (number.to_f64() as f32).to_bits().into(),
            (Some(format), _) => Rules::ieee(format).write(number.to_f64()),
            (None, Number::Integer(value)) => value as u64,
            (None, Number::Float(value)) => value as i128 as u64,
        }
    }
}

/// The value of one element, or a number in a launch file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Float(f64),
}

impl Number {
    #[inline]
    pub fn to_f64(self) -> f64 {
        /// Inlined, this slow conversion would be made for floats too, and thrown away.
        #[inline(never)]
        fn convert(value: i128) -> f64 {
            value as f64
        }
        match self {
            Number::Integer(value) => convert(value),
            Number::Float(value) => value,
        }
    }
}

/// Bytes that never change, so that clones can share them.
#[derive(Clone, Debug, Eq)]
pub struct Contents {
    bytes: Arc<Vec<u8>>,
    /// Whether they were made as zeros. The system gives those no memory until they are touched.
    pub(super) is_zeros: bool,
}

impl Contents {
    pub(super) fn zeros(size: usize) -> Contents {
        Contents { is_zeros: true, ..vec![0; size].into() }
    }
}

impl From<Vec<u8>> for Contents {
    fn from(bytes: Vec<u8>) -> Contents {
        Contents { bytes: Arc::new(bytes), is_zeros: false }
    }
}

impl Deref for Contents {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes
    }
}

impl AsRef<[u8]> for Contents {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl<Other: AsRef<[u8]> + ?Sized> PartialEq<Other> for Contents {
    fn eq(&self, other: &Other) -> bool {
        // A buffer that no run has written is compared with itself, and need not be read for that.
        std::ptr::eq(&**self, other.as_ref()) || **self == *other.as_ref()
    }
}

/// The contents of a buffer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Array {
    /// The type of its elements, unless they are records or the like.
    pub element: Option<Element>,
    /// The size of each dimension.
    pub shape: Vec<u64>,
    /// The elements, little-endian and in C order.
    pub bytes: Contents,
    /// Its type as a Python literal, for a `.npy` header.
    pub(super) descr: String,
}

impl Array {
    /// An array of `values`, each rounded to `element`.
    pub fn of(element: Element, values: impl IntoIterator<Item = f64>) -> Array {
        let mut array = Array::from_numbers(element, Vec::new(), values.into_iter().map(Number::Float));
        array.shape.push((array.bytes.len() / element.size()) as u64);
        array
    }

    pub(super) fn from_numbers(element: Element, shape: Vec<u64>, numbers: impl Iterator<Item = Number>) -> Array {
        let unused = size_of::<u64>() - element.size();
        let mut bytes = Vec::with_capacity(numbers.size_hint().0 * element.size() + unused);
        for number in numbers {
            // A copy of a fixed size takes no call.
            bytes.extend_from_slice(&element.bits(number).to_le_bytes());
            bytes.truncate(bytes.len() - unused);
        }
        Array::from_bytes(element, shape, bytes)
    }

    pub(crate) fn from_bytes(element: Element, shape: Vec<u64>, bytes: impl Into<Contents>) -> Array {
        Array { element: Some(element), shape, bytes: bytes.into(), descr: element.descr() }
    }

    /// An array of the same type and shape.
    pub fn with_bytes(&self, bytes: Vec<u8>) -> Array {
        Array { element: self.element, shape: self.shape.clone(), bytes: bytes.into(), descr: self.descr.clone() }
    }

    /// The kind and the size in bytes of its numbers; of a complex number, those of each part. Records have none.
    pub(super) fn number_type(&self) -> Option<(Kind, u32)> {
        match (self.element, self.descr.as_str()) {
            // Kernels take them as bytes or as structures.
            (Some(element), _) if element.is_fp8() => None,
            (Some(element), _) => Some((element.kind(), element.size() as u32)),
            (None, "'|b1'") => Some((Kind::Integer, 1)),
            (None, "'<c8'") => Some((Kind::Float, 4)),
            (None, "'<c16'") => Some((Kind::Float, 8)),
            (None, "'<f16'" | "'<c32'") => Some((Kind::Float, 16)),
            (None, _) => None,
        }
    }

    /// The same array with the type `dtype`, if NumPy lacks that and the array's is one that it is commonly kept in.
    pub(super) fn taken_as(self, dtype: Option<Element>) -> Array {
        let is_stand_in = match (dtype, self.element) {
            (Some(Element::Bf16), Some(Element::U16 | Element::I16)) => true,
            (Some(dtype), Some(Element::U8 | Element::I8)) => dtype.is_fp8(),
            (Some(dtype), None) => dtype.is_fp8() && self.descr.ends_with("V1'"),
            _ => false,
        };
        if is_stand_in { Array { element: dtype, ..self } } else { self }
    }

    /// Its numbers; for an array of records, its bytes.
    pub fn values(&self) -> impl Iterator<Item = f64> {
        let element = self.element.unwrap_or(Element::U8);
        self.bytes.chunks(element.size()).map(move |bytes| element.number(bytes).to_f64())
    }
}
