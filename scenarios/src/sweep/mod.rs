//! Visits every selected function of any number of files, in parallel and in little memory.
//!
//! Results come in the order of the files and of the functions in them, for any number of threads.

mod files;
mod listed;
mod shard;
mod temporaries;

pub use shard::{NotWhole, Shard, ShardError, Share};

use crate::Error;
use crate::output::{OutputError, Sources};
use decoder::input::{Input, InputCause, InputError, Inputs, Unread};
use decoder::{Module, asm, object::demangle};
use hashbrown::HashSet;
use listed::note_what_is_lacking;
use regex_lite::Regex;
use sim::ordered;
use sim::verify::{Options, Remark, Report, ReportCache};
use std::fmt;
use std::num::NonZeroUsize;
use std::ops::{ControlFlow, Range};
use std::panic::UnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use twox_hash::XxHash64;

/// The code that a thread takes at a time: some milliseconds of work.
const BATCH_BYTES: u64 = 32 << 10;

/// Which functions to visit, and with how many threads.
#[derive(Clone, Debug)]
pub struct Sweep {
    /// Files, directories, or `-` for standard input.
    pub paths: Vec<PathBuf>,
    /// Code in memory. It is read in place of any file, and the first path only names it.
    pub contents: Option<Arc<[u8]>>,
    /// How to read the files.
    pub reading: asm::Options,
    /// Selects the functions in whose symbol or C++ name it is found.
    pub kernel: Option<Regex>,
    /// Selects a share of those.
    pub shard: Option<Shard>,
    /// How many threads do the work.
    pub jobs: NonZeroUsize,
}

