//! `wavesim fuzz`.

use crate::Desk;

#[test]
fn a_clean_campaign_reports_what_it_covered_and_writes_nothing() {
    let desk = Desk::new();
    let json = desk.run("fuzz --programs 60 --seed 7 --target gfx942 --format json").exits(0).json();
    assert_eq!([&json["schema"], &json["programs"], &json["failures"]], [1, 60, 0]);
    assert!(json["instructions"].as_u64() > Some(3000) && json["mutants"]["tried"].as_u64() > Some(600));
    assert_eq!(json["mutants"]["caught"], json["mutants"]["tried"]);
    let rule = |name| json["coverage"]["rules"].as_array().unwrap().iter().find(|rule| rule["name"] == name);
    assert!(rule("read-before-load").unwrap()["boundary"].as_u64() > Some(0) && rule("sgpr-read").is_none());
    assert_eq!(json["coverage"]["counters"]["vmcnt"]["possible"], 63);
    assert!(!desk.path("fuzz-failures").exists());
    desk.run("fuzz --only 5 --target gfx1200 --wave64 --coverage").exits(0).prints(&["1 program with", "sgpr-read"]);
}

#[test]
fn pipelines_are_a_part_of_each_campaign_or_all_of_one() {
    let desk = Desk::new();
    let pipelines = |options| {
        let json = desk.run(&format!("fuzz --programs 8 --format json {options}")).exits(0).json();
        json["counts"]["pipelines"].as_u64()
    };
    assert_eq!([pipelines("--target gfx950"), pipelines("--pipelines")], [Some(1), Some(8)]);
    desk.run("fuzz --pipelines --target gfx803").refuses(&["gfx9 or later", "gfx803"]);
    desk.run("fuzz --pipelines --plugin cat").refuses(&["cannot be used with"]);
}

#[test]
fn only_the_seed_changes_the_report() {
    let report = |options: &str| Desk::new().run(&format!("fuzz --programs 60 --target gfx900,gfx1100 {options}")).out;
    assert_eq!(report("--jobs 1"), report("--jobs 3"));
    assert_ne!(report("--seed 1"), report("--seed 2"));
}

#[test]
fn a_time_budget_ends_a_campaign_that_has_no_other() {
    Desk::new().run("fuzz --time 100ms --target gfx900").exits(0).prints(&["no failure"]);
}

#[test]
fn bad_options_are_refused() {
    let desk = Desk::with("file", "");
    desk.run("fuzz --programs 0").refuses(&["--programs"]);
    desk.run("fuzz --time soon").refuses(&["--time"]);
    desk.run("fuzz --shard 3/2").refuses(&["I at most N"]);
    desk.run("fuzz --target gfx1250 --wave64").refuses(&["gfx1250 has no wave64"]);
    desk.run("fuzz -o file").refuses(&["cannot write file"]);
    desk.run("fuzz -o file/below").refuses(&["cannot write file/below"]);
}

#[cfg(unix)]
#[test]
fn campaigns_that_share_a_folder_keep_their_own_files() {
    let desk = Desk::new();
    for options in ["gfx90a:xnack-", "gfx90a:xnack+", "gfx1100", "gfx1100 --wave64", "gfx1100"] {
        desk.run(&format!("fuzz --plugin false --programs 1 --no-shrink --target {options}")).exits(1);
    }
    assert_eq!(desk.path("fuzz-failures").read_dir().unwrap().count(), 4);
}

#[cfg(unix)]
#[test]
fn a_signal_ends_a_campaign_and_keeps_what_it_found() {
    use std::process::{Command, Stdio};
    let desk = Desk::new();
    let mut endless = desk.command("fuzz --plugin cat --time 1h --target gfx900 --jobs 1 --no-shrink -o found");
    let mut child = endless.stdout(Stdio::piped()).spawn().unwrap();
    let saved = || desk.path("found").read_dir().map_or(0, Iterator::count);
    while saved() < 2 {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
    assert!(Command::new("sh").arg("-c").arg(format!("kill {}", child.id())).status().unwrap().success());
    let ended = child.wait_with_output().unwrap();
    let report = String::from_utf8(ended.stdout).unwrap();
    assert_eq!(ended.status.code(), Some(1));
    assert!(report.contains("until interrupted"), "{report}");
    assert_eq!(2 * report.matches("failure: ").count(), saved(), "{report}");
}
