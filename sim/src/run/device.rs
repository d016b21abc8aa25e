//! A device: memory and decoded kernels that last over many launches.

use super::in_place::CleanReplay;
use super::prepared::Prepared;
use super::{Dispatch, InPlace, Kernel, Lent, LentBytes, LoadError, Mismatch, Placement};
use crate::execute::abi::LaunchSetup;
use crate::execute::image::Image;
use crate::execute::memory::{Layout, MAX_LASTING_BUFFERS, buffer_address, buffer_at};
use decoder::Module;
use decoder::object::CodeObject;
use hashbrown::HashMap;
use std::collections::VecDeque;
use std::sync::Arc;

self_cell::self_cell!(
    struct DecodedKernel {
        owner: Kernel,
        #[covariant]
        dependent: Prepared,
    }
);

/// Why a [`Device`] refuses a request. It has then changed nothing.
#[derive(Debug, thiserror::Error)]
pub enum DeviceError {
    /// The launch contradicts its kernel, or a buffer is past a limit.
    #[error(transparent)]
    Mismatch(#[from] Mismatch),
    /// A function can't be launched.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// Every address for a buffer is in use.
    #[error("the device has {MAX_LASTING_BUFFERS} buffers already, which is its limit")]
    TooManyBuffers,
    /// The address is not in memory that the device owns.
    #[error("{0:#x} is in no buffer that the device owns")]
    NotOwned(u64),
    /// The address did not come from `allocate`, or is freed.
    #[error("no buffer starts at {0:#x}")]
    NoBuffer(u64),
    /// The id came from another device, or its code has been unloaded.
    #[error("the device has no such code loaded")]
    UnknownCode,
}

/// A code object that a [`Device`] has loaded. It means something only to that device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CodeId(u64);

/// A kernel that a [`Device`] has decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KernelId {
    /// Its code object.
    pub code: CodeId,
    /// Its index in the module of that.
    pub function: usize,
}

/// Where a code object lies, with the present values of its global variables.
enum Home {
    /// Only its own kernels can reach it.
    Private(Vec<u8>),
    /// It is the buffer with this number.
    Buffer(usize),
}

struct Code {
    image: Arc<Image>,
    module: Arc<Module>,
    home: Home,
    /// By their indices in the module.
    kernels: HashMap<usize, (DecodedKernel, CleanReplay)>,
}

/// A simulated GPU. Its buffers keep their addresses until they are freed, so arguments may alias or point inside a
/// buffer, and buffers may hold pointers. A launch works in place, with every check of [`Launch::run`](super::Launch).
#[derive(Default)]
pub struct Device {
    /// By the number of [`buffer_address`]. One that has been freed is `None`.
    buffers: Vec<Option<Vec<u8>>>,
    /// The numbers of the freed ones, the oldest first.
    freed: VecDeque<usize>,
    codes: HashMap<CodeId, Code>,
    codes_loaded: u64,
    /// What [`Kernel::take_for_harmless`] is given for each kernel, as that is decoded.
    pub harmless: Vec<&'static str>,
}

impl Device {
    /// Makes a buffer of `contents`, without copying them, and gives its address. A freed address is used again as late
    /// as possible, so that a use after the free is a fault.
    ///
    /// # Errors
    /// If it is too large, or the device has too many buffers.
    pub fn allocate(&mut self, contents: Vec<u8>) -> Result<u64, DeviceError> {
        Mismatch::limit_buffer(contents.len())?;
        let number = self.vacant_number()?;
        self.buffers[number] = Some(contents);
        Ok(buffer_address(number))
    }

    fn vacant_number(&mut self) -> Result<usize, DeviceError> {
        if self.buffers.len() == MAX_LASTING_BUFFERS {
            return self.freed.pop_front().ok_or(DeviceError::TooManyBuffers);
        }
        self.buffers.push(None);
        Ok(self.buffers.len() - 1)
    }

