//! Writes a kernel as LLVM IR, in the syntax that LLVM 15 and later read.

use super::kernel::{Element, Kernel, Mark, Space, Step, Sync, UNIFORM, VARIABLES, Value, Width};
use super::operations::CALLEE;
use super::{ALL_ITEMS, ITEMS, OWN_BYTES, RESULTS, SHARED, bytes_of, factor, input_word};
use hashbrown::{HashMap, HashSet};
use regex_lite::{Captures, Regex};
use std::collections::BTreeSet;
use std::fmt;
use std::sync::LazyLock;

static NAME: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"%([\w.]+)").expect("the pattern is valid"));

struct Printer {
    lines: Vec<String>,
    /// What each variable holds now.
    variables: [String; VARIABLES],
    block: String,
    names: u32,
}

impl fmt::Display for Sync {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.scope {
            "" => f.write_str(self.order),
            scope => write!(f, "syncscope(\"{scope}\") {}", self.order),
        }
    }
}

/// What stands before the type of a load or store, and what follows its pointer.
fn marks(mark: Mark, width: Width) -> (&'static str, String) {
    let align = format!(", align {}", width.bytes());
    match mark {
        Mark::Plain => ("", align),
        Mark::Volatile => ("volatile ", align),
        Mark::Nontemporal => ("", align + ", !nontemporal !0"),
        Mark::Atomic(sync) => ("atomic ", format!(" {sync}{align}")),
    }
}

fn type_of(width: Width) -> String {
    match width {
        Width::Words(count @ 2..) => format!("<{count} x i32>"),
        _ => format!("i{}", 8 * width.bytes()),
    }
}

impl Printer {
    fn name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    /// Writes an instruction, and gives the name of its result.
    fn define(&mut self, inst: impl fmt::Display) -> String {
        let name = self.name("%v");
        self.lines.push(format!("{name} = {inst}"));
        name
    }

    fn value(&self, value: Value) -> String {
        match value {
            Value::Variable(variable) => self.variables[variable].clone(),
            Value::Constant(constant) => (constant as i32).to_string(),
        }
    }

    fn label(&mut self, block: &str) {
        self.lines.push(format!("{block}:"));
        self.block = block.to_owned();
    }

    /// A pointer, with its type, to an element of the array at `base`.
    fn element(&mut self, element: &str, space: u8, base: &str, index: &str) -> String {
        let pointer = self.define(format!("getelementptr {element}, ptr addrspace({space}) {base}, i32 {index}"));
        format!("ptr addrspace({space}) {pointer}")
    }

    fn pointer(&mut self, place: Element) -> String {
        let index = self.value(place.index);
        let (space, base) = match place.space {
            Space::Input => (1, "%in"),
            Space::Constant => (4, "@table"),
            Space::Global => (1, "%global"),
            Space::Lds => (3, "%lds"),
            Space::Private => (5, "%private"),
            Space::GlobalOrLds | Space::GlobalOrPrivate => {
                let other = if place.space == Space::GlobalOrLds { Space::Lds } else { Space::Private };
                let [other, global] = [other, Space::Global].map(|space| {
                    let pointer = self.pointer(Element { space, ..place });
                    self.define(format!("addrspacecast {pointer} to ptr"))
                });
                let bit = self.define(format!("and i32 {index}, 256"));
                let test = self.define(format!("icmp ne i32 {bit}, 0"));
                return format!("ptr {}", self.define(format!("select i1 {test}, ptr {other}, ptr {global}")));
            }
        };
        let index = self.define(format!("and i32 {index}, {}", bytes_of(place.space) as u32 / place.width.bytes() - 1));
        self.element(&type_of(place.width), space, base, &index)
    }

