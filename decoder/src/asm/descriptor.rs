//! Kernel descriptors from `.amdhsa_*` directives, and back.

use super::Cause;
use crate::module::Descriptor;
use crate::{Features, Generation, Setting, Target, WaveSize};

const RSRC3: usize = 44 * 8;
const RSRC1: usize = 48 * 8;
const RSRC2: usize = 52 * 8;
const PROPERTIES: usize = 56 * 8;
const PRELOAD: usize = 58 * 8;

/// Where the distance from the descriptor to the code is, in bytes.
pub(crate) const ENTRY_OFFSET: usize = 16;

/// A bit field of a descriptor: its first bit and its width.
#[derive(Clone, Copy)]
pub(super) struct Bits(pub usize, pub usize);

const VGPR_BLOCKS: Bits = Bits(RSRC1, 6);
const SGPR_BLOCKS: Bits = Bits(RSRC1 + 6, 4);
const ACCUM_BLOCKS: Bits = Bits(RSRC3, 6);
pub(super) const MEM_ORDERED: Bits = Bits(RSRC1 + 30, 1);
pub(super) const WAVE32: Bits = Bits(PROPERTIES + 10, 1);

impl Bits {
    pub fn get(self, bytes: &[u8]) -> u64 {
        (0..self.1).map(|bit| u64::from(bytes[(self.0 + bit) / 8] >> ((self.0 + bit) % 8) & 1) << bit).sum()
    }

    /// Writes the bits of `value` that fit.
    pub fn set(self, bytes: &mut [u8], value: u64) {
        for bit in 0..self.1 {
            let (byte, shift) = (&mut bytes[(self.0 + bit) / 8], (self.0 + bit) % 8);
            *byte = *byte & !(1 << shift) | (((value >> bit) & 1) as u8) << shift;
        }
    }
}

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

const fn field(name: &'static str, at: usize, width: usize, default: u64, applies: fn(&Target) -> bool) -> Directive {
    Directive { name, effect: Effect::Field(Bits(at, width), default), applies }
}

const fn user(name: &'static str, bit: usize, sgprs: u64, applies: fn(&Target) -> bool) -> Directive {
    Directive { name, effect: Effect::UserSgprs(Bits(PROPERTIES + bit, 1), sgprs), applies }
}

const fn input(name: &'static str, width: usize, applies: fn(&Target) -> bool) -> Directive {
    Directive { name, effect: Effect::Input(width), applies }
}

fn all(_: &Target) -> bool {
    true
}

fn generations<const FIRST: u8, const LAST: u8>(target: &Target) -> bool {
    (FIRST..=LAST).contains(&(target.generation() as u8 + 6))
}

fn unified(target: &Target) -> bool {
    target.has(Features::UNIFIED_AGPRS)
}

fn preloads(target: &Target) -> bool {
    target.has(Features::UNIFIED_AGPRS | Features::GFX1250)
}