    /// Frees a buffer.
    ///
    /// # Errors
    /// If none starts at `address`.
    pub fn free(&mut self, address: u64) -> Result<(), DeviceError> {
        let Some((number, 0)) = buffer_at(address) else { return Err(DeviceError::NoBuffer(address)) };
        let is_code = self.codes.values().any(|code| matches!(code.home, Home::Buffer(home) if home == number));
        let buffer = self.buffers.get_mut(number).filter(|_| !is_code);
        buffer.and_then(Option::take).ok_or(DeviceError::NoBuffer(address))?;
        self.freed.push_back(number);
        Ok(())
    }

    /// Where the buffer starts that `address` is in or past the end of, and its size unless it has been freed.
    pub fn buffer_near(&self, address: u64) -> Option<(u64, Option<usize>)> {
        let (number, _) = buffer_at(address)?;
        Some((buffer_address(number), self.buffers.get(number)?.as_ref().map(Vec::len)))
    }

    /// The bytes from `address` to the end of its buffer.
    ///
    /// # Errors
    /// If the address is in no buffer of the device.
    pub fn memory(&self, address: u64) -> Result<&[u8], DeviceError> {
        let rest = buffer_at(address).and_then(|(number, offset)| self.buffers.get(number)?.as_ref()?.get(offset..));
        rest.ok_or(DeviceError::NotOwned(address))
    }

    /// The same bytes as [`Device::memory`], for writing.
    ///
    /// # Errors
    /// If the address is in no buffer of the device.
    pub fn memory_mut(&mut self, address: u64) -> Result<&mut [u8], DeviceError> {
        let place = buffer_at(address);
        let rest = place.and_then(|(number, offset)| self.buffers.get_mut(number)?.as_mut()?.get_mut(offset..));
        rest.ok_or(DeviceError::NotOwned(address))
    }

    /// Maps a code object, which `module` stands for. Its kernels share its global variables, which last until it is unloaded.
    ///
    /// # Errors
    /// If it is damaged or too large.
    pub fn load(&mut self, module: &Module, object: &CodeObject<'_>) -> Result<CodeId, DeviceError> {
        let (id, image) = (CodeId(self.codes_loaded), Arc::new(Image::of(object)?));
        self.codes_loaded += 1;
        let (home, module) = (Home::Private(image.bytes.clone()), Arc::new(module.clone()));
        self.codes.insert(id, Code { image, module, home, kernels: HashMap::new() });
        Ok(id)
    }

    /// Drops a code object with its kernels, if it is loaded.
    pub fn unload(&mut self, code: CodeId) {
        if let Some(Code { home: Home::Buffer(number), .. }) = self.codes.remove(&code) {
            self.buffers[number] = None;
            self.freed.push_back(number);
        }
    }

    /// The address at which the host and the kernels of any code object find address zero of this one. With the address
    /// of a symbol added, it leads to a global variable.
    ///
    /// # Errors
    /// If the code is not loaded, or the device has too many buffers.
    pub fn address_of(&mut self, code: CodeId) -> Result<u64, DeviceError> {
        let number = match self.codes.get(&code).ok_or(DeviceError::UnknownCode)?.home {
            Home::Buffer(number) => number,
            Home::Private(_) => self.vacant_number()?,
        };
        let home = self.codes.get_mut(&code).map(|code| std::mem::replace(&mut code.home, Home::Buffer(number)));
        if let Some(Home::Private(bytes)) = home {
            self.buffers[number] = Some(bytes);
        }
        Ok(buffer_address(number))
    }

    /// Decodes a kernel, once for all its launches. `object` is the code object that was loaded.
    ///
    /// # Errors
    /// As [`Kernel::load`], or if the code is not loaded.
    pub fn decode(&mut self, id: KernelId, object: &CodeObject<'_>) -> Result<&Kernel, DeviceError> {
        let Code { image, module, kernels, .. } = self.codes.get_mut(&id.code).ok_or(DeviceError::UnknownCode)?;
        if !kernels.contains_key(&id.function) {
            let mut kernel = Kernel::load_in(image.clone(), module.clone(), id.function, object)?;
            kernel.take_for_harmless(self.harmless.clone());
            kernels.insert(id.function, (DecodedKernel::new(kernel, |kernel| Prepared::new(kernel)), None));
        }
        self.kernel(id)
    }

