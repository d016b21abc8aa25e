//! Decoding, printing, parsing and encoding against each other, and against noise.

use super::{assert_none, bytes, hex, instances, name, seeded, target};
use decoder::isa::{DecodeError, opcodes};
use decoder::reg::Mode;
use decoder::target::PROCESSORS;
use decoder::{Inst, Kind, Reg, Role, Target, Traits, Unit, WaveSize};
use rand::RngExt;
use rand::seq::IndexedRandom;

fn all_targets() -> impl Iterator<Item = Target> {
    let waves = |target: Target| [WaveSize::Wave32, WaveSize::Wave64].map(|wave| target.with_wave(wave).ok());
    PROCESSORS.iter().map(Target::new).flat_map(waves).flatten()
}

/// What analyses take for granted of any instruction.
fn broken_promise(inst: &Inst) -> Option<&'static str> {
    let has = |role| inst.accesses().iter().any(|access| access.role == role);
    let reads_exec = inst.accesses().iter().any(|access| {
        (access.role, access.regs().first, access.mode) == (Role::State, Reg::EXEC_LO, Mode::READ | Mode::IMPLICIT)
    });
    let is_vector = !matches!(inst.unit(), Unit::Salu | Unit::Control | Unit::Smem);
    let is = |traits| inst.traits().intersects(traits);
    let is_sound = |access: &decoder::Access| {
        (access.reads() || access.writes())
            && access.regs().count > 0
            && usize::from(access.reach().end()) <= Reg::COUNT
    };
    let broken = [
        (!inst.accesses().iter().all(is_sound), "an access touches real registers"),
        (is_vector && !reads_exec && !matches!(inst.kind(), Kind::ReadLane | Kind::WriteLane), "lanes obey EXEC"),
        (
            is(Traits::LOAD) && !is(Traits::STORE | Traits::TO_LDS) && inst.operand(Role::Dst).is_none(),
            "a load has a result",
        ),
        (is(Traits::TO_LDS | Traits::PREFETCH) && has(Role::Dst), "a copy or prefetch has no result"),
        (is(Traits::STORE) && !is(Traits::ATOMIC) && has(Role::Dst), "a store has no result"),
        (is(Traits::ATOMIC) && !inst.traits().contains(Traits::LOAD | Traits::STORE), "an atomic loads and stores"),
        (is(Traits::MFMA | Traits::WMMA) != inst.matrix().is_some(), "a matrix instruction has a shape"),
        (
            is(Traits::CMPX) && !inst.accesses().iter().any(|a| a.writes() && a.regs().first == Reg::EXEC_LO),
            "cmpx writes EXEC",
        ),
    ];
    broken.into_iter().find(|(is_broken, _)| *is_broken).map(|(_, promise)| promise)
}

fn round_trip(target: &Target, inst: &Inst) -> Result<(), String> {
    let text = inst.text(target).to_string();
    let decoded = Inst::decode(target, &bytes(inst.words())).map_err(|error| error.to_string())?;
    if decoded.text(target).to_string() != text || decoded.accesses() != inst.accesses() {
        return Err(format!("decodes as {decoded:?}"));
    }
    let parsed = Inst::parse(target, &text).map_err(|error| error.cause)?;
    // Where a pair fits both of gfx1250's encodings, the text means the short one.
    let is_shorter_pair = inst.traits().contains(Traits::DUAL) && parsed.size() < inst.size();
    if !(is_shorter_pair || parsed.text(target).to_string() == text && parsed.accesses() == inst.accesses()) {
        return Err(format!("parses as {parsed:?}"));
    }
    if Inst::decode(target, &bytes(inst.words())[..inst.size() as usize - 1]).is_ok() {
        return Err("decodes without its last byte".to_owned());
    }
    broken_promise(inst).map_or(Ok(()), |promise| Err(format!("breaks `{promise}`: {:?}", inst.accesses())))
}

#[test]
fn every_opcode_of_every_target_round_trips() {
    let mut faults = Vec::new();
    for target in all_targets() {
        assert!(opcodes(&target).count() > 1000, "{}", name(&target));
        for inst in instances(&target) {
            faults.extend(round_trip(&target, &inst).err().map(|fault| format!("{}: {inst:?} {fault}", name(&target))));
        }
    }
    assert_none(&faults);
}

#[test]
fn any_bytes_decode_soundly_or_are_refused() {
    let (mut faults, mut decoded) = (Vec::new(), 0);
    for target in all_targets() {
        let mut random = seeded(&target);
        for _ in 0..4000 {
            // Sparse bits make more instructions than even ones.
            let mut words: [u32; 5] = std::array::from_fn(|_| random.random::<u32>() & random.random::<u32>());
            words[0] = words[0] >> 8 | random.random::<u32>() << 24;
            let Ok(inst) = Inst::decode(&target, &bytes(&words)) else { continue };
            decoded += 1;
            assert_eq!(inst.words(), &words[..inst.words().len()]);
            let text = inst.text(&target).to_string();
            let parsed = Inst::parse(&target, &text).ok().filter(|parsed| parsed.same_opcode(&inst));
            let changed = parsed.is_some_and(|parsed| parsed.accesses() != inst.accesses());
            let fault = broken_promise(&inst).or(changed.then_some("its text has the same accesses"));
            faults.extend(
                fault.map(|fault| format!("{}: `{text}` {} breaks `{fault}`", name(&target), hex(inst.words()))),
            );
        }
    }
    assert!(decoded > 100_000, "{decoded}");
    assert_none(&faults);
}

#[test]
fn damaged_text_is_parsed_or_refused_with_a_place() {
    const PIECES: &[&str] = &[
        "",
        " ",
        ",",
        ":",
        "::",
        "[",
        "]",
        "(",
        ")",
        "|",
        "-",
        ".",
        ".h",
        "/*",
        "é",
        "\0",
        "0x",
        "1e999",
        "65536",
        "4294967296",
        "-9223372036854775808",
        "99999999999999999999",
        "v[255:300]",
        "s[0:127]",
        "null",
        "off",
        "lit64(",
    ];
    for target in ["gfx700", "gfx950", "gfx1030 wave64", "gfx1200", "gfx1250"].map(target) {
        let mut random = seeded(&target);
        for inst in instances(&target) {
            let mut text = inst.text(&target).to_string();
            let start = random.random_range(inst.mnemonic().len() - 1..=text.len());
            let end = random.random_range(start..=text.len().min(start + 6));
            text.replace_range(start..end, PIECES.choose(&mut random).unwrap());
            if let Err(error) = Inst::parse(&target, &text) {
                assert!(text.get(error.span.clone()).is_some() && !error.cause.is_empty(), "`{text}`: {error:?}");
            }
        }
    }
}

#[test]
fn short_and_unknown_code_are_told_apart() {
    let target = target("gfx942");
    let decode = |words: &[u32]| Inst::decode(&target, &bytes(words)).map(|inst| inst.size());
    assert_eq!(decode(&[]), Err(DecodeError::Truncated));
    assert_eq!(decode(&[0x7e00_02ff]), Err(DecodeError::Truncated));
    assert_eq!(decode(&[0x7e00_02ff, 7]), Ok(8));
    assert_eq!(decode(&[0xffff_ffff, 0]), Err(DecodeError::Unknown(0xffff_ffff)));
}
