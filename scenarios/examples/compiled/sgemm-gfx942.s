	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.amdhsa_code_object_version 6
	.text
	.protected	sgemm                   ; -- Begin function sgemm
	.globl	sgemm
	.p2align	8
	.type	sgemm,@function
sgemm:                                  ; @sgemm
; %bb.0:
	s_load_dwordx4 s[4:7], s[0:1], 0x0
	s_load_dwordx2 s[8:9], s[0:1], 0x10
	s_load_dword s10, s[0:1], 0x18
	v_bfe_u32 v10, v0, 10, 10
	v_lshl_or_b32 v6, s3, 5, v10
	v_and_b32_e32 v8, 0x3ff, v0
	s_lshl_b32 s2, s2, 5
	s_waitcnt lgkmcnt(0)
	v_mul_lo_u32 v14, v6, s10
	s_lshl_b32 s0, s10, 4
	v_or_b32_e32 v0, s2, v8
	v_add_u32_e32 v1, s0, v14
	v_mov_b32_e32 v3, 0
	s_cmp_lt_u32 s10, 16
	s_mov_b32 s1, 16
	s_cbranch_scc1 .LBB0_5
; %bb.1:
	v_mad_u64_u32 v[4:5], s[12:13], s10, v10, v[0:1]
	v_mov_b32_e32 v5, v3
	v_add_u32_e32 v2, 16, v4
	v_lshl_add_u64 v[12:13], v[4:5], 2, s[8:9]
	v_lshl_add_u64 v[4:5], v[2:3], 2, s[8:9]
	global_load_dword v9, v[12:13], off
	global_load_dword v16, v[4:5], off
	v_add_u32_e32 v4, v14, v8
	v_mov_b32_e32 v5, v3
	v_lshl_add_u64 v[12:13], v[4:5], 2, s[6:7]
	v_add_u32_e32 v2, v1, v8
	v_lshl_add_u64 v[18:19], v[2:3], 2, s[6:7]
	global_load_dword v25, v[12:13], off
	global_load_dword v26, v[18:19], off
	s_movk_i32 s3, 0x44
	v_lshlrev_b32_e32 v2, 2, v8
	v_mad_u32_u24 v15, v10, s3, v2
	v_add_u32_e32 v17, 0x880, v2
	v_add_u32_e32 v2, 16, v6
	v_mul_u32_u24_e32 v5, 0x44, v10
	v_lshl_add_u32 v18, v10, 7, v17
	v_mov_b32_e32 v12, 0
	v_mov_b32_e32 v13, 0
	v_mov_b32_e32 v11, 0
	v_add_u32_e32 v19, 0x458, v5
	v_add_u32_e32 v20, 0x460, v5
	v_add_u32_e32 v21, 0x468, v5
	v_add_u32_e32 v22, 0x470, v5
	v_add_u32_e32 v23, 0x478, v5
	v_add_u32_e32 v24, 0x400, v17
	s_waitcnt vmcnt(3)
	v_mad_u64_u32 v[6:7], s[12:13], s10, v2, v[8:9]
	v_add_u32_e32 v2, 16, v10
	v_mul_lo_u32 v2, s10, v2
	v_add3_u32 v8, v8, v2, s2
	v_mov_b32_e32 v10, 0
	v_add_u32_e32 v7, 0x450, v5
	s_branch .LBB0_3
