//! Latency files. Users keep them, so whatever version 1 means today it must always mean.

use crate::file::{FileError, Item, NumberOrList, read_text};
use decoder::Target;
use hardware::timing::{Level, Timing};
use serde::Deserialize;
use sim::profile::{Class, Distribution, LatencyProfile, Part, Preset};
use std::ops::{Range, RangeInclusive};
use std::path::Path;
use toml::Spanned;

const VERSION: i64 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;
/// The weights of a class are scaled to add up to about this.
const WHOLE: f64 = 1e9;

/// A preset, and what a latency file puts in the place of some of its classes. It fits any target.
#[derive(Clone, Debug, Default)]
pub struct Latencies {
    preset: Preset,
    classes: Vec<(Class, Vec<(u32, Source)>)>,
}

#[derive(Clone, Debug)]
enum Source {
    Cycles(RangeInclusive<u32>),
    Level(Level),
}

impl Item for i64 {
    const EXPECTED: &str = "whole cycles such as 300, or a range such as [200, 400]";
}

impl Item for Spanned<Entry> {
    const EXPECTED: &str = "whole cycles such as 300, or a list such as [{ cycles = [200, 400], weight = 3 }]";
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table such as { cycles = [200, 400], weight = 3 }")]
struct Entry {
    cycles: Option<NumberOrList<i64>>,
    level: Option<String>,
    weight: Option<f64>,
}

type Mixture = Option<Spanned<NumberOrList<Spanned<Entry>>>>;

/// It is read first and alone, so that a later version is refused for that, and not for its new keys.
#[derive(Deserialize)]
struct Header {
    version: Option<Spanned<i64>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Text {
    #[serde(rename = "version")]
    _version: Option<i64>,
    preset: Option<Spanned<String>>,
    scalar: Mixture,
    load: Mixture,
    store: Mixture,
    lds: Mixture,
    other: Mixture,
}

/// Where in the text something is wrong, and what.
type Flaw = (Option<Range<usize>>, String);

fn cycles(given: &NumberOrList<i64>) -> Result<Source, String> {
    let (least, most) = match given {
        &NumberOrList::Number(cycles) => (cycles, cycles),
        NumberOrList::List(pair) => {
            <[i64; 2]>::try_from(&pair[..]).map_err(|_| format!("expected {}", i64::EXPECTED))?.into()
        }
    };
    let checked = |cycles: i64| {
        let fits = u32::try_from(cycles).ok().filter(|cycles| (1..=Distribution::MOST_CYCLES).contains(cycles));
        fits.ok_or_else(|| format!("a latency must be from 1 to {} cycles, not {cycles}", Distribution::MOST_CYCLES))
    };
    let range = checked(least)?..=checked(most)?;
    if range.is_empty() { Err(format!("the range [{least}, {most}] is empty")) } else { Ok(Source::Cycles(range)) }
}

impl Entry {
    fn part(&self, class: Class) -> Result<(f64, Source), String> {
        let source = match (&self.cycles, self.level.as_deref()) {
            (Some(given), None) => cycles(given)?,
            (None, Some(_)) if matches!(class, Class::Lds | Class::Other) => {
                return Err(format!("`{}` has no levels; give `cycles`", class.name()));
            }
            (None, Some(name)) => Source::Level(match name {
                "first" => Level::First,
                "second" => Level::Second,
                "l2" => Level::L2,
                "mall" => Level::Mall,
                "dram" => Level::Dram,
                _ => return Err(format!("unknown level `{name}`; expected first, second, l2, mall or dram")),
            }),
            _ => return Err("give either `cycles` or `level`".to_owned()),
        };
        match self.weight.unwrap_or(1.0) {
            weight if (0.0..=f64::from(f32::MAX)).contains(&weight) => Ok((weight, source)),
            weight => Err(format!("a weight must be a finite number, 0 or more, not {weight:?}")),
        }
    }
}

fn mixture(class: Class, given: &Spanned<NumberOrList<Spanned<Entry>>>) -> Result<Vec<(u32, Source)>, Flaw> {
    let parts = match given.get_ref() {
        &NumberOrList::Number(number) => {
            vec![(1.0, cycles(&NumberOrList::Number(number)).map_err(|it| (Some(given.span()), it))?)]
        }
        NumberOrList::List(entries) => {
            let each = |entry: &Spanned<Entry>| entry.get_ref().part(class).map_err(|it| (Some(entry.span()), it));
            entries.iter().map(each).collect::<Result<_, _>>()?
        }
    };
    let sum: f64 = parts.iter().map(|(weight, _)| weight).sum();
    if sum <= 0.0 {
        return Err((Some(given.span()), format!("`{}` needs a part with a weight above 0", class.name())));
    }
    Ok(parts.into_iter().map(|(weight, source)| ((weight / sum * WHOLE).round() as u32, source)).collect())
}

fn parse(text: &str) -> Result<Latencies, Flaw> {
    let flaw = |error: toml::de::Error| (error.span(), error.message().to_owned());
    if let Some(version) = toml::from_str::<Header>(text).map_err(flaw)?.version.filter(|it| *it.get_ref() != VERSION) {
        let message = format!("this wavesim reads latency files of version {VERSION}, not {}", version.get_ref());
        return Err((Some(version.span()), message));
    }
    let Text { preset, scalar, load, store, lds, other, .. } = toml::from_str(text).map_err(flaw)?;
    let named = |name: Spanned<String>| {
        let unknown =
            || (Some(name.span()), format!("unknown preset `{}`; expected hot, typical or cold", name.get_ref()));
        Preset::named(name.get_ref()).ok_or_else(unknown)
    };
    let given = Class::ALL.into_iter().zip([scalar, load, store, lds, other]);
    let classes = given.filter_map(|(class, given)| Some(mixture(class, &given?).map(|parts| (class, parts))));
    let (preset, classes) = (preset.map(named).transpose()?, classes.collect::<Result<Vec<_>, _>>()?);
    if preset.is_none() && classes.is_empty() {
        let message = "it sets nothing; expected `preset`, `scalar`, `load`, `store`, `lds` or `other`";
        return Err((None, message.to_owned()));
    }
    Ok(Latencies { preset: preset.unwrap_or_default(), classes })
}

impl From<Preset> for Latencies {
    fn from(preset: Preset) -> Latencies {
        Latencies { preset, classes: Vec::new() }
    }
}

impl Latencies {
    /// The preset with this name, or else the latency file.
    ///
    /// # Errors
    /// If no preset has the name and the file can't be read, or as [`Latencies::parse`].
    pub fn choose(name: &Path) -> Result<Latencies, FileError> {
        if let Some(preset) = name.to_str().and_then(Preset::named) {
            return Ok(preset.into());
        }
        if name != "-" && !name.exists() {
            return Err(FileError::new(name, None, "no such file, and no preset: those are hot, typical and cold"));
        }
        Latencies::parse(name, read_text(name, "latency file", MAX_FILE_BYTES, "a latency file is needed")?.text())
    }

    /// Takes `text` for the contents of the latency file at `path`.
    ///
    /// # Errors
    /// If the text is no latency file of a known version.
    pub fn parse(path: &Path, text: &str) -> Result<Latencies, FileError> {
        let line = |span: Range<usize>| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
        parse(text).map_err(|(span, message)| FileError::new(path, span.map(line), message))
    }

    /// The latencies on one target.
    pub fn on(&self, target: &Target) -> LatencyProfile {
        let mut profile = LatencyProfile::preset(target, self.preset);
        for (class, parts) in &self.classes {
            let part = |&(weight, ref source): &(u32, Source)| match *source {
                Source::Cycles(ref cycles) => Part { weight, cycles: cycles.clone() },
                Source::Level(level) => {
                    Part { weight, cycles: Timing::of(target).caches.latency(level, *class == Class::Scalar) }
                }
            };
            let distribution = Distribution::new(parts.iter().map(part).collect());
            profile.classes[*class as usize] = distribution.expect("the parts were checked when they were read");
        }
        profile
    }
}
