; TARGET gfx950
; The declared LDS has room for all waves, and a barrier makes no sense with one. With two the arrays overlap.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  v_lshlrev_b32 v1, 2, v0
  ds_write_b32 v1, v0
  s_waitcnt lgkmcnt(0)
  s_barrier
  ds_read_b32 v3, v1
  s_waitcnt lgkmcnt(0)
  ds_write_b32 v1, v3 offset:256                                ; EXPECT race error lds-race
  s_endpgm
  .amdgpu_metadata
amdhsa.kernels:
  - .symbol: k.kd
    .max_flat_workgroup_size: 1024
  .end_amdgpu_metadata
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
    .amdhsa_group_segment_fixed_size 8192
  .end_amdhsa_kernel
