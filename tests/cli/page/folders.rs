//! A report replaces an earlier one, and nothing else.

use super::TARGET;
use crate::{Desk, kernels, sound};

#[test]
fn nothing_of_an_earlier_report_is_left_and_all_else_is() {
    let desk = Desk::with("many.s", kernels(3, 0));
    desk.put("loads.s", sound());
    desk.put("bare.s", format!("{TARGET}s_endpgm"));
    desk.run("report bare.s -o fresh").exits(0);
    desk.run("report many.s -o out").exits(1);
    desk.put("out/before.png", desk.get("out/kernels.png"));
    desk.put("out/kernel-01/index.html", desk.get("out/index.html"));
    desk.put("out/kernel-2/notes.txt", "mine");
    desk.put("out/kernel-3/waits.svg", "mine");
    desk.run("report loads.s -o out").exits(0);
    desk.run("report bare.s -o out").exits(0);
    let mut expected = desk.files("fresh");
    expected
        .extend(["before.png", "kernel-01/index.html", "kernel-2/notes.txt", "kernel-3/waits.svg"].map(String::from));
    expected.sort();
    assert_eq!(desk.files("out"), expected);
    assert!(!desk.path("out/kernel-1").exists());
}

#[test]
fn a_file_in_the_way_stops_the_report_before_anything_changes() {
    for name in ["index.html", "waits.png", "trace.json/inner", "kernel-2/index.html", "kernel-1"] {
        let desk = Desk::with("a.s", kernels(2, 0));
        desk.put(&format!("out/{name}"), "mine");
        desk.run("report a.s -o out").refuses(&[name.trim_end_matches("/inner"), "in the way"]);
        assert_eq!((desk.files("out"), desk.text(&format!("out/{name}"))), (vec![name.to_owned()], "mine".to_owned()));
    }
    let desk = Desk::with("a.s", sound());
    desk.run("report a.s -o a.s").refuses(&["a.s", "in the way"]);
    assert_eq!(desk.text("a.s"), sound());
}

#[test]
#[cfg(unix)]
fn links_in_the_folder_are_not_followed() {
    let desk = Desk::with("a.s", sound());
    desk.run("report a.s -o kept").exits(0);
    let kept = desk.files("kept");
    std::fs::create_dir(desk.path("out")).unwrap();
    std::os::unix::fs::symlink(desk.path("kept"), desk.path("out/kernel-1")).unwrap();
    desk.run("report a.s -o out").exits(0);
    std::fs::remove_file(desk.path("out/fix.svg")).unwrap();
    std::os::unix::fs::symlink(desk.path("kept/fix.svg"), desk.path("out/fix.svg")).unwrap();
    desk.run("report a.s -o out").refuses(&["fix.svg"]);
    assert_eq!(desk.files("kept"), kept);
}