/// What a job tells while it runs, apart from its results.
#[derive(Clone, Copy, Debug)]
pub enum Notice<'a> {
    /// A file or code object can't be read, or a path holds no code. The job goes on.
    Unreadable(&'a InputError),
    /// A file or a part of one may hold GPU code, and is not read. In a sweep these come last.
    Skipped(&'a InputError),
    /// An estimate of the share of a sweep that is done, from 0 to 1, and how many functions it has visited.
    Swept(f64, u64),
    /// A sweep with a shard has seen all its files.
    Shared(Share),
    /// The share of some other work that is done, and a few words on it.
    Progress(f64, fmt::Arguments<'a>),
    /// The work that the progress was about is over.
    Done,
}

/// An input that a sweep did not check.
#[derive(Clone, Debug)]
pub struct Unchecked {
    /// The file that it is, or is a part of.
    pub path: PathBuf,
    /// The message that names it and says why.
    pub message: String,
    /// Whether it was passed over. Otherwise it can't be read, or holds no code.
    pub is_skipped: bool,
}

impl Sweep {
    /// Every function in `paths`, on one thread.
    pub fn of(paths: impl IntoIterator<Item = impl Into<PathBuf>>) -> Sweep {
        let paths = paths.into_iter().map(Into::into).collect();
        Sweep {
            paths,
            contents: None,
            reading: asm::Options::default(),
            kernel: None,
            shard: None,
            jobs: NonZeroUsize::MIN,
        }
    }

    /// The paths, as a message names them.
    pub fn name(&self) -> String {
        match self.paths.as_slice() {
            [] => "no file".to_owned(),
            [only] => only.display().to_string(),
            [first, rest @ ..] => format!("{} and {} more", first.display(), rest.len()),
        }
    }

    /// Calls `visit` with the input and the index of each selected function, on any thread, and `take` with the
    /// results, in order and on this one. It returns the inputs that it did not check.
    ///
    /// ```
    /// use scenarios::sweep::{Sweep, verify};
    ///
    /// let mut faults = Vec::new();
    /// let unchecked = Sweep::of(["examples/compiled/saxpy-gfx942.s"]).run(
    ///     |input, function| verify(input, function, &Default::default()),
    ///     |report| Ok(faults.extend(report.faults)),
    ///     &|_| {},
    /// )?;
    /// assert!(faults.is_empty() && unchecked.is_empty());
    /// # Ok::<(), scenarios::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `take` fails, standard output is redirected to a file that the sweep reads, or every
    /// input can be read and [`Sweep::kernel`] selects nothing in any shard.
    pub fn run<T: Send>(
        &self,
        visit: impl Fn(&Arc<Input>, usize) -> T + Sync,
        take: impl FnMut(T) -> Result<(), Error>,
        notify: &dyn Fn(Notice),
    ) -> Result<Vec<Unchecked>, Error> {
        let mut unchecked = Vec::new();
        let pass_over = |error: InputError, is_skipped| {
            notify(if is_skipped { Notice::Skipped(&error) } else { Notice::Unreadable(&error) });
            unchecked.push(Unchecked { message: error.to_string(), path: error.path, is_skipped });
        };
        let selected = self.visit_all(visit, take, pass_over, notify);
        notify(Notice::Done);
        match (selected?, &self.kernel) {
            (0, Some(pattern)) if unchecked.iter().all(|it| it.is_skipped) => {
                Err(Error::NoMatch { files: self.name(), pattern: pattern.to_string() })
            }
            _ => Ok(unchecked),
        }
    }

    /// Returns how many functions [`Sweep::kernel`] selected in all shards together. `pass_over` gets each input that
    /// is not checked, and whether it is skipped.
    fn visit_all<T: Send>(
        &self,
        visit: impl Fn(&Arc<Input>, usize) -> T + Sync,
        mut take: impl FnMut(T) -> Result<(), Error>,
        mut pass_over: impl FnMut(InputError, bool),
        notify: &dyn Fn(Notice),
    ) -> Result<usize, Error> {
        let paths = &self.paths;
        let files::Listing { files, errors, mut skipped } = self.list()?;
        errors.into_iter().for_each(|error| pass_over(error, false));
        let total = files.iter().map(|file| file.size).sum::<u64>().max(1) as f64;
        let mut before = 0;
        let parts = files.iter().flat_map(|file| {
            let (mut at, end) = (before, before + file.size);
            before = end;
            self.open(&file.path).map(move |unread| {
                let start = at;
                at = end.min(at + unread.as_ref().map_or(0, Unread::size));
                (file, start as f64 / total..at as f64 / total, unread)
            })
        });
        let units = parts.enumerate().map(|(number, (file, span, unread))| Unit { number, file, span, unread });

        let mut is_answered = vec![false; paths.len()];
        let (mut selected, mut selection, mut visited, mut included) = (0, 0, 0, HashSet::new());
        let work = |Batch { functions, progress, news }| {
            (Vec::from_iter(functions.iter().map(|(input, index)| visit(input, *index))), progress, news)
        };
        let emit = |(results, progress, news): (Vec<T>, f64, News)| {
            if let Some(error) = news.stdout_error {
                return ControlFlow::Break(error.into());
            }
            is_answered[news.argument] |= news.is_answer;
            selected += news.selected;
            selection ^= news.selection;
            skipped.extend(news.skipped.map(|error| (news.argument, error)));
            included.extend(news.included);
            if let Some(error) = news.unreadable {
                pass_over(error, false);
            }
            visited += results.len() as u64;
            if let Err(error) = results.into_iter().try_for_each(&mut take) {
                return ControlFlow::Break(error);
            }
            notify(Notice::Swept(progress, visited));
            ControlFlow::Continue(())
        };
        if let ControlFlow::Break(error) = ordered::run(units, self.jobs.get(), |unit| self.load(unit), work, emit) {
            return Err(error);
        }
        self.shard.into_iter().for_each(|shard| notify(Notice::Shared(Share { shard, selection })));
        let is_included = |error: &InputError| error.path.canonicalize().is_ok_and(|path| included.contains(&path));
        skipped.retain(|(argument, error)| !(is_answered[*argument] && is_included(error)));
        let mut is_explained = is_answered.clone();
        for (argument, error) in skipped {
            is_explained[argument] = true;
            // Where a path gave nothing else, this is why it has no code to check.
            pass_over(error, is_answered[argument]);
        }
        for (path, _) in paths.iter().zip(is_explained).filter(|(_, is_explained)| !is_explained) {
            pass_over(InputError::new(path, InputCause::NoCode(self.reading.target)), false);
        }
        Ok(selected)
    }

    fn list(&self) -> Result<files::Listing, Error> {
        if let Some((contents, name)) = self.contents.as_ref().zip(self.paths.first()) {
            let only = files::Listed { path: name.clone(), size: contents.len() as u64, argument: 0, is_found: false };
            return Ok(files::Listing { files: vec![only], ..files::Listing::default() });
        }
        let listing = files::list(&self.paths);
        files::check_stdout(&listing.files, &self.reading)?;
        Ok(listing)
    }

    /// The assembly or the code objects in one of its files.
    pub fn open(&self, path: &Path) -> Inputs {
        match &self.contents {
            Some(contents) => Inputs::of_bytes(path, contents.clone(), self.reading.target),
            None => Inputs::open(path, self.reading.target),
        }
    }

    /// Reads a unit, and divides its selected functions into batches. There is always at least one.
    fn load(&self, unit: Unit) -> Vec<Batch> {
        let mut news = News { argument: unit.file.argument, ..News::default() };
        let (mut batches, mut last, mut bytes) = (Vec::new(), Batch::default(), 0);
        match unit.unread.and_then(|unread| unread.read(&self.reading)?.for_analysis()).map(Arc::new) {
            Ok(input) => {
                let includes = input.assembly().map_or(&[][..], |assembly| &assembly.map.files()[1..]);
                news.included = includes.iter().filter_map(|file| file.path().canonicalize().ok()).collect();
                news.stdout_error = input.assembly().and_then(|_| Sources::of_code(&input).check_stdout().err());
                news.is_answer = true;
                let functions = input.module().functions.iter().enumerate();
                for (index, function) in functions.filter(|(_, it)| is_selected(self.kernel.as_ref(), &it.name)) {
                    if self.shard.is_none_or(|shard| shard.holds(unit.number + news.selected)) {
                        if bytes >= BATCH_BYTES {
                            batches.push(std::mem::take(&mut last));
                            bytes = 0;
                        }
                        bytes += function.range.end - function.range.start;
                        last.functions.push((Arc::clone(&input), index));
                    }
                    let place = (unit.number as u64) << 32 | news.selected as u64;
                    news.selection ^= XxHash64::oneshot(place, function.name.as_bytes()) as u32;
                    news.selected += 1;
                }
            }
            Err(error) if unit.file.is_found && files::is_about_host_assembly(&error) => {}
            Err(error) if error.is_skipped_code() => news.skipped = Some(error),
            // A directory has files for other purposes.
            Err(error) if error.is_empty_member() || unit.file.is_found && error.is_lack_of_code() => {}
            Err(error) => (news.is_answer, news.unreadable) = (true, Some(error)),
        }
        batches.push(last);
        batches[0].news = news;
        let step = (unit.span.end - unit.span.start) / batches.len() as f64;
        for (nth, batch) in batches.iter_mut().enumerate() {
            batch.progress = unit.span.start + step * (nth + 1) as f64;
        }
        batches
    }
}

/// Whether `pattern` is found in a function's symbol or in its C++ name.
pub fn is_selected(pattern: Option<&Regex>, symbol: &str) -> bool {
    pattern
        .is_none_or(|pattern| pattern.is_match(symbol) || demangle(symbol).is_some_and(|name| pattern.is_match(&name)))
}

/// Verifies a function. A panic in the verifier makes that function incomplete, and spares the rest of the sweep.
pub fn verify(input: &Input, function: usize, options: &Options) -> Report {
    note_what_is_lacking(input, function, verify_module(input.module_to_verify(), function, options))
}

pub(crate) fn verify_module(module: &Module, function: usize, options: &Options) -> Report {
    catching_panics(module, function, || sim::verify::verify(module, function, options))
}

/// As [`verify`], with the options of `cache`. That saves the work on the functions that a library has many copies of.
pub fn verify_cached(input: &Input, function: usize, cache: &ReportCache) -> Report {
    let module = input.module_to_verify();
    note_what_is_lacking(input, function, catching_panics(module, function, || cache.verify(module, function)))
}

pub(crate) fn catching_panics(
    module: &Module,
    function: usize,
    verify: impl FnOnce() -> Report + UnwindSafe,
) -> Report {
    std::panic::catch_unwind(verify).unwrap_or_else(|_| {
        let text = "internal error: the verifier failed on this function".to_owned();
        Report {
            incomplete: vec![Remark { address: module.functions[function].range.start, text }],
            ..Report::default()
        }
    })
}

/// An assembly file or a code object.
struct Unit<'a> {
    number: usize,
    file: &'a files::Listed,
    /// The progress before and after it.
    span: Range<f64>,
    unread: Result<Unread, InputError>,
}

/// Some functions of a unit. The first batch also carries the news about the unit itself.
#[derive(Default)]
struct Batch {
    functions: Vec<(Arc<Input>, usize)>,
    /// The share of the sweep that is done after it.
    progress: f64,
    news: News,
}

/// What reading a unit has shown.
#[derive(Default)]
struct News {
    /// The index of the path that led to the unit.
    argument: usize,
    /// Whether the unit had code or an error, so that its path needs no "no code" error.
    is_answer: bool,
    /// How many of its functions [`Sweep::kernel`] selects.
    selected: usize,
    /// Their part of [`Share::selection`].
    selection: u32,
    unreadable: Option<InputError>,
    /// Why the unit's GPU code was not read.
    skipped: Option<InputError>,
    /// The canonical paths of the files that the unit includes, which are checked with it.
    included: Vec<PathBuf>,
    /// Standard output has turned out to be one of those.
    stdout_error: Option<OutputError>,
}
