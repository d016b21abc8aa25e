//! A line of text on the stack. Printing through `fmt` piece by piece takes several times as long.

/// The digits of each number below 256, and how many they are.
static SMALL: [[u8; 4]; 256] = {
    let mut table = [[0; 4]; 256];
    let mut value = 0;
    while value < 256 {
        let [hundreds, tens, ones] = [b'0' + value as u8 / 100, b'0' + value as u8 / 10 % 10, b'0' + value as u8 % 10];
        table[value] = match value {
            0..10 => [ones, 0, 0, 1],
            10..100 => [tens, ones, 0, 2],
            _ => [hundreds, tens, ones, 3],
        };
        value += 1;
    }
    table
};

pub(crate) struct Line {
    /// Longer than any instruction's text.
    bytes: [u8; 448],
    len: usize,
}

impl Line {
    #[inline]
    pub fn new() -> Line {
        Line { bytes: [0; 448], len: 0 }
    }

    /// Empties it, which is quicker than making another.
    #[inline]
    pub fn clear(&mut self) {
        self.len = 0;
    }

    #[inline]
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes[..self.len]
    }

    #[inline]
    pub fn as_str(&self) -> &str {
        std::str::from_utf8(self.as_bytes()).unwrap_or_default()
    }

    #[inline]
    pub fn put(&mut self, text: &str) -> &mut Line {
        if let Some(room) = self.bytes.get_mut(self.len..self.len + text.len()) {
            room.copy_from_slice(text.as_bytes());
            self.len += text.len();
        }
        self
    }

    #[inline]
    fn digits<const BASE: u64>(&mut self, mut value: u64, count: usize) -> &mut Line {
        if let Some(room) = self.bytes.get_mut(self.len..self.len + count) {
            for digit in room.iter_mut().rev() {
                *digit = b"0123456789abcdef"[(value % BASE) as usize];
                value /= BASE;
            }
            self.len += count;
        }
        self
    }

    #[inline]
    pub fn number(&mut self, value: impl Into<u64>) -> &mut Line {
        let value = value.into();
        // Register numbers vary too much for a branch on their length.
        if let (Some(&[first, second, third, count]), Some(room)) =
            (SMALL.get(value as usize), self.bytes.get_mut(self.len..self.len + 3))
        {
            room.copy_from_slice(&[first, second, third]);
            self.len += usize::from(count);
            return self;
        }
        self.digits::<10>(value, (value as u32 | 1).ilog10() as usize + 1)
    }

    pub fn signed(&mut self, value: i64) -> &mut Line {
        if value < 0 { self.put("-") } else { self }.number(value.unsigned_abs())
    }

    pub fn hex(&mut self, value: impl Into<u64>) -> &mut Line {
        let value = value.into();
        self.put("0x").digits::<16>(value, (value | 1).ilog2() as usize / 4 + 1)
    }

    pub fn signed_hex(&mut self, value: i64) -> &mut Line {
        if value < 0 { self.put("-") } else { self }.hex(value.unsigned_abs())
    }

    /// The items with `separator` between them.
    pub fn join<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Line, T) -> &mut Line,
    ) -> &mut Line {
        for (index, item) in items.into_iter().enumerate() {
            print(if index == 0 { self } else { self.put(separator) }, item);
        }
        self
    }

    /// `count` numbers of `width` bits each, lowest first, between commas.
    pub fn lanes(&mut self, value: u32, count: u32, width: u32) -> &mut Line {
        self.join(",", 0..count, |line, index| line.number(value >> (index * width) & ((1 << width) - 1)))
    }
}
