//! The text of a test.

use super::code::{Part, Route, Statement, access_text, copy_text, fixed};
use super::{Error, Judgement, Test, Variable};
use crate::file::read_text;
use decoder::{Feature, Inst, Kind, Target};
use passes::memory::{Fence, Legalizer, Mode, Request, Scope};
use sim::caches::{Access, Action, Distance, MAX_LOCATIONS, MAX_REGISTERS, MAX_WAVES, Update};
use std::path::Path;

const MAX_FILE_BYTES: u64 = 1 << 16;
const MAX_STATEMENTS: usize = 32;
/// So that no sum of all the accesses passes 255.
const MAX_ACCESSES: usize = 24;
const MAX_VALUE: u8 = 9;
/// Registers below this one hold addresses.
const FIRST_REGISTER: usize = 4;
const KEYWORDS: [&str; 13] =
    ["target", "mode", "lds", "wave", "forbid", "weak", "load", "store", "swap", "add", "copy", "fence", "barrier"];
const POLICY_BITS: [&str; 6] = ["glc", "slc", "dlc", "sc0", "sc1", "nt"];

pub(super) const PLACEMENTS: [(&str, Distance); 6] = [
    ("same-cu", Distance::Cu),
    ("same-workgroup", Distance::Workgroup),
    ("same-array", Distance::Array),
    ("same-die", Distance::Die),
    ("same-agent", Distance::Agent),
    ("other-agent", Distance::System),
];

type Parsed<T = ()> = Result<T, Box<dyn std::error::Error>>;

/// A line with no comment: its number, its first word, and the rest.
type Line<'a> = (usize, &'a str, &'a str);

impl Test {
    /// Reads a file, or standard input for `-`. `target` is that of a file that names none.
    ///
    /// # Errors
    /// If the file can't be read, or as [`Test::parse`].
    pub fn read(path: &Path, target: Option<Target>) -> Result<Test, Error> {
        let source = read_text(path, "litmus test", MAX_FILE_BYTES, "the text of a litmus test is needed")?;
        Test::parse(&path.display().to_string(), source.text(), target)
    }

    /// Reads the text of a test.
    ///
    /// # Errors
    /// If the text is no valid test, or no target is known for it.
    pub fn parse(name: &str, text: &str, given: Option<Target>) -> Result<Test, Error> {
        let at = |line, message: &dyn ToString| Error::new(name, line, message.to_string());
        let text = text.replace("\r\n", "\n");
        let lines = (1..).zip(text.split(['\n', '\r'])).filter_map(|(number, line)| {
            let line = line.split([';', '#']).next()?.split("//").next()?.trim();
            let (word, rest) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
            let word = KEYWORDS.into_iter().find(|it| it.eq_ignore_ascii_case(word)).unwrap_or(word);
            (!word.is_empty()).then_some((number, word, rest.trim()))
        });
        let mut lines: Vec<Line> = lines.collect();
        // Conditions name what the waves define, wherever they stand.
        lines.sort_by_key(|line| matches!(line.1, "forbid" | "weak"));
        let has_copies = lines.iter().any(|line| line.1 == "copy");
        let has_relays = lines.iter().any(|line| passes::memory::names_a_relay(line.2));
        let wave_lines: Vec<_> = lines.iter().filter(|line| line.1 == "wave").map(|line| line.0).collect();
        let lines_of = |words: &[&str]| Vec::from_iter(lines.iter().copied().filter(|line| words.contains(&line.1)));
        let (lds_lines, condition_lines) = (lines_of(&["lds"]), lines_of(&["forbid", "weak"]));
        let mut lines = lines.into_iter().peekable();

        let target = match (lines.next_if(|line| line.1 == "target"), given) {
            (Some((number, _, id)), _) => {
                let target: Target = id.parse().map_err(|error| at(Some(number), &error))?;
                if let Some(given) = given.filter(|given| given.processor != target.processor) {
                    return Err(at(Some(number), &format!("the test is for {target}, but --target is {given}")));
                }
                target
            }
            (None, Some(given)) => given,
            (None, None) => {
                let message = "expected `target ID` first, such as `target gfx942`, or the option --target";
                return Err(at(lines.peek().map(|line| line.0), &message));
            }
        };
        let test = Test {
            name: name.to_owned(),
            target,
            mode: Mode::on(&target)[0],
            locations: Vec::new(),
            registers: Vec::new(),
            atomic: [false; MAX_LOCATIONS],
            waves: Vec::new(),
            conditions: Vec::new(),
        };
        let mut reader = Reader { test, in_lds: 0, accesses: 0, has_copies, has_relays };
        for (number, word, rest) in lines {
            reader.line(word, rest).map_err(|error| at(Some(number), &error))?;
        }
        let barriers = |wave: usize| reader.test.waves[wave].1.iter().filter(|it| it.is_barrier()).count();
        for (wave, &line) in wave_lines.iter().enumerate().skip(1) {
            let (own, other) = (barriers(wave), barriers(wave - 1));
            if reader.test.waves[wave].0 <= Distance::Workgroup && own != other {
                let message = "the waves of a workgroup need the same number of barriers";
                return Err(at(Some(line), &format!("{message}; this one has {own}, and the one before {other}")));
            }
        }
        if reader.accesses == 0 {
            return Err(at(None, &"no wave has an access"));
        }
        let test = reader.test;
        for (line, _, names) in lds_lines {
            words(names).try_for_each(|name| test.check_lds_name(name)).map_err(|error| at(Some(line), &error))?;
        }
        for ((line, ..), (_, terms)) in condition_lines.into_iter().zip(&test.conditions) {
            let checked = terms.iter().try_for_each(|&(variable, value)| test.check_term(variable, value));
            checked.map_err(|error| at(Some(line), &error))?;
        }
        Ok(test)
    }
}