    fn load(&mut self, place: Element, mark: Mark, old: &str) -> String {
        let (pointer, (before, after), kind) = (self.pointer(place), marks(mark, place.width), type_of(place.width));
        let loaded = self.define(format!("load {before}{kind}, {pointer}{after}"));
        match place.width {
            Width::Byte | Width::Short => self.define(format!("zext {kind} {loaded} to i32")),
            Width::HighHalf => {
                let halves = self.define(format!("bitcast i32 {old} to <2 x i16>"));
                let halves = self.define(format!("insertelement <2 x i16> {halves}, i16 {loaded}, i32 1"));
                self.define(format!("bitcast <2 x i16> {halves} to i32"))
            }
            Width::Words(1) => loaded,
            Width::Words(count) => {
                let first = self.define(format!("extractelement {kind} {loaded}, i32 0"));
                (1..count).fold(first, |sum, number| {
                    let word = self.define(format!("extractelement {kind} {loaded}, i32 {number}"));
                    let weighted = self.define(format!("mul i32 {sum}, 3"));
                    self.define(format!("add i32 {weighted}, {word}"))
                })
            }
        }
    }

    fn store(&mut self, place: Element, mark: Mark, value: String) {
        let (pointer, (before, after), kind) = (self.pointer(place), marks(mark, place.width), type_of(place.width));
        let data = match place.width {
            Width::Byte | Width::Short => self.define(format!("trunc i32 {value} to {kind}")),
            Width::HighHalf => {
                let high = self.define(format!("lshr i32 {value}, 16"));
                self.define(format!("trunc i32 {high} to i16"))
            }
            Width::Words(1) => value,
            Width::Words(count) => (0..count).fold("poison".to_owned(), |words, number| {
                let word = self.define(format!("add i32 {value}, {number}"));
                self.define(format!("insertelement {kind} {words}, i32 {word}, i32 {number}"))
            }),
        };
        self.lines.push(format!("store {before}{kind} {data}, {pointer}{after}"));
    }

    fn compute(&mut self, ir: &str, sources: [Value; 3]) -> String {
        let known = [("IN", "%in".to_owned()), ("ITEM", "%item".to_owned())];
        let mut names =
            HashMap::<_, _>::from_iter(["a", "b", "c"].into_iter().zip(sources.map(|it| self.value(it))).chain(known));
        let mut result = String::new();
        for line in ir.split("; ") {
            let (name, inst) = line.split_once(" = ").unwrap_or(("%", line));
            result = self.define(NAME.replace_all(inst, |found: &Captures| names[&found[1]].clone()));
            names.insert(&name[1..], result.clone());
        }
        result
    }

    fn barrier(&mut self) {
        let fence = |order| format!("fence {}", Sync { scope: "workgroup", order });
        self.lines.extend([fence("release"), "call void @llvm.amdgcn.s.barrier()".to_owned(), fence("acquire")]);
    }

    fn branch(&mut self, test: [Value; 2], arms: &[Vec<Step>; 2]) {
        let test = self.define(format!("icmp ult i32 {}, {}", self.value(test[0]), self.value(test[1])));
        let ([then, otherwise, join], before) =
            (["then", "else", "join"].map(|it| self.name(it)), self.variables.clone());
        self.lines.push(format!("br i1 {test}, label %{then}, label %{otherwise}"));
        let [(first, first_end), (second, second_end)] =
            [(then, &arms[0]), (otherwise, &arms[1])].map(|(block, arm)| {
                self.label(&block);
                arm.iter().for_each(|step| self.step(step));
                self.lines.push(format!("br label %{join}"));
                (std::mem::replace(&mut self.variables, before.clone()), self.block.clone())
            });
        self.label(&join);
        for (variable, (first, second)) in first.iter().zip(&second).enumerate().filter(|(_, (a, b))| a != b) {
            self.variables[variable] =
                self.define(format!("phi i32 [{first}, %{first_end}], [{second}, %{second_end}]"));
        }
    }

    fn repeat(&mut self, turns: Value, body: &[Step]) {
        let last = self.define(format!("and i32 {}, 3", self.value(turns)));
        let (head, exit, entry) = (self.name("loop"), self.name("exit"), self.block.clone());
        self.lines.push(format!("br label %{head}"));
        self.label(&head);
        // Each phi gets its second half once the body is written.
        let (phis, turn) = (self.lines.len(), self.define(format!("phi i32 [0, %{entry}]")));
        let changed = Vec::from_iter((0..VARIABLES).filter(|&it| body.iter().any(|step| step.assigns(it))));
        for &variable in &changed {
            self.variables[variable] = self.define(format!("phi i32 [{}, %{entry}]", self.variables[variable]));
        }
        body.iter().for_each(|step| self.step(step));
        let (next, test) =
            (self.define(format!("add i32 {turn}, 1")), self.define(format!("icmp ult i32 {turn}, {last}")));
        let values = [&next].into_iter().chain(changed.iter().map(|&variable| &self.variables[variable]));
        self.lines[phis..]
            .iter_mut()
            .zip(values)
            .for_each(|(phi, value)| *phi += &format!(", [{value}, %{}]", self.block));
        self.lines.push(format!("br i1 {test}, label %{head}, label %{exit}"));
        self.label(&exit);
    }

