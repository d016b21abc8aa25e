//! Copies and fills. One that is asynchronous is complete when it returns, too.

use crate::host::{Address, Pointer};
use crate::runtime::Runtime;
use crate::runtime::memory::Rows;
use crate::status::{Failure, Result, Status};
use scenarios::exec::BAD_COPY;

/// `hipMemcpyDefault`. The directions are numbered up to it.
const ANY_DIRECTION: u32 = 4;
const DEVICE_TO_DEVICE_BY_DMA: u32 = 1024;

fn check_direction(direction: u32) -> Result {
    let is_known = matches!(direction, 0..=ANY_DIRECTION | DEVICE_TO_DEVICE_BY_DMA);
    if is_known { Ok(()) } else { Err(Status::INVALID_DIRECTION.into()) }
}

fn copy(runtime: &mut Runtime, to: Address, from: Address, size: usize, direction: u32) -> Result {
    check_direction(direction)?;
    runtime.copy(Rows { start: to, pitch: size }, Rows { start: from, pitch: size }, size, 1)
}

fn fill(runtime: &mut Runtime, to: Address, pattern: &[u8], count: usize) -> Result {
    let size = count.saturating_mul(pattern.len());
    runtime.fill(Rows { start: to, pitch: size }, pattern, size, 1)
}

/// The address of `size` bytes from `offset` on in a variable.
fn in_variable(runtime: &mut Runtime, symbol: Address, size: usize, offset: usize) -> Result<Address> {
    let variable = runtime.variable(symbol)?;
    if offset.saturating_add(size) > variable.len() {
        let message =
            format!("{size} bytes at offset {offset} pass the end of the variable, which has {}", variable.len());
        return Err(Failure::Mistake(Status::INVALID_VALUE, &BAD_COPY, message));
    }
    Ok(variable.start + offset)
}

entry_points! {
    fn hipMemcpy(to: Address, from: Address, size: usize, direction: u32) also hipMemcpyWithStream =
        |runtime| copy(runtime, to, from, size, direction).and_then(|()| runtime.synchronize());
    fn hipMemcpyAsync(to: Address, from: Address, size: usize, direction: u32, stream: Address) =
        |runtime| runtime.check_stream(stream).and_then(|()| copy(runtime, to, from, size, direction));
    fn hipMemcpyHtoD(to: Address, from: Address, size: usize)
        also hipMemcpyDtoH, hipMemcpyDtoD, hipMemcpyHtoDAsync, hipMemcpyDtoHAsync, hipMemcpyDtoDAsync =
        |runtime| copy(runtime, to, from, size, ANY_DIRECTION);
    fn hipMemcpy2D(to: Address, to_pitch: usize, from: Address, from_pitch: usize, width: usize, height: usize, direction: u32)
        also hipMemcpy2DAsync = |runtime| {
            check_direction(direction)?;
            runtime.copy(Rows { start: to, pitch: to_pitch }, Rows { start: from, pitch: from_pitch }, width, height)
        };

    fn hipMemcpyToSymbol(symbol: Address, from: Address, size: usize, offset: usize, direction: u32)
        also hipMemcpyToSymbolAsync = |runtime| {
            let to = in_variable(runtime, symbol, size, offset)?;
            copy(runtime, to, from, size, direction)
        };
    fn hipMemcpyFromSymbol(to: Address, symbol: Address, size: usize, offset: usize, direction: u32)
        also hipMemcpyFromSymbolAsync = |runtime| {
            let from = in_variable(runtime, symbol, size, offset)?;
            copy(runtime, to, from, size, direction)
        };
    fn hipGetSymbolAddress(address: Pointer<Address>, symbol: Address) = |runtime| address.set(runtime.variable(symbol)?.start);
    fn hipGetSymbolSize(size: Pointer<usize>, symbol: Address) = |runtime| size.set(runtime.variable(symbol)?.len());

    fn hipMemset(to: Address, value: i32, count: usize) also hipMemsetAsync, hipMemsetD8, hipMemsetD8Async =
        |runtime| fill(runtime, to, &[value as u8], count);
    fn hipMemsetD16(to: Address, value: u16, count: usize) also hipMemsetD16Async =
        |runtime| fill(runtime, to, &value.to_le_bytes(), count);
    fn hipMemsetD32(to: Address, value: u32, count: usize) also hipMemsetD32Async =
        |runtime| fill(runtime, to, &value.to_le_bytes(), count);
    fn hipMemset2D(to: Address, pitch: usize, value: i32, width: usize, height: usize) also hipMemset2DAsync =
        |runtime| runtime.fill(Rows { start: to, pitch }, &[value as u8], width, height);
}
