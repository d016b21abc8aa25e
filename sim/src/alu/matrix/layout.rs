//! Where the elements of a matrix instruction's operands are.

use decoder::isa::Matrix;
use decoder::{Feature, Target};

/// Where a run of elements starts. The next rows of A, and the next columns of B, C and D, are in the next lanes.
#[derive(Clone, Copy, Debug)]
pub struct ElementPosition {
    pub lane: u8,
    /// The element's number among those that the lane holds.
    pub item: u8,
}

/// One row of the result.
#[derive(Clone, Copy, Debug)]
pub struct Row {
    /// What is added to the lanes of A.
    pub a_lane: u8,
    /// Which set of 16 rows of A it is in. Each set has registers of its own, and its scales in lanes of their own.
    pub a_set: u8,
    pub spot: ElementPosition,
}

/// How an index is dealt out: `run` consecutive values to each of `groups` groups of lanes in turn.
#[derive(Clone, Copy)]
struct LaneDistribution {
    run: u8,
    groups: u8,
    /// The lanes from one group to the next.
    stride: u8,
    /// Whether the two middle groups of four change places.
    crossed: bool,
}

impl LaneDistribution {
    fn spot(self, index: u8) -> ElementPosition {
        let group = index / self.run % self.groups;
        let group = if self.crossed { group % 2 * 2 + group / 2 } else { group };
        ElementPosition {
            lane: group * self.stride,
            item: index % self.run + index / self.run / self.groups * self.run,
        }
    }
}

/// The layout of one instruction.
#[derive(Clone, Debug)]
pub struct Layout {
    /// For each k; in a sparse A, for each k that is stored.
    pub a: Box<[ElementPosition]>,
    /// Where the index of each of those is, if A is sparse. An item has two bits.
    pub indices: Box<[ElementPosition]>,
    /// For each k.
    pub b: Box<[ElementPosition]>,
    /// The rows of each block. Block `n` finds its B `n` times the columns further on.
    pub blocks: Box<[Box<[Row]>]>,
}

/// What decides a layout besides the target.
#[derive(Clone, Copy)]
pub struct Shape {
    pub matrix: Matrix,
    /// The bits of an element of A and of B.
    pub widths: [u32; 2],
    pub is_sparse: bool,
    /// Whether the formats of A and B are chosen by fields.
    pub is_mixed: bool,
}

impl Shape {
    fn layout(self, [a, b]: [LaneDistribution; 2], blocks: u8, rows: u8, row: impl Fn(u8, u8) -> Row) -> Layout {
        let packing = 1 + u8::from(self.is_sparse);
        let a: Box<[_]> =
            (0..self.matrix.k / packing).map(|k| LaneDistribution { run: a.run / packing, ..a }.spot(k)).collect();
        Layout {
            indices: a.clone(),
            a,
            b: (0..self.matrix.k).map(|k| b.spot(k)).collect(),
            blocks: (0..blocks).map(|block| (0..rows).map(|i| row(block, i)).collect()).collect(),
        }
    }

    /// `a_block` gives the block whose A a block uses.
    pub fn mfma(self, a_block: impl Fn(u8) -> u8) -> Layout {
        let Matrix { m, n, k, blocks, .. } = self.matrix;
        let (stride, groups) = (m * blocks, 64 / (m * blocks));
        let mut deals = [LaneDistribution { run: k / groups, groups, stride, crossed: false }; 2];
        for (side, (deal, width)) in deals.iter_mut().zip(self.widths).enumerate() {
            // Eight registers are dealt out as two times four.
            if u32::from(deal.run) * width == 256 && !(self.is_sparse && side == 0) {
                deal.run /= 2;
            }
        }
        let is_double = self.widths[0] == 64;
        self.layout(deals, blocks, m, |block, i| {
            let spot = match is_double {
                true => ElementPosition { lane: 16 * (i % 4) + n * block, item: i / 4 },
                false => LaneDistribution { run: 4, groups: 64 / n, stride: n, crossed: false }.spot(block * m + i),
            };
            Row { a_lane: m * a_block(block) + i, a_set: 0, spot }
        })
    }

    pub fn wmma(self, target: &Target) -> Layout {
        let (k, groups) = (self.matrix.k, if target.is_wave64() { 4 } else { 2 });
        if target.has(Feature::CopiedWmmaInputs) {
            // Each group of 16 lanes computes every second or fourth row, from its own copy of A and of B.
            let whole = LaneDistribution { run: k, groups: 1, stride: 0, crossed: false };
            return self.layout([whole; 2], groups, 16 / groups, |group, item| Row {
                a_lane: 16 * group + item * groups + group,
                a_set: 0,
                spot: ElementPosition { lane: 16 * group, item },
            });
        }
        let is_long_sparse = self.is_sparse && u32::from(k) * self.widths[1] == 1024;
        let deal = |side: usize| {
            let width = self.widths[side];
            // An operand that fills only 32 lanes stays in the first 32.
            let stored = (u32::from(k) * width) >> u32::from(self.is_sparse && side == 0);
            let groups = groups.min((stored / 32) as u8);
            let run = match width {
                8 if self.is_mixed => 16,
                _ if self.is_mixed => 32,
                _ if is_long_sparse => k / 4,
                16 if self.is_sparse => 8,
                _ => k / groups,
            };
            LaneDistribution { run, groups, stride: 16, crossed: groups == 4 && width < 16 }
        };
        let rows = LaneDistribution { run: 16 / groups, groups, stride: 16, crossed: groups == 4 };
        let row = |_, i: u8| Row { a_lane: i % 16, a_set: i / 16, spot: rows.spot(i) };
        let mut layout = self.layout([deal(0), deal(1)], 1, self.matrix.m, row);
        if is_long_sparse {
            // The first 16 lanes have the indices of the first half of a row, though they hold two quarters of it.
            let halves = LaneDistribution { run: k / 4, groups, stride: 16, crossed: false };
            layout.indices = (0..k / 2).map(|stored| halves.spot(stored)).collect();
        }
        layout
    }
}
