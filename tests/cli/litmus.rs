//! `wavesim litmus`.

use crate::Desk;

/// Message passing between two dies, whose release doesn't wait for its write-back.
const UNAWAITED: &str = "\
target gfx942
wave
    store data, 1
    buffer_wbl2 sc1     ; nothing waits for this
    store flag, 1 sc1
wave same-agent
    load r0, flag sync(acquire, agent)
    load r1, data
forbid r0=1 r1=0
";

/// Whether the waves of a built-in test share a vector cache that has a single queue.
fn shares_one_queue(name: &str) -> bool {
    name.ends_with("/same-cu") && !name.contains("gfx1250")
}

#[test]
fn the_suite_shows_the_weak_outcomes_and_no_forbidden_one() {
    let report = Desk::new().run("litmus --format json").exits(0).json();
    let results = report["results"].as_array().unwrap();
    assert_eq!((&report["schema"], &report["failures"], &report["incomplete"]), (&1.into(), &0.into(), &0.into()));
    assert!(results.len() > 2000 && report["tests"] == results.len());
    for test in results {
        let name = test["name"].as_str().unwrap();
        assert!(!test["outcomes"].as_array().unwrap().is_empty(), "{name}");
        if let Some(seen) = test["weak_seen"].as_bool()
            && !name.starts_with("message-passing/release-acquire/")
        {
            assert_eq!(seen, !shares_one_queue(name), "{name}");
        }
    }
    for too_narrow in
        ["gfx900/cu/workgroup/same-die", "gfx942/cu/workgroup/same-agent", "gfx1200/wgp/agent/other-agent"]
    {
        let name = format!("message-passing/release-acquire/{too_narrow}");
        assert_eq!(results.iter().find(|test| test["name"] == name).unwrap()["weak_seen"], true, "{name}");
    }
}

#[test]
fn each_step_of_the_legalizer_is_needed_or_listed() {
    let run = Desk::new().run("litmus --necessity").exits(0);
    let unneeded: Vec<_> = run.out.lines().filter_map(|line| Some(line.split_once(": not shown; ")?.0)).collect();
    assert_eq!(unneeded, include_str!("unneeded-steps.txt").lines().collect::<Vec<_>>());
    run.prints(&[
        "gfx942 cu, agent release, buffer_wbl2 sc1: needed by",
        "gfx942 cu, agent release, vmcnt(0): needed by",
    ]);
}

#[test]
fn a_forbidden_outcome_comes_with_its_schedule() {
    let desk = Desk::with("mp.litmus", UNAWAITED);
    let schedule = ["wave 0    its store puts flag=1 in memory", "wave 1    its load finds data=0 in the vector cache"];
    desk.run("litmus mp.litmus").exits(1).prints(&["r0=1 r1=0  forbidden", "r0=1 r1=1\n"]).prints(&schedule);
    assert_eq!(desk.run("litmus mp.litmus --format json").exits(1).json()["failures"], 1);
    assert_eq!(desk.run("litmus mp.litmus --details").exits(1).out.matches("s_endpgm").count(), 2);
    let mended = UNAWAITED.replace("    store flag", "s_waitcnt vmcnt(0)\nstore flag");
    desk.pipe("litmus -", mended.as_str())
        .exits(0)
        .prints(&["no forbidden outcome\n  r0=0 r1=0\n  r0=0 r1=1\n  r0=1 r1=1\n"]);
    desk.pipe("litmus -", mended.replace("vmcnt(0)", "vmcnt(1)")).exits(1);
}

#[test]
fn each_cache_stays_stale_until_it_is_invalidated() {
    let cases = [
        ("gfx1030", "buffer_gl1_inv\nbuffer_gl0_inv\nload r1, x", 0),
        ("gfx1030", "buffer_gl0_inv\nbuffer_gl1_inv\nload r1, x", 1),
        ("gfx1030", "load r1, x glc", 1),
        ("gfx1030", "load r1, x glc dlc", 0),
        ("gfx1100", "load r1, x glc", 0),
        ("gfx900", "buffer_wbinvl1_vol\nload r1, x scalar", 1),
        ("gfx900", "s_dcache_inv\ns_waitcnt lgkmcnt(0)\nload r1, x scalar", 0),
        ("gfx900", "load r1, x scalar glc", 0),
        ("gfx1200", "global_inv\nload r1, x", 1),
        ("gfx1200", "global_inv scope:SCOPE_DEV\nload r1, x", 0),
    ];
    for (target, reader, code) in cases {
        let text = format!(
            "wave\nstore x, 1\nstore y, 1 sync(release, agent)\n\
             wave same-die\nload r0, y sync(relaxed, agent) until 1\n{reader}\nforbid r1=0"
        );
        let run = Desk::new().pipe(&format!("litmus - --target {target}"), text);
        assert_eq!(run.code, code, "{target} {reader}: {}{}", run.out, run.err);
    }
}

