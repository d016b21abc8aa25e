//! The counters of each family, and how waits encode their thresholds.

use analysis::flow::InstIndex;
use decoder::class::WaitForm;
use decoder::{Family, Feature, Field, Inst, Kind, Target, Traits};

/// A counter of outstanding memory operations, under its gfx12 name.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Counter {
    /// Vector loads, and up to gfx9 stores too: `vmcnt` or `loadcnt`.
    Load,
    /// Vector stores from gfx10 on: `vscnt` or `storecnt`.
    Store,
    /// Image instructions that use the sampler: `samplecnt`.
    Sample,
    /// Ray intersection queries: `bvhcnt`.
    Bvh,
    /// LDS and GDS accesses, and before gfx12 those of `Km` too: `lgkmcnt` or `dscnt`.
    Ds,
    /// Scalar memory accesses and messages: `kmcnt`.
    Km,
    /// Exports, LDS parameter loads, and some late reads of VGPRs: `expcnt`.
    Exp,
    /// `xcnt`: accesses whose address is not yet translated.
    X,
    /// Asynchronous copies into and out of LDS: `asynccnt`.
    Async,
    /// Tensor copies into and out of LDS: `tensorcnt`.
    Tensor,
}

impl Counter {
    /// Every counter of any family, in the order of their numbers.
    pub const ALL: [Counter; 10] = {
        use Counter::*;
        [Load, Store, Sample, Bvh, Ds, Km, Exp, X, Async, Tensor]
    };

    /// The most operations that it can hold, which is also the field value that doesn't wait.
    /// It is 0 where the target lacks the counter.
    pub fn capacity(self, target: &Target) -> u8 {
        use Family::*;
        #[rustfmt::skip]
        let row = match target.family() {
            //                                            load store sample bvh ds  km exp  x async tensor
            Gfx13                                         => &[63, 63, 63,  7, 63, 31, 7,  0, 63, 63],
            Cdna5                                         => &[63, 63,  0,  0, 63, 31, 0, 63, 63, 63],
            Rdna4                                         => &[63, 63, 63,  7, 63, 31, 7,  0,  0,  0],
            Rdna1 | Rdna2 | Rdna3 | Rdna3_5 | Gfx11_7     => &[63, 63,  0,  0, 63,  0, 7,  0,  0,  0],
            Vega | Vega20 | Cdna1 | Cdna2 | Cdna3 | Cdna4 => &[63,  0,  0,  0, 15,  0, 7,  0,  0,  0],
            Gfx6 | Gfx7 | Gfx8                            => &[15,  0,  0,  0, 15,  0, 7,  0,  0,  0],
        };
        row[self as usize]
    }

    /// The name that the target's waits use.
    pub fn name(self, target: &Target) -> &'static str {
        let split = target.has(Feature::SplitCounters);
        match self {
            Counter::Load if !split => "vmcnt",
            Counter::Store if !split => "vscnt",
            Counter::Ds if !split => "lgkmcnt",
            Counter::Load => "loadcnt",
            Counter::Store => "storecnt",
            Counter::Sample => "samplecnt",
            Counter::Bvh => "bvhcnt",
            Counter::Ds => "dscnt",
            Counter::Km => "kmcnt",
            Counter::Exp => "expcnt",
            Counter::X => "xcnt",
            Counter::Async => "asynccnt",
            Counter::Tensor => "tensorcnt",
        }
    }

    /// Whether LLVM's calling convention has a function drain it on entry and before it returns.
    pub fn is_drained_by_calls(self) -> bool {
        !matches!(self, Counter::Store | Counter::X | Counter::Async | Counter::Tensor)
    }
}

/// For some counters, the value to which each must fall.
///
/// ```
/// use decoder::{Inst, Target};
/// use hardware::counters::{Counter, Waits};
///
/// let (gfx950, gfx1250): (Target, Target) = ("gfx950".parse()?, "gfx1250".parse()?);
/// let waits = Waits::of(&gfx950, &Inst::parse(&gfx950, "s_waitcnt vmcnt(2)")?);
/// assert_eq!((waits.get(Counter::Load), waits.get(Counter::Ds)), (Some(2), None));
/// assert_eq!(waits.instructions(&gfx1250)[0].text(&gfx1250).to_string(), "s_wait_loadcnt 0x2");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Waits([u8; 10]);

/// A counter's field in a wait: the position of its low bits and their number, then the position
/// of its high bits, if it is split.
type FieldLayout = (Counter, u8, u8, Option<u8>);

