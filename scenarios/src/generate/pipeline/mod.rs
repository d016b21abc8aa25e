//! Software pipelines: several waves stream tiles from memory through two or three buffers in LDS.
//!
//! Each work-item adds up the words of one other in each tile. The barriers, and the waits for copies, follow from the
//! shape of the pipeline alone, so they owe nothing to the proof that they test.

mod writer;

use super::kernel::{self, Segments};
use super::target_words;
use decoder::{Feature, Inst, Target};
use passes::Code;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// A trip count that is an argument is tried up to this: all pairs of buffers have then met, also if the two sides of
/// a mutant count to three and to four.
const MOST_STEPS: u32 = 12;
/// Two pointers and the trip count.
const ARGUMENT_BYTES: u32 = 20;

/// How a tile comes into LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Transfer {
    /// A load to VGPRs, and a step later a DS write.
    Staged,
    /// `global_load_lds`.
    GlobalCopy,
    /// `buffer_load ... lds`.
    BufferCopy,
    /// `global_load_async_to_lds`.
    AsyncCopy,
    /// `tensor_load_to_lds`, with a descriptor for each wave.
    TensorCopy,
}

/// How the code finds the buffer whose turn it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Rotation {
    /// An offset that goes back to zero after the last buffer.
    Counted,
    /// An XOR of the address, for two buffers.
    Toggled,
    /// The lowest bit of a counter that never repeats, for two buffers.
    Parity,
    /// Each trip has a step for each buffer, with constant offsets.
    Unrolled,
}

/// The order of one step, which fills a later tile and reads the present one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Schedule {
    /// Wait, barrier, fill, read.
    OneBarrier,
    /// Signal, fill, the barrier's wait, read. It needs a buffer that is neither read nor waited for.
    FillsInBarrier,
    /// Fill, wait, barrier, read, barrier.
    TwoBarriers,
    /// The same, but the second barrier is signalled at the end of one step, and waited for at the start of the next.
    SignalsAhead,
    /// Barrier, fill, read, wait for the next tile, barrier. The upper half of the waves stays one barrier behind.
    PingPong,
}

/// Whose words a work-item reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Source {
    /// Those of its lane in the next wave or the one before.
    Neighbour,
    /// Those of its lane in the other half of the workgroup.
    OtherHalf,
    /// Each lane takes them from another wave in turn, its own included.
    Transposed,
}

/// The shape of a pipelined kernel. Its arguments are its input, its output and a trip count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pipeline {
    target: Target,
    waves: u32,
    buffers: u32,
    /// How many tiles are filled ahead of the one that is read.
    distance: u32,
    /// The instructions that fill one tile.
    parts: u32,
    /// The words that each lane moves with one of them.
    words: u32,
    transfer: Transfer,
    rotation: Rotation,
    schedule: Schedule,
    source: Source,
    /// There is none if it is an argument, which may be zero.
    trips: Option<u32>,
    /// Whether the lanes' places in a tile are permuted with an XOR, as against bank conflicts.
    is_swizzled: bool,
    /// Whether one instruction reads both parts.
    has_two_addresses: bool,
    /// Whether what a step reads is used only after its last barrier.
    uses_late: bool,
    /// Whether the tiles that are still on their way after the loop are read too.
    has_epilogue: bool,
    /// Whether the waves exchange their sums through the first buffer at the end.
    reuses_lds: bool,
}

/// The code of a pipeline. It has the waits for its copies, and lacks all other waits and nops.
#[derive(Clone, Debug)]
pub struct PipelineCode {
    /// The kernel.
    pub code: Code,
    /// The places of instructions that pick a buffer, each with a form that picks another.
    pub other_buffers: Vec<(usize, Inst)>,
}

/// Draws pipelines for one target.
#[derive(Clone, Debug)]
pub struct PipelineGenerator {
    target: Target,
    /// What the target has, with the words for each lane.
    transfers: Vec<(Transfer, u32)>,
}

