; TARGET gfx950:xnack- workgroup=256
; Each item of work loads the number of its trips, and may have none. That test is of no counter, so the path is sure.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dword s12, s[0:1], 16
  v_lshlrev_b32 v1, 2, v0
  v_xor_b32 v2, 0x100, v1
  v_mov_b32 v4, 0
  s_mov_b32 s8, 0
.Litem:
  s_load_dword s13, s[0:1], s8
  s_mov_b32 s9, 0
  s_waitcnt lgkmcnt(0)
  s_cmp_lt_i32 s13, 1
  s_cbranch_scc1 .Lnext
.Ltrip:
  ds_write_b32 v1, v4
  s_barrier                                                     ; EXPECT missing-wait error lds-at-barrier
  ds_read_b32 v3, v2
  s_waitcnt lgkmcnt(0)
  s_barrier
  v_add_u32 v4, v4, v3
  s_add_u32 s9, s9, 1
  s_cmp_lt_i32 s9, s13
  s_cbranch_scc1 .Ltrip
.Lnext:
  s_add_u32 s8, s8, 4
  s_cmp_lt_u32 s8, s12
  s_cbranch_scc1 .Litem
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
