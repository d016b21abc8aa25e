//! `amd_kernel_code_t`: the header before the code of a Mesa kernel, or of one in code object version 2.

use super::target_id;
use crate::descriptor::{Bits, MEM_ORDERED, WAVE32};
use crate::{Feature, Target};

pub(super) const SIZE: usize = 256;

/// Fields that follow each other from a byte offset: their names, with the older one after a `|`, and widths.
const RUNS: [(usize, &str); 6] = [
    (
        0,
        "amd_code_version_major|kernel_code_version_major:32 amd_code_version_minor|kernel_code_version_minor:32
        amd_machine_kind|machine_kind:16 amd_machine_version_major|machine_version_major:16
        amd_machine_version_minor|machine_version_minor:16 amd_machine_version_stepping|machine_version_stepping:16
        kernel_code_entry_byte_offset:64 kernel_code_prefetch_byte_offset:64 kernel_code_prefetch_byte_size:64
        max_scratch_backing_memory_byte_size:64 compute_pgm_resource_registers:64",
    ),
    (
        48,
        "granulated_workitem_vgpr_count|compute_pgm_rsrc1_vgprs:6
        granulated_wavefront_sgpr_count|compute_pgm_rsrc1_sgprs:4 priority|compute_pgm_rsrc1_priority:2
        float_mode|compute_pgm_rsrc1_float_mode:8 priv|compute_pgm_rsrc1_priv:1
        enable_dx10_clamp|compute_pgm_rsrc1_dx10_clamp:1 debug_mode|compute_pgm_rsrc1_debug_mode:1
        enable_ieee_mode|compute_pgm_rsrc1_ieee_mode:1 -:5 enable_wgp_mode|compute_pgm_rsrc1_wgp_mode:1
        enable_mem_ordered|compute_pgm_rsrc1_mem_ordered:1 enable_fwd_progress|compute_pgm_rsrc1_fwd_progress:1",
    ),
    (
        52,
        "enable_sgpr_private_segment_wave_byte_offset|compute_pgm_rsrc2_scratch_en:1
        user_sgpr_count|compute_pgm_rsrc2_user_sgpr:5 enable_trap_handler|compute_pgm_rsrc2_trap_handler:1
        enable_sgpr_workgroup_id_x|compute_pgm_rsrc2_tgid_x_en:1 enable_sgpr_workgroup_id_y|compute_pgm_rsrc2_tgid_y_en:1
        enable_sgpr_workgroup_id_z|compute_pgm_rsrc2_tgid_z_en:1 enable_sgpr_workgroup_info|compute_pgm_rsrc2_tg_size_en:1
        enable_vgpr_workitem_id|compute_pgm_rsrc2_tidig_comp_cnt:2 enable_exception_msb|compute_pgm_rsrc2_excp_en_msb:2
        granulated_lds_size|compute_pgm_rsrc2_lds_size:9 enable_exception|compute_pgm_rsrc2_excp_en:7",
    ),
    (
        56,
        "enable_sgpr_private_segment_buffer:1 enable_sgpr_dispatch_ptr:1 enable_sgpr_queue_ptr:1
        enable_sgpr_kernarg_segment_ptr:1 enable_sgpr_dispatch_id:1 enable_sgpr_flat_scratch_init:1
        enable_sgpr_private_segment_size:1 enable_sgpr_grid_workgroup_count_x:1 enable_sgpr_grid_workgroup_count_y:1
        enable_sgpr_grid_workgroup_count_z:1 enable_wavefront_size32:1 -:5 enable_ordered_append_gds:1
        private_element_size:2 is_ptr64:1 is_dynamic_callstack:1 is_debug_enabled:1 is_xnack_enabled:1",
    ),
    (
        60,
        "workitem_private_segment_byte_size:32 workgroup_group_segment_byte_size:32 gds_segment_byte_size:32
        kernarg_segment_byte_size:64 workgroup_fbarrier_count:32 wavefront_sgpr_count:16 workitem_vgpr_count:16
        reserved_vgpr_first:16 reserved_vgpr_count:16 reserved_sgpr_first:16 reserved_sgpr_count:16
        debug_wavefront_private_segment_offset_sgpr:16 debug_private_segment_buffer_sgpr:16
        kernarg_segment_alignment:8 group_segment_alignment:8 private_segment_alignment:8 wavefront_size:8
        call_convention:32",
    ),
    (120, "runtime_loader_kernel_symbol:64"),
];

pub(super) fn field(wanted: &str) -> Option<Bits> {
    for (offset, fields) in RUNS {
        let mut at = 8 * offset;
        for field in fields.split_ascii_whitespace() {
            let (names, width) = field.split_once(':')?;
            let width = width.parse().ok()?;
            if names.split('|').any(|name| name == wanted) {
                return Some(Bits(at, width));
            }
            at += width;
        }
    }
    None
}

/// The header of a block that sets no field.
pub(super) fn defaults(target: &Target) -> [u8; SIZE] {
    let [major, minor, stepping] = target_id::version(target.processor).map(|number| number as u64);
    let is_rdna = u64::from(target.has(Feature::Wave32));
    let mut bytes = [0; SIZE];
    let values = [
        ("amd_code_version_major", 1),
        ("amd_code_version_minor", 2),
        ("amd_machine_kind", 1),
        ("amd_machine_version_major", major),
        ("amd_machine_version_minor", minor),
        ("amd_machine_version_stepping", stepping),
        ("kernel_code_entry_byte_offset", SIZE as u64),
        ("enable_wgp_mode", is_rdna),
        ("enable_fwd_progress", is_rdna),
        ("kernarg_segment_alignment", 4),
        ("group_segment_alignment", 4),
        ("private_segment_alignment", 4),
        ("wavefront_size", if target.is_wave64() { 6 } else { 5 }),
        ("call_convention", u64::MAX),
    ];
    for (bits, value) in values.into_iter().filter_map(|(name, value)| Some((field(name)?, value))) {
        bits.set(&mut bytes, value);
    }
    MEM_ORDERED.set(&mut bytes, is_rdna);
    WAVE32.set(&mut bytes, u64::from(!target.is_wave64()));
    bytes
}
