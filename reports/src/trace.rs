//! One run as Chrome trace events, which Perfetto opens. A microsecond there is a cycle.
//!
//! Each wave is a process. Its instructions are slices on one thread, with their stalls inside them. Memory operations
//! overlap in any way, so they are asynchronous events, and each counter has counter events.

use crate::escape::{json_text, write_json};
use crate::{SIGNATURE, Subject};
use analysis::flow::{Graph, InstIndex};
use hardware::counters::Counter;
use serde::Serialize;
use serde_json::json;
use serde_json::value::RawValue;
use sim::profile::{Event, Issue, Operation};
use sim::survey::Setup;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

/// After this many bytes no further instruction is written.
pub(crate) const MOST_BYTES: usize = 8 << 20;

/// An event, under the names of the format.
#[derive(Default, Serialize)]
struct Entry<'e> {
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<Details<'e>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    cat: Option<&'e str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id2: Option<Id<'e>>,
    name: &'e str,
    /// The phase, which is the kind of event.
    ph: &'e str,
    pid: u32,
    /// The scope of an instant.
    #[serde(skip_serializing_if = "Option::is_none")]
    s: Option<&'e str>,
    tid: u32,
    ts: u64,
}

impl<'e> Entry<'e> {
    fn new(phase: &'e str, name: &'e str, wave: u32, cycle: u64) -> Entry<'e> {
        // Process 0 would be taken for the idle task.
        Entry { name, ph: phase, pid: wave + 1, tid: wave + 1, ts: cycle, ..Entry::default() }
    }

    fn add_to(&self, bytes: &mut Vec<u8>) {
        bytes.extend_from_slice(if bytes.ends_with(b"[") { b"\n" } else { b",\n" });
        write_json(bytes, self);
    }
}

#[derive(Serialize)]
#[serde(untagged)]
enum Details<'e> {
    Track { name: &'e str },
    Counter { depth: usize },
    Instruction(&'e RawValue),
}

#[derive(Serialize)]
struct Id<'e> {
    local: &'e str,
}

/// The place and the text of each instruction, as JSON. They are spelt once, however often it executes.
struct Descriptions<'a> {
    subject: Subject<'a>,
    graph: &'a Graph,
    known: Vec<Option<Box<RawValue>>>,
}

impl Descriptions<'_> {
    fn of(&mut self, index: InstIndex) -> Details<'_> {
        let Descriptions { subject, graph, known } = self;
        Details::Instruction(known[index].get_or_insert_with(|| {
            let (text, at) = (subject.spell(&graph.insts[index]), subject.brief(graph.addresses[index]));
            RawValue::from_string(json_text(&json!({ "text": text, "at": at }))).expect("it was written as JSON")
        }))
    }
}

pub(crate) struct Trace<'a> {
    descriptions: Descriptions<'a>,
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
        let descriptions = Descriptions { subject, graph: &setup.graph, known: vec![None; setup.graph.insts.len()] };
        Trace {
            descriptions,
            setup,
            names: names.collect(),
            bytes,
            pending: BTreeMap::new(),
            operations: 0,
            cut_at: None,
        }
    }

    pub fn see(&mut self, event: &Event) {
        match *event {
            Event::Issue(Issue { start: cycle, .. }) if self.bytes.len() > MOST_BYTES => {
                self.cut_at = Some(self.cut_at.unwrap_or(cycle).min(cycle));
            }
            _ if self.bytes.len() > MOST_BYTES => {}
            Event::Start { wave, .. } => {
                for (what, name) in [("process_name", &*self.names[wave as usize]), ("thread_name", "issue")] {
                    let args = Some(Details::Track { name });
                    Entry { args, ..Entry::new("M", what, wave, 0) }.add_to(&mut self.bytes);
                }
            }
            Event::Issue(issue) => self.issue(&issue),
            Event::Memory(operation) => self.operation(&operation),
            Event::Barrier { .. } | Event::End { .. } => {}
        }
    }

    fn issue(&mut self, &Issue { wave, index, start, end, stalls, .. }: &Issue) {
        // A hint that takes no time would share its start with the next slice.
        if start == end {
            return;
        }
        let (name, args) = (self.setup.graph.insts[index].mnemonic(), Some(self.descriptions.of(index)));
        Entry { dur: Some(end - start), args, ..Entry::new("X", name, wave, start) }.add_to(&mut self.bytes);
        for stall in stalls {
            let name = ["stall: ", stall.cause.name()].concat();
            Entry { dur: Some(stall.cycles), ..Entry::new("X", &name, wave, stall.start) }.add_to(&mut self.bytes);
        }
    }

    fn operation(&mut self, &Operation { wave, index, class, counter, issued, completed, .. }: &Operation) {
        self.operations += 1;
        let (name, id) = (format!("{} in flight", class.name()), format!("{:#x}", self.operations));
        for (phase, cycle, args) in [("b", issued, Some(self.descriptions.of(index))), ("e", completed, None)] {
            let (cat, id2) = (Some("memory"), Some(Id { local: &id }));
            Entry { cat, id2, args, ..Entry::new(phase, &name, wave, cycle) }.add_to(&mut self.bytes);
        }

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

    fn count(&mut self, wave: u32, counter: Counter, cycle: u64, depth: usize) {
        let name = counter.name(&self.setup.graph.target);
        Entry { args: Some(Details::Counter { depth }), ..Entry::new("C", name, wave, cycle) }.add_to(&mut self.bytes);
    }

    /// The file, and the cycle from which it is incomplete.
    pub fn finish(mut self) -> (Vec<u8>, Option<u64>) {
        for ((wave, counter), mut pending) in std::mem::take(&mut self.pending) {
            self.fall(wave, Counter::ALL[counter], &mut pending, u64::MAX);
        }
        if let Some(cycle) = self.cut_at {
            let name = "the trace is cut off here, but the run goes on";
            Entry { s: Some("g"), ..Entry::new("i", name, 0, cycle) }.add_to(&mut self.bytes);
        }
        let subject = &self.descriptions.subject;
        let about = json!({
            "file": subject.input.to_string(),
            "name": subject.readable_name(),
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
