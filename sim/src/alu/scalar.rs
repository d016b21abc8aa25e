//! The scalar unit's integer and bit instructions, and those that set modes.

use super::name::{Name, Relation, Type, extend, lists};
use super::operand::{OperandLocation, Relative, SOURCES};
use super::{GPR_INDEXING, Registers, UnsupportedCause};
use decoder::isa::Half;
use decoder::{Reg, Role};

/// What an operation knows besides its two sources, which are extended to 64 bits.
#[derive(Clone, Copy)]
struct ScalarContext {
    scc: bool,
    /// The width and signedness of the name's last type.
    width: u8,
    signed: bool,
    relation: Relation,
}

impl ScalarContext {
    /// A shift count or a bit's number.
    fn bit(self, number: u64) -> u32 {
        number as u32 & u32::from(self.width - 1)
    }
}

type ScalarFunction = fn(u64, u64, ScalarContext) -> u64;

/// What an operation leaves in SCC.
#[derive(Clone, Copy, Debug)]
enum Scc {
    Keep,
    NonZero,
    /// Whether a 32-bit result lost bits.
    Overflow,
    /// Whether the sources are in this relation.
    Compare(Relation),
}

use Scc::{Compare, Keep, NonZero, Overflow};

/// Stems, signature (see [`Name::type_of`]), SCC and result.
#[rustfmt::skip]
const OPERATIONS: &[(&str, &str, Scc, ScalarFunction)] = &[
    ("mov movk sext movrels movreld movrelsd_2", "R=S", Keep, |a, _, _| a),
    ("cselect", "R=SS", Keep, |a, b, x| if x.scc { a } else { b }),
    ("cmov cmovk", "R=SD", Keep, |a, b, x| if x.scc { a } else { b }),
    ("add", "R=SS", Overflow, |a, b, _| a.wrapping_add(b)),
    ("addk", "R=SD", Overflow, |a, b, _| a.wrapping_add(b)),
    ("sub", "R=SS", Overflow, |a, b, _| a.wrapping_sub(b)),
    ("addc add_ci", "R=SS", Overflow, |a, b, x| a + b + u64::from(x.scc)),
    ("subb sub_ci", "R=SS", Overflow, |a, b, x| a.wrapping_sub(b + u64::from(x.scc))),
    ("lshl1_add", "R=SS", Overflow, |a, b, _| (a << 1) + b),
    ("lshl2_add", "R=SS", Overflow, |a, b, _| (a << 2) + b),
    ("lshl3_add", "R=SS", Overflow, |a, b, _| (a << 3) + b),
    ("lshl4_add", "R=SS", Overflow, |a, b, _| (a << 4) + b),
    ("mul", "R=SS", Keep, |a, b, _| a.wrapping_mul(b)),
    ("mulk", "R=SD", Keep, |a, b, _| a.wrapping_mul(b)),
    ("mul_hi", "R=SS", Keep, |a, b, _| a.wrapping_mul(b) >> 32),
    ("abs", "R=S", NonZero, |a, _, _| (a as i64).unsigned_abs()),
    ("absdiff", "R=SS", NonZero, |a, b, _| (a.wrapping_sub(b) as i32).unsigned_abs().into()),
    ("min", "R=SS", Compare(Relation(Relation::LESS)), |a, b, _| (a as i64).min(b as i64) as u64),
    ("max", "R=SS", Compare(Relation(Relation::GREATER | Relation::EQUAL)), |a, b, _| (a as i64).max(b as i64) as u64),
    ("cmp", "0=SS", NonZero, |a, b, x| match x.signed {
        true => x.relation.holds(a as i64, b as i64).into(),
        false => x.relation.holds(a, b).into(),
    }),

    ("not", "R=S", NonZero, |a, _, _| !a),
    ("and", "R=SS", NonZero, |a, b, _| a & b),
    ("or", "R=SS", NonZero, |a, b, _| a | b),
    ("xor", "R=SS", NonZero, |a, b, _| a ^ b),
    ("nand", "R=SS", NonZero, |a, b, _| !(a & b)),
    ("nor", "R=SS", NonZero, |a, b, _| !(a | b)),
    ("xnor", "R=SS", NonZero, |a, b, _| !(a ^ b)),
    ("andn1 and_not0", "R=SS", NonZero, |a, b, _| !a & b),
    ("andn2 and_not1", "R=SS", NonZero, |a, b, _| a & !b),
    ("orn1 or_not0", "R=SS", NonZero, |a, b, _| !a | b),
    ("orn2 or_not1", "R=SS", NonZero, |a, b, _| a | !b),
    ("lshl", "R=Su", NonZero, |a, b, x| a << x.bit(b)),
    ("lshr", "R=Su", NonZero, |a, b, x| a >> x.bit(b)),
    ("ashr", "R=Su", NonZero, |a, b, x| (a as i64 >> x.bit(b)) as u64),
    ("bfm", "R=uu", Keep, |a, b, x| ((1 << x.bit(a)) - 1) << x.bit(b)),
    ("bfe", "R=Su", NonZero, |a, b, x| {
        let shifted = if x.signed { (a as i64 >> x.bit(b)) as u64 } else { a >> x.bit(b) };
        extend(shifted, (b as u32 >> 16 & 0x7f).min(64), x.signed)
    }),
    ("bitcmp0", "0=Su", NonZero, |a, b, x| !a >> x.bit(b) & 1),
    ("bitcmp1", "0=Su", NonZero, |a, b, x| a >> x.bit(b) & 1),
    ("bitset0", "R=uD", Keep, |a, b, x| b & !(1 << x.bit(a))),
    ("bitset1", "R=uD", Keep, |a, b, x| b | 1 << x.bit(a)),
    ("brev", "R=S", Keep, |a, _, x| a.reverse_bits() >> (64 - x.width)),
    ("bcnt0", "R=S", NonZero, |a, _, x| (u32::from(x.width) - a.count_ones()).into()),
    ("bcnt1", "R=S", NonZero, |a, _, _| a.count_ones().into()),
    ("ff0", "R=S", Keep, |a, _, x| lowest_one(extend(!a, x.width.into(), false))),
    ("ff1 ctz", "R=S", Keep, |a, _, _| lowest_one(a)),
    ("flbit clz cls", "R=S", Keep, |a, _, x| {
        highest_one(if x.signed && (a as i64) < 0 { !a } else { a }, x.width.into())
    }),
    ("wqm", "R=S", NonZero, |a, _, _| live_quads(a) * 15),
    ("quadmask", "R=S", NonZero, |a, _, _| (0..16).map(|quad| (live_quads(a) >> (4 * quad) & 1) << quad).sum()),
    ("bitreplicate", "R=S", Keep, |a, _, _| (0..32).map(|bit| ((a >> bit & 1) * 3) << (2 * bit)).sum()),
    ("pack_ll", "R=RR", Keep, |a, b, _| a & 0xffff | b << 16),
    ("pack_lh", "R=RR", Keep, |a, b, _| a & 0xffff | b >> 16 << 16),
    ("pack_hl", "R=RR", Keep, |a, b, _| a >> 16 | b << 16),
    ("pack_hh", "R=RR", Keep, |a, b, _| a >> 16 | b >> 16 << 16),
];