static DIRECTIVES: [Directive; 51] = [
    field("group_segment_fixed_size", 0, 32, 0, all),
    field("private_segment_fixed_size", 32, 32, 0, all),
    field("kernarg_size", 64, 32, 0, all),
    input("user_sgpr_count", 6, all),
    user("user_sgpr_private_segment_buffer", 0, 4, |target| !target.has_architected_scratch()),
    user("user_sgpr_dispatch_ptr", 1, 2, all),
    user("user_sgpr_queue_ptr", 2, 2, all),
    user("user_sgpr_kernarg_segment_ptr", 3, 2, all),
    user("user_sgpr_dispatch_id", 4, 2, all),
    user("user_sgpr_flat_scratch_init", 5, 2, |target| !target.has_architected_scratch()),
    user("user_sgpr_private_segment_size", 6, 1, all),
    field("user_sgpr_kernarg_preload_length", PRELOAD, 7, 0, preloads),
    field("user_sgpr_kernarg_preload_offset", PRELOAD + 7, 9, 0, preloads),
    field("wavefront_size32", WAVE32.0, 1, 1, generations::<10, 12>),
    field("uses_dynamic_stack", PROPERTIES + 11, 1, 0, all),
    field("system_sgpr_private_segment_wavefront_offset", RSRC2, 1, 0, |target| !target.has_architected_scratch()),
    field("enable_private_segment", RSRC2, 1, 0, Target::has_architected_scratch),
    field("system_sgpr_workgroup_id_x", RSRC2 + 7, 1, 1, all),
    field("system_sgpr_workgroup_id_y", RSRC2 + 8, 1, 0, all),
    field("system_sgpr_workgroup_id_z", RSRC2 + 9, 1, 0, all),
    field("system_sgpr_workgroup_info", RSRC2 + 10, 1, 0, all),
    field("system_vgpr_workitem_id", RSRC2 + 11, 2, 0, all),
    input("next_free_vgpr", 16, all),
    input("next_free_sgpr", 16, all),
    input("accum_offset", 16, unified),
    field("named_barrier_count", RSRC3 + 14, 3, 0, |target| target.has(Features::GFX1250)),
    input("reserve_vcc", 1, all),
    input("reserve_flat_scratch", 1, |target| {
        target.generation() >= Generation::Gfx7 && !target.has_architected_scratch()
    }),
    input("reserve_xnack_mask", 1, generations::<8, 12>),
    field("float_round_mode_32", RSRC1 + 12, 2, 0, all),
    field("float_round_mode_16_64", RSRC1 + 14, 2, 0, all),
    field("float_denorm_mode_32", RSRC1 + 16, 2, 0, all),
    field("float_denorm_mode_16_64", RSRC1 + 18, 2, 3, all),
    field("dx10_clamp", RSRC1 + 21, 1, 1, generations::<6, 11>),
    field("ieee_mode", RSRC1 + 23, 1, 1, generations::<6, 11>),
    field("fp16_overflow", RSRC1 + 26, 1, 0, generations::<9, 12>),
    field("tg_split", RSRC3 + 16, 1, 0, unified),
    field("workgroup_processor_mode", RSRC1 + 29, 1, 1, |t| generations::<10, 12>(t) && !t.has(Features::GFX1250)),
    field("memory_ordered", MEM_ORDERED.0, 1, 1, generations::<10, 12>),
    field("forward_progress", RSRC1 + 31, 1, 1, generations::<10, 12>),
    field("shared_vgpr_count", RSRC3, 4, 0, generations::<10, 11>),
    field("inst_pref_size", RSRC3 + 4, 6, 0, generations::<11, 11>),
    field("inst_pref_size", RSRC3 + 4, 8, 0, generations::<12, 12>),
    field("round_robin_scheduling", RSRC1 + 21, 1, 0, generations::<12, 12>),
    field("exception_fp_ieee_invalid_op", RSRC2 + 24, 1, 0, all),
    field("exception_fp_denorm_src", RSRC2 + 25, 1, 0, all),
    field("exception_fp_ieee_div_zero", RSRC2 + 26, 1, 0, all),
    field("exception_fp_ieee_overflow", RSRC2 + 27, 1, 0, all),
    field("exception_fp_ieee_underflow", RSRC2 + 28, 1, 0, all),
    field("exception_fp_ieee_inexact", RSRC2 + 29, 1, 0, all),
    field("exception_int_div_zero", RSRC2 + 30, 1, 0, all),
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
pub(super) fn extra_sgprs(target: &Target, vcc: bool, flat_scratch: bool, xnack: bool) -> u64 {
    match target.generation() {
        Generation::Gfx6 | Generation::Gfx7 if flat_scratch => 4,
        Generation::Gfx8 | Generation::Gfx9 if flat_scratch || target.has_architected_scratch() => 6,
        Generation::Gfx8 | Generation::Gfx9 if xnack => 4,
        _ => 2 * u64::from(vcc),
    }
}

fn user_sgpr_count(target: &Target) -> Bits {
    Bits(RSRC2 + 1, if target.has(Features::GFX1250) { 6 } else { 5 })
}

/// `target` in the modes that a descriptor, or the same bytes of an `amd_kernel_code_t`, gives.
pub(super) fn modes(target: Target, bytes: &[u8]) -> Target {
    if target.generation() < Generation::Gfx10 {
        return target;
    }
    let wave = if WAVE32.get(bytes) == 1 { WaveSize::Wave32 } else { WaveSize::Wave64 };
    Target { mem_ordered: MEM_ORDERED.get(bytes) == 1, ..target.with_wave(wave).unwrap_or(target) }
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
    let target = modes(*target, &bytes);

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
    if unified(&target) {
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
    if target.generation() < Generation::Gfx10 {
        let reserves = |name, default| get(name).map_or(default, |value| value == 1);
        let xnack = reserves("reserve_xnack_mask", target.xnack != Setting::Off);
        let all = numbered
            + extra_sgprs(&target, reserves("reserve_vcc", true), reserves("reserve_flat_scratch", true), xnack);
        // These two chips initialise SGPRs correctly only if there are exactly 96.
        let (fits, all) = match target.processor.name {
            "gfx802" | "gfx805" => (all <= 96, 96),
            _ if target.generation() < Generation::Gfx8 => (all <= 104, all),
            _ => (numbered <= 102, all),
        };
        check(fits, "`.amdhsa_next_free_sgpr` is more than a wave can have")?;
        SGPR_BLOCKS.set(&mut bytes, all.max(1).div_ceil(8) - 1);
    }
    Ok(Descriptor(bytes))
}

impl Descriptor {
    /// The descriptor that `.amdhsa_*` directives give. Their names lack that prefix.
    pub fn from_directives(target: &Target, directives: &[(&str, u64)]) -> Result<Descriptor, Cause> {
        for &(name, value) in directives {
            Directive::named(&format!(".amdhsa_{name}"), target)?.check(value as i64)?;
        }
        build(target, directives)
    }

    /// Directives that give this descriptor, unless it has bits that none sets. Register counts are rounded up to
    /// what a wave is given.
    pub fn directives(&self, target: &Target) -> Option<Vec<(&'static str, u64)>> {
        describe(target, self)
    }
}

/// Directives that build this descriptor, unless it has bits that none sets.
pub(crate) fn describe(target: &Target, descriptor: &Descriptor) -> Option<Vec<(&'static str, u64)>> {
    let mut bytes = descriptor.0;
    let target = modes(*target, &bytes);
    bytes[ENTRY_OFFSET..][..8].fill(0);
    let sgprs = if target.generation() >= Generation::Gfx10 {
        // Older compilers filled in this field, which these chips ignore.
        SGPR_BLOCKS.set(&mut bytes, 0);
        106
    } else {
        (8 * (SGPR_BLOCKS.get(&bytes) + 1) - extra_sgprs(&target, true, true, true)).min(102)
    };
    let value = |directive: &Directive| match (directive.effect, directive.name) {
        (Effect::Field(bits, _) | Effect::UserSgprs(bits, _), _) => Some(bits.get(&bytes)),
        (_, "user_sgpr_count") => Some(user_sgpr_count(&target).get(&bytes)),
        (_, "next_free_vgpr") => Some(descriptor.vector_registers(&target).into()),
        (_, "next_free_sgpr") => Some(sgprs),
        (_, "accum_offset") => Some(4 * (ACCUM_BLOCKS.get(&bytes) + 1)),
        _ => None,
    };
    let given: Vec<_> = directives(&target).filter_map(|directive| Some((directive.name, value(directive)?))).collect();
    build(&target, &given).is_ok_and(|built| built.0 == bytes).then_some(given)
}
