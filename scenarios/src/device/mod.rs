//! A chip that loads code and launches it on memory that lasts, as a runtime does. Python and HIP are built on this.
//!
//! ```
//! use scenarios::device::{Device, Gpu, HostArray, Scalar};
//! use sim::run::Dispatch;
//!
//! let mut device = Device::new(Gpu::named("mi300x")?);
//! let code = device.load("saxpy.s".as_ref(), std::fs::read("examples/compiled/saxpy-gfx942.s")?)?;
//! let saxpy = device.kernel(&code, Some("saxpy"))?;
//! assert!(saxpy.verify(Some([256, 1, 1])).faults.is_empty());
//!
//! let (mut y, x) = (1.0_f32.to_le_bytes(), 3.0_f32.to_le_bytes());
//! let arrays = vec![HostArray::writable("y", &mut y), HostArray::read_only("x", &x)];
//! let [y_at, x_at] = [0, 1].map(|it| Scalar::Integer(arrays[it].lent.address.into()));
//! let arguments = saxpy.arguments([y_at, x_at, Scalar::Float(2.0), Scalar::Integer(1)])?;
//! let dispatch = Dispatch { grid: [256, 1, 1], workgroup: [256, 1, 1], lds_bytes: 0, arguments };
//!
//! let timings = device.gpu.timings();
//! let mut launch = device.launch(&saxpy, dispatch, arrays)?;
//! assert!(launch.run(&timings, &false.into()).faults.is_empty());
//! launch.commit();
//! assert_eq!(f32::from_le_bytes(y), 7.0);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod gpu;
mod kernel;
mod launch;
mod save;

pub use gpu::{Gpu, Properties};
pub use kernel::{Kernel, Resources, Scalar};
pub use launch::{HostArray, Launch};

use crate::allow::AllowedRules;
use crate::launch::{find_kernel, memory};
use crate::{Error, convert};
use decoder::asm;
use decoder::input::{Input, Inputs};
use decoder::object::CodeObject;
use sim::run::{CodeId, DeviceError, Dispatch, KernelId, LoadError};
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

/// A code object that a [`Device`] has loaded.
#[derive(Clone)]
pub struct Code {
    /// What its device calls it.
    pub id: CodeId,
    /// What it was read from.
    pub input: Arc<Input>,
    /// The code object, also where `input` is assembly.
    linked: Arc<[u8]>,
}

impl Code {
    /// The code object, for its symbols and metadata.
    ///
    /// # Errors
    /// If it is damaged.
    pub fn object(&self) -> Result<CodeObject<'_>, Error> {
        parse(&self.linked)
    }

    /// The addresses in the code object of the global variable with this symbol.
    pub fn variable(&self, name: &str) -> Option<Range<u64>> {
        let symbols = self.object().ok()?.symbols().ok()?;
        let symbol = symbols.into_iter().find(|symbol| symbol.name == name && symbol.section.is_some())?;
        Some(symbol.address..symbol.address.checked_add(symbol.size)?)
    }

    /// The symbols of its kernels.
    pub fn kernel_names(&self) -> impl Iterator<Item = &str> {
        let kernels = self.input.module().functions.iter().filter(|function| function.descriptor.is_some());
        kernels.map(|function| function.name.as_str())
    }
}

fn parse(bytes: &[u8]) -> Result<CodeObject<'_>, Error> {
    Ok(CodeObject::parse(bytes).map_err(|cause| DeviceError::from(LoadError::from(cause)))?)
}

/// A simulated GPU.
pub struct Device {
    /// Which one it is.
    pub gpu: Gpu,
    /// Its memory and decoded code.
    pub machine: sim::run::Device,
}

impl Device {
    /// One with no code and no buffers.
    pub fn new(gpu: Gpu) -> Device {
        Device { gpu, machine: sim::run::Device::default() }
    }

    /// In the kernels that it decodes from now on, a hazard of these rules gives no stale value.
    pub fn allow(&mut self, rules: &AllowedRules) {
        self.machine.harmless = rules.names();
    }

    /// Makes a buffer of zeros, and gives its address.
    ///
    /// # Errors
    /// If the host lacks the memory, or the device is at a limit.
    pub fn allocate(&mut self, bytes: usize) -> Result<u64, Error> {
        /// Asking the host takes longer than making a smaller buffer.
        const LEAST_CHECKED: usize = 16 << 20;
        if bytes >= LEAST_CHECKED {
            memory::check(bytes as u64).map_err(|lack| Error::usage(format!("the buffer takes {lack}")))?;
        }
        Ok(self.machine.allocate(vec![0; bytes])?)
    }

    /// Loads assembly or a code object, or from a container the one for this chip. Messages call it `name`.
    ///
    /// # Errors
    /// If it can't be read or linked, or has no code for the chip.
    pub fn load(&mut self, name: &Path, contents: impl AsRef<[u8]> + Clone + Send + 'static) -> Result<Code, Error> {
        let read = |target| {
            let options = asm::Options { target: Some(target), ..asm::Options::default() };
            Input::only_one_of(Inputs::of_bytes(name, contents.clone(), options.target), &options)
                .map(|(input, _)| input)
        };
        let generic = || self.gpu.generic_targets().find_map(|target| read(target).ok());
        let input = read(self.gpu.target).or_else(|error| generic().ok_or(error))?;
        let linked: Arc<[u8]> = convert::code_object(&input)?.into();
        Ok(Code {
            id: self.machine.load(input.module(), &parse(&linked)?)?,
            input: Arc::new(if input.module().functions.is_empty() { input } else { input.for_analysis()? }),
            linked,
        })
    }

    /// Decodes the kernel with this symbol or C++ name, or with no name the only one of `code`.
    ///
    /// # Errors
    /// If there is no such kernel, or it can't be launched.
    pub fn kernel(&mut self, code: &Code, name: Option<&str>) -> Result<Kernel, Error> {
        let input = &*code.input;
        let name = match (name, &Vec::from_iter(code.kernel_names().take(2))[..]) {
            (Some(name), _) | (None, &[name]) => name,
            (None, []) => return Err(Error::usage(format!("{input} has no kernel descriptor (`.amdhsa_kernel`)"))),
            (None, _) => return Err(Error::usage(format!("{input} has several kernels, so one must be named"))),
        };
        let id = KernelId { code: code.id, function: find_kernel(&input.path, input, name)? };
        let decoded = self.machine.decode(id, &code.object()?)?;
        Ok(Kernel {
            id,
            code: code.clone(),
            parameters: decoded.parameters().map(<[_]>::to_vec),
            resources: Resources::of(decoded),
            verified: Default::default(),
        })
    }

    /// Gets a launch ready, on the device's own buffers and on `arrays`.
    ///
    /// # Errors
    /// If `dispatch` contradicts the kernel, or an array is too large or overlaps another.
    pub fn launch<'a>(
        &'a mut self,
        kernel: &'a Kernel,
        dispatch: Dispatch<'a>,
        arrays: Vec<HostArray<'a>>,
    ) -> Result<Launch<'a>, Error> {
        Launch::new(self, kernel, dispatch, arrays)
    }
}
