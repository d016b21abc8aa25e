; TARGET gfx950 workgroup=256
; No barrier lies between the reads and the last write. The search does not get that far, so the kernel is unproved.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  v_lshlrev_b32 v1, 2, v0
  v_mov_b32 v4, 0
  ds_write_b32 v1, v0                                           ; EXPECT race warning lds-budget
  s_waitcnt lgkmcnt(0)
  s_barrier
  s_mov_b32 s8, 0
.Lrow:
  s_mov_b32 s9, 0
.Lcolumn:
  s_add_u32 s10, s8, s9
  v_lshl_add_u32 v2, s10, 2, v1
  ds_read_b32 v3, v2
  s_waitcnt lgkmcnt(0)
  v_add_u32 v4, v4, v3
  s_add_u32 s9, s9, 1
  s_cmp_lt_u32 s9, 250
  s_cbranch_scc1 .Lcolumn
  s_add_u32 s8, s8, 1
  s_cmp_lt_u32 s8, 250
  s_cbranch_scc1 .Lrow
  ds_write_b32 v1, v4
  global_store_dword v1, v4, s[0:1]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
  .end_amdhsa_kernel
