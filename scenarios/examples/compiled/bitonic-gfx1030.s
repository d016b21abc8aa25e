	.amdgcn_target "amdgcn-amd-amdhsa--gfx1030"
	.amdhsa_code_object_version 6
	.text
	.protected	bitonic                 ; -- Begin function bitonic
	.globl	bitonic
	.p2align	8
	.type	bitonic,@function
bitonic:                                ; @bitonic
; %bb.0:
	s_load_dwordx2 s[0:1], s[4:5], 0x0
	s_mov_b32 s3, 0
	s_lshl_b32 s2, s6, 8
	v_lshlrev_b32_e32 v4, 2, v0
	s_lshl_b64 s[2:3], s[2:3], 2
	v_and_b32_e32 v3, 1, v0
	v_add_nc_u32_e32 v5, v4, v4
	s_waitcnt lgkmcnt(0)
	s_add_u32 s2, s0, s2
	s_addc_u32 s3, s1, s3
	v_cmp_eq_u32_e64 s0, 1, v3
	s_clause 0x1
	global_load_dword v1, v4, s[2:3]
	global_load_dword v2, v4, s[2:3] offset:512
	s_waitcnt vmcnt(0)
	ds_write2st64_b32 v4, v1, v2 offset1:2
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v5 offset1:1
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.1:
	ds_write2_b32 v5, v2, v1 offset1:1
; %bb.2:
	s_or_b32 exec_lo, exec_lo, s0
	v_lshlrev_b32_e32 v9, 1, v0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	v_sub_nc_u32_e32 v7, v9, v3
	v_lshlrev_b32_e32 v6, 2, v7
	v_and_b32_e32 v3, 4, v7
	ds_read2_b32 v[1:2], v6 offset1:2
	v_cmp_ne_u32_e64 s0, 0, v3
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s0, s0, vcc_lo
	s_and_saveexec_b32 s1, s0
	s_xor_b32 s0, exec_lo, s1
; %bb.3:
	ds_write2_b32 v6, v2, v1 offset1:2
; %bb.4:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v5 offset1:1
	v_and_b32_e32 v3, 2, v0
	v_cmp_ne_u32_e64 s0, 0, v3
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.5:
	ds_write2_b32 v5, v2, v1 offset1:1
; %bb.6:
	s_or_b32 exec_lo, exec_lo, s0
	v_and_b32_e32 v1, 3, v0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	v_sub_nc_u32_e32 v8, v9, v1
	v_lshlrev_b32_e32 v3, 2, v8
	v_and_b32_e32 v10, 8, v8
	ds_read2_b32 v[1:2], v3 offset1:4
	v_cmp_ne_u32_e64 s0, 0, v10
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.7:
	ds_write2_b32 v3, v2, v1 offset1:4
; %bb.8:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v6 offset1:2
	v_and_b32_e32 v10, 8, v7
	v_cmp_ne_u32_e64 s0, 0, v10
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.9:
	ds_write2_b32 v6, v2, v1 offset1:2
; %bb.10:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v5 offset1:1
	v_and_b32_e32 v10, 4, v0
	v_cmp_ne_u32_e64 s0, 0, v10
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.11:
	ds_write2_b32 v5, v2, v1 offset1:1
; %bb.12:
	s_or_b32 exec_lo, exec_lo, s0
	v_and_b32_e32 v1, 7, v0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	v_sub_nc_u32_e32 v11, v9, v1
	v_lshlrev_b32_e32 v10, 2, v11
	v_and_b32_e32 v12, 16, v11
	ds_read2_b32 v[1:2], v10 offset1:8
	v_cmp_ne_u32_e64 s0, 0, v12
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.13:
	ds_write2_b32 v10, v2, v1 offset1:8
; %bb.14:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v3 offset1:4
	v_and_b32_e32 v12, 16, v8
	v_cmp_ne_u32_e64 s0, 0, v12
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.15:
	ds_write2_b32 v3, v2, v1 offset1:4
