//! The descriptor (D#) of a tensor copy, and the tile that it describes (AMD's CDNA5 guide, 10.11.2 to 10.11.4).

use std::ops::Range;

/// A field of the descriptor, whose four groups of SGPRs are operands of the instruction.
#[derive(Clone, Copy)]
pub struct DescriptorField {
    pub group: usize,
    pub first_bit: u32,
    pub width: u32,
}

const fn field(group: usize, first_bit: u32, width: u32) -> DescriptorField {
    DescriptorField { group, first_bit, width }
}

/// Zero switches the descriptor off.
pub const COUNT: DescriptorField = field(0, 0, 2);
const LONG_INDICES: DescriptorField = field(0, 30, 1);
const GATHER: DescriptorField = field(0, 31, 1);
const LDS_ADDRESS: DescriptorField = field(0, 32, 32);
pub(super) const GLOBAL_ADDRESS: DescriptorField = field(0, 64, 57);
pub(super) const TYPE: DescriptorField = field(0, 126, 2);
pub(super) const DATA_SIZE: DescriptorField = field(1, 16, 2);
const ATOMIC_BARRIER: DescriptorField = field(1, 18, 1);
const ITERATE: DescriptorField = field(1, 19, 1);
pub(super) const PAD: DescriptorField = field(1, 20, 1);
pub(super) const PAD_INTERVAL: DescriptorField = field(1, 22, 3);
pub(super) const PAD_AMOUNT: DescriptorField = field(1, 25, 7);
const BARRIER_ADDRESS: DescriptorField = field(1, 32, 16);
pub(super) const TENSOR_DIMS: [DescriptorField; RANK] =
    [field(1, 48, 32), field(1, 80, 32), field(2, 0, 32), field(2, 32, 32), field(3, 48, 32)];
pub(super) const TILE_DIMS: [DescriptorField; RANK] =
    [field(1, 112, 16), field(1, 128, 16), field(1, 144, 16), field(2, 112, 16), field(3, 80, 16)];
/// Those of the dimensions from the second on, in elements. The first has a stride of one.
pub(super) const STRIDES: [DescriptorField; RANK - 1] =
    [field(1, 160, 48), field(1, 208, 48), field(2, 64, 48), field(3, 0, 48)];
// An iterating descriptor has these in place of its fourth dimension.
const LDS_INCREMENT: DescriptorField = TENSOR_DIMS[3];
const GLOBAL_INCREMENT: DescriptorField = STRIDES[2];
const LAST_ITERATION: DescriptorField = TILE_DIMS[3];

pub(super) const RANK: usize = 5;

/// How a tile lies in LDS. Its rows follow each other, apart from padding.
#[derive(Clone, Copy)]
pub struct LdsTile {
    element_bytes: u64,
    /// In elements. Zero marks a dimension as unused; if that is the first, nothing is copied.
    dims: [u64; RANK],
    /// After each `run_bytes` of data, `gap_bytes` of LDS are passed over.
    run_bytes: u64,
    gap_bytes: u64,
    iterations: u64,
    /// From the data of one iteration to that of the next, before padding.
    iteration_bytes: u64,
}

impl LdsTile {
    /// Reads the fields that shape a tile. It gives `None` if `get` doesn't know one that matters.
    pub fn read(get: impl Fn(DescriptorField) -> Option<u64>, is_load: bool) -> Option<LdsTile> {
        let element_bytes = 1 << get(DATA_SIZE)?;
        let is_flat = TILE_DIMS[2..].iter().all(|&dim| get(dim) == Some(0)) && get(ITERATE) == Some(0);
        // Where rows are gathered, the last two groups hold their indices.
        let gathers = if is_flat { get(GATHER) == Some(1) } else { get(GATHER)? != 0 };
        let iterates = !gathers && get(ITERATE)? != 0;
        let rank = match () {
            _ if gathers => 2,
            _ if iterates => 3,
            _ => RANK,
        };
        let mut dims = [0; RANK];
        for (dim, &field) in dims.iter_mut().zip(&TILE_DIMS[..rank]) {
            *dim = get(field)?;
        }
        if gathers && dims[1] == 0 {
            dims[0] = 0;
        }
        // A store ignores the padding.
        let (run_bytes, gap_bytes) = match is_load && get(PAD)? != 0 {
            true => (8 << get(PAD_INTERVAL)?, 4 * (get(PAD_AMOUNT)? + 1)),
            false => (u64::MAX, 0),
        };
        let (iterations, iteration_bytes) =
            if iterates { (get(LAST_ITERATION)? + 1, get(LDS_INCREMENT)? * element_bytes) } else { (1, 0) };
        Some(LdsTile { element_bytes, dims, run_bytes, gap_bytes, iterations, iteration_bytes })
    }

    fn row_bytes(&self) -> u64 {
        self.dims[0] * self.element_bytes
    }

    fn row_count(&self) -> u64 {
        if self.dims[0] == 0 { 0 } else { self.dims[1..].iter().map(|&dim| dim.max(1)).product() }
    }

