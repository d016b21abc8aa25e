//! Finds the targets of `s_setpc` and `s_swappc` by tracing their operands back to `s_getpc`.
//!
//! Only the low half of an address is traced: a module spans less than 4 GiB.

use super::skeleton::{Resolution, Skeleton, Start, Transfer};
use decoder::class::{Arith, Condition};
use decoder::{Inst, Kind, Operand, Reg, Regs, Role, Traits, Unit};
use hashbrown::{HashMap, HashSet};

const MOST_VALUES: usize = 256;
const DEEPEST_EXPRESSION: u32 = 12;

/// What a register may hold.
#[derive(Clone, Default)]
struct Values {
    known: Vec<u32>,
    /// A return address, or something else that only unknown code could be at.
    outside: bool,
    unknown: bool,
}

impl Values {
    const UNKNOWN: Values = Values { known: Vec::new(), outside: false, unknown: true };
    const OUTSIDE: Values = Values { known: Vec::new(), outside: true, unknown: false };

    fn one(value: u32) -> Values {
        Values { known: vec![value], ..Values::default() }
    }

    fn add(&mut self, other: &Values) {
        self.known.extend(&other.known);
        self.known.sort_unstable();
        self.known.dedup();
        self.outside |= other.outside;
        self.unknown |= other.unknown || self.known.len() > MOST_VALUES;
        self.known.truncate(MOST_VALUES);
    }

    fn only(&self) -> Option<u32> {
        (self.known.len() == 1 && !self.outside && !self.unknown).then(|| self.known[0])
    }
}

pub(super) struct Tracer<'a> {
    skeleton: &'a Skeleton<'a>,
    before: Vec<Vec<u32>>,
    /// The value of a register after the instruction that writes it.
    written: HashMap<(u32, Reg), Values>,
    /// The last instruction of a stretch that writes a register.
    last_writer: HashMap<(u32, Reg), Option<u32>>,
}

impl<'a> Tracer<'a> {
    pub fn resolve_all(skeleton: &'a Skeleton<'a>) -> HashMap<u32, Resolution> {
        let insts = &skeleton.pool.insts;
        let lasts = || skeleton.stretches.iter().map(|stretch| (stretch.insts.start, stretch.insts.end - 1));
        let mut resolved = HashMap::new();
        if !lasts().any(|(_, last)| matches!(insts[last as usize].kind(), Kind::SetPc | Kind::SwapPc)) {
            return resolved;
        }
        let mut tracer =
            Tracer { skeleton, before: predecessors(skeleton), written: HashMap::new(), last_writer: HashMap::new() };
        for (first, last) in lasts() {
            let reads_pc = || insts[first as usize..last as usize].iter().any(|inst| inst.kind() == Kind::GetPc);
            let resolution = match insts[last as usize].kind() {
                Kind::SetPc | Kind::SwapPc => Some(tracer.target(last)),
                Kind::BranchIf(Condition::Scc(taken_on)) if reads_pc() => {
                    tracer.condition(first, last).map(|scc| Resolution::Taken(scc == taken_on))
                }
                _ => None,
            };
            resolved.extend(resolution.map(|resolution| (last, resolution)));
        }
        resolved
    }

    fn target(&mut self, jump: u32) -> Resolution {
        let values = self.operand(jump, Role::Src0, 0);
        let here = self.skeleton.pool.addresses[jump as usize];
        let near = |&low: &u32| here.wrapping_add_signed(i64::from(low.wrapping_sub(here as u32) as i32));
        match (values.unknown, values.outside, values.known.is_empty()) {
            (false, true, true) => Resolution::Outside,
            (false, false, true) if self.skeleton.start == Start::Unreached => Resolution::Outside,
            (false, false, false) => Resolution::To(values.known.iter().map(near).collect()),
            _ => Resolution::Unknown,
        }
    }

    /// The value of SCC at the branch that ends a stretch, if a compare of constants sets it.
    fn condition(&mut self, first: u32, branch: u32) -> Option<bool> {
        let compare = self.writer(first..branch, Reg::SCC)?;
        let Kind::Arith(Arith::Compare(relation)) = self.skeleton.pool.insts[compare as usize].kind() else {
            return None;
        };
        Some(relation.holds(self.operand(compare, Role::Src0, 0).only()?, self.operand(compare, Role::Src1, 0).only()?))
    }

    fn writer(&self, range: std::ops::Range<u32>, reg: Reg) -> Option<u32> {
        range.rev().find(|&index| self.skeleton.pool.insts[index as usize].writes(Regs::one(reg)))
    }

    fn operand(&mut self, index: u32, role: Role, depth: u32) -> Values {
        match self.skeleton.pool.insts[index as usize].operand(role) {
            Some(Operand::Const(value)) => Values::one(value as u32),
            Some(Operand::Regs(regs)) if depth < DEEPEST_EXPRESSION => self.value_at(index, regs.first, depth + 1),
            _ => Values::UNKNOWN,
        }
    }

