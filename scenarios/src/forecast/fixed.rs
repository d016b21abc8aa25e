//! The graph of a function as `fix` would leave it.

use super::NoForecast;
use crate::fix::{self, FixCause};
use analysis::flow::Graph;
use decoder::asm::{self, SourceFile};
use decoder::input::Input;
use decoder::listing::Listing;
use decoder::{Kind, Module};

pub(super) fn repaired(
    input: &Input,
    function: usize,
    graph: &Graph,
    options: &fix::Options,
) -> Result<Graph, NoForecast> {
    let (fixed, index) = match alone(input, function, graph, &options.input) {
        Some(assembly) => (fix::fix_assembly(assembly, options), 0),
        None => (fix::fix(input, options), function),
    };
    let refusal = |error: fix::FixError| match error.cause {
        FixCause::Incomplete { reason, .. } => NoForecast::Incomplete(reason),
        cause => NoForecast::Refused(cause),
    };
    let module = fixed.map_err(refusal)?.assembly.module;
    // Local functions may share a name, and a listing then changes it; but it keeps their order.
    let (old, is_whole) = (&input.module().functions, module.functions.len() == input.module().functions.len());
    let named = module.functions.iter().position(|it| it.name == old[function].name);
    let index = named.filter(|_| !is_whole).unwrap_or(index);
    (index < module.functions.len()).then(|| Graph::build(&module, index)).ok_or(NoForecast::Path)
}

/// A kernel of a binary with nothing around it, if it refers to nothing. That spares repairing thousands of others.
fn alone(input: &Input, function: usize, graph: &Graph, options: &asm::Options) -> Option<asm::Assembly> {
    let (module, kernel) = (input.module(), &input.module().functions[function]);
    let is_closed = graph.insts.len() <= graph.own as usize + 1
        && graph.gaps.is_empty()
        && graph.insts.iter().all(|inst| inst.kind() != Kind::GetPc);
    if input.assembly().is_some() || kernel.descriptor.is_none() || !is_closed {
        return None;
    }
    let bytes = module.bytes_from(kernel.range.start)?.get(..(kernel.range.end - kernel.range.start) as usize)?;
    let part = Module { target: module.target, ..Module::of_function(kernel.clone(), bytes.to_vec()) };
    let mut text = Vec::new();
    Listing::of_module(&part).write(&mut text).ok()?;
    let assembly = asm::assemble(&SourceFile::new(&input.path, text), options).ok()?;
    matches!(&assembly.module.functions[..], [it] if it.target == kernel.target).then_some(assembly)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::forecast::paths;
    use sim::profile::{Demand, Occupancy, Profiler, Workload};
    use std::path::Path;

    /// The mnemonics that a wave executes, but for those that a repair may add or remove.
    fn work(graph: &Graph, workload: &Workload) -> Vec<String> {
        let insts = workload.groups[0].waves[0].path.iter().map(|index| graph.insts[index]);
        let is_idle = |kind| matches!(kind, Kind::Wait(_) | Kind::WaitAlu | Kind::Nop | Kind::DelayAlu | Kind::Clause);
        insts.filter(|inst| !is_idle(inst.kind())).map(|inst| inst.mnemonic().to_string()).collect()
    }

    #[test]
    fn waves_do_the_same_work_in_the_repaired_code() {
        let (folder, mut changed) = (tempfile::tempdir().unwrap(), 0);
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/compiled");
        for name in ["bitonic-gfx1030.s", "calls-gfx1200.s", "reduce-gfx90a.s", "scan-gfx1200.s"] {
            let text = std::fs::read_to_string(examples.join(name)).unwrap();
            // The offsets after an `s_getpc_b64` allow for the bytes of an `s_wait_alu`.
            let stripped = text.lines().filter(|line| !line.contains("s_wait") || line.contains("s_wait_alu"));
            std::fs::write(folder.path().join(name), stripped.collect::<Vec<_>>().join("\n")).unwrap();
            let input = Input::read(&folder.path().join(name), &asm::Options::default()).unwrap();
            for function in 0..input.module().functions.len() {
                let old = Graph::build(input.module(), function);
                let new = repaired(&input, function, &old, &fix::Options { trim: true, ..Default::default() }).unwrap();
                let occupancy = Occupancy::of(&old.target, Demand::of(&old, None));
                let before = Workload::uniform(&Profiler::new(&old).route(3).path, 1, &occupancy);
                let after = paths::carry_over(&before, &old, &new).unwrap();
                assert_eq!(work(&old, &before), work(&new, &after), "{name}");
                let addresses: Vec<_> = after.groups[0].waves[0].path.iter().map(|it| new.addresses[it]).collect();
                assert!(sim::profile::Path::given(&new, &addresses).is_ok(), "{name}");
                changed += usize::from(after.instructions() > before.instructions());
            }
        }
        assert!(changed >= 4);
    }
}