; %bb.16:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v6 offset1:2
	v_and_b32_e32 v12, 16, v7
	v_cmp_ne_u32_e64 s0, 0, v12
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.17:
	ds_write2_b32 v6, v2, v1 offset1:2
; %bb.18:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v5 offset1:1
	v_and_b32_e32 v12, 8, v0
	v_cmp_ne_u32_e64 s0, 0, v12
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.19:
	ds_write2_b32 v5, v2, v1 offset1:1
; %bb.20:
	s_or_b32 exec_lo, exec_lo, s0
	v_and_b32_e32 v1, 15, v0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	v_sub_nc_u32_e32 v13, v9, v1
	v_lshlrev_b32_e32 v12, 2, v13
	v_and_b32_e32 v14, 32, v13
	ds_read2_b32 v[1:2], v12 offset1:16
	v_cmp_ne_u32_e64 s0, 0, v14
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.21:
	ds_write2_b32 v12, v2, v1 offset1:16
; %bb.22:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v10 offset1:8
	v_and_b32_e32 v14, 32, v11
	v_cmp_ne_u32_e64 s0, 0, v14
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.23:
	ds_write2_b32 v10, v2, v1 offset1:8
; %bb.24:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v3 offset1:4
	v_and_b32_e32 v14, 32, v8
	v_cmp_ne_u32_e64 s0, 0, v14
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.25:
	ds_write2_b32 v3, v2, v1 offset1:4
; %bb.26:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v6 offset1:2
	v_and_b32_e32 v14, 32, v7
	v_cmp_ne_u32_e64 s0, 0, v14
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.27:
	ds_write2_b32 v6, v2, v1 offset1:2
; %bb.28:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v5 offset1:1
	v_and_b32_e32 v14, 16, v0
	v_cmp_ne_u32_e64 s0, 0, v14
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.29:
	ds_write2_b32 v5, v2, v1 offset1:1
; %bb.30:
	s_or_b32 exec_lo, exec_lo, s0
	v_and_b32_e32 v1, 31, v0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	v_sub_nc_u32_e32 v15, v9, v1
	v_lshlrev_b32_e32 v14, 2, v15
	v_and_b32_e32 v16, 64, v15
	ds_read2_b32 v[1:2], v14 offset1:32
	v_cmp_ne_u32_e64 s0, 0, v16
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.31:
	ds_write2_b32 v14, v2, v1 offset1:32
; %bb.32:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v12 offset1:16
	v_and_b32_e32 v16, 64, v13
	v_cmp_ne_u32_e64 s0, 0, v16
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.33:
	ds_write2_b32 v12, v2, v1 offset1:16
; %bb.34:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v10 offset1:8
	v_and_b32_e32 v16, 64, v11
	v_cmp_ne_u32_e64 s0, 0, v16
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.35:
	ds_write2_b32 v10, v2, v1 offset1:8
; %bb.36:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v3 offset1:4
	v_and_b32_e32 v16, 64, v8
	v_cmp_ne_u32_e64 s0, 0, v16
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.37:
	ds_write2_b32 v3, v2, v1 offset1:4
; %bb.38:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v6 offset1:2
	v_and_b32_e32 v16, 64, v7
	v_cmp_ne_u32_e64 s0, 0, v16
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.39:
	ds_write2_b32 v6, v2, v1 offset1:2
; %bb.40:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v5 offset1:1
	v_and_b32_e32 v16, 32, v0
	v_cmp_ne_u32_e64 s0, 0, v16
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.41:
	ds_write2_b32 v5, v2, v1 offset1:1
; %bb.42:
	s_or_b32 exec_lo, exec_lo, s0
	v_and_b32_e32 v1, 63, v0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	v_sub_nc_u32_e32 v17, v9, v1
	v_lshlrev_b32_e32 v16, 2, v17
	v_and_b32_e32 v18, 0x80, v17
	ds_read2st64_b32 v[1:2], v16 offset1:1
	v_cmp_ne_u32_e64 s0, 0, v18
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.43:
	ds_write2st64_b32 v16, v2, v1 offset1:1
