//! `wavesim merge`.

use crate::{Desk, kernels};
use serde_json::Value;

/// A folder with faults and a file that is skipped, and the reports of its three shards as `1`, `2` and `3`.
fn shards(format: &str) -> Desk {
    let desk = Desk::with("d/a.s", kernels(7, 0));
    desk.put("d/b.hsaco", "no code object");
    for shard in 1..=3 {
        desk.put(&shard.to_string(), desk.run(&format!("verify d --shard {shard}/3 --format {format}")).out);
    }
    desk
}

#[test]
fn the_reports_of_shards_make_that_of_the_whole() {
    for (format, list) in [("json", "/kernels"), ("sarif", "/runs/0/results")] {
        let desk = shards(format);
        let sorted = |mut report: Value| {
            report.pointer_mut(list).unwrap().as_array_mut().unwrap().sort_by_key(Value::to_string);
            report
        };
        let whole = desk.run(&format!("verify d --format {format}")).exits(1).json();
        assert_eq!(sorted(desk.run("merge 3 1 2 -o -").exits(1).json()), sorted(whole));
        desk.run("merge 1 2 3").exits(1).prints(&["7 functions", "3 errors", "1 input skipped"]);
    }
}

#[test]
fn shards_that_are_not_one_sweep_are_refused() {
    let desk = shards("json");
    desk.run("merge 1 3").refuses(&["shard 2/3 is lacking"]);
    desk.run("merge 1 2 3 2").refuses(&["shard 2/3 is there twice"]);
    desk.put("half", desk.run("verify d --shard 1/2 --format json").out);
    desk.run("merge 1 half").refuses(&["of different sweeps"]);
    desk.put("other", desk.run("verify d --kernel 1 --shard 2/3 --format json").out);
    desk.run("merge 1 other 3").refuses(&["of different sweeps"]);
    desk.put("sarif", desk.run("verify d --format sarif").out);
    desk.run("merge 1 sarif").refuses(&["this is a SARIF report, and 1 is a JSON report"]);
    desk.put("cut", &desk.get("2")[..500]);
    desk.run("merge 1 cut 3").refuses(&["cut: EOF"]);
    desk.run("merge d/a.s").refuses(&["a JSON or SARIF report of `wavesim verify` is needed"]);
    desk.run("merge 1 2 3 -o 1").exits(2);
}

#[test]
fn the_baselines_of_shards_make_that_of_the_whole() {
    let desk = Desk::with("a.s", kernels(7, 0));
    for shard in 1..=3 {
        desk.run(&format!("verify a.s --shard {shard}/3 --write-baseline {shard}")).exits(0);
    }
    desk.run("verify a.s --write-baseline whole").exits(0);
    desk.run("merge 1 2 3 -o merged").exits(0).prints(&["a baseline of 3 findings"]);
    assert_eq!(desk.get("merged"), desk.get("whole"));
    desk.run("verify a.s --baseline 1 --baseline 2 --baseline 3").exits(0);
    desk.run("verify a.s --baseline 1 --baseline 2").exits(1);
}