fn layout(target: &Target, form: WaitForm) -> &'static [FieldLayout] {
    use Counter::*;
    use Family::*;
    match (form, target.family()) {
        (WaitForm::Idle, _) | (WaitForm::Packed, Rdna4 | Cdna5 | Gfx13) => &[],
        (WaitForm::Packed, Rdna3 | Rdna3_5 | Gfx11_7) => &[(Load, 10, 6, None), (Exp, 0, 3, None), (Ds, 4, 6, None)],
        (WaitForm::Packed, Rdna1 | Rdna2) => &[(Load, 0, 4, Some(14)), (Exp, 4, 3, None), (Ds, 8, 6, None)],
        (WaitForm::Packed, Vega | Vega20 | Cdna1 | Cdna2 | Cdna3 | Cdna4) => {
            &[(Load, 0, 4, Some(14)), (Exp, 4, 3, None), (Ds, 8, 4, None)]
        }
        (WaitForm::Packed, Gfx6 | Gfx7 | Gfx8) => &[(Load, 0, 4, None), (Exp, 4, 3, None), (Ds, 8, 4, None)],
        (WaitForm::Load, _) => &[(Load, 0, 6, None)],
        (WaitForm::Store, _) => &[(Store, 0, 6, None)],
        (WaitForm::Ds, _) => &[(Ds, 0, 6, None)],
        (WaitForm::Exp, _) => &[(Exp, 0, 3, None)],
        (WaitForm::Sample, _) => &[(Sample, 0, 6, None)],
        (WaitForm::Bvh, _) => &[(Bvh, 0, 3, None)],
        (WaitForm::Km, _) => &[(Km, 0, 5, None)],
        (WaitForm::X, _) => &[(X, 0, 6, None)],
        (WaitForm::Async, _) => &[(Async, 0, 6, None)],
        (WaitForm::Tensor, _) => &[(Tensor, 0, 6, None)],
        (WaitForm::LoadDs, _) => &[(Load, 8, 6, None), (Ds, 0, 6, None)],
        (WaitForm::StoreDs, _) => &[(Store, 8, 6, None), (Ds, 0, 6, None)],
    }
}

/// How many of the [`LackingWaits`] a pass wants to know.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wanted {
    /// All of them, each with its count.
    All,
    /// Only whether there is any, so that the search may end at the first.
    Any,
}

/// The waits that a function lacks to order its accesses to LDS, as the verifier tells them to the passes.
#[derive(Clone, Debug, Default)]
pub struct LackingWaits {
    /// Each with the instruction that it goes before, in the order of those.
    pub waits: Vec<(InstIndex, Waits)>,
    /// What it took to find them, in units of about one instruction executed.
    pub work: u64,
    /// Whether the search ended early, as past its budget, so that more waits may be lacking.
    pub is_cut_short: bool,
}

impl Waits {
    const OFF: u8 = u8::MAX;
    /// Waits for nothing.
    pub const NONE: Waits = Waits([Self::OFF; 10]);

    /// Drains the target's counters that `select` picks.
    pub fn drain(target: &Target, select: impl Fn(Counter) -> bool) -> Waits {
        Waits(Counter::ALL.map(|counter| if counter.capacity(target) > 0 && select(counter) { 0 } else { Self::OFF }))
    }

    /// What an instruction waits for before it reads its operands: a wait, or VINTERP's `wait_exp`.
    #[inline]
    pub fn of(target: &Target, inst: &Inst) -> Waits {
        match inst.kind() {
            // A threshold that includes a register can be anything.
            Kind::Wait(_) if Waits::is_in_register(inst) => Waits::NONE,
            Kind::Wait(_) if Waits::is_idle(target, inst) => Waits::drain(target, |_| true),
            Kind::Wait(form) => Waits::unpack(target, form, inst.immediate()),
            _ if inst.is(Traits::INTERP) => {
                let count = inst.field(Field::WaitExp).filter(|&count| count < 7);
                Waits::NONE.with(Counter::Exp, count.map(|count| count as u8))
            }
            _ => Waits::NONE,
        }
    }

    /// Whether a wait adds a register to its threshold.
    pub fn is_in_register(inst: &Inst) -> bool {
        !inst.accesses().is_empty()
    }

    /// Whether an instruction waits for all activity: `s_wait_idle`, or `s_waitcnt` on gfx12.
    pub fn is_idle(target: &Target, inst: &Inst) -> bool {
        matches!(inst.kind(), Kind::Wait(form) if layout(target, form).is_empty())
    }

    fn unpack(target: &Target, form: WaitForm, word: u16) -> Waits {
        layout(target, form).iter().fold(Waits::NONE, |waits, &(counter, at, bits, high)| {
            let low_bits = word >> at & ((1 << bits) - 1);
            let high_bits = high.map_or(0, |high| word >> high & 3);
            let count = high_bits << bits | low_bits;
            waits.with(counter, Some(count as u8).filter(|&count| count < counter.capacity(target)))
        })
    }

