//! Streams, which are all one, and events, which read the chip's clock.

use crate::host::{Address, Pointer};
use crate::runtime::{Event, Runtime, Stream, call};
use crate::status::{Result, Status};

const DISABLE_TIMING: u32 = 2;

fn create_stream(runtime: &mut Runtime, stream: &Pointer<Address>, flags: u32, priority: i32) -> Result {
    let handle = runtime.new_handle();
    stream.set(handle)?;
    runtime.streams.insert(handle, Stream { flags, priority });
    Ok(())
}

fn create_event(runtime: &mut Runtime, event: &Pointer<Address>, flags: u32) -> Result {
    let handle = runtime.new_handle();
    event.set(handle)?;
    runtime.events.insert(handle, Event { is_timed: flags & DISABLE_TIMING == 0, microseconds: None });
    Ok(())
}

fn stream(runtime: &Runtime, handle: Address) -> Result<&Stream> {
    runtime.check_stream(handle)?;
    Ok(runtime.streams.get(&handle).unwrap_or(&Stream { flags: 0, priority: 0 }))
}

fn event(runtime: &Runtime, handle: Address) -> Result<&Event> {
    Ok(runtime.events.get(&handle).ok_or(Status::INVALID_HANDLE)?)
}

fn microseconds(runtime: &Runtime, handle: Address) -> Result<f64> {
    let event = event(runtime, handle)?;
    Ok(event.microseconds.filter(|_| event.is_timed).ok_or(Status::INVALID_HANDLE)?)
}

entry_points! {
    fn hipStreamCreate(stream: Pointer<Address>) = |runtime| create_stream(runtime, &stream, 0, 0);
    fn hipStreamCreateWithFlags(stream: Pointer<Address>, flags: u32) = |runtime| create_stream(runtime, &stream, flags, 0);
    fn hipStreamCreateWithPriority(stream: Pointer<Address>, flags: u32, priority: i32) =
        |runtime| create_stream(runtime, &stream, flags, priority.clamp(-1, 1));
    fn hipDeviceGetStreamPriorityRange(least: Pointer<i32>, greatest: Pointer<i32>) =
        |_| least.set_if_wanted(1).and_then(|()| greatest.set_if_wanted(-1));
    fn hipStreamDestroy(handle: Address) =
        |runtime| Ok(runtime.streams.remove(&handle).map(drop).ok_or(Status::INVALID_HANDLE)?);
    fn hipStreamGetFlags(handle: Address, flags: Pointer<u32>) = |runtime| flags.set(stream(runtime, handle)?.flags);
    fn hipStreamGetPriority(handle: Address, priority: Pointer<i32>) = |runtime| priority.set(stream(runtime, handle)?.priority);
    fn hipStreamGetDevice(handle: Address, zero: Pointer<i32>) also hipStreamIsCapturing =
        |runtime| runtime.check_stream(handle).and_then(|()| zero.set(0));
    fn hipStreamSynchronize(handle: Address) also hipStreamQuery =
        |runtime| runtime.check_stream(handle).and_then(|()| runtime.synchronize());
    fn hipStreamWaitEvent(handle: Address, awaited: Address) =
        |runtime| runtime.check_stream(handle).and(event(runtime, awaited).map(drop));

    fn hipEventCreate(event: Pointer<Address>) = |runtime| create_event(runtime, &event, 0);
    fn hipEventCreateWithFlags(event: Pointer<Address>, flags: u32) = |runtime| create_event(runtime, &event, flags);
    fn hipEventDestroy(handle: Address) =
        |runtime| Ok(runtime.events.remove(&handle).map(drop).ok_or(Status::INVALID_HANDLE)?);
    fn hipEventRecord(handle: Address, stream: Address) also hipEventRecordWithFlags =
        |runtime| runtime.check_stream(stream).and_then(|()| runtime.record(handle));
    fn hipEventSynchronize(handle: Address) also hipEventQuery =
        |runtime| event(runtime, handle).map(drop).and_then(|()| runtime.synchronize());
    fn hipEventElapsedTime(milliseconds: Pointer<f32>, start: Address, end: Address) =
        |runtime| milliseconds.set(((microseconds(runtime, end)? - microseconds(runtime, start)?) / 1e3) as f32);
}

#[unsafe(no_mangle)]
extern "C" fn hipGetStreamDeviceId(_stream: Address) -> i32 {
    0
}

/// Calls `function` outside the lock, if the stream exists and the program has given one.
fn call_back<F>(entry_point: &str, stream: Address, function: Option<F>, invoke: impl FnOnce(F)) -> Status {
    let is_given = if function.is_some() { Ok(()) } else { Err(Status::INVALID_VALUE.into()) };
    let status = call(entry_point, |runtime| runtime.check_stream(stream).and(is_given));
    if let Some(function) = function.filter(|_| status == Status::SUCCESS) {
        invoke(function);
    }
    status
}

#[unsafe(no_mangle)]
extern "C" fn hipLaunchHostFunc(stream: Address, function: Option<extern "C" fn(Address)>, data: Address) -> Status {
    call_back("hipLaunchHostFunc", stream, function, |function| function(data))
}

#[unsafe(no_mangle)]
extern "C" fn hipStreamAddCallback(
    stream: Address,
    function: Option<extern "C" fn(Address, Status, Address)>,
    data: Address,
) -> Status {
    call_back("hipStreamAddCallback", stream, function, |function| function(stream, Status::SUCCESS, data))
}
