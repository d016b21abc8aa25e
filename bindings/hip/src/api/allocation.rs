//! Device, pinned, managed and registered memory.

use crate::host::{Address, MAJOR_VERSION, Pointer};
use crate::runtime::Runtime;
use crate::runtime::memory::{Allocation, Kind};
use crate::status::{Result, Status};

const PITCH_ALIGNMENT: usize = 256;

/// A `hipPointerAttribute_t`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Attributes {
    memory_type: i32,
    device: i32,
    on_device: Address,
    on_host: Address,
    is_managed: i32,
    flags: u32,
}

/// The pointer is null if the allocation fails, and nothing is allocated if it can't be written.
fn allocate(runtime: &mut Runtime, pointer: &Pointer<Address>, kind: Kind, size: usize) -> Result {
    pointer.set(0)?;
    pointer.set(runtime.allocate(kind, size)?)
}

fn allocation_at(runtime: &Runtime, address: Address) -> Result<Allocation> {
    Ok(runtime.allocation_at(address).ok_or(Status::INVALID_VALUE)?)
}

/// HIP 6 has renumbered the types, and given one to the program's own memory.
fn attributes(runtime: &Runtime, address: Address) -> Result<Attributes> {
    let (kind, is_old) = (runtime.allocation_at(address).map(|it| it.kind), *MAJOR_VERSION < 6);
    let memory_type = match kind {
        None if is_old => return Err(Status::INVALID_VALUE.into()),
        None => return Ok(Attributes { device: -2, ..Attributes::default() }),
        Some(Kind::Device) => 2 - i32::from(is_old),
        Some(Kind::Managed) if !is_old => 3,
        Some(_) => 1 - i32::from(is_old),
    };
    let (on_host, is_managed) = (if kind == Some(Kind::Device) { 0 } else { address }, kind == Some(Kind::Managed));
    Ok(Attributes { memory_type, on_device: address, on_host, is_managed: is_managed.into(), ..Attributes::default() })
}

entry_points! {
    fn hipMalloc(pointer: Pointer<Address>, size: usize) also hipExtMallocWithFlags, hipMallocAsync =
        |runtime| allocate(runtime, &pointer, Kind::Device, size);
    fn hipHostMalloc(pointer: Pointer<Address>, size: usize) also hipHostAlloc, hipMallocHost, hipMemAllocHost =
        |runtime| allocate(runtime, &pointer, Kind::Pinned, size);
    fn hipMallocManaged(pointer: Pointer<Address>, size: usize) = |runtime| allocate(runtime, &pointer, Kind::Managed, size);
    fn hipMallocPitch(pointer: Pointer<Address>, pitch: Pointer<usize>, width: usize, height: usize) also hipMemAllocPitch =
        |runtime| {
            let row = width.checked_next_multiple_of(PITCH_ALIGNMENT).ok_or(Status::OUT_OF_MEMORY)?;
            pitch.set(row)?;
            allocate(runtime, &pointer, Kind::Device, row.saturating_mul(height))
        };
    fn hipFree(address: Address) also hipFreeAsync, hipHostFree, hipFreeHost = |runtime| runtime.free(address);

    fn hipHostRegister(address: Address, size: usize) = |runtime| runtime.allocations.register(address, size);
    fn hipHostUnregister(address: Address) = |runtime| runtime.allocations.unregister(address);
    fn hipHostGetDevicePointer(pointer: Pointer<Address>, address: Address) =
        |runtime| allocation_at(runtime, address).and_then(|_| pointer.set(address));
    fn hipMemPrefetchAsync(address: Address) also hipMemAdvise = |runtime| allocation_at(runtime, address).map(drop);

    fn hipPointerGetAttributes(to: Pointer<Attributes>, address: Address) = |runtime| to.set(attributes(runtime, address)?);
    fn hipMemPtrGetInfo(address: Address, size: Pointer<usize>) =
        |runtime| size.set(allocation_at(runtime, address)?.size.unwrap_or(0));
    fn hipMemGetAddressRange(start: Pointer<Address>, size: Pointer<usize>, address: Address) = |runtime| {
        let allocation = runtime.allocation_at(address).ok_or(Status::NOT_FOUND)?;
        start.set_if_wanted(allocation.start)?;
        size.set_if_wanted(allocation.size.unwrap_or(0))
    };
}
