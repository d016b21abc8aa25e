//! Makes the descriptor of a tensor copy on the host, for a kernel that takes one as an argument.

use super::descriptor::{COUNT, DATA_SIZE, DescriptorField, GLOBAL_ADDRESS, PAD, PAD_AMOUNT, PAD_INTERVAL};
use super::descriptor::{RANK, STRIDES, TENSOR_DIMS, TILE_DIMS, TYPE};

/// Where each group starts among the bits of the four.
const GROUP_STARTS: [u32; 4] = [0, 128, 384, 512];
const IMAGE_TYPE: u64 = 2;

/// A tensor and the tile that a wave copies of it. Each list starts with the dimension whose elements are adjacent.
#[derive(Clone, Debug)]
pub struct TensorTile {
    /// That of its first element.
    pub address: u64,
    /// The size of one element: 1, 2, 4 or 8.
    pub element_bytes: u64,
    /// The elements of the tensor in each dimension.
    pub shape: Vec<u64>,
    /// The elements from one to the next in each dimension but the first.
    pub strides: Vec<u64>,
    /// The elements of the tile in each dimension.
    pub tile: Vec<u64>,
    /// In LDS, each run of so many bytes is followed by a gap of so many.
    pub padding: Option<(u64, u64)>,
}

impl TensorTile {
    /// The four groups of its descriptor, with an address in LDS of zero. `None` if a descriptor can't describe it.
    pub fn descriptor(&self) -> Option<[u8; 80]> {
        let log2 = |number: u64| number.is_power_of_two().then(|| u64::from(number.ilog2()));
        let rank = self.shape.len();
        if !(1..=RANK).contains(&rank) || self.tile.len() != rank || self.strides.len() != rank - 1 {
            return None;
        }
        let mut fields = vec![(COUNT, 1), (TYPE, IMAGE_TYPE), (GLOBAL_ADDRESS, self.address)];
        fields.push((DATA_SIZE, log2(self.element_bytes)?));
        for (places, values) in [(&TENSOR_DIMS[..], &self.shape), (&STRIDES, &self.strides), (&TILE_DIMS, &self.tile)] {
            fields.extend(places.iter().copied().zip(values.iter().copied()));
        }
        if let Some((run_bytes, gap_bytes)) = self.padding {
            fields.extend([
                (PAD, 1),
                (PAD_INTERVAL, log2(run_bytes / 8)?),
                (PAD_AMOUNT, (gap_bytes / 4).checked_sub(1)?),
            ]);
        }
        let mut bytes = [0; 80];
        for (DescriptorField { group, first_bit, width }, value) in fields {
            if value >> width != 0 {
                return None;
            }
            for bit in (0..width).filter(|bit| value >> bit & 1 != 0).map(|bit| GROUP_STARTS[group] + first_bit + bit) {
                bytes[bit as usize / 8] |= 1 << (bit % 8);
            }
        }
        Some(bytes)
    }
}