    fn step(&mut self, step: &Step) {
        match *step {
            Step::Compute { to, operation, sources } => self.variables[to] = self.compute(operation.ir, sources),
            Step::Load { to, place, mark } => self.variables[to] = self.load(place, mark, &self.variables[to].clone()),
            Step::Store { value, place, mark } => self.store(place, mark, self.value(value)),
            Step::Atomic { to, update: &(name, _), value, place, sync } => {
                let (pointer, value) = (self.pointer(place), self.value(value));
                let old = if name == "cmpxchg" {
                    let pair = self.define(format!("cmpxchg {pointer}, i32 0, i32 {value} {sync} monotonic"));
                    self.define(format!("extractvalue {{i32, i1}} {pair}, 0"))
                } else {
                    self.define(format!("atomicrmw {name} {pointer}, i32 {value} {sync}"))
                };
                to.inspect(|&to| self.variables[to] = old);
            }
            Step::Fence(sync) => self.lines.push(format!("fence {sync}")),
            Step::If { test, ref arms } => self.branch(test, arms),
            Step::Loop { turns, ref body } => self.repeat(turns, body),
            Step::Exchange { to, space, value, partner, adds, ref body } => {
                let (space, base) = if space == Space::Lds { (3, "@shared") } else { (1, "%shared") };
                let partner = self.define(format!("and i32 {}, {}", self.value(partner), ITEMS - 1));
                let [own, other] = ["%item", &partner].map(|index| self.element("i32", space, base, index));
                let value = self.value(value);
                self.lines.push(format!("store i32 {value}, {own}"));
                self.barrier();
                if adds {
                    self.define(format!("atomicrmw add {other}, i32 {value} syncscope(\"workgroup\") monotonic"));
                }
                body.iter().for_each(|step| self.step(step));
                if adds {
                    self.barrier();
                    self.variables[to] = self.define(format!("load i32, {own}"));
                } else {
                    self.variables[to] = self.define(format!("load i32, {other}"));
                    self.barrier();
                }
            }
            Step::Copy { to, index, ref body } => {
                let from = self.pointer(Element { space: Space::Input, width: Width::Words(1), index });
                // The pointer is that of the wave's first lane, and each lane writes its own word after it.
                let first = self.define("and i32 %item, -64");
                let [wave, own] = [&first, "%item"].map(|index| self.element("i32", 3, "@copied", index));
                self.lines.push(format!("call void @llvm.amdgcn.global.load.lds({from}, {wave}, i32 4, i32 0, i32 0)"));
                body.iter().for_each(|step| self.step(step));
                self.variables[to] = self.define(format!("load i32, {own}"));
                // Nothing else keeps the next copy from overtaking that load.
                self.lines.push("fence syncscope(\"workgroup\") acq_rel".to_owned());
            }
        }
    }
}

/// The lines with an effect, and those that they need.
fn needed(lines: &[String]) -> Vec<&String> {
    let has_effect =
        |line: &str| !line.starts_with('%') || ["volatile", "atomic", "cmpxchg"].iter().any(|it| line.contains(it));
    let definitions =
        HashMap::<_, _>::from_iter(lines.iter().filter_map(|line| Some((line.split_once(" = ")?.0, line))));
    let (mut open, mut seen) = (Vec::from_iter(lines.iter().filter(|line| has_effect(line))), HashSet::new());
    while let Some(line) = open.pop() {
        let new = NAME.find_iter(line).map(|name| name.as_str()).filter(|&name| seen.insert(name));
        open.extend(new.filter_map(|name| definitions.get(name)));
    }
    let is_used = |line: &str| line.split_once(" = ").is_some_and(|(name, _)| seen.contains(name));
    lines.iter().filter(|line| has_effect(line) || is_used(line)).collect()
}

