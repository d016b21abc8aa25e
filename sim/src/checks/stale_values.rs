//! Picks the value that a report shows when an instruction has read a register too early.

use super::fault::{Holder, Stale};
use crate::alu::{Lanes, Registers};
use crate::execute::memory::lanes_of;
use decoder::Reg;

/// The value of a register in each lane. That of a scalar register is the same in all.
pub fn read(registers: &Registers, reg: Reg) -> Lanes {
    if reg.is_vector() { *registers.vector(reg) } else { Lanes([registers.scalar(reg); 64]) }
}

/// The old and the new value of a register, with their lane for each of `lanes`, or once if it is a scalar register.
pub fn compare(reg: Reg, lanes: u64, stale: Lanes, right: Lanes) -> impl Iterator<Item = (Option<u8>, Stale)> {
    lanes_of(if reg.is_vector() { lanes } else { 1 }).map(move |lane| {
        let value = Stale { holder: Holder::Register(reg), stale: stale.0[lane], right: right.0[lane] };
        (reg.is_vector().then_some(lane as u8), value)
    })
}

/// Of some stale values and their lanes, the first that is wrong, or else the first.
pub fn first_wrong(values: impl Iterator<Item = (Option<u8>, Stale)>) -> (Option<u8>, Option<Stale>) {
    let mut first = None;
    for (lane, value) in values {
        if value.stale != value.right {
            return (lane, Some(value));
        }
        first.get_or_insert((lane, Some(value)));
    }
    first.unwrap_or_default()
}
