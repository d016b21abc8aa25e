//! Any bytes as an instruction. The first byte picks the processor and the wave size.
#![no_main]

use decoder::{Inst, Target, WaveSize, target::PROCESSORS};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let Some((&choice, bytes)) = input.split_first() else { return };
    let target = Target::new(&PROCESSORS[usize::from(choice >> 1) % PROCESSORS.len()]);
    let target = target.with_wave(WaveSize::Wave64).ok().filter(|_| choice & 1 == 1).unwrap_or(target);
    let Ok(inst) = Inst::decode(&target, bytes) else { return };
    let encoded: Vec<u8> = inst.words().iter().flat_map(|word| word.to_le_bytes()).collect();
    assert_eq!(encoded, bytes[..inst.size() as usize]);
    assert!(inst.accesses().iter().all(|access| access.reads() || access.writes()));
    // The parser may refuse what the hardware would not run, but it must not fail in another way.
    let _ = Inst::parse(&target, &inst.text(&target).to_string());
});