/// Runs each wave pair of one workgroup, and compares the exit codes.
fn in_one_workgroup(cases: &[(&str, &str, &str, i32)]) {
    for &(target, writer, reader, code) in cases {
        let text = format!("target {target}|lds tile|wave|{writer}|wave same-workgroup|{reader}|forbid r1=0");
        let run = Desk::new().pipe("litmus -", text.replace('|', "\n"));
        assert_eq!(run.code, code, "{text}: {}{}", run.out, run.err);
    }
}

#[test]
fn a_barrier_orders_only_what_is_complete() {
    in_one_workgroup(&[
        ("gfx942", "store tile, 1|barrier", "barrier|load r1, tile", 1),
        ("gfx942", "store tile, 1|s_waitcnt lgkmcnt(0)|barrier", "barrier|load r1, tile", 0),
        ("gfx942", "store tile, 1|s_waitcnt lgkmcnt(0)|barrier", "load r1, tile|barrier", 1),
        ("gfx942", "barrier|store tile, 1|s_waitcnt lgkmcnt(0)|barrier", "barrier|load r1, tile|barrier", 1),
        ("gfx942", "barrier|store tile, 1|s_waitcnt lgkmcnt(0)|barrier", "barrier|barrier|load r1, tile", 0),
        ("gfx942", "store tile, 1|s_waitcnt lgkmcnt(0)|s_barrier", "barrier|load r1, tile", 0),
        ("gfx1200", "store tile, 1|barrier", "barrier|load r1, tile", 1),
        ("gfx1200", "store tile, 1|s_wait_dscnt 0|barrier", "barrier|load r1, tile", 0),
        ("gfx1100", "store x, 1|s_waitcnt_vscnt null, 0|barrier", "barrier|load r1, x", 1),
        ("gfx1100", "store x, 1|s_waitcnt_vscnt null, 0|barrier", "barrier|buffer_gl0_inv|load r1, x", 0),
    ]);
}

#[test]
fn a_flat_access_completes_on_the_counter_of_its_location() {
    let reader = "barrier|load r1, tile flat";
    in_one_workgroup(&[
        ("gfx803", "store tile, 1 flat|s_waitcnt vmcnt(0)|barrier", reader, 1),
        ("gfx803", "store tile, 1 flat|s_waitcnt lgkmcnt(0)|barrier", reader, 0),
        ("gfx1100", "store x, 1 flat|s_waitcnt lgkmcnt(0)|barrier", "barrier|load r1, x glc", 1),
        ("gfx1100", "store x, 1 flat|s_waitcnt_vscnt null, 0|barrier", "barrier|load r1, x glc", 0),
        // Only from gfx10 on does it keep its place behind LDS accesses.
        ("gfx900", "store tile, 1|store x, 1 flat|s_waitcnt lgkmcnt(1)|barrier", reader, 1),
        ("gfx1100", "store tile, 1|store x, 1 flat|s_waitcnt lgkmcnt(1)|barrier", reader, 0),
    ]);
}

#[test]
fn a_copy_lands_when_its_counter_says() {
    let reader = "barrier|load r1, tile";
    in_one_workgroup(&[
        ("gfx950", "store x, 1|copy tile, x|s_waitcnt lgkmcnt(0)|barrier", reader, 1),
        ("gfx950", "store x, 1|copy tile, x sc1|s_waitcnt vmcnt(0)|barrier", reader, 0),
        ("gfx950", "store x, 1|copy tile, x|load r0, y|s_waitcnt vmcnt(1)|barrier", reader, 0),
        ("gfx950", "store x, 1|load r0, y|copy tile, x|s_waitcnt vmcnt(1)|barrier", reader, 1),
        ("gfx950", "store x, 1|copy tile, x|load r1, tile", "load r0, y", 1),
        ("gfx1250", "store x, 1|copy tile, x|fence release, workgroup|barrier", reader, 1),
        ("gfx1250", "store x, 1|s_wait_storecnt 0|copy tile, x|s_wait_asynccnt 0|barrier", reader, 0),
    ]);
}

#[test]
fn a_test_reads_the_same_however_it_is_saved() {
    let output = |bytes: Vec<u8>| Desk::new().pipe("litmus -", bytes).exits(1).out;
    let windows = format!("\u{feff}{}", UNAWAITED.trim_end().replace('\n', "\r\n").replace("    ", "\t"));
    let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let capitals = UNAWAITED.replace("target", "Target").replace("store", "STORE").replace("wave same", "Wave Same");
    for saved in [
        windows.into_bytes(),
        utf16,
        capitals.into_bytes(),
        UNAWAITED.replace(' ', "\u{a0}").replace("2\u{a0}sc1", "2 sc1").into_bytes(),
    ] {
        assert_eq!(output(saved), output(UNAWAITED.into()));
    }
}