struct Reader {
    test: Test,
    /// How many locations are in LDS. They are the first.
    in_lds: usize,
    accesses: usize,
    has_copies: bool,
    has_relays: bool,
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| c == ',' || c.is_whitespace()).filter(|word| !word.is_empty())
}

fn value(word: Option<&str>, most: u8) -> Parsed<u8> {
    let value = word.and_then(|word| word.parse().ok()).filter(|&value| value <= most);
    let found = || word.map(|word| format!(", not `{word}`")).unwrap_or_default();
    Ok(value.ok_or_else(|| format!("expected a value from 0 to {most}{}", found()))?)
}

fn is_register(word: &str) -> bool {
    word.strip_prefix('r').is_some_and(|number| number.parse::<u8>().is_ok())
}

fn is_policy(word: &str) -> bool {
    POLICY_BITS.contains(&word) || word.starts_with("scope:")
}

/// Adds a name to a list, and gives its place.
fn define(names: &mut Vec<String>, name: &str, most: usize, what: &str) -> Parsed<usize> {
    if names.len() == most {
        return Err(format!("over the limit of {most} {what}").into());
    }
    names.push(name.to_owned());
    Ok(names.len() - 1)
}

impl Reader {
    fn line(&mut self, word: &str, rest: &str) -> Parsed {
        match word {
            "target" => return Err("`target` stands once, as the first line".into()),
            "mode" | "lds" if !self.test.waves.is_empty() => {
                return Err(format!("`{word}` stands before the first `wave`").into());
            }
            "mode" => {
                self.test.mode = rest.parse()?;
                self.legalizer()?;
            }
            "lds" => {
                words(rest).try_for_each(|name| self.location(Some(name)).map(drop))?;
                self.in_lds = self.test.locations.len();
            }
            "wave" => self.wave(rest)?,
            "forbid" => self.condition(Judgement::Forbidden, rest)?,
            "weak" => self.condition(Judgement::Weak, rest)?,
            _ => {
                let outside_waves = || format!("expected `wave` on a line of its own, not `{word}`");
                let last = self.test.waves.len().checked_sub(1).ok_or_else(outside_waves)?;
                let count = self.test.waves[last].1.len();
                if count == MAX_STATEMENTS {
                    return Err(format!("over the limit of {MAX_STATEMENTS} statements in a wave").into());
                }
                let statement = self.statement(word, rest, FIRST_REGISTER + count)?;
                self.test.waves[last].1.push(statement);
            }
        }
        Ok(())
    }

    fn legalizer(&self) -> Parsed<Legalizer> {
        let legalizer = Legalizer::new(&self.test.target, self.test.mode)?;
        let legalizer = if self.has_relays { legalizer } else { legalizer.without_relays() };
        Ok(if self.has_copies { legalizer } else { legalizer.without_copies() })
    }

    fn wave(&mut self, placement: &str) -> Parsed {
        let distance = match (self.test.waves.len(), PLACEMENTS.iter().find(|it| it.0.eq_ignore_ascii_case(placement)))
        {
            (0, _) if placement.is_empty() => Distance::Cu,
            (0, _) => return Err("the first wave has no placement; each later one is placed by the one before".into()),
            (MAX_WAVES, _) => return Err(format!("over the limit of {MAX_WAVES} waves").into()),
            (_, Some(&(_, distance))) => distance,
            (_, None) => {
                return Err(format!("expected a placement: {}", PLACEMENTS.map(|it| it.0).join(", ")).into());
            }
        };
        self.test.waves.push((distance, Vec::new()));
        // The bits of agent scope would reach memory there, and pass for those of system scope.
        if self.test.policy().has_several_dies && self.test.waves.iter().any(|wave| wave.0 == Distance::System) {
            return Err("on this chip a test can have `same-agent` or `other-agent`, but not both".into());
        }
        Ok(())
    }

