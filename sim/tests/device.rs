//! A device keeps its memory and its kernels between launches, and works in place.

use decoder::asm::{self, SourceFile};
use decoder::object::CodeObject;
use sim::run::{Area, Argument, Detail, Device, DeviceError, Dispatch, FaultKind, KernelId, Lent, LentBytes};
use sim::run::{MAX_LASTING_BUFFERS, Mismatch, Options, Outcome, Stop};
use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicBool, Ordering};

const ADD: &str = include_str!("kernels/add.s");
const FIRST_LOAD: &str = "global_load_dword v1, v0, s[4:5]";
const STORE: &str = "global_store_dword v0, v1, s[4:5]";
/// Each workgroup takes a word of its own.
const OWN_WORD: &str = "s_lshl_b32 s2, s2, 2\ns_add_u32 s4, s4, s2\nglobal_load_dword v1, v0, s[4:5]";
/// An address that memory of the host could have.
const HOST: u64 = 0x7f12_3456_7000;

fn load(device: &mut Device, text: &str) -> KernelId {
    let assembly = asm::assemble(&SourceFile::new("add.s", text.into()), &asm::Options::default()).unwrap();
    let linked = assembly.to_code_object().unwrap();
    let object = &CodeObject::parse(&linked).unwrap();
    let kernel = KernelId { code: device.load(&assembly.module, object).unwrap(), function: 0 };
    device.decode(kernel, object).unwrap();
    kernel
}

fn bytes(words: &[u32]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn lent(address: u64, bytes: &mut [u8]) -> Lent<'_> {
    Lent { address, bytes: LentBytes::Writable(bytes) }
}

fn one_item(pointers: [u64; 2]) -> Dispatch<'static> {
    Dispatch { grid: [1; 3], workgroup: [1; 3], lds_bytes: 0, arguments: pointers.map(Argument::Pointer).into() }
}

fn dispatch<'a>(
    device: &'a mut Device,
    kernel: KernelId,
    dispatch: &Dispatch<'a>,
    lent: Vec<Lent<'a>>,
) -> Outcome<'static> {
    let mut launch = device.launch(kernel, dispatch, lent).unwrap();
    let (outcome, changes) = launch.run(&Options::default(), NonZeroUsize::MIN, &false.into());
    launch.commit(changes);
    outcome
}

fn launch(device: &mut Device, kernel: KernelId, pointers: [u64; 2]) -> Outcome<'static> {
    dispatch(device, kernel, &one_item(pointers), Vec::new())
}

/// The rule, the area and the offset of its only fault.
fn refusal(outcome: &Outcome) -> (&'static str, Area, i64) {
    let [fault] = &outcome.faults[..] else { panic!("{outcome:?}") };
    let Detail::Access { area, offset, .. } = fault.detail else { panic!("{fault:?}") };
    (fault.rule.name, area, offset)
}

#[test]
fn arguments_may_alias_and_point_inside_a_buffer() {
    let mut device = Device::default();
    let (add, buffer) = (load(&mut device, ADD), device.allocate(bytes(&[1, 10, 100])).unwrap());
    for pointers in [[buffer + 4, buffer + 4], [buffer + 8, buffer + 4], [buffer, buffer + 8]] {
        assert!(launch(&mut device, add, pointers).faults.is_empty());
    }
    assert_eq!(device.memory(buffer).unwrap(), bytes(&[121, 20, 120]));
    assert_eq!(device.memory(buffer + 8).unwrap(), bytes(&[120]));
}

#[test]
fn a_pointer_in_a_buffer_leads_to_the_callers_memory() {
    let follow = format!("s_load_dwordx2 s[4:5], s[4:5], 0\ns_waitcnt lgkmcnt(0)\n{FIRST_LOAD}");
    let mut device = Device::default();
    let add = load(&mut device, &ADD.replace(FIRST_LOAD, &follow));
    let (table, mut own) = (device.allocate((HOST + 4).to_le_bytes().into()).unwrap(), bytes(&[5, 30]));
    assert!(dispatch(&mut device, add, &one_item([table, HOST]), vec![lent(HOST, &mut own)]).faults.is_empty());
    assert_eq!(own, bytes(&[5, 35]));
}

#[test]
fn a_stray_access_is_put_down_to_the_nearest_lent_buffer() {
    let mut device = Device::default();
    let (add, mut first, mut second) = (load(&mut device, ADD), bytes(&[1, 2]), bytes(&[3]));
    let far = HOST + (1 << 20);
    let strays =
        [(HOST + 8, Area::Buffer(0), 8), (HOST + 60, Area::Buffer(1), -4), (far, Area::Unmapped, far.cast_signed())];
    for (address, area, offset) in strays {
        let own = vec![lent(HOST, &mut first), lent(HOST + 64, &mut second)];
        assert_eq!(
            refusal(&dispatch(&mut device, add, &one_item([HOST, address]), own)),
            ("out-of-bounds", area, offset)
        );
    }
}

