//! Runs a HIP program on a simulated chip.
//!
//! [`Job::run`] starts it with wavesim's library in the place of libamdhip64. In each of its processes the library reads
//! the [`Settings`], has a [`Monitor`] check each launch, and adds what it finds to one [`Journal`].

mod journal;
mod monitor;
mod settings;

pub use crate::host_rules::{BAD_COPY, BAD_FREE, BAD_LAUNCH, NO_CODE_FOR_CHIP, cited};
pub use journal::{Journal, Record};
pub use monitor::{Checked, Monitor, Transfer};
pub use settings::{Save, Settings};

use crate::Error;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::{env, io};

const LIBRARY: &str = "libamdhip64.so";
/// A program asks for the library by a name that ends in one of these, or by the plain one.
const MAJOR_VERSIONS: [u32; 3] = [5, 6, 7];

/// The folder that has the library: that of this program, as in cargo's output, or `lib/wavesim` of its installation.
///
/// # Errors
/// If neither has it.
pub fn library_folder() -> Result<PathBuf, Error> {
    let program = env::current_exe()?;
    let [own, prefix] = [1, 2].map(|levels| program.ancestors().nth(levels).unwrap_or(Path::new("/")));
    let folder = [own.to_owned(), prefix.join("lib/wavesim")].into_iter().find(|it| it.join(LIBRARY).is_file());
    folder.ok_or_else(|| {
        let how = "`pip install .` installs both, and `cargo build --release --workspace` builds both";
        Error::usage(format!("wavesim's {LIBRARY} is not beside {}; {how}", program.display()))
    })
}

/// A program, and how to check it.
#[derive(Clone, Debug)]
pub struct Job {
    /// The program, which is looked for as a shell would.
    pub program: OsString,
    /// Its arguments.
    pub arguments: Vec<OsString>,
    /// The chip and the checks.
    pub settings: Settings,
}

impl Job {
    /// Runs the program to its end, with the streams of this process. It gives how that has ended, and all that was found.
    ///
    /// # Errors
    /// If a setting is wrong, the library is missing, or the program can't be started.
    pub fn run(&self) -> Result<(ExitStatus, Vec<Record>), Error> {
        Monitor::new(self.settings.clone())?;
        let (library, folder) =
            (library_folder()?.join(LIBRARY), tempfile::Builder::new().prefix("wavesim").tempdir()?);
        let names = MAJOR_VERSIONS.map(|version| format!("{LIBRARY}.{version}"));
        for name in names.iter().map(String::as_str).chain([LIBRARY]) {
            link(&library, &folder.path().join(name))?;
        }
        let journal = folder.path().join("journal");
        std::fs::File::create_new(&journal)?;

        let mut command = Command::new(&self.program);
        self.settings.pass_to(&mut command, &journal)?;
        command.env("LD_LIBRARY_PATH", in_front(folder.path().as_os_str(), "LD_LIBRARY_PATH"));
        // A program's own search path may come first, and lead to ROCm's library.
        command.env("LD_PRELOAD", in_front(LIBRARY.as_ref(), "LD_PRELOAD"));
        let status = command.args(&self.arguments).status();
        let status =
            status.map_err(|cause| Error::usage(format!("can't start {}: {cause}", self.program.display())))?;
        Ok((status, Journal::read(&journal)?))
    }
}

/// The list in a variable of the environment, with one more item at its start.
fn in_front(item: &OsStr, variable: &str) -> OsString {
    let rest = env::var_os(variable).filter(|rest| !rest.is_empty());
    Vec::from_iter([item.to_owned()].into_iter().chain(rest)).join(":".as_ref())
}

#[cfg(target_os = "linux")]
fn link(file: &Path, name: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(file, name)
}

#[cfg(not(target_os = "linux"))]
fn link(_: &Path, _: &Path) -> io::Result<()> {
    Err(io::Error::new(io::ErrorKind::Unsupported, "HIP programs run only on Linux"))
}
