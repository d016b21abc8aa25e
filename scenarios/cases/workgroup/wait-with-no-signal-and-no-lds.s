; TARGET gfx1250 workgroup=128
; No wave signals the barrier, so all wait for ever, though none touches LDS.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_b128 s[4:7], s[0:1], 0
  s_load_b64 s[10:11], s[0:1], 16
  v_lshlrev_b32 v1, 2, v0
  v_mov_b32 v3, 0
  s_wait_kmcnt 0
  v_readfirstlane_b32 s8, v1
  s_barrier_wait -1                                             ; EXPECT race error barrier-pairing
  s_wait_dscnt 0
  global_store_b32 v1, v3, s[6:7]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_kernarg_size 24
  .amdhsa_next_free_vgpr 32
  .amdhsa_next_free_sgpr 48
  .amdhsa_wavefront_size32 1
  .amdhsa_group_segment_fixed_size 8192
  .end_amdhsa_kernel