    /// A kernel that has been decoded.
    ///
    /// # Errors
    /// If it has not been, or its code has been unloaded.
    pub fn kernel(&self, id: KernelId) -> Result<&Kernel, DeviceError> {
        let kernel = self.codes.get(&id.code).and_then(|code| code.kernels.get(&id.function));
        kernel.map(|(kernel, _)| kernel.borrow_owner()).ok_or(DeviceError::UnknownCode)
    }

    /// Gets a launch ready, on the device's buffers and on `lent`, which are numbered in that order.
    ///
    /// ```
    /// use sim::run::{Argument, Device, Dispatch, KernelId, Lent, LentBytes, Options};
    /// use std::{num::NonZeroUsize, sync::atomic::AtomicBool};
    /// # use decoder::asm::{self, SourceFile};
    /// # let text = include_bytes!("../../tests/kernels/add.s").to_vec();
    /// # let assembly = asm::assemble(&SourceFile::new("add.s", text), &asm::Options::default())?;
    /// # let (module, linked) = (&assembly.module, assembly.to_code_object()?);
    /// # let object = &decoder::object::CodeObject::parse(&linked)?;
    ///
    /// // The kernel adds the word at its second argument to the word at its first.
    /// let mut device = Device::default();
    /// let add = KernelId { code: device.load(module, object)?, function: 0 };
    /// device.decode(add, object)?;
    /// let step = device.allocate(21_u32.to_le_bytes().into())?;
    /// let (address, mut total) = (0x1000, 300_u32.to_le_bytes());
    ///
    /// let arguments = vec![Argument::Pointer(address), Argument::Pointer(step)];
    /// let dispatch = Dispatch { grid: [1; 3], workgroup: [1; 3], lds_bytes: 0, arguments };
    /// let mut launch = device.launch(add, &dispatch, vec![Lent { address, bytes: LentBytes::Writable(&mut total) }])?;
    /// let (outcome, changes) = launch.run(&Options::default(), NonZeroUsize::MIN, &AtomicBool::new(false));
    /// assert!(outcome.faults.is_empty() && outcome.stop.is_none());
    /// launch.commit(changes);
    /// assert_eq!(u32::from_le_bytes(total), 321);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If the kernel is not decoded, `dispatch` contradicts it, or some of `lent` is too large or overlaps other memory.
    pub fn launch<'a>(
        &'a mut self,
        kernel: KernelId,
        dispatch: &Dispatch<'a>,
        lent: Vec<Lent<'a>>,
    ) -> Result<InPlace<'a>, DeviceError> {
        let Code { home, kernels, .. } = self.codes.get_mut(&kernel.code).ok_or(DeviceError::UnknownCode)?;
        let (decoded, clean_replay) = kernels.get_mut(&kernel.function).ok_or(DeviceError::UnknownCode)?;
        let prepared = decoded.borrow_dependent();
        Mismatch::limit("the number of lent buffers", lent.len() as u64, MAX_LASTING_BUFFERS as u64)?;

        let mut own = Vec::from_iter(self.buffers.iter_mut().map(|bytes| bytes.as_deref_mut().unwrap_or_default()));
        let (image, mirror) = match home {
            Home::Private(bytes) => (&mut bytes[..], None),
            Home::Buffer(number) => (std::mem::take(&mut own[*number]), Some(buffer_address(*number))),
        };
        let own = own.into_iter().map(|bytes| (LentBytes::Writable(bytes), Placement::default()));
        let lent = lent.into_iter().map(|Lent { address, bytes }| {
            let is_read_only = matches!(bytes, LentBytes::ReadOnly(_));
            (bytes, Placement { address: Some(address), is_read_only })
        });
        let buffers = Vec::from_iter(own.chain(lent));
        let sizes = buffers.iter().map(|(bytes, placement)| (*placement, bytes.as_slice().len()));
        let mut layout = Layout::new(sizes, dispatch.buffers())?;
        if let Some(start) = mirror {
            layout.mirror_image(start..start + image.len() as u64);
        }
        Ok(InPlace {
            prepared,
            setup: LaunchSetup::new(&prepared.code, dispatch, layout)?,
            image,
            buffers,
            clean_replay,
        })
    }
}
