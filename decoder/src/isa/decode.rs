//! From words to an [`Inst`]: its length, its traits and every register that it touches.

use super::chip::{Chip, Quirks, code};
use super::field::{Field, Words};
use super::modifier::dpp_control;
use super::operand::{Arg, Op};
use super::table::{Extension, Implicit, Row, Shape, Spec};
use super::{DecodeError, Inst, MAX_ACCESSES};
use crate::reg::Mode;
use crate::{Access, Generation, Kind, Reg, Regs, Role, Traits, Unit};

const READ_STATE: Mode = Mode::READ.union(Mode::IMPLICIT);
const WRITE_STATE: Mode = Mode::WRITE.union(Mode::IMPLICIT);
const HALVES: Mode = Mode::LOW_HALF.union(Mode::HIGH_HALF);

/// The value of `dst_unused` that keeps the rest of the register.
const PRESERVE: u32 = 2;

impl Inst {
    #[inline]
    pub(super) fn from_bytes(chip: Chip, bytes: &[u8]) -> Result<Inst, DecodeError> {
        let unpack = |whole: &[u8; 20]| std::array::from_fn(|index| u32::from_le_bytes(whole.as_chunks().0[index]));
        let words: Words = match bytes.first_chunk() {
            Some(whole) => unpack(whole),
            None => unpack(&std::array::from_fn(|index| bytes.get(index).copied().unwrap_or(0))),
        };
        let Some(rows) = Row::find(chip, &words) else {
            return Err(if bytes.len() < 4 { DecodeError::Truncated } else { DecodeError::Unknown(words[0]) });
        };
        // Filling it where it is returned saves a copy, which would stall on the narrow writes before it.
        let mut decoded = Ok(Inst::unchecked(chip, rows, words));
        if let Ok(inst) = &mut decoded {
            let valid = inst.fill_from(&Op::new(chip, rows[0], words));
            if bytes.len() < inst.size() as usize {
                decoded = Err(DecodeError::Truncated);
            } else if !valid {
                decoded = Err(DecodeError::Unknown(words[0]));
            }
        }
        decoded
    }

    /// The instruction with these rows, if the operands in `words` are valid.
    pub(super) fn from_words(chip: Chip, rows: [Row; 2], words: Words) -> Option<Inst> {
        let mut inst = Inst::unchecked(chip, rows, words);
        inst.fill().then_some(inst)
    }

    #[inline]
    fn unchecked(chip: Chip, rows: [Row; 2], words: Words) -> Inst {
        Inst {
            words,
            len: 0,
            rows,
            chip,
            msb: 0,
            unit: Unit::Salu,
            kind: Kind::Plain,
            traits: Traits::empty(),
            access_count: 0,
            accesses: [Access::new(Regs::NONE, Role::Dst, Mode::empty()); MAX_ACCESSES],
        }
    }

    /// Works out everything that follows from the rows and the words. False if an operand is invalid.
    pub(super) fn fill(&mut self) -> bool {
        self.fill_from(&Op::new(self.chip, self.rows[0], self.words))
    }

    fn fill_from(&mut self, op: &Op) -> bool {
        (self.unit, self.kind, self.traits) = (op.class.unit, op.class.kind, Traits::empty());
        (self.len, self.access_count) = (op.form.layout.words, 0);
        let mut valid = self.add_half(op);
        let mut implicit = op.form.implicit;
        if self.rows[1] != Row::NONE {
            valid &= self.add_second_half();
        }
        if op.form.layout.extension != Extension::None {
            valid &= self.check_extension(op);
        }
        let uses_m0 = self.traits.intersects(Traits::GDS | Traits::TO_LDS | Traits::FROM_LDS)
            && !self.traits.contains(Traits::ASYNC)
            && self.unit != Unit::Tensor;
        if uses_m0 || self.unit == Unit::Export && op.raw(Field::RowEn) != 0 {
            implicit |= Implicit::READS_M0;
        }
        if implicit == Implicit::READS_EXEC {
            self.push(self.lane_mask(Reg::EXEC_LO), Role::State, READ_STATE);
        } else if !implicit.is_empty() {
            self.add_implicit(op, implicit);
        }
        valid
    }

