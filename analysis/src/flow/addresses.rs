//! Follows constants and lane offsets far enough to place LDS accesses and flat addresses.

use super::value::Value;
use super::{Exit, Graph, Step};
use decoder::class::Arith;
use decoder::{Feature, Field, Inst, Kind, Operand, Reg, Regs, Role, Target, Traits, Unit};
use hashbrown::HashMap;
use std::ops::Range;
use std::rc::Rc;

/// Whether two LDS accesses of one wave touch the same byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overlap {
    /// They can't.
    Never,
    /// The code doesn't show.
    Unknown,
    /// They do.
    Proven,
}

#[derive(Clone)]
struct State {
    values: HashMap<Reg, Value>,
    all_lanes_on: bool,
}

impl State {
    fn at_entry(graph: &Graph) -> State {
        let mut values = HashMap::new();
        // With more than one dimension, newer chips pack the other ids into the upper bits of v0.
        let one_dimension = graph.descriptor.is_none_or(|descriptor| descriptor.workitem_dimensions() == 1);
        if graph.is_entry {
            let most = if one_dimension { Target::LARGEST_WORKGROUP - 1 } else { u32::MAX };
            values.insert(Reg::vgpr(0), Value::of_lanes(0, most, |lane| lane));
        }
        State { values, all_lanes_on: graph.is_entry }
    }

    fn get(&self, reg: Reg) -> Value {
        self.values.get(&reg).cloned().unwrap_or(Value::ANY)
    }

    /// One 32-bit part of a source operand.
    fn source(&self, inst: &Inst, role: Role, part: u16) -> Value {
        match inst.operand(role) {
            None | Some(Operand::Null) => Value::constant(0),
            Some(Operand::Const(value)) => Value::constant((value >> (32 * part)) as u32),
            Some(Operand::Regs(regs)) if regs.first == Reg::SHARED_BASE => Value::APERTURE,
            Some(Operand::Regs(regs)) if part < regs.count => self.get(Reg(regs.first.0 + part)),
            Some(_) => Value::ANY,
        }
    }

    fn result(&self, inst: &Inst, part: u16, width: u16) -> Value {
        let [a, b, c] = [Role::Src0, Role::Src1, Role::Src2].map(|role| self.source(inst, role, part));
        let keeps_aperture = if a.aperture || b.aperture { Value::APERTURE } else { Value::ANY };
        let lanes_below = |first: u32| Value::of_lanes(0, 32, |lane| lane.clamp(first, first + 32) - first);
        match inst.kind() {
            Kind::Arith(Arith::Move) => a,
            Kind::Arith(Arith::AddCarry) => keeps_aperture,
            Kind::Arith(Arith::Add) if part == 1 => keeps_aperture,
            // The check for null in a cast from LDS selects between the aperture and 0.
            Kind::Arith(Arith::Select) if a.most == 0 || b.most == 0 => keeps_aperture,
            Kind::Plain if inst.regs(Role::MaskIn).is_some() && (a.most == 0 || b.most == 0) => keeps_aperture,
            Kind::Arith(count @ (Arith::LaneCountLow | Arith::LaneCountHigh)) if a.least == u32::MAX => {
                let below = lanes_below(if count == Arith::LaneCountLow { 0 } else { 32 });
                Value::apply(Arith::Add, [&below, &b, &c])
            }
            Kind::ReadFirstLane => {
                let first = a.lanes.as_ref().filter(|_| self.all_lanes_on).map(|lanes| Rc::new([lanes[0]; 64]));
                Value { lanes: first, ..a }
            }
            Kind::Arith(Arith::TruthTable) => {
                inst.field(Field::Bitop3).map_or(Value::ANY, |table| Value::of_table(table as u8, [&a, &b, &c]))
            }
            Kind::Arith(arith) if width == 1 => Value::apply(arith, [&a, &b, &c]),
            _ => Value::ANY,
        }
    }

