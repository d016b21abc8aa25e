//! What the passes want changed.

use analysis::flow::{Graph, InstIndex};
use decoder::Inst;
use std::collections::BTreeMap;

/// Changes to the instructions of a graph, by their indices in [`Graph::insts`].
///
/// Where a fragment runs off its end, the stand-in for the code there may get additions too.
#[derive(Clone, Debug, Default)]
pub struct Plan(BTreeMap<InstIndex, Edit>);

/// The changes at one instruction.
#[derive(Clone, Debug, Default)]
pub struct Edit {
    /// What goes before it, after its labels: a jump to the instruction executes these.
    pub before: Vec<Inst>,
    /// What becomes of it.
    pub form: Form,
    /// What goes after it, before the labels of the next one: no jump executes these.
    pub after: Vec<Inst>,
}

/// What becomes of an instruction.
#[derive(Clone, Copy, Debug, Default)]
pub enum Form {
    /// It stays as it is written.
    #[default]
    Kept,
    /// This takes its place.
    Rewritten(Inst),
    /// It is deleted, and only the additions stand for it.
    Removed,
}

static UNTOUCHED: Edit = Edit { before: Vec::new(), form: Form::Kept, after: Vec::new() };

impl Edit {
    fn is_empty(&self) -> bool {
        self.before.is_empty() && self.after.is_empty() && matches!(self.form, Form::Kept)
    }

    fn is_same_as(&self, other: &Edit) -> bool {
        let are_same = |a: &[Inst], b: &[Inst]| a.iter().map(Inst::words).eq(b.iter().map(Inst::words));
        let has_same_form = match (&self.form, &other.form) {
            (Form::Rewritten(a), Form::Rewritten(b)) => a.words() == b.words(),
            (a, b) => std::mem::discriminant(a) == std::mem::discriminant(b),
        };
        has_same_form && are_same(&self.before, &other.before) && are_same(&self.after, &other.after)
    }

    /// The instruction that stands for `original`, unless it is removed.
    pub fn form_of<'a>(&'a self, original: &'a Inst) -> Option<&'a Inst> {
        match &self.form {
            Form::Kept => Some(original),
            Form::Rewritten(inst) => Some(inst),
            Form::Removed => None,
        }
    }

    /// Everything that takes the place of `original`, in order.
    pub fn around<'a>(&'a self, original: &'a Inst) -> impl Iterator<Item = &'a Inst> {
        self.before.iter().chain(self.form_of(original)).chain(&self.after)
    }
}

impl Plan {
    /// Whether it changes nothing.
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    /// Each instruction with a change, in order, by its index as a plain number for a compiler's own tables.
    pub fn edits(&self) -> impl Iterator<Item = (u32, &Edit)> {
        self.iter().map(|(index, edit)| (index.into(), edit))
    }

    /// Each instruction with a change, in order.
    pub fn iter(&self) -> impl Iterator<Item = (InstIndex, &Edit)> {
        self.0.iter().map(|(&index, edit)| (index, edit)).filter(|(_, edit)| !edit.is_empty())
    }

    /// The changes at an instruction, which may be none.
    pub fn at(&self, index: impl Into<InstIndex>) -> &Edit {
        self.0.get(&index.into()).unwrap_or(&UNTOUCHED)
    }

    /// The changes at an instruction, to add to them.
    pub fn edit(&mut self, index: impl Into<InstIndex>) -> &mut Edit {
        self.0.entry(index.into()).or_default()
    }

    /// How many instructions it adds.
    pub fn additions(&self) -> usize {
        self.0.values().map(|edit| edit.before.len() + edit.after.len()).sum()
    }

    /// Whether both give the same code.
    pub(crate) fn is_same_as(&self, other: &Plan) -> bool {
        let is_within = |a: &Plan, b: &Plan| a.iter().all(|(index, edit)| edit.is_same_as(b.at(index)));
        is_within(self, other) && is_within(other, self)
    }

    /// Gives an instruction another form, which may be the one that it has in `graph`.
    pub(crate) fn rewrite(&mut self, graph: &Graph, index: InstIndex, inst: Inst) {
        let is_same = inst.words() == graph.insts[index].words();
        self.edit(index).form = if is_same { Form::Kept } else { Form::Rewritten(inst) };
    }
}