/// The number of the lowest one, or −1.
pub fn lowest_one(bits: u64) -> u64 {
    if bits == 0 { u64::MAX } else { bits.trailing_zeros().into() }
}

/// The zeros above the highest one of a `width`-bit number, or −1.
pub fn highest_one(bits: u64, width: u32) -> u64 {
    if bits == 0 { u64::MAX } else { (bits.leading_zeros() + width - 64).into() }
}

/// The lowest bit of each group of four that has a one.
fn live_quads(bits: u64) -> u64 {
    (bits | bits >> 1 | bits >> 2 | bits >> 3) & 0x1111_1111_1111_1111
}

/// What an instruction does besides writing its result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Effect {
    None,
    /// The result goes to EXEC, and the old EXEC to the destination.
    SaveExec,
    /// The result goes to EXEC too.
    WriteExec,
    Relative(Relative),
}

/// An integer or bit instruction of the scalar unit.
#[derive(Clone, Debug)]
pub struct Scalar {
    function: ScalarFunction,
    sources: [ScalarInput; 2],
    destination: Option<Reg>,
    result: Width,
    last: Width,
    relation: Relation,
    scc: Scc,
    effect: Effect,
}

/// An integer type, in a form that is quick to apply.
#[derive(Clone, Copy, Debug)]
struct Width {
    unused: u8,
    signed: bool,
}

