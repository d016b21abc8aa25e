//! Any file that a user has, as modules: assembly, a listing, a code object, or a container of code objects.

use crate::asm::{self, AsmError, Assembly, SourceFile};
use crate::builds::OpenModes;
use crate::container::{self, CodeObjects, ContainerError, Found};
use crate::foreign::source::BITCODE;
use crate::foreign::{self, Described, Dumped, Text, hip};
use crate::isa::HoleSite;
use crate::listing::Listing;
use crate::object::{CodeObject, Lines, ObjectError, SourceLine};
use crate::target::TargetError;
use crate::{Module, Setting, Target, WaveSize};
use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{fmt, mem};

/// The most that is read of a binary from a pipe, which has to be held in memory whole.
pub const MAX_PIPED_BYTES: u64 = 4 << 30;

/// The largest function that is analysed: some three million instructions.
pub const MAX_FUNCTION_BYTES: u64 = 16 << 20;

/// An assembly file, the listing of a disassembler, or one code object.
pub struct Input {
    /// The file; `-` is standard input.
    pub path: PathBuf,
    /// Its place in the file, as [`Found::place`]; empty if it is the whole file.
    pub member: String,
    form: Form,
}

enum Form {
    Text(Box<Assembly>, Option<Box<Described>>),
    Dump(Box<Dumped>),
    Object { module: Box<Module>, bytes: Vec<u8>, lines: OnceLock<Option<Mutex<Lines>>> },
}

/// Why a file, or a code object in it, can't be used.
#[derive(Debug, thiserror::Error)]
pub struct InputError {
    /// The file as it was named; `-` is standard input.
    pub path: PathBuf,
    /// The place in the file; empty for the whole file.
    pub member: String,
    /// What is wrong.
    pub cause: Box<InputCause>,
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
pub enum InputCause {
    /// It can't be read.
    #[error(transparent)]
    Io(#[from] io::Error),
    /// It is a binary file.
    #[error(transparent)]
    Object(#[from] ObjectError),
    /// It is assembly.
    #[error(transparent)]
    Assembly(#[from] AsmError),
    /// It is source or IR. The message has the command that compiles it.
    #[error("{0}")]
    Source(String),
    /// It has no instruction, or none for the target that was asked for.
    #[error("no code{}", .0.map(|target| format!(" for {target}")).unwrap_or_default())]
    NoCode(Option<Target>),
    /// Its code objects are all for other targets.
    #[error("no code for {wanted}; it has code for {present}")]
    OtherTargets {
        /// The target that was asked for.
        wanted: Target,
        /// Those that it has.
        present: String,
    },
    /// It may hold code for the target, and is passed over for this reason.
    #[error("{0}")]
    Skipped(String),
    /// It has several code objects, where one is needed.
    #[error("it holds more than one code object ({0}); one is needed, which --target may pick")]
    Several(String),
    /// It is too large to hold in memory.
    #[error("over the limit of {0} bytes for assembly or piped input")]
    TooLarge(u64),
    /// This function is past [`MAX_FUNCTION_BYTES`].
    #[error("`{0}` is over the limit of {MAX_FUNCTION_BYTES} bytes for one function")]
    FunctionTooLarge(String),
}

fn write_name(f: &mut fmt::Formatter<'_>, path: &Path, member: &str) -> fmt::Result {
    write!(f, "{}", path.display())?;
    if member.is_empty() { Ok(()) } else { write!(f, " ({member})") }
}

impl fmt::Display for Input {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_name(f, &self.path, &self.member)
    }
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if matches!(&*self.cause, InputCause::Assembly(error) if error.at.path == self.path) {
            return self.cause.fmt(f);
        }
        write_name(f, &self.path, &self.member)?;
        write!(f, ": {}", self.cause)
    }
}

impl InputError {
    /// An error about a whole file.
    pub fn new(path: &Path, cause: impl Into<InputCause>) -> InputError {
        InputError { path: path.to_owned(), member: String::new(), cause: Box::new(cause.into()) }
    }

