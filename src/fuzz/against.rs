//! The options of `wavesim fuzz` that test another compiler.

use clap::{ArgGroup, Args, ValueEnum};
use decoder::Target;
use hardware::Severity;
use scenarios::fuzz::against::{Llc, OtherCompiler, Patience, Routes, ToolError};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

/// Each program takes a process, so a campaign has fewer by default.
pub const PROGRAMS: u64 = 1000;
const TIMEOUT: Duration = Duration::from_secs(20);

#[derive(Args)]
#[group(skip)]
#[command(next_help_heading = "Other compilers", group = ArgGroup::new("compiler").args(["against", "plugin"]))]
pub struct Against {
    /// Test this llc in place of wavesim's passes
    #[arg(long, value_name = "LLC")]
    against: Option<PathBuf>,
    /// Give llc only one kind of program
    #[arg(long, requires = "against", conflicts_with = "plugin")]
    route: Option<Route>,
    /// Test a command that reads assembly without waits, and writes it with them
    #[arg(long, value_name = "COMMAND")]
    plugin: Option<String>,
    /// Take the compiler to hang after this time [default: 20s]
    #[arg(long, value_name = "DURATION", value_parser = timeout, requires = "compiler")]
    timeout: Option<Duration>,
    /// Take these for failures too
    #[arg(long, value_name = "WHAT", value_parser = ["warnings"], requires = "compiler")]
    deny: Option<String>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Route {
    /// Machine programs, through its wait and hazard passes
    Mir,
    /// LLVM IR, through all of it; the output is also run
    Ir,
}

fn timeout(text: &str) -> Result<Duration, String> {
    let time = super::duration(text).map_err(|error| error.to_string())?;
    (!time.is_zero()).then_some(time).ok_or_else(|| "it must be more than zero".to_owned())
}

impl Against {
    /// The trial that the options ask for, if any. Where `targets` are the defaults, those that llc lacks are dropped.
    pub fn trial(
        &self,
        targets: &mut Vec<Target>,
        are_defaults: bool,
        is_interrupted: &Arc<AtomicBool>,
    ) -> Result<Option<OtherCompiler>, ToolError> {
        let patience = Patience { limit: self.timeout.unwrap_or(TIMEOUT), is_interrupted: Arc::clone(is_interrupted) };
        let least = if self.deny.is_some() { Severity::Warning } else { Severity::Error };
        let Some(path) = &self.against else {
            return self
                .plugin
                .as_ref()
                .map(|command| OtherCompiler::plugin(command, patience, targets, least))
                .transpose();
        };
        let llc = Llc::find(path, patience)?;
        if are_defaults && targets.iter().any(|target| llc.knows(target)) {
            targets.retain(|target| llc.knows(target));
        }
        let routes = match self.route {
            Some(Route::Mir) => Routes::Mir,
            Some(Route::Ir) => Routes::Ir,
            None => Routes::Both,
        };
        OtherCompiler::llc(llc, routes, targets, least).map(Some)
    }

    /// These options again, for a replay command.
    pub fn words(&self) -> impl Iterator<Item = OsString> {
        let options: [(&str, Option<OsString>); 5] = [
            ("--against", self.against.clone().map(Into::into)),
            ("--route", self.route.and_then(|route| route.to_possible_value()).map(|it| it.get_name().into())),
            ("--plugin", self.plugin.clone().map(Into::into)),
            ("--timeout", self.timeout.map(|time| humantime::format_duration(time).to_string().into())),
            ("--deny", self.deny.clone().map(Into::into)),
        ];
        options.into_iter().filter_map(|(name, value)| Some([name.into(), value?])).flatten()
    }
}
