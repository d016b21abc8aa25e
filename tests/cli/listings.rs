//! Text from other tools gives the findings of the code object that it came from.

use crate::{Desk, Run};

/// A function, and a kernel that lacks a wait for a load on one of two paths and calls the function.
const CODE: &str = "\
.amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"
.type _Z5twicePKf,@function
_Z5twicePKf:
    s_waitcnt vmcnt(0) expcnt(0) lgkmcnt(0)
    v_add_f32 v0, v0, v0
    s_setpc_b64 s[30:31]
.size _Z5twicePKf, .-_Z5twicePKf
.p2align 8
.globl _Z5scaleILi3EEvPfi
.type _Z5scaleILi3EEvPfi,@function
_Z5scaleILi3EEvPfi:
    global_load_dword v1, v0, s[0:1]
    s_cbranch_scc1 .LBB1_2
    s_waitcnt vmcnt(0)
.LBB1_2:
    v_mul_f32 v0, 0x40400000, v1
    s_nop 0
    s_nop 0
    s_getpc_b64 s[2:3]
    s_add_u32 s2, s2, _Z5twicePKf@rel32@lo+4
    s_addc_u32 s3, s3, _Z5twicePKf@rel32@hi+12
    s_swappc_b64 s[30:31], s[2:3]
    s_endpgm
.size _Z5scaleILi3EEvPfi, .-_Z5scaleILi3EEvPfi
.rodata
.p2align 6
.amdhsa_kernel _Z5scaleILi3EEvPfi
.amdhsa_next_free_vgpr 4
.amdhsa_next_free_sgpr 32
.amdhsa_accum_offset 4
.end_amdhsa_kernel
";

const NAMES: [(&str, &str); 2] =
    [("_Z5twicePKf", "twice(float const*)"), ("_Z5scaleILi3EEvPfi", "void scale<3>(float*, int)")];

/// An instruction of the code object, in the terms of a listing.
struct Line {
    /// The demangled name of its function, and its offset there.
    function: &'static str,
    offset: u64,
    address: u64,
    text: String,
    words: String,
}

/// A desk with the code object `k.hsaco`, and its instructions without the padding.
fn object() -> (Desk, Vec<Line>) {
    let desk = Desk::with("k.s", CODE);
    desk.run("asm k.s -o k.hsaco").exits(0);
    let mut lines = Vec::new();
    for (symbol, function) in NAMES {
        let listing = desk.run(&format!("disasm k.hsaco --kernel {symbol}")).out;
        let mut start = None;
        for (text, comment) in listing.lines().filter_map(|line| line.split_once("// ")) {
            let (address, words) = comment.split_once(": ").unwrap();
            let address = u64::from_str_radix(address, 16).unwrap();
            let text = if text.contains("s_cbranch") { "s_cbranch_scc1 1" } else { text.trim() }.to_owned();
            lines.push(Line {
                function,
                offset: address - *start.get_or_insert(address),
                address,
                text,
                words: words.into(),
            });
        }
    }
    (desk, lines)
}

fn objdump(lines: &[Line]) -> String {
    let line = |Line { function, offset, address, text, words }: &Line| {
        let symbol = if *offset == 0 { format!("\t\t...\n\n{address:016x} <{function}>:\n") } else { String::new() };
        format!("{symbol}; a line of source\n\t{text:50} // {address:012X}: {words}\n")
    };
    "\nk.hsaco:\tfile format elf64-amdgpu\n\nDisassembly of section .text:\n".to_owned()
        + &String::from_iter(lines.iter().map(line))
}

/// With the literals that older disassemblers print as if they were inline constants.
fn gdb(lines: &[Line], has_encodings: bool) -> String {
    let line = |Line { function, offset, address, text, words }: &Line| {
        let heading =
            format!("End of assembler dump.\n(gdb) disassemble\nDump of assembler code for function {function}:\n");
        let bytes = words.split(' ').flat_map(|word| u32::from_str_radix(word, 16).unwrap().to_le_bytes());
        let bytes = String::from_iter(bytes.filter(|_| has_encodings).map(|byte| format!("{byte:02x} ")));
        let text = text.replace("lit(0xffffffff)", "-1").replace("scc1 1", "scc1 1  # 0x7f00 <f(int)+16>");
        let (heading, arrow) = (if *offset == 0 { &*heading } else { "" }, if *offset == 8 { "=>" } else { "  " });
        format!("{heading}{arrow} {:#018x} <+{offset}>:\t{bytes}\t{text}\n", 0x7ffd_fc57_0000 + address)
    };
    lines.iter().map(line).collect()
}

