//! Broken kernels give wrong numbers, and the fault that explains them.

use crate::snippet::{Snippet, input, saved, snippet, words};
use crate::{assert_none, complaints, run};
use decoder::asm::Options;
use decoder::input::Input;
use decoder::{Reg, Target};
use hardware::Severity;
use scenarios::launch::{Findings, Plan, Seen, Timings};
use sim::run::{Area, Detail, FaultKind, Holder, Stale, Stop, Use};
use std::path::{Path, PathBuf};

fn examples() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/launch")
}

/// An example whose code has been changed.
fn edited(name: &str, edit: impl FnOnce(&Input, &str) -> String) -> Plan {
    let path = examples().join(name).with_extension("toml");
    let (own, text) = (Plan::read(&path, &Options::default()).unwrap(), std::fs::read_to_string(&path).unwrap());
    let code = saved(&edit(&own.input, &std::fs::read_to_string(&own.input.path).unwrap()));
    let rest: Vec<&str> = text.lines().filter(|line| !line.starts_with("code")).collect();
    Plan::parse(&path, &format!("code = {code:?}\n{}", rest.join("\n")), &Options::default()).unwrap()
}

fn without(text: &str, instruction: &str) -> String {
    assert!(text.contains(instruction));
    Vec::from_iter(text.lines().filter(|line| !line.trim_start().starts_with(instruction))).join("\n")
}

fn kinds(findings: &Findings) -> Vec<FaultKind> {
    let mut kinds: Vec<_> = findings.faults.iter().map(|seen| seen.first.kind).collect();
    kinds.dedup();
    kinds
}

fn stale(findings: &Findings) -> Stale {
    let Detail::Early { value: Some(value), .. } = findings.faults[0].first.detail else { panic!("{findings:?}") };
    value
}

fn example_names() -> Vec<String> {
    let files = crate::common::files("examples/launch", "toml");
    files.iter().map(|path| path.file_stem().unwrap().to_string_lossy().into_owned()).collect()
}

#[test]
fn examples_give_what_they_expect() {
    for name in example_names() {
        let plan = edited(&name, |_, text| text.to_owned());
        let findings = run(&plan, 4);
        assert!(plan.buffers().any(|(_, buffer)| buffer.expect.is_some()), "{name}");
        assert!(findings.outputs.iter().all(|output| output.varies.is_none()), "{name}");
        assert_none(complaints(&plan, &findings));
    }
}

#[test]
fn saxpy_without_its_wait_is_wrong() {
    let findings = run(&edited("saxpy", |_, text| without(text, "s_waitcnt vmcnt")), 1);
    assert_eq!(kinds(&findings), [FaultKind::MissingWait]);
    assert_eq!(findings.outputs[0].wrong.as_ref().unwrap().first.count, 1000);
}

#[test]
fn a_reduction_without_its_barriers_races() {
    let findings = run(&edited("reduce", |_, text| without(text, "s_barrier")), 8);
    assert_eq!(kinds(&findings), [FaultKind::Race]);
    assert!(findings.faults.iter().any(|seen| seen.runs == 8), "a race shows under any timing");
    assert!(findings.outputs[0].wrong.is_some() && findings.outputs[0].varies.is_some());
}

fn fixed(input: &Input, trim: bool) -> String {
    let options = scenarios::fix::Options { trim, ..Default::default() };
    String::from_utf8(scenarios::fix::fix(input, &options).unwrap().bytes).unwrap()
}

#[test]
fn results_after_fix_equal_those_before() {
    let arrays = |findings: Findings| findings.outputs.into_iter().map(|output| output.array).collect::<Vec<_>>();
    for name in example_names() {
        let before = arrays(run(&edited(&name, |_, text| text.to_owned()), 1));
        let bare = edited(&name, |_, text| without(text, "s_wait"));
        assert!(!run(&bare, 1).faults.is_empty(), "{name}");
        // Which copies a software pipeline waits for is not in the code once its waits are gone.
        let is_pipelined = name == "matmul";
        let repaired = (!is_pipelined).then(|| edited(&name, |_, _| fixed(&bare.input, false)));
        for plan in [false, true].map(|trim| edited(&name, |input, _| fixed(input, trim))).into_iter().chain(repaired) {
            let findings = run(&plan, 4);
            assert_none(complaints(&plan, &findings));
            assert!(arrays(findings) == before, "{name}");
        }
    }
}

