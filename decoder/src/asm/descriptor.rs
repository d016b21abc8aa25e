//! Kernel descriptors from `.amdhsa_*` directives, and back.

use super::Cause;
use crate::descriptor::*;
use crate::{Feature, Setting, Target, WaveSize};

/// What a directive sets.
#[derive(Clone, Copy)]
enum Effect {
    /// A field, which has this value by default.
    Field(Bits, u64),
    /// A flag, off by default, that asks for so many user SGPRs.
    UserSgprs(Bits, u64),
    /// An input, of this width, to fields that are computed.
    Input(usize),
}

/// A directive, without its `.amdhsa_`.
pub(super) struct Directive {
    pub name: &'static str,
    effect: Effect,
    applies: fn(&Target) -> bool,
}

const fn field(name: &'static str, bits: Bits, default: u64, applies: fn(&Target) -> bool) -> Directive {
    Directive { name, effect: Effect::Field(bits, default), applies }
}

const fn user(name: &'static str, which: UserSgpr, sgprs: u64, applies: fn(&Target) -> bool) -> Directive {
    Directive { name, effect: Effect::UserSgprs(which.bits(), sgprs), applies }
}

const fn input(name: &'static str, width: usize, applies: fn(&Target) -> bool) -> Directive {
    Directive { name, effect: Effect::Input(width), applies }
}

fn all(_: &Target) -> bool {
    true
}

fn sets_up_scratch(target: &Target) -> bool {
    !target.has(Feature::ArchitectedScratch)
}

static DIRECTIVES: [Directive; 51] = [
    field("group_segment_fixed_size", GROUP_SEGMENT_SIZE, 0, all),
    field("private_segment_fixed_size", PRIVATE_SEGMENT_SIZE, 0, all),
    field("kernarg_size", KERNARG_SIZE, 0, all),
    input("user_sgpr_count", 6, all),
    user("user_sgpr_private_segment_buffer", UserSgpr::PrivateSegmentBuffer, 4, sets_up_scratch),
    user("user_sgpr_dispatch_ptr", UserSgpr::DispatchPtr, 2, all),
    user("user_sgpr_queue_ptr", UserSgpr::QueuePtr, 2, all),
    user("user_sgpr_kernarg_segment_ptr", UserSgpr::KernargSegmentPtr, 2, all),
    user("user_sgpr_dispatch_id", UserSgpr::DispatchId, 2, all),
    user("user_sgpr_flat_scratch_init", UserSgpr::FlatScratchInit, 2, sets_up_scratch),
    user("user_sgpr_private_segment_size", UserSgpr::PrivateSegmentSize, 1, all),
    field("user_sgpr_kernarg_preload_length", PRELOAD_LENGTH, 0, |t| t.has(Feature::KernargPreload)),
    field("user_sgpr_kernarg_preload_offset", PRELOAD_OFFSET, 0, |t| t.has(Feature::KernargPreload)),
    field("wavefront_size32", WAVE32, 1, |t| t.has(Feature::Wave32)),
    field("uses_dynamic_stack", DYNAMIC_STACK, 0, all),
    field(
        "system_sgpr_private_segment_wavefront_offset",
        SystemSgpr::PrivateSegmentWavefrontOffset.bits(),
        0,
        sets_up_scratch,
    ),
    field("enable_private_segment", Bits(RSRC2, 1), 0, |t| t.has(Feature::ArchitectedScratch)),
    field("system_sgpr_workgroup_id_x", SystemSgpr::WorkgroupIdX.bits(), 1, all),
    field("system_sgpr_workgroup_id_y", SystemSgpr::WorkgroupIdY.bits(), 0, all),
    field("system_sgpr_workgroup_id_z", SystemSgpr::WorkgroupIdZ.bits(), 0, all),
    field("system_sgpr_workgroup_info", SystemSgpr::WorkgroupInfo.bits(), 0, all),
    field("system_vgpr_workitem_id", WORKITEM_ID, 0, all),
    input("next_free_vgpr", 16, all),
    input("next_free_sgpr", 16, all),
    input("accum_offset", 16, |t| t.has(Feature::UnifiedAgprs)),
    field("named_barrier_count", NAMED_BARRIER_BLOCKS, 0, |t| t.has(Feature::NamedBarriers)),
    input("reserve_vcc", 1, all),
    input("reserve_flat_scratch", 1, |t| t.has(Feature::Flat) && sets_up_scratch(t)),
    input("reserve_xnack_mask", 1, |t| t.has(Feature::XnackMask)),
    field("float_round_mode_32", Bits(RSRC1 + 12, 2), 0, all),
    field("float_round_mode_16_64", Bits(RSRC1 + 14, 2), 0, all),
    field("float_denorm_mode_32", Bits(RSRC1 + 16, 2), 0, all),
    field("float_denorm_mode_16_64", Bits(RSRC1 + 18, 2), 3, all),
    field("dx10_clamp", DX10_CLAMP, 1, |t| t.has(Feature::IeeeMode)),
    field("ieee_mode", IEEE_MODE, 1, |t| t.has(Feature::IeeeMode)),
    field("fp16_overflow", FP16_OVERFLOW, 0, |t| t.has(Feature::Fp16Overflow)),
    field("tg_split", TG_SPLIT, 0, |t| t.has(Feature::TgSplit)),
    field("workgroup_processor_mode", WGP_MODE, 1, |t| t.has(Feature::WgpMode)),
    field("memory_ordered", MEM_ORDERED, 1, |t| t.has(Feature::MemOrdered)),
    field("forward_progress", Bits(RSRC1 + 31, 1), 1, |t| t.has(Feature::ForwardProgress)),
    field("shared_vgpr_count", Bits(RSRC3, 4), 0, |t| t.has(Feature::SharedVgprs)),
    field("inst_pref_size", Bits(RSRC3 + 4, 6), 0, |t| {
        t.has(Feature::InstPrefetch) && !t.has(Feature::LongInstPrefetch)
    }),
    field("inst_pref_size", Bits(RSRC3 + 4, 8), 0, |t| t.has(Feature::LongInstPrefetch)),
    field("round_robin_scheduling", Bits(RSRC1 + 21, 1), 0, |t| t.has(Feature::RoundRobin)),
    field("exception_fp_ieee_invalid_op", Bits(RSRC2 + 24, 1), 0, all),
    field("exception_fp_denorm_src", Bits(RSRC2 + 25, 1), 0, all),
    field("exception_fp_ieee_div_zero", Bits(RSRC2 + 26, 1), 0, all),
    field("exception_fp_ieee_overflow", Bits(RSRC2 + 27, 1), 0, all),
    field("exception_fp_ieee_underflow", Bits(RSRC2 + 28, 1), 0, all),
    field("exception_fp_ieee_inexact", Bits(RSRC2 + 29, 1), 0, all),
    field("exception_int_div_zero", Bits(RSRC2 + 30, 1), 0, all),
];

