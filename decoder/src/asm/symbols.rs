//! Symbols, and the expressions over them that can't be folded when they are read.

use super::expr::Op;
use super::map::Origin;
use super::{Cause, limits};
use crate::object::{Binding, RelocationKind, SymbolKind, Visibility};
use hashbrown::{HashMap, HashSet};
use std::sync::Arc;

pub(super) type SymbolId = usize;

/// A place in a section.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Position {
    pub section: usize,
    pub offset: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Expr {
    Const(i64),
    Node(usize),
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Node {
    /// A label, or a symbol that had no definition when it was used.
    Symbol(SymbolId),
    Binary(Op, Expr, Expr),
    Modified(Modifier, Expr),
}

/// A suffix such as `@rel32@lo`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Modifier(pub RelocationKind);

impl Modifier {
    pub fn named(name: &str) -> Option<Modifier> {
        Some(Modifier(match name.to_ascii_lowercase().as_str() {
            "@abs32@lo" => RelocationKind::Abs32Lo,
            "@abs32@hi" => RelocationKind::Abs32Hi,
            "@abs64" => RelocationKind::Abs64,
            "@rel32@lo" => RelocationKind::Rel32Lo,
            "@rel32@hi" => RelocationKind::Rel32Hi,
            "@rel64" => RelocationKind::Rel64,
            "@gotpcrel" => RelocationKind::GotPcRel,
            "@gotpcrel32@lo" => RelocationKind::GotPcRel32Lo,
            "@gotpcrel32@hi" => RelocationKind::GotPcRel32Hi,
            _ => return None,
        }))
    }
}

/// `plus - minus + constant`: as much as a linker can compute.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Sum {
    pub constant: i64,
    pub plus: Option<SymbolId>,
    pub minus: Option<SymbolId>,
    pub modifier: Option<Modifier>,
    /// Whether it is an address with no subtraction on the way, which a literal takes as PC-relative.
    pub is_plain_address: bool,
    /// Whether any address went into it.
    pub has_address: bool,
}

impl Sum {
    pub fn as_constant(&self) -> Option<i64> {
        (self.plus.is_none() && self.minus.is_none()).then_some(self.constant)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) enum Definition {
    None,
    Label(Position, Origin),
    /// Uses before the first assignment mean that one; later uses mean the latest.
    Variable {
        first: Expr,
        latest: Expr,
    },
}

pub(super) struct Symbol {
    pub name: Arc<str>,
    pub definition: Definition,
    /// As a directive gave it; an undefined symbol is global regardless.
    pub binding: Option<Binding>,
    pub visibility: Visibility,
    pub kind: SymbolKind,
    pub size: Option<(Expr, Origin)>,
    /// Whether the assembler defined it.
    pub is_builtin: bool,
    /// Whether an instruction took its name for a register in capitals, since nothing had declared it yet.
    pub was_read_as_register: bool,
    is_being_evaluated: bool,
}

impl Symbol {
    /// Whether it stays out of the symbol table.
    pub fn is_temporary(&self) -> bool {
        self.name.starts_with(".L") || self.name.bytes().all(|byte| byte.is_ascii_digit())
    }

    /// Whether the text so far has defined it, or given it a binding.
    pub fn is_declared(&self) -> bool {
        !matches!(self.definition, Definition::None) || self.binding.is_some()
    }

    pub fn is_exported(&self) -> bool {
        self.binding.is_some_and(|binding| binding != Binding::Local)
    }
}

#[derive(Default)]
pub(super) struct Symbols {
    pub all: Vec<Symbol>,
    by_name: HashMap<Arc<str>, SymbolId>,
    /// What `Nb` and `Nf` mean now.
    numeric: HashMap<Box<str>, [Option<SymbolId>; 2]>,
    /// Labels never move, so a node's value is kept once it has one.
    nodes: Vec<(Node, Option<Sum>)>,
    /// Set when the text has ended: what is undefined now is in another file.
    pub is_complete: bool,
    /// Whether each variable may have another value in another build.
    varying: HashMap<String, bool>,
    /// The same for the variables that `varying` lacks.
    others_vary: bool,
    /// Whether any variable has varied so far. Compiled text has none, and is spared the look-ups.
    has_varied: bool,
    /// Whether the present statement has read one that may.
    pub has_read_varying: bool,
    /// How many times expressions have named a symbol.
    pub references: u64,
}

impl Symbols {
    fn add(&mut self, name: &str) -> SymbolId {
        self.all.push(Symbol {
            name: name.into(),
            definition: Definition::None,
            binding: None,
            visibility: Visibility::Default,
            kind: SymbolKind::Label,
            size: None,
            is_builtin: false,
            was_read_as_register: false,
            is_being_evaluated: false,
        });
        self.all.len() - 1
    }

