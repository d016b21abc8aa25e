//! `wavesim fuzz` on other compilers. Shell scripts stand in for those that misbehave.
#![cfg(unix)]

use crate::Desk;
use serde_json::Value;
use std::os::unix::fs::PermissionsExt;

const WAVESIM: &str = env!("CARGO_BIN_EXE_wavesim");

impl Desk {
    fn script(&self, name: &str, body: &str) {
        // Written by another process: a file that this one has open for writing can't be executed.
        self.put("draft", format!("#!/bin/sh\n{body}\n"));
        assert!(
            std::process::Command::new("cp").arg(self.path("draft")).arg(self.path(name)).status().unwrap().success()
        );
        std::fs::set_permissions(self.path(name), std::fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// An llc that knows gfx900 alone, and runs `body` to compile.
    fn mock_llc(&self, body: &str) {
        let answers = "case \"$*\" in
            --version) echo 'LLVM version 99.0.0'; echo 'amdgcn - AMD GCN GPUs'; exit;;
            --help) echo 'OVERVIEW: llvm system compiler'; exit;;
            *-mcpu=help) echo '  gfx900 - Select the gfx900 processor.' >&2; exit;;
            esac";
        self.script("llc", &format!("{answers}\n{body}"));
    }

    fn campaign(&self, arguments: &str, code: i32) -> Value {
        self.run(&format!("fuzz {arguments} --jobs 1 --format json")).exits(code).json()
    }

    /// The saved file of a cause whose name ends with `ending`.
    fn reproducer(&self, cause: &Value, ending: &str) -> (String, String) {
        let mut names = cause["files"].as_array().unwrap().iter().map(|name| name.as_str().unwrap());
        let name = names.rfind(|name| name.ends_with(ending)).unwrap();
        (name.to_owned(), String::from_utf8(self.get(name)).unwrap())
    }
}

fn causes(report: &Value) -> Vec<&str> {
    report["causes"].as_array().unwrap().iter().map(|cause| cause["cause"].as_str().unwrap()).collect()
}

#[track_caller]
fn cause<'a>(report: &'a Value, name: &str) -> &'a Value {
    let place = causes(report).iter().position(|&cause| cause == name);
    &report["causes"][place.unwrap_or_else(|| panic!("no {name:?} in {:?}", causes(report)))]
}

fn counted<'a>(report: &'a Value, heading: &str) -> Vec<&'a str> {
    report["counts"].as_object().unwrap().keys().filter_map(|name| name.strip_prefix(heading)).collect()
}

/// `wavesim fix` as a plug-in, with `filter` after it.
fn fix_through(filter: &str) -> Desk {
    let desk = Desk::new();
    let size = "$([ \"$WAVESIM_WAVE\" = 64 ] && echo --wave64)";
    desk.script("pad", &format!("'{WAVESIM}' fix - -o - --target \"$WAVESIM_TARGET\" {size} | {filter}"));
    desk
}

#[test]
fn our_own_repair_passes_as_a_plugin() {
    let report = fix_through("cat").campaign("--plugin ./pad --programs 6 --target gfx942:xnack+,gfx1100 --wave64", 0);
    for kind in ["counter waits: ", "nops: ", "ALU waits: "] {
        assert_eq!(counted(&report, kind), ["equal"], "{kind}");
    }
}

#[test]
fn waits_are_compared_with_ours() {
    let desk = fix_through("sed -E 's/vmcnt\\([0-9]+\\)/vmcnt(0)/; s/^ *s_endpgm/s_nop 0\\n&/'");
    let report = desk.campaign("--plugin ./pad --programs 4 --target gfx900:xnack-", 0);
    assert_eq!(counted(&report, "counter waits: "), ["equal", "stronger"]);
    assert_eq!(report["counts"]["nops: extra"], 4);
}

#[test]
fn a_fault_of_a_plugin_is_shrunk_saved_as_a_case_and_replayed() {
    let desk = fix_through("sed 's/lgkmcnt(1)/lgkmcnt(2)/'");
    let report = desk.campaign("--plugin ./pad --programs 32 --target gfx900:xnack-", 1);
    let found = cause(&report, "lgkmcnt of an LDS access");
    assert_eq!(found["instructions"], 4);
    assert!(counted(&report, "counter waits: ").contains(&"weaker"));

    let (name, case) = desk.reproducer(found, ".s");
    assert!(case.contains("EXPECT missing-wait error"), "{case}");
    let source = decoder::asm::SourceFile::new(&name, case.clone().into_bytes());
    assert_eq!(scenarios::cases::mismatches(&source).unwrap(), [""; 0]);
    assert!(!desk.reproducer(found, ".in.s").1.contains("    s_waitcnt"));

    desk.run(&format!("verify {name}")).exits(1);

    std::fs::remove_file(desk.path(&name)).unwrap();
    desk.run(found["replay"].as_str().unwrap().strip_prefix("wavesim ").unwrap()).exits(1);
    assert_eq!(desk.get(&name), case.as_bytes());
}

