//! The time that a function with faults takes once it has the waits and nops that it lacks.

use analysis::flow::Graph;
use decoder::Module;
use sim::profile::{Conditions, Draw, Path, Profiler, Workload};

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
) -> Result<u64, passes::Error> {
    let plan = passes::plan_with(graph, &|_| true, &|graph| sim::verify::lds_waits(module, function, graph))?;
    let (repaired, starts) = passes::carry_out(graph, &plan);
    let (mut steps, mut longer) = (path.iter().peekable(), Path::default());
    while let Some(index) = steps.next() {
        // No jump executes what is added after it.
        let jumps = steps.peek().is_some_and(|&next| next != index.next());
        let skipped = if jumps { plan.at(index).after.len() as u32 } else { 0 };
        longer.extend(starts[index].up_to(starts[index.next()].minus(skipped)));
        // A fragment that runs off its end gets its last waits there.
        if steps.peek().is_none() && index.next() == graph.own_end() {
            longer.extend(starts[graph.own_end()].up_to(repaired.own_end()));
        }
    }
    let workload = Workload::uniform(&longer, conditions.waves, &conditions.occupancy);
    Ok(Profiler::new(&repaired).cycles(&workload, &conditions.latencies, Draw::Nominal))
}
