//! The HSA launch ABI: the packet, the arguments in memory, and the registers that a wave starts with.

use super::cluster::{Clusters, number_of, position_at};
use super::code::Code;
use super::kernel::Kernel;
use super::memory::{self, HOSTCALL, KERNARG, Layout, PACKET, PRIVATE_APERTURE, QUEUE, SCRATCH, SHARED_APERTURE};
use super::signature::{Argument, MAX_KERNARG_BYTES, Mismatch, Parameter, ParameterKind, Signature};
use super::{WaitProgress, WaveId, WaveState};
use crate::alu::{Lanes, Registers};
use analysis::flow::InstIndex;
use decoder::descriptor::{SystemSgpr, UserSgpr};
use decoder::{Descriptor, Feature, Reg, Target};
use hardware::occupancy::{Capacity, Demand, Occupancy};
use std::ops::Range;

/// What registers, LDS and scratch hold before they are written. It is a NaN, and no valid address.
pub const UNSET: u32 = 0xffff_dead;

/// The stack of a work-item whose kernel can't say how much it needs.
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;
const MAX_PRIVATE_BYTES: u32 = 256 << 10;
/// As on a chip, fewer workgroups are resident when their scratch would be more than this.
const MOST_SCRATCH_BYTES: u64 = 1 << 30;
/// Where the chips before gfx9 find the upper halves of the two apertures in the queue.
const QUEUE_APERTURES: usize = 0x40;
/// The part of the queue that holds, in a cooperative launch, what the device library needs for a barrier of the grid.
const GRID_SYNC: Range<usize> = 0xc0..0xf0;

/// Makes LDS or scratch look as if nothing had written it.
pub fn fill_unset(bytes: &mut [u8]) {
    let (words, rest) = bytes.as_chunks_mut();
    words.fill(UNSET.to_le_bytes());
    rest.fill(u8::MAX);
}

/// Whether the word of LDS or scratch around `byte` looks as if nothing had written it.
pub fn is_unset(bytes: &[u8], byte: usize) -> bool {
    bytes[byte & !3..].first_chunk() == Some(&UNSET.to_le_bytes())
}

fn halves(value: u64) -> [u32; 2] {
    [value as u32, (value >> 32) as u32]
}

/// What a kernel is started with.
#[derive(Clone, Debug)]
pub struct Dispatch<'a> {
    /// The work-items in each dimension.
    pub grid: [u32; 3],
    /// Those of one workgroup.
    pub workgroup: [u32; 3],
    /// The LDS of a workgroup beyond what the kernel states.
    pub lds_bytes: u32,
    /// The explicit arguments, in order.
    pub arguments: Vec<Argument<'a>>,
}

impl Dispatch<'_> {
    /// How many of its arguments bring a buffer with them.
    pub(crate) fn buffers(&self) -> usize {
        self.arguments.iter().filter(|argument| matches!(argument, Argument::Buffer(_))).count()
    }
}

/// All that is the same for every wave of a launch.
pub struct LaunchSetup<'a> {
    target: Target,
    descriptor: Descriptor,
    grid: [u32; 3],
    workgroup: [u32; 3],
    /// The workgroups in each dimension.
    pub workgroups: [u32; 3],
    pub clusters: Clusters,
    pub lds_bytes: u32,
    pub private_bytes: u32,
    pub kernarg: Vec<u8>,
    pub packet: [u8; 64],
    pub queue: [u8; 256],
    pub writable_queue: Range<u64>,
    /// What the explicit arguments are passed as.
    pub parameters: Vec<Parameter>,
    /// The buffers that exist before the launch.
    pub layout: Layout,
    /// The other buffers, each with the index of its argument.
    pub buffers: Vec<(usize, &'a [u8])>,
    /// The registers before anything that depends on the wave.
    pub registers: Registers,
}

