//! `wavesim run`.

use crate::Desk;
use scenarios::launch::{Array, Element};

const SAXPY: &str = include_str!("../../scenarios/examples/compiled/saxpy-gfx942.s");
const REDUCE: &str = include_str!("../../scenarios/examples/compiled/reduce-gfx90a.s");

const LAUNCH: &str = r#"code = "saxpy.s"
kernel = "saxpy"
grid = [256, 1, 1]
workgroup = [64, 1, 1]
lds_bytes = 0
args = [
  { buffer = "y.npy", save = "y.out.npy" },
  { buffer = "x.npy" },
  { f32 = 2.0 },
  { u32 = 200 },
]
"#;

fn npy(element: Element, value: fn(f64) -> f64) -> Vec<u8> {
    let mut bytes = Vec::new();
    Array::of(element, (0..200).map(f64::from).map(value)).write(&mut bytes).unwrap();
    bytes
}

fn result() -> Vec<u8> {
    npy(Element::F32, |n| 7.0 * n + 1.0)
}

/// The launch is in a folder of its own, with `from` changed to `to`.
fn desk(from: &str, to: &str) -> Desk {
    assert!(LAUNCH.contains(from));
    let desk = Desk::with("d/l.toml", LAUNCH.replace(from, to));
    desk.put("d/saxpy.s", SAXPY);
    desk.put("d/y.npy", npy(Element::F32, |n| n + 1.0));
    desk.put("d/x.npy", npy(Element::F32, |n| 3.0 * n));
    desk
}

#[test]
fn it_saves_what_the_kernel_computes() {
    let desk = desk("", "");
    let report = desk.run("run d/l.toml --format json").exits(0).json();
    assert_eq!(
        (&report["schema"], &report["faults"], &report["complete"]),
        (&1.into(), &serde_json::json!([]), &true.into())
    );
    assert!(report["instructions"].as_u64() > Some(40) && report["cycles"].as_u64() > Some(200));
    assert_eq!(desk.get("d/y.out.npy"), result());
    desk.run("asm d/saxpy.s -o d/saxpy.hsaco").exits(0);
    desk.put("d/l.toml", LAUNCH.replace("saxpy.s", "saxpy.hsaco"));
    assert_eq!(desk.run("run d/l.toml --format json").exits(0).json(), report);
}

#[test]
fn a_missing_wait_shows_its_values_and_replays() {
    let desk = desk("", "");
    let broken = SAXPY.replace("s_waitcnt vmcnt(0)", "");
    let line = |word: &str| broken.lines().position(|line| line.contains(word)).unwrap() + 1;
    desk.put("d/saxpy.s", &broken);
    desk.run("run d/l.toml").exits(1).prints(&[
        "error[missing-wait]",
        "lane 0 of wave 0",
        "the stale",
        "wavesim run d/l.toml --seed 0",
    ]);
    assert_ne!(desk.get("d/y.out.npy"), result());
    let report = desk.run("run d/l.toml --seed 41 --runs 3 --compute-units 2 --format json").exits(1).json();
    let fault = &report["faults"][0];
    assert_eq!(
        (&fault["kind"], &fault["line"], &fault["seen_in_runs"]),
        (&"missing-wait".into(), &line("v_fmac").into(), &3.into())
    );
    assert!(fault["stale"] != fault["right"] && fault["producer"]["line"].as_u64() >= Some(line("global_load") as u64));
    let replay = fault["replay"].as_str().unwrap().strip_prefix("wavesim ").unwrap();
    let again = &desk.run(&format!("{replay} --format json")).exits(1).json()["faults"][0];
    assert!(["cycle", "workgroup", "wave", "lane", "stale", "right"].iter().all(|key| again[key] == fault[key]));
}

#[test]
fn several_runs_show_a_race_and_what_depends_on_it() {
    let launch = "code = 'r.s'\nkernel = 'reduce'\ngrid = 256\nworkgroup = 256
        args = [{ zeros = 1, dtype = 'u32' }, { random = 256, dtype = 'uint32' }, { u32 = 256 }]";
    let desk = Desk::with("l.toml", launch);
    desk.put("r.s", REDUCE);
    desk.run("run l.toml --runs 8 --deny warnings").exits(0).prints(&["8 runs, 0 errors, 0 warnings"]);
    desk.put("r.s", REDUCE.replace("s_barrier", ""));
    let report =
        desk.run("run l.toml --runs 8 --jobs 1").exits(1).prints(&["error[race]", "argument 1 depends on timing"]);
    assert_eq!(report.out, desk.run("run l.toml --runs 8 --jobs 5").out);
}

