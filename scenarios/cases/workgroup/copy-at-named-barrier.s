; TARGET gfx1250 workgroup=64
; A named barrier is not followed, here or by a run. So the copy that is in flight at it is unproved.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  v_lshlrev_b32 v1, 2, v0
  v_xor_b32 v2, 0x80, v1
  global_load_async_to_lds_b32 v1, v1, s[0:1]
  s_barrier_signal 1
  s_barrier_wait 1
  ds_load_b32 v3, v2                                            ; EXPECT race warning lds-race
  s_wait_dscnt 0
  global_store_b32 v1, v3, s[0:1]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_group_segment_fixed_size 2048
  .end_amdhsa_kernel
