//! Baselines: the findings that a project already has, so that only new ones fail.
//!
//! ```
//! use decoder::input::Input;
//! use scenarios::baseline::{Baseline, Comparison};
//! use scenarios::sweep::verify;
//!
//! let folder = tempfile::tempdir()?;
//! let (file, stale) = (folder.path().join("k.s"), "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\ns_endpgm");
//! let check = |code: &str| {
//!     std::fs::write(&file, format!(".amdgcn_target \"amdgcn-amd-amdhsa--gfx950\"\n{code}"))?;
//!     let input = Input::read(&file, &Default::default())?;
//!     Ok::<_, scenarios::Error>((verify(&input, 0, &Default::default()), input))
//! };
//! let (report, input) = check(stale)?;
//! let comparison = Comparison::new(Baseline::of(&input, 0, &report, &[], &[]), &[]);
//!
//! let (mut report, input) = check(&format!("v_mov_b32 v0, 0\n{stale}"))?;
//! let known = comparison.sift(&input, 0, &mut report, &[]);
//! assert_eq!((known.faults.len(), report.faults.len()), (1, 0));
//! # Ok::<(), scenarios::Error>(())
//! ```
//!
//! A record covers one finding at most, which has its fingerprint and stands at its site. Once an edit has changed the
//! site, the record covers a finding with its fingerprint elsewhere in the function. It doesn't if the function has
//! gained a harmless copy of the instruction, for that copy may be the old finding, repaired.
//!
//! A new fault may [hide](crate::hidden) behind an old one, whose repair would cure it too. So each instruction that
//! comes too early has a record as well, and one that has none is reported.

mod file;
mod fingerprint;
mod recording;
mod sites;

pub use file::VERSION;
pub use fingerprint::fingerprints;
pub use recording::Recording;

use crate::hidden;
use decoder::input::Input;
use decoder::{Function, Module};
use fingerprint::Finding;
use hashbrown::{HashMap, HashSet};
use serde::{Deserialize, Serialize};
use sim::verify::{ALLOWED, Fault, Report, Verdict};
use sites::Sites;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// One finding, as a baseline holds it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
struct Record {
    fingerprint: u64,
    site: u32,
    /// The copies of its instruction in the function that have no finding with this fingerprint.
    harmless: u32,
}

/// What a baseline holds of one function.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
struct Records {
    rules: BTreeMap<String, BTreeSet<Record>>,
    /// The instructions that come too early, with those whose faults are hidden.
    early: BTreeSet<Record>,
}

/// The records of one file, by processor and then by function.
type Functions = BTreeMap<String, BTreeMap<String, Records>>;

type Files = BTreeMap<String, Functions>;

/// The findings of some files. It also names the files that have none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Baseline {
    files: Files,
}

/// What a baseline calls a file: its path from the working directory, or else from the root.
fn file_name(path: &Path) -> String {
    let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let folder = Path::new(".").canonicalize().unwrap_or_default();
    path.strip_prefix(folder).unwrap_or(&path).to_string_lossy().into_owned()
}

/// The faults of a report, and then its advice.
fn findings(report: &Report) -> Vec<Finding> {
    let advice = report.waits.iter().filter(|wait| wait.verdict.is_advice()).map(Finding::of_advice);
    report.faults.iter().map(Finding::of_fault).chain(advice).collect()
}

/// Each instruction that `faults` find too early, once, with the first of them that does.
fn early_instructions(faults: &[Fault]) -> (Vec<Finding>, Vec<&Fault>) {
    let mut seen = HashSet::new();
    let all = faults.iter().flat_map(|fault| Finding::of_instructions(fault).map(move |finding| (finding, fault)));
    all.filter(|&(finding, _)| seen.insert(finding)).unzip()
}

fn records(module: &Module, function: usize, findings: &[Finding], sites: &Sites) -> Vec<Record> {
    let fingerprints = Vec::from_iter(findings.iter().map(|finding| finding.fingerprint(module, function)));
    let mut counts = HashMap::<u64, u32>::new();
    fingerprints.iter().for_each(|&fingerprint| *counts.entry(fingerprint).or_default() += 1);
    let record = |(finding, fingerprint): (&Finding, u64)| {
        let site = sites.at(finding.address);
        Record { fingerprint, site: site.hash, harmless: site.copies.saturating_sub(counts[&fingerprint]) }
    };
    findings.iter().zip(fingerprints).map(record).collect()
}

impl Baseline {
    /// The faults in the report on one function, and the waits that have one of the `advice` verdicts. `every` are
    /// those of [`hidden::every_fault`].
    ///
    /// A proof that was cut short is no finding to record: it would cover whatever the proof has not reached.
    pub fn of(input: &Input, function: usize, report: &Report, every: &[Fault], advice: &[Verdict]) -> Baseline {
        let faults = report.faults.iter().filter(|fault| !fault.is_cut_short()).map(Finding::of_fault);
        let waits = report.waits.iter().filter(|wait| wait.verdict.is_advice() && advice.contains(&wait.verdict));
        let findings = Vec::from_iter(faults.chain(waits.map(Finding::of_advice)));
        let Function { name, target, .. } = &input.module().functions[function];
        let (module, (early, _)) = (input.module(), early_instructions(every));
        let sites = Sites::around(module, findings.iter().chain(&early).map(|finding| finding.address));
        let mut all = Records::default();
        all.early.extend(records(module, function, &early, &sites));
        for (finding, record) in findings.iter().zip(records(module, function, &findings, &sites)) {
            all.rules.entry(finding.rule.to_owned()).or_default().insert(record);
        }
        let own = (!all.rules.is_empty()).then(|| (target.processor.name.to_owned(), [(name.clone(), all)].into()));
        Baseline { files: [(file_name(&input.path), own.into_iter().collect())].into() }
    }

