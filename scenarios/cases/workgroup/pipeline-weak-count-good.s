; TARGET gfx950 workgroup=128
; Two LDS buffers take turns. The wait in the loop leaves two copies in flight where it may leave one, so the buffer
; about to be read may not be filled.
; ORACLE reasoned
  .amdgcn_target "amdgcn-amd-amdhsa--gfx950:xnack-"
  .text
  .globl k
  .p2align 8
  .type k,@function
k:
  s_load_dwordx4 s[4:7], s[0:1], 0
  v_lshlrev_b32 v1, 2, v0
  s_waitcnt lgkmcnt(0)
  v_readfirstlane_b32 s8, v1
  v_xor_b32 v2, 0x100, v1
  v_mov_b32 v4, v1
  v_mov_b32 v5, 0
  s_mov_b32 s9, 4
  s_mov_b32 m0, s8
  s_nop 0
  global_load_lds_dword v4, s[4:5]
  s_waitcnt vmcnt(0)
.Lloop:
  s_xor_b32 s8, s8, 0x200
  s_mov_b32 m0, s8
  v_add_u32 v4, 0x200, v4
  global_load_lds_dword v4, s[4:5]
  s_waitcnt vmcnt(1)                                            ; EXPECT needed
  s_barrier
  ds_read_b32 v3, v2
  v_xor_b32 v2, 0x200, v2
  s_waitcnt lgkmcnt(0)
  v_add_u32 v5, v5, v3
  s_barrier
  s_add_i32 s9, s9, -1
  s_cmp_lg_u32 s9, 0
  s_cbranch_scc1 .Lloop
  s_waitcnt vmcnt(0)
  global_store_dword v1, v5, s[6:7]
  s_endpgm
  .rodata
  .p2align 6
  .amdhsa_kernel k
    .amdhsa_user_sgpr_kernarg_segment_ptr 1
    .amdhsa_kernarg_size 16
    .amdhsa_next_free_vgpr 32
    .amdhsa_next_free_sgpr 32
    .amdhsa_accum_offset 32
    .amdhsa_group_segment_fixed_size 2048
  .end_amdhsa_kernel
