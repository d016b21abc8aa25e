//! Follows constants and lane offsets far enough to place LDS accesses and flat addresses.
//!
//! ```
//! use analysis::addresses::{Addresses, Overlap};
//! use analysis::flow::{Graph, InstIndex};
//! use decoder::asm::{Options, SourceFile, assemble};
//!
//! let text = "s_mov_b32 m0, 0
//!             v_lshlrev_b32 v1, 2, v0
//!             global_load_lds_dword v1, s[0:1]
//!             ds_read_b32 v2, v1
//!             ds_read_b32 v3, v1 offset:256
//!             s_endpgm";
//! let options = Options { target: Some("gfx950".parse()?), ..Options::default() };
//! let graph = Graph::build(&assemble(&SourceFile::new("k.s", text.into()), &options)?.module, 0);
//!
//! let addresses = Addresses::of(&graph);
//! let [copy, near, far] = [2, 3, 4].map(InstIndex::new);
//! assert_eq!((addresses.overlap(copy, near), addresses.overlap(copy, far)), (Overlap::Proven, Overlap::Never));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

use crate::flow::{Exit, Graph, InstIndex, Step};
use crate::value::{Registers, Symbol, Value};
use decoder::class::Arith;
use decoder::division::merged;
use decoder::{Feature, Field, Inst, Kind, Reg, Regs, Role, Target, Traits, Unit};
use hashbrown::HashMap;
use std::ops::Range;

/// Whether two LDS accesses of one wave touch the same byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// They touch different bytes in every wave.
    Never,
    /// The code doesn't show enough of their addresses.
    Unknown,
    /// They share a byte in the first wave of a workgroup.
    Proven,
}

fn registers_at_entry(graph: &Graph) -> Registers {
    if !graph.is_entry {
        return Registers::default();
    }
    // With more than one dimension, newer chips pack the other ids into the upper bits of v0.
    let one_dimension = graph.descriptor.is_none_or(|descriptor| descriptor.workitem_dimensions() == 1);
    let most = if one_dimension { Target::LARGEST_WORKGROUP - 1 } else { u32::MAX };
    let mut registers = Registers::with_all_lanes_on();
    registers.set(Reg::vgpr(0), Value::of_lanes(0..=most, |lane| lane));
    registers
}

fn execute(registers: &mut Registers, step: Step) {
    // Where the code will be loaded is not known.
    registers.step(step.inst, Value::ANY);
    if let Some(result) = step.inst.regs(Role::Dst).filter(|&result| is_left_unknown(step.inst, result)) {
        registers.set(result.first, Value::ANY);
    }
    if step.exit == Exit::UnknownCall {
        registers.retain(|_, _| false);
    }
}

/// LDS addresses are not followed through `s_addk_i32`, nor through the low word of 64-bit arithmetic.
fn is_left_unknown(inst: &Inst, result: Regs) -> bool {
    match inst.kind() {
        Kind::Arith(Arith::Move | Arith::Select) => false,
        Kind::Arith(arith) => arith == Arith::AddTo || result.count == 2,
        _ => false,
    }
}

/// The LDS address of each lane, and the offsets of the instruction's two accesses. For one access they are equal.
fn lds_address(inst: &Inst, registers: &Registers, lanes: u32) -> (Value, [u32; 2]) {
    let field = |field| inst.field(field).unwrap_or(0) as u32;
    let (bytes, one_offset) = (inst.access_bytes(), [field(Field::Offset); 2]);
    let from_m0 = |stride: u32| {
        let offsets = Value::of_lanes(0..=stride * (lanes - 1), |lane| lane * stride);
        Value::apply(Arith::Add, [&registers.get(Reg::M0), &offsets, &Value::constant(0)])
    };
    let from_vgpr = || registers.operand(inst, Role::Address, 0);
    match inst.unit() {
        Unit::Ds if inst.is(Traits::ADD_TID) => (from_m0(4), one_offset),
        Unit::Ds if inst.is(Traits::TWO_ADDRESSES) => {
            let scale = if inst.is(Traits::STRIDE_64) { 64 * bytes } else { bytes };
            (from_vgpr(), [field(Field::Offset0) * scale, field(Field::Offset1) * scale])
        }
        Unit::Ds if inst.regs(Role::Address).is_some() => (from_vgpr(), one_offset),
        _ if inst.reads(Regs::M0) && is_lds_dma(inst) => (from_m0(bytes.next_power_of_two().max(4)), one_offset),
        _ => (Value::ANY, [0; 2]),
    }
}