    /// Whether it is only a code object with no code in it, as libraries have for sources without kernels.
    pub fn is_empty_member(&self) -> bool {
        !self.member.is_empty() && self.is_lack_of_code()
    }

    /// Whether it is GPU code that can't be read, though nothing shows that it is damaged.
    pub fn is_skipped_code(&self) -> bool {
        use ObjectError::{Bitcode, InKpack, UnknownProcessor, Unread, Unsupported};
        match &*self.cause {
            InputCause::Object(cause) => {
                matches!(cause, Bitcode | InKpack | Unread(_) | UnknownProcessor(_) | Unsupported(_))
            }
            InputCause::Assembly(error) => {
                matches!(
                    error.cause,
                    asm::Cause::NoTarget
                        | asm::Cause::ListingNeedsTarget
                        | asm::Cause::Preprocessor
                        | asm::Cause::Target(TargetError::Processor(_))
                        | asm::Cause::GenericTarget { .. }
                        | asm::Cause::OtherTargetToo { .. }
                )
            }
            cause => matches!(cause, InputCause::Skipped(_) | InputCause::Source(_)),
        }
    }

    /// Whether the file is sound, and merely has no machine code for the target.
    pub fn is_lack_of_code(&self) -> bool {
        use ObjectError::{NoCode, NoCodeObject, NotAmdgpu};
        match &*self.cause {
            InputCause::Object(cause) => matches!(cause, NotAmdgpu(_) | NoCode | NoCodeObject),
            InputCause::Assembly(error) => matches!(error.cause, asm::Cause::TargetConflict { .. }),
            cause => matches!(cause, InputCause::NoCode(_) | InputCause::OtherTargets { .. }),
        }
    }
}

impl Input {
    /// Reads a file that has one module for `options.target`.
    ///
    /// # Errors
    /// If the file can't be read or is damaged, or has no such module or several.
    pub fn read(path: &Path, options: &asm::Options) -> Result<Input, InputError> {
        Input::read_with_skipped(path, options).map(|(input, _)| input)
    }

    /// Like [`Input::read`], and also gives the members of a container that may hold GPU code and were not read.
    ///
    /// # Errors
    /// As [`Input::read`].
    pub fn read_with_skipped(path: &Path, options: &asm::Options) -> Result<(Input, Vec<InputError>), InputError> {
        Input::only_one_of(Inputs::open(path, options.target), options)
    }

    /// The same for a file that is open already, or lies in memory.
    ///
    /// # Errors
    /// As [`Input::read`].
    pub fn only_one_of(inputs: Inputs, options: &asm::Options) -> Result<(Input, Vec<InputError>), InputError> {
        let (path, mut all, mut skipped) = (&inputs.path.clone(), Vec::new(), Vec::new());
        for found in inputs {
            match found {
                Ok(unread) => all.push(unread),
                Err(error) if error.is_skipped_code() => skipped.push(error),
                Err(error) => return Err(error),
            }
        }
        if all.len() > 1 {
            let targets = all.iter().filter_map(|unread| match &unread.contents {
                Contents::Object(found) => Some(target_name(found)),
                Contents::Text(_) => None,
            });
            return Err(InputError::new(path, InputCause::Several(listed(targets.collect()))));
        }
        match all.pop() {
            Some(only) => Ok((only.read(options)?, skipped)),
            None => Err(skipped
                .into_iter()
                .next()
                .unwrap_or_else(|| InputError::new(path, InputCause::NoCode(options.target)))),
        }
    }

    /// Its code, divided into functions.
    pub fn module(&self) -> &Module {
        match &self.form {
            Form::Text(assembly, _) => &assembly.module,
            Form::Dump(dumped) => &dumped.module,
            Form::Object { module, .. } => module,
        }
    }

    fn described(&self) -> Option<&Described> {
        match &self.form {
            Form::Text(_, described) => described.as_deref(),
            Form::Dump(dumped) => Some(&dumped.described),
            Form::Object { .. } => None,
        }
    }

