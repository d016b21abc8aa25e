//! A launch that contradicts its kernel, or that the host can't hold, is refused with what to write.

use crate::{Desk, Run};
use scenarios::launch::{Array, Element};

const CODE: &str = include_str!("inputs/arguments.s");
const ONE_WAVE: &str = "workgroups = 1\nworkgroup = 64";
const SOUND: &str = "{ range = 128, dtype = 'f32', save = 'out.npy' }, { f32 = 3 }";

/// A launch of `scale(float*, float)`.
fn scale(shape: &str, arguments: &str) -> String {
    format!("code = 'k.s'\nkernel = 'scale'\n{shape}\nargs = [{arguments}]")
}

fn run(launch: String) -> Run {
    Desk::with("k.s", CODE).pipe("run -", launch)
}

#[test]
fn a_value_must_have_the_type_in_the_cpp_name() {
    let with = |value: &str| run(scale(ONE_WAVE, &SOUND.replace("f32 = 3", value)));
    for value in ["i32 = 3", "u32 = 3", "f64 = 3", "f16 = 3"] {
        with(value).refuses(&["-:5: argument 2 is", "(float)", "write `{ f32 = ... }`"]);
    }
    with("bytes = [0, 0, 64, 64]").exits(0);
}

#[test]
fn an_array_must_have_the_type_in_the_cpp_name_or_be_raw() {
    let with = |keys: &str| run(scale(ONE_WAVE, &format!("{{ zeros = 256, {keys} }}, {{ f32 = 3 }}")));
    for dtype in ["f64", "i64", "i32", "f16", "i8"] {
        with(&format!("dtype = '{dtype}'")).refuses(&[&format!("a buffer of {dtype}"), "(float*)", "float32", "raw"]);
        with(&format!("dtype = '{dtype}', raw = true")).exits(0);
    }
    with("dtype = 'u8'").exits(0);
}

#[test]
fn the_cpp_name_also_holds_for_a_kernel_without_metadata() {
    let desk = Desk::with("k.s", CODE.split_once(".amdgpu_metadata").unwrap().0);
    desk.pipe("run -", scale(ONE_WAVE, SOUND)).exits(0);
    desk.pipe("run -", scale(ONE_WAVE, &SOUND.replace("f32 = 3", "i32 = 3"))).refuses(&["{ f32 = ... }"]);
    desk.pipe("run -", scale(ONE_WAVE, &SOUND.replace("'f32'", "'f64'"))).refuses(&["float32"]);
}

#[test]
fn templates_vectors_and_halves_take_what_fits_them() {
    // For each parameter of `mixed`: what it takes, and what it doesn't. A bare type is an array of it.
    let table: [(&[&str], &[&str]); 11] = [
        (&["f64", "u64 = 0"], &["f32", "i64"]),
        (&["bytes = [0]", "u8 = 0"], &["u32 = 0"]),
        (&["bytes = [0, 0, 0, 0, 0, 0, 0, 0]", "u64 = 1", "f64 = 1"], &["f32"]),
        (&["f64"], &["f32"]),
        (&["f32"], &["f64"]),
        (&["f16", "u16", "i16"], &["bf16", "f32"]),
        (&["bf16", "u16"], &["f16", "f32"]),
        (&["f64", "i16"], &["f64 = 0"]),
        (&["f16 = 1.5", "u16 = 0x3e00"], &["bf16 = 1.5", "f32 = 1.5"]),
        (&["u8 = 1", "i8 = 1"], &["i32 = 1"]),
        (&["i64 = -1", "u64 = 1"], &["f64 = 1"]),
    ];
    let entry = |short: &str| match short.contains('=') {
        true => format!("{{ {short} }}"),
        false => format!("{{ zeros = 8, dtype = '{short}' }}"),
    };
    for (index, (taken, refused)) in table.iter().enumerate() {
        let with = |short: &str| {
            let mut entries = table.map(|(taken, _)| entry(taken[0]));
            entries[index] = entry(short);
            run(scale(ONE_WAVE, &entries.join(", ")).replace("'scale'", "'mixed<double, 2, _Float16, bool, long>'"))
        };
        taken.iter().for_each(|short| _ = with(short).exits(0));
        refused.iter().for_each(|short| with(short).refuses(&[&format!("argument {} is", index + 1)]));
    }
}

