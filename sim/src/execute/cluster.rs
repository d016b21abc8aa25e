//! How a grid falls into clusters of workgroups, and what a wave is told of its own (AMD's CDNA5 guide, 2.3).

/// The most workgroups in one cluster.
pub const LARGEST_CLUSTER: u32 = 16;

/// The position of the item with this number in a box of `size`. X runs fastest.
pub fn position_at(number: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [number % width, number / width % height, number / width / height]
}

/// The inverse of [`position_at`].
pub fn number_of([x, y, z]: [u32; 3], [width, height, _]: [u32; 3]) -> u32 {
    x + width * (y + height * z)
}

/// The clusters of a launch. In a launch with none, each workgroup counts as a cluster of one.
#[derive(Clone, Copy)]
pub struct Clusters {
    /// The workgroups of a cluster in each dimension.
    pub shape: [u32; 3],
    /// Those of the grid, which are a multiple of that.
    pub workgroups: [u32; 3],
}

impl Clusters {
    /// How many workgroups a cluster has.
    pub fn size(self) -> u32 {
        self.shape.iter().product()
    }

    fn counts(self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.workgroups[axis] / self.shape[axis])
    }

    /// The position in the grid of a workgroup's cluster, and the workgroup's position in that.
    pub fn locate(self, workgroup: [u32; 3]) -> ([u32; 3], [u32; 3]) {
        let axes = [0, 1, 2];
        (axes.map(|axis| workgroup[axis] / self.shape[axis]), axes.map(|axis| workgroup[axis] % self.shape[axis]))
    }

    /// The number of the cluster that has the workgroup with this number.
    pub fn of_workgroup(self, number: u32) -> u32 {
        number_of(self.locate(position_at(number, self.workgroups)).0, self.counts())
    }

    /// The number of the workgroup that starts after `started` others. Those of a cluster follow each other.
    pub fn dispatched(self, started: u32) -> u32 {
        let cluster = position_at(started / self.size(), self.counts());
        let member = position_at(started % self.size(), self.shape);
        number_of([0, 1, 2].map(|axis| cluster[axis] * self.shape[axis] + member[axis]), self.workgroups)
    }

    /// The numbers of the workgroups of a cluster, in the order in which they start.
    pub fn members(self, cluster: u32) -> impl Iterator<Item = u32> {
        (0..self.size()).map(move |member| self.dispatched(cluster * self.size() + member))
    }

    /// What `ttmp6` holds: four bits each for the position in the cluster, for its last position and its last number.
    pub fn position_word(self, workgroup: [u32; 3]) -> u32 {
        let last = self.shape.map(|count| count - 1);
        let fields = self.locate(workgroup).1.into_iter().chain(last).chain([self.size() - 1]);
        fields.rev().fold(0, |word, field| word << 4 | field)
    }

    /// What IB_STS2 holds: an id of the cluster from 1 to 15, and the workgroup's number in it. Outside one it is zero.
    pub fn status_word(self, workgroup: [u32; 3]) -> u32 {
        let (cluster, member) = self.locate(workgroup);
        let id = 1 + number_of(cluster, self.counts()) % 15;
        if self.size() == 1 { 0 } else { number_of(member, self.shape) << 21 | id << 6 }
    }
}
