//! Tensor loads and stores, against the formulas of AMD's CDNA5 guide (10.11).

use crate::snippet::{input, snippet, words};

/// The four groups of a descriptor, which copies words between the input and the start of LDS.
#[derive(Clone, Copy)]
struct Descriptor([[u32; 8]; 4]);

impl Descriptor {
    fn with(mut self, group: usize, first_bit: u32, value: u32) -> Descriptor {
        let (word, bits) = (first_bit as usize / 32, u64::from(value) << (first_bit % 32));
        self.0[group][word] |= bits as u32;
        if bits >> 32 != 0 {
            self.0[group][word + 1] |= (bits >> 32) as u32;
        }
        self
    }

    /// A tile of `tile` elements of a tensor of `tensor` elements, whose rows are `stride` apart.
    fn new(element_bytes: u32, tensor: [u32; 2], tile: [u32; 2], stride: u32) -> Descriptor {
        let on = Descriptor([[0; 8]; 4]).with(0, 0, 1).with(1, 16, element_bytes.ilog2());
        on.with(1, 48, tensor[0])
            .with(1, 80, tensor[1])
            .with(1, 112, tile[0])
            .with(1, 128, tile[1])
            .with(1, 160, stride)
    }

    /// Code that puts it in s8 to s27.
    fn set(self) -> String {
        let words = [&self.0[0][..4], &self.0[1], &self.0[2][..4], &self.0[3][..4]].concat();
        let moves: String = (8..).zip(words).map(|(reg, word)| format!("s_mov_b32 s{reg}, {word:#x}|")).collect();
        moves + "s_mov_b32 s10, s6|s_or_b32 s11, s7, 0x80000000"
    }

    /// Code that loads it over each item's number, and reads a word for each item.
    fn load(self) -> String {
        format!("ds_store_b32 v1, v0|wait|{}|{LOAD}|s_wait_tensorcnt 0|ds_load_b32 v2, v1", self.set())
    }
}

const LOAD: &str = "tensor_load_to_lds s[8:11], s[12:19], s[20:23], s[24:27]";
const STORE: &str = "tensor_store_from_lds s[8:11], s[12:19], s[20:23], s[24:27]";

#[track_caller]
fn loads(descriptor: Descriptor, expected: impl Fn(u32) -> u32) {
    snippet("gfx1250", &descriptor.load()).gives(expected);
}

#[test]
fn a_load_gives_zero_outside_the_tensor() {
    let word = |n: u32| if n % 8 < 7 && n / 8 < 3 { input(n / 8 * 20 + n % 8) } else { 0 };
    loads(Descriptor::new(4, [7, 3], [8, 4], 20), word);
    // Rows of 16 bytes, of which 7 are inside.
    let byte = |at: u32| if at % 16 < 7 { input(at / 16 * 3 + at % 16 / 4).to_le_bytes()[at as usize % 4] } else { 0 };
    loads(Descriptor::new(1, [7, 8], [16, 8], 12), |n| u32::from_le_bytes([0, 1, 2, 3].map(|at| byte(4 * n + at))));
}

#[test]
fn a_load_passes_over_its_padding() {
    // One word after every four.
    let padded = Descriptor::new(4, [8, 4], [8, 4], 8).with(1, 20, 1).with(1, 22, 1);
    loads(padded, |n| if n % 5 == 4 { n } else { input(n - n / 5) });
}

#[test]
fn a_descriptor_that_is_off_or_empty_copies_nothing() {
    let mut off = Descriptor::new(4, [8, 4], [8, 4], 8);
    off.0[0][0] = 0;
    loads(off, |n| n);
    loads(Descriptor::new(4, [8, 4], [0, 4], 8), |n| n);
}

#[test]
fn a_tile_has_up_to_five_dimensions() {
    let third = Descriptor::new(4, [2, 2], [2, 2], 3).with(2, 0, 2).with(1, 144, 2).with(1, 208, 10);
    let fourth = third.with(2, 32, 1).with(2, 112, 2).with(2, 64, 30);
    let fifth = fourth.with(3, 48, 2).with(3, 80, 2).with(3, 0, 100);
    loads(fifth, |n| if n & 8 == 0 { input(n % 2 + n / 2 % 2 * 3 + n / 4 % 2 * 10 + n / 16 * 100) } else { 0 });
}

