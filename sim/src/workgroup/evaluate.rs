//! Computes the assignments of the slice. Every known word comes from the executor's ALU, run wave by wave.

use super::alu_cache;
use super::assignment::{Assignment, Input, Rule, is_exec, picks_bits, stem};
use super::operands::Operands;
use super::slice::Slice;
use super::symbols::{Birth, Definition, Properties, Site};
use super::tables::{Grain, Table};
use super::truth_table::TruthTable;
use super::values::{Case, Leaf, Value, Values};
use crate::alu::{AluOp, Registers};
use analysis::flow::{Graph, InstIndex};
use decoder::class::Arith;
use decoder::{Inst, Kind, Reg, Role, Target, Unit};
use hashbrown::HashMap;
use hashbrown::hash_map::Entry;
use smallvec::SmallVec;

pub type Inputs = SmallVec<[Value; 6]>;

/// What the ALU gave, by the instruction, its output and the words of its inputs.
type Executions = HashMap<(InstIndex, Reg, SmallVec<[Table; 8]>), Table>;

pub struct Evaluator<'a> {
    graph: &'a Graph,
    /// Where the ALU works. They keep nothing from one instruction to the next.
    pub registers: Registers,
    results: HashMap<(Site, Reg, Inputs), Value>,
    executions: Executions,
    /// Where the words of a result are gathered.
    words: Vec<u32>,
}

/// Puts one wave's words of a table into a register.
pub fn load(registers: &mut Registers, values: &Values, reg: Reg, words: Table, wave: usize) {
    if reg.is_vector() {
        values.tables.copy_row(words, wave, registers.vector_mut(reg));
    } else {
        registers.set_scalar(reg, values.tables.word(words, wave, 0));
    }
}

impl<'a> Evaluator<'a> {
    /// An evaluator for the assignments of `slice`.
    pub fn new(graph: &'a Graph, slice: &Slice) -> Evaluator<'a> {
        // An operand's other registers are read, if not followed.
        const WIDEST_OPERAND: u16 = 4;
        let count = |is_in_file: fn(Reg) -> bool, first: Reg| {
            slice
                .registers
                .iter()
                .filter(|&&reg| is_in_file(reg))
                .map(|reg| reg.0 - first.0 + WIDEST_OPERAND)
                .max()
                .unwrap_or(0)
        };
        let (vgprs, agprs) = (count(Reg::is_vgpr, Reg::VGPR0), count(Reg::is_agpr, Reg::AGPR0));
        let registers = Registers::new(&graph.target, vgprs, agprs);
        // To grow the tables step by step would cost as much as to fill them.
        let expected = slice.len();
        Evaluator {
            graph,
            registers,
            results: HashMap::with_capacity(expected / 2),
            executions: HashMap::with_capacity(expected / 4),
            words: Vec::new(),
        }
    }

    /// The result of an assignment in all lanes, before EXEC picks those that get it.
    pub fn evaluate(&mut self, values: &mut Values, site: Site, assignment: &Assignment, inputs: Inputs) -> Value {
        if assignment.is_made_from_data(|place| inputs[place] == Value::UNKNOWN) {
            return Value::UNKNOWN;
        }
        // Most of a slice saves, switches and restores EXEC.
        let truth_table = *assignment.truth_table.get_or_init(|| self.truth_table(site.index, assignment));
        if let Some(result) = combined(values, truth_table, &inputs) {
            return result;
        }
        let entry = match self.results.entry((site, assignment.output, inputs)) {
            Entry::Occupied(known) => return *known.get(),
            Entry::Vacant(entry) => entry,
        };
        let (inst, target) = (&self.graph.insts[site.index], &self.graph.target);
        // A load is only named, so the ALU has no part in it.
        let prepare = || (assignment.rule != Rule::ScalarLoad).then(|| alu_cache::prepared(inst, target))?;
        let op = assignment.op.get_or_init(prepare).as_deref();
        let (registers, executions, words) = (&mut self.registers, &mut self.executions, &mut self.words);
        let mut step = Step { target, inst, op, assignment, site, registers, executions, words };
        let result = step.evaluate(values, Inputs::from_slice(&entry.key().2));
        *entry.insert(result)
    }

    fn truth_table(&mut self, index: InstIndex, assignment: &Assignment) -> Option<TruthTable> {
        let (inst, target) = (&self.graph.insts[index], &self.graph.target);
        let op = assignment.combines_masks(target, inst).then(|| alu_cache::prepared(inst, target))??;
        Some(TruthTable::of(|a, b| {
            assignment.inputs.iter().zip([a, b]).for_each(|(input, word)| self.registers.set_scalar(input.reg, word));
            op.execute(&mut self.registers);
            self.registers.scalar(assignment.output)
        }))
    }
}

/// One assignment as some waves execute it.
struct Step<'a> {
    target: &'a Target,
    inst: &'a Inst,
    op: Option<&'a AluOp>,
    assignment: &'a Assignment,
    site: Site,
    registers: &'a mut Registers,
    executions: &'a mut Executions,
    words: &'a mut Vec<u32>,
}

