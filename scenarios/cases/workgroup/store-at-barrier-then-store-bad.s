; TARGET gfx950:xnack- workgroup=128
; A wave clears its row, and may not be done when the other wave fills that row with ones.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  v_lshlrev_b32 v1, 2, v0
  v_xor_b32 v2, 0x100, v1
  v_mov_b32 v3, 0
  v_mov_b32 v4, 1
  ds_write_b32 v1, v3
  s_barrier                                                     ; EXPECT missing-wait error lds-at-barrier
  ds_write_b32 v2, v4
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