impl PipelineGenerator {
    /// There is none for a target before gfx9, which has no global accesses.
    pub fn new(target: Target) -> Option<PipelineGenerator> {
        use Transfer::*;
        let all = [Staged, GlobalCopy, BufferCopy, AsyncCopy, TensorCopy];
        let sized = all.into_iter().flat_map(|transfer| [(transfer, 1), (transfer, 4)]);
        let exists =
            |&(transfer, words): &(Transfer, u32)| Inst::parse(&target, &writer::load(transfer, words, 0)).is_ok();
        target
            .has(Feature::GlobalAndScratch)
            .then(|| PipelineGenerator { target, transfers: sized.filter(exists).collect() })
    }

    /// The endless pipelines of a seed.
    pub fn into_pipelines(self, seed: u64) -> impl Iterator<Item = Pipeline> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        std::iter::repeat_with(move || self.draw(&mut rng))
    }

    /// A random pipeline.
    pub fn draw(&self, rng: &mut ChaCha8Rng) -> Pipeline {
        use {Rotation::*, Schedule::*, Source::*};
        fn pick<T: Copy>(rng: &mut ChaCha8Rng, all: &[T]) -> T {
            all[rng.random_range(0..all.len())]
        }
        loop {
            let (transfer, words) = pick(rng, &self.transfers);
            let pipeline = Pipeline {
                target: self.target,
                waves: pick(rng, &[2, 2, 4, 4, 8]),
                buffers: rng.random_range(2..=3),
                distance: rng.random_range(1..=2),
                parts: rng.random_range(1..=2),
                words,
                transfer,
                rotation: pick(rng, &[Counted, Toggled, Parity, Unrolled]),
                schedule: pick(rng, &[OneBarrier, FillsInBarrier, TwoBarriers, SignalsAhead, PingPong]),
                source: pick(rng, &[Neighbour, OtherHalf, Transposed]),
                trips: rng.random_bool(0.5).then(|| rng.random_range(1..=MOST_STEPS / 2)),
                is_swizzled: rng.random(),
                has_two_addresses: rng.random(),
                uses_late: rng.random(),
                has_epilogue: rng.random_bool(0.7),
                reuses_lds: rng.random_bool(0.3),
            };
            if pipeline.is_valid() {
                return pipeline;
            }
        }
    }
}

impl Pipeline {
    fn is_valid(&self) -> bool {
        let is_split = self.target.has(Feature::SplitBarriers);
        let suits_schedule = match self.schedule {
            Schedule::FillsInBarrier => is_split && self.distance + 1 < self.buffers,
            Schedule::SignalsAhead => is_split,
            _ => true,
        };
        suits_schedule
            && self.distance < self.buffers
            && (self.buffers == 2 || matches!(self.rotation, Rotation::Counted | Rotation::Unrolled))
            && (self.transfer != Transfer::TensorCopy || !self.is_swizzled)
            && (self.parts == 2 || !self.has_two_addresses)
            // Larger tiles show nothing more, and take longer.
            && self.waves * self.words <= 16
    }

    /// Pipelines that are one step simpler.
    pub fn smaller(&self) -> impl Iterator<Item = Pipeline> + use<> {
        let steps: [fn(&mut Pipeline); 15] = [
            |it| it.reuses_lds = false,
            |it| it.has_epilogue = false,
            |it| it.schedule = Schedule::OneBarrier,
            |it| it.rotation = if it.buffers == 2 { Rotation::Toggled } else { Rotation::Counted },
            |it| it.distance = 1,
            |it| it.buffers = 2,
            |it| it.has_two_addresses = false,
            |it| it.parts = 1,
            |it| it.words = 1,
            |it| it.is_swizzled = false,
            |it| it.uses_late = false,
            |it| it.source = Source::Neighbour,
            |it| it.waves = (it.waves / 2).max(2),
            |it| it.trips = it.trips.or(Some(MOST_STEPS / 2)),
            |it| it.trips = it.trips.map(|trips| (trips - 1).max(1)),
        ];
        let whole = *self;
        let take = move |step: fn(&mut Pipeline)| {
            let mut smaller = whole;
            step(&mut smaller);
            smaller
        };
        steps.into_iter().map(take).filter(move |it| *it != whole && it.is_valid())
    }