    pub fn find(&self, name: &str) -> Option<SymbolId> {
        self.by_name.get(name).copied()
    }

    pub fn id(&mut self, name: &str) -> SymbolId {
        self.find(name).unwrap_or_else(|| {
            let id = self.add(name);
            self.by_name.insert(self.all[id].name.clone(), id);
            id
        })
    }

    pub fn named(&mut self, name: &str) -> &mut Symbol {
        let id = self.id(name);
        &mut self.all[id]
    }

    pub fn is_defined(&self, name: &str) -> bool {
        self.find(name).is_some_and(|id| !matches!(self.all[id].definition, Definition::None))
    }

    pub fn define_label(&mut self, name: &str, position: Position, origin: Origin) -> Result<SymbolId, Cause> {
        let id = if name.bytes().all(|byte| byte.is_ascii_digit()) {
            let id = self.numeric.get(name).and_then(|[_, next]| *next).unwrap_or_else(|| self.add(name));
            self.numeric.insert(name.into(), [Some(id), None]);
            id
        } else {
            self.id(name)
        };
        match self.all[id].definition {
            Definition::None => self.all[id].definition = Definition::Label(position, origin),
            _ => return Err(Cause::Redefined(name.to_owned())),
        }
        Ok(id)
    }

    pub fn assign(&mut self, id: SymbolId, value: Expr) -> Result<(), Cause> {
        let symbol = &mut self.all[id];
        symbol.definition = match symbol.definition {
            Definition::None => Definition::Variable { first: value, latest: value },
            Definition::Variable { first, .. } => Definition::Variable { first, latest: value },
            Definition::Label(..) => return Err(Cause::Redefined(symbol.name.to_string())),
        };
        // Evaluating now keeps a long chain of assignments from nesting later. It may be too early to succeed.
        self.evaluate(value).ok();
        Ok(())
    }

    pub fn define_builtin(&mut self, name: &str, value: i64) -> SymbolId {
        let id = self.id(name);
        if matches!(self.all[id].definition, Definition::None) {
            self.all[id].definition = Definition::Variable { first: Expr::Const(value), latest: Expr::Const(value) };
            self.all[id].is_builtin = true;
        }
        id
    }

    /// Raises a counter such as `.amdgcn.next_free_vgpr` to at least `value`.
    pub fn raise(&mut self, id: SymbolId, value: i64) {
        if let Definition::Variable { latest: Expr::Const(count), .. } = &mut self.all[id].definition {
            *count = value.max(*count);
        }
    }

    pub fn node(&mut self, node: Node) -> Expr {
        self.nodes.push((node, None));
        Expr::Node(self.nodes.len() - 1)
    }

    /// Notes whether a variable may have another value in another build.
    pub fn set_varying(&mut self, name: &str, is_varying: bool) {
        self.has_varied |= is_varying;
        if self.has_varied {
            *self.varying.entry_ref(name).or_default() = is_varying;
        }
    }

    /// Notes that any variable may have another value in another build, until it is assigned again.
    pub fn vary_all(&mut self) {
        (self.varying, self.others_vary, self.has_varied) = (HashMap::new(), true, true);
    }

    fn is_varying(&self, id: SymbolId) -> bool {
        let symbol = &self.all[id];
        let is_variable = matches!(symbol.definition, Definition::Variable { .. }) && !symbol.is_builtin;
        self.varying.get(&*symbol.name).copied().unwrap_or(self.others_vary && is_variable)
    }

