//! The jobs that take code, and no launch.

use crate::interrupt::interruptibly;
use crate::{Report, allowed, exception, report, style_allowing};
use decoder::input::Input;
use decoder::{WorkgroupSize, asm};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use regex_lite::Regex;
use reports::{Outcome, Style, Subject, Verification, page, repair};
use scenarios::sweep::{self, Sweep};
use scenarios::{Error, convert, fix};
use sim::verify::{Options, ReportCache};
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::atomic::Ordering;

/// Code, and how to read it: `wavesim.source.Source`.
#[derive(FromPyObject)]
pub struct Source {
    name: PathBuf,
    /// Without them, `name` is read.
    contents: Option<PyBackedBytes>,
    target: Option<String>,
    wave64: bool,
    workgroup: Option<[u32; 3]>,
    include: Vec<PathBuf>,
    define: Vec<(String, i64)>,
}

impl Source {
    fn options(&self) -> PyResult<asm::Options> {
        if let Some(size) = self.workgroup.filter(|&size| !WorkgroupSize::Exactly(size).is_possible()) {
            return Err(exception(Error::usage(format!("no workgroup can have the size {size:?}"))));
        }
        let target = self.target.as_deref().map(str::parse).transpose().map_err(|it| exception(Error::usage(it)))?;
        let (include_dirs, defsyms) = (self.include.clone(), self.define.clone());
        Ok(asm::Options {
            target,
            wave64: self.wave64,
            workgroup: self.workgroup,
            include_dirs,
            defsyms,
            takes_pseudos: false,
        })
    }

    /// The one code object that it has.
    fn read(&self, sweep: &Sweep) -> PyResult<Input> {
        match Input::only_one_of(sweep.open(&self.name), &sweep.reading).map_err(exception)? {
            (input, skipped) if skipped.is_empty() => Ok(input),
            (_, mut skipped) => Err(exception(skipped.swap_remove(0))),
        }
    }

    fn sweep(&self, kernel: Option<&str>, jobs: Option<NonZeroUsize>) -> PyResult<Sweep> {
        Ok(Sweep {
            reading: self.options()?,
            kernel: kernel.map(Regex::new).transpose().map_err(|cause| exception(Error::usage(cause)))?,
            jobs: jobs.map_or_else(std::thread::available_parallelism, Ok)?,
            contents: self.contents.as_deref().map(Into::into),
            ..Sweep::of([&self.name])
        })
    }
}

#[pyfunction]
pub fn verify(
    py: Python<'_>,
    source: Source,
    kernel: Option<&str>,
    seed: u64,
    runs: u32,
    allow: Vec<String>,
    jobs: Option<NonZeroUsize>,
) -> PyResult<Report> {
    let (sweep, style) = (source.sweep(kernel, jobs)?, style_allowing(allowed(&allow)?));
    interruptibly(py, |cancel| {
        let (cache, mut verification) = (ReportCache::new(Options { seed, runs }), Verification::default());
        let unreadable = std::cell::OnceCell::new();
        let unchecked = sweep.run(
            |input, index| {
                Verification::entries(&style, &Subject { input, index }, sweep::verify_cached(input, index, &cache))
            },
            |entries| {
                verification.add(entries);
                if cancel.load(Ordering::Relaxed) { Err(Error::usage("interrupted")) } else { Ok(()) }
            },
            &|notice| {
                if let sweep::Notice::Unreadable(error) = notice {
                    unreadable.get_or_init(|| style.input_error(error));
                }
            },
        );
        let outcome = verification.finish(&unchecked.map_err(exception)?);
        unreadable.into_inner().map_or(Ok(report(outcome)), |text| Err(crate::input_error(&text)))
    })
}

/// Gives the repaired assembly, and the report on it.
#[pyfunction]
#[pyo3(name = "fix")]
pub fn repair_code(py: Python<'_>, source: Source, trim: bool) -> PyResult<(Vec<u8>, Report)> {
    py.detach(|| {
        let mut sweep = source.sweep(None, None)?;
        sweep.reading.takes_pseudos = true;
        let input = source.read(&sweep)?.for_analysis().map_err(exception)?;
        let options = fix::Options { trim, input: sweep.reading };
        let fixed = fix::fix(&input, &options).map_err(exception)?;
        let render = |style: &Style| repair::render(&fixed, &source.name, "the repair".as_ref(), style.format);
        let outcome = Outcome::of(fixed.status(), &Style::default(), render);
        Ok((fixed.bytes, report(outcome)))
    })
}

#[pyfunction]
pub fn assemble(py: Python<'_>, source: Source) -> PyResult<Vec<u8>> {
    py.detach(|| convert::assembled(&source.read(&source.sweep(None, None)?)?).map_err(exception))
}

#[pyfunction]
pub fn disassemble(py: Python<'_>, source: Source, kernel: Option<&str>) -> PyResult<Vec<u8>> {
    py.detach(|| {
        let (sweep, mut text) = (source.sweep(kernel, None)?, Vec::new());
        match (convert::list(&source.read(&sweep)?, sweep.kernel.as_ref(), &mut text).map_err(exception)?, kernel) {
            (false, Some(pattern)) => Err(exception(Error::NoMatch {
                files: source.name.display().to_string(),
                pattern: pattern.to_string(),
            })),
            _ => Ok(text),
        }
    })
}

#[pyfunction]
pub fn report_on_code(
    py: Python<'_>,
    source: Source,
    kernel: Option<&str>,
    allow: Vec<String>,
    folder: PathBuf,
) -> PyResult<()> {
    let (sweep, job) = (source.sweep(kernel, None)?, crate::page_job(folder, allowed(&allow)?));
    py.detach(|| job.of_code(&sweep, page::DEFAULT_PAGES, &|_| {}).map(drop).map_err(exception))
}
