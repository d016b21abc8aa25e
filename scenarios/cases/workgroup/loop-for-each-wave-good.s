; TARGET gfx950 workgroup=128
; Each wave has a loop of its own, and the same argument ends both. So they meet at different barriers, in step.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_load_dword s12, s[0:1], 16
  v_lshlrev_b32 v1, 2, v0
  s_waitcnt lgkmcnt(0)
  v_readfirstlane_b32 s8, v1
  v_xor_b32 v2, 0x100, v1
  s_mov_b32 s11, 0
  s_cmp_eq_u32 s8, 0
  s_cbranch_scc0 .Lsecond
.Lfirst:
  s_mov_b32 m0, s8
  s_add_i32 s11, s11, 1
  global_load_lds_dword v1, s[4:5]
  s_waitcnt vmcnt(0)
  s_barrier
  ds_read_b32 v3, v2
  s_waitcnt lgkmcnt(0)
  v_add_u32 v5, v5, v3
  s_barrier
  s_cmp_lt_i32 s11, s12
  s_cbranch_scc1 .Lfirst
  s_branch .Lend
.Lsecond:
  s_mov_b32 m0, s8
  s_add_i32 s11, s11, 1
  global_load_lds_dword v1, s[4:5]
  s_waitcnt vmcnt(0)                                            ; EXPECT needed
  s_barrier
  ds_read_b32 v3, v2
  s_waitcnt lgkmcnt(0)
  v_add_u32 v5, v5, v3
  s_barrier
  s_cmp_lt_i32 s11, s12
  s_cbranch_scc1 .Lsecond
.Lend:
  ds_write_b32 v1, v5
  global_store_dword v1, v5, s[6:7]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
  .end_amdhsa_kernel