#[test]
fn workgroups_counts_workgroups() {
    let desk = Desk::with("k.s", CODE);
    desk.pipe("run -", scale("workgroups = [2]\nworkgroup = [64]", SOUND)).exits(0);
    let tripled = Array::of(Element::F32, (0..128).map(|item| f64::from(3 * item)));
    assert_eq!(Array::read(&desk.get("out.npy")[..]).unwrap(), tripled);
    for (shape, message) in [
        ("workgroup = 64", "exactly one of `grid`"),
        ("grid = 64\nworkgroups = 1\nworkgroup = 64", "-:4: a launch needs exactly one"),
        ("grid = 64\nworkgroups = 64", "missing field `workgroup`"),
        ("workgroups = 0\nworkgroup = 64", "`workgroups` needs one to three sizes"),
        ("workgroups = 67108864\nworkgroup = 64", "over the limit of 4294967295 work-items"),
    ] {
        run(scale(shape, SOUND)).refuses(&[message]);
    }
}

#[test]
fn a_partial_workgroup_is_refused_where_the_kernel_demands_whole_ones() {
    run(scale("grid = [1]\nworkgroup = [64]", SOUND)).refuses(&[
        "-:3:",
        "whole workgroups",
        "`workgroups = [1, 1, 1]`",
    ]);
    run(scale("grid = [64, 3]\nworkgroup = [32, 2]", SOUND))
        .refuses(&["`workgroups = [2, 2, 1]`", "`workgroups = [64, 3, 1]`"]);
    let with = |key: &str| {
        let desk = Desk::with("k.s", CODE.replace(".uniform_work_group_size: 1", key));
        desk.pipe("run -", scale("grid = 100\nworkgroup = 64", SOUND))
    };
    with(".uniform_work_group_size: 0").exits(0);
    let version_4 = CODE.replace(".uniform_work_group_size: 1", "").replace("  - 1\n  - 2", "  - 1\n  - 1");
    Desk::with("k.s", version_4).pipe("run -", scale("grid = 1\nworkgroup = 64", SOUND)).refuses(&["whole workgroups"]);
    with(".max_num_workgroups_x: 1").refuses(&["number of workgroups in one dimension is 2, over the limit of 1"]);
    with(".reqd_workgroup_size: [128, 1, 1]").refuses(&["write `workgroup = [128, 1, 1]`"]);
}

#[test]
fn counts_that_would_never_end_are_refused() {
    let desk = Desk::with("k.s", CODE);
    desk.put("l.toml", scale("workgroups = 2000\nworkgroup = 64", SOUND));
    desk.put("huge.toml", scale("workgroups = [65535, 65535]\nworkgroup = 64", SOUND));
    desk.put("loop.s", "again: s_sub_u32 s0, s0, 1\ns_cbranch_scc0 again\ns_endpgm");
    for command in ["verify k.s", "run l.toml", "time k.s", "report k.s -o out"] {
        desk.run(&format!("{command} --runs 4000000000")).refuses(&["--runs"]);
    }
    for command in ["run l.toml --runs 1000000", "run huge.toml", "report huge.toml -o out"] {
        desk.run(command).refuses(&["waves, over the limit"]);
    }
    desk.run("time loop.s --target gfx950 --trips 500000 --runs 100000").refuses(&["--runs can be at most"]);
    desk.run("fuzz --programs 18446744073709551615").refuses(&["over the limit", "--time"]);
    desk.run("fuzz --time 10ms --shard 0/18446744073709551615").exits(0);
}

