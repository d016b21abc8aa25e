//! Launch files: a kernel, its grid, its arguments and what it should compute.
//!
//! [`Plan::read`] reads a launch file with all that it names, and [`Plan::run`] executes it under some timings.
//! [`Plan::time`] estimates how long it takes on a chip.

mod arguments;
pub(crate) mod array;
mod compare;
mod file;
pub(crate) mod generate;
mod job;
pub(crate) mod memory;
mod npy;
mod pointers;
mod runs;
mod saves;
mod time;

pub use array::{Array, Contents, Element};
pub use compare::{Difference, Tolerance};
pub use npy::NpyError;
pub use runs::{Findings, Output, Seen, Timings};
pub use time::{OnChip, Timed, Timing};

use crate::allow::AllowedRules;
use crate::convert;
use crate::file::{FileError, read_text};
use crate::output::Sources;
use analysis::flow::Graph;
use decoder::asm;
use decoder::input::{Input, InputError};
use decoder::object::{CodeObject, demangle};
use file::{Given, LaunchFile};
use sim::run::{Argument, Kernel, Placement};
use std::fmt::Write;
use std::path::{Path, PathBuf};

const MAX_FILE_BYTES: u64 = 1 << 20;
const MOST_LISTED_KERNELS: usize = 20;

/// Why a launch file can't be used.
#[derive(Debug, thiserror::Error)]
pub enum LaunchError {
    /// Its code can't be read.
    #[error(transparent)]
    Code(#[from] InputError),
    /// Something else is wrong with it.
    #[error(transparent)]
    File(#[from] FileError),
}

impl LaunchError {
    fn new(path: &Path, line: Option<usize>, message: impl ToString) -> LaunchError {
        FileError::new(path, line, message).into()
    }
}

/// A buffer of the launch.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// What it holds at the start.
    pub array: Array,
    /// Whether its bytes are passed whatever type the kernel takes them for.
    pub is_raw: bool,
    /// Whether it is a table of pointers.
    pub is_table: bool,
    /// Its address, if the file gives one, and whether it is read-only.
    pub placement: Placement,
    /// Where to write it at the end.
    pub save: Option<PathBuf>,
    /// What it should hold then.
    pub expect: Option<(Array, Tolerance)>,
}

/// An item of `[buffers]`.
#[derive(Clone, Debug)]
pub struct NamedBuffer {
    /// The key by which pointers and reports refer to it.
    pub name: String,
    /// Its contents, and what to do with it at the end.
    pub buffer: Buffer,
}

/// A place in a named buffer.
#[derive(Clone, Copy, Debug)]
pub struct Pointer {
    /// The buffer's index in [`Plan::named`].
    pub buffer: usize,
    /// The distance from its start, in bytes.
    pub offset: u64,
    /// The address that the kernel gets.
    pub address: u64,
}

/// An explicit argument.
#[derive(Clone, Debug)]
pub enum Value {
    /// A pointer to a buffer of its own.
    Buffer(Box<Buffer>),
    /// A pointer into a named buffer.
    Pointer(Pointer),
    /// A number, a structure or a pointer to LDS.
    Plain(Argument<'static>),
}

/// A launch file, read and checked against its kernel.
pub struct Plan {
    /// The file of code that has the kernel.
    pub input: Input,
    /// The kernel's index in its module.
    pub function: usize,
    /// The explicit arguments.
    pub arguments: Vec<Value>,
    /// The named buffers, in the order of the file.
    pub named: Vec<NamedBuffer>,
    /// The work-items in each dimension.
    pub grid: [u32; 3],
    /// Those of one workgroup.
    pub workgroup: [u32; 3],
    /// Every file that was read for it.
    pub sources: Sources,
    lds_bytes: u32,
    is_cooperative: bool,
    kernel: Kernel,
    path: PathBuf,
    /// The line of `grid` or `workgroups`.
    grid_line: usize,
    /// The line of each argument, and then of each named buffer.
    lines: Vec<usize>,
}

impl Plan {
    /// Reads a launch file; `-` is standard input. `options` are those for its code.
    ///
    /// # Errors
    /// If it or a file that it names can't be read or is malformed, or the host has too little memory for its buffers.
    pub fn read(path: &Path, options: &asm::Options) -> Result<Plan, LaunchError> {
        let needed = "a launch file is needed: TOML that names the code, the grid and the arguments";
        Plan::parse(path, read_text(path, "launch file", MAX_FILE_BYTES, needed)?.text(), options)
    }