.LBB0_2:                                ;   in Loop: Header=BB0_3 Depth=1
	ds_read2_b32 v[28:29], v5 offset1:1
	ds_read2_b32 v[30:31], v17 offset1:16
	v_add_u32_e32 v2, 0x440, v5
	ds_read2_b32 v[32:33], v2 offset1:1
	ds_read2_b32 v[34:35], v17 offset0:32 offset1:48
	ds_read2_b32 v[36:37], v17 offset0:64 offset1:80
	ds_read2_b32 v[38:39], v17 offset0:96 offset1:112
	ds_read2_b32 v[40:41], v17 offset0:128 offset1:144
	ds_read2_b32 v[42:43], v5 offset0:2 offset1:3
	ds_read2_b32 v[44:45], v5 offset0:4 offset1:5
	ds_read2_b32 v[46:47], v5 offset0:6 offset1:7
	v_add_u32_e32 v2, 0x448, v5
	s_add_i32 s1, s1, 16
	s_waitcnt lgkmcnt(8)
	v_pk_fma_f32 v[12:13], v[28:29], v[30:31], v[12:13] op_sel_hi:[0,1,1]
	s_waitcnt lgkmcnt(6)
	v_pk_fma_f32 v[12:13], v[28:29], v[34:35], v[12:13] op_sel:[1,0,0]
	v_pk_fma_f32 v[10:11], v[32:33], v[30:31], v[10:11] op_sel_hi:[0,1,1]
	s_waitcnt lgkmcnt(2)
	v_pk_fma_f32 v[12:13], v[42:43], v[36:37], v[12:13] op_sel_hi:[0,1,1]
	v_pk_fma_f32 v[12:13], v[42:43], v[38:39], v[12:13] op_sel:[1,0,0]
	ds_read2_b32 v[28:29], v2 offset1:1
	ds_read2_b32 v[42:43], v7 offset1:1
	ds_read2_b32 v[48:49], v19 offset1:1
	v_pk_fma_f32 v[10:11], v[32:33], v[34:35], v[10:11] op_sel:[1,0,0]
	s_waitcnt lgkmcnt(4)
	v_pk_fma_f32 v[12:13], v[44:45], v[40:41], v[12:13] op_sel_hi:[0,1,1]
	s_waitcnt lgkmcnt(2)
	v_pk_fma_f32 v[10:11], v[28:29], v[36:37], v[10:11] op_sel_hi:[0,1,1]
	v_pk_fma_f32 v[10:11], v[28:29], v[38:39], v[10:11] op_sel:[1,0,0]
	s_cmp_gt_u32 s1, s10
	s_waitcnt lgkmcnt(1)
	v_pk_fma_f32 v[10:11], v[42:43], v[40:41], v[10:11] op_sel_hi:[0,1,1]
	ds_read2_b32 v[28:29], v17 offset0:160 offset1:176
	ds_read2_b32 v[30:31], v17 offset0:192 offset1:208
	ds_read2_b32 v[32:33], v17 offset0:224 offset1:240
	ds_read2_b32 v[34:35], v24 offset1:16
	ds_read2_b32 v[36:37], v24 offset0:32 offset1:48
	ds_read2_b32 v[38:39], v24 offset0:64 offset1:80
	ds_read2_b32 v[40:41], v24 offset0:96 offset1:112
	ds_read2_b32 v[50:51], v24 offset0:128 offset1:144
	ds_read2_b32 v[52:53], v24 offset0:160 offset1:176
	ds_read2_b32 v[54:55], v5 offset0:8 offset1:9
	ds_read2_b32 v[56:57], v5 offset0:10 offset1:11
	ds_read2_b32 v[58:59], v5 offset0:12 offset1:13
	ds_read2_b32 v[60:61], v5 offset0:14 offset1:15
	ds_read2_b32 v[62:63], v24 offset0:192 offset1:208
	s_waitcnt lgkmcnt(13)
	v_pk_fma_f32 v[12:13], v[44:45], v[28:29], v[12:13] op_sel:[1,0,0]
	v_pk_fma_f32 v[10:11], v[42:43], v[28:29], v[10:11] op_sel:[1,0,0]
	s_waitcnt lgkmcnt(12)
	v_pk_fma_f32 v[12:13], v[46:47], v[30:31], v[12:13] op_sel_hi:[0,1,1]
	ds_read2_b32 v[44:45], v20 offset1:1
	ds_read2_b32 v[28:29], v21 offset1:1
	ds_read2_b32 v[42:43], v22 offset1:1
	v_pk_fma_f32 v[10:11], v[48:49], v[30:31], v[10:11] op_sel_hi:[0,1,1]
	ds_read2_b32 v[30:31], v23 offset1:1
	s_waitcnt lgkmcnt(14)
	v_pk_fma_f32 v[12:13], v[46:47], v[32:33], v[12:13] op_sel:[1,0,0]
	ds_read2_b32 v[46:47], v24 offset0:224 offset1:240
	v_pk_fma_f32 v[10:11], v[48:49], v[32:33], v[10:11] op_sel:[1,0,0]
	s_waitcnt lgkmcnt(9)
	v_pk_fma_f32 v[12:13], v[54:55], v[34:35], v[12:13] op_sel_hi:[0,1,1]
	s_waitcnt lgkmcnt(4)
	v_pk_fma_f32 v[10:11], v[44:45], v[34:35], v[10:11] op_sel_hi:[0,1,1]
	v_pk_fma_f32 v[12:13], v[54:55], v[36:37], v[12:13] op_sel:[1,0,0]
	v_pk_fma_f32 v[10:11], v[44:45], v[36:37], v[10:11] op_sel:[1,0,0]
	v_pk_fma_f32 v[12:13], v[56:57], v[38:39], v[12:13] op_sel_hi:[0,1,1]
	s_waitcnt lgkmcnt(3)
	v_pk_fma_f32 v[10:11], v[28:29], v[38:39], v[10:11] op_sel_hi:[0,1,1]
	v_pk_fma_f32 v[12:13], v[56:57], v[40:41], v[12:13] op_sel:[1,0,0]
	v_pk_fma_f32 v[10:11], v[28:29], v[40:41], v[10:11] op_sel:[1,0,0]
	v_pk_fma_f32 v[12:13], v[58:59], v[50:51], v[12:13] op_sel_hi:[0,1,1]
	s_waitcnt lgkmcnt(2)
	v_pk_fma_f32 v[10:11], v[42:43], v[50:51], v[10:11] op_sel_hi:[0,1,1]
	v_pk_fma_f32 v[12:13], v[58:59], v[52:53], v[12:13] op_sel:[1,0,0]
	v_pk_fma_f32 v[10:11], v[42:43], v[52:53], v[10:11] op_sel:[1,0,0]
	v_pk_fma_f32 v[12:13], v[60:61], v[62:63], v[12:13] op_sel_hi:[0,1,1]
	s_waitcnt lgkmcnt(1)
	v_pk_fma_f32 v[10:11], v[30:31], v[62:63], v[10:11] op_sel_hi:[0,1,1]
	s_waitcnt lgkmcnt(0)
	v_pk_fma_f32 v[12:13], v[60:61], v[46:47], v[12:13] op_sel:[1,0,0]
	v_pk_fma_f32 v[10:11], v[30:31], v[46:47], v[10:11] op_sel:[1,0,0]
	v_add_u32_e32 v8, s0, v8
	s_barrier
	s_cbranch_scc1 .LBB0_6
