; TARGET gfx950:xnack- workgroup=128
; One wave writes and the other reads, each in a loop of its own, and the reader stays two barriers behind.
; ORACLE reasoned
; EXIT 0
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dwordx4 s[8:11], s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  v_readfirstlane_b32 s6, v0
  s_mov_b32 s13, 0
  s_waitcnt lgkmcnt(0)
  v_and_b32 v1, 0xfc, v1
.Lnext:
  s_mov_b32 s12, s9
  s_cmp_lt_u32 s6, 64
  s_cbranch_scc0 .Lb
.La:
  s_cmp_lt_i32 s12, s8
  s_cbranch_scc0 .Laend
  ds_write_b32 v1, v0
  s_waitcnt lgkmcnt(0)
  s_barrier
  s_barrier
  s_barrier
  s_barrier
  s_add_i32 s12, s12, 1
  s_branch .La
.Laend:
  s_barrier
  s_barrier
  s_branch .Ljoin
.Lb:
  s_barrier
  s_barrier
.Lbl:
  s_cmp_lt_i32 s12, s8
  s_cbranch_scc0 .Ljoin
  ds_read_b32 v3, v1
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[10:11]
  s_barrier
  s_barrier
  s_barrier
  s_barrier
  s_add_i32 s12, s12, 1
  s_branch .Lbl
.Ljoin:
  s_add_i32 s13, s13, 1
  s_cmp_lt_u32 s13, 3
  s_cbranch_scc1 .Lnext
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
