//! Listings assemble back to the same code, and stay right when lines are added.

use crate::support::{attempt, built, code, descriptor, fixture, listing, section};
use decoder::listing::Listing;
use decoder::object::CodeObject;
use decoder::{Inst, Module, Target, Unit};
use rand::{RngExt, SeedableRng};

fn module(file: &[u8]) -> Module {
    CodeObject::parse(file).unwrap().module().unwrap()
}

fn outline(module: &Module) -> Vec<(String, u64, bool, Target)> {
    module.functions.iter().map(|f| (f.name.clone(), f.range.end - f.range.start, f.is_entry, f.target)).collect()
}

#[test]
fn objects_that_llvm_wrote_come_back() {
    for name in ["shapes.hsaco", "stripped.hsaco"] {
        let file = std::fs::read(fixture("objects").join(name)).unwrap();
        let again = built("", listing(&file)).to_code_object().unwrap();
        for part in [".text", ".rodata", ".note"] {
            assert_eq!(section(&again, part), section(&file, part), "{name} {part}");
        }
    }
    for name in ["shapes.o", "stages.o", "header.o", "lines.o"] {
        let file = std::fs::read(fixture("objects").join(name)).unwrap();
        assert_eq!(outline(&built("", listing(&file)).module), outline(&module(&file)), "{name}");
    }
}

#[test]
fn added_lines_keep_every_address_on_its_target() {
    let source = format!(
        ".globl k, shared\n.type k,@function\nk:\n\
         s_getpc_b64 s[0:1]\na: MORE\ns_add_u32 s0, s0, (far-a)&4294967295\nMORE\ns_addc_u32 s1, s1, (far-a)>>32\n\
         s_getpc_b64 s[2:3]\nb: MORE\ns_add_u32 s2, s2, table@rel32@lo+(.+4-b)\ns_addc_u32 s3, s3, table@rel32@hi+(.+4-b)\n\
         s_getpc_b64 s[4:5]\nc: MORE\ns_add_u32 s4, s4, shared@gotpcrel32@lo+(.+4-c)\n\
         s_addc_u32 s5, s5, shared@gotpcrel32@hi+(.+4-c)\n\
         s_getpc_b64 s[6:7]\nd: s_sub_u32 s6, s6, d-k\ns_subb_u32 s7, s7, 0\n\
         s_getpc_b64 s[8:9]\ns_add_i32 s10, far, 4\nMORE\ns_cbranch_scc0 k\nfar: s_endpgm\n\
         {}.rodata\ntable: .long 1, 2\n.data\nshared: .quad far\n",
        descriptor("k", "")
    );
    let build = |more| built("gfx900", source.replace("MORE", more)).to_code_object().unwrap();
    let edited = listing(&build("s_nop 7")).replace("\ts_nop 7", "s_nop 7\ns_nop 6");
    let (found, expected) = (built("", edited).to_code_object().unwrap(), build("s_nop 7\ns_nop 6"));
    for part in [".text", ".rodata", ".data", ".rela.dyn"] {
        assert_eq!(section(&found, part), section(&expected, part), "{part}");
    }
}

#[test]
fn any_bytes_after_the_end_come_back() {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(2);
    for target in ["gfx600", "gfx803", "gfx942", "gfx1010", "gfx1100", "gfx1250"] {
        let junk: String = (0..2000).map(|_| format!(".long {}\n", rng.random::<u32>())).collect();
        let assembly = built(target, format!("s_endpgm\n{junk}.byte 1"));
        let text = listing(&assembly.to_code_object().unwrap());
        assert_eq!(built("", text).module.sections[0].bytes, assembly.module.sections[0].bytes, "{target}");
    }
}

#[test]
fn descriptor_with_reserved_bits_comes_back_as_data() {
    let text = ".globl k, k.kd\n.type k,@function\nk: s_endpgm\n.rodata\n.type k.kd,@object\n\
                k.kd: .quad 0, 0, k@rel64+16\n.fill 10, 4, 0x40000\n.size k.kd, 64";
    let assembly = built("gfx900", text);
    let again = built("", listing(&assembly.to_code_object().unwrap()));
    assert!(again.module.functions[0].descriptor.is_some());
    assert_eq!(again.module.functions[0].descriptor, assembly.module.functions[0].descriptor);
}