impl Step<'_> {
    fn birth(&self) -> Birth {
        Birth::in_block(self.site.block)
    }

    fn evaluate(&mut self, values: &mut Values, mut inputs: Inputs) -> Value {
        let rule = self.assignment.rule;
        if self.op.is_none() && rule != Rule::ScalarLoad {
            return Value::UNKNOWN;
        }
        let is_even = |leaf: Leaf| values.tables.finest([leaf.words, leaf.known]) < Grain::Lane;
        if rule == Rule::ReadFirstLane && values.as_leaf(inputs[0]).is_some_and(is_even) {
            return inputs[0];
        }
        if let Some(named) = self.named_selection(values, &inputs) {
            return named;
        }
        self.prepare(values, &mut inputs);
        if let Some(result) = combined(values, self.assignment.truth_table.get().copied().flatten(), &inputs) {
            return result;
        }
        if rule == Rule::LaneMask {
            let sides = [Value::ZERO, Value::ONES];
            inputs.push(values.choice_by_lane(Definition::At(self.site, u16::MAX), self.birth(), sides));
        }
        let result = values.map(&inputs, |values, leaves| match rule {
            Rule::Unknown => Value::UNKNOWN,
            Rule::ScalarLoad => self.named(values, leaves, self.assignment.output, u32::MAX),
            Rule::Scalar | Rule::Bitwise | Rule::Lanewise => self.word(values, leaves),
            Rule::LaneMask => self.lane_mask(values, &leaves[..leaves.len() - 1], leaves[leaves.len() - 1].words),
            Rule::CrossLane | Rule::ReadFirstLane | Rule::ReadLane | Rule::WriteLane => self.moved(values, leaves),
        });
        // A bound that an unknown test has rounded up or not. As one word, it has the same facts on the paths for both.
        let is_sum =
            rule == Rule::Scalar && self.assignment.arith == Some(Arith::Add) && !self.assignment.feeds_address;
        let summary = values.summary(result);
        if is_sum
            && summary.asks_workgroup
            && !summary.is_exact
            && inputs.iter().all(|&it| values.summary(it).is_uniform)
        {
            let highest = values.highest(result);
            return self.named_whole(values, &inputs, highest);
        }
        result
    }

    /// One symbol for the result in all cases of some uniform inputs, which is no more than `highest`.
    fn named_whole(&self, values: &mut Values, inputs: &Inputs, highest: u32) -> Value {
        let (words, output) = (self.inst.words().into(), self.assignment.output);
        let definition = Definition::Result { words, output, inputs: inputs[..].into() };
        let base = Some(values.symbol_of(definition, inputs, bits_up_to(highest)));
        values.leaf(Leaf { base, ..Leaf::exact(Table::ZERO) })
    }

    /// A choice between unknown words that is the same in all lanes is one more unknown word: a clamp of a loop's bound, or
    /// a step of a division. Case by case, the quotient of a quotient would have too many.
    fn named_selection(&self, values: &mut Values, inputs: &Inputs) -> Option<Value> {
        let Assignment { rule, arith: Some(Arith::Select), inputs: sources, feeds_address, .. } = self.assignment
        else {
            return None;
        };
        let with_role = |is_selector: bool| {
            let has_role = move |source: &Input| (source.reg == Reg::SCC || source.role == Role::MaskIn) == is_selector;
            sources.iter().zip(inputs).filter(move |(source, _)| has_role(source)).map(|(_, &value)| value)
        };
        let is_uniform = inputs.iter().all(|&value| values.summary(value).is_uniform);
        let is_decided = with_role(true).all(|value| values.as_leaf(value).is_some_and(Leaf::is_exact));
        if !is_uniform || is_decided || with_role(false).all(|value| values.summary(value).is_exact) {
            return None;
        }
        let picks_for_all_lanes = || {
            let is_fill = |case: &Case| {
                let is_all = |words| case.leaves.iter().all(|&half| half == Leaf::exact(words));
                is_all(Table::ZERO) || is_all(Table::ONES)
            };
            values.cases(&Inputs::from_iter(with_role(true))).is_some_and(|cases| cases.iter().all(is_fill))
        };
        // Addresses keep their cases, in which they can be compared.
        if *rule != Rule::Bitwise && (*rule != Rule::Lanewise || *feeds_address || !picks_for_all_lanes()) {
            return None;
        }
        // A side that is a constant is no input.
        let sides = with_role(false).map(|side| values.highest(side));
        let highest = sides.max().filter(|_| with_role(false).count() == 2).unwrap_or(u32::MAX);
        Some(self.named_whole(values, inputs, highest))
    }

    /// A condition of the lane means something only where a lane depends on nothing but its own bits and words. This
    /// makes lane masks of the inputs that are used so, and forgets such conditions in the others.
    fn prepare(&self, values: &mut Values, inputs: &mut Inputs) {
        let Assignment { rule, output, inputs: sources, .. } = self.assignment;
        let words = || sources.iter().zip(inputs.iter()).filter(|(source, _)| source.reg != Reg::SCC);
        let keeps_halves = self.assignment.keeps_halves(self.target);
        let has_mask = words().any(|(source, &value)| is_exec(source.reg) || values.summary(value).asks_lanes);
        let works_on_masks = *rule == Rule::Bitwise && keeps_halves && (has_mask || is_exec(*output));
        let is_lanewise = matches!(rule, Rule::Lanewise | Rule::LaneMask);
        for (source, value) in sources.iter().zip(inputs) {
            if source.reg != Reg::SCC && works_on_masks || is_lanewise && source.role == Role::MaskIn {
                *value = values.as_mask(*value, Definition::At(self.site, source.role as u16), self.birth());
            } else if values.summary(*value).asks_lanes && !(is_lanewise && source.reg.is_vector()) {
                *value = Value::UNKNOWN;
            } else if source.reg == Reg::SCC && *rule == Rule::Bitwise {
                *value = as_flag(values, *value);
            }
        }
    }

    /// Runs the ALU with `words` in the inputs, and gives the words of the output.
    fn execute(&mut self, values: &mut Values, words: &[Table]) -> Table {
        let (tables, output) = (&values.tables, self.assignment.output);
        // The cases of a value, and the trips of a loop, often differ only in what is unknown.
        let entry = match self.executions.entry((self.site.index, output, SmallVec::from_slice(words))) {
            Entry::Occupied(known) => return *known.get(),
            Entry::Vacant(entry) => entry,
        };
        let is_alike = tables.finest(words.iter().copied()) == Grain::Workgroup;
        // Where all waves get one word, the table has only that.
        let waves = if is_alike && !output.is_vector() { 1 } else { tables.waves };
        let result = &mut *self.words;
        result.clear();
        result.reserve(waves * tables.lanes);
        for wave in 0..waves {
            if wave == 0 || !is_alike {
                self.registers.set_pair(Reg::EXEC_LO, self.registers.all_lanes());
                // An instruction may have turned VGPR indexing on.
                self.registers.mode = crate::alu::FloatMode::DEFAULT.0;
                for (input, &words) in self.assignment.inputs.iter().zip(words) {
                    load(self.registers, values, input.reg, words, wave);
                }
                self.op.inspect(|op| op.execute(self.registers));
            }
            if output.is_vector() {
                result.extend_from_slice(&self.registers.vector(output).0[..tables.lanes]);
            } else {
                result.push(self.registers.scalar(output));
            }
        }
        *entry.insert(values.tables.intern(result))
    }

    fn execute_on(&mut self, values: &mut Values, leaves: &[Leaf]) -> Table {
        self.execute(values, &leaves.iter().map(|leaf| leaf.words).collect::<SmallVec<[Table; 8]>>())
    }

    /// What the properties of a result are, if it is a function of these leaves alone and they have no unknown lanes.
    fn definition(&self, values: &mut Values, leaves: &[Leaf], output: Reg) -> Option<(Definition, Properties)> {
        let mut properties = Properties::uniform(Birth::ENTRY);
        for leaf in leaves {
            if leaf.known != Table::ONES || values.tables.grain(leaf.words) == Grain::Lane {
                return None;
            }
            properties.is_uniform &= values.is_uniform(*leaf);
            properties = leaf.base.map_or(properties, |base| properties.and(values.symbols.properties(base)));
        }
        let inputs = leaves.iter().map(|&leaf| values.leaf(leaf)).collect();
        Some((Definition::Result { words: self.inst.words().into(), output, inputs }, properties))
    }

    /// A symbol for the result, if that is the same in all lanes of all waves.
    fn named(&self, values: &mut Values, leaves: &[Leaf], output: Reg, bits: u32) -> Value {
        let counts_lanes = matches!(self.inst.kind(), Kind::Arith(Arith::LaneCountLow | Arith::LaneCountHigh));
        let reads_mask = self.assignment.inputs.iter().any(|input| input.role == Role::MaskIn);
        if counts_lanes || reads_mask || !leaves.iter().all(|&leaf| values.is_uniform(leaf)) {
            return Value::UNKNOWN;
        }
        let found = self.definition(values, leaves, output);
        found.map_or(Value::UNKNOWN, |(definition, properties)| {
            values.symbol(definition, Properties { bits, ..properties })
        })
    }

    /// The result of a scalar or a lanewise operation.
    fn word(&mut self, values: &mut Values, leaves: &[Leaf]) -> Value {
        let (operands, output) =
            (Operands { inst: self.inst, assignment: self.assignment, leaves }, self.assignment.output);
        if leaves.iter().all(|leaf| leaf.is_exact()) {
            let words = self.execute_on(values, leaves);
            return values.exact(words);
        }
        let special = match self.assignment.arith {
            Some(Arith::Select) => self.selected(values, &operands),
            Some(Arith::Compare(relation)) => operands.compare(values, relation),
            _ => None,
        };
        if let Some(result) = special {
            return result;
        }
        let known = known_in_all(values, leaves);
        let has_symbols = leaves.iter().any(|leaf| leaf.base.is_some());
        if known != Table::ZERO
            && let Some(base) = if has_symbols { operands.linear_base(values) } else { Some(None) }
        {
            let words = self.execute_on(values, leaves);
            return values.leaf(Leaf { base, words, known });
        }
        let result = if output == Reg::SCC {
            self.named(values, leaves, output, 1)
        } else {
            self.with_known_bits(values, leaves).unwrap_or_else(|| {
                let bits = bits_up_to(operands.highest_result(values));
                self.named(values, leaves, output, bits)
            })
        };
        let is_bare = |leaf: &Leaf| leaf.words == Table::ZERO && values.is_uniform(*leaf);
        if let Some(part) = values.as_leaf(result).filter(is_bare).and_then(|leaf| leaf.base)
            && let Some(field) = operands.bit_field(values)
        {
            values.symbols.fields.insert(part, field);
        }
        if let Some(part) = values.as_leaf(result).and_then(|leaf| leaf.base)
            && let Some(whole) = leaves.iter().find_map(|leaf| leaf.base)
            && picks_bits(self.inst)
        {
            values.symbols.note_bits_of(part, whole);
        }
        result
    }

    /// The result of `s_cselect` or `v_cndmask`, which needs nothing of the source that it leaves.
    fn selected(&mut self, values: &mut Values, operands: &Operands) -> Option<Value> {
        let (active, [on, off]) = if self.inst.is_valu() {
            let mut halves = operands.in_role(Role::MaskIn).map(|leaf| leaf.words);
            let halves = [halves.next()?, halves.next().unwrap_or(Table::ZERO)];
            (values.tables.spread_mask(halves), [Role::Src1, Role::Src0])
        } else {
            let mut inputs = self.assignment.inputs.iter().zip(operands.leaves);
            let (_, scc) = inputs.find(|(input, leaf)| input.reg == Reg::SCC && leaf.is_exact())?;
            (values.tables.zip([scc.words], |[scc]| scc.wrapping_neg()), [Role::Src0, Role::Src1])
        };
        let words = self.execute_on(values, operands.leaves);
        let side = |role| Leaf { words, ..operands.in_role(role).next().unwrap_or(Leaf::exact(words)) };
        Some(values.blend(active, side(on), side(off)))
    }

    /// The result of a scalar operation that only moves and masks bits. It is computed with all unknown bits clear, and
    /// with all set: the bits that come out the same are known. Descriptors are put together like this.
    fn with_known_bits(&mut self, values: &mut Values, leaves: &[Leaf]) -> Option<Value> {
        let unknown = || self.assignment.inputs.iter().zip(leaves).filter(|(_, leaf)| !leaf.is_exact());
        let moves_bits = match stem(self.inst) {
            _ if self.inst.unit() != Unit::Salu => false,
            _ if matches!(self.assignment.arith, Some(Arith::And | Arith::Or)) => true,
            "pack" => true,
            "lshl" | "lshr" | "bfe" => unknown().all(|(input, _)| input.role == Role::Src0),
            "bitset0" | "bitset1" => unknown().all(|(input, _)| input.role == Role::Dst),
            _ => false,
        };
        if !moves_bits {
            return None;
        }
        let [clear, set] = [0, u32::MAX].map(|fill| {
            let filled = |leaf: &Leaf| {
                let properties = leaf.base.map(|base| values.symbols.properties(base));
                values.tables.zip([leaf.words, leaf.known], |[word, known]| {
                    let unknown = !known | properties.map_or(0, |properties| properties.unknown_bits(word));
                    word & !unknown | fill & unknown
                })
            };
            let words: SmallVec<[Table; 8]> = leaves.iter().map(filled).collect();
            self.execute(values, &words)
        });
        let differences = values.tables.zip([clear, set], |[clear, set]| clear ^ set);
        let bits = values.tables.words(differences).iter().fold(0, |all, word| all | word);
        if bits == u32::MAX {
            return None;
        }
        let at_site = Properties { is_uniform: false, ..Properties::uniform(self.birth()) };
        let found = self.definition(values, leaves, self.assignment.output);
        let (definition, properties) = found.unwrap_or((Definition::At(self.site, self.assignment.output.0), at_site));
        let base = (bits != 0).then(|| values.symbols.symbol(definition, Properties { bits, ..properties }));
        let words = values.tables.zip([clear], |[word]| word & !bits);
        Some(values.leaf(Leaf { base, ..Leaf::exact(words) }))
    }

    /// Half the mask of a compare or a carry. Lanes with unknown inputs get their bit from `fill`.
    fn lane_mask(&mut self, values: &mut Values, leaves: &[Leaf], fill: Table) -> Value {
        if leaves.iter().any(|leaf| leaf.base.is_some()) {
            let outcome = self.named(values, leaves, Reg::VCC_LO, 1);
            let uniform =
                values.as_leaf(outcome).and_then(|leaf| values.choice_nonzero(leaf, [Value::ZERO, Value::ONES]));
            return uniform.unwrap_or_else(|| values.exact(fill));
        }
        let (known, shift) = (known_in_all(values, leaves), 32 * self.assignment.part);
        if known == Table::ZERO {
            return values.exact(fill);
        }
        let known = values.tables.build(Grain::Wave, |tables, wave, _| (tables.set_lanes(known, wave) >> shift) as u32);
        let bits = self.execute_on(values, leaves);
        let words = values.tables.zip([bits, known, fill], |[bits, known, fill]| bits & known | fill & !known);
        values.exact(words)
    }

    /// The result of moving words between lanes. A lane is known if it comes out the same whether the unknown words
    /// are zero or all ones.
    fn moved(&mut self, values: &mut Values, leaves: &[Leaf]) -> Value {
        let rule = self.assignment.rule;
        let only_keeps_result = matches!(self.inst.kind(), Kind::Arith(_) | Kind::PermLane | Kind::PermLaneSwap);
        let is_only_moved = |role| match rule {
            Rule::CrossLane => role == Role::Dst && only_keeps_result && self.assignment.output.is_vector(),
            _ => matches!(role, Role::Src0 | Role::Dst),
        };
        if self.assignment.inputs.iter().zip(leaves).any(|(input, leaf)| !leaf.is_exact() && !is_only_moved(input.role))
        {
            return Value::UNKNOWN;
        }
        let reads_one_lane = matches!(rule, Rule::ReadFirstLane | Rule::ReadLane);
        let base = leaves.iter().find_map(|leaf| leaf.base).filter(|_| reads_one_lane);
        let [clear, set] = [0, u32::MAX].map(|fill| {
            let filled = |leaf: &Leaf| {
                let known = if leaf.base.is_none() || reads_one_lane { leaf.known } else { Table::ZERO };
                values.tables.zip([leaf.words, known], |[word, known]| word & known | fill & !known)
            };
            let words: SmallVec<[Table; 8]> = leaves.iter().map(filled).collect();
            self.execute(values, &words)
        });
        let known = values.tables.zip([clear, set], |[clear, set]| u32::from(clear == set).wrapping_neg());
        values.leaf(Leaf { base, words: clear, known })
    }
}

