//! From an instruction's name, operands and modifiers to its parts.

use super::fast::Fast;
use super::part::{Function, Keep, VectorPart};
use super::table::{Denormals, NANS_WIN, NUMBERS_WIN, VectorOperation};
use crate::alu::UnsupportedCause;
use crate::alu::float::{FloatMode, Round};
use crate::alu::name::{Name, Relation, Type};
use crate::alu::operand::{AluDestination, AluSource, Fill, OperandLocation, SOURCES};
use decoder::isa::{Constant, Half};
use decoder::{Feature, Field, Reg, Role, Target};

/// The parts of one operation of an instruction.
pub fn parts(half: &Half, target: &Target) -> Result<Vec<VectorPart>, UnsupportedCause> {
    let mut builder = Builder { half, target, name: Name::new(half.mnemonic(), target) };
    let stem = std::mem::take(&mut builder.name.stem);
    let stem = stem.strip_prefix("s_").unwrap_or(&stem);
    if half.operands(Role::MaskOut).next().is_some()
        && builder.name.types[..] == [Type::Signed(32)]
        && !stem.starts_with("cmp")
    {
        // Up to gfx7, the additions with a carry are named as if they were signed.
        builder.name.types[0] = Type::Unsigned(32);
    }
    if stem.starts_with("cvt_ubyte") {
        builder.name.types.push(Type::Unsigned(8));
    }
    let mut parts = match stem {
        "swap" | "swaprel" => builder.swap(),
        "qsad_pk" | "mqsad_pk" | "mqsad" => builder.sliding(stem),
        "perm_pk16" => builder.look_up(),
        _ if stem.starts_with("pk_") => builder.packed(&stem[3..]),
        _ if stem.starts_with("dot") => builder.dot(stem),
        _ if stem.contains("_mix") => builder.mixed(stem),
        _ if ["cvt", "sat_pk", "ashr_pk", "pack"].iter().any(|start| stem.starts_with(start)) => {
            builder.conversion(stem)
        }
        _ => builder.plain(stem),
    }?;
    for (name, part) in &mut parts {
        part.fast = Fast::new(name, part);
    }
    Ok(parts.into_iter().map(|(_, part)| part).collect())
}

/// Each part, with the name of its operation.
pub type Parts = Result<Vec<(&'static str, VectorPart)>, UnsupportedCause>;

/// Reads the operands and the modifiers of one operation.
pub struct Builder<'a> {
    pub half: &'a Half,
    pub target: &'a Target,
    name: Name,
}

/// The lowest bit and the width of what an SDWA selector names.
fn sdwa_field(selector: i64) -> (u8, u8) {
    match selector as u8 {
        byte @ 0..4 => (8 * byte, 8),
        word @ 4..6 => (16 * (word - 4), 16),
        _ => (0, 32),
    }
}