#[test]
fn results_are_the_same_on_any_number_of_threads() {
    let plan = edited("reduce", |_, text| without(text, "s_barrier"));
    let with = |jobs: usize| {
        let timings = Timings { runs: 7.try_into().unwrap(), jobs: jobs.try_into().unwrap(), ..Timings::default() };
        format!("{:?}", plan.run(&timings, &mut |_| {}).unwrap())
    };
    assert!(with(1) == with(3) && with(1) == with(16));
}

#[test]
fn a_load_lands_late() {
    let early = snippet("gfx942", "v_mov_b32 v4, 5|global_load_dword v4, v1, s[6:7]|v_mov_b32 v2, v4").run();
    assert_eq!(stale(&early), Stale { holder: Holder::Register(Reg::vgpr(4)), stale: 5, right: input(0) });
    assert_eq!((words(&early, 0), early.faults[0].first.lane), (vec![5; 64], Some(0)));
    let overwritten = snippet("gfx942", "global_load_dword v2, v1, s[6:7]|v_mov_b32 v2, 5").run();
    assert_eq!((overwritten.faults[0].first.rule.name, words(&overwritten, 0)[9]), ("write-before-load", input(9)));
    let scalar = snippet("gfx1200", "s_mov_b32 s8, 5|s_load_b32 s8, s[6:7], 4|v_mov_b32 v2, s8").run();
    assert_eq!(stale(&scalar), Stale { holder: Holder::Register(Reg::sgpr(8)), stale: 5, right: input(1) });
}

#[test]
fn a_copy_lands_late() {
    let code = "ds_write_b32 v1, v0|wait|s_mov_b32 m0, 0|s_nop 0|global_load_lds_dword v1, s[6:7]|ds_read_b32 v2, v1";
    let findings = snippet("gfx942", code).run();
    assert_eq!(stale(&findings), Stale { holder: Holder::Lds(0), stale: 0, right: input(0) });
    assert_eq!(words(&findings, 0), Vec::from_iter(0..64));
    assert!(snippet("gfx942", &format!("{code} offset:256")).breaks().is_empty());
}

#[test]
fn a_hazard_reads_the_old_value() {
    let code = |nop: &str| {
        format!(
            "v_mov_b32 v4, 5|s_nop 4|v_mov_b32 v4, v3|{nop}v_mov_b32_dpp v2, v4 quad_perm:[1,0,3,2]|v_add_u32 v2, v2, v4"
        )
    };
    snippet("gfx942", &code("s_nop 1|")).gives(|n| input(n ^ 1).wrapping_add(input(n)));
    let findings = snippet("gfx942", &code("s_nop 0|")).run();
    assert_eq!((kinds(&findings), stale(&findings).stale), (vec![FaultKind::Hazard], 5));
    assert_eq!(words(&findings, 0)[7], 5 + input(7), "the next instruction sees the new value");
}

#[test]
fn a_wide_store_with_an_sgpr_offset_needs_a_wait_state() {
    let code = |nop: &str| {
        format!(
            "s_mov_b64 s[8:9], s[6:7]|s_mov_b32 s10, 16|s_mov_b32 s11, 0x20000|s_mov_b32 s12, 0|v_mov_b64 v[4:5], 1
            v_mov_b64 v[6:7], 2|buffer_store_dwordx4 v[4:7], v1, s[8:11], s12 offen|{nop}v_mov_b64 v[4:5], 7
            wait|global_load_dword v2, v1, s[6:7]"
        )
    };
    snippet("gfx950", &code("s_nop 0|")).with_items(1).gives(|_| 1);
    let fault = snippet("gfx950", &code("")).with_items(1).run().faults.remove(0).first;
    assert_eq!((fault.rule.name, fault.severity), ("store-data-soffset", Severity::Error));
}

#[test]
fn a_busy_matrix_pipeline_gives_wait_states() {
    // Each element of the product is a sum of 16 ones.
    let code = |between: &str| {
        format!(
            "v_mov_b32 v4, 0x3c003c00|v_mov_b32 v5, v4|v_mov_b64 v[6:7], 0|v_mov_b64 v[8:9], 0|s_nop 1
            v_mfma_f32_16x16x16_f16 v[8:11], v[4:5], v[4:5], 0|{between}|{between}|v_mov_b32 v2, v8"
        )
    };
    let run = |between| snippet("gfx942", &code(between)).run();
    snippet("gfx942", &code("v_mfma_f32_16x16x16_f16 v[12:15], v[4:5], v[4:5], 0")).gives(|_| 16f32.to_bits());
    // Two packed instructions are what aiter's block-scale GEMMs leave.
    let packed = run("v_pk_mul_f32 v[12:13], v[6:7], v[6:7]");
    assert_eq!((packed.faults[0].first.severity, words(&packed, 0)[0]), (Severity::Warning, 16f32.to_bits()));
    let plain = run("v_mul_f32 v12, v6, v6");
    assert_eq!((plain.faults[0].first.severity, words(&plain, 0)[0]), (Severity::Error, 0));
}

