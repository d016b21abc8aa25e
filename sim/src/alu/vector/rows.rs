//! The loop over all lanes that every kernel shares, with its loads and stores.

use super::part::Results;
use crate::alu::{Lanes, Registers};
use decoder::Reg;

/// One word of a source, for all lanes.
#[derive(Clone, Copy, Debug)]
pub enum Input<'a> {
    Vector(Reg),
    /// A vector register with `abs`, `neg` or both.
    Modified(Reg, bool, bool),
    Scalar(Reg),
    Const(u32),
    Row(&'a Lanes),
}

/// The operands of a kernel.
#[derive(Clone, Copy, Debug)]
pub struct Call<'a> {
    /// The low and the high word of each source.
    pub inputs: [[Input<'a>; 2]; 3],
    /// The lane mask that it reads, which is a pair of SGPRs.
    pub mask: Option<Reg>,
    pub immediate: u32,
    pub destination: Reg,
}

/// A bit for each lane.
pub struct Flags {
    pub carries: u64,
    /// The lanes whose results may be wrong.
    pub unsure: u64,
}

/// Computes all lanes into the results. Given none, it writes the active lanes of the destination, unless one of those
/// is unsure.
pub type RowKernel = fn(&Call, &mut Registers, Option<&mut Results>) -> Flags;

/// A source of a kernel.
pub trait Word: Copy {
    /// How many of its words are loaded.
    const WORDS: usize;
    fn new(low: u32, high: u32) -> Self;
}

/// A result of a kernel.
pub trait KernelResult: Copy {
    /// How many of its words are stored.
    const WORDS: usize;
    const CARRIES: bool = false;
    fn bits(self) -> u64;
    #[inline(always)]
    fn carry(self) -> bool {
        false
    }
    #[inline(always)]
    fn is_unsure(self) -> bool {
        false
    }
}

macro_rules! numbers {
    ($($ty:ty: $from:expr, $to:expr, $unsure:expr;)*) => {$(
        impl Word for $ty {
            const WORDS: usize = size_of::<$ty>() / 4;
            #[inline(always)]
            fn new(low: u32, high: u32) -> Self {
                $from(u64::from(low) | u64::from(high) << 32)
            }
        }
        impl KernelResult for $ty {
            const WORDS: usize = size_of::<$ty>() / 4;
            #[inline(always)]
            fn bits(self) -> u64 {
                $to(self) as u64
            }
            #[inline(always)]
            fn is_unsure(self) -> bool {
                $unsure(self)
            }
        }
    )*};
}

numbers! {
    u32: |bits| bits as u32, |x| x, |_| false;
    i32: |bits| bits as i32, |x| x, |_| false;
    u64: |bits| bits, |x| x, |_| false;
    i64: |bits| bits as i64, |x| x, |_| false;
    f32: |bits| f32::from_bits(bits as u32), f32::to_bits, f32::is_nan;
    f64: f64::from_bits, f64::to_bits, f64::is_nan;
}

/// The result of a compare, which is the lane's bit of a mask.
impl KernelResult for bool {
    const CARRIES: bool = true;
    const WORDS: usize = 0;
    #[inline(always)]
    fn bits(self) -> u64 {
        0
    }
    #[inline(always)]
    fn carry(self) -> bool {
        self
    }
}

/// A result and its carry-out.
impl<T: KernelResult> KernelResult for (T, bool) {
    const CARRIES: bool = true;
    const WORDS: usize = T::WORDS;
    #[inline(always)]
    fn bits(self) -> u64 {
        self.0.bits()
    }
    #[inline(always)]
    fn carry(self) -> bool {
        self.1
    }
}

/// A result that holds only under a condition.
#[derive(Clone, Copy)]
pub struct If<T>(pub bool, pub T);

impl<T: KernelResult> KernelResult for If<T> {
    const WORDS: usize = T::WORDS;
    #[inline(always)]
    fn bits(self) -> u64 {
        self.1.bits()
    }
    #[inline(always)]
    fn is_unsure(self) -> bool {
        !self.0 | self.1.is_unsure()
    }
}

/// A source that a kernel doesn't have.
impl Word for () {
    const WORDS: usize = 0;
    #[inline(always)]
    fn new(_: u32, _: u32) {}
}

/// What a kernel knows of a lane besides its sources.
#[derive(Clone, Copy)]
pub struct KernelLane {
    pub index: u32,
    pub carry: bool,
    pub immediate: u32,
}

#[inline(never)]
fn copy_with_signs(registers: &Registers, reg: Reg, abs: bool, neg: bool, to: &mut Option<Lanes>) {
    registers.simd.run(
        #[inline(always)]
        move || {
            let mut row = *registers.vector(reg);
            row.update(|word| word & !(u32::from(abs) << 31) ^ u32::from(neg) << 31);
            *to = Some(row);
        },
    );
}

/// The rows of a source. A value that all lanes share is spread over a spare row.
#[inline(always)]
fn load<'a, W: Word>(
    inputs: &[Input<'a>; 2],
    registers: &'a Registers,
    spares: &'a mut [Option<Lanes>; 2],
) -> [&'a Lanes; 2] {
    #[inline(always)]
    fn row<'a>(input: Input<'a>, registers: &'a Registers, spare: &'a mut Option<Lanes>) -> &'a Lanes {
        // The commonest kind is tested first, to keep it out of the jump table below.
        if let Input::Vector(reg) = input {
            return registers.vector(reg);
        }
        std::hint::cold_path();
        let word = match input {
            Input::Vector(reg) => return registers.vector(reg),
            Input::Modified(reg, abs, neg) => {
                copy_with_signs(registers, reg, abs, neg, spare);
                return spare.as_ref().unwrap_or(&Lanes::ZERO);
            }
            Input::Row(row) => return row,
            Input::Scalar(reg) => registers.scalar(reg),
            Input::Const(word) => word,
        };
        spare.insert(Lanes([word; 64]))
    }
    let [low, high] = spares;
    [
        if W::WORDS > 0 { row(inputs[0], registers, low) } else { &Lanes::ZERO },
        if W::WORDS > 1 { row(inputs[1], registers, high) } else { &Lanes::ZERO },
    ]
}