impl<'a> LaunchSetup<'a> {
    /// The buffers among the arguments get the addresses after those of `layout`.
    pub fn new(code: &Code, dispatch: &Dispatch<'a>, layout: Layout) -> Result<LaunchSetup<'a>, Mismatch> {
        let kernel = code.kernel;
        let (target, descriptor, &Dispatch { grid, workgroup, .. }) =
            (kernel.graph.target, kernel.descriptor, dispatch);
        if grid.contains(&0) || workgroup.contains(&0) {
            return Err(Mismatch::Empty);
        }
        let product = |sizes: [u32; 3]| sizes.iter().fold(1_u64, |all, &size| all.saturating_mul(size.into()));
        let workgroups = [0, 1, 2].map(|axis| grid[axis].div_ceil(workgroup[axis]));
        Mismatch::limit("the size of a workgroup", product(workgroup), Target::LARGEST_WORKGROUP)?;
        Mismatch::limit("the number of workgroups", product(workgroups), u32::MAX)?;
        let clusters = Clusters { shape: kernel.bounds.cluster(&target, grid, workgroup)?, workgroups };
        if target.has(Feature::ArchitectedIds) {
            Mismatch::limit("the number of workgroups in y or z", workgroups[1].max(workgroups[2]), 1_u32 << 16)?;
        }
        let fixed_private = descriptor.private_segment_bytes();
        Mismatch::limit("the scratch of a work-item", fixed_private, MAX_PRIVATE_BYTES)?;
        let stack = if descriptor.uses_dynamic_stack() { DYNAMIC_STACK_BYTES } else { 0 };
        let mut setup = LaunchSetup {
            target,
            descriptor,
            grid,
            workgroup,
            workgroups,
            clusters,
            lds_bytes: 0,
            private_bytes: (fixed_private + stack).next_multiple_of(4),
            kernarg: Vec::new(),
            packet: [0; 64],
            queue: [0; 256],
            writable_queue: 0..0,
            parameters: Vec::new(),
            layout,
            buffers: Vec::new(),
            registers: code.registers.clone(),
        };
        let stated = descriptor.kernarg_bytes();
        let implied = || Signature::implied(&kernel.name, &dispatch.arguments, stated);
        let signature = kernel.signature.clone().map_or_else(implied, Ok)?;
        signature.check(&dispatch.arguments)?;
        kernel.bounds.check(grid, workgroup)?;
        setup.pass_arguments(&signature, dispatch)?;
        setup.parameters = signature.explicit;
        setup.fill_packet_and_queue();
        setup.fill_user_registers();
        Ok(setup)
    }

    /// Makes the launch a cooperative one, whose workgroups may all meet at a barrier.
    pub fn cooperate(&mut self, kernel: &Kernel) {
        let [low, high] = halves(self.grid.iter().fold(1_u64, |all, &size| all.saturating_mul(size.into())));
        // No other grid, and its number; the grids; the work-items before it and in all; a semaphore; its workgroups.
        let words = [0, 0, 0, 1, 0, 0, low, high, 0, 0, self.workgroup_count() as u32, 0];
        self.queue[GRID_SYNC].copy_from_slice(words.map(u32::to_le_bytes).as_flattened());
        self.writable_queue = GRID_SYNC.start as u64..GRID_SYNC.end as u64;
        let is_pointer =
            |it: &&Parameter| matches!(&it.kind, ParameterKind::Other(kind) if kind == "hidden_multigrid_sync_arg");
        for parameter in kernel.signature.iter().flat_map(|it| &it.hidden).filter(is_pointer).filter(|it| it.size == 8)
        {
            self.kernarg[parameter.offset as usize..][..8]
                .copy_from_slice(&(QUEUE + GRID_SYNC.start as u64).to_le_bytes());
        }
        self.fill_user_registers();
    }

    /// The position in the grid of the workgroup with this number. X runs fastest.
    pub fn workgroup_at(&self, number: u32) -> [u32; 3] {
        position_at(number, self.workgroups)
    }

    /// The inverse of [`LaunchSetup::workgroup_at`].
    pub fn workgroup_number(&self, position: [u32; 3]) -> u32 {
        number_of(position, self.workgroups)
    }

    fn pass_arguments(&mut self, signature: &Signature, dispatch: &Dispatch<'a>) -> Result<(), Mismatch> {
        Mismatch::limit("the size of the arguments", signature.kernarg_bytes, MAX_KERNARG_BYTES)?;
        let ends = signature.explicit.iter().chain(&signature.hidden).map(|it| it.offset + it.size);
        // Compilers widen loads of arguments, which a runtime aligns and pads.
        let mut kernarg = vec![0; ends.fold(signature.kernarg_bytes, u32::max).next_multiple_of(64) as usize];
        let mut put = |offset: u32, size: u32, bytes: &[u8]| {
            kernarg[offset as usize..][..size as usize].iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
        };
        let fixed_lds = self.descriptor.group_segment_bytes();
        let mut lds_end = u64::from(fixed_lds) + u64::from(dispatch.lds_bytes);
        for (index, (parameter, argument)) in signature.explicit.iter().zip(&dispatch.arguments).enumerate() {
            match (argument, &parameter.kind) {
                (&Argument::Buffer(bytes), _) => {
                    Mismatch::limit_buffer(bytes.len())?;
                    Mismatch::limit("the number of buffers", self.buffers.len() as u64 + 1, memory::MAX_BUFFERS)?;
                    put(
                        parameter.offset,
                        8,
                        &memory::buffer_address(self.layout.buffers() + self.buffers.len()).to_le_bytes(),
                    );
                    self.buffers.push((index, bytes));
                }
                (Argument::Pointer(address), _) => put(parameter.offset, 8, &address.to_le_bytes()),
                (Argument::Value(bytes, _), _) => put(parameter.offset, parameter.size, bytes),
                (&Argument::Local(size), kind) => {
                    let align = if let &ParameterKind::Local(align) = kind { align } else { 1 };
                    let start = lds_end.next_multiple_of(align.into());
                    put(parameter.offset, 4, &start.to_le_bytes());
                    lds_end = start + u64::from(size);
                }
            }
        }
        Mismatch::limit("the LDS of a workgroup", lds_end, Capacity::of(&self.target).workgroup_lds_bytes)?;
        self.lds_bytes = lds_end as u32;
        for parameter in &signature.hidden {
            if let ParameterKind::Other(kind) = &parameter.kind {
                put(parameter.offset, parameter.size, &self.hidden(kind, self.lds_bytes - fixed_lds).to_le_bytes());
            }
        }
        self.kernarg = kernarg;
        Ok(())
    }

    /// The value of a hidden argument. Those that point to other services of a runtime than hostcalls are null.
    fn hidden(&self, kind: &str, dynamic_lds: u32) -> u64 {
        let (name, last) = kind.trim_start_matches("hidden_").rsplit_once('_').unwrap_or_default();
        match (name, last, ["x", "y", "z"].iter().position(|&axis| axis == last)) {
            ("block_count", _, Some(axis)) => (self.grid[axis] / self.workgroup[axis]).into(),
            ("group_size", _, Some(axis)) => self.workgroup[axis].into(),
            ("remainder", _, Some(axis)) => (self.grid[axis] % self.workgroup[axis]).into(),
            ("grid", "dims", _) => self.dimensions().into(),
            ("dynamic_lds", "size", _) => dynamic_lds.into(),
            ("private", "base", _) => PRIVATE_APERTURE >> 32,
            ("shared", "base", _) => SHARED_APERTURE >> 32,
            ("queue", "ptr", _) => QUEUE,
            ("hostcall", "buffer", _) => HOSTCALL,
            _ => 0,
        }
    }

    fn dimensions(&self) -> u32 {
        (0..3).rfind(|&axis| self.grid[axis] > 1 || self.workgroup[axis] > 1).map_or(1, |axis| axis as u32 + 1)
    }

    fn fill_packet_and_queue(&mut self) {
        const KERNEL_DISPATCH: u32 = 2;
        let ([x, y, z], [width, height, depth], [low, high]) = (self.workgroup, self.grid, halves(KERNARG));
        let head = [KERNEL_DISPATCH | self.dimensions() << 16, x | y << 16, z];
        let rest = [width, height, depth, self.private_bytes, self.lds_bytes, 0, 0, low, high];
        for (to, word) in self.packet.as_chunks_mut().0.iter_mut().zip(head.into_iter().chain(rest)) {
            *to = word.to_le_bytes();
        }
        let apertures = SHARED_APERTURE >> 32 | PRIVATE_APERTURE;
        self.queue[QUEUE_APERTURES..][..8].copy_from_slice(&apertures.to_le_bytes());
    }

    /// The descriptor through which buffer instructions reach scratch: swizzled by words, and indexed by lane.
    fn scratch_resource(&self) -> [u32; 4] {
        const SWIZZLE: u32 = 1 << 31;
        const IDENTITY_AND_ADD_TID: u32 = 0xfac | 1 << 23;
        let index_stride = if self.target.is_wave64() { 3 << 21 } else { 2 << 21 };
        const DATA_FORMAT_32: u32 = 4 << 15;
        const ELEMENT_SIZE_4: u32 = 1 << 19;
        const FORMAT_32_UINT_UNCHECKED: u32 = 20 << 12 | 1 << 24 | 2 << 28;
        let own = match () {
            _ if self.target.has(Feature::UnifiedFormats) => FORMAT_32_UINT_UNCHECKED,
            _ if !self.target.has(Feature::SwizzleElementSize) => 0,
            _ if self.target.has(Feature::LongLaneStride) => ELEMENT_SIZE_4,
            _ => DATA_FORMAT_32 | ELEMENT_SIZE_4,
        };
        let [low, high] = halves(SCRATCH);
        [low, high | SWIZZLE, u32::MAX, IDENTITY_AND_ADD_TID | index_stride | own]
    }

    fn fill_user_registers(&mut self) {
        let has_offsets = !self.target.has(Feature::FlatScratchPointer);
        let flat_scratch = if has_offsets { [0, self.private_bytes] } else { halves(SCRATCH) };
        let offered: [(UserSgpr, &[u32]); _] = [
            (UserSgpr::PrivateSegmentBuffer, &self.scratch_resource()),
            (UserSgpr::DispatchPtr, &halves(PACKET)),
            (UserSgpr::QueuePtr, &halves(QUEUE)),
            (UserSgpr::KernargSegmentPtr, &halves(KERNARG)),
            (UserSgpr::DispatchId, &[0, 0]),
            (UserSgpr::FlatScratchInit, &flat_scratch),
            (UserSgpr::PrivateSegmentSize, &[self.private_bytes]),
        ];
        let asked =
            offered.into_iter().filter(|&(which, _)| self.descriptor.has_user_sgpr(which)).flat_map(|(_, words)| words);
        let arguments = self.kernarg.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word));
        let words = self.descriptor.preloaded_words();
        let preloaded = arguments.skip(words.start).take(words.len());
        for (number, word) in (0..Reg::VCC_LO.0).zip(asked.copied().chain(preloaded)) {
            self.registers.set_scalar(Reg::sgpr(number), word);
        }
        self.registers.mode = self.descriptor.initial_mode(&self.target);
    }

    /// The scratch of one wave.
    pub fn scratch_bytes(&self) -> u32 {
        self.private_bytes * self.registers.lane_count() as u32
    }

    /// The bytes from the scratch of one wave to that of the next.
    pub fn scratch_stride(&self) -> u32 {
        self.scratch_bytes().next_multiple_of(1024)
    }

    /// The workgroups of the whole grid.
    pub fn workgroup_count(&self) -> u64 {
        self.workgroups.iter().map(|&count| u64::from(count)).product()
    }

    /// How many workgroups a chip of this many compute units holds at a time. They are whole clusters.
    pub fn resident_workgroups(&self, units: u32) -> u32 {
        let by_units = u64::from(units.max(1)) * u64::from(self.occupancy().workgroups);
        let by_scratch = MOST_SCRATCH_BYTES / (u64::from(self.scratch_stride()) * u64::from(self.most_waves())).max(1);
        let (room, cluster_size) = (self.workgroup_count().min(by_units).min(by_scratch) as u32, self.clusters.size());
        (room / cluster_size).max(1) * cluster_size
    }

    /// How many named barriers a workgroup has.
    pub fn named_barriers(&self) -> u8 {
        self.descriptor.named_barriers(&self.target)
    }

    /// The waves of a whole workgroup.
    pub fn most_waves(&self) -> u32 {
        self.workgroup.iter().product::<u32>().div_ceil(self.registers.lane_count() as u32)
    }

    /// The waves of the whole grid, with a partial workgroup counted as a whole one.
    pub fn wave_count(&self) -> u64 {
        self.workgroup_count() * u64::from(self.most_waves())
    }

    /// What one compute unit holds at a time.
    pub fn occupancy(&self) -> Occupancy {
        let demand = Demand::stated(&self.target, &self.descriptor);
        Occupancy::of(&self.target, Demand { workgroup_waves: self.most_waves(), lds_bytes: self.lds_bytes, ..demand })
    }

    /// The size of a workgroup, which is smaller at the far edges of the grid.
    fn extent(&self, workgroup: [u32; 3]) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.workgroup[axis].min(self.grid[axis] - workgroup[axis] * self.workgroup[axis]))
    }

    pub fn waves(&self, workgroup: [u32; 3]) -> u32 {
        self.extent(workgroup).iter().product::<u32>().div_ceil(self.registers.lane_count() as u32)
    }

    /// Gives a wave slot the state in which the wave `id` starts, at the instruction `entry`.
    pub fn start(&self, wave: &mut WaveState, id: WaveId, entry: InstIndex) {
        (wave.id, wave.pc, wave.progress) = (id, entry, WaitProgress::default());
        wave.flat_scratch = if self.target.has(Feature::ArchitectedScratch) { wave.scratch.address } else { 0 };
        (wave.cluster_status, wave.cluster_completions) = (self.clusters.status_word(id.workgroup), 0);
        fill_unset(&mut wave.scratch.bytes);
        self.start_registers(&mut wave.registers, id, wave.scratch.address);
    }

    /// Writes the registers that a wave starts with. Its scratch is at `scratch`.
    fn start_registers(&self, registers: &mut Registers, id: WaveId, scratch: u64) {
        registers.copy_from(&self.registers);
        // In a cluster, the ids in the grid are those of the cluster.
        let ([x, y, z], wave) = (self.clusters.locate(id.workgroup).0, u32::from(id.wave));
        set_work_items(registers, &self.target, self.extent(id.workgroup), self.descriptor.workitem_dimensions(), wave);
        if self.target.has(Feature::ArchitectedIds) {
            let in_cluster = self.clusters.position_word(id.workgroup);
            for (number, word) in (6..).zip([in_cluster, y | z << 16, architected_wave_id(wave), x]) {
                registers.set_scalar(Reg(Reg::TTMP0.0 + number), word);
            }
            let of_one_lane = scratch / registers.lane_count() as u64;
            registers.set_pair(Reg::SCRATCH_BASE_LO, PRIVATE_APERTURE | of_one_lane & !3);
            return;
        }
        let info = workgroup_info(&self.target, wave, self.waves(id.workgroup));
        let offered = [
            (SystemSgpr::WorkgroupIdX, x),
            (SystemSgpr::WorkgroupIdY, y),
            (SystemSgpr::WorkgroupIdZ, z),
            (SystemSgpr::WorkgroupInfo, info),
            (SystemSgpr::PrivateSegmentWavefrontOffset, (scratch - SCRATCH) as u32),
        ];
        let asked = offered.into_iter().filter(|&(which, _)| self.descriptor.has_system_sgpr(&self.target, which));
        for (number, (_, word)) in (self.descriptor.user_sgprs(&self.target)..).zip(asked) {
            registers.set_scalar(Reg::sgpr(number), word);
        }
    }
}

