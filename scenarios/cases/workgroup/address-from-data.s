; TARGET gfx950 workgroup=128
; An address comes from memory. That is unproved where a copy is in flight, and left to a run where only a barrier may lack.
; ORACLE reasoned
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dwordx4 s[4:7], s[0:1], 0
  s_load_dword s12, s[0:1], 16
  v_lshlrev_b32 v1, 2, v0
  s_waitcnt lgkmcnt(0)
  v_readfirstlane_b32 s8, v1
  v_xor_b32 v2, 0x100, v1
  global_load_dword v4, v1, s[4:5]
  s_waitcnt vmcnt(0)
  ds_write_b32 v4, v0
  ds_read_b32 v5, v2
  s_waitcnt lgkmcnt(0)
  s_barrier
  s_mov_b32 m0, s8
  s_nop 0
  global_load_lds_dword v1, s[4:5]
  ds_read_b32 v3, v4                                            ; EXPECT missing-wait warning lds-copy-unplaced
  s_waitcnt lgkmcnt(0)
  v_add_u32 v3, v3, v5
  global_store_dword v1, v3, s[6:7]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
  .end_amdhsa_kernel
