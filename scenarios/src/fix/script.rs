//! Turns plans, which are about instructions, into edits of lines.

use super::document::{LineEdit, Script};
use super::sites::{Site, Sites};
use super::{ChangeKind, FixCause, FixError, Obstacle};
use analysis::flow::{Exit, Graph};
use decoder::{Inst, Kind, Target};
use hardware::counters::Waits;
use hardware::hazards::{AluWaits, Cure, wait_states};
use passes::{Form, Plan};
use std::collections::{BTreeMap, BTreeSet};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Side {
    /// Before the instruction at the address.
    Before,
    /// After the code that ends there.
    After,
    /// After the labels there, which end a fragment.
    AfterLabels,
}

struct Addition {
    address: u64,
    side: Side,
    target: Target,
    insts: Vec<Inst>,
}

/// Another text for one instruction.
pub(super) struct Rewrite {
    pub address: u64,
    pub old: Inst,
    /// `None` removes it.
    pub new: Option<Inst>,
    /// How to write `new`, unless it is raw data.
    pub text: String,
    pub kind: ChangeKind,
}

impl Rewrite {
    pub fn new(target: &Target, address: u64, old: Inst, new: Option<Inst>, kind: ChangeKind) -> Rewrite {
        let text = new.map(|inst| inst.text(target).to_string()).unwrap_or_default();
        let kind = if matches!(old.kind(), Kind::Clause | Kind::DelayAlu) { ChangeKind::Adjusted } else { kind };
        Rewrite { address, old, new, text, kind }
    }
}

/// The changes of one round, by address.
#[derive(Default)]
pub(super) struct Edits {
    additions: Vec<Addition>,
    pub rewrites: Vec<Rewrite>,
    touched: BTreeSet<u64>,
}

/// What the expansions of one line want.
pub(super) struct Group<T> {
    pub site: Site,
    pub members: Vec<T>,
}

fn join<K: Ord, T>(groups: &mut BTreeMap<K, Group<T>>, key: K, site: Site, member: T) {
    groups.entry(key).or_insert(Group { site, members: Vec::new() }).members.push(member);
}

impl Edits {
    pub fn is_empty(&self) -> bool {
        self.additions.is_empty() && self.rewrites.is_empty()
    }

    /// Whether a plan changes anything at the instruction at `address`.
    pub fn touches(&self, address: u64) -> bool {
        self.touched.contains(&address)
    }

    /// Takes in a plan, whose rewrites of waits are of some `kind`.
    pub fn add(&mut self, graph: &Graph, plan: &Plan, kind: ChangeKind) {
        for (index, edit) in plan.iter() {
            let (address, inst) = (graph.addresses[index], &graph.insts[index]);
            // The stand-in for the code after a fragment is an `s_endpgm` that ends no wave.
            let is_stand_in = inst.kind() == Kind::EndPgm
                && graph.blocks.iter().any(|block| block.insts.end == index.next() && block.exit != Exit::End);
            let is_jumped_to =
                || graph.insts.iter().zip(&graph.addresses).any(|(inst, &at)| inst.branch_target(at) == Some(address));
            let side = match is_stand_in {
                true if is_jumped_to() => Side::AfterLabels,
                true => Side::After,
                false => Side::Before,
            };
            let sides = [(address, side, &edit.before), (address + u64::from(inst.size()), Side::After, &edit.after)];
            for (address, side, insts) in sides.into_iter().filter(|(.., insts)| !insts.is_empty()) {
                self.additions.push(Addition { address, side, target: graph.target, insts: insts.clone() });
            }
            if !matches!(edit.form, Form::Kept) {
                self.rewrites.push(Rewrite::new(&graph.target, address, *inst, edit.form_of(inst).copied(), kind));
            }
            self.touched.insert(if is_stand_in { graph.addresses[index.previous()] } else { address });
        }
    }

    pub fn script(&self, sites: &Sites) -> Result<Script, FixError> {
        let mut script = Script::default();
        self.write_additions(sites, &mut script)?;
        let (agreed, refused) = sort_out(sites, &self.rewrites);
        for Group { site, members } in agreed {
            edit_at(&mut script, &site).form = Some((text_of(sites, members[0]), members[0].kind));
        }
        for (rewrite, obstacle) in refused {
            match (rewrite.old.kind(), sites.of(rewrite.address, rewrite.old.size())) {
                // A wrong hint costs only time, and so does a missing clause.
                (Kind::DelayAlu, _) => {}
                (Kind::Clause, Ok((site, _))) => {
                    edit_at(&mut script, &site).form = Some((String::new(), ChangeKind::Removed));
                }
                _ => {
                    let text = if rewrite.new.is_some() { rewrite.text.clone() } else { "no s_clause".to_owned() };
                    return Err(sites.document.error(Some(rewrite.address), FixCause::Unwritable { text, obstacle }));
                }
            }
        }
        Ok(script)
    }

