//! No command replaces one of its inputs, a read-only file or a failure that was edited.
#![cfg(unix)]

use crate::{Desk, Run, fixture, kernels};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::Command;

const WRITERS: [&str; 3] = ["asm", "disasm", "fix"];
const LAUNCH: &str = "code = 'k.s'\nkernel = 'k0'\ngrid = 1\nworkgroup = 1\n";

/// A kernel that ends at once, includes `macros.inc` and holds `table.bin`.
fn desk() -> Desk {
    let kernel = kernels(1, 0).replace("k0:\n", "k0:\ns_endpgm\n");
    let desk = Desk::with("k.s", kernel + ".include \"macros.inc\"\n.incbin \"table.bin\"\n");
    desk.put("macros.inc", ".set TILE, 64\n");
    desk.put("table.bin", "");
    desk
}

fn saving_to(name: &str) -> String {
    format!("{LAUNCH}args = [{{ zeros = 1, dtype = 'u32', save = '{name}' }}]")
}

/// The contents of every regular file below a folder.
fn contents(folder: PathBuf) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut all = BTreeMap::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).filter(|path| !path.is_symlink()) {
        if path.is_dir() {
            all.extend(contents(path));
        } else {
            all.insert(path.clone(), fs::read(path).unwrap());
        }
    }
    all
}

impl Desk {
    /// The command is refused for this reason, and changes no file.
    #[track_caller]
    fn spares_all(&self, command: &mut Command, reason: &str) {
        let (before, done) = (contents(self.path("")), command.output().unwrap());
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: done.status.code().unwrap(), out: text(done.stdout), err: text(done.stderr) }.refuses(&[reason]);
        assert!(contents(self.path("")) == before, "{command:?} changed a file");
    }

    #[track_caller]
    fn spares_input(&self, arguments: &str) {
        self.spares_all(&mut self.command(arguments), "it is an input");
    }

    fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), PermissionsExt::from_mode(mode)).unwrap();
    }
}

#[test]
fn an_input_is_known_by_any_of_its_names() {
    let desk = desk();
    desk.put("sub/lib.o", fixture("lines.o"));
    symlink(".", desk.path("here")).unwrap();
    for (command, input) in [("asm", "k.s"), ("disasm", "k.s"), ("disasm", "sub/lib.o"), ("fix", "sub/lib.o")] {
        let (soft, hard) = (format!("{command}-{}.soft", input.len()), format!("{command}-{}.hard", input.len()));
        symlink(input, desk.path(&soft)).unwrap();
        fs::hard_link(desk.path(input), desk.path(&hard)).unwrap();
        let absolute = desk.path(input).display().to_string();
        for name in [input, &soft, &hard, &absolute, &format!("sub/../here/{input}")] {
            desk.spares_input(&format!("{command} {input} -o '{name}'"));
            desk.spares_input(&format!("{command} '{name}' -o {input}"));
        }
        let mut redirected = desk.command(&format!("{command} - -o {input}"));
        desk.spares_all(redirected.stdin(File::open(desk.path(input)).unwrap()), "it is an input (standard input)");
    }
}

#[test]
fn included_files_are_inputs() {
    let desk = desk();
    for name in ["macros.inc", "table.bin"] {
        WRITERS.iter().for_each(|command| desk.spares_input(&format!("{command} k.s -o {name}")));
        desk.put("l.toml", saving_to(name));
        desk.spares_input("run l.toml");
    }
    desk.run("fix k.s -o k.s").exits(0);
}

#[test]
fn a_launch_is_not_saved_over_a_link_to_its_arrays() {
    let desk = desk();
    desk.pipe("run -", saving_to("x.npy")).exits(0);
    fs::hard_link(desk.path("x.npy"), desk.path("hard.npy")).unwrap();
    for keys in ["buffer = 'x.npy'", "zeros = 1, dtype = 'u32', expect = 'x.npy'"] {
        desk.put("l.toml", format!("{LAUNCH}args = [{{ {keys}, save = 'hard.npy' }}]"));
        desk.spares_input("run l.toml");
    }
}