    /// Whether any of some expressions uses, ahead of its definition, a variable that may differ in another build.
    pub fn any_awaits_varying(&self, exprs: impl Iterator<Item = Expr>) -> bool {
        if !self.has_varied {
            return false;
        }
        let (mut open, mut seen) = (Vec::from_iter(exprs), HashSet::new());
        while let Some(expr) = open.pop() {
            let Expr::Node(index) = expr else { continue };
            if !seen.insert(index) {
                continue;
            }
            match self.nodes[index].0 {
                Node::Symbol(id) if self.is_varying(id) => return true,
                Node::Symbol(id) => {
                    if let Definition::Variable { first, .. } = self.all[id].definition {
                        open.push(first);
                    }
                }
                Node::Binary(_, left, right) => open.extend([left, right]),
                Node::Modified(_, inner) => open.push(inner),
            }
        }
        false
    }

    pub fn reference(&mut self, name: &str) -> Expr {
        let id = self.id(name);
        self.has_read_varying |= self.has_varied && self.is_varying(id);
        self.references += 1;
        self.value_of(id)
    }

    pub fn value_of(&mut self, id: SymbolId) -> Expr {
        match self.all[id].definition {
            Definition::Variable { latest, .. } => latest,
            _ => self.node(Node::Symbol(id)),
        }
    }

    pub fn numeric_reference(&mut self, number: &str, forward: bool) -> Result<Expr, Cause> {
        let [last, next] = self.numeric.get(number).copied().unwrap_or_default();
        let id = if forward {
            let next = next.unwrap_or_else(|| self.add(number));
            self.numeric.insert(number.into(), [last, Some(next)]);
            next
        } else {
            last.ok_or_else(|| Cause::Undefined(format!("{number}b")))?
        };
        Ok(self.node(Node::Symbol(id)))
    }

    /// A label with no name.
    pub fn anonymous(&mut self, position: Position) -> Expr {
        let id = self.add("");
        self.all[id].definition = Definition::Label(position, Origin::START);
        self.node(Node::Symbol(id))
    }

    pub fn combine(&mut self, op: Op, left: Expr, right: Expr) -> Result<Expr, Cause> {
        match (left, right) {
            (Expr::Const(left), Expr::Const(right)) => op.apply(left, right).map(Expr::Const),
            _ => Ok(self.node(Node::Binary(op, left, right))),
        }
    }

    pub fn label_position(&self, id: SymbolId) -> Option<Position> {
        match self.all[id].definition {
            Definition::Label(position, _) => Some(position),
            _ => None,
        }
    }

    /// The place that a label, or a symbol assigned from one, stands for.
    pub fn position(&mut self, id: SymbolId) -> Option<Position> {
        let Definition::Variable { latest, .. } = self.all[id].definition else { return self.label_position(id) };
        self.place(latest)
    }

    /// The place that an expression stands for.
    pub fn place(&mut self, expr: Expr) -> Option<Position> {
        let sum = self.evaluate(expr).ok().filter(|sum| sum.minus.is_none() && sum.modifier.is_none())?;
        let base = self.label_position(sum.plus?)?;
        Some(Position { offset: base.offset.wrapping_add_signed(sum.constant), ..base })
    }

    pub fn constant(&mut self, expr: Expr) -> Result<i64, Cause> {
        let sum = self.evaluate(expr)?;
        sum.as_constant().ok_or_else(|| self.why_not_constant(&sum, Cause::NotConstant))
    }

    fn why_not_constant(&self, sum: &Sum, otherwise: Cause) -> Cause {
        let undefined = sum.plus.into_iter().chain(sum.minus).find(|&id| self.label_position(id).is_none());
        undefined.map_or(otherwise, |id| Cause::Undefined(self.all[id].name.to_string()))
    }

    pub fn evaluate(&mut self, expr: Expr) -> Result<Sum, Cause> {
        self.evaluate_within(expr, 0)
    }