const MESA: &str = "\
shader: MESA_SHADER_COMPUTE
workgroup-size: 64, 1, 1
After lowering to hw instructions:
BB0
/* logical preds: / linear preds: / kind: uniform, top-level, */
\ts_waitcnt imm:0
\ts_endpgm

Compute Shader
disasm:
BB0:
\tglobal_load_dword v1, v0, s[0:1]      ; dc308000 01000000
\ts_cbranch_scc1 BB2                    ; bf850001
BB1:
\ts_waitcnt vmcnt(0)                    ; bf8c3f70
BB2:
\tv_cndmask_b32_e32 v2, v0, v1, vcc     ; 02040300
\ts_nop 0                               ; bf800000
\t(then repeated 2 times)
\ts_endpgm                              ; bf810000

/* constant data */
[000000] 3f800000 40000000
";

fn verify(desk: &Desk, text: impl Into<Vec<u8>>) -> Run {
    desk.pipe("verify - --target gfx942 --format json", text)
}

fn assert_same(desk: &Desk, text: &str) {
    let run = verify(desk, text).exits(1);
    assert_eq!(run.findings(), desk.run("verify k.hsaco --format json").findings());
    let line = run.json()["kernels"][1]["faults"][0]["line"].as_u64().unwrap();
    assert!(text.lines().nth(line as usize - 1).unwrap().contains("v_mul_f32"), "{line} in\n{text}");
    assert_eq!(run.json()["kernels"][0]["instructions"], 3);
    assert_eq!(run.column("name"), NAMES.map(|(_, name)| name));
}

#[test]
fn llvm_objdump() {
    let (desk, lines) = object();
    let listing = objdump(&lines);
    assert_same(&desk, &listing);
    assert_same(&desk, &listing.replace('\n', "\r\n").replace('\t', "        "));
    // The encoding counts, and not the text.
    assert_same(&desk, &listing.replace("s_waitcnt vmcnt(0) ", "s_waitcnt lgkmcnt(0)"));
    desk.put("k.txt", &listing);
    desk.run("verify k.txt --target gfx942").prints(&["--> k.txt:24: void scale<3>(float*, int)+0x10"]);
    desk.run("fix k.txt --target gfx942 -o fixed.s").exits(0);
    desk.run("verify fixed.s").exits(0);
    desk.run("fix k.txt --target gfx942 -o k.txt").refuses(&["k.txt"]);
    desk.run("fix k.txt --target gfx942 -o fixed.hsaco").refuses(&["a listing lacks"]);
}

#[test]
fn llvm_objdump_of_other_versions() {
    let (desk, lines) = object();
    let listing = objdump(&lines);
    assert_same(&desk, &listing.replace(" <", " ").replace(">:", ":"));
    let later = listing.replace("amdgpu\n", "amdgpu\n\t.amdgcn_target \"amdgpu-amd-amdhsa-unknown-gfx942\"\n");
    assert_same(&desk, &later);
    assert_eq!(desk.pipe("verify - --format json", &*later).exits(1).column("target"), ["gfx942"; 2]);
    desk.pipe("verify - --target gfx950", later).refuses(&["for gfx942, not gfx950"]);
}