/// The result of a bitwise function with this table, if its one or two inputs are exact. That needs no ALU.
fn combined(values: &mut Values, table: Option<TruthTable>, inputs: &Inputs) -> Option<Value> {
    let table = table.filter(|_| inputs.iter().all(|&input| values.summary(input).is_exact))?;
    Some(values.combine([inputs[0], inputs[inputs.len() - 1]], table))
}

/// The bits that the words up to `highest` may have. A symbol has at least one.
fn bits_up_to(highest: u32) -> u32 {
    u32::MAX >> (highest | 1).leading_zeros()
}

/// The lanes in which all the leaves are known.
fn known_in_all(values: &mut Values, leaves: &[Leaf]) -> Table {
    leaves.iter().fold(Table::ONES, |all, leaf| match (all, leaf.known) {
        (Table::ONES, known) | (known, Table::ONES) => known,
        (Table::ZERO, _) | (_, Table::ZERO) => Table::ZERO,
        both => values.tables.zip(both.into(), |[a, b]| a & b),
    })
}

/// SCC with a condition in the place of each symbol that is the same in all waves.
pub fn as_flag(values: &mut Values, scc: Value) -> Value {
    if values.summary(scc).is_exact {
        return scc;
    }
    let sides = [Value::ZERO, values.constant(1)];
    values
        .map(&[scc], |values, leaves| values.choice_nonzero(leaves[0], sides).unwrap_or_else(|| values.leaf(leaves[0])))
}