impl Builder<'_> {
    pub fn bits(&self, field: Field) -> u32 {
        self.half.field(field).unwrap_or(0) as u32
    }

    fn has_bit(&self, field: Field, bit: usize) -> bool {
        self.bits(field) >> bit & 1 != 0
    }

    pub fn type_of(&self, letter: u8) -> Result<Type, UnsupportedCause> {
        self.name.type_of(letter).ok_or(UnsupportedCause::NoSemantics)
    }

    fn is_real(&self) -> bool {
        self.name.types.iter().any(|ty| ty.format().is_some())
    }

    /// The operation with this stem, and the immediate that its name implies.
    pub fn operation(&self, stem: &str) -> Result<(VectorOperation, u32), UnsupportedCause> {
        let (stem, immediate) = match stem {
            _ if let Some(relation) = Relation::of(stem) => ("cmp".to_owned(), relation.0.into()),
            _ if let Some(stem) = stem.strip_suffix("_num") => (stem.to_owned(), NUMBERS_WIN),
            _ if stem.contains("imum") => (stem.replace("imum", ""), NANS_WIN),
            "cmp_class" | "cmpx_class" => ("class".to_owned(), 0),
            "bitop2" | "bitop3" => (stem.to_owned(), self.bits(Field::Bitop3)),
            "sin" | "cos" => (stem.to_owned(), (self.target.has(Feature::LimitedTrigRange)).into()),
            _ => (stem.to_owned(), self.type_of(b'S')?.width() - 1),
        };
        Ok((VectorOperation::find(&stem, self.is_real()).ok_or(UnsupportedCause::NoSemantics)?, immediate))
    }

    /// Source `slot`, from bit `bit` on, with its SDWA selection and its modifiers.
    pub fn source(&self, slot: usize, ty: Type, bit: u32) -> Result<AluSource, UnsupportedCause> {
        let role = SOURCES[slot];
        let modifier = |field| self.half.has_source_modifier(role, field);
        let mut source = AluSource::new(OperandLocation::of(self.half, role, ty)?, ty, bit);
        if let Some(selector) = [Field::Src0Sel, Field::Src1Sel].get(slot).and_then(|&field| self.half.field(field)) {
            let (shift, width) = sdwa_field(selector);
            if bit >= width.into() {
                return Err(UnsupportedCause::Modifier);
            }
            (source.shift, source.width) = (source.shift + shift, source.width.min(width));
            source.sext = modifier(Field::Sext);
        }
        Ok(source.with_signs(modifier(Field::Abs), modifier(Field::Neg)))
    }

    /// The first bit of an operand that has `width` bits in all.
    pub fn first_bit(&self, role: Role, width: u32) -> u32 {
        if width == 16 && self.half.selects_high_half(role) { 16 } else { 0 }
    }

    /// The destination of a result that starts at bit `bit`, and is one of `count`.
    pub fn destination(&self, ty: Type, bit: u32, count: u32) -> Result<AluDestination, UnsupportedCause> {
        if ty == Type::NONE {
            return Ok(AluDestination::new(OperandLocation::Const(0), 0, 0, Fill::Zero));
        }
        let place = OperandLocation::of(self.half, Role::Dst, ty)?;
        if let Some(selector) = self.half.field(Field::DstSel).filter(|_| count == 1) {
            let (shift, width) = sdwa_field(selector);
            let fill = match self.bits(Field::DstUnused) {
                _ if u32::from(width) > ty.width() && width < 32 => {
                    return Err(UnsupportedCause::Modifier);
                }
                1 if width < 32 => Fill::Sign,
                2 if width < 32 => Fill::Preserve,
                _ => Fill::Zero,
            };
            return Ok(AluDestination::new(place, ty.width().min(width.into()), bit + u32::from(shift), fill));
        }
        // gfx9 keeps the other half only in the instructions that can choose a half.
        let keeps = self.target.has(Feature::KeepsOtherHalf) || self.half.field(Field::OpSel).is_some() || count > 1;
        Ok(AluDestination::new(place, ty.width(), bit, if keeps { Fill::Preserve } else { Fill::Zero }))
    }

    /// A part with the instruction's masks and output modifiers. `slots` are those of `sources`.
    pub fn part(
        &self,
        (operation, immediate): (VectorOperation, u32),
        sources: &[(u8, AluSource)],
        result: Type,
        destination: AluDestination,
    ) -> Result<(&'static str, VectorPart), UnsupportedCause> {
        let keep = |ty: Type, is_result: bool| match operation.denormals {
            _ if ty.format().is_none() => Keep::ALWAYS,
            Denormals::Flush => Keep::NEVER,
            Denormals::FlushF32 if ty == Type::F32 => Keep::NEVER,
            Denormals::Keep => Keep::ALWAYS,
            Denormals::Select if is_result || !self.target.has(Feature::MinMaxFlush) => Keep::ALWAYS,
            Denormals::KeepSources if !is_result => Keep::ALWAYS,
            _ => Keep::by_mode(ty, 4 + u32::from(is_result)),
        };
        let named = |role| {
            self.half.operands(role).next().map(|_| OperandLocation::of(self.half, role, Type::Bits(64))).transpose()
        };
        let reads_vcc = matches!(operation.name, "cndmask" | "div_fmas");
        let unused = (0, AluSource::new(OperandLocation::Const(0), Type::B32, 0));
        let [a, b, c] = std::array::from_fn(|index| sources.get(index).copied().unwrap_or(unused));
        let clamp = self.bits(Field::Clamp) != 0;
        // On these, gfx1250 gives the bit another meaning.
        if clamp
            && (operation.name.starts_with("add_m")
                || matches!(operation.name, "min3" | "max3")
                    && self.half.mnemonic().starts_with("v_pk")
                    && !self.is_real())
        {
            return Err(UnsupportedCause::Modifier);
        }
        let modeless = !self.target.has(Feature::IeeeMode);
        // `omod` needs denormal results to be flushed, unless the operation is one that never heeds that bit of MODE.
        let ignores_denormals =
            keep(result, true) == Keep::NEVER || operation.is_transcendental() && result == Type::F32;
        let denormal_bit = if ignores_denormals { 0 } else { Keep::by_mode(result, 5).0 & !Keep::ALWAYS.0 };
        let part = VectorPart {
            function: operation.function,
            sources: [a.1, b.1, c.1],
            count: sources.len() as u8,
            slots: [a.0, b.0, c.0, 3],
            keep: [keep(a.1.ty, false), keep(b.1.ty, false), keep(c.1.ty, false), keep(result, true)],
            result,
            last: self.type_of(b'S')?,
            destination,
            mask_in: named(Role::MaskIn)?.unwrap_or(if reads_vcc {
                OperandLocation::Scalar(Reg::VCC_LO)
            } else {
                OperandLocation::Const(0)
            }),
            mask_out: named(Role::MaskOut)?.and_then(OperandLocation::reg),
            writes_exec: ["v_cmpx", "v_cmpsx"].iter().any(|start| self.half.mnemonic().starts_with(start)),
            immediate,
            round: operation.is_transcendental().then_some(Round::Nearest),
            clamp: clamp && !matches!(result, Type::Bits(_)) && operation.name != "lshl_add",
            omod: if result.format().is_some() { [0, 1, 2, -1][self.bits(Field::Omod) as usize] } else { 0 },
            omod_blockers: if modeless { 0 } else { FloatMode::IEEE as u16 | denormal_bit },
            modeless,
            keeps_signalling: !modeless && !matches!(operation.name, "div_fixup" | "div_fmas"),
            scale_select: None,
            fast: None,
        };
        Ok((operation.name, part))
    }

    /// The old value of the destination, as a source.
    fn accumulator(&self, ty: Type, bit: u32) -> Result<(u8, AluSource), UnsupportedCause> {
        Ok((3, AluSource::new(OperandLocation::of(self.half, Role::Dst, ty)?, ty, bit)))
    }

    pub fn plain(&self, stem: &str) -> Parts {
        let operation = self.operation(stem)?;
        let result = self.type_of(operation.0.signature[0])?;
        let result_bit = self.first_bit(Role::Dst, result.width());
        let mut sources = Vec::new();
        for (slot, &letter) in operation.0.signature[2..].iter().enumerate() {
            let (ty, role) = (self.type_of(letter)?, SOURCES[slot]);
            sources.push(match letter {
                b'D' => {
                    self.accumulator(if result.width() == 32 && ty.width() < 32 { result } else { ty }, result_bit)?
                }
                _ if ty.width() > 16 && self.half.selects_high_half(role) => return Err(UnsupportedCause::Modifier),
                _ => (slot as u8, self.source(slot, ty, self.first_bit(role, ty.width()))?),
            });
        }
        Ok(vec![self.part(operation, &sources, result, self.destination(result, result_bit, 1)?)?])
    }

    fn swap(&self) -> Parts {
        let ty = self.type_of(b'R')?;
        let one_way = |(slot, from), (other, to)| {
            let source =
                AluSource::new(OperandLocation::of(self.half, from, ty)?, ty, self.first_bit(from, ty.width()));
            let place = OperandLocation::of(self.half, to, ty)?;
            let destination = AluDestination::new(place, ty.width(), self.first_bit(to, ty.width()), Fill::Preserve);
            let mut part = self.part(self.operation("mov")?, &[(slot, source)], ty, destination)?;
            part.1.slots[3] = other;
            Ok(part)
        };
        let (source, destination) = ((0, Role::Src0), (3, Role::Dst));
        Ok(vec![one_way(source, destination)?, one_way(destination, source)?])
    }

    /// `v_qsad` and `v_mqsad`: four windows of the first source, a byte apart.
    fn sliding(&self, stem: &str) -> Parts {
        let ty = self.type_of(b'R')?;
        let part = |index: u32| {
            let window =
                AluSource::new(OperandLocation::of(self.half, Role::Src0, Type::Bits(64))?, Type::B32, 8 * index);
            let sum =
                AluSource::new(OperandLocation::of(self.half, Role::Src2, Type::Bits(64))?, ty, ty.width() * index);
            let sources = [(0, window), (1, self.source(1, Type::B32, 0)?), (2, sum)];
            self.part(self.operation(stem)?, &sources, ty, self.destination(ty, ty.width() * index, 4)?)
        };
        (0..4).map(part).collect()
    }

    /// `v_perm_pk16`: 16 indices into a table that the first two sources hold.
    fn look_up(&self) -> Parts {
        let (entry, index_type) = (self.type_of(b'R')?, self.type_of(b'S')?);
        let (operation, _) = self.operation("perm_pk16")?;
        let table_bits = 16 * entry.width() as u8;
        let low_bits = if table_bits == 64 { 32 } else { 64 };
        let table = |slot: usize, bits| Ok((slot as u8, self.source(slot, Type::Bits(bits), 0)?));
        let part = |index: u32| {
            let indices = OperandLocation::of(self.half, Role::Src2, Type::B32)?;
            let chosen = AluSource::new(indices, index_type, 4 * index);
            let sources = [table(0, table_bits - low_bits)?, table(1, low_bits)?, (2, chosen)];
            self.part((operation, entry.width()), &sources, entry, self.destination(entry, entry.width() * index, 16)?)
        };
        (0..16).map(part).collect()
    }

    /// Whether half `index` of a packed source comes from its high half.
    fn reads_high(&self, slot: usize, index: usize) -> bool {
        self.half.field([Field::OpSel, Field::OpSelHi][index]).map_or(index == 1, |bits| bits >> slot & 1 != 0)
    }

    /// Whether an inline constant fills both halves of a source that has no `op_sel` to say so.
    fn repeats_constant(&self, slot: usize) -> bool {
        let is_inline = matches!(self.half.constant(SOURCES[slot]), Some(Constant::Integer(_) | Constant::Float(_)));
        is_inline && self.target.has(Feature::RepeatedConstants) && self.half.field(Field::OpSelHi).is_none()
    }

    fn packed(&self, stem: &str) -> Parts {
        let (operation, ty) = (self.operation(stem)?, self.type_of(b'R')?);
        let negates = self.bits(Field::NegLo) | self.bits(Field::NegHi) != 0;
        let is_unpacked = self.bits(Field::Neg) | self.bits(Field::Abs) | self.bits(Field::Omod) != 0;
        let selects = |field| self.half.field(field).is_some_and(|selector| sdwa_field(selector).1 < 32);
        if negates && !self.is_real()
            || is_unpacked
            || [Field::DstSel, Field::Src0Sel, Field::Src1Sel].into_iter().any(selects)
        {
            return Err(UnsupportedCause::Modifier);
        }
        let source = |slot: usize, ty: Type, high: bool, index: usize| {
            let place = OperandLocation::of(self.half, SOURCES[slot], ty)?;
            // On gfx1250, a scalar source of packed 32-bit or 64-bit values is one value.
            let is_single = ty.width() >= 32
                && self.target.has(Feature::SingleScalarPair)
                && !matches!(place, OperandLocation::Vector(_));
            let bit = if high && !is_single && !self.repeats_constant(slot) { ty.width() } else { 0 };
            let neg = self.has_bit([Field::NegLo, Field::NegHi][index], slot);
            Ok((slot as u8, AluSource::new(place, ty, bit).with_signs(false, neg)))
        };
        let part = |index: usize| {
            let bit = ty.width() * index as u32;
            let sources = operation.0.signature[2..].iter().enumerate().map(|(slot, &letter)| match letter {
                b'D' => self.accumulator(ty, bit),
                _ if stem == "mov" => source(index, ty, self.reads_high(index, 0), index),
                _ => source(slot, self.type_of(letter)?, self.reads_high(slot, index), index),
            });
            self.part(operation, &sources.collect::<Result<Vec<_>, _>>()?, ty, self.destination(ty, bit, 2)?)
        };
        (0..2).map(part).collect()
    }

    fn mixed(&self, stem: &str) -> Parts {
        let (result, narrow) =
            (self.type_of(b'R')?, if self.type_of(b'S')? == Type::BF16 { Type::BF16 } else { Type::F16 });
        let source = |slot: usize| {
            let (ty, high) = if self.has_bit(Field::OpSelHi, slot) {
                (narrow, self.has_bit(Field::OpSel, slot))
            } else {
                (Type::F32, false)
            };
            Ok((slot as u8, self.source(slot, ty, 16 * u32::from(high))?))
        };
        let destination = self.destination(result, if stem.ends_with("hi") { 16 } else { 0 }, 1)?;
        let operation = self.operation(stem.trim_end_matches("lo").trim_end_matches("hi"))?;
        Ok(vec![self.part(operation, &[source(0)?, source(1)?, source(2)?], result, destination)?])
    }

    fn dot(&self, stem: &str) -> Parts {
        let (result, is_real) = (self.type_of(b'R')?, self.is_real());
        let chooses_signs = self.half.mnemonic().contains("_iu");
        let element = |slot: usize, ty: Type| ty.signed_if(chooses_signs && self.has_bit(Field::NegLo, slot));
        let elements = [
            element(0, *self.name.types.get(1).ok_or(UnsupportedCause::NoSemantics)?),
            element(1, self.type_of(b'S')?),
        ];
        let has_halves = elements[0].width() == 16;
        let negatable = if is_real && has_halves {
            7
        } else if is_real {
            4
        } else {
            0
        };
        let negated = self.bits(Field::NegHi) | self.bits(Field::NegLo) & if chooses_signs { 4 } else { 7 };
        // On the addend, `neg_hi` is `abs` for 8-bit elements. For 16-bit ones, compilers only set it with `neg_lo`.
        let ambiguous = has_halves && self.has_bit(Field::NegHi, 2) && !self.has_bit(Field::NegLo, 2);
        if negated & !negatable != 0 || ambiguous || self.bits(Field::Abs) | self.bits(Field::Omod) != 0 {
            return Err(UnsupportedCause::Modifier);
        }
        let factor = |slot: usize| {
            let mut source =
                AluSource::new(OperandLocation::of(self.half, SOURCES[slot], elements[slot])?, Type::B32, 0);
            if has_halves {
                let repeats = self.repeats_constant(slot)
                    || elements[slot] == Type::BF16
                        && matches!(self.half.constant(SOURCES[slot]), Some(Constant::Float(_)));
                let selects = self.half.field(Field::OpSelHi).is_some();
                source.halves = Some(
                    [0, 1].map(|index| !repeats && if selects { self.reads_high(slot, index) } else { index == 1 }),
                );
                let negates = |field| u64::from(self.has_bit(field, slot) || self.has_bit(Field::Neg, slot));
                source.neg = negates(Field::NegLo) << 15 | negates(Field::NegHi) << 31;
            }
            Ok((slot as u8, source))
        };
        let addend = if stem.ends_with('c') {
            self.accumulator(result, 0)?
        } else {
            let source = self.source(2, result, self.first_bit(Role::Src2, result.width()))?;
            let neg = self.has_bit(Field::NegLo, 2) || self.has_bit(Field::Neg, 2);
            (2, source.with_signs(!has_halves && self.has_bit(Field::NegHi, 2), neg))
        };
        let flushes = result == Type::BF16 || self.target.has(Feature::DotFlushesInputs);
        let is_old = !self.target.has(Feature::DotKeepsDenormals);
        let denormals = if result == Type::BF16 || is_old { Denormals::Flush } else { Denormals::Keep };
        let operation = VectorOperation { name: "dot", signature: b"", denormals, function: Function::Dot(elements) };
        let destination = self.destination(result, self.first_bit(Role::Dst, result.width()), 1)?;
        let (name, mut part) = self.part((operation, 0), &[factor(0)?, factor(1)?, addend], result, destination)?;
        part.keep[..2].fill(if flushes && is_real { Keep::NEVER } else { Keep::ALWAYS });
        part.round = Some(Round::Nearest);
        part.clamp &= !is_real || is_old;
        Ok(vec![(name, part)])
    }
}
