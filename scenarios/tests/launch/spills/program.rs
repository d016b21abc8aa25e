//! Random kernels with spills, each with what it computes by the plain meaning of `spill` and `restore`.

use super::wave::{Step, Wave};
use decoder::{Feature, Generation, Reg, Regs, Target};
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

/// Ends each line that is the program's own.
pub const OWN: &str = " ; own";
pub const WORKGROUPS: u32 = 2;
pub const WAVES: u32 = 2;
/// Where the wave's offset stays in a kernel that doesn't add it to its resource.
const WAVE_OFFSET: u16 = 9;

/// What a kernel does for scratch by itself.
#[derive(Clone, Copy, PartialEq)]
enum Scratch {
    Nothing,
    /// It asks for the resource, as LLVM's kernels do, and leaves it at that.
    Offered,
    /// It adds its offset to the resource, or has architected scratch, and keeps a word there.
    Ready,
    /// The same with the offset in an SGPR.
    Raw,
}

#[derive(Clone, Copy, PartialEq)]
enum Calls {
    None,
    Local,
    Exported,
}

#[derive(Clone, Copy)]
pub struct Slot {
    pub number: usize,
    /// The part that is used.
    pub first_word: u16,
    pub words: u16,
    pub is_scalar: bool,
    pub is_addressed: bool,
}

pub struct Generator {
    pub random: ChaCha8Rng,
    pub target: Target,
    pub vgprs: u16,
    pub agprs: u16,
    /// The SGPRs that hold data. Those below hold addresses, saved masks and loop counts.
    pub sgprs: std::ops::Range<u16>,
    pub has_free_sgpr: bool,
    pub slots: Vec<Slot>,
    /// The function to call, with its effect.
    pub callee: Option<(String, Step)>,
    scratch: Scratch,
    calls: Calls,
    own_bytes: u32,
    slot_count: usize,
}

pub struct Program {
    pub text: String,
    kernel: Step,
    lanes: u32,
}

impl Program {
    /// What each work-item stores.
    pub fn expected(&self) -> Vec<u32> {
        let wave = |number: u32| {
            let mut wave = Wave::new(self.lanes, number * self.lanes);
            self.kernel.run(&mut wave);
            wave.vector(Reg::vgpr(1))
        };
        (0..WORKGROUPS * WAVES).flat_map(wave).collect()
    }
}

pub fn program(target: Target, seed: u64) -> Program {
    let mut generator = Generator::new(target, seed);
    let functions = generator.functions();
    let steps = [generator.fill(), generator.body(0, 14), generator.fold()];
    let kernel = Step::all(steps.into());
    let text = [generator.head(), kernel.text.clone(), generator.tail(), functions, generator.descriptor()].join("\n");
    Program { text, kernel, lanes: target.lanes() }
}

pub fn own(lines: &str) -> String {
    lines.lines().map(|line| format!("{}{OWN}", line.trim())).collect::<Vec<_>>().join("\n")
}

