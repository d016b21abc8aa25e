//! A chip, the code that is loaded on it, and launches.

use crate::interrupt::interruptibly;
use crate::spans::{Span, lending};
use crate::{Report, allowed, exception, report, style_allowing};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use reports::{Outcome, Style, Waits, page, run, time};
use scenarios::allow::AllowedRules;
use scenarios::chip::Chip;
use scenarios::device::{self, Device, Launch, Scalar};
use scenarios::launch::{OnChip, Timing, Timings};
use scenarios::{Error, Status};
use sim::chip::Caches;
use sim::run::{Argument, Dispatch, Number, Options, TensorTile};
use std::num::{NonZeroU32, NonZeroU64, NonZeroUsize};
use std::path::PathBuf;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, PoisonError};

#[pyfunction]
pub fn chips() -> Vec<&'static str> {
    Chip::ALL.iter().map(|chip| &*chip.name).collect()
}

/// A chip, and how launches on it are checked.
#[pyclass(frozen, module = "wavesim._native")]
#[derive(Clone)]
pub struct Gpu {
    gpu: device::Gpu,
    timings: Timings,
    allowed: AllowedRules,
}

#[pymethods]
impl Gpu {
    #[new]
    fn new(
        chip: &str,
        runs: NonZeroU32,
        seed: u64,
        allow: Vec<String>,
        jobs: Option<NonZeroUsize>,
        budget: Option<NonZeroU64>,
    ) -> PyResult<Gpu> {
        let gpu = device::Gpu::named(chip).map_err(exception)?;
        let default = gpu.timings();
        let options = Options { seed, budget: budget.map_or(default.options.budget, u64::from), ..default.options };
        Ok(Gpu {
            gpu,
            timings: Timings { options, runs, jobs: jobs.unwrap_or(default.jobs) },
            allowed: allowed(&allow)?,
        })
    }

    /// As JSON.
    fn properties(&self) -> String {
        serde_json::json!(self.gpu.properties()).to_string()
    }

    /// The command that repeats a launch on it that was saved as `file`.
    fn replay_command(&self, file: PathBuf) -> String {
        self.gpu.replay_command(&file, &self.timings)
    }

    /// Python's arrays are all the memory there is, so each code object can have a device to itself, which ends with it.
    fn load(&self, py: Python<'_>, name: PathBuf, contents: Vec<u8>) -> PyResult<Code> {
        let mut device = Device::new(self.gpu.clone());
        device.allow(&self.allowed);
        let code = py.detach(|| device.load(&name, Arc::<[u8]>::from(contents))).map_err(exception)?;
        Ok(Code(Arc::new(Loaded { on: self.clone(), code, device: Mutex::new(device) })))
    }
}

impl Gpu {
    fn style(&self) -> Style {
        Style { waits: Waits::None, ..style_allowing(self.allowed.clone()) }
    }

    fn on_chip(&self, is_warm: bool) -> OnChip {
        let caches = if is_warm { Caches::Warm } else { Caches::Cold };
        OnChip { caches, budget: self.timings.options.budget, ..self.gpu.on_chip() }
    }
}

struct Loaded {
    on: Gpu,
    code: device::Code,
    /// It is locked only without the GIL.
    device: Mutex<Device>,
}

#[pyclass(frozen, module = "wavesim._native")]
pub struct Code(Arc<Loaded>);

#[pymethods]
impl Code {
    fn kernel_names(&self) -> Vec<&str> {
        self.0.code.kernel_names().collect()
    }

    fn kernel(&self, py: Python<'_>, name: Option<&str>) -> PyResult<Kernel> {
        let Loaded { code, device, .. } = &*self.0;
        let kernel = py.detach(|| device.lock().unwrap_or_else(PoisonError::into_inner).kernel(code, name));
        Ok(Kernel { loaded: self.0.clone(), kernel: kernel.map_err(exception)? })
    }
}

/// An argument: `wavesim.arrays.Value`.
#[derive(FromPyObject)]
enum Value {
    Integer(i128),
    Float(f64),
    /// The bytes, and NumPy's letter for the kind of number that they are.
    Bytes(PyBackedBytes, char),
    /// The address of an array, and the letter and the size of its elements.
    Array(u64, char, u32),
}

fn number(letter: char) -> Option<Number> {
    match letter {
        'i' | 'u' | 'b' => Some(Number::Integer),
        'f' => Some(Number::Float),
        'E' => Some(Number::BFloat),
        _ => None,
    }
}

impl From<Value> for Scalar {
    fn from(value: Value) -> Scalar {
        match value {
            Value::Integer(value) => Scalar::Integer(value),
            Value::Float(value) => Scalar::Float(value),
            Value::Bytes(bytes, letter) => Scalar::Exact(Argument::Value(bytes.to_vec(), number(letter))),
            // Arrays of bytes hold any type, as in a launch file.
            Value::Array(address, letter, size) => {
                Scalar::Array(address, number(letter).filter(|_| size > 1).map(|it| (it, size)))
            }
        }
    }
}

/// A launch: `wavesim.device.Request`.
#[derive(FromPyObject)]
pub struct Request {
    grid: [u32; 3],
    workgroup: [u32; 3],
    lds_bytes: u32,
    values: Vec<Value>,
    spans: Vec<Span>,
}

