//! Writes the instructions of a pipeline. Each target takes the mnemonics of gfx9 for its own.
//!
//! | Registers | What they hold |
//! |---|---|
//! | `s[4:7]`, `s8` | The arguments |
//! | `s9` | The trips so far |
//! | `s10`, `s11` | Which buffer is filled next, and which is read next |
//! | `s12`, `s13` | Where the wave's copies go in the first buffer; its first work-item |
//! | `s[16:19]` | The resource of the input |
//! | `s[20:31]` | The descriptor of a tensor copy |
//! | `v1` | The offset of the work-item's next words in the input |
//! | `v2`, `v3` | Where it writes in the first buffer, and where it reads |
//! | `v4` | Its sum |
//! | `v[8:15]`, `v[16:23]` | The two parts of a tile on their way to LDS, and from it |
//! | `s14`, `v5`, `v6` | Addresses for a moment |

use super::{Pipeline, PipelineCode, Rotation, Schedule, Source, Transfer};
use crate::generate::kernel;
use crate::generate::lines::{Line, instructions, parse};
use decoder::{Feature, Inst};
use hardware::counters::{Counter, Waits};
use passes::Code;

const STAGED: u32 = 8;
const RESULTS: u32 = 16;
/// What one unit of an offset of `ds_read2st64_b32` stands for.
const STRIDE64_BYTES: u32 = 256;

/// The two ends of the pipeline, each of which goes round the buffers.
#[derive(Clone, Copy, PartialEq)]
enum Side {
    Fill,
    Read,
}

struct Writer<'a> {
    pipeline: &'a Pipeline,
    lines: Vec<Line>,
    other_buffers: Vec<(usize, Inst)>,
    /// By [`Side`]: how many tiles the code so far has gone through, with a loop counted once.
    tiles: [u32; 2],
}

fn vgprs(first: u32, count: u32) -> String {
    if count == 1 { format!("v{first}") } else { format!("v[{first}:{}]", first + count - 1) }
}

/// The instruction that takes one part of a tile from memory.
pub(super) fn load(transfer: Transfer, words: u32, part: u32) -> String {
    let (dwords, bits) = (if words == 1 { "dword" } else { "dwordx4" }, 32 * words);
    match transfer {
        Transfer::Staged => format!("global_load_{dwords} {}, v1, s[4:5]", vgprs(STAGED + 4 * part, words)),
        Transfer::GlobalCopy => format!("global_load_lds_{dwords} v1, s[4:5]"),
        Transfer::BufferCopy => format!("buffer_load_{dwords} v1, s[16:19], 0 offen lds"),
        Transfer::AsyncCopy => format!("global_load_async_to_lds_b{bits} v5, v1, s[4:5]"),
        Transfer::TensorCopy => "tensor_load_to_lds s[20:23], s[24:31]".to_owned(),
    }
}

pub(super) fn write(pipeline: &Pipeline) -> PipelineCode {
    let mut writer = Writer { pipeline, lines: Vec::new(), other_buffers: Vec::new(), tiles: [0; 2] };
    writer.set_up();
    writer.prologue();
    writer.main_loop();
    writer.epilogue();
    let (target, descriptor) = (pipeline.target, Some(kernel::descriptor(&pipeline.target, pipeline.segments())));
    let code = Code { target, is_entry: true, descriptor, insts: instructions(&target, &writer.lines).0 };
    PipelineCode { code, other_buffers: writer.other_buffers }
}

