//! `wavesim._native`: the jobs of `scenarios` and the reports of `reports`, for the Python package beside this crate.
//!
//! `wavesim/_native.pyi` has the types as Python sees them.

mod code;
mod device;
mod interrupt;
mod spans;

use pyo3::prelude::*;
use reports::{Outcome, Style, page};
use scenarios::Error;
use scenarios::allow::AllowedRules;
use sim::profile::Preset;
use std::path::PathBuf;

/// A launch allocates and frees the registers of its waves, which the system's allocator gives back to Linux each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::import_exception!(wavesim.errors, InputError);

/// An [`Outcome`] for Python: the exit code, the text and the JSON.
type Report = (u8, String, String);

fn report(Outcome { status, text, json }: Outcome) -> Report {
    (status as u8, text, json)
}

fn exception(error: impl Into<Error>) -> PyErr {
    input_error(&Style::default().failure(&error.into()))
}

fn input_error(diagnostic: &str) -> PyErr {
    InputError::new_err(diagnostic.strip_prefix("error: ").unwrap_or(diagnostic).trim_end().to_owned())
}

fn page_job(output: PathBuf, rules: AllowedRules) -> page::Job {
    let (allowances, latencies) = (vec![rules.into()], Preset::default().name().to_owned());
    page::Job { output, allowances, latencies, ..page::Job::default() }
}

fn allowed(rules: &[String]) -> PyResult<AllowedRules> {
    AllowedRules::named(rules).map_err(|cause| exception(Error::usage(cause)))
}

fn style_allowing(rules: AllowedRules) -> Style {
    Style { allowances: vec![rules.into()], ..Style::default() }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::code::{assemble, disassemble, repair_code, report_on_code, verify};
    #[pymodule_export]
    use super::device::{Code, Gpu, Kernel, chips, report_on_launch, tensor_descriptor};
    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}
