//! What a mnemonic says: an operation, and the types that it works on.

use super::float::Format;
use decoder::{Feature, Target};
use smallvec::SmallVec;

/// The type of an operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Type {
    /// Read as unsigned, and never clamped.
    Bits(u8),
    Unsigned(u8),
    Signed(u8),
    Float(Format),
}

impl Type {
    /// The result of a compare, which is only its flag.
    pub const NONE: Type = Type::Bits(0);
    pub const B32: Type = Type::Bits(32);
    pub const F16: Type = Type::Float(Format::F16);
    pub const BF16: Type = Type::Float(Format::BF16);
    pub const F32: Type = Type::Float(Format::F32);
    pub const F64: Type = Type::Float(Format::F64);

    pub fn named(word: &str, target: &Target) -> Option<Type> {
        let fnuz = target.has(Feature::Fp8Fnuz);
        Some(Type::Float(match word {
            "f16" => Format::F16,
            "bf16" => Format::BF16,
            "f32" | "xf32" => Format::F32,
            "f64" => Format::F64,
            "fp8" if fnuz => Format::FP8_FNUZ,
            "bf8" if fnuz => Format::BF8_FNUZ,
            "fp8" => Format::FP8,
            "bf8" => Format::BF8,
            "fp6" => Format::FP6,
            "bf6" => Format::BF6,
            "fp4" => Format::FP4,
            _ => {
                let (letters, digits) = word.split_at(word.find(|c: char| c.is_ascii_digit())?);
                let width = digits.parse().ok()?;
                return match letters {
                    "b" => Some(Type::Bits(width)),
                    "u" | "iu" => Some(Type::Unsigned(width)),
                    "i" => Some(Type::Signed(width)),
                    _ => None,
                };
            }
        }))
    }

    #[inline]
    pub fn width(self) -> u32 {
        match self {
            Type::Bits(width) | Type::Unsigned(width) | Type::Signed(width) => width.into(),
            Type::Float(format) => format.width(),
        }
    }

    #[inline]
    pub fn is_signed(self) -> bool {
        matches!(self, Type::Signed(_))
    }

    pub fn format(self) -> Option<Format> {
        if let Type::Float(format) = self { Some(format) } else { None }
    }

    /// The signed type of the same width if `signed` holds, and otherwise this type.
    pub fn signed_if(self, signed: bool) -> Type {
        if signed { Type::Signed(self.width() as u8) } else { self }
    }

    /// The low bits of `bits`, extended to 64.
    #[inline]
    pub fn extend(self, bits: u64) -> u64 {
        extend(bits, self.width(), self.is_signed())
    }

    /// The integer that the low bits of `bits` stand for.
    #[inline]
    pub fn integer(self, bits: u64) -> i128 {
        if self.is_signed() { (self.extend(bits) as i64).into() } else { self.extend(bits).into() }
    }

    /// The nearest integer that the type holds.
    #[inline]
    pub fn saturate(self, value: i128) -> i128 {
        match self {
            Type::Signed(width) => value.clamp(-1 << (width - 1), (1 << (width - 1)) - 1),
            Type::Unsigned(width) => value.clamp(0, (1 << width) - 1),
            _ => value,
        }
    }
}

/// The low `width` bits of `bits`, extended to 64.
#[inline]
pub fn extend(bits: u64, width: u32, signed: bool) -> u64 {
    let (unused, top) = (64 - width, bits.unbounded_shl(64 - width));
    if signed { (top as i64).unbounded_shr(unused) as u64 } else { top.unbounded_shr(unused) }
}

/// A mnemonic, taken apart: `v_cvt_pk_f16_f32` has the stem `cvt_pk` and the types `f16` and `f32`.
pub struct Name {
    pub stem: String,
    pub types: SmallVec<[Type; 3]>,
}

impl Name {
    pub fn new(mnemonic: &str, target: &Target) -> Name {
        let (mut words, mut types) = (Vec::new(), SmallVec::<[Type; 3]>::new());
        for word in mnemonic.split('_').skip(1) {
            match Type::named(word, target) {
                Some(ty) => types.push(ty),
                // The operands say whether there is a carry-out.
                None if matches!(word, "co" | "nc" | "dual") => {}
                // On 16 bits, `legacy` is only about the other half of the result.
                None if word == "legacy" && mnemonic.ends_with("16") => {}
                None => words.push(word),
            }
        }
        Name { stem: words.join("_"), types }
    }

    /// The type that a letter of a table's signature stands for.
    ///
    /// `R` is the first type of the name and `S` the last. `D` is the destination as a source, and `E` is EXEC.
    /// `m` and `n` are unsigned and signed counts: 16 bits beside 16-bit operands, and otherwise 32.
    pub fn type_of(&self, letter: u8) -> Option<Type> {
        let count = || self.types.last().map(|ty| ty.width().min(32) as u8);
        Some(match letter {
            b'R' | b'D' | b'E' => *self.types.first()?,
            b'S' => *self.types.last()?,
            b'm' => Type::Unsigned(count()?),
            b'n' => Type::Signed(count()?),
            b'b' => Type::B32,
            b'h' => Type::Bits(16),
            b'u' => Type::Unsigned(32),
            b'f' => Type::F32,
            _ => Type::NONE,
        })
    }
}

/// Whether `stem` is among names that spaces separate.
pub fn lists(names: &str, stem: &str) -> bool {
    names.as_bytes().split(|&byte| byte == b' ').any(|name| name == stem.as_bytes())
}

/// The outcomes of a comparison for which a compare holds.
#[derive(Clone, Copy, Debug)]
pub struct Relation(pub u8);

impl Relation {
    pub const LESS: u8 = 1;
    pub const EQUAL: u8 = 2;
    pub const GREATER: u8 = 4;
    pub const UNORDERED: u8 = 8;

    /// The relation of a stem such as `cmpx_nlt`.
    pub fn of(stem: &str) -> Option<Relation> {
        const NAMES: [&str; 16] =
            ["f", "lt", "eq", "le", "gt", "lg ne", "ge", "o", "u", "nge", "nlg", "ngt", "nle", "neq", "nlt", "t tru"];
        let (_, relation) = stem.strip_prefix("cmp")?.split_once('_')?;
        NAMES.iter().position(|names| lists(names, relation)).map(|outcomes| Relation(outcomes as u8))
    }

    #[inline]
    pub fn holds<T: PartialOrd>(self, a: T, b: T) -> bool {
        self.0 & a.partial_cmp(&b).map_or(Self::UNORDERED, |order| 1 << (order as i8 + 1)) != 0
    }
}
