//! What `wavesim explain` says about each rule and verdict.

use crate::wording::{count, severity_name};
use decoder::target::PROCESSORS;
use decoder::{Target, WaveSize};
use hardware::hazards::{self, Span};
use hardware::{Citation, Severity};
use scenarios::allow::nearest_name;
use sim::verify::Verdict;

const ALL_PATHS: &str = "a proof over every path and every completion order that the hardware allows";

pub(crate) const INCOMPLETE: Citation = Citation {
    name: "incomplete",
    summary: "the function has code that can't be analysed, such as an unknown opcode or an unresolved jump",
    evidence: "the reason that the finding gives",
};

pub(crate) const ASSUMPTION: Citation = Citation {
    name: "assumption",
    summary: "the function's result rests on something that the code doesn't show",
    evidence: "the assumption that the finding gives",
};

/// What a verdict means.
pub(crate) fn of_verdict(verdict: Verdict) -> Citation {
    let summary = match verdict {
        Verdict::Needed => "any weakening breaks a register dependence, a proven LDS dependence or a hazard rule",
        Verdict::Ordering => "it can't be weakened, because of memory order or the calling convention",
        Verdict::Kept => {
            "weakening it shows no fault, but a disputed or unmodelled point, or another build of the source, may need it"
        }
        Verdict::TooStrong => "a weaker form of this wait or nop is safe",
        Verdict::Redundant => "deleting this wait or nop is safe",
        Verdict::Padding => "it is alignment fill, or never executed",
        Verdict::Unknown => "its function was not checked completely",
    };
    Citation { name: verdict.name(), summary, evidence: ALL_PATHS }
}

/// One row of a rule. A hazard may have several, for different chips.
struct Row {
    citation: Citation,
    /// For a hazard: its severity, its most wait states if it counts them, and where it applies.
    hazard: Option<(Severity, Option<u8>, Vec<String>)>,
}

/// Every name that a report may give, sorted.
pub struct Catalog(Vec<Row>);

impl Default for Catalog {
    fn default() -> Catalog {
        let plain = sim::verify::cited()
            .chain(scenarios::exec::cited())
            .copied()
            .chain(Verdict::ALL.map(of_verdict))
            .chain([INCOMPLETE, ASSUMPTION]);
        let mut rows: Vec<_> = plain.map(|citation| Row { citation, hazard: None }).collect();
        for processor in PROCESSORS.iter() {
            let sizes = [WaveSize::Wave32, WaveSize::Wave64].map(|wave| Target::new(processor).with_wave(wave));
            let targets: Vec<_> = sizes.into_iter().flatten().collect();
            let has = |target, rule| hazards::rules(target).any(|other| std::ptr::eq(other, rule));
            for (target, rule) in targets.iter().flat_map(|it| hazards::rules(it).map(move |rule| (it, rule))) {
                let chip = match (targets.iter().all(|target| has(target, rule)), target.is_wave64()) {
                    (true, _) => processor.name.to_owned(),
                    (_, true) => format!("{} (wave64)", processor.name),
                    _ => format!("{} (wave32)", processor.name),
                };
                let most = if let Span::WaitStates { most, .. } = rule.span { Some(most) } else { None };
                let known = rows.iter_mut().filter(|row| row.citation == rule.citation);
                match known.filter_map(|row| row.hazard.as_mut()).find(|it| (it.0, it.1) == (rule.severity, most)) {
                    Some((.., chips)) if chips.contains(&chip) => {}
                    Some((.., chips)) => chips.push(chip),
                    None => rows.push(Row { citation: rule.citation, hazard: Some((rule.severity, most, vec![chip])) }),
                }
            }
        }
        rows.sort_by_key(|row| row.citation.name);
        Catalog(rows)
    }
}

/// A name that no rule or verdict has.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("no rule or verdict is named `{name}`; did you mean `{nearest}`? `wavesim explain` lists them all")]
pub struct UnknownRule {
    name: String,
    nearest: &'static str,
}

impl Catalog {
    pub(crate) fn citation(&self, name: &str) -> Option<&Citation> {
        self.0.iter().map(|row| &row.citation).find(|citation| citation.name == name)
    }

    /// Each name with its summary, one a line.
    pub fn list(&self) -> String {
        let width = self.0.iter().map(|row| row.citation.name.len()).max().unwrap_or(0);
        let rules = self.0.chunk_by(|a, b| a.citation.name == b.citation.name).map(|rows| rows[0].citation);
        rules.map(|rule| format!("{:width$}  {}\n", rule.name, rule.summary)).collect()
    }

    /// All that is known of a rule or verdict.
    ///
    /// # Errors
    /// If none has this name.
    pub fn explain(&self, name: &str) -> Result<String, UnknownRule> {
        let name = self.find(name)?;
        let paragraph = |Row { citation, hazard }: &Row| {
            let mut text = format!("{name}: {}\n  evidence: {}\n", citation.summary, citation.evidence);
            if let Some((severity, most, chips)) = hazard {
                text += &format!("  severity: {}\n", severity_name(*severity));
                text.extend(most.map(|most| format!("  distance: up to {}\n", count(most.into(), "wait state"))));
                text += &format!("  targets:  {}\n", chips.join(", "));
            }
            text
        };
        Ok(self.0.iter().filter(|row| row.citation.name == name).map(paragraph).collect::<Vec<_>>().join("\n"))
    }

    fn find(&self, name: &str) -> Result<&'static str, UnknownRule> {
        match nearest_name(name, self.0.iter().map(|row| row.citation.name)) {
            nearest if nearest == name => Ok(nearest),
            nearest => Err(UnknownRule { name: name.to_owned(), nearest }),
        }
    }
}
