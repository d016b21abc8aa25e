//! Runs another compiler's program, which may crash, hang, refuse its input or print without end.

use crate::fuzz::{Finding, Reproducer};
use crossbeam::channel::{Receiver, bounded};
use std::io::{self, Read, Write};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

/// Once a program has printed this much, its pipe is closed.
const MOST_BYTES: u64 = 16 << 20;
/// How much of its complaints a report keeps.
const MOST_LINES: usize = 100;
/// How much of a reason goes into a cause.
const MOST_WORDS: usize = 10;
/// The cause of a [`Failure::Hang`].
pub const HANGS: &str = "hangs";

/// How often a wait looks for an interruption.
const GLANCE: Duration = Duration::from_millis(50);

/// How long to wait for one run of a compiler.
#[derive(Clone, Debug)]
pub struct RunLimit {
    /// After this time it counts as hung.
    pub limit: Duration,
    /// Once this is set, it is stopped.
    pub is_interrupted: Arc<AtomicBool>,
}

impl RunLimit {
    fn check(&self, started: Instant) -> Result<(), Failure> {
        match self.is_interrupted.load(Ordering::Relaxed) {
            true => Err(Failure::Interrupted),
            false => (started.elapsed() < self.limit).then_some(()).ok_or(Failure::Hang(self.limit)),
        }
    }
}

/// Why a program gave no output.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// It did not start.
    #[error("can't be started: {0}")]
    Start(#[from] io::Error),
    /// A signal ended it. The text is its standard error.
    #[error("crashed ({0})")]
    Crash(ExitStatus, String),
    /// It was stopped at the time limit.
    #[error("did not end within {} s", .0.as_secs_f64())]
    Hang(Duration),
    /// It was stopped with the campaign.
    #[error("was interrupted")]
    Interrupted,
    /// It was stopped for the size of its output.
    #[error("printed more than {MOST_BYTES} bytes")]
    Flood,
    /// It exited with an error. The text is its standard error.
    #[error("refused its input ({0})")]
    Refusal(ExitStatus, String),
}

impl Failure {
    /// The finding, with the input and what the program said.
    pub(super) fn finding(&self, input: Reproducer) -> Finding {
        let said = match self {
            Failure::Crash(_, said) | Failure::Refusal(_, said) => Some(excerpt(said)).filter(|it| !it.is_empty()),
            _ => None,
        };
        let log = said.map(|text| Reproducer { extension: "log", comment: "#", text });
        Finding {
            cause: self.cause(),
            message: format!("the compiler {self}"),
            files: [input].into_iter().chain(log).collect(),
        }
    }

    /// The same few words for every input that makes the program fail in the same way.
    fn cause(&self) -> String {
        let (what, said) = match self {
            Failure::Start(_) => return "can't be started".to_owned(),
            Failure::Hang(_) | Failure::Interrupted => return HANGS.to_owned(),
            Failure::Flood => return "prints without end".to_owned(),
            Failure::Crash(_, said) => ("crashes", said),
            Failure::Refusal(_, said) => ("refuses", said),
        };
        let after = |mark: &str| said.lines().rev().find_map(|line| Some(line.split_once(mark)?.1));
        let pass = after("Running pass '").and_then(|rest| rest.split('\'').next());
        let reason = ["Assertion `", "LLVM ERROR: ", "error: "].into_iter().find_map(after);
        // What follows a colon, and any number, tends to name a part of this one input.
        let reason = reason.and_then(|reason| reason.split(':').next()).map(|reason| {
            let words = reason.split_whitespace().filter(|word| !word.contains(|it: char| it.is_ascii_digit()));
            Vec::from_iter(words.take(MOST_WORDS)).join(" ")
        });
        let parts = [pass.map(|pass| format!(" in {pass}")), reason.map(|reason| format!(": {reason}"))];
        parts.into_iter().flatten().fold(what.to_owned(), |all, part| all + &part)
    }
}

/// The start of what a program said, without the frames of a stack trace, whose addresses vary.
fn excerpt(said: &str) -> String {
    let is_frame = |line: &str| line.contains(" 0x0000");
    said.split_inclusive('\n').filter(|line| !is_frame(line)).take(MOST_LINES).collect()
}

/// What a program printed before it ended by itself.
pub struct Ended {
    status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Ended {
    /// Its standard output, if it succeeded.
    pub fn output(self) -> Result<String, Failure> {
        match self.status.code() {
            Some(0) => Ok(self.stdout),
            // A shell around the program passes a signal on as 128 and its number.
            Some(1..=128 | 160..) if !self.stderr.contains("Stack dump:") => {
                Err(Failure::Refusal(self.status, self.stderr))
            }
            _ => Err(Failure::Crash(self.status, self.stderr)),
        }
    }
}

/// Runs `command` with `input` as its standard input.
pub fn run(mut command: Command, input: &str, run_limit: &RunLimit) -> Result<Ended, Failure> {
    // In a group of its own, the Ctrl-C that ends a campaign doesn't look like a crash.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    command.env("LLVM_DISABLE_SYMBOLIZATION", "1").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn()?;
    let ended = converse(&mut child, input, run_limit);
    if ended.is_err() {
        #[cfg(unix)]
        let _ = rustix::process::kill_process_group(
            rustix::process::Pid::from_child(&child),
            rustix::process::Signal::KILL,
        );
        child.kill().and_then(|()| child.wait())?;
    }
    ended
}

fn converse(child: &mut Child, input: &str, run_limit: &RunLimit) -> Result<Ended, Failure> {
    let started = Instant::now();
    let (stdin, input) = (child.stdin.take(), input.to_owned());
    // A program that ends without reading all of its input is judged by its exit status.
    std::thread::spawn(move || stdin.map(|mut stdin| stdin.write_all(input.as_bytes())));
    let text = |pipe: Receiver<io::Result<Vec<u8>>>| {
        let bytes = loop {
            match pipe.recv_timeout(GLANCE) {
                Ok(bytes) => break bytes?,
                Err(_) => run_limit.check(started)?,
            }
        };
        let fits = bytes.len() as u64 <= MOST_BYTES;
        fits.then(|| String::from_utf8_lossy(&bytes).into_owned()).ok_or(Failure::Flood)
    };
    let (stdout, stderr) = (drain(child.stdout.take()), drain(child.stderr.take()));
    let (stdout, stderr) = (text(stdout)?, text(stderr)?);
    loop {
        match child.try_wait()? {
            Some(status) => return Ok(Ended { status, stdout, stderr }),
            None => std::thread::sleep(Duration::from_micros(500)),
        }
        run_limit.check(started)?;
    }
}

fn drain(pipe: Option<impl Read + Send + 'static>) -> Receiver<io::Result<Vec<u8>>> {
    let (sender, receiver) = bounded(1);
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        let read = pipe.map_or(Ok(0), |pipe| pipe.take(MOST_BYTES + 1).read_to_end(&mut bytes));
        sender.send(read.map(|_| bytes))
    });
    receiver
}