/// Gives one wave of a workgroup of this `extent` its EXEC, and its work-items' ids in the first `dimensions`.
pub fn set_work_items(registers: &mut Registers, target: &Target, extent: [u32; 3], dimensions: u8, wave: u32) {
    let ([width, height, depth], lanes) = (extent, registers.lane_count() as u32);
    let first = wave * lanes;
    let count = lanes.min(width * height * depth - first);
    registers.set_pair(Reg::EXEC_LO, u64::MAX >> (64 - count));
    let mut ids = [Lanes::ZERO; 3];
    let mut at = [first % width, first / width % height, first / width / height];
    for lane in 0..count as usize {
        (0..3).for_each(|axis| ids[axis].0[lane] = at[axis]);
        at = match at {
            [x, y, z] if x + 1 < width => [x + 1, y, z],
            [_, y, z] if y + 1 < height => [0, y + 1, z],
            [.., z] => [0, 0, z + 1],
        };
    }
    let is_packed = target.has(Feature::PackedIds);
    for (axis, ids) in (0..dimensions.into()).zip(&ids) {
        if is_packed && axis > 0 {
            let packed = &mut registers.vector_mut(Reg::VGPR0).0;
            packed.iter_mut().zip(ids.0).for_each(|(packed, id)| *packed |= id << (10 * axis));
        } else {
            *registers.vector_mut(Reg::vgpr(axis)) = *ids;
        }
    }
}

