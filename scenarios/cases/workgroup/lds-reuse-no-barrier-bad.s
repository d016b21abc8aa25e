; TARGET gfx1100 workgroup=64
; A buffer in LDS is filled again with no barrier after the other wave has read it.
; ORACLE reasoned
  .amdgcn_target "amdgcn-amd-amdhsa--gfx1100"
  .text
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_b128 s[4:7], s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  s_waitcnt lgkmcnt(0)
  v_xor_b32 v2, 0x80, v1
  ds_store_b32 v1, v0
  s_waitcnt lgkmcnt(0)
  s_barrier
  ds_load_b32 v3, v2
  s_waitcnt lgkmcnt(0)
  ds_store_b32 v1, v1                                           ; EXPECT race error lds-race
  global_store_b32 v1, v3, s[6:7]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_kernarg_size 16
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_wavefront_size32 1
    .amdhsa_group_segment_fixed_size 2048
  .end_amdhsa_kernel