    /// Takes `text` for the contents of the launch file at `path`.
    ///
    /// # Errors
    /// As for [`Plan::read`].
    pub fn parse(path: &Path, text: &str, options: &asm::Options) -> Result<Plan, LaunchError> {
        let LaunchFile {
            code,
            kernel,
            grid,
            grid_line,
            workgroup,
            cluster,
            lds_bytes,
            is_cooperative,
            image,
            entries,
            names,
        } = LaunchFile::parse(path, text)?;
        let input = Input::read(&code, options)?.for_analysis()?;
        let function = find_kernel(path, &input, &kernel)?;
        let of_code = |cause: &dyn std::fmt::Display| LaunchError::new(path, None, format!("{input}: {cause}"));
        let linked = convert::code_object(&input).map_err(|cause| LaunchError::new(path, None, cause))?;
        let object = CodeObject::parse(&linked);
        let mut kernel =
            Kernel::load(input.module(), function, &object.map_err(|it| of_code(&it))?).map_err(|it| of_code(&it))?;
        if let Some(shape) = cluster {
            kernel.launch_in_clusters(shape);
        }
        if let Some(file) = &image {
            let array = file::read_array(file).map_err(|message| LaunchError::new(path, None, message))?;
            kernel.start_from_image(array.bytes.to_vec()).map_err(|it| of_code(&it))?;
        }
        let mut sources: Sources =
            entries.iter().flat_map(Given::inputs).chain([path]).chain(image.as_deref()).collect();
        sources.add_code(&input);
        memory::check_buffers(entries.iter().map(Given::host_size)).map_err(|lack| {
            let largest = entries.iter().max_by_key(|given| given.host_size().bytes);
            let message = format!("the buffers, of which this is the largest, and a run's copy of them take {lack}");
            LaunchError::new(path, largest.map(|given| given.line), message)
        })?;
        let lines = entries.iter().map(|given| given.line).collect();
        let pointers = entries.iter().flat_map(|given| given.pointers().iter().map(|&pointer| (given.line, pointer)));
        let pointers: Vec<(usize, Pointer)> = pointers.collect();
        let load = |given: Given| {
            let line = given.line;
            given.load().map_err(|message| LaunchError::new(path, Some(line), message))
        };
        let mut arguments: Vec<Value> = entries.into_iter().map(load).collect::<Result<_, _>>()?;
        let named = arguments.drain(arguments.len() - names.len()..).zip(names).map(|(value, name)| match value {
            Value::Buffer(buffer) => NamedBuffer { name, buffer: *buffer },
            _ => unreachable!("only a buffer may have a name"),
        });
        let named: Vec<NamedBuffer> = named.collect();
        for (line, pointer) in pointers {
            pointer.check(&named).map_err(|message| LaunchError::new(path, Some(line), message))?;
        }
        let path = path.to_owned();
        Ok(Plan {
            input,
            function,
            arguments,
            named,
            grid,
            workgroup,
            sources,
            lds_bytes,
            is_cooperative,
            kernel,
            path,
            grid_line,
            lines,
        })
    }

    /// In its runs, a hazard of these rules gives no stale value.
    pub fn allow(&mut self, rules: &AllowedRules) {
        self.kernel.take_for_harmless(rules.names());
    }

    /// The kernel's instructions, with all that it may call.
    pub fn graph(&self) -> &Graph {
        self.kernel.graph()
    }

    /// The named buffers and then those of the arguments, as they lie in memory. Each comes with the index of its
    /// argument; the named ones are numbered on from the last argument.
    pub fn buffers(&self) -> impl Iterator<Item = (usize, &Buffer)> {
        let named = (self.arguments.len()..).zip(self.named.iter().map(|named| &named.buffer));
        named.chain(self.arguments.iter().enumerate().filter_map(|(index, value)| match value {
            Value::Buffer(buffer) => Some((index, &**buffer)),
            Value::Pointer(_) | Value::Plain(_) => None,
        }))
    }

    /// The name of the buffer that has this index in [`Plan::buffers`], unless it is an argument.
    pub fn buffer_name(&self, index: usize) -> Option<&str> {
        Some(&self.named.get(index.checked_sub(self.arguments.len())?)?.name)
    }
}

/// A kernel goes by its symbol, with or without `.kd`, or by its C++ name, with or without the parameters.
pub(crate) fn find_kernel(path: &Path, input: &Input, wanted: &str) -> Result<usize, LaunchError> {
    let functions = &input.module().functions;
    let symbol = wanted.strip_suffix(".kd").unwrap_or(wanted);
    if let Some(index) = functions.iter().position(|function| function.name == symbol) {
        return Ok(index);
    }
    let kernels = || functions.iter().enumerate().filter(|(_, function)| function.descriptor.is_some());
    let is_named = |name: String| name == wanted || name.split_once('(').is_some_and(|(start, _)| start == wanted);
    let named: Vec<_> = kernels().filter(|(_, function)| demangle(&function.name).is_some_and(is_named)).collect();
    let (mut message, listed) = match named[..] {
        [(index, _)] => return Ok(index),
        [] => (format!("{input} has no kernel `{wanted}`"), kernels().collect()),
        _ => (format!("{input} has several kernels `{wanted}`; name one by its symbol"), named),
    };
    if listed.is_empty() {
        message += ", and no kernel descriptor (`.amdhsa_kernel`) at all";
    } else if listed.len() > MOST_LISTED_KERNELS {
        let _ = write!(message, "; these are the first {MOST_LISTED_KERNELS} of {}", listed.len());
    }
    let names = listed.iter().take(MOST_LISTED_KERNELS).map(|(_, function)| format!("kernel `{}`", function.name));
    Err(FileError { expected: names.collect(), ..FileError::new(path, None, message) }.into())
}
