//! Every opcode against LLVM 22's assembler and disassembler.

use super::{assert_none, hex, instances, name, target};
use decoder::isa::opcodes;
use decoder::{Feature, Generation, Inst, Kind, Operand, Role, Target};
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// One of each set of processors that have the same rows.
const TARGETS: &[&str] = &[
    "gfx600",
    "gfx700",
    "gfx803",
    "gfx810",
    "gfx900",
    "gfx906",
    "gfx908",
    "gfx90a",
    "gfx942",
    "gfx950",
    "gfx1010",
    "gfx1013 wave64",
    "gfx1030",
    "gfx1100",
    "gfx1151 wave64",
    "gfx1200",
    "gfx1201 wave64",
    "gfx1250",
    "gfx1251",
];

struct Llvm {
    target: Target,
    /// The path of its files, without an extension.
    stem: PathBuf,
}

impl Llvm {
    fn new(test: &str, target: Target) -> Llvm {
        Llvm { target, stem: Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("isa-{test}-{target}")) }
    }

    fn command(&self, tool: &str) -> Command {
        let wave = if self.target.is_wave64() { 64 } else { 32 };
        let halves = if self.target.generation() >= Generation::Gfx11 { ",+real-true16" } else { "" };
        let mut command = Command::new(tool);
        command.arg(format!("--mcpu={}", self.target)).arg(format!("--mattr=+wavefrontsize{wave}{halves}"));
        command
    }

    /// Runs llvm-mc on the lines, each after a label with its number.
    fn mc(&self, lines: &[String], options: &[&str]) -> Output {
        let source = self.stem.with_extension("s");
        let text: String = lines.iter().enumerate().map(|(index, line)| format!(".L{index}: {line}\n")).collect();
        std::fs::write(&source, text).unwrap();
        self.command("llvm-mc-22").arg("--triple=amdgcn-amd-amdhsa").args(options).arg(source).output().unwrap()
    }

    /// The words of each line, or the error.
    fn assemble(&self, lines: &[String]) -> Vec<Result<Vec<u32>, String>> {
        let output = self.mc(lines, &["--show-encoding"]);
        let mut results = vec![Err("no output".to_owned()); lines.len()];
        let mut index = 0;
        for line in String::from_utf8_lossy(&output.stdout).lines() {
            if let Some(number) = line.strip_prefix(".L").and_then(|label| label.strip_suffix(':')) {
                index = number.parse().unwrap();
            } else if let Some((_, list)) = line.split_once("encoding: [") {
                let byte = |text: &str| u8::from_str_radix(text.trim_start_matches("0x").trim_end_matches(']'), 16);
                let bytes: Vec<u8> = list.split(',').map(|text| byte(text).unwrap_or(0)).collect();
                results[index] = Ok(bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect());
            }
        }
        for line in String::from_utf8_lossy(&output.stderr).lines() {
            if let Some((place, cause)) = line.split_once(": error: ") {
                results[place.rsplit(':').nth(1).unwrap().parse::<usize>().unwrap() - 1] = Err(cause.to_owned());
            }
        }
        results
    }

    /// What llvm-objdump prints for each instruction, when they follow one another.
    fn disassemble(&self, code: &[Inst]) -> Vec<String> {
        let data = |inst: &Inst| format!(".long 0x{}", hex(inst.words()).replace(' ', ", 0x"));
        let object = self.stem.with_extension("o");
        self.mc(&code.iter().map(data).collect::<Vec<_>>(), &["--filetype=obj", "-o", object.to_str().unwrap()]);
        let output = self.command("llvm-objdump-22").arg("-dz").arg(object).output().unwrap();
        let listing = String::from_utf8_lossy(&output.stdout);
        let lines = listing.lines().filter_map(|line| line.strip_prefix('\t')?.rsplit_once("// "));
        let texts: Vec<String> = lines.map(|(text, _)| text.trim_end().to_owned()).collect();
        assert_eq!(texts.len(), code.len(), "{}", String::from_utf8_lossy(&output.stderr));
        texts
    }
}

/// Where llvm-mc refuses or changes what the hardware can do: the start of a processor's name, and the pieces that
/// such a text has. docs/isa-tables.md gives the reasons.
const DIFFERENCES: &[(&str, &[&str])] = &[
    ("gfx", &["lit("]),
    ("gfx125", &["v_dual", "neg("]),
    ("gfx9", &["atomic", "_f64", " a[", "sc1"]),
    ("gfx", &["_f64", "|0x"]),
    ("gfx", &["_f64", "neg(0x"]),
    ("gfx", &["16", "0.15915494"]),
    ("gfx1", &["v_align", "0.15915494"]),
    ("gfx12", &["_b96 ttmp"]),
    ("gfx6", &["v_cvt_f32_f16_e64"]),
    ("gfx7", &["v_cvt_f32_f16_e64"]),
    ("gfx9", &["global_atomic_add_f32 a"]),
    ("gfx9", &["global_atomic_pk_add_f16 a"]),
    ("gfx", &["image_gather4", "tfe", "d16"]),
    ("gfx", &["TH_ATOMIC_NT_RETURN", "SCOPE_SYS"]),
    ("gfx9", &["8_sdwa", "sext("]),
    ("gfx125", &["v_dual_dot2acc"]),
    ("gfx125", &["tensor_stop "]),
    ("gfx1", &["v_fma_mix", "0x"]),
];