/// Each of two waves writes its words, and after `between` reads the other's.
fn exchange(target: &str, write: &str, between: &str) -> Vec<&'static str> {
    let lanes = snippet(target, "").workgroup;
    let code = format!("v_xor_b32 v4, {}, v1|{write}|{between}|ds_read_b32 v2, v4", 4 * lanes);
    snippet(target, &code).with_items(2 * lanes).breaks()
}

const NONE: [&str; 0] = [];
const RACE: [&str; 1] = ["lds-race"];

#[test]
fn a_race_needs_both_a_wait_and_a_barrier_to_end() {
    let write = "ds_write_b32 v1, v3";
    assert_eq!(exchange("gfx942", write, "wait|s_barrier"), NONE);
    assert_eq!(exchange("gfx942", write, "s_barrier|wait|s_barrier"), NONE);
    assert_eq!(exchange("gfx942", write, "ds_read_b32 v5, v1|s_waitcnt lgkmcnt(1)|s_barrier"), NONE);
    for between in
        ["wait", "s_barrier", "s_barrier|wait", "s_sleep 100|s_barrier|s_sleep 100", "s_waitcnt lgkmcnt(1)|s_barrier"]
    {
        assert_eq!(exchange("gfx942", write, between), RACE, "{between}");
    }
    let overwrite = |between| format!("v_xor_b32 v4, 256, v1|ds_read_b32 v2, v4|{between}|ds_write_b32 v1, v3");
    assert_eq!(snippet("gfx942", &overwrite("wait|s_barrier")).with_items(128).breaks(), NONE);
    assert_eq!(snippet("gfx942", &overwrite("s_barrier")).with_items(128).breaks(), RACE);
}

#[test]
fn races_see_split_barriers_and_copies() {
    let (write, signal, wait) = ("ds_store_b32 v1, v3", "s_barrier_signal -1", "s_barrier_wait -1");
    assert_eq!(exchange("gfx1200", write, &format!("wait|{signal}|{wait}")), NONE);
    assert_eq!(exchange("gfx1200", write, &format!("wait|{signal}")), RACE);
    assert_eq!(exchange("gfx1200", write, &format!("{signal}|wait|{wait}")), RACE);
    assert_eq!(exchange("gfx1200", &format!("{signal}|{write}"), &format!("wait|{wait}")), RACE);
    let copy = "v_readfirstlane_b32 s8, v1|s_nop 4|s_mov_b32 m0, s8|s_nop 0|global_load_lds_dword v1, s[6:7]";
    assert_eq!(exchange("gfx942", copy, "s_waitcnt vmcnt(0)|s_barrier"), NONE);
    assert_eq!(exchange("gfx942", copy, "s_waitcnt lgkmcnt(0)|s_barrier"), RACE);
}

#[test]
fn races_are_about_bytes_and_spare_atomics() {
    let by_two = |code: &str| {
        snippet("gfx942", &format!("v_lshrrev_b32 v4, 6, v0|v_mov_b32 v5, 0|{code}")).with_items(128).breaks()
    };
    assert_eq!(by_two("ds_write_b8 v4, v0"), NONE);
    assert_eq!(by_two("ds_write_b16 v4, v0"), RACE);
    assert_eq!(by_two("ds_write_b32 v5, v5"), NONE, "both write the same value");
    assert_eq!(by_two("v_lshlrev_b32 v4, 24, v4|ds_write_b32 v5, v4"), RACE);
    assert_eq!(by_two("ds_add_u32 v5, v0|ds_max_u32 v5, v0"), NONE);
    assert_eq!(by_two("ds_add_u32 v5, v0|ds_read_b32 v2, v5").first(), RACE.first());
    assert_eq!(by_two("ds_read_b32 v2, v5"), NONE);
    // The one read that races lies far back, behind more than the detector holds apart.
    let long = "v_xor_b32 v6, 256, v1|ds_read_b32 v2, v6|s_movk_i32 s8, 3000
        1:|ds_read_b32 v7, v5 offset:512|wait|s_sub_u32 s8, s8, 1|s_cbranch_scc0 1b|ds_write_b32 v1, v0";
    assert_eq!(by_two(long), RACE);
}

