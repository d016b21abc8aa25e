//! The prepared forms of the instructions that a thread has evaluated lately.
//!
//! To prepare one costs more than to execute it, and the kernels of a library repeat the same few thousand.

use crate::alu::AluOp;
use decoder::{Inst, Target};
use hashbrown::HashMap;
use smallvec::SmallVec;
use std::cell::RefCell;
use std::rc::Rc;

/// The cache starts afresh once it has this many instructions.
const CAPACITY: usize = 1 << 13;

#[derive(Default)]
struct Cache {
    target: Option<Target>,
    /// By the encoding, followed by the first register of each operand, which shows the VGPR banks.
    ops: HashMap<SmallVec<[u32; 12]>, Option<Rc<AluOp>>>,
}

thread_local! {
    static CACHE: RefCell<Cache> = RefCell::default();
}

/// What [`AluOp::new`] gives, if the ALU can execute the instruction.
pub fn prepared(inst: &Inst, target: &Target) -> Option<Rc<AluOp>> {
    let registers = inst.accesses().iter().map(|access| u32::from(access.regs().first.0));
    let key = inst.words().iter().copied().chain(registers).collect();
    CACHE.with_borrow_mut(|cache| {
        if cache.target.replace(*target) != Some(*target) || cache.ops.len() >= CAPACITY {
            cache.ops.clear();
        }
        cache.ops.entry(key).or_insert_with(|| AluOp::new(inst, target).ok().map(Rc::new)).clone()
    })
}
