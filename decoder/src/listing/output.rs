//! Collects the text of a listing, and hands it on in large pieces.

use crate::Inst;
use crate::isa::Line;
use std::fmt;
use std::io::{self, Write};

/// Where the comment with the address and the encoding starts, after the tab.
const COMMENT_COLUMN: usize = 58;

pub(super) struct Output<'a> {
    bytes: Vec<u8>,
    /// The text of the instruction at hand.
    pub statement: Line,
    sink: &'a mut dyn Write,
}

/// Eight hexadecimal digits, all worked out at once.
#[inline]
fn hex(word: u32) -> [u8; 8] {
    const EACH: u64 = u64::MAX / 0xff;
    let spread = [(16, 0x0000_ffff_0000_ffff), (8, 0x00ff_00ff_00ff_00ff), (4, 0xf * EACH)];
    let digits = spread.into_iter().fold(u64::from(word), |bits, (by, kept)| (bits | bits << by) & kept);
    let letters = (digits + 6 * EACH) >> 4 & EACH;
    (digits + u64::from(b'0') * EACH + letters * u64::from(b'A' - b'9' - 1)).to_be_bytes()
}

impl<'a> Output<'a> {
    pub fn new(sink: &'a mut dyn Write) -> Output<'a> {
        Output { bytes: Vec::new(), statement: Line::new(), sink }
    }

    pub fn put(&mut self, text: &str) {
        self.bytes.extend_from_slice(text.as_bytes());
    }

    pub fn format(&mut self, text: fmt::Arguments<'_>) {
        // Writing to memory can't fail.
        self.bytes.write_fmt(text).ok();
    }

    pub fn line(&mut self, text: fmt::Arguments<'_>) {
        self.format(text);
        self.bytes.push(b'\n');
    }

    /// Writes an instruction, as `text` or else as [`Output::statement`], with its address and encoding.
    #[inline]
    pub fn instruction(&mut self, text: Option<&str>, inst: &Inst, address: u64) {
        let (bytes, text) = (&mut self.bytes, text.map_or(self.statement.as_bytes(), str::as_bytes));
        bytes.push(b'\t');
        let column = bytes.len() + COMMENT_COLUMN.max(text.len());
        bytes.extend_from_slice(text);
        bytes.extend_from_slice(&[b' '; COMMENT_COLUMN]);
        bytes.truncate(column);
        bytes.extend_from_slice(b" // ");
        bytes.extend_from_slice(&hex((address >> 32) as u32)[4..]);
        bytes.extend_from_slice(&hex(address as u32));
        bytes.push(b':');
        for &word in inst.words() {
            bytes.push(b' ');
            bytes.extend_from_slice(&hex(word));
        }
        bytes.push(b'\n');
    }

    pub fn flush_if_full(&mut self) -> io::Result<()> {
        if self.bytes.len() >= 1 << 16 { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.sink.write_all(&self.bytes)?;
        self.bytes.clear();
        Ok(())
    }
}