; %bb.44:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v14 offset1:32
	v_and_b32_e32 v18, 0x80, v15
	v_cmp_ne_u32_e64 s0, 0, v18
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.45:
	ds_write2_b32 v14, v2, v1 offset1:32
; %bb.46:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v12 offset1:16
	v_and_b32_e32 v18, 0x80, v13
	v_cmp_ne_u32_e64 s0, 0, v18
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.47:
	ds_write2_b32 v12, v2, v1 offset1:16
; %bb.48:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v10 offset1:8
	v_and_b32_e32 v18, 0x80, v11
	v_cmp_ne_u32_e64 s0, 0, v18
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.49:
	ds_write2_b32 v10, v2, v1 offset1:8
; %bb.50:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v3 offset1:4
	v_and_b32_e32 v18, 0x80, v8
	v_cmp_ne_u32_e64 s0, 0, v18
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.51:
	ds_write2_b32 v3, v2, v1 offset1:4
; %bb.52:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v6 offset1:2
	v_and_b32_e32 v18, 0x80, v7
	v_cmp_ne_u32_e64 s0, 0, v18
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.53:
	ds_write2_b32 v6, v2, v1 offset1:2
; %bb.54:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[1:2], v5 offset1:1
	v_and_b32_e32 v18, 64, v0
	v_cmp_ne_u32_e64 s0, 0, v18
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v1, v2
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.55:
	ds_write2_b32 v5, v2, v1 offset1:1
; %bb.56:
	s_or_b32 exec_lo, exec_lo, s0
	v_sub_nc_u32_e32 v9, v9, v0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	v_lshlrev_b32_e32 v2, 2, v9
	v_and_b32_e32 v9, 0x100, v9
	ds_read2st64_b32 v[0:1], v2 offset1:2
	v_cmp_ne_u32_e64 s0, 0, v9
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v0, v1
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.57:
	ds_write2st64_b32 v2, v1, v0 offset1:2
; %bb.58:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2st64_b32 v[0:1], v16 offset1:1
	v_and_b32_e32 v2, 0x100, v17
	v_cmp_ne_u32_e64 s0, 0, v2
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v0, v1
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.59:
	ds_write2st64_b32 v16, v1, v0 offset1:1
; %bb.60:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[0:1], v14 offset1:32
	v_and_b32_e32 v2, 0x100, v15
	v_cmp_ne_u32_e64 s0, 0, v2
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v0, v1
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.61:
	ds_write2_b32 v14, v1, v0 offset1:32
; %bb.62:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[0:1], v12 offset1:16
	v_and_b32_e32 v2, 0x100, v13
	v_cmp_ne_u32_e64 s0, 0, v2
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v0, v1
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.63:
	ds_write2_b32 v12, v1, v0 offset1:16
; %bb.64:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[0:1], v10 offset1:8
	v_and_b32_e32 v2, 0x100, v11
	v_cmp_ne_u32_e64 s0, 0, v2
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v0, v1
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.65:
	ds_write2_b32 v10, v1, v0 offset1:8
; %bb.66:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[0:1], v3 offset1:4
	v_and_b32_e32 v2, 0x100, v8
	v_cmp_ne_u32_e64 s0, 0, v2
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e32 vcc_lo, v0, v1
	s_xor_b32 s1, s0, vcc_lo
	s_and_saveexec_b32 s0, s1
; %bb.67:
	ds_write2_b32 v3, v1, v0 offset1:4
; %bb.68:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[2:3], v6 offset1:2
	v_and_b32_e32 v0, 0x100, v7
	v_cmp_ne_u32_e32 vcc_lo, 0, v0
	v_add_co_u32 v0, s1, s2, v4
	v_add_co_ci_u32_e64 v1, null, s3, 0, s1
	s_waitcnt lgkmcnt(0)
	v_cmp_gt_u32_e64 s0, v2, v3
	s_xor_b32 s1, vcc_lo, s0
	s_and_saveexec_b32 s0, s1
; %bb.69:
	ds_write2_b32 v6, v3, v2 offset1:2
