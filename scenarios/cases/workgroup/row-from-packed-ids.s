; TARGET gfx950
; The row comes from the y id, which is folded into a shift by 2. With y taken as 0 the two accesses would be apart.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  v_lshrrev_b32 v1, 2, v0
  v_and_b32 v1, 0x3ff00, v1
  v_mov_b32 v2, 0x100
  ds_write_b32 v1, v0
  s_barrier                                                     ; EXPECT missing-wait warning lds-at-barrier
  ds_read_b32 v3, v2
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[0:1]
  s_endpgm
  .amdgpu_metadata
amdhsa.kernels:
  - .symbol: k.kd
    .max_flat_workgroup_size: 256
  .end_amdgpu_metadata
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
    .amdhsa_system_vgpr_workitem_id 1
  .end_amdhsa_kernel
