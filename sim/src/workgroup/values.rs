//! What a register holds in all lanes of all waves.
//!
//! A value is a decision diagram. Its inner nodes ask unknown [`Condition`]s, in one order. A [`Leaf`] has a known
//! word for each lane, perhaps with a symbol added, and some lanes may be unknown. Equal values are one node, so a
//! mask that is split and put together again comes out as it was.

use super::symbols::{Birth, BitField, Condition, Definition, Interval, Meaning, Properties, Symbol, Symbols};
use super::tables::{Grain, Interner, Table, Tables, WaveSet, waves_of};
use super::truth_table::TruthTable;
use hashbrown::{HashMap, HashSet};
use smallvec::SmallVec;

/// A value with more ways from its root to a leaf is unknown.
const MOST_CASES: u32 = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(u32);

impl Value {
    pub const UNKNOWN: Value = Value(0);
    pub const ZERO: Value = Value(1);
    pub const ONES: Value = Value(2);

    /// Its word, if it is [`Value::ZERO`] or [`Value::ONES`].
    fn as_fill(self) -> Option<u32> {
        match self {
            Value::ZERO => Some(0),
            Value::ONES => Some(u32::MAX),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Leaf {
    /// What is added to each word.
    pub base: Option<Symbol>,
    pub words: Table,
    /// All ones in the lanes for which that holds. The others are unknown, and their words are zero.
    pub known: Table,
}

impl Leaf {
    pub const UNKNOWN: Leaf = Leaf { base: None, words: Table::ZERO, known: Table::ZERO };

    pub fn exact(words: Table) -> Leaf {
        Leaf { base: None, words, known: Table::ONES }
    }

    pub fn is_exact(self) -> bool {
        self.base.is_none() && self.known == Table::ONES
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    Leaf(Leaf),
    /// The value where the condition fails, and where it holds.
    Choice(Condition, [Value; 2]),
}

/// What holds for a whole diagram.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    /// The latest of its symbols and conditions.
    pub birth: Birth,
    /// Whether it asks a condition that varies by lane.
    pub asks_lanes: bool,
    /// Whether it asks a condition that is the same in all waves.
    pub asks_workgroup: bool,
    /// Whether all its leaves are exact.
    pub is_exact: bool,
    /// Whether it is the same in all lanes of all waves.
    pub is_uniform: bool,
    /// Whether one of its symbols is [widened](Properties::is_widened).
    pub is_widened: bool,
    cases: u32,
}

type Outcomes = SmallVec<[(Condition, bool); 4]>;

/// The leaves of some values where the conditions have certain outcomes.
pub struct Case {
    pub outcomes: Outcomes,
    pub leaves: SmallVec<[Leaf; 8]>,
}

pub struct Values {
    pub tables: Tables,
    pub symbols: Symbols,
    nodes: Interner<Node>,
    summaries: Vec<Summary>,
    selections: HashMap<[Value; 4], Value>,
    /// The results of [`Values::mask_bounds`].
    bounds: HashMap<Value, [Value; 2]>,
    /// The results of [`Values::combine`].
    combinations: HashMap<([Value; 2], TruthTable), Value>,
}

impl Values {
    pub fn new(waves: usize, lanes: usize) -> Values {
        let (tables, symbols, nodes) = (Tables::new(waves, lanes), Symbols::default(), Interner::default());
        let mut values = Values {
            tables,
            symbols,
            nodes,
            summaries: Vec::with_capacity(Interner::<Node>::ROOM),
            selections: HashMap::new(),
            bounds: HashMap::new(),
            combinations: HashMap::new(),
        };
        let first = [Leaf::UNKNOWN, Leaf::exact(Table::ZERO), Leaf::exact(Table::ONES)].map(|leaf| values.leaf(leaf));
        assert_eq!(first, [Value::UNKNOWN, Value::ZERO, Value::ONES]);
        values
    }

    pub fn node(&self, value: Value) -> Node {
        *self.nodes.get(value.0)
    }

    pub fn summary(&self, value: Value) -> Summary {
        self.summaries[value.0 as usize]
    }

    pub fn as_leaf(&self, value: Value) -> Option<Leaf> {
        if let Node::Leaf(leaf) = self.node(value) { Some(leaf) } else { None }
    }

    pub fn is_uniform(&self, leaf: Leaf) -> bool {
        leaf.known == Table::ONES
            && self.tables.grain(leaf.words) == Grain::Workgroup
            && leaf.base.is_none_or(|base| self.symbols.properties(base).is_uniform)
    }

    pub fn leaf(&mut self, mut leaf: Leaf) -> Value {
        match leaf.known {
            Table::ZERO => leaf = Leaf::UNKNOWN,
            Table::ONES => {}
            known => leaf.words = self.tables.zip([leaf.words, known], |[word, known]| word & known),
        }
        let (number, is_new) = self.nodes.intern(Node::Leaf(leaf));
        if is_new {
            let birth = leaf.base.map_or(Birth::ENTRY, |base| self.symbols.properties(base).birth);
            let is_widened = leaf.base.is_some_and(|base| self.symbols.properties(base).is_widened);
            let (is_exact, is_uniform) = (leaf.is_exact(), self.is_uniform(leaf));
            self.summaries.push(Summary {
                birth,
                asks_lanes: false,
                asks_workgroup: false,
                is_exact,
                is_uniform,
                is_widened,
                cases: 1,
            });
        }
        Value(number)
    }

    pub fn exact(&mut self, words: Table) -> Value {
        self.leaf(Leaf::exact(words))
    }

    pub fn constant(&mut self, word: u32) -> Value {
        let words = self.tables.constant(word);
        self.exact(words)
    }

    pub fn symbol(&mut self, definition: Definition, properties: Properties) -> Value {
        let base = Some(self.symbols.symbol(definition, properties));
        self.leaf(Leaf { base, ..Leaf::exact(Table::ZERO) })
    }

    /// A symbol with these `bits` for some function of values that are all uniform.
    pub fn symbol_of(&mut self, definition: Definition, inputs: &[Value], bits: u32) -> Symbol {
        let summaries = inputs.iter().map(|&input| self.summary(input));
        let birth = summaries.clone().map(|summary| summary.birth).max().unwrap_or(Birth::ENTRY);
        let is_widened = summaries.clone().any(|summary| summary.is_widened);
        self.symbols.symbol(definition, Properties { birth, bits, is_uniform: true, is_widened })
    }

    /// The symbol that a condition is about, and those that it was computed from directly.
    pub fn compared_by(&self, condition: Condition) -> impl Iterator<Item = Symbol> {
        let symbol = self.symbols.interval(condition, true).map(|(symbol, _)| symbol);
        let is_result =
            |&it: &Symbol| matches!(self.symbols.definition(it), Definition::Result { .. } | Definition::LowBits(..));
        symbol.into_iter().chain(symbol.filter(is_result).into_iter().flat_map(|symbol| self.operands(symbol)))
    }

    /// The symbols that one was computed from directly.
    fn operands(&self, symbol: Symbol) -> SmallVec<[Symbol; 4]> {
        match *self.symbols.definition(symbol) {
            Definition::Result { ref inputs, .. } => inputs.iter().flat_map(|&it| self.bases(it)).collect(),
            Definition::Sum(a, b) => [a, b].into_iter().collect(),
            Definition::Product(whole, _) | Definition::LowBits(whole, _) => [whole].into_iter().collect(),
            _ => SmallVec::new(),
        }
    }

    /// The symbols of a value's leaves, each once.
    fn bases(&self, value: Value) -> SmallVec<[Symbol; 4]> {
        match self.node(value) {
            Node::Leaf(leaf) => leaf.base.into_iter().collect(),
            Node::Choice(_, sides) => {
                let [mut all, mut more] = sides.map(|side| self.bases(side));
                more.retain(|symbol| !all.contains(symbol));
                all.append(&mut more);
                all
            }
        }
    }

    /// Whether a symbol is one of `numbers`, or is computed from one in at most `steps` operations.
    fn follows_from(&self, symbol: Symbol, numbers: &HashSet<Symbol>, steps: u32) -> bool {
        numbers.contains(&symbol)
            || steps > 0 && self.operands(symbol).into_iter().any(|it| self.follows_from(it, numbers, steps - 1))
    }

    /// Whether a condition may be about a remainder of one of `numbers`: its low bits, or `n - n / 3 * 3`.
    pub fn tests_remainder_of(&self, condition: Condition, numbers: &HashSet<Symbol>) -> bool {
        const MOST_STEPS: u32 = 6;
        let Some((symbol, _)) = self.symbols.interval(condition, true) else { return false };
        let follows = |symbol: &Symbol| self.follows_from(*symbol, numbers, MOST_STEPS);
        match (self.symbols.whole_of(symbol), &self.operands(symbol)[..]) {
            (Some(whole), _) => follows(&whole),
            (None, pair @ [_, _]) => pair.iter().all(follows) && !pair.iter().all(|it| numbers.contains(it)),
            (None, _) => false,
        }
    }

    fn first_condition(&self, values: &[Value]) -> Option<Condition> {
        let mut first = None;
        for &value in values {
            if let Node::Choice(condition, _) = self.node(value)
                && first.is_none_or(|first| condition < first)
            {
                first = Some(condition);
            }
        }
        first
    }

    /// The value for one outcome of a condition that no earlier one of the value precedes.
    fn given(&self, value: Value, condition: Condition, outcome: bool) -> Value {
        match self.node(value) {
            Node::Choice(asked, sides) if asked == condition => sides[usize::from(outcome)],
            _ => value,
        }
    }

    /// The first of `sides` where `condition` fails, and the second where it holds.
    pub fn choice(&mut self, condition: Condition, sides: [Value; 2]) -> Value {
        if let Some(earlier) = self.first_condition(&sides).filter(|&earlier| earlier < condition) {
            let sides = [false, true].map(|outcome| {
                let sides = sides.map(|side| self.given(side, earlier, outcome));
                self.choice(condition, sides)
            });
            return self.choice(earlier, sides);
        }
        let sides = [self.given(sides[0], condition, false), self.given(sides[1], condition, true)];
        if sides[0] == sides[1] {
            return sides[0];
        }
        let ([a, b], varies) = (sides.map(|side| self.summary(side)), self.symbols.varies(condition));
        if a.cases + b.cases > MOST_CASES {
            return Value::UNKNOWN;
        }
        let (number, is_new) = self.nodes.intern(Node::Choice(condition, sides));
        if is_new {
            self.summaries.push(Summary {
                birth: self.symbols.birth(condition).max(a.birth).max(b.birth),
                asks_lanes: varies || a.asks_lanes || b.asks_lanes,
                asks_workgroup: !varies || a.asks_workgroup || b.asks_workgroup,
                is_exact: a.is_exact && b.is_exact,
                is_uniform: !varies && a.is_uniform && b.is_uniform,
                is_widened: self.symbols.is_widened(condition) || a.is_widened || b.is_widened,
                cases: a.cases + b.cases,
            });
        }
        Value(number)
    }

    /// The second of `sides` if `symbol` lies in `interval`, and else the first. The interval must leave some word out.
    pub fn choice_within(&mut self, symbol: Symbol, interval: Interval, sides: [Value; 2]) -> Value {
        let (condition, outcome) = match self.symbols.fields.get(&symbol) {
            Some(&BitField { base, offset, shift, width: width @ ..=BitField::WIDEST }) => {
                // Among the numbers of the field too, those in the interval follow each other, and may wrap around.
                let has = |number: u32| interval.contains(number % (1 << width));
                let after_edge =
                    |is_inside| (1..=1 << width).find(|&it| has(it - 1) != is_inside && has(it) == is_inside);
                let Some((first, end)) = after_edge(true).zip(after_edge(false)) else {
                    return sides[usize::from(has(0))];
                };
                let [first, end] = [first, end].map(|number| (number << shift).wrapping_sub(offset));
                self.symbols.low_bits_within(base, shift + width, [first, end.wrapping_sub(1)])
            }
            _ => self.symbols.within(symbol, interval),
        };
        self.choice(condition, if outcome { sides } else { [sides[1], sides[0]] })
    }

    /// The highest word that a value can be in any lane.
    pub fn highest(&self, value: Value) -> u32 {
        match self.node(value) {
            Node::Leaf(leaf) => self.highest_of(leaf),
            Node::Choice(_, [a, b]) => self.highest(a).max(self.highest(b)),
        }
    }

    pub fn highest_of(&self, leaf: Leaf) -> u32 {
        let of_base = leaf.base.map_or(0, |base| self.symbols.properties(base).bits);
        let offset = self.tables.words(leaf.words).iter().max().filter(|_| leaf.known == Table::ONES);
        offset.map_or(u32::MAX, |offset| offset.saturating_add(of_base))
    }

    /// The second of `sides` if a uniform leaf with a symbol is not zero, and else the first.
    pub fn choice_nonzero(&mut self, leaf: Leaf, sides: [Value; 2]) -> Option<Value> {
        let symbol = leaf.base.filter(|_| self.is_uniform(leaf))?;
        let zero = self.tables.word(leaf.words, 0, 0).wrapping_neg();
        Some(self.choice_within(symbol, Interval { first: zero, last: zero }.complement(), sides))
    }

    /// The second of `sides` in the lanes in which something unknown holds, and the first in the others.
    pub fn choice_by_lane(&mut self, definition: Definition, birth: Birth, sides: [Value; 2]) -> Value {
        let condition = self.symbols.condition(Meaning::InLane(definition, birth));
        self.choice(condition, sides)
    }

    /// Applies `at_leaves` to the leaves of `inputs` in each case.
    pub fn map(&mut self, inputs: &[Value], mut at_leaves: impl FnMut(&mut Values, &[Leaf]) -> Value) -> Value {
        let mut cases_left = 2 * MOST_CASES;
        self.map_within(inputs, &mut at_leaves, &mut cases_left).unwrap_or(Value::UNKNOWN)
    }

    fn map_within(
        &mut self,
        inputs: &[Value],
        at_leaves: &mut dyn FnMut(&mut Values, &[Leaf]) -> Value,
        cases_left: &mut u32,
    ) -> Option<Value> {
        let Some(condition) = self.first_condition(inputs) else {
            *cases_left = cases_left.checked_sub(1)?;
            let leaves: SmallVec<[Leaf; 8]> = inputs.iter().filter_map(|&input| self.as_leaf(input)).collect();
            return Some(at_leaves(self, &leaves));
        };
        let mut given = SmallVec::<[Value; 8]>::from_slice(inputs);
        let mut side = |outcome| {
            given.iter_mut().zip(inputs).for_each(|(given, &input)| *given = self.given(input, condition, outcome));
            self.map_within(&given, at_leaves, cases_left)
        };
        let sides = [side(false)?, side(true)?];
        Some(self.choice(condition, sides))
    }

    /// As [`Values::map`], for a function whose result `evident` can often give without asking further conditions.
    fn map_until<const N: usize>(
        &mut self,
        inputs: [Value; N],
        evident: &impl Fn([Value; N]) -> Option<Value>,
        at_leaves: &impl Fn(&mut Values, [Leaf; N]) -> Value,
        cases_left: &mut u32,
    ) -> Option<Value> {
        let known = evident(inputs);
        let Some(condition) = self.first_condition(&inputs).filter(|_| known.is_none()) else {
            *cases_left = cases_left.checked_sub(1)?;
            let leaves = inputs.map(|input| self.as_leaf(input).unwrap_or(Leaf::UNKNOWN));
            return known.or_else(|| Some(at_leaves(self, leaves)));
        };
        let mut side = |outcome| {
            self.map_until(inputs.map(|input| self.given(input, condition, outcome)), evident, at_leaves, cases_left)
        };
        let sides = [side(false)?, side(true)?];
        Some(self.choice(condition, sides))
    }

    /// Each case of `inputs`; `None` if there are too many.
    pub fn cases(&self, inputs: &[Value]) -> Option<Vec<Case>> {
        let mut cases = Vec::new();
        self.add_cases(inputs, &mut SmallVec::new(), &mut cases)?;
        Some(cases)
    }

    fn add_cases(&self, inputs: &[Value], outcomes: &mut Outcomes, cases: &mut Vec<Case>) -> Option<()> {
        let Some(condition) = self.first_condition(inputs) else {
            let leaves = inputs.iter().filter_map(|&input| self.as_leaf(input)).collect();
            cases.push(Case { outcomes: SmallVec::from_slice(outcomes), leaves });
            return Some(());
        };
        if cases.len() > 2 * MOST_CASES as usize {
            return None;
        }
        let mut given = SmallVec::<[Value; 8]>::from_slice(inputs);
        for outcome in [true, false] {
            given.iter_mut().zip(inputs).for_each(|(given, &input)| *given = self.given(input, condition, outcome));
            outcomes.push((condition, outcome));
            self.add_cases(&given, outcomes, cases)?;
            outcomes.pop();
        }
        Some(())
    }

    /// The value without the conditions whose outcome `decide` gives. It can give none that varies by lane.
    pub fn restrict(&mut self, value: Value, decide: &impl Fn(&Symbols, Condition) -> Option<bool>) -> Value {
        let Node::Choice(condition, sides) = self.node(value) else { return value };
        if !self.summary(value).asks_workgroup {
            return value;
        }
        if let Some(outcome) = decide(&self.symbols, condition) {
            return self.restrict(sides[usize::from(outcome)], decide);
        }
        let restricted = sides.map(|side| self.restrict(side, decide));
        if restricted == sides { value } else { self.choice(condition, restricted) }
    }

    /// `new` in the lanes in which `active` is all ones, and `old` in the others.
    pub fn blend(&mut self, active: Table, new: Leaf, mut old: Leaf) -> Value {
        match active {
            Table::ONES => return self.leaf(new),
            Table::ZERO => return self.leaf(old),
            _ => {}
        }
        let base = if new == Leaf::UNKNOWN { old.base } else { new.base };
        if old.base != base {
            old = Leaf::UNKNOWN;
        }
        let mut pick =
            |new, old| self.tables.zip([active, new, old], |[active, new, old]| new & active | old & !active);
        let known = if new.known == old.known { new.known } else { pick(new.known, old.known) };
        let words = pick(new.words, old.words);
        self.leaf(Leaf { base, words, known })
    }

    /// A vector register: `new` in the lanes of a mask with exact leaves, and `old` in the others.
    pub fn select_lanes(&mut self, [low, high]: [Value; 2], new: Value, old: Value) -> Value {
        let inputs = [low, if self.tables.lanes == 32 { low } else { high }, new, old];
        let evident = |[low, high, new, old]: [Value; 4]| match (low, high) {
            _ if new == old => Some(new),
            (Value::ONES, Value::ONES) => Some(new),
            (Value::ZERO, Value::ZERO) => Some(old),
            _ => None,
        };
        if let Some(known) = evident(inputs).or_else(|| self.selections.get(&inputs).copied()) {
            return known;
        }
        let at_leaves = |values: &mut Values, [low, high, new, old]: [Leaf; 4]| {
            let active = values.tables.spread_mask([low.words, high.words]);
            values.blend(active, new, old)
        };
        let selected = self.map_until(inputs, &evident, &at_leaves, &mut (2 * MOST_CASES)).unwrap_or(Value::UNKNOWN);
        self.selections.insert(inputs, selected);
        selected
    }

    /// A bitwise function of two halves of lane masks.
    pub fn combine_masks(&mut self, masks: [Value; 2], combine: impl Fn(u32, u32) -> u32) -> Value {
        self.combine(masks, TruthTable::of(combine))
    }

    /// The same for the function with this table.
    pub fn combine(&mut self, masks: [Value; 2], table: TruthTable) -> Value {
        let evident = |[a, b]: [Value; 2]| {
            // If the result depends on one mask alone: that, and the results for its bits clear and set.
            let (open, results) = match (a.as_fill(), b.as_fill()) {
                (Some(a), Some(b)) => (Value::ZERO, [table.apply(a, b); 2]),
                (Some(a), None) => (b, [table.apply(a, 0), table.apply(a, u32::MAX)]),
                (None, Some(b)) => (a, [table.apply(0, b), table.apply(u32::MAX, b)]),
                _ if a == b => (a, [table.apply(0, 0), table.apply(u32::MAX, u32::MAX)]),
                (None, None) => return None,
            };
            match results {
                [0, 0] => Some(Value::ZERO),
                [0, _] => Some(open),
                [_, 0] => None,
                _ => Some(Value::ONES),
            }
        };
        let are_exact = masks.iter().all(|&mask| self.summary(mask).is_exact);
        let evident = |masks| evident(masks).filter(|_| are_exact);
        if let Some(known) = evident(masks).or_else(|| self.combinations.get(&(masks, table)).copied()) {
            return known;
        }
        let at_leaves = |values: &mut Values, [a, b]: [Leaf; 2]| {
            if !a.is_exact() || !b.is_exact() {
                return Value::UNKNOWN;
            }
            let words = values.tables.zip([a.words, b.words], |[a, b]| table.apply(a, b));
            values.exact(words)
        };
        let combined = self.map_until(masks, &evident, &at_leaves, &mut (2 * MOST_CASES)).unwrap_or(Value::UNKNOWN);
        self.combinations.insert((masks, table), combined);
        combined
    }

    /// Half a lane mask with exact leaves: where `value` has others, its bits are an unknown condition of the lane.
    pub fn as_mask(&mut self, value: Value, definition: Definition, birth: Birth) -> Value {
        if self.summary(value).is_exact {
            return value;
        }
        let unknown = self.choice_by_lane(definition, birth, [Value::ZERO, Value::ONES]);
        let mask =
            self.map(&[value], |values, leaves| if leaves[0].is_exact() { values.leaf(leaves[0]) } else { unknown });
        if self.summary(mask).is_exact { mask } else { unknown }
    }

    /// The waves in which a scalar is not zero whatever the conditions are, and those in which it may be so.
    pub fn decided_waves(&mut self, value: Value) -> [WaveSet; 2] {
        self.mask_bounds(value).map(|bound| {
            let Some(leaf) = self.as_leaf(bound) else { return 0 };
            let set = waves_of(self.tables.all_waves()).filter(|&wave| self.tables.word(leaf.words, wave, 0) != 0);
            set.fold(0, |all, wave| all | 1 << wave)
        })
    }

    /// The bits that half a lane mask has for all outcomes of its conditions, and those that it has for some.
    fn mask_bounds(&mut self, mask: Value) -> [Value; 2] {
        let Node::Choice(_, sides) = self.node(mask) else {
            return if self.summary(mask).is_exact { [mask; 2] } else { [Value::ZERO, Value::ONES] };
        };
        if let Some(&known) = self.bounds.get(&mask) {
            return known;
        }
        let [[least_a, most_a], [least_b, most_b]] = sides.map(|side| self.mask_bounds(side));
        let bounds =
            [self.combine_masks([least_a, least_b], |a, b| a & b), self.combine_masks([most_a, most_b], |a, b| a | b)];
        self.bounds.insert(mask, bounds);
        bounds
    }
}
