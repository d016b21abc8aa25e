; TARGET gfx1250 workgroup=64
; Lanes that fail a bounds check send their copy out of range, and store zero instead. The two may not share a lane.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_b32 s12, s[0:1], 0
  s_wait_kmcnt 0
  v_lshlrev_b32 v1, 2, v0
  v_cmp_gt_u32 vcc_lo, s12, v0
  v_mov_b32 v6, 0x7fffffff
  v_mov_b32 v7, 0
  v_cndmask_b32 v2, v6, v1, vcc_lo
  v_cndmask_b32 v3, v1, v6, vcc_lo
  global_load_async_to_lds_b32 v2, v1, s[0:1]
  ds_store_b32 v3, v7
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_wavefront_size32 1
  .end_amdhsa_kernel
