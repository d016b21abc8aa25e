//! `.npy` files as NumPy writes them, and generated buffers.

use crate::portable::keys;
use crate::{given, plan};
use scenarios::launch::{Array, Element};
use std::path::Path;

fn file(version: u8, descr: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let text = format!("{{'descr': {descr}, 'fortran_order': {fortran}, 'shape': {shape}, }}");
    let length_bytes = if version == 1 { 2 } else { 4 };
    let length = (9 + length_bytes + text.len()).next_multiple_of(64) - 8 - length_bytes;
    let header = format!("{text}{}\n", " ".repeat(length - text.len() - 1));
    [b"\x93NUMPY", &[version, 0][..], &length.to_le_bytes()[..length_bytes], header.as_bytes(), data].concat()
}

fn read(bytes: &[u8]) -> Array {
    Array::read(bytes).unwrap()
}

#[test]
fn every_form_of_an_array_gives_the_same_buffer() {
    let little: Vec<u8> = (0..12).flat_map(|n: i16| (n - 5).to_le_bytes()).collect();
    let plain = file(1, "'<i2'", "False", "(2, 3, 2)", &little);
    let big: Vec<u8> = (0..12).flat_map(|n: i16| (n - 5).to_be_bytes()).collect();
    let fortran: Vec<u8> =
        [0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11].into_iter().flat_map(|n: i16| (n - 5).to_be_bytes()).collect();
    for form in [
        file(2, "'<i2'", "False", "(2, 3, 2)", &little),
        file(3, "'>i2'", "False", "(2, 3, 2)", &big),
        file(1, "'>i2'", "True", "(2, 3, 2)", &fortran),
    ] {
        let mut written = Vec::new();
        read(&form).write(&mut written).unwrap();
        assert_eq!(written, plain);
    }
    assert_eq!(Vec::from_iter(read(&plain).values()), Vec::from_iter((-5..7).map(f64::from)));
}

#[test]
fn other_types_keep_their_bytes() {
    let records =
        read(&file(1, "[('a', '>u2'), ('', '|V2'), ('b', '>c8', (1,))]", "False", "(1,)", &Vec::from_iter(0..12)));
    assert_eq!((records.element, records.bytes.to_vec()), (None, vec![1, 0, 2, 3, 7, 6, 5, 4, 11, 10, 9, 8]));
    assert_eq!(read(&file(1, "'|b1'", "False", "(2,)", &[1, 0])).bytes, [1, 0]);
    assert_eq!(Vec::from_iter(read(&file(1, "'<V2'", "False", "()", &[0xc0, 0x3f])).values()), [1.5]);
    assert_eq!(read(&file(1, "'<f4'", "True", "(0, 3)", &[])).element, Some(Element::F32));
}

#[test]
fn what_is_no_buffer_is_refused_with_its_cause() {
    let deep = format!("{}'<f4'{}", "[".repeat(200), "]".repeat(200));
    let whole = file(1, "'<f4'", "False", "(2,)", &[0; 8]);
    for (bytes, cause) in [
        (file(1, "'|O'", "False", "(1,)", b"pickle"), "Python objects"),
        (file(1, "'<U1'", "False", "(1,)", b"a\0\0\0"), "text"),
        (file(1, "'<f4'", "False", "(2,)", &[0; 7]), "promises 8 bytes of data, but it has 7"),
        ([&whole[..], &whole].concat(), "but it has more"),
        (file(1, "'<f4'", "False", "(4294967296, 4294967296)", &[]), "over the limit"),
        (file(1, &deep, "False", "(1,)", &[]), "nested"),
        (b"PK\x03\x04 and the rest".to_vec(), ".npz"),
        (Vec::new(), "no .npy file"),
    ] {
        let error = Array::read(&bytes[..]).unwrap_err().to_string();
        assert!(error.contains(cause), "{error}");
    }
    assert!((0..whole.len()).all(|length| Array::read(&whole[..length]).is_err()));
}

#[test]
fn generated_buffers_never_change() {
    let code = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/compiled/saxpy-gfx942.s");
    let arguments =
        "random 4 i8 -3 3; random = 2, dtype = 'f16', seed = 9; range = 3, dtype = 'u8', start = 9, step = -4";
    let plan = plan(&code, "saxpy", &keys("1", "1", arguments));
    assert_eq!(
        [0, 1, 2].map(|argument| given(&plan, argument)),
        [vec![1.0, 0.0, 1.0, -3.0], vec![-1581.0 / 2048.0, 1155.0 / 2048.0], vec![9.0, 5.0, 1.0]]
    );
}

#[test]
fn eight_bit_floats_are_read_as_ml_dtypes_saves_them() {
    let e5m2 = read(&file(1, "'<f1'", "False", "(2,)", &[0x3c, 0xc1]));
    assert_eq!((e5m2.element, Vec::from_iter(e5m2.values())), (Some(Element::F8E5M2), vec![1.0, -2.5]));
    let mut saved = Vec::new();
    e5m2.write(&mut saved).unwrap();
    assert_eq!(read(&saved).bytes, [0x3c, 0xc1]);
}
