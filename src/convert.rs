//! `wavesim asm` and `wavesim disasm`.

use crate::args::{Asm, Disasm};
use crate::{Failure, Status};
use decoder::input::{Cause, Input, InputError, Inputs};
use regex_lite::Regex;
use scenarios::output::Sources;
use scenarios::sweep::is_selected;
use std::io::Write;

pub fn asm(args: &Asm) -> Result<Status, Failure> {
    let input = Input::read(&args.file, &args.input.options())?;
    let failure = |cause: &dyn ToString| Failure::Usage(format!("{input}: {}", cause.to_string()));
    let assembly = input.assembly().ok_or_else(|| failure(&"it is a code object already, not assembly"))?;
    let bytes = assembly.to_code_object().map_err(|cause| failure(&cause))?;
    Sources::of_code(&input).destination(&args.output)?.write(|out| out.write_all(&bytes))?;
    Ok(Status::Clean)
}

pub fn disasm(args: &Disasm) -> Result<Status, Failure> {
    let options = args.input.options();
    let destination = Sources::from_iter([&args.file]).destination(&args.output)?;
    let mut draft = destination.open()?;
    let (mut has_code, mut is_listed, mut status) = (false, false, Status::Clean);
    for unread in Inputs::open(&args.file, options.target) {
        let input = match unread.and_then(|unread| unread.read(&options)) {
            Ok(input) => input,
            Err(error) if error.is_empty_member() => continue,
            Err(error) if error.is_skipped_code() && !error.member.is_empty() => {
                crate::output::complain(|style| style.skipped(&error));
                status = Status::Incomplete;
                continue;
            }
            Err(error) => return Err(error.into()),
        };
        // What assembly includes is known only once it is read.
        if input.assembly().is_some() {
            Sources::of_code(&input).destination(&args.output)?;
        }
        has_code = true;
        is_listed |= list(&input, args.kernel.as_ref(), draft.out()).map_err(|failure| match failure {
            Failure::Output(cause) => destination.error(cause).into(),
            other => other,
        })?;
    }
    match &args.kernel {
        _ if is_listed => draft.finish()?,
        Some(pattern) if has_code => return Err(Failure::no_match(&args.file.display(), pattern)),
        _ => return Err(InputError::new(&args.file, Cause::NoCode(options.target)).into()),
    }
    Ok(status)
}

/// Writes the functions that `kernel` selects, or else all of the input. Returns whether there were any.
fn list(input: &Input, kernel: Option<&Regex>, out: &mut dyn Write) -> Result<bool, Failure> {
    let functions = &input.module().functions;
    let selected: Vec<_> = (0..functions.len()).filter(|&index| is_selected(kernel, &functions[index].name)).collect();
    if selected.is_empty() {
        return Ok(false);
    }
    if !input.member.is_empty() {
        writeln!(out, "// {}", reports::printable(&input.to_string()))?;
    }
    let listing = input.listing()?;
    match kernel {
        Some(_) => selected.into_iter().try_for_each(|index| listing.write_function(index, out))?,
        None => listing.write(out)?,
    }
    Ok(true)
}