fn directives(target: &Target) -> impl Iterator<Item = &'static Directive> {
    DIRECTIVES.iter().filter(|directive| (directive.applies)(target))
}

impl Directive {
    /// `name` has its `.amdhsa_`.
    pub fn named(name: &str, target: &Target) -> Result<&'static Directive, Cause> {
        let short = name.strip_prefix(".amdhsa_").unwrap_or_default();
        directives(target).find(|directive| directive.name == short).ok_or_else(|| {
            match DIRECTIVES.iter().any(|directive| directive.name == short) {
                true => Cause::NotOnTarget(name.to_owned(), target.processor.name),
                false => Cause::Unknown("descriptor directive", name.to_owned()),
            }
        })
    }

    pub fn check(&self, value: i64) -> Result<u64, Cause> {
        let (Effect::Field(Bits(_, width), _) | Effect::UserSgprs(Bits(_, width), _) | Effect::Input(width)) =
            self.effect;
        if value as u64 >> width == 0 { Ok(value as u64) } else { Err(Cause::OutOfRange(self.name, value)) }
    }
}

/// The SGPRs above the numbered ones that a wave needs for VCC, flat scratch and the xnack mask.
pub fn extra_sgprs(target: &Target, vcc: bool, flat_scratch: bool, xnack: bool) -> u64 {
    match (target.has(Feature::SgprAllocation), target.has(Feature::XnackMask)) {
        (true, true) if flat_scratch || target.has(Feature::ArchitectedScratch) => 6,
        (true, true) if xnack => 4,
        (true, false) if flat_scratch => 4,
        _ => 2 * u64::from(vcc),
    }
}

