//! The entry points, with the names and the arguments that HIP's documentation gives them.

/// Defines entry points that return a `hipError_t`. Each body is given the runtime, and may fail with `?`. Names after
/// `also` are others for the same function, which may have further arguments that change nothing here.
macro_rules! entry_points {
    ($(fn $name:ident $parameters:tt $(also $($alias:ident),+)? = |$runtime:pat_param| $body:expr;)*) => {$(
        entry_points!(@names [$name $($($alias)+)?] $parameters |$runtime| $body);
    )*};
    (@names [$($name:ident)+] $parameters:tt |$runtime:pat_param| $body:expr) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name $parameters -> crate::status::Status {
            crate::runtime::call(stringify!($name), |$runtime| $body)
        }
    )+};
}

mod allocation;
mod copies;
mod devices;
mod kernels;
mod launches;
mod registration;
mod streams;

mod stubs {
    use crate::runtime::unsupported;
    use crate::status::Status;

    include!(concat!(env!("OUT_DIR"), "/stubs.rs"));
}