    fn location(&mut self, word: Option<&str>) -> Parsed<usize> {
        let is_name = |word: &&str| {
            word.starts_with(char::is_alphabetic)
                && word.chars().all(|c| c.is_alphanumeric() || c == '_')
                && !is_register(word)
        };
        let name = word.filter(is_name).ok_or("expected the name of a location, such as `x` or `flag`")?;
        let known = self.test.locations.iter().position(|it| it == name);
        known.map_or_else(|| define(&mut self.test.locations, name, MAX_LOCATIONS, "locations"), Ok)
    }

    fn condition(&mut self, judgement: Judgement, text: &str) -> Parsed {
        const EXPECTED: &str = "expected values such as `r0=1 r1=0`";
        let (spaced, mut terms) = (text.replace('=', " = "), Vec::<(Variable, u8)>::new());
        for term in words(&spaced).collect::<Vec<_>>().chunks(3) {
            let &[name, "=", number] = term else { return Err(EXPECTED.into()) };
            let place = |names: &[String]| names.iter().position(|it| it == name);
            let variable = place(&self.test.registers).map(Variable::Register);
            let variable = variable.or(place(&self.test.locations).map(Variable::Location));
            let variable = variable.ok_or_else(|| format!("no wave has a register or location `{name}`"))?;
            if terms.iter().any(|term| term.0 == variable) {
                return Err(format!("`{name}` is given twice; write a line for each outcome").into());
            }
            terms.push((variable, value(Some(number), u8::MAX)?));
        }
        if terms.is_empty() {
            return Err(EXPECTED.into());
        }
        self.test.conditions.push((judgement, terms));
        Ok(())
    }

    fn statement(&mut self, word: &str, rest: &str, number: usize) -> Parsed<Statement> {
        let target = self.test.target;
        match word {
            "load" | "store" | "swap" | "add" => self.access(word, rest, number),
            "copy" => self.copy(rest),
            "barrier" if rest.is_empty() => Ok(Statement::barrier(&target)),
            "barrier" => Err("`barrier` stands alone; write a `fence` before and after it to order accesses".into()),
            "fence" => {
                let fence: Fence = rest.parse()?;
                let lowering = self.legalizer()?.fence(fence)?;
                Ok(Statement::lowered(&target, lowering, None, Request::sync(fence.order, fence.scope)))
            }
            _ => {
                const EXPECTED: &str =
                    "expected load, store, swap, add, copy, fence, barrier, a wait or a cache instruction";
                let inst =
                    Inst::parse(&target, &format!("{word} {rest}")).map_err(|error| format!("{error}; {EXPECTED}"))?;
                let maintains = matches!(self.test.policy().action(&inst), Some(Action::Maintain { .. }));
                if !maintains && !matches!(inst.kind(), Kind::Wait(_) | Kind::Barrier) {
                    return Err(format!("a test can't hold `{word}`; {EXPECTED}").into());
                }
                Ok(Statement::plain(vec![inst]))
            }
        }
    }

    /// The operands of an access to a location, which so far neither reads nor writes.
    fn reach(&mut self, word: Option<&str>) -> Parsed<Access> {
        self.accesses += 1;
        if self.accesses > MAX_ACCESSES {
            return Err(format!("over the limit of {MAX_ACCESSES} accesses").into());
        }
        let location = self.location(word)?;
        let in_lds = location < self.in_lds;
        if in_lds && self.test.mode == Mode::TgSplit {
            return Err("a workgroup has no LDS in tgsplit mode".into());
        }
        if in_lds && self.is_used_by_another_workgroup(location) {
            return Err("another workgroup uses this location, and each has its own LDS".into());
        }
        Ok(Access { location, in_lds, update: Update::Keep, register: None, until: None })
    }