    fn write_additions(&self, sites: &Sites, script: &mut Script) -> Result<(), FixError> {
        let mut choices = Vec::new();
        for addition in &self.additions {
            let Addition { address, side, target, ref insts } = *addition;
            let found = match (side, sites.label(address)) {
                (Side::Before, _) => sites.before(address),
                (Side::AfterLabels, Some(label)) => label.map(|site| vec![site]),
                _ => sites.after(address).map(|site| vec![site]),
            };
            let refusal = |obstacle| {
                let cause = FixCause::Unwritable { text: insts[0].text(&target).to_string(), obstacle };
                sites.document.error(Some(address - u64::from(side != Side::Before)), cause)
            };
            choices.push((addition, found.map_err(refusal)?));
        }
        // An addition goes before a call if it can, unless the body gets one anyway.
        let outermost = |(addition, sites): &(&Addition, Vec<Site>)| Some((sites.last()?.line, addition.side));
        let taken: BTreeSet<(u32, Side)> = choices.iter().filter_map(outermost).collect();
        let mut groups = BTreeMap::new();
        for (addition, sites) in choices {
            if let Some(site) = sites.into_iter().find(|site| taken.contains(&(site.line, addition.side))) {
                join(&mut groups, (site.line, addition.side), site, addition);
            }
        }
        for ((line, side), Group { site, members }) in groups {
            let (first, uses) = (members[0], sites.uses(line));
            let is_same =
                |other: &&Addition| other.insts.iter().map(Inst::words).eq(first.insts.iter().map(Inst::words));
            let is_agreed = members.len() >= uses as usize && members.iter().all(is_same);
            if !is_agreed {
                let text = format!(
                    "this line is expanded {uses} times, and what is added here is more than some of the expansions need"
                );
                script.notes.push((line, text));
            }
            let insts = if is_agreed { first.insts.clone() } else { enough_for_all(&members) };
            let edit = edit_at(script, &site);
            edit.is_label = side == Side::AfterLabels && sites.label(first.address).is_some();
            let list = if side == Side::Before { &mut edit.before } else { &mut edit.after };
            list.extend(texts(&first.target, &insts));
        }
        Ok(())
    }
}

pub(super) fn edit_at<'a>(script: &'a mut Script, site: &Site) -> &'a mut LineEdit {
    script.edits.entry(site.line).or_insert_with(|| LineEdit { span: site.span.clone(), ..LineEdit::default() })
}

/// The line of assembly for each instruction.
pub(super) fn texts(target: &Target, code: &[Inst]) -> Vec<String> {
    code.iter().map(|inst| inst.text(target).to_string()).collect()
}

fn text_of(sites: &Sites, rewrite: &Rewrite) -> String {
    match (rewrite.new, sites.of(rewrite.address, rewrite.old.size())) {
        (Some(new), Ok((_, true))) => {
            let words: Vec<String> = new.words().iter().map(|word| format!("{word:#010x}")).collect();
            format!(".long {}", words.join(", "))
        }
        _ => rewrite.text.clone(),
    }
}

type Refusal<'a> = (&'a Rewrite, Obstacle);

/// Parts the rewrites on which all expansions of a line agree from those that can't be written.
pub(super) fn sort_out<'a>(sites: &Sites, rewrites: &'a [Rewrite]) -> (Vec<Group<&'a Rewrite>>, Vec<Refusal<'a>>) {
    let (mut groups, mut refused) = (BTreeMap::new(), Vec::new());
    for rewrite in rewrites {
        match sites.of(rewrite.address, rewrite.old.size()) {
            Ok((site, _)) => join(&mut groups, site.line, site, rewrite),
            Err(obstacle) => refused.push((rewrite, obstacle)),
        }
    }
    let (agreed, disputed): (Vec<_>, Vec<_>) = groups.into_values().partition(|Group { site, members }| {
        members.len() == sites.uses(site.line) as usize && members.iter().all(|other| other.text == members[0].text)
    });
    for Group { site, members } in disputed {
        let obstacle = Obstacle::Shared(sites.document.input_number(site.line));
        refused.extend(members.into_iter().map(|rewrite| (rewrite, obstacle.clone())));
    }
    (agreed, refused)
}

/// Instructions that serve several expansions. Of other cures than waits and nops it takes one
/// expansion's, and leaves the rest to the next round.
fn enough_for_all(additions: &[&Addition]) -> Vec<Inst> {
    let target = &additions[0].target;
    let (mut waits, mut alu, mut valus, mut states) = (Waits::NONE, AluWaits::NONE, 0, 0);
    for addition in additions {
        let insts = || addition.insts.iter().filter(|inst| inst.kind() != Kind::Clause);
        if !insts().all(|inst| matches!(inst.kind(), Kind::Wait(_) | Kind::WaitAlu | Kind::VNop | Kind::Nop)) {
            return insts().copied().collect();
        }
        let given = |kind| insts().filter(|inst| inst.kind() == kind).map(|inst| wait_states(target, inst)).sum();
        (valus, states) = (u8::max(valus, given(Kind::VNop)), u8::max(states, given(Kind::Nop)));
        waits = insts().fold(waits, |all, inst| all.and(Waits::of(target, inst)));
        alu = insts().fold(alu, |all, inst| all.and(AluWaits::on(target, inst)));
    }
    let cures = [Cure::AluWait(alu), Cure::Valus(valus), Cure::WaitStates(states)];
    waits.instructions(target).into_iter().chain(cures.iter().flat_map(|cure| cure.instructions(target))).collect()
}
