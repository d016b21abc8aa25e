//! Any other compiler, as a command that reads assembly without waits and writes it with them.

use super::compare::Padded;
use super::llc::ToolError;
use super::machine::{Compiled, Compiler, NoOutput};
use super::process::{self, Failure, RunLimit};
use crate::fuzz::Reproducer;
use crate::fuzz::listing::Listing;
use crate::generate::target_line;
use decoder::Target;
use std::process::Command;
use std::time::Duration;

/// A command that pads assembly.
pub struct Plugin {
    program: String,
    arguments: Vec<String>,
    run_limit: RunLimit,
}

impl Plugin {
    /// Splits `command` into words as a shell does, but expands nothing. Each run of it gets `run_limit`.
    pub fn new(command: &str, run_limit: RunLimit) -> Result<Plugin, ToolError> {
        let words = shlex::split(command).unwrap_or_default();
        let (program, arguments) = words.split_first().ok_or(ToolError::NoCommand)?;
        Ok(Plugin { program: program.clone(), arguments: arguments.to_vec(), run_limit })
    }

    /// Tries it on an empty kernel. Any other failure is for the campaign to find.
    pub fn starts(&self, target: &Target) -> Result<(), ToolError> {
        let brief = RunLimit { limit: self.run_limit.limit.min(Duration::from_secs(1)), ..self.run_limit.clone() };
        match self.run(target, &(target_line(target) + "    s_endpgm\n"), &brief) {
            Err(failure @ Failure::Start(_)) => Err(ToolError::Failed(self.program.clone().into(), failure)),
            _ => Ok(()),
        }
    }

    fn run(&self, target: &Target, input: &str, run_limit: &RunLimit) -> Result<String, Failure> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments).env("WAVESIM_TARGET", target.to_string());
        command.env("WAVESIM_WAVE", if target.is_wave64() { "64" } else { "32" });
        process::run(command, input, run_limit)?.output()
    }
}

impl Compiler for Plugin {
    fn compile(&self, program: &Listing) -> Compiled {
        let input = program.text(|_| None);
        let padded = self.run(&program.target, &input, &self.run_limit).map_err(NoOutput::Failed).and_then(|text| {
            match Listing::read(program.target, &text) {
                Ok(output) => Padded::new(program, output).map_err(|line| NoOutput::Changed(line, text)),
                Err(error) => Err(NoOutput::Unreadable(error, text)),
            }
        });
        Compiled { given: program.clone(), left_out: Vec::new(), input: Reproducer::assembly("in.s", input), padded }
    }
}