impl Width {
    fn of(ty: Type) -> Width {
        Width { unused: 64 - ty.width().max(1) as u8, signed: ty.is_signed() }
    }

    #[inline]
    fn extend(self, bits: u64) -> u64 {
        let top = bits << self.unused;
        if self.signed { (top as i64 >> self.unused) as u64 } else { top >> self.unused }
    }
}

#[derive(Clone, Copy, Debug)]
struct ScalarInput(OperandLocation, Width);

impl ScalarInput {
    #[inline]
    fn read(self, registers: &Registers) -> u64 {
        self.1.extend(match self.0 {
            OperandLocation::Const(value) => value,
            OperandLocation::Scalar(reg) if reg.is_scalar() => registers.sgpr_pair(reg),
            special => special.read(registers, 0, self.1.unused == 0),
        })
    }
}

impl Scalar {
    pub fn new(half: &Half, name: &Name) -> Result<Scalar, UnsupportedCause> {
        let relation = Relation::of(&name.stem);
        let (stem, effect) = match name.stem.rsplit_once('_') {
            _ if relation.is_some() => ("cmp", Effect::None),
            Some((stem, "saveexec")) => (stem, Effect::SaveExec),
            Some((stem, "wrexec")) => (stem, Effect::WriteExec),
            _ => (name.stem.as_str(), Relative::of(&name.stem).map_or(Effect::None, Effect::Relative)),
        };
        let &(_, signature, scc, function) =
            OPERATIONS.iter().find(|row| lists(row.0, stem)).ok_or(UnsupportedCause::NoSemantics)?;
        let signature = if matches!(effect, Effect::SaveExec | Effect::WriteExec) { "R=SE" } else { signature };
        let type_of = |letter| name.type_of(letter).ok_or(UnsupportedCause::NoSemantics);
        let result = type_of(signature.as_bytes()[0])?;
        let mut sources = [ScalarInput(OperandLocation::Const(0), Width::of(Type::B32)); 2];
        for ((source, letter), role) in sources.iter_mut().zip(signature.bytes().skip(2)).zip(SOURCES) {
            let ty = type_of(letter)?;
            let place = match letter {
                b'E' => OperandLocation::Scalar(Reg::EXEC_LO),
                b'D' => OperandLocation::of(half, Role::Dst, ty)?,
                _ => OperandLocation::of(half, role, ty)?,
            };
            *source = ScalarInput(place, Width::of(ty));
        }
        let destination = if result == Type::NONE { None } else { OperandLocation::of(half, Role::Dst, result)?.reg() };
        if let Effect::Relative(relative) = effect {
            let indexed = [
                sources[0].0.reg().filter(|_| relative != Relative::Destination),
                destination.filter(|_| relative != Relative::Source),
            ];
            if indexed.into_iter().flatten().any(|reg| reg >= Reg::VCC_LO) {
                return Err(UnsupportedCause::Operand);
            }
        }
        Ok(Scalar {
            function,
            sources,
            destination,
            result: Width::of(result),
            last: Width::of(type_of(b'S')?),
            relation: relation.unwrap_or(Relation(0)),
            scc: if matches!(scc, Overflow) && result.width() == 64 { Keep } else { scc },
            effect,
        })
    }