/// Whether it copies between memory and LDS, and is not one of the asynchronous copies that have a counter of their own.
fn is_lds_dma(inst: &Inst) -> bool {
    inst.is(Traits::TO_LDS | Traits::FROM_LDS) && !inst.is(Traits::ASYNC)
}

/// The bytes of LDS that an instruction touches.
#[derive(Clone, Debug)]
struct Footprint {
    /// In every wave it stays within these bytes.
    bounds: Range<u32>,
    /// In the first wave it touches these, which are sorted and apart.
    touched: Vec<Range<u32>>,
}

impl Footprint {
    fn of(inst: &Inst, registers: &Registers, lanes: u32) -> Footprint {
        let ((base, [first, second]), bytes) = (lds_address(inst, registers, lanes), inst.access_bytes());
        let (least, most) = base.bounds().into_inner();
        let start = least.checked_add(first.min(second));
        let end = most.checked_add(first.max(second)).and_then(|last| last.checked_add(bytes.max(4)));
        // With lanes switched off only the bounds hold; a uniform address is the same in any lane.
        let exact_lanes = if registers.all_lanes_on() || least == most { lanes as usize } else { 0 };
        let addresses = (0..exact_lanes).map_while(|lane| base.lane(lane));
        let starts = addresses.flat_map(|address| [address.wrapping_add(first), address.wrapping_add(second)]);
        Footprint {
            bounds: start.zip(end).map_or(0..u32::MAX, |(start, end)| start..end),
            touched: merged(starts.map(|start| start..start.saturating_add(bytes)).collect()),
        }
    }
}

/// What the code shows of a function's LDS and flat addresses.
#[derive(Clone, Debug, Default)]
pub struct Addresses {
    footprints: HashMap<InstIndex, Footprint>,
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
        let copies = any(is_lds_dma) && !graph.target.has(Feature::AsyncCopies);
        let casts = any(|inst| inst.unit() == Unit::Flat) && any(|inst| inst.reads(Regs::one(Reg::SHARED_BASE)));
        if !copies && !casts {
            return addresses;
        }
        graph.for_each_state(&registers_at_entry(graph), execute, Registers::join, |_, step, registers| {
            addresses.record(step, registers, graph.target.lanes());
        });
        addresses
    }

    /// Notes an instruction's address. What one copy of it shows must hold for all of them.
    fn record(&mut self, Step { index, inst, .. }: Step, registers: &Registers, lanes: u32) {
        if inst.unit() == Unit::Flat {
            let high_word = registers.operand(inst, Role::Address, 1);
            *self.flat_in_lds.entry(index).or_insert(true) &= high_word == Value::of_symbol(Symbol::LdsAperture);
        } else if inst.unit() == Unit::Ds || inst.is(Traits::TO_LDS | Traits::FROM_LDS) {
            let footprint = Footprint::of(inst, registers, lanes);
            let known = self.footprints.entry(index).or_insert_with(|| footprint.clone());
            known.bounds = known.bounds.start.min(footprint.bounds.start)..known.bounds.end.max(footprint.bounds.end);
            if known.touched != footprint.touched {
                known.touched.clear();
            }
        }
    }

    /// Whether two instructions, by their indices in the graph, touch the same byte of LDS.
    pub fn overlap(&self, first: InstIndex, second: InstIndex) -> Overlap {
        let meet = |a: &Range<u32>, b: &Range<u32>| a.start < b.end && b.start < a.end;
        let touches = |footprint: &Footprint, range: &Range<u32>| {
            let first = footprint.touched.partition_point(|other| other.end <= range.start);
            footprint.touched.get(first).is_some_and(|other| meet(other, range))
        };
        match self.footprints.get(&first).zip(self.footprints.get(&second)) {
            Some((a, b)) if !meet(&a.bounds, &b.bounds) => Overlap::Never,
            Some((a, b)) if a.touched.iter().any(|range| touches(b, range)) => Overlap::Proven,
            _ => Overlap::Unknown,
        }
    }

    /// Whether anything is known of the LDS address of an instruction.
    pub fn is_placed(&self, index: InstIndex) -> bool {
        self.footprints
            .get(&index)
            .is_some_and(|footprint| footprint.bounds != (0..u32::MAX) || !footprint.touched.is_empty())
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
