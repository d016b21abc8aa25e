//! Decodes whole functions into one pool of instructions.

use super::{InstIndex, InstRange};
use decoder::division;
use decoder::isa::DecodeError;
use decoder::{Inst, Module, Target, Traits};
use std::collections::BTreeSet;
use std::ops::Range;

/// A function is decoded at most this often, to get in step with the targets of its branches.
const MOST_SWEEPS: usize = 4;

/// One decoded function.
pub(super) struct Body {
    pub function: usize,
    /// Its instructions in the pool. A stand-in for what lies beyond its end follows them.
    pub insts: InstRange,
    /// Whether execution passes its end, where another function starts.
    pub runs_into_next: bool,
}

pub(super) struct Pool<'a> {
    pub module: &'a Module,
    pub target: Target,
    pub insts: Vec<Inst>,
    pub addresses: Vec<u64>,
    pub bodies: Vec<Body>,
}

impl<'a> Pool<'a> {
    pub fn new(module: &'a Module, function: usize, target: Target) -> Pool<'a> {
        let mut pool = Pool { module, target, insts: Vec::new(), addresses: Vec::new(), bodies: Vec::new() };
        pool.load(function);
        pool
    }

    /// The instruction at `address`, whose function is decoded first if need be.
    pub fn find(&mut self, address: u64) -> Option<InstIndex> {
        let functions = &self.module.functions;
        let body = match self.bodies.iter().position(|body| functions[body.function].range.contains(&address)) {
            Some(body) => body,
            None => self.load(self.module.function_at(address)?),
        };
        let insts = &self.bodies[body].insts;
        let found = self.addresses[*insts].binary_search(&address).ok()?;
        Some(insts.start.plus(found as u32))
    }

    /// The function that holds an instruction or stand-in.
    pub fn body_of(&self, index: InstIndex) -> &Body {
        &self.bodies[self.bodies.partition_point(|body| body.insts.end < index)]
    }

    /// Whether an instruction is the last of a function that runs on into the next.
    #[inline]
    pub fn is_last_before_next(&self, index: InstIndex) -> bool {
        let body = self.body_of(index);
        body.runs_into_next && index.next() == body.insts.end
    }

    /// The address after an instruction.
    pub fn end_of(&self, index: InstIndex) -> u64 {
        self.insts[index].next_pc(self.addresses[index])
    }

    /// Whether an instruction refers to a symbol that the module doesn't define.
    pub fn is_unresolved(&self, index: InstIndex) -> bool {
        self.insts[index].is(Traits::UNRESOLVED)
    }

    /// Why no instruction of the pool starts at `address`, if the bytes there are the reason.
    pub fn decode_error(&self, address: u64) -> Option<DecodeError> {
        let end = self.module.functions[self.module.function_at(address)?].range.end;
        Inst::decode(&self.target, self.code(address..end)).err()
    }

    fn code(&self, range: Range<u64>) -> &'a [u8] {
        let bytes = self.module.bytes_from(range.start).unwrap_or_default();
        &bytes[..bytes.len().min((range.end - range.start) as usize)]
    }

    fn load(&mut self, function: usize) -> usize {
        let range = self.module.functions[function].range.clone();
        let first = self.insts.len();
        // Data between instructions can throw a sweep out of step; its known ends and the targets of branches put it right.
        let mut starts: BTreeSet<u64> =
            division::overlapping(&self.module.data, &range).iter().map(|data| data.end.next_multiple_of(4)).collect();
        for _ in 0..MOST_SWEEPS {
            self.insts.truncate(first);
            self.addresses.truncate(first);
            let targets = self.sweep(range.clone(), &starts);
            let known = starts.len();
            let missed = |target: &u64| self.addresses[first..].binary_search(target).is_err();
            starts.extend(targets.into_iter().filter(|target| range.contains(target)).filter(missed));
            if starts.len() == known {
                break;
            }
        }
        for (address, &detail) in self.module.image_details.range(range.clone()) {
            if let Ok(found) = self.addresses[first..].binary_search(address) {
                self.insts[first + found] = self.insts[first + found].with_image_detail(detail);
            }
        }
        for (address, request) in self.module.frame_requests.range(range.clone()) {
            if let Ok(found) = self.addresses[first..].binary_search(address) {
                self.insts[first + found] = self.insts[first + found].standing_in(request.written());
            }
        }
        for &address in self.module.unresolved_in(range.clone()) {
            let started = self.addresses[first..].partition_point(|&start| start <= address);
            if let Some(last) = started.checked_sub(1).map(|last| first + last)
                && address < self.end_of(InstIndex::new(last))
            {
                self.insts[last].add_traits(Traits::UNRESOLVED);
            }
        }
        let runs_into_next =
            self.module.function_at(range.end).is_some() && division::runs_on(self.insts[first..].iter(), &self.target);
        let insts = InstIndex::new(first).up_to(InstIndex::new(self.insts.len()));
        self.bodies.push(Body { function, runs_into_next, insts });
        self.insts.push(Inst::fixed(&self.target, "s_endpgm"));
        self.addresses.push(range.end);
        self.bodies.len() - 1
    }

    /// Decodes `range`, leaving out what doesn't decode or would straddle one of `starts`.
    /// Gives the targets of the branches.
    fn sweep(&mut self, range: Range<u64>, starts: &BTreeSet<u64>) -> Vec<u64> {
        let code = self.code(range.clone());
        // This is room for the stand-in too, so that the pool is never copied.
        self.insts.reserve(code.len() / 4 + 1);
        self.addresses.reserve(code.len() / 4 + 1);
        let mut targets = Vec::new();
        let mut at = 0;
        while at < code.len() {
            let address = range.start + at as u64;
            let fits = |inst: &Inst| {
                starts.is_empty() || starts.range(address + 1..address + u64::from(inst.size())).next().is_none()
            };
            // It is borrowed, since each move of an instruction copies 128 bytes.
            match &Inst::decode(&self.target, &code[at..]) {
                Ok(inst) if fits(inst) => {
                    targets.extend(inst.branch_target(address));
                    at += inst.size() as usize;
                    self.insts.push(*inst);
                    self.addresses.push(address);
                }
                _ => at += 4,
            }
        }
        targets
    }
}
