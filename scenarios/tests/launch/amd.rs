//! The kernels of `kernels/amd`, against references written from AMD's guides.

use crate::common::{TARGETS, compile, read};
use crate::portable::{keys, source};
use crate::{assert_none, complaints, expect, give, given, is_thorough, plan, run};
use decoder::{Family, Feature, Generation, Target};
use scenarios::launch::{Array, Element, Plan, Tolerance};
use sim::alu::float::Format;
use std::path::Path;

/// Some values for each lane.
type PerLane = Vec<Vec<f64>>;

const STEPS: usize = 3;
const CLOSE: Tolerance = Tolerance { absolute: 1e-3, relative: 1e-5 };

fn lanes(target: &Target) -> usize {
    if target.is_wave64() { 64 } else { 32 }
}

fn zip(a: &PerLane, b: &PerLane, join: impl Fn(f64, f64) -> f64) -> PerLane {
    a.iter().zip(b).map(|(a, b)| a.iter().zip(b).map(|(&a, &b)| join(a, b)).collect()).collect()
}

/// `A B + C`. `terms` gives, for a lane and an item of the result, the pairs of lanes whose items are multiplied.
fn product(a: &PerLane, b: &PerLane, c: &PerLane, terms: impl Fn(usize, usize) -> Vec<(usize, usize)>) -> PerLane {
    let dot = |(row, column): (usize, usize)| a[row].iter().zip(&b[column]).map(|(a, b)| a * b).sum::<f64>();
    let item = |lane: usize, item: usize| c[lane][item] + terms(lane, item).into_iter().map(dot).sum::<f64>();
    (0..c.len()).map(|lane| (0..c[lane].len()).map(|at| item(lane, at)).collect()).collect()
}

/// The terms of a square product of size `m`, whose inputs are spread over `parts` groups of `m` lanes.
fn square(m: usize, parts: usize, row: impl Fn(usize, usize) -> usize) -> impl Fn(usize, usize) -> Vec<(usize, usize)> {
    move |lane, item| (0..parts).map(|part| (row(lane / m, item) + m * part, lane % m + m * part)).collect()
}

/// Gives a kernel small whole numbers for its two matrices, so that sums are exact. `twin` names a lane's equal.
fn matrices(plan: &mut Plan, lanes: usize, items: usize, twin: impl Fn(usize) -> usize) -> [Vec<PerLane>; 2] {
    [1, 2].map(|argument| {
        let drawn = given(plan, argument);
        let row = |step: usize, lane| {
            drawn[(step * lanes + twin(lane)) * items..][..items].iter().map(|it| (it * 2.0).round()).collect()
        };
        let steps: Vec<PerLane> = (0..STEPS).map(|step| (0..lanes).map(|lane| row(step, lane)).collect()).collect();
        give(plan, argument, Array::of(Element::F16, steps.concat().concat()));
        steps
    })
}

pub fn mfma(code: &Path, target: &Target) -> Plan {
    let arguments = format!("zeros 512 f32; random {0} f16; random {0} f16; u32 = {STEPS}", STEPS * 256);
    let mut plan = plan(code, "mfma", &keys("64", "64", &arguments));
    let [a, b] = matrices(&mut plan, 64, 4, |lane| lane);
    let column = |values: &PerLane, item: usize| values.iter().map(|lane| vec![lane[item]]).collect::<PerLane>();
    let sixteen = || square(16, 4, |group, item| 4 * group + item);
    let (mut big, mut small) = (vec![vec![0.0; 16]; 64], vec![vec![0.0; 4]; 64]);
    for (x, y) in a.iter().zip(&b) {
        big = product(x, y, &big, square(32, 2, |group, item| item % 4 + 4 * group + 8 * (item / 4)));
        small = product(y, x, &small, sixteen());
        let halved = zip(&small, &small, |value, _| value / 2.0);
        small = product(&column(&big, 0), &column(&small, 1), &halved, |lane, item| vec![(lane & !3 | item, lane)]);
    }
    if !target.has(Feature::SeparateAgprs) {
        let terms = |lane: usize, _| (0..4).map(|k| (16 * k + (lane & 12) + lane / 16, 16 * k + lane % 16)).collect();
        let wide = product(&column(&small, 0), &column(&small, 1), &column(&small, 2), terms);
        small.iter_mut().zip(wide).for_each(|(lane, wide)| lane[0] = wide[0]);
    }
    if target.family() == Family::Cdna4 {
        let joined = |a: &PerLane, b: &PerLane| a.iter().zip(b).map(|(a, b)| [&a[..], b].concat()).collect();
        small = product(&joined(&a[0], &b[0]), &joined(&b[0], &a[0]), &small, sixteen());
    }
    let folded = big.iter().flat_map(|lane| (0..4).map(|item| lane[item..].iter().step_by(4).sum()));
    expect(&mut plan, 0, folded.chain(small.concat()), CLOSE);
    plan
}