impl Generator {
    fn new(target: Target, seed: u64) -> Generator {
        let mut random = ChaCha8Rng::seed_from_u64(seed);
        let mut pick = |choices: &[u16]| *choices.choose(&mut random).unwrap();
        let generation = target.generation();
        let all_sgprs = [100, 100, 102, 102, 106, 106, 106][generation as usize];
        let calls = [Calls::None, Calls::Local, Calls::Exported][usize::from(pick(&[0, 0, 0, 0, 1, 2]))];
        let vgprs = pick(&[12, 24, 254, 256, 256]);
        let has_agprs = target.has(Feature::Agprs);
        let agprs = if has_agprs { pick(if vgprs < 254 { &[0, 8] } else { &[250, 256, 256] }) } else { 0 };
        let free_sgprs = pick(&[0, 0, 1, 2, 50, 50]);
        let scratch =
            [Scratch::Nothing, Scratch::Offered, Scratch::Ready, Scratch::Raw][usize::from(pick(&[0, 1, 2, 3]))];
        // Something has to hold a resource, or an address.
        let is_cramped = free_sgprs < 50 && (generation < Generation::Gfx9 || vgprs >= 254);
        let scratch = match scratch {
            _ if calls == Calls::Exported => Scratch::Ready,
            Scratch::Offered if target.has(Feature::ArchitectedScratch) => Scratch::Nothing,
            Scratch::Raw if target.has(Feature::ArchitectedScratch) => Scratch::Ready,
            Scratch::Nothing | Scratch::Offered if is_cramped && !target.has(Feature::ArchitectedScratch) => {
                Scratch::Ready
            }
            scratch => scratch,
        };
        let own_bytes = match scratch {
            Scratch::Nothing | Scratch::Offered => 0,
            _ if is_cramped && target.has(Feature::ArchitectedScratch) => 16,
            _ => pick(&[16, 5008]).into(),
        };
        let sgprs = if calls == Calls::None { 14 } else { 34 }..all_sgprs - free_sgprs;
        let (slots, callee, slot_count, has_free_sgpr) = (Vec::new(), None, 0, free_sgprs > 0);
        Generator {
            random,
            target,
            vgprs,
            agprs,
            sgprs,
            has_free_sgpr,
            slots,
            callee,
            scratch,
            calls,
            own_bytes,
            slot_count,
        }
    }

    fn has_resource(&self) -> bool {
        self.scratch != Scratch::Nothing && !self.target.has(Feature::ArchitectedScratch)
    }

    /// A store or load of `data` at the address in `address`, if the program has a way to scratch of its own.
    pub fn scratch_access(&self, is_store: bool, data: &str, address: &str) -> Option<String> {
        let verb = if is_store { "store" } else { "load" };
        let offset = if self.scratch == Scratch::Raw { format!("s{WAVE_OFFSET}") } else { "0".to_owned() };
        match () {
            _ if self.has_resource() => Some(format!("buffer_{verb}_dword {data}, {address}, s[0:3], {offset} offen")),
            _ if self.target.generation() < Generation::Gfx9 => None,
            _ if is_store => Some(format!("scratch_store_dword {address}, {data}, off")),
            _ => Some(format!("scratch_load_dword {data}, {address}, off")),
        }
    }

    /// Leaves the output's address in `s[4:5]`, and the item's number in the grid in v0.
    fn head(&self) -> String {
        let (lanes, first) = (self.target.lanes(), if self.has_resource() { 4 } else { 0 });
        let id =
            if self.target.generation() >= Generation::Gfx12 { "ttmp9".to_owned() } else { format!("s{}", first + 2) };
        let set_up = match self.scratch {
            Scratch::Ready if self.has_resource() => "s_add_u32 s0, s0, s7\ns_addc_u32 s1, s1, 0".to_owned(),
            Scratch::Raw => format!("s_mov_b32 s{WAVE_OFFSET}, s7"),
            _ => String::new(),
        };
        let stack = self.own_bytes * if self.has_resource() { lanes } else { 1 };
        let stack = if self.calls == Calls::Exported { format!("s_mov_b32 s32, {stack}") } else { String::new() };
        let canary = self.scratch_access(true, "v0", "v1").filter(|_| self.own_bytes > 0).unwrap_or_default();
        let code = format!(
            "{set_up}\n{stack}\ns_mov_b32 s6, {id}\ns_load_dwordx2 s[4:5], s[{first}:{}], 0
            s_mul_i32 s7, s6, {}\nv_or_b32 v0, s7, v0\nv_mov_b32 v1, {}\n{canary}",
            first + 1,
            WAVES * lanes,
            self.own_bytes.saturating_sub(4),
        );
        format!(
            ".amdgcn_target \"amdgcn-amd-amdhsa--{}\"\n.text\n.globl k\n.p2align 8\n.type k,@function\nk:\n{}",
            self.target,
            own(&code)
        )
    }