#[test]
fn lines_are_in_llvms_spelling() {
    let assembly = built("gfx942", "\"a\x1bb\": l: V_MOV_B32 v0, 1\ns_branch l\n.long -1\n.globl \"a\x1bb\"");
    let mut text = Vec::new();
    Listing::of_module(&assembly.module).write_function(0, &mut text).unwrap();
    let text = String::from_utf8(text).unwrap();
    let lines: Vec<_> = text.lines().map(|line| line.split("//").next().unwrap().trim_end()).collect();
    let label = format!(".L{:x}", assembly.module.sections[0].address);
    let body = [
        "\"a?b\":",
        &format!("{label}:"),
        "\tv_mov_b32_e32 v0, 1",
        &format!("\ts_branch {label}"),
        "\t.long 0xffffffff",
        "\t.size \"a?b\", .-\"a?b\"",
    ];
    assert!(lines.ends_with(&body), "{text}");
    assert_eq!(Inst::parse(&assembly.module.target, body[2].trim()).unwrap().words(), &code(&assembly)[..1]);
}

#[test]
fn an_address_keeps_its_number_and_its_relocation_must_stay_beside_it() {
    let source = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, f@rel32@lo+4\ns_addc_u32 s1, s1, f@rel32@hi+12\n\
                  .fill 30, 4, 0xbf800000\nf: s_endpgm";
    let text = listing(&built("gfx900", source).to_code_object().unwrap());
    assert!(text.contains("\ts_add_u32 s0, s0, 0x88 ") && text.contains("\ts_addc_u32 s1, s1, lit(0x0) "), "{text}");
    let parted = attempt("", text.replace("\t.reloc", "s_nop 0\n.reloc")).unwrap_err();
    assert!(parted.to_string().contains("must follow its instruction directly"), "{parted}");
}

#[test]
fn encodings_that_llvm_22_does_not_write_come_back() {
    let later = built("", ".amdgcn_target \"amdgpu11.00-amd-amdhsa-unknown-gfx1100\"\nv_mul_lo_u32 v0, v1, v2");
    assert_eq!(code(&later), [0xd72c_0000, 0x0202_0501]);
    let tensor = built("gfx1250", ".long 0xd0710001, 0x7c000000, 0x7c7c0400\ns_endpgm");
    for assembly in [later, tensor] {
        assert_eq!(code(&built("", listing(&assembly.to_code_object().unwrap()))), code(&assembly));
    }
}

#[test]
fn vgpr_banks_are_shown_up_to_the_next_branch() {
    let assembly = built("gfx1250", "l: s_set_vgpr_msb 0x40\nv_mov_b32 v1, 0\ns_cbranch_scc0 l\nv_mov_b32 v2, 0");
    let text = listing(&assembly.to_code_object().unwrap());
    assert!(text.contains("v_mov_b32_e32 v1 /*v257*/, 0") && text.contains("v_mov_b32_e32 v2, 0"), "{text}");
}

#[test]
fn any_instruction_that_executes_is_listed_so_that_it_assembles() {
    let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(3);
    for name in ["gfx600", "gfx803", "gfx90a", "gfx950", "gfx1010", "gfx1100", "gfx1200", "gfx1250"] {
        let (target, mut source) = (name.parse().unwrap(), ".type k,@function\nk:\n".to_owned());
        for opcode in decoder::isa::opcodes(&target).flat_map(|opcode| [opcode; 6]) {
            let Some(inst) = opcode.instance(&mut |choices| rng.random_range(0..choices)) else { continue };
            let mut words = inst.words().to_vec();
            words[rng.random_range(0..inst.words().len())] ^= 1 << rng.random_range(0..32);
            let flipped = Inst::decode(&target, &Vec::from_iter(words.iter().flat_map(|word| word.to_le_bytes())));
            // After a jump, the listing doubts whatever follows.
            let flipped = flipped.ok().filter(|it| !matches!(it.unit(), Unit::Control | Unit::Salu));
            source.extend(flipped.iter().flat_map(Inst::words).map(|word| format!(".long {word}\n")));
        }
        let text = listing(&built(name, source + "s_endpgm\n.size k, .-k").to_code_object().unwrap());
        assert!(text.matches(".long").count() < text.lines().count() / 3, "{name}");
        built("", text);
    }
}

#[test]
fn a_kernel_that_preloads_has_a_prologue_only_where_firmware_skips_one() {
    for (target, more, has_prologue) in [("gfx942", ".amdhsa_accum_offset 4", true), ("gfx1250", "", false)] {
        let preload =
            format!("{more}\n.amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_user_sgpr_kernarg_preload_length 2");
        let source = format!(".globl k\nk: .fill 70, 4, 0xbf800000\ns_endpgm\n{}", descriptor("k", &preload));
        assert_eq!(listing(&built(target, source).to_code_object().unwrap()).contains(".org"), has_prologue);
    }
}
