//! Reads the files in `objects/`, which LLVM wrote (see `objects/build`).

use decoder::container::{CodeObjects, ContainerError, Found, MAX_DECOMPRESSED_BYTES};
use decoder::object::{Abi, Binding, CodeObject, ObjectError, RelocationKind, SymbolKind, Visibility, demangle};
use decoder::{Module, WaveSize};
use rand::{RngExt, SeedableRng};
use std::io::{Cursor, Write};

fn file(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/objects/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

fn module(name: &str) -> Module {
    CodeObject::parse(&file(name)).unwrap().module().unwrap()
}

/// Each function's name, its offsets from the start of the code, and whether it is an entry.
fn outline(module: &Module) -> Vec<(&str, u64, u64, bool)> {
    let base = module.sections[0].address;
    module.functions.iter().map(|f| (f.name.as_str(), f.range.start - base, f.range.end - base, f.is_entry)).collect()
}

fn search(bytes: Vec<u8>) -> Vec<Result<Found, ContainerError>> {
    CodeObjects::new(Cursor::new(bytes)).unwrap().collect()
}

fn targets(bytes: Vec<u8>) -> Vec<String> {
    let target = |found: Found| CodeObject::parse(&found.read().unwrap()).unwrap().module().unwrap().target.to_string();
    search(bytes).into_iter().map(|found| target(found.unwrap())).collect()
}

fn only_error(bytes: Vec<u8>) -> ContainerError {
    let mut results = search(bytes);
    assert_eq!(results.len(), 1);
    results.remove(0).err().unwrap()
}

#[test]
fn symbols_of_every_shape_become_functions() {
    let expected = [
        ("sized", 0, 0x18, true),
        (".text+0x1c", 0x1c, 0x100, false),
        ("unsized", 0x100, 0x108, true),
        ("alias", 0x200, 0x204, false),
    ];
    assert_eq!(outline(&module("shapes.o")), expected);
    assert_eq!(outline(&module("shapes.hsaco")), expected);
}

#[test]
fn a_stripped_file_keeps_all_its_code() {
    let module = module("stripped.hsaco");
    let starts: Vec<_> = outline(&module).into_iter().map(|(name, start, ..)| (name, start)).collect();
    assert_eq!(starts, [("sized", 0), (".text+0x1c", 0x1c), ("unsized", 0x100), ("alias", 0x200)]);
}

#[test]
fn each_kernel_has_the_modes_of_its_descriptor() {
    let module = module("shapes.o");
    let modes = |index: usize| (module.functions[index].target.wave, module.functions[index].target.mem_ordered);
    assert_eq!(modes(0), (WaveSize::Wave64, true));
    assert_eq!(modes(2), (WaveSize::Wave32, false));
    assert_eq!(module.functions[0].descriptor.unwrap().vector_registers(&module.functions[0].target), 8);
}

#[test]
fn relocations_give_what_the_linker_gives() {
    let (unlinked, linked) = (module("shapes.o"), module("shapes.hsaco"));
    assert_eq!(unlinked.sections[0].bytes[8..12], 0x1fc_u32.to_le_bytes());
    assert_eq!(unlinked.sections[0].bytes[..16], linked.sections[0].bytes[..16]);
    assert_eq!(unlinked.unresolved, [0x10]);
}

#[test]
fn the_parts_that_a_listing_needs_are_there() {
    let bytes = file("shapes.o");
    let object = CodeObject::parse(&bytes).unwrap();
    assert_eq!((object.abi(), object.version(), object.is_linked()), (Abi::Hsa, Some(6), false));
    let symbols = object.symbols().unwrap();
    let elsewhere = symbols.iter().find(|symbol| symbol.name == "elsewhere").unwrap();
    assert_eq!(
        (elsewhere.kind, elsewhere.binding, elsewhere.visibility),
        (SymbolKind::Undefined, Binding::Weak, Visibility::Hidden)
    );
    let data: Vec<_> = object.sections().iter().filter(|s| s.is_data).map(|s| (&*s.name, s.size)).collect();
    assert_eq!(data, [(".rodata", 128)]);
    let kinds: Vec<_> = object.relocations().unwrap().iter().map(|relocation| relocation.kind).collect();
    assert_eq!(kinds, [RelocationKind::Rel32Lo, RelocationKind::Rel32Lo, RelocationKind::Rel64, RelocationKind::Rel64]);
}

#[test]
fn a_kernel_header_is_no_code() {
    assert_eq!(outline(&module("header.o")), [("old", 0x100, 0x104, true)]);
}

#[test]
fn pal_metadata_gives_entries_and_wave_sizes() {
    let module = module("stages.o");
    let stages: Vec<_> = module.functions.iter().map(|f| (f.name.as_str(), f.is_entry, f.target.wave)).collect();
    assert_eq!(stages[..2], [("pixel", true, WaveSize::Wave64), ("compute", true, WaveSize::Wave32)]);
    assert_eq!((stages[2].0, stages[2].1), ("callee", false));
}

#[test]
fn source_lines_follow_inlining_linked_or_not() {
    let linked = search(file("plain.hipfb")).remove(1).unwrap().read().unwrap();
    for bytes in [file("lines.o"), linked] {
        let object = CodeObject::parse(&bytes).unwrap();
        let (lines, kernel) = (object.lines().unwrap().unwrap(), object.module().unwrap().functions.remove(0));
        let inlined = kernel.range.step_by(4).map(|address| lines.find(address)).find(|found| found[0].line == 1);
        let inlined = inlined.unwrap();
        assert!(inlined[0].file.ends_with("lines.cl"));
        assert_eq!(inlined[1].line, 4);
    }
}

#[test]
fn only_mangled_names_are_demangled() {
    assert_eq!(demangle("_Z4gemmILi64EEvPKf").as_deref(), Some("gemm<64>(float const*)"));
    assert_eq!(demangle("f"), None);
}

#[test]
fn bundles_of_every_form_hold_the_same_objects() {
    for name in ["plain.hipfb", "zstd-v2.hipfb", "zstd-v3.hipfb"] {
        assert_eq!(targets(file(name)), ["gfx1030", "gfx90a:xnack-"], "{name}");
    }
}

/// LLVM 22 writes neither version 1 nor, where it has zstd, zlib.
fn version_1(method: u8, size: usize, stream: &[u8]) -> Vec<u8> {
    [b"CCOB", &[1, 0, method, 0][..], &(size as u32).to_le_bytes(), &[0; 8], stream].concat()
}

fn zlib(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn a_version_1_bundle_ends_where_its_stream_does() {
    let plain = file("plain.hipfb");
    let first = version_1(0, plain.len(), &zlib(&plain));
    let second = version_1(1, plain.len(), &file("zstd-v2.hipfb")[24..]);
    assert_eq!(targets([first, second, vec![0; 5], plain].concat()), ["gfx1030", "gfx90a:xnack-"].repeat(3));
}

#[test]
fn an_archive_is_searched_in_order() {
    let places: Vec<_> = search(file("library.a")).into_iter().map(|found| found.unwrap().place).collect();
    assert_eq!(places.len(), 5);
    assert_eq!(places[0], "fat.o, bundle 1, hipv4-amdgcn-amd-amdhsa--gfx1030");
    assert_eq!(places[3], "fat.o, bundle 2, hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-");
    assert_eq!(places[4], "header.o");
}

#[test]
fn a_target_selects_what_does_not_contradict_it() {
    let found = search(file("lines.o")).remove(0).unwrap();
    let is_for = |id: &str| found.is_for(&id.parse().unwrap());
    assert!(is_for("gfx90a") && is_for("gfx90a:sramecc+:xnack-"));
    assert!(!is_for("gfx90a:xnack+") && !is_for("gfx942"));
}

#[test]
fn bad_files_are_named_for_what_they_are() {
    assert!(matches!(only_error(file("host.o")).cause, ObjectError::NotAmdgpu(62)));
    assert!(matches!(only_error(b"BC\xc0\xde amdgcn-amd-amdhsa".to_vec()).cause, ObjectError::Bitcode));
    assert!(matches!(only_error(b"!<arch>\n".to_vec()).cause, ObjectError::NoCodeObject));
    let cut = only_error(file("plain.hipfb")[..1000].to_vec()).to_string();
    assert!(cut.starts_with("truncated: entry hipv4-amdgcn-amd-amdhsa--gfx1030 ends at byte"), "{cut}");

    let mut bytes = file("shapes.o");
    assert!(matches!(CodeObject::parse(&bytes[..700]), Err(ObjectError::Truncated { len: 700, .. })));
    bytes[48] = 0xfe;
    assert!(matches!(CodeObject::parse(&bytes), Err(ObjectError::UnknownProcessor(0xfe))));
}

#[test]
fn bytes_after_a_bundle_are_not_passed_over() {
    let results = search([file("plain.hipfb"), b"\0\0junk".to_vec()].concat());
    assert_eq!(results[2].as_ref().err().unwrap().place, "bundle 2");
}

#[test]
fn decompression_stops_at_the_limit_and_at_the_stated_size() {
    let mut huge = file("zstd-v3.hipfb");
    huge[16..24].copy_from_slice(&(MAX_DECOMPRESSED_BYTES + 1).to_le_bytes());
    assert!(matches!(only_error(huge).cause, ObjectError::TooLarge(_)));
    let understated = only_error(version_1(0, 100, &zlib(&file("plain.hipfb"))));
    assert!(understated.to_string().contains("does not decompress to the 100 bytes"), "{understated}");
}

#[test]
fn damaged_files_give_a_sound_module_or_an_error() {
    let names = ["shapes.o", "stripped.hsaco", "header.o", "stages.o", "lines.o", "plain.hipfb", "library.a"];
    let files = names.map(file);
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let mut modules = 0;
    for round in 0..20_000 {
        let mut bytes = files[round % files.len()].clone();
        for _ in 0..random.random_range(1..8) {
            let at = random.random_range(0..bytes.len());
            match random.random_range(0..20) {
                0 => bytes.truncate(at + 1),
                1..5 => bytes[at & !7..].iter_mut().take(8).for_each(|byte| *byte = 0xff),
                5..10 => bytes[at] = 0,
                _ => bytes[at] = random.random(),
            }
        }
        modules += crate::read_everything::read_everything(&bytes);
    }
    assert!(modules > 5_000, "only {modules} damaged files got past the first checks");
}