#[test]
fn each_way_to_fail_has_a_cause_of_its_own_and_the_campaign_goes_on() {
    for (body, expected) in [
        ("kill -SEGV $$", "crashes"),
        ("echo 'x.s:12: error: register 7 is odd: v7' >&2; exit 1", "refuses: register is odd"),
        ("grep -q v_ && sleep 600", "hangs"),
        ("grep -q v_ && yes", "prints without end"),
        ("echo nonsense", "unreadable output"),
        ("sed 's/^ *s_endpgm/v_mov_b32 v1, v2\\n&/'", "changes the program"),
        ("sed '/s_endpgm/d'", "changes the program"),
    ] {
        let desk = Desk::new();
        desk.script("pad", body);
        let timeout = if expected == "hangs" { "--timeout 200ms" } else { "" };
        let report = desk.campaign(&format!("--plugin ./pad --programs 2 --target gfx900:xnack- {timeout}"), 1);
        assert_eq!(cause(&report, expected)["programs"], 2, "{body}");
    }
}

#[test]
fn a_crash_of_llc_is_named_by_its_pass_and_shrunk() {
    let desk = Desk::new();
    let dump = "Stack dump:\n2. Running pass 'Machine code sinking' on function '@k'";
    desk.mock_llc(&format!("grep -q 'load ' || exit 1\necho \"{dump}\" >&2; kill -ABRT $$"));
    let report = desk.campaign("--against ./llc --route ir --programs 3", 1);
    let found = cause(&report, "IR: crashes in Machine code sinking");
    assert_eq!(found["programs"], 3);
    assert!(desk.reproducer(found, ".log").1.contains(dump));
    let (_, ir) = desk.reproducer(found, ".ll");
    assert!(ir.contains("; RUN: llc -mcpu=gfx900") && ir.matches("load ").count() == 1, "{ir}");
}

#[test]
fn a_compiler_that_cannot_be_tested_is_refused() {
    let desk = Desk::new();
    desk.run("fuzz --against ./absent").refuses(&["./absent", "can't be started"]);
    desk.run("fuzz --against true").refuses(&["`true` is no llc"]);
    desk.run("fuzz --plugin './absent -x'").refuses(&["./absent", "can't be started"]);
    desk.run("fuzz --plugin '\"open'").refuses(&["open quote"]);
    desk.run("fuzz --plugin cat --against llc").refuses(&["cannot be used with"]);
    desk.run("fuzz --route ir").refuses(&["--against"]);
    desk.run("fuzz --plugin cat --timeout 0").refuses(&["more than zero"]);
    desk.mock_llc("");
    desk.run("fuzz --against ./llc").refuses(&["llvm-mc of LLVM 99.0.0", "--route ir"]);
    desk.run("fuzz --against ./llc --target gfx1200").refuses(&["LLVM 99.0.0 has no gfx1200"]);
    desk.script("x86", "echo 'LLVM version 99.0.0, the llvm system compiler'");
    desk.run("fuzz --against ./x86").refuses(&["without LLVM's AMDGPU target"]);
    assert!(!desk.path("fuzz-failures").exists());
}

/// The errors, by rule, in what `llc` makes of a reproducer when it is run as the reproducer says.
fn broken_by(llc: &str, reproducer: &str, target: &str) -> Vec<String> {
    let options = reproducer.split_once("RUN: llc ").unwrap().1.split_once(" < %s").unwrap().0;
    let output = assert_cmd::Command::new(llc).args(options.split(' ')).write_stdin(reproducer).unwrap();
    let desk = Desk::with("k.s", output.stdout);
    let rules = |faults: &Value| {
        let errors = faults.as_array().unwrap().iter().filter(|fault| fault["severity"] == "error");
        Vec::from_iter(errors.map(|fault| fault["rule"].as_str().unwrap().to_owned()))
    };
    let report = desk.run(&format!("verify k.s --target {} --format json", target.replace(" w", " --w"))).json();
    let mut broken = Vec::from_iter(report["kernels"].as_array().unwrap().iter().flat_map(|it| rules(&it["faults"])));
    if broken.is_empty() && reproducer.contains("To run it") {
        let arguments = "{ zeros = 256, dtype = 'u32' }, { zeros = 5376, dtype = 'u32' }, { u32 = 5 }";
        let launch =
            format!("code = 'k.s'\nkernel = 'k'\ngrid = [256, 1, 1]\nworkgroup = [128, 1, 1]\nargs = [{arguments}]");
        desk.put("k.toml", launch);
        broken = rules(&desk.run("run k.toml --format json").json()["faults"]);
    }
    broken
}

