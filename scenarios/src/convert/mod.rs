//! Turns assembly into a code object, and any code into assembly.
//!
//! ```
//! use scenarios::{Status, convert};
//!
//! let folder = tempfile::tempdir()?;
//! let (object, listing) = (folder.path().join("saxpy.hsaco"), folder.path().join("saxpy.s"));
//! convert::assemble("examples/compiled/saxpy-gfx942.s".as_ref(), &object, &Default::default())?;
//! assert_eq!(convert::disassemble(&object, &listing, None, &Default::default(), &|_| {})?, Status::Clean);
//! assert!(std::fs::read_to_string(listing)?.contains("s_endpgm"));
//! # Ok::<(), scenarios::Error>(())
//! ```

use crate::escape::printable;
use crate::output::Sources;
use crate::sweep::{Notice, is_selected};
use crate::{Error, Status};
use decoder::asm::Options;
use decoder::input::{Input, InputCause, InputError, Inputs};
use regex_lite::Regex;
use std::borrow::Cow;
use std::io::Write;
use std::path::Path;

/// Assembles `file` into a code object at `output`. Either may be `-`.
///
/// # Errors
/// If `file` is no assembly that can be linked, or `output` is an input or can't be written.
pub fn assemble(file: &Path, output: &Path, options: &Options) -> Result<(), Error> {
    let input = Input::read(file, options)?;
    let bytes = assembled(&input)?;
    Ok(Sources::of_code(&input).destination(output)?.write(|out| out.write_all(&bytes))?)
}

/// The code object that assembly links to.
///
/// # Errors
/// If `input` is no assembly that can be linked.
pub fn assembled(input: &Input) -> Result<Vec<u8>, Error> {
    let refusal = |cause: &dyn std::fmt::Display| Error::Usage(format!("{input}: {cause}"));
    let instead = match input.object_bytes() {
        Some(_) => "it is a code object already, not assembly",
        None => "it is the listing of a disassembler; `wavesim disasm` turns that into assembly",
    };
    let assembly = input.assembly().ok_or_else(|| refusal(&instead))?;
    assembly.to_code_object().map_err(|cause| refusal(&cause))
}

/// The code object that `input` is, or else links to.
///
/// # Errors
/// If it is assembly that can't be linked.
pub fn code_object(input: &Input) -> Result<Cow<'_, [u8]>, Error> {
    input.object_bytes().map_or_else(|| assembled(input).map(Cow::Owned), |bytes| Ok(Cow::Borrowed(bytes)))
}

/// Writes the code in `file`, or the functions that `kernel` selects, to `output` as assembly. The result is
/// incomplete if a member of a container was skipped.
///
/// # Errors
/// If `file` can't be read or has nothing to list, or `output` is an input or can't be written.
pub fn disassemble(
    file: &Path,
    output: &Path,
    kernel: Option<&Regex>,
    options: &Options,
    notify: &dyn Fn(Notice),
) -> Result<Status, Error> {
    let destination = Sources::from_iter([file]).destination(output)?;
    let mut draft = destination.open()?;
    let (mut has_code, mut is_listed, mut status) = (false, false, Status::Clean);
    for unread in Inputs::open(file, options.target) {
        let input = match unread.and_then(|unread| unread.read(options)) {
            Ok(input) => input,
            Err(error) if error.is_empty_member() => continue,
            Err(error) if error.is_skipped_code() && !error.member.is_empty() => {
                notify(Notice::Skipped(&error));
                status = Status::Incomplete;
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        // What assembly includes is known only once it is read.
        if input.assembly().is_some() {
            Sources::of_code(&input).destination(output)?;
        }
        has_code = true;
        is_listed |= list(&input, kernel, draft.out()).map_err(|failure| match failure {
            Error::Stream(cause) => destination.error(cause).into(),
            other => other,
        })?;
    }
    match kernel {
        _ if is_listed => draft.finish()?,
        Some(pattern) if has_code => {
            return Err(Error::NoMatch { files: file.display().to_string(), pattern: pattern.to_string() });
        }
        _ => return Err(InputError::new(file, InputCause::NoCode(options.target)).into()),
    }
    Ok(status)
}

/// Writes the functions that `kernel` selects, or else all of the input. Returns whether there were any.
///
/// # Errors
/// If the input is damaged, or the writer fails.
pub fn list(input: &Input, kernel: Option<&Regex>, out: &mut dyn Write) -> Result<bool, Error> {
    let functions = &input.module().functions;
    let selected: Vec<_> = (0..functions.len()).filter(|&index| is_selected(kernel, &functions[index].name)).collect();
    if selected.is_empty() {
        return Ok(false);
    }
    if !input.member.is_empty() {
        writeln!(out, "// {}", printable(&input.to_string()))?;
    }
    let listing = input.listing()?;
    match kernel {
        Some(_) => selected.into_iter().try_for_each(|index| listing.write_function(index, out))?,
        None => listing.write(out)?,
    }
    Ok(true)
}
