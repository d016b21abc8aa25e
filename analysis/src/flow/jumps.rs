//! Finds the targets of `s_setpc` and `s_swappc` by tracing their operands back to `s_getpc`.
//!
//! Only the low half of an address is traced: a module spans less than 4 GiB.

use super::skeleton::{Resolution, Skeleton, Start, Transfer};
use super::{Gap, GapCause, InstIndex, InstRange};
use crate::value::{Symbol, Value, selected_roles, source_roles};
use decoder::class::{Arith, Condition};
use decoder::pc_relative::nearest_address;
use decoder::{Inst, Kind, Module, Operand, Reg, Regs, Role, Target, Traits, Unit};
use hashbrown::{HashMap, HashSet};

/// Each round can uncover one more level of calls or of chained indirect jumps.
const MOST_ROUNDS: usize = 64;
const MOST_VALUES: usize = 256;
const DEEPEST_EXPRESSION: u32 = 12;

const EXTERNAL: Value = Value::of_symbol(Symbol::ExternalCode);

/// The values that a register may hold, one for each way to compute it. They are sorted and distinct.
type Values = Vec<Value>;

/// Any value but a constant or the address of external code makes all of them useless as targets.
fn distinct(mut values: Values) -> Values {
    values.sort_unstable();
    values.dedup();
    let is_target = |value: &Value| value.as_constant().is_some() || *value == EXTERNAL;
    if values.len() <= MOST_VALUES && values.iter().all(is_target) { values } else { vec![Value::ANY] }
}

/// The skeleton of a function, with each jump resolved that can be.
pub(super) fn recover_skeleton(module: &Module, function: usize, target: Target, start: Start) -> Skeleton<'_> {
    let mut skeleton = Skeleton::new(module, function, target, start);
    for _ in 0..MOST_ROUNDS {
        skeleton.cut();
        let resolved = Tracer::resolve_all(&skeleton);
        if resolved == skeleton.resolved {
            return skeleton;
        }
        skeleton.resolved = resolved;
    }
    skeleton.gaps.push(Gap { address: module.functions[function].range.start, cause: GapCause::TooManyCalls });
    skeleton
}

struct Tracer<'a> {
    skeleton: &'a Skeleton<'a>,
    before: Vec<Vec<u32>>,
    /// The value of a register after the instruction that writes it.
    written: HashMap<(InstIndex, Reg), Values>,
    /// The last instruction of a basic block that writes a register.
    last_writer: HashMap<(u32, Reg), Option<InstIndex>>,
}