#[test]
fn read_only_memory_is_read_and_not_written() {
    let mut device = Device::default();
    let (add, total, step) = (load(&mut device, ADD), device.allocate(bytes(&[1])).unwrap(), bytes(&[2]));
    let own = || vec![Lent { address: HOST, bytes: LentBytes::ReadOnly(&step) }];
    assert!(dispatch(&mut device, add, &one_item([total, HOST]), own()).faults.is_empty());
    assert_eq!(device.memory(total).unwrap(), bytes(&[3]));
    assert_eq!(
        refusal(&dispatch(&mut device, add, &one_item([HOST, total]), own())),
        ("read-only", Area::Buffer(1), 0)
    );
}

#[test]
fn an_atomic_is_aligned_by_its_address() {
    let mut device = Device::default();
    let (add, mut own) = (load(&mut device, &ADD.replace(STORE, "global_atomic_add v0, v1, s[4:5]")), [0; 8]);
    assert!(dispatch(&mut device, add, &one_item([HOST + 4; 2]), vec![lent(HOST + 2, &mut own)]).faults.is_empty());
    let outcome = dispatch(&mut device, add, &one_item([HOST + 2; 2]), vec![lent(HOST + 2, &mut own)]);
    assert_eq!(refusal(&outcome), ("misaligned", Area::Buffer(0), 0));
}

#[test]
fn a_buffer_argument_is_copied_and_gets_an_address_of_its_own() {
    let mut device = Device::default();
    let (add, total, step) = (load(&mut device, ADD), bytes(&[40]), bytes(&[2]));
    let given = Dispatch { arguments: vec![Argument::Buffer(&total), Argument::Pointer(HOST)], ..one_item([0; 2]) };
    let outcome = dispatch(&mut device, add, &given, vec![Lent { address: HOST, bytes: LentBytes::ReadOnly(&step) }]);
    assert_eq!(outcome.buffers, [bytes(&[42])]);
}

#[test]
fn freed_memory_is_out_of_bounds() {
    let mut device = Device::default();
    let (add, freed) = (load(&mut device, ADD), device.allocate(bytes(&[7])).unwrap());
    device.free(freed).unwrap();
    let total = device.allocate(bytes(&[1])).unwrap();
    assert_eq!(refusal(&launch(&mut device, add, [total, freed])), ("out-of-bounds", Area::Buffer(0), 0));
    assert_eq!(device.memory(total).unwrap(), bytes(&[1]));
}

#[test]
fn a_hazard_reads_its_old_value_and_earlier_stores_happen_once() {
    // The sum is stored, and then the DPP move comes too soon after the write of `v3`.
    let hazard = "v_mov_b32 v3, 8\ns_nop 4\nv_mov_b32 v3, 9\nv_mov_b32_dpp v2, v3 quad_perm:[0,0,0,0]";
    let text = ADD.replace(STORE, &format!("{STORE}\n{hazard}\nglobal_store_dword v0, v2, s[6:7]"));
    let mut device = Device::default();
    let (add, buffer) = (load(&mut device, &text), device.allocate(bytes(&[40, 2])).unwrap());
    let faults = launch(&mut device, add, [buffer, buffer + 4]).faults;
    assert_eq!(Vec::from_iter(faults.iter().map(|fault| fault.kind)), [FaultKind::Hazard]);
    assert_eq!(device.memory(buffer).unwrap(), bytes(&[42, 8]));
}

#[test]
fn a_value_that_was_never_written_is_found() {
    let mut device = Device::default();
    let add = load(&mut device, &ADD.replace(STORE, &format!("v_add_u32 v1, v1, v3\n{STORE}")));
    let buffer = device.allocate(bytes(&[40, 2])).unwrap();
    let faults = launch(&mut device, add, [buffer, buffer + 4]).faults;
    assert_eq!(Vec::from_iter(faults.iter().map(|fault| fault.kind)), [FaultKind::Unwritten]);
}

#[test]
fn global_variables_last_and_can_be_reached_from_outside() {
    // It adds to a global variable in place of its first argument, and stores the sum at that argument too.
    let address = "s_mov_b64 s[8:9], s[4:5]\ns_getpc_b64 s[4:5]
        s_add_u32 s4, s4, sum@rel32@lo+4\ns_addc_u32 s5, s5, sum@rel32@hi+12";
    let text = ADD.replace(FIRST_LOAD, &format!("{address}\n{FIRST_LOAD}"));
    let text = text.replace(STORE, &format!("{STORE}\nglobal_store_dword v0, v1, s[8:9]")) + ".data\nsum: .long 100\n";
    let mut device = Device::default();
    let (first, apart, add) = (load(&mut device, &text), load(&mut device, &text), load(&mut device, ADD));
    let buffer = device.allocate(bytes(&[0, 1])).unwrap();
    for (kernel, sum) in [(first, 101), (first, 102), (apart, 101)] {
        assert!(launch(&mut device, kernel, [buffer, buffer + 4]).faults.is_empty());
        assert_eq!(device.memory(buffer).unwrap(), bytes(&[sum, 1]));
    }
    let start = device.address_of(first.code).unwrap();
    let variable = start + device.memory(start).unwrap().len() as u64 - 4;
    assert!(launch(&mut device, add, [variable, buffer + 4]).faults.is_empty());
    assert!(launch(&mut device, first, [buffer, variable]).faults.is_empty());
    assert_eq!(device.memory(variable).unwrap(), bytes(&[206]));
    assert!(device.free(start).is_err());
    device.unload(first.code);
    assert!(device.memory(variable).is_err() && device.kernel(first).is_err());
}