    /// The work-items of its workgroup.
    pub fn items(&self) -> u32 {
        self.waves * self.target.lanes()
    }

    fn part_bytes(&self) -> u32 {
        self.items() * self.words * 4
    }

    fn tile_bytes(&self) -> u32 {
        self.parts * self.part_bytes()
    }

    fn steps_per_trip(&self) -> u32 {
        if self.rotation == Rotation::Unrolled { self.buffers } else { 1 }
    }

    fn segments(&self) -> Segments {
        // A mutant may go one buffer too far.
        Segments { lds_bytes: (self.buffers + 1) * self.tile_bytes(), argument_bytes: ARGUMENT_BYTES }
    }

    /// The values of its third argument that are worth a launch, the largest first and the others from zero up.
    pub fn trip_counts(&self) -> Vec<u32> {
        let most = MOST_STEPS / self.steps_per_trip();
        self.trips.map_or_else(|| [most].into_iter().chain(0..most).collect(), |trips| vec![trips])
    }

    /// How many words of its input a launch may load.
    fn input_words(&self) -> u32 {
        // A staged transfer loads one tile more than it writes.
        let tiles = self.trip_counts()[0] * self.steps_per_trip() + self.distance + 1;
        tiles * self.tile_bytes() / 4
    }

    /// Its first argument.
    pub fn input(&self) -> Vec<u8> {
        (0..self.input_words()).map(input_word).flat_map(u32::to_le_bytes).collect()
    }

    /// What its second argument must hold after so many trips.
    pub fn output(&self, trips: u32) -> Vec<u8> {
        let (lanes, part_words) = (self.target.lanes(), self.part_bytes() / 4);
        let tiles = trips * self.steps_per_trip() + if self.has_epilogue { self.distance } else { 0 };
        let sum = |item: u32| {
            let source = match self.source {
                Source::Neighbour => item ^ lanes,
                Source::OtherHalf => item ^ (self.items() / 2),
                Source::Transposed => item % self.waves * lanes + item / self.waves,
            };
            let words = (0..tiles * self.parts).map(|part| input_word(part * part_words + source * self.words));
            words.fold(0, u32::wrapping_add)
        };
        let result = |item: u32| sum(if self.reuses_lds { item ^ lanes } else { item });
        (0..self.items()).map(result).flat_map(u32::to_le_bytes).collect()
    }

    /// Its instructions.
    pub fn code(&self) -> PipelineCode {
        writer::write(self)
    }

    /// A case file with `lines` for its code. Its comments hold a launch with so many trips.
    pub fn case_file(&self, lines: &str, trips: u32) -> String {
        let (target, items, words) = (&self.target, self.items(), self.input_words());
        let (head, tail) = (kernel::head(target), kernel::tail(target, self.segments()));
        let buffers = format!(r#"{{ random = {words}, dtype = "u32" }}, {{ zeros = {items}, dtype = "u32" }}"#);
        format!(
            "; TARGET {} workgroup={items}\n\
             ; A launch file for it needs its name for `code`, and:\n\
             ;   kernel = \"k\"\n\
             ;   grid = [{items}, 1, 1]\n\
             ;   workgroup = [{items}, 1, 1]\n\
             ;   args = [{buffers}, {{ u32 = {trips} }}]\n\
             {head}{lines}{tail}",
            target_words(target)
        )
    }
}

/// Words with so little pattern that no other tile or work-item has the same sum.
fn input_word(place: u32) -> u32 {
    let spread = (place + 1).wrapping_mul(0x9e37_79b1);
    (spread ^ spread >> 15).wrapping_mul(0x85eb_ca6b)
}