    fn step(&mut self, Step { inst, exit, .. }: Step) {
        let altered = Traits::MODIFIED | Traits::DPP | Traits::SDWA | Traits::DUAL;
        let indexed = || inst.accesses().iter().any(|access| access.reach() != access.regs());
        let is_plain = matches!(inst.unit(), Unit::Salu | Unit::Valu) && !inst.is(altered) && !indexed();
        let result = inst.regs(Role::Dst).filter(|regs| is_plain && regs.count <= 2).unwrap_or(Regs::NONE);
        let values: Vec<Value> = (0..result.count).map(|part| self.result(inst, part, result.count)).collect();
        for access in inst.accesses().iter().filter(|access| access.writes()) {
            access.reach().iter().for_each(|reg| drop(self.values.remove(&reg)));
        }
        for (reg, value) in result.iter().zip(values).filter(|(_, value)| value.lanes.is_some() || *value != Value::ANY)
        {
            self.values.insert(reg, Value { masked: reg.is_vector() && !self.all_lanes_on, ..value });
        }
        if inst.writes(Regs::EXEC) {
            // Lanes that come back on hold whatever they held before.
            self.values.retain(|_, value| !value.masked);
            self.all_lanes_on = false;
        }
        if exit == Exit::UnknownCall {
            self.values.clear();
        }
    }

    fn join(&mut self, other: &State) -> bool {
        let before = (self.values.len(), self.all_lanes_on);
        self.values.retain(|reg, value| other.values.get(reg) == Some(value));
        self.all_lanes_on &= other.all_lanes_on;
        before != (self.values.len(), self.all_lanes_on)
    }

    fn place(&self, inst: &Inst, lanes: usize) -> Place {
        let field = |field| inst.field(field).unwrap_or(0) as u32;
        let bytes = inst.access_bytes();
        let by_lane = |stride: u32| {
            let offsets = Value::of_lanes(0, stride * (lanes as u32 - 1), |lane| lane * stride);
            Value::apply(Arith::Add, [&self.get(Reg::M0), &offsets, &Value::constant(0)])
        };
        let (base, offsets) = match inst.unit() {
            Unit::Ds if inst.is(Traits::ADD_TID) => (by_lane(4), [field(Field::Offset); 2]),
            Unit::Ds if inst.is(Traits::TWO_ADDRESSES) => {
                let scale = if inst.is(Traits::STRIDE_64) { 64 * bytes } else { bytes };
                (self.source(inst, Role::Address, 0), [field(Field::Offset0) * scale, field(Field::Offset1) * scale])
            }
            Unit::Ds if inst.regs(Role::Address).is_some() => {
                (self.source(inst, Role::Address, 0), [field(Field::Offset); 2])
            }
            _ if inst.reads(Regs::M0) && !inst.is(Traits::ASYNC) && inst.is(Traits::TO_LDS | Traits::FROM_LDS) => {
                (by_lane(bytes.next_power_of_two().max(4)), [field(Field::Offset); 2])
            }
            _ => (Value::ANY, [0; 2]),
        };
        let start = base.least.checked_add(offsets[0].min(offsets[1]));
        let end = base.most.checked_add(offsets[0].max(offsets[1])).and_then(|last| last.checked_add(bytes.max(4)));
        // With lanes switched off only the bounds hold; a uniform address is the same in any lane.
        let exact = base.lanes.as_ref().filter(|_| self.all_lanes_on || base.least == base.most);
        let starts = exact.into_iter().flat_map(|exact| &exact[..lanes]);
        let starts = starts.flat_map(|&address| offsets.map(|offset| address.wrapping_add(offset)));
        Place {
            bounds: start.zip(end).map_or(0..u32::MAX, |(start, end)| start..end),
            touched: merged(starts.map(|start| start..start.saturating_add(bytes)).collect()),
        }
    }
}