    #[inline]
    pub fn execute(&self, registers: &mut Registers) {
        let (a, b) = (self.sources[0].read(registers), self.sources[1].read(registers));
        let (width, signed) = (64 - self.last.unused, self.last.signed);
        let exact =
            (self.function)(a, b, ScalarContext { scc: registers.scc(), width, signed, relation: self.relation });
        let mut result = self.result.extend(exact);
        match self.scc {
            Keep => {}
            NonZero => registers.set_scc(result != 0),
            Overflow => registers.set_scc(result != exact),
            Compare(relation) => registers.set_scc(relation.holds(a as i64, b as i64)),
        }
        match self.effect {
            Effect::None => {}
            Effect::SaveExec => self.write(registers, Some(Reg::EXEC_LO), std::mem::replace(&mut result, b)),
            Effect::WriteExec => self.write(registers, Some(Reg::EXEC_LO), result),
            Effect::Relative(relative) => return self.move_relative(registers, relative),
        }
        self.write(registers, self.destination, result);
    }

    #[inline]
    fn write(&self, registers: &mut Registers, reg: Option<Reg>, value: u64) {
        match reg {
            Some(reg) if self.result.unused == 0 => registers.set_pair(reg, value),
            Some(reg) => registers.set_scalar(reg, value as u32),
            None => {}
        }
    }

    /// Past the SGPRs, a source reads `s0` and a write is lost.
    #[cold]
    fn move_relative(&self, registers: &mut Registers, relative: Relative) {
        let end = u32::from(Reg::VCC_LO.0) - u32::from(self.result.unused == 0);
        let moved = |reg: Reg, index: u32| {
            let number = u32::from(reg.0).wrapping_add(index);
            (index == 0 || number < end).then_some(Reg(number as u16))
        };
        let (from, to) = relative.indices(registers);
        let mut source = self.sources[0];
        if let OperandLocation::Scalar(reg) = source.0 {
            source.0 = OperandLocation::Scalar(moved(reg, from).unwrap_or(Reg::sgpr(0)));
        }
        self.write(registers, self.destination.and_then(|reg| moved(reg, to)), source.read(registers));
    }
}

/// An instruction that replaces fields of MODE and of M0.
#[derive(Clone, Debug, Default)]
pub struct SetMode {
    /// The bits of MODE that change, and their value.
    mode: (u32, u32),
    /// The index for VGPRs, which goes to bits 7:0 of M0.
    index: Option<OperandLocation>,
    /// The operands that are indexed, which go to bits 15:12 of M0.
    indexed: Option<u32>,
}

impl SetMode {
    pub fn new(half: &Half) -> Result<SetMode, UnsupportedCause> {
        let source = |role| OperandLocation::of(half, role, Type::B32);
        let nibble = |role| match source(role)? {
            OperandLocation::Const(bits) => Ok(bits as u32 & 15),
            _ => Err(UnsupportedCause::Operand),
        };
        let nothing = SetMode::default();
        Ok(match half.mnemonic() {
            "s_round_mode" => SetMode { mode: (0xf, nibble(Role::Src0)?), ..nothing },
            "s_denorm_mode" => SetMode { mode: (0xf0, nibble(Role::Src0)? << 4), ..nothing },
            "s_set_gpr_idx_off" => SetMode { mode: (GPR_INDEXING, 0), ..nothing },
            "s_set_gpr_idx_idx" => SetMode { index: Some(source(Role::Src0)?), ..nothing },
            "s_set_gpr_idx_mode" => SetMode { indexed: Some(nibble(Role::Src0)?), ..nothing },
            "s_set_gpr_idx_on" => SetMode {
                mode: (GPR_INDEXING, GPR_INDEXING),
                index: Some(source(Role::Src0)?),
                indexed: Some(nibble(Role::Src1)?),
            },
            _ => return Err(UnsupportedCause::NoSemantics),
        })
    }

    pub fn execute(&self, registers: &mut Registers) {
        registers.mode = registers.mode & !self.mode.0 | self.mode.1;
        let m0 = registers.scalar(Reg::M0);
        let m0 = self.index.map_or(m0, |index| m0 & !0xff | index.read(registers, 0, false) as u32 & 0xff);
        registers.set_scalar(Reg::M0, self.indexed.map_or(m0, |indexed| m0 & !0xf000 | indexed << 12));
    }
}