/// Each work-item writes the word of LDS that its x and y give, and after `barrier` reads that of the next row. The
/// kernel's first argument moves them all.
fn exchange(barrier: &str) -> String {
    format!(
        ".amdgcn_target \"amdgcn-amd-amdhsa--gfx942:xnack-\"\n.globl k\n.p2align 8\n.type k,@function\nk:\n\
         s_load_dword s4, s[0:1], 0\nv_and_b32 v1, 0x3ff, v0\nv_bfe_u32 v2, v0, 10, 10\nv_lshl_or_b32 v1, v2, 6, v1\n\
         v_xor_b32 v2, 64, v1\ns_waitcnt lgkmcnt(0)\nv_lshl_add_u32 v3, v1, 2, s4\nv_lshl_add_u32 v2, v2, 2, s4\n\
         ds_write_b32 v3, v1\ns_waitcnt lgkmcnt(0)\n{barrier}\nds_read_b32 v2, v2\ns_waitcnt lgkmcnt(0)\n\
         global_store_dword v1, v2, s[0:1]\ns_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel k\n{EXCHANGE_DIRECTIVES}\
         .end_amdhsa_kernel\n.amdgpu_metadata\n---\namdhsa.version: [1, 2]\namdhsa.target: amdgcn-amd-amdhsa--gfx942\n\
         amdhsa.kernels:\n  - {{.name: k, .symbol: k.kd, .reqd_workgroup_size: [64, 2, 1], .max_flat_workgroup_size: 128,\n     \
         .kernarg_segment_size: 4, .kernarg_segment_align: 4, .group_segment_fixed_size: 0, .wavefront_size: 64,\n     \
         .private_segment_fixed_size: 0, .sgpr_count: 8, .vgpr_count: 4}}\n...\n.end_amdgpu_metadata\n"
    )
}

const EXCHANGE_DIRECTIVES: &str = ".amdhsa_next_free_vgpr 4\n.amdhsa_next_free_sgpr 8\n.amdhsa_accum_offset 4\n\
    .amdhsa_user_sgpr_kernarg_segment_ptr 1\n.amdhsa_system_vgpr_workitem_id 1\n";

/// The lines that have an instruction, of what `disasm` prints with these arguments.
fn rows_of(desk: &Desk, arguments: &str) -> String {
    let own = desk.run(&format!("disasm {arguments}")).out;
    own.split_inclusive('\n').filter(|line| line.contains(" // ")).collect()
}

fn objdump_of_k(rows: &str) -> String {
    format!("k.hsaco: file format elf64-amdgpu\nDisassembly of section .text:\n<k>:\n{rows}")
}

#[test]
fn the_y_id_is_seen_in_a_copy_of_the_packed_ids() {
    let copied = exchange("").replace("v_bfe_u32 v2, v0,", "v_mov_b32 v3, v0\nv_bfe_u32 v2, v3,");
    let desk = Desk::with("k.s", copied.replace("v_and_b32 v1, 0x3ff, v0", "v_mbcnt_lo_u32_b32 v1, -1, 0"));
    desk.run("asm k.s -o k.hsaco").exits(0);
    let rows = rows_of(&desk, "k.hsaco --kernel k");
    desk.pipe("verify - --target gfx942:xnack-", objdump_of_k(&rows)).exits(0).prints(&["left to `run`"]);
}

#[test]
fn a_kernel_with_no_descriptor_has_the_findings_in_lds_that_its_code_shows() {
    for (barrier, code) in [("s_barrier", 0), ("", 1)] {
        let desk = Desk::with("k.s", exchange(barrier));
        desk.run("asm k.s -o k.hsaco").exits(0);
        let expected = desk.run("verify k.hsaco --format json").exits(code).findings();
        let rows = rows_of(&desk, "k.hsaco --kernel k");
        let verify = |text: &str, options: &str| desk.pipe(&format!("verify - --target gfx942:xnack- {options}"), text);
        let listing = objdump_of_k(&rows);
        let explorer = format!("k(int):\n{rows}{}", stray_metadata("k(int)", 128));
        for text in [&listing, &explorer] {
            assert_eq!(verify(text, "--workgroup 64,2 --format json").exits(code).findings(), expected);
            // With no shape the ids are unknown, which gives neither an error nor a proof.
            let unshaped = verify(text, "--summary").exits(0);
            unshaped.prints(if code == 1 { &["left to `run`", "this text has no kernel descriptor"] } else { &[] });
        }
        // Bare assembly gets the y id too.
        let bare = rows.replace("s_load_dword s4, s[0:1], 0x0", "s_mov_b32 s4, 0");
        verify(&bare, "--workgroup 64,2").exits(code);
        let descriptor = format!("Disassembly of section .rodata:\n<k.kd>:\n.amdhsa_kernel k\n{EXCHANGE_DIRECTIVES}");
        let shown = verify(&format!("{listing}{descriptor}.end_amdhsa_kernel\n"), "--workgroup 64,2 --format json");
        assert_eq!((shown.findings(), &shown.json()["totals"]["assumptions"]), (expected, &0.into()));
    }
}

