//! Runs the `wavesim` binary as a user would.

mod against;
mod bad_input;
mod baselines;
mod chips;
mod containers;
mod convert;
mod findings;
mod fix;
mod fuzz;
mod launches;
mod listings;
mod litmus;
#[cfg(unix)]
mod manual;
mod merge;
mod outputs;
mod page;
mod releases;
mod reports;
mod run;
mod sweeps;
mod time;
mod unchecked;
mod workgroups;

use serde_json::Value;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// Line 4 reads v1 before its load has landed, and line 3 waits for nothing.
const STALE: &str = "\
.amdgcn_target \"amdgcn-amd-amdhsa--gfx942:xnack-\"
global_load_dword v1, v0, s[0:1]
s_waitcnt lgkmcnt(0)
v_add_f32 v2, v1, v1
s_endpgm
";

/// The same code with the right wait.
fn sound() -> String {
    STALE.replace("lgkmcnt", "vmcnt")
}

/// A file of kernels `k0`, `k1`, ... with `padding` more instructions each. The odd ones are like [`STALE`].
fn kernels(count: usize, padding: usize) -> String {
    let mut text = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942:xnack-\"\n".to_owned();
    for index in 0..count {
        let counter = ["vmcnt", "lgkmcnt"][index % 2];
        text += &format!(
            ".text\n.globl k{index}\n.p2align 8\n.type k{index},@function\nk{index}:\n\
             global_load_dword v1, v0, s[0:1]\ns_waitcnt {counter}(0)\nv_add_f32 v2, v1, v1\n\
             .rept {padding}\nv_mov_b32 v3, v0\n.endr\ns_endpgm\n.size k{index}, . - k{index}\n\
             .rodata\n.p2align 6\n.amdhsa_kernel k{index}\n.amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n\
             .amdhsa_accum_offset 4\n.end_amdhsa_kernel\n"
        );
    }
    text
}

/// One of the binary files that LLVM wrote for the decoder's tests.
fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("decoder/tests/objects").join(name)).unwrap()
}

/// A working directory.
struct Desk(TempDir);

struct Run {
    code: i32,
    out: String,
    err: String,
}

impl Desk {
    fn new() -> Desk {
        Desk(TempDir::new().unwrap())
    }

    fn with(name: &str, contents: impl AsRef<[u8]>) -> Desk {
        let desk = Desk::new();
        desk.put(name, contents);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn put(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn get(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// The binary with these arguments, split as a shell would.
    fn command(&self, arguments: &str) -> std::process::Command {
        let mut command = std::process::Command::new(env!("CARGO_BIN_EXE_wavesim"));
        command.args(shlex::split(arguments).unwrap()).current_dir(self.0.path()).env_remove("CLICOLOR_FORCE");
        command
    }

    fn run(&self, arguments: &str) -> Run {
        self.pipe(arguments, "")
    }

    fn pipe(&self, arguments: &str, input: impl Into<Vec<u8>>) -> Run {
        let done = assert_cmd::Command::from_std(self.command(arguments)).write_stdin(input).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Run { code: done.status.code().unwrap(), out: text(done.stdout), err: text(done.stderr) }
    }
}

impl Run {
    #[track_caller]
    fn exits(self, code: i32) -> Run {
        assert_eq!(self.code, code, "{}{}", self.out, self.err);
        self
    }

    #[track_caller]
    fn prints(self, parts: &[&str]) -> Run {
        for part in parts {
            assert!(self.out.contains(part), "no {part:?} in:\n{}", self.out);
        }
        self
    }

    /// It exits with 2, prints no report, and its message has all of `parts`.
    #[track_caller]
    fn refuses(self, parts: &[&str]) {
        assert_eq!((self.code, self.out.as_str()), (2, ""), "{}", self.err);
        for part in parts {
            assert!(self.err.contains(part), "no {part:?} in:\n{}", self.err);
        }
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap()
    }

    /// What a JSON report says of each function, apart from its file, its lines and its name.
    #[track_caller]
    fn findings(&self) -> Vec<String> {
        let of_kernel = |kernel: &Value| {
            let list = |key: &str, show: fn(&Value) -> String| {
                Vec::from_iter(kernel[key].as_array().unwrap().iter().map(show))
            };
            let faults = list("faults", |it| {
                format!("{} {} {} {}", it["rule"], it["severity"], it["address"], it["producer"]["address"])
            });
            let waits = list("waits", |it| format!("{} {}", it["verdict"], it["address"]));
            let waits = Vec::from_iter(waits.into_iter().filter(|wait| !wait.contains("padding")));
            format!("{} {} {} {faults:?} {waits:?}", kernel["target"], kernel["entry"], kernel["complete"])
        };
        let mut all = Vec::from_iter(self.json()["kernels"].as_array().unwrap().iter().map(of_kernel));
        all.sort();
        all
    }

    /// One key of each entry of `kernels`.
    #[track_caller]
    fn column(&self, key: &str) -> Vec<String> {
        self.json()["kernels"].as_array().unwrap().iter().map(|kernel| kernel[key].as_str().unwrap().into()).collect()
    }
}