#[track_caller]
fn rediscovers(llc: &str, target: &str, programs: u32, names: &[&str]) {
    let desk = Desk::new();
    let report = desk.campaign(&format!("--against {llc} --route mir --target {target} --programs {programs}"), 1);
    for name in names {
        let found = cause(&report, name);
        assert!(found["instructions"].as_u64().unwrap() <= 12, "{found}");
        let (_, mir) = desk.reproducer(found, ".mir");
        assert!(!broken_by(llc, &mir, target).is_empty(), "{mir}");
    }
}

#[test]
#[ignore = "needs llc-19"]
fn llc_19_lacks_sgpr_read() {
    rediscovers("llc-19", "gfx1200", 3, &["MIR: sgpr-read"]);
}

#[test]
#[ignore = "needs llc-22"]
fn llc_22_miscounts_a_load_into_lds_and_the_shorter_of_two_paths() {
    let names = ["MIR: lgkmcnt of an LDS access, past a load into LDS", "MIR: wait states on the shorter of two paths"];
    rediscovers("llc-22", "gfx942:xnack-", 48, &names);
}

#[test]
#[ignore = "needs llc-19 and llc-22"]
fn both_routes_carry_programs_of_five_generations() {
    // Faults of LLVM may turn up. These causes would be faults of the translation, the generator or the reference.
    let ours = ["refuses", "crashes", "unreadable", "changes", "incomplete", "wrong result", "can't", "doesn't end"];
    for llc in ["llc-19", "llc-22"] {
        let targets = "gfx600,gfx803,gfx90a:xnack-,gfx1030,gfx1100";
        let report = Desk::new()
            .run(&format!("fuzz --against {llc} --target {targets} --programs 10 --no-shrink --format json"))
            .json();
        assert!(!causes(&report).iter().any(|cause| ours.iter().any(|it| cause.contains(it))), "{report:#}");
        let count = |name: &str| report["counts"][name].as_u64().unwrap();
        assert!(count("kernels executed with values") >= 3 && count("counter waits: equal") > 50, "{report:#}");
        let left_out: u64 = counted(&report, "left out: ").iter().map(|it| count(&format!("left out: {it}"))).sum();
        assert!(20 * left_out < report["instructions"].as_u64().unwrap(), "{report:#}");
    }
}

#[test]
#[ignore = "needs llc-22"]
fn a_wrong_value_is_noticed() {
    let desk = Desk::new();
    desk.script("llc", "llc-22 \"$@\" | sed 's/v_mul_lo_u32/v_mul_hi_u32/'");
    let report = desk.campaign("--against ./llc --route ir --target gfx1030 --programs 1", 1);
    assert_eq!(causes(&report), ["IR: wrong result"]);
    assert!(report["causes"][0]["instructions"].as_u64().unwrap() < 40, "{report:#}");
}

#[test]
#[ignore = "needs llc-19 and llc-22"]
fn each_listed_reproducer_still_breaks_its_rule() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    let findings = std::fs::read_to_string(root.join("docs/findings.md")).unwrap();
    let files = std::fs::read_dir(root.join("scenarios/cases/compiler-faults")).unwrap().map(|it| it.unwrap().path());
    let reproducers = Vec::from_iter(files.filter(|path| path.extension().is_some_and(|ending| ending != "s")));
    assert!(!reproducers.is_empty());
    for path in reproducers {
        let (name, text) = (path.file_name().unwrap().to_str().unwrap(), std::fs::read_to_string(&path).unwrap());
        let claim = text.lines().find_map(|line| line.split_once(" BREAKS ")?.1.split_once(" on "));
        let (rule, target) = claim.unwrap();
        let llc = name.split('-').next().unwrap().replace("llvm", "llc-");
        assert!(broken_by(&llc, &text, target).iter().any(|broken| broken == rule), "{name}");
        assert!(findings.contains(name), "{name}");
    }
}
