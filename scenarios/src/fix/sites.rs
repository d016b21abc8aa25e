//! Finds the line to edit for an instruction, through macros, repetitions and includes.

use super::Obstacle;
use super::document::Document;
use decoder::asm::{Expansion, ExpansionKind, FileId, Location, SourceMap, Statement, StatementKind};
use hashbrown::HashMap;
use std::ops::Range;

/// A statement, a macro call or a directive in the top file.
#[derive(Clone, Debug)]
pub(super) struct Site {
    pub line: u32,
    pub span: Range<usize>,
}

pub(super) struct Sites<'a> {
    pub document: &'a Document<'a>,
    map: &'a SourceMap,
    /// How often each line of the top file is expanded, where code starts at it.
    uses: HashMap<u32, u32>,
}

impl<'a> Sites<'a> {
    pub fn new(document: &'a Document<'a>) -> Sites<'a> {
        let mut sites = Sites { document, map: &document.assembly.map, uses: HashMap::new() };
        for (number, statement) in sites.map.statements().iter().enumerate() {
            for location in sites.starting_with(number) {
                let counts = location.file == FileId::TOP && statement.kind != StatementKind::Fill;
                *sites.uses.entry(location.line).or_default() += u32::from(counts);
            }
        }
        sites
    }

    pub fn uses(&self, line: u32) -> u32 {
        self.uses.get(&line).map_or(1, |&uses| uses.max(1))
    }

    /// The number of the statement that holds the byte at `address`.
    fn number(&self, address: u64) -> usize {
        self.map.statements().partition_point(|statement| statement.address <= address).saturating_sub(1)
    }

    /// The expansions around a statement that don't hold its neighbour, the innermost first.
    fn expansions_without(&self, statement: &Statement, neighbour: Option<usize>) -> Vec<&'a Expansion> {
        let neighbour = neighbour.and_then(|number| self.map.statements().get(number));
        let holds = |expansion: &Expansion| {
            // Each turn of a repetition counts as the same expansion, since they share a directive.
            let is_same = |other: &Expansion| {
                std::ptr::eq(other, expansion) || expansion.kind == ExpansionKind::Repeat && other == expansion
            };
            neighbour.is_some_and(|neighbour| self.map.stack(neighbour).any(is_same))
        };
        self.map.stack(statement).take_while(|expansion| !holds(expansion)).collect()
    }

    /// A statement's own place, and then each call whose code starts with it and with no label.
    fn starting_with(&self, number: usize) -> Vec<Location> {
        let statement = &self.map.statements()[number];
        let mut places = vec![statement.location];
        for call in self.expansions_without(statement, number.checked_sub(1)).iter().map(|step| step.location) {
            let inner = places[places.len() - 1];
            let is_inside = |label: Location| {
                let precedes_call = label.file == call.file && label.line <= call.line && call.line < inner.line;
                label.file == inner.file && label.line <= inner.line && !precedes_call
            };
            if self.map.labels_at(statement.address).iter().any(|label| label.is_expanded && is_inside(label.location))
            {
                break;
            }
            places.push(call);
        }
        places
    }

    pub fn site(&self, location: Location) -> Result<Site, Obstacle> {
        match location.file {
            FileId::TOP => Ok(Site { line: location.line, span: location.span() }),
            file => Err(Obstacle::Included { path: self.map.file(file).path().to_owned(), line: location.line }),
        }
    }

    /// Where macro arguments change a line, its labels can't be told from its statement.
    pub fn hides_label(&self, address: u64, location: Location) -> bool {
        let is_among = |label: Location| {
            (label.file, label.line) == (location.file, location.line) && label.span().end > location.span().start
        };
        self.map.labels_at(address).iter().map(|label| label.location).any(is_among)
    }

    /// The places before which an instruction would come directly before the one at `address`.
    /// The last is expanded the fewest times.
    pub fn before(&self, address: u64) -> Result<Vec<Site>, Obstacle> {
        let number = self.number(address);
        if self.map.statements()[number].address != address {
            return Err(Obstacle::Raw);
        }
        let site = |location: Location| {
            let site = self.site(location)?;
            if self.hides_label(address, location) {
                Err(Obstacle::Substituted(self.document.input_number(site.line)))
            } else {
                Ok(site)
            }
        };
        let places = self.starting_with(number);
        let sites: Vec<Site> = places.iter().filter_map(|&location| site(location).ok()).collect();
        if sites.is_empty() { site(places[0]).map(|_| sites) } else { Ok(sites) }
    }

    /// The place after which an instruction would directly follow the code that ends at `end`.
    pub fn after(&self, end: u64) -> Result<Site, Obstacle> {
        let number = self.number(end - 1);
        let statement = &self.map.statements()[number];
        if statement.address + u64::from(statement.size) != end {
            return Err(Obstacle::Raw);
        }
        match self.expansions_without(statement, Some(number + 1)).last() {
            Some(repeat) if repeat.kind == ExpansionKind::Repeat => {
                let directive = self.site(repeat.location)?;
                self.end_of_repeat(directive.line).map_or_else(|| self.site(statement.location), Ok)
            }
            Some(call) => self.site(call.location),
            None => self.site(statement.location),
        }
    }

    fn end_of_repeat(&self, directive: u32) -> Option<Site> {
        let source = self.document.source();
        let mut depth = 1;
        (directive + 1..=source.line_count()).find_map(|line| {
            let text = source.line(line)?;
            let word = text.split(|c: char| c != '.' && !c.is_ascii_alphanumeric()).find(|word| !word.is_empty())?;
            match word.to_ascii_lowercase().as_str() {
                ".rep" | ".rept" | ".irp" | ".irpc" => depth += 1,
                ".endr" => depth -= 1,
                _ => {}
            }
            let start = text.find(word)?;
            (depth == 0).then(|| Site { line, span: start..start + word.len() })
        })
    }

    /// The last label at `address`.
    pub fn label(&self, address: u64) -> Option<Result<Site, Obstacle>> {
        let location = self.map.labels_at(address).last()?.location;
        let end = self.map.file(location.file).line(location.line)?.len();
        Some(self.site(location).map(|site| Site { span: site.span.start..end, ..site }))
    }

    /// The text of the instruction of `size` bytes at `address`, and whether that is raw data.
    pub fn of(&self, address: u64, size: u32) -> Result<(Site, bool), Obstacle> {
        let statement = &self.map.statements()[self.number(address)];
        let site = self.site(statement.location)?;
        match statement.kind {
            _ if statement.is_substituted => Err(Obstacle::Substituted(self.document.input_number(site.line))),
            StatementKind::Instruction => Ok((site, false)),
            StatementKind::Data if (statement.address, statement.size) == (address, size) => Ok((site, true)),
            _ => Err(Obstacle::Raw),
        }
    }

    /// Whether the instruction at `address` has a line of its own, which gives nothing else.
    pub fn is_editable(&self, address: u64) -> bool {
        self.of(address, 0).is_ok_and(|(site, _)| self.uses(site.line) == 1)
    }
}
