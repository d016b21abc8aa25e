; TARGET gfx950:xnack- workgroup=128
; Both waves fill one row with the numbers of their lanes, which are the same.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  v_and_b32 v2, 63, v0
  v_lshlrev_b32 v1, 2, v2
  ds_write_b32 v1, v2
  s_waitcnt lgkmcnt(0)
  s_barrier
  ds_read_b32 v3, v1
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[0:1]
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