#[test]
fn a_fault_that_the_descriptor_may_rule_out_is_no_error() {
    let verify = |code: &str| {
        let desk = Desk::with("k.s", format!(".p2align 8\n{code}\ns_endpgm\n"));
        let rows = rows_of(&desk, "k.s --target gfx1100");
        desk.pipe("verify - --target gfx1100 --workgroup 64", format!("<k>:\n{rows}"))
    };
    // The two halves of the workgroup exchange words with no barrier. That is right in wave64.
    let exchange = "v_lshlrev_b32 v1, 2, v0\nv_add_co_u32 v4, vcc_lo, v0, v0\nv_xor_b32 v2, 0x80, v1\n\
                    ds_store_b32 v1, v0\nds_load_b32 v2, v2\ns_waitcnt lgkmcnt(0)\nglobal_store_b32 v1, v2, s[0:1]";
    verify(exchange).exits(3).prints(&["only the descriptor tells"]);
    verify(&format!("s_mov_b32 s2, exec_lo\n{exchange}")).exits(1).prints(&["lds-race"]);
    // In wave64 the result has four registers.
    let overlap = "v_wmma_f32_16x16x16_f16 v[1:8], v[7:14], v[15:22], v[1:8]";
    verify(overlap).exits(3).prints(&["0 errors", "a fault in wave32 alone"]);
    verify(&format!("s_mov_b32 s2, exec_lo\n{overlap}")).exits(1);
}

#[test]
#[ignore = "needs llvm-22"]
fn what_llvm_objdump_shows_of_descriptors_and_metadata() {
    let desk = Desk::with("k.s", exchange("").replace("gfx942:xnack-", "gfx942"));
    desk.run("asm k.s -o k.hsaco").exits(0);
    let expected = desk.run("verify k.hsaco --format json").exits(1).findings();
    for options in ["-d -s", "-D", "-D -z -t -j .text -j .rodata -j .note"] {
        let mut objdump = std::process::Command::new("llvm-objdump-22");
        let listing = objdump.args(options.split(' ')).arg(desk.path("k.hsaco")).output().unwrap().stdout;
        assert_eq!(desk.pipe("verify - --format json", listing).exits(1).findings(), expected, "{options}");
    }
}

#[test]
fn rocgdb() {
    let (desk, lines) = object();
    assert_same(&desk, &gdb(&lines, false));
    assert_same(&desk, &gdb(&lines, true));
    assert_same(&desk, &gdb(&lines, false).replace("0x0000", "\x1b[34m0x0000").replace(" <+", "\x1b[m <+"));
    assert_same(&desk, &gdb(&lines, false).replace([' ', '\t'], "\u{a0}"));
    // What came before an excerpt is not known, so its first wait may be needed.
    let excerpt =
        "=> 0x7ffd0008 <k<int>::f(int)+8>:\ts_waitcnt vmcnt(0)\n   0x7ffd000c <k<int>::f(int)+12>:\ts_endpgm\n";
    let kernel = &verify(&desk, excerpt).exits(0).json()["kernels"][0];
    assert_eq!((&kernel["name"], &kernel["entry"]), (&"k<int>::f(int)".into(), &false.into()));
    let nameless = "=> 0x7ffd0008:\ts_waitcnt vmcnt(0)\n   0x7ffd000c:\ts_endpgm\n";
    assert_eq!(verify(&desk, nameless).json()["kernels"][0]["entry"], false);
    let cut = excerpt.lines().next().unwrap();
    desk.pipe("verify - --target gfx942", cut).exits(3).prints(&["the listing stops here"]);
}

