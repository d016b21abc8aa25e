; TARGET gfx1250 workgroup=32
; Data picks where the second load goes, and two asynchronous loads may write LDS in either order.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  v_lshlrev_b32 v1, 2, v0
  global_load_b32 v2, v1, s[0:1]
  s_wait_loadcnt 0
  global_load_async_to_lds_b32 v1, v1, s[0:1]
  global_load_async_to_lds_b32 v2, v1, s[0:1]                   ; EXPECT missing-wait warning lds-copy-unplaced
  s_wait_asynccnt 0
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_group_segment_fixed_size 2048
  .end_amdhsa_kernel