.LBB0_3:                                ; =>This Inner Loop Header: Depth=1
	s_cmp_lt_u32 s1, s10
	s_waitcnt vmcnt(1)
	ds_write_b32 v15, v25
	s_waitcnt vmcnt(0)
	ds_write_b32 v15, v26 offset:1088
	ds_write2_b32 v18, v9, v16 offset1:16
	s_waitcnt lgkmcnt(0)
	s_barrier
	s_cbranch_scc0 .LBB0_2
; %bb.4:                                ;   in Loop: Header=BB0_3 Depth=1
	v_add_u32_e32 v2, s1, v4
	v_lshl_add_u64 v[26:27], v[2:3], 2, s[6:7]
	v_mov_b32_e32 v9, v3
	global_load_dword v25, v[26:27], off
	v_lshl_add_u64 v[26:27], v[8:9], 2, s[8:9]
	v_add_u32_e32 v2, s1, v6
	global_load_dword v9, v[26:27], off
	v_lshl_add_u64 v[26:27], v[2:3], 2, s[6:7]
	v_add_u32_e32 v2, 16, v8
	v_lshl_add_u64 v[28:29], v[2:3], 2, s[8:9]
	global_load_dword v26, v[26:27], off
	s_nop 0
	global_load_dword v16, v[28:29], off
	s_branch .LBB0_2
.LBB0_5:
	v_mov_b32_e32 v12, 0
	v_mov_b32_e32 v11, 0
	v_mov_b32_e32 v10, 0
	s_branch .LBB0_7
.LBB0_6:
	v_mov_b32_e32 v3, v13