#[test]
fn rows_are_gathered_and_iterated_over() {
    let rows = [1, 4, 4, 9];
    let word = |n: u32| if n < 24 { input(rows[n as usize / 8] * 10 + n % 8) } else { 0 };
    for width in [16, 32] {
        let gather = Descriptor::new(4, [8, 9], [8, 4], 10).with(0, 31, 1).with(0, 30, width / 32);
        loads((0..).zip(rows).fold(gather, |all, (place, row)| all.with(2, width * place, row)), word);
    }
    // Four times two rows of four words, each time three rows further down. The tensor has ten rows.
    let iterating =
        Descriptor::new(4, [4, 10], [4, 2], 5).with(1, 19, 1).with(2, 32, 8).with(2, 64, 15).with(2, 112, 3);
    loads(iterating, |n| if n < 28 { input(n / 8 * 15 + n / 4 % 2 * 5 + n % 4) } else { 0 });
}

#[test]
fn a_store_drops_what_is_outside_the_tensor() {
    let code = format!("ds_store_b32 v1, v0|wait|{}|{STORE}", Descriptor::new(4, [3, 2], [4, 8], 5).set());
    let findings = snippet("gfx1250", &code).without_input().run();
    assert!(findings.faults.is_empty());
    assert_eq!(words(&findings, 1)[..11], [0, 1, 2, input(3), input(4), 4, 5, 6, input(8), input(9), input(10)]);
}

#[test]
fn a_store_follows_a_load_with_no_wait() {
    let set = Descriptor::new(4, [32, 0], [32, 0], 0).set();
    let code =
        format!("{set}|{LOAD}|s_add_co_u32 s10, s10, 128|{STORE}|wait|global_load_b32 v2, v1, s[6:7] offset:128");
    snippet("gfx1250", &code).gives(input);
}

#[test]
fn a_copy_out_of_lds_is_unordered_with_the_stores_of_its_wave() {
    let set = Descriptor::new(4, [32, 1], [32, 1], 32).set();
    let by_lanes = "global_store_async_from_lds_b32 v1, v1, s[6:7]";
    for (copy, wait) in [(STORE, "s_wait_tensorcnt 0"), (by_lanes, "s_wait_asynccnt 0")] {
        let breaks = |before: &str, after: &str| {
            let code = format!("{set}|ds_store_b32 v1, v0|{before}|{copy}|{after}|ds_store_b32 v1, v1");
            snippet("gfx1250", &code).without_input().breaks()
        };
        assert_eq!(breaks("s_wait_dscnt 0", wait), [""; 0]);
        assert_eq!(breaks("s_nop 0", wait), [hardware::counters::COPY_OVERLAP.name]);
        assert_eq!(breaks("s_wait_dscnt 0", "s_nop 0"), [hardware::counters::COPY_OVERLAP.name]);
    }
}

#[test]
fn a_tensor_copy_is_unordered_with_the_buffer_accesses_of_its_wave() {
    let set = Descriptor::new(4, [32, 1], [32, 1], 32).set();
    let breaks = |code: &str| {
        let code = format!("{set}|ds_store_b32 v1, v0|wait|{code}|wait|v_add_nc_u32 v2, s28, v2");
        snippet("gfx1250", &code).without_input().breaks()
    };
    let (load, store) = ("global_load_b32 v2, v1, s[6:7]", "global_store_b32 v1, v1, s[6:7]");
    let pairs = [
        (STORE, "s_wait_tensorcnt 0", load),
        (STORE, "s_wait_tensorcnt 0", store),
        (LOAD, "s_wait_tensorcnt 0", store),
        (LOAD, "s_wait_tensorcnt 0", "global_atomic_add_u32 v1, v1, s[6:7]"),
        (store, "s_wait_storecnt 0", LOAD),
        (store, "s_wait_storecnt 0", STORE),
        (load, "s_wait_loadcnt 0", STORE),
        ("s_load_b32 s28, s[6:7], 0", "s_wait_kmcnt 0", STORE),
    ];
    for (first, wait, second) in pairs {
        assert_eq!(breaks(&format!("{first}|{wait}|{second}")), [""; 0], "{first}, {second}");
        assert_eq!(breaks(&format!("{first}|s_wait_dscnt 0|{second}")), ["tensor-order"], "{first}, {second}");
    }
    assert_eq!(breaks(&format!("{LOAD}|{load}")), [""; 0]);
    assert_eq!(breaks(&format!("{STORE}|{load} offset:128")), [""; 0]);
    // The later loads of the same bytes are complete, and the copy is not.
    let loads = format!("{load}|s_wait_loadcnt 0|").repeat(8);
    assert_eq!(breaks(&format!("{LOAD}|{loads}{store}")), ["tensor-order"]);
}

