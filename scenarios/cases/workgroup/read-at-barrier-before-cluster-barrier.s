; TARGET gfx1250 workgroup=128
; The read is in flight at the workgroup's barrier, and its result is used after a barrier of the cluster.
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
  ds_store_b32 v1, v0
  s_wait_dscnt 0
  s_barrier_signal -1
  s_barrier_wait -1
  v_xor_b32 v2, 0x100, v1
  ds_load_b32 v3, v2
  s_barrier_signal -1                                           ; EXPECT missing-wait error lds-at-barrier
  s_barrier_wait -1
  s_barrier_signal -3
  s_barrier_wait -3
  s_cmp_eq_u32 s10, 5
  s_cbranch_scc1 .La
  s_nop 0
.La:
  global_load_async_to_lds_b32 v1, v1, s[4:5]
  s_wait_asynccnt 0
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
