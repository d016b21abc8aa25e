//! The function that a report is about, and how places in it are named.

use crate::escape::{exact_pattern, file_argument};
use decoder::asm::{SourceMap, Statement};
use decoder::input::Input;
use decoder::{Function, Inst};
use scenarios::device::Kernel;
use scenarios::escape::command_line;
use std::ffi::OsString;
use std::{fmt, str::FromStr};

/// One function of an input.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// The file or code object.
    pub input: &'a Input,
    /// The function's index in its module.
    pub index: usize,
}

/// An address as reports give it: `0x24` in the function itself, `callee+0x24` in another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeOffset {
    /// The function that holds it, if that is not the one being reported on.
    pub function: Option<String>,
    /// The bytes from that function's start.
    pub offset: u64,
}

/// Text that is no [`CodeOffset`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a byte offset such as 36, 0x24 or callee+0x24")]
pub struct CodeOffsetError;

impl FromStr for CodeOffset {
    type Err = CodeOffsetError;

    fn from_str(text: &str) -> Result<CodeOffset, CodeOffsetError> {
        let (function, offset) = text.rsplit_once('+').unwrap_or(("", text));
        let offset = offset.strip_prefix("0x").map_or_else(|| offset.parse(), |hex| u64::from_str_radix(hex, 16));
        let function = (!function.is_empty()).then(|| function.to_owned());
        Ok(CodeOffset { function, offset: offset.map_err(|_| CodeOffsetError)? })
    }
}

impl fmt::Display for CodeOffset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(function) = &self.function {
            write!(f, "{function}+")?;
        }
        write!(f, "{:#x}", self.offset)
    }
}

impl<'a> Subject<'a> {
    /// The function that a kernel of a device is.
    pub fn of_kernel(kernel: &'a Kernel) -> Subject<'a> {
        Subject { input: &kernel.code.input, index: kernel.id.function }
    }

    /// The symbol, addresses and target of the function.
    pub fn function(&self) -> &'a Function {
        &self.input.module().functions[self.index]
    }

    /// The module address of `place`, if its function exists.
    pub fn address_of(&self, place: &CodeOffset) -> Option<u64> {
        let function = match &place.function {
            Some(name) => self.input.module().functions.iter().find(|function| function.name == *name)?,
            None => self.function(),
        };
        function.range.start.checked_add(place.offset)
    }

    pub(crate) fn place(&self, address: u64) -> CodeOffset {
        let (own, functions) = (self.function(), &self.input.module().functions);
        if own.range.contains(&address)
            || address == own.range.end && self.input.module().function_at(address).is_none()
        {
            return CodeOffset { function: None, offset: address - own.range.start };
        }
        match functions[..functions.partition_point(|function| function.range.start <= address)].last() {
            Some(holder) => CodeOffset {
                function: (holder.range != own.range).then(|| holder.name.clone()),
                offset: address - holder.range.start,
            },
            None => CodeOffset { function: Some(String::from("<module>")), offset: address },
        }
    }

    /// `line 12` in assembly, and otherwise the offset.
    pub(crate) fn locate(&self, address: u64) -> String {
        match self.input.line(address) {
            Some(line) => format!("line {line}"),
            None => self.place(address).to_string(),
        }
    }

    /// The statement of assembly that gave the byte at `address`.
    pub(crate) fn statement(&self, address: u64) -> Option<(&'a SourceMap, &'a Statement)> {
        let map = &self.input.assembly()?.map;
        Some((map, map.statement_at(address)?))
    }

    pub(crate) fn decode(&self, address: u64) -> Option<Inst> {
        Inst::decode(&self.function().target, self.input.module().bytes_from(address)?).ok()
    }

    pub(crate) fn spell(&self, inst: &Inst) -> String {
        inst.text(&self.function().target).to_string()
    }

    /// The instruction's mnemonic in backquotes, or what stands in for it past the end of the code.
    pub(crate) fn mnemonic(&self, address: u64) -> String {
        self.decode(address).map_or_else(|| "the code that follows".into(), |inst| format!("`{}`", inst.mnemonic()))
    }

    /// The C++ name if it has one, and otherwise the symbol.
    pub(crate) fn readable_name(&self) -> String {
        let name = &self.function().name;
        decoder::object::demangle(name).unwrap_or_else(|| name.clone())
    }

    /// The line that stands above what a text report says of the function.
    pub(crate) fn heading(&self) -> String {
        let kind = if self.function().is_entry { "kernel" } else { "function" };
        format!("In {kind} `{}` for {}, {}:", self.readable_name(), self.function().target, self.input)
    }

    /// The command that replays the witnesses at `address`. `options` are those that the input was read with.
    pub(crate) fn replay_command(&self, options: &[OsString], address: u64) -> String {
        let mut words = vec![file_argument(&self.input.path)];
        words.extend_from_slice(options);
        if !self.input.member.is_empty() && !options.iter().any(|option| option == "--target") {
            words.extend(["--target".into(), self.input.module().target.to_string().into()]);
        }
        if self.input.module().functions.len() > 1 || !self.input.member.is_empty() {
            words.extend(["--kernel".into(), exact_pattern(&self.function().name).into()]);
        }
        words.extend(["--replay".into(), self.place(address).to_string().into()]);
        command_line("wavesim verify", words)
    }
}