#[test]
fn the_checks_see_a_tensor_copy() {
    let whole = Descriptor::new(4, [32, 1], [32, 1], 32);
    let early = whole.load().replace("s_wait_tensorcnt 0", "s_wait_tensorcnt 1");
    assert_eq!(snippet("gfx1250", &early).breaks(), [hardware::counters::COPY_OVERLAP.name]);
    assert_eq!(snippet("gfx1250", &whole.with(0, 32, 1000).load()).breaks(), ["out-of-bounds"]);
    assert_eq!(snippet("gfx1250", &Descriptor::new(4, [16, 2], [16, 2], 510).load()).breaks(), ["out-of-bounds"]);
    let huge = Descriptor::new(8, [1, 1], [0xffff, 0xffff], 0).with(1, 144, 0xffff).with(2, 112, 0xffff);
    assert_eq!(snippet("gfx1250", &huge.with(3, 80, 0xffff).load()).breaks(), ["out-of-bounds"]);

    // The first wave loads, and the second reads after a barrier.
    let shared = |wait: &str| {
        format!(
            "{}|v_readfirstlane_b32 s28, v0|s_cmp_eq_u32 s28, 0|s_cselect_b32 s8, 1, 0|{LOAD}|{wait}
            s_barrier_signal -1|s_barrier_wait -1|s_wait_tensorcnt 0|v_and_b32 v4, 127, v1|ds_load_b32 v2, v4",
            whole.set()
        )
    };
    snippet("gfx1250", &shared("s_wait_tensorcnt 0")).with_items(64).gives(|n| input(n % 32));
    assert_eq!(snippet("gfx1250", &shared("")).with_items(64).breaks(), ["lds-race"]);
    // Both waves store different values to the same words of the input.
    let racing = format!("ds_store_b32 v1, v0|wait|{}|v_readfirstlane_b32 s9, v1|{STORE}", whole.set());
    assert_eq!(snippet("gfx1250", &racing).with_items(64).without_input().breaks(), ["global-race"]);
}

#[test]
fn a_copy_arrives_at_a_barrier_in_lds() {
    // The barrier is at byte 512, and waits for one arrival. The first wave copies, and both read.
    let exchange = |copy: &str, poll: &str| {
        let descriptor = Descriptor::new(4, [32, 1], [32, 1], 32).with(1, 18, 1).with(1, 32, 512 / 8);
        format!(
            "{}|v_mov_b32 v6, 0|v_mov_b32 v7, 0|v_mov_b32 v8, 512|ds_store_b64 v8, v[6:7]|wait
            s_barrier_signal -1|s_barrier_wait -1|v_readfirstlane_b32 s28, v0|s_cmp_eq_u32 s28, 0|s_cbranch_scc0 1f
            s_sleep 20|{copy}|1:|{poll}|v_and_b32 v4, 127, v1|ds_load_b32 v2, v4",
            descriptor.set()
        )
    };
    let poll = "s_sleep 1|ds_load_b32 v6, v8|s_wait_dscnt 0|v_readfirstlane_b32 s28, v6|s_bitcmp1_b32 s28, 29|s_cbranch_scc0 1b";
    let by_lanes = "global_load_async_to_lds_b32 v1, v1, s[6:7]|s_wait_xcnt 0|s_mov_b32 exec_lo, 1
        s_wait_alu 0|ds_atomic_async_barrier_arrive_b64 v8|s_wait_alu 0|s_mov_b32 exec_lo, -1";
    for copy in [LOAD, by_lanes] {
        snippet("gfx1250", &exchange(copy, poll)).with_items(64).gives(|n| input(n % 32));
        let broken = snippet("gfx1250", &exchange(copy, "")).with_items(64).breaks();
        assert!(broken.contains(&"lds-race") && broken.contains(&hardware::counters::COPY_OVERLAP.name), "{broken:?}");
    }
}
