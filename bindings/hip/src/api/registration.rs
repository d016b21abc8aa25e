//! What the compiler has a program call as it starts and ends. Only addresses are kept, so a large library costs nothing.

use crate::host::{self, Address, Pointer};
use crate::runtime::memory::Kind;
use crate::runtime::modules::{FatBinary, REGISTRY};
use crate::runtime::{call, lock};
use crate::status::Status;

/// The wrapper has a signature and a version, and then the address of the bundle.
#[unsafe(no_mangle)]
extern "C" fn __hipRegisterFatBinary(wrapper: Pointer<Address>) -> Address {
    let (image, mut registry) = (wrapper.item(1).get().unwrap_or(0), lock(&REGISTRY));
    registry.binaries.push(Some(FatBinary { image, managed: Vec::new() }));
    registry.binaries.len()
}

#[unsafe(no_mangle)]
extern "C" fn __hipUnregisterFatBinary(handle: Address) {
    lock(&REGISTRY).binary(handle).map(Option::take);
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterFunction(handle: Address, stand_in: Address, _host_name: Address, name: Address) {
    let mut registry = lock(&REGISTRY);
    // Each file that instantiates a template registers it, and the first one counts.
    let earlier = registry.symbols.get(&stand_in).map(|&(handle, _)| handle);
    if earlier.and_then(|handle| registry.binary(handle)).is_none_or(|binary| binary.is_none()) {
        registry.symbols.insert(stand_in, (handle, name));
    }
}

#[unsafe(no_mangle)]
extern "C" fn __hipRegisterVar(handle: Address, stand_in: Address, host_name: Address, name: Address) {
    __hipRegisterFunction(handle, stand_in, host_name, name);
}

/// The host and the device both reach a managed variable through a pointer.
#[unsafe(no_mangle)]
extern "C" fn __hipRegisterManagedVar(
    handle: Address,
    pointer: Pointer<Address>,
    initial: Address,
    name: Address,
    size: usize,
) {
    // Without a runtime the pointer leads to the initial value, so that the program can go on to its first error.
    let _ = pointer.set(initial);
    call("__hipRegisterManagedVar", |runtime| {
        let (address, name) =
            (runtime.allocate(Kind::Managed, size)?, host::text(name)?.to_string_lossy().into_owned());
        let (to, from) = host::bytes_mut(address, size).zip(host::bytes(initial, size)).ok_or(Status::INVALID_VALUE)?;
        to.copy_from_slice(from);
        lock(&REGISTRY)
            .binary(handle)
            .and_then(Option::as_mut)
            .ok_or(Status::INVALID_HANDLE)?
            .managed
            .push((name, address));
        pointer.set(address)
    });
}