/// The descriptor for directives whose values are in range. Its entry offset is zero.
pub(super) fn build(target: &Target, given: &[(&str, u64)]) -> Result<Descriptor, Cause> {
    let get = |name: &str| given.iter().find(|(other, _)| *other == name).map(|&(_, value)| value);
    let required = |name: &str| get(name).ok_or_else(|| Cause::Required(format!(".amdhsa_{name}")));
    let check = |holds: bool, otherwise| if holds { Ok(()) } else { Err(Cause::Descriptor(otherwise)) };

    let mut bytes = [0; 64];
    let preloaded = get("user_sgpr_kernarg_preload_length").unwrap_or(0);
    let mut user_sgprs = preloaded;
    for directive in directives(target) {
        let value = get(directive.name);
        match directive.effect {
            Effect::Field(bits, default) => bits.set(&mut bytes, value.unwrap_or(default)),
            Effect::UserSgprs(bits, sgprs) => {
                bits.set(&mut bytes, value.unwrap_or(0));
                user_sgprs += sgprs * value.unwrap_or(0);
            }
            Effect::Input(_) => {}
        }
    }
    match get("wavefront_size32") {
        Some(0) => drop(target.with_wave(WaveSize::Wave64)?),
        None if target.is_wave64() => WAVE32.set(&mut bytes, 0),
        _ => {}
    }
    let target = target.with_modes(Descriptor(bytes).modes());

    let count = get("user_sgpr_count").unwrap_or(user_sgprs);
    check(count >= user_sgprs, "`.amdhsa_user_sgpr_count` is less than the user SGPRs that are enabled")?;
    check(count >> user_sgpr_count(&target).1 == 0, "too many user SGPRs are enabled")?;
    user_sgpr_count(&target).set(&mut bytes, count);
    let preload_end = 4 * (preloaded + get("user_sgpr_kernarg_preload_offset").unwrap_or(0));
    let fits = get("kernarg_size").is_none_or(|size| size == 0 || preloaded == 0 || preload_end <= size);
    check(fits, "the preloaded arguments end after `.amdhsa_kernarg_size`")?;

    let vgprs = required("next_free_vgpr")?.max(1);
    let vgpr_blocks = vgprs.div_ceil(target.vgpr_granule().into()) - 1;
    check(vgpr_blocks < 64, "`.amdhsa_next_free_vgpr` is more than a wave can have")?;
    VGPR_BLOCKS.set(&mut bytes, vgpr_blocks);
    if target.has(Feature::UnifiedAgprs) {
        let offset = required("accum_offset")?;
        let is_valid = (4..=256).contains(&offset) && offset % 4 == 0;
        check(is_valid, "`.amdhsa_accum_offset` must be a multiple of 4 from 4 to 256")?;
        check(offset <= vgprs.next_multiple_of(4), "`.amdhsa_accum_offset` is more than `.amdhsa_next_free_vgpr`")?;
        ACCUM_BLOCKS.set(&mut bytes, offset / 4 - 1);
    }
    if let Some(shared @ 1..) = get("shared_vgpr_count") {
        check(target.is_wave64(), "only wave64 has shared VGPRs")?;
        check(2 * shared + vgpr_blocks < 64, "the shared and private VGPRs are more than a wave can have")?;
    }

    let numbered = required("next_free_sgpr")?;
    if target.has(Feature::SgprAllocation) {
        let reserves = |name, default| get(name).map_or(default, |value| value == 1);
        let xnack = reserves("reserve_xnack_mask", target.xnack != Setting::Off);
        let all = numbered
            + extra_sgprs(&target, reserves("reserve_vcc", true), reserves("reserve_flat_scratch", true), xnack);
        let (fits, all) = match () {
            _ if target.has(Feature::SgprInitBug) => (all <= 96, 96),
            _ if !target.has(Feature::XnackMask) => (all <= 104, all),
            _ => (numbered <= 102, all),
        };
        check(fits, "`.amdhsa_next_free_sgpr` is more than a wave can have")?;
        SGPR_BLOCKS.set(&mut bytes, all.max(1).div_ceil(8) - 1);
    }
    Ok(Descriptor(bytes))
}

impl Descriptor {
    /// The descriptor that `.amdhsa_*` directives give. Their names lack that prefix.
    ///
    /// # Errors
    /// If the target lacks a directive, a value is out of range, or a required one is missing.
    pub fn from_directives(target: &Target, directives: &[(&str, u64)]) -> Result<Descriptor, Cause> {
        for &(name, value) in directives {
            Directive::named(&format!(".amdhsa_{name}"), target)?.check(value as i64)?;
        }
        build(target, directives)
    }

    /// The same for the directives that llvm-objdump prints, which no assembler need accept. It rounds the SGPRs up
    /// past what a wave can name, and may have a directive that the target lacks.
    pub(crate) fn from_disassembly(target: &Target, printed: &[(&str, u64)]) -> Option<Descriptor> {
        /// With the special SGPRs, these fit on every chip.
        const MOST_SGPRS: u64 = 90;
        let known = printed.iter().filter(|(name, _)| directives(target).any(|directive| directive.name == *name));
        let limited =
            |&(name, value): &(_, u64)| (name, if name == "next_free_sgpr" { value.min(MOST_SGPRS) } else { value });
        Descriptor::from_directives(target, &Vec::from_iter(known.map(limited))).ok()
    }

    /// Directives that give this descriptor, unless it has bits that none sets. Register counts are rounded up to
    /// what a wave is given.
    pub fn directives(&self, target: &Target) -> Option<Vec<(&'static str, u64)>> {
        let mut bytes = self.0;
        let target = target.with_modes(Descriptor(bytes).modes());
        bytes[ENTRY_OFFSET..][..8].fill(0);
        let sgprs = if !target.has(Feature::SgprAllocation) {
            // Older compilers filled in this field, which these chips ignore.
            SGPR_BLOCKS.set(&mut bytes, 0);
            106
        } else {
            (u64::from(self.scalar_registers()) - extra_sgprs(&target, true, true, true)).min(102)
        };
        let value = |directive: &Directive| match (directive.effect, directive.name) {
            (Effect::Field(bits, _) | Effect::UserSgprs(bits, _), _) => Some(bits.get(&bytes)),
            (_, "user_sgpr_count") => Some(user_sgpr_count(&target).get(&bytes)),
            (_, "next_free_vgpr") => Some(self.vector_registers(&target).into()),
            (_, "next_free_sgpr") => Some(sgprs),
            (_, "accum_offset") => Some(self.accum_offset().into()),
            _ => None,
        };
        let given: Vec<_> =
            directives(&target).filter_map(|directive| Some((directive.name, value(directive)?))).collect();
        build(&target, &given).is_ok_and(|built| built.0 == bytes).then_some(given)
    }
}
