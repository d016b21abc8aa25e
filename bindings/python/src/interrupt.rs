//! Long work that lets other Python threads run, and that Ctrl-C stops.

use pyo3::prelude::*;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{RecvTimeoutError, sync_channel};
use std::time::Duration;

const BETWEEN_CHECKS: Duration = Duration::from_millis(50);
/// That of a program's main thread.
const STACK_BYTES: usize = 8 << 20;

/// Does `work` without the GIL. Only this thread can run Python's signal handlers, so `work` gets another. If a handler
/// raises, the flag that `work` is given is set, and the exception is passed on once it has ended.
pub fn interruptibly<T: Send>(py: Python<'_>, work: impl FnOnce(&AtomicBool) -> PyResult<T> + Send) -> PyResult<T> {
    let cancel = &AtomicBool::new(false);
    py.detach(|| {
        std::thread::scope(|scope| {
            let (is_working, has_ended) = sync_channel::<()>(0);
            let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, move || {
                let _is_working = is_working;
                work(cancel)
            })?;
            let mut signals = Ok(());
            while signals.is_ok() && has_ended.recv_timeout(BETWEEN_CHECKS) == Err(RecvTimeoutError::Timeout) {
                signals = Python::try_attach(|py| py.check_signals()).unwrap_or(Ok(()));
            }
            cancel.store(true, Ordering::Relaxed);
            let result = worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic));
            signals.and(result)
        })
    })
}
