//! Files that hold the code of several targets give the findings of their code objects.

use crate::{Desk, kernels};

const TARGETS: [&str; 2] = ["gfx942", "gfx950"];

/// A desk with a `.s` and a `.hsaco` for each target, the bytes of the code objects, and their findings.
fn objects() -> (Desk, [Vec<u8>; 2], Vec<String>) {
    let desk = Desk::new();
    let objects = TARGETS.map(|target| {
        desk.put(&format!("{target}.s"), kernels(2, 0).replace("gfx942", target));
        desk.run(&format!("asm {target}.s -o {target}.hsaco")).exits(0);
        desk.get(&format!("{target}.hsaco"))
    });
    let findings = desk.run("verify gfx942.hsaco gfx950.hsaco --format json").exits(1).findings();
    (desk, objects, findings)
}

fn words(numbers: &[usize]) -> Vec<u8> {
    numbers.iter().flat_map(|&number| (number as u64).to_le_bytes()).collect()
}

fn offload_binary(version: u8, target: &str, image: &[u8]) -> Vec<u8> {
    let strings = format!("{:\0<8}{:\0<8}{:\0<24}{target:\0<8}", "triple", "arch", "amdgcn-amd-amdhsa");
    let table = if version == 1 { words(&[120, 136, 128, 160, 0, 0]) } else { words(&[120, 136, 17, 128, 160, 6]) };
    let header = words(&[168 + image.len(), 32, if version == 1 { 40 } else { 1 }, 0, 72, 2, 168, image.len()]);
    [&[0x10, 0xff, 0x10, 0xad, version, 0, 0, 0], &header[..], &table, strings.as_bytes(), image].concat()
}

/// MessagePack for a map with short keys, and for a number.
fn map(entries: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let entry = |(key, value): &(&str, Vec<u8>)| [text(key), value.clone()].concat();
    [0x80 + entries.len() as u8].into_iter().chain(entries.iter().flat_map(entry)).collect()
}

fn text(text: &str) -> Vec<u8> {
    [&[0xa0 + text.len() as u8], text.as_bytes()].concat()
}

fn number(number: usize) -> Vec<u8> {
    [&[0xce], &(number as u32).to_be_bytes()[..]].concat()
}

fn kpack(objects: &[Vec<u8>; 2], is_compressed: bool) -> Vec<u8> {
    // A zstd frame with a window of 128 KiB and one raw block, after its size.
    let frame = |object: &Vec<u8>| {
        let block = ((object.len() as u32) << 3 | 1).to_le_bytes();
        [&(object.len() as u32 + 9).to_le_bytes()[..], b"\x28\xb5\x2f\xfd\x00\x38", &block[..3], object].concat()
    };
    let blob = |offset, object: &Vec<u8>| map(&[("offset", number(offset)), ("size", number(object.len()))]);
    let (stored, scheme) = match is_compressed {
        true => ([vec![2, 0, 0, 0], frame(&objects[0]), frame(&objects[1])].concat(), "zstd-per-kernel"),
        false => (objects.concat(), "none"),
    };
    let table = map(&[
        ("compression_scheme", text(scheme)),
        ("blobs", [vec![0x92], blob(16, &objects[0]), blob(16 + objects[0].len(), &objects[1])].concat()),
        ("zstd_offset", number(16)),
        ("zstd_size", number(stored.len())),
        ("toc", map(&[("lib/libk.so#0", map(&[0, 1].map(|at| (TARGETS[at], map(&[("ordinal", number(at))])))))])),
    ]);
    [&b"KPAK\x01\0\0\0"[..], &words(&[16 + stored.len()]), &stored, &table].concat()
}

fn host_assembly(section: &str, container: &[u8]) -> String {
    let string = String::from_iter(container.iter().map(|byte| format!("\\{byte:03o}")));
    format!("\t.text\nmain: # @main\n\tretq\n\t.section\t{section},\"a\",@progbits\n.L0:\n\t.asciz\t\"{string}\"\n")
}

#[test]
fn offload_binaries_and_kpack_archives() {
    let (desk, objects, expected) = objects();
    let binaries = [offload_binary(1, TARGETS[0], &objects[0]), offload_binary(2, TARGETS[1], &objects[1])].concat();
    let embedded = host_assembly(".llvm.offloading", &binaries).into_bytes();
    for file in [&binaries, &embedded, &kpack(&objects, false), &kpack(&objects, true)] {
        assert_eq!(desk.pipe("verify - --format json", &file[..]).exits(1).findings(), expected);
        assert_eq!(desk.pipe("verify - --target gfx950 --format json", &file[..]).column("target").len(), 2);
    }
    desk.pipe("verify -", kpack(&objects, true)).prints(&["(lib/libk.so#0, gfx950)"]);
    for file in [binaries, kpack(&objects, false), kpack(&objects, true)] {
        for length in [6, 20, 100, file.len() - 1] {
            desk.pipe("verify -", &file[..length]).exits(2);
        }
    }
}

#[test]
fn the_assembly_of_a_hip_program() {
    let (desk, _, expected) = objects();
    let part = |id: &str, text: &str| {
        format!("\n# __CLANG_OFFLOAD_BUNDLE____START__ {id}\n{text}\n# __CLANG_OFFLOAD_BUNDLE____END__ {id}\n")
    };
    let device = |target| part(&format!("hip-amdgcn-amd-amdhsa--{target}"), &kernels(2, 0).replace("gfx942", target));
    let text = TARGETS.map(device).concat() + &part("host-x86_64-pc-linux-gnu-", "main: # @main\n\tretq");
    desk.put("k.s", &text);
    let run = desk.run("verify k.s --format json").exits(1);
    assert_eq!(run.findings(), expected);
    let line = run.json()["kernels"][3]["faults"][0]["line"].as_u64().unwrap() as usize;
    assert_eq!(Some(line - 1), Vec::from_iter(text.lines()).iter().rposition(|line| line.starts_with("v_add")));
    desk.run("verify k.s --target gfx1100").refuses(&["it has code for gfx942, gfx950"]);
    desk.run("fix k.s -o fixed.s").refuses(&["--target may pick"]);
    desk.run("fix k.s --target gfx950 -o k.s").refuses(&["k.s"]);
    desk.run("fix k.s --target gfx950 -o fixed.s").exits(0);
    assert!(desk.get("fixed.s").starts_with(b".amdgcn_target"));
}

#[test]
fn each_kernel_of_a_save_temps_folder_is_checked_once() {
    let (desk, objects, expected) = objects();
    for (target, object) in TARGETS.iter().zip(&objects) {
        let name = |ending: &str| format!("t/k-hip-amdgcn-amd-amdhsa-{target}.{ending}");
        desk.put(&name("s"), desk.get(&format!("{target}.s")));
        desk.put(&name("bc"), b"BC\xc0\xde amdgcn-amd-amdhsa");
        ["o", "out"].into_iter().for_each(|ending| desk.put(&name(ending), object));
    }
    let whole = offload_binary(1, TARGETS[0], &objects[0]);
    desk.put("t/k-host-x86_64-pc-linux-gnu.s", host_assembly(".hip_fatbin", &whole));
    desk.put("t/k.o", &whole);
    let run = desk.run("verify t --format json").exits(1);
    assert_eq!((run.findings(), &run.json()["totals"]["skipped"]), (expected, &0.into()));
    assert!(run.column("file").iter().all(|file| file.ends_with(".s")));

    // A later build has left no temporary files.
    desk.put("new.s", kernels(3, 0));
    desk.run("asm new.s -o t/k.o").exits(0);
    assert_eq!(desk.run("verify t --format json").column("file").len(), 7);
}
