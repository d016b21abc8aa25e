//! The read-modify-write operations of every kind of memory, under all of their names.

use crate::alu::float::{FloatMode, Format, Nans, Rules};
use decoder::{Feature, Inst, Target, Traits, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum AtomicFunction {
    Swap,
    /// The second operand is compared, and the first is stored.
    CompareSwap,
    Add,
    Sub,
    ReverseSub,
    SubClamp,
    SubIfEnough,
    Wrap,
    Min,
    Max,
    And,
    Or,
    Xor,
    MaskOr,
    Increment,
    Decrement,
    /// Each word whose top bit is set is stored without it.
    SwapIfMarked,
    /// Counts arrivals off a barrier in LDS.
    BarrierArrive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum AtomicType {
    Unsigned,
    Signed,
    Float(FloatRules),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct FloatRules {
    rules: Rules,
    /// Whether it is a `_num` form of gfx12, whose minimum and maximum ignore every NaN and give a flushed result.
    prefers_numbers: bool,
    /// Whether MODE can make it flush denormals in memory, and in LDS.
    modal_in_memory: bool,
    modal_in_lds: bool,
}

/// A barrier in LDS has the arrivals that it waits for in this many bits, its phase above them, and their first number
/// in its second word. The width is a setting of the driver, and this is the one that compilers count on.
const PENDING_BITS: u32 = 29;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Atomic {
    function: AtomicFunction,
    element: AtomicType,
    is_wide: bool,
}

/// Whether an atomic instruction is a swap or a compare-and-swap.
pub fn is_exchange(inst: &Inst, target: &Target) -> bool {
    Atomic::of(inst, target).is_some_and(|it| matches!(it.function, AtomicFunction::Swap | AtomicFunction::CompareSwap))
}

pub(super) fn is_compare_and_swap(inst: &Inst, target: &Target) -> bool {
    inst.is(Traits::ATOMIC) && Atomic::of(inst, target).is_some_and(|it| it.function == AtomicFunction::CompareSwap)
}

/// Whether an atomic instruction is a minimum or a maximum.
pub fn is_min_or_max(inst: &Inst, target: &Target) -> bool {
    Atomic::of(inst, target).is_some_and(|it| matches!(it.function, AtomicFunction::Min | AtomicFunction::Max))
}

/// Halves come in pairs.
#[inline(always)]
pub(super) fn add_floats(rules: Rules, old: u64, data: u64) -> u64 {
    let low = rules.add_bits(old, data);
    if rules.format.width() == 16 { low | rules.add_bits(old >> 16, data >> 16) << 16 } else { low }
}

impl Atomic {
    pub const ADD: Atomic = Atomic { function: AtomicFunction::Add, element: AtomicType::Unsigned, is_wide: false };

    pub const BARRIER_ARRIVE: Atomic = Atomic { function: AtomicFunction::BarrierArrive, is_wide: true, ..Atomic::ADD };

    pub fn of(inst: &Inst, target: &Target) -> Option<Atomic> {
        let name = inst.mnemonic();
        let name = name.split_once("atomic_").map_or(name.trim_start_matches("ds_"), |(_, rest)| rest);
        let is_type = |word: &str| word.starts_with(['b', 'i', 'u', 'f']) && word.ends_with(['2', '4', '6']);
        let is_suffix = |word: &str| is_type(word) || ["x2", "rtn", "num", "2addr", "stride64"].contains(&word);
        let stem = name.split('_').filter(|word| !is_suffix(word)).collect::<Vec<_>>().join("_");
        let function = match stem.as_str() {
            "swap" | "wrxchg" | "wrxchg2" | "wrxchg2st64" | "storexchg" => AtomicFunction::Swap,
            "cmpswap" | "fcmpswap" | "cmpst" | "cmpstore" => AtomicFunction::CompareSwap,
            "add" | "pk_add" => AtomicFunction::Add,
            "sub" => AtomicFunction::Sub,
            "rsub" => AtomicFunction::ReverseSub,
            "csub" | "sub_clamp" => AtomicFunction::SubClamp,
            "cond_sub" => AtomicFunction::SubIfEnough,
            "wrap" => AtomicFunction::Wrap,
            "min" | "smin" | "umin" | "fmin" => AtomicFunction::Min,
            "max" | "smax" | "umax" | "fmax" => AtomicFunction::Max,
            "and" => AtomicFunction::And,
            "or" => AtomicFunction::Or,
            "xor" => AtomicFunction::Xor,
            "mskor" => AtomicFunction::MaskOr,
            "inc" => AtomicFunction::Increment,
            "dec" => AtomicFunction::Decrement,
            "condxchg32" => AtomicFunction::SwapIfMarked,
            "barrier_arrive" => AtomicFunction::BarrierArrive,
            _ => return None,
        };
        let is_wide = inst.access_bytes() == 8;
        let float = |format| {
            let is_add = function == AtomicFunction::Add;
            // The L2 of CDNA 1 and 2 adds without denormals.
            let flushes =
                format == Format::F32 && is_add && target.has(Feature::FlushingFloatAtomics) && inst.unit() != Unit::Ds;
            let is_modal_unit = inst.unit() == Unit::Ds || !target.has(Feature::FlatAtomicsKeepDenormals);
            AtomicType::Float(FloatRules {
                rules: Rules { flush_inputs: flushes, flush_results: flushes, ..Rules::ieee(format) },
                prefers_numbers: name.contains("_num"),
                modal_in_memory: !is_add && target.has(Feature::ModalMemoryAtomics),
                modal_in_lds: is_modal_unit && !(is_add && format == Format::F64),
            })
        };
        let element = match name.rsplit('_').next() {
            Some("f16") => float(Format::F16),
            Some("bf16") => float(Format::BF16),
            _ if name.contains("_f") || name.starts_with('f') => float(if is_wide { Format::F64 } else { Format::F32 }),
            Some("i32" | "i64") => AtomicType::Signed,
            _ if name.starts_with("sm") => AtomicType::Signed,
            _ => AtomicType::Unsigned,
        };
        Some(Atomic { function, element, is_wide })
    }

    /// The same operation for a wave with this MODE, which decides on denormals but never on rounding.
    pub fn with_mode(self, mode: u32, is_in_lds: bool) -> Atomic {
        let AtomicType::Float(mut float) = self.element else { return self };
        if if is_in_lds { float.modal_in_lds } else { float.modal_in_memory } {
            // bf16 follows the field of f16.
            let format = if float.rules.format == Format::BF16 { Format::F16 } else { float.rules.format };
            let Rules { flush_inputs, flush_results, .. } = FloatMode(mode).rules(format);
            float.rules = Rules { flush_inputs, flush_results, ..float.rules };
        }
        Atomic { element: AtomicType::Float(float), ..self }
    }

    /// If it is a sum of floats, the rules by which [`add_floats`] does the same as [`Atomic::apply`].
    pub fn rules_of_sum(self) -> Option<Rules> {
        let AtomicType::Float(float) = self.element else { return None };
        (self.function == AtomicFunction::Add).then_some(float.rules)
    }

    /// The new contents of memory. Only as many bits count as the operation is wide.
    pub fn apply(self, old: u64, data: u64, other: u64) -> u64 {
        let key = |value: u64| match (self.element, self.is_wide) {
            (AtomicType::Signed, true) => value ^ 1 << 63,
            (AtomicType::Signed, false) => value ^ 1 << 31,
            _ => value,
        };
        match (self.function, self.element) {
            (_, AtomicType::Float(float)) => self.apply_to_floats(float, old, data, other),
            (AtomicFunction::Swap, _) => data,
            (AtomicFunction::CompareSwap, _) if old == other => data,
            (AtomicFunction::CompareSwap, _) => old,
            (AtomicFunction::Add, _) => old.wrapping_add(data),
            (AtomicFunction::Sub, _) => old.wrapping_sub(data),
            (AtomicFunction::ReverseSub, _) => data.wrapping_sub(old),
            (AtomicFunction::SubClamp, _) => old.saturating_sub(data),
            (AtomicFunction::SubIfEnough, _) => old.checked_sub(data).unwrap_or(old),
            (AtomicFunction::Wrap, _) => old.checked_sub(data).unwrap_or(old.wrapping_add(other)),
            (AtomicFunction::Min, _) => std::cmp::min_by_key(old, data, |&value| key(value)),
            (AtomicFunction::Max, _) => std::cmp::max_by_key(old, data, |&value| key(value)),
            (AtomicFunction::And, _) => old & data,
            (AtomicFunction::Or, _) => old | data,
            (AtomicFunction::Xor, _) => old ^ data,
            (AtomicFunction::MaskOr, _) => old & !data | other,
            (AtomicFunction::Increment, _) if old >= data => 0,
            (AtomicFunction::Increment, _) => old + 1,
            (AtomicFunction::Decrement, _) if old == 0 || old > data => data,
            (AtomicFunction::Decrement, _) => old - 1,
            (AtomicFunction::BarrierArrive, _) => {
                // The last arrival borrows from the phase.
                let mut state = (old as u32).wrapping_sub(data as u32);
                if state >> (PENDING_BITS - 1) & 1 != 0 {
                    state = state >> PENDING_BITS << PENDING_BITS | u32::from((old >> 32) as u16);
                }
                old >> 32 << 32 | u64::from(state)
            }
            (AtomicFunction::SwapIfMarked, _) => {
                let marked = (data >> 31 & 0x1_0000_0001) * 0xffff_ffff;
                old & !marked | data & marked & 0x7fff_ffff_7fff_ffff
            }
        }
    }

    fn apply_to_floats(self, float: FloatRules, old: u64, data: u64, other: u64) -> u64 {
        let FloatRules { rules, prefers_numbers, .. } = float;
        if self.function == AtomicFunction::Add {
            return add_floats(rules, old, data);
        }
        let (value, operand) = (rules.read(old), rules.read(data));
        let bits_of = |value: f64| Rules::ieee(rules.format).write(value);
        let nans = if prefers_numbers { Nans::LoseQuietly } else { Nans::SignallingWin };
        // The older forms flush only for the comparison.
        let select = |chosen: f64| match () {
            _ if prefers_numbers || chosen.is_nan() => bits_of(chosen),
            _ if chosen.to_bits() == value.to_bits() => old,
            _ => data,
        };
        match self.function {
            AtomicFunction::Min => select(nans.min(value, operand)),
            AtomicFunction::Max => select(nans.max(value, operand)),
            _ => bits_of(if value == rules.read(other) { operand } else { value }),
        }
    }
}
