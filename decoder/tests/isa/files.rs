//! The cases of `accesses.txt` and `spellings.txt`.

use super::{assert_none, target};
use decoder::reg::Mode;
use decoder::{Access, Field, Inst, Kind, Operand, Role, Target};

/// Checks each case of a file: an instruction, then an indented line. `TARGET` lines set the target.
fn check(file: &str, outcome: impl Fn(&Target, &str) -> String) {
    let mut lines = file.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let (mut current, mut faults) = (None, Vec::new());
    while let Some(line) = lines.next() {
        if let Some(id) = line.strip_prefix("TARGET ") {
            current = Some(target(id));
            continue;
        }
        let (expected, found) = (lines.next().unwrap().trim(), outcome(&current.unwrap(), line));
        faults.extend((expected != found).then(|| format!("{line}\n    {found}\n  expected {expected}")));
    }
    assert_none(&faults);
}

fn describe(access: &Access) -> String {
    let marks = [
        (Mode::READ, "r"),
        (Mode::WRITE, "w"),
        (Mode::LOW_HALF, ".l"),
        (Mode::HIGH_HALF, ".h"),
        (Mode::INDEXED, "+m0"),
        (Mode::SECOND, "/2"),
    ];
    let mode: String = marks.iter().filter(|mark| access.mode.contains(mark.0)).map(|mark| mark.1).collect();
    let role = if access.role == Role::State { String::new() } else { format!("{:?} ", access.role) };
    let is_open = access.reach() != access.regs() && !access.mode.contains(Mode::INDEXED);
    let reach = if is_open { format!(" or {}", access.reach()) } else { String::new() };
    format!("{role}{}{reach} {mode}", access.regs())
}

#[test]
fn classes_and_accesses() {
    check(include_str!("accesses.txt"), |target, line| {
        let inst = Inst::parse(target, line).unwrap_or_else(|error| panic!("`{line}`: {error}"));
        let kind = (inst.kind() != Kind::Plain).then(|| format!("{:?}", inst.kind()));
        let traits = inst.traits().iter_names().map(|(name, _)| name.to_owned());
        let bytes = (inst.access_bytes() > 0).then(|| format!("{}B", inst.access_bytes()));
        let class: Vec<String> =
            [format!("{:?}", inst.unit())].into_iter().chain(kind).chain(traits).chain(bytes).collect();
        let accesses: Vec<String> = inst.accesses().iter().map(describe).collect();
        format!("{}: {}", class.join(" "), accesses.join(", ")).trim_end().to_owned()
    });
}

#[test]
fn spellings_and_refusals() {
    check(include_str!("spellings.txt"), |target, line| match Inst::parse(target, line) {
        Ok(inst) => inst.text(target).to_string(),
        Err(error) => format!("at `{}`: {error}", &line[error.span.clone()]),
    });
}

#[test]
fn constants_have_the_value_that_the_hardware_gives_them() {
    let target = target("gfx942");
    for (text, value) in [
        ("s_mov_b64 s[0:1], -1", u64::MAX),
        ("s_mov_b64 s[0:1], 0x80000000", 0x8000_0000),
        ("s_ashr_i64 s[0:1], 0x80000000, 1", 0xffff_ffff_8000_0000),
        ("s_movk_i32 s0, 0x8000", 0xffff_8000),
        ("v_rcp_f64 v[0:1], 2.5", 2.5f64.to_bits()),
        ("v_rcp_f32 v0, -4.0", (-4.0f32).to_bits().into()),
        ("v_rcp_f16 v0, 1.0", 0x3c00),
    ] {
        assert_eq!(Inst::parse(&target, text).unwrap().operand(Role::Src0), Some(Operand::Const(value)), "{text}");
    }
}

#[test]
fn a_field_changes_only_to_a_value_that_fits() {
    let target = target("gfx942");
    let load = Inst::parse(&target, "global_load_dword v0, v1, s[0:1] offset:8").unwrap();
    let with = |offset| load.with_field(&target, Field::Offset, offset).map(|inst| inst.text(&target).to_string());
    assert_eq!(with(-4096).as_deref(), Some("global_load_dword v0, v1, s[0:1] offset:-4096"));
    assert_eq!(with(4096), None);
    assert!(load.with_field(&target, Field::Dmask, 1).is_none());
}