    fn pack(self, target: &Target, form: WaitForm) -> u16 {
        layout(target, form).iter().fold(0, |word, &(counter, at, bits, high)| {
            let count = u16::from(self.get(counter).unwrap_or(counter.capacity(target)));
            let (low_bits, high_bits) = (count & ((1 << bits) - 1), count >> bits);
            word | low_bits << at | high.map_or(0, |high| high_bits << high)
        })
    }

    /// The threshold for one counter.
    #[inline]
    pub fn get(self, counter: Counter) -> Option<u8> {
        Some(self.0[counter as usize]).filter(|&count| count != Self::OFF)
    }

    /// The same waits with another threshold for one counter.
    #[must_use]
    pub fn with(mut self, counter: Counter, count: Option<u8>) -> Waits {
        self.0[counter as usize] = count.unwrap_or(Self::OFF);
        self
    }

    /// The weakest waits that do the work of both.
    #[must_use]
    pub fn and(self, other: Waits) -> Waits {
        Waits(std::array::from_fn(|counter| self.0[counter].min(other.0[counter])))
    }

    /// Whether it waits for nothing.
    #[inline]
    pub fn is_none(self) -> bool {
        self == Waits::NONE
    }

    /// Each counter that it waits for, with the threshold.
    pub fn iter(self) -> impl Iterator<Item = (Counter, u8)> {
        // A test for each counter would be a branch that is hard to predict.
        let is_set = |counter: Counter| u32::from(self.0[counter as usize] != Self::OFF);
        let mut left = Counter::ALL.into_iter().rev().fold(0, |set, counter| set << 1 | is_set(counter));
        std::iter::from_fn(move || {
            let counter = *Counter::ALL.get(left.trailing_zeros() as usize)?;
            left &= left - 1;
            Some((counter, self.0[counter as usize]))
        })
    }

    /// The same waits, with one counter allowed one more operation.
    #[must_use]
    pub fn weakened(self, target: &Target, counter: Counter) -> Waits {
        self.with(counter, self.get(counter).map(|count| count + 1).filter(|&count| count < counter.capacity(target)))
    }

    /// The fewest instructions that wait for these.
    pub fn instructions(self, target: &Target) -> Vec<Inst> {
        let packed = |mnemonic: &str, form| format!("{mnemonic} {:#x}", self.pack(target, form));
        let has = |counter| self.get(counter).is_some();
        let mut rest = self;
        let mut lines = Vec::new();
        if !target.has(Feature::SplitCounters) {
            lines.extend((!self.with(Counter::Store, None).is_none()).then(|| packed("s_waitcnt", WaitForm::Packed)));
            lines.extend(has(Counter::Store).then(|| packed("s_waitcnt_vscnt null,", WaitForm::Store)));
            rest = Waits::NONE;
        } else if has(Counter::Ds) && has(Counter::Load) {
            lines.push(packed("s_wait_loadcnt_dscnt", WaitForm::LoadDs));
            rest = self.with(Counter::Ds, None).with(Counter::Load, None);
        } else if has(Counter::Ds) && has(Counter::Store) {
            lines.push(packed("s_wait_storecnt_dscnt", WaitForm::StoreDs));
            rest = self.with(Counter::Ds, None).with(Counter::Store, None);
        }
        lines.extend(rest.iter().map(|(counter, count)| format!("s_wait_{} {count}", counter.name(target))));
        lines.iter().map(|line| Inst::fixed(target, line)).collect()
    }

    /// The form of `wait` that waits for nothing, if it has one.
    pub fn inert(target: &Target, wait: &Inst) -> Option<Inst> {
        let Kind::Wait(form) = wait.kind() else { return None };
        wait.with_field(target, Field::Simm16, i64::from(Waits::NONE.pack(target, form)))
    }

    /// One instruction for these waits in the manner of `wait`, if `wait` has a field for each of
    /// them. There is none if they wait for nothing.
    pub fn in_place_of(self, target: &Target, wait: &Inst) -> Option<Inst> {
        let Kind::Wait(form) = wait.kind() else { return None };
        let fields = layout(target, form);
        let has_field = |counter| fields.iter().any(|field| field.0 == counter);
        if self.is_none() || Waits::is_in_register(wait) || !self.iter().all(|(counter, _)| has_field(counter)) {
            return None;
        }
        if form != WaitForm::Packed && self.iter().count() < fields.len() {
            return self.instructions(target).pop();
        }
        wait.with_field(target, Field::Simm16, i64::from(self.pack(target, form)))
    }
}