    /// Stores v1, at a place that also depends on the word that the kernel has kept in scratch.
    fn tail(&self) -> String {
        let load = self.scratch_access(false, "v0", "v0").filter(|_| self.own_bytes > 0);
        let load = load.map(|load| {
            format!("v_xor_b32 v1, v0, v1\nv_mov_b32 v0, {}\n{load}\nv_xor_b32 v1, v0, v1", self.own_bytes - 4)
        });
        let store = match self.target.generation() {
            Generation::Gfx6 | Generation::Gfx7 | Generation::Gfx8 => {
                "s_mov_b32 s6, -1\ns_mov_b32 s7, 0x27000\nbuffer_store_dword v1, v0, s[4:7], 0 offen"
            }
            _ => "global_store_dword v0, v1, s[4:5]",
        };
        own(&format!("{}\nv_lshlrev_b32 v0, 2, v0\n{store}\ns_endpgm\n.size k, . - k", load.unwrap_or_default()))
    }

    fn descriptor(&self) -> String {
        let is_unified = self.target.has(Feature::UnifiedAgprs);
        let accum_offset = self.vgprs.next_multiple_of(4);
        let total = if is_unified && self.agprs > 0 { accum_offset + self.agprs } else { self.vgprs.max(self.agprs) };
        let switch = match self.target.has(Feature::ArchitectedScratch) {
            true => "enable_private_segment",
            false => "system_sgpr_private_segment_wavefront_offset",
        };
        let directives = [
            ("next_free_vgpr", total.into(), true),
            ("next_free_sgpr", self.sgprs.end.into(), true),
            ("accum_offset", accum_offset.into(), is_unified),
            ("user_sgpr_kernarg_segment_ptr", 1, true),
            ("user_sgpr_private_segment_buffer", 1, self.has_resource()),
            ("private_segment_fixed_size", self.own_bytes, self.own_bytes > 0),
            ("uses_dynamic_stack", 1, self.calls == Calls::Exported && self.vgprs != 24),
            (switch, 1, self.own_bytes > 0),
            ("wavefront_size32", (!self.target.is_wave64()).into(), self.target.generation() >= Generation::Gfx10),
        ];
        let lines = directives.iter().filter(|it| it.2).map(|(name, value, _)| format!(".amdhsa_{name} {value}\n"));
        format!(".rodata\n.p2align 6\n.amdhsa_kernel k\n{}.end_amdhsa_kernel\n", lines.collect::<String>())
    }

    /// The SGPRs that must keep their values to the end.
    fn watched_sgprs(&self) -> Vec<Reg> {
        let low = if self.has_resource() { 0..0 } else { 0..4 };
        let all = low.chain(6..14).chain(self.sgprs.clone());
        all.filter(|&number| self.scratch != Scratch::Raw || number != WAVE_OFFSET).map(Reg::sgpr).collect()
    }

    /// Gives every register a value of its own.
    fn fill(&mut self) -> Step {
        let (item, sum) = (Reg::vgpr(0), Reg::vgpr(1));
        let mut steps = vec![Step::mix(sum, item, item), Step::vary(sum, sum, self.random.random())];
        steps.extend((0..6).map(|_| Step::mix(sum, sum, item)));
        let saves = (14..self.sgprs.start.min(28)).map(Reg::sgpr);
        for reg in self.watched_sgprs().into_iter().chain(saves).chain([Reg::VCC_LO, Reg::VCC_HI, Reg::M0]) {
            steps.push(Step::constant(reg, self.random.random()));
        }
        for reg in (2..self.vgprs).map(Reg::vgpr) {
            steps.push(Step::vary(reg, Reg::vgpr(1), self.random.random()));
        }
        steps.extend(
            (0..self.agprs).map(|number| Step::copy(Reg::agpr(number), Reg::vgpr(1 + number % (self.vgprs - 1)))),
        );
        Step::all(steps)
    }

    /// Folds every register into v1.
    fn fold(&mut self) -> Step {
        let (sum, spare, first) = (Reg::vgpr(1), Reg::vgpr(2), Reg::sgpr(self.sgprs.start));
        let mut steps = vec![
            Step::select(first, first, Reg(first.0 + 1)),
            Step::mix(sum, sum, Reg::EXEC_LO),
            Step::set_exec(&self.target, u64::MAX),
        ];
        let all = (2..self.vgprs).map(Reg::vgpr).chain(self.watched_sgprs()).chain([Reg::VCC_LO, Reg::VCC_HI, Reg::M0]);
        steps.extend(all.map(|reg| Step::mix(sum, sum, reg)));
        steps.extend(
            (0..self.agprs).flat_map(|number| [Step::copy(spare, Reg::agpr(number)), Step::mix(sum, sum, spare)]),
        );
        Step::all(steps)
    }

