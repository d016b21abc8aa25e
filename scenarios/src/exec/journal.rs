//! What the processes of a program have done. Each record is written at once, so a crash loses none.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::fs::File;
use std::io::{self, BufReader, Write};
use std::path::Path;

/// One line of the journal. A kernel goes by its symbol.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Record {
    /// A launch has ended.
    Launch {
        /// What was launched.
        kernel: String,
        /// Those that it has executed.
        instructions: u64,
        /// Its time on the chip, if it has one.
        microseconds: Option<f64>,
    },
    /// A fault has been seen for the first time.
    Fault {
        /// Where, unless it is the host's.
        kernel: Option<String>,
        /// Whether the user allows its rule.
        is_allowed: bool,
        /// As the JSON reports have it.
        fault: Value,
    },
    /// A kernel was not checked completely.
    Incomplete {
        /// Which.
        kernel: String,
        /// Why not.
        reason: String,
        /// Whether a launch has stopped for it, so that the program lacks results.
        has_stopped: bool,
    },
    /// The program has called an entry point of this name, which does nothing.
    Unsupported(String),
}

/// The file that the records go to.
pub struct Journal(File);

impl Journal {
    /// Opens it for adding to its end, which any number of processes may do at once.
    ///
    /// # Errors
    /// If it doesn't exist.
    pub fn open(path: &Path) -> io::Result<Journal> {
        File::options().append(true).open(path).map(Journal)
    }

    /// Adds records, with one write.
    ///
    /// # Errors
    /// If that fails.
    pub fn add(&mut self, records: &[Record]) -> io::Result<()> {
        let mut lines = Vec::new();
        for record in records {
            serde_json::to_writer(&mut lines, record)?;
            lines.push(b'\n');
        }
        self.0.write_all(&lines)
    }

    pub(super) fn read(path: &Path) -> io::Result<Vec<Record>> {
        let records = serde_json::Deserializer::from_reader(BufReader::new(File::open(path)?)).into_iter();
        Ok(records.collect::<Result<_, _>>()?)
    }
}