    /// How many bytes it copies.
    pub fn bytes(&self) -> u64 {
        self.row_bytes().saturating_mul(self.row_count()).saturating_mul(self.iterations)
    }

    /// Where the bytes `data` of the tile lie, counted from its address in LDS.
    pub(super) fn place(self, data: Range<u64>) -> impl Iterator<Item = Range<u64>> {
        let runs = if data.is_empty() { 0..0 } else { data.start / self.run_bytes..data.end.div_ceil(self.run_bytes) };
        runs.map(move |run| {
            let (first, gaps) = (run * self.run_bytes, run * self.gap_bytes);
            data.start.max(first) + gaps..data.end.min(first.saturating_add(self.run_bytes)) + gaps
        })
    }

    /// All the bytes of LDS that it covers, counted from its address.
    pub fn runs(self) -> impl Iterator<Item = Range<u64>> {
        let bytes = self.row_bytes().saturating_mul(self.row_count());
        let starts = (0..self.iterations).map(move |iteration| iteration * self.iteration_bytes);
        starts.flat_map(move |start| self.place(start..start.saturating_add(bytes)))
    }
}

/// One row of a tile.
pub(super) struct Row {
    /// Its bytes among those of the tile, before padding.
    pub data: Range<u64>,
    pub global_address: u64,
    /// How many of its first bytes lie inside the tensor. The others load zero and store nothing.
    pub bytes_inside: u64,
}

/// A descriptor of which every bit is known. A group that the instruction lacks is zero.
#[derive(Default)]
pub(super) struct Descriptor {
    pub groups: [[u32; 8]; 4],
}

impl Descriptor {
    fn get(&self, DescriptorField { group, first_bit, width }: DescriptorField) -> u64 {
        let words = self.groups[group][first_bit as usize / 32..].iter().take(3);
        let bits = words.rev().fold(0, |bits, &word| bits << 32 | u128::from(word));
        (bits >> (first_bit % 32)) as u64 & u64::MAX >> (64 - width)
    }

    pub fn is_off(&self) -> bool {
        self.get(COUNT) == 0
    }

    pub fn lds_address(&self) -> u64 {
        self.get(LDS_ADDRESS)
    }

    /// The barrier in LDS at which the copy arrives when it is complete.
    pub fn barrier_address(&self) -> Option<u32> {
        (self.get(ATOMIC_BARRIER) != 0).then(|| 8 * self.get(BARRIER_ADDRESS) as u32)
    }

    pub fn tile(&self, is_load: bool) -> LdsTile {
        LdsTile::read(|field| Some(self.get(field)), is_load).expect("every field is known")
    }

    /// The index of a gathered row. A row that the descriptor has no room for lies outside every tensor.
    fn gathered(&self, row: u64) -> u64 {
        let width = if self.get(LONG_INDICES) != 0 { 32 } else { 16 };
        match row * u64::from(width) {
            bit @ ..256 => self.get(field(2 + bit as usize / 128, bit as u32 % 128, width)),
            _ => u64::MAX,
        }
    }

    /// The rows of `tile`, in the order in which they are copied.
    pub fn rows(&self, tile: LdsTile) -> impl Iterator<Item = Row> {
        let (gathers, base) = (self.get(GATHER) != 0, self.get(GLOBAL_ADDRESS));
        let extents = TENSOR_DIMS.map(|field| self.get(field));
        let strides: [u64; RANK] = std::array::from_fn(|dim| if dim == 0 { 1 } else { self.get(STRIDES[dim - 1]) });
        let row = move |iteration: u64, number: u64| {
            let first_element = iteration * self.get(GLOBAL_INCREMENT);
            // The bounds count from the first iteration's corner of the tile, so a later one starts further in.
            let (mut position, mut left) = ([0; RANK], first_element);
            for dim in (0..RANK).rev().filter(|&dim| tile.dims[dim] != 0 && strides[dim] != 0) {
                (position[dim], left) = (left / strides[dim], left % strides[dim]);
            }
            let (mut element, mut is_inside, mut left) = (first_element, true, number);
            for dim in (1..RANK).filter(|&dim| tile.dims[dim] != 0) {
                let step = if gathers { self.gathered(number) } else { left % tile.dims[dim] };
                left /= tile.dims[dim];
                element = element.wrapping_add(step.wrapping_mul(strides[dim]));
                is_inside &= position[dim].saturating_add(step) < extents[dim];
            }
            let elements_inside = if is_inside { extents[0].saturating_sub(position[0]).min(tile.dims[0]) } else { 0 };
            let start = iteration * tile.iteration_bytes + number * tile.row_bytes();
            Row {
                data: start..start + tile.row_bytes(),
                global_address: base.wrapping_add(element.wrapping_mul(tile.element_bytes)),
                bytes_inside: elements_inside * tile.element_bytes,
            }
        };
        (0..tile.iterations).flat_map(move |iteration| (0..tile.row_count()).map(move |number| row(iteration, number)))
    }
}
