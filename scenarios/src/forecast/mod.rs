//! The time that a function takes once it is repaired, with its waves taking the same branches.
//!
//! A forecast carries the waves' paths over to the repaired graph, and times them there. For [`cycles`] that graph
//! comes straight from the passes, which is quick and works whatever else the file holds. For [`series`] it is that of
//! the text which `fix` writes, so it can also show what trimming saves.

mod fixed;
mod paths;

use crate::fix;
use analysis::flow::Graph;
use decoder::Module;
use decoder::input::Input;
use sim::profile::{Conditions, Draw, Path, Profiler, Workload};
use sim::survey::{Series, Setup, Survey};

/// Why the repaired code has no figures.
#[derive(Debug, thiserror::Error)]
pub enum NoForecast {
    /// `fix` takes no file with an incomplete function, be it this one or another.
    #[error("`fix` refuses a file with code that can't be checked completely ({0})")]
    Incomplete(String),
    /// The repair is refused for another reason.
    #[error("{0}")]
    Refused(fix::FixCause),
    /// The paths are not paths of the repaired code.
    #[error("the waves take a path that is known only at run time, and that can't be found in the repaired code")]
    Path,
}

/// The cycles of `path` at nominal latencies, with what `fix` would add to the function and to the code that it calls.
/// `graph` is that of the function of `module` with this index.
///
/// # Errors
/// If the function can't be analysed completely, or the passes know no repair.
pub fn cycles(
    module: &Module,
    function: usize,
    graph: &Graph,
    path: &Path,
    conditions: &Conditions,
) -> Result<u64, NoForecast> {
    let plan =
        passes::plan_with(graph, &|_| true, &|graph, wanted| sim::verify::lds_waits(module, function, graph, wanted));
    let repaired = passes::carry_out(graph, &plan.map_err(|error| NoForecast::Refused(fix::FixCause::Passes(error)))?);
    let workload = Workload::uniform(path, conditions.waves, &conditions.occupancy);
    let workload = paths::carry_over(&workload, graph, &repaired).ok_or(NoForecast::Path)?;
    Ok(Profiler::new(&repaired).cycles(&workload, &conditions.latencies, Draw::Nominal))
}

/// The runs of `survey` again, with the same branches and latencies, in the code that `fix` makes of the function.
///
/// # Errors
/// If `fix` refuses the file, or the waves' paths can't be found in what it writes.
pub fn series(input: &Input, function: usize, survey: &Survey, options: &fix::Options) -> Result<Series, NoForecast> {
    let Setup { graph, workload, latencies, .. } = &survey.setup;
    let repaired = fixed::repaired(input, function, graph, options)?;
    let is_same = graph.insts.iter().map(|inst| inst.words()).eq(repaired.insts.iter().map(|inst| inst.words()));
    if is_same {
        return Ok(survey.series.clone());
    }
    let workload = paths::carry_over(workload, graph, &repaired).ok_or(NoForecast::Path)?;
    Ok(Series::run(&Profiler::new(&repaired), &workload, latencies, &survey.draws, &mut |_| {}))
}
