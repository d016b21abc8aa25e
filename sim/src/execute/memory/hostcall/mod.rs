//! The host's side of a hostcall, by which ROCm's device libraries print and report failed assertions.
//!
//! A wave takes a packet from the stack of free ones, fills it, pushes it on the stack of ready ones, adds to a doorbell
//! signal, and sleeps until the host clears the packet's ready flag. Here each wave has a buffer of its own with one
//! packet, and the host answers as the doorbell rings. So no wave waits for another, and no check looks at the buffer.

mod printf;

use super::{HOSTCALL, lanes_of};

// The buffer starts with three pointers, two stacks, and a mask for the number of a packet, which stays zero.
const HEADERS_POINTER: usize = 0;
const PAYLOADS_POINTER: usize = 8;
const DOORBELL_POINTER: usize = 16;
/// The signal has no mailbox, so the wave sends no interrupt.
const SIGNAL: usize = 64;
const SIGNAL_VALUE: usize = SIGNAL + 8;
const HEADER: usize = 128;
const ACTIVE_LANES: usize = HEADER + 8;
/// The low word is the service, and the high word has the ready flag.
const SERVICE_AND_CONTROL: usize = HEADER + 16;
const PAYLOAD: usize = 192;
const LANE_BYTES: usize = 64;
pub const BYTES: usize = PAYLOAD + 64 * LANE_BYTES;

const PRINTF_SERVICE: u32 = 2;

// A message takes any number of packets. In each, a lane's first word has these bits, and the count of the other words.
const BEGINS: u64 = 1;
const ENDS: u64 = 2;
const COUNT_SHIFT: u32 = 5;
/// The words of a message past this many are dropped.
const MOST_WORDS: usize = 1 << 13;

/// What the kernel of a launch has printed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Printed {
    /// The text of `printf` and `tl.device_print`.
    pub stdout: String,
    /// The messages of failed assertions.
    pub stderr: String,
    /// The bytes that were left out, since a stream had [`Printed::MOST_BYTES`] already.
    pub dropped_bytes: u64,
}

impl Printed {
    /// What is kept of each stream.
    pub const MOST_BYTES: usize = 64 << 20;

    /// Adds what was printed later.
    pub fn append(&mut self, later: Printed) {
        self.dropped_bytes += later.dropped_bytes;
        for (own, new) in [(&mut self.stdout, later.stdout), (&mut self.stderr, later.stderr)] {
            if own.len() < Printed::MOST_BYTES {
                *own += &new;
            } else {
                self.dropped_bytes += new.len() as u64;
            }
        }
    }
}

/// The hostcall buffer of one wave.
pub struct Hostcall {
    pub bytes: Vec<u8>,
    /// For each lane, the words of the message that it has begun.
    messages: [Vec<u64>; 64],
    pub printed: Printed,
    /// Whether it has asked for a service that there is no answer to.
    pub is_unanswered: bool,
}

impl Default for Hostcall {
    fn default() -> Hostcall {
        let (bytes, messages) = (vec![0; BYTES], [const { Vec::new() }; _]);
        let mut hostcall = Hostcall { bytes, messages, printed: Printed::default(), is_unanswered: false };
        for (pointer, place) in [(HEADERS_POINTER, HEADER), (PAYLOADS_POINTER, PAYLOAD), (DOORBELL_POINTER, SIGNAL)] {
            hostcall.set_word(pointer, HOSTCALL + place as u64);
        }
        hostcall
    }
}

impl Hostcall {
    fn word(&self, offset: usize) -> u64 {
        u64::from_le_bytes(self.bytes.as_chunks().0[offset / 8])
    }

    fn set_word(&mut self, offset: usize, word: u64) {
        self.bytes.as_chunks_mut().0[offset / 8] = word.to_le_bytes();
    }

    /// Answers the packet, if the doorbell has rung.
    pub fn serve(&mut self) {
        if self.word(SIGNAL_VALUE) == 0 {
            return;
        }
        self.set_word(SIGNAL_VALUE, 0);
        let service = self.word(SERVICE_AND_CONTROL) as u32;
        if service != PRINTF_SERVICE {
            self.is_unanswered = true;
            return;
        }
        lanes_of(self.word(ACTIVE_LANES)).for_each(|lane| self.extend_message(lane));
        self.set_word(SERVICE_AND_CONTROL, service.into());
    }

    /// The lane's answer is the first word for its next packet or, after the last, the length of the text.
    fn extend_message(&mut self, lane: usize) {
        let payload = PAYLOAD + lane * LANE_BYTES;
        let descriptor = self.word(payload);
        let earlier = std::mem::take(&mut self.messages[lane]);
        let mut message = if descriptor & BEGINS == 0 { earlier } else { Vec::new() };
        let count = (descriptor >> COUNT_SHIFT & 7) as usize;
        message.extend((1..=count).map(|place| self.word(payload + 8 * place)));
        message.truncate(MOST_WORDS);
        if descriptor & ENDS == 0 {
            self.messages[lane] = message;
            return self.set_word(payload, descriptor & !BEGINS);
        }
        let Some((&control, format_and_arguments)) = message.split_first() else { return };
        let text = printf::format(format_and_arguments);
        self.set_word(payload, text.len() as u64);
        self.printed.append(match control & 1 {
            0 => Printed { stdout: text, ..Printed::default() },
            _ => Printed { stderr: text, ..Printed::default() },
        });
    }
}
