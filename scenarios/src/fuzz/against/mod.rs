//! Trials of other compilers: any llc, and any command that adds waits to assembly.

mod cause;
mod compare;
mod ir;
mod llc;
mod machine;
mod mir;
mod plugin;
mod process;

use super::listing::{Listing, is_padding};
use super::{Outcome, SIZE, Trial};
use crate::generate::{Ending, Generator, Generators};
use decoder::Target;
use hardware::Severity;
pub use llc::{Llc, ToolError};
use plugin::Plugin;
pub use process::RunLimit;
use std::cell::Cell;

/// A process costs about as much whatever its input, so one machine program joins so many of the generator's.
const PARTS: usize = 4;
/// The most steps in a kernel of IR.
const STEPS: usize = 40;

/// The ways into llc.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Routes {
    /// Machine programs, through its wait and hazard passes alone.
    Mir,
    /// LLVM IR, through all of it.
    Ir,
    /// Each in turn.
    Both,
}

enum Route {
    Mir(mir::Passes),
    Ir(Llc),
    Plugin(Plugin),
}

/// The trial of a compiler that is not ours.
pub struct OtherCompiler {
    routes: Vec<Route>,
    generators: Generators,
    least: Severity,
}

#[derive(Clone)]
enum Source {
    Machine(Listing),
    Ir(ir::Kernel),
}

/// What [`OtherCompiler`] is given.
pub struct Program {
    route: usize,
    source: Source,
    /// Shrinking it would take the whole time limit at each step.
    hangs: Cell<bool>,
}

impl OtherCompiler {
    /// For a campaign with `targets`, which `llc` must know. Faults below `least` are only counted.
    ///
    /// # Errors
    /// If `llc` lacks one of the targets, or the MIR route finds no llvm-mc for it.
    pub fn llc(llc: Llc, routes: Routes, targets: &[Target], least: Severity) -> Result<OtherCompiler, ToolError> {
        targets.iter().try_for_each(|target| llc.require(target))?;
        let passes = (routes != Routes::Ir).then(|| mir::Passes::new(llc.clone())).transpose()?;
        let routes = passes.map(Route::Mir).into_iter().chain((routes != Routes::Mir).then_some(Route::Ir(llc)));
        Ok(OtherCompiler::new(routes.collect(), targets, least))
    }

    /// The same for a command, which is split into words as by a shell. Each run of it gets `run_limit`.
    ///
    /// # Errors
    /// If the command can't be split or started.
    pub fn plugin(
        command: &str,
        run_limit: RunLimit,
        targets: &[Target],
        least: Severity,
    ) -> Result<OtherCompiler, ToolError> {
        let plugin = Plugin::new(command, run_limit)?;
        targets.first().map_or(Ok(()), |target| plugin.starts(target))?;
        Ok(OtherCompiler::new(vec![Route::Plugin(plugin)], targets, least))
    }

    fn new(routes: Vec<Route>, targets: &[Target], least: Severity) -> OtherCompiler {
        let generators = Generators::new(targets, |target| Generator::new(target).without_waits());
        OtherCompiler { routes, generators, least }
    }
}

/// The next few of `parts` as one kernel, with no waits, nops or hints.
fn joined(parts: &mut impl Iterator<Item = crate::generate::Program>) -> Option<Listing> {
    // Only paths count here, so it needs no set-up.
    let mut whole = parts.find(|part| part.dispatch().is_none())?;
    whole.body.extend(parts.take(PARTS - 1).flat_map(|part| part.body));
    whole.ending = Ending::Plain;
    Some(Listing::new(&whole.code()).ok()?.without(|_, inst| is_padding(inst)))
}

impl Trial for OtherCompiler {
    type Program = Program;
    const STREAM: u64 = 16;

    fn programs(&self, target: Target, seed: u64) -> impl Iterator<Item = Program> {
        let mut parts = self
            .generators
            .get(target)
            .into_iter()
            .flat_map(move |it| it.steered(seed, SIZE))
            .map(|drawn| drawn.program);
        (0..).map(move |place| seed.wrapping_add(place)).map_while(move |seed| {
            let route = (seed % self.routes.len() as u64) as usize;
            let source = match self.routes[route] {
                Route::Ir(_) => Source::Ir(ir::Kernel::random(target, seed, STEPS)),
                _ => Source::Machine(joined(&mut parts)?),
            };
            Some(Program { route, source, hangs: Cell::new(false) })
        })
    }

    fn judge(&self, program: &Program) -> Outcome {
        let (mut outcome, prefix) = match (&self.routes[program.route], &program.source) {
            (Route::Mir(passes), Source::Machine(listing)) => (machine::judge(passes, listing, self.least), "MIR: "),
            (Route::Plugin(plugin), Source::Machine(listing)) => (machine::judge(plugin, listing, self.least), ""),
            (Route::Ir(llc), Source::Ir(kernel)) => (ir::judge(llc, kernel, self.least), "IR: "),
            _ => unreachable!("a program is made for its route"),
        };
        program.hangs.set(outcome.findings.iter().any(|finding| finding.cause == process::HANGS));
        outcome.findings.iter_mut().for_each(|finding| finding.cause.insert_str(0, prefix));
        outcome
    }

    fn smaller(&self, program: &Program) -> impl Iterator<Item = Program> {
        let sources: Box<dyn Iterator<Item = Source>> = match &program.source {
            _ if program.hangs.get() => Box::new(std::iter::empty()),
            Source::Machine(listing) => Box::new(listing.smaller().map(Source::Machine)),
            Source::Ir(kernel) => Box::new(kernel.smaller().into_iter().map(Source::Ir)),
        };
        sources.map(|source| Program { route: program.route, source, hangs: Cell::new(false) })
    }
}
