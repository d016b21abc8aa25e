; TARGET gfx950:xnack- workgroup=128
; Three buffers take turns, and after the loop its bound modulo 3 picks one that has no copy in flight.
; That is right, but the proof relates only the low bits of the bound to the trips. So it is unproved, and no error.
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
  s_mul_hi_u32 s7, s8, 0xaaaaaaab
  s_lshr_b32 s7, s7, 1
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
