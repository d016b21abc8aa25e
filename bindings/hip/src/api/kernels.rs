//! Modules, and what a program can ask of a kernel.

use crate::host::{self, Address, Pointer};
use crate::runtime::Runtime;
use crate::status::{Result, Status};
use scenarios::device::{Code, Kernel};
use std::path::Path;
use std::sync::Arc;

/// A `hipFuncAttributes`.
#[repr(C)]
#[derive(Clone, Copy, Default)]
struct Attributes {
    binary_version: u32,
    cache_mode: u32,
    constant_bytes: usize,
    scratch_bytes: usize,
    most_dynamic_lds_bytes: u32,
    largest_workgroup: u32,
    registers: u32,
    preferred_carveout: u32,
    ptx_version: u32,
    lds_bytes: usize,
}

impl Attributes {
    fn of(runtime: &mut Runtime, function: Address) -> Result<Attributes> {
        let (taken, chip) = (runtime.kernel(function)?.resources, &runtime.properties);
        Ok(Attributes {
            binary_version: 10 * chip.capability.0 + chip.capability.1,
            scratch_bytes: taken.scratch_bytes as usize,
            most_dynamic_lds_bytes: chip.lds_bytes.saturating_sub(taken.lds_bytes),
            largest_workgroup: taken.largest_workgroup,
            registers: taken.vector_registers,
            lds_bytes: taken.lds_bytes as usize,
            ..Attributes::default()
        })
    }

    /// By the number of a `hipFunction_attribute`.
    fn get(&self, number: u32) -> Option<u32> {
        let sizes = [self.lds_bytes, self.constant_bytes, self.scratch_bytes].map(|bytes| bytes as u32);
        let rest =
            [self.registers, self.ptx_version, self.binary_version, self.cache_mode, self.most_dynamic_lds_bytes];
        [&[self.largest_workgroup][..], &sizes, &rest, &[self.preferred_carveout]]
            .concat()
            .get(number as usize)
            .copied()
    }
}

fn add_module(runtime: &mut Runtime, module: &Pointer<Address>, code: Code) -> Result {
    let handle = runtime.new_handle();
    runtime.modules.loaded.insert(handle, code);
    module.set(handle)
}

fn module(runtime: &Runtime, handle: Address) -> Result<Code> {
    Ok(runtime.modules.loaded.get(&handle).ok_or(Status::INVALID_HANDLE)?.clone())
}

fn resident_workgroups(kernel: &Kernel, work_items: u32, lds_bytes: usize) -> u32 {
    kernel.resident_workgroups(work_items, lds_bytes.try_into().unwrap_or(u32::MAX))
}

entry_points! {
    fn hipModuleLoad(module: Pointer<Address>, file: Address) = |runtime| {
        let file = Path::new(host::text(file)?);
        let code = runtime.load(file, Arc::<[u8]>::from(std::fs::read(file).map_err(|_| Status::FILE_NOT_FOUND)?))?;
        add_module(runtime, &module, code)
    };
    fn hipModuleLoadData(module: Pointer<Address>, image: Address) also hipModuleLoadDataEx, hipModuleLoadFatBinary =
        |runtime| runtime.load_from_memory(image).and_then(|code| add_module(runtime, &module, code));
    fn hipModuleUnload(handle: Address) = |runtime| runtime.unload(handle);
    fn hipModuleGetFunction(function: Pointer<Address>, handle: Address, name: Address) = |runtime| {
        let (code, new) = (module(runtime, handle)?, runtime.new_handle());
        runtime.decode(new, &code, &host::text(name)?.to_string_lossy(), Status::NOT_FOUND)?;
        function.set(new)
    };
    fn hipModuleGetGlobal(address: Pointer<Address>, size: Pointer<usize>, handle: Address, name: Address) = |runtime| {
        let variable = runtime.variable_of(&module(runtime, handle)?, &host::text(name)?.to_string_lossy())?;
        address.set_if_wanted(variable.start)?;
        size.set_if_wanted(variable.len())
    };
    fn hipGetFuncBySymbol(function: Pointer<Address>, stand_in: Address) =
        |runtime| runtime.kernel(stand_in).and_then(|_| function.set(stand_in));

    fn hipFuncGetAttributes(to: Pointer<Attributes>, function: Address) = |runtime| to.set(Attributes::of(runtime, function)?);
    fn hipFuncGetAttribute(value: Pointer<u32>, number: u32, function: Address) =
        |runtime| value.set(Attributes::of(runtime, function)?.get(number).ok_or(Status::INVALID_VALUE)?);
    fn hipFuncSetAttribute(function: Address) also hipFuncSetCacheConfig, hipFuncSetSharedMemConfig =
        |runtime| runtime.kernel(function).map(drop);

    fn hipOccupancyMaxActiveBlocksPerMultiprocessor(count: Pointer<u32>, function: Address, work_items: i32, lds_bytes: usize)
        also hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags, hipModuleOccupancyMaxActiveBlocksPerMultiprocessor,
            hipModuleOccupancyMaxActiveBlocksPerMultiprocessorWithFlags = |runtime| {
            let work_items = u32::try_from(work_items).ok().filter(|&items| items > 0).ok_or(Status::INVALID_VALUE)?;
            count.set(resident_workgroups(&*runtime.kernel(function)?, work_items, lds_bytes))
        };
    fn hipOccupancyMaxPotentialBlockSize(grid: Pointer<u32>, block: Pointer<u32>, function: Address, lds_bytes: usize, limit: u32)
        also hipModuleOccupancyMaxPotentialBlockSize, hipModuleOccupancyMaxPotentialBlockSizeWithFlags = |runtime| {
            let kernel = &*runtime.kernel(function)?;
            let (largest, lanes) = (kernel.resources.largest_workgroup, kernel.function().target.lanes());
            let largest = if limit == 0 { largest } else { largest.min(limit) };
            let sizes = (1..=largest).filter(|&size| size.is_multiple_of(lanes) || size == largest);
            let best = sizes.max_by_key(|&size| size * resident_workgroups(kernel, size, lds_bytes)).unwrap_or(0);
            grid.set(resident_workgroups(kernel, best, lds_bytes) * runtime.properties.multiprocessors)?;
            block.set(best)
        };
}
