	.amdgcn_target "amdgcn-amd-amdhsa--gfx950"
	.amdhsa_code_object_version 6
	.text
	.protected	_Z5scalePff             ; -- Begin function _Z5scalePff
	.globl	_Z5scalePff
	.p2align	8
	.type	_Z5scalePff,@function
_Z5scalePff:                            ; @_Z5scalePff
; %bb.0:
	s_load_dwordx2 s[4:5], s[0:1], 0x0
	s_load_dword s3, s[0:1], 0x8
	v_lshl_add_u32 v0, s2, 6, v0
	v_mov_b32_e32 v1, 0
	s_waitcnt lgkmcnt(0)
	v_lshl_add_u64 v[0:1], v[0:1], 2, s[4:5]
	global_load_dword v2, v[0:1], off
	s_waitcnt vmcnt(0)
	v_mul_f32_e32 v2, s3, v2
	global_store_dword v[0:1], v2, off
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel _Z5scalePff
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 12
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 3
		.amdhsa_next_free_sgpr 6
		.amdhsa_accum_offset 4
		.amdhsa_reserve_vcc 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_tg_split 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel
	.text
.Lfunc_end0:
	.size	_Z5scalePff, .Lfunc_end0-_Z5scalePff
                                        ; -- End function
	.set _Z5scalePff.num_vgpr, 3
	.set _Z5scalePff.num_agpr, 0
	.set _Z5scalePff.numbered_sgpr, 6
	.set _Z5scalePff.num_named_barrier, 0
	.set _Z5scalePff.private_seg_size, 0
	.set _Z5scalePff.uses_vcc, 0
	.set _Z5scalePff.uses_flat_scratch, 0
	.set _Z5scalePff.has_dyn_sized_stack, 0
	.set _Z5scalePff.has_recursion, 0
	.set _Z5scalePff.has_indirect_call, 0
	.section	.AMDGPU.csdata,"",@progbits
; Kernel info:
; codeLenInByte = 68
; TotalNumSgprs: 12
; NumVgprs: 3
; NumAgprs: 0
; TotalNumVgprs: 3
; ScratchSize: 0
; MemoryBound: 0
; FloatMode: 240
; IeeeMode: 1
; LDSByteSize: 0 bytes/workgroup (compile time only)
; SGPRBlocks: 1
; VGPRBlocks: 0
; NumSGPRsForWavesPerEU: 12
; NumVGPRsForWavesPerEU: 3
; AccumOffset: 4
; Occupancy: 8
; WaveLimiterHint : 0
; COMPUTE_PGM_RSRC2:SCRATCH_EN: 0
; COMPUTE_PGM_RSRC2:USER_SGPR: 2
; COMPUTE_PGM_RSRC2:TRAP_HANDLER: 0
; COMPUTE_PGM_RSRC2:TGID_X_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Y_EN: 0
; COMPUTE_PGM_RSRC2:TGID_Z_EN: 0
; COMPUTE_PGM_RSRC2:TIDIG_COMP_CNT: 0
; COMPUTE_PGM_RSRC3_GFX90A:ACCUM_OFFSET: 0
; COMPUTE_PGM_RSRC3_GFX90A:TG_SPLIT: 0
	.section	.text._Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_,"axG",@progbits,_Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_,comdat
	.protected	_Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_ ; -- Begin function _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_
	.globl	_Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_
	.p2align	8
	.type	_Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_,@function
_Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_: ; @_Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_
; %bb.0:
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 80
		.amdhsa_user_sgpr_count 2
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_kernarg_preload_length 0
		.amdhsa_user_sgpr_kernarg_preload_offset 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_enable_private_segment 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 1
		.amdhsa_next_free_sgpr 0
		.amdhsa_accum_offset 4
		.amdhsa_reserve_vcc 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_tg_split 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel
	.section	.text._Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_,"axG",@progbits,_Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_,comdat
.Lfunc_end1:
	.size	_Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_, .Lfunc_end1-_Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_
                                        ; -- End function
	.set _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_.num_vgpr, 0
	.set _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_.num_agpr, 0
	.set _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_.numbered_sgpr, 0
	.set _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_.num_named_barrier, 0
	.set _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_.private_seg_size, 0
	.set _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_.uses_vcc, 0
	.set _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_.uses_flat_scratch, 0
	.set _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_.has_dyn_sized_stack, 0
	.set _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_.has_recursion, 0
	.set _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_.has_indirect_call, 0
	.section	.AMDGPU.csdata,"",@progbits