#[test]
fn mesa() {
    let code = MESA.split_once("disasm:\n").unwrap().1.split_once("\n\n").unwrap().0;
    let code = code.replace("(then repeated 2 times)", "s_nop 0 ; bf800000\ns_nop 0 ; bf800000");
    let desk = Desk::with("k.s", &code);
    desk.run("asm k.s --target gfx1030 --wave64 -o k.hsaco").exits(0);
    let expected = desk.run("verify k.hsaco --wave64 --format json").exits(1).findings();
    let verify =
        |text: &str, options: &str| desk.pipe(&format!("verify - --target gfx1030 --format json {options}"), text);
    let run = verify(MESA, "").exits(1);
    assert_eq!((run.findings(), &run.json()["kernels"][0]["wave_size"]), (expected.clone(), &64.into()));
    assert_eq!(verify(&MESA.repeat(2), "").column("name"), ["Compute Shader"; 2]);
    assert_eq!(verify(&code.replace("v0, v1, vcc", "v0, v0, vcc"), "--wave64").findings(), expected);
    // With an instruction that has no encoding it is assembly, and so is a listing that `fix` can edit.
    verify(&code.replace("BB2:", "BB2:\ns_waitcnt vmcnt(0)"), "--wave64").exits(0);
    desk.run("fix k.s --target gfx1030 --wave64 -o k.s").exits(0);
    desk.pipe("fix - --target gfx1030 -o fixed.s", MESA).exits(0);
    let quads = "s_wqm_b64 exec, exec ; befe0a7e\ns_endpgm ; bf810000\n*** SHADER STATS ***";
    assert_eq!(verify(quads, "").json()["kernels"][0]["wave_size"], 64);
}

/// What Compiler Explorer's filters leave of the end of a file.
fn stray_metadata(kernel: &str, most_items: u32) -> String {
    format!(
        "__hip_cuid_1f:\n        .byte   0                               ; 0x0\n\n---\n  - .args:\n      \
         - .address_space:  global\n.name:           o.coerce\n.language:       OpenCL C\n      - 2\n      - 0\n\
         .max_flat_workgroup_size: {most_items}\n.name:           {kernel}\n.symbol:         {kernel}.kd\n\
         .wavefront_size: 64\namdhsa.target:   amdgcn-amd-amdhsa--gfx942\n  - 1\n  - 2\n\n"
    )
}

#[test]
fn compiler_explorer() {
    let (desk, _) = object();
    let demangled = NAMES.iter().fold(CODE.to_owned(), |text, (symbol, name)| text.replace(symbol, name));
    assert_same(&desk, &demangled);
    let is_kept = |line: &&str| !line.starts_with('.') || line.ends_with(':');
    let filtered = String::from_iter(demangled.lines().filter(is_kept).map(|line| format!("{line} ; @f(int)\n")));
    assert_same(&desk, &filtered);
    let run = desk.pipe("verify - --format json", filtered + &stray_metadata(NAMES[1].1, 256));
    assert_eq!(run.exits(1).findings(), desk.run("verify k.hsaco --format json").findings());
}

#[test]
fn a_listing_that_does_not_add_up_is_refused() {
    let (desk, mut lines) = object();
    let listing = objdump(&lines);
    desk.pipe("verify -", &*listing).refuses(&["pass --target"]);
    desk.pipe("verify - --target gfx1100", &*listing).refuses(&["check --target"]);
    verify(&desk, listing.replace("\tv_mul", "\ts_waitcnt vmcnt(0)\n\tv_mul")).refuses(&["no address and encoding"]);
    verify(&desk, listing.replace(".text", ".rodata")).refuses(&["no section of AMDGPU code"]);
    let cut = listing.split_once("\ts_getpc").unwrap().0.replace("0x40400000, v1", "0x40400000, v0");
    assert_eq!(verify(&desk, cut).json()["totals"]["incomplete"], 1);
    let headless = String::from_iter(listing.split_inclusive('\n').filter(|line| !line.contains("global_load")));
    verify(&desk, headless.replace("\t\t...\n", "")).refuses(&["is a line missing"]);
    verify(&desk, headless).refuses(&["is a line missing"]);
    lines.retain(|line| line.text != "s_waitcnt vmcnt(0)");
    verify(&desk, objdump(&lines)).refuses(&["is a line missing"]);
    verify(&desk, gdb(&lines, false)).refuses(&["is a line missing"]);
    let mesa = |text: String| desk.pipe("verify - --target gfx1030", text);
    mesa(MESA.replace("\ts_waitcnt vmcnt(0)                    ; bf8c3f70\n", "")).refuses(&["is a line missing"]);
    mesa(MESA.replace("\ts_nop", "\tv_nop\n\ts_nop")).refuses(&["-:1:"]);
    mesa(MESA.replace("2 times", "99999999999 times")).refuses(&["over the limit"]);
}