    #[inline(never)]
    fn add_second_half(&mut self) -> bool {
        let second = Op::new(self.chip, self.rows[1], self.words);
        let valid = self.add_half(&second);
        if second.form.implicit.contains(Implicit::READS_VCC) {
            self.push(self.lane_mask(Reg::VCC_LO), Role::MaskIn, READ_STATE | Mode::SECOND);
        }
        valid
    }

    #[inline]
    fn push(&mut self, regs: Regs, role: Role, mode: Mode) {
        self.accesses[usize::from(self.access_count)] = Access::new(regs, role, mode);
        self.access_count += 1;
    }

    #[inline]
    fn lane_mask(&self, first: Reg) -> Regs {
        Regs::new(first, self.chip.mask_registers().into())
    }

    #[inline(always)]
    fn add_half(&mut self, op: &Op) -> bool {
        self.traits |= op.class.traits;
        for bits in op.form.trait_bits {
            if op.words[usize::from(bits.word % 4)] & bits.mask != 0 {
                self.traits |= bits.traits;
            }
        }
        let mut valid = true;
        for spec in op.form.operands {
            let role = spec.role.unwrap_or(Role::State);
            match op.arg(spec) {
                Arg::Vector(regs, half) if op.class.unit == Unit::Valu && self.msb == 0 => {
                    self.push(regs, role, spec.mode | half);
                }
                Arg::Vector(..) if spec.shape == Shape::ImageAddress => valid &= self.add_image_address(op, spec),
                Arg::Vector(mut regs, half) => {
                    if self.msb != 0 {
                        regs.first.0 += op.bank(spec, self.msb);
                    }
                    self.add_data(op, spec, regs.common(Regs::ALL), spec.mode | half);
                }
                Arg::Scalar(number, count) if number < 124 && spec.shape != Shape::BufferData => {
                    self.push(Regs::new(Reg(number), count.into()), role, spec.mode);
                }
                Arg::Scalar(number, count) => self.add_scalar(op, spec, number, count),
                Arg::Literal => self.len = self.len.max(op.form.layout.words + 1),
                Arg::Literal64 => self.len = op.form.layout.words + 2,
                Arg::Invalid => valid = false,
                Arg::Absent | Arg::Off | Arg::Inline(_) | Arg::Immediate(_) => {}
            }
        }
        valid
    }

    fn add_scalar(&mut self, op: &Op, spec: &Spec, number: u16, count: u8) {
        let Some(first) = self.chip.register(number) else { return };
        let is_wide = first.is_scalar() || first == Reg::SCRATCH_BASE_LO;
        self.add_data(op, spec, Regs::new(first, if is_wide { count.into() } else { 1 }), spec.mode);
        match number {
            code::VCCZ => self.push(self.lane_mask(Reg::VCC_LO), Role::State, READ_STATE),
            code::EXECZ => self.push(self.lane_mask(Reg::EXEC_LO), Role::State, READ_STATE),
            code::LDS_DIRECT => self.push(Regs::M0, Role::State, READ_STATE),
            _ => {}
        }
    }

    /// Adds an operand that may be the data of a memory instruction, which can both send and receive.
    fn add_data(&mut self, op: &Op, spec: &Spec, mut regs: Regs, mut mode: Mode) {
        let role = spec.role.unwrap_or(Role::State);
        if role == Role::Dst && self.unit != Unit::Valu && self.chip.has(Quirks::D16_CLEARS) {
            mode -= HALVES;
        }
        if matches!(spec.shape, Shape::BufferData | Shape::ImageData) {
            // Either bit makes the instruction write a status word after its result.
            let tfe = op.modifier(Field::Tfe) as u16;
            let status = tfe | op.modifier(Field::Lwe) as u16;
            let values = regs.count - tfe;
            if role == Role::Dst {
                regs.count = values + status;
                mode -= if status == 0 { Mode::empty() } else { HALVES };
            } else {
                self.push(Regs::new(regs.first, values), role, mode);
                if op.is(Traits::ATOMIC) && op.returns() {
                    let count = if op.class.compares { values.div_ceil(2) } else { values };
                    self.push(
                        Regs::new(regs.first, if status == 0 { count } else { values + 1 }),
                        Role::Dst,
                        Mode::WRITE,
                    );
                }
                return;
            }
        }
        // A compressed export names each register twice.
        if spec.shape != Shape::ExportSource || !self.accesses().contains(&Access::new(regs, role, mode)) {
            self.push(regs, role, mode);
        }
    }