impl<'a> Tracer<'a> {
    fn resolve_all(skeleton: &'a Skeleton<'a>) -> HashMap<InstIndex, Resolution> {
        let insts = &skeleton.pool.insts;
        let lasts =
            || skeleton.basic_blocks.iter().map(|basic_block| (basic_block.insts.start, basic_block.insts.last()));
        let mut resolved = HashMap::new();
        if !lasts().any(|(_, last)| matches!(insts[last].kind(), Kind::SetPc | Kind::SwapPc)) {
            return resolved;
        }
        let mut tracer =
            Tracer { skeleton, before: predecessors(skeleton), written: HashMap::new(), last_writer: HashMap::new() };
        for (first, last) in lasts() {
            let reads_pc = || insts[first.up_to(last)].iter().any(|inst| inst.kind() == Kind::GetPc);
            let resolution = match insts[last].kind() {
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

    fn target(&mut self, jump: InstIndex) -> Resolution {
        let values = self.operand(jump, Role::Src0, 0);
        let here = self.skeleton.pool.addresses[jump];
        let addresses = values.iter().map(|value| Some(nearest_address(here, value.as_constant()?)));
        match &values[..] {
            [only] if *only == EXTERNAL => Resolution::External,
            [] if self.skeleton.start == Start::Unreached => Resolution::External,
            [] => Resolution::Unknown,
            _ => addresses.collect::<Option<_>>().map_or(Resolution::Unknown, Resolution::To),
        }
    }

    /// The value of SCC at the branch that ends a basic block, if a compare of constants sets it.
    fn condition(&mut self, first: InstIndex, branch: InstIndex) -> Option<bool> {
        let compare = self.writer(first.up_to(branch), Reg::SCC)?;
        let Kind::Arith(arith @ Arith::Compare(_)) = self.skeleton.pool.insts[compare].kind() else {
            return None;
        };
        // Only the low words are traced, and they don't decide a compare of 64 bits.
        let is_wide = |role| match self.skeleton.pool.insts[compare].operand(role) {
            Some(Operand::Regs(regs)) => regs.count > 1,
            Some(Operand::Const(value)) => value > u32::MAX.into(),
            _ => false,
        };
        if is_wide(Role::Src0) || is_wide(Role::Src1) {
            return None;
        }
        let [scc] = &self.arithmetic(compare, arith, 0)[..] else { return None };
        Some(scc.as_constant()? != 0)
    }

    fn writer(&self, range: InstRange, reg: Reg) -> Option<InstIndex> {
        range.iter().rev().find(|&index| self.skeleton.pool.insts[index].writes(Regs::one(reg)))
    }

    fn operand(&mut self, index: InstIndex, role: Role, depth: u32) -> Values {
        let inst = &self.skeleton.pool.insts[index];
        match inst.operand(role) {
            Some(Operand::Regs(regs)) if depth < DEEPEST_EXPRESSION => self.value_at(index, regs.first, depth + 1),
            _ => distinct(vec![Value::of_operand(inst, role, 0, &|_| Value::ANY)]),
        }
    }

    /// The union over all the writes of `reg` that reach an instruction.
    fn value_at(&mut self, index: InstIndex, reg: Reg, depth: u32) -> Values {
        let skeleton = self.skeleton;
        let home = skeleton.basic_block_of[index];
        if let Some(writer) = self.writer(skeleton.basic_blocks[home as usize].insts.start.up_to(index), reg) {
            return self.value_after(writer, reg, depth);
        }
        let mut values = Values::new();
        let mut seen = HashSet::new();
        let mut open = vec![home];
        while let Some(basic_block) = open.pop().filter(|_| values != [Value::ANY]) {
            let start = skeleton.basic_blocks[basic_block as usize].insts.start;
            if start == skeleton.pool.body_of(start).insts.start {
                values = distinct([values, vec![EXTERNAL]].concat());
            }
            for earlier in self.before[basic_block as usize].clone().into_iter().filter(|&earlier| seen.insert(earlier))
            {
                let writer = match self.last_writer.get(&(earlier, reg)) {
                    Some(&writer) => writer,
                    None => self.writer(skeleton.basic_blocks[earlier as usize].insts, reg),
                };
                self.last_writer.insert((earlier, reg), writer);
                match writer {
                    Some(writer) => values = distinct([values, self.value_after(writer, reg, depth)].concat()),
                    None => open.push(earlier),
                }
            }
        }
        values
    }

    fn value_after(&mut self, writer: InstIndex, reg: Reg, depth: u32) -> Values {
        if let Some(values) = self.written.get(&(writer, reg)) {
            return values.clone();
        }
        // A value that depends on itself changes around a loop.
        self.written.insert((writer, reg), vec![Value::ANY]);
        let values = self.evaluate(writer, reg, depth);
        self.written.insert((writer, reg), values.clone());
        values
    }

    fn evaluate(&mut self, index: InstIndex, reg: Reg, depth: u32) -> Values {
        let pool = &self.skeleton.pool;
        let inst: &Inst = &pool.insts[index];
        let is_callable =
            !pool.module.functions[pool.body_of(index).function].is_entry || self.skeleton.start == Start::Unreached;
        // A `restore` becomes `v_readlane`.
        if is_callable && inst.is(Traits::STAND_IN) {
            return vec![EXTERNAL];
        }
        if !matches!(inst.operand(Role::Dst), Some(Operand::Regs(result)) if result.first == reg) {
            return vec![Value::ANY];
        }
        match inst.kind() {
            _ if pool.is_unresolved(index) => vec![EXTERNAL],
            Kind::GetPc => vec![Value::constant(pool.end_of(index) as u32)],
            Kind::Call | Kind::SwapPc => vec![EXTERNAL],
            // A function that makes calls keeps its own return address in a lane of a VGPR.
            Kind::ReadLane if is_callable => vec![EXTERNAL],
            Kind::Arith(Arith::Move) => self.operand(index, Role::Src0, depth),
            _ if let Some(roles) = selected_roles(inst) => {
                distinct(roles.map(|role| self.operand(index, role, depth)).concat())
            }
            Kind::Arith(arith) if inst.unit() == Unit::Salu => self.arithmetic(index, arith, depth),
            // One fixed pointer is an entry of the global offset table; a jump table would be indexed.
            _ if inst.unit() == Unit::Smem && is_callable && inst.regs(Role::Offset).is_none() => {
                let base = self.operand(index, Role::Base, depth);
                let is_indexed = base == [Value::ANY] || base.iter().filter_map(Value::as_constant).count() > 1;
                vec![if is_indexed { Value::ANY } else { EXTERNAL }]
            }
            _ => vec![Value::ANY],
        }
    }

    /// The results of a scalar operation on each pair of values that its operands may have.
    fn arithmetic(&mut self, index: InstIndex, arith: Arith, depth: u32) -> Values {
        let [left, right] = source_roles(arith).map(|role| self.operand(index, role, depth));
        if left.iter().chain(&right).any(|value| value.as_constant().is_none()) {
            return vec![Value::ANY];
        }
        let pairs = left.iter().flat_map(|a| right.iter().map(move |b| (a, b)));
        distinct(pairs.map(|(a, b)| Value::apply(arith, a, b)).collect())
    }
}

/// For each basic block, those that a register's value can come from. Other functions are taken to
/// keep what their caller goes on to use, but a local subroutine may change anything.
fn predecessors(skeleton: &Skeleton) -> Vec<Vec<u32>> {
    let pool = &skeleton.pool;
    let mut before = vec![Vec::new(); skeleton.basic_blocks.len()];
    let mut returns: HashMap<usize, Vec<u32>> = HashMap::new();
    for (number, basic_block) in (0..).zip(&skeleton.basic_blocks).filter(|(_, s)| s.transfer == Transfer::Return) {
        returns.entry(pool.body_of(basic_block.insts.start).function).or_default().push(number);
    }
    for (number, basic_block) in (0..).zip(&skeleton.basic_blocks) {
        let body = pool.body_of(basic_block.insts.start);
        let is_local = |target: &InstIndex| body.insts.start.next().through(body.insts.end).contains(*target);
        let mut link = |from: u32, to: InstIndex| before[skeleton.basic_block_of[to] as usize].push(from);
        match &basic_block.transfer {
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
