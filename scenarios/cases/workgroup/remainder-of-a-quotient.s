; TARGET gfx950:xnack- workgroup=128
; The bound is a quotient, and its remainder by 3 picks the buffer after the loop. Both divisions are made in VGPRs, with
; two corrections each. The code is right, so it must be no error.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dwordx4 s[8:11], s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  v_readfirstlane_b32 s6, v0
  s_mov_b32 s12, 0
  s_waitcnt lgkmcnt(0)
  s_lshl_b32 s6, s6, 2
  v_mov_b32 v5, 0x55555555
  v_mul_hi_u32 v5, s8, v5
  v_mul_lo_u32 v6, v5, 3
  v_sub_u32 v6, s8, v6
  v_add_u32 v7, 1, v5
  v_cmp_le_u32 vcc, 3, v6
  v_subrev_u32 v8, 3, v6
  s_nop 0
  v_cndmask_b32 v5, v5, v7, vcc
  v_cndmask_b32 v6, v6, v8, vcc
  v_add_u32 v7, 1, v5
  v_cmp_le_u32 vcc, 3, v6
  s_nop 1
  v_cndmask_b32 v5, v5, v7, vcc
  s_nop 0
  v_readfirstlane_b32 s8, v5
  s_cmp_lt_u32 s0, s1
  s_cselect_b32 s13, 0, 1
  s_add_u32 s8, s13, s8
  s_cmp_lt_i32 s8, 1
  s_cbranch_scc1 .Lend
.Lloop:
  s_waitcnt vmcnt(0)
  s_add_i32 m0, s6, 512
  s_add_i32 s12, s12, 1
  global_load_lds_dword v1, s[10:11]
  s_cmp_lt_i32 s12, s8
  s_cbranch_scc0 .Lafter
  s_waitcnt vmcnt(0)
  s_add_i32 m0, s6, 1024
  s_add_i32 s12, s12, 1
  global_load_lds_dword v1, s[10:11]
  s_cmp_lt_i32 s12, s8
  s_cbranch_scc0 .Lafter
  s_waitcnt vmcnt(0)
  s_add_i32 m0, s6, 0
  s_add_i32 s12, s12, 1
  global_load_lds_dword v1, s[10:11]
  s_cmp_lt_i32 s12, s8
  s_cbranch_scc1 .Lloop
.Lafter:
  v_mov_b32 v5, 0x55555555
  v_mul_hi_u32 v5, s8, v5
  v_mul_lo_u32 v6, v5, 3
  v_sub_u32 v6, s8, v6
  v_add_u32 v7, 1, v5
  v_cmp_le_u32 vcc, 3, v6
  v_subrev_u32 v8, 3, v6
  s_nop 0
  v_cndmask_b32 v5, v5, v7, vcc
  v_cndmask_b32 v6, v6, v8, vcc
  v_add_u32 v7, 1, v5
  v_cmp_le_u32 vcc, 3, v6
  s_nop 1
  v_cndmask_b32 v5, v5, v7, vcc
  s_nop 0
  v_readfirstlane_b32 s7, v5
  s_mul_i32 s7, s7, 3
  s_sub_u32 s7, s8, s7
  s_cmp_eq_u32 s7, 0
  s_cbranch_scc1 .L0
  s_cmp_eq_u32 s7, 2
  s_cbranch_scc1 .L2
.L1:
  ds_read_b32 v3, v1 offset:1024                                ; EXPECT missing-wait warning lds-copy-unplaced
  s_branch .Lstore
.L0:
  ds_read_b32 v3, v1 offset:512                                 ; EXPECT missing-wait warning lds-copy-unplaced
  s_branch .Lstore
.L2:
  ds_read_b32 v3, v1 offset:0                                   ; EXPECT missing-wait warning lds-copy-unplaced
  s_branch .Lstore
.Lstore:
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[10:11]
.Lend:
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
    .amdhsa_group_segment_fixed_size 4096
  .end_amdhsa_kernel
