//! The text of a `printf` message. Its format and each string end in a null and fill whole words, and a number takes one.

use fish_printf::{Arg, printf_c_locale};
use std::fmt::{self, Write};

const CONVERSIONS: &str = "diouxXfFeEgGaAcspn%";
/// A conversion is cut off here, whatever width it asks for.
const MOST_BYTES: usize = 1 << 16;

/// The words that are not yet read.
struct Words<'a>(&'a [u64]);

impl Words<'_> {
    fn number(&mut self) -> Option<u64> {
        self.0.split_off_first().copied()
    }

    fn string(&mut self) -> Option<String> {
        let bytes = Vec::from_iter(self.0.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0));
        self.0 = self.0.get(bytes.len() / 8 + 1..)?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        if self.0.len() > MOST_BYTES { Err(fmt::Error) } else { self.0.write_str(text) }
    }
}

/// The text for one specification, such as `%-8lld`. `None` if it is malformed or lacks its argument.
fn convert(specification: &str, words: &mut Words) -> Option<String> {
    let mut arguments = Vec::new();
    for _ in specification.matches('*') {
        arguments.push(Arg::SInt((words.number()? as i32).into(), 32));
    }
    let bits = match specification.matches('h').count() {
        _ if specification.contains(['l', 'j', 'z', 't', 'p']) => 64,
        0 => 32,
        1 => 16,
        _ => 8,
    };
    let unused = 64 - bits;
    arguments.push(match specification.chars().next_back()? {
        '%' => return Some("%".to_owned()),
        'n' => return words.number().map(|_| String::new()),
        's' => Arg::String(words.string()?),
        'c' => Arg::UInt(words.number()? & 0xff),
        'd' | 'i' => Arg::SInt((words.number()? << unused).cast_signed() >> unused, bits),
        'o' | 'u' | 'x' | 'X' | 'p' => Arg::UInt(words.number()? << unused >> unused),
        _ => Arg::Float(f64::from_bits(words.number()?)),
    });
    let mut text = Bounded(String::new());
    let is_done = printf_c_locale(&mut text, specification, &mut arguments).is_ok();
    (is_done || text.0.len() > MOST_BYTES).then_some(text.0)
}

/// A specification that can't be followed is printed as it stands.
pub(super) fn format(message: &[u64]) -> String {
    let mut words = Words(message);
    let format = words.string().unwrap_or_default();
    let (mut text, mut rest) = (String::new(), format.as_str());
    while let Some(start) = rest.find('%')
        && let Some(length) = rest[start + 1..].find(|letter| CONVERSIONS.contains(letter))
    {
        let (specification, after) = rest[start..].split_at(length + 2);
        text += &rest[..start];
        text += convert(specification, &mut words).as_deref().unwrap_or(specification);
        rest = after;
    }
    text + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    fn string(text: &str) -> Vec<u64> {
        let bytes = [text.as_bytes(), &[0; 8]].concat();
        bytes.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word)).collect()
    }

    /// The expected texts are those of glibc.
    #[test]
    fn conversions_are_those_of_c() {
        let minus_two = u64::from(-2_i32 as u32);
        let cases: [(&str, &[u64], &str); _] = [
            ("%d %u %lld|", &[minus_two; 3], "-2 4294967294 4294967294|"),
            ("%hhd %hx %#06x %c%%", &[0x1ff, 0x1_2345, 10, 65], "-1 2345 0x000a A%"),
            ("%*d|%-4i|", &[5, 42, 7], "   42|7   |"),
            ("%f %.2e %g", &[1.5_f64, 1234.5, 1e-5].map(f64::to_bits), "1.500000 1.23e+03 1e-05"),
            ("%p", &[0x7f00_0000_1000], "0x7f0000001000"),
            ("%d and %d, 100%", &[1], "1 and %d, 100%"),
        ];
        for (text, arguments, expected) in cases {
            assert_eq!(format(&[&string(text), arguments].concat()), expected);
        }
        let with_strings = [string("%s=%3s %d"), string("eight ch"), string("x"), vec![3]].concat();
        assert_eq!(format(&with_strings), "eight ch=  x 3");
    }

    #[test]
    fn a_huge_width_is_cut_off() {
        assert!(format(&[string("%2000000000d"), vec![1]].concat()).len() < 2 * MOST_BYTES);
    }
}
