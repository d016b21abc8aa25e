//! Finds what a compiler added to a program, and compares that with our additions, wait by wait.

use crate::fuzz::listing::{Listing, essence, is_padding};
use decoder::{Field, Inst, Kind, Target, Traits};
use hardware::counters::{Counter, Waits};
use hardware::hazards::{self, AluField, AluWaits};
use std::cmp::Ordering;

/// A program with additions.
pub struct Padded {
    /// All of it.
    pub listing: Listing,
    /// Where each line of the bare program now is.
    places: Vec<usize>,
}

/// Whether a compiler may add an instruction without changing what the program computes.
fn is_harmless(inst: &Inst) -> bool {
    let is_idle_valu = inst.is_valu() && inst.results().next().is_none();
    is_padding(inst) || is_idle_valu || inst.kind() == Kind::SetPrio || inst.is(Traits::WRITE_BACK | Traits::PREFETCH)
}

impl Padded {
    /// Finds the lines of `bare` in `listing`. The error is the first of them that is missing or changed.
    pub fn new(bare: &Listing, listing: Listing) -> Result<Padded, usize> {
        let (mut places, mut rest) = (Vec::new(), listing.lines.iter().enumerate());
        for (at, line) in bare.lines.iter().enumerate() {
            let wanted = essence(&bare.target, line);
            let is_wanted = |other| essence(&bare.target, other) == wanted;
            let next = rest.find(|(_, other)| is_wanted(other) || !is_harmless(&other.inst));
            places.push(next.filter(|(_, other)| is_wanted(other)).ok_or(at)?.0);
        }
        let lands = |place: usize| listing.lines[place].to.map(|to| places.partition_point(|&other| other < to));
        match bare.lines.iter().zip(&places).position(|(line, &place)| line.to != lands(place)) {
            Some(astray) => Err(astray),
            None => Ok(Padded { listing, places }),
        }
    }

    /// The line of the bare program that stands at `place`, unless that is an addition.
    pub fn origin(&self, place: usize) -> Option<usize> {
        self.places.binary_search(&place).ok()
    }

    /// What is waited for before a line of the bare program.
    fn demands(&self, at: usize) -> Vec<(&'static str, Option<i64>)> {
        let first = at.checked_sub(1).map_or(0, |before| self.places[before] + 1);
        let added = Vec::from_iter(self.listing.lines[first..self.places[at]].iter().map(|line| line.inst));
        demands(&self.listing.target, &added, &self.listing.lines[self.places[at]].inst)
    }

    /// For each thing that either program waits for at some place: how this one compares, and what it is.
    pub fn compared_with<'a>(&'a self, ours: &'a Padded) -> impl Iterator<Item = (&'static str, &'static str)> + 'a {
        let pairs = (0..self.places.len()).flat_map(|at| self.demands(at).into_iter().zip(ours.demands(at)));
        pairs.filter_map(|((name, theirs), (_, ours))| {
            let outcome = match (theirs, ours) {
                (None, None) => return None,
                (Some(_), None) => "extra",
                (None, Some(_)) => "absent",
                (Some(theirs), Some(ours)) => match theirs.cmp(&ours) {
                    Ordering::Less => "stronger",
                    Ordering::Equal => "equal",
                    Ordering::Greater => "weaker",
                },
            };
            Some((outcome, name))
        })
    }
}

/// Everything that `added` and the fields of `inst` can wait for, each with a number that is lower if it waits longer.
fn demands(target: &Target, added: &[Inst], inst: &Inst) -> Vec<(&'static str, Option<i64>)> {
    let waits = added.iter().chain([inst]).fold(Waits::NONE, |all, inst| all.and(Waits::of(target, inst)));
    let alu = added.iter().fold(AluWaits::NONE, |all, inst| all.and(AluWaits::on(target, inst)));
    let own = |field, off| inst.field(field).filter(|&count| count < off).map(|count| count as u8);
    let alu = alu.and(
        AluWaits::NONE
            .with(AluField::VaVdst, own(Field::WaitVdst, 15))
            .with(AluField::VmVsrc, own(Field::WaitVmVsrc, 1)),
    );
    let is_nop = |inst: &&Inst| !matches!(inst.kind(), Kind::Wait(_) | Kind::WaitAlu | Kind::DelayAlu | Kind::Clause);
    let nops: i64 = added.iter().filter(is_nop).map(|inst| i64::from(hazards::wait_states(target, inst))).sum();

    let counters = Counter::ALL.map(|counter| ("counter waits", waits.get(counter).map(i64::from)));
    let fields = AluField::ALL.map(|field| ("ALU waits", alu.get(field).map(i64::from)));
    counters.into_iter().chain(fields).chain([("nops", (nops > 0).then_some(-nops))]).collect()
}
