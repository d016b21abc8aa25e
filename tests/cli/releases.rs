//! The files that users wrote for earlier releases still work. Those in `releases` must never be edited.

use crate::Desk;
use std::path::Path;

/// A desk with the files of a release in `launch`, beside the code and the arrays that its examples name.
fn desk(release: &str) -> Desk {
    let (desk, root) = (Desk::new(), Path::new(env!("CARGO_MANIFEST_DIR")));
    let own = format!("tests/cli/releases/{release}");
    let folders = ["compiled", "triton/gfx950", "launch"].map(|name| (format!("scenarios/examples/{name}"), name));
    for (from, to) in folders.into_iter().chain([(own, "launch")]) {
        for file in root.join(from).read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|it| it.is_file()) {
            desk.put(&format!("{to}/{}", file.file_name().unwrap().display()), std::fs::read(&file).unwrap());
        }
    }
    desk
}

/// The second release has the same examples and keys.
#[test]
fn launch_files() {
    let desk = desk("first");
    for name in ["saxpy", "reduce", "sgemm", "matmul", "keys"] {
        desk.run(&format!("run launch/{name}.toml")).exits(0).prints(&["is as expected"]);
    }
    assert!(desk.path("launch/y.out.npy").exists());
    desk.run("run launch/values.toml").exits(0);
    let (wide, local) = ([(-2_i64).to_le_bytes(), 1_f64.to_le_bytes()].concat(), 16_u32.to_le_bytes());
    let values = [&wide[..], &local, &[1, 2, 0xfd, 0xff, 7, 0xfc, 1, 2, 3, 4, 5, 6]].concat();
    assert!(desk.get("launch/values.npy").ends_with(&values));
}

#[test]
fn litmus_files() {
    desk("first").run("litmus launch/unwaited.litmus").exits(1).prints(&["r0=1 r1=0  forbidden"]);
    for (release, name) in [("first", "statements"), ("second", "statements"), ("second", "placements")] {
        let report = desk(release).run(&format!("litmus launch/{name}.litmus --format json")).exits(0).json();
        assert_eq!((&report["tests"], &report["failures"]), (&1.into(), &0.into()));
        assert!(!report["results"][0]["outcomes"].as_array().unwrap().is_empty());
    }
}

#[test]
fn latency_and_path_files() {
    let options = "--latency launch/latency.toml --path launch/saxpy.path --format json";
    let report = desk("second").run(&format!("time compiled/saxpy-gfx942.s {options}")).exits(0).json();
    assert_eq!(report["kernels"][0]["latencies"]["lds"].as_f64(), Some(64.0));
    let addresses = report["issues"].as_array().unwrap().iter().map(|issue| issue["address"].as_u64().unwrap());
    assert_eq!(Vec::from_iter(addresses), [0, 8]);
    let report = desk("second").run("time compiled/saxpy-gfx942.s --latency launch/classes.toml --format json").json();
    let latencies = &report["kernels"][0]["latencies"];
    assert_eq!([&latencies["store"], &latencies["other"]], [300.0, 50.0]);
}
