//! `hipError_t`, and why a call fails.

use hardware::Citation;
use std::ffi::CStr;

/// A `hipError_t`.
#[repr(transparent)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Status(i32);

macro_rules! statuses {
    ($($constant:ident = $number:literal, $name:literal, $text:literal;)*) => {
        impl Status {
            $(pub const $constant: Status = Status($number);)*

            /// Its name in HIP, and what it means. Any that this library never returns is unknown.
            pub fn words(self) -> (&'static CStr, &'static CStr) {
                match self {
                    $(Status::$constant => ($name, $text),)*
                    _ => Status::UNKNOWN.words(),
                }
            }
        }
    };
}

statuses! {
    SUCCESS = 0, c"hipSuccess", c"no error";
    INVALID_VALUE = 1, c"hipErrorInvalidValue", c"invalid argument";
    OUT_OF_MEMORY = 2, c"hipErrorOutOfMemory", c"out of memory";
    INVALID_CONFIGURATION = 9, c"hipErrorInvalidConfiguration", c"invalid configuration argument";
    INVALID_PITCH = 12, c"hipErrorInvalidPitchValue", c"invalid pitch argument";
    INVALID_SYMBOL = 13, c"hipErrorInvalidSymbol", c"invalid device symbol";
    INVALID_DIRECTION = 21, c"hipErrorInvalidMemcpyDirection", c"invalid copy direction for memcpy";
    MISSING_CONFIGURATION = 52, c"hipErrorMissingConfiguration", c"the launch has no configuration";
    INVALID_FUNCTION = 98, c"hipErrorInvalidDeviceFunction", c"invalid device function";
    NO_DEVICE = 100, c"hipErrorNoDevice", c"no device: the program was not started by `wavesim exec`";
    INVALID_DEVICE = 101, c"hipErrorInvalidDevice", c"invalid device ordinal";
    INVALID_IMAGE = 200, c"hipErrorInvalidImage", c"device kernel image is invalid";
    NO_BINARY = 209, c"hipErrorNoBinaryForGpu", c"no kernel image is available for execution on the device";
    UNSUPPORTED_LIMIT = 215, c"hipErrorUnsupportedLimit", c"the device has no such limit";
    FILE_NOT_FOUND = 301, c"hipErrorFileNotFound", c"file not found";
    INVALID_HANDLE = 400, c"hipErrorInvalidHandle", c"invalid resource handle";
    NOT_FOUND = 500, c"hipErrorNotFound", c"named symbol not found";
    NOT_READY = 600, c"hipErrorNotReady", c"device not ready";
    ASSERT = 710, c"hipErrorAssert", c"device-side assert triggered";
    ALREADY_REGISTERED = 712, c"hipErrorHostMemoryAlreadyRegistered", c"the memory is registered already";
    NOT_REGISTERED = 713, c"hipErrorHostMemoryNotRegistered", c"the memory is not registered";
    LAUNCH_FAILURE = 719, c"hipErrorLaunchFailure", c"a launch did not reach its end";
    TOO_LARGE_TO_COOPERATE = 720, c"hipErrorCooperativeLaunchTooLarge", c"too many blocks in cooperative launch";
    NOT_SUPPORTED = 801, c"hipErrorNotSupported", c"operation not supported";
    UNKNOWN = 999, c"hipErrorUnknown", c"unknown error";
}

/// Why a call fails.
pub enum Failure {
    /// An answer that a right program may get, and act on.
    Plain(Status),
    /// The same, with a remark for the user.
    Explained(Status, String),
    /// A fault of the program.
    Mistake(Status, &'static Citation, String),
}

impl From<Status> for Failure {
    fn from(status: Status) -> Failure {
        Failure::Plain(status)
    }
}

pub type Result<T = ()> = std::result::Result<T, Failure>;
