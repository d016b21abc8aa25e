//! One run as Chrome trace events, which Perfetto opens. A microsecond there is a cycle.
//!
//! Each wave is a process. Its instructions are slices on one thread, with their stalls inside them. Memory operations
//! overlap in any way, so they are asynchronous events, and each counter has counter events.

use crate::escape::write_json;
use crate::{SIGNATURE, Subject};
use analysis::flow::InstIndex;
use hardware::counters::Counter;
use serde_json::{Value, json};
use sim::profile::{Event, Issue, Operation};
use sim::survey::Setup;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

/// After this many bytes no further instruction is written.
pub(crate) const MOST_BYTES: usize = 8 << 20;

pub(crate) struct Trace<'a> {
    subject: Subject<'a>,
    setup: &'a Setup,
    /// The name of each wave.
    names: Vec<String>,
    bytes: Vec<u8>,
    /// For each wave and counter, when its operations complete.
    pending: BTreeMap<(u32, usize), BinaryHeap<Reverse<u64>>>,
    operations: u64,
    /// The earliest cycle of which something is left out.
    cut_at: Option<u64>,
}

impl<'a> Trace<'a> {
    pub fn new(subject: Subject<'a>, setup: &'a Setup) -> Trace<'a> {
        let names = setup.workload.waves().enumerate().map(|(wave, (group, plan))| match setup.route {
            Some(_) => format!("wave {wave}"),
            None => format!("wave {wave} (SIMD {}, workgroup {:?})", plan.simd, group.id),
        });
        let bytes = format!("{{\"writer\":\"{SIGNATURE}\",\"traceEvents\":[").into_bytes();
        Trace { subject, setup, names: names.collect(), bytes, pending: BTreeMap::new(), operations: 0, cut_at: None }
    }

    fn put(&mut self, wave: u32, cycle: u64, mut event: Value) {
        // Process 0 would be taken for the idle task.
        (event["pid"], event["tid"], event["ts"]) = ((wave + 1).into(), (wave + 1).into(), cycle.into());
        self.bytes.extend_from_slice(if self.bytes.ends_with(b"[") { b"\n" } else { b",\n" });
        write_json(&mut self.bytes, &event);
    }

    pub fn see(&mut self, event: &Event) {
        match *event {
            Event::Issue(Issue { start: cycle, .. }) if self.bytes.len() > MOST_BYTES => {
                self.cut_at = Some(self.cut_at.unwrap_or(cycle).min(cycle));
            }
            _ if self.bytes.len() > MOST_BYTES => {}
            Event::Start { wave, .. } => {
                for (what, name) in
                    [("process_name", self.names[wave as usize].clone()), ("thread_name", "issue".into())]
                {
                    self.put(wave, 0, json!({ "ph": "M", "name": what, "args": { "name": name } }));
                }
            }
            Event::Issue(issue) => self.issue(&issue),
            Event::Memory(operation) => self.operation(&operation),
            Event::Barrier { .. } | Event::End { .. } => {}
        }
    }

    fn describe(&self, index: InstIndex) -> Value {
        let graph = &self.setup.graph;
        let at = self.subject.brief(graph.addresses[index]);
        json!({ "text": self.subject.spell(&graph.insts[index]), "at": at })
    }

    fn issue(&mut self, &Issue { wave, index, start, end, stalls, .. }: &Issue) {
        // A hint that takes no time would share its start with the next slice.
        if start == end {
            return;
        }
        let (name, args) = (self.setup.graph.insts[index].mnemonic().to_string(), self.describe(index));
        self.put(wave, start, json!({ "ph": "X", "name": name, "dur": end - start, "args": args }));
        for stall in stalls {
            let name = format!("stall: {}", stall.cause.name());
            self.put(wave, stall.start, json!({ "ph": "X", "name": name, "dur": stall.cycles }));
        }
    }

    fn operation(&mut self, &Operation { wave, index, class, counter, issued, completed, .. }: &Operation) {
        self.operations += 1;
        let (name, id) = (format!("{} in flight", class.name()), json!({ "local": format!("{:#x}", self.operations) }));
        let args = self.describe(index);
        self.put(wave, issued, json!({ "ph": "b", "cat": "memory", "name": name, "id2": id, "args": args }));
        self.put(wave, completed, json!({ "ph": "e", "cat": "memory", "name": name, "id2": id }));

        let mut pending = self.pending.remove(&(wave, counter as usize)).unwrap_or_default();
        self.fall(wave, counter, &mut pending, issued);
        pending.push(Reverse(completed));
        self.count(wave, counter, issued, pending.len());
        self.pending.insert((wave, counter as usize), pending);
    }

    fn fall(&mut self, wave: u32, counter: Counter, pending: &mut BinaryHeap<Reverse<u64>>, until: u64) {
        while let Some(&Reverse(cycle)) = pending.peek().filter(|first| first.0 <= until) {
            pending.pop();
            self.count(wave, counter, cycle, pending.len());
        }
    }

    fn count(&mut self, wave: u32, counter: Counter, cycle: u64, value: usize) {
        let name = counter.name(&self.setup.graph.target);
        self.put(wave, cycle, json!({ "ph": "C", "name": name, "args": { "depth": value } }));
    }

    /// The file, and the cycle from which it is incomplete.
    pub fn finish(mut self) -> (Vec<u8>, Option<u64>) {
        for ((wave, counter), mut pending) in std::mem::take(&mut self.pending) {
            self.fall(wave, Counter::ALL[counter], &mut pending, u64::MAX);
        }
        if let Some(cycle) = self.cut_at {
            let name = "the trace is cut off here, but the run goes on";
            self.put(0, cycle, json!({ "ph": "i", "s": "g", "name": name }));
        }
        let about = json!({
            "file": self.subject.input.to_string(),
            "name": self.subject.readable_name(),
            "target": self.setup.graph.target.to_string(),
            "seed": self.setup.seed,
            "unit": "one microsecond is one simulated cycle",
            "cut_at_cycle": self.cut_at,
        });
        self.bytes.extend_from_slice(b"\n],\"otherData\":");
        write_json(&mut self.bytes, &about);
        self.bytes.extend_from_slice(b"}\n");
        (self.bytes, self.cut_at)
    }
}
