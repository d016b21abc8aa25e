; TARGET gfx950:xnack- workgroup=128
; The guard is unsigned and the test of the loop is signed, but a bound that comes from a division is never negative.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dword s8, s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  v_readfirstlane_b32 s6, v0
  s_mov_b32 s9, 0
  s_waitcnt lgkmcnt(0)
  s_lshl_b32 s6, s6, 2
  s_mul_hi_u32 s8, s8, 0x0ccccccd
  s_cmp_lt_u32 s8, 1
  s_cbranch_scc1 .Lend
.Lloop:
  s_waitcnt vmcnt(0)
  s_mov_b32 m0, s6
  s_add_i32 s9, s9, 1
  global_load_lds_dword v1, s[0:1]
  s_cmp_lt_i32 s9, s8
  s_cbranch_scc0 .Lafter
  s_waitcnt vmcnt(0)
  s_add_i32 m0, s6, 512
  s_add_i32 s9, s9, 1
  global_load_lds_dword v1, s[0:1]
  s_cmp_lt_i32 s9, s8
  s_cbranch_scc1 .Lloop
.Lafter:
  s_and_b32 s7, s8, 1
  s_cmp_eq_u32 s7, 1
  s_cbranch_scc1 .Lodd
  ds_read_b32 v3, v1
  s_branch .Lstore
.Lodd:
  ds_read_b32 v3, v1 offset:512
.Lstore:
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[0:1]
.Lend:
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
    .amdhsa_group_segment_fixed_size 2048
  .end_amdhsa_kernel