#[test]
fn a_bad_test_is_refused_at_its_line() {
    let cases = [
        ("gfx942", "gfx943x", ":1: unknown processor"),
        ("target gfx942\n", "", ":1: expected `target ID`"),
        ("gfx942", "gfx942\nmode wgp", ":2: gfx942 has no wgp mode"),
        ("gfx942", "gfx942\nlds data", ":9: another workgroup uses this location"),
        ("data, 1", "data, 100", ":3: expected a value from 0 to 9"),
        ("data, 1", "data, 1 sync(acquire, agent)", ":3: a store can't be `acquire`"),
        ("data, 1", "data, 1 lds", ":3: `lds` has no place"),
        ("buffer_wbl2 sc1", "s_branch 0", ":4: a test can't hold `s_branch`"),
        ("same-agent", "far", ":6: expected a placement"),
        ("agent)", "planet)", ":7: unknown scope `planet`"),
        ("agent)", "agent", ":7: expected `sync(ORDER, SCOPE)`"),
        ("load r1", "load r0", ":8: `r0` is written twice"),
        ("r1=0", "r2=0", ":9: no wave has a register or location `r2`"),
        ("r1=0", "r0=0", ":9: `r0` is given twice"),
        ("forbid", "wave other-agent\nforbid", ":9: on this chip"),
        ("r1, data", "r1, data until 7", ": no execution ends"),
        ("r1, data", "r1, data scalar flat", ":8: `flat` has no place"),
        ("buffer_wbl2 sc1", "barrier 1", ":4: `barrier` stands alone"),
        ("same-agent", "same-cu\nbarrier", ":6: the waves of a workgroup need the same number of barriers"),
        ("buffer_wbl2 sc1", "copy data, flag", ":4: expected a location in LDS and then one in memory"),
    ];
    for (good, bad, message) in cases {
        Desk::with("t", UNAWAITED.replace(good, bad)).run("litmus t").refuses(&[&format!("t{message}")]);
    }
    let desk = Desk::with("t", UNAWAITED);
    desk.run("litmus t --target gfx1100").refuses(&["t:1: the test is for gfx942"]);
    desk.run("litmus t --test nothing").refuses(&["no test matches"]);
    desk.pipe("litmus - --target gfx600", "wave\nstore x, 1 flat").refuses(&[":2: gfx6 has no flat accesses"]);
    desk.pipe("litmus - --target gfx1100", "lds a\nwave\ncopy a, x").refuses(&[":3: gfx1100 has no copies into LDS"]);
    desk.run("litmus absent").refuses(&["absent: "]);
    desk.pipe("litmus - --target gfx900", "").refuses(&["no wave has an access"]);
}

#[test]
fn an_outcome_that_no_store_can_give_is_a_mistake() {
    let typo = include_str!("inputs/typo.litmus");
    Desk::with("t", typo).run("litmus t").refuses(&["t:9: `r0=1` can't occur", "`Flag`", "did you mean `flag`"]);
    let run = |test: &str| Desk::new().pipe("litmus - --target gfx950", test.replace('|', "\n"));
    for (test, message) in [
        ("wave|store x, 1|load r0, x|forbid r0=2", "the possible values are 0, 1"),
        ("wave|store x, 1|load r0, x|forbid r0=0|weak x=3", "-:5: `x=3` can't occur"),
        ("wave|add x, 2|add x, 3|forbid x=4", "are 2, 3, 5"),
        ("wave|store x, 1|load r0, x|forbid x=0 r0=0", "`x` is always written"),
        ("lds tiel|wave|store tile, 1", "-:1: no wave accesses `tiel`"),
        ("wave|swap r0, x, 1|forbid r0=1", "nothing else stores 1"),
        ("wave|store x, 1|load r0, x until 1|forbid r0=0", "repeats until it reads 1"),
        ("wave|store data, 1|load r0, date|forbid r0=0", "always holds"),
        ("lds tile|wave|store x, 1|copy tile, x|load r0, tile|forbid r0=2", "are 0, 1"),
        ("lds tile|wave|store Tile, 1", "-:1: no wave accesses `tile`"),
    ] {
        run(test).refuses(&[message]);
    }
    // Only order rules these out, and order is what a test asks about.
    for test in [
        "wave|load r0, x|store x, 1|forbid r0=1",
        "wave|store x, 4|add r0, x, 1|add r1, x, 2|forbid r0=6|forbid x=3",
        "wave|load r0, y|weak r0=0",
        "wave|store x, 0|store x, 1|forbid x=0",
    ] {
        run(test).exits(0);
    }
}