/// The same for what the tables have from LLVM 23, and LLVM 22 lacks or spells in another way.
const NEW_IN_LLVM_23: &[(&str, &[&str])] = &[
    ("gfx1", &[",vcc_hi]"]),
    ("gfx12", &["s_", "prefetch", "th:"]),
    ("gfx12", &["s_", "prefetch", "scope:"]),
    ("gfx12", &["s_", "prefetch", " nv"]),
    ("gfx12", &["s_atc_probe", "th:"]),
    ("gfx12", &["s_atc_probe", "scope:"]),
    ("gfx12", &["s_atc_probe", " nv"]),
    ("gfx125", &["_bf16_e64", " clamp"]),
    ("gfx125", &["_bf16_e64", " mul:"]),
    ("gfx125", &["_bf16_e64", " div:"]),
    ("gfx125", &["v_ashr_pk_"]),
    ("gfx1251", &["v_pk_", "64 v["]),
    ("gfx1251", &["v_wmma_f64"]),
];

fn differs_on_purpose(target: &Target, text: &str) -> bool {
    let applies = |(processors, pieces): &(&str, &[&str])| {
        target.processor.name.starts_with(processors) && pieces.iter().all(|piece| text.contains(piece))
    };
    DIFFERENCES.iter().chain(NEW_IN_LLVM_23).any(applies)
}

fn has_scalar_packed_f32(target: &Target, inst: &Inst) -> bool {
    let is_scalar = |role| match inst.operand(role) {
        Some(Operand::Regs(regs)) => !regs.first.is_vector(),
        source => matches!(source, Some(Operand::Null | Operand::Other)),
    };
    let is_packed_f32 = inst.mnemonic().starts_with("v_pk_") && inst.mnemonic().ends_with("_f32");
    target.has(Feature::SingleScalarPair)
        && is_packed_f32
        && [Role::Src0, Role::Src1, Role::Src2].into_iter().any(is_scalar)
}

fn compare(target: Target) -> Vec<String> {
    let llvm = Llvm::new("opcodes", target);
    let text = |inst: &Inst| inst.text(&target).to_string();
    let lines: Vec<String> =
        instances(&target).iter().map(text).filter(|line| !differs_on_purpose(&target, line)).collect();
    let (mut faults, mut agreed) = (Vec::new(), Vec::new());
    for (line, theirs) in lines.iter().zip(llvm.assemble(&lines)) {
        let ours = Inst::parse(&target, line).unwrap();
        match theirs {
            Ok(words) if words == ours.words() => agreed.push(ours),
            // LLVM refuses a selection that the chip ignores in a scalar source, and which aiter's kernels have.
            Err(cause) if cause.contains("op_sel") && has_scalar_packed_f32(&target, &ours) => {}
            theirs => {
                let theirs = theirs.map_or_else(|error| error, |words| hex(&words));
                faults.push(format!("`{line}`\n  ours: {}\n  LLVM: {theirs}", hex(ours.words())));
            }
        }
    }
    if target.generation() >= Generation::Gfx8 {
        // llvm-objdump names branch targets, and remembers VGPR banks.
        agreed.retain(|inst| !matches!(inst.kind(), Kind::Branch | Kind::BranchIf(_) | Kind::Call | Kind::SetVgprMsb));
        let printed = agreed.iter().zip(llvm.disassemble(&agreed));
        let (code, theirs): (Vec<&Inst>, Vec<String>) = printed.filter(|(inst, theirs)| text(inst) != *theirs).unzip();
        for ((inst, theirs), again) in code.iter().zip(&theirs).zip(llvm.assemble(&theirs)) {
            // Ours assembles back to these bytes. LLVM's text is no standard where it doesn't.
            if again.is_ok_and(|words| words == inst.words()) {
                faults.push(format!("{}\n  ours: {}\n  LLVM: {theirs}", hex(inst.words()), text(inst)));
            }
        }
        assert!(code.len() * 50 < agreed.len(), "{} texts differ on {}", code.len(), name(&target));
    }
    faults.into_iter().map(|fault| format!("{}: {fault}", name(&target))).collect()
}

#[test]
#[ignore = "needs llvm-mc-22 and llvm-objdump-22"]
fn every_opcode_has_llvms_bytes_and_text() {
    assert_none(&TARGETS.iter().flat_map(|id| compare(target(id))).collect::<Vec<_>>());
}

#[test]
#[ignore = "needs llvm-mc-22 and llvm-objdump-22"]
fn every_operand_is_in_the_vgpr_bank_that_llvm_says() {
    let target = target("gfx1250");
    let mut faults = Vec::new();
    // Each of the four slots gets a bank of its own.
    for banks in [0b00_11_10_01, 0b01_00_11_10] {
        let mut code = vec![Inst::parse(&target, &format!("s_set_vgpr_msb {banks}")).unwrap()];
        let plain = opcodes(&target).filter_map(|opcode| opcode.instance(&mut |_| 0));
        let plain = plain.filter(|inst| !differs_on_purpose(&target, &inst.text(&target).to_string()));
        code.extend(plain.filter(|inst| inst.accesses().iter().any(|access| access.regs().first.is_vgpr())));
        for (mut inst, theirs) in code.iter().copied().zip(Llvm::new("banks", target).disassemble(&code)).skip(1) {
            inst.apply_vgpr_msb(banks);
            let ours = inst.text(&target).to_string();
            faults.extend((ours != theirs).then(|| format!("{}\n  ours: {ours}\n  LLVM: {theirs}", hex(inst.words()))));
        }
    }
    assert_none(&faults);
}
