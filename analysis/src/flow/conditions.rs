//! Drops the paths that repeated tests of one scalar condition make impossible.
//!
//! A branch on `s_cmp` teaches something about an SGPR. While a later test can still use it, the
//! blocks in between are copied for each outcome, and an edge that contradicts it is left out.

use super::{Block, Exit, Graph};
use decoder::class::{Arith, Condition, Relation};
use decoder::{Kind, Operand, Reg, Regs, Role, Unit};
use hashbrown::HashMap;
use smallvec::SmallVec;

const MOST_FACTS: usize = 4;
/// A block with this many copies gets no further one that knows so many facts. The path forgets its
/// oldest instead: tests of a loop count follow each other closely, those of an option don't.
const MOST_COPIES: [u8; MOST_FACTS + 1] = [u8::MAX, 20, 14, 8, 6];

/// Something that a branch tests: an SGPR against a constant or another SGPR, or SCC against 0.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Test {
    reg: Reg,
    relation: Relation,
    against: Result<u32, Reg>,
}

/// A test with its outcome.
type Fact = (Test, bool);
type Facts = SmallVec<[Fact; MOST_FACTS]>;

/// Sets of scalar registers are bit masks, where SCC takes the place of EXEC's high half.
pub(super) fn mask(regs: Regs) -> u128 {
    if regs.first == Reg::SCC { 1 << 127 } else { regs.scalar_mask() & !(3 << 126) }
}

impl Test {
    const SCC: Test = Test { reg: Reg::SCC, relation: Relation::Ne, against: Ok(0) };

    fn regs(self) -> u128 {
        mask(Regs::one(self.reg)) | self.against.err().map_or(0, |other| mask(Regs::one(other)))
    }
}

/// What the search needs of a block.
#[derive(Default)]
struct Summary {
    written: u128,
    /// The tests that its branch makes of registers as they are at its end, and the outcome that jumps.
    tests: SmallVec<[Fact; 2]>,
}

fn summarize(graph: &Graph, block: &Block) -> Summary {
    let insts = &graph.insts[block.insts.start as usize..block.insts.end as usize];
    let mut summary = Summary::default();
    let mut compare = None;
    for inst in insts {
        let writes = inst.accesses().iter().filter(|access| access.writes());
        let written = writes.fold(0, |all, access| all | mask(access.reach()));
        summary.written |= written;
        compare = compare.filter(|test: &Test| written & (test.regs() | Test::SCC.regs()) == 0);
        if let (Kind::Arith(Arith::Compare(relation)), Unit::Salu) = (inst.kind(), inst.unit()) {
            let plain = |regs: Regs| (regs.count == 1 && regs.first < Reg::VCC_LO).then_some(regs.first);
            let against = match inst.operand(Role::Src1) {
                Some(Operand::Const(value)) => Some(Ok(value as u32)),
                Some(Operand::Regs(regs)) => plain(regs).map(Err),
                _ => None,
            };
            let reg = inst.regs(Role::Src0).and_then(plain);
            compare = reg.zip(against).map(|(reg, against)| Test { reg, relation, against });
        }
    }
    if block.exit == Exit::UnknownCall {
        summary.written = u128::MAX;
    }
    if let (Some(Kind::BranchIf(Condition::Scc(jumps_on))), 2) = (insts.last().map(|i| i.kind()), block.next.len()) {
        summary.tests.extend([Some(Test::SCC), compare].into_iter().flatten().map(|test| (test, jumps_on)));
    }
    summary
}

/// Whether some value satisfies `fact` and all that is known of its register.
fn is_possible(fact: Fact, known: &[Fact]) -> bool {
    let related = || {
        let same_kind = move |other: &Fact| other.0.reg == fact.0.reg && other.0.against.err() == fact.0.against.err();
        known.iter().copied().filter(same_kind).chain([fact])
    };
    let satisfies = |value: u32, other: u32| {
        related().all(|(test, outcome)| test.relation.holds(value, test.against.unwrap_or(other)) == outcome)
    };
    // The outcomes change only at the constants and at the ends of the signed and unsigned ranges.
    let edges = || related().filter_map(|(test, _)| test.against.ok()).chain([0, 1 << 31]);
    let values = || edges().flat_map(|edge| [edge.wrapping_sub(1), edge, edge.wrapping_add(1)]);
    values().any(|value| match fact.0.against {
        Ok(_) => satisfies(value, 0),
        Err(_) => values().any(|other| satisfies(value, other)),
    })
}

