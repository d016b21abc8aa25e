//! How many registers a root has, and how many it may come to have.

use super::root::{Counts, Origin, Root};
use decoder::reg::Mode;
use decoder::{Feature, Reg, RegSet, Regs, Target};
use hardware::occupancy::Capacity;

/// The registers of each vector file that an instruction can name.
pub(super) const VECTOR_FILE: u16 = 256;
/// The most registers that a wave can start with a value in.
const INITIAL: Counts = Counts { sgprs: 37, vgprs: 3, agprs: 0 };
/// The fewest that a wave has.
const LEAST: Counts = Counts { sgprs: 0, vgprs: 4, agprs: 0 };
/// What [`decoder::Descriptor::directives`] takes off the SGPRs for VCC and its like, at most.
const SPECIAL_SGPRS: u16 = 6;

/// The numbered SGPRs that leave room for all the special ones. Before gfx8 those take the last numbers, and two chips of gfx8 have
/// only 96 in all.
pub(super) fn most_sgprs(target: &Target) -> u16 {
    match () {
        _ if target.has(Feature::SgprInitBug) => 90,
        _ if !target.has(Feature::XnackMask) => 100,
        _ => target.numbered_sgprs(),
    }
}

/// The limits of one root.
pub(super) struct Budget {
    target: Target,
    /// The registers that its code may touch in ways that it doesn't show.
    extent: Counts,
    /// Those that it needs.
    needed: Counts,
    /// Those that it has for certain.
    given: Counts,
    /// Where the AGPRs start in a unified file.
    accum_offset: u16,
    /// The waves that a SIMD must hold for a workgroup to fit, if more registers may be asked for.
    waves: Option<u32>,
    is_open: bool,
}

impl Budget {
    pub fn of(root: &Root) -> Budget {
        let (target, named) = (root.graph.target, root.named);
        let stated = |name| root.directives().map_or(0, |directives| directives.get(name) as u16);
        let (total, accum_offset) = (stated("next_free_vgpr"), stated("accum_offset"));
        let (vgprs, agprs) = match () {
            _ if target.has(Feature::UnifiedAgprs) => (accum_offset, total.saturating_sub(accum_offset)),
            _ => (total, if target.has(Feature::Agprs) { total } else { 0 }),
        };
        let allocated = Counts { sgprs: stated("next_free_sgpr"), vgprs, agprs: agprs.min(VECTOR_FILE) };
        let accesses = root.graph.insts.iter().flat_map(|inst| inst.accesses());
        let mut indexed = accesses.filter(|access| access.mode.contains(Mode::INDEXED));
        let is_opaque = root.calls_unknown() || indexed.clone().next().is_some();
        let hides_agprs = root.calls_unknown() || indexed.any(|access| access.regs().first.is_agpr());
        let extent = match root.origin {
            Origin::Described(_) => Counts { sgprs: allocated.sgprs + SPECIAL_SGPRS, ..allocated }.max(named),
            Origin::Bare | Origin::Fixed if !is_opaque => named.max(INITIAL),
            _ => Counts { sgprs: target.numbered_sgprs(), vgprs: 4 * VECTOR_FILE, agprs: VECTOR_FILE },
        };
        let hidden_agprs = if hides_agprs && target.has(Feature::UnifiedAgprs) { allocated.agprs } else { 0 };
        let needed = Counts { agprs: hidden_agprs.max(named.agprs), ..named };
        // Shared VGPRs are numbered from the end of a wave's own, which therefore must stay.
        let has_shared = stated("shared_vgpr_count") > 0;
        let given = allocated.max(named).max(LEAST);
        let mut budget = Budget { target, extent, needed, given, accum_offset, waves: None, is_open: root.is_open() };
        if has_shared {
            (budget.given.vgprs, budget.needed.vgprs) = (total, total);
        } else if matches!(root.origin, Origin::Described(_) | Origin::Bare) {
            let has_wgp = target.has(Feature::WgpMode);
            let is_on_one_cu = has_wgp && root.directives().is_some() && stated("workgroup_processor_mode") == 0;
            let items = root.largest_workgroup.unwrap_or(Target::LARGEST_WORKGROUP);
            let for_workgroup = items.div_ceil(target.lanes() * if is_on_one_cu { 2 } else { 4 }).max(1);
            let now = Capacity::of(&target).waves_by_vector_registers(budget.vector_total(needed).max(total).into());
            budget.waves = Some(for_workgroup.min(now));
        }
        budget
    }

