//! How the time of each command grows with its input, in the shapes of code that tempt an algorithm to be quadratic.

use crate::VERIFY;
use crate::commands::{self, COMMANDS};
use std::path::Path;

/// The most that ten times the input may cost, as a multiple.
const MOST_GROWTH: f64 = 15.0;

/// Code that grows by the repetition of some parts, in which `#` is the number of the copy.
struct Shape {
    name: &'static str,
    target: &'static str,
    /// Text that stands once, then text that is repeated, and so on in turn.
    parts: &'static [&'static str],
    /// The copies in the smaller input.
    copies: usize,
}

const GFX950: &str = "gfx950:xnack-";
const LOAD: &str = "global_load_dword v1, v0, s[0:1]\n";
const END: &str = "s_endpgm\n";
const EXPERT_MODE: &str = "s_setreg_imm32_b32 hwreg(26, 0, 2), 2\n";
const WRITE_AND_WAIT: &str = "ds_write_b32 v0, v1\ns_waitcnt lgkmcnt(0)\n";
const SKIPPED_WAIT: &str = "s_cbranch_execz skip#\nds_write_b32 v0, v1\ns_waitcnt lgkmcnt(0)\nskip#:\n";

/// Each lane's own word in v1, a word of another wave in v2, and the wave's row in s6.
const LDS_ADDRESSES: &str =
    "v_lshlrev_b32 v1, 2, v0\nv_xor_b32 v2, 0x100, v1\ns_mov_b32 s7, 0\nv_readfirstlane_b32 s6, v1\n";

