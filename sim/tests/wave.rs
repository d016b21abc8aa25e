//! The timed wave: counters, order of completion, back-pressure, and repeatable schedules.

use analysis::flow::{BlockIndex, Graph, InstIndex};
use decoder::asm::{self, SourceFile};
use hardware::counters::Queue;
use sim::schedule::{Latencies, Misfit, Random, Recorder, Recording, Replay, Schedule, Weights};
use sim::{Breach, Facts, Violation, Wave};

fn graph(target: &str, text: &str) -> Graph {
    let options = asm::Options { target: Some(target.parse().unwrap()), ..asm::Options::default() };
    Graph::build(&asm::assemble(&SourceFile::new("test.s", text.into()), &options).unwrap().module, 0)
}

/// The issue cycle of each instruction, and the faults.
fn run(graph: &Graph, schedule: &mut impl Schedule) -> (Vec<u64>, Vec<Violation>) {
    let (mut cycles, mut faults) = (Vec::new(), Vec::new());
    let facts = Facts::new(graph);
    Wave::new(&graph.target).run(
        facts.program(),
        schedule,
        |_, issued| cycles.push(issued.cycle),
        |fault| faults.push(fault),
    );
    (cycles, faults)
}

/// Runs straight code with the given latencies.
fn run_with(target: &str, text: &str, latencies: &[u64]) -> (Vec<u64>, Vec<Violation>) {
    let recording = Recording { latencies: latencies.to_vec(), path: vec![BlockIndex::new(0)], ..Recording::default() };
    let mut replay = Replay::new(&recording);
    let result = run(&graph(target, text), &mut replay);
    replay.finish().unwrap();
    result
}

#[test]
fn vector_loads_complete_in_order() {
    let text = "global_load_dword v1, v0, s[0:1]\nglobal_load_dword v2, v0, s[0:1]\ns_waitcnt vmcnt(1)\nv_mov_b32 v3, v1\ns_endpgm";
    let (cycles, faults) = run_with("gfx942:xnack-", text, &[500, 100]);
    assert_eq!(cycles, [0, 4, 500, 504, 508]);
    assert!(faults.is_empty());
}

#[test]
fn a_scalar_load_can_overtake_an_older_one() {
    let text =
        "s_load_dword s4, s[0:1], 0\ns_load_dword s5, s[0:1], 4\ns_waitcnt lgkmcnt(1)\ns_mov_b32 s6, s4\ns_endpgm";
    let (cycles, faults) = run_with("gfx942:xnack-", text, &[500, 100]);
    assert_eq!(cycles[2], 104);
    let [Violation { producer, consumer, breach }] = &faults[..] else { panic!("{faults:?}") };
    assert_eq!([*producer, *consumer], [0, 3].map(InstIndex::new));
    assert!(matches!(breach, Breach::InFlight { value: 1, cycles: 108, .. }));
    // The same code is lucky when the loads return in order.
    assert!(run_with("gfx942:xnack-", text, &[100, 500]).1.is_empty());
}

#[test]
fn a_full_counter_stalls_issue() {
    let text = ".rept 16\nds_write_b32 v0, v1\n.endr\ns_endpgm";
    let (cycles, _) = run_with("gfx900", text, &[1000; 16]);
    assert_eq!(cycles[14..16], [56, 1000]);
    assert_eq!(run_with("gfx1030", text, &[1000; 16]).0[14..16], [14, 15]);
}

#[test]
fn stores_have_their_own_counter_from_gfx10_on() {
    let text = "global_store_dword v0, v1, s[0:1]\ns_waitcnt vmcnt(0)\ns_endpgm";
    assert_eq!(run_with("gfx900", text, &[300]).0[1], 300);
    assert_eq!(run_with("gfx1030", text, &[300]).0[1], 1);
}

#[test]
fn rdna_waits_for_a_valu_result_and_gcn_for_the_matrix_unit() {
    assert_eq!(
        run_with("gfx1100", "v_mov_b32 v1, v0\nv_mov_b32 v2, v0\nv_mov_b32 v3, v2\ns_endpgm", &[]).0[..3],
        [0, 1, 6]
    );
    let chain = ".rept 2\nv_mfma_f32_32x32x8_f16 a[0:15], v[0:1], v[2:3], a[0:15]\n.endr\ns_nop 3\ns_endpgm";
    assert_eq!(run_with("gfx942", chain, &[]).0, [0, 32, 36, 52]);
}