#[test]
#[cfg(target_os = "linux")]
fn what_cannot_be_allocated_is_refused() {
    let in_800_mb = |code: &str, launch: String| {
        let desk = Desk::with("k.s", code);
        desk.put("l.toml", launch);
        let mut shell = std::process::Command::new("sh");
        shell.args(["-c", "ulimit -v 800000 && exec \"$0\" run l.toml", env!("CARGO_BIN_EXE_wavesim")]);
        let done = shell.current_dir(desk.path("")).output().unwrap();
        (done.status.code(), String::from_utf8(done.stderr).unwrap().contains("can't be allocated"))
    };
    assert_eq!(in_800_mb(CODE, scale(ONE_WAVE, SOUND)), (Some(0), false));
    // The smaller one fits, but the run's copy of it doesn't.
    for buffer in ["zeros = 1000000000", "random = 1000000000", "zeros = 120000000"] {
        assert_eq!(in_800_mb(CODE, scale(ONE_WAVE, &SOUND.replace("range = 128", buffer))), (Some(2), true));
    }
    let scratch = CODE.replace(".amdhsa_private_segment_fixed_size 0", ".amdhsa_private_segment_fixed_size 262144");
    assert_eq!(in_800_mb(&scratch, scale("workgroups = 64\nworkgroup = 1024", SOUND)), (Some(2), true));
}

/// A launch of `scale` on one wave, with named buffers. The first of them is in line 7.
fn named(pointer: &str, buffers: &str) -> Run {
    run(scale(ONE_WAVE, &format!("{{ {pointer} }}, {{ f32 = 3 }}")) + "\n[buffers]\n" + buffers)
}

#[test]
fn a_pointer_leads_into_a_named_buffer_and_reports_name_it() {
    let desk = Desk::with("k.s", CODE);
    let expected = Array::of(Element::F32, (0..128).map(|n| f64::from(if n < 64 { n } else { 3 * n })));
    expected.write(&mut std::fs::File::create(desk.path("right.npy")).unwrap()).unwrap();
    let launch = |offset: u32| {
        let arguments = format!("{{ pointer = 'x', offset = {offset} }}, {{ f32 = 3 }}");
        scale(ONE_WAVE, &arguments) + "\n[buffers.x]\nrange = 128\ndtype = 'f32'\nexpect = 'right.npy'"
    };
    desk.pipe("run -", launch(256)).exits(0).prints(&["buffer `x` is as expected"]);
    desk.pipe("run -", launch(260)).exits(1).prints(&["at offset 512 of buffer `x`", "buffer `x` is wrong in"]);
    let output = &desk.pipe("run - --format json", launch(256)).json()["outputs"][0];
    assert_eq!((output["argument"].is_null(), output["buffer"].as_str()), (true, Some("x")));
}

#[test]
fn a_pointer_must_stay_in_a_named_buffer_of_the_right_type() {
    const X: &str = "x = { zeros = 64, dtype = 'f32' }";
    named("pointer = 'x'", X).exits(0);
    named("pointer = 'y'", X).refuses(&["-:5:", "no buffer `y`"]);
    named("pointer = 'x', offset = 257", X).refuses(&["-:5:", "past the end of `x`, whose size is 256 bytes"]);
    named("pointer = 'x', save = 'x.npy'", X).refuses(&["go only with a buffer"]);
    named("zeros = 64, dtype = 'f32', offset = 4", X).refuses(&["offsets go only with `pointer`"]);
    named("pointer = 'x'", &X.replace("f32", "i32")).refuses(&["a buffer of i32", "raw = true"]);
    named("pointers = ['x']", X).refuses(&["a table of addresses", "write `{ pointer = \"NAME\" }`"]);
    named("pointer = 't'", &format!("{X}\nt = {{ pointers = ['x'] }}")).refuses(&["at `t` in `[buffers]`, add `raw"]);
    named("pointer = 'x'", "x = { u32 = 1 }").refuses(&["-:7:", "a named buffer needs"]);
    let table = |entries: &str| named("pointer = 'x'", &format!("{X}\nt = {{ pointers = [{entries}] }}"));
    table("'x', 't', { pointer = 'x', offset = 256 }").exits(0);
    table("{ pointer = 'x', offset = 0x7fffffffffffffff }").refuses(&["-:8:", "past the end of `x`"]);
    table("{ pointer = 'x', ofset = 4 }").refuses(&["-:8:", "a table of pointers lists names"]);
}