    /// Adds the findings of another, such as that of another shard.
    pub fn add(&mut self, other: Baseline) {
        for (file, processors) in other.files {
            let file = self.files.entry(file).or_default();
            for (processor, functions) in processors {
                let processor = file.entry(processor).or_default();
                for (function, Records { rules, early }) in functions {
                    let function = processor.entry(function).or_default();
                    function.early.extend(early);
                    rules
                        .into_iter()
                        .for_each(|(rule, records)| function.rules.entry(rule).or_default().extend(records));
                }
            }
        }
    }

    /// How many findings it holds.
    pub fn count(&self) -> usize {
        let functions = self.files.values().flat_map(BTreeMap::values).flat_map(BTreeMap::values);
        functions.flat_map(|function| function.rules.values()).map(BTreeSet::len).sum()
    }
}

/// A baseline, ready to sift the reports of one sweep.
#[derive(Clone, Debug)]
pub struct Comparison {
    files: Files,
    /// For each function's name, the files that had findings in it and are no part of the sweep.
    left_behind: HashMap<String, Vec<String>>,
}

/// What a baseline has covered in one function.
#[derive(Clone, Debug, Default)]
pub struct Known {
    /// The faults.
    pub faults: Vec<Fault>,
    /// How many waits and nops with advice.
    pub advice: usize,
    /// How many of the function's records have covered nothing.
    pub unused: usize,
}

impl Comparison {
    /// `swept` are the files and directories of the sweep. A file that the baseline doesn't name may be a new name of
    /// one that is not among them, and so gets the records of the same function there.
    pub fn new(baseline: Baseline, swept: &[PathBuf]) -> Comparison {
        let swept = BTreeSet::from_iter(swept.iter().filter_map(|path| path.canonicalize().ok()));
        let is_swept =
            |file: &str| Path::new(file).canonicalize().is_ok_and(|path| path.ancestors().any(|it| swept.contains(it)));
        let mut left_behind = HashMap::<String, Vec<String>>::new();
        for (file, functions) in baseline.files.iter().filter(|(file, _)| !is_swept(file)) {
            for function in functions.values().flat_map(BTreeMap::keys) {
                left_behind.entry_ref(function).or_default().push(file.clone());
            }
        }
        Comparison { files: baseline.files, left_behind }
    }

    /// The sets of records that may be those of a function.
    fn candidates(&self, path: &Path, function: &Function) -> Vec<&Records> {
        let files = match self.files.get(&file_name(path)) {
            Some(own) => vec![own],
            None => self.left_behind.get(&function.name).into_iter().flatten().map(|file| &self.files[file]).collect(),
        };
        files.into_iter().filter_map(|file| file.get(function.target.processor.name)?.get(&function.name)).collect()
    }

    /// Takes the faults that the baseline covers out of `report`, and turns the advice that it covers into `kept`.
    /// Then adds the new faults that those were hiding, out of [`every`](hidden::every_fault) fault.
    pub fn sift(&self, input: &Input, function: usize, report: &mut Report, every: &[Fault]) -> Known {
        let candidates = self.candidates(&input.path, &input.module().functions[function]);
        if candidates.is_empty() {
            return Known::default();
        }
        let (module, findings, (early, early_faults)) = (input.module(), findings(report), early_instructions(every));
        let sites = Sites::around(module, findings.iter().chain(&early).map(|finding| finding.address));
        let present = records(module, function, &findings, &sites);
        let matches = candidates.into_iter().map(|old| (old, covered(old.rules.values().flatten(), &present, &sites)));
        let best =
            matches.max_by_key(|(_, (is_covered, _))| is_covered.iter().filter(|&&is_covered| is_covered).count());
        let Some((old, (is_covered, unused))) = best else { return Known::default() };
        let mut is_covered = is_covered.into_iter();
        let faults = Vec::from_iter(report.faults.extract_if(.., |_| is_covered.next() == Some(true)));
        let advice = report.waits.iter_mut().filter(|wait| wait.verdict.is_advice());
        let kept = Vec::from_iter(advice.zip(is_covered).filter_map(|(wait, is_covered)| is_covered.then_some(wait)));
        let advice = kept.len();
        kept.into_iter().for_each(|wait| wait.keep(&ALLOWED));

        let (is_old, _) = covered(&old.early, &records(module, function, &early, &sites), &sites);
        let new = early_faults.into_iter().zip(is_old).filter_map(|(fault, is_old)| (!is_old).then_some(fault));
        hidden::reveal(report, &faults, new);
        Known { faults, advice, unused }
    }
}

/// Whether each of the `present` findings is covered by one of the `old` records, and how many of those are left over.
fn covered<'a>(old: impl IntoIterator<Item = &'a Record>, present: &[Record], sites: &Sites) -> (Vec<bool>, usize) {
    let mut left: BTreeMap<(u64, u32), u32> =
        old.into_iter().map(|record| ((record.fingerprint, record.site), record.harmless)).collect();
    let mut is_covered = Vec::from_iter(present.iter().map(|it| left.remove(&(it.fingerprint, it.site)).is_some()));
    for (finding, is_covered) in present.iter().zip(&mut is_covered).filter(|(_, is_covered)| !**is_covered) {
        let mut alike = left.range((finding.fingerprint, 0)..=(finding.fingerprint, u32::MAX));
        let edited = alike.find(|&(&(_, site), &harmless)| !sites.has(site) && finding.harmless <= harmless);
        *is_covered = edited.map(|(&key, _)| key).and_then(|key| left.remove(&key)).is_some();
    }
    (is_covered, left.len())
}
