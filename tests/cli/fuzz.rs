//! `wavesim fuzz`.

use crate::Desk;

#[test]
fn a_clean_campaign_reports_what_it_covered_and_writes_nothing() {
    let desk = Desk::new();
    let json = desk.run("fuzz --programs 60 --seed 7 --target gfx942 --format json").exits(0).json();
    assert_eq!([&json["schema"], &json["programs"], &json["failures"]], [1, 60, 0]);
    assert!(json["instructions"].as_u64() > Some(3000) && json["mutants"]["tried"].as_u64() > Some(600));
    assert_eq!(json["mutants"]["caught"], json["mutants"]["tried"]);
    let rules = &json["coverage"]["rules"];
    assert!(rules["read-before-load"]["boundary"].as_u64() > Some(0) && rules["sgpr-read"].is_null());
    assert_eq!(json["coverage"]["counters"]["vmcnt"]["possible"], 63);
    assert!(!desk.path("fuzz-failures").exists());
    desk.run("fuzz --only 5 --target gfx1200 --wave64 --coverage").exits(0).prints(&["1 program with", "sgpr-read"]);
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
}