const fn shape(name: &'static str, parts: &'static [&'static str]) -> Shape {
    Shape { name, target: GFX950, parts, copies: 2_000 }
}

/// Those that are also verified at half a million instructions.
const CONTROL_FLOW: [Shape; 4] = [
    shape(
        "straight code",
        &[
            "",
            "global_load_dword v1, v0, s[0:1]\nds_read_b32 v2, v0\ns_waitcnt vmcnt(0) lgkmcnt(0)\nv_exp_f32 v3, v1
             s_nop 0\nv_add_f32 v4, v3, v2\ns_waitcnt vmcnt(0)\nglobal_store_dword v0, v4, s[2:3]\n",
            END,
        ],
    ),
    shape(
        "loops and diamonds",
        &[
            "",
            "global_load_dword v1, v0, s[0:1]\nloop#:\ns_cbranch_vccz skip#\nglobal_load_dword v2, v0, s[0:1]\nskip#:
             s_waitcnt vmcnt(0)\nv_add_f32 v4, v1, v2\nglobal_store_dword v0, v4, s[2:3]\ns_sub_u32 s4, s4, 1
             s_cbranch_scc0 loop#\n",
            END,
        ],
    ),
    shape("skipped waits, far barrier", &["", SKIPPED_WAIT, "s_barrier\ns_endpgm\n"]),
    shape(
        "one load, skipped uses",
        &[LOAD, "s_cbranch_execz skip#\ns_waitcnt vmcnt(0)\nv_add_f32 v2, v1, v2\nskip#:\n", END],
    ),
];

const OTHERS: &[Shape] = &[
    shape("writes and waits", &["", WRITE_AND_WAIT, END]),
    shape("writes and waits, barrier", &["", WRITE_AND_WAIT, "s_waitcnt lgkmcnt(0)\ns_barrier\ns_endpgm\n"]),
    shape("skipped needless waits", &["", SKIPPED_WAIT, END]),
    shape("skipped reads", &["", "s_cbranch_execz skip#\nds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\nskip#:\n", END]),
    shape(
        "waits that cover each other",
        &[
            "",
            "ds_read_b32 v1, v0\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v3, v2
             ds_read_b32 v4, v0\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v3, v5
             ds_read_b32 v2, v0\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v3, v1
             ds_read_b32 v5, v0\ns_waitcnt lgkmcnt(0)\nv_mov_b32 v3, v4\n",
            END,
        ],
    ),
    shape("one load, many faults", &[LOAD, "s_cbranch_execz skip#\nv_add_f32 v2, v1, v2\nskip#:\n", END]),
    Shape {
        target: "gfx1250",
        ..shape(
            "one hazard, many faults",
            &["v_exp_f32 v1, v0\n", "s_cbranch_execz skip#\nv_add_f32 v2, v1, v2\nskip#:\n", END],
        )
    },
    shape(
        "many loads, one far use",
        &[
            "",
            "s_cbranch_execz skip#\nglobal_load_dword v1, v0, s[0:1]\ns_waitcnt vmcnt(0)\nskip#:\n",
            "v_mov_b32 v2, v1\ns_endpgm\n",
        ],
    ),
    Shape {
        target: "gfx1250",
        ..shape(
            "many hazards, one far use",
            &["", "s_cbranch_execz skip#\nv_exp_f32 v1, v0\nv_nop\nskip#:\n", "v_add_f32 v2, v1, v2\ns_endpgm\n"],
        )
    },
    Shape {
        target: "gfx1250",
        ..shape(
            "many ALU waits, one far use",
            &[
                EXPERT_MODE,
                "s_cbranch_execz skip#\nv_mov_b32 v1, v0\ns_wait_alu depctr_va_vdst(0)\nskip#:\n",
                "ds_store_b32 v0, v1\ns_endpgm\n",
            ],
        )
    },
    Shape {
        target: "gfx1250",
        copies: 100,
        ..shape(
            "WMMA loops in expert mode",
            &[
                EXPERT_MODE,
                "loop#:\nds_load_b128 v[32:35], v0\nds_load_b128 v[48:51], v0\ns_wait_dscnt 0
                 v_wmma_f32_16x16x128_fp8_fp8 v[8:15], v[32:47], v[48:63], v[8:15]\ns_cbranch_execz skip#
                 v_wmma_f32_16x16x128_fp8_fp8 v[16:23], v[64:79], v[80:95], v[16:23]\nv_add_nc_u32 v1, 16, v1\nskip#:
                 v_wmma_f32_16x16x128_fp8_fp8 v[24:31], v[96:111], v[112:127], v[24:31]\ns_cbranch_vccz loop#\n",
                "ds_store_b128 v0, v[8:11]\ns_endpgm\n",
            ],
        )
    },
    Shape {
        target: "gfx1250",
        ..shape("needless ALU waits", &[EXPERT_MODE, "ds_store_b32 v0, v1\ns_wait_dscnt 0\ns_wait_alu 0xfffe\n", END])
    },
    shape(
        "copies into LDS",
        &["", "s_mov_b32 m0, # * 4\ns_nop 0\nbuffer_load_dword v0, s[0:3], 0 offen lds\n", "s_waitcnt 0\ns_endpgm\n"],
    ),
    Shape {
        copies: 500,
        ..shape(
            "LDS exchanges",
            &[
                LDS_ADDRESSES,
                "ds_write_b32 v1, v3\ns_waitcnt lgkmcnt(0)\ns_barrier\nds_read_b32 v3, v2\ns_waitcnt lgkmcnt(0)\ns_barrier\n",
                END,
            ],
        )
    },
    Shape {
        copies: 500,
        ..shape(
            "masked LDS reductions",
            &[
                LDS_ADDRESSES,
                "v_cmp_ne_u32 vcc, 0, v3\ns_and_saveexec_b64 s[4:5], vcc\ns_cbranch_execz skip#\nds_write_b32 v1, v3
                 skip#:\ns_or_b64 exec, exec, s[4:5]\ns_waitcnt lgkmcnt(0)\ns_barrier\nds_read_b32 v3, v2
                 s_waitcnt lgkmcnt(0)\ns_barrier\n",
                END,
            ],
        )
    },
    Shape {
        copies: 100,
        ..shape(
            "LDS pipelines",
            &[
                LDS_ADDRESSES,
                "s_mov_b32 s9, 0\nloop#:\ns_add_u32 m0, s6, s7\ns_xor_b32 s7, s7, 4096\ns_add_u32 s9, s9, 1
                 global_load_lds_dword v1, s[0:1]\ns_waitcnt vmcnt(1)\ns_barrier\nv_xor_b32 v2, 4096, v2\nds_read_b32 v3, v2
                 s_waitcnt lgkmcnt(0)\nv_add_f32 v4, v3, v4\ns_barrier\ns_cmp_lt_u32 s9, 4\ns_cbranch_scc1 loop#\n",
                END,
            ],
        )
    },
    Shape {
        copies: 500,
        ..shape(
            "many exits before a store",
            &[LDS_ADDRESSES, "s_cmp_eq_u32 s4, #\ns_cbranch_scc1 end\n", "ds_write_b32 v1, v3\nend:\nds_write_b32 v1, v3\ns_endpgm\n"],
        )
    },
    Shape {
        target: "gfx90a",
        ..shape("64-bit shifts", &["", "v_lshlrev_b64 v[0:1], v7, v[0:1]\n", "v_mov_b32 v8, 0\ns_endpgm\n"])
    },
    Shape {
        target: "gfx1250",
        ..shape("many clauses", &["", "s_clause 1\nds_store_b32 v0, v1\nds_store_b32 v0, v2\ns_wait_dscnt 0\n", END])
    },
    Shape {
        target: "gfx1250",
        ..shape("skipped needless nops", &["", "s_cbranch_execz skip#\nv_exp_f32 v1, v0\nv_nop\nskip#:\n", END])
    },
    shape("many exits", &["", "s_cbranch_execz skip#\ns_nop 0\ns_endpgm\nskip#:\n", END]),
    Shape {
        copies: 5_000,
        ..shape("one .long line", &[".long ", "0xbf800000, ", "0xbf810000 ; wavesim: allow(too-strong)\n"])
    },
    shape("many labels", &["", "first#:\nsecond#:\n", "s_nop 0\n", "third#:\ns_mov_b32 s0, 0\n", END]),
    Shape {
        copies: 500,
        ..shape(
            "many functions",
            &["", ".globl f#\n.type f#,@function\nf#:\ns_waitcnt 0\nds_read_b32 v1, v0\ns_setpc_b64 s[30:31]\n"],
        )
    },
    shape(
        "many calls",
        &[
            ".type f,@function\nf:\ns_waitcnt 0\ns_setpc_b64 s[30:31]\n.type g,@function\ng:\ns_waitcnt 0\n",
            "s_getpc_b64 s[4:5]\ns_add_u32 s4, s4, f@rel32@lo+4\ns_addc_u32 s5, s5, f@rel32@hi+12
             s_swappc_b64 s[30:31], s[4:5]\n",
            "",
            SKIPPED_WAIT,
            END,
        ],
    ),
];

impl Shape {
    fn text(&self, copies: usize) -> String {
        let mut text = format!(".amdgcn_target \"amdgcn-amd-amdhsa--{}\"\n", self.target);
        for (place, part) in self.parts.iter().enumerate() {
            let times = if place % 2 == 0 { 1 } else { copies };
            text.extend((0..times).map(|copy| part.replace('#', &copy.to_string())));
        }
        text
    }

    /// The least CPU time in seconds that a command takes on this many copies.
    fn seconds(&self, copies: usize, arguments: &[&str], scratch: &Path) -> f64 {
        std::fs::write(scratch.join("shape.s"), self.text(copies)).expect("a writable folder");
        commands::seconds(arguments, Path::new("shape.s"), scratch)
    }
}

/// Prints what ten times the size costs, for each shape and command.
///
/// # Panics
/// If any grows by more than [`MOST_GROWTH`].
pub fn every_command(scratch: &Path) {
    commands::print_heading("ten times the size costs");
    let mut too_steep = Vec::new();
    for shape in CONTROL_FLOW.iter().chain(OTHERS) {
        print!("{:30}", shape.name);
        for (command, arguments) in COMMANDS {
            let [small, large] = [1, 10].map(|factor| shape.seconds(factor * shape.copies, arguments, scratch));
            print!("{:8.1}", large / small);
            too_steep.extend((large / small > MOST_GROWTH).then_some((shape.name, command)));
        }
        println!();
    }
    assert!(too_steep.is_empty(), "more than {MOST_GROWTH} times: {too_steep:?}");
}

/// Prints the time of `verify` on up to half a million instructions.
pub fn large_kernels(scratch: &Path) {
    for shape in CONTROL_FLOW {
        let length = shape.parts[1].lines().filter(|line| !line.ends_with(':')).count();
        let [small, medium, large] =
            [5_000, 50_000, 500_000].map(|size| shape.seconds(size / length, &VERIFY, scratch));
        println!(
            "{}: 500,000 instructions in {large:.2} s; tenfold steps cost {:.1} and {:.1} times",
            shape.name,
            medium / small,
            large / medium
        );
    }
}