/// The report on a run, what the kernel has printed to each stream, and where the launch was saved.
type Ran = (Report, String, String, Option<PathBuf>);

#[pyclass(frozen, module = "wavesim._native")]
pub struct Kernel {
    loaded: Arc<Loaded>,
    kernel: device::Kernel,
}

#[pymethods]
impl Kernel {
    fn name(&self) -> &str {
        &self.kernel.function().name
    }

    /// As JSON.
    fn resources(&self) -> String {
        serde_json::json!(self.kernel.resources).to_string()
    }

    fn verify(&self, py: Python<'_>, workgroup: Option<[u32; 3]>) -> Report {
        let verified = py.detach(|| self.kernel.verify(workgroup));
        report(Outcome::of_kernel(&self.kernel, workgroup, (*verified).clone(), &self.loaded.on.style()))
    }

    /// A launch that fails is saved in `save`, as it was at its start.
    fn run(&self, py: Python<'_>, request: Request, replay: &str, save: Option<PathBuf>) -> PyResult<Ran> {
        let on = &self.loaded.on;
        self.with_launch(py, request, |mut launch, cancel| {
            let mut findings = launch.run(&on.timings, cancel);
            findings.allow(&on.allowed);
            let ran = run::Report::on_device(&launch, &on.timings.options, &findings, replay);
            let outcome = Outcome::of(ran.status(false), &on.style(), |style| ran.render(style));
            let is_saved = outcome.status != Status::Clean && !findings.is_cancelled();
            let saved = save.filter(|_| is_saved).map(|folder| launch.save(&folder)).transpose()?;
            launch.commit();
            Ok((report(outcome), findings.printed.stdout, findings.printed.stderr, saved))
        })
    }

    /// Gives whether the launch has a time, and the report on that, or else on the run that has stopped.
    fn time(&self, py: Python<'_>, request: Request, is_warm: bool, replay: &str) -> PyResult<(bool, Report)> {
        let (on, style) = (&self.loaded.on, Style { waits: Waits::Advice, ..self.loaded.on.style() });
        self.with_launch(py, request, |mut launch, cancel| {
            Ok(match launch.time(&on.on_chip(is_warm), cancel)? {
                Timing::Done(timed) => {
                    let timed = time::launch::Report::on_device(&launch, &timed, &style.allowances);
                    (true, report(Outcome::of(timed.totals().status(&[]), &style, |style| timed.render(style, None))))
                }
                Timing::Stopped(findings) => {
                    let ran = run::Report::on_device(&launch, &on.timings.options, &findings, replay);
                    (false, report(Outcome::of(ran.status(false), &style, |style| ran.render(style))))
                }
            })
        })
    }

    fn save(&self, py: Python<'_>, request: Request, folder: PathBuf) -> PyResult<PathBuf> {
        self.with_launch(py, request, |launch, _| launch.save(&folder))
    }
}

impl Kernel {
    fn with_launch<T: Send>(
        &self,
        py: Python<'_>,
        Request { grid, workgroup, lds_bytes, values, spans }: Request,
        work: impl FnOnce(Launch<'_>, &AtomicBool) -> Result<T, Error> + Send,
    ) -> PyResult<T> {
        let arguments = self.kernel.arguments(values.into_iter().map(Scalar::from)).map_err(exception)?;
        let dispatch = Dispatch { grid, workgroup, lds_bytes, arguments };
        interruptibly(py, |cancel| {
            let mut device = self.loaded.device.lock().unwrap_or_else(PoisonError::into_inner);
            lending(spans, |arrays| {
                work(device.launch(&self.kernel, dispatch, arrays).map_err(exception)?, cancel).map_err(exception)
            })
        })
    }
}

/// Writes the page of a saved launch. With `runs` it is also executed, and not only timed.
#[pyfunction]
pub fn report_on_launch(
    py: Python<'_>,
    on: &Gpu,
    file: PathBuf,
    is_warm: bool,
    runs: bool,
    folder: PathBuf,
) -> PyResult<()> {
    let launch =
        page::LaunchSettings { on_chip: on.on_chip(is_warm), runs, jobs: on.timings.jobs, ..Default::default() };
    let job = page::Job { launch, ..crate::page_job(folder, on.allowed.clone()) };
    let reading = decoder::asm::Options { target: Some(on.gpu.target), ..Default::default() };
    let replay = on.gpu.run_options(&on.timings);
    py.detach(|| job.of_launch(&file, &reading, &on.timings.options, replay, &|_| {}).map(drop).map_err(exception))
}

/// The descriptor of a tensor copy on gfx1250. The fields are those of [`TensorTile`].
#[pyfunction]
pub fn tensor_descriptor(
    address: u64,
    element_bytes: u64,
    shape: Vec<u64>,
    strides: Vec<u64>,
    tile: Vec<u64>,
    padding: Option<(u64, u64)>,
) -> PyResult<[u8; 80]> {
    let tile = TensorTile { address, element_bytes, shape, strides, tile, padding };
    tile.descriptor().ok_or_else(|| exception(Error::usage(format!("no tensor descriptor can hold {tile:?}"))))
}