const LOOP: &str = "again:\nglobal_load_dword v1, v0, s[0:1]\ns_cbranch_vccz skip\ns_waitcnt vmcnt(0)\nskip:
    v_mov_b32 v2, v1\ns_cbranch_scc1 again\ns_endpgm";

#[test]
fn a_recorded_run_replays_and_fits_no_other_code() {
    let graph = graph("gfx900", LOOP);
    let weights = Weights::new(&graph);
    let mut recorder = Recorder { schedule: Random::new(&weights, 1, 2, 3), recording: Recording::default() };
    let (cycles, _) = run(&graph, &mut recorder);
    let mut replay = Replay::new(&recorder.recording);
    assert_eq!(run(&graph, &mut replay).0, cycles);
    assert_eq!(replay.finish(), Ok(()));

    let mut replay = Replay::new(&recorder.recording);
    run(&self::graph("gfx900", "s_endpgm"), &mut replay);
    assert_eq!(replay.finish(), Err(Misfit));
}

/// Users quote seeds, so a seed must mean the same in every release.
#[test]
fn the_draws_of_a_seed_are_pinned() {
    let graph = graph("gfx900", LOOP);
    let weights = Weights::new(&graph);
    let draws = |run| {
        let mut random = Random::new(&weights, 7, 0, run);
        [(); 3].map(|()| random.latency(InstIndex::FIRST, Queue::Vector, 100..=1000))
    };
    assert_eq!([draws(0), draws(1)], [[126, 626, 856], [122, 886, 508]]);
}

#[test]
fn an_endless_loop_is_cut_off() {
    let graph = graph("gfx900", "again:\ns_branch again");
    let (cycles, _) = run(&graph, &mut Random::new(&Weights::new(&graph), 0, 0, 0));
    assert!((1..1000).contains(&cycles.len()));
}

/// `run` takes a short cut through plain ALU instructions, which must change no cycle and hide no fault.
#[test]
fn a_run_equals_its_instructions_issued_one_by_one() {
    const TEXT: &str = "
        s_load_dword s4, s[0:1], 0
    again:
        global_load_dwordx2 v[4:5], v0, s[0:1]
        v_mul_f32 v1, v0, v0
        v_add_f32 v2, v1, v1
        v_readfirstlane_b32 s2, v2
        s_add_u32 s5, s2, s4
        v_lshlrev_b64 v[6:7], 2, v[1:2]
        global_load_dword v8, v6, s[2:3]
        v_rcp_f32 v3, v7
        v_mov_b32 v1, v3
        v_mov_b32_dpp v2, v1 row_shr:1
        s_waitcnt vmcnt(1)
        v_add_f32 v3, v8, v4
        s_cbranch_vccz again
        s_endpgm";
    for target in ["gfx900", "gfx1010", "gfx1030"] {
        let graph = graph(target, TEXT);
        let weights = Weights::new(&graph);
        let mut recorder = Recorder { schedule: Random::new(&weights, 1, 0, 0), recording: Recording::default() };
        let (cycles, faults) = run(&graph, &mut recorder);

        let (facts, mut wave, mut replay) =
            (Facts::new(&graph), Wave::new(&graph.target), Replay::new(&recorder.recording));
        let (mut stepped, mut seen, mut end) = (Vec::new(), Vec::new(), InstIndex::FIRST);
        for &block in &recorder.recording.path {
            let insts = &graph.blocks[block].insts;
            if insts.start != std::mem::replace(&mut end, insts.end) {
                wave.jump();
            }
            for op in facts.program().ops(block) {
                stepped.push(wave.issue(facts.program(), op, &mut replay, &mut |fault| seen.push(fault)).cycle);
            }
        }
        assert_eq!(cycles, stepped, "{target}");
        assert!(faults.len() > 1 && format!("{faults:?}") == format!("{seen:?}"), "{target}");
    }
}