    fn add_image_address(&mut self, op: &Op, spec: &Spec) -> bool {
        if !self.chip.since(Generation::Gfx10) {
            let (first, (fewest, most)) = (op.address_part(0), op.address_bounds());
            let within_file = |count: u8| u16::from(count).min(256 - first);
            self.push(Regs::new(Reg::vgpr(first), within_file(fewest)), Role::Address, Mode::READ);
            let address = &mut self.accesses[usize::from(self.access_count) - 1];
            *address = address.open_ended(within_file(most) - within_file(fewest));
            return true;
        }
        self.len += op.raw(Field::Nsa) as u8;
        let Some(parts) = op.address_parts(spec) else { return false };
        // The queries that return ten words also return the ray's origin and direction.
        let moves_ray = op.is(Traits::BVH) && op.class.image.ray[1] == 2;
        parts.counts().iter().enumerate().all(|(index, &count)| {
            let Arg::Vector(regs, _) = op.vector(Reg::VGPR0, op.address_part(index), count) else { return false };
            self.push(regs, Role::Address, Mode::READ);
            if moves_ray && matches!(index, 2 | 3) {
                self.push(regs, Role::Dst, Mode::WRITE);
            }
            true
        })
    }

    fn check_extension(&mut self, op: &Op) -> bool {
        match op.form.layout.extension {
            Extension::Dpp => dpp_control(self.chip, op.raw(Field::DppCtrl)).is_some(),
            Extension::Sdwa => {
                let unused = op.modifier(Field::DstUnused);
                if op.form.modifier(Field::DstSel).is_some() && op.raw(Field::DstSel) != 6 {
                    self.traits |= Traits::SHIFTED_RESULT;
                    if unused == PRESERVE {
                        self.accesses[0].mode |= Mode::READ;
                    }
                }
                unused <= PRESERVE
                    && [Field::DstSel, Field::Src0Sel, Field::Src1Sel].iter().all(|&sel| op.modifier(sel) < 7)
            }
            _ => true,
        }
    }

    fn add_implicit(&mut self, op: &Op, implicit: Implicit) {
        // `s_and_saveexec_b64` and its like touch as much of EXEC as their operands have bits.
        let exec = match op.form.operands.first() {
            Some(first) if self.unit == Unit::Salu && matches!(self.kind, Kind::Plain | Kind::Arith(_)) => {
                Regs::new(Reg::EXEC_LO, first.count.into())
            }
            _ => self.lane_mask(Reg::EXEC_LO),
        };
        let (mask_in, mask_out) =
            if self.unit == Unit::Valu { (Role::MaskIn, Role::MaskOut) } else { (Role::State, Role::State) };
        for one in implicit.iter() {
            let (regs, role, mode) = match one {
                Implicit::READS_EXEC => (exec, Role::State, READ_STATE),
                Implicit::READS_VCC => (self.lane_mask(Reg::VCC_LO), mask_in, READ_STATE),
                Implicit::READS_VCCZ => (Regs::one(Reg::VCCZ), Role::State, READ_STATE),
                Implicit::READS_M0 => (Regs::M0, Role::State, READ_STATE),
                Implicit::READS_SCC => (Regs::one(Reg::SCC), Role::State, READ_STATE),
                Implicit::WRITES_EXEC => (exec, mask_out, WRITE_STATE),
                Implicit::WRITES_VCC => (self.lane_mask(Reg::VCC_LO), mask_out, WRITE_STATE),
                Implicit::WRITES_M0 => (Regs::M0, Role::State, WRITE_STATE),
                Implicit::WRITES_SCC => (Regs::one(Reg::SCC), Role::State, WRITE_STATE),
                // gfx942 has no flat_scratch that a wave can write.
                _ if self.chip.has(Quirks::GFX942) || !self.chip.since(Generation::Gfx7) => continue,
                _ => (Regs::new(Reg::sgpr(self.chip.sgprs()), 2), Role::State, READ_STATE),
            };
            self.push(regs, role, mode);
        }
    }
}
