; TARGET gfx950:xnack- workgroup=128
; The barrier is skipped only if s10 < s11, and then so is the read.
; ORACLE reasoned
; EXIT 0
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_load_dwordx2 s[10:11], s[0:1], 16
  v_lshlrev_b32 v1, 2, v0
  v_mov_b32 v3, 0
  s_waitcnt lgkmcnt(0)
  v_readfirstlane_b32 s8, v1
  ds_write_b32 v1, v0
  s_waitcnt lgkmcnt(0)
  v_xor_b32 v2, 0x100, v1
  s_cmp_lt_i32 s10, s11
  s_cbranch_scc1 .La
  s_barrier
.La:
  s_cmp_ge_i32 s10, s11
  s_cbranch_scc0 .Lb
  ds_read_b32 v3, v2
.Lb:
  s_waitcnt vmcnt(0) lgkmcnt(0)
  global_store_dword v1, v3, s[6:7]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 24
  .amdhsa_next_free_vgpr 32
  .amdhsa_next_free_sgpr 48
  .amdhsa_accum_offset 32
  .amdhsa_group_segment_fixed_size 8192
  .end_amdhsa_kernel
