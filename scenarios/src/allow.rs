//! Rules that may be broken throughout a job, as `--allow RULE` names them.

use decoder::target::PROCESSORS;
use decoder::{Target, WaveSize};
use hardware::hazards;
use sim::run::{Fault, FaultKind, Stop};
use sim::verify::Verdict;
use std::collections::BTreeSet;
use std::str::FromStr;
use std::sync::LazyLock;

/// The rules that `verify` and `run` can report on any target, and the verdicts that are advice.
static NAMES: LazyLock<BTreeSet<&'static str>> = LazyLock::new(|| {
    let in_both_sizes = |processor| [WaveSize::Wave32, WaveSize::Wave64].map(|it| Target::new(processor).with_wave(it));
    let mut names = BTreeSet::from_iter(sim::verify::cited().chain(crate::host_rules::cited()).map(|rule| rule.name));
    for target in PROCESSORS.iter().flat_map(in_both_sizes).flatten() {
        names.extend(hazards::rules(&target).map(|rule| rule.citation.name));
    }
    names.extend(Verdict::ALL.into_iter().filter(|verdict| verdict.is_advice()).map(Verdict::name));
    names
});

/// A set of rules whose faults don't fail a job. As text, it is their names with commas between.
///
/// ```
/// use scenarios::allow::AllowedRules;
///
/// let allowed = AllowedRules::named(["lds-race", "never-written"])?;
/// assert!(allowed.contains("lds-race") && !allowed.contains("read-before-load"));
/// assert_eq!("never-written,lds-race".parse(), Ok(allowed));
/// assert!(AllowedRules::named(["lds-rase"]).unwrap_err().to_string().contains("did you mean `lds-race`?"));
/// # Ok::<(), scenarios::allow::NotAllowable>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AllowedRules(BTreeSet<&'static str>);

/// A name that is neither a rule's nor that of a kind of advice.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{name}` is no rule that can be allowed; did you mean `{nearest}`? `wavesim explain` lists the rules")]
pub struct NotAllowable {
    name: String,
    nearest: &'static str,
}

/// The one of `known` that is spelt most like `name`.
pub fn nearest_name(name: &str, known: impl IntoIterator<Item = &'static str>) -> &'static str {
    known.into_iter().max_by_key(|known| strsim::jaro_winkler(name, known).to_bits()).unwrap_or_default()
}

impl AllowedRules {
    /// The rules with these names.
    ///
    /// # Errors
    /// If one of the names is wrong.
    pub fn named(names: impl IntoIterator<Item = impl AsRef<str>>) -> Result<AllowedRules, NotAllowable> {
        let find = |name: &str| match nearest_name(name, NAMES.iter().copied()) {
            nearest if nearest == name => Ok(nearest),
            nearest => Err(NotAllowable { name: name.to_owned(), nearest }),
        };
        names.into_iter().map(|name| find(name.as_ref().trim())).collect::<Result<_, _>>().map(AllowedRules)
    }

    /// The names in the set.
    pub fn names(&self) -> Vec<&'static str> {
        self.0.iter().copied().collect()
    }

    /// Whether the rule or verdict with this name is in the set.
    pub fn contains(&self, name: &str) -> bool {
        self.0.contains(name)
    }

    /// Whether a fault of a run that ended with `stop` is allowed. One that has stopped the run never is, because the
    /// rest of the launch was not executed.
    pub fn excuses(&self, fault: &Fault, stop: Option<&Stop>) -> bool {
        let can_stop = matches!(fault.kind, FaultKind::BadAccess | FaultKind::Deadlock | FaultKind::Trap);
        self.contains(fault.rule.name) && !(can_stop && stop == Some(&Stop::Fault))
    }
}

impl FromStr for AllowedRules {
    type Err = NotAllowable;

    fn from_str(text: &str) -> Result<AllowedRules, NotAllowable> {
        AllowedRules::named(text.split(','))
    }
}

/// The union of several sets, such as those of an option that is repeated.
impl FromIterator<AllowedRules> for AllowedRules {
    fn from_iter<I: IntoIterator<Item = AllowedRules>>(sets: I) -> AllowedRules {
        AllowedRules(sets.into_iter().flat_map(|set| set.0).collect())
    }
}
