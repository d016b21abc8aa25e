//! Pseudo-instructions through `fix`, on every family. `repairs/memory` holds the exact texts.

use crate::memory_llc::CHIPS;
use crate::{assembled, assert_none, fixed, second_repair};
use decoder::Target;
use decoder::asm::{Options, SourceFile};
use passes::memory::{Error, Legalizer, Mode, Order, Scope};
use scenarios::fix::Fixed;
use std::process::Command;

const LOAD: &str = "buffer_load_dword v1, off, s[0:3], s4";
const STORE: &str = "buffer_store_dword v0, off, s[0:3], s4";

fn options(chip: &str) -> Options {
    Options { target: Some(chip.parse().unwrap()), takes_pseudos: true, ..Options::default() }
}

fn source(text: &str) -> SourceFile {
    SourceFile::new("k.s", text.into())
}

/// Every kind of request, each with accesses in flight before it and another after it.
fn program() -> String {
    let mut requests = Vec::new();
    for scope in Scope::ALL {
        for order in Order::ALL {
            let sync = format!("sync({order}, {scope})");
            requests.extend((*order != Order::Relaxed).then(|| format!("fence {order}, {scope}")));
            requests.push(format!("buffer_atomic_add v0, off, s[0:3], s4 {sync}"));
        }
        requests.push(format!("{LOAD} sync(seq_cst, {scope})"));
        requests.push(format!("{STORE} sync(relaxed, {scope})"));
        requests.push(format!("{STORE} sync(release, {scope})"));
    }
    for suffix in ["volatile", "nontemporal"] {
        requests.extend([LOAD, STORE].map(|access| format!("{access} {suffix}")));
    }
    let around = |(number, request): (usize, &String)| {
        let before = format!("buffer_load_dword v{}, off, s[0:3], s4\n{STORE}\nds_write_b32 v0, v0", 2 + number);
        format!("{before}\n{}\n{STORE}\n", request.replace("v1,", &format!("v{},", 100 + number)))
    };
    requests.iter().enumerate().map(around).collect::<String>() + "s_endpgm\n"
}

fn lowered(chip: &str, trim: bool) -> Fixed {
    fixed(&source(&program()), &options(chip), trim).unwrap_or_else(|error| panic!("{chip}: {error}"))
}

#[test]
fn what_is_lowered_is_machine_code_that_neither_a_second_repair_nor_trimming_changes() {
    for chip in CHIPS {
        let (plain, options) = (lowered(chip, false), Options { takes_pseudos: false, ..options(chip) });
        let text = String::from_utf8_lossy(&plain.bytes);
        assembled(&source(&text), &options);
        assert_eq!(second_repair(&plain, &options, false), None, "{chip}");
        assert_eq!(second_repair(&plain, &options, true), None, "{chip}");
    }
}

#[test]
fn a_workgroup_release_awaits_stores_only_if_a_wider_one_may_pass_them_on() {
    let waits_for_store = |chip, scope| {
        let text = format!("{STORE}\nfence release, workgroup\ns_barrier\n{STORE} sync(release, {scope})\ns_endpgm\n");
        let output = fixed(&source(&text), &options(chip), false).unwrap().bytes;
        String::from_utf8(output).unwrap().starts_with(&format!("{STORE}\ns_waitcnt vmcnt(0)\ns_barrier"))
    };
    assert!(waits_for_store("gfx900", "agent") && waits_for_store("gfx90a", "system"));
    assert!(!waits_for_store("gfx900", "workgroup") && !waits_for_store("gfx942", "agent"));
}

#[test]
fn an_impossible_request_is_refused_at_its_line() {
    let refusals = [
        (format!("{STORE} sync(acquire, agent)"), "a store can't be `acquire`"),
        (format!("{LOAD} sync(acq_rel, agent)"), "a load can't be `acq_rel`"),
        (format!("{LOAD} sync(acquire, galaxy)"), "unknown scope `galaxy`"),
        (format!("{LOAD} sync(acquire)"), "expected `sync(ORDER, SCOPE)`"),
        (format!("{LOAD} sync(acquire, agent"), "expected `sync(ORDER, SCOPE)`"),
        (format!("{LOAD} volatile volatile"), "`volatile` is given twice"),
        (format!("{LOAD} lds volatile").replace("v1, ", ""), "a copy between memory and LDS"),
        ("fence relaxed, agent".into(), "a fence can't be `relaxed`"),
        ("fence".into(), "expected `fence ORDER, SCOPE[, SPACE]`"),
        ("fence consume, agent".into(), "unknown ordering `consume`"),
        ("fence release, agent, private".into(), "unknown address space `private`"),
        ("v_mov_b32 v0, v1 sync(acquire, agent)".into(), "`v_mov_b32` is no load, store or atomic"),
        ("ds_swizzle_b32 v0, v1 volatile".into(), "`ds_swizzle_b32` is no load, store or atomic"),
        ("s_load_dword s4, s[0:1], 0 volatile".into(), "a scalar access"),
        ("ds_add_u32 v0, v1 volatile".into(), "only together with `sync"),
    ];
    for (line, message) in refusals {
        let error = fixed(&source(&format!("s_nop 0\n{line}\ns_endpgm\n")), &options("gfx900"), false).unwrap_err();
        assert!(error.line == Some(2) && error.to_string().contains(message), "{line}: {error}");
    }
    let target: Target = "gfx900".parse().unwrap();
    assert_eq!(Legalizer::new(&target, Mode::Wgp).err(), Some(Error::Mode("gfx900", Mode::Wgp)));
}

#[test]
#[ignore = "needs llvm-mc-22"]
fn llvm_assembles_what_is_lowered() {
    let complaint = |fixed: Fixed| {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, &fixed.bytes).unwrap();
        let chip = format!("-mcpu={}", fixed.assembly.module.target.processor.name);
        let done = Command::new("llvm-mc-22").args(["-triple=amdgcn-amd-amdhsa", &chip]).arg(file.path()).output();
        let done = done.expect("llvm-mc-22 is installed");
        (!done.status.success()).then(|| format!("{chip}: {}", String::from_utf8_lossy(&done.stderr)))
    };
    let all = CHIPS.into_iter().map(|chip| lowered(chip, false));
    assert_none(&Vec::from_iter(all.filter_map(complaint)));
}
