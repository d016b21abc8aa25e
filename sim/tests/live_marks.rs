//! The proof and the simulator both leave out the marks that are not live, so neither can check that. These tests do,
//! against the rules' own marks.

use analysis::flow::{Graph, InstIndex, Step};
use decoder::asm::{self, SourceFile};
use hardware::hazards::mitigations::Mitigation;
use hardware::hazards::{Exposure, Hazards, Mark, Sources, Span};
use sim::schedule::Seeded;
use std::collections::BTreeMap;

/// `#` stands for a tuple of 8 VGPRs, `@` for one of 4, `%` for one VGPR, and `?` for a count.
const INSTRUCTIONS: [&str; 14] = [
    "v_wmma_f32_16x16x32_bf16 #, #, #, #",
    "v_wmma_f32_16x16x32_bf16 #, #, #, #",
    "v_add_f32 %, %, %",
    "v_add_f32 %, %, %",
    "v_exp_f32 %, %",
    "ds_load_b128 @, %",
    "ds_store_b128 %, @",
    "global_store_b32 %, %, s[0:1]",
    "v_nop",
    "s_wait_alu depctr_va_vdst(?)",
    "s_wait_alu depctr_vm_vsrc(?)",
    "s_wait_dscnt ?",
    "s_cbranch_vccz line$",
    "s_mov_b32 s2, 0",
];
const LINES: u32 = 80;

fn random_kernel(draws: &mut Seeded) -> Graph {
    let mut text = ".amdgcn_target \"amdgcn-amd-amdhsa--gfx1250\"\ns_setreg_imm32_b32 hwreg(26, 0, 2), 2\n".to_owned();
    for line in 0..LINES {
        let template = INSTRUCTIONS[draws.below(INSTRUCTIONS.len() as u32) as usize];
        let fill = |symbol: char| {
            let first = 8 * draws.below(24);
            match symbol {
                '#' => format!("v[{first}:{}]", first + 7),
                '@' => format!("v[{first}:{}]", first + 3),
                '%' => format!("v{}", first + draws.below(8)),
                '?' => draws.below(4).to_string(),
                '$' => draws.below(LINES).to_string(),
                other => other.to_string(),
            }
        };
        text += &format!("line{line}: {}\n", String::from_iter(template.chars().map(fill)));
    }
    let source = SourceFile::new("kernel.s", (text + "s_endpgm\n").into());
    Graph::build(&asm::assemble(&source, &asm::Options::default()).unwrap().module, 0)
}

/// A path from the entry, on which some of the mitigations are deleted.
fn random_path<'a>(graph: &'a Graph, draws: &mut Seeded) -> Vec<Step<'a>> {
    let (mut path, mut choices) = (Vec::new(), &graph.entries[..]);
    while !choices.is_empty() && path.len() < 300 {
        let block = choices[draws.below(choices.len() as u32) as usize];
        let stays = |step: &Step| Mitigation::of(&graph.target, step.inst).is_none() || draws.below(2) == 0;
        path.extend(graph.steps(block).filter(stays));
        choices = &graph.blocks[block].next;
    }
    path
}

/// Who holds which rule to be broken at each position of `path`, and how many marks `left_by` gave.
fn clashes(
    hazards: &Hazards,
    path: &[Step],
    left_by: impl Fn(Step, &mut Vec<(u8, Mark)>),
) -> (BTreeMap<(usize, u8), Sources>, usize) {
    let (mut found, mut open, mut marks) = (BTreeMap::new(), Vec::<(u8, Mark)>::new(), 0);
    for (position, &step) in path.iter().enumerate() {
        let roles = hazards.roles(step.index);
        for &(rule, mark) in open.iter().filter(|(rule, _)| roles.consumes.contains(*rule)) {
            let Span::Until { clash, .. } = hazards.rule(rule).span else { continue };
            *found.entry((position, rule)).or_insert(Sources::empty()) |= clash(&hazards.graph().target, mark, step);
        }
        open.retain_mut(|(rule, mark)| {
            hazards.mark_after(*rule, *mark, step.inst, roles).map(|it| *mark = it).is_some()
        });
        let older = open.len();
        left_by(step, &mut open);
        marks += open.len() - older;
    }
    found.retain(|_, sources| !sources.is_empty());
    (found, marks)
}

#[test]
fn live_marks_show_every_clash_on_every_path() {
    let (mut all_marks, mut live_marks, mut clash_count) = (0, 0, 0);
    for kernel in 0..60 {
        let mut draws = Seeded::new(0, 0, kernel);
        let graph = random_kernel(&mut draws);
        let hazards = Hazards::new(&graph);
        let all = |step: Step, open: &mut Vec<(u8, Mark)>| {
            for rule in hazards.roles(step.index).produces.iter() {
                if let Span::Until { start, .. } = hazards.rule(rule).span {
                    start(&graph.target, step.inst, &Exposure::ALL, &mut |mark| open.push((rule, mark)));
                }
            }
        };
        let live = |step: Step, open: &mut Vec<(u8, Mark)>| {
            hazards
                .marks_left_by(step, hazards.roles(step.index), &Exposure::ALL, |rule, mark| open.push((rule, mark)));
        };
        for _ in 0..8 {
            let path = random_path(&graph, &mut draws);
            let ((expected, all), (found, live)) = (clashes(&hazards, &path, all), clashes(&hazards, &path, live));
            assert_eq!(found, expected, "kernel {kernel}");
            (all_marks, live_marks, clash_count) = (all_marks + all, live_marks + live, clash_count + found.len());
        }
    }
    assert!(clash_count > 1000, "only {clash_count} clashes were compared");
    assert!(live_marks * 10 < all_marks * 9, "{live_marks} of {all_marks} marks were kept");
}

#[test]
fn the_instructions_that_are_said_to_leave_a_mark_alone_do() {
    let graph = random_kernel(&mut Seeded::new(0, 0, 0));
    let (hazards, target) = (Hazards::new(&graph), &graph.target);
    let mut compared = 0;
    for (index, inst) in InstIndex::enumerate(&graph.insts) {
        for rule in hazards.roles(index).leaves_alone.iter() {
            let Span::Until { start, pass, .. } = hazards.rule(rule).span else { continue };
            let producers =
                InstIndex::enumerate(&graph.insts).filter(|&(at, _)| hazards.roles(at).produces.contains(rule));
            for (_, producer) in producers {
                start(target, producer, &Exposure::ALL, &mut |mark| {
                    assert_eq!(pass(target, mark, inst), Some(mark), "{}", inst.text(target));
                    compared += 1;
                });
            }
        }
    }
    assert!(compared > 1000, "only {compared} marks were compared");
}