    fn copy(&mut self, text: &str) -> Parsed<Statement> {
        let (target, mut words) = (self.test.target, words(text));
        let (to, from) = (self.reach(words.next())?, self.reach(words.next())?);
        if !to.in_lds || from.in_lds {
            return Err("expected a location in LDS and then one in memory, as in `copy tile, x`".into());
        }
        let lacks = || format!("{} has no copies into LDS", target.processor.name);
        let mut text = copy_text(&target, from.location).ok_or_else(lacks)?;
        for suffix in words {
            if !is_policy(suffix) {
                return Err(format!("`{suffix}` has no place on a copy").into());
            }
            // The bits come before `lds`.
            text.insert_str(text.strip_suffix(" lds").map_or(text.len(), str::len), &format!(" {suffix}"));
        }
        let register = define(&mut self.test.registers, "", MAX_REGISTERS, "registers and copies")?;
        let accesses =
            vec![Access { register: Some(register), ..from }, Access { update: Update::Copy(register), ..to }];
        Ok(Statement { accesses, ..Statement::plain(vec![Inst::parse(&target, &text)?]) })
    }

    fn access(&mut self, word: &str, text: &str, number: usize) -> Parsed<Statement> {
        let (mut request, mut text) = (Request::default(), text.to_owned());
        while let Some(open) = text.find('(') {
            let start = text[..open].rfind("sync").ok_or("expected `sync(ORDER, SCOPE)`")?;
            let end = text[open..].find(')').map_or(text.len(), |close| open + close + 1);
            request = request.with_suffix(&text[start..end])?;
            text.replace_range(start..end, " ");
        }
        let mut words = words(&text).peekable();
        let register = match words.next_if(|first| word != "store" && is_register(first)) {
            Some(name) if self.test.registers.iter().any(|it| it == name) => {
                return Err(format!("`{name}` is written twice; each result needs its own register").into());
            }
            Some(name) => Some(define(&mut self.test.registers, name, MAX_REGISTERS, "registers")?),
            None if word == "load" => return Err("expected a register first, as in `load r0, x`".into()),
            None => None,
        };
        let reached = self.reach(words.next())?;
        let (operation, update) = match word {
            "load" => (Part::Load, Update::Keep),
            "store" => (Part::Store, Update::Set(value(words.next(), MAX_VALUE)?)),
            "swap" => (Part::Atomic, Update::Set(value(words.next(), MAX_VALUE)?)),
            _ => (Part::Atomic, Update::Add(value(words.next(), MAX_VALUE)?)),
        };
        let mut access = Access { update, register, ..reached };
        let mut route = if access.in_lds { Route::Lds } else { Route::Vector };
        let mut bits = String::new();
        while let Some(suffix) = words.next() {
            match suffix {
                "volatile" | "nontemporal" => request = request.with_suffix(suffix)?,
                "until" if register.is_some() => access.until = Some(value(words.next(), MAX_VALUE)?),
                "scalar" if operation == Part::Load && route == Route::Vector => route = Route::Scalar,
                "flat" if !self.test.target.has(Feature::Flat) => {
                    return Err("gfx6 has no flat accesses".into());
                }
                "flat" if route != Route::Scalar => route = Route::Flat,
                _ if is_policy(suffix) => bits += &format!(" {suffix}"),
                _ => return Err(format!("`{suffix}` has no place on this access").into()),
            }
        }
        self.test.atomic[access.location] |= request.sync.is_some() || operation == Part::Atomic;

        let target = self.test.target;
        let inst = Inst::parse(&target, &(access_text(&target, operation, route, &access, number) + &bits))?;
        // The legalizer takes no scope of LDS to be wider than its workgroup.
        let widest = if route == Route::Lds { Scope::Workgroup } else { Scope::System };
        let sync = request.sync.map(|(order, scope)| (order, scope.min(widest)));
        let mut statement = if route == Route::Scalar && request == Request::default() {
            Statement::plain(vec![inst])
        } else {
            let lowering = self.legalizer()?.access(&inst, request)?;
            Statement::lowered(&target, lowering, Some(operation), Request { sync, ..request })
        };
        if let Update::Set(value) | Update::Add(value) = update {
            statement.before.push(fixed(&target, &format!("v_mov_b32 v{number}, {value}")));
        }
        // The loop's compare is what makes later accesses depend on the result.
        let file = if route == Route::Scalar { 's' } else { 'v' };
        let compare = |value| fixed(&target, &format!("v_xor_b32_e64 v1, {value}, {file}{number}"));
        Ok(Statement { after: access.until.map(compare), accesses: vec![access], ..statement })
    }

    fn is_used_by_another_workgroup(&self, location: usize) -> bool {
        let waves = &self.test.waves;
        let others = &waves[..waves.iter().rposition(|wave| wave.0 > Distance::Workgroup).unwrap_or(0)];
        others.iter().flat_map(|wave| &wave.1).flat_map(|it| &it.accesses).any(|it| it.location == location)
    }
}
