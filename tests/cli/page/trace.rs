//! `trace.json` keeps to what Perfetto demands of Chrome trace events.

use super::{SERIAL, TARGET, example};
use crate::Desk;
use serde_json::Value;
use std::collections::BTreeMap;

/// Slices nest, each operation that begins ends, and each counter moves by one at a time back to zero.
pub fn check(desk: &Desk, name: &str) -> Vec<Value> {
    let mut trace: Value = serde_json::from_slice(&desk.get(name)).unwrap();
    let Value::Array(mut events) = trace["traceEvents"].take() else { panic!("no events") };
    events.sort_by_key(|event| event["ts"].as_u64().unwrap());
    let (mut stacks, mut open, mut depths) = (BTreeMap::<u64, Vec<u64>>::new(), BTreeMap::new(), BTreeMap::new());
    for event in &events {
        let (wave, time) = (event["pid"].as_u64().unwrap(), event["ts"].as_u64().unwrap());
        let operation = || (wave, event["id2"]["local"].as_str().unwrap());
        match event["ph"].as_str().unwrap() {
            "X" => {
                let (stack, end) = (stacks.entry(wave).or_default(), time + event["dur"].as_u64().unwrap());
                stack.retain(|&outer| outer > time);
                assert!(end > time && stack.iter().all(|&outer| outer >= end), "{event}");
                stack.push(end);
            }
            "b" => assert_eq!(open.insert(operation(), &event["name"]), None),
            "e" => assert_eq!(open.remove(&operation()), Some(&event["name"])),
            "C" => {
                let depth = event["args"]["depth"].as_u64().unwrap();
                let before = depths.insert((wave, event["name"].as_str().unwrap()), depth);
                assert_eq!(before.unwrap_or(0).abs_diff(depth), 1, "{event}");
            }
            other => assert!(["M", "i"].contains(&other)),
        }
    }
    assert!(open.is_empty() && !depths.is_empty() && depths.values().all(|&depth| depth == 0));
    events
}

#[test]
fn the_trace_has_each_instruction_stall_and_operation() {
    let desk = Desk::with("a.s", format!("{TARGET}{SERIAL}"));
    desk.put("slow.toml", "load = 1000");
    desk.run("report a.s -o out --latency slow.toml --waves 1").exits(0);
    let events = check(&desk, "out/trace.json");
    let named = |name: &str| Vec::from_iter(events.iter().filter(|event| event["name"] == name));
    assert_eq!(named("s_waitcnt")[1]["args"], serde_json::json!({ "text": "s_waitcnt vmcnt(0)", "at": "line 5" }));
    assert_eq!([named("stall: load").len(), named("load in flight").len(), named("vmcnt").len()], [2, 4, 4]);
    assert_eq!(named("load in flight")[1]["ts"], 1000);
}

#[test]
fn overlapping_operations_and_hints_leave_the_slices_nested() {
    let desk = Desk::new();
    for file in ["compiled/scan-gfx1200.s", "launch/matmul.toml"] {
        desk.run(&format!("report {} -o out --runs 1 --trips 2", example(file))).exits(0);
        check(&desk, "out/trace.json");
    }
}