    /// The same code for the verifier. In the text of another tool, kernels have here the descriptors that it shows,
    /// or else those that their code implies.
    pub fn module_to_verify(&self) -> &Module {
        self.described().map_or_else(|| self.module(), |described| &described.module)
    }

    /// Whether the descriptor of a function of [`Input::module_to_verify`], by its index, is inferred from its code.
    pub fn has_inferred_descriptor(&self, function: usize) -> bool {
        self.described().is_some_and(|described| described.is_inferred(function))
    }

    /// For such a function, the module with the kindest answers to what its code leaves open.
    pub fn most_lenient_module(&self, function: usize) -> Option<&Module> {
        self.described().filter(|described| described.is_inferred(function)).map(Described::most_lenient)
    }

    /// Whether it is the listing of a disassembler.
    pub fn is_listing(&self) -> bool {
        matches!(self.form, Form::Dump(_))
    }

    /// What the assembler made of it, if it is text.
    pub fn assembly(&self) -> Option<&Assembly> {
        match &self.form {
            Form::Text(assembly, _) => Some(assembly),
            Form::Dump(_) | Form::Object { .. } => None,
        }
    }

    /// Its bytes, for [`CodeObject::parse`], if it is a code object.
    pub fn object_bytes(&self) -> Option<&[u8]> {
        match &self.form {
            Form::Text(..) | Form::Dump(_) => None,
            Form::Object { bytes, .. } => Some(bytes),
        }
    }

    /// Prepares its disassembly, which assembles back to the same code.
    ///
    /// # Errors
    /// If the tables of its code object are damaged.
    pub fn listing(&self) -> Result<Listing<'_>, InputError> {
        let Some(bytes) = self.object_bytes() else { return Ok(Listing::of_module(self.module())) };
        let listing = CodeObject::parse(bytes).and_then(|object| Listing::of_object(&object, self.module()));
        listing.map_err(|cause| InputError { member: self.member.clone(), ..InputError::new(&self.path, cause) })
    }

    /// The line of the assembly file or the listing that gave the byte at `address`; for a macro, the call.
    pub fn line(&self, address: u64) -> Option<u32> {
        if let Form::Dump(dumped) = &self.form {
            return dumped.line(address);
        }
        let map = &self.assembly()?.map;
        Some(map.top_line(map.statement_at(address)?))
    }

    /// Where the compiler says that the code at `address` came from, as [`Lines::find`].
    pub fn source_lines(&self, address: u64) -> Vec<SourceLine> {
        match &self.form {
            Form::Text(assembly, _) => {
                let position = assembly.map.statement_at(address).and_then(|found| assembly.map.debug_position(found));
                let column = position.map(|at| at.column).filter(|&column| column > 0);
                position.map(|at| SourceLine { file: at.file.to_owned(), line: at.line, column }).into_iter().collect()
            }
            Form::Dump(_) => Vec::new(),
            Form::Object { bytes, lines, .. } => {
                let lines = lines.get_or_init(|| Some(Mutex::new(CodeObject::parse(bytes).ok()?.lines().ok()??)));
                lines
                    .iter()
                    .flat_map(|lines| lines.lock().unwrap_or_else(PoisonError::into_inner).find(address))
                    .collect()
            }
        }
    }

    /// Refuses what assembles, but must not pass as clean: text with no code, or with a mistyped register.
    /// Also refuses a function that is too large to analyse.
    ///
    /// # Errors
    /// If it is such text.
    pub fn for_analysis(self) -> Result<Input, InputError> {
        if self.module().functions.is_empty() {
            return Err(InputError::new(&self.path, InputCause::NoCode(None)));
        }
        if let Some(huge) = self.module().functions.iter().find(|f| f.range.end - f.range.start > MAX_FUNCTION_BYTES) {
            let cause = Box::new(InputCause::FunctionTooLarge(huge.name.clone()));
            return Err(InputError { path: self.path, member: self.member, cause });
        }
        self.check_spelling().map(|()| self)
    }