pub fn wmma(code: &Path, target: &Target) -> Plan {
    let (lanes, is_gfx11) = (lanes(target), target.generation() == Generation::Gfx11);
    let (items, results) = (if target.family() == Family::Rdna4 { 8 } else { 16 }, 256 / lanes);
    let arguments = format!("zeros 256 f32; random {0} f16; random {0} f16; u32 = {STEPS}", STEPS * lanes * items);
    let mut plan = plan(code, "wmma", &keys(&lanes.to_string(), &lanes.to_string(), &arguments));
    // gfx11 wants each input in every group of 16 lanes. With equal rows, that also holds for a result used as one.
    let [a, b] = matrices(&mut plan, lanes, items, |lane| if is_gfx11 { lane & 12 } else { lane });
    let row = |group: usize, item: usize| if is_gfx11 { item * lanes / 16 + group } else { 8 * group + item };
    let multiply = |a: &PerLane, b: &PerLane, c: &PerLane| product(a, b, c, square(16, 2 - usize::from(is_gfx11), row));
    let sum = a.iter().zip(&b).fold(vec![vec![0.0; results]; lanes], |sum, (a, b)| multiply(a, b, &sum));
    let first = multiply(&b[0], &a[0], &sum);
    let as_halves = |(first, rest): (&Vec<f64>, &Vec<f64>)| {
        let bits = first.iter().map(|&value| u64::from((value as f32).to_bits()));
        let halves = bits.flat_map(|bits| [bits & 0xffff, bits >> 16]).map(|bits| Format::F16.value(bits));
        halves.chain(rest.iter().copied().skip(2 * results)).take(items).collect()
    };
    let second = multiply(&first.iter().zip(&a[0]).map(as_halves).collect(), &b[0], &sum);
    expect(&mut plan, 0, zip(&second, &first, |a, b| a + b).concat(), CLOSE);
    plan
}

fn crosslane(code: &Path, target: &Target) -> Plan {
    let lanes = lanes(target);
    let mut plan =
        plan(code, "crosslane", &keys("128", &lanes.to_string(), "zeros 128 u32; random 128 u32; random 256 u32"));
    let [input, table] =
        [1, 2].map(|argument| given(&plan, argument).into_iter().map(|it| it as u32).collect::<Vec<_>>());
    let wave = |input: &[u32]| {
        let mut v = input.to_vec();
        let mut step = |new: &dyn Fn(&[u32], usize) -> u32| v = (0..lanes).map(|lane| new(&v, lane)).collect();
        if target.generation() >= Generation::Gfx8 {
            for by in [1, 2, 4, 8] {
                step(&|v, lane| v[lane].wrapping_add(if lane % 16 >= by { v[lane - by] } else { 0 }));
            }
            let stays_in_half = target.generation() >= Generation::Gfx10;
            step(&|v, lane| v[lane] ^ v[v[lane] as usize % 32 + if stays_in_half { lane & 32 } else { 0 }]);
        }
        if target.generation() >= Generation::Gfx10 {
            step(&|v, lane| v[lane].wrapping_add(v[lane ^ 16]));
        }
        step(&|v, lane| v[lane].wrapping_add(v[lane ^ 1]));
        step(&|v, lane| v[lane].wrapping_add(table[v[v[0] as usize % lanes].wrapping_mul(3) as usize & 255]));
        step(&|v, lane| v[lane].wrapping_add(v[..lane].iter().map(|value| value & 1).sum()));
        v
    };
    expect(&mut plan, 0, input.chunks(lanes).flat_map(wave).map(f64::from), Tolerance::default());
    plan
}

pub fn ldsdma(code: &Path, target: &Target) -> Plan {
    let lanes = lanes(target);
    let arguments = format!("zeros {lanes} u32; random {} u32; u32 = {STEPS}", (2 * STEPS + 1) * lanes);
    let mut plan = plan(code, "ldsdma", &keys(&lanes.to_string(), &lanes.to_string(), &arguments));
    let input = given(&plan, 1);
    let sum = |lane: usize| {
        let at = |row: usize, lane: usize| input[row * lanes + lane] as u32;
        let sum =
            (0..2 * STEPS).fold(0_u32, |sum, row| sum.wrapping_mul(3).wrapping_add(at(row, lane ^ (1 + row % 2))));
        f64::from(sum.wrapping_add(at(2 * STEPS, lane)))
    };
    expect(&mut plan, 0, (0..lanes).map(sum), Tolerance::default());
    plan
}

type Reference = fn(&Path, &Target) -> Plan;

fn check(code: &Path, reference: Reference) -> Vec<String> {
    let input = decoder::input::Input::read(code, &Default::default()).unwrap();
    let plan = reference(code, &input.module().functions[0].target);
    let mut findings = run(&plan, 3);
    crate::portable::set_aside_disputed_hazards(&plan, &mut findings);
    complaints(&plan, &findings)
}

#[test]
fn compiled_matrix_examples_match_the_host() {
    let compiled = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/compiled");
    assert_none([check(&compiled.join("mfma-gfx950.s"), mfma), check(&compiled.join("wmma-gfx1100.s"), wmma)].concat());
}

#[test]
#[ignore = "needs clang 22"]
fn amd_kernels_match_the_host_on_each_target() {
    let kernels: [(&str, Reference); 4] =
        [("mfma", mfma), ("wmma", wmma), ("crosslane", crosslane), ("ldsdma", ldsdma)];
    let mut all = Vec::new();
    for (name, reference) in kernels {
        let source = source(&format!("amd/{name}"));
        let only = read(&source).line(1).and_then(|line| line.strip_prefix("// TARGETS")).map(str::to_owned);
        let targets = only.as_ref().map_or(TARGETS.to_vec(), |only| only.split_whitespace().collect());
        for (target, level) in targets.into_iter().flat_map(|target| [(target, "-O2"), (target, "-Os")]) {
            if level == "-O2" || is_thorough() {
                all.extend(check(compile(&source, target, level).path(), reference));
            }
        }
    }
    assert_none(all);
}
