//! Cuts the pool into basic blocks, and finds where each one leads.

use super::pool::Pool;
use super::{Gap, GapCause, InstIndex, InstRange};
use decoder::{Kind, Module, Operand, Role, Target};
use hashbrown::HashMap;
use smallvec::{SmallVec, smallvec};

/// Instructions, by their indices in the pool.
pub(super) type Targets = SmallVec<[InstIndex; 2]>;

/// Where control goes after the last instruction of a basic block.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Transfer {
    Jump(Targets),
    /// The callees, and the instruction to come back to.
    Call(Targets, InstIndex),
    UnknownCall(InstIndex),
    Return,
    RunOff,
    End,
    Lost(Gap),
}

pub(super) struct BasicBlock {
    pub insts: InstRange,
    pub transfer: Transfer,
}

/// Where the paths of a graph start.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Start {
    /// At the function's entry.
    Entry,
    /// In code that the entry doesn't reach. Nothing is known of the registers there, and it may have been called.
    Unreached,
}

pub(super) struct Skeleton<'a> {
    pub pool: Pool<'a>,
    pub basic_blocks: Vec<BasicBlock>,
    /// For each instruction, the basic block that holds it.
    pub basic_block_of: Vec<u32>,
    pub entries: Targets,
    pub gaps: Vec<Gap>,
    pub has_all_entries: bool,
    pub start: Start,
    /// What is known so far of the computed jumps, by their indices.
    pub resolved: HashMap<InstIndex, Resolution>,
}

/// What tracing register values has shown of a jump, call or branch.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Resolution {
    To(Vec<u64>),
    /// A return address, or the address of code that the module doesn't hold.
    External,
    Unknown,
    /// The branch that picks a direction in a long-branch sequence always goes this way.
    Taken(bool),
}

