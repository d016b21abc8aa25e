//! Why a binary file can't be read.

/// The most that one compressed bundle may decompress to.
pub const MAX_DECOMPRESSED_BYTES: u64 = 4 << 30;

/// Why a code object or container can't be read.
#[derive(Debug, thiserror::Error)]
pub enum ObjectError {
    /// It has none of the signatures that are known.
    #[error("not an ELF file, offload bundle or archive")]
    UnknownFormat,
    /// It is ELF for another machine.
    #[error("not AMDGPU code: an ELF file for machine {0} with no .hip_fatbin section")]
    NotAmdgpu(u16),
    /// It is compiler input.
    #[error("it holds LLVM bitcode or SPIR-V, not machine code; compile and link it first")]
    Bitcode,
    /// It is code for an AMD GPU, in a form that is not read from a container.
    #[error("it holds {0}, which is not read")]
    Unread(&'static str),
    /// It is a library of ROCm whose code objects have been moved out.
    #[error("its GPU code is in a kpack archive; check the .kpack files of this ROCm installation instead")]
    InKpack,
    /// A part of it lies past its end.
    #[error("truncated: {part} ends at byte {end}, but there are only {len} bytes")]
    Truncated {
        /// The part of the file that is at fault, in words.
        part: String,
        /// Where the part ends.
        end: u64,
        /// Where the data ends.
        len: u64,
    },
    /// A part of it contradicts its format.
    #[error("{part} is malformed: {cause}")]
    Malformed {
        /// The part of the file that is at fault, in words.
        part: String,
        /// What is wrong with it.
        cause: String,
    },
    /// A valid form that is not read.
    #[error("{0} is not supported")]
    Unsupported(String),
    /// The header names a chip that is not in [`crate::target::PROCESSORS`].
    #[error("unknown processor: the ELF header has EF_AMDGPU_MACH {0:#04x}")]
    UnknownProcessor(u8),
    /// There is nothing to check.
    #[error("no code: no executable section holds an instruction")]
    NoCode,
    /// A container with nothing for an AMD GPU in it.
    #[error("no code: it holds no AMDGPU code object")]
    NoCodeObject,
    /// A compressed bundle is past [`MAX_DECOMPRESSED_BYTES`].
    #[error("it would decompress to {0} bytes; the limit is {limit}", limit = MAX_DECOMPRESSED_BYTES)]
    TooLarge(u64),
    /// The file system could not give the bytes.
    #[error("{0}")]
    Io(#[from] std::io::Error),
}

pub(crate) fn malformed(part: impl Into<String>, cause: impl ToString) -> ObjectError {
    ObjectError::Malformed { part: part.into(), cause: cause.to_string() }
}

/// Names the part in which the ELF reader failed.
pub(crate) fn within(part: &str) -> impl Fn(object::Error) -> ObjectError {
    move |cause| malformed(part, cause)
}

pub(crate) fn check_fits(part: impl ToString, offset: u64, size: u64, len: u64) -> Result<(), ObjectError> {
    let end = offset.saturating_add(size);
    if end > len { Err(ObjectError::Truncated { part: part.to_string(), end, len }) } else { Ok(()) }
}
