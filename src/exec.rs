//! `wavesim exec`.

use crate::args::{ALL_FORMATS, Jobs, MAX_RUNS, format_among};
use crate::output;
use clap::builder::TypedValueParser;
use clap::{Args, value_parser};
use reports::Format;
use reports::exec::Summary;
use scenarios::exec::{Job, Save, Settings, library_folder};
use scenarios::output::Sources;
use scenarios::{Error, Status};
use sim::run::Options;
use std::ffi::OsString;
use std::num::NonZeroU32;
use std::path::{self, Path, PathBuf};
use std::process::ExitStatus;
use std::{io, sync::Arc};

#[derive(Args)]
pub struct Exec {
    /// The HIP program, and its arguments
    #[arg(value_name = "PROGRAM", required_unless_present = "lib_dir", trailing_var_arg = true)]
    command: Vec<OsString>,
    /// The chip: mi300x, rx7900xtx, a chip file, or a target such as gfx1250. `wavesim chips` lists them
    #[arg(long, value_name = "NAME|FILE", required_unless_present = "lib_dir")]
    chip: Option<String>,
    /// Print the folder of libamdhip64.so, for linking
    #[arg(long, exclusive = true)]
    lib_dir: bool,
    /// Let a rule be broken
    #[arg(long, value_name = "RULE")]
    allow: Vec<String>,
    /// The timings to try for each launch
    #[arg(long, value_name = "N", default_value_t = NonZeroU32::MIN)]
    #[arg(value_parser = value_parser!(u32).range(1..=MAX_RUNS as i64).try_map(NonZeroU32::try_from))]
    runs: NonZeroU32,
    /// The seed of the first timing
    #[arg(long, value_name = "N", default_value_t = Options::default().seed)]
    seed: u64,
    /// Stop a launch after this many instructions in which no wave has ended
    #[arg(long, value_name = "N", default_value_t = Options::default().budget, value_parser = value_parser!(u64).range(1..))]
    budget: u64,
    /// Also write the summary to this file
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// The format of that file [default: sarif or json if its name ends so, and else text]
    #[arg(long, requires = "output", value_parser = format_among(ALL_FORMATS))]
    format: Option<Format>,
    /// Save launches for `run` and `report`: the one with this number, those that have failed, or the first of each
    /// kernel that a regular expression selects
    #[arg(long, value_name = "N|failed|PATTERN")]
    save: Vec<Save>,
    /// The folder for those
    #[arg(long, value_name = "DIR", default_value = "wavesim-launches")]
    save_dir: PathBuf,
    #[command(flatten)]
    jobs: Jobs,
}

/// Gives the exit code, which may be the program's.
pub fn run(args: Exec) -> Result<u8, Error> {
    let (Some(chip), Some((program, arguments))) = (args.chip, args.command.split_first()) else {
        return output::print(&format!("{}\n", library_folder()?.display()), Status::Clean).map(|status| status as u8);
    };
    let sources = Sources::from_iter(args.command.iter().map(Path::new).chain([chip.as_ref()]));
    let destination = args.output.as_deref().map(|file| sources.destination(file)).transpose()?;
    let is_file = scenarios::chip::built_in(chip.as_ref()).is_none() && Path::new(&chip).is_file();
    let settings = Settings {
        chip: if is_file { path::absolute(&chip)?.to_string_lossy().into_owned() } else { chip.clone() },
        runs: args.runs,
        seed: args.seed,
        budget: args.budget,
        jobs: args.jobs.count(),
        allow: args.allow,
        save: args.save,
        save_folder: path::absolute(&args.save_dir)?,
        color: output::has_color(&io::stderr()),
    };
    // Ctrl-C ends the program, and what it has done so far is still summed up.
    signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::default())?;
    let (status, records) = Job { program: program.clone(), arguments: arguments.to_vec(), settings }.run()?;

    let summary = Summary::new(&chip, exit_code(status), records);
    let ending = status.code().is_none().then(|| format!("wavesim: the program has ended with {status}\n"));
    output::complain(|_| ending.unwrap_or_default() + &summary.render(Format::Text));
    if let Some((destination, file)) = destination.zip(args.output) {
        let format = args.format.unwrap_or(match file.extension().and_then(|it| it.to_str()) {
            Some("json") => Format::Json,
            Some("sarif") => Format::Sarif,
            _ => Format::Text,
        });
        destination.write(|out| out.write_all(summary.render(format).as_bytes()))?;
    }
    Ok(summary.exit_code())
}

/// As a shell gives it.
fn exit_code(status: ExitStatus) -> u8 {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        return 128 + signal as u8;
    }
    status.code().map_or(1, |code| code as u8)
}