; Kernel info:
; codeLenInByte = 4
; TotalNumSgprs: 6
; NumVgprs: 0
; NumAgprs: 0
; TotalNumVgprs: 0
; ScratchSize: 0
; MemoryBound: 0
; FloatMode: 240
; IeeeMode: 1
; LDSByteSize: 0 bytes/workgroup (compile time only)
; SGPRBlocks: 0
; VGPRBlocks: 0
; NumSGPRsForWavesPerEU: 6
; NumVGPRsForWavesPerEU: 1
; AccumOffset: 4
; Occupancy: 8
; WaveLimiterHint : 0
; COMPUTE_PGM_RSRC2:SCRATCH_EN: 0
; COMPUTE_PGM_RSRC2:USER_SGPR: 2
; COMPUTE_PGM_RSRC2:TRAP_HANDLER: 0
; COMPUTE_PGM_RSRC2:TGID_X_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Y_EN: 0
; COMPUTE_PGM_RSRC2:TGID_Z_EN: 0
; COMPUTE_PGM_RSRC2:TIDIG_COMP_CNT: 0
; COMPUTE_PGM_RSRC3_GFX90A:ACCUM_OFFSET: 0
; COMPUTE_PGM_RSRC3_GFX90A:TG_SPLIT: 0
	.text
	.p2alignl 6, 3212836864
	.fill 256, 4, 3212836864
	.section	.AMDGPU.gpr_maximums,"",@progbits
	.set amdgpu.max_num_vgpr, 0
	.set amdgpu.max_num_agpr, 0
	.set amdgpu.max_num_sgpr, 0
	.set amdgpu.max_num_named_barrier, 0
	.text
	.type	__hip_cuid_da6eff0d73fe6439,@object ; @__hip_cuid_da6eff0d73fe6439
	.section	.bss,"aw",@nobits
	.globl	__hip_cuid_da6eff0d73fe6439
__hip_cuid_da6eff0d73fe6439:
	.byte	0                               ; 0x0
	.size	__hip_cuid_da6eff0d73fe6439, 1

	.ident	"Debian clang version 22.1.8 (1~deb12u1)"
	.section	".note.GNU-stack","",@progbits
	.addrsig
	.addrsig_sym __hip_cuid_da6eff0d73fe6439
	.amdgpu_metadata
---
amdhsa.kernels:
  - .agpr_count:     0
    .args:
      - .address_space:  global
        .offset:         0
        .size:           8
        .value_kind:     global_buffer
      - .offset:         8
        .size:           4
        .value_kind:     by_value
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 12
    .max_flat_workgroup_size: 1024
    .name:           _Z5scalePff
    .private_segment_fixed_size: 0
    .sgpr_count:     12
    .sgpr_spill_count: 0
    .symbol:         _Z5scalePff.kd
    .uniform_work_group_size: 1
    .uses_dynamic_stack: false
    .vgpr_count:     3
    .vgpr_spill_count: 0
    .wavefront_size: 64
  - .agpr_count:     0
    .args:
      - .actual_access:  read_only
        .address_space:  global
        .offset:         0
        .size:           8
        .value_kind:     global_buffer
      - .offset:         8
        .size:           1
        .value_kind:     by_value
      - .offset:         12
        .size:           8
        .value_kind:     by_value
      - .address_space:  global
        .offset:         24
        .size:           8
        .value_kind:     global_buffer
      - .address_space:  global
        .offset:         32
        .size:           8
        .value_kind:     global_buffer
      - .address_space:  global
        .offset:         40
        .size:           8
        .value_kind:     global_buffer
      - .address_space:  global
        .offset:         48
        .size:           8
        .value_kind:     global_buffer
      - .address_space:  global
        .offset:         56
        .size:           8
        .value_kind:     global_buffer
      - .offset:         64
        .size:           2
        .value_kind:     by_value
      - .offset:         66
        .size:           1
        .value_kind:     by_value
      - .offset:         72
        .size:           8
        .value_kind:     by_value
    .group_segment_fixed_size: 0
    .kernarg_segment_align: 8
    .kernarg_segment_size: 80
    .max_flat_workgroup_size: 1024
    .name:           _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_
    .private_segment_fixed_size: 0
    .sgpr_count:     6
    .sgpr_spill_count: 0
    .symbol:         _Z5mixedIdLi2EJDF16_blEEvPKT_5Empty4PairP15HIP_vector_typeIS0_XT0_EEPDv4_fP6__halfPDF16bPvDpT1_.kd
    .uniform_work_group_size: 1
    .uses_dynamic_stack: false
    .vgpr_count:     0
    .vgpr_spill_count: 0
    .wavefront_size: 64
amdhsa.target:   amdgcn-amd-amdhsa--gfx950
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