#[test]
fn bad_accesses_name_what_they_missed() {
    let detail = |code| snippet("gfx942", code).run().faults[0].first.detail;
    let access = |purpose, area, offset, size| Detail::Access { purpose, bytes: 4, area, offset, size };
    assert_eq!(
        detail("global_load_dword v2, v1, s[6:7] offset:2000"),
        access(Use::Read, Area::Argument(1), 2048, 2048)
    );
    assert_eq!(detail("global_store_dword v1, v3, s[4:5] offset:-4"), access(Use::Write, Area::Argument(0), -4, 256));
    assert_eq!(detail("ds_write_b32 v1, v3 offset:772"), access(Use::Write, Area::Lds, 1024, 1024));
    assert_eq!(detail("scratch_load_dword v2, off, off offset:64"), access(Use::Read, Area::Scratch, 4096, 4096));
    assert_eq!(detail("s_mov_b64 s[8:9], 0|s_load_dword s8, s[8:9], 8"), access(Use::Read, Area::Unmapped, 8, 0));
    let partly = snippet("gfx942", "global_load_dword v2, v1, s[6:7] offset:2000").run();
    assert_eq!(words(&partly, 0)[11..13], [input(511), 0]);
    assert_eq!(snippet("gfx942", "global_store_dword v2, v3, s[0:1]").breaks(), ["read-only"]);
    assert_eq!(snippet("gfx942", "global_atomic_add v1, v3, s[6:7] offset:2").breaks(), ["misaligned"]);
    assert_eq!(snippet("gfx942", "v_mov_b32 v64, 0").breaks(), ["unallocated-register"]);
    assert_eq!(snippet("gfx942", "s_setpc_b64 s[6:7]").breaks(), ["no-code"]);
}

#[test]
fn runs_that_cannot_end_stop() {
    let stop = |snippet: Snippet| {
        let timings =
            Timings { options: sim::run::Options { budget: 10_000, ..Default::default() }, ..Timings::default() };
        let findings = snippet.plan().run(&timings, &mut |_| {}).unwrap();
        assert!(findings.outputs.is_empty() && findings.instructions < 30_000);
        (kinds(&findings), findings.stop.unwrap().first)
    };
    assert_eq!(stop(snippet("gfx1200", "s_barrier_wait -1").with_items(64)), (vec![FaultKind::Deadlock], Stop::Fault));
    assert_eq!(stop(snippet("gfx942", "s_trap 2")), (vec![FaultKind::Trap], Stop::Fault));
    assert!(matches!(stop(snippet("gfx942", "1:|s_branch 1b")).1, Stop::Budget { has_backlog: false, .. }));
    assert!(matches!(stop(snippet("gfx942", ".long 0xffffffff")).1, Stop::Undecodable { .. }));
    let Stop::Unsupported { cause, .. } = stop(snippet("gfx1100", "exp mrt0 v0, v0, v0, v0")).1 else { panic!() };
    assert!(sim::run::unsupported(&"gfx1100".parse::<Target>().unwrap()).contains(&cause));
    snippet("gfx1100", "s_branch 1f|exp mrt0 v0, v0, v0, v0|1:").gives(|_| 0);
}

#[test]
fn a_kernel_that_sets_vgpr_banks_cannot_read_them_from_mode() {
    let reading = |field: &str| format!("s_getreg_b32 s8, hwreg(1, {field})|s_nop 4|v_mov_b32 v2, s8");
    let with_banks =
        |field: &str| format!("s_set_vgpr_msb 1|{}", reading(field).replace("s_nop 4", "s_set_vgpr_msb 0"));
    for field in ["0, 32", "12, 8", "19, 1"] {
        let stop = snippet("gfx1250", &with_banks(field)).run().stop.unwrap().first;
        let Stop::Unsupported { cause, .. } = stop else { panic!("{stop:?}") };
        assert!(cause.to_string().contains("reads the VGPR banks in MODE"), "{cause}");
    }
    snippet("gfx1250", &with_banks("0, 4")).gives(|_| 0);
    snippet("gfx1250", &reading("12, 8")).gives(|_| 0);
}

