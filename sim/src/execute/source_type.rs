//! The types that a kernel's arguments have in its source: from OpenCL's `.type_name`, or from a C++ name.

/// What the bytes of a number stand for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// An integer of either sign.
    Integer,
    /// A floating-point number of IEEE 754.
    Float,
    /// A bfloat16, which its size alone would not tell from a half.
    BFloat,
}

/// A type that is a number, a vector of numbers, or a pointer to one of those.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NumericType {
    /// The kind of each number.
    pub number: Number,
    /// The size of each number in bytes.
    pub bytes: u32,
    /// Whether it is an integer with no sign.
    pub is_unsigned: bool,
    /// Whether it holds several numbers, as `float4` does.
    pub is_vector: bool,
    /// Whether it points to them.
    pub is_pointer: bool,
    /// Whether it is `char` or `unsigned char`, as which C may read any object.
    is_raw: bool,
}

impl NumericType {
    /// Reads a type as OpenCL or a demangler spells it. There is none for `void`, a structure, an enum, a typedef or a
    /// pointer to a pointer.
    pub(super) fn parse(name: &str) -> Option<NumericType> {
        // A pointer to arrays is spelled `float (*) [4]`.
        let name = name.split_once(" [").map_or(name, |(before, _)| before).replace("(*)", "*");
        let is_pointer = match name.matches(['*', '&']).count() {
            0 => false,
            1 => true,
            _ => return None,
        };
        let is_address_space = |word: &str| word.strip_prefix("AS").is_some_and(|number| number.parse::<u32>().is_ok());
        let is_qualifier =
            |word: &str| matches!(word, "" | "const" | "volatile" | "restrict") || is_address_space(word);
        let name = Vec::from_iter(name.split([' ', '*', '&']).filter(|word| !is_qualifier(word))).join(" ");
        let found = NumericType::scalar(&name)
            .or_else(|| Some(NumericType { is_vector: true, ..NumericType::scalar(vector_element(&name)?)? }))?;
        Some(NumericType { is_pointer, ..found })
    }

    fn scalar(name: &str) -> Option<NumericType> {
        let (number, bytes) = match name.strip_prefix("unsigned ").unwrap_or(name) {
            "char" | "uchar" | "signed char" | "bool" => (Number::Integer, 1),
            "short" | "ushort" => (Number::Integer, 2),
            "int" | "uint" => (Number::Integer, 4),
            "long" | "ulong" | "long long" => (Number::Integer, 8),
            "half" | "_Float16" | "__half" | "c10::Half" => (Number::Float, 2),
            "std::bfloat16_t" | "__bf16" | "__hip_bfloat16" | "hip_bfloat16" | "c10::BFloat16" => (Number::BFloat, 2),
            "float" => (Number::Float, 4),
            "double" => (Number::Float, 8),
            _ => return None,
        };
        let is_unsigned = name.starts_with('u') || name == "bool";
        let is_raw = matches!(name, "char" | "uchar" | "unsigned char");
        Some(NumericType { number, bytes, is_unsigned, is_vector: false, is_pointer: false, is_raw })
    }

    /// Whether a number of this kind and size may stand for one of its own. The sign is no part of that, as in C.
    pub(super) fn takes_number(&self, number: Number, bytes: u32) -> bool {
        // 16-bit floats often travel as integers, since NumPy has no bfloat16 and C had neither.
        let is_carried = bytes == 2 && [number, self.number].contains(&Number::Integer);
        bytes == self.bytes && (number == self.number || is_carried)
    }

    /// Whether a pointer of this type may point to an array of such numbers.
    pub fn takes_array(&self, number: Number, bytes: u32) -> bool {
        // Kernels move any data as `uint4` and the like. But 64-bit numbers are what NumPy makes unasked.
        let moves_any_data = self.is_vector && self.number == Number::Integer && bytes < 8;
        self.is_raw || moves_any_data || self.takes_number(number, bytes)
    }
}

/// The element of a vector or a complex number: `float4`, `float __vector(4)` or `HIP_vector_type<float, 4u>`.
fn vector_element(name: &str) -> Option<&str> {
    if let Some(arguments) = ["HIP_vector_type<", "std::complex<"].iter().find_map(|start| name.strip_prefix(start)) {
        return arguments.strip_suffix('>')?.split(',').next();
    }
    let clang_vector = name.split_once(" __vector(").map(|(element, _)| element);
    clang_vector.or_else(|| ["2", "3", "4", "8", "16"].iter().find_map(|count| name.strip_suffix(count)))
}

/// The parameter types in a mangled C++ name, or none if `symbol` is no such name.
pub(super) fn parameter_types(symbol: &str) -> Option<Vec<String>> {
    let name = decoder::object::demangle(symbol)?;
    let inside = name.strip_suffix(')')?;
    // The list is read from its end, since the name before it may have brackets of any kind.
    let (mut types, mut end, mut depth) = (Vec::new(), inside.len(), 0_u32);
    for (at, letter) in inside.char_indices().rev() {
        match letter {
            ',' | '(' if depth == 0 => {
                // An empty parameter pack leaves its comma behind.
                types.extend(Some(inside[at + 1..end].trim().to_owned()).filter(|name| !name.is_empty()));
                end = at;
                if letter == '(' {
                    types.reverse();
                    return Some(types);
                }
            }
            ')' | '>' | ']' | '}' => depth += 1,
            '(' | '<' | '[' | '{' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// For each parameter, the kind and size of its numbers.
    fn numbers(symbol: &str) -> Vec<Option<(Number, u32)>> {
        let types = parameter_types(symbol).unwrap();
        types.iter().map(|name| NumericType::parse(name).map(|it| (it.number, it.bytes))).collect()
    }

    #[test]
    fn types_are_found_behind_qualifiers_and_not_inside_other_types() {
        let (float, int) = (Some((Number::Float, 4)), Some((Number::Integer, 4)));
        assert_eq!(numbers("_ZN12_GLOBAL__N_11kEPVKfRiPA4_fPU3AS1f"), [float, int, float, float]);
        assert_eq!(numbers("_Z1kPPfPFvifE4PairIfiEPS3_j"), [None, None, None, None, int]);
        assert_eq!(numbers("_Z1kP7__half2P15__hip_bfloat162"), [Some((Number::Float, 2)), Some((Number::BFloat, 2))]);
        assert_eq!(numbers("_Z1kIJEEvPfDpT_"), [float]);
        assert_eq!(numbers("_Z1kv"), []);
        assert_eq!((parameter_types("scale"), parameter_types("_ZN5aiter4gemmE")), (None, None));
    }
}
