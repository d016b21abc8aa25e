//! The one device, its properties, and errors.

use crate::host::{self, Address, MAJOR_VERSION, Pointer};
use crate::properties::{self, Layout};
use crate::runtime::{LAST_ERROR, Runtime};
use crate::status::{Result, Status};
use std::ffi::{CStr, c_char};

const CONTEXT: Address = 1;
/// The stack of a work-item, the buffer of `printf`, and the heap. They can be set, and nothing depends on them.
const LIMITS: [usize; 3] = [1024, 1 << 20, 8 << 20];

pub fn check_device(device: i32) -> Result {
    if device == 0 { Ok(()) } else { Err(Status::INVALID_DEVICE.into()) }
}

fn write_properties(runtime: &Runtime, to: Address, device: i32, layout: Layout) -> Result {
    check_device(device)?;
    let bytes = properties::structure(&runtime.properties, layout);
    host::bytes_mut(to, bytes.len()).ok_or(Status::INVALID_VALUE)?.copy_from_slice(&bytes);
    Ok(())
}

/// Writes as much of `text` as has room with its null.
fn write_text(to: Address, room: i32, text: &str) -> Result {
    let to = usize::try_from(room).ok().and_then(|room| host::bytes_mut(to, room.min(text.len() + 1)));
    let (end, to) = to.and_then(<[u8]>::split_last_mut).ok_or(Status::INVALID_VALUE)?;
    to.copy_from_slice(&text.as_bytes()[..to.len()]);
    *end = 0;
    Ok(())
}

fn limit(which: u32) -> Result<usize> {
    Ok(*LIMITS.get(which as usize).ok_or(Status::UNSUPPORTED_LIMIT)?)
}

entry_points! {
    fn hipInit() also hipSetDeviceFlags, hipDeviceSetCacheConfig, hipDeviceSetSharedMemConfig, hipProfilerStart,
        hipProfilerStop, hipCtxSetCurrent, hipCtxDestroy = |_| Ok(());
    fn hipRuntimeGetVersion(version: Pointer<i32>) also hipDriverGetVersion =
        |_| version.set(i32::from(*MAJOR_VERSION) * 10_000_000);
    fn hipGetDeviceCount(count: Pointer<i32>) = |_| count.set(1);
    fn hipGetDevice(device: Pointer<i32>) also hipCtxGetDevice, hipGetDeviceFlags, hipDeviceGetCacheConfig =
        |_| device.set(0);
    fn hipSetDevice(device: i32) also hipDevicePrimaryCtxRelease = |_| check_device(device);
    fn hipDeviceGet(device: Pointer<i32>, number: i32) = |_| check_device(number).and_then(|()| device.set(0));
    fn hipCtxCreate(context: Pointer<Address>) also hipCtxGetCurrent, hipDevicePrimaryCtxRetain = |_| context.set(CONTEXT);
    fn hipDeviceSynchronize() also hipCtxSynchronize, hipDeviceReset = |runtime| runtime.synchronize();

    fn hipGetDeviceProperties(to: Address, device: i32) also hipGetDevicePropertiesR0000 =
        |runtime| write_properties(runtime, to, device, Layout::R0000);
    fn hipGetDevicePropertiesR0600(to: Address, device: i32) = |runtime| write_properties(runtime, to, device, Layout::R0600);
    fn hipDeviceGetAttribute(value: Pointer<i32>, attribute: u32, device: i32) = |runtime| {
        check_device(device)?;
        value.set(properties::attribute(&runtime.properties, attribute as usize).ok_or(Status::INVALID_VALUE)?)
    };
    fn hipDeviceGetName(to: Address, room: i32, device: i32) =
        |runtime| check_device(device).and_then(|()| write_text(to, room, &runtime.properties.name));
    fn hipDeviceGetPCIBusId(to: Address, room: i32, device: i32) =
        |_| check_device(device).and_then(|()| write_text(to, room, "0000:00:00.0"));
    fn hipDeviceComputeCapability(major: Pointer<u32>, minor: Pointer<u32>, device: i32) = |runtime| {
        check_device(device)?;
        major.set(runtime.properties.capability.0)?;
        minor.set(runtime.properties.capability.1)
    };
    fn hipDeviceTotalMem(bytes: Pointer<u64>, device: i32) =
        |runtime| check_device(device).and_then(|()| bytes.set(runtime.properties.memory_bytes));
    fn hipMemGetInfo(free: Pointer<u64>, total: Pointer<u64>) = |runtime| {
        let at_start = runtime.properties.memory_bytes;
        free.set_if_wanted(runtime.device.gpu.properties().memory_bytes.min(at_start))?;
        total.set_if_wanted(at_start)
    };
    fn hipDeviceCanAccessPeer(answer: Pointer<i32>, device: i32, peer: i32) =
        |_| check_device(device).and(check_device(peer)).and_then(|()| answer.set(0));
    fn hipDeviceGetLimit(value: Pointer<usize>, which: u32) = |_| value.set(limit(which)?);
    fn hipDeviceSetLimit(which: u32) = |_| limit(which).map(drop);

    fn hipDrvGetErrorName(status: Status, name: Pointer<*const c_char>) = |_| name.set(status.words().0.as_ptr());
    fn hipDrvGetErrorString(status: Status, text: Pointer<*const c_char>) = |_| text.set(status.words().1.as_ptr());
}

#[unsafe(no_mangle)]
extern "C" fn hipGetLastError() -> Status {
    LAST_ERROR.replace(Status::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn hipExtGetLastError() -> Status {
    hipGetLastError()
}

#[unsafe(no_mangle)]
extern "C" fn hipPeekAtLastError() -> Status {
    LAST_ERROR.get()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorName(status: Status) -> *const c_char {
    status.words().0.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn hipGetErrorString(status: Status) -> *const c_char {
    status.words().1.as_ptr()
}

/// Defines entry points that the library lacks, and that must return a string all the same.
macro_rules! lacking_names {
    ($($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name() -> *const c_char {
            crate::runtime::unsupported(stringify!($name));
            <&CStr>::default().as_ptr()
        }
    )*};
}

lacking_names!(hipApiName, hipGetCmdName, hipKernelNameRef, hipKernelNameRefByPtr);

/// A `hipChannelFormatDesc` is its five arguments.
#[repr(C)]
struct ChannelFormat([i32; 5]);

#[unsafe(no_mangle)]
extern "C" fn hipCreateChannelDesc(x: i32, y: i32, z: i32, w: i32, kind: i32) -> ChannelFormat {
    ChannelFormat([x, y, z, w, kind])
}
