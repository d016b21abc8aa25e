//! The read-modify-write operations of every kind of memory, under all of their names.

use crate::alu::float::{FloatMode, Format, Nans, Rules};
use decoder::{Feature, Inst, Target, Unit};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Function {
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
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Element {
    Unsigned,
    Signed,
    Float(Rules),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Atomic {
    function: Function,
    element: Element,
    is_wide: bool,
}

impl Atomic {
    pub const ADD: Atomic = Atomic { function: Function::Add, element: Element::Unsigned, is_wide: false };

    pub fn of(inst: &Inst, target: &Target) -> Option<Atomic> {
        let name = inst.mnemonic();
        let name = name.split_once("atomic_").map_or(name.trim_start_matches("ds_"), |(_, rest)| rest);
        let is_type = |word: &str| word.starts_with(['b', 'i', 'u', 'f']) && word.ends_with(['2', '4', '6']);
        let is_suffix = |word: &str| is_type(word) || ["x2", "rtn", "num", "2addr", "stride64"].contains(&word);
        let stem = name.split('_').filter(|word| !is_suffix(word)).collect::<Vec<_>>().join("_");
        let function = match stem.as_str() {
            "swap" | "wrxchg" | "wrxchg2" | "wrxchg2st64" | "storexchg" => Function::Swap,
            "cmpswap" | "fcmpswap" | "cmpst" | "cmpstore" => Function::CompareSwap,
            "add" | "pk_add" => Function::Add,
            "sub" => Function::Sub,
            "rsub" => Function::ReverseSub,
            "csub" | "sub_clamp" => Function::SubClamp,
            "cond_sub" => Function::SubIfEnough,
            "wrap" => Function::Wrap,
            "min" | "smin" | "umin" | "fmin" => Function::Min,
            "max" | "smax" | "umax" | "fmax" => Function::Max,
            "and" => Function::And,
            "or" => Function::Or,
            "xor" => Function::Xor,
            "mskor" => Function::MaskOr,
            "inc" => Function::Increment,
            "dec" => Function::Decrement,
            "condxchg32" => Function::SwapIfMarked,
            _ => return None,
        };
        let is_wide = inst.access_bytes() == 8;
        let float = |format| {
            // The L2 of CDNA 1 and 2 adds without denormals.
            let flushes = format == Format::F32
                && function == Function::Add
                && target.has(Feature::FlushingFloatAtomics)
                && inst.unit() != Unit::Ds;
            Element::Float(Rules { flush_inputs: flushes, flush_results: flushes, ..Rules::ieee(format) })
        };
        let element = match name.rsplit('_').next() {
            Some("f16") => float(Format::F16),
            Some("bf16") => float(Format::BF16),
            _ if name.contains("_f") || name.starts_with('f') => float(if is_wide { Format::F64 } else { Format::F32 }),
            Some("i32" | "i64") => Element::Signed,
            _ if name.starts_with("sm") => Element::Signed,
            _ => Element::Unsigned,
        };
        Some(Atomic { function, element, is_wide })
    }

    /// The same operation in LDS, which treats denormals as MODE says, and always rounds to the nearest.
    pub fn in_lds(self, mode: u32) -> Atomic {
        let Element::Float(own) = self.element else { return self };
        let Rules { flush_inputs, flush_results, .. } = FloatMode(mode).rules(own.format);
        let flushes = own.format == Format::F32 || own.format == Format::F16;
        let rules = Rules { flush_inputs: flushes && flush_inputs, flush_results: flushes && flush_results, ..own };
        Atomic { element: Element::Float(rules), ..self }
    }

    /// The new contents of memory. Only as many bits count as the operation is wide.
    pub fn apply(self, old: u64, data: u64, other: u64) -> u64 {
        let key = |value: u64| match (self.element, self.is_wide) {
            (Element::Signed, true) => value ^ 1 << 63,
            (Element::Signed, false) => value ^ 1 << 31,
            _ => value,
        };
        match (self.function, self.element) {
            (_, Element::Float(rules)) => self.apply_to_floats(rules, old, data, other),
            (Function::Swap, _) => data,
            (Function::CompareSwap, _) if old == other => data,
            (Function::CompareSwap, _) => old,
            (Function::Add, _) => old.wrapping_add(data),
            (Function::Sub, _) => old.wrapping_sub(data),
            (Function::ReverseSub, _) => data.wrapping_sub(old),
            (Function::SubClamp, _) => old.saturating_sub(data),
            (Function::SubIfEnough, _) => old.checked_sub(data).unwrap_or(old),
            (Function::Wrap, _) => old.checked_sub(data).unwrap_or(old.wrapping_add(other)),
            (Function::Min, _) => std::cmp::min_by_key(old, data, |&value| key(value)),
            (Function::Max, _) => std::cmp::max_by_key(old, data, |&value| key(value)),
            (Function::And, _) => old & data,
            (Function::Or, _) => old | data,
            (Function::Xor, _) => old ^ data,
            (Function::MaskOr, _) => old & !data | other,
            (Function::Increment, _) if old >= data => 0,
            (Function::Increment, _) => old + 1,
            (Function::Decrement, _) if old == 0 || old > data => data,
            (Function::Decrement, _) => old - 1,
            (Function::SwapIfMarked, _) => {
                let marked = (data >> 31 & 0x1_0000_0001) * 0xffff_ffff;
                old & !marked | data & marked & 0x7fff_ffff_7fff_ffff
            }
        }
    }

    fn apply_to_floats(self, rules: Rules, old: u64, data: u64, other: u64) -> u64 {
        let add = |shift: u32| rules.write(rules.add(rules.read(old >> shift), rules.read(data >> shift))) << shift;
        let (value, operand) = (rules.read(old), rules.read(data));
        match self.function {
            Function::Add if rules.format.width() == 16 => add(0) | add(16),
            Function::Add => add(0),
            Function::Min => rules.write(Nans::LoseQuietly.min(value, operand)),
            Function::Max => rules.write(Nans::LoseQuietly.max(value, operand)),
            _ if value == rules.read(other) => data,
            _ => old,
        }
    }
}