#[test]
fn source_and_ir_get_the_command_that_compiles_them() {
    let desk = Desk::with("my k.hip", include_str!("inputs/stale.hip"));
    desk.run("verify 'my k.hip' --target gfx950").refuses(&["clang++ -x hip --offload-arch=gfx950", "'my k.hip'"]);
    desk.pipe("verify -", "define amdgpu_kernel void @k() {\n  ret void\n}\n").refuses(&["LLVM IR", "llc -mtriple="]);
    desk.pipe("fix - -o a.s", "__kernel void k() {}\n").refuses(&["OpenCL source", "clang -x cl"]);
    desk.pipe("verify -", "@triton.jit\ndef k():\n    pass\n").refuses(&["TRITON_CACHE_DIR"]);
    desk.pipe("verify -", &b"BC\xc0\xde amdgcn-amd-amdhsa"[..]).refuses(&["bitcode", "llc -mtriple="]);
}

#[test]
#[ignore = "needs clang-22 and llvm-22"]
fn what_llvm_prints_of_a_hip_program() {
    let desk = Desk::with("k.hip", include_str!("inputs/stale.hip"));
    let shell = |command: &str| {
        let done = std::process::Command::new("sh").args(["-c", command]).current_dir(desk.path("")).output().unwrap();
        assert!(done.status.success(), "{command}: {}", String::from_utf8_lossy(&done.stderr));
        done.stdout
    };
    let clang = "clang-22 -x hip -nogpulib -nogpuinc -O2 --offload-arch=gfx942 --offload-arch=gfx1030";
    for driver in ["no-offload-new-driver", "offload-new-driver"] {
        shell(&format!("mkdir {driver} && cd {driver} && {clang} --{driver} -save-temps -c ../k.hip"));
        shell(&format!("{clang} --{driver} -S k.hip -o {driver}.s && {clang} --{driver} -c k.hip -o {driver}.o"));
        for (form, object) in [("", "/k.o"), (".s", ".o")] {
            let findings = |ending| desk.run(&format!("verify {driver}{ending} --format json")).exits(1).findings();
            assert_eq!(findings(form), findings(object), "{driver}{form}");
        }
    }
    let stem = "no-offload-new-driver/k-hip-amdgcn-amd-amdhsa-gfx942";
    let expected = desk.run(&format!("verify {stem}.out --format json")).findings();
    for command in [
        format!("llvm-objdump-22 -d {stem}.out"),
        format!("llvm-objdump-22 -d -C -l --symbolize-operands --no-leading-addr {stem}.out"),
        format!("llvm-objdump-22 -d -r {stem}.o"),
        format!("llvm-cxxfilt-22 < {stem}.s"),
        format!("llvm-cxxfilt-22 < {stem}.s | grep -v '^[[:space:]]*[.][a-z]'"),
    ] {
        assert_eq!(verify(&desk, shell(&command)).exits(1).findings(), expected, "{command}");
    }
    let bundle = verify(&desk, shell("llvm-cxxfilt-22 < no-offload-new-driver.s")).exits(1);
    assert_eq!(bundle.findings(), verify(&desk, desk.get("no-offload-new-driver.o")).findings());
    shell(&format!("llvm-offload-binary-22 -o packed --image=file={stem}.out,triple=amdgcn-amd-amdhsa,arch=gfx942"));
    shell("echo | clang-22 -x c -c - -Xclang -fembed-offload-object=packed -o host.o");
    assert_eq!(desk.run("verify host.o --format json").exits(1).findings(), expected);
}
