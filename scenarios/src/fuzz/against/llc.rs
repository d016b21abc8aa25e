//! An installed llc: its version, its processors and its command lines.

use super::process::{self, Ended, Failure, RunLimit};
use decoder::{Feature, Setting, Target};
use std::path::{Path, PathBuf};
use std::process::Command;

/// A program that can't be tested.
#[derive(Debug, thiserror::Error)]
pub enum ToolError {
    /// It doesn't run, or fails on a question that any llc answers.
    #[error("`{}` {}", .0.display(), .1)]
    Failed(PathBuf, Failure),
    /// It is something else.
    #[error("`{}` is no llc: it doesn't answer `--version` as llc does", .0.display())]
    NoLlc(PathBuf),
    /// It was built without the AMDGPU target.
    #[error("`{}` was built without LLVM's AMDGPU target", .0.display())]
    NoAmdgpu(PathBuf),
    /// It doesn't know a processor.
    #[error("LLVM {0} has no {1}")]
    NoProcessor(String, &'static str),
    /// The assembler of its release is not beside it.
    #[error("writing MIR needs the llvm-mc of LLVM {0} beside `{llc}`; `--route ir` does not", llc = .1.display())]
    NoAssembler(String, PathBuf),
    /// A plug-in command has no words, or an open quote.
    #[error("the command is empty, or has an open quote")]
    NoCommand,
}

/// An llc executable that has been found and can be run.
#[derive(Clone, Debug)]
pub struct Llc {
    path: PathBuf,
    version: String,
    processors: Vec<String>,
    run_limit: RunLimit,
}

impl Llc {
    /// Asks the llc at `path`, or of that name, what it is. Each later run of it gets `run_limit`.
    ///
    /// # Errors
    /// If it can't be started, or doesn't answer as an llc does.
    pub fn find(path: &Path, run_limit: RunLimit) -> Result<Llc, ToolError> {
        let failed = |failure| ToolError::Failed(path.to_owned(), failure);
        let about = ask(path, &["--version"], "", &run_limit).map_err(failed)?.stdout;
        let help = ask(path, &["--help"], "", &run_limit).map_err(failed)?.stdout;
        let version = version(&about).filter(|_| help.contains("llvm system compiler"));
        let version = version.ok_or_else(|| ToolError::NoLlc(path.to_owned()))?.to_owned();
        if !about.contains("amdgcn") {
            return Err(ToolError::NoAmdgpu(path.to_owned()));
        }
        let list = ask(path, &["-mtriple=amdgcn", "-mcpu=help"], "", &run_limit).map_err(failed)?.stderr;
        let names = list.lines().filter(|line| line.contains("- Select the"));
        let processors = names.filter_map(|line| Some(line.split_whitespace().next()?.to_owned())).collect();
        Ok(Llc { path: path.to_owned(), version, processors, run_limit })
    }

    /// Whether it knows a target's processor.
    pub fn knows(&self, target: &Target) -> bool {
        self.processors.iter().any(|name| name == target.processor.name)
    }

    pub(super) fn require(&self, target: &Target) -> Result<(), ToolError> {
        self.knows(target)
            .then_some(())
            .ok_or_else(|| ToolError::NoProcessor(self.version.clone(), target.processor.name))
    }

    /// The llvm-mc of the same release: named as llc is, or in the folder of the file that llc links to.
    pub(super) fn assembler(&self) -> Result<PathBuf, ToolError> {
        let beside = |llc: &Path| Some(llc.with_file_name(llc.file_name()?.to_str()?.replacen("llc", "llvm-mc", 1)));
        let places = [Some(self.path.clone()), self.path.canonicalize().ok()];
        let is_same_release = |path: &PathBuf| {
            let answer = |question| ask(path, &[question], "", &self.run_limit).map(|it| it.stdout).unwrap_or_default();
            version(&answer("--version")) == Some(&self.version) && answer("--help").contains("--show-inst")
        };
        let found = places.iter().flatten().filter_map(|llc| beside(llc)).find(is_same_release);
        found.ok_or_else(|| ToolError::NoAssembler(self.version.clone(), self.path.clone()))
    }

    /// Compiles `input` to assembly.
    pub(super) fn compile(&self, target: &Target, options: &[&str], input: &str) -> Result<String, Failure> {
        ask(&self.path, &arguments(target, options), input, &self.run_limit)?.output()
    }

    /// Runs its llvm-mc, which goes on after an error.
    pub(super) fn assemble(&self, assembler: &Path, target: &Target, input: &str) -> Result<Ended, Failure> {
        let shown = ["-triple=amdgcn", "-show-inst", "-show-inst-operands"].map(str::to_owned);
        ask(assembler, &[&shown[..], &subtarget(target)].concat(), input, &self.run_limit)
    }

    /// The lines with which a reproducer starts, as comments that `mark` opens.
    pub(super) fn header(&self, target: &Target, options: &[&str], mark: char) -> String {
        format!("{mark} RUN: llc {} < %s\n{mark} LLVM {}\n", arguments(target, options).join(" "), self.version)
    }
}

fn ask(program: &Path, arguments: &[impl AsRef<str>], input: &str, run_limit: &RunLimit) -> Result<Ended, Failure> {
    let mut command = Command::new(program);
    command.args(arguments.iter().map(AsRef::as_ref));
    process::run(command, input, run_limit)
}

fn version(about: &str) -> Option<&str> {
    about.split_once("LLVM version ")?.1.split_whitespace().next()
}

fn arguments(target: &Target, options: &[&str]) -> Vec<String> {
    subtarget(target).into_iter().chain(options.iter().map(|&option| option.to_owned())).collect()
}

fn subtarget(target: &Target) -> Vec<String> {
    let setting = |name: &str, feature, setting| match setting {
        Setting::On if target.has(feature) => Some(format!("+{name}")),
        Setting::Off if target.has(feature) => Some(format!("-{name}")),
        _ => None,
    };
    let features = [
        setting("xnack", Feature::Xnack, target.xnack),
        setting("sramecc", Feature::Sramecc, target.sramecc),
        (target.is_wave64() && target.has(Feature::Wave32)).then(|| "+wavefrontsize64".to_owned()),
    ];
    let features = Vec::from_iter(features.into_iter().flatten());
    let features = (!features.is_empty()).then(|| format!("-mattr={}", features.join(",")));
    [format!("-mcpu={}", target.processor.name)].into_iter().chain(features).collect()
}
