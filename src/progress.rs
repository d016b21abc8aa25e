//! A progress bar on standard error, for terminals only.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

/// A job that ends sooner never shows a bar.
const DELAY: Duration = Duration::from_millis(500);
const STEPS: u64 = 10_000;

pub struct Progress {
    start: Option<Instant>,
    bar: Option<ProgressBar>,
}

impl Progress {
    pub fn new() -> Progress {
        Progress { start: io::stderr().is_terminal().then(Instant::now), bar: None }
    }

    pub fn set(&mut self, share: f64, message: impl std::fmt::Display) {
        if self.start.is_some_and(|start| start.elapsed() >= DELAY) {
            let bar = self.bar.get_or_insert_with(|| {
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
        match &self.bar {
            Some(bar) => bar.suspend(print),
            None => print(),
        }
    }
}