#[test]
fn a_dangling_link_stands_for_its_target() {
    let desk = desk();
    symlink("new.npy", desk.path("link.npy")).unwrap();
    let twice = saving_to("new.npy").replace("}]", "}, { zeros = 1, dtype = 'u32', save = 'link.npy' }]");
    desk.pipe("run -", twice).refuses(&["another buffer is saved there"]);
    desk.pipe("run -", saving_to("link.npy")).exits(0);
    assert!(desk.path("link.npy").is_symlink() && desk.get("new.npy").starts_with(b"\x93NUMPY"));
}

#[test]
fn nothing_is_appended_to_an_input_through_standard_output() {
    let desk = desk();
    desk.put("l.toml", LAUNCH);
    for name in ["latency.toml", "path.txt", "t.litmus", "cold"] {
        desk.put(name, "");
    }
    let appending = |arguments: &str, name: &str| {
        let mut command = desk.command(arguments);
        command.stdout(File::options().append(true).open(desk.path(name)).unwrap());
        command
    };
    for (arguments, name) in [
        ("asm k.s -o -", "k.s"),
        ("disasm k.s", "macros.inc"),
        ("fix k.s -o -", "k.s"),
        ("verify k.s", "k.s"),
        ("verify k.s", "macros.inc"),
        ("verify . --format json", "k.s"),
        ("time .", "k.s"),
        ("time k.s", "table.bin"),
        ("time k.s --latency latency.toml", "latency.toml"),
        ("time k.s --path path.txt", "path.txt"),
        ("run l.toml", "l.toml"),
        ("report l.toml -o out", "k.s"),
        ("litmus t.litmus", "t.litmus"),
    ] {
        desk.spares_all(&mut appending(arguments, name), "cannot write standard output: it is an input");
    }
    assert!(appending("time k.s --latency cold", "cold").status().unwrap().success());
}

#[test]
fn a_report_removes_no_input_and_no_read_only_file() {
    let desk = desk();
    desk.run("report k.s -o out").exits(0);
    desk.put("uses.s", [desk.get("k.s"), b".incbin \"out/trace.json\"".to_vec()].concat());
    desk.spares_input("report uses.s -o out");
    desk.set_mode("out/index.html", 0o444);
    desk.spares_all(&mut desk.command("report k.s -o out"), "index.html: it is read-only");
}

#[test]
fn a_read_only_output_is_refused_even_for_root() {
    let desk = desk();
    desk.put("out", "");
    desk.put("l.toml", saving_to("out"));
    fs::create_dir(desk.path("folder")).unwrap();
    for (name, mode) in [("out", 0o444), ("k.s", 0o400), ("folder", 0o555)] {
        desk.set_mode(name, mode);
    }
    let others = ["fix k.s -o k.s", "run l.toml", "report k.s -o folder", "fuzz -o folder"].map(String::from);
    for arguments in WRITERS.map(|command| format!("{command} k.s -o out")).iter().chain(&others) {
        desk.spares_all(&mut desk.command(arguments), "it is read-only");
    }
    desk.run("asm k.s -o /dev/null").exits(0);
}

#[test]
fn an_edited_failure_stays_and_the_new_one_is_saved_beside_it() {
    let desk = Desk::new();
    let saved = || {
        let report = desk.run("fuzz --plugin false --programs 1 --no-shrink --target gfx950 --format json").exits(1);
        report.json()["causes"][0]["files"][0].as_str().unwrap().to_owned()
    };
    let first = saved();
    assert_eq!(saved(), first);
    let original = desk.get(&first);
    let edited = [&original[..], b"; my note\n"].concat();
    desk.put(&first, &edited);
    let second = saved();
    assert_eq!((desk.get(&first), desk.get(&second)), (edited, original));
    assert_eq!(saved(), second);
}

#[test]
fn a_stream_that_is_named_by_a_path_keeps_what_its_file_held() {
    let desk = desk();
    let listing = desk.run("disasm k.s").exits(0).out;
    for name in ["/dev/stdout", "/dev/fd/1", "/dev/stderr"] {
        desk.put("log.txt", "earlier\n");
        let log = File::options().append(true).open(desk.path("log.txt")).unwrap();
        let mut command = desk.command(&format!("disasm k.s -o {name}"));
        let command = if name == "/dev/stderr" { command.stderr(log) } else { command.stdout(log) };
        assert!(command.status().unwrap().success());
        assert_eq!(String::from_utf8(desk.get("log.txt")).unwrap(), format!("earlier\n{listing}"), "{name}");
    }
}