    /// Fails if an operand is a bare name that nothing defines. An assembler takes that for a constant that
    /// the linker will fill in, but it is far more often a mistyped register.
    fn check_spelling(&self) -> Result<(), InputError> {
        let Some(Assembly { module, map, undefined, .. }) = self.assembly() else { return Ok(()) };
        let operands = module.unresolved.iter().filter_map(|&at| map.statement_at(at)?.late_operand.as_ref());
        for operand in operands.filter(|operand| operand.place != HoleSite::Branch) {
            let text = map.text(operand.location);
            // Mesa's loader defines the words of the scratch descriptor.
            if !text.contains('@') && !text.contains("R_AMDGPU_") && !text.starts_with("SCRATCH_RSRC_DWORD") {
                let is_here = |at: &asm::Location| (at.file, at.line) == (operand.location.file, operand.location.line);
                let name = undefined.iter().find(|(_, at)| is_here(at)).map_or(text, |(name, _)| name);
                let (cause, at) = (asm::Cause::Undefined(name.to_owned()), Box::new(map.excerpt(operand.location)));
                return Err(InputError::new(&self.path, AsmError { cause, at, expanded: None, stack: Vec::new() }));
            }
        }
        Ok(())
    }
}

/// An [`Input`] that has been found and not yet parsed. Any thread may do that.
pub struct Unread {
    path: PathBuf,
    contents: Contents,
}

enum Contents {
    Text(Vec<u8>),
    Object(Found),
}

impl Unread {
    /// Its size in bytes.
    pub fn size(&self) -> u64 {
        match &self.contents {
            Contents::Text(bytes) => bytes.len() as u64,
            Contents::Object(found) => found.size(),
        }
    }

    /// Its bytes, if it is a code object.
    pub fn object_bytes(&self) -> Option<io::Result<Vec<u8>>> {
        let Contents::Object(found) = &self.contents else { return None };
        Some(found.read()).filter(|bytes| !bytes.as_ref().is_ok_and(|bytes| !container::is_binary(bytes)))
    }

    /// Assembles or parses it. For a code object too, `options` give the features and wave size that it leaves open.
    ///
    /// # Errors
    /// If it can't be read, doesn't assemble or is damaged.
    pub fn read(self, options: &asm::Options) -> Result<Input, InputError> {
        let Unread { path, contents } = self;
        let (member, form) = match contents {
            Contents::Text(bytes) => (String::new(), read_text(&SourceFile::new(&path, bytes), options)),
            Contents::Object(mut found) => (mem::take(&mut found.place), read_member(&path, &found, options)),
        };
        match form {
            Ok(form) => Ok(Input { path, member, form }),
            Err(cause) => Err(InputError { path, member, cause }),
        }
    }
}

fn read_text(source: &SourceFile, options: &asm::Options) -> Result<Form, Box<InputCause>> {
    if source.text().trim().is_empty() {
        return Err(Box::new(InputCause::NoCode(None)));
    }
    match foreign::read(source, options).map_err(InputCause::from)? {
        Text::Assembly(assembly, described) => Ok(Form::Text(assembly, described)),
        Text::Dump(dumped) => Ok(Form::Dump(dumped)),
        Text::Source(language) => Err(Box::new(InputCause::Source(language.advice(source.path(), options.target)))),
    }
}

/// Reads a code object, or the assembly for one target of a bundle.
fn read_member(path: &Path, found: &Found, options: &asm::Options) -> Result<Form, Box<InputCause>> {
    let bytes = found.read().map_err(InputCause::from)?;
    if !container::is_binary(&bytes) {
        // Compiler Explorer's filter takes the target out of the text.
        let options = asm::Options { target: options.target.or(found.target), ..options.clone() };
        return read_text(&SourceFile::new(path, bytes), &options);
    }
    let wave = options.wave64.then_some(WaveSize::Wave64);
    let object = CodeObject::parse(&bytes).map_err(InputCause::from)?;
    let mut module = object.module_with_wave(wave).map_err(InputCause::from)?;
    module.give_workgroup_size(options.workgroup);
    if let Some(wanted) = options.target {
        for target in module.functions.iter_mut().map(|function| &mut function.target).chain([&mut module.target]) {
            target.stepping = wanted.stepping;
            for (own, wanted) in [(&mut target.xnack, wanted.xnack), (&mut target.sramecc, wanted.sramecc)] {
                if *own == Setting::Any {
                    *own = wanted;
                }
            }
        }
    }
    let is_wave_open = options.wave64 && object.module().map_err(InputCause::from)?.target.wave != module.target.wave;
    module.other_builds.open_modes =
        OpenModes { wave: is_wave_open, ..OpenModes::between(&object.target(), &module.target) };
    Ok(Form::Object { module: Box::new(module), bytes, lines: OnceLock::new() })
}

/// The inputs in one file, found one at a time. There is always at least one, or an error.
pub struct Inputs {
    path: PathBuf,
    wanted: Option<Target>,
    /// All that a file has which is no container.
    only: Option<Result<Contents, InputCause>>,
    objects: Option<Box<dyn Iterator<Item = Result<Found, ContainerError>> + Send>>,
    /// The targets that were passed over, until something is yielded.
    others: Option<BTreeSet<String>>,
}

impl Inputs {
    /// Opens `path`, or standard input for `-`. With a `target`, code objects for others are passed over.
    pub fn open(path: &Path, target: Option<Target>) -> Inputs {
        let mut inputs = Inputs { path: path.to_owned(), wanted: target, only: None, objects: None, others: None };
        if let Err(cause) = inputs.start() {
            inputs.only = Some(Err(*cause));
        }
        inputs
    }

