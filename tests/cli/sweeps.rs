//! Many files and many kernels.

use crate::{Desk, STALE, fixture, kernels, sound};
use std::io::Read;
use std::process::Stdio;

#[test]
fn the_output_is_the_same_for_any_number_of_threads() {
    let desk = Desk::with("a.s", kernels(40, 1000));
    desk.run("asm a.s -o a.hsaco").exits(0);
    for format in ["text", "json", "sarif"] {
        let out = |jobs| desk.run(&format!("verify a.s a.hsaco --format {format} --jobs {jobs}")).exits(1).out;
        assert!(out(1) == out(5), "{format}");
    }
}

#[test]
fn shards_divide_the_kernels_and_do_not_change_their_results() {
    let desk = Desk::with("a.s", kernels(7, 0));
    let entries = |option: &str| {
        let report = desk.run(&format!("verify a.s --format json {option}")).json();
        report["kernels"].as_array().unwrap().clone()
    };
    let shards = ["--shard 1/3", "--shard 2/3", "--shard 3/3"].map(entries);
    assert_eq!(shards.each_ref().map(Vec::len), [3, 2, 2]);
    let mut joined = shards.concat();
    joined.sort_by_key(|kernel| kernel["name"].to_string());
    assert_eq!(joined, entries(""));
    desk.run("verify a.s --shard 9/9").exits(0).prints(&["0 functions"]);
}

#[test]
fn a_pattern_selects_by_symbol_or_by_cxx_name() {
    let desk = Desk::with("a.s", kernels(12, 0).replace("k2", "_Z4gemmILi64EEvPKf"));
    let names = |pattern| desk.run(&format!("verify a.s --format json --kernel '{pattern}'")).column("name");
    assert_eq!(names("k1"), ["k1", "k10", "k11"]);
    assert_eq!(names("^k1$"), ["k1"]);
    assert_eq!(names("gemm<64>"), ["_Z4gemmILi64EEvPKf"]);
}

#[test]
fn a_target_picks_from_a_library() {
    let run =
        Desk::with("lib.a", fixture("library.a")).run("verify lib.a --target gfx90a --kernel ^lines --format json");
    assert_eq!(run.column("target"), ["gfx90a:xnack-"; 2]);
    assert!(run.column("member")[1].starts_with("fat.o, bundle 2, "));
}

#[test]
fn a_directory_yields_its_gpu_code_and_nothing_else() {
    let desk = Desk::with("cache/b/add.amdgcn", sound());
    desk.put("cache/a/launcher.so", fixture("host.o"));
    desk.put("cache/a/add.json", "{}");
    desk.put("cache/a/no-extension", fixture("header.o"));
    let files = |option| desk.run(&format!("verify cache --format json {option}")).exits(0).column("file");
    assert_eq!(files(""), ["cache/a/no-extension", "cache/b/add.amdgcn"]);
    assert_eq!(files("--target gfx803"), ["cache/a/no-extension"]);
}

#[test]
fn standard_input_takes_text_and_binaries() {
    let desk = Desk::new();
    assert_eq!(desk.pipe("verify - --format json", STALE).exits(1).column("file"), ["-"]);
    assert_eq!(desk.pipe("verify - --format json --kernel ^lines", fixture("zstd-v3.hipfb")).column("name"), ["lines"]);
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let desk = Desk::with("a.s", kernels(2000, 10));
    for command in ["verify a.s --format json", "verify a.s --jobs 1", "disasm a.s"] {
        let mut child = desk.command(command).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0]).unwrap();
        let done = child.wait_with_output().unwrap();
        assert_eq!((done.status.code(), String::from_utf8(done.stderr).unwrap()), (Some(141), String::new()));
    }
}