#[test]
fn outputs_are_compared_within_a_tolerance() {
    let with = |keys: &str| {
        let desk = desk("save = \"y.out.npy\"", &format!("expect = 'e.npy'{keys}"));
        desk.put("d/e.npy", npy(Element::F64, |n| 7.0 * n + if n == 5.0 { 1.25 } else { 1.0 }));
        desk.run("run d/l.toml")
    };
    with("").exits(1).prints(&["argument 1 is wrong in 1 of 200 elements; [5] is 36.0, and should be 36.25"]);
    with(", atol = 0.2").exits(1);
    with(", atol = 0.25").exits(0).prints(&["argument 1 is as expected"]);
    with(", rtol = 0.01").exits(0);
}

#[test]
fn a_launch_that_does_not_match_is_refused() {
    let table: [(&str, &str, &[&str]); 17] = [
        (
            "  { u32 = 200 },\n",
            "",
            &["takes 4 arguments, but the launch gives 3", "argument 3: a 4-byte value (float)"],
        ),
        ("u32 = 200", "u64 = 200", &["l.toml:10: argument 4 is", "8-byte integer", "a 4-byte value (uint)"]),
        ("f32 = 2.0", "u32 = 2", &["argument 3 is", "(float)"]),
        ("buffer = \"x.npy\"", "u64 = 4096", &["expects a buffer (float*)"]),
        ("f32 = 2.0", "buffer = \"x.npy\"", &["argument 3 is a buffer"]),
        ("buffer = \"x.npy\"", "zeros = 200, dtype = 'f64'", &["a buffer of f64", "float*"]),
        ("lds_bytes", "lds", &["l.toml:5: unknown field `lds`", "`lds_bytes`"]),
        ("save =", "saev =", &["l.toml:7: unknown field `saev`"]),
        ("u32 = 200", "u32 = -1", &["`u32` must be an integer from 0 to 4294967295"]),
        ("u32 = 200", "u32 = 1, i32 = 1", &["exactly one of"]),
        ("\"saxpy\"", "\"daxpy\"", &["no kernel `daxpy`", "kernel `saxpy`"]),
        ("[64, 1, 1]", "[512, 1, 1]", &["is 512, over the limit of 256"]),
        ("[256, 1, 1]", "[256, 0, 1]", &["l.toml:3: `grid` needs"]),
        ("lds_bytes = 0", "lds_bytes = 70000", &["over the limit of 65536"]),
        ("x.npy", "none.npy", &["l.toml:8:", "none.npy"]),
        ("x.npy", "saxpy.s", &["no .npy file"]),
        ("buffer = \"x.npy\"", "zeros = [65536, 65536], dtype = 'f32'", &["over the limit"]),
    ];
    for (from, to, parts) in table {
        let desk = desk(from, to);
        desk.run("run d/l.toml").refuses(parts);
        assert!(!desk.path("d/y.out.npy").exists());
    }
}

#[test]
fn no_output_replaces_what_it_should_not() {
    for name in ["y.npy", "../d/x.npy", "saxpy.s", "l.toml"] {
        desk("y.out.npy", name).run("run d/l.toml").refuses(&["it is an input"]);
    }
    desk("\"x.npy\"", "\"x.npy\", save = \"./y.out.npy\"").run("run d/l.toml").refuses(&["another buffer"]);
    desk("y.out.npy", "none/y.npy").run("run d/l.toml").refuses(&["can't save to"]);
    let desk = desk("y.out.npy", "notes.txt");
    desk.put("d/notes.txt", "keep");
    desk.run("run d/l.toml").refuses(&["is no .npy file"]);
}

#[test]
fn a_run_that_stops_is_incomplete_and_saves_nothing() {
    let desk = desk("", "");
    desk.put("d/saxpy.s", SAXPY.replace("s_endpgm", "ds_gws_init v0 gds\ns_endpgm"));
    desk.run("run d/l.toml").exits(3).prints(&["`ds_gws_init` uses GDS", "wavesim unsupported --target gfx942"]);
    desk.run("unsupported --target gfx942").exits(0).prints(&["ds_gws_init uses GDS"]);
    desk.put("d/saxpy.s", SAXPY.replace("s_endpgm", "again: s_branch again"));
    desk.run("run d/l.toml --budget 5000")
        .exits(3)
        .prints(&["no wave ended in 5,000 instructions", "--budget 5000 --seed 0"]);
    assert!(!desk.path("d/y.out.npy").exists());
}

