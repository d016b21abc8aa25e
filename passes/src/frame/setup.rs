//! Writes the prologue that gives a kernel its way to scratch, on chips where the hardware doesn't.

use super::base::{self, Addressing, ScratchWord, ScratchWords};
use super::budget::Budget;
use super::flow::Flow;
use super::root::{Directives, Root};
use super::{Refusal, Route};
use decoder::{Feature, Inst, Reg, RegSet, Regs, Target, Traits, Unit};

const MOST_USER_SGPRS: u16 = 16;
/// The most SGPRs that a prologue can add to those that a wave starts with.
pub(super) const MOST_ADDED: u16 = 6;
const RESOURCE: &str = "user_sgpr_private_segment_buffer";
const WAVE_OFFSET: &str = "system_sgpr_private_segment_wavefront_offset";
const FLAT_INIT: &str = "user_sgpr_flat_scratch_init";

/// How the requests of a unit reach scratch.
#[derive(Clone, Copy)]
pub(super) enum Scheme {
    /// By what the code sets up for itself.
    Shared(Addressing),
    /// By a resource that the prologue leaves in these SGPRs.
    OwnResource(Regs),
    /// By flat scratch, which the prologue sets up.
    OwnFlatScratch,
}

impl Scheme {
    pub fn addressing(self) -> Addressing {
        match self {
            Scheme::Shared(addressing) => addressing,
            Scheme::OwnResource(_) => Addressing::Resource,
            Scheme::OwnFlatScratch => Addressing::FlatScratch,
        }
    }
}

/// Where the SGPRs are that a wave starts with.
#[derive(Clone, Copy)]
pub(super) struct Initial {
    pub has_resource: bool,
    has_flat_init: bool,
    /// The place of the flat scratch pair, or where it would go.
    flat_init: u16,
    user: u16,
    /// It is the last, also where the descriptor doesn't ask for it yet.
    pub wave_offset: u16,
}

impl Initial {
    pub fn of(directives: &Directives) -> Initial {
        let count = |names: &[&str]| names.iter().map(|name| directives.get(name) as u16).sum::<u16>();
        let pairs =
            ["user_sgpr_dispatch_ptr", "user_sgpr_queue_ptr", "user_sgpr_kernarg_segment_ptr", "user_sgpr_dispatch_id"];
        let system = [
            "system_sgpr_workgroup_id_x",
            "system_sgpr_workgroup_id_y",
            "system_sgpr_workgroup_id_z",
            "system_sgpr_workgroup_info",
        ];
        let user = count(&["user_sgpr_count"]);
        Initial {
            has_resource: directives.get(RESOURCE) != 0,
            has_flat_init: directives.get(FLAT_INIT) != 0,
            flat_init: 4 * count(&[RESOURCE]) + 2 * count(&pairs),
            user,
            wave_offset: user + count(&system),
        }
    }

    fn values(&self) -> ScratchWords {
        let mut values = ScratchWords::UNKNOWN;
        if self.has_resource {
            values.set(Reg::sgpr(0), &ScratchWords::resource(false));
        }
        if self.has_flat_init {
            let pair = [0, 1].map(|word| ScratchWord::Initial(Addressing::FlatScratch, word));
            values.set(Reg::sgpr(self.flat_init), &pair);
        }
        values.set(Reg::sgpr(self.wave_offset), &[ScratchWord::WaveOffset]);
        values
    }
}

