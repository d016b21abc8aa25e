//! The state of the library, and what every entry point does around its work.

pub mod memory;
pub mod modules;

use crate::host::{self, Address};
use crate::status::{Failure, Result, Status};
use hashbrown::{HashMap, HashSet};
use memory::Allocations;
use modules::Modules;
use reports::exec::Notice;
use scenarios::device::{Device, Properties};
use scenarios::exec::{Journal, Monitor, Record, Settings};
use std::cell::Cell;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};

/// The handles below this stand for the null stream, the legacy one and that of each thread.
const FIRST_HANDLE: Address = 0x100;

pub struct Event {
    pub is_timed: bool,
    /// When it was last recorded.
    pub microseconds: Option<f64>,
}

pub struct Stream {
    pub flags: u32,
    pub priority: i32,
}

pub struct Runtime {
    pub device: Device,
    pub properties: Properties,
    pub monitor: Monitor,
    pub allocations: Allocations,
    pub modules: Modules,
    pub streams: HashMap<Address, Stream>,
    pub events: HashMap<Address, Event>,
    /// The chip's clock.
    pub microseconds: f64,
    /// What the next call that waits for the device returns.
    pub pending: Status,
    journal: Journal,
    /// What has been said of the host's side already.
    said: HashSet<String>,
    handles: Address,
}

/// `None` if `wavesim exec` has not started the program.
static RUNTIME: LazyLock<Option<Mutex<Runtime>>> = LazyLock::new(|| {
    Runtime::new().inspect_err(|cause| complain(&Notice::remark(&cause.to_string()).text)).ok().map(Mutex::new)
});

thread_local! {
    pub static LAST_ERROR: Cell<Status> = const { Cell::new(Status::SUCCESS) };
}

pub fn complain(text: &str) {
    let _ = io::stderr().write_all(text.as_bytes());
}

pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Does the `work` of the entry point with this name, reports why it fails, and keeps that for `hipGetLastError`.
pub fn call(entry_point: &str, work: impl FnOnce(&mut Runtime) -> Result) -> Status {
    let status = RUNTIME.as_ref().map_or(Status::NO_DEVICE, |runtime| {
        let runtime = &mut *lock(runtime);
        match catch_unwind(AssertUnwindSafe(|| work(runtime))) {
            Ok(Ok(())) => Status::SUCCESS,
            Ok(Err(failure)) => runtime.report(entry_point, failure),
            Err(_) => {
                let (kernel, reason) = (entry_point.to_owned(), "an internal error of wavesim".to_owned());
                runtime.tell(Notice {
                    records: vec![Record::Incomplete { kernel, reason, has_stopped: true }],
                    ..Notice::default()
                });
                Status::UNKNOWN
            }
        }
    });
    if status != Status::SUCCESS {
        LAST_ERROR.set(status);
    }
    status
}

/// All that an entry point does which the library lacks.
pub fn unsupported(entry_point: &str) -> Status {
    call(entry_point, |runtime| {
        if runtime.said.insert(entry_point.to_owned()) {
            runtime.tell(Notice::of_unsupported(entry_point));
        }
        Err(Status::NOT_SUPPORTED.into())
    })
}

impl Runtime {
    fn new() -> std::result::Result<Runtime, scenarios::Error> {
        let (settings, journal) = Settings::inherited()?;
        let monitor = Monitor::new(settings)?;
        let mut device = Device::new(monitor.gpu.clone());
        device.allow(&monitor.allowed);
        Ok(Runtime {
            device,
            properties: monitor.gpu.properties(),
            monitor,
            allocations: Allocations::default(),
            modules: Modules::default(),
            streams: HashMap::new(),
            events: HashMap::new(),
            microseconds: 0.0,
            pending: Status::SUCCESS,
            journal: Journal::open(&journal)?,
            said: HashSet::new(),
            handles: FIRST_HANDLE,
        })
    }

    /// One that has never been given out, so that the use of a destroyed object shows.
    pub fn new_handle(&mut self) -> Address {
        self.handles += size_of::<Address>();
        self.handles
    }

    pub fn check_stream(&self, stream: Address) -> Result {
        if stream < FIRST_HANDLE || self.streams.contains_key(&stream) {
            Ok(())
        } else {
            Err(Status::INVALID_HANDLE.into())
        }
    }

    /// Waits for the device, which gives the failure of an earlier launch.
    pub fn synchronize(&mut self) -> Result {
        match std::mem::replace(&mut self.pending, Status::SUCCESS) {
            Status::SUCCESS => Ok(()),
            status => Err(status.into()),
        }
    }

    pub fn record(&mut self, event: Address) -> Result {
        self.events.get_mut(&event).ok_or(Status::INVALID_HANDLE)?.microseconds = Some(self.microseconds);
        Ok(())
    }

    /// Whether the program may ask how long the next launch takes.
    pub fn is_measuring(&self) -> bool {
        self.events.values().any(|event| event.is_timed && event.microseconds.is_some())
    }

    pub fn tell(&mut self, Notice { text, records }: Notice) {
        complain(&text);
        // A fault that the journal lacks would not fail the program.
        if let Err(cause) = self.journal.add(&records) {
            complain(&Notice::remark(&format!("can't write the journal: {cause}")).text);
            std::process::abort();
        }
    }

    /// A failure that is repeated word for word is reported once.
    fn report(&mut self, entry_point: &str, failure: Failure) -> Status {
        let (status, rule, text) = match failure {
            Failure::Plain(status) => return status,
            Failure::Explained(status, text) => (status, None, text),
            Failure::Mistake(status, rule, text) => (status, Some(rule), text),
        };
        let line = format!("{entry_point}: {text}");
        if self.said.insert(line.clone()) {
            let of_mistake = |rule| Notice::of_mistake(&self.monitor, entry_point, rule, &text, host::caller());
            self.tell(rule.map_or_else(|| Notice::remark(&line), of_mistake));
        }
        status
    }
}