#[test]
fn a_run_weighs_a_fault_as_verify_does() {
    let sgpr = |between: &str| {
        format!("s_mov_b32 s8, s6|v_readfirstlane_b32 s6, v2|{between}|global_load_dword v2, v1, s[6:7]")
    };
    let mfma = "v_mfma_f32_32x32x8_f16 v[8:23], v[4:5], v[4:5], 0";
    let packed = "v_pk_mul_f32 v[6:7], v[4:5], v[4:5]";
    let replayed = "global_store_b64 v1, v[4:5], s[6:7]|global_load_b32 v4, v1, s[6:7]";
    let cases = [
        ("gfx950", sgpr("s_mov_b32 s6, s8|s_mov_b32 s9, 0"), Severity::Warning),
        ("gfx950", sgpr("s_mov_b32 s6, s8|s_branch next|next:"), Severity::Warning),
        ("gfx950", sgpr("s_branch next|next:|s_mov_b32 s6, s8"), Severity::Warning),
        (
            "gfx950",
            sgpr("s_branch next|next:")
                .replace("s6, v2", "s6, v4")
                .replace("s8, s6", "s8, s6|v_mov_b32 v4, s6|s_nop 1"),
            Severity::Error,
        ),
        ("gfx942", format!("{mfma}|{packed}|s_branch next|next:|{packed}|v_mov_b32 v2, v8"), Severity::Warning),
        ("gfx942", format!("{mfma}|{packed}|s_branch next|next:|v_mov_b32 v2, v8"), Severity::Error),
        ("gfx1250", format!("{replayed}|v_mov_b32 v5, 0"), Severity::Warning),
        ("gfx1250", "global_store_b64 v1, v[4:5], s[6:7]|v_mov_b32 v5, 0".to_owned(), Severity::Error),
    ];
    for (target, body, severity) in cases {
        let plan = snippet(target, &body).plan();
        let proved = sim::verify::verify(plan.input.module(), 0, &Default::default()).faults;
        let proved = proved.iter().map(|it| (it.dependence.consumer, it.dependence.rule.name, it.severity, it.doubt));
        let mut seen = run(&plan, 8).faults;
        seen.retain(|it| it.first.kind != FaultKind::Unwritten);
        let seen = Vec::from_iter(
            seen.iter().map(|Seen { first: it, .. }| (it.consumer, it.rule.name, it.severity, it.doubt)),
        );
        assert_eq!(seen, Vec::from_iter(proved), "{body}");
        assert_eq!(seen.last().map(|fault| fault.2), Some(severity), "{body}");
    }
}

/// A kernel with no missing wait on any path gets its results at once, so no such path may be overlooked.
#[test]
fn a_missing_wait_is_found_on_whichever_path_it_lies() {
    const LOAD: &str = "global_load_dword v2, v1, s[6:7]";
    const OTHER: &str = "global_load_dword v5, v1, s[6:7]";
    const USE: &str = "v_mov_b32 v4, v2";
    let call = "s_getpc_b64 s[8:9]|1:|s_add_u32 s8, s8, 2f - 1b|s_addc_u32 s9, s9, 0";
    for (name, code) in [
        ("a branch", format!("{LOAD}|s_cmp_eq_u32 s2, 0|s_cbranch_scc1 1f|wait|1:|WAIT|{USE}")),
        ("past a branch", format!("{LOAD}|s_cmp_eq_u32 s2, 1|s_cbranch_scc1 1f|WAIT|{USE}|1:")),
        ("the next trip", format!("s_mov_b32 s8, 1|1:|WAIT|{USE}|{LOAD}|s_sub_u32 s8, s8, 1|s_cbranch_scc0 1b")),
        (
            "the path with fewer loads",
            format!("{LOAD}|s_cmp_eq_u32 s2, 0|s_cbranch_scc1 1f|{OTHER}|1:|s_waitcnt vmcnt(1)|WAIT|{USE}"),
        ),
        ("a computed jump", format!("{call}|{LOAD}|s_setpc_b64 s[8:9]|wait|2:|WAIT|{USE}")),
    ] {
        let breaks = |wait: &str| snippet("gfx950", &code.replace("WAIT", wait)).breaks();
        assert_eq!(breaks("s_nop 0"), ["read-before-load"], "{name}");
        assert_eq!(breaks("wait"), [""; 0], "{name}");
    }
}