/// What `ttmp8` holds on a chip with architected ids.
pub fn architected_wave_id(wave: u32) -> u32 {
    const HAS_Y_AND_Z: u32 = 1 << 30;
    HAS_Y_AND_Z | wave << 25
}

/// What the system SGPR that describes the workgroup holds in one of its `waves`.
pub fn workgroup_info(target: &Target, wave: u32, waves: u32) -> u32 {
    let wave_id = if target.has(Feature::HighWaveId) { wave << 20 } else { wave << 6 };
    u32::from(wave == 0) << 31 | wave_id | waves
}

/// The registers that the descriptor asks for, with nothing written yet.
pub(super) fn allocate(kernel: &Kernel) -> Registers {
    let target = &kernel.graph.target;
    let total = kernel.descriptor.vector_registers(target);
    let uses_agprs = kernel.graph.insts.iter().flat_map(|inst| inst.accesses()).any(|it| it.regs().first.is_agpr());
    let (vgprs, agprs) = match (uses_agprs, target.has(Feature::UnifiedAgprs)) {
        (true, true) => {
            let vgprs = total.min(kernel.descriptor.accum_offset());
            (vgprs, total - vgprs)
        }
        (true, false) => (total, total),
        (false, _) => (total, 0),
    };
    let mut registers = Registers::new(target, vgprs, agprs);
    (0..Reg::SCC.0).for_each(|number| registers.set_scalar(Reg(number), UNSET));
    for reg in (0..vgprs).map(Reg::vgpr).chain((0..agprs.min(256)).map(Reg::agpr)) {
        *registers.vector_mut(reg) = Lanes([UNSET; 64]);
    }
    (registers.shared_base, registers.private_base) = (SHARED_APERTURE, PRIVATE_APERTURE);
    registers
}