    /// The union over all the writes of `reg` that reach an instruction.
    fn value_at(&mut self, index: u32, reg: Reg, depth: u32) -> Values {
        let skeleton = self.skeleton;
        let home = skeleton.stretch_of[index as usize];
        if let Some(writer) = self.writer(skeleton.stretches[home as usize].insts.start..index, reg) {
            return self.value_after(writer, reg, depth);
        }
        let mut values = Values::default();
        let mut seen = HashSet::new();
        let mut open = vec![home];
        while let Some(stretch) = open.pop().filter(|_| !values.unknown) {
            let start = skeleton.stretches[stretch as usize].insts.start;
            values.outside |= start == skeleton.pool.body_of(start).insts.start;
            for earlier in self.before[stretch as usize].clone().into_iter().filter(|&earlier| seen.insert(earlier)) {
                let writer = match self.last_writer.get(&(earlier, reg)) {
                    Some(&writer) => writer,
                    None => self.writer(skeleton.stretches[earlier as usize].insts.clone(), reg),
                };
                self.last_writer.insert((earlier, reg), writer);
                match writer {
                    Some(writer) => values.add(&self.value_after(writer, reg, depth)),
                    None => open.push(earlier),
                }
            }
        }
        values
    }

    fn value_after(&mut self, writer: u32, reg: Reg, depth: u32) -> Values {
        if let Some(values) = self.written.get(&(writer, reg)) {
            return values.clone();
        }
        // A value that depends on itself changes around a loop.
        self.written.insert((writer, reg), Values::UNKNOWN);
        let values = self.evaluate(writer, reg, depth);
        self.written.insert((writer, reg), values.clone());
        values
    }

    fn evaluate(&mut self, index: u32, reg: Reg, depth: u32) -> Values {
        let pool = &self.skeleton.pool;
        let inst: &Inst = &pool.insts[index as usize];
        let is_callable =
            !pool.module.functions[pool.body_of(index).function].is_entry || self.skeleton.start == Start::Unreached;
        // A `restore` becomes `v_readlane`.
        if is_callable && inst.is(Traits::STAND_IN) {
            return Values::OUTSIDE;
        }
        if !matches!(inst.operand(Role::Dst), Some(Operand::Regs(result)) if result.first == reg) {
            return Values::UNKNOWN;
        }
        match inst.kind() {
            _ if pool.is_unresolved(index) => Values::OUTSIDE,
            Kind::GetPc => Values::one(pool.end_of(index) as u32),
            Kind::Call | Kind::SwapPc => Values::OUTSIDE,
            // A function that makes calls keeps its own return address in a lane of a VGPR.
            Kind::ReadLane if is_callable => Values::OUTSIDE,
            Kind::Arith(Arith::Move) => self.operand(index, Role::Src0, depth),
            Kind::Arith(Arith::Select) => {
                let mut values = self.operand(index, Role::Src0, depth);
                values.add(&self.operand(index, Role::Src1, depth));
                values
            }
            Kind::Arith(arith) if inst.unit() == Unit::Salu => {
                let left = self.operand(index, Role::Src0, depth);
                let right = if arith == Arith::Abs { Values::one(0) } else { self.operand(index, Role::Src1, depth) };
                combine(arith, &left, &right)
            }
            // One fixed pointer is an entry of the global offset table; a jump table would be indexed.
            _ if inst.unit() == Unit::Smem && is_callable && inst.regs(Role::Offset).is_none() => {
                let base = self.operand(index, Role::Base, depth);
                if base.unknown || base.known.len() > 1 { Values::UNKNOWN } else { Values::OUTSIDE }
            }
            _ => Values::UNKNOWN,
        }
    }
}

fn combine(arith: Arith, left: &Values, right: &Values) -> Values {
    if [left, right].iter().any(|side| side.unknown || side.outside) {
        return Values::UNKNOWN;
    }
    let pairs = left.known.iter().flat_map(|&a| right.known.iter().map(move |&b| arith.apply(a, b, 0)));
    let Some(known) = pairs.collect() else { return Values::UNKNOWN };
    let mut values = Values::default();
    values.add(&Values { known, ..Values::default() });
    values
}

/// For each stretch, those that a register's value can come from. Other functions are taken to
/// keep what their caller goes on to use, but a local subroutine may change anything.
fn predecessors(skeleton: &Skeleton) -> Vec<Vec<u32>> {
    let pool = &skeleton.pool;
    let mut before = vec![Vec::new(); skeleton.stretches.len()];
    let mut returns: HashMap<usize, Vec<u32>> = HashMap::new();
    for (number, stretch) in (0..).zip(&skeleton.stretches).filter(|(_, s)| s.transfer == Transfer::Return) {
        returns.entry(pool.body_of(stretch.insts.start).function).or_default().push(number);
    }
    for (number, stretch) in (0..).zip(&skeleton.stretches) {
        let body = pool.body_of(stretch.insts.start);
        let is_local = |target: &u32| (body.insts.start + 1..=body.insts.end).contains(target);
        let mut link = |from: u32, to: u32| before[skeleton.stretch_of[to as usize] as usize].push(from);
        match &stretch.transfer {
            Transfer::Jump(targets) => targets.iter().for_each(|&target| link(number, target)),
            Transfer::UnknownCall(back) => link(number, *back),
            Transfer::Call(callees, back) => {
                link(number, *back);
                callees.iter().filter(|callee| is_local(callee)).for_each(|&callee| link(number, callee));
                if callees.iter().any(is_local) {
                    returns.get(&body.function).into_iter().flatten().for_each(|&from| link(from, *back));
                }
            }
            Transfer::Return | Transfer::RunOff | Transfer::End | Transfer::Lost(_) => {}
        }
    }
    before
}
