//! What the bits can say but the hardware can't do. Such an instruction decodes, but is not assembled.

use super::Inst;
use super::chip::{Quirks, code};
use super::field::Field;
use super::modifier::{Syntax, spelling, temporal_hint};
use super::operand::{Arg, Op};
use super::symbolic::export_target;
use super::table::{Element, Extension, Format, Modifier, Row, Shape, Spec, Style, Takes};
use crate::Generation::{Gfx8, Gfx10, Gfx11, Gfx12};
use crate::reg::Mode;
use crate::{Access, Family, Kind, Reg, Regs, Role, Traits, Unit};

type Checked = Result<(), &'static str>;

fn forbid(broken: bool, rule: &'static str) -> Checked {
    if broken { Err(rule) } else { Ok(()) }
}

impl Inst {
    /// The first rule on operands and modifiers that it breaks, as a message.
    pub fn broken_rule(&self) -> Option<&'static str> {
        self.check().err()
    }

    /// Whether the parser may refuse its text though it breaks none of those rules: for a tuple at an odd register, a
    /// required modifier that is clear, or a literal that is wider than an operand. This is far quicker than parsing.
    pub(crate) fn may_not_parse(&self) -> bool {
        let is_odd_tuple = |regs: Regs| regs.count > 1 && regs.first.is_vector() && regs.first.0 % 2 == 1;
        let op = Op::new(self.chip, self.rows[0], self.words);
        let has_two_literals =
            || op.form.operands.iter().filter(|spec| matches!(op.arg(spec), Arg::Literal)).count() > 1;
        self.chip.has(Quirks::EVEN_TUPLES) && self.accesses().iter().any(|access| is_odd_tuple(access.regs()))
            || op.form.modifiers.iter().any(|modifier| modifier.required && op.raw(modifier.field) == 0)
            || self.unit == Unit::Valu && self.literal().is_some() && has_two_literals()
    }

    fn ops(&self) -> impl Iterator<Item = Op> + '_ {
        self.rows.iter().filter(|&&row| row != Row::NONE).map(|&row| Op::new(self.chip, row, self.words))
    }

    fn check(&self) -> Checked {
        for op in self.ops() {
            op.form.operands.iter().try_for_each(|spec| self.check_operand(&op, spec))?;
        }
        let op = Op::new(self.chip, self.rows[0], self.words);
        let is_reserved = |modifier: &Modifier| match spelling(self.chip, modifier.field).1 {
            Syntax::Names(_, names) => op.raw(modifier.field) as usize >= names.len(),
            _ => false,
        };
        forbid(op.form.modifiers.iter().any(is_reserved), "a modifier has a reserved value")?;
        match self.unit {
            Unit::Salu | Unit::Control | Unit::LdsDir => Ok(()),
            Unit::Export => forbid(
                op.raw(Field::Compr) != 0 && !matches!(op.raw(Field::Enable), 0 | 3 | 12 | 15),
                "a compressed export sends both halves of a register or neither",
            ),
            Unit::Valu => self.check_vector(&op).and_then(|()| self.check_scalar_reads()),
            Unit::Image => check_memory(&op).and_then(|()| check_image(&op)),
            _ => check_memory(&op),
        }
    }

    fn check_operand(&self, op: &Op, spec: &Spec) -> Checked {
        let (chip, arg) = (self.chip, op.arg(spec));
        let is_dpp_src1 = self.traits.contains(Traits::DPP) && spec.field == Field::Src1;
        forbid(
            is_dpp_src1 && !chip.has(Quirks::SCALAR_DPP) && !matches!(arg, Arg::Vector(..)),
            "on this processor the second source of a DPP instruction must be a VGPR",
        )?;
        forbid(
            self.unit == Unit::Valu && spec.mode.contains(Mode::INDEXED) && !matches!(arg, Arg::Vector(..)),
            "an operand to which M0 is added must be a VGPR",
        )?;
        if let Arg::Scalar(first, count) = arg {
            let is_absent = first < chip.sgprs() && first + u16::from(count) > chip.sgprs() && !op.may_end_in_vcc(spec)
                || matches!(first, 104 | 105) && chip.generation == Gfx8 && !chip.has(Quirks::XNACK);
            forbid(is_absent, "this processor has no such scalar register")?;
        }
        match arg {
            Arg::Literal => forbid(self.len > op.form.layout.words + 1, "an instruction can have only one literal"),
            Arg::Inline(_) if spec.element == Element::PackedRaw => Err("this operand can't be an inline constant"),
            Arg::Immediate(value) if spec.field == Field::Attr => {
                forbid(value % 64 > 32, "the last attribute is attr32")
            }
            Arg::Immediate(value) if spec.field == Field::ExportTarget => {
                forbid(export_target(chip, value as u32).is_none(), "this processor has no such export target")
            }
            Arg::Immediate(3..) if spec.shape == Shape::Immediate(Style::Parameter) => {
                Err("there is no such parameter")
            }
            Arg::Immediate(16..) if spec.shape == Shape::Immediate(Style::IndexMode) => {
                Err("an index mode has four bits")
            }
            Arg::Immediate(32..) if spec.field == Field::Sdata && chip.since(Gfx12) => {
                Err("the immediate has five bits")
            }
            Arg::Scalar(number, _)
                if matches!(spec.field, Field::Srsrc | Field::Ssamp | Field::Sbase) && spec.count > 2 =>
            {
                forbid(number >= 124, "a descriptor must be in SGPRs or trap temporaries")
            }
            Arg::Scalar(number, _) if spec.field == Field::Saddr => {
                forbid(number >= Reg::EXEC_LO.0, "exec can't be an address")
            }
            Arg::Scalar(..) if self.kind == Kind::AccWrite && !chip.has(Quirks::EVEN_TUPLES) => {
                Err("on gfx908 only a VGPR or an inline constant can go into an AGPR")
            }
            Arg::Scalar(code::VCCZ | code::EXECZ, _) => {
                forbid(chip.since(Gfx11), "from gfx11 on, vccz and execz are no sources")
            }
            Arg::Scalar(code::LDS_DIRECT, _) => {
                forbid(chip.has(Quirks::EVEN_TUPLES), "this processor has no lds_direct")?;
                forbid(spec.field != Field::Src0, "lds_direct can only be the first source")?;
                let is_reversed = self.mnemonic().contains("rev_") && !self.mnemonic().contains("bfrev");
                forbid(is_reversed, "an instruction that swaps its sources can't read lds_direct")
            }
            Arg::Scalar(number, _) if spec.takes.contains(Takes::M) => {
                forbid(number != chip.m0(), "a barrier is named by m0 or by a constant")
            }
            Arg::Scalar(number, _) if op.is(Traits::TRANS) && spec.role == Some(Role::Dst) => {
                forbid(number >= Reg::EXEC_LO.0, "this result can't go to exec")
            }
            Arg::Scalar(128.., _) if !spec.takes.contains(Takes::I) => {
                Err("this operand must be a register that can be written")
            }
            Arg::Scalar(number, _) if op.waits_by_register() => {
                forbid(chip.since(Gfx11) && number != chip.null(), "from gfx11 on, the register of a wait must be null")
            }
            Arg::Scalar(number, _) if spec.field == Field::Sdata => forbid(
                number == chip.m0() || number >= Reg::EXEC_LO.0,
                "a scalar memory instruction can't have m0 or exec as its data",
            ),
            Arg::Vector(regs, _) if self.kind == Kind::GlobalWaveSync => forbid(
                chip.has(Quirks::EVEN_TUPLES) && regs.first.0 % 2 == 1,
                "on this processor GWS data must be in an even register",
            ),
            Arg::Inline(_) if op.is(Traits::MFMA) => {
                forbid(!chip.has(Quirks::EVEN_TUPLES), "on gfx908 the accumulator of an MFMA can't be a constant")
            }
            _ => Ok(()),
        }
    }

    fn check_vector(&self, op: &Op) -> Checked {
        let chip = self.chip;
        let converts_to_integer = ["_i32_f", "_u32_f"].iter().any(|types| self.mnemonic().contains(types));
        let is_float = op.form.modifier(Field::Omod).is_some() && !converts_to_integer;
        forbid(
            !chip.since(Gfx8) && op.modifier(Field::Clamp) != 0 && !is_float,
            "before gfx8, only a floating-point result can be clamped",
        )?;
        forbid(
            op.form.layout.extension == Extension::Dpp
                && op.class.only_broadcasts
                && op.raw(Field::DppCtrl) >> 4 != 0x15,
            "the DPP of this instruction can only be row_newbcast or row_share",
        )?;
        let has_selects = op.form.layout.format == Format::Vop3p && op.form.modifier(Field::OpSelHi).is_some();
        forbid(
            op.is(Traits::DOT)
                && has_selects
                && chip.has(Quirks::GFX942)
                && (op.raw(Field::OpSel), op.raw(Field::OpSelHi)) != (0, 7),
            "on this processor a dot product can't have op_sel or op_sel_hi",
        )?;
        let index_bits =
            if op.form.operands.iter().any(|spec| spec.count == 2 && spec.role == Some(Role::Index)) { 64 } else { 32 };
        // The lanes' index registers hold the 2-bit positions of the values of A, once for each key.
        let keys =
            op.class.matrix.map_or(1, |shape| index_bits * u32::from(chip.mask_registers()) * 2 / u32::from(shape.k));
        // LLVM gives gfx1250 a second key in every shape.
        let keys =
            keys.clamp(1 + u32::from(chip.has(Quirks::GFX1250)), if self.mnemonic().ends_with("iu4") { 2 } else { 4 });
        forbid(op.modifier(Field::IndexKey) >= keys, "`index_key` is too large for this shape")?;
        let is_mac = op.form.modifier(Field::DstSel).is_some() && op.form.operands[0].mode.contains(Mode::READ);
        forbid(is_mac && self.traits.contains(Traits::SHIFTED_RESULT), "an accumulator needs `dst_sel:DWORD`")?;
        if op.is(Traits::MFMA)
            && let (Some(result), Some(sum)) = (self.find(Role::Dst), self.find(Role::Src2))
        {
            let (result, sum) = (result.regs(), sum.regs());
            forbid(
                result.count > 4 && result != sum && result.overlaps(sum),
                "the accumulator must be the same registers as the result, or share none with it",
            )?;
        }
        if op.is(Traits::DUAL) { self.check_pair(op) } else { Ok(()) }
    }

    fn find(&self, role: Role) -> Option<Access> {
        self.accesses().iter().copied().find(|access| access.role == role)
    }

    /// The halves of a pair read their VGPRs through the same three ports.
    fn check_pair(&self, op: &Op) -> Checked {
        let is_long = op.form.layout.format == Format::Vopd3x;
        let both = |select: &dyn Fn(&Access) -> bool| {
            let found = |second| {
                let half = self.accesses().iter().filter(|access| access.mode.contains(Mode::SECOND) == second);
                half.copied().find(|access| select(access) && access.regs().first.is_vgpr()).map(Access::regs)
            };
            found(false).zip(found(true))
        };
        let results = both(&|access| access.role == Role::Dst);
        forbid(results.is_some_and(|(x, y)| x.overlaps(y)), "the halves of a pair can't write the same register")?;
        let clash = |banks: u16, select: &dyn Fn(&Access) -> bool| {
            both(select).is_some_and(|(x, y)| {
                let shares_bank = x.iter().any(|x| y.iter().any(|y| x.0 % banks == y.0 % banks));
                shares_bank && (x != y || !self.chip.since(Gfx12))
            })
        };
        // The second of two moves borrows the third port.
        let moves = self.chip.is_in(Family::Gfx11_7.and_later())
            && self.rows.iter().all(|row| row.mnemonic() == "v_dual_mov_b32");
        forbid(
            !moves && clash(4, &|access| access.role == Role::Src0),
            "the first sources of a pair must be in different VGPR banks: their numbers must differ modulo 4",
        )?;
        forbid(
            clash(4, &|access| access.role == Role::Src1),
            "the second sources of a pair must be in different VGPR banks: their numbers must differ modulo 4",
        )?;
        forbid(
            clash(if is_long { 4 } else { 2 }, &|access| {
                access.reads() && matches!(access.role, Role::Src2 | Role::Dst)
            }),
            "the third sources of a pair must be in different VGPR banks",
        )
    }

    /// Scalar registers and the literal reach a vector instruction over one narrow bus.
    fn check_scalar_reads(&self) -> Checked {
        if self.traits.intersects(Traits::MFMA | Traits::WMMA) {
            return Ok(());
        }
        let m0 = Arg::Scalar(self.chip.m0(), 1);
        let (mut seen, mut count) = ([Arg::Absent; 8], 0);
        let mut add = |arg: Arg| {
            if !seen[..count].contains(&arg) {
                seen[count] = arg;
                count += 1;
            }
        };
        for op in self.ops() {
            for spec in op.form.operands.iter().filter(|spec| !spec.mode.contains(Mode::WRITE)) {
                match op.arg(spec) {
                    Arg::Scalar(number, _) if number == self.chip.null() || number == code::LDS_DIRECT => {}
                    // A lane select in M0 takes another way.
                    arg if arg == m0 && self.kind == Kind::WriteLane && spec.field == Field::Src1 => {}
                    Arg::Scalar(..) if spec.shape == Shape::Vcc => {
                        add(Arg::Scalar(code::VCC, self.chip.mask_registers()))
                    }
                    // A source such as `src_scc` is one value, whatever the operand's width.
                    Arg::Scalar(number @ 128.., _) => add(Arg::Scalar(number, 1)),
                    arg @ (Arg::Scalar(..) | Arg::Literal | Arg::Literal64) => add(arg),
                    _ => {}
                }
            }
        }
        for access in self.accesses().iter().filter(|access| access.mode.contains(Mode::IMPLICIT | Mode::READ)) {
            match access.role {
                Role::MaskIn => add(Arg::Scalar(code::VCC, self.chip.mask_registers())),
                _ if access.regs().first == Reg::M0 && self.find_lds_direct().is_none() => add(m0),
                _ => {}
            }
        }
        if self.chip.since(Gfx10) && self.kind != Kind::Shift64 {
            forbid(count > 2, "too many scalar sources: the limit is two, counting SGPRs, VCC and the literal")
        } else {
            forbid(count > 1, "too many scalar sources: the limit is one, counting SGPRs, VCC and the literal")
        }
    }

    fn find_lds_direct(&self) -> Option<Access> {
        self.find(Role::Src0).filter(|source| source.regs().first == Reg::LDS_DIRECT)
    }
}

