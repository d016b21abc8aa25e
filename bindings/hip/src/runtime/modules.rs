//! The program's code. What it registers as it starts is only noted, and is read once a kernel or a variable is used.

use super::memory::{Allocation, Kind};
use super::{Runtime, lock};
use crate::host::{self, Address};
use crate::status::{Failure, Result, Status};
use hashbrown::HashMap;
use scenarios::Error;
use scenarios::device::{Code, Kernel};
use scenarios::exec::NO_CODE_FOR_CHIP;
use sim::run::CodeId;
use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex};

/// A bundle that the compiler has put into the program.
pub struct FatBinary {
    pub image: Address,
    /// The symbol of each managed variable, which holds a pointer, and that pointer.
    pub managed: Vec<(String, Address)>,
}

/// What the program has registered. The handle of a fat binary is its place, counted from 1.
#[derive(Default)]
pub struct Registry {
    /// One that has been unregistered is `None`.
    pub binaries: Vec<Option<FatBinary>>,
    /// By the address of its stand-in on the host: the fat binary of a kernel or a variable, and where its symbol is.
    pub symbols: HashMap<Address, (Address, Address)>,
}

/// It is apart from the [`Runtime`], so that a program which never calls HIP starts none.
pub static REGISTRY: LazyLock<Mutex<Registry>> = LazyLock::new(Mutex::default);

impl Registry {
    pub fn binary(&mut self, handle: Address) -> Option<&mut Option<FatBinary>> {
        self.binaries.get_mut(handle.checked_sub(1)?)
    }
}

#[derive(Default)]
pub struct Modules {
    /// By the handles of their fat binaries.
    registered: HashMap<Address, Code>,
    /// By the handles that `hipModuleLoad` and its like have given.
    pub loaded: HashMap<Address, Code>,
    /// By their handles, or by the addresses of their stand-ins.
    kernels: HashMap<Address, Arc<Kernel>>,
    /// The size and the code of each variable whose address the program has got.
    variables: BTreeMap<Address, (usize, CodeId)>,
}

impl Runtime {
    pub fn load(&mut self, name: &Path, image: impl AsRef<[u8]> + Clone + Send + 'static) -> Result<Code> {
        self.device.load(name, image).map_err(|cause| {
            let is_for_others = matches!(&cause, Error::Input(it) if it.is_lack_of_code() || it.is_skipped_code());
            let status = if is_for_others { Status::NO_BINARY } else { Status::INVALID_IMAGE };
            Failure::Mistake(status, &NO_CODE_FOR_CHIP, cause.to_string())
        })
    }

    /// Loads the bundle or the code object at an address. Messages call it by the file that it is a part of.
    pub fn load_from_memory(&mut self, address: Address) -> Result<Code> {
        let unreadable =
            |why| Failure::Mistake(Status::INVALID_IMAGE, &NO_CODE_FOR_CHIP, format!("the image can't be read: {why}"));
        self.load(
            &host::file_of(address).unwrap_or_else(|| "<memory>".into()),
            host::image(address).map_err(unreadable)?,
        )
    }

    pub fn unload(&mut self, module: Address) -> Result {
        let code = self.modules.loaded.remove(&module).ok_or(Status::INVALID_HANDLE)?;
        self.modules.kernels.retain(|_, kernel| kernel.id.code != code.id);
        self.modules.variables.retain(|_, (_, owner)| *owner != code.id);
        self.device.machine.unload(code.id);
        Ok(())
    }

    /// The code and the symbol that a stand-in on the host was registered for.
    fn registered(&mut self, stand_in: Address, unknown: Status) -> Result<(Code, String)> {
        let mut registry = lock(&REGISTRY);
        let &(handle, name) = registry.symbols.get(&stand_in).ok_or(unknown)?;
        let FatBinary { image, managed } = registry.binary(handle).and_then(Option::as_mut).ok_or(unknown)?;
        if !self.modules.registered.contains_key(&handle) {
            let code = self.load_from_memory(*image)?;
            for (name, pointer) in managed {
                let address = self.variable_of(&code, name)?.start as u64;
                let bytes = self.device.machine.memory_mut(address).ok().and_then(|it| it.first_chunk_mut());
                *bytes.ok_or(Status::INVALID_SYMBOL)? = pointer.to_le_bytes();
            }
            self.modules.registered.insert(handle, code);
        }
        Ok((self.modules.registered[&handle].clone(), host::text(name)?.to_string_lossy().into_owned()))
    }

    /// The kernel of a handle, or of a stand-in that was registered.
    pub fn kernel(&mut self, function: Address) -> Result<Arc<Kernel>> {
        // A library that is opened later may get the addresses of one that was closed.
        let binary = lock(&REGISTRY).symbols.get(&function).map(|&(handle, _)| handle);
        let is_current = |kernel: &&Arc<Kernel>| match binary {
            Some(handle) => self.modules.registered.get(&handle).is_some_and(|code| code.id == kernel.id.code),
            None => true,
        };
        if let Some(kernel) = self.modules.kernels.get(&function).filter(is_current) {
            return Ok(kernel.clone());
        }
        let (code, name) = self.registered(function, Status::INVALID_FUNCTION)?;
        self.decode(function, &code, &name, Status::INVALID_FUNCTION)
    }

    /// Decodes and verifies a kernel, and keeps it under `function`.
    pub fn decode(&mut self, function: Address, code: &Code, name: &str, missing: Status) -> Result<Arc<Kernel>> {
        if !code.kernel_names().any(|symbol| symbol == name) {
            return Err(missing.into());
        }
        let kernel = self.device.kernel(code, Some(name));
        let kernel =
            kernel.map_err(|cause| Failure::Mistake(Status::INVALID_IMAGE, &NO_CODE_FOR_CHIP, cause.to_string()))?;
        Ok(self.modules.kernels.entry(function).insert(Arc::new(kernel)).get().clone())
    }

    /// The addresses of the variable that a stand-in was registered for.
    pub fn variable(&mut self, stand_in: Address) -> Result<Range<Address>> {
        let (code, name) = self.registered(stand_in, Status::INVALID_SYMBOL)?;
        self.variable_of(&code, &name)
    }

    pub fn variable_of(&mut self, code: &Code, name: &str) -> Result<Range<Address>> {
        let Range { start, end } = code.variable(name).ok_or(Status::NOT_FOUND)?;
        let base = self
            .device
            .machine
            .address_of(code.id)
            .map_err(|it| Failure::Explained(Status::OUT_OF_MEMORY, it.to_string()))?;
        let addresses = base.saturating_add(start) as Address..base.saturating_add(end) as Address;
        self.modules.variables.insert(addresses.start, (addresses.len(), code.id));
        Ok(addresses)
    }

    /// The variable that an address lies in, as if it were an allocation of its own.
    pub fn variable_at(&self, address: Address) -> Option<Allocation> {
        let (&start, &(size, _)) = self.modules.variables.range(..=address).next_back()?;
        (address - start < size).then_some(Allocation { start, kind: Kind::Device, size: Some(size) })
    }
}