    /// The same for the contents of a file, which messages call `name`.
    pub fn of_bytes(name: &Path, bytes: impl AsRef<[u8]> + Send + 'static, target: Option<Target>) -> Inputs {
        let mut inputs = Inputs { path: name.to_owned(), wanted: target, only: None, objects: None, others: None };
        let contents = bytes.as_ref();
        let started = if container::is_binary(&contents[..contents.len().min(container::MAGIC_BYTES)]) {
            CodeObjects::new(Cursor::new(bytes)).map(|objects| inputs.start_members(objects)).map_err(InputCause::from)
        } else if contents.len() as u64 > asm::limits::FILE_BYTES {
            Err(InputCause::TooLarge(asm::limits::FILE_BYTES))
        } else {
            inputs.start_text(contents.to_vec()).map_err(InputCause::from)
        };
        if let Err(cause) = started {
            inputs.only = Some(Err(cause));
        }
        inputs
    }

    fn start_members(&mut self, members: impl Iterator<Item = Result<Found, ContainerError>> + Send + 'static) {
        self.objects = Some(Box::new(members));
        self.others = Some(BTreeSet::new());
    }

    /// The assembly of a HIP program has a member for each target. Any other text is one input.
    fn start_text(&mut self, bytes: Vec<u8>) -> io::Result<()> {
        if let Some(parts) = hip::parts(&bytes) {
            let found = parts.into_iter().map(|part| Found::of_text(part.id, part.target, part.text));
            self.start_members(found.collect::<io::Result<Vec<_>>>()?.into_iter().map(Ok));
        } else if let Some(container) = hip::embedded(&bytes) {
            self.start_members(CodeObjects::new(Cursor::new(container))?);
        } else {
            self.only = Some(Ok(Contents::Text(bytes)));
        }
        Ok(())
    }