impl<'a> Skeleton<'a> {
    /// Decodes a function and finds its entries. It has no basic blocks until it is [cut](Skeleton::cut).
    pub fn new(module: &'a Module, function: usize, target: Target, start: Start) -> Skeleton<'a> {
        let pool = Pool::new(module, function, target);
        let mut skeleton = Skeleton {
            pool,
            basic_blocks: Vec::new(),
            basic_block_of: Vec::new(),
            entries: Targets::new(),
            gaps: Vec::new(),
            has_all_entries: false,
            start,
            resolved: HashMap::new(),
        };
        skeleton.find_entries(function);
        skeleton.has_all_entries = skeleton.gaps.is_empty();
        skeleton
    }

    /// Takes other entries, each of which then starts a basic block.
    pub fn enter_at(&mut self, entries: Targets) {
        self.entries = entries;
        self.cut();
    }

    fn find_entries(&mut self, function: usize) {
        let function = &self.pool.module.functions[function];
        let prologue = function.descriptor.and_then(|descriptor| descriptor.preload_prologue_bytes(&function.target));
        let start = function.range.start;
        for address in [Some(start), prologue.map(|bytes| start + bytes)].into_iter().flatten() {
            match self.locate(address, start) {
                Ok(entry) => self.entries.push(entry),
                Err(gap) => self.gaps.push(gap),
            }
        }
    }

    /// The instruction at `address`, to which the one at `from` passes control.
    fn locate(&mut self, address: u64, from: u64) -> Result<InstIndex, Gap> {
        self.pool.find(address).ok_or_else(|| match self.pool.decode_error(address) {
            Some(error) => Gap { address, cause: GapCause::Undecodable(error) },
            None => Gap { address: from, cause: GapCause::NoCode(address) },
        })
    }

    /// The same for a jump, which may lead to the very end of its function.
    fn follow(&mut self, index: InstIndex, address: u64) -> Result<InstIndex, Gap> {
        let stand_in = self.pool.body_of(index).insts.end;
        let is_call = matches!(self.pool.insts[index].kind(), Kind::Call | Kind::SwapPc);
        let falls_through = address == self.pool.end_of(index);
        if address == self.pool.addresses[stand_in]
            && (falls_through && !self.pool.body_of(index).runs_into_next
                || !is_call && self.pool.module.function_at(address).is_none())
        {
            return Ok(stand_in);
        }
        self.locate(address, self.pool.addresses[index])
    }

    fn follow_all(&mut self, index: InstIndex, addresses: &[u64]) -> Result<Targets, Gap> {
        addresses.iter().map(|&address| self.follow(index, address)).collect()
    }

    fn transfer(&mut self, index: InstIndex, resolved: Option<&Resolution>) -> Result<Transfer, Gap> {
        if index == self.pool.body_of(index).insts.end {
            return Ok(Transfer::RunOff);
        }
        let inst = self.pool.insts[index];
        let (address, after) = (self.pool.addresses[index], self.pool.end_of(index));
        let lost = Gap { address, cause: GapCause::UnresolvedJump };
        let direct = inst.branch_target(address).filter(|_| !self.pool.is_unresolved(index));
        let addresses: SmallVec<[u64; 2]> = match (inst.kind(), direct, resolved) {
            (Kind::EndPgm, ..) => return Ok(Transfer::End),
            (Kind::Call, Some(target), _) => return self.call(index, &[target]),
            (Kind::SwapPc, _, Some(Resolution::To(targets))) => return self.call(index, targets),
            (Kind::Call | Kind::SwapPc, ..) => return Ok(Transfer::UnknownCall(self.follow(index, after)?)),
            (Kind::SetPc, _, Some(Resolution::To(targets))) => targets.as_slice().into(),
            (Kind::SetPc, _, Some(Resolution::External)) | (Kind::Branch, None, _) => return Ok(Transfer::Return),
            (Kind::Rfe | Kind::RfeRestore, ..) => return Ok(Transfer::Return),
            (Kind::AddPc, ..) if self.pool.is_unresolved(index) => return Ok(Transfer::Return),
            (Kind::AddPc, ..) => match inst.operand(Role::Src0) {
                // Modules are far smaller than 2 GiB, so the low half holds the whole offset.
                Some(Operand::Const(offset)) => smallvec![after.wrapping_add_signed(i64::from(offset as i32))],
                _ => return Err(lost),
            },
            (Kind::SetPc | Kind::ForkJoin, ..) | (Kind::BranchIf(_), None, _) => return Err(lost),
            (Kind::BranchIf(_), _, Some(Resolution::Taken(false))) => smallvec![after],
            (Kind::BranchIf(_), Some(target), None) if target != after => smallvec![after, target],
            (Kind::Branch | Kind::BranchIf(_), Some(target), _) => smallvec![target],
            _ => smallvec![after],
        };
        Ok(Transfer::Jump(self.follow_all(index, &addresses)?))
    }

    fn call(&mut self, index: InstIndex, callees: &[u64]) -> Result<Transfer, Gap> {
        Ok(Transfer::Call(self.follow_all(index, callees)?, self.follow(index, self.pool.end_of(index))?))
    }

    /// Rebuilds the basic blocks with what is known so far of indirect jumps.
    pub fn cut(&mut self) {
        let mut ends = Vec::new();
        let mut index = InstIndex::FIRST;
        // The pool grows as targets in other functions turn up.
        while let Some(inst) = self.pool.insts.get(index.position()) {
            let runs_on = !is_terminator(inst.kind())
                && self.pool.addresses.get(index.next().position()) == Some(&self.pool.end_of(index))
                && !self.pool.is_last_before_next(index);
            if !runs_on {
                let resolution = self.resolved.get(&index).cloned();
                ends.push((index, self.transfer(index, resolution.as_ref()).unwrap_or_else(Transfer::Lost)));
            }
            index = index.next();
        }
        let mut is_target = vec![false; self.pool.insts.len()];
        let jumped_to = ends.iter().flat_map(|(_, transfer)| match transfer {
            Transfer::Jump(targets) | Transfer::Call(targets, _) => targets.as_slice(),
            _ => &[],
        });
        let stand_ins = self.pool.bodies.iter().map(|body| &body.insts.end);
        jumped_to.chain(&self.entries).chain(stand_ins).for_each(|&target| is_target[target] = true);

        self.basic_blocks.clear();
        self.basic_block_of.clear();
        let mut start = InstIndex::FIRST;
        let mut close = |last: InstIndex, transfer| {
            self.basic_block_of.resize(last.next().position(), self.basic_blocks.len() as u32);
            self.basic_blocks
                .push(BasicBlock { insts: std::mem::replace(&mut start, last.next()).through(last), transfer });
        };
        let mut first = InstIndex::FIRST;
        for (last, transfer) in ends {
            for inner in first.next().through(last).iter().filter(|&inner| is_target[inner]) {
                close(inner.previous(), Transfer::Jump(smallvec![inner]));
            }
            close(last, transfer);
            first = last.next();
        }
    }
}

pub(super) fn is_terminator(kind: Kind) -> bool {
    use Kind::*;
    matches!(kind, Branch | BranchIf(_) | Call | SetPc | SwapPc | AddPc | ForkJoin | Rfe | RfeRestore | EndPgm)
}