#[test]
fn a_launch_file_may_come_from_windows() {
    let text = format!("\u{feff}{}", LAUNCH.replace('\n', "\r\n"));
    for bytes in [text.clone().into_bytes(), text.encode_utf16().flat_map(u16::to_le_bytes).collect()] {
        let desk = desk("", "");
        desk.put("d/l.toml", bytes);
        desk.run("run d/l.toml").exits(0);
        assert_eq!(desk.get("d/y.out.npy"), result());
    }
}

/// The first workgroup stores a word and then a flag. The second waits for the flag, and loads the word.
const HANDOVER: &str = "
    .amdgcn_target \"amdgcn-amd-amdhsa--gfx942:xnack-\"
    .globl k
    .type k,@function
k:  s_load_dwordx2 s[0:1], s[0:1], 0
    v_mov_b32 v1, 1
    s_waitcnt lgkmcnt(0)
    s_cmp_eq_u32 s2, 0
    s_cbranch_scc0 spin
    global_store_dword v0, v1, s[0:1] BITS
    global_store_dword v0, v1, s[0:1] offset:4 sc1
    s_endpgm
spin:
    global_load_dword v1, v0, s[0:1] offset:4 sc1
    s_waitcnt vmcnt(0)
    v_cmp_eq_u32 vcc, 0, v1
    s_cbranch_vccnz spin
    global_load_dword v1, v0, s[0:1] sc1
    s_endpgm
    .size k, . - k
    .rodata
    .amdhsa_kernel k
    .amdhsa_next_free_vgpr 4
    .amdhsa_next_free_sgpr 4
    .amdhsa_accum_offset 4
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .end_amdhsa_kernel
";

#[test]
fn a_missed_store_says_what_its_release_lacks() {
    let launch = "code = 'k.s'\nkernel = 'k'\ngrid = 2\nworkgroup = 1\nargs = [{ zeros = 2, dtype = 'u32' }]";
    let dirty = Desk::with("k.s", HANDOVER.replace("BITS", ""));
    dirty.pipe("run -", launch).exits(1).prints(&["error[stale-read]", "lacking: a write-back of the L2"]);
    let relaxed = Desk::with("k.s", HANDOVER.replace("BITS", "sc1"));
    relaxed.pipe("run - --deny warnings", launch).exits(1).prints(&["warning[stale-read]", "0 errors, 1 warning"]);
    let fault = &relaxed.pipe("run - --format json", launch).exits(0).json()["faults"][0];
    assert_eq!([&fault["severity"], &fault["lacking"], &fault["rule"]], ["warning", "wait", "release-or-relaxed"]);
}

#[test]
fn an_allowed_rule_does_not_fail_a_run_unless_it_stops_it() {
    let stale = desk("", "");
    stale.put("d/saxpy.s", SAXPY.replace("s_waitcnt vmcnt(0)", ""));
    stale.run("run d/l.toml --allow lds-race").exits(1);
    stale.run("run d/l.toml --allow lds-race --allow read-before-load").exits(0).prints(&["2 faults allowed"]);
    let report = stale.run("run d/l.toml --allow read-before-load --format json").exits(0).json();
    assert_eq!((&report["allowed"][0]["rule"], &report["totals"]["allowed"]), (&"read-before-load".into(), &2.into()));
    stale.run("run d/l.toml --allow lds-rase").refuses(&["did you mean `lds-race`"]);
    stale.put("d/saxpy.s", SAXPY.replace("s_waitcnt vmcnt(0)", "s_trap 2"));
    stale.run("run d/l.toml --allow trap").exits(1).prints(&["error[trap]"]);
}

#[test]
fn a_dtype_gives_bytes_of_no_type_the_values_of_8_bit_floats() {
    let header = b"\x93NUMPY\x01\x00\x3a\x00{'descr': '<V1', 'fortran_order': False, 'shape': (4,), }\n";
    for (dtype, values) in [("float8_e4m3fn", [1.0, 2.0, -1.5, 448.0]), ("f8e4m3fnuz", [0.5, 1.0, -0.75, 224.0])] {
        let y = format!("{{ buffer = 'fp8.npy', dtype = '{dtype}', raw = true, expect = 'right.npy' }}");
        let desk = desk(r#"{ buffer = "y.npy", save = "y.out.npy" }"#, &y);
        desk.put("d/l.toml", String::from_utf8(desk.get("d/l.toml")).unwrap().replace("u32 = 200", "u32 = 0"));
        desk.put("d/fp8.npy", [&header[..], &[0x38, 0x40, 0xbc, 0x7e]].concat());
        for (scale, code) in [(1.0, 0), (2.0, 1)] {
            let mut right = Vec::new();
            Array::of(Element::F32, values.map(|value| value * scale)).write(&mut right).unwrap();
            desk.put("d/right.npy", right);
            desk.run("run d/l.toml").exits(code);
        }
    }
}