; %bb.70:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2_b32 v[2:3], v5 offset1:1
	s_mov_b32 s0, exec_lo
	s_waitcnt lgkmcnt(0)
	v_cmpx_gt_u32_e64 v2, v3
; %bb.71:
	ds_write2_b32 v5, v3, v2 offset1:1
; %bb.72:
	s_or_b32 exec_lo, exec_lo, s0
	s_waitcnt lgkmcnt(0)
	s_barrier
	buffer_gl0_inv
	ds_read2st64_b32 v[2:3], v4 offset1:2
	s_waitcnt lgkmcnt(0)
	global_store_dword v[0:1], v2, off
	global_store_dword v[0:1], v3, off offset:512
	s_endpgm
	.section	.rodata,"a",@progbits
	.p2align	6, 0x0
	.amdhsa_kernel bitonic
		.amdhsa_group_segment_fixed_size 1024
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 8
		.amdhsa_user_sgpr_count 6
		.amdhsa_user_sgpr_private_segment_buffer 1
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_flat_scratch_init 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 1
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_system_sgpr_private_segment_wavefront_offset 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 19
		.amdhsa_next_free_sgpr 7
		.amdhsa_reserve_vcc 1
		.amdhsa_reserve_flat_scratch 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 3
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_workgroup_processor_mode 1
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_shared_vgpr_count 0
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
	.size	bitonic, .Lfunc_end0-bitonic
                                        ; -- End function
	.set bitonic.num_vgpr, 19
	.set bitonic.num_agpr, 0
	.set bitonic.numbered_sgpr, 7
	.set bitonic.num_named_barrier, 0
	.set bitonic.private_seg_size, 0
	.set bitonic.uses_vcc, 1
	.set bitonic.uses_flat_scratch, 0
	.set bitonic.has_dyn_sized_stack, 0
	.set bitonic.has_recursion, 0
	.set bitonic.has_indirect_call, 0
	.section	.AMDGPU.csdata,"",@progbits
; Kernel info:
; codeLenInByte = 2564
; TotalNumSgprs: 9
; NumVgprs: 19
; ScratchSize: 0
; MemoryBound: 0
; FloatMode: 240
; IeeeMode: 1
; LDSByteSize: 1024 bytes/workgroup (compile time only)
; SGPRBlocks: 0
; VGPRBlocks: 2
; NumSGPRsForWavesPerEU: 9
; NumVGPRsForWavesPerEU: 19
; Occupancy: 16
; WaveLimiterHint : 1
; COMPUTE_PGM_RSRC2:SCRATCH_EN: 0
; COMPUTE_PGM_RSRC2:USER_SGPR: 6
; COMPUTE_PGM_RSRC2:TRAP_HANDLER: 0
; COMPUTE_PGM_RSRC2:TGID_X_EN: 1
; COMPUTE_PGM_RSRC2:TGID_Y_EN: 0
; COMPUTE_PGM_RSRC2:TGID_Z_EN: 0
; COMPUTE_PGM_RSRC2:TIDIG_COMP_CNT: 0
	.text
	.p2alignl 6, 3214868480
	.fill 48, 4, 3214868480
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
  - .args:
      - .address_space:  global
        .offset:         0
        .size:           8
        .type_name:      'uint*'
        .value_kind:     global_buffer
    .group_segment_fixed_size: 1024
    .kernarg_segment_align: 8
    .kernarg_segment_size: 8
    .language:       OpenCL C
    .language_version:
      - 1
      - 2
    .max_flat_workgroup_size: 128
    .name:           bitonic
    .private_segment_fixed_size: 0
    .reqd_workgroup_size:
      - 128
      - 1
      - 1
    .sgpr_count:     9
    .sgpr_spill_count: 0
    .symbol:         bitonic.kd
    .uniform_work_group_size: 1
    .uses_dynamic_stack: false
    .vgpr_count:     19
    .vgpr_spill_count: 0
    .wavefront_size: 32
    .workgroup_processor_mode: 1
amdhsa.target:   amdgcn-amd-amdhsa--gfx1030
amdhsa.version:
  - 1
  - 2
...

	.end_amdgpu_metadata