/// The same bytes as sorted ranges that don't meet.
fn merged(mut ranges: Vec<Range<u32>>) -> Vec<Range<u32>> {
    ranges.sort_unstable_by_key(|range| range.start);
    ranges.dedup_by(|next, kept| {
        let continues = next.start <= kept.end;
        kept.end = if continues { kept.end.max(next.end) } else { kept.end };
        continues
    });
    ranges
}

/// The bytes of LDS that an instruction touches.
#[derive(Clone, Debug)]
struct Place {
    /// It stays within these.
    bounds: Range<u32>,
    /// In the first wave it touches these, which are sorted and apart.
    touched: Vec<Range<u32>>,
}

/// What the code shows of a function's LDS and flat addresses.
#[derive(Clone, Debug, Default)]
pub struct Addresses {
    places: HashMap<u32, Place>,
    flat_in_lds: HashMap<u32, bool>,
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
        let copies = any(|inst| inst.is(Traits::TO_LDS | Traits::FROM_LDS) && !inst.is(Traits::ASYNC));
        let casts = any(|inst| inst.unit() == Unit::Flat) && any(|inst| inst.reads(Regs::one(Reg::SHARED_BASE)));
        if !(copies && !graph.target.has(Feature::AsyncCopies) || casts) {
            return addresses;
        }
        let through = |block, state: &mut State| graph.steps(block).for_each(|step| state.step(step));
        let starts = graph.solve(&State::at_entry(graph), through, State::join);
        let lanes = if graph.target.is_wave64() { 64 } else { 32 };
        for (block, mut state) in (0..).zip(starts).filter_map(|(block, state)| Some((block, state?))) {
            for step in graph.steps(block) {
                addresses.record(step, &state, lanes);
                state.step(step);
            }
        }
        addresses
    }

    /// Notes an instruction's address. What one copy of it shows must hold for all of them.
    fn record(&mut self, Step { index, inst, .. }: Step, state: &State, lanes: usize) {
        if inst.unit() == Unit::Flat {
            *self.flat_in_lds.entry(index).or_insert(true) &= state.source(inst, Role::Address, 1).aperture;
        } else if inst.unit() == Unit::Ds || inst.is(Traits::TO_LDS | Traits::FROM_LDS) {
            let place = state.place(inst, lanes);
            let known = self.places.entry(index).or_insert_with(|| place.clone());
            known.bounds = known.bounds.start.min(place.bounds.start)..known.bounds.end.max(place.bounds.end);
            if known.touched != place.touched {
                known.touched.clear();
            }
        }
    }

    /// Whether two instructions, by their places in the graph, touch the same byte of LDS.
    pub fn overlap(&self, first: u32, second: u32) -> Overlap {
        let meet = |a: &Range<u32>, b: &Range<u32>| a.start < b.end && b.start < a.end;
        let touches = |place: &Place, range: &Range<u32>| {
            let first = place.touched.partition_point(|other| other.end <= range.start);
            place.touched.get(first).is_some_and(|other| meet(other, range))
        };
        match self.places.get(&first).zip(self.places.get(&second)) {
            Some((a, b)) if !meet(&a.bounds, &b.bounds) => Overlap::Never,
            Some((a, b)) if a.touched.iter().any(|range| touches(b, range)) => Overlap::Proven,
            _ => Overlap::Unknown,
        }
    }

    /// Whether anything is known of the LDS address of an instruction.
    pub fn is_placed(&self, index: u32) -> bool {
        self.places.get(&index).is_some_and(|place| place.bounds != (0..u32::MAX) || !place.touched.is_empty())
    }

    /// Whether a flat access goes to LDS.
    pub fn flat_in_lds(&self, index: u32) -> Overlap {
        match self.flat_in_lds.get(&index) {
            Some(true) => Overlap::Proven,
            _ if self.no_aperture => Overlap::Never,
            _ => Overlap::Unknown,
        }
    }
}