    fn evaluate_within(&mut self, expr: Expr, depth: usize) -> Result<Sum, Cause> {
        let index = match expr {
            Expr::Const(constant) => return Ok(Sum { constant, ..Sum::default() }),
            Expr::Node(index) => index,
        };
        let sum = match self.nodes[index] {
            (_, Some(sum)) => return Ok(sum),
            (Node::Symbol(id), _) => self.evaluate_symbol(id, depth)?,
            (Node::Modified(modifier, inner), _) => {
                limits::check_nesting(depth)?;
                let sum = self.evaluate_within(inner, depth + 1)?;
                match (sum.as_constant(), modifier.0) {
                    (Some(value), RelocationKind::Abs32Lo) => Sum { constant: value & 0xffff_ffff, ..sum },
                    (Some(value), RelocationKind::Abs32Hi) => Sum { constant: value >> 32, ..sum },
                    (Some(_), RelocationKind::Abs64) => sum,
                    (None, _) if sum.minus.is_none() => Sum { modifier: Some(modifier), ..sum },
                    _ => return Err(Cause::NotRelocatable),
                }
            }
            (Node::Binary(..), _) => self.evaluate_chain(index, depth)?,
        };
        self.nodes[index].1 = Some(sum);
        Ok(sum)
    }

    /// Walks down the left operands in a loop: `max(a, b, c, ...)` may have thousands.
    fn evaluate_chain(&mut self, index: usize, depth: usize) -> Result<Sum, Cause> {
        limits::check_nesting(depth)?;
        let mut steps = Vec::new();
        let mut first = Expr::Node(index);
        while let Expr::Node(index) = first
            && let (Node::Binary(op, left, right), None) = self.nodes[index]
        {
            // Before the end an operand may be undefined, and each new attempt would walk all the way again.
            if !self.is_complete {
                limits::check_nesting(depth + steps.len())?;
            }
            steps.push((index, op, right));
            first = left;
        }
        let mut sum = self.evaluate_within(first, depth + 1)?;
        for (index, op, right) in steps.into_iter().rev() {
            let right = self.evaluate_within(right, depth + 1)?;
            sum = self.apply(op, sum, right)?;
            self.nodes[index].1 = Some(sum);
        }
        Ok(sum)
    }

    fn evaluate_symbol(&mut self, id: SymbolId, depth: usize) -> Result<Sum, Cause> {
        limits::check_nesting(depth)?;
        let symbol = &mut self.all[id];
        match symbol.definition {
            Definition::Variable { .. } if symbol.is_being_evaluated => Err(Cause::Circular(symbol.name.to_string())),
            Definition::Variable { first, .. } => {
                symbol.is_being_evaluated = true;
                let sum = self.evaluate_within(first, depth + 1);
                self.all[id].is_being_evaluated = false;
                sum
            }
            Definition::None if !self.is_complete || symbol.is_temporary() => {
                Err(Cause::Undefined(symbol.name.to_string()))
            }
            _ => Ok(Sum { plus: Some(id), is_plain_address: true, has_address: true, ..Sum::default() }),
        }
    }

    fn apply(&self, op: Op, left: Sum, right: Sum) -> Result<Sum, Cause> {
        let fail = || self.why_not_constant(&left, self.why_not_constant(&right, Cause::NotRelocatable));
        let has_address = left.has_address || right.has_address;
        let (mut plus, mut minus) = match op {
            Op::Add => ([left.plus, right.plus], [left.minus, right.minus]),
            Op::Sub if right.modifier.is_none() => ([left.plus, right.minus], [left.minus, right.plus]),
            _ => {
                let (left, right) = left.as_constant().zip(right.as_constant()).ok_or_else(fail)?;
                return Ok(Sum { constant: op.apply(left, right)?, has_address, ..Sum::default() });
            }
        };
        let mut constant = op.apply(left.constant, right.constant)?;
        let modifier = left.modifier.or(right.modifier);
        let position = |id: Option<SymbolId>| self.label_position(id?).filter(|_| modifier.is_none());
        for (p, m) in [(0, 0), (0, 1), (1, 0), (1, 1)] {
            if let Some((to, from)) = position(plus[p]).zip(position(minus[m]))
                && to.section == from.section
            {
                constant = constant.wrapping_add(to.offset.wrapping_sub(from.offset) as i64);
                (plus[p], minus[m]) = (None, None);
            }
        }
        if plus.iter().all(Option::is_some) || minus.iter().all(Option::is_some) {
            return Err(fail());
        }
        let is_plain_address = op == Op::Add && (left.is_plain_address || right.is_plain_address);
        Ok(Sum {
            constant,
            plus: plus[0].or(plus[1]),
            minus: minus[0].or(minus[1]),
            modifier,
            is_plain_address,
            has_address,
        })
    }
}
