//! Any bytes as a code object, bundle, host program or archive. `tests/objects` makes good seeds.
#![no_main]

#[path = "../../tests/files/read_everything.rs"]
mod read_everything;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    read_everything::read_everything(bytes);
});
