//! Every dense matrix opcode multiplies random matrices that are laid out by the manuals' own formulas.

use super::{target, wave};
use decoder::isa::{Matrix, MatrixInput, opcodes};
use decoder::{Feature, Generation, Inst, Operand, Reg, Role, Target, Traits};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sim::alu::float::{Format, Round};
use sim::alu::{AluOp, Registers, Simd};

/// A float format, or the width of an integer.
type Element = Result<Format, usize>;

fn element(word: &str, target: &Target) -> Element {
    let fnuz = target.processor.name == "gfx942";
    match word {
        "f16" => Ok(Format::F16),
        "bf16" => Ok(Format::BF16),
        "f32" => Ok(Format::F32),
        "f64" => Ok(Format::F64),
        "fp8" => Ok(if fnuz { Format::FP8_FNUZ } else { Format::FP8 }),
        "bf8" => Ok(if fnuz { Format::BF8_FNUZ } else { Format::BF8 }),
        _ => Err(word[1..].parse().unwrap()),
    }
}

/// Puts `value` into one item of one lane.
fn put(registers: &mut Registers, first: Reg, element: Element, (lane, item): (usize, usize), value: u32) {
    let (width, bits) = match element {
        Ok(format) => (format.width() as usize, format.bits(value.into(), Round::Nearest, false)),
        Err(width) => (width, value.into()),
    };
    for bit in 0..width {
        let at = item * width + bit;
        let word = &mut registers.vector_mut(Reg(first.0 + (at / 32) as u16)).0[lane];
        *word = *word & !(1 << (at % 32)) | ((bits >> bit & 1) as u32) << (at % 32);
    }
}

/// The lanes and the item of `A[block][i][k]`, or of `B[block][k][i]`.
fn input(target: &Target, shape: Matrix, width: usize, [block, i, k]: [usize; 3]) -> (Vec<usize>, usize) {
    let [m, depth, blocks] = [shape.m, shape.k, shape.blocks].map(usize::from);
    let lanes = if target.is_wave64() { 64 } else { 32 };
    match target.generation() {
        Generation::Gfx9 => {
            let per_lane = depth / (64 / (m * blocks));
            (vec![i + m * (block + blocks * (k / per_lane))], k % per_lane)
        }
        _ if target.has(Feature::CopiedWmmaInputs) => ((i..lanes).step_by(16).collect(), k),
        // The order along k is free, as A and B share it.
        _ => {
            let groups = (lanes / 16).min(depth * width / 32);
            (vec![i + 16 * (k % groups)], k / groups)
        }
    }
}

/// The lane and the item of `D[block][i][j]`.
fn output(target: &Target, shape: Matrix, is_narrow: bool, [block, i, j]: [usize; 3]) -> (usize, usize) {
    let [m, n] = [shape.m, shape.n].map(usize::from);
    let groups = if target.is_wave64() { 4 } else { 2 };
    match target.generation() {
        // The manual's general formula doesn't fit this shape; AMD's matrix instruction calculator gives this.
        Generation::Gfx9 if shape.input == MatrixInput::F64 && m == 4 => (16 * i + 4 * block + j, 0),
        Generation::Gfx9 => {
            let height = if shape.input == MatrixInput::F64 { 1 } else { 4 };
            let blocks_in_item = 64usize.div_ceil(n * m / height);
            let rows_in_item = 64 / blocks_in_item / n;
            let row_groups = m / (height * rows_in_item);
            let item = i % height + height * (i / (height * rows_in_item) + row_groups * (block / blocks_in_item));
            (j + n * (i / height % rows_in_item + rows_in_item * (block % blocks_in_item)), item)
        }
        _ if target.has(Feature::CopiedWmmaInputs) => (16 * (i % groups) + j, (i / groups) << usize::from(is_narrow)),
        _ if groups == 2 => (i / 8 * 16 + j, i % 8),
        _ => (i / 4 % 2 * 32 + i / 8 * 16 + j, i % 4),
    }
}

fn check(target: &Target, inst: &Inst, op: &AluOp, random: &mut ChaCha8Rng) {
    let shape = inst.matrix().unwrap();
    let words: Vec<&str> = inst.mnemonic().split('_').collect();
    let names = match shape.input {
        MatrixInput::F64 => ["f64"; 2],
        MatrixInput::F32 | MatrixInput::Xf32 => ["f32"; 2],
        MatrixInput::F16 => ["f16"; 2],
        MatrixInput::Bf16 => ["bf16"; 2],
        MatrixInput::Int8 => ["i8"; 2],
        MatrixInput::Int4 => ["i4"; 2],
        MatrixInput::Float8 => [words[4], words[5]],
        MatrixInput::F8f6f4 | MatrixInput::F4 => ["fp8"; 2],
    };
    let (inputs, result) = (names.map(|name| element(name, target)), element(words[2], target));
    let width = |element: Element| element.map_or_else(|width| width, |format| format.width() as usize);
    let [d, a, b, c] = [Role::Dst, Role::Src0, Role::Src1, Role::Src2].map(|role| match inst.operand(role) {
        Some(Operand::Regs(regs)) => regs,
        other => panic!("{inst:?} has {other:?}"),
    });
    let [m, depth, blocks] = [shape.m, shape.k, shape.blocks].map(usize::from);
    let (mut before, mut expected) = (wave(target), wave(target));
    for block in 0..blocks {
        let [left, right] = [(a, inputs[0]), (b, inputs[1])].map(|(regs, element)| {
            let values: Vec<u32> = (0..m * depth).map(|_| random.random_range(0..8)).collect();
            for (at, &value) in values.iter().enumerate() {
                let (lanes, item) = input(target, shape, width(element), [block, at / depth, at % depth]);
                lanes.into_iter().for_each(|lane| put(&mut before, regs.first, element, (lane, item), value));
            }
            values
        });
        for (i, j) in (0..m * m).map(|at| (at / m, at % m)) {
            let (spot, addend) =
                (output(target, shape, width(result) == 16, [block, i, j]), random.random_range(0..200));
            put(&mut before, c.first, result, spot, addend);
            let products: u32 = (0..depth).map(|k| left[i * depth + k] * right[j * depth + k]).sum();
            put(&mut expected, d.first, result, spot, products + addend);
        }
    }
    for simd in Simd::available() {
        let mut after = before.clone();
        after.simd = simd;
        op.execute(&mut after);
        assert!(d.iter().all(|reg| after.vector(reg) == expected.vector(reg)), "{target}: {inst:?} at {}", simd.name());
    }
}

#[test]
fn dense_products_follow_the_manuals() {
    let mut random = ChaCha8Rng::seed_from_u64(3);
    for chip in
        "gfx908 gfx90a gfx942 gfx950 gfx1100 gfx1100-w64 gfx1170 gfx1170-w64 gfx1200 gfx1200-w64 gfx1250 gfx1251"
            .split(' ')
    {
        let (target, mut checked) = (target(chip), 0);
        for inst in opcodes(&target).filter_map(|opcode| opcode.instance(&mut |_| 0)) {
            // The case files have the sparse and the scaled ones, and those whose C or A is larger than the rest.
            let is_special = ["scale", "bf16f32", "32x16x128"].iter().any(|word| inst.mnemonic().contains(word));
            if inst.matrix().is_none() || inst.traits().contains(Traits::SPARSE) || is_special {
                continue;
            }
            check(&target, &inst, &AluOp::new(&inst, &target).unwrap(), &mut random);
            checked += 1;
        }
        assert!(checked >= 6, "{chip} has only {checked} dense opcodes");
    }
}
