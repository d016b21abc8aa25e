//! Launch files: a kernel, its grid, its arguments and what it should compute.
//!
//! [`Plan::read`] reads a launch file with all that it names, and [`Plan::run`] executes it under some timings.

mod array;
mod compare;
mod file;
mod generate;
mod npy;
mod runs;

pub use array::{Array, Element};
pub use compare::{Difference, Tolerance};
pub use npy::NpyError;
pub use runs::{Findings, Output, Seen, Timings};

use decoder::asm::{self, SourceFile};
use decoder::input::{Input, InputError};
use decoder::object::{CodeObject, demangle};
use file::{Given, LaunchFile};
use sim::run::{Argument, Dispatch, Kernel, Launch, Mismatch, Number};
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
    #[error("{}{}: {message}", .path.display(), .line.map(|line| format!(":{line}")).unwrap_or_default())]
    File {
        /// The launch file.
        path: PathBuf,
        /// The line, from 1.
        line: Option<usize>,
        /// What is wrong.
        message: String,
        /// What would be right, one item a line.
        expected: Vec<String>,
    },
}

impl LaunchError {
    fn new(path: &Path, line: Option<usize>, message: impl ToString) -> LaunchError {
        LaunchError::File { path: path.to_owned(), line, message: message.to_string(), expected: Vec::new() }
    }

    fn expecting(mut self, items: Vec<String>) -> LaunchError {
        if let LaunchError::File { expected, .. } = &mut self {
            *expected = items;
        }
        self
    }
}

/// A buffer argument.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// What it holds at the start.
    pub array: Array,
    /// Where to write it at the end.
    pub save: Option<PathBuf>,
    /// What it should hold then.
    pub expect: Option<(Array, Tolerance)>,
}

/// An explicit argument.
#[derive(Clone, Debug)]
pub enum Value {
    /// A pointer to a buffer.
    Buffer(Box<Buffer>),
    /// Anything else.
    Plain(Argument<'static>),
}

/// A launch file, read and checked against its kernel.
pub struct Plan {
    /// The code.
    pub input: Input,
    /// The kernel's index in its module.
    pub function: usize,
    /// The explicit arguments.
    pub arguments: Vec<Value>,
    /// The work-items in each dimension.
    pub grid: [u32; 3],
    /// Those of one workgroup.
    pub workgroup: [u32; 3],
    lds_bytes: u32,
    kernel: Kernel,
    path: PathBuf,
    /// The line of each argument.
    lines: Vec<usize>,
}

impl Plan {
    /// Reads a launch file; `-` is standard input. `options` are those for its code.
    pub fn read(path: &Path, options: &asm::Options) -> Result<Plan, LaunchError> {
        let bytes = crate::read_limited(path, MAX_FILE_BYTES).map_err(|cause| LaunchError::new(path, None, cause))?;
        if decoder::object::is_binary(&bytes) {
            let message =
                "this is code, and a launch file is needed: TOML that names the code, the grid and the arguments";
            return Err(LaunchError::new(path, None, message));
        }
        if bytes.len() as u64 > MAX_FILE_BYTES {
            return Err(LaunchError::new(
                path,
                None,
                format!("over the limit of {MAX_FILE_BYTES} bytes for a launch file"),
            ));
        }
        Plan::parse(path, SourceFile::new(path, bytes).text(), options)
    }

    /// Takes `text` for the contents of the launch file at `path`.
    pub fn parse(path: &Path, text: &str, options: &asm::Options) -> Result<Plan, LaunchError> {
        let LaunchFile { code, kernel, grid, workgroup, lds_bytes, arguments } = LaunchFile::parse(path, text)?;
        check_saves(path, &code, &arguments)?;
        let input = Input::read(&code, options)?.for_analysis()?;
        let function = find_kernel(path, &input, &kernel)?;
        let of_code = |cause: &dyn std::fmt::Display| LaunchError::new(path, None, format!("{input}: {cause}"));
        let linked =
            input.assembly().map(|assembly| assembly.to_code_object()).transpose().map_err(|it| of_code(&it))?;
        let object = CodeObject::parse(linked.as_deref().or(input.object_bytes()).unwrap_or_default());
        let kernel =
            Kernel::load(input.module(), function, &object.map_err(|it| of_code(&it))?).map_err(|it| of_code(&it))?;
        let lines = arguments.iter().map(|given| given.line).collect();
        let load = |given: Given| {
            let line = given.line;
            given.load().map_err(|message| LaunchError::new(path, Some(line), message))
        };
        let arguments = arguments.into_iter().map(load).collect::<Result<_, _>>()?;
        Ok(Plan { input, function, arguments, grid, workgroup, lds_bytes, kernel, path: path.to_owned(), lines })
    }