/// The start of a kernel.
pub(super) struct Start {
    pub prologue: Vec<String>,
    pub directives: Vec<(&'static str, u64)>,
    /// The SGPRs that a wave now starts with.
    pub sgprs: u16,
    /// What the prologue leaves.
    pub values: ScratchWords,
    /// Whether the code itself makes `s[0:3]` what the calling convention expects.
    pub has_convention: bool,
    pub routes: Vec<Route>,
}

/// Whether the code has an access that only the flat scratch base can make sense of.
fn needs_flat_scratch(root: &Root) -> bool {
    let has = |test: &dyn Fn(&Inst) -> bool| root.graph.insts.iter().any(test);
    let knows_aperture = has(&|inst| inst.reads(Regs::one(Reg::PRIVATE_BASE)))
        || root.graph.descriptor.is_some_and(|descriptor| descriptor.can_learn_apertures());
    has(&|inst| inst.unit() == Unit::Scratch) || knows_aperture && has(&|inst| inst.unit() == Unit::Flat)
}

/// Plans the start of the kernel whose last entry is the node `entry`. If `is_addressed`, the code makes accesses of its
/// own to the frame, and gets what those need as well.
pub(super) fn start(
    flow: &Flow,
    entry: usize,
    directives: &Directives,
    budget: &Budget,
    scheme: Scheme,
    is_addressed: bool,
) -> Result<Start, Refusal> {
    let (root, live) = (&flow.roots[flow.nodes[entry].root], &flow.nodes[entry].live);
    let (target, old) = (&root.graph.target, Initial::of(directives));
    let mut values = old.values();
    // A kernel that doesn't ask for its offset reads only junk there.
    let has_convention =
        directives.get(WAVE_OFFSET) != 0 && base::trace(flow, entry, budget, values, true).reads_offset;
    let sets_flat = root.graph.insts.iter().any(|inst| base::writes_flat_scratch(target, inst));
    let wants_resource =
        matches!(scheme, Scheme::Shared(Addressing::Resource)) || is_addressed && live.overlaps(Regs::one(Reg(0)));
    let readies_resource = old.has_resource && !has_convention && wants_resource;
    let readies_flat =
        matches!(scheme, Scheme::OwnFlatScratch) || is_addressed && !sets_flat && needs_flat_scratch(root);
    let adds_resource = matches!(scheme, Scheme::OwnResource(_)) && !old.has_resource;
    let adds_flat_init = readies_flat && !old.has_flat_init;

    let (by_resource, by_flat_init) = (4 * u16::from(adds_resource), 2 * u16::from(adds_flat_init));
    let moved = |number: u16| number + by_resource + if number >= old.flat_init { by_flat_init } else { 0 };
    let (wave_offset, user) = (moved(old.wave_offset), old.user + by_resource + by_flat_init);
    let (prologue, directives, routes) = Default::default();
    let mut start = Start { prologue, directives, sgprs: wave_offset + 1, values, has_convention, routes };
    let add_offset =
        |first: u16| [format!("s_add_u32 s{first}, s0, s{wave_offset}"), format!("s_addc_u32 s{}, s1, 0", first + 1)];
    if let Scheme::OwnResource(resource) = scheme {
        start.prologue.extend(add_offset(resource.first.0));
        start.prologue.push(format!("s_mov_b64 {}, s[2:3]", Regs::new(Reg(resource.first.0 + 2), 2)));
        values.set(resource.first, &ScratchWords::resource(true));
    }
    if readies_resource {
        start.prologue.extend(add_offset(0));
        values.set(Reg::sgpr(0), &ScratchWords::resource(true));
    }
    if readies_flat {
        start.prologue.extend(flat_scratch(target, old.flat_init + by_resource, wave_offset));
        values.set(base::flat_scratch(target), &ScratchWords::FLAT_SCRATCH);
        start.directives.extend((target.has(Feature::SgprAllocation)).then_some(("reserve_flat_scratch", 1)));
    }
    if user > old.user {
        if user > MOST_USER_SGPRS {
            return Err(Refusal::NoScratch("the kernel has no user SGPRs left through which to ask for it"));
        }
        if root.graph.entries.len() > 1 {
            return Err(Refusal::NoScratch(
                "asking for it would move the preloaded arguments; set `.amdhsa_user_sgpr_private_segment_buffer 1`",
            ));
        }
        start.prologue.extend(move_back(old.wave_offset, live, &moved));
        let is_lost = |regs: &Regs| moved(regs.first.0) != regs.first.0 && !live.overlaps(*regs);
        (0..=old.wave_offset).map(|number| Regs::one(Reg(number))).filter(is_lost).for_each(|regs| values.forget(regs));
        let asked = [(adds_resource, RESOURCE), (adds_flat_init, FLAT_INIT)];
        start.directives.extend(asked.into_iter().filter(|it| it.0).map(|(_, name)| (name, 1)));
        start.directives.push(("user_sgpr_count", user.into()));
        start.routes.push(Route::ShiftedSgprs);
    }
    start.routes.extend((!start.prologue.is_empty()).then_some(Route::Prologue));
    check_preload(flow, entry, old)?;
    Ok(Start { values, ..start })
}

/// Sets the flat scratch base from the user SGPRs at `pair`, which the code may read as well.
fn flat_scratch(target: &Target, pair: u16, wave_offset: u16) -> Vec<String> {
    let add = |name: &str| {
        [format!("s_add_u32 {name}_lo, s{pair}, s{wave_offset}"), format!("s_addc_u32 {name}_hi, s{}, 0", pair + 1)]
    };
    match () {
        _ if target.has(Feature::FlatScratchHwreg) => {
            let set =
                ["s_setreg_b32 hwreg(HW_REG_FLAT_SCR_LO), vcc_lo", "s_setreg_b32 hwreg(HW_REG_FLAT_SCR_HI), vcc_hi"];
            add("vcc").into_iter().chain(set.map(str::to_owned)).collect()
        }
        _ if target.has(Feature::FlatScratchPointer) => add("flat_scratch").into(),
        // A size, and an offset in units of 256 bytes.
        _ => vec![
            format!("s_mov_b32 flat_scratch_lo, s{}", pair + 1),
            format!("s_add_u32 flat_scratch_hi, s{pair}, s{wave_offset}"),
            "s_lshr_b32 flat_scratch_hi, flat_scratch_hi, 8".to_owned(),
        ],
    }
}

/// Moves the live SGPRs up to `last` down from where they now arrive. The lowest goes first, so none is overwritten.
fn move_back(last: u16, live: &RegSet, moved: &dyn Fn(u16) -> u16) -> Vec<String> {
    let is_wanted = |number: u16| number <= last && moved(number) != number && live.overlaps(Regs::one(Reg(number)));
    let pair = |low: u16| match (is_wanted(low), is_wanted(low + 1)) {
        (true, true) => Some(format!("s_mov_b64 {}, {}", Regs::new(Reg(low), 2), Regs::new(Reg(moved(low)), 2))),
        (false, false) => None,
        (_, is_high) => Some(low + u16::from(is_high)).map(|number| format!("s_mov_b32 s{number}, s{}", moved(number))),
    };
    (0..=last).step_by(2).filter_map(pair).collect()
}

/// Older firmware runs the kernel's own preload prologue first. That must lead to `entry`, with what ours reads intact.
fn check_preload(flow: &Flow, entry: usize, old: Initial) -> Result<(), Refusal> {
    let entries = &flow.entries[flow.nodes[entry].root];
    let (start, initial) = (flow.nodes[entry].insts.start, old.values());
    let is_harmless =
        |inst: &Inst| !inst.is(Traits::STAND_IN) && !initial.holders().any(|reg| inst.writes(Regs::one(reg)));
    let (mut open, mut seen) = (entries.clone(), Vec::new());
    while let Some(node) = open.pop() {
        if flow.nodes[node].insts.start == start || seen.contains(&node) {
            continue;
        }
        if flow.nodes[node].insts.start > start || !flow.steps(node).all(|step| is_harmless(step.inst)) {
            return Err(Refusal::NoScratch(
                "the first 256 bytes of the kernel do more than load the preloaded arguments",
            ));
        }
        seen.push(node);
        open.extend(&flow.nodes[node].next);
    }
    Ok(())
}