    /// A leaf, and a function that calls it and keeps its own return address in a slot.
    fn functions(&mut self) -> String {
        let (mut text, has_free_sgpr) = (String::new(), self.has_free_sgpr);
        self.has_free_sgpr &= self.calls == Calls::Local;
        let functions: &[_] = if self.calls == Calls::None { &[] } else { &[("leaf", 4), ("middle", 2)] };
        for &(name, depth) in functions {
            let body = self.body(depth, 5);
            let export =
                if self.calls == Calls::Exported { format!(".globl {name}\n.protected {name}") } else { String::new() };
            text += &format!(
                "{export}\n.type {name},@function\n{name}:\n.frame_slot back, 8\nspill s[30:31], back\n{}
                restore s[30:31], back\ns_setpc_b64 s[30:31]{OWN}\n.size {name}, . - {name}\n",
                body.text
            );
            self.callee = Some((name.to_owned(), body));
        }
        self.has_free_sgpr = has_free_sgpr;
        text
    }

    /// Declares slots, fills them in every lane, goes on at random, and shows what they hold in the end.
    fn body(&mut self, depth: u16, length: usize) -> Step {
        let (mut declarations, mut fills, mut shows) = (String::new(), Vec::new(), Vec::new());
        self.slots.clear();
        for turn in 0..self.random.random_range(2..5) {
            let is_scalar = turn % 2 == 1;
            let words = self.pick(if is_scalar { &[1, 2, 5, 16, 70] } else { &[1, 2, 4, 7, 10] });
            let first_word = if is_scalar { 0 } else { self.pick(&[0, 0, 1, 1500]) };
            let is_addressed = !is_scalar && self.random.random_ratio(1, 3);
            let slot = Slot { number: self.slot_count, first_word, words, is_scalar, is_addressed };
            declarations += &format!(".frame_slot slot{}, {}\n", slot.number, 4 * (first_word + words));
            let mut done = 0;
            while done < words {
                let regs = self.tuple(is_scalar, words - done, words - done);
                fills.push(Step::spill(regs, slot, first_word + done));
                shows.push(self.shown_restore(regs, slot, first_word + done));
                done += regs.count;
            }
            self.slots.push(slot);
            self.slot_count += 1;
        }
        let first = Reg::sgpr(self.sgprs.start);
        let [fill, show] = [fills, shows]
            .map(|steps| self.keeping_exec(depth, vec![Step::set_exec(&self.target, u64::MAX), Step::all(steps)]));
        let mask = if depth == 0 { vec![Step::set_exec(&self.target, self.random.random())] } else { Vec::new() };
        let mut body =
            Step::all(vec![Step::compare(first, first), fill, Step::all(mask), self.block(depth, length), show]);
        body.text.insert_str(0, &declarations);
        body
    }

    pub fn pick(&mut self, choices: &[u16]) -> u16 {
        *choices.choose(&mut self.random).unwrap()
    }

    /// From `least` to `most` data registers, or all that there are.
    pub fn tuple(&mut self, is_scalar: bool, least: u16, most: u16) -> Regs {
        let (file, numbers) = match is_scalar {
            true => (Reg::sgpr(0), self.sgprs.clone()),
            false if self.agprs > 0 && self.random.random_ratio(1, 3) => (Reg::AGPR0, 0..self.agprs),
            false => (Reg::VGPR0, 2..self.vgprs),
        };
        let count = self.random.random_range(least..=most).min(numbers.len() as u16);
        // The lowest registers are the ones that get borrowed.
        let last_start = (numbers.end - count).min(numbers.start + self.pick(&[3, 300]));
        Regs::new(Reg(file.0 + self.random.random_range(numbers.start..=last_start)), count)
    }
}