    /// What unknown code or an indexed operand may touch.
    pub fn extent(&self) -> RegSet {
        let mut set = RegSet::default();
        let sgprs = self.extent.sgprs.min(self.target.numbered_sgprs());
        Counts { sgprs, ..self.extent }.files().into_iter().for_each(|regs| set.insert(regs));
        set.insert(Regs::VCC);
        set
    }

    /// The registers that unknown callers need not have. They are out of bounds in their callee alone.
    pub fn beyond(&self) -> RegSet {
        let mut set = RegSet::default();
        if self.is_open {
            set = self.extent();
            self.given.files().into_iter().filter(|regs| regs.count > 0).for_each(|regs| set.remove(regs));
        }
        set
    }

    /// The registers of each file that the wave has.
    pub fn files(&self) -> [Regs; 3] {
        self.extent.files()
    }

    fn new_accum_offset(&self, counts: Counts) -> u16 {
        self.accum_offset.max(counts.vgprs.max(1).next_multiple_of(4))
    }

    fn vector_total(&self, counts: Counts) -> u16 {
        match self.target.has(Feature::UnifiedAgprs) && counts.agprs > 0 {
            true => self.new_accum_offset(counts) + counts.agprs,
            false => counts.vgprs.max(counts.agprs),
        }
    }

    /// Whether the lowering may use so many registers.
    pub fn admits(&self, used: Counts) -> bool {
        let is_given = used.vgprs <= self.given.vgprs && used.agprs <= self.given.agprs;
        let Some(waves) = self.waves else { return self.is_open || is_given && used.sgprs <= self.given.sgprs };
        let total = self.vector_total(used.max(self.needed));
        used.sgprs <= most_sgprs(&self.target).max(self.given.sgprs)
            && (is_given || Capacity::of(&self.target).waves_by_vector_registers(total.into()) >= waves)
    }

    /// Whether VCC is there for the lowering, also if the code doesn't name it.
    pub fn can_reserve_vcc(&self) -> bool {
        self.waves.is_some() || self.is_open || !self.target.has(Feature::SgprAllocation)
    }

    /// The least register counts of its descriptor if the lowering uses `used`, and the AGPRs among them.
    pub fn directives(&self, used: Counts) -> (Vec<(&'static str, u64)>, u16) {
        let all = used.max(self.needed);
        let mut directives =
            vec![("next_free_vgpr", self.vector_total(all).into()), ("next_free_sgpr", all.sgprs.into())];
        if self.target.has(Feature::UnifiedAgprs) {
            directives.push(("accum_offset", self.new_accum_offset(all).into()));
        }
        (directives, all.agprs)
    }
}

/// Hands out the registers of a unit, within the limits of all its roots.
#[derive(Clone, Copy)]
pub(super) struct Registers<'a> {
    pub target: Target,
    pub budgets: &'a [Budget],
    pub used: Counts,
}

impl Registers<'_> {
    /// Takes the lowest `count` registers of the file that starts at `file`, aligned to their number, that are not
    /// `blocked`.
    pub fn take(&mut self, file: Reg, count: u16, blocked: &RegSet) -> Option<Regs> {
        let size = if file.is_vector() { VECTOR_FILE } else { self.target.numbered_sgprs() };
        let mut all = (0..=size - count).step_by(count.into()).map(|first| Regs::new(Reg(file.0 + first), count));
        let regs = all.find(|&regs| !blocked.overlaps(regs))?;
        let mut used = self.used;
        used.cover(&self.target, regs);
        self.budgets.iter().all(|budget| budget.admits(used)).then(|| {
            self.used = used;
            regs
        })
    }
}