impl Writer<'_> {
    fn inst(&mut self, text: &str) {
        self.lines.push(Line::Inst(parse(&self.pipeline.target, text)));
    }

    /// Writes the instruction that has the `right` number. With a `wrong` one it picks another buffer.
    fn picking(&mut self, right: u32, wrong: &[u32], text: impl Fn(u32) -> String) {
        let place = self.lines.iter().filter(|line| !matches!(line, Line::Label(_))).count();
        self.other_buffers.extend(wrong.iter().map(|&number| (place, parse(&self.pipeline.target, &text(number)))));
        self.inst(&text(right));
    }

    /// The same for an offset, which is wrong by one buffer.
    fn with_offset(&mut self, offset: u32, text: impl Fn(u32) -> String) {
        self.picking(offset, &[offset + self.pipeline.tile_bytes()], text);
    }

    /// The mnemonic of an addition to this register.
    fn add(&self, to: &str) -> &'static str {
        match to.starts_with('v') {
            true if self.pipeline.target.has(Feature::NoCarryNames) => "v_add_nc_u32",
            true => "v_add_u32",
            false => "s_add_i32",
        }
    }

    fn branch_if(&mut self, test: &str, label: &'static str) {
        self.inst(test);
        self.lines.push(Line::Jump("s_cbranch_scc1".to_owned(), (label, 0)));
    }

    /// Whether one address in an SGPR says where all lanes of a wave write.
    fn copies_by_wave(&self) -> bool {
        matches!(self.pipeline.transfer, Transfer::GlobalCopy | Transfer::BufferCopy | Transfer::TensorCopy)
    }

    /// Puts the offset of the words of the work-item in `item` into `to`, within one part of a tile.
    fn place(&mut self, to: &str, item: &str, is_swizzled: bool) {
        let shift = (4 * self.pipeline.words).ilog2();
        if is_swizzled {
            self.inst(&format!("v_bfe_u32 v5, {item}, 3, 3"));
            self.inst(&format!("v_xor_b32 v5, v5, {item}"));
        }
        self.inst(&format!("v_lshlrev_b32 {to}, {shift}, {}", if is_swizzled { "v5" } else { item }));
    }

    fn set_up(&mut self) {
        let &Pipeline { target, waves, words, transfer, rotation, schedule, is_swizzled, .. } = self.pipeline;
        self.inst("s_load_dwordx4 s[4:7], s[0:1], 0");
        match self.pipeline.trips {
            Some(trips) => self.inst(&format!("s_mov_b32 s8, {trips}")),
            None => self.inst("s_load_dword s8, s[0:1], 16"),
        }
        if self.copies_by_wave() || schedule == Schedule::PingPong {
            self.inst("v_readfirstlane_b32 s13, v0");
        }
        // Such a copy fills LDS in the order of its lanes, so it is the addresses in memory that are swizzled.
        self.place("v1", "v0", is_swizzled && self.copies_by_wave());
        if self.copies_by_wave() {
            self.inst(&format!("s_lshl_b32 s12, s13, {}", (4 * words).ilog2()));
        } else {
            self.place("v2", "v0", is_swizzled);
        }
        match self.pipeline.source {
            Source::Neighbour => self.inst(&format!("v_xor_b32 v3, {}, v0", target.lanes())),
            Source::OtherHalf => self.inst(&format!("v_xor_b32 v3, {}, v0", self.pipeline.items() / 2)),
            Source::Transposed => {
                self.inst(&format!("v_and_b32 v5, {}, v0", waves - 1));
                self.inst(&format!("v_lshrrev_b32 v3, {}, v0", waves.ilog2()));
                self.inst(&format!("v_lshl_or_b32 v3, v5, {}, v3", target.lanes().ilog2()));
            }
        }
        self.place("v3", "v3", is_swizzled);
        if transfer == Transfer::BufferCopy {
            self.inst("s_mov_b64 s[16:17], s[4:5]");
            self.inst(&format!("s_mov_b32 s18, {}", 4 * self.pipeline.input_words()));
            self.inst(&format!("s_mov_b32 s19, {}", kernel::raw_format(&target)));
        }
        if transfer == Transfer::TensorCopy {
            self.describe_tensor();
        }
        if matches!(rotation, Rotation::Counted | Rotation::Parity) {
            let second = if rotation == Rotation::Counted { self.pipeline.tile_bytes() } else { 1 };
            self.picking(0, &[second], |first| format!("s_mov_b32 s10, {first}"));
            self.picking(0, &[second], |first| format!("s_mov_b32 s11, {first}"));
        }
        self.inst("v_mov_b32 v4, 0");
    }

    /// Sets up the descriptor of one row of words: the wave's share of the first part. Its address in LDS is set later.
    fn describe_tensor(&mut self) {
        const IMAGE_TYPE: u32 = 2 << 30;
        let length = self.pipeline.target.lanes() * self.pipeline.words;
        self.inst("s_mov_b32 s20, 1");
        self.inst("s_add_u32 s22, s4, s12");
        self.inst(&format!("s_addc_u32 s23, s5, {IMAGE_TYPE}"));
        // The size of an element, the two dimensions of the tensor and those of the tile, and the stride of a row.
        for (sgpr, word) in (24..).zip([2 << 16, length << 16, 1 << 16, length << 16, 1, length, 0, 0]) {
            self.inst(&format!("s_mov_b32 s{sgpr}, {word}"));
        }
    }

    /// The registers of one side: its address in the first buffer, one to compute in, and the SGPR that counts.
    fn registers(&self, side: Side) -> [&'static str; 3] {
        match side {
            Side::Fill if self.copies_by_wave() => ["s12", "s14", "s10"],
            Side::Fill => ["v2", "v6", "s10"],
            Side::Read => ["v3", "v6", "s11"],
        }
    }

    /// A register and an offset that add up to the side's address in the buffer whose turn it is.
    fn address(&mut self, side: Side) -> (&'static str, u32) {
        let ([first, sum, counter], bytes) = (self.registers(side), self.pipeline.tile_bytes());
        let buffer = match self.pipeline.rotation {
            Rotation::Toggled => return (first, 0),
            Rotation::Unrolled => return (first, self.tiles[side as usize] % self.pipeline.buffers * bytes),
            Rotation::Counted => counter,
            Rotation::Parity => {
                self.picking(1, &[0], |mask| format!("s_and_b32 s14, {counter}, {mask}"));
                self.inst(&format!("s_lshl_b32 s14, s14, {}", bytes.ilog2()));
                "s14"
            }
        };
        self.inst(&format!("{} {sum}, {buffer}, {first}", self.add(sum)));
        (sum, 0)
    }

    /// Takes one side on to the next buffer.
    fn rotate(&mut self, side: Side) {
        let ([first, _, counter], bytes) = (self.registers(side), self.pipeline.tile_bytes());
        self.tiles[side as usize] += 1;
        match self.pipeline.rotation {
            Rotation::Unrolled => {}
            Rotation::Toggled => {
                self.picking(bytes, &[0], |bit| format!("{}_xor_b32 {first}, {bit}, {first}", &first[..1]))
            }
            Rotation::Parity => self.picking(1, &[2], |step| format!("s_add_i32 {counter}, {counter}, {step}")),
            Rotation::Counted => {
                let end = self.pipeline.buffers * bytes;
                self.inst(&format!("s_add_i32 {counter}, {counter}, {bytes}"));
                self.picking(end, &[end - bytes, end + bytes], |end| format!("s_cmp_lt_u32 {counter}, {end}"));
                self.inst(&format!("s_cselect_b32 {counter}, {counter}, 0"));
            }
        }
    }

    fn load(&mut self, part: u32) {
        self.inst(&load(self.pipeline.transfer, self.pipeline.words, part));
        let bytes = self.pipeline.part_bytes();
        if self.pipeline.transfer == Transfer::TensorCopy {
            self.inst(&format!("s_add_u32 s22, s22, {bytes}"));
            self.inst("s_addc_u32 s23, s23, 0");
        } else {
            self.inst(&format!("{} v1, {bytes}, v1", self.add("v1")));
        }
    }

    fn fill(&mut self) {
        let &Pipeline { parts, words, transfer, .. } = self.pipeline;
        let (address, offset) = self.address(Side::Fill);
        for part in 0..parts {
            let (bits, data, add) = (32 * words, vgprs(STAGED + 4 * part, words), self.add(address));
            self.with_offset(offset + part * self.pipeline.part_bytes(), |offset| match transfer {
                Transfer::Staged => format!("ds_write_b{bits} {address}, {data} offset:{offset}"),
                Transfer::GlobalCopy | Transfer::BufferCopy => format!("{add} m0, {offset}, {address}"),
                Transfer::AsyncCopy => format!("{add} v5, {offset}, {address}"),
                Transfer::TensorCopy => format!("{add} s21, {offset}, {address}"),
            });
            self.load(part);
        }
        self.rotate(Side::Fill);
    }

    fn read(&mut self) {
        let (&Pipeline { parts, words, .. }, part_bytes) = (self.pipeline, self.pipeline.part_bytes());
        let (address, offset) = self.address(Side::Read);
        if self.pipeline.has_two_addresses {
            let (results, first) = (vgprs(RESULTS, 2), offset / STRIDE64_BYTES);
            self.with_offset(offset + part_bytes, |second| {
                format!("ds_read2st64_b32 {results}, {address} offset0:{first} offset1:{}", second / STRIDE64_BYTES)
            });
        } else {
            for part in 0..parts {
                let (bits, results) = (32 * words, vgprs(RESULTS + 4 * part, words));
                self.with_offset(offset + part * part_bytes, |offset| {
                    format!("ds_read_b{bits} {results}, {address} offset:{offset}")
                });
            }
        }
        self.rotate(Side::Read);
    }

    /// Adds the first word of each part that was read to the sum.
    fn accumulate(&mut self) {
        let apart = if self.pipeline.has_two_addresses { 1 } else { 4 };
        for part in 0..self.pipeline.parts {
            self.inst(&format!("{} v4, v4, v{}", self.add("v4"), RESULTS + apart * part));
        }
    }

    /// Waits until only so many tiles are still being copied.
    fn await_copies(&mut self, tiles: u32) {
        let counter = match self.pipeline.transfer {
            Transfer::Staged => return,
            Transfer::GlobalCopy | Transfer::BufferCopy => Counter::Load,
            Transfer::AsyncCopy => Counter::Async,
            Transfer::TensorCopy => Counter::Tensor,
        };
        let wait = Waits::NONE.with(counter, Some((tiles * self.pipeline.parts) as u8));
        self.lines.extend(wait.instructions(&self.pipeline.target).into_iter().map(Line::Inst));
    }

    /// The first half of a split barrier, or all of another.
    fn signal(&mut self) {
        self.inst(if self.pipeline.target.has(Feature::SplitBarriers) { "s_barrier_signal -1" } else { "s_barrier" });
    }

    fn await_barrier(&mut self) {
        if self.pipeline.target.has(Feature::SplitBarriers) {
            self.inst("s_barrier_wait -1");
        }
    }

    fn barrier(&mut self) {
        self.signal();
        self.await_barrier();
    }

    /// A barrier that the waves skip whose first work-item compares in this way with the middle of the workgroup.
    fn barrier_unless(&mut self, comparison: &str, label: &'static str) {
        self.branch_if(&format!("s_cmp_{comparison}_u32 s13, {}", self.pipeline.items() / 2), label);
        self.barrier();
        self.lines.push(Line::Label((label, 0)));
    }

    /// Signals that the tile has been read, and uses it before that or after.
    fn release(&mut self) {
        if self.pipeline.uses_late {
            self.signal();
            self.accumulate();
        } else {
            self.accumulate();
            self.signal();
        }
    }

    fn prologue(&mut self) {
        let &Pipeline { distance, parts, transfer, schedule, .. } = self.pipeline;
        if transfer == Transfer::Staged {
            (0..parts).for_each(|part| self.load(part));
        }
        (0..distance).for_each(|_| self.fill());
        match schedule {
            Schedule::SignalsAhead => self.signal(),
            Schedule::PingPong => {
                self.await_copies(distance - 1);
                self.barrier_unless("lt", "ahead");
            }
            _ => {}
        }
    }

    fn step(&mut self) {
        let &Pipeline { distance, schedule, .. } = self.pipeline;
        match schedule {
            Schedule::OneBarrier => {
                self.await_copies(distance - 1);
                self.barrier();
                self.fill();
                self.read();
                self.accumulate();
            }
            Schedule::FillsInBarrier => {
                self.await_copies(distance - 1);
                self.signal();
                self.fill();
                self.await_barrier();
                self.read();
                self.accumulate();
            }
            Schedule::TwoBarriers => {
                self.fill();
                self.await_copies(distance);
                self.barrier();
                self.read();
                self.release();
                self.await_barrier();
            }
            Schedule::SignalsAhead => {
                self.await_barrier();
                self.fill();
                self.await_copies(distance);
                self.barrier();
                self.read();
                self.release();
            }
            Schedule::PingPong => {
                self.barrier();
                self.fill();
                self.read();
                self.await_copies(distance - 1);
                self.release();
                self.await_barrier();
            }
        }
    }

    fn main_loop(&mut self) {
        self.inst("s_mov_b32 s9, 0");
        if self.pipeline.trips.is_none() {
            self.branch_if("s_cmp_eq_u32 s8, 0", "done");
        }
        self.lines.push(Line::Label(("loop", 0)));
        (0..self.pipeline.steps_per_trip()).for_each(|_| self.step());
        self.inst("s_add_i32 s9, s9, 1");
        self.branch_if("s_cmp_lt_u32 s9, s8", "loop");
        self.lines.push(Line::Label(("done", 0)));
    }

    fn epilogue(&mut self) {
        let &Pipeline { target, distance, schedule, has_epilogue, reuses_lds, .. } = self.pipeline;
        match schedule {
            Schedule::SignalsAhead => self.await_barrier(),
            Schedule::PingPong => self.barrier_unless("ge", "level"),
            _ => {}
        }
        for later_tiles in (0..distance).rev().filter(|_| has_epilogue) {
            self.await_copies(later_tiles);
            self.barrier();
            self.read();
            self.accumulate();
        }
        if reuses_lds {
            self.await_copies(0);
            self.barrier();
            self.place("v6", "v0", false);
            self.inst("ds_write_b32 v6, v4");
            self.barrier();
            self.inst(&format!("v_xor_b32 v6, {}, v6", 4 * self.pipeline.words * target.lanes()));
            self.inst("ds_read_b32 v4, v6");
        }
        self.inst("v_lshlrev_b32 v5, 2, v0");
        self.inst("global_store_dword v5, v4, s[6:7]");
        self.inst("s_endpgm");
    }
}