/// The declaration of the intrinsic that a line calls.
fn declaration(line: &str) -> Option<String> {
    let (start, arguments) = line.split_once("call ").filter(|_| line.contains("@llvm."))?.1.split_once('(')?;
    let types = arguments.split(", ").filter_map(|argument| Some(argument.rsplit_once(' ')?.0));
    Some(format!("declare {start}({})\n", Vec::from_iter(types).join(", ")))
}

impl Kernel {
    fn lines(&self) -> Vec<String> {
        let variables = std::array::from_fn(|variable| format!("%start{variable}"));
        let mut printer = Printer { lines: Vec::new(), variables, block: "entry".to_owned(), names: 0 };
        self.body.iter().for_each(|step| printer.step(step));
        for &variable in &self.results {
            let index = printer.define(format!("add i32 %id, {}", RESULTS / 4 + ALL_ITEMS * variable));
            let pointer = printer.element("i32", 1, "%out", &index);
            printer.lines.push(format!("store i32 {}, {pointer}", printer.variables[variable]));
        }
        let own = format!("[{OWN_BYTES} x i8]");
        let mut lines = vec![
            format!("%private = alloca {own}, align 16, addrspace(5)"),
            "%item = call i32 @llvm.amdgcn.workitem.id.x()".to_owned(),
            "%group = call i32 @llvm.amdgcn.workgroup.id.x()".to_owned(),
            format!("%first = mul i32 %group, {ITEMS}"),
            "%id = add i32 %first, %item".to_owned(),
            "%uniform = add i32 %group, %n".to_owned(),
            format!("%global = getelementptr {own}, ptr addrspace(1) %out, i32 %id"),
            format!("%lds = getelementptr {own}, ptr addrspace(3) @own, i32 %item"),
            format!("%words = add i32 %first, {}", SHARED / 4),
            "%shared = getelementptr i32, ptr addrspace(1) %out, i32 %words".to_owned(),
        ];
        lines.extend((0..VARIABLES).map(|variable| {
            let base = if variable < UNIFORM { "%uniform" } else { "%id" };
            format!("%start{variable} = mul i32 {base}, {}", factor(variable) as i32)
        }));
        let used = needed(&printer.lines);
        for pointer in ["ptr addrspace(3) %lds", "ptr addrspace(5) %private"] {
            let clear = format!("store <{} x i32> zeroinitializer, {pointer}, align 16", OWN_BYTES / 4);
            lines.extend(used.iter().any(|line| line.contains(pointer)).then_some(clear));
        }
        lines.extend(printer.lines);
        needed(&lines).into_iter().cloned().collect()
    }
}

impl fmt::Display for Kernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let lines = self.lines();
        let lds =
            |name, bytes| format!("{name} = internal addrspace(3) global [{} x i8] undef, align 16\n", bytes * ITEMS);
        let table =
            Vec::from_iter((0..bytes_of(Space::Constant) as u32 / 4).map(|it| format!("i32 {}", input_word(it))));
        let table = format!(
            "@table = internal addrspace(4) constant [{} x i32] [{}], align 16\n",
            table.len(),
            table.join(", ")
        );
        let globals = [
            ("@own", lds("@own", OWN_BYTES)),
            ("@shared", lds("@shared", 4)),
            ("@copied", lds("@copied", 4)),
            ("@table", table),
            ("@callee", CALLEE.to_owned()),
            ("!0", "!0 = !{i32 1}\n".to_owned()),
        ];
        let used = globals.into_iter().filter(|(name, _)| lines.iter().any(|line| line.contains(name)));
        let declarations = BTreeSet::from_iter(lines.iter().filter_map(|line| declaration(line)));
        used.map(|(_, text)| text).chain(declarations).try_for_each(|text| f.write_str(&text))?;
        writeln!(
            f,
            "define amdgpu_kernel void @k(ptr addrspace(1) noalias %in, ptr addrspace(1) %out, i32 %n) {{\nentry:"
        )?;
        lines.iter().try_for_each(|line| writeln!(f, "{}{line}", if line.ends_with(':') { "" } else { "  " }))?;
        writeln!(f, "  ret void\n}}")
    }
}