    fn start(&mut self) -> Result<(), Box<InputCause>> {
        let file =
            (self.path != Path::new("-")).then(|| File::open(&self.path)).transpose().map_err(InputCause::from)?;
        let size = file.as_ref().and_then(|file| file.metadata().ok()).filter(|it| it.is_file()).map(|it| it.len());
        let mut bytes = Vec::new();
        let read_up_to = |limit: u64, bytes: &mut Vec<u8>| {
            let left = limit - bytes.len() as u64;
            match &file {
                Some(file) => file.take(left).read_to_end(bytes),
                None => io::stdin().take(left).read_to_end(bytes),
            }
            .map(|_| bytes.len() as u64)
            .map_err(|cause| Box::new(InputCause::from(cause)))
        };
        read_up_to(container::MAGIC_BYTES as u64, &mut bytes)?;
        let is_binary = container::is_binary(&bytes);
        if !is_binary || size.is_none() {
            let limit = if is_binary { MAX_PIPED_BYTES } else { asm::limits::FILE_BYTES };
            if size.is_some_and(|size| size > limit) || read_up_to(limit + 1, &mut bytes)? > limit {
                return Err(Box::new(InputCause::TooLarge(limit)));
            }
        }
        let objects = match file.filter(|_| size.is_some()) {
            _ if !is_binary => return Ok(self.start_text(bytes).map_err(InputCause::from)?),
            Some(file) => CodeObjects::new(file),
            None => CodeObjects::new(Cursor::new(bytes)),
        };
        self.start_members(objects.map_err(InputCause::from)?);
        Ok(())
    }
}

fn target_name(found: &Found) -> String {
    found.target.map_or_else(|| "an unknown processor".to_owned(), |target| target.to_string())
}

/// Why a code object that is not for `wanted` may run on it all the same.
fn may_run_on(found: &Found, wanted: &Target) -> Option<String> {
    let Some(own) = found.target else { return Some("it is for a processor that wavesim does not know".to_owned()) };
    own.processor
        .may_stand_for(wanted.processor)
        .then(|| format!("it is for {own}, which may run on {wanted}; check it with --target {}", own.processor.name))
}

/// Whether a container's part is bitcode whose bundle entry names another processor.
fn is_ir_for_another(error: &ContainerError, wanted: &Target) -> bool {
    let named = error.place.rsplit_once("--").and_then(|(_, id)| id.parse::<Target>().ok());
    matches!(error.cause, ObjectError::Bitcode) && named.is_some_and(|named| named.processor != wanted.processor)
}

fn listed(targets: BTreeSet<String>) -> String {
    Vec::from_iter(targets).join(", ")
}

impl Iterator for Inputs {
    type Item = Result<Unread, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        let unread = |contents| Unread { path: self.path.clone(), contents };
        if let Some(only) = self.only.take() {
            return Some(only.map(unread).map_err(|cause| InputError::new(&self.path, cause)));
        }
        for found in self.objects.as_mut()? {
            match found {
                Ok(found) if let Some(why) = self.wanted.and_then(|wanted| may_run_on(&found, &wanted)) => {
                    self.others.iter_mut().for_each(|others| _ = others.insert(target_name(&found)));
                    return Some(Err(InputError {
                        member: found.place,
                        ..InputError::new(&self.path, InputCause::Skipped(why))
                    }));
                }
                Err(ContainerError { place, cause: ObjectError::Bitcode }) if place.is_empty() => {
                    self.others = None;
                    return Some(Err(InputError::new(
                        &self.path,
                        InputCause::Source(BITCODE.advice(&self.path, self.wanted)),
                    )));
                }
                Err(error) if self.wanted.is_some_and(|wanted| is_ir_for_another(&error, &wanted)) => {}
                Ok(found) if self.wanted.is_some_and(|wanted| !found.is_for(&wanted)) => {
                    self.others.iter_mut().for_each(|others| _ = others.insert(target_name(&found)));
                }
                _ => {
                    self.others = None;
                    let placed = |error: ContainerError| InputError {
                        member: error.place,
                        ..InputError::new(&self.path, error.cause)
                    };
                    return Some(found.map(|found| unread(Contents::Object(found))).map_err(placed));
                }
            }
        }
        let cause = InputCause::OtherTargets { present: listed(self.others.take()?), wanted: self.wanted? };
        Some(Err(InputError::new(&self.path, cause)))
    }
}