    /// The buffers, each with the index of its argument.
    pub fn buffers(&self) -> impl Iterator<Item = (usize, &Buffer)> {
        self.arguments.iter().enumerate().filter_map(|(index, value)| match value {
            Value::Buffer(buffer) => Some((index, &**buffer)),
            Value::Plain(_) => None,
        })
    }

    /// Checks the arguments and the grid against the kernel, and decodes it.
    pub fn launch(&self) -> Result<Launch<'_>, LaunchError> {
        let arguments = self.arguments.iter().map(|value| match value {
            Value::Buffer(buffer) => Argument::Buffer(&buffer.array.bytes),
            Value::Plain(argument) => argument.clone(),
        });
        let (grid, workgroup, lds_bytes) = (self.grid, self.workgroup, self.lds_bytes);
        let dispatch = Dispatch { grid, workgroup, lds_bytes, arguments: arguments.collect() };
        let launch = Launch::new(&self.kernel, &dispatch).map_err(|mismatch| self.refusal(mismatch))?;
        self.buffers().try_for_each(|(index, buffer)| self.check_element(index, &buffer.array))?;
        Ok(launch)
    }

    fn refusal(&self, mismatch: Mismatch) -> LaunchError {
        let line = if let Mismatch::Argument { index, .. } = mismatch { Some(self.lines[index]) } else { None };
        let is_about_arguments = matches!(mismatch, Mismatch::Argument { .. } | Mismatch::Count { .. });
        let parameters = self.kernel.parameters().filter(|_| is_about_arguments).unwrap_or_default();
        let expected = (1..).zip(parameters).map(|(number, parameter)| format!("argument {number}: {parameter}"));
        LaunchError::new(&self.path, line, mismatch).expecting(expected.collect())
    }

    /// NumPy makes 64-bit numbers unless it is told otherwise, and a kernel would take their halves for values.
    fn check_element(&self, index: usize, array: &Array) -> Result<(), LaunchError> {
        let Some(parameter) = self.kernel.parameters().map(|parameters| &parameters[index]) else { return Ok(()) };
        match (array.element, parameter.element()) {
            (Some(given @ Element::F64), Some((Number::Float, 2 | 4)))
            | (Some(given @ Element::I64), Some((Number::Integer, 2 | 4) | (Number::Float, _))) => {
                let (expected, given) = (parameter.to_string(), format!("a buffer of {given}"));
                Err(self.refusal(Mismatch::Argument { index, expected, given }))
            }
            _ => Ok(()),
        }
    }
}

/// A kernel goes by its symbol, with or without `.kd`, or by its C++ name, with or without the parameters.
fn find_kernel(path: &Path, input: &Input, wanted: &str) -> Result<usize, LaunchError> {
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
    Err(LaunchError::new(path, None, message).expecting(names.collect()))
}

/// Refuses, before anything runs, an output that would replace an input, another output or a file of another kind.
fn check_saves(path: &Path, code: &Path, arguments: &[Given]) -> Result<(), LaunchError> {
    let inputs = [path, code].into_iter().chain(arguments.iter().flat_map(Given::inputs));
    let inputs: Vec<PathBuf> = inputs.filter_map(|input| input.canonicalize().ok()).collect();
    let mut outputs = Vec::new();
    for (line, save) in arguments.iter().filter_map(|given| Some((given.line, given.save.as_ref()?))) {
        let refuse = |why: &dyn std::fmt::Display| {
            LaunchError::new(path, Some(line), format!("can't save to {}: {why}", save.display()))
        };
        let in_folder = || {
            let absolute = std::path::absolute(save)?;
            let (folder, name) = absolute.parent().zip(absolute.file_name()).ok_or(std::io::ErrorKind::IsADirectory)?;
            std::io::Result::Ok(folder.canonicalize()?.join(name))
        };
        let place = save.canonicalize().or_else(|_| in_folder()).map_err(|cause| refuse(&cause))?;
        if inputs.contains(&place) {
            return Err(refuse(&"it is an input of this launch"));
        }
        if outputs.contains(&place) {
            return Err(refuse(&"another argument is saved there"));
        }
        if place.is_dir() || place.is_file() && !npy::may_replace(&place).map_err(|cause| refuse(&cause))? {
            return Err(refuse(&"it exists, and is no .npy file"));
        }
        outputs.push(place);
    }
    Ok(())
}
