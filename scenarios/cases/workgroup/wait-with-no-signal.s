; TARGET gfx1201 workgroup=64
; No wave signals the barrier, so none gets past it.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  v_lshlrev_b32 v1, 2, v0
  ds_store_b32 v1, v0
  s_wait_dscnt 0
  s_barrier_wait -1                                             ; EXPECT race error barrier-pairing
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_wavefront_size32 1
  .end_amdhsa_kernel
