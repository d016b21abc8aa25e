//! What the device says of itself: as a `hipDeviceAttribute_t`, and in the two layouts of `hipDeviceProp_t`.

use scenarios::device::Properties;

/// The structure up to HIP 5, or from HIP 6 on.
#[derive(Clone, Copy)]
pub enum Layout {
    R0000,
    R0600,
}

/// It stands for an attribute or a field that doesn't exist.
const NONE: usize = usize::MAX;
const LARGEST_WORKGROUP: u64 = 1024;
/// The bits of `hipDeviceArch_t`: all but funnel shifts, surfaces and dynamic parallelism.
const ARCH_FEATURES: u64 = 0b0_1011_0111_1111_1111;
const WALL_CLOCK_KHZ: u64 = 100_000;

/// For each property: the number of its attribute, its offset in each layout, its size there, and its value. Any other is zero.
#[rustfmt::skip]
fn rows(chip: &Properties) -> [(usize, [usize; 2], usize, u64); 46] {
    let int_max = i32::MAX as u64;
    let workgroups = chip.threads_per_multiprocessor / chip.wave_size;
    [
        (84,    [256, 288],   8, chip.memory_bytes),                        // totalGlobalMem
        (74,    [264, 296],   8, chip.lds_bytes.into()),                    // sharedMemPerBlock
        (75,    [NONE, 696],  8, chip.lds_bytes.into()),                    // sharedMemPerBlockOptin
        (76,    [NONE, 640],  8, chip.lds_bytes_per_multiprocessor.into()), // sharedMemPerMultiprocessor
        (10002, [376, 1416],  8, chip.lds_bytes_per_multiprocessor.into()), // maxSharedMemoryPerMultiProcessor
        (71,    [272, 304],   4, chip.registers_per_multiprocessor.into()), // regsPerBlock
        (72,    [NONE, 648],  4, chip.registers_per_multiprocessor.into()), // regsPerMultiprocessor
        (87,    [276, 308],   4, chip.wave_size.into()),                    // warpSize
        (56,    [280, 320],   4, LARGEST_WORKGROUP),                        // maxThreadsPerBlock
        (26,    [284, 324],   4, LARGEST_WORKGROUP),                        // maxThreadsDim
        (27,    [288, 328],   4, LARGEST_WORKGROUP),
        (28,    [292, 332],   4, LARGEST_WORKGROUP),
        (29,    [296, 336],   4, int_max),                                  // maxGridSize
        (30,    [300, 340],   4, 1 << 16),
        (31,    [304, 344],   4, 1 << 16),
        (57,    [344, 624],   4, chip.threads_per_multiprocessor.into()),   // maxThreadsPerMultiProcessor
        (25,    [NONE, 712],  4, workgroups.into()),                        // maxBlocksPerMultiProcessor
        (63,    [336, 388],   4, chip.multiprocessors.into()),              // multiProcessorCount
        (10015, [NONE, NONE], 4, chip.multiprocessors.into()),              // the physical count
        (10018, [NONE, NONE], 4, chip.dies.into()),                         // the number of XCCs
        (23,    [328, 360],   4, chip.capability.0.into()),                 // major
        (61,    [332, 364],   4, chip.capability.1.into()),                 // minor
        (10003, [392, NONE],  4, decimal_digits(chip.processor)),           // gcnArch
        (NONE,  [356, 1428],  4, ARCH_FEATURES),                            // arch
        (5,     [308, 348],   4, chip.clock_khz.into()),                    // clockRate
        (10000, [352, 1424],  4, chip.clock_khz.into()),                    // clockInstructionRate
        (10017, [NONE, NONE], 4, WALL_CLOCK_KHZ),                           // the rate of wall_clock64
        (60,    [312, 608],   4, chip.memory_clock_khz.into()),             // memoryClockRate
        (59,    [316, 612],   4, chip.memory_bus_bits.into()),              // memoryBusWidth
        (19,    [340, 616],   4, chip.l2_bytes.into()),                     // l2CacheSize
        (83,    [320, 352],   8, int_max),                                  // totalConstMem
        (58,    [712, 312],   8, int_max),                                  // memPitch
        (81,    [720, 368],   8, 256),                                      // textureAlignment
        (82,    [728, 376],   8, 256),                                      // texturePitchAlignment
        (3,     [388, 400],   4, 1),                                        // canMapHostMemory
        (4,     [NONE, 684],  4, 1),                                        // canUseHostPointerForRegisteredMem
        (90,    [NONE, 728],  4, 1),                                        // hostRegisterSupported
        (85,    [NONE, 604],  4, 1),                                        // unifiedAddressing
        (24,    [772, 652],   4, 1),                                        // managedMemory
        (9,     [780, 676],   4, 1),                                        // concurrentManagedAccess
        (13,    [776, 708],   4, 1),                                        // directManagedMemAccessFromHost
        (8,     [360, 576],   4, 1),                                        // concurrentKernels
        (10,    [656, 688],   4, 1),                                        // cooperativeLaunch
        (14,    [NONE, 632],  4, 1),                                        // globalL1CacheSupported
        (20,    [NONE, 636],  4, 1),                                        // localL1CacheSupported
        (78,    [NONE, 628],  4, 1),                                        // streamPrioritiesSupported
    ]
}

/// 942 for gfx942, and 910 for gfx90a.
fn decimal_digits(processor: &str) -> u64 {
    processor
        .trim_start_matches("gfx")
        .chars()
        .filter_map(|it| it.to_digit(16))
        .fold(0, |all, it| 10 * all + u64::from(it))
}

/// `None` if HIP has no such attribute.
pub fn attribute(chip: &Properties, number: usize) -> Option<i32> {
    let value = rows(chip).into_iter().find(|row| row.0 == number).map_or(0, |row| row.3);
    matches!(number, 0..100 | 10_000..10_100).then(|| value.try_into().unwrap_or(i32::MAX))
}

/// The bytes of a `hipDeviceProp_t`.
pub fn structure(chip: &Properties, layout: Layout) -> Vec<u8> {
    const TEXT_BYTES: usize = 255;
    let (size, target_offset) = match layout {
        Layout::R0000 => (792, 396),
        Layout::R0600 => (1472, 1160),
    };
    let mut bytes = vec![0; size];
    for (_, offsets, size, value) in rows(chip).into_iter().filter(|row| row.1[layout as usize] != NONE) {
        bytes[offsets[layout as usize]..][..size].copy_from_slice(&value.to_le_bytes()[..size]);
    }
    for (offset, text) in [(0, &chip.name), (target_offset, &chip.target)] {
        bytes[offset..][..TEXT_BYTES].iter_mut().zip(text.bytes()).for_each(|(to, from)| *to = from);
    }
    bytes
}
