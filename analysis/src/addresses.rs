//! Follows the LDS aperture far enough to tell which flat accesses go to LDS.
//!
//! ```
//! use analysis::addresses::{Addresses, Overlap};
//! use analysis::flow::{Graph, InstIndex};
//! use decoder::asm::{Options, SourceFile, assemble};
//!
//! let text = "s_mov_b64 s[0:1], src_shared_base
//!             v_mov_b32 v1, s1
//!             flat_load_dword v4, v[0:1]
//!             flat_load_dword v5, v[2:3]
//!             s_endpgm";
//! let options = Options { target: Some("gfx950".parse()?), ..Options::default() };
//! let graph = Graph::build(&assemble(&SourceFile::new("k.s", text.into()), &options)?.module, 0);
//!
//! let addresses = Addresses::of(&graph);
//! assert_eq!([2, 3].map(|index| addresses.flat_in_lds(InstIndex::new(index))), [Overlap::Proven, Overlap::Unknown]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::flow::{Exit, Graph, InstIndex, Step};
use crate::value::{Registers, Symbol, Value};
use decoder::{Feature, Inst, Reg, Regs, Role, Unit};
use hashbrown::HashMap;

/// Whether a flat address lies in LDS.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// The kernel has no way to make such an address.
    Never,
    /// The code doesn't show.
    Unknown,
    /// Its high half is the LDS aperture on every path.
    Proven,
}

fn execute(registers: &mut Registers, step: Step) {
    // Where the code will be loaded is not known.
    registers.step(step.inst, Value::ANY);
    if step.exit == Exit::UnknownCall {
        registers.retain(|_, _| false);
    }
}

/// What the code shows of a function's flat addresses.
#[derive(Clone, Debug, Default)]
pub struct Addresses {
    flat_in_lds: HashMap<InstIndex, bool>,
    no_aperture: bool,
}

impl Addresses {
    /// Follows values through `graph`, if it has an instruction for which they decide something.
    pub fn of(graph: &Graph) -> Addresses {
        // Before gfx9 a kernel learns the LDS aperture only from its queue or its hidden arguments.
        let no_aperture = !graph.target.has(Feature::ApertureRegisters)
            && graph.descriptor.is_some_and(|descriptor| !descriptor.can_learn_apertures());
        let mut addresses = Addresses { no_aperture, ..Addresses::default() };
        let any = |test: fn(&Inst) -> bool| graph.insts.iter().any(test);
        if any(|inst| inst.unit() == Unit::Flat) && any(|inst| inst.reads(Regs::one(Reg::SHARED_BASE))) {
            let at_entry = if graph.is_entry { Registers::with_all_lanes_on() } else { Registers::default() };
            graph.for_each_state(&at_entry, execute, Registers::join, |_, step, registers| {
                addresses.record(step, registers);
            });
        }
        addresses
    }

    /// Notes an instruction's address. What one copy of it shows must hold for all of them.
    fn record(&mut self, Step { index, inst, .. }: Step, registers: &Registers) {
        if inst.unit() == Unit::Flat {
            let high_word = registers.operand(inst, Role::Address, 1);
            *self.flat_in_lds.entry(index).or_insert(true) &= high_word == Value::of_symbol(Symbol::LdsAperture);
        }
    }

    /// Whether a flat access goes to LDS.
    pub fn flat_in_lds(&self, index: InstIndex) -> Overlap {
        match self.flat_in_lds.get(&index) {
            Some(true) => Overlap::Proven,
            _ if self.no_aperture => Overlap::Never,
            _ => Overlap::Unknown,
        }
    }
}
