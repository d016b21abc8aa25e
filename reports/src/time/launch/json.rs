//! The time of a launch in JSON.

use super::Report;
use super::figures::{caches_name, kind_names, resource_names, wasted_bytes};
use super::places::{self, Place};
use crate::SCHEMA;
use crate::escape::json_text;
use crate::json::{location, notes};
use crate::time::json::Object;
use serde_json::{Value, json};
use sim::chip::{Bottleneck, DRAM, InstCost, InstKind, L2, MALL, Resource};

pub(super) fn document(report: &Report, other: Option<&Report>, is_listed: bool) -> String {
    let mut document = launch(report, is_listed);
    document["schema"] = SCHEMA.into();
    if let Some(other) = other {
        document["compared"] = launch(other, is_listed);
    }
    json_text(&document) + "\n"
}

fn whole(number: f64) -> u64 {
    number.round() as u64
}

fn launch(report: &Report, is_listed: bool) -> Value {
    let (timed, time, subject) = (report.timed, &report.timed.time, &report.subject);
    let (usage, occupancy, sample, verdicts) = (&time.usage, &time.occupancy, &time.sample, &report.verdicts);
    let stalls = time.waves.causes().into_iter().map(|(cause, cycles)| (cause.name(), cycles));
    let stalls = stalls.chain([("issue", time.waves.issuing)]);
    let mut value = json!({
        "file": report.file.to_string_lossy(),
        "name": subject.function().name,
        "target": subject.function().target.to_string(),
        "chip": timed.chip.name,
        "stand_in": timed.is_stand_in,
        "caches": caches_name(timed.caches),
        "calibrated": timed.is_calibrated(),
        "microseconds": time.microseconds,
        "overhead_microseconds": time.overhead_microseconds,
        "mhz": time.mhz,
        "bound": match time.bound {
            Bottleneck::Resource(resource) => resource_names(resource).0,
            Bottleneck::Launch => "launch",
            Bottleneck::Grid(_) => "grid",
            Bottleneck::Latency(_) => "latency",
        },
        "shares": Object(Resource::ALL.map(|it| (resource_names(it).0, time.share(it))).into()),
        "waves": Object(stalls.map(|(name, cycles)| (name, cycles as f64 / time.waves.cycles() as f64)).collect()),
        "flops": { "matrix": whole(usage.matrix_flops), "vector": whole(usage.vector_flops) },
        "memory": memory(report),
        "lds": {
            "bytes": whole(usage.lds_bytes),
            "cycles": whole(usage.lds_cycles + usage.conflict_cycles),
            "conflict_cycles": whole(usage.conflict_cycles),
        },
        "scratch": { "bytes": time.scratch_bytes, "accesses": whole(usage.loads.in_scratch + usage.stores.in_scratch) },
        "workgroups": time.workgroups,
        "occupancy": {
            "waves": occupancy.waves,
            "most_waves": occupancy.most_waves,
            "limit": occupancy.limit.name(),
            "resident_workgroups": time.resident_workgroups,
        },
        "instructions": whole(usage.instructions()),
        "mix": Object(InstKind::ALL.map(|it| (kind_names(it).0, whole(usage.mix[it as usize]))).into()),
        "sampled": {
            "counted_workgroups": sample.counted_workgroups,
            "even": sample.is_even,
            "cached_workgroups": sample.cached_workgroups,
            "cached_instructions": sample.cached_instructions,
            "timed_units": sample.timed_units,
            "timed_workgroups": sample.timed_workgroups,
            "timed_instructions": sample.timed_instructions,
            "timed_trips": sample.timed_trips,
            "extended_rounds": sample.extended_rounds,
        },
        "errors": verdicts.totals.errors,
        "warnings": verdicts.totals.warnings,
        "complete": verdicts.report.incomplete.is_empty(),
        "incomplete": notes(subject, &verdicts.report.incomplete),
        "assumptions": notes(subject, &verdicts.report.assumptions),
    });
    if is_listed {
        let graph = report.graph;
        let lines = places::by_line(subject, graph, time).into_iter().filter_map(|it| match it.place {
            Place::Source { file, line } => Some(with_cost(json!({ "file": file, "line": line }), &it.cost)),
            Place::Inst(_) => None,
        });
        let listing = places::by_instruction(time).map(|(index, cost)| {
            let mut place = json!(location(subject, graph.addresses[index]));
            place["text"] = subject.spell(&graph.insts[index]).into();
            with_cost(place, cost)
        });
        (value["lines"], value["listing"]) = (lines.collect(), listing.collect());
    }
    value
}

fn memory(report: &Report) -> Value {
    let usage = &report.timed.time.usage;
    let (read, written, hit_rates) = (usage.read_bytes(), usage.stores.bytes, usage.hit_rates());
    let level = |read: f64, written: f64, hit_rate: Option<f64>| json!({ "read_bytes": whole(read), "written_bytes": whole(written), "hit_rate": hit_rate });
    json!({
        "wasted_bytes": whole(wasted_bytes(&usage.loads) + wasted_bytes(&usage.stores)),
        "first_cache": level(usage.loads.asked_bytes, usage.stores.asked_bytes, hit_rates.first),
        "l2": level(read[L2], written[L2], hit_rates.l2),
        "mall": (report.timed.chip.mall_mib > 0).then(|| level(read[MALL], written[MALL], hit_rates.mall)),
        "dram": level(read[DRAM], written[DRAM], None),
    })
}

fn with_cost(mut place: Value, cost: &InstCost) -> Value {
    place["share"] = cost.share.into();
    place["executed"] = whole(cost.executions).into();
    place["l2_bytes"] = whole(cost.traffic.bytes[L2]).into();
    place["dram_bytes"] = whole(cost.traffic.bytes[DRAM]).into();
    place["wasted_bytes"] = whole(wasted_bytes(&cost.traffic)).into();
    place["conflict_cycles"] = whole(cost.conflict_cycles).into();
    place
}