#[test]
fn a_run_changes_memory_only_once_it_is_committed() {
    // One workgroup runs on one chip, and several run apart.
    for (workgroups, jobs) in [(1, 1), (1500, 1), (1500, 2)] {
        let mut device = Device::default();
        let (add, step) =
            (load(&mut device, &ADD.replace(FIRST_LOAD, OWN_WORD)), device.allocate(bytes(&[10])).unwrap());
        let (before, given) = (bytes(&[7; 1501]), Dispatch { grid: [workgroups, 1, 1], ..one_item([HOST, step]) });
        let mut own = before.clone();
        let mut launch = device.launch(add, &given, vec![lent(HOST, &mut own)]).unwrap();
        let mut run = || launch.run(&Options::default(), jobs.try_into().unwrap(), &false.into());
        let ((outcome, changes), _) = (run(), run());
        assert!(outcome.faults.is_empty() && outcome.stop.is_none(), "{outcome:?}");
        assert_eq!(launch.buffers().last(), Some((HOST, &before[..], false)));
        launch.commit(changes);
        assert_eq!(own, bytes(&Vec::from_iter((0..1501).map(|word| if word < workgroups { 17 } else { 7 }))));
    }
}

#[test]
fn another_thread_cancels_a_launch_and_the_device_goes_on() {
    let text = ADD.replace(FIRST_LOAD, OWN_WORD).replace("s_endpgm", "1: s_branch 1b");
    for (workgroups, jobs) in [(1, 1), (5, 1), (5, 3)] {
        let mut device = Device::default();
        let (endless, add) = (load(&mut device, &text), load(&mut device, ADD));
        let (buffer, cancel) = (device.allocate(bytes(&[1; 6])).unwrap(), AtomicBool::new(false));
        let given = Dispatch { grid: [workgroups, 1, 1], ..one_item([buffer, buffer + 20]) };
        let options = Options { budget: u64::MAX, ..Options::default() };
        let stop = std::thread::scope(|scope| {
            let run =
                || device.launch(endless, &given, Vec::new()).unwrap().run(&options, jobs.try_into().unwrap(), &cancel);
            let running = scope.spawn(run);
            std::thread::sleep(std::time::Duration::from_millis(20));
            cancel.store(true, Ordering::Relaxed);
            running.join().unwrap().0.stop
        });
        assert!(matches!(stop, Some(Stop::Cancelled { .. })), "{stop:?}");
        assert_eq!(launch(&mut device, add, [buffer, buffer + 4]).stop, None);
        assert_eq!(device.memory(buffer).unwrap(), bytes(&[2, 1, 1, 1, 1, 1]));
    }
}

#[test]
fn wrong_addresses_and_ids_are_refused() {
    let mut device = Device::default();
    let (add, owned) = (load(&mut device, ADD), device.allocate(vec![0; 8]).unwrap());
    for address in [0, owned - 1, owned + 9, HOST, u64::MAX] {
        assert!(matches!(device.memory(address), Err(DeviceError::NotOwned(_))));
    }
    let given = one_item([owned; 2]);
    for wrong in [owned + 64, HOST + 3, 0, 1 << 35, (1 << 48) - 2, u64::MAX] {
        let (mut first, mut second) = ([0; 4], [0; 4]);
        let refusal = device.launch(add, &given, vec![lent(HOST, &mut first), lent(wrong, &mut second)]).err();
        assert!(matches!(refusal, Some(DeviceError::Mismatch(Mismatch::Address(at))) if at == wrong), "{refusal:?}");
    }
    assert!(matches!(Device::default().launch(add, &given, Vec::new()), Err(DeviceError::UnknownCode)));
    assert_eq!([owned + 4, owned, owned].map(|address| device.free(address).is_ok()), [false, true, false]);
}

#[test]
fn a_freed_address_is_used_again_only_when_no_other_is_left() {
    let mut device = Device::default();
    let first = device.allocate(Vec::new()).unwrap();
    device.free(first).unwrap();
    let later = Vec::from_iter((0..MAX_LASTING_BUFFERS).map(|_| device.allocate(Vec::new()).unwrap()));
    assert_eq!(later.iter().position(|&address| address == first), Some(MAX_LASTING_BUFFERS - 1));
    assert!(matches!(device.allocate(Vec::new()), Err(DeviceError::TooManyBuffers)));
}
