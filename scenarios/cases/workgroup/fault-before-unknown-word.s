; TARGET gfx950 workgroup=64
; The read comes too early, whatever the word after it does.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  v_lshlrev_b32 v1, 2, v0
  s_mov_b32 m0, 0
  s_nop 0
  global_load_lds_dword v1, s[0:1]
  ds_read_b32 v3, v1                                            ; EXPECT missing-wait error lds-copy
  s_waitcnt lgkmcnt(0)
  global_store_dword v1, v3, s[0:1]
  .long 0xffffffff                                              ; EXPECT incomplete
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
  .end_amdhsa_kernel