.LBB0_7:
	v_add_u32_e32 v4, v0, v14
	v_mov_b32_e32 v5, 0
	v_lshl_add_u64 v[6:7], v[4:5], 2, s[4:5]
	v_add_u32_e32 v4, 16, v4
	global_store_dword v[6:7], v12, off
	v_lshl_add_u64 v[6:7], v[4:5], 2, s[4:5]
	v_add_u32_e32 v4, v0, v1
	v_lshl_add_u64 v[0:1], v[4:5], 2, s[4:5]
	v_add_u32_e32 v4, 16, v4
	global_store_dword v[6:7], v3, off
	global_store_dword v[0:1], v10, off
	v_lshl_add_u64 v[0:1], v[4:5], 2, s[4:5]
	global_store_dword v[0:1], v11, off
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel sgemm
		.amdhsa_group_segment_fixed_size 4224
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 28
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
		.amdhsa_system_sgpr_workgroup_id_y 1
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 1
		.amdhsa_next_free_vgpr 64
		.amdhsa_next_free_sgpr 14
		.amdhsa_accum_offset 64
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
	.size	sgemm, .Lfunc_end0-sgemm
                                        ; -- End function
	.set sgemm.num_vgpr, 64
	.set sgemm.num_agpr, 0
	.set sgemm.numbered_sgpr, 14
	.set sgemm.num_named_barrier, 0
	.set sgemm.private_seg_size, 0
	.set sgemm.uses_vcc, 0
	.set sgemm.uses_flat_scratch, 0
	.set sgemm.has_dyn_sized_stack, 0
	.set sgemm.has_recursion, 0
	.set sgemm.has_indirect_call, 0
	.section	.AMDGPU.csdata,"",@progbits
; Kernel info:
; codeLenInByte = 1188
; TotalNumSgprs: 20
; NumVgprs: 64
; NumAgprs: 0
; TotalNumVgprs: 64
; ScratchSize: 0
; MemoryBound: 0
; FloatMode: 240
; IeeeMode: 1
; LDSByteSize: 4224 bytes/workgroup (compile time only)
; SGPRBlocks: 2
; VGPRBlocks: 7
; NumSGPRsForWavesPerEU: 20
; NumVGPRsForWavesPerEU: 64
; AccumOffset: 64
; Occupancy: 8
; WaveLimiterHint : 0
; COMPUTE_PGM_RSRC2:SCRATCH_EN: 0
; COMPUTE_PGM_RSRC2:USER_SGPR: 2
; COMPUTE_PGM_RSRC2:TRAP_HANDLER: 0
; COMPUTE_PGM_RSRC2:TGID_X_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Y_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Z_EN: 0
; COMPUTE_PGM_RSRC2:TIDIG_COMP_CNT: 1
; COMPUTE_PGM_RSRC3_GFX90A:ACCUM_OFFSET: 15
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
	.ident	"Debian clang version 22.1.8 (1~deb12u1)"
	.section	".note.GNU-stack","",@progbits
	.addrsig
	.amdgpu_metadata
---
amdhsa.kernels:
  - .agpr_count:     0
    .args:
      - .address_space:  global
        .offset:         0
        .size:           8
        .type_name:      'float*'
        .value_kind:     global_buffer
      - .address_space:  global
        .is_const:       true
        .offset:         8
        .size:           8
        .type_name:      'float*'
        .value_kind:     global_buffer
      - .address_space:  global
        .is_const:       true
        .offset:         16
        .size:           8
        .type_name:      'float*'
        .value_kind:     global_buffer
      - .offset:         24
        .size:           4
        .type_name:      uint
        .value_kind:     by_value
    .group_segment_fixed_size: 4224
    .kernarg_segment_align: 8
    .kernarg_segment_size: 28
    .language:       OpenCL C
    .language_version:
      - 1
      - 2
    .max_flat_workgroup_size: 256
    .name:           sgemm
    .private_segment_fixed_size: 0
    .reqd_workgroup_size:
      - 16
      - 16
      - 1
    .sgpr_count:     20
    .sgpr_spill_count: 0
    .symbol:         sgemm.kd
    .uniform_work_group_size: 1
    .uses_dynamic_stack: false
    .vgpr_count:     64
    .vgpr_spill_count: 0
    .wavefront_size: 64
amdhsa.target:   amdgcn-amd-amdhsa--gfx942
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
