; TARGET gfx950 workgroup=128
; All waves store one value, and later add to it. Neither is a race.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  v_mov_b32 v1, 0
  ds_write_b32 v1, v1
  s_waitcnt lgkmcnt(0)
  s_barrier
  ds_add_u32 v1, v0
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
  .end_amdhsa_kernel
