//! What a job tells on standard error while it runs: the inputs that it passes over, and on a terminal a progress bar.

use crate::output::complain;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use scenarios::sweep::Notice;
use std::cell::RefCell;
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

/// A job that ends sooner never shows a bar.
const DELAY: Duration = Duration::from_millis(500);
const STEPS: u64 = 10_000;

pub struct Progress {
    /// When the job began; none if it is to have no bar.
    start: Option<Instant>,
    /// What a sweep does with functions, as in "12 checked".
    verb: &'static str,
    bar: RefCell<Option<ProgressBar>>,
}

impl Progress {
    pub fn new() -> Progress {
        Progress::of_sweep("checked")
    }

    pub fn of_sweep(verb: &'static str) -> Progress {
        Progress { start: io::stderr().is_terminal().then(Instant::now), verb, bar: RefCell::default() }
    }

    pub fn without_bar() -> Progress {
        Progress { start: None, ..Progress::new() }
    }

    pub fn show(&self, notice: Notice) {
        match notice {
            Notice::Unreadable(error) => self.aside(|| complain(|style| style.input_error(error))),
            Notice::Skipped(error) => self.aside(|| complain(|style| style.skipped(error))),
            Notice::Swept(share, functions) => self.set(share, format_args!("{functions} {}", self.verb)),
            Notice::Progress(share, message) => self.set(share, message),
            Notice::Shared(_) => {}
            Notice::Done => drop(self.bar.take()),
        }
    }

    pub fn set(&self, share: f64, message: impl std::fmt::Display) {
        if self.start.is_some_and(|start| start.elapsed() >= DELAY) {
            let mut bar = self.bar.borrow_mut();
            let bar = bar.get_or_insert_with(|| {
                let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {msg}, {eta} left");
                let bar = ProgressBar::new(STEPS).with_style(style.expect("the template is valid"));
                bar.with_finish(ProgressFinish::AndClear)
            });
            bar.set_message(message.to_string());
            bar.set_position((share * STEPS as f64) as u64);
        }
    }

    /// Keeps the bar off the screen while `print` runs.
    pub fn aside<T>(&self, print: impl FnOnce() -> T) -> T {
        match &*self.bar.borrow() {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}