/// For each block, the registers that some branch may yet test unchanged.
fn still_tested(graph: &Graph, summaries: &[Summary]) -> Vec<u128> {
    let mut tested = vec![0; graph.blocks.len()];
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for (number, (block, summary)) in graph.blocks.iter().zip(summaries).enumerate().rev() {
            let later = block.next.iter().fold(0, |all, &next| all | tested[next as usize]);
            let now = summary.tests.iter().fold(later, |all, (test, _)| all | test.regs()) & !summary.written;
            changed |= std::mem::replace(&mut tested[number], now) != now;
        }
    }
    tested
}

/// Splits the graph, if that removes a path. The blocks are then out of order.
pub(super) fn split(graph: &mut Graph) -> bool {
    let tests_scc =
        |block: &&Block| matches!(graph.insts[block.insts.end as usize - 1].kind(), Kind::BranchIf(Condition::Scc(_)));
    if graph.blocks.iter().filter(tests_scc).count() < 2 {
        return false;
    }
    let summaries: Vec<Summary> = graph.blocks.iter().map(|block| summarize(graph, block)).collect();
    let tested = still_tested(graph, &summaries);

    // The first pass finds which registers ever decide a branch; the second copies for those alone.
    let (_, decisive) = copy_blocks(graph, &summaries, &tested, u128::MAX);
    if decisive == 0 {
        return false;
    }
    graph.replace_blocks(copy_blocks(graph, &summaries, &tested, decisive).0);
    true
}

/// Gives the copies, the entries first, and the registers whose facts removed an edge.
fn copy_blocks(graph: &Graph, summaries: &[Summary], tested: &[u128], followed: u128) -> (Vec<Block>, u128) {
    let mut sources: Vec<(u32, Facts)> = graph.entries.iter().map(|&entry| (entry, Facts::new())).collect();
    let mut numbers: HashMap<(u32, Facts), u32> = sources.iter().cloned().zip(0..).collect();
    let mut copies = vec![0; graph.blocks.len()];
    let mut blocks = Vec::new();
    let mut decisive = 0;
    while let Some((source, mut known)) = sources.get(blocks.len()).cloned() {
        let (block, summary) = (&graph.blocks[source as usize], &summaries[source as usize]);
        known.retain(|(test, _)| test.regs() & summary.written == 0);
        let mut next = SmallVec::new();
        for (way, &to) in block.next.iter().enumerate() {
            // The fall-through edge comes first.
            let learnt = summary.tests.iter().map(|&(test, jumps_on)| (test, jumps_on == (way == 1)));
            if let Some((test, _)) = learnt.clone().find(|&fact| !known.is_empty() && !is_possible(fact, &known)) {
                decisive |= test.regs();
                continue;
            }
            let mut facts = known.clone();
            facts.extend(learnt.filter(|fact| !known.contains(fact)));
            facts.retain(|(test, _)| test.regs() & !(tested[to as usize] & followed) == 0);
            facts.drain(..facts.len().saturating_sub(MOST_FACTS));
            let mut key = (to, facts);
            while copies[to as usize] >= MOST_COPIES[key.1.len()] && !numbers.contains_key(&key) {
                key.1.remove(0);
            }
            next.push(*numbers.entry(key.clone()).or_insert_with(|| {
                copies[to as usize] += 1;
                sources.push(key);
                sources.len() as u32 - 1
            }));
        }
        blocks.push(Block { insts: block.insts.clone(), exit: block.exit, next });
    }
    (blocks, decisive)
}