fn check_memory(op: &Op) -> Checked {
    let (chip, has) = (op.chip, |field| op.modifier(field) != 0);
    forbid(has(Field::Gds) && chip.has(Quirks::EVEN_TUPLES) && !op.is(Traits::GDS), "this processor has no GDS")?;
    forbid(
        has(Field::Addr64) && (has(Field::Offen) || has(Field::Idxen)),
        "`addr64` can't go with `offen` or `idxen`",
    )?;
    forbid(has(Field::Tfe) && op.class.unit == Unit::Buffer && op.is(Traits::STORE), "only a load can have `tfe`")?;
    forbid(has(Field::Tfe) && has(Field::Lds), "a load into LDS can't have `tfe`")?;
    forbid(has(Field::Nv) && !chip.has(Quirks::GFX1250), "this processor has no `nv`")?;
    forbid(
        has(Field::Th) && temporal_hint(op, op.raw(Field::Th), op.raw(Field::Scope)).is_none(),
        "this temporal hint is reserved",
    )?;
    forbid(
        op.form.layout.bits(Field::Offset).exists() && !op.offset_range().contains(&op.offset()),
        "the offset is out of range",
    )?;
    forbid(op.class.unit == Unit::Tensor && has(Field::R128), "a tensor instruction can't have `r128`")?;
    forbid(
        op.class.unit == Unit::Scratch && chip.has(Quirks::GFX1010) && op.raw(Field::Saddr) == 127,
        "on gfx10.1 a scratch access needs an address",
    )?;
    if has(Field::ScaleOffset) {
        forbid(!chip.has(Quirks::GFX1250), "this processor has no `scale_offset`")?;
        let is_offset = |spec: &Spec| match (spec.shape, op.arg(spec)) {
            (Shape::FlatAddress, Arg::Vector(regs, _)) => regs.count == 1,
            (shape, _) => shape == Shape::ScalarOffset && op.is(Traits::LOAD) && !op.is(Traits::SCALAR_BUFFER),
        };
        forbid(!op.form.operands.iter().any(is_offset), "`scale_offset` needs an offset in one register")?;
    }
    Ok(())
}

fn check_image(op: &Op) -> Checked {
    let dmask = op.raw(Field::Dmask);
    forbid(op.modifier(Field::D16) != 0 && !op.chip.since(Gfx8), "before gfx8 there is no `d16`")?;
    forbid(
        op.class.image.gather && op.is(Traits::SAMPLER) && dmask.count_ones() != 1,
        "a gather takes one channel: exactly one bit of `dmask` must be set",
    )?;
    forbid(op.is(Traits::ATOMIC) && !matches!(dmask, 1 | 3 | 15), "the `dmask` of an atomic must be 0x1, 0x3 or 0xf")?;
    forbid(op.is(Traits::MSAA) && op.raw(Field::Dim) < 6, "`dim` must be an MSAA type")
}