/// Computes the low words, the high words, the carries and which lanes are unsure, and tells whether any is. As a
/// `&mut` parameter, `to` is known to overlap no source, so the loop needs no check for that.
#[inline(always)]
fn compute<A: Word, B: Word, C: Word, R: KernelResult>(
    [a, b, c]: [[&Lanes; 2]; 3],
    (mask, immediate): (u64, u32),
    to: &mut [Lanes; 4],
    function: impl Fn(A, B, C, KernelLane) -> R,
) -> bool {
    let ([low, high, carries, unsure], mut is_unsure) = (to, false);
    for at in 0..64 {
        let outcome = function(
            A::new(a[0].0[at], a[1].0[at]),
            B::new(b[0].0[at], b[1].0[at]),
            C::new(c[0].0[at], c[1].0[at]),
            KernelLane { index: at as u32, carry: Lanes::is_set(mask, at), immediate },
        );
        low.0[at] = outcome.bits() as u32;
        if R::WORDS > 1 {
            high.0[at] = (outcome.bits() >> 32) as u32;
        }
        if R::CARRIES {
            carries.0[at] = u32::from(outcome.carry()).wrapping_neg();
        }
        unsure.0[at] = u32::from(outcome.is_unsure()).wrapping_neg();
        is_unsure |= outcome.is_unsure();
    }
    is_unsure
}

/// A [`RowKernel`] with `function` for each lane.
#[inline(always)]
pub fn each<A: Word, B: Word, C: Word, R: KernelResult>(
    call: &Call,
    registers: &mut Registers,
    results: Option<&mut Results>,
    function: impl Fn(A, B, C, KernelLane) -> R,
) -> Flags {
    let (mut for_a, mut for_b, mut for_c) = ([None, None], [None, None], [None, None]);
    let a = load::<A>(&call.inputs[0], registers, &mut for_a);
    let b = load::<B>(&call.inputs[1], registers, &mut for_b);
    let c = load::<C>(&call.inputs[2], registers, &mut for_c);
    let (immediate, mask) = (call.immediate, call.mask.map_or(0, |reg| registers.sgpr_pair(reg)));
    let mut rows = [Lanes::ZERO; 4];
    let is_unsure = compute([a, b, c], (mask, immediate), &mut rows, function);
    let [low, high, carries, unsure] = rows;
    let flags = Flags {
        carries: if R::CARRIES { carries.to_mask() } else { 0 },
        unsure: if is_unsure { unsure.to_mask() } else { 0 },
    };
    let active = registers.exec();
    match results {
        Some(results) if R::WORDS > 1 => (results.low, results.high) = (low, high),
        Some(results) if R::WORDS > 0 => results.low = low,
        None if R::WORDS > 0 && flags.unsure & active == 0 => {
            registers.store(call.destination, active, &low);
            if R::WORDS > 1 {
                registers.store(Reg(call.destination.0 + 1), active, &high);
            }
        }
        _ => {}
    }
    flags
}

/// A [`RowKernel`] from the types of the sources, or one type for all, and a closure over one lane.
macro_rules! kernel {
    ($ty:ty, |$x:ident| $body:expr) => {
        kernel!($ty, (), (), |$x, _, _, _| $body)
    };
    ($ty:ty, |$x:ident, $y:ident| $body:expr) => {
        kernel!($ty, $ty, (), |$x, $y, _, _| $body)
    };
    ($ty:ty, |$x:ident, $y:ident, $z:ident| $body:expr) => {
        kernel!($ty, $ty, $ty, |$x, $y, $z, _| $body)
    };
    ($ty:ty, |$x:ident, $y:ident, _, $lane:ident| $body:expr) => {
        kernel!($ty, $ty, (), |$x, $y, _, $lane| $body)
    };
    ($a:ty, $b:ty, $c:ty, |$x:pat_param, $y:pat_param, $z:pat_param, $lane:pat_param| $body:expr) => {
        |call: &Call, registers: &mut Registers, results: Option<&mut Results>| {
            registers.simd.run(
                #[inline(always)]
                move || {
                    each(
                        call,
                        registers,
                        results,
                        #[inline(always)]
                        |$x: $a, $y: $b, $z: $c, $lane: KernelLane| $body,
                    )
                },
            )
        }
    };
}

pub(super) use kernel;
