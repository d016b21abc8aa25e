//! The proof of LDS accesses, as a user sees it.

use crate::Desk;
use serde_json::json;
use std::path::Path;

fn scenario(path: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("scenarios").join(path)).unwrap()
}

fn desk_with_case(name: &str) -> Desk {
    Desk::with("a.s", scenario(&format!("cases/workgroup/{name}.s")))
}

#[test]
fn an_error_names_the_size_that_it_assumed() {
    let desk = desk_with_case("size-of-one-wave-bad");
    desk.run("verify a.s --target gfx950")
        .exits(1)
        .prints(&["assuming 1024 work-items (`--workgroup` gives the size)"]);
    let report = desk.run("verify a.s --target gfx950 --workgroup 128 --format json").exits(1).json();
    assert!(report["kernels"][0]["faults"][0]["witness"].as_str().unwrap().ends_with("of LDS"));
}

#[test]
fn an_error_names_waves_lanes_trips_and_bytes() {
    let desk = desk_with_case("pipeline-weak-count-bad");
    desk.run("verify a.s --workgroup 128").exits(1).prints(&["(wave 1, lane 0, trip 2) both touch bytes 512 to 515"]);
    let report = desk.run("verify a.s --workgroup 128 --format json").exits(1).json();
    let fault = &report["kernels"][0]["faults"][0];
    assert_eq!(fault["fix"], "s_waitcnt vmcnt(1)");
    let found = ["waves", "lanes", "trips", "bytes"].map(|key| fault["lds"][key].clone());
    assert_eq!(found, [json!([0, 1]), json!([0, 0]), json!([1, 2]), json!([512, 516])]);
}

#[test]
fn what_is_unproved_is_not_clean() {
    let desk = desk_with_case("address-from-data");
    let command = "verify a.s --target gfx950:xnack- --workgroup 128";
    desk.run(command).exits(3).prints(&["v4 is unknown", "1 LDS conflict NOT proved safe", "left to `run`: "]);
    let totals = &desk.run(&format!("{command} --format json")).exits(3).json()["totals"];
    assert_eq!([&totals["errors"], &totals["unproved"]], [0, 1]);
}

#[test]
fn the_size_of_the_workgroup_decides() {
    let desk = desk_with_case("size-unstated");
    let verify = |size: &str| desk.run(&format!("verify a.s --target gfx950:xnack- --format json {size}"));
    assert_eq!(verify("").exits(0).json()["totals"]["left_to_run"], 1);
    assert_eq!(verify("--workgroup 256").exits(0).json()["totals"]["left_to_run"], 0);
    verify("--workgroup 320").exits(1);
    for size in ["0", "2048", "64,32", "1,1,1,1", "x"] {
        verify(&format!("--workgroup {size}")).refuses(&["expected up to three sizes"]);
    }
}

#[test]
fn a_test_of_the_y_id_needs_the_shape() {
    let desk = desk_with_case("test-of-packed-y");
    desk.run("verify a.s --target gfx950:xnack-").exits(0).prints(&["left to `run`: 1 function", "--workgroup"]);
    desk.run("verify a.s --target gfx950:xnack- --workgroup 128,2").exits(1);
}

/// The size of the workgroup comes from the metadata.
#[test]
fn triton_pipelines_are_proved_and_their_waits_are_missed() {
    for target in ["gfx950", "gfx1250"] {
        let text = scenario(&format!("examples/triton/{target}/matmul-s3.amdgcn"));
        let desk = Desk::with("a.s", &text);
        let report = desk.run("verify a.s --runs 0 --format json").exits(0).json();
        assert_eq!(report["totals"]["left_to_run"], 0, "{target}");
        let waits = report["kernels"][0]["waits"].as_array().unwrap().iter();
        let for_lds = Vec::from_iter(waits.filter(|wait| {
            wait["reason"]["rule"].as_str().is_some_and(|rule| rule.starts_with("lds-")) && wait["verdict"] == "needed"
        }));
        assert!(!for_lds.is_empty(), "{target}");
        for wait in for_lds {
            let mut lines = Vec::from_iter(text.lines());
            lines[wait["line"].as_u64().unwrap() as usize - 1] = "";
            desk.put("broken.s", lines.join("\n"));
            desk.run("verify broken.s --runs 0").exits(1).prints(&["both touch bytes"]);
            desk.run("fix broken.s -o fixed.s").exits(0);
            desk.run("verify fixed.s --runs 0").exits(0);
        }
    }
}
